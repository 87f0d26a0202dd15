package regex

import (
	"iter"
	"regexp/syntax"
	"unicode/utf8"
)

// Two characters that no instruction matches.
const (
	lineEdge rune = '\n'
	notUTF8  rune = -1
)

func decode(text []byte) (r rune, size int) {
	if len(text) == 0 {
		return lineEdge, 0
	}
	if r, size = utf8.DecodeRune(text); r == utf8.RuneError && size == 1 {
		r = notUTF8
	}
	return r, size
}

// A side is all that assertions ask of the character on one side of a place.
type side uint8

const (
	edgeSide side = iota
	wordSide
	otherSide
)

func sideOf(r rune) side {
	switch {
	case r == lineEdge:
		return edgeSide
	case isWord(r):
		return wordSide
	}
	return otherSide
}

func assertions(before, after side) (hold syntax.EmptyOp) {
	set := func(op syntax.EmptyOp, holds bool) {
		if holds {
			hold |= op
		}
	}
	set(syntax.EmptyBeginLine, before == edgeSide)
	set(syntax.EmptyEndLine, after == edgeSide)
	set(noWordBefore, before != wordSide)
	set(noWordAfter, after != wordSide)
	set(syntax.EmptyWordBoundary, (before == wordSide) != (after == wordSide))
	set(syntax.EmptyNoWordBoundary, (before == wordSide) == (after == wordSide))
	return hold
}

// A thread is a place in the program, with where its match began.
type thread struct {
	pc    uint32
	start int
}

// A machine runs all threads of a program in step.
type machine struct {
	program *syntax.Prog
	visited []uint64 // by pc, the last step that reached it
	steps   uint64
	stack   []uint32
	threads [2][]thread
	// starts says which bytes a match may begin at. It is nil until Matches needs it.
	starts *[256]bool
}

func newMachine(p *syntax.Prog) machine {
	return machine{program: p, visited: make([]uint64, len(p.Inst))}
}

// step appends to next the threads that take r. If one matches before r, it returns
// where that began, and drops those that are less preferred. Otherwise it returns -1.
func (m *machine) step(threads, next []thread, hold syntax.EmptyOp, r rune) (_ []thread, matchStart int) {
	m.steps++
	for _, t := range threads {
		for m.stack = append(m.stack[:0], t.pc); len(m.stack) > 0; {
			pc := m.stack[len(m.stack)-1]
			if m.stack = m.stack[:len(m.stack)-1]; m.visited[pc] == m.steps {
				continue
			}
			m.visited[pc] = m.steps
			switch inst := &m.program.Inst[pc]; inst.Op {
			case syntax.InstMatch:
				return next, t.start
			case syntax.InstAlt, syntax.InstAltMatch:
				m.stack = append(m.stack, inst.Arg, inst.Out)
			case syntax.InstEmptyWidth:
				if syntax.EmptyOp(inst.Arg)&^hold == 0 {
					m.stack = append(m.stack, inst.Out)
				}
			case syntax.InstCapture, syntax.InstNop:
				m.stack = append(m.stack, inst.Out)
			case syntax.InstFail:
			default:
				if r != lineEdge && r != notUTF8 && inst.MatchRune(r) {
					next = append(next, thread{inst.Out, t.start})
				}
			}
		}
	}
	return next, -1
}

// Matches yields the start and end of each match in a line, as Perl would choose them.
func (m *machine) Matches(line []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for from, lastEnd := 0, -1; from <= len(line); {
			start, end := m.leftmost(line, from)
			if start < 0 || end != lastEnd && !yield(start, end) {
				return
			}
			if from, lastEnd = end, end; start == end {
				_, size := decode(line[end:])
				from += max(size, 1)
			}
		}
	}
}

func (m *machine) leftmost(line []byte, at int) (start, end int) {
	if m.starts == nil {
		m.findStarts()
	}
	start = -1
	threads, next, before := m.threads[0][:0], m.threads[1], edgeSide
	for {
		if len(threads) == 0 {
			if start >= 0 {
				break
			}
			for at < len(line) && !m.starts[line[at]] {
				at++
			}
			if r, size := utf8.DecodeLastRune(line[:at]); size > 0 {
				before = sideOf(r)
			}
		}
		if start < 0 {
			threads = append(threads, thread{uint32(m.program.Start), at})
		}
		r, size := decode(line[at:])
		after, matchStart := sideOf(r), 0
		if next, matchStart = m.step(threads, next[:0], assertions(before, after), r); matchStart >= 0 {
			start, end = matchStart, at
		}
		if size == 0 {
			break
		}
		threads, next, before, at = next, threads, after, at+size
	}
	m.threads = [2][]thread{threads, next}
	return start, end
}

func (m *machine) findStarts() {
	m.starts = new([256]bool)
	for b := range m.starts {
		next, matchStart := m.step([]thread{{pc: uint32(m.program.Start)}}, nil, ^syntax.EmptyOp(0), rune(b))
		m.starts[b] = len(next) > 0 || matchStart >= 0 || b >= utf8.RuneSelf
	}
}

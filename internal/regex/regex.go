// Package regex finds the lines that match a regular expression, as ripgrep does
// and in time that is linear in the text.
//
// Go's own parser and compiler give the program. Strings that every match must hold
// narrow the files, through package gram, and then the lines, through SIMD. A lazy
// DFA decides each line that is left, and an NFA finds the places within it.
package regex

import (
	"bytes"
	"errors"
	"fmt"
	"regexp/syntax"

	"github.com/merkledex/merkledex/internal/gram"
)

// The limits of a pattern.
const (
	MaxPatternBytes = 256 << 10
	maxInstructions = 1 << 19
)

// Options say how to read the patterns.
type Options struct {
	Fixed      bool // they are plain strings
	IgnoreCase bool
	SmartCase  bool // ignore case unless they have a capital
	Word       bool // a match has no word character on either side
	Line       bool // a match is a whole line
}

// A Regexp is immutable. Each goroutine needs its own [Matcher].
type Regexp struct {
	program *syntax.Prog
	needs   needs
	folds   bool // some part ignores case
}

// Compile returns an expression that matches where any of the patterns does.
func Compile(patterns []string, o Options) (*Regexp, error) {
	if len(patterns) == 0 {
		return nil, errors.New("there is no pattern")
	}
	o.IgnoreCase = o.IgnoreCase || o.SmartCase && smartIgnoresCase(patterns, o.Fixed)
	re, size := &syntax.Regexp{Op: syntax.OpAlternate}, 0
	for _, pattern := range patterns {
		if size += len(pattern); size > MaxPatternBytes {
			return nil, fmt.Errorf("the pattern is longer than %d bytes", MaxPatternBytes)
		}
		sub, err := parse(pattern, o)
		if err != nil {
			return nil, fmt.Errorf("pattern %.80q: %w", pattern, err)
		}
		re.Sub = append(re.Sub, sub)
	}
	between := func(before, after syntax.Op) {
		re = &syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{{Op: before}, re, {Op: after}}}
	}
	if o.Line {
		between(syntax.OpBeginLine, syntax.OpEndLine)
	} else if o.Word {
		between(opNoWordBefore, opNoWordAfter)
	}
	program, err := syntax.Compile(re.Simplify())
	if err != nil {
		return nil, err
	}
	if len(program.Inst) > maxInstructions {
		return nil, errors.New("the pattern is too large once its repetitions are written out")
	}
	return &Regexp{program, analyse(re).needs(), ignoresCase(re)}, nil
}

func ignoresCase(re *syntax.Regexp) bool {
	for _, sub := range re.Sub {
		if ignoresCase(sub) {
			return true
		}
	}
	return re.Flags&syntax.FoldCase != 0
}

// Query returns a condition that the text of any file with a match satisfies, also
// after its CRLFs have become LFs.
func (re *Regexp) Query() gram.Query { return re.needs.query }

// A Matcher searches one text at a time, and keeps what it learns for the next.
type Matcher struct {
	*Regexp
	machine
	dfa     dfa
	text    []byte
	finders []finder // none if every line must go to the DFA
	all     []finder
}

// NewMatcher returns a matcher with no text.
func (re *Regexp) NewMatcher() *Matcher {
	m := &Matcher{Regexp: re, machine: newMachine(re.program)}
	m.dfa.machine = &m.machine
	for _, literal := range re.needs.literals {
		m.all = append(m.all, newFinder(literal))
	}
	return m
}

// Reset starts on text, which consists of whole lines.
func (m *Matcher) Reset(text []byte) {
	if m.text, m.finders = text, m.all; m.folds && len(m.all) > 0 && gram.FoldsToASCII(text) {
		m.finders = nil
	}
	for i := range m.finders {
		m.finders[i].next = -1
	}
}

// NextLine returns the first line with a match that starts at or after from, without
// its line end. From is the start of a line, and rises from call to call.
func (m *Matcher) NextLine(from int) (start, end int, ok bool) {
	text := m.text
	if len(m.finders) == 0 {
		at := m.dfa.search(text[from:])
		if at < 0 {
			return 0, 0, false
		}
		start, end = lineAround(text, from, from+at)
		return start, end, true
	}
	for from < len(text) {
		at := len(text)
		for i := range m.finders {
			at = min(at, m.finders[i].find(text, from))
		}
		if at == len(text) {
			break
		}
		if start, end = lineAround(text, from, at); m.dfa.search(text[start:min(end+1, len(text))]) >= 0 {
			return start, end, true
		}
		from = end + 1
	}
	return 0, 0, false
}

func lineAround(text []byte, from, at int) (start, end int) {
	if end = bytes.IndexByte(text[at:], '\n'); end < 0 {
		end = len(text) - at
	}
	return from + bytes.LastIndexByte(text[from:at], '\n') + 1, at + end
}

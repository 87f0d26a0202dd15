package chunk

import (
	"encoding/binary"
	"unicode/utf8"
)

// A cutter turns lines and symbols into chunks.
//
// It starts with a seam before every line that is not inside a declaration
// small enough for one chunk, and closes the seams from the weakest to the
// strongest, each if the pieces on its two sides fit together. Seams of equal
// rank are ordered by a hash of their line. Whether one closes thus depends on
// the text around it and not on where the file starts, so an edit moves only
// the boundaries near it.
type cutter struct {
	*document
	limit   int
	seams   []seam
	pending []int // seams not yet tried, the weakest last
	chunks  []Chunk
}

type seam struct {
	weakness   uint64
	start      int // where the text after the seam starts
	line       int
	before     int // where the text before it ends
	lineBefore int
	prev, next int // the nearest seams that are still open
	// A declaration too large for one chunk starts or ends here.
	opensLarge, closesLarge bool
}

// The ranks of a seam among those at one level of nesting, strongest first.
const (
	afterBlank = iota
	beforeComment
	betweenLines
	afterComment
	seamRanks
)

// Levels beyond any indentation, for seams that should be the first to close.
const (
	innerLevel = maxIndent + 1 + iota
	closingLevel
)

func (c *cutter) cut(doc *document, decls []decl, limit int) []Chunk {
	c.document, c.limit = doc, limit
	c.seams, c.pending, c.chunks = c.seams[:0], c.pending[:0], c.chunks[:0]
	var buffer [maxNesting + 1]int
	large := buffer[:0] // the last lines of the large declarations around line i
	last := -1          // the last line that is not blank
	whole := -1         // the last line of the latest declaration or statement that fits
	nextCode := 0       // the line that the current comment is about
	for i := 0; i < c.lineCount(); i++ {
		l := &c.lines[i]
		if l.kind == blankLine {
			continue
		}
		s := seam{start: l.start, line: i, lineBefore: last}
		for len(large) > 0 && large[len(large)-1] < i {
			large, s.closesLarge = large[:len(large)-1], true
		}
		depth := len(large)
		for ; len(decls) > 0 && decls[0].first <= i; decls = decls[1:] {
			switch d := &decls[0]; {
			case d.last <= whole:
			case d.first == i && c.lineEnd(d.last)-l.start <= limit:
				whole = d.last
			case d.last > i:
				large, s.opensLarge = append(large, d.last), true
			}
		}
		for nextCode < i || nextCode < c.lineCount() && c.lines[nextCode].kind <= commentLine {
			nextCode = max(nextCode+1, i)
		}
		s.weakness = uint64(depth)<<48 | c.rank(i, nextCode)<<32 | uint64(c.hash(i))
		if last >= 0 {
			s.before = c.lineEnd(last)
		}
		c.add(s)
		if c.lineEnd(i)-l.start > limit {
			c.breakLine(i)
		}
		if whole < i && l.kind == codeLine && !s.opensLarge {
			stop := c.lineCount()
			if len(decls) > 0 {
				stop = decls[0].first
			}
			if len(large) > 0 {
				stop = min(stop, large[len(large)-1]+1)
			}
			whole = c.statementEnd(i, stop)
		}
		i = max(i, whole)
		last = i
	}
	if last < 0 {
		return nil
	}
	c.add(seam{before: c.lineEnd(last), lineBefore: last}) // the strongest, so all others are tried
	for s := &c.seams[0]; s.next < len(c.seams); s = &c.seams[s.next] {
		end := &c.seams[s.next]
		if c.trim(s.start, end.before) > s.start {
			c.chunks = append(c.chunks, Chunk{Span: Span{s.start, end.before}, StartLine: s.line + 1, EndLine: end.lineBefore + 1})
		}
	}
	return c.chunks
}

// statementEnd returns the last line before stop that is nested under line i,
// or i if they do not all fit in a chunk. The seams between those lines would
// be the first to close, so it saves time to leave them out.
func (c *cutter) statementEnd(i, stop int) int {
	lines := c.lines[:stop+1]
	level, limit := lines[i].level, lines[i].start+c.limit+1
	last := i
	for j := i + 1; j < stop; j++ {
		l := &lines[j]
		if l.kind <= commentLine {
			continue
		}
		if l.level <= level && l.kind != innerLine && (l.level < level || !c.closes(j)) {
			break
		}
		if lines[j+1].start > limit {
			return i
		}
		last = j
	}
	return last
}

// rank says how poor a place the start of line i is for a cut. A comment is
// ranked at the level of the code that follows it.
func (c *cutter) rank(i, nextCode int) uint64 {
	l := &c.lines[i]
	level := uint64(c.lines[nextCode].level)
	switch {
	case l.kind == innerLine:
		level = innerLevel
	case l.kind == codeLine && (c.closes(i) || c.text[l.first] == '{' && l.stop == l.first+1):
		level = closingLevel
	case i > 0 && c.lines[i-1].kind == codeLine && c.lines[i-1].indent < l.indent:
		level = innerLevel // a header stays with the start of its block
	case l.kind == directiveLine && i > 0:
		level = max(level, uint64(c.lines[i-1].level))
	case l.kind == commentLine && c.lines[nextCode].kind == codeLine && c.closes(nextCode):
		level = max(level, uint64(l.level))
	}
	switch {
	case i == 0 || c.lines[i-1].kind == blankLine:
		return level*seamRanks + afterBlank
	case c.lines[i-1].kind == commentLine:
		if above := c.lineEnd(i-1) - c.lines[i-1].first; l.kind == commentLine && above <= len("///") {
			return innerLevel*seamRanks + betweenLines // between a comment's paragraphs
		}
		return innerLevel*seamRanks + afterComment
	case l.kind == commentLine:
		return level*seamRanks + beforeComment
	}
	return level*seamRanks + betweenLines
}

// hash mixes both ends of line i with its length.
func (c *cutter) hash(i int) uint32 {
	text := c.text[c.lines[i].first:c.lineEnd(i)]
	h := uint64(len(text))
	if len(text) >= 8 {
		h += binary.LittleEndian.Uint64(text) + 31*binary.LittleEndian.Uint64(text[len(text)/2-4:]) +
			961*binary.LittleEndian.Uint64(text[len(text)-8:])
	} else {
		for _, b := range text {
			h = h<<8 | uint64(b)
		}
	}
	return uint32((h ^ h>>29) * 0x9E3779B97F4A7C15 >> 32)
}

// add appends a seam, after trying the earlier ones that are no stronger.
func (c *cutter) add(s seam) {
	i := len(c.seams)
	s.prev, s.next = i-1, i+1
	c.seams = append(c.seams, s)
	n := len(c.pending)
	for ; n > 0 && c.seams[c.pending[n-1]].weakness >= s.weakness; n-- {
		c.tryClose(c.pending[n-1])
	}
	c.pending = append(c.pending[:n], i)
}

func (c *cutter) tryClose(i int) {
	if i == 0 {
		return
	}
	s := &c.seams[i]
	prev, next := &c.seams[s.prev], &c.seams[s.next]
	if next.before-prev.start > c.limit {
		return
	}
	// A piece of a large declaration is joined to its neighbour only to save a scrap.
	if scrap := c.limit / 5; s.before-prev.start > scrap && (s.opensLarge || s.closesLarge && next.before-s.start > scrap) {
		return
	}
	prev.next, next.prev = s.next, s.prev
}

// breakLine adds seams inside line i, between words where it can and always
// between characters.
func (c *cutter) breakLine(i int) {
	for pos, end := c.lines[i].start, c.lineEnd(i); end-pos > c.limit; {
		at := pos + c.limit
		for at > pos+c.limit*3/4 && isWord(c.text[at-1]) {
			at--
		}
		if isWord(c.text[at-1]) {
			at = pos + c.limit
		}
		for back := 1; back < utf8.UTFMax && !utf8.RuneStart(c.text[at]); back++ {
			at--
		}
		c.add(seam{weakness: 1 << 63, start: at, line: i, before: at, lineBefore: i})
		pos = at
	}
}

package chunk

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

func blank(text []byte) bool { return len(bytes.Trim(text, " \t\n\v\f\r")) == 0 }

// checkFile returns the first way in which f breaks the package's promises about text.
func checkFile(f *File, text []byte, maxBytes int) error {
	if err := checkChunks(f, text, maxBytes); err != nil {
		return err
	}
	within := func(inner, outer Span) bool {
		return outer.Start <= inner.Start && inner.Start <= inner.End && inner.End <= outer.End
	}
	whole := Span{0, len(text)}
	for i, s := range f.Symbols {
		switch {
		case !within(s.Span, whole) || !within(s.Signature, s.Span) || !within(s.Name, s.Signature) || !within(s.Scope, whole):
			return fmt.Errorf("symbol %d has spans out of place: %+v", i, s)
		case s.Name.size() == 0 || s.Kind == None || s.Kind > Section:
			return fmt.Errorf("symbol %d lacks a name or kind: %+v", i, s)
		case i > 0 && s.Start < f.Symbols[i-1].Start:
			return fmt.Errorf("symbol %d is out of order", i)
		case s.Parent < -1 || s.Parent >= i || s.Parent >= 0 && !within(s.Span, f.Symbols[s.Parent].Span):
			return fmt.Errorf("symbol %d is not inside its parent: %+v", i, s)
		}
	}
	for i, c := range f.Comments {
		if !within(c, whole) || c.size() == 0 {
			return fmt.Errorf("comment %d is empty or out of range: %v", i, c)
		}
		if i > 0 && (c.Start < f.Comments[i-1].End || blank(text[f.Comments[i-1].End:c.Start])) {
			return fmt.Errorf("comment %d overlaps or touches the one before", i)
		}
	}
	return nil
}

func checkChunks(f *File, text []byte, maxBytes int) error {
	if f.Generated || len(text) >= dataBytes {
		maxBytes *= bulkFactor
	}
	valid := utf8.Valid(text)
	end, line := 0, 1
	for i, c := range f.Chunks {
		if c.Start < end || c.End > len(text) || c.size() <= 0 || c.size() > maxBytes || blank(c.of(text)) {
			return fmt.Errorf("chunk %d is misplaced, blank or too large: %+v", i, c)
		}
		if !blank(text[end:c.Start]) {
			return fmt.Errorf("text is lost before chunk %d", i)
		}
		line += bytes.Count(text[end:c.Start], []byte("\n"))
		first := line
		line += bytes.Count(c.of(text), []byte("\n"))
		if c.StartLine != first || c.EndLine != line {
			return fmt.Errorf("chunk %d is on lines %d-%d: %+v", i, first, line, c)
		}
		if c.Start > 0 && text[c.Start-1] != '\n' {
			whole, _, _ := bytes.Cut(text[bytes.LastIndexByte(text[:c.Start], '\n')+1:], []byte("\n"))
			if len(whole) <= maxBytes/bulkFactor {
				return fmt.Errorf("chunk %d starts inside a short line", i)
			}
		}
		if valid && !utf8.Valid(c.of(text)) {
			return fmt.Errorf("chunk %d cuts a character", i)
		}
		if c.Symbol < -1 || c.Symbol >= len(f.Symbols) ||
			c.Symbol >= 0 && (f.Symbols[c.Symbol].End <= c.Start || f.Symbols[c.Symbol].Start >= c.End) {
			return fmt.Errorf("chunk %d names a symbol that lies elsewhere", i)
		}
		end = c.End
	}
	if !blank(text[end:]) {
		return fmt.Errorf("text is lost after offset %d", end)
	}
	return nil
}

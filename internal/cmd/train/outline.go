package main

import (
	"bytes"
	"path"
	"strings"
)

// A syntax says how a language writes comments.
type syntax struct {
	line   string      // starts a comment that ends with its line
	blocks [][2]string // open and close a comment, or a docstring
	// docInside is set where documentation follows the line that declares.
	docInside bool
	// prose gives no pairs, but shows which words are common in English.
	prose bool
}

func syntaxOf(name string) (syntax, bool) {
	switch path.Ext(name) {
	case ".go", ".rs", ".java", ".kt", ".scala", ".c", ".h", ".cc", ".cpp", ".hpp", ".cs",
		".js", ".mjs", ".ts", ".tsx", ".php", ".swift", ".zig":
		return syntax{line: "//", blocks: [][2]string{{"/*", "*/"}}}, true
	case ".py":
		return syntax{line: "#", blocks: [][2]string{{`"""`, `"""`}, {`r"""`, `"""`}}, docInside: true}, true
	case ".ex":
		return syntax{line: "#", blocks: [][2]string{{`@doc """`, `"""`}, {`@moduledoc """`, `"""`}, {`@typedoc """`, `"""`}}}, true
	case ".rb", ".sh", ".bash", ".zsh":
		return syntax{line: "#"}, true
	case ".hs":
		return syntax{line: "--", blocks: [][2]string{{"{- ", "-}"}, {"{-|", "-}"}}}, true
	case ".lua":
		return syntax{line: "--", blocks: [][2]string{{"--[[", "]]"}}}, true
	case ".md":
		return syntax{line: "#", prose: true}, true
	}
	return syntax{}, false
}

// A line is one line of a file.
type line struct {
	start, end int    // in the file
	text       []byte // without indentation, or the marks of a comment
	comment    bool
}

func (l line) blank() bool { return !l.comment && len(l.text) == 0 }

// splitLines tells whole-line comments from code. It does not know strings, and
// the few lines that it gets wrong are only noise in the training data.
func splitLines(text []byte, s syntax) []line {
	var lines []line
	var closer string
	at := 0
	for raw := range bytes.Lines(text) {
		l := line{at, at + len(raw), bytes.TrimSpace(raw), closer != ""}
		at = l.end
		for _, block := range s.blocks {
			if rest, ok := bytes.CutPrefix(l.text, []byte(block[0])); ok && !l.comment {
				l.text, l.comment, closer = rest, true, block[1]
			}
		}
		if closer != "" {
			var closed bool
			if l.text, _, closed = bytes.Cut(l.text, []byte(closer)); closed {
				closer = ""
			}
		}
		if l.comment = l.comment || bytes.HasPrefix(l.text, []byte(s.line)); l.comment {
			l.text = bytes.Trim(l.text, "/*#-!|= \t")
		}
		lines = append(lines, l)
	}
	return lines
}

const (
	minChunk = 900
	maxChunk = 1500
)

// chunkLength returns how many of the lines make the next chunk.
func chunkLength(lines []line) int {
	for i := 1; i < len(lines); i++ {
		size := lines[i].start - lines[0].start
		if size >= minChunk && lines[i-1].blank() || size >= maxChunk {
			return i
		}
	}
	return len(lines)
}

// summary returns the first sentence of the comment that starts the lines, or
// nothing if it is a legal notice, code or a directive.
func summary(lines []line) []byte {
	var text []byte
	for _, l := range lines {
		if !l.comment || len(text) > 0 && len(l.text) == 0 || bytes.HasPrefix(l.text, []byte("@")) {
			break
		}
		if len(l.text) > 0 {
			text = append(append(text, l.text...), ' ')
		}
		if end := bytes.Index(text, []byte(". ")); end >= 0 {
			text = text[:end]
			break
		}
		if len(text) > 300 {
			return nil
		}
	}
	lower := strings.ToLower(string(text))
	for _, mark := range []string{
		"copyright", "licen", "this file is part", "this source file",
		"; ", " = ", "inheritdoc", "lint", "rubocop:", "frozen_string", "bin/",
	} {
		if strings.Contains(lower, mark) {
			return nil
		}
	}
	return withoutTags(text)
}

// withoutTags drops the markup of XML and HTML documentation, in place.
func withoutTags(text []byte) []byte {
	kept := text[:0]
	for {
		before, rest, _ := bytes.Cut(text, []byte("<"))
		_, after, ok := bytes.Cut(rest, []byte(">"))
		if !ok {
			return append(kept, text...)
		}
		kept, text = append(append(kept, before...), ' '), after
	}
}

// describedLines is how much code a comment is taken to describe.
const describedLines = 18

// described returns the code that the comment at lines[i] is about, without comments.
func described(lines []line, i int, s syntax) []byte {
	if s.docInside && i > 0 {
		i--
	}
	var code []byte
	for n := 0; n < describedLines && i < len(lines); i++ {
		if !lines[i].comment {
			code = append(append(code, lines[i].text...), '\n')
			n++
		}
	}
	return code
}

// declaredName returns the name that follows a declaring keyword, if any.
func declaredName(l line) []byte {
	if l.comment {
		return nil
	}
	declares := false
	for field := range bytes.FieldsSeq(l.text) {
		if declares {
			if end := bytes.IndexAny(field, "(<[{:;"); end >= 0 {
				return field[:end]
			}
			return field
		}
		switch string(field) {
		case "def", "defp", "defmodule", "fn", "fun", "func", "function", "class", "struct", "interface",
			"trait", "enum", "protocol", "object", "type", "data":
			declares = true
		case "pub", "public", "private", "protected", "internal", "static", "final", "abstract", "sealed", "export", "async", "local":
		default:
			return nil
		}
	}
	return nil
}

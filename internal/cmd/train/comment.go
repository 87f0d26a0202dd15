package main

import (
	"bytes"
	"strings"

	"github.com/merkledex/merkledex/chunk"
)

const (
	maxSentence = 300 // bytes
	// describedLines is how much code a comment is taken to describe.
	describedLines = 18
)

// summary returns the first sentence of a comment, or nothing if it is a legal
// notice, code or a directive.
func summary(comment []byte) []byte {
	var text []byte
	for line := range bytes.Lines(comment) {
		for _, opener := range []string{"@doc", "@moduledoc", "@typedoc"} { // Elixir's
			line = bytes.TrimPrefix(line, []byte(opener))
		}
		line = bytes.Trim(line, "/*#-!|={}[]\"' \t\n")
		if len(text) > 0 && len(line) == 0 || bytes.HasPrefix(line, []byte("@")) {
			break
		}
		if len(line) > 0 {
			text = append(append(text, line...), ' ')
		}
		if end := bytes.Index(text, []byte(". ")); end >= 0 {
			text = text[:end]
			break
		}
		if len(text) > maxSentence {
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

// described returns the code that the first of the comments is about, without any of them.
func described(text []byte, comments []chunk.Span) []byte {
	before := text[:comments[0].Start]
	if declaration := bytes.TrimSpace(before); bytes.HasSuffix(declaration, []byte(":")) {
		before = declaration // a docstring follows the line that it is about
	}
	code := bytes.Clone(before[bytes.LastIndexByte(before, '\n')+1:])
	lines := 0
	for i, comment := range comments {
		end := len(text)
		if i+1 < len(comments) {
			end = comments[i+1].Start
		}
		for line := range bytes.Lines(text[comment.End:end]) {
			if lines++; lines > describedLines {
				return code
			}
			code = append(append(code, ' '), line...)
		}
	}
	return code
}

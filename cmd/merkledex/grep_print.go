package main

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/term"
)

type grepPrinter interface {
	print(path string, file merkledex.GrepFile) error
	finish() error
}

func newGrepPrinter(out *term.Writer, f *grepFlags) grepPrinter {
	if f.json && !f.quiet {
		return &jsonPrinter{out: out, started: time.Now()}
	}
	return &textPrinter{out: out, grepFlags: f}
}

// A textPrinter writes a file's own bytes to a pipe, and escapes them for a terminal.
type textPrinter struct {
	*grepFlags
	out     *term.Writer
	text    []byte
	started bool
}

func (p *textPrinter) finish() error { return nil }

func (p *textPrinter) add(style term.Style, text string) {
	if p.out.IsTerminal() {
		text = term.Line(strings.TrimSuffix(text, "\r"))
	}
	if style != "" {
		text = p.out.Paint(style, text)
	}
	p.text = append(p.text, text...)
}

func (p *textPrinter) addPath(path string, separator byte) {
	if p.add(term.Magenta, path); p.null {
		separator = 0
	}
	p.text = append(p.text, separator)
}

func (p *textPrinter) print(path string, file merkledex.GrepFile) error {
	switch p.text = p.text[:0]; {
	case p.list:
		p.addPath(path, '\n')
	case p.count:
		if p.withNames {
			p.addPath(path, ':')
		}
		if p.countMatches {
			file.Count = countMatches(file)
		}
		p.text = append(strconv.AppendInt(p.text, int64(file.Count), 10), '\n')
	default:
		p.addLines(path, file.Lines)
	}
	p.started = true
	_, err := p.out.Write(p.text)
	return err
}

func countMatches(file merkledex.GrepFile) (n int) {
	for _, line := range file.Lines {
		if !line.Context {
			n += len(line.Matches)
		}
	}
	return n
}

func (p *textPrinter) addLines(path string, lines []merkledex.GrepLine) {
	if p.heading && p.started {
		p.text = append(p.text, '\n')
	}
	if p.heading && p.withNames {
		p.addPath(path, '\n')
	}
	for i, line := range lines {
		if gap := i > 0 && line.Number > lines[i-1].Number+1 || i == 0 && p.started && !p.heading; gap && p.Before+p.After > 0 {
			p.text = append(p.text, "--\n"...)
		}
		text := strings.TrimSuffix(line.Text, "\n")
		if (p.only || p.vimgrep) && len(line.Matches) > 0 {
			for _, m := range line.Matches {
				if p.addPrefix(path, line, m); p.only {
					p.add(term.Match, text[m.Start:m.End])
				} else {
					p.add("", text)
				}
				p.text = append(p.text, '\n')
			}
			continue
		}
		first, shown := chunk.Span{Start: -1}, 0
		if len(line.Matches) > 0 {
			first = line.Matches[0]
		}
		p.addPrefix(path, line, first)
		for _, m := range line.Matches {
			p.add("", text[shown:m.Start])
			p.add(term.Match, text[m.Start:m.End])
			shown = m.End
		}
		p.add("", text[shown:])
		p.text = append(p.text, '\n')
	}
}

func (p *textPrinter) addPrefix(path string, line merkledex.GrepLine, match chunk.Span) {
	separator := byte(':')
	if line.Context {
		separator = '-'
	}
	if p.withNames && !p.heading {
		p.addPath(path, separator)
	}
	if p.lineNumbers {
		p.add(term.Green, strconv.Itoa(line.Number))
		p.text = append(p.text, separator)
	}
	if p.column && match.Start >= 0 {
		p.text = append(strconv.AppendInt(p.text, int64(match.Start+1), 10), separator)
	}
}

// A jsonPrinter writes ripgrep's messages.
type jsonPrinter struct {
	out     *term.Writer
	started time.Time
	total   jsonStats
	err     error
}

type jsonStats struct {
	Elapsed           jsonDuration `json:"elapsed"`
	Searches          int          `json:"searches"`
	SearchesWithMatch int          `json:"searches_with_match"`
	BytesSearched     int          `json:"bytes_searched"` // not counted
	BytesPrinted      int          `json:"bytes_printed"`
	MatchedLines      int          `json:"matched_lines"`
	Matches           int          `json:"matches"`
}

type jsonDuration struct {
	Seconds int64  `json:"secs"`
	Nanos   int64  `json:"nanos"`
	Human   string `json:"human"`
}

func durationOf(d time.Duration) jsonDuration {
	return jsonDuration{int64(d / time.Second), int64(d % time.Second), fmt.Sprintf("%.6fs", d.Seconds())}
}

type jsonText struct {
	Text  *string `json:"text,omitempty"`
	Bytes string  `json:"bytes,omitempty"`
}

func textOf(text string) jsonText {
	if utf8.ValidString(text) {
		return jsonText{Text: &text}
	}
	return jsonText{Bytes: base64.StdEncoding.EncodeToString([]byte(text))}
}

type jsonMatch struct {
	Match jsonText `json:"match"`
	Start int      `json:"start"`
	End   int      `json:"end"`
}

type jsonLine struct {
	Path    jsonText    `json:"path"`
	Lines   jsonText    `json:"lines"`
	Number  int         `json:"line_number"`
	Offset  int64       `json:"absolute_offset"`
	Matches []jsonMatch `json:"submatches"`
}

// send returns the number of bytes in the message.
func (p *jsonPrinter) send(kind string, data any) (n int) {
	line, err := term.JSON(struct {
		Type string `json:"type"`
		Data any    `json:"data"`
	}{kind, data})
	if err == nil {
		n, err = p.out.Write(line)
	}
	if p.err == nil {
		p.err = err
	}
	return n
}

func (p *jsonPrinter) print(path string, file merkledex.GrepFile) error {
	name := textOf(path)
	printed := p.send("begin", map[string]any{"path": name})
	for _, line := range file.Lines {
		message, kind := jsonLine{name, textOf(line.Text), line.Number, line.Offset, []jsonMatch{}}, "match"
		for _, m := range line.Matches {
			message.Matches = append(message.Matches, jsonMatch{textOf(line.Text[m.Start:m.End]), m.Start, m.End})
		}
		if line.Context {
			kind = "context"
		}
		printed += p.send(kind, message)
	}
	stats := jsonStats{durationOf(0), 1, 1, 0, printed, file.Count, countMatches(file)}
	p.send("end", map[string]any{"path": name, "binary_offset": nil, "stats": stats})
	t := &p.total
	*t = jsonStats{t.Elapsed, t.Searches + 1, t.Searches + 1, 0, t.BytesPrinted + printed, t.MatchedLines + stats.MatchedLines, t.Matches + stats.Matches}
	return p.err
}

func (p *jsonPrinter) finish() error {
	p.total.Elapsed = durationOf(time.Since(p.started))
	p.send("summary", map[string]any{"elapsed_total": p.total.Elapsed, "stats": p.total})
	return p.err
}

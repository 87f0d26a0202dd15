// Package term writes to terminals, and keeps other people's text from steering them.
package term

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// steers reports whether r moves the cursor, starts a command or reorders text.
func steers(r rune) bool {
	return r != '\t' && (unicode.IsControl(r) || r >= 0x202A && r <= 0x202E || r >= 0x2066 && r <= 0x2069)
}

// Line makes text safe to show on one line. Control characters other than tab,
// overrides of direction and bytes that are not UTF-8 become Go's escapes.
func Line(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, steers) {
		return text
	}
	var b strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case size == 1 && (r == utf8.RuneError || steers(r)):
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case steers(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}

// JSON encodes value as one line that is safe to show.
func JSON(value any) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	// The encoder leaves the characters above the space as they are.
	var line []byte
	for rest := b.Bytes(); ; {
		at := bytes.IndexFunc(rest, func(r rune) bool { return r > ' ' && steers(r) })
		if at < 0 {
			return append(line, rest...), nil
		}
		r, size := utf8.DecodeRune(rest[at:])
		line, rest = fmt.Appendf(append(line, rest[:at]...), `\u%04x`, r), rest[at+size:]
	}
}

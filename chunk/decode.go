package chunk

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns a file's bytes into the text that spans refer to. It honours a
// UTF-8 or UTF-16 byte-order mark and turns CRLF into LF, and CR too in a file that
// has no LF. Bytes that are not valid UTF-8 stay as they are. If nothing needs
// changing it returns raw itself.
func Decode(raw []byte) []byte {
	text := raw
	// Every byte-order mark starts with one of the bytes from 0xEF up. Other
	// files are spared the transformer's copy.
	if len(raw) > 0 && raw[0] >= 0xEF {
		decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
		if err == nil && !bytes.Equal(decoded, raw) {
			text = decoded
		}
	}
	lineEnd := []byte("\r\n")
	if bytes.IndexByte(text, '\n') < 0 {
		lineEnd = lineEnd[:1]
	}
	if bytes.Contains(text, lineEnd) {
		return bytes.ReplaceAll(text, lineEnd, []byte("\n"))
	}
	return text
}

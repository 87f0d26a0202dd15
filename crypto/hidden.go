package crypto

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/zeebo/blake3"
)

const (
	keyLen      = 32
	checksumLen = 4
)

// hidden holds key material behind two pointers. Package fmt cannot call the
// methods of an unexported field, and follows one pointer but never two.
type hidden struct{ pointer **[keyLen]byte }

func hide(key []byte) hidden {
	box := &struct {
		pointer *[keyLen]byte
		bytes   [keyLen]byte
	}{bytes: [keyLen]byte(key)}
	box.pointer = &box.bytes
	return hidden{&box.pointer}
}

func (h hidden) bytes() []byte { return (*h.pointer)[:] }

// encodeKey returns the text form of a key. Its checksum turns a slip in copying
// into an error, where it would otherwise select an empty namespace.
func encodeKey(prefix string, key []byte) string {
	sum := blake3.Sum256(append([]byte(prefix), key...))
	return prefix + base64.RawURLEncoding.EncodeToString(append(bytes.Clone(key), sum[:checksumLen]...))
}

func decodeKey(prefix, text string) ([]byte, error) {
	text = strings.TrimSpace(text)
	body, ok := strings.CutPrefix(text, prefix)
	if !ok {
		return nil, fmt.Errorf("%w: it does not start with %s", ErrKeyFormat, prefix)
	}
	raw, err := base64.RawURLEncoding.DecodeString(body)
	if err != nil || len(raw) != keyLen+checksumLen || encodeKey(prefix, raw[:keyLen]) != text {
		return nil, fmt.Errorf("%w: it was cut short or mistyped", ErrKeyFormat)
	}
	return raw[:keyLen], nil
}

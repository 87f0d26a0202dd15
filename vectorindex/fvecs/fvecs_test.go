package fvecs

import (
	"bytes"
	"strings"
	"testing"
)

func TestBadFiles(t *testing.T) {
	good := string(Append(nil, []float32{1, 2}))
	for input, want := range map[string]string{
		good + good[:2]:                       "row 1 is cut short",
		good + good[:4]:                       "row 1 is cut short",
		good[:9]:                              "row 0 is cut short",
		"1.0,2.0\n":                           "is this an .fvecs file?",
		"\xff\xff\xff\xff":                    "row 0 has width -1",
		good + "\x01\x00\x00\x00\x00\x00\x00": "row 1 has width 1, but the rows before it have 2",
	} {
		if _, err := Read(strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", input, err, want)
		}
	}
}

// Whatever Read accepts, Append writes back unchanged.
func FuzzRead(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x80\x3f"))
	f.Add(Append(Append(nil, []float32{1, 2}), []float32{3, 4}))
	f.Fuzz(func(t *testing.T, input []byte) {
		vectors, err := Read(bytes.NewReader(input))
		if err != nil {
			return
		}
		var output []byte
		for _, vector := range vectors {
			output = Append(output, vector)
		}
		if !bytes.Equal(output, input) {
			t.Errorf("read %x, wrote %x", input, output)
		}
	})
}

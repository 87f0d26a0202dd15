package blockfile

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

var sample = Format{Magic: "TESTFILE", Version: 1, Sections: 2}

func readAll(data []byte) (numbers []uint32, err error) {
	f, err := sample.Parse(data)
	if err != nil {
		return nil, err
	}
	return numbers, Guard(func() error {
		_, numbers = Section[byte](f, 0).All(), Section[uint32](f, 1).All()
		return nil
	})
}

func TestEveryChangeIsDetected(t *testing.T) {
	want := slices.Repeat([]uint32{1, 2, 3}, 500)
	data := sample.Encode(nil, []byte("first"), Bytes(want))
	if got, err := readAll(data); err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %v, %v", got, err)
	}
	for at := range data {
		flipped := bytes.Clone(data)
		flipped[at] ^= 1
		for _, damaged := range [][]byte{flipped, data[:at]} {
			if _, err := readAll(damaged); !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at byte %d gives %v", at, err)
			}
		}
	}
}

func TestAnotherVersionIsNotDamage(t *testing.T) {
	newer := Format{Magic: sample.Magic, Version: 2, Sections: 1}
	if _, err := readAll(newer.Encode(nil, []byte("x"))); !errors.Is(err, ErrVersion) {
		t.Errorf("got %v", err)
	}
}

package pack

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync/internal/idset"
)

func samplePack() ([]Record, []byte) {
	records := []Record{{ID: crypto.ID{1}, Writer: [8]byte{2}, Uploaded: 3}, {ID: crypto.ID{4}}}
	return records, Encode(records, [][]byte{[]byte("one"), []byte("three")})
}

func sampleView() (idset.Set, []byte) {
	ids := idset.Set{{1}, {2}}
	return ids, EncodeView(ViewHeader{ids.Root(), time.Unix(5, 0)}, ids)
}

func flipped(data []byte, at int) []byte {
	data = bytes.Clone(data)
	data[at] ^= 1
	return data
}

func TestPackNoticesDamageToItsIndexAndLength(t *testing.T) {
	want, data := samplePack()
	got, err := DecodeIndex(data[:IndexLen(2)], int64(len(data)))
	if err != nil || !slices.Equal(got, want) || string(data[got[1].Offset:]) != "three" {
		t.Fatalf("got %v, %v", got, err)
	}
	for at := range data {
		if _, err := DecodeIndex(data[:at], int64(at)); err == nil {
			t.Errorf("read a pack cut at %d", at)
		}
		if _, err := DecodeIndex(flipped(data, at), int64(len(data))); err == nil && at < IndexLen(2) {
			t.Errorf("read a pack altered at %d", at)
		}
	}
}

func TestViewNoticesAllDamage(t *testing.T) {
	want, data := sampleView()
	if h, got, err := DecodeView(data); err != nil || !slices.Equal(got, want) || h.Written.Unix() != 5 {
		t.Fatalf("got %v, %v, %v", h, got, err)
	}
	for at := range data {
		for _, bad := range [][]byte{data[:at], flipped(data, at)} {
			if _, _, err := DecodeView(bad); !errors.Is(err, ErrDamaged) {
				t.Errorf("a view damaged at %d gave %v", at, err)
			}
		}
	}
}

func TestNames(t *testing.T) {
	want := NewName(17, 300)
	if got, ok := ParseName(want.String()); !ok || got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, text := range []string{"", "notes.txt", want.String() + ".bak", NewName(0, 0).String(), NewName(0, MaxRecords+1).String()} {
		if _, ok := ParseName(text); ok {
			t.Errorf("accepted %q", text)
		}
	}
}

func FuzzDecode(f *testing.F) {
	_, data := samplePack()
	f.Add(data)
	_, data = sampleView()
	f.Add(data)
	f.Add([]byte(NewName(1, 2).String()))
	f.Fuzz(func(t *testing.T, data []byte) {
		if records, err := DecodeIndex(data, int64(len(data))); err == nil {
			var entries [][]byte
			for _, r := range records {
				entries = append(entries, data[r.Offset:][:r.Size])
			}
			if !bytes.Equal(Encode(records, entries), data) {
				t.Error("a pack has two encodings")
			}
		}
		if h, ids, err := DecodeView(data); err == nil && !bytes.Equal(EncodeView(h, ids), data) {
			t.Error("a view has two encodings")
		}
		if n, ok := ParseName(string(data)); ok && IndexLen(n.Records) > MaxBytes {
			t.Error("a name asks for too much")
		}
	})
}

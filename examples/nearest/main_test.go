package main

import (
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/merkledex/merkledex/vectorindex/fvecs"
)

func write(t *testing.T, vectors ...[]float32) string {
	var data []byte
	for _, vector := range vectors {
		data = fvecs.Append(data, vector)
	}
	path := filepath.Join(t.TempDir(), "vectors.fvecs")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOutput(t *testing.T) {
	var base [][]float32
	for row := range 12 {
		sin, cos := math.Sincos(float64(row) / 4)
		base = append(base, []float32{float32(cos), float32(sin)})
	}
	var stdout, stderr strings.Builder
	if err := run([]string{write(t, base...), write(t, base[0], base[11])}, &stdout, &stderr); err != nil {
		t.Fatal(err)
	}
	if want := "0 1 2 3 4 5 6 7 8 9\n11 10 9 8 7 6 5 4 3 2\n"; stdout.String() != want {
		t.Errorf("got %q, want %q", &stdout, want)
	}
	var times map[string]*float64
	if err := json.Unmarshal([]byte(stderr.String()), &times); err != nil || times["build_s"] == nil || times["query_us"] == nil {
		t.Errorf("standard error has %q: %v", &stderr, err)
	}
}

func TestBadInput(t *testing.T) {
	good := write(t, []float32{1, 0})
	for want, args := range map[string][]string{
		"usage":                     {good},
		"holds no vectors":          {write(t), good},
		"id 1: vector is all zeros": {write(t, []float32{1, 0}, []float32{0, 0}), good},
		"got 3, want 2":             {good, write(t, []float32{1, 2, 3})},
	} {
		if err := run(args, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Package fvecs reads and writes the .fvecs files in which sets of vectors are
// commonly shared. Each vector is its width as an int32, then that many
// float32s, all little-endian.
package fvecs

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/merkledex/merkledex/vectorindex"
)

// ReadFile returns the vectors in the file at path; see [Read].
func ReadFile(path string) ([][]float32, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	vectors, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return vectors, nil
}

// Read returns all the vectors in r. They must have one width, from 1 to
// [vectorindex.MaxDimensions].
func Read(r io.Reader) ([][]float32, error) {
	in := bufio.NewReaderSize(r, 1<<16)
	var vectors [][]float32
	var header [4]byte
	var body []byte
	for {
		_, err := io.ReadFull(in, header[:])
		if errors.Is(err, io.EOF) {
			return vectors, nil
		} else if err != nil {
			return nil, readError(len(vectors), err)
		}
		switch width := int(int32(binary.LittleEndian.Uint32(header[:]))); {
		case width < 1 || width > vectorindex.MaxDimensions:
			return nil, fmt.Errorf("row %d has width %d, where 1 to %d is supported; is this an .fvecs file?",
				len(vectors), width, vectorindex.MaxDimensions)
		case body == nil:
			body = make([]byte, 4*width)
		case len(body) != 4*width:
			return nil, fmt.Errorf("row %d has width %d, but the rows before it have %d", len(vectors), width, len(body)/4)
		}
		if _, err := io.ReadFull(in, body); err != nil {
			return nil, readError(len(vectors), err)
		}
		vector := make([]float32, len(body)/4)
		for i := range vector {
			vector[i] = math.Float32frombits(binary.LittleEndian.Uint32(body[4*i:]))
		}
		vectors = append(vectors, vector)
	}
}

func readError(row int, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("row %d is cut short: %w", row, io.ErrUnexpectedEOF)
	}
	return fmt.Errorf("row %d: %w", row, err)
}

// Append appends one vector, in the form that [Read] reads, to dst.
func Append(dst []byte, vector []float32) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(vector)))
	for _, x := range vector {
		dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(x))
	}
	return dst
}

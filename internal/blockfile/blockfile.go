// Package blockfile is the container of every stored index file: versioned
// sections of fixed-size records, used in place and checksummed in blocks that
// are verified on first touch.
//
// Reading a damaged block panics, so that accessors in hot loops need not return
// errors. Run all reading under [Guard], which turns that into [ErrDamaged].
package blockfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
)

// A file, with numbers in the machine's byte order, since it never leaves it:
//
//	 0  magic     8 bytes
//	 8  version   uint32
//	12  sections  uint32
//	16  the offset and the size of each section, two uint64
//	    the sections, each aligned to 64 bytes
//	    a CRC-32C for each 4,096 bytes of all the above
const (
	headerSize = 16
	alignment  = 64
	blockSize  = 4096
	sumSize    = 4
)

var (
	// ErrDamaged means that a file is not as it was written.
	ErrDamaged = errors.New("index file is damaged")
	// ErrVersion means that a file is intact but in another version of its format.
	ErrVersion = errors.New("index file has another format version")
)

// A Format identifies one version of one kind of file.
type Format struct {
	Magic    string // 8 bytes
	Version  uint32
	Sections int
}

// Encode returns a file with these sections, reusing the memory of buffer.
func (f Format) Encode(buffer []byte, sections ...[]byte) []byte {
	size := aligned(headerSize + 16*len(sections))
	offset := size
	for _, s := range sections {
		size += aligned(len(s))
	}
	out := slices.Grow(buffer[:0], size+blockCount(size)*sumSize)
	out = append(out, f.Magic...)
	out = binary.NativeEndian.AppendUint32(out, f.Version)
	out = binary.NativeEndian.AppendUint32(out, uint32(len(sections)))
	for _, s := range sections {
		out = binary.NativeEndian.AppendUint64(out, uint64(offset))
		out = binary.NativeEndian.AppendUint64(out, uint64(len(s)))
		offset += aligned(len(s))
	}
	out = pad(out)
	for _, s := range sections {
		out = pad(append(out, s...))
	}
	for block := range slices.Chunk(out[:size], blockSize) {
		out = binary.NativeEndian.AppendUint32(out, checksum(block))
	}
	return out
}

func aligned(n int) int       { return (n + alignment - 1) &^ (alignment - 1) }
func pad(b []byte) []byte     { return append(b, make([]byte, aligned(len(b))-len(b))...) }
func blockCount(size int) int { return (size + blockSize - 1) / blockSize }

func checksum(block []byte) uint32 {
	return crc32.Checksum(block, crc32.MakeTable(crc32.Castagnoli))
}

// A File is an open file. It is safe for concurrent use.
type File struct {
	data     []byte
	body     int // the size without the checksums
	verified []atomic.Uint64
	mapping  *mapping // nil for a file in memory
}

// Parse opens a file that is in memory. The caller must not change data afterwards.
func (f Format) Parse(data []byte) (*File, error) {
	blocks := (len(data) + blockSize + sumSize - 1) / (blockSize + sumSize)
	file := &File{data: data, body: len(data) - blocks*sumSize, verified: make([]atomic.Uint64, blocks/64+1)}
	if file.body < headerSize || file.body%alignment != 0 {
		return nil, fmt.Errorf("%w: it is cut short", ErrDamaged)
	}
	return file, Guard(func() error {
		file.verify(0, headerSize)
		if string(data[:8]) != f.Magic {
			return fmt.Errorf("%w: it does not start with %q", ErrDamaged, f.Magic)
		}
		if version := binary.NativeEndian.Uint32(data[8:]); version != f.Version {
			return fmt.Errorf("%w: %d, where this program reads %d", ErrVersion, version, f.Version)
		}
		if int(binary.NativeEndian.Uint32(data[12:])) != f.Sections {
			return fmt.Errorf("%w: wrong number of sections", ErrDamaged)
		}
		if offset, size := file.section(f.Sections - 1); aligned(offset+size) != file.body {
			return fmt.Errorf("%w: wrong size", ErrDamaged)
		}
		return nil
	})
}

func (f *File) section(i int) (offset, size int) {
	at := headerSize + 16*i
	f.verify(at, at+16)
	return int(binary.NativeEndian.Uint64(f.data[at:])), int(binary.NativeEndian.Uint64(f.data[at+8:]))
}

// Size returns the number of bytes in the file.
func (f *File) Size() int { return len(f.data) }

// Bytes returns the whole file, with its checksums and without verifying them.
func (f *File) Bytes() []byte { return f.data }

// Verify checks every block, even those that passed before.
func (f *File) Verify() error {
	return Guard(func() error {
		for block := range blockCount(f.body) {
			f.check(block)
		}
		return nil
	})
}

func (f *File) verify(start, end int) {
	for block := uint(start) / blockSize; block*blockSize < uint(end); block++ {
		if word, bit := &f.verified[block/64], uint64(1)<<(block%64); word.Load()&bit == 0 {
			f.check(int(block))
			word.Or(bit)
		}
	}
}

func (f *File) check(block int) {
	data := f.data[block*blockSize : min((block+1)*blockSize, f.body)]
	if checksum(data) != binary.NativeEndian.Uint32(f.data[f.body+block*sumSize:]) {
		Fail("block %d has a wrong checksum", block)
	}
}

type damage struct{ cause string }

// Fail reports damage to the enclosing [Guard].
func Fail(format string, args ...any) { panic(damage{fmt.Sprintf(format, args...)}) }

// Guard calls read, on this goroutine, and reports as [ErrDamaged] a wrong
// checksum, a fault in a mapping whose file has shrunk, and a stored offset that
// is out of range.
func Guard(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch r := recover().(type) {
		case nil:
		case damage:
			err = fmt.Errorf("%w: %s", ErrDamaged, r.cause)
		case runtime.Error:
			err = fmt.Errorf("%w: %w", ErrDamaged, r)
		default:
			panic(r)
		}
	}()
	return read()
}

// Package pack reads and writes the two kinds of object in a store: packs of
// sealed entries, and views. Numbers are little-endian.
package pack

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/merkledex/merkledex/crypto"
)

// A pack is an index, then the entries end to end:
//
//	index  = "MDXP", uint32 version, uint32 count, records, uint32 CRC-32 of all that
//	record = id, 8 bytes naming the writer, int64 Unix nanoseconds, uint32 size
//
// The entries need no checksum, since they are authenticated when opened.
const (
	packMagic   = "MDXP"
	version     = 1
	preambleLen = 8
	headerLen   = preambleLen + 4
	recordLen   = 16 + 8 + 8 + 4
	checksumLen = 4

	// MaxBytes and MaxRecords are above what any server writes.
	MaxBytes   = 128 << 20
	MaxRecords = 1 << 16
)

var (
	// ErrDamaged marks an object that nobody can read.
	ErrDamaged = errors.New("damaged object")
	// ErrVersion marks an object that a newer server may be able to read.
	ErrVersion = errors.New("object of an unknown version")
)

// A Record describes one entry of a pack.
type Record struct {
	ID           crypto.ID
	Writer       [8]byte
	Uploaded     int64 // Unix nanoseconds
	Offset, Size uint32
}

// A Name is a pack's name, which says how long its index is.
type Name struct {
	// Generation is 0 for an upload, and one more than any input's for the output
	// of a compaction. So outputs list after their inputs, and a listing that
	// runs during a compaction cannot miss both.
	Generation uint32
	Random     [16]byte
	Records    int
}

// NewName returns a name that has never been used.
func NewName(generation uint32, records int) Name {
	n := Name{Generation: generation, Records: records}
	rand.Read(n.Random[:])
	return n
}

func (n Name) String() string { return fmt.Sprintf("%08x-%x-%d", n.Generation, n.Random, n.Records) }

// ParseName is the inverse of [Name.String].
func ParseName(text string) (n Name, ok bool) {
	var random []byte
	_, err := fmt.Sscanf(text, "%x-%x-%d", &n.Generation, &random, &n.Records)
	copy(n.Random[:], random)
	return n, err == nil && n.Records > 0 && n.Records <= MaxRecords && n.String() == text
}

// IndexLen returns the length of the index of a pack with that many records.
func IndexLen(records int) int { return headerLen + records*recordLen + checksumLen }

// Encode returns a pack with one entry for each record, and sets the records'
// offsets and sizes.
func Encode(records []Record, entries [][]byte) []byte {
	size := IndexLen(len(records))
	for i, entry := range entries {
		records[i].Offset, records[i].Size = uint32(size), uint32(len(entry))
		size += len(entry)
	}
	b := binary.LittleEndian.AppendUint32(appendPreamble(make([]byte, 0, size), packMagic), uint32(len(records)))
	for _, r := range records {
		b = append(append(b, r.ID[:]...), r.Writer[:]...)
		b = binary.LittleEndian.AppendUint64(b, uint64(r.Uploaded))
		b = binary.LittleEndian.AppendUint32(b, r.Size)
	}
	b = appendChecksum(b)
	for _, entry := range entries {
		b = append(b, entry...)
	}
	return b
}

// DecodeIndex returns the records of a pack of the given size, from its first bytes.
func DecodeIndex(data []byte, size int64) ([]Record, error) {
	if err := checkPreamble(data, packMagic); err != nil {
		return nil, err
	}
	if len(data) < headerLen || size > MaxBytes {
		return nil, ErrDamaged
	}
	count := binary.LittleEndian.Uint32(data[preambleLen:])
	if count > MaxRecords || len(data) < IndexLen(int(count)) || !endsInChecksum(data[:IndexLen(int(count))]) {
		return nil, ErrDamaged
	}
	records, offset := make([]Record, count), int64(IndexLen(int(count)))
	for i := range records {
		b := data[headerLen+i*recordLen:]
		records[i] = Record{
			ID: crypto.ID(b), Writer: [8]byte(b[16:]), Uploaded: int64(binary.LittleEndian.Uint64(b[24:])),
			Offset: uint32(offset), Size: binary.LittleEndian.Uint32(b[32:]),
		}
		offset += int64(records[i].Size)
	}
	if offset != size {
		return nil, ErrDamaged
	}
	return records, nil
}

func appendPreamble(b []byte, magic string) []byte {
	return binary.LittleEndian.AppendUint32(append(b, magic...), version)
}

func checkPreamble(data []byte, magic string) error {
	if len(data) < preambleLen || string(data[:len(magic)]) != magic {
		return ErrDamaged
	}
	if v := binary.LittleEndian.Uint32(data[len(magic):]); v != version {
		return fmt.Errorf("%w: %d", ErrVersion, v)
	}
	return nil
}

func appendChecksum(b []byte) []byte {
	return binary.LittleEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

func endsInChecksum(b []byte) bool {
	n := len(b) - checksumLen
	return crc32.ChecksumIEEE(b[:n]) == binary.LittleEndian.Uint32(b[n:])
}

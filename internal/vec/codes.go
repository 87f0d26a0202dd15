package vec

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// A row's code has one bit per dimension, set where the component is positive.
// Codes are stored on disk, so the layout is the same for every CPU:
//
//	codes  = one block per 64 rows
//	block  = one group per 32 dimensions
//	group  = 4 columns
//	column = 64 bytes; byte r holds 8 dimensions of row r, the first in bit 0
//
// The bits of rows and dimensions that only fill a block or group are zero.
// A column fills SIMD registers with the same dimensions of many rows, so that
// one byte shuffle looks up four dimensions of them all.
const (
	// BlockRows is the number of rows in a block, and in a word of a bitmap of
	// live rows. Codes can be split and joined at multiples of it.
	BlockRows = 64

	columnDims   = 8
	groupColumns = 4
	groupDims    = groupColumns * columnDims
	groupBytes   = groupColumns * BlockRows
)

func groupCount(dims int) int { return (dims + groupDims - 1) / groupDims }
func blockCount(rows int) int { return (rows + BlockRows - 1) / BlockRows }

// CodesSize returns the number of bytes in the codes of that many rows.
func CodesSize(rows, dims int) int {
	return blockCount(rows) * groupCount(dims) * groupBytes
}

// AppendCodes appends the codes of the row-major vectors to dst, starting a
// new block. To build one run of codes in several calls, give all but the last
// a multiple of [BlockRows] rows.
func AppendCodes(dst []byte, vectors []int8, dims int) []byte {
	rows := len(vectors) / dims
	start, size := len(dst), CodesSize(rows, dims)
	dst = slices.Grow(dst, size)[:start+size]
	codes := dst[start:]
	clear(codes)
	for row := range rows {
		SetCode(codes, row, vectors[row*dims:][:dims])
	}
	return dst
}

// SetCode replaces the code of one row with that of v.
func SetCode(codes []byte, row int, v []int8) {
	at := row/BlockRows*CodesSize(BlockRows, len(v)) + row%BlockRows
	rest := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v))), len(v))
	for ; len(rest) >= columnDims; rest = rest[columnDims:] {
		codes[at] = positiveBits(binary.LittleEndian.Uint64(rest))
		at += BlockRows
	}
	if len(rest) > 0 {
		var padded [columnDims]byte
		copy(padded[:], rest)
		codes[at] = positiveBits(binary.LittleEndian.Uint64(padded[:]))
	}
}

// positiveBits sets bit i where byte i of x is a positive int8.
func positiveBits(x uint64) byte {
	const (
		low7   = 0x7f7f7f7f7f7f7f7f
		gather = 0x0002040810204081 // moves the top bit of each byte to the top byte
	)
	positive := (x&low7 + low7) &^ x &^ low7
	return byte(positive * gather >> 56)
}

package wordvec

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/bits"
)

// Encode quantises trained vectors into a model file. The first vectors belong to
// the words with the given hashes, and the rest, at least one, are the buckets.
// Words that come first are the quickest to look up.
func Encode(wordHashes []uint64, vectors [][Dimensions]float32) ([]byte, error) {
	words := len(wordHashes)
	if words > rowMask {
		return nil, fmt.Errorf("%d words are more than the %d that a model holds", words, rowMask)
	}
	if len(vectors) <= words {
		return nil, fmt.Errorf("%d vectors for %d words leave none for a bucket", len(vectors), words)
	}
	peaks := make([]float64, len(vectors))
	highest := math.SmallestNonzeroFloat32
	for row := range vectors {
		for _, x := range &vectors[row] {
			peaks[row] = max(peaks[row], math.Abs(float64(x)))
		}
		if math.IsNaN(peaks[row]) || math.IsInf(peaks[row], 0) {
			return nil, fmt.Errorf("vector %d is not finite", row)
		}
		highest = max(highest, peaks[row])
	}
	slots := slotTable(wordHashes)

	file := make([]byte, headerSize, headerSize+len(vectors)*(Dimensions+2)+len(slots)*8)
	copy(file, magic)
	for i, field := range []int{formatVersion, words, len(vectors) - words, len(slots)} {
		binary.LittleEndian.PutUint32(file[len(magic)+4*i:], uint32(field))
	}
	var scales []byte
	for row := range vectors {
		scale := max(1, math.Ceil(peaks[row]/highest*maxScale))
		step := scale / maxScale * highest / math.MaxInt8
		for _, x := range &vectors[row] {
			file = append(file, byte(int8(math.Round(float64(x)/step))))
		}
		scales = binary.LittleEndian.AppendUint16(scales, uint16(scale))
	}
	file = append(file, scales...)
	for _, slot := range slots {
		file = binary.LittleEndian.AppendUint64(file, slot)
	}
	copy(file[digestOffset:], digestOf(file))
	return file, nil
}

// slotTable builds a hash table that is at most two thirds full.
func slotTable(wordHashes []uint64) []uint64 {
	slots := make([]uint64, 1<<bits.Len(uint(len(wordHashes)*3/2)))
	mask := uint64(len(slots) - 1)
	for row, hash := range wordHashes {
		i := hash & mask
		for slots[i] != 0 {
			i = (i + 1) & mask
		}
		slots[i] = hash&^rowMask | uint64(row+1)
	}
	return slots
}

// digestOf hashes all of a model file but its digest.
func digestOf(file []byte) string {
	h := sha256.New()
	h.Write(file[:digestOffset])
	h.Write(file[headerSize:])
	return hex.EncodeToString(h.Sum(nil)[:(headerSize-digestOffset)/2])
}

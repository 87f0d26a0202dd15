package vectorindex

import "github.com/merkledex/merkledex/internal/blockfile"

// grown returns the next capacity of an array. Growing by a fifth keeps an index
// whose vectors are all replaced near the size of a fresh one.
func grown(capacity, need int) int { return max(need, capacity+max(capacity/5, 16)) }

// resized returns a copy of old with that length.
func resized[T any](old []T, size int) []T {
	array := make([]T, size)
	preferHugePages(blockfile.Bytes(array))
	copy(array, old)
	return array
}

// sized returns scratch space of that length, reusing buffer if it can.
func sized[T any](buffer []T, size int) []T {
	if size > cap(buffer) {
		return make([]T, size, 2*size)
	}
	return buffer[:size]
}

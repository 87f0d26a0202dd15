package blockfile

import "unsafe"

// An Array is a section seen as records of a type that has no pointers and no
// padding. Slices of it are read-only, and valid while its [File] is reachable
// and open.
type Array[T any] struct {
	file   *File // nil for an array that needs no verifying
	offset int
	items  []T
}

// Section returns section i of f.
func Section[T any](f *File, i int) Array[T] {
	offset, size := f.section(i)
	data := f.data[:f.body:f.body][offset : offset+size]
	if offset%alignment != 0 || size%sizeOf[T]() != 0 {
		Fail("section %d is misaligned", i)
	}
	if size == 0 {
		return Array[T]{}
	}
	return Array[T]{f, offset, unsafe.Slice((*T)(unsafe.Pointer(&data[0])), size/sizeOf[T]())}
}

// Of returns an array over items in memory.
func Of[T any](items []T) Array[T] { return Array[T]{items: items} }

// Len returns the number of records.
func (a Array[T]) Len() int { return len(a.items) }

// Slice returns records i to j, verified.
func (a Array[T]) Slice(i, j int) []T {
	items := a.items[i:j:j]
	if a.file != nil {
		a.file.verify(a.offset+i*sizeOf[T](), a.offset+j*sizeOf[T]())
	}
	return items
}

// At returns record i, verified.
func (a Array[T]) At(i int) T { return a.Slice(i, i+1)[0] }

// All returns every record, verified.
func (a Array[T]) All() []T { return a.Slice(0, len(a.items)) }

// Bytes returns the memory of items, for use as a section.
func Bytes[T any](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*sizeOf[T]())
}

func sizeOf[T any]() int {
	var item T
	return int(unsafe.Sizeof(item))
}

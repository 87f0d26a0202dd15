package vectorindex

import "golang.org/x/sys/unix"

// preferHugePages spares reads of scattered rows most of their misses in the
// CPU's table of pages. Many systems give huge pages only when asked.
func preferHugePages(array []byte) {
	const worthwhile = 4 << 20
	if len(array) >= worthwhile {
		_ = unix.Madvise(array, unix.MADV_HUGEPAGE) // only a hint
	}
}

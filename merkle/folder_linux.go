package merkle

import "golang.org/x/sys/unix"

// openBeneath opens path, refusing links, in one call where it can. Any failure
// takes the slow way, which also serves old kernels, sandboxes that forbid
// openat2, and paths longer than PATH_MAX.
func (d descriptor) openBeneath(path string, flags int) (descriptor, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_LARGEFILE), Resolve: unix.RESOLVE_NO_SYMLINKS}
	if fd, err := unix.Openat2(int(d), path, &how); err == nil {
		return descriptor(fd), nil
	}
	return d.openStepwise(path, flags)
}

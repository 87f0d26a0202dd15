//go:build unix && !linux

package merkle

func (d descriptor) openBeneath(path string, flags int) (descriptor, error) {
	return d.openStepwise(path, flags)
}

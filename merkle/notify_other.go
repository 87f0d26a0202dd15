//go:build !linux

package merkle

func newSystemNotifier(root string, changed func(path string)) (notifier, error) {
	return newPortableNotifier(root, changed)
}

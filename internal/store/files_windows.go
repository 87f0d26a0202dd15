package store

import (
	"os"
	"time"

	"github.com/merkledex/merkledex/internal/blockfile"
)

// replace retries, since Windows refuses while a reader has the target open.
func replace(from, to string) (err error) {
	for wait := time.Millisecond; wait < time.Second; wait *= 2 {
		if err = os.Rename(from, to); err == nil {
			break
		}
		time.Sleep(wait)
	}
	return err
}

// syncFolder does nothing: Windows cannot flush a folder, and NTFS journals renames.
func syncFolder(string) error { return nil }

// openReplaceable reads the file whole, since a mapped file cannot be replaced.
func openReplaceable(format blockfile.Format, path string) (*blockfile.File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return format.Parse(data)
}

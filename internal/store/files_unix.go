//go:build !windows

package store

import (
	"os"

	"github.com/merkledex/merkledex/internal/blockfile"
)

func replace(from, to string) error { return os.Rename(from, to) }

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// openReplaceable opens a file that another process may replace meanwhile.
func openReplaceable(format blockfile.Format, path string) (*blockfile.File, error) {
	return format.Open(path)
}

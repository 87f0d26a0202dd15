//go:build !windows

package store

import (
	"github.com/merkledex/merkledex/internal/blockfile"
)

// openReplaceable opens a file that another process may replace meanwhile.
func openReplaceable(format blockfile.Format, path string) (*blockfile.File, error) {
	return format.Open(path)
}

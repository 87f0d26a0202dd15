package store

import (
	"os"

	"github.com/merkledex/merkledex/internal/blockfile"
)

// openReplaceable reads the file whole, since a mapped file cannot be replaced.
func openReplaceable(format blockfile.Format, path string) (*blockfile.File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return format.Parse(data)
}

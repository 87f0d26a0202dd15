// Package durable replaces files so that a crash leaves the old one or the new.
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// Replace writes data to temp, which it closes, and moves that to path. After a
// failure it removes temp. Before, if set, is called ahead of each step, and fails it
// with its error.
func Replace(path string, temp *os.File, data []byte, before func(step string) error) (err error) {
	for _, step := range []struct {
		name string
		run  func() error
	}{
		{"write", func() error { return write(temp, data) }},
		{"sync", temp.Sync},
		{"close", temp.Close},
		{"rename", func() error { return WhenNotInUse(func() error { return os.Rename(temp.Name(), path) }) }},
		{"sync folder", func() error { return SyncFolder(filepath.Dir(path)) }},
	} {
		if before != nil {
			err = before(step.name)
		}
		if err == nil {
			err = step.run()
		}
		if err != nil {
			temp.Close()
			os.Remove(temp.Name())
			return err
		}
	}
	return nil
}

// write sends a short head first. Linux caches one long write in pages of 2 MiB, and
// reading a mapped file's header would then add all of that to the process's memory.
func write(file *os.File, data []byte) error {
	head := min(len(data), 64<<10)
	_, err := file.Write(data[:head])
	if err == nil {
		_, err = file.Write(data[head:])
	}
	return err
}

// SyncFolder makes the names in a folder durable.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot flush a folder, and NTFS journals renames
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// WhenNotInUse retries for a second on Windows, which refuses to touch a file that is open.
func WhenNotInUse(do func() error) error {
	err := do()
	for wait := time.Millisecond; runtime.GOOS == "windows" && err != nil && !errors.Is(err, fs.ErrNotExist) && wait < time.Second; wait *= 2 {
		time.Sleep(wait)
		err = do()
	}
	return err
}

package blockfile

import (
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/edsrzf/mmap-go"
)

type mapping struct {
	data mmap.MMap
	once sync.Once
}

func (m *mapping) release() {
	m.once.Do(func() { _ = m.data.Unmap() }) // it fails only for a range that is not mapped
}

// Open maps the file at path. The mapping holds no descriptor, and lasts until
// the File is closed or unreachable: old snapshots that searches still use thus
// need no reference counts.
func (f Format) Open(path string) (*File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() < headerSize || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: %w: it is cut short", path, ErrDamaged)
	}
	data, err := mmap.MapRegion(source, int(info.Size()), mmap.RDONLY, 0, 0)
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", path, err)
	}
	m := &mapping{data: data}
	file, err := f.Parse(data)
	if err != nil {
		m.release()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file.mapping = m
	runtime.AddCleanup(file, (*mapping).release, m)
	return file, nil
}

// Close releases the mapping, if there is one. Nothing may read f afterwards.
func (f *File) Close() {
	if f.mapping != nil {
		f.mapping.release()
	}
}

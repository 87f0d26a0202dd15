package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/gofrs/flock"
	"github.com/zeebo/blake3"
)

// The cache of vectors is a series of logs for each model. A log is two files, whose
// suffixes hold the format's version:
//
//	MODEL-TIME.keys1   a TextKey for each row, so that opening reads little
//	MODEL-TIME.rows1   a vector in int8, and the CRC-32 of its key and itself
//
// Rows are written before their keys, and a writer starts after the last whole key.
// So a torn write is overwritten, and any other damage is a miss.
const (
	vectorFolder = "vectors"
	keysSuffix   = ".keys1"
	rowsSuffix   = ".rows1"
	keySize      = len(TextKey{})

	maxVectorBytes = 1 << 30
	logsInCache    = 16 // the oldest is dropped whole
	// Under a disk limit the cache has this part of what indexes leave.
	vectorShare = 4
)

// A TextKey names a text.
type TextKey [16]byte

// KeyOfText returns the key of a text.
func KeyOfText(text string) TextKey {
	sum := blake3.Sum256([]byte(text))
	return TextKey(sum[:])
}

// A VectorCache holds the vectors that one model has given. Any number of goroutines
// and processes may share it.
type VectorCache struct {
	store      *Store
	prefix     string
	dimensions int

	mu   sync.Mutex
	logs map[string]*vectorLog
}

type vectorLog struct {
	rows map[TextKey]uint32
	read int // how many keys have been
}

// Vectors returns the cache of a model. It reads nothing.
func (s *Store) Vectors(model string, dimensions int) *VectorCache {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", dimensions, model))
	return &VectorCache{store: s, prefix: fmt.Sprintf("%x-", sum[:8]), dimensions: dimensions}
}

func (c *VectorCache) rowSize() int { return c.dimensions + crc32.Size }

// list returns the names of the model's logs, oldest first, and how many keys each has.
func (c *VectorCache) list() (names []string, keys []int) {
	for _, file := range c.store.list(vectorFolder) {
		if name, ok := strings.CutSuffix(file.Name(), keysSuffix); ok && strings.HasPrefix(name, c.prefix) {
			names, keys = append(names, name), append(keys, int(file.Size())/keySize)
		}
	}
	return names, keys
}

// refresh reads the keys that anyone has added, and forgets the logs that have gone.
func (c *VectorCache) refresh() {
	names, keys := c.list()
	logs := make(map[string]*vectorLog, len(names))
	for i, name := range names {
		log := c.logs[name]
		if log == nil || log.read > keys[i] {
			log = &vectorLog{rows: make(map[TextKey]uint32, keys[i])}
		}
		if logs[name] = log; log.read == keys[i] {
			continue
		}
		file, err := os.Open(c.store.path(vectorFolder, name+keysSuffix))
		if err != nil {
			continue
		}
		added := make([]byte, (keys[i]-log.read)*keySize)
		n, _ := file.ReadAt(added, int64(log.read*keySize)) // the rest is tried next time
		file.Close()
		for key := range slices.Chunk(added[:n-n%keySize], keySize) {
			log.rows[TextKey(key)] = uint32(log.read)
			log.read++
		}
	}
	c.logs = logs
}

// Get returns the vector of each key, or nil where there is none.
func (c *VectorCache) Get(keys []TextKey) [][]int8 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	vectors := make([][]int8, len(keys))
	for name, log := range c.logs {
		var file *os.File
		for i, key := range keys {
			number, ok := log.rows[key]
			if !ok || vectors[i] != nil {
				continue
			}
			if file == nil {
				if file, _ = os.Open(c.store.path(vectorFolder, name+rowsSuffix)); file == nil {
					break
				}
				defer file.Close()
			}
			row := make([]byte, c.rowSize())
			_, err := file.ReadAt(row, int64(number)*int64(len(row)))
			if err == nil && binary.LittleEndian.Uint32(row[c.dimensions:]) == checksum(key, row[:c.dimensions]) {
				vectors[i] = unsafe.Slice((*int8)(unsafe.Pointer(&row[0])), c.dimensions)
			}
		}
	}
	return vectors
}

func checksum(key TextKey, vector []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key[:]), crc32.IEEETable, vector)
}

// Put adds vectors. They outlive the process at once, and a power cut once the system
// has written them out.
func (c *VectorCache) Put(keys []TextKey, vectors [][]int8) error {
	var keyBytes, rows []byte
	for i, key := range keys {
		vector := unsafe.Slice((*byte)(unsafe.Pointer(&vectors[i][0])), c.dimensions)
		keyBytes, rows = append(keyBytes, key[:]...), binary.LittleEndian.AppendUint32(append(rows, vector...), checksum(key, vector))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := os.MkdirAll(c.store.path(vectorFolder), 0o700); err != nil {
		return err
	}
	// What has been paid for is kept even if the caller has been cancelled.
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	lock := flock.New(c.store.path(vectorFolder + lockSuffix))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return fmt.Errorf("lock the cache of vectors: %w", err)
	}
	defer lock.Close()

	room := c.store.vectorRoom(0)
	names, counts := c.list()
	name, count := fmt.Sprintf("%s%016x", c.prefix, time.Now().UnixNano()), 0
	if last := len(names) - 1; last >= 0 && int64(counts[last])*int64(keySize+c.rowSize()) < room/logsInCache {
		name, count = names[last], counts[last]
	} else {
		c.store.trimVectors(room - room/logsInCache)
	}
	path := c.store.path(vectorFolder, name)
	if err := writeAt(path+rowsSuffix, rows, int64(count)*int64(c.rowSize())); err != nil {
		return err
	}
	return writeAt(path+keysSuffix, keyBytes, int64(count*keySize))
}

func writeAt(path string, data []byte, offset int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, offset)
	return cmp.Or(err, file.Close())
}

// vectorRoom returns the bound on all models' caches, given the bytes that indexes use.
func (s *Store) vectorRoom(used int64) int64 {
	if s.limit > 0 {
		return min((s.limit-used)/vectorShare, maxVectorBytes)
	}
	return maxVectorBytes
}

// trimVectors keeps the most recently written logs that fit.
func (s *Store) trimVectors(room int64) {
	files := s.list(vectorFolder)
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if room -= file.Size(); room < 0 {
			name, _, _ := strings.Cut(file.Name(), ".")
			for _, name := range [...]string{name + keysSuffix, name + rowsSuffix, file.Name()} {
				os.Remove(s.path(vectorFolder, name))
			}
		}
	}
}

package crypto

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"

	"github.com/zeebo/blake3"
)

const keyPrefix = "mdx-key-1-"

// ErrKeyFormat is returned, wrapped, for text that is not a key of the kind wanted.
var ErrKeyFormat = errors.New("not a valid key")

// A Namespace is the public name of a root key. A server files entries under it.
type Namespace [16]byte

// String returns the namespace in hexadecimal.
func (n Namespace) String() string { return hex.EncodeToString(n[:]) }

// A Key is a root key, which never leaves a team's devices. It is safe for
// concurrent use.
type Key struct {
	root      hidden
	namespace Namespace
	// hasher lends a keyed hasher, which is too large to make once per file.
	hasher func() (h *blake3.Hasher, pool *sync.Pool)
}

// NewKey returns a random root key.
func NewKey() *Key { return newKey(randomKey()) }

// ParseKey reads what [Key.Reveal] returned, ignoring space around it.
func ParseKey(text string) (*Key, error) {
	root, err := decodeKey(keyPrefix, text)
	if err != nil {
		return nil, err
	}
	return newKey(root), nil
}

func randomKey() []byte {
	key := make([]byte, keyLen)
	rand.Read(key)
	return key
}

func newKey(root []byte) *Key {
	contentKey := must(hkdf.Key(sha256.New, root, nil, "merkledex 1 content", keyLen))
	pool := &sync.Pool{New: func() any { return must(blake3.NewKeyed(contentKey)) }}
	return &Key{
		root:      hide(root),
		namespace: Namespace(must(hkdf.Key(sha256.New, root, nil, "merkledex 1 namespace", len(Namespace{})))),
		hasher:    func() (*blake3.Hasher, *sync.Pool) { return pool.Get().(*blake3.Hasher), pool },
	}
}

// must is for calls that fail only on a length that this package fixes.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Reveal returns the key as one line of text, to store or to hand to a teammate.
func (k *Key) Reveal() string { return encodeKey(keyPrefix, k.root.bytes()) }

// Namespace returns the key's public name.
func (k *Key) Namespace() Namespace { return k.namespace }

// String names the key by its namespace.
func (k *Key) String() string { return fmt.Sprintf("key(%s)", k.namespace) }

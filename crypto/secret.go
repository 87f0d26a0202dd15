package crypto

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"github.com/zeebo/blake3"
	"golang.org/x/crypto/chacha20poly1305"
)

// A Digest stands for a file's contents. With the root key it opens the file's
// entry, so keep it as private as the file.
type Digest [32]byte

var digesters = sync.Pool{New: func() any { return blake3.NewDeriveKey("merkledex 1 file digest") }}

// Sum returns the digest of a file, with every CRLF read as LF. It is not the
// plain BLAKE3 hash, which build caches and checksum lists give to people who
// lack the file.
func Sum(content []byte) Digest {
	h := digesters.Get().(*blake3.Hasher)
	defer digesters.Put(h)
	h.Reset()
	for len(content) > 0 {
		end := bytes.Index(content, []byte("\r\n"))
		if end < 0 {
			end = len(content)
		}
		_, _ = h.Write(content[:end])
		content = content[min(end+1, len(content)):]
	}
	var digest Digest
	h.Sum(digest[:0])
	return digest
}

// An ID names an entry. It is all that a server sees of a file.
type ID [16]byte

// String returns the id in hexadecimal.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// A Secret names, seals and opens the entry of one file under one recipe. The
// zero value is not usable.
type Secret struct {
	namespace Namespace
	id        ID
	key       hidden
}

// Secret returns the secret for a file. The recipe must name everything else
// that decides what the entry holds, such as the language, chunker and model.
func (k *Key) Secret(recipe string, file Digest) Secret {
	h, pool := k.hasher()
	defer pool.Put(h)
	h.Reset()
	// The digest's length is fixed, so the boundary between the two is certain.
	_, _ = h.WriteString(recipe)
	_, _ = h.Write(file[:])
	var out [RevealedSecretLen]byte
	_, _ = h.Digest().Read(out[:])
	return RestoreSecret(k.namespace, out)
}

// ID returns the name of the entry.
func (s Secret) ID() ID { return s.id }

// String names the secret by its id.
func (s Secret) String() string { return fmt.Sprintf("secret(%s)", s.id) }

// RevealedSecretLen is the length of a revealed secret: an id, then a key.
const RevealedSecretLen = len(ID{}) + keyLen

// Reveal returns the secret, to lend. Whoever has it can open and forge this one
// entry for good, and learns nothing of the root key or of other entries.
func (s Secret) Reveal() (revealed [RevealedSecretLen]byte) {
	copy(revealed[copy(revealed[:], s.id[:]):], s.key.bytes())
	return revealed
}

// RestoreSecret is the inverse of [Secret.Reveal].
func RestoreSecret(namespace Namespace, revealed [RevealedSecretLen]byte) Secret {
	return Secret{namespace, ID(revealed[:]), hide(revealed[len(ID{}):])}
}

// A sealed entry is a version byte, a nonce, and the ciphertext and tag of: the
// plaintext's length as a little-endian uint64, the plaintext, and zeros.
const (
	sealVersion  = 1
	sealHeader   = 1 + chacha20poly1305.NonceSizeX
	lengthLen    = 8
	minPaddedLen = 512
)

// ErrOpen is returned for sealed data that was altered, made for another key, or
// never sealed at all.
var ErrOpen = errors.New("sealed data does not open")

// paddedLen rounds up by the Padmé rule, to one of at most 32 sizes per doubling.
func paddedLen(plaintextLen int) int {
	n := max(lengthLen+plaintextLen, minPaddedLen)
	exponent := bits.Len(uint(n)) - 1
	mask := 1<<(exponent-bits.Len(uint(exponent))) - 1
	return (n + mask) &^ mask
}

func appendPadded(dst, plaintext []byte) []byte {
	dst = append(binary.LittleEndian.AppendUint64(dst, uint64(len(plaintext))), plaintext...)
	return append(dst, make([]byte, paddedLen(len(plaintext))-lengthLen-len(plaintext))...)
}

func unpad(padded []byte) ([]byte, error) {
	if len(padded) < lengthLen {
		return nil, ErrOpen
	}
	n, rest := binary.LittleEndian.Uint64(padded), padded[lengthLen:]
	if n > uint64(len(rest)) {
		return nil, ErrOpen
	}
	return rest[:n:n], nil
}

// SealedLen returns how many bytes [Secret.Seal] makes of a plaintext.
func SealedLen(plaintextLen int) int {
	return sealHeader + paddedLen(plaintextLen) + chacha20poly1305.Overhead
}

// Seal pads and encrypts plaintext, and appends the result to dst. The two must
// not overlap. The nonce is random, because two machines may compute slightly
// different entries for one file.
func (s Secret) Seal(dst, plaintext []byte) []byte {
	var nonce [chacha20poly1305.NonceSizeX]byte
	rand.Read(nonce[:])
	return s.seal(dst, nonce[:], plaintext)
}

func (s Secret) seal(dst, nonce, plaintext []byte) []byte {
	dst = append(append(slices.Grow(dst, SealedLen(len(plaintext))), sealVersion), nonce...)
	padded := appendPadded(dst, plaintext)[len(dst):]
	return must(chacha20poly1305.NewX(s.key.bytes())).Seal(dst, nonce, padded, s.binding())
}

// Open returns the plaintext that [Secret.Seal] was given. It decrypts in place:
// sealed is overwritten even on failure, and the result is part of it.
func (s Secret) Open(sealed []byte) ([]byte, error) {
	if len(sealed) < sealHeader || sealed[0] != sealVersion {
		return nil, ErrOpen
	}
	nonce, box := sealed[1:sealHeader], sealed[sealHeader:]
	padded, err := must(chacha20poly1305.NewX(s.key.bytes())).Open(box[:0], nonce, box, s.binding())
	if err != nil {
		return nil, ErrOpen
	}
	return unpad(padded)
}

func (s Secret) binding() []byte { return slices.Concat([]byte{sealVersion}, s.namespace[:], s.id[:]) }

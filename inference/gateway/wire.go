// Package gateway serves models to many callers, and is the client of such a server.
//
// The [Handler] keeps the providers' keys, admits calls and routes them. A [Client]
// seals each request to the gateway's public key, and the answer comes back under a key
// from within that request, so no proxy in between can read either. The gateway opens
// them only in memory. This package links no provider's SDK.
package gateway

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/inference"
)

// Path is where a [Handler] is mounted. It holds the protocol's version.
const Path = "/merkledex.gateway.v1/"

// MaxRequestBytes is the size of the largest sealed request.
const MaxRequestBytes = 16 << 20

const (
	purpose = "gateway session"

	modelHeader   = "Merkledex-Model"
	featureHeader = "Merkledex-Feature"
	timeoutHeader = "Merkledex-Timeout-Ms"

	// staleKey is the code for a request that does not open.
	staleKey = "stale_key"

	maxFrameBytes = 64 << 20
)

// An envelope is what is sealed. It has either Generate or Texts.
type envelope struct {
	ReplyKey []byte `json:"reply_key"`
	// Model repeats the header, so that nobody on the way can send it to another.
	Model    string             `json:"model"`
	Generate *inference.Request `json:"generate,omitempty"`

	Texts []string `json:"texts,omitempty"`
	Query bool     `json:"query,omitempty"`
	// Embedder is the name in the spec that the client goes by.
	Embedder string `json:"embedder,omitempty"`
}

// A spec is the part of an [embed.Spec] that can travel.
type spec struct {
	Name             string `json:"name"`
	Dimensions       int    `json:"dimensions"`
	QueryPrefix      string `json:"query_prefix"`
	DocumentPrefix   string `json:"document_prefix"`
	MaxTexts         int    `json:"max_texts"`
	MaxTokens        int    `json:"max_tokens"`
	MaxRequestTokens int    `json:"max_request_tokens"`
}

func specOf(s embed.Spec) spec {
	return spec{s.Name, s.Dimensions, s.Prefixes.Query, s.Prefixes.Document, s.MaxTexts, s.MaxTokens, s.MaxRequestTokens}
}

// A failure is an error on the wire.
type failure struct {
	Code    string `json:"code"`
	Message string `json:"message,omitempty"`
	RetryMs int64  `json:"retry_ms,omitempty"`
}

// The first byte of a frame's contents says what follows.
const (
	requestFrame = 'r' // an envelope, in JSON
	textFrame    = 't' // text
	eventFrame   = 'e' // any other event, in JSON
	failureFrame = 'f' // a failure, in JSON
	vectorsFrame = 'v' // for each vector, a uint32 length and that many float32s
)

// A framer seals or opens the frames of one request or answer. A frame is a uint32 length, then
// AES-256-GCM of its contents, bound to its place in the stream. Nonces are random, since
// a replayed request is answered under the same key.
type framer struct {
	aead          cipher.AEAD
	place         [8]byte
	plain, sealed []byte
}

func newAEAD(key []byte) (cipher.AEAD, error) {
	if len(key) != 32 {
		return nil, errors.New("a key must have 32 bytes")
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func newFramer(key []byte) (*framer, error) {
	aead, err := newAEAD(key)
	return &framer{aead: aead}, err
}

func (f *framer) advance() {
	binary.LittleEndian.PutUint64(f.place[:], binary.LittleEndian.Uint64(f.place[:])+1)
}

// seal returns a frame that is good until the next call. It pads with 0x80 and zeros, to
// 32 bytes or by up to a sixteenth, because the lengths of tokens give away much of a text.
func (f *framer) seal(kind byte, contents []byte) []byte {
	block := 1 << max(5, bits.Len(uint(len(contents)))-5)
	n := (len(contents) + 2 + block - 1) &^ (block - 1)
	f.plain = append(append(append(slices.Grow(f.plain[:0], n), kind), contents...), 0x80)
	f.plain = append(f.plain, make([]byte, n-len(f.plain))...)
	f.sealed = binary.LittleEndian.AppendUint32(f.sealed[:0], uint32(n+f.aead.Overhead()))
	f.sealed = f.aead.Seal(f.sealed, nil, f.plain, f.place[:])
	f.advance()
	return f.sealed
}

var errBadFrame = errors.New("the answer was damaged on its way")

// read returns contents that are good until the next call.
func (f *framer) read(r io.Reader) (kind byte, contents []byte, err error) {
	f.sealed = slices.Grow(f.sealed[:0], 4)[:4]
	if _, err := io.ReadFull(r, f.sealed); err != nil {
		return 0, nil, err
	}
	n := binary.LittleEndian.Uint32(f.sealed)
	if n > maxFrameBytes {
		return 0, nil, errBadFrame
	}
	f.sealed = slices.Grow(f.sealed[:0], int(n))[:n]
	if _, err := io.ReadFull(r, f.sealed); err != nil {
		return 0, nil, err
	}
	return f.open(f.sealed)
}

// open takes a frame without its length.
func (f *framer) open(sealed []byte) (kind byte, contents []byte, err error) {
	f.plain, err = f.aead.Open(f.plain[:0], nil, sealed, f.place[:])
	f.advance()
	end := len(f.plain) - 1
	for end > 0 && f.plain[end] == 0 {
		end--
	}
	if err != nil || end < 1 {
		return 0, nil, errBadFrame
	}
	return f.plain[0], f.plain[1:end], nil
}

func encodeVectors(vectors [][]float32) (data []byte) {
	for _, v := range vectors {
		data = binary.LittleEndian.AppendUint32(data, uint32(len(v)))
		for _, x := range v {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(x))
		}
	}
	return data
}

func decodeVectors(data []byte) (vectors [][]float32, err error) {
	for len(data) > 0 {
		if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)/4-1) {
			return nil, errBadFrame
		}
		v := make([]float32, binary.LittleEndian.Uint32(data))
		for i := range v {
			v[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4+4*i:]))
		}
		vectors, data = append(vectors, v), data[4+4*len(v):]
	}
	return vectors, nil
}

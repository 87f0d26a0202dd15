package gateway

import (
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"sync"
	"time"

	"github.com/merkledex/merkledex/crypto"
)

// A request is one frame under a session's key, and then that key sealed to the gateway.
// Sealing to a public key would be a quarter of a call's cost, so a client keeps its key for
// a while, and a gateway remembers those that it has opened. Since each request brings the
// key, any replica can open any.

const (
	sessionLife = time.Minute
	maxSessions = 1 << 14
)

type session struct {
	recipient *crypto.Recipient
	aead      cipher.AEAD
	sealedKey []byte
	made      time.Time
}

func newSession(recipient *crypto.Recipient) (s *session, err error) {
	s = &session{recipient: recipient, made: time.Now()}
	key := newKey()
	if s.aead, err = newAEAD(key); err == nil {
		s.sealedKey, err = recipient.Seal(purpose, key)
	}
	return s, err
}

func newKey() []byte {
	key := make([]byte, 32)
	rand.Read(key)
	return key
}

func (s *session) seal(plain []byte) []byte {
	return append((&framer{aead: s.aead}).seal(requestFrame, plain), s.sealedKey...)
}

// sessions holds opened keys by their sealed form.
type sessions struct {
	identity *crypto.Identity

	mu    sync.Mutex
	keys  map[string]cipher.AEAD
	since time.Time
}

func (s *sessions) open(request []byte) ([]byte, error) {
	if len(request) < 4 || uint64(binary.LittleEndian.Uint32(request)) > uint64(len(request)-4) {
		return nil, errBadFrame
	}
	end := 4 + binary.LittleEndian.Uint32(request)
	aead, err := s.key(request[end:])
	if err != nil {
		return nil, err
	}
	_, plain, err := (&framer{aead: aead}).open(request[4:end])
	return plain, err
}

func (s *sessions) key(sealed []byte) (cipher.AEAD, error) {
	s.mu.Lock()
	if len(s.keys) >= maxSessions || time.Since(s.since) > sessionLife {
		s.keys, s.since = map[string]cipher.AEAD{}, time.Now()
	}
	aead := s.keys[string(sealed)]
	s.mu.Unlock()
	if aead != nil {
		return aead, nil
	} else if len(sealed) > 1024 { // it would be kept
		return nil, errBadFrame
	}
	key, err := s.identity.Open(purpose, sealed)
	if err == nil {
		aead, err = newAEAD(key)
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys[string(sealed)] = aead
	return aead, nil
}

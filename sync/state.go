package sync

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/merkle"
	"github.com/merkledex/merkledex/sync/internal/idset"
)

// A state is what a client remembers between processes.
type state struct {
	namespace crypto.Namespace
	view      viewID
	// ids is the view that the server last acknowledged, and root is its root.
	ids  idset.Set
	root merkle.Hash
	// version is the hash of the View.Version that gave ids, or zero.
	version merkle.Hash
	// rejected holds the ids that had only bad entries. The server does not count
	// those as missing, so it will never ask for them.
	rejected map[crypto.ID]bool
	// trials holds the ids that were uploaded but not yet seen to have arrived.
	trials map[crypto.ID]trial
}

// A trial keeps an entry that can never be committed from being made and uploaded
// at every sync. After maxUploads its id is parked: left out of the view, for a
// time that grows with each further failure.
type trial struct {
	uploads uint8
	until   int64 // in Unix seconds, or 0 if it has been tried since it was parked
}

const (
	maxUploads  = 3
	firstParked = time.Hour
	// The time grows fourfold this many times, to 43 days.
	maxParkedGrowths = 5
)

func (t trial) parked(now time.Time) bool { return t.until > now.Unix() }

func (t trial) park(now time.Time) trial {
	t.uploads = min(max(t.uploads, maxUploads), maxUploads+maxParkedGrowths)
	t.until = now.Add(firstParked << (2 * (t.uploads - maxUploads))).Unix()
	return t
}

func newState(namespace crypto.Namespace) state {
	return state{namespace: namespace, rejected: map[crypto.ID]bool{}, trials: map[crypto.ID]trial{}}
}

// Encoded state has these parts, with numbers in little-endian order:
//
//	"MDXS", uint32 version, namespace, view, root, version hash
//	uint32 number of rejected ids, uint32 number of trials
//	the rejected ids
//	the trials, each an id, uint8 uploads and int64 until
//	the view's ids
//	uint32 CRC-32 of all that
const (
	statePreamble  = "MDXS\x01\x00\x00\x00"
	stateHeaderLen = len(statePreamble) + 16 + 16 + 32 + 32 + 4 + 4
	trialLen       = idset.IDLen + 1 + 8
)

func sortedIDs[V any](m map[crypto.ID]V) idset.Set { return idset.Of(slices.Collect(maps.Keys(m))) }

func (s *state) encode() []byte {
	b := make([]byte, 0, stateHeaderLen+(len(s.rejected)+len(s.ids))*idset.IDLen+len(s.trials)*trialLen+crc32.Size)
	for _, field := range [][]byte{[]byte(statePreamble), s.namespace[:], s.view[:], s.root[:], s.version[:]} {
		b = append(b, field...)
	}
	b = binary.LittleEndian.AppendUint32(b, uint32(len(s.rejected)))
	b = binary.LittleEndian.AppendUint32(b, uint32(len(s.trials)))
	b = append(b, idset.Bytes(sortedIDs(s.rejected))...)
	for _, id := range sortedIDs(s.trials) {
		b = binary.LittleEndian.AppendUint64(append(append(b, id[:]...), s.trials[id].uploads), uint64(s.trials[id].until))
	}
	b = append(b, idset.Bytes(s.ids)...)
	return binary.LittleEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

// decodeState leaves the view's ids in data.
func decodeState(data []byte) (state, bool) {
	end := len(data) - crc32.Size
	if end < stateHeaderLen || string(data[:len(statePreamble)]) != statePreamble || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return state{}, false
	}
	data = data[len(statePreamble):end]
	take := func(n int) (field []byte) {
		field, data = data[:n], data[n:]
		return field
	}
	s := newState(crypto.Namespace(take(16)))
	s.view, s.root, s.version = viewID(take(16)), merkle.Hash(take(32)), merkle.Hash(take(32))
	rejected, trials := int64(binary.LittleEndian.Uint32(take(4))), int64(binary.LittleEndian.Uint32(take(4)))
	if rejected*int64(idset.IDLen)+trials*int64(trialLen) > int64(len(data)) {
		return state{}, false
	}
	for range rejected {
		s.rejected[crypto.ID(take(idset.IDLen))] = true
	}
	for range trials {
		b := take(trialLen)
		s.trials[crypto.ID(b)] = trial{b[idset.IDLen], int64(binary.LittleEndian.Uint64(b[idset.IDLen+1:]))}
	}
	var err error
	s.ids, err = idset.Parse(data)
	return s, err == nil
}

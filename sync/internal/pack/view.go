package pack

import (
	"encoding/binary"
	"time"

	"github.com/merkledex/merkledex/merkle"
	"github.com/merkledex/merkledex/sync/internal/idset"
)

// A view is a header, then its set of ids, which the root checks:
//
//	header = "MDXV", uint32 version, root, int64 Unix seconds, uint32 CRC-32 of all that
//
// Later versions must keep the checksum where it is, since it tells them from damage.
const (
	viewMagic = "MDXV"
	// ViewHeaderLen is how much of a view [DecodeViewHeader] needs.
	ViewHeaderLen = preambleLen + 32 + 8 + checksumLen
)

// A ViewHeader describes a view. The zero value stands for one that is absent.
type ViewHeader struct {
	Root    merkle.Hash
	Written time.Time
}

// EncodeView returns the stored form of a view.
func EncodeView(h ViewHeader, ids idset.Set) []byte {
	b := appendPreamble(make([]byte, 0, ViewHeaderLen+len(ids)*idset.IDLen), viewMagic)
	b = binary.LittleEndian.AppendUint64(append(b, h.Root[:]...), uint64(h.Written.Unix()))
	return append(appendChecksum(b), idset.Bytes(ids)...)
}

// DecodeViewHeader reads the start of a view.
func DecodeViewHeader(data []byte) (ViewHeader, error) {
	if len(data) < ViewHeaderLen || !endsInChecksum(data[:ViewHeaderLen]) {
		return ViewHeader{}, ErrDamaged
	}
	if err := checkPreamble(data, viewMagic); err != nil {
		return ViewHeader{}, err
	}
	return ViewHeader{merkle.Hash(data[preambleLen:]), time.Unix(int64(binary.LittleEndian.Uint64(data[preambleLen+32:])), 0)}, nil
}

// DecodeView reads a whole view. The set is part of data.
func DecodeView(data []byte) (ViewHeader, idset.Set, error) {
	h, err := DecodeViewHeader(data)
	if err != nil {
		return ViewHeader{}, nil, err
	}
	ids, err := idset.Parse(data[ViewHeaderLen:])
	if err != nil || ids.Root() != h.Root {
		return ViewHeader{}, nil, ErrDamaged
	}
	return h, ids, nil
}

package sync

import (
	"context"
	"errors"

	"github.com/merkledex/merkledex/crypto"
)

// fetchBatch is how many ids one read asks for: about 2 MB of typical entries.
const fetchBatch = 512

// A source returns one candidate for each of the first ids, and for at least one.
// An absent candidate is empty. The caller may overwrite them. Candidate 0 is the
// newest that a replica knows of. The others count from the newest in the store,
// which may be a repair that another replica has just taken.
type source func(ctx context.Context, ids []crypto.ID, candidate int) ([][]byte, error)

// openEntries tries each secret's candidates in turn until one opens and is
// accepted. It returns the positions that had none, and that had only bad ones.
func openEntries(ctx context.Context, read source, secrets []crypto.Secret, accept func(i int, e *Entry) bool) (absent, rejected []int, err error) {
	todo := make([]int, len(secrets))
	for i := range todo {
		todo[i] = i
	}
	for candidate := range 1 + maxCandidates {
		ids := make([]crypto.ID, len(todo))
		for n, i := range todo {
			ids[n] = secrets[i].ID()
		}
		var again []int
		for len(todo) > 0 {
			batch, err := read(ctx, ids[:min(len(ids), fetchBatch)], candidate)
			if err != nil {
				return nil, nil, err
			}
			for n, sealed := range batch {
				if err := ctx.Err(); err != nil {
					return nil, nil, err
				}
				switch i := todo[n]; {
				case len(sealed) == 0 && candidate == 0:
					absent = append(absent, i)
				case len(sealed) == 0:
					rejected = append(rejected, i)
				default:
					if e, err := openEntry(secrets[i], sealed); err != nil || !accept(i, e) {
						again = append(again, i)
					}
				}
			}
			todo, ids = todo[len(batch):], ids[len(batch):]
		}
		todo = again
	}
	return absent, append(rejected, todo...), nil
}

func openEntry(s crypto.Secret, sealed []byte) (*Entry, error) {
	plaintext, err := s.Open(sealed)
	if err != nil {
		return nil, err
	}
	return DecodeEntry(plaintext)
}

var errSizes = errors.New("the sizes of the entries do not add up to their data")

// split cuts data into parts of the given sizes.
func split(data []byte, sizes []uint32) ([][]byte, error) {
	parts := make([][]byte, len(sizes))
	for i, size := range sizes {
		if uint64(size) > uint64(len(data)) {
			return nil, errSizes
		}
		parts[i], data = data[:size:size], data[size:]
	}
	if len(data) > 0 {
		return nil, errSizes
	}
	return parts, nil
}

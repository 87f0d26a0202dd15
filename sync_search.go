package merkledex

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	gosync "sync"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/merkle"
	"github.com/merkledex/merkledex/sync"
)

// SearchOnServer is a semantic search for a device that keeps no vectors: it neither
// needs nor builds a local index. It uploads the entries that the server lacks, the
// server finds the nearest chunks, and their text comes from the files. Limit is
// [DefaultLimit] if 0, and at most [sync.MaxHits]. Hits have no symbol.
//
// It lends the server the keys to this workspace's entries. The server can then read
// those vectors and the query's, which give away many of their words, but no text.
func (ix *Index) SearchOnServer(ctx context.Context, query string, limit int) (results Results, err error) {
	if err := checkQuery(query); err != nil {
		return results, err
	}
	err = ix.run(ctx, func(ctx context.Context) error {
		remote, err := ix.link.connect(ctx)
		if err != nil {
			return err
		}
		files, version, err := ix.digests.scan(ctx, ix.judge)
		if err != nil {
			return err
		}
		vector, err := ix.core.EmbedQuery(ctx, query)
		if err != nil {
			return err
		}
		secrets, byID := make([]crypto.Secret, len(files)), make(map[crypto.ID]digested, len(files))
		for i := len(files) - 1; i >= 0; i-- { // the first of equal files stands for them
			secrets[i] = ix.core.Secret(remote.Key, files[i].path, files[i].digest)
			byID[secrets[i].ID()] = files[i]
		}
		found, err := remote.Client.Search(ctx, sync.View{
			Version: ix.core.SharedRecipe() + version,
			Secrets: func() ([]crypto.Secret, error) { return secrets, nil },
			Entry: func(ctx context.Context, i int) (*sync.Entry, error) {
				if content := files[i].read(ix.judge); content != nil {
					return ix.core.MakeEntry(ctx, files[i].path, content)
				}
				return nil, sync.ErrNoEntry
			},
		}, vector, cmp.Or(limit, DefaultLimit))
		results.Coverage = Coverage{Files: max(len(files)-found.Unsearched, 0), Pending: found.Unsearched}
		for _, h := range found.Hits {
			if hit, ok := byID[h.ID].hit(ix.judge, h); ok {
				results.Hits = append(results.Hits, hit)
			}
		}
		return errors.Join(err, ix.link.save(ctx, nil))
	})
	return results, err
}

// A digested file is all that a device with no index knows of one.
type digested struct {
	path   string
	digest crypto.Digest
}

// read returns nil if the file has changed.
func (d digested) read(scanner *merkle.Scanner) []byte {
	content, err := scanner.ReadFile(d.path)
	if err != nil || crypto.Sum(chunk.Decode(content)) != d.digest {
		return nil
	}
	return content
}

// hit takes nothing from the server but which bytes to show.
func (d digested) hit(scanner *merkle.Scanner, h sync.Hit) (Hit, bool) {
	text := chunk.Decode(d.read(scanner))
	if h.Start < 0 || h.Start >= h.End || h.End > len(text) || h.Score <= 0 {
		return Hit{}, false
	}
	lineAt := func(at int) int { return 1 + bytes.Count(text[:at], []byte{'\n'}) }
	return Hit{
		Path: d.path, StartLine: lineAt(h.Start), EndLine: lineAt(h.End), Score: rounded(min(float64(h.Score), 1)),
		Language: chunk.Language(d.path), Text: string(text[h.Start:h.End]),
	}, true
}

// A digestCache spares later scans from reading files again.
type digestCache struct {
	mu     gosync.Mutex
	tree   *merkle.Tree
	byHash map[merkle.Hash]crypto.Digest // but for blank files
}

// scan returns the files that have text, and a name for that set.
func (c *digestCache) scan(ctx context.Context, scanner *merkle.Scanner) (files []digested, version string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := map[merkle.Hash]crypto.Digest{}
	maps.Copy(known, c.byHash)
	var mu gosync.Mutex
	tree, err := scanner.Scan(ctx, merkle.Request{Previous: c.tree, Visit: func(_ int, f merkle.File, content []byte) error {
		if text := chunk.Decode(content); len(bytes.TrimSpace(text)) > 0 {
			digest := crypto.Sum(text)
			mu.Lock()
			defer mu.Unlock()
			known[f.Hash] = digest
		}
		return nil
	}})
	if err != nil {
		return nil, "", err
	}
	c.tree, c.byHash = tree, make(map[merkle.Hash]crypto.Digest, tree.Len())
	for f := range tree.Files() {
		if digest, ok := known[f.Hash]; ok {
			c.byHash[f.Hash], files = digest, append(files, digested{f.Path, digest})
		}
	}
	return files, tree.Root().String(), nil
}

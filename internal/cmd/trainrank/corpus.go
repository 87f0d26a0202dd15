package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing/fstest"

	"github.com/merkledex/merkledex/internal/indexer"
	"github.com/merkledex/merkledex/internal/quality"
	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/internal/view"
	"github.com/merkledex/merkledex/merkle"
)

// A place is a folder of a repository at one commit.
type place struct{ repo, commit, root string }

func placeOf(q quality.Query) place { return place{q.Repo, q.Commit, q.Root} }

// A corpus reads clones, and keeps their indexes in a cache folder.
type corpus struct {
	clones, cache string
	indexes       map[place]*indexer.Indexer
}

func folderOf(repo string) string { return strings.ReplaceAll(repo, "/", "+") }

func (c *corpus) git(repo string, stdin io.Reader, args ...string) (string, error) {
	clone := filepath.Join(c.clones, folderOf(repo), "repo")
	if _, err := os.Stat(filepath.Join(clone, ".git")); err == nil {
		clone = filepath.Join(clone, ".git")
	}
	cmd := exec.Command("git", append([]string{"--git-dir", clone}, args...)...)
	cmd.Stdin = stdin
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: git %s: %s", repo, args[0], bytes.TrimSpace(exit.Stderr))
	}
	return string(out), err
}

// list returns the paths of the plain files at p, and their blobs.
func (c *corpus) list(p place) (paths, blobs []string, err error) {
	listing, err := c.git(p.repo, nil, "ls-tree", "-rz", "--end-of-options", p.commit+":"+p.root)
	for entry := range strings.SplitSeq(listing, "\x00") {
		if meta, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(meta, "100") {
			paths, blobs = append(paths, path), append(blobs, strings.Fields(meta)[2])
		}
	}
	return paths, blobs, err
}

func (c *corpus) files(p place) (fstest.MapFS, error) {
	paths, blobs, err := c.list(p)
	if err != nil {
		return nil, err
	}
	rest, err := c.git(p.repo, strings.NewReader(strings.Join(blobs, "\n")), "cat-file", "--batch=%(objectsize)", "--buffer")
	if err != nil {
		return nil, err
	}
	files := fstest.MapFS{}
	for _, path := range paths {
		var header string
		if header, rest, _ = strings.Cut(rest, "\n"); strings.HasSuffix(header, "missing") {
			continue // a partial clone lacks its largest files
		}
		size, err := strconv.Atoi(header)
		if err != nil || size >= len(rest) {
			return nil, fmt.Errorf("%s: git cat-file: bad answer for %s", p.repo, path)
		}
		files[path], rest = &fstest.MapFile{Data: []byte(rest[:size])}, rest[size+1:]
	}
	return files, nil
}

// view returns the finished index of a place, and the name of its vectors.
func (c *corpus) view(p place) (*view.View, string, error) {
	ix := c.indexes[p]
	if ix == nil {
		var err error
		if ix, err = c.index(p); err != nil {
			return nil, "", err
		}
		c.indexes[p] = ix
	}
	return ix.State().View, ix.Model(), nil
}

func (c *corpus) index(p place) (*indexer.Indexer, error) {
	// A store forgets a workspace whose folder has gone, so each has an empty one.
	home := filepath.Join(c.cache, folderOf(p.repo))
	root := filepath.Join(home, "roots", p.commit+"+"+folderOf(p.root))
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	state, err := store.Open(filepath.Join(home, "index"), 0)
	if err != nil {
		return nil, err
	}
	ix, err := indexer.New(indexer.Config{
		Store: state, Root: root, Workers: 1, Logger: slog.New(slog.DiscardHandler),
		Progress: func(indexer.Progress) {}, Changed: func([]string) {},
	})
	if err != nil {
		return nil, err
	}
	if v := ix.State().View; v.Len() > 0 && ix.Drafted(v) == 0 {
		return ix, nil
	}
	files, err := c.files(p)
	if err != nil {
		return nil, err
	}
	ix.Scanner = merkle.NewFSScanner(files, merkle.Options{Workers: 1})
	_, err = ix.Update(context.Background())
	ix.Scanner = nil
	return ix, err
}

func (c *corpus) close() (err error) {
	for _, ix := range c.indexes {
		err = errors.Join(err, ix.Close())
	}
	return err
}

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

const maxFileSize = 300 << 10 // larger files are mostly generated

// A repository is one line of the list of training data.
type repository struct{ name, commit string }

// parseList reads lines of "OWNER/NAME COMMIT LICENCE".
func parseList(list string) ([]repository, error) {
	var all []repository
	for i, line := range strings.Split(list, "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		if len(fields) != 3 || len(fields[1]) != 40 || strings.Trim(fields[1], "0123456789abcdef") != "" {
			return nil, fmt.Errorf("line %d: want OWNER/NAME, a full commit hash and a licence", i+1)
		}
		all = append(all, repository{fields[0], fields[1]})
	}
	return all, nil
}

// git runs a command on the clone at dir/OWNER+NAME/repo, which may be bare.
func (r repository) git(dir string, stdin io.Reader, args ...string) ([]byte, error) {
	clone := filepath.Join(dir, strings.ReplaceAll(r.name, "/", "+"), "repo")
	if _, err := os.Stat(filepath.Join(clone, ".git")); err == nil {
		clone = filepath.Join(clone, ".git")
	}
	cmd := exec.Command("git", append([]string{"--git-dir", clone}, args...)...)
	cmd.Stdin = stdin
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %s", args[0], bytes.TrimSpace(exit.Stderr))
	}
	return out, err
}

// A source is a file at the listed commit.
type source struct {
	path string
	text []byte
}

// sources returns the files that keep accepts, in the order of their paths.
func (r repository) sources(dir string, keep func(path string) bool) ([]source, error) {
	listing, err := r.git(dir, nil, "ls-tree", "-rz", r.commit)
	if err != nil {
		return nil, err
	}
	var paths []string
	var request bytes.Buffer
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		if meta, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(meta, "100") && keep(name) {
			paths = append(paths, name)
			fmt.Fprintln(&request, strings.Fields(meta)[2])
		}
	}
	blobs, err := r.git(dir, &request, "cat-file", "--batch=%(objectsize)", "--buffer")
	if err != nil {
		return nil, err
	}
	var all []source
	for _, name := range paths {
		header, rest, _ := bytes.Cut(blobs, []byte("\n"))
		if blobs = rest; bytes.HasSuffix(header, []byte("missing")) {
			continue // a partial clone lacks its largest files
		}
		size, err := strconv.Atoi(string(header))
		if err != nil || size >= len(rest) {
			return nil, fmt.Errorf("git cat-file: bad answer for %s", name)
		}
		if blobs = rest[size+1:]; size <= maxFileSize {
			all = append(all, source{name, rest[:size]})
		}
	}
	return all, nil
}

// isOwnCode reports whether a path is in a known language and is neither a test
// nor a copy of another project, whose licence may differ.
func isOwnCode(name string) bool {
	if _, ok := syntaxOf(name); !ok {
		return false
	}
	name = strings.ToLower(name)
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		switch strings.Trim(part, "_.") {
		case "vendor", "vendored", "third_party", "third-party", "thirdparty", "3rdparty", "deps", "external",
			"extern", "bundled", "contrib", "node_modules", "dist", "generated", "assets", "static", "msinttypes",
			"test", "tests", "testdata", "spec", "fixtures", "github", "changelog", "changelogs":
			return false
		}
	}
	base := path.Base(name)
	for _, mark := range []string{"test.", "tests.", "spec.", ".min.", ".pb.", "changelog", "changes.md", "history.md", "licen", "conduct"} {
		if strings.Contains(base, mark) {
			return false
		}
	}
	return true
}

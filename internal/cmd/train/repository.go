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
	"slices"
	"strconv"
	"strings"
)

const (
	maxFileSize = 300 << 10 // larger files are mostly generated
	maxCommits  = 4000      // of each repository, newest first
	// A commit's subject describes its files if it changes at most so many, and so many of code.
	maxChanged     = 6
	maxChangedCode = 2
)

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

// sources returns the files that isOwn accepts, in the order of their paths.
func (r repository) sources(dir string) ([]source, error) {
	listing, err := r.git(dir, nil, "ls-tree", "-rz", r.commit)
	if err != nil {
		return nil, err
	}
	var paths []string
	var request bytes.Buffer
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		if meta, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(meta, "100") && isOwn(name) {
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

// subjects returns, by path, the subjects of the small commits that changed a file of code.
func (r repository) subjects(dir string) (map[string][]string, error) {
	log, err := r.git(dir, nil, "log", "--no-merges", "--no-renames", "--no-show-signature", "--name-only", "-z",
		"--format=%x01%s", "-n", strconv.Itoa(maxCommits), r.commit)
	if err != nil {
		return nil, err
	}
	byPath := map[string][]string{}
	for commit := range strings.SplitSeq(string(log), "\x01") {
		subject, names, _ := strings.Cut(commit, "\x00\n")
		subject, _, _ = strings.Cut(subject, "(#") // the number of a pull request
		changed := strings.Split(strings.TrimSuffix(names, "\x00"), "\x00")
		if len(changed) > maxChanged {
			continue
		}
		code := slices.DeleteFunc(changed, func(name string) bool { return !isOwn(name) || isProse(name) })
		if len(code) > maxChangedCode {
			continue
		}
		for _, name := range code {
			byPath[name] = append(byPath[name], subject)
		}
	}
	return byPath, nil
}

func isProse(name string) bool { return path.Ext(name) == ".md" }

// isOwn reports whether a path is code or documentation, and is neither a test
// nor a copy of another project, whose licence may differ.
func isOwn(name string) bool {
	switch path.Ext(name) {
	case ".go", ".rs", ".java", ".kt", ".scala", ".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".js", ".mjs", ".ts", ".tsx",
		".php", ".swift", ".zig", ".py", ".ex", ".rb", ".sh", ".bash", ".zsh", ".hs", ".lua", ".md":
	default:
		return false
	}
	name = strings.ToLower(name)
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		part = strings.Trim(part, "_.")
		switch part[strings.LastIndexByte(part, '.')+1:] { // as in "Project.Tests"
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

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/merkle"
)

// A grepScope says which files a grep searches, and what it calls them.
type grepScope struct {
	globs, types, notTypes []string
	noHidden               bool

	dir   string
	paths []string // as typed
}

// A grepTarget is a path that was named.
type grepTarget struct {
	typed  string
	inside string // relative to the root; empty for the root itself
	isFile bool
}

func (s *grepScope) prepare(dir string, paths []string) error {
	if s.dir, s.paths = dir, paths; len(paths) == 0 {
		s.paths = []string{""}
	}
	for _, glob := range s.globs {
		if !doublestar.ValidatePattern(strings.TrimPrefix(glob, "!")) {
			return fmt.Errorf("%q is not a valid glob", glob)
		}
	}
	for _, name := range slices.Concat(s.types, s.notTypes) {
		if _, err := chunk.LanguageNamed(name); err != nil && len(fileTypes(name)) == 0 {
			return err
		}
	}
	return nil
}

func (s *grepScope) locate(typed string) string {
	if filepath.IsAbs(typed) {
		return typed
	}
	return filepath.Join(s.dir, typed)
}

func (s *grepScope) oneFile() bool {
	info, err := os.Stat(s.locate(s.paths[0]))
	return len(s.paths) == 1 && err == nil && !info.IsDir()
}

// resolve returns the paths that can be searched, and an error for the others.
func (s *grepScope) resolve(ix *merkledex.Index) (targets []grepTarget, failures error) {
	for _, typed := range s.paths {
		target, err := s.resolveOne(ix, typed)
		if cause := (*fs.PathError)(nil); errors.As(err, &cause) {
			err = cause.Err
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", typed, err))
			continue
		}
		targets = append(targets, target)
	}
	return targets, failures
}

func (s *grepScope) resolveOne(ix *merkledex.Index, typed string) (grepTarget, error) {
	absolute, err := filepath.Abs(s.locate(typed))
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute)
	}
	if err != nil || absolute == ix.Root() {
		return grepTarget{typed: typed}, err
	}
	inside, err := filepath.Rel(ix.Root(), absolute)
	if err != nil || !filepath.IsLocal(inside) {
		return grepTarget{}, fmt.Errorf("it is outside %s; use --dir", ix.Root())
	}
	verdict, err := ix.Why(inside)
	if err == nil && !verdict.Included && verdict.Skip != merkle.TooLarge {
		err = fmt.Errorf("it is not indexed: %s", verdict.Reason)
	}
	info, statErr := os.Stat(absolute)
	return grepTarget{typed, filepath.ToSlash(inside), statErr == nil && !info.IsDir()}, err
}

// below returns the rest of a path that is in the target's folder.
func (t grepTarget) below(file string) (string, bool) {
	if t.inside == "" {
		return file, true
	}
	rest, ok := strings.CutPrefix(file, t.inside)
	rest, separated := strings.CutPrefix(rest, "/")
	return rest, ok && separated
}

func (t grepTarget) shown(file string) string {
	rest, _ := t.below(file)
	if t.isFile || t.typed == "" || os.IsPathSeparator(t.typed[len(t.typed)-1]) {
		return t.typed + filepath.FromSlash(rest)
	}
	return t.typed + filepath.FromSlash("/"+rest)
}

func (s *grepScope) accepts(t grepTarget) func(file string) bool {
	if t.isFile {
		return func(file string) bool { return file == t.inside }
	}
	var wanted, unwanted []func(string) bool
	for _, name := range s.types {
		wanted = append(wanted, typeMatcher(name))
	}
	for _, name := range s.notTypes {
		unwanted = append(unwanted, typeMatcher(name))
	}
	globsInclude := slices.ContainsFunc(s.globs, func(glob string) bool { return !strings.HasPrefix(glob, "!") })
	return func(file string) bool {
		rest, ok := t.below(file)
		if !ok || s.noHidden && (rest[0] == '.' || strings.Contains(rest, "/.")) {
			return false
		}
		if len(s.globs) > 0 {
			// A glob decides before any type does.
			if passes, decided := s.byGlobs(path.Join(filepath.ToSlash(t.typed), rest), len(rest)); decided || globsInclude {
				return passes
			}
		}
		is := func(matches func(string) bool) bool { return matches(file) }
		return !slices.ContainsFunc(unwanted, is) && (len(wanted) == 0 || slices.ContainsFunc(wanted, is))
	}
}

// byGlobs judges a file, and the folders in the last walked bytes of its path.
func (s *grepScope) byGlobs(file string, walked int) (passes, decided bool) {
	for end := len(file) - walked; end < len(file); end++ {
		if file[end] != '/' {
			continue
		}
		if passes, decided := s.lastGlob(file[:end], true); decided && !passes {
			return false, true
		}
	}
	return s.lastGlob(file, false)
}

func (s *grepScope) lastGlob(name string, isFolder bool) (passes, decided bool) {
	for _, glob := range slices.Backward(s.globs) {
		glob, excludes := strings.CutPrefix(glob, "!")
		glob, onlyFolders := strings.CutSuffix(glob, "/")
		subject := name
		if !strings.Contains(glob, "/") {
			subject = path.Base(name)
		}
		if strings.HasSuffix(glob, "/**") {
			glob += "/*" // what is in the folder, and not the folder
		}
		if (isFolder || !onlyFolders) && doublestar.MatchUnvalidated(strings.TrimPrefix(glob, "/"), subject) {
			return !excludes, true
		}
	}
	return false, false
}

// fileTypes gives the extensions of those of ripgrep's types that are not just a language.
func fileTypes(name string) []string {
	return strings.Fields(map[string]string{
		"c":   ".c .h .H .cats",
		"cpp": ".C .h .H .cc .hh .cpp .hpp .cxx .hxx .inl",
		"css": ".css .scss",
		"h":   ".h .hh .hpp",
		"js":  ".js .jsx .vue .cjs .mjs",
		"ts":  ".ts .tsx .cts .mts",
		"txt": ".txt",
	}[name])
}

func typeMatcher(name string) func(file string) bool {
	if extensions := fileTypes(name); len(extensions) > 0 {
		return func(file string) bool { return slices.Contains(extensions, path.Ext(file)) }
	}
	language, _ := chunk.LanguageNamed(name)
	return func(file string) bool { return chunk.Language(file) == language }
}

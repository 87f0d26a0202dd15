package merkle

import (
	"fmt"
	"io/fs"
	"strings"
)

// A Verdict says whether a path is included, and why.
type Verdict struct {
	Included bool
	// Skip is set for a file that is listed but skipped. It is 0 for one that
	// is included, and for one that the ignore rules leave out.
	Skip Skip
	// Reason names the rule, with its file and line, or the limit.
	Reason string
}

// Why tells what a scan would make of a file or folder now. If the path does
// not exist and no rule leaves it out, the error wraps [fs.ErrNotExist].
func (s *Scanner) Why(path string) (Verdict, error) { return s.explain(path, nil) }

// Admit tells what a scan would make of a file with the given content, such as
// an editor's unsaved buffer. Neither the file nor its folders need exist.
func (s *Scanner) Admit(path string, content []byte) (Verdict, error) {
	path, err := cleanFilePath(path)
	if err != nil {
		return Verdict{}, err
	}
	return s.explain(path, &content)
}

// explain walks down to path as a scan would. Buffer, if not nil, stands in for
// the file's content.
func (s *Scanner) explain(path string, buffer *[]byte) (Verdict, error) {
	path, err := cleanPath(path)
	if err != nil {
		return Verdict{}, err
	}
	if path == "" {
		return Verdict{Included: true, Reason: "it is the root"}, nil
	}
	v, err := s.startSurvey()
	if err != nil {
		return Verdict{}, err
	}
	defer v.root.close()

	c := &scope{survey: v}
	reason := "no rule leaves it out"
	for rest, depth := path, 0; ; depth++ {
		name, below, more := strings.Cut(rest, "/")
		dir := strings.TrimSuffix(c.path, "/")
		in, openErr, err := c.inspect(name)
		switch {
		case depth > maxDepth:
			return skipped(Unreadable, "%s is more than %d folders deep", dir, maxDepth), nil
		case openErr != nil && !vanished(openErr):
			return skipped(Unreadable, "the folder %s cannot be read: %v", dir, openErr), nil
		case c.closed != "":
			return Verdict{Reason: dir + " " + c.closed}, nil
		case rest == "":
			return Verdict{Included: true, Reason: reason}, nil
		}

		here := c.path + name
		isDir := err == nil && in.kind == kindDir || err != nil && more
		r := c.judge(name, isDir)
		switch {
		case !r.listed && r.rule == nil:
			return Verdict{Reason: here + " belongs to version control"}, nil
		case !r.listed && more:
			return Verdict{Reason: fmt.Sprintf("the folder %s is ignored by %v", here, r.rule)}, nil
		case !r.listed:
			return Verdict{Reason: fmt.Sprintf("ignored by %v", r.rule)}, nil
		case r.rule != nil:
			reason = fmt.Sprintf("tracked by git, which overrides %v", r.rule)
		}
		switch {
		case err != nil && !vanished(err):
			return skipped(Unreadable, "%s cannot be read: %v", here, err), nil
		case err == nil && in.kind == kindLink:
			return skipped(Symlink, "%s is a symbolic link, and links are never followed", here), nil
		case err != nil && buffer == nil && !more, more && !isDir:
			return Verdict{}, &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
		case isDir && !more && buffer != nil:
			return Verdict{}, fmt.Errorf("%q is a folder, not a file", path)
		case !isDir:
			return v.explainFile(path, in, buffer, reason)
		}
		c, rest = &scope{survey: v, parent: c, path: here + "/"}, below
	}
}

// inspect enters the scope's folder and looks at one child, if name is not "".
func (c *scope) inspect(name string) (in info, openErr, err error) {
	f, openErr := c.root.openDir(strings.TrimSuffix(c.path, "/"))
	if openErr != nil {
		f = brokenFolder{err: openErr}
	} else {
		defer f.close()
	}
	c.enter(f, &folderCache{}, hasAny)
	if in, err = f.lstat(name); err != nil {
		in = info{}
	}
	return in, openErr, err
}

// explainFile judges a listed file. Reason is why it is listed.
func (v *survey) explainFile(path string, in info, buffer *[]byte, reason string) (Verdict, error) {
	if buffer != nil {
		in.size = int64(len(*buffer))
	}
	skip := v.skipByStat(path, in)
	if skip == 0 && buffer != nil {
		skip = v.skipByContent(*buffer)
	} else if skip == 0 {
		j := job{path: path}
		if _, err := v.read(&j, nil); j.gone {
			return Verdict{}, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
		} else if err != nil {
			return skipped(Unreadable, "it cannot be read: %v", err), nil
		}
		skip = j.skip
	}
	switch skip {
	case 0:
		return Verdict{Included: true, Reason: reason}, nil
	case Secret:
		return skipped(skip, "its name is on the list of secret-bearing files, as %s", v.secretRule(path)), nil
	case TooLarge:
		return skipped(skip, "its %d bytes are over the limit of %d", in.size, v.maxFileSize), nil
	case Binary:
		return skipped(skip, "it is binary: it has a NUL in its first %d bytes, or is a PDF", sniffLen), nil
	case LFSPointer:
		return skipped(skip, "it is a Git LFS pointer, not the content itself"), nil
	default:
		return skipped(skip, "it is not a regular file"), nil
	}
}

func skipped(skip Skip, format string, args ...any) Verdict {
	return Verdict{Skip: skip, Reason: fmt.Sprintf(format, args...)}
}

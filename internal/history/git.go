package history

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// ErrNoGit means that the git program cannot be found.
	ErrNoGit = errors.New("searching history needs git, which is not on the PATH")
	// ErrNoRepository means that the folder is in no git work tree.
	ErrNoRepository = errors.New("not in a git repository")
)

// Detail says how much of each commit is at hand.
type Detail string

// A partial clone has less than Diffs, since the rest would have to be downloaded.
const (
	Diffs    Detail = "diffs"
	Paths    Detail = "paths"
	Messages Detail = "messages"
)

// A repository is a git work tree as it is now, seen from one of its folders.
//
// Only plumbing commands are run, since those leave alone the settings that name
// programs: pagers, diff drivers, text converters and signature checkers.
type repository struct {
	dir       string
	subfolder bool
	head      string   // empty before the first commit
	shallow   []string // the commits whose parents were not fetched, in order
	detail    Detail
}

func (r *repository) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{
		"--no-pager", "--no-replace-objects", "--no-optional-locks",
		"-c", "core.fsmonitor=", "-c", "core.quotePath=true", "-c", "core.bigFileThreshold=4m",
	}, args...)...)
	cmd.Dir = r.dir
	// A hook that runs us has set variables that point at its own repository.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_CONFIG_") && !strings.HasPrefix(v, "GIT_CEILING_")
	})
	// Older versions of git lack the first, and then find every way to fetch forbidden.
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_FLUSH=0", "LC_ALL=C")
	return cmd
}

// stream runs git with the given input, and has read take all its output.
func (r *repository) stream(ctx context.Context, input string, read func(io.Reader) error, args ...string) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd := r.command(running, args...)
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaint
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if errors.Is(err, exec.ErrNotFound) {
		return ErrNoGit
	} else if err != nil {
		return err
	}
	readErr := read(out)
	if readErr != nil {
		stop()
	}
	err = cmd.Wait()
	if message := strings.TrimSpace(complaint.String()); err != nil && message != "" && ctx.Err() == nil {
		if strings.Contains(message, "not a git repository") {
			return fmt.Errorf("%s is %w", r.dir, ErrNoRepository)
		}
		return fmt.Errorf("git %s: %s", args[0], message[max(len(message)-500, 0):])
	}
	return cmp.Or(ctx.Err(), readErr, err)
}

// lines returns what git prints. Git's silent status of 1, for "there is none", is no error.
func (r *repository) lines(ctx context.Context, args ...string) (lines []string, err error) {
	err = r.stream(ctx, "", func(out io.Reader) error {
		scanner := bufio.NewScanner(out)
		for scanner.Scan() {
			lines = append(lines, scanner.Text())
		}
		return scanner.Err()
	}, args...)
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) && exit.ExitCode() == 1 {
		err = nil
	}
	return lines, err
}

func openRepository(ctx context.Context, dir string) (*repository, error) {
	r := &repository{dir: dir, detail: Diffs}
	facts, err := r.lines(ctx, "rev-parse", "--is-inside-work-tree", "--show-cdup", "--git-path", "shallow", "--verify", "--quiet", "HEAD")
	if err != nil {
		return nil, err
	}
	if len(facts) < 3 || facts[0] != "true" {
		return nil, fmt.Errorf("%s is %w's work tree", dir, ErrNoRepository)
	}
	if r.subfolder = facts[1] != ""; len(facts) > 3 {
		r.head = facts[len(facts)-1]
	}
	shallowPath := facts[2]
	if !filepath.IsAbs(shallowPath) {
		shallowPath = filepath.Join(dir, shallowPath)
	}
	shallow, err := os.ReadFile(shallowPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	r.shallow = slices.Sorted(strings.FieldsSeq(string(shallow)))

	settings, err := r.lines(ctx, "config", "--get-regexp", `^(remote\..*\.(promisor|partialclonefilter)|extensions\.partialclone)$`)
	if len(settings) > 0 {
		r.detail = Messages
		filters := slices.DeleteFunc(settings, func(s string) bool { return !strings.Contains(s, ".partialclonefilter ") })
		if len(filters) > 0 && !slices.ContainsFunc(filters, func(s string) bool { return !strings.Contains(s, " blob:") }) {
			r.detail = Paths
		}
	}
	return r, err
}

// isCutOff reports whether a commit's parents are missing. It would seem to add every file.
func (r *repository) isCutOff(id string) bool {
	_, found := slices.BinarySearch(r.shallow, id)
	return found
}

// read calls use with each of the commits, in any order.
func (r *repository) read(ctx context.Context, ids []string, admit func(path string) bool, use func(*Commit) error) error {
	byDetail := map[Detail][]string{}
	for _, id := range ids {
		detail := r.detail
		if r.isCutOff(id) {
			detail = Messages
		}
		byDetail[detail] = append(byDetail[detail], id)
	}
	diffTree := []string{"diff-tree", "--stdin", "--always", "--root", "-r", "--raw", "--relative", "--no-ext-diff", "--no-textconv", "--ignore-submodules"}
	for detail, ids := range byDetail {
		args := map[Detail][]string{
			Diffs:    slices.Concat(diffTree, []string{"-U0", "-M", "-l200", "--no-indent-heuristic"}),
			Paths:    slices.Concat(diffTree, []string{"--no-renames"}),
			Messages: {"rev-list", "--stdin", "--no-walk=unsorted"},
		}[detail]
		seen := 0
		err := r.stream(ctx, strings.Join(ids, "\n")+"\n", func(out io.Reader) error {
			return parse(out, admit, func(c *Commit) error { seen++; return use(c) })
		}, append(args, "--encoding=UTF-8", "--format="+logFormat)...)
		if err == nil && seen != len(ids) {
			err = fmt.Errorf("git %s showed %d of %d commits", args[0], seen, len(ids))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/parallel"
)

// folderFlags choose the indexes of a command that can query several.
type folderFlags struct{ dirs, parents []string }

func (f *folderFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.dirs, "dir", "C", nil, "use the index that covers the folder `DIR`; repeat it to use several")
	cmd.Flags().StringArrayVar(&f.parents, "repos", nil, "use each git repository that is directly in `DIR`")
	_, _ = cmd.MarkFlagDirname("dir"), cmd.MarkFlagDirname("repos") // the flags exist
}

// roots returns the distinct roots that cover the chosen folders.
func (a *app) roots(f folderFlags) (roots []string, err error) {
	dirs := slices.Clone(f.dirs)
	for _, parent := range f.parents {
		entries, err := os.ReadDir(parent)
		if err != nil {
			return nil, err
		}
		before := len(dirs)
		for _, entry := range entries {
			if _, err := os.Lstat(filepath.Join(parent, entry.Name(), ".git")); err == nil {
				dirs = append(dirs, filepath.Join(parent, entry.Name()))
			}
		}
		if len(dirs) == before {
			return nil, fmt.Errorf("no folder in %s is a git repository", parent)
		}
	}
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	for _, a.flags.dir = range dirs {
		root, err := a.findRoot()
		if err != nil {
			return nil, err
		}
		if !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

// withGroupOf calls use with a group of the indexes of roots.
func (a *app) withGroupOf(roots []string, use func(*merkledex.Group) error) error {
	var members []merkledex.Member
	defer func() {
		_ = parallel.Each(len(members), runtime.GOMAXPROCS(0), func(_, i int) error {
			if err := members[i].Index.Close(); err != nil {
				a.note("cannot save the index of %s: %v", members[i].Index.Root(), err)
			}
			return nil
		})
	}()
	for _, root := range roots {
		ix, err := a.open(root)
		if err != nil {
			return err
		}
		members = append(members, merkledex.Member{Index: ix})
	}
	group, err := merkledex.NewGroup(members...)
	if err != nil {
		return err
	}
	return use(group)
}

// A target is the index, or the group, that a command queries.
type target struct {
	merkledex.Querier
	roots map[string]string // by label, which is empty for an index alone
}

// withTarget is withFreshIndex for one folder or several.
func (a *app) withTarget(ctx context.Context, f folderFlags, use func(target) error) error {
	alone := func(ix *merkledex.Index) error { return use(targetOf(ix)) }
	if len(f.dirs) <= 1 && len(f.parents) == 0 {
		a.flags.dir = append(f.dirs, ".")[0]
		return a.withFreshIndex(ctx, alone)
	}
	roots, err := a.roots(f)
	if err != nil {
		return err
	}
	return a.withGroupOf(roots, func(group *merkledex.Group) error {
		members, t := group.Members(), target{group, map[string]string{}}
		for _, m := range members {
			t.roots[m.Label] = m.Index.Root()
		}
		drafted := a.draftAll(ctx, members)
		if err := ctx.Err(); err != nil {
			return err
		}
		err := use(t)
		if len(drafted) > 0 {
			_ = a.stdout.Flush() // run reports a failure
			// One process for each would swamp the machine. Later queries see to the rest.
			a.startFinisher(ctx, drafted[0])
		}
		return err
	})
}

func targetOf(ix *merkledex.Index) target { return target{ix, map[string]string{"": ix.Root()}} }

// draftAll takes in each member's changes, and returns those that were left as drafts.
func (a *app) draftAll(ctx context.Context, members []merkledex.Member) []*merkledex.Index {
	defer a.stderr.Status("")
	drafted := make([]*merkledex.Index, len(members))
	_ = parallel.Each(len(members), runtime.GOMAXPROCS(0), func(_, i int) error {
		report, err := members[i].Index.Draft(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err() // the caller looks for itself
		case err != nil:
			a.note("cannot update the index of %s: %v", members[i].Index.Root(), err)
		case report.Drafted > 0 || a.models.standIn:
			drafted[i] = members[i].Index
		}
		if report.Changed > 0 {
			a.stderr.Status(fmt.Sprintf("Indexing repository %d of %d", i+1, len(members)))
		}
		return nil
	})
	return slices.DeleteFunc(drafted, func(ix *merkledex.Index) bool { return ix == nil })
}

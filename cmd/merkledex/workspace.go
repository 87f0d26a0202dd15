package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/settings"
)

// indexFlags say which index a command opens, and how.
type indexFlags struct {
	dir     string
	workers int
}

func (a *app) addDirFlag(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&a.flags.dir, "dir", "C", ".", "use the index that covers the folder `DIR`")
	_ = cmd.MarkFlagDirname("dir") // the flag exists
}

func (a *app) addWorkersFlag(cmd *cobra.Command) {
	cmd.Flags().IntVarP(&a.flags.workers, "workers", "j", 0, "use at most `N` cores (default all)")
}

func (a *app) open(root string) (*merkledex.Index, error) {
	s, err := settings.Load(root)
	if err != nil {
		return nil, err
	}
	embedder, err := a.embedder(s)
	if err != nil {
		return nil, err
	}
	return merkledex.Open(root, merkledex.Options{
		Embedder: embedder, Workers: a.flags.workers, MaxDiskBytes: int64(s.MaxDiskMB) * 1e6, Remote: remoteOf(s), Logger: slog.New(noteHandler{a}),
	})
}

// findRoot returns the root of the index that covers the chosen folder. It refuses
// to start one on a folder that holds everything that a person has.
func (a *app) findRoot() (string, error) {
	root, found, err := merkledex.Home("").Find(a.flags.dir)
	if err != nil || found {
		return root, err
	}
	if filepath.Dir(root) == root || holdsHomeFolder(root) {
		return "", fmt.Errorf("%s is not a project's folder; choose one with -C, or index all of it with: merkledex index %[1]s", root)
	}
	return root, nil
}

func holdsHomeFolder(root string) bool {
	home, err := os.UserHomeDir()
	if err != nil {
		return false
	}
	info, _ := os.Stat(root)
	for _, folder := range [...]string{home, filepath.Dir(home)} {
		// A home folder may be made anywhere, so its parent counts only by its usual names.
		usual := folder == home || filepath.Base(folder) == "home" || filepath.Base(folder) == "Users"
		if other, err := os.Stat(folder); usual && err == nil && os.SameFile(info, other) {
			return true
		}
	}
	return false
}

// withIndex calls use with the index that covers the chosen folder.
func (a *app) withIndex(use func(*merkledex.Index) error) error {
	root, err := a.findRoot()
	if err != nil {
		return err
	}
	return a.withIndexOf(root, use)
}

func (a *app) withIndexOf(root string, use func(*merkledex.Index) error) error {
	ix, err := a.open(root)
	if err != nil {
		return err
	}
	err = use(ix)
	if closeErr := ix.Close(); closeErr != nil && err == nil && !a.unsaved {
		a.note("cannot save the index: %v", closeErr)
	}
	return err
}

// withFreshIndex is withIndex for a query. It takes in changes first, as a draft if
// they are many, and leaves a process to finish that.
func (a *app) withFreshIndex(ctx context.Context, use func(*merkledex.Index) error) error {
	return a.withIndex(func(ix *merkledex.Index) error {
		report, err := a.withProgress(ctx, ix, ix.Draft)
		if err != nil {
			if ctx.Err() != nil {
				return err
			}
			a.note("cannot save the index: %v", err)
			a.unsaved = true
		}
		queryErr := use(ix)
		if err == nil && (report.Drafted > 0 || a.models.standIn) {
			_ = a.stdout.Flush() // run reports a failure
			a.startFinisher(ctx, ix)
		}
		return queryErr
	})
}

func (a *app) startFinisher(ctx context.Context, ix *merkledex.Index) {
	if os.Getenv("MERKLEDEX_NO_BACKGROUND") != "" {
		return
	}
	if status, err := ix.Status(ctx); err != nil || status.Building || status.Watching {
		return
	}
	self, err := os.Executable()
	if err == nil {
		err = startInBackground(exec.Command(self, "finish", ix.Root()))
	}
	if err != nil {
		a.note("run 'merkledex index' to finish the draft index: %v", err)
	}
}

func (a *app) finishCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "finish DIR",
		Short:  "Finish a draft index, unless another process is at it",
		Hidden: true,
		Args:   arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.models.need = modelAlone
			return a.withIndexOf(args[0], func(ix *merkledex.Index) error {
				status, err := ix.Status(cmd.Context())
				if err != nil || status.Building || status.Drafted == 0 && (!a.models.inUse || !status.Updated.IsZero()) {
					return err
				}
				_, err = a.update(ix)(cmd.Context())
				return err
			})
		},
	}
}

// locate makes a path that a person typed absolute. It is relative to the chosen
// folder or, as results print it, to the root.
func (a *app) locate(ix *merkledex.Index, path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	here, err := filepath.Abs(filepath.Join(a.flags.dir, path))
	if _, missing := os.Lstat(here); errors.Is(missing, os.ErrNotExist) {
		if _, err := os.Lstat(filepath.Join(ix.Root(), path)); err == nil {
			return filepath.Join(ix.Root(), path), nil
		}
	}
	return here, err
}

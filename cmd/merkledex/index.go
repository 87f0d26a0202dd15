package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex"
)

func (a *app) indexCommand() *cobra.Command {
	var draft, dryRun, asJSON bool
	cmd := &cobra.Command{
		Use:               "index [DIR]",
		Short:             "Bring the index up to date",
		Long:              "Bring the index of DIR up to date. Without DIR, that is the index that covers the working folder.",
		Args:              arguments(0, 1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if dryRun {
				a.models.need = modelInName
				return a.withNamedIndex(args, func(ix *merkledex.Index) error { return a.printEstimate(cmd.Context(), ix, asJSON) })
			}
			if !draft {
				a.models.need = modelAlways
			}
			return a.withNamedIndex(args, func(ix *merkledex.Index) error {
				update, started := a.update(ix), time.Now()
				if draft {
					update = ix.Draft
				}
				report, err := a.withProgress(cmd.Context(), ix, update)
				if err != nil {
					return err
				}
				if asJSON {
					return a.printJSON(report)
				}
				a.printReport(report, time.Since(started))
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&draft, "draft", false, "stop once every file is searchable")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count the files, chunks and tokens to embed, and send and save nothing")
	cmd.MarkFlagsMutuallyExclusive("draft", "dry-run")
	addJSONFlag(cmd, &asJSON)
	a.addDirFlag(cmd)
	a.addWorkersFlag(cmd)
	return cmd
}

// update returns ix.Update. Another model may take hours over a first index, so that
// begins with a draft, for searches to use meanwhile.
func (a *app) update(ix *merkledex.Index) func(context.Context) (merkledex.Report, error) {
	if !a.models.inUse {
		return ix.Update
	}
	return func(ctx context.Context) (merkledex.Report, error) {
		var draft merkledex.Report
		status, err := ix.Status(ctx)
		if err == nil && status.Updated.IsZero() && !status.Building {
			draft, err = ix.Draft(ctx)
		}
		if err != nil {
			return draft, err
		}
		report, err := ix.Update(ctx)
		report.Changed += draft.Changed
		report.Reused += draft.Reused
		return report, err
	}
}

func (a *app) printEstimate(ctx context.Context, ix *merkledex.Index, asJSON bool) error {
	e, err := ix.Estimate(ctx)
	if err != nil {
		return err
	}
	if asJSON {
		return a.printJSON(e)
	}
	fmt.Fprintf(a.stdout, "%s, %s; at most %s to embed, with about %s\n", count(e.Files, "file"), count(e.Chunks, "chunk"),
		count(e.ToEmbed, "chunk"), count(e.Tokens, "token"))
	return nil
}

// withNamedIndex opens exactly the folder in args, if there is one.
func (a *app) withNamedIndex(args []string, use func(*merkledex.Index) error) error {
	if len(args) == 0 {
		return a.withIndex(use)
	}
	if a.flags.dir != "." {
		return fmt.Errorf("two folders are given: %s and %s", a.flags.dir, args[0])
	}
	if args[0] == "" {
		return fmt.Errorf("the folder's name is empty")
	}
	return a.withIndexOf(args[0], use)
}

func (a *app) printReport(r merkledex.Report, took time.Duration) {
	fmt.Fprintf(a.stdout, "%s, %s; %s changed, %s embedded in %s", count(r.Files, "file"), count(r.Chunks, "chunk"),
		count(r.Changed, "file"), count(r.Embedded, "chunk"), took.Round(time.Millisecond))
	if r.Drafted > 0 {
		fmt.Fprintf(a.stdout, "; %s drafted", count(r.Drafted, "file"))
	}
	fmt.Fprintln(a.stdout)
}

// withProgress shows a bar on a terminal, unless the update is quick.
func (a *app) withProgress(ctx context.Context, ix *merkledex.Index, update func(context.Context) (merkledex.Report, error)) (merkledex.Report, error) {
	if !a.stderr.IsTerminal() {
		return update(ctx)
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	showing, stop := context.WithCancel(ctx)
	defer stop()
	events := ix.Subscribe(showing)
	wg.Go(func() {
		defer a.stderr.Status("")
		ticks := time.NewTicker(100 * time.Millisecond)
		defer ticks.Stop()
		for {
			select {
			case <-showing.Done():
				return
			case <-ticks.C:
			}
			if event := <-events; event.Progress != nil {
				a.stderr.Status(progressBar(*event.Progress))
			}
		}
	})
	return update(ctx)
}

func progressBar(p merkledex.Progress) string {
	const width = 24
	done, verb := min(float64(p.Bytes)/float64(max(p.TotalBytes, 1)), 1), "Indexing"
	if p.Draft {
		verb = "Drafting"
	}
	filled := int(done * width)
	return fmt.Sprintf("%s [%s%s] %3.0f%%  %s of %s", verb, strings.Repeat("#", filled), strings.Repeat("-", width-filled),
		100*done, number(p.Files), count(p.TotalFiles, "file"))
}

func (a *app) watchCommand() *cobra.Command {
	var o merkledex.WatchOptions
	cmd := &cobra.Command{
		Use:   "watch [DIR]",
		Short: "Keep the index up to date until interrupted",
		Args:  arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.models.need = modelAlways
			return a.withNamedIndex(args, func(ix *merkledex.Index) error {
				var wg sync.WaitGroup
				defer wg.Wait()
				ctx, stop := context.WithCancel(cmd.Context())
				defer stop()
				events := ix.Subscribe(ctx)
				wg.Go(func() { a.showEvents(events) })
				a.note("watching %s", ix.Root())
				return ix.Watch(ctx, o)
			})
		},
	}
	cmd.Flags().BoolVar(&o.Poll, "poll", false, "scan every two seconds in place of using file notifications")
	a.addDirFlag(cmd)
	a.addWorkersFlag(cmd)
	return cmd
}

func (a *app) showEvents(events <-chan merkledex.Event) {
	defer a.stderr.Status("")
	for event := range events {
		switch p := event.Progress; {
		case len(event.Changed) == 1:
			a.note("updated %s", event.Changed[0])
		case len(event.Changed) > 1:
			a.note("updated %s", count(len(event.Changed), "file"))
		case p != nil && p.Files < p.TotalFiles:
			a.stderr.Status(progressBar(*p))
			time.Sleep(50 * time.Millisecond) // lets events merge
		default:
			a.stderr.Status("")
		}
	}
}

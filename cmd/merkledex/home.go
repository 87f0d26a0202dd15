package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/term"
)

func (a *app) listCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the stored indexes",
		Args:  arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			all, total, err := merkledex.Home("").List()
			if err != nil {
				return err
			}
			for _, w := range all {
				if !asJSON {
					fmt.Fprintf(a.stdout, "%s %14s %10s  %s\n", w.Updated.Local().Format(time.DateTime), count(w.Files, "file"), size(w.Bytes), term.Line(strings.TrimSpace(w.Root+" "+w.Model)))
				} else if err := a.printJSON(w); err != nil {
					return err
				}
			}
			if !asJSON {
				fmt.Fprintf(a.stdout, "%s in all, for %s and the cache\n", size(total), count(len(all), "workspace"))
			}
			return nil
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) cleanCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "clean [DIR...]",
		Short: "Free the space of unused indexes",
		Long:  "Remove the caches of unused entries and of vectors, the indexes of folders that have gone, and that of each DIR.",
		RunE: func(_ *cobra.Command, roots []string) error {
			home := merkledex.Home("")
			if all {
				stored, _, err := home.List()
				if err != nil {
					return err
				}
				for _, w := range stored {
					roots = append(roots, w.Root)
				}
			}
			freed, err := home.Clean(roots...)
			if err == nil {
				fmt.Fprintf(a.stdout, "%s freed\n", size(freed))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "remove every index")
	return cmd
}

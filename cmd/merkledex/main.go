// Command merkledex indexes source code and searches it. docs/command.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/internal/settings"
	"github.com/merkledex/merkledex/internal/term"
)

// The exit statuses are grep's.
const (
	exitNothingFound = 1
	exitError        = 2
)

var errNothingFound = errors.New("nothing found")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills
	a := &app{stdin: os.Stdin, stdout: term.NewWriter(os.Stdout), stderr: term.NewWriter(os.Stderr)}
	os.Exit(a.run(ctx, os.Args[1:]))
}

// An app holds what all commands share.
type app struct {
	stdin          io.Reader
	stdout, stderr *term.Writer
	flags          indexFlags
	models         models
	unsaved        bool // a failure to save has been reported
}

func (a *app) run(ctx context.Context, args []string) int {
	a.models = models{lifetime: ctx, chosen: map[settings.Embedding]embed.Embedder{}}
	root := a.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if flushErr := a.stdout.Flush(); err == nil {
		err = flushErr
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errNothingFound):
		return exitNothingFound
	case ctx.Err() != nil:
		a.note("interrupted")
	default:
		a.note("%s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return exitError
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "merkledex",
		Short: "Index source code and search it, offline",
		Example: `  merkledex search "where do we retry failed requests?"
  merkledex search -C ~/src/linux --lang c tcp_v4_connect`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetErr(os.Stderr)
	root.SetVersionTemplate("merkledex {{.Version}}\n")
	root.AddCommand(
		a.indexCommand(), a.finishCommand(), a.watchCommand(), a.evalCommand(), a.grepCommand(), a.syncCommand(), a.keyCommand(),
		a.filesCommand(), a.whyCommand(), a.statusCommand(), a.listCommand(), a.cleanCommand(),
	)
	root.AddCommand(a.queryCommands()...)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = func(*cobra.Command, []string) error {
			return errors.New("usage: merkledex completion bash|zsh|fish|powershell")
		}
	}
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// note writes one line to standard error.
func (a *app) note(format string, args ...any) {
	a.stderr.Status("")
	fmt.Fprintf(a.stderr, "merkledex: %s\n", term.Line(fmt.Sprintf(format, args...)))
	_ = a.stderr.Flush() // there is nowhere to report that
}

// A noteHandler shows a library's warnings as notes.
type noteHandler struct{ *app }

func (noteHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (h noteHandler) WithAttrs([]slog.Attr) slog.Handler             { return h }
func (h noteHandler) WithGroup(string) slog.Handler                  { return h }

func (h noteHandler) Handle(_ context.Context, r slog.Record) error {
	parts := []string{r.Message}
	r.Attrs(func(attr slog.Attr) bool {
		parts = append(parts, attr.Value.String())
		return true
	})
	h.note("%s", strings.Join(parts, ": "))
	return nil
}

// arguments accepts from least to most arguments, and otherwise shows the command's form.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

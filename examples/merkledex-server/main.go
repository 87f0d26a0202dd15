// Command merkledex-server is the reference sync server. It stores sealed index
// entries in a folder or a bucket, and holds no key to them. It can also be a gateway
// to models. See docs/server.md and docs/inference.md.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := newCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "merkledex-server:", err)
		os.Exit(2)
	}
}

func newCommand() *cobra.Command {
	var c config
	root := &cobra.Command{
		Use:   "merkledex-server --store DIR|URL --tokens FILE",
		Short: "Serve sealed index entries to a team",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return serve(cmd.Context(), c, cmd.ErrOrStderr()) },

		SilenceUsage: true, SilenceErrors: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	c.bind(root.Flags())
	root.AddCommand(newTokenCommand(), newIdentityCommand())
	return root
}

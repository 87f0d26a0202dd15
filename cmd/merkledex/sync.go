package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/internal/settings"
)

func remoteOf(s settings.Settings) *merkledex.Remote {
	if s.Server == "" {
		return nil
	}
	remote := &merkledex.Remote{Server: s.Server, Key: s.Key}
	remote.Client.ViewName, remote.Client.TokenSource = s.View, reused(s.Token)
	var err error
	if remote.Client.RootCAs, err = s.RootCAs(); err != nil {
		// Only what needs the server should fail.
		remote.Key = func(context.Context, string) (*crypto.Key, error) { return nil, fmt.Errorf("the CA file: %w", err) }
	}
	return remote
}

// reused keeps a token for a minute, so that a command that makes one runs seldom.
func reused(source func(context.Context) (string, error)) func(context.Context) (string, error) {
	var mu sync.Mutex
	var token string
	var expiry time.Time
	return func(ctx context.Context) (_ string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Now().After(expiry) {
			if token, err = source(ctx); err == nil {
				expiry = time.Now().Add(time.Minute)
			}
		}
		return token, err
	}
}

// withRemote is withIndex for a command that needs a server.
func (a *app) withRemote(use func(*merkledex.Index) error) error {
	err := a.withIndex(use)
	if errors.Is(err, merkledex.ErrNoRemote) {
		return fmt.Errorf("%w: set MERKLEDEX_SERVER, or server in %s", err, settings.Path())
	}
	return err
}

func (a *app) syncCommand() *cobra.Command {
	var o merkledex.SyncOptions
	var asJSON, unbind bool
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Share the index through a server that cannot read it",
		Long: "Update the index with what the server has, and upload what it lacks. This uses MERKLEDEX_SERVER,\n" +
			"MERKLEDEX_TOKEN and MERKLEDEX_KEY, or their settings. From then on, watch syncs this workspace too.",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !unbind {
				a.models.need = modelAlways
			}
			return a.withRemote(func(ix *merkledex.Index) error {
				if unbind {
					return a.unbind(cmd.Context(), ix)
				}
				var r merkledex.SyncReport
				started := time.Now()
				_, err := a.withProgress(cmd.Context(), ix, func(ctx context.Context) (_ merkledex.Report, err error) {
					r, err = ix.Sync(ctx, o)
					return r.Report, err
				})
				if err != nil {
					return err
				}
				return a.printSyncReport(r, o, time.Since(started), asJSON)
			})
		},
	}
	cmd.Flags().BoolVar(&o.DownloadOnly, "download-only", false, "upload nothing, now or when watching")
	cmd.Flags().BoolVar(&unbind, "unbind", false, "stop syncing this workspace, and remove its view from the server")
	addJSONFlag(cmd, &asJSON)
	a.addDirFlag(cmd)
	a.addWorkersFlag(cmd)
	return cmd
}

func (a *app) unbind(ctx context.Context, ix *merkledex.Index) error {
	err := ix.Unbind(ctx)
	if errors.Is(err, merkledex.ErrNoRemote) {
		a.note("unbound; with no server set, any view is left to expire")
		return nil
	}
	return err
}

func (a *app) printSyncReport(r merkledex.SyncReport, o merkledex.SyncOptions, took time.Duration, asJSON bool) error {
	if r.DownloadOnly && !o.DownloadOnly {
		a.note("the token is read-only, so nothing was uploaded")
	}
	if r.Uncommitted > 0 {
		a.note("the server did not take %s, which will be offered again later", count(r.Uncommitted, "file"))
	}
	if asJSON {
		return a.printJSON(r)
	}
	a.printReport(r.Report, took)
	fmt.Fprintf(a.stdout, "%s downloaded, %s uploaded (%s)\n", count(r.Downloaded, "file"), number(r.Uploaded), size(int64(r.UploadedBytes)))
	return nil
}

func (a *app) keyCommand() *cobra.Command {
	var out string
	create := &cobra.Command{
		Use:   "new",
		Short: "Print a new root key",
		Args:  arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			line := crypto.NewKey().Reveal() + "\n"
			if out == "" {
				_, err := fmt.Fprint(a.stdout, line)
				return err
			}
			if err := os.MkdirAll(filepath.Dir(out), 0o700); err != nil {
				return err
			}
			file, err := os.OpenFile(out, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return err
			}
			_, err = file.WriteString(line)
			return errors.Join(err, file.Sync(), file.Close())
		},
	}
	create.Flags().StringVarP(&out, "out", "o", "", "write it to a new `FILE` that only you can read")
	cmd := &cobra.Command{
		Use:   "key",
		Short: "Make the key that a team shares an index with",
		RunE:  func(*cobra.Command, []string) error { return errors.New("usage: merkledex key new") },
	}
	cmd.AddCommand(create)
	return cmd
}

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex/crypto"
)

func readIdentity(path string) (*crypto.Identity, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	identity, err := crypto.ParseIdentity(strings.TrimSpace(string(text)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return identity, nil
}

func newIdentityCommand() *cobra.Command {
	return &cobra.Command{
		Use: "identity FILE", Short: "Print the gateway's public key, and make its private key if FILE is absent", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f, err := os.OpenFile(args[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err == nil {
				_, err = fmt.Fprintln(f, crypto.NewIdentity().Reveal())
				err = errors.Join(err, f.Sync(), f.Close())
			}
			if err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
			identity, err := readIdentity(args[0])
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), identity.Recipient())
			}
			return err
		},
	}
}

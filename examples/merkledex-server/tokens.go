package main

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex/sync"
)

// A token has 256 random bits, so a plain hash of it is safe to store.
const tokenPrefix = "mdx-token-1-"

// A tokens file has lines of these forms, blank lines, and comments after "#":
//
//	v1 SHA-256 TENANT NAME read-write|read-only
//	v1 SHA-256 revoked
//
// The commands only append to it. So they need no lock, and the file keeps its
// owner and any mount of it.
type tokens map[tokenHash]token

type tokenHash [sha256.Size]byte

type token struct {
	tenant, name string
	readOnly     bool
}

func (t token) String() string {
	access := "read-write"
	if t.readOnly {
		access = "read-only"
	}
	return t.tenant + " " + t.name + " " + access
}

func (t token) check() error {
	if t.name == "" || strings.ContainsFunc(t.name, func(c rune) bool { return c == '#' || c == ' ' || !unicode.IsPrint(c) }) {
		return errors.New("a token's name must be printable, with no space or #")
	}
	return sync.CheckTenant(t.tenant)
}

// parseTokens returns the tokens in force, and the numbers of the lines that it
// could not read. Those lines are never quoted, since one may hold a token.
func parseTokens(data []byte) (valid tokens, badLines []int) {
	valid = tokens{}
	var revoked []tokenHash
	for i, line := range strings.Split(string(data), "\n") {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		var hash []byte
		if len(fields) > 2 && fields[0] == "v1" && len(fields[1]) == hex.EncodedLen(sha256.Size) {
			hash, _ = hex.DecodeString(fields[1])
		}
		if len(hash) == sha256.Size && len(fields) == 3 && fields[2] == "revoked" {
			revoked = append(revoked, tokenHash(hash))
			continue
		}
		if len(hash) == sha256.Size && len(fields) == 5 {
			if t := (token{fields[2], fields[3], fields[4] == "read-only"}); t.check() == nil && t.String() == strings.Join(fields[2:], " ") {
				valid[tokenHash(hash)] = t
				continue
			}
		}
		badLines = append(badLines, i+1)
	}
	for _, hash := range revoked {
		delete(valid, hash)
	}
	return valid, badLines
}

// readTokens returns what it could read, even with an error about other lines.
func readTokens(path string) (tokens, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--tokens: %w", err)
	}
	valid, badLines := parseTokens(data)
	if len(badLines) > 0 {
		return valid, fmt.Errorf(`--tokens: %s:%d: want "v1 SHA-256 TENANT NAME read-write", as "token add" writes`, path, badLines[0])
	}
	return valid, nil
}

func appendLines(path, lines string) error {
	if old, err := os.ReadFile(path); err == nil && len(old) > 0 && !bytes.HasSuffix(old, []byte("\n")) {
		lines = "\n" + lines
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(lines)
	return errors.Join(err, f.Sync(), f.Close())
}

func addToken(path string, t token) (secret string, err error) {
	// A file that is not a tokens file is left alone.
	if _, err := readTokens(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var random [32]byte
	rand.Read(random[:])
	secret = tokenPrefix + hex.EncodeToString(random[:])
	hash := sha256.Sum256([]byte(secret))
	t.name = cmp.Or(t.name, hex.EncodeToString(hash[:6]))
	if err := t.check(); err != nil {
		return "", err
	}
	return secret, appendLines(path, fmt.Sprintf("v1 %x %s\n", hash, t))
}

func revokeTokens(path, tenant, name string) error {
	valid, err := readTokens(path)
	if valid == nil {
		return err
	}
	var lines strings.Builder
	for hash, t := range valid {
		if t.tenant == tenant && t.name == name {
			fmt.Fprintf(&lines, "v1 %x revoked # %s\n", hash, t)
		}
	}
	if lines.Len() == 0 {
		return fmt.Errorf(`tenant %q has no token of that name; "token list" shows the names`, tenant)
	}
	return appendLines(path, lines.String())
}

func newTokenCommand() *cobra.Command {
	var path string
	var t token
	root := &cobra.Command{
		Use: "token", Short: "Add, list and revoke tokens, which takes effect at once", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("token needs a command: add, list or revoke") },
	}
	add := &cobra.Command{
		Use: "add --tokens FILE TENANT", Short: "Print a new token, and store its hash", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			t.tenant = args[0]
			secret, err := addToken(path, t)
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), secret)
			}
			return err
		},
	}
	add.Flags().StringVar(&t.name, "name", "", "who it is for; tokens of one name own the same views (default: part of its hash)")
	add.Flags().BoolVar(&t.readOnly, "read-only", false, "allow only downloads")
	list := &cobra.Command{
		Use: "list --tokens FILE", Short: "Print the tenant, name and access of each token in force", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			valid, err := readTokens(path)
			for _, t := range slices.SortedFunc(maps.Values(valid), func(a, b token) int { return cmp.Compare(a.String(), b.String()) }) {
				fmt.Fprintln(cmd.OutOrStdout(), t)
			}
			return err
		},
	}
	revoke := &cobra.Command{
		Use: "revoke --tokens FILE TENANT NAME", Short: "Revoke every token of one name", Args: cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error { return revokeTokens(path, args[0], args[1]) },
	}
	for _, cmd := range []*cobra.Command{add, list, revoke} {
		cmd.Flags().StringVar(&path, "tokens", "", "the `file` of tokens")
		_ = cmd.MarkFlagRequired("tokens")
		root.AddCommand(cmd)
	}
	return root
}

package crypto

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// maxKeyText leaves room for the notes that password managers print after a secret.
const maxKeyText = 64 << 10

// ReadKeyFile returns the key on the first line of a file. Except on Windows, it
// refuses a file that anybody but its owner can read or write.
func ReadKeyFile(path string) (*Key, error) {
	if strings.Contains(path, keyPrefix) {
		return nil, errors.New("read key file: got a key where its path was expected")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read key file: %w", err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, fmt.Errorf("read key file: %w", err)
	}
	// A pipe, as from a shell's process substitution, has no lasting permissions.
	if mode := info.Mode(); runtime.GOOS != "windows" && mode.IsRegular() && mode.Perm()&0o077 != 0 {
		return nil, fmt.Errorf("key file %q is open to other users (mode %04o); run chmod 600 on it: %w", path, mode.Perm(), fs.ErrPermission)
	}
	text, err := io.ReadAll(io.LimitReader(f, maxKeyText))
	if err != nil {
		return nil, fmt.Errorf("read key file: %w", err)
	}
	key, err := parseFirstLine(text)
	if err != nil {
		return nil, fmt.Errorf("key file %q: %w", path, err)
	}
	return key, nil
}

// RunKeyCommand runs a program, such as the client of a keychain or vault, and
// returns the key on the first line of its output. No shell is involved. What the
// program writes to standard error goes to stderr, which may be nil, and never
// into the returned error.
func RunKeyCommand(ctx context.Context, stderr io.Writer, program string, args ...string) (*Key, error) {
	if strings.Contains(program, keyPrefix) {
		return nil, errors.New("key command: got a key where a program was expected")
	}
	var output head
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = &output, stderr
	cmd.WaitDelay = time.Second // an agent that the program starts may keep its pipes open
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, fmt.Errorf("key command %q: %w", program, errors.Join(ctx.Err(), err))
	}
	key, err := parseFirstLine(output)
	if err != nil {
		return nil, fmt.Errorf("output of key command %q: %w", program, err)
	}
	return key, nil
}

func parseFirstLine(text []byte) (*Key, error) {
	line, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")), "\n")
	return ParseKey(line)
}

// head keeps the first maxKeyText bytes that are written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxKeyText-len(*h))]...)
	return len(p), nil
}

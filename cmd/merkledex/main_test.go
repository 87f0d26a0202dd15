package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"merkledex": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, "user"))
			env.Setenv("MERKLEDEX_HOME", filepath.Join(env.WorkDir, "state"))
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			return os.Mkdir(env.Getenv("HOME"), 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "generate": generate, "await": await, "write": write, "serve": serve, "provider": provider,
		},
	})
}

// exits STATUS ARGS... runs merkledex and checks its exit status. An error must be one line.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status, exit := 0, (*exec.ExitError)(nil)
	if err := ts.Exec("merkledex", args[1:]...); errors.As(err, &exit) {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d", status)
	}
	if status == exitError && (strings.Count(ts.ReadFile("stderr"), "\n") != 1 || ts.ReadFile("stdout") != "") {
		ts.Fatalf("an error should be one line on standard error")
	}
}

// generate DIR N writes N Go files of about 6 kB.
func generate(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[1])
	ts.Check(errors.Join(err, os.MkdirAll(ts.MkAbs(args[0]), 0o755)))
	for file := range n {
		text := []byte("package p\n")
		for i := range 100 {
			text = fmt.Appendf(text, "\nfunc step%dOf%d(n int) int {\n\treturn n*%[1]d + offset(%[2]d)\n}\n", i, file)
		}
		ts.Check(os.WriteFile(ts.MkAbs(fmt.Sprintf("%s/f%d.go", args[0], file)), text, 0o644))
	}
}

// write PATH TEXT takes both with Go's escapes.
func write(ts *testscript.TestScript, _ bool, args []string) {
	path, pathErr := strconv.Unquote(`"` + args[0] + `"`)
	text, textErr := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(errors.Join(pathErr, textErr, os.WriteFile(ts.MkAbs(path), []byte(text), 0o644)))
}

// await TEXT ARGS... runs merkledex until it prints TEXT.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if ts.Exec("merkledex", args[1:]...) == nil && strings.Contains(ts.ReadFile("stdout"), args[0]) {
			return
		}
	}
	ts.Fatalf("it never came")
}

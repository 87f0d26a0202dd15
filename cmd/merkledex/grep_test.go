package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/merkledex/merkledex/internal/term"
)

var grepWords = []string{
	"retry", "Retry", "RETRY", "request", "retry_request", "socket", "ſocKet", "soc\u212Aet", "élan", "ÉLAN", "straße", "Σίσυφος", "σίσυφοσ",
	"用户管理", "x", "42", "٤٢", "a.b", "(call)", "[0]", " ", " ", " ", "\t", "\u00a0", "-", "_",
}

// A grepCorpus is a folder that ripgrep and the command both search.
type grepCorpus struct{ dir, scratch string }

func newGrepCorpus(t *testing.T) grepCorpus {
	if _, err := exec.LookPath("rg"); err != nil {
		t.Skip("ripgrep is not installed")
	}
	c := grepCorpus{t.TempDir(), t.TempDir()}
	t.Setenv("MERKLEDEX_HOME", c.scratch)
	t.Setenv("MERKLEDEX_NO_BACKGROUND", "1")
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 24 {
		var text strings.Builder
		some := grepWords[rng.IntN(12):]
		for range rng.IntN(14) {
			for range rng.IntN(6) {
				text.WriteString(some[rng.IntN(len(some))])
			}
			text.WriteString(map[bool]string{true: "\r\n", false: "\n"}[i%5 == 0])
		}
		content := []string{"", "\uFEFF", "", ""}[i%4] + text.String() + []string{"", "retry", "caf\xe9 retry\n"}[i%3]
		c.write(t, fmt.Sprintf("%sf%02d.%s", []string{"", "src/", "src/sub/", "tests/", ".tool/"}[i%5], i, []string{"go", "py", "h"}[i%3]), content)
	}
	c.write(t, "wide.txt", "\xff\xfer\x00e\x00t\x00r\x00y\x00\n\x00")
	return c
}

func (c grepCorpus) write(t *testing.T, name, content string) {
	path := filepath.Join(c.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func (c grepCorpus) compare(t rapid.TB, args ...string) {
	t.Helper()
	rg := exec.Command("rg", append([]string{"--no-config", "--hidden", "--sort", "path"}, args...)...)
	rg.Dir = c.dir
	want, _ := rg.Output()

	out, err := os.CreateTemp(c.scratch, "")
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	notes, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer notes.Close()
	a := &app{stdout: term.NewWriter(out), stderr: term.NewWriter(notes)}
	status := a.run(context.Background(), append([]string{"grep", "--dir", c.dir}, args...))
	got, _ := os.ReadFile(out.Name())
	gotLines, wantLines := withoutStatistics(got, args), withoutStatistics(want, args)
	if status != rg.ProcessState.ExitCode() || !slices.Equal(gotLines, wantLines) {
		at := 0
		for at < min(len(gotLines), len(wantLines)) && gotLines[at] == wantLines[at] {
			at++
		}
		t.Fatalf("%q: status %d, ripgrep's %d; from line %d\n got %q\nwant %q", args, status, rg.ProcessState.ExitCode(), at+1,
			gotLines[at:min(at+3, len(gotLines))], wantLines[at:min(at+3, len(wantLines))])
	}
}

// withoutStatistics leaves out the statistics of JSON messages.
func withoutStatistics(output []byte, args []string) []string {
	lines := strings.Split(string(output), "\n")
	for i, line := range lines {
		var message struct {
			Type string
			Data map[string]any
		}
		if slices.Contains(args, "--json") && json.Unmarshal([]byte(line), &message) == nil {
			delete(message.Data, "stats")
			delete(message.Data, "elapsed_total")
			lines[i] = fmt.Sprint(message)
		}
	}
	return lines
}

func TestGrepFlagsMatchRipgrep(t *testing.T) {
	c := newGrepCorpus(t)
	for _, line := range []string{
		"retry", "-n -i RETRY", "-S retry", "-S Retry", `-S \Wretry`, "-i -s retry", "-F a.b", "-F (call)", "-w retry", "-x retry", "-v retry",
		"-l retry", "-c retry", "-c -v retry", "-c -o e", "--count-matches e", "-o -n r\\w+", "-m 1 retry", "-m 2 -A 1 -n e", "-m 0 e", "-q retry",
		"-e retry -e socket", "-e -_", "-A 1 retry", "-B 2 -n retry", "-C 1 -n -v e", "-C1 -o retry", "--heading -n -C 1 retry", "--column retry",
		"--vimgrep -j 1 e", "-I retry", "-0 -l retry", "--json retry", "--json -C 1 -i élan", "--json -v e", "--json absent",
		"-g *.go retry", "-g !*.go retry", "-g *.{go,py} -g !sub retry", "-g src/** retry", "-g src/*.go retry", "-g !tests/ retry", "-g src -g *.py retry",
		"-g !src/** retry", "-g /f*.go retry", "-t go retry", "-t py -t c retry", "-T py retry", "--no-hidden retry", "-g src/sub/* retry src",
		"retry src", "retry src/ tests", "retry ./src", "retry .", "retry src/f01.py", "-H -n retry src/f01.py", "-c retry src/f01.py", "retry src absent",
		"absent", "(", `a\nb`, "(?=a)", "-t cobalt a", "-i socket", "-i σίσυφος", `\d\d`, `caf.\sretry`, `\u00e9`, "retry$", "^$",
	} {
		c.compare(t, strings.Fields(line)...)
	}
	c.compare(t, "-c", "")
}

func drawPattern(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{
			"retry", "Retry", "request", "try_req", "socket", "SOCKET", "élan", "Élan", "σίσυφος", "用户", "straße", "r", "e", "k", "42", " ", "_",
			".", `\w`, `\W`, `\d`, `\s`, `\S`, `\pL`, `\p{Greek}`, "[a-f]", "[rR]", "[^a-z]", `[\w-]`, `[^\W\d]`, "[[:upper:]]", `\(`, `\.`, `\r`,
		}).Draw(t, "atom")
	}
	part := func() string { return drawPattern(t, rapid.IntRange(0, depth-1).Draw(t, "depth")) }
	form := rapid.SampledFrom([]string{
		"##", "##", "###", "#|#", "(#|#)#", "(#)+", "#(#)*", "#(#)?#", "(#){2}", "#(#){1,3}?", "#.*#", "(?i:#)#", `\b#`, `#\b`, `#\B#`,
	}).Draw(t, "form")
	var pattern strings.Builder
	for _, r := range form {
		if r == '#' {
			pattern.WriteString(part())
		} else {
			pattern.WriteRune(r)
		}
	}
	return pattern.String()
}

func TestGrepPatternsMatchRipgrep(t *testing.T) {
	c := newGrepCorpus(t)
	rapid.Check(t, func(t *rapid.T) {
		flags := rapid.SampledFrom([]string{"-n", "-n -i", "-n -i -o", "-n -S", "-c -w", "-c -v", "-n -o", "-n -x"}).Draw(t, "flags")
		ends := rapid.SampledFrom([]string{"%s", "%s", "%s", "^(%s)", "(%s)$"}).Draw(t, "ends")
		// Versions of ripgrep differ on word boundaries beside bytes that are not UTF-8.
		c.compare(t, append(strings.Fields(flags), "-T", "c", "-e", fmt.Sprintf(ends, drawPattern(t, 3)))...)
	})
}

func TestGrepSearchesLargeFilesInBlocks(t *testing.T) {
	c := newGrepCorpus(t)
	filler := strings.Repeat("a line that fills the file\n", 9000)
	c.write(t, "large.log", strings.Repeat(filler+"walrus\n", 20)+strings.Repeat("x", 600_000)+"walrus")
	c.write(t, "giant.log", strings.Repeat(filler, 140)+"walrus\n")
	c.write(t, "giant.bin", "\x00"+strings.Repeat(filler, 140)+"walrus\n")
	c.compare(t, "-n", "-C", "2", "walrus")
	c.compare(t, "-n", "-B", "8999", "walrus", "large.log")
	c.compare(t, "-c", "-v", "walrus", "large.log")
}

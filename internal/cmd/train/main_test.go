package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/merkledex/merkledex/internal/words"
	"github.com/merkledex/merkledex/internal/wordvec"
)

const topics = 40

// makeRepository commits a file for each topic, whose comment says "sayN" and
// whose code says "doN", and then makes one small commit. It returns the flags
// that train on it.
func makeRepository(t *testing.T) []string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("no git")
	}
	dir := t.TempDir()
	clone := filepath.Join(dir, "owner+name", "repo")
	write := func(name, text string) {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	git := func(args ...string) string {
		cmd := exec.Command("git", append([]string{"-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %v: %v: %s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	for i := range topics {
		write(filepath.Join(clone, fmt.Sprintf("f%d.go", i)), fmt.Sprintf("// This is say%d.\nvar result = call(do%d, argument)\n", i, i))
	}
	write(filepath.Join(clone, "vendor", "other.go"), "var borrowed int\n")
	git("init", "-q")
	git("add", ".")
	git("commit", "-qm", "Start")
	write(filepath.Join(clone, "late.go"), "var late int\n")
	write(filepath.Join(clone, "late_test.go"), "var check int\n")
	git("add", ".")
	git("commit", "-qm", "Add one more file (#12)")
	list := filepath.Join(dir, "list.txt")
	write(list, "owner/name "+git("rev-parse", "HEAD")+" MIT\n")
	return []string{"-repos", dir, "-list", list}
}

func train(t *testing.T, args ...string) []byte {
	t.Helper()
	out := filepath.Join(t.TempDir(), "model.bin")
	if err := run(append([]string{"-out", out}, args...), io.Discard); err != nil {
		t.Fatal(err)
	}
	file, err := os.ReadFile(out)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func load(t *testing.T, file []byte) *wordvec.Model {
	t.Helper()
	model, err := wordvec.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// found counts the topics whose comment word is nearest to their own code word.
func found(model *wordvec.Model) int {
	embed := func(word string, topic int) *vector {
		var pooled [wordvec.Dimensions]int8
		model.Pool([]uint32{model.Row(words.Hash(fmt.Sprint(word, topic)))}, []uint32{1}, pooled[:])
		var v vector
		for d, x := range &pooled {
			v[d] = float32(x)
		}
		normalise(&v)
		return &v
	}
	n := 0
	for i := range topics {
		query, best := embed("say", i), 0
		for j := range topics {
			if dot(query, embed("do", j)) > dot(query, embed("do", best)) {
				best = j
			}
		}
		if best == i {
			n++
		}
	}
	return n
}

func TestTrainingLinksCommentsToCode(t *testing.T) {
	args := makeRepository(t)
	before := found(load(t, train(t, append(args, "-steps", "0")...)))
	after := found(load(t, train(t, append(args, "-steps", "20")...)))
	if before > topics/4 || after < topics {
		t.Errorf("of %d topics, %d are found before training and %d after", topics, before, after)
	}
}

func TestSeedDecidesTheModel(t *testing.T) {
	args := append(makeRepository(t), "-steps", "3")
	first := train(t, args...)
	if !bytes.Equal(first, train(t, args...)) {
		t.Error("one seed gave two models")
	}
	if bytes.Equal(first, train(t, append(args, "-seed", "2")...)) {
		t.Error("two seeds gave one model")
	}
}

func TestVendoredCodeIsLeftOut(t *testing.T) {
	model := load(t, train(t, append(makeRepository(t), "-steps", "0")...))
	// A word that has a row of its own loses it when its hash changes in the middle; a bucket stays.
	known := func(word string) bool {
		hash := words.Hash(words.Split(word)[0])
		return model.Row(hash) != model.Row(hash^1<<20)
	}
	if !known("argument") || known("borrowed") {
		t.Errorf("knows the repository's own word: %v; knows the vendored word: %v", known("argument"), known("borrowed"))
	}
}

func TestSubjectsOfSmallCommits(t *testing.T) {
	args := makeRepository(t)
	list, err := os.ReadFile(args[3])
	if err != nil {
		t.Fatal(err)
	}
	repositories, err := parseList(string(list))
	if err != nil {
		t.Fatal(err)
	}
	got, err := repositories[0].subjects(args[1])
	if want := map[string][]string{"late.go": {"Add one more file "}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q and error %v, want %q", got, err, want)
	}
}

func TestBadInput(t *testing.T) {
	dir := t.TempDir()
	lists := map[string]string{"short": "owner/name main MIT\n", "empty": "# nothing\n"}
	for name, text := range lists {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	builtin, err := parseList(builtinList)
	if err != nil {
		t.Fatal(err)
	}
	for list, want := range map[string]string{
		"":                          builtin[0].name, // which has no clone
		filepath.Join(dir, "short"): "line 1",
		filepath.Join(dir, "empty"): "no pairs",
	} {
		err := run([]string{"-repos", dir, "-out", filepath.Join(dir, "out"), "-list", list}, io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("list %q: error %v, want one with %q", list, err, want)
		}
	}
}

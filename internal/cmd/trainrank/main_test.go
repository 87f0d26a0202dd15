package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/merkledex/merkledex/internal/quality"
	"github.com/merkledex/merkledex/internal/rank"
)

func TestGradientMatchesTheLoss(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var p, gradient parameters
	for i := range p.numbers() {
		p.numbers()[i] = 0.1 * float32(random.NormFloat64())
	}
	e := &example{Query: quality.Query{Kind: commitKind}, features: make([]rank.Features, 5), found: 2}
	for i := range e.features {
		for f := range e.features[i] {
			e.features[i][f] = max(random.Float32()-0.5, 0)
		}
	}
	var w workspace
	w.addGradient(&gradient, &p, e)
	const step = 1e-3
	for i := 0; i < len(p.numbers()); i += 7 {
		loss := func(by float32) float64 {
			moved := p
			moved.numbers()[i] += by
			return w.addGradient(new(parameters), &moved, e)
		}
		if want, got := (loss(step)-loss(-step))/(2*step), float64(gradient.numbers()[i]); math.Abs(got-want) > 2e-3 {
			t.Errorf("the slope of number %d is %v, want %v", i, got, want)
		}
	}
}

func TestCommitsBecomeQueries(t *testing.T) {
	m := maker{counts: map[string]int{}, seen: map[string]bool{}}
	indexed := func(path string) bool { return path != "new.go" }
	body := strings.Repeat("why it broke ", 5)
	m.addCommit("fix(cache): drop the oldest entry first (#12)", []string{"cache.go", "cache_test.go"}, indexed)
	m.addCommit("Close the file on error\n\n"+body+"\nSigned-off-by: Someone", []string{"file.go"}, indexed)
	m.addCommit("Bump the version to two", []string{"version.go"}, indexed)
	m.addCommit("Add a file that was not there", []string{"new.go"}, indexed)
	m.addCommit("Touch far too many files", []string{"a.go", "b.go", "c.go"}, indexed)
	var got []string
	for _, q := range m.queries {
		got = append(got, fmt.Sprint(q.Kind, ": ", q.Query, ": ", q.Targets[0].Path, len(q.Targets)))
	}
	want := []string{
		"made-subject: drop the oldest entry first: cache.go1", "made-asking: tests for the oldest entry first: cache_test.go1",
		"made-commit: Close the file on error\n" + strings.TrimSpace(body) + ": file.go1",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// makeRepository commits a file about each topic, changes each in turn, and
// returns the last commit with a labelled query for each file.
func makeRepository(t *testing.T, clones, name string, topics []string) (commit, labels string) {
	dir := filepath.Join(clones, folderOf(name), "repo")
	git := func(args ...string) string {
		settings := []string{"-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"}
		out, err := exec.Command("git", append(settings, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	write := func(topic string, version int) {
		text := fmt.Sprintf("package p\n\n// Make%[1]s will make the %[1]s.\nfunc Make%[1]s() {\n\tpanic(\"there is no room for the %[1]s number %[2]d\")\n}\n", topic, version)
		if err := os.WriteFile(filepath.Join(dir, "src", topic+".go"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.MkdirAll(filepath.Join(dir, "src"), 0o700); err != nil {
		t.Fatal(err)
	}
	git("init", "-q")
	for _, topic := range topics {
		write(topic, 0)
	}
	git("add", ".")
	for _, topic := range topics {
		write(topic, 1)
		git("commit", "-qam", "Make a better "+topic)
	}
	commit = git("rev-parse", "HEAD")
	for _, topic := range topics {
		labels += fmt.Sprintf(`{"repo": %q, "commit": %q, "root": "src", "query": "make room for a %s", "targets": [{"path": "src/%[3]s.go"}]}`+"\n", name, commit, topic)
	}
	return commit, labels
}

func TestTrainingLearnsAndRepeats(t *testing.T) {
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	commit, labels := makeRepository(t, dir, "o/fruit", strings.Fields("apple lemon mango peach melon"))
	_, more := makeRepository(t, dir, "o/tools", strings.Fields("drill hammer chisel wrench pliers"))
	for name, text := range map[string]string{"labels.jsonl": labels + more, "list": "# comment\no/fruit " + commit + " MIT\n"} {
		if err := os.WriteFile(path(name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	flags := []string{"-repos", dir, "-cache", path("cache"), "-list", path("list"), "-out", path("weights.go")}
	var weights [2]string
	var out strings.Builder
	for i, extra := range [][]string{{"-folds", "2"}, nil} { // the second run reads the cache
		if err := run(slices.Concat(flags, extra, []string{path("labels.jsonl")}), &out); err != nil {
			t.Fatal(err)
		}
		source, _ := os.ReadFile(path("weights.go"))
		weights[i] = string(source)
	}
	table := strings.Join(strings.Fields(out.String()), " ")
	for _, row := range []string{"labels.jsonl 10 1.000", "made-whole 10 1.000", "made-subject 4 1.000", nameKind, messageKind, fragmentKind, absentKind} {
		if !strings.Contains(table, row) {
			t.Errorf("the table lacks %q:\n%s", row, &out)
		}
	}
	if weights[0] != weights[1] || !strings.Contains(weights[0], "ChunkLead:") {
		t.Error("two runs gave different weights, or none")
	}
	if err := run(append(flags, path("list")), &out); err == nil || !strings.Contains(err.Error(), "line 1") {
		t.Errorf("a file that holds no labels gave %v", err)
	}
}

// Command train makes the built-in model from the repositories that
// repositories.txt lists. docs/model.md describes the recipe.
//
//	go run ./internal/cmd/train -repos DIR -out internal/wordvec/builtin.bin
//
// DIR holds a clone of each repository with its history, bare or not, at OWNER+NAME/repo.
package main

import (
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/merkledex/merkledex/internal/wordvec"
)

//go:embed repositories.txt
var builtinList string

func main() {
	if err := run(os.Args[1:], os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "train:", err)
		os.Exit(2)
	}
}

func run(args []string, log io.Writer) error {
	flags := flag.NewFlagSet("train", flag.ExitOnError)
	dir := flags.String("repos", "", "`folder` with a clone of each repository at OWNER+NAME/repo")
	out := flags.String("out", "", "model `file` to write")
	listFile := flags.String("list", "", "`file` that lists other repositories than the built-in model's")
	steps := flags.Int("steps", defaultSteps, "batches to train on")
	seed := flags.Uint64("seed", 1, "seed of all random choices")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *dir == "" || *out == "" {
		return errors.New("-repos and -out are required")
	}
	list := builtinList
	if *listFile != "" {
		text, err := os.ReadFile(*listFile)
		if err != nil {
			return err
		}
		list = string(text)
	}
	repositories, err := parseList(list)
	if err != nil {
		return fmt.Errorf("list of repositories: %w", err)
	}
	c, err := readCorpus(*dir, repositories)
	if err != nil {
		return err
	}
	fmt.Fprintf(log, "%d repositories, %d files, %d chunks, pairs by kind %v\n", len(c.projects), c.files, c.chunks, c.pairs)
	if c.pairs == [kinds]int{} {
		return errors.New("the repositories give no pairs to train on")
	}

	t := newTrainer(c, *seed)
	var loss float64
	const logEvery = 1000
	for step := range *steps {
		loss += t.step(float32(step) / float32(*steps))
		if (step+1)%logEvery == 0 {
			fmt.Fprintf(log, "step %d of %d, loss %.3f\n", step+1, *steps, loss/logEvery)
			loss = 0
		}
	}
	file, err := wordvec.Encode(t.table.hashes, t.table.vectors())
	if err != nil {
		return err
	}
	// The usual target is compiled in, so half a file would break the build.
	if err := os.WriteFile(*out+".new", file, 0o644); err != nil {
		return err
	}
	return os.Rename(*out+".new", *out)
}

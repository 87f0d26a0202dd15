// Command nearest prints the ten nearest rows to each query, by cosine.
//
//	nearest BASE.fvecs QUERIES.fvecs
//
// Each line of output has one query's row numbers, from 0, nearest first. On
// standard error it prints a JSON object: the seconds that building the index
// took, and the mean microseconds of a query on one thread.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/merkledex/merkledex/vectorindex"
	"github.com/merkledex/merkledex/vectorindex/fvecs"
)

func main() {
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "nearest:", err)
		os.Exit(2)
	}
}

func run(args []string, stdout, stderr io.Writer) error {
	if len(args) != 2 {
		return errors.New("usage: nearest BASE.fvecs QUERIES.fvecs")
	}
	queries, err := fvecs.ReadFile(args[1])
	if err != nil {
		return err
	}
	index, building, err := build(args[0])
	if err != nil {
		return err
	}

	runtime.GC()                                    // the floats are no longer needed
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // a large search would use more threads
	answers, start := make([][]vectorindex.Result, len(queries)), time.Now()
	for i, query := range queries {
		if answers[i], err = index.Search(query, 10, nil); err != nil {
			return fmt.Errorf("%s: row %d: %w", args[1], i, err)
		}
	}
	searching := time.Since(start)

	out := bufio.NewWriter(stdout)
	for _, results := range answers {
		rows := make([]string, len(results))
		for i, r := range results {
			rows[i] = strconv.FormatUint(r.ID, 10)
		}
		fmt.Fprintln(out, strings.Join(rows, " "))
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return json.NewEncoder(stderr).Encode(map[string]float64{
		"build_s":  building.Seconds(),
		"query_us": searching.Seconds() * 1e6 / float64(max(len(queries), 1)),
	})
}

// build indexes the vectors of a file under their row numbers.
func build(path string) (*vectorindex.Index, time.Duration, error) {
	base, err := fvecs.ReadFile(path)
	if err != nil {
		return nil, 0, err
	}
	if len(base) == 0 {
		return nil, 0, fmt.Errorf("%s holds no vectors", path)
	}
	start := time.Now()
	index, err := vectorindex.New(len(base[0]), vectorindex.Options{})
	if err != nil {
		return nil, 0, err
	}
	items := make([]vectorindex.Item, len(base))
	for row, vector := range base {
		items[row] = vectorindex.Item{ID: uint64(row), Vector: vector}
	}
	if err := index.AddAll(context.Background(), items); err != nil {
		return nil, 0, fmt.Errorf("%s: %w", path, err)
	}
	return index, time.Since(start), nil
}

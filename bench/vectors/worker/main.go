//go:build unix

// Command worker builds one of the Go indexes for run.py, and answers its queries.
//
//	worker [-threads N] ENGINE BASE.fvecs QUERIES.fvecs
//
// It prints a JSON line about the build. Then, for each effort on standard input,
// it prints one with the rows found for every query. With -changes it instead
// measures filters, single writes, replacement and files.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/merkledex/merkledex/vectorindex/fvecs"
)

const k = 10

// An engine is an index that has been built.
type engine struct {
	setEffort func(effort float64) error
	search    func(query []float32) ([]uint64, error)
}

type report map[string]any

func main() {
	threads := flag.Int("threads", runtime.NumCPU(), "threads that build")
	changes := flag.Bool("changes", false, "measure filters, writes and files")
	flag.Parse()
	if flag.NArg() != 3 {
		log.Fatal("usage: worker [-threads N] [-changes] ENGINE BASE.fvecs QUERIES.fvecs")
	}
	runtime.GOMAXPROCS(*threads)
	base, queries := must(fvecs.ReadFile(flag.Arg(1))), must(fvecs.ReadFile(flag.Arg(2)))
	if *changes {
		measureChanges(flag.Arg(0), base, queries)
		return
	}

	var e engine
	built := timed(func() { e = build(context.Background(), flag.Arg(0), base, *threads) })
	built["threads"], built["bytes"] = *threads, heapBytes() // base is garbage by now
	built.print()

	runtime.GOMAXPROCS(1)
	for effort := 0.0; ; {
		if _, err := fmt.Scan(&effort); err != nil {
			return
		}
		check(e.setEffort(effort))
		rows := make([][]uint64, len(queries))
		answered := timed(func() {
			for i, query := range queries {
				rows[i] = must(e.search(query))
			}
		})
		answered["rows"] = rows
		answered.print()
	}
}

func (r report) print() { check(json.NewEncoder(os.Stdout).Encode(r)) }

func timed(work func()) report {
	cpuSeconds := func() float64 {
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
	}
	cpu, wall := cpuSeconds(), time.Now()
	work()
	return report{"cpu_s": cpuSeconds() - cpu, "wall_s": time.Since(wall).Seconds()}
}

func heapBytes() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools are emptied by the second
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// A cost is what one process took.
type cost struct{ ms, megabytes float64 }

func execute(stdout io.Writer, command []string) cost {
	var stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	var err error
	ms := timed(func() { err = cmd.Run() })
	if err != nil {
		check(fmt.Errorf("%q: %w: %s", command, err, &stderr))
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1e6
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return cost{ms, peak}
}

// measure reads the output through a pipe, since tools cut corners for /dev/null.
func measure(command ...string) cost { return execute(io.Discard, command) }

func output(command ...string) string {
	var stdout bytes.Buffer
	execute(&stdout, command)
	return stdout.String()
}

func timed(work func()) (ms float64) {
	started := time.Now()
	work()
	return float64(time.Since(started)) / float64(time.Millisecond)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// medianOf times n calls.
func medianOf(n int, work func(i int)) float64 {
	times := make([]float64, n)
	for i := range times {
		times[i] = timed(func() { work(i) })
	}
	return median(times)
}

// race runs the commands of n rounds in turn, so that noise meets all alike, and
// returns the median time of each.
func race(n int, round func(i int) [][]string) (medians []float64) {
	times := make([][]float64, len(round(0)))
	for i := range n + 1 {
		for j, command := range round(i % n) {
			if ms := measure(command...).ms; i > 0 {
				times[j] = append(times[j], ms)
			}
		}
	}
	for _, t := range times {
		medians = append(medians, median(t))
	}
	return medians
}

func megabytesIn(dir string) (total float64) {
	check(filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			total += float64(must(entry.Info()).Size()) / 1e6
		}
		return err
	}))
	return total
}

func amount(value float64, unit string) string {
	if unit == "ms" && value >= 1000 {
		value, unit = value/1000, "s"
	}
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.3g %s", value, unit)
}

func report(name, unit string, ours float64, peer string, theirs float64) {
	if peer == "" {
		fmt.Printf("| %s | %s | | |\n", name, amount(ours, unit))
		return
	}
	fmt.Printf("| %s | %s | %s %s | %.2g |\n", name, amount(ours, unit), peer, amount(theirs, unit), ours/theirs)
}

//go:build unix

package main

import (
	_ "embed"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed semble.py
var sembleScript string

func (b *bench) installSemble() {
	if _, err := os.Stat(filepath.Join(b.tools, "semble", "bin", "semble")); err != nil {
		output("python3", "-m", "venv", filepath.Join(b.tools, "semble"))
		output(filepath.Join(b.tools, "semble", "bin", "pip"), "install", "semble==0.7.0", "tokenizers<1")
	}
	check(os.Setenv("SEMBLE_MODEL_NAME", b.path("semble-model")))
	check(os.Setenv("SEMBLE_INDEX_WORKERS", "4")) // as its command does
	check(os.WriteFile(b.path("run_semble.py"), []byte(sembleScript), 0o600))
	output(b.sembleCommand("model")...)
}

func (b *bench) sembleCommand(step string, args ...string) []string {
	return append([]string{filepath.Join(b.tools, "semble", "bin", "python"), b.path("run_semble.py"), step, b.dir, b.path("semble")}, args...)
}

func (b *bench) sembleWarmSearch() float64 {
	if _, err := os.Stat(b.path("semble")); err != nil {
		output(b.sembleCommand("index")...)
	}
	return must(strconv.ParseFloat(strings.TrimSpace(output(b.sembleCommand("search", questions...)...)), 64))
}

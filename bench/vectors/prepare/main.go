// Command prepare turns a source tree into a set for the vector benchmark:
// code chunks to index, and sentences from other files to ask with.
//
//	prepare [-rows N] [-chunk BYTES] [-text] SOURCE OUT
//
// It writes OUT/base.fvecs and OUT/queries.fvecs from the built-in model. With
// -text it writes the texts instead, as JSON lines, for another model to embed.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/vectorindex/fvecs"
)

const (
	queryCount   = 1000
	maxFileBytes = 1 << 20
)

// sentence matches 5 to 20 words of prose.
var sentence = regexp.MustCompile(`[A-Z][a-z]+(?: [A-Za-z][A-Za-z0-9-]*,?){4,19}\.`)

func main() {
	rows := flag.Int("rows", 200_000, "chunks to index")
	size := flag.Int("chunk", 0, "most bytes in a chunk (default: the chunker's)")
	text := flag.Bool("text", false, "write texts, not vectors")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: prepare [-rows N] [-chunk BYTES] [-text] SOURCE OUT")
	}
	if err := prepare(flag.Arg(0), flag.Arg(1), *rows, *size, *text); err != nil {
		log.Fatal(err)
	}
}

func prepare(source, out string, rows, size int, asText bool) error {
	paths, err := shuffledFiles(source)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	chunker := chunk.New(chunk.Options{MaxBytes: size})
	defer chunker.Close()

	// Each file is used once, so no query is taken from a chunk that is indexed.
	write := func(name string, count int, pick func(*chunk.File, []byte) []string) (err error) {
		encode, extension := vectorRecords, ".fvecs"
		if asText {
			encode, extension = textRecords, ".jsonl"
		}
		file, err := os.Create(filepath.Join(out, name+extension))
		if err != nil {
			return err
		}
		w := bufio.NewWriterSize(file, 1<<20)
		defer func() { err = errors.Join(err, w.Flush(), file.Close()) }()
		for ; count > 0; paths = paths[1:] {
			if len(paths) == 0 {
				return fmt.Errorf("%s is too small: %s lacks %d rows", source, name, count)
			}
			raw, err := os.ReadFile(paths[0])
			if err != nil {
				return err
			}
			if bytes.IndexByte(raw, 0) >= 0 {
				continue
			}
			text := chunk.Decode(raw)
			records, err := encode(pick(chunker.Outline(chunk.Language(paths[0]), text), text))
			if err != nil {
				return err
			}
			records = records[:min(count, len(records))]
			count -= len(records)
			if _, err := w.Write(slices.Concat(records...)); err != nil {
				return err
			}
		}
		return nil
	}
	if err := write("queries", queryCount, middleSentence); err != nil {
		return err
	}
	return write("base", rows, allChunks)
}

func shuffledFiles(root string) (paths []string, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() && info.Size() <= maxFileBytes {
			paths = append(paths, path)
		}
		return err
	})
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	return paths, err
}

func allChunks(file *chunk.File, text []byte) (texts []string) {
	for _, c := range file.Chunks {
		texts = append(texts, string(text[c.Start:c.End]))
	}
	return texts
}

// middleSentence picks a sentence from the comments, leaving out the first
// comment, which is usually a licence.
func middleSentence(file *chunk.File, text []byte) []string {
	var found []string
	for _, c := range file.Comments[min(1, len(file.Comments)):] {
		words := strings.Fields(strings.NewReplacer("*", " ", "//", " ", "#", " ").Replace(string(text[c.Start:c.End])))
		found = append(found, sentence.FindAllString(strings.Join(words, " "), -1)...)
	}
	if len(found) == 0 {
		return nil
	}
	return found[len(found)/2:][:1]
}

func vectorRecords(texts []string) (records [][]byte, err error) {
	vectors, err := embed.Builtin().EmbedDocuments(context.Background(), texts)
	for _, vector := range vectors {
		if slices.ContainsFunc(vector, func(x float32) bool { return x != 0 }) {
			records = append(records, fvecs.Append(nil, vector))
		}
	}
	return records, err
}

func textRecords(texts []string) (records [][]byte, err error) {
	for _, text := range texts {
		line, err := json.Marshal(text)
		if err != nil {
			return nil, err
		}
		records = append(records, append(line, '\n'))
	}
	return records, nil
}

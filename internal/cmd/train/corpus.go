package main

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/words"
)

// A term is a word and how often a text has it.
type term struct {
	word  words.ID
	count uint32
}

// A bag is the distinct words of a text, in order of first use.
type bag []term

// A pair is a query and texts of which any one answers it.
type pair struct {
	query   bag
	answers []bag
}

// A kind is a way to make pairs.
type kind int

const (
	commentToCode kind = iota // a comment's first sentence, and the code after it
	summaryToFile             // the same for a file's first comments, and its chunks
	typeToChunk               // a type's or module's name, and the chunk that declares it
	nameToFile                // a type's or function's name, and its file's chunks
	pathToFile                // a file's folder and name, and its chunks
	commitToFile              // a small commit's subject, and the chunks of a file that it changed
	headingToText             // a heading in the documentation, and the text below it
	kinds
)

// share returns how often a kind is drawn, relative to the others.
func (k kind) share() float64 {
	switch k {
	case commentToCode:
		return 3
	case commitToFile:
		return 2
	case pathToFile:
		return 1.5
	default:
		return 1
	}
}

const (
	// The fewest distinct words that make a sentence, a commit's subject and an answer.
	minSentence = 3
	minSubject  = 4
	minAnswer   = 5
	// summaries is how many of a file's first comments speak for all of it.
	summaries = 2
	// maxSection is how many bytes below a heading answer it.
	maxSection = 1200
)

// A project holds the pairs of one repository.
type project [kinds][]pair

// A corpus is all the training data, with words numbered by a lexicon.
type corpus struct {
	lexicon       *words.Lexicon
	projects      []project
	usage         []usage // by word
	files, chunks int
	pairs         [kinds]int
}

// A usage says how widespread a word is.
type usage struct {
	chunks, projects int
	lastProject      int    // from 1
	prefix           uint64 // hash of the word's first letters
}

func readCorpus(dir string, repositories []repository) (*corpus, error) {
	c := &corpus{lexicon: words.NewLexicon()}
	chunker := chunk.New(chunk.Options{})
	defer chunker.Close()
	for _, r := range repositories {
		sources, err := r.sources(dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
		subjects, err := r.subjects(dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
		c.projects = append(c.projects, project{})
		for _, s := range sources {
			c.addFile(chunker, s, subjects[s.path])
		}
	}
	return c, nil
}

// addFile takes a file, and the subjects of the commits that changed it.
func (c *corpus) addFile(chunker *chunk.Chunker, s source, subjects []string) {
	text := chunk.Decode(s.text)
	f := chunker.Split(chunk.Language(s.path), text)
	if f.Generated {
		return
	}
	c.files++
	var chunks []bag
	for _, piece := range f.Chunks {
		chunks = append(chunks, c.observe(text[piece.Start:piece.End]))
	}
	if isProse(s.path) {
		for _, section := range f.Symbols {
			heading := section.Name
			below := text[heading.End:max(heading.End, min(section.End, heading.End+maxSection))]
			c.addPair(headingToText, c.bag(text[heading.Start:heading.End]), c.bag(below))
		}
		return
	}
	c.addNames(text, f, chunks)
	c.addComments(text, f.Comments, chunks)
	name, _, _ := strings.Cut(path.Base(s.path), ".")
	c.addPair(pathToFile, c.bag([]byte(path.Base(path.Dir(s.path))+" "+name)), chunks...)
	for _, subject := range subjects {
		if query := c.bag([]byte(subject)); len(query) >= minSubject {
			c.addPair(commitToFile, query, chunks...)
		}
	}
}

func (c *corpus) addNames(text []byte, f *chunk.File, chunks []bag) {
	for _, symbol := range f.Symbols {
		name := c.bag(text[symbol.Name.Start:symbol.Name.End])
		if symbol.Kind == chunk.Type || symbol.Kind == chunk.Function {
			c.addPair(nameToFile, name, chunks...)
		}
		if symbol.Kind == chunk.Type || symbol.Kind == chunk.Module {
			if i := slices.IndexFunc(f.Chunks, func(piece chunk.Chunk) bool { return symbol.Name.Start < piece.End }); i >= 0 {
				c.addPair(typeToChunk, name, chunks[i])
			}
		}
	}
}

func (c *corpus) addComments(text []byte, comments []chunk.Span, chunks []bag) {
	sentences := 0
	for i, comment := range comments {
		sentence := c.bag(summary(text[comment.Start:comment.End]))
		if len(sentence) < minSentence {
			continue
		}
		c.addPair(commentToCode, sentence, c.bag(described(text, comments[i:])))
		if sentences++; sentences <= summaries {
			c.addPair(summaryToFile, sentence, chunks...)
		}
	}
}

func (c *corpus) addPair(k kind, query bag, answers ...bag) {
	if len(query) > 0 && slices.ContainsFunc(answers, func(b bag) bool { return len(b) >= minAnswer }) {
		p := &c.projects[len(c.projects)-1]
		p[k] = append(p[k], pair{query, answers})
		c.pairs[k]++
	}
}

func (c *corpus) bag(text []byte) bag {
	if len(text) == 0 {
		return nil
	}
	counts := c.lexicon.Count(text)
	b := make(bag, 0, len(counts))
	for _, count := range counts {
		if count.AsWord > 0 {
			b = append(b, term{count.ID, count.AsWord})
		}
	}
	return b
}

// observe returns the words of a chunk, and counts their usage.
func (c *corpus) observe(text []byte) bag {
	b := c.bag(text)
	c.chunks++
	c.usage = append(c.usage, make([]usage, c.lexicon.Len()-len(c.usage))...)
	hasNewWord := false
	for _, t := range b {
		u := &c.usage[t.word]
		hasNewWord = hasNewWord || u.chunks == 0
		u.chunks++
		if u.lastProject != len(c.projects) {
			u.lastProject = len(c.projects)
			u.projects++
		}
	}
	if hasNewWord { // the lexicon keeps no spellings
		for _, word := range words.Split(string(text)) {
			c.usage[c.lexicon.Intern(words.Hash(word))].prefix = words.Hash(word[:min(len(word), prefixLength)])
		}
	}
	return b
}

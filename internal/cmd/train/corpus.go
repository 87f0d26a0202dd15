package main

import (
	"fmt"
	"path"
	"strings"

	"github.com/merkledex/merkledex/internal/words"
)

// A term is a word and how often a text has it.
type term struct {
	word  words.ID
	count uint32
}

// A bag is the distinct words of a text.
type bag []term

// A pair is a query and texts of which any one answers it.
type pair struct {
	query   bag
	answers []bag
}

// A kind is a way to make pairs.
type kind int

const (
	commentToCode  kind = iota // a comment's first sentence, and the code after it
	commentToChunk             // the same sentence, and the chunk that has it
	nameToChunk                // a declared name, and the chunk that has it
	nameToFile                 // a name declared at the top level, and its file's chunks
	pathToFile                 // a file's name, and its chunks
	kinds
)

// share returns how often a kind is drawn, relative to the others.
func (k kind) share() float64 {
	if k == commentToCode {
		return 3
	}
	return 1
}

// The fewest distinct words that make a sentence and an answer.
const (
	minSentence = 3
	minAnswer   = 5
)

// A project holds the pairs of one repository, in the order of their files.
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
	for _, r := range repositories {
		sources, err := r.sources(dir, isOwnCode)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
		c.addProject(sources)
	}
	return c, nil
}

func (c *corpus) addProject(sources []source) {
	c.projects = append(c.projects, project{})
	for _, s := range sources {
		c.addFile(s)
	}
}

func (c *corpus) addFile(s source) {
	c.files++
	syntax, _ := syntaxOf(s.path)
	lines := splitLines(s.text, syntax)
	var chunks, topNames []bag
	for first, end := 0, 0; first < len(lines); first = end {
		end = first + chunkLength(lines[first:])
		text := s.text[lines[first].start:lines[end-1].end]
		if len(text) > 2*maxChunk {
			continue // such long lines hold data
		}
		chunk := c.observe(text)
		if syntax.prose {
			continue
		}
		chunks = append(chunks, chunk)
		for i := first; i < end; i++ {
			if name := c.bag(declaredName(lines[i])); len(name) > 0 {
				c.addPair(nameToChunk, name, chunk)
				if indented := s.text[lines[i].start] <= ' '; !indented {
					topNames = append(topNames, name)
				}
			}
			if i > 0 && lines[i-1].comment {
				continue
			}
			if sentence := c.bag(summary(lines[i:])); len(sentence) >= minSentence {
				c.addPair(commentToChunk, sentence, chunk)
				c.addPair(commentToCode, sentence, c.bag(described(lines, i, syntax)))
			}
		}
	}
	for _, name := range topNames {
		c.addPair(nameToFile, name, chunks...)
	}
	name, _, _ := strings.Cut(path.Base(s.path), ".")
	c.addPair(pathToFile, c.bag([]byte(name)), chunks...)
}

func (c *corpus) addPair(k kind, query bag, answers ...bag) {
	if len(query) > 0 && len(answers) > 0 && len(answers[0]) >= minAnswer {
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
	chunk := c.bag(text)
	c.chunks++
	c.usage = append(c.usage, make([]usage, c.lexicon.Len()-len(c.usage))...)
	hasNewWord := false
	for _, t := range chunk {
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
	return chunk
}

package rank

import (
	"math"
	"slices"
	"strings"

	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/view"
	"github.com/merkledex/merkledex/internal/words"
	"github.com/merkledex/merkledex/internal/wordvec"
)

// scorePaths gives a first score to the files whose paths have the query's words.
func (s *search) scorePaths() {
	add := func(field view.PathField, text string, score float32) {
		files := s.view.Named(field, text)
		for i := range files {
			s.addPathScore(files.File(i), score)
		}
	}
	for i := range s.terms {
		if t := &s.terms[i]; t.kind == plainWord && t.inTitle {
			share := ratio(t.chunkWeight, s.ideal.title)
			add(view.NameWord, t.text, 0.1+share)
			add(view.FolderWord, t.text, share/2)
			if len(t.text) >= view.PrefixLength {
				add(view.NamePrefix, t.text[:view.PrefixLength], share/2)
			}
		}
	}
	for _, n := range s.Query.names {
		if lower := strings.ToLower(n.text); n.inTitle && (lower == n.text || !s.Query.hasName(lower)) {
			add(view.WholeName, lower, 0.2)
		}
	}
	s.mentioned = map[int32]mentioned{}
	for order := range s.Query.mentions {
		m := &s.Query.mentions[order]
		files := s.view.Named(view.WholeName, m.parts[len(m.parts)-1])
		for i := range files {
			file := files.File(i)
			if match := m.match(s.view.Path(file)); match > 0 {
				s.noteMention(file, order, match)
			}
		}
	}
}

func (q *Query) hasName(text string) bool {
	_, ok := q.nameIndex[text]
	return ok
}

func (s *search) addPathScore(file int, score float32) {
	t := s.tally(int32(file))
	if t.path == 0 {
		s.tally(s.owner(file))
	}
	t.path += score
}

// mentioned is how a query names one file.
type mentioned struct {
	asFile, asModule float32
	first, last      int // among the mentions
	line             int
}

func (s *search) noteMention(file, order int, match float32) {
	m := &s.Query.mentions[order]
	note, seen := s.mentioned[int32(file)]
	if !seen {
		note.first = order
		s.addPathScore(file, match)
	}
	if note.last = order; m.file == "" {
		note.asModule = max(note.asModule, match)
	} else {
		note.asFile = max(note.asFile, match)
	}
	if m.line > 0 {
		note.line = m.line
	}
	s.mentioned[int32(file)] = note
}

// A pathMatcher compares the words of candidates' paths with the query's.
type pathMatcher struct {
	*search
	folders    map[string][]string
	titleWords []vector
	nearest    map[string]float32 // a word's best cosine with titleWords
}

func newPathMatcher(s *search) *pathMatcher {
	m := &pathMatcher{search: s, folders: map[string][]string{}, nearest: map[string]float32{}}
	for i := range s.terms {
		if t := &s.terms[i]; t.kind == plainWord && t.inTitle && s.Model != "" {
			m.titleWords = append(m.titleWords, m.wordVector(t.text))
		}
	}
	return m
}

func (m *pathMatcher) describe(c *Candidate) {
	path := m.view.Path(c.File)
	folder, name := paths.Subject(path)
	nameWords, folderWords := words.Split(name), m.folderWords(folder)
	nearest := m.folderWords(folder[strings.LastIndexByte(folder, '/')+1:])
	lowerName := strings.ToLower(name)
	f := &c.Features

	matched := make([]float32, len(nameWords))
	var nearestMatched float32
	for i := range m.terms {
		t := &m.terms[i]
		if t.kind != plainWord {
			continue
		}
		share, exact, like := ratio(t.chunkWeight, m.ideal.words), float32(0), float32(0)
		for j, word := range nameWords {
			likeness := alike(t.text, word)
			matched[j], like, exact = max(matched[j], likeness), max(like, likeness), max(exact, has(likeness == 1))
		}
		if like == 0 && len(t.text) >= 4 && strings.Contains(lowerName, t.text) {
			like = 0.7
		}
		var inFolder float32
		for _, word := range folderWords {
			inFolder = max(inFolder, alike(t.text, word))
		}
		nearestMatched += has(slices.Contains(nearest, t.text))
		f[NameShare] += share * exact
		f[NameLikeShare] += share * (like - exact)
		f[FolderShare] += share * inFolder
		f[PathShare] += share * max(like, inFolder)
		f[NameLeads] = max(f[NameLeads], like/float32(1+t.position))
		f[NameRarity] = max(f[NameRarity], like*t.chunkWeight/m.ideal.heaviest)
	}
	for _, likeness := range matched {
		f[NameMatched] += likeness / float32(len(matched))
		f[NameExtraWords] += (1 - likeness) / 2
	}
	f[NameExtraWords] = min(f[NameExtraWords], 2)
	f[NameAllMatched] = has(f[NameMatched] > 0.99)
	f[FolderMatched] = ratio(nearestMatched, float32(len(nearest)))
	m.describeWholeName(c, name, nameWords)
	f[Depth] = float32(math.Log1p(float64(strings.Count(path, "/"))))
	f[StandsForFolder] = has(!strings.HasPrefix(path[strings.LastIndexByte(path, '/')+1:], name))
	if m.Model != "" {
		m.describeMeaning(c, nameWords)
	}
	if note, ok := m.mentioned[int32(c.File)]; ok {
		f[Mentioned], f[MentionedModule], c.line = note.asFile, note.asModule, note.line
		f[MentionedFirst] = note.asFile / float32(1+note.first)
		f[MentionedLast] = note.asFile / float32(len(m.Query.mentions)-note.last)
	}
	for _, qualifier := range c.qualifiers {
		for _, word := range words.Split(qualifier) {
			if slices.Contains(nameWords, word) || slices.Contains(folderWords, word) {
				f[Qualified] = max(f[Qualified], 0.7)
			}
		}
	}
}

// describeWholeName notes whether the query spells out the file's name.
func (m *pathMatcher) describeWholeName(c *Candidate, name string, nameWords []string) {
	whole := words.Compound(strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '.' || r == ' ' })...)
	if len(nameWords) == 1 && whole == "" {
		whole = nameWords[0]
	}
	if i, ok := m.Query.termIndex[whole]; ok {
		switch t := &m.Query.terms[i]; t.kind {
		case identifier:
			c.Features[NameIsIdentifier] = 0.5 + 0.5*has(t.inTitle)
		case phrase:
			c.Features[NameIsPhrase] = 1
		case plainWord:
			c.Features[NameIsWord] = 0.5 + 0.5*has(t.inTitle)
		}
	}
}

// describeMeaning compares the file's name with the query word by word, under the built-in model.
func (m *pathMatcher) describeMeaning(c *Candidate, nameWords []string) {
	var total float32
	for _, word := range nameWords {
		best, known := m.nearest[word]
		if !known {
			v := m.wordVector(word)
			for _, queryWord := range m.titleWords {
				best = max(best, v.cosine(queryWord))
			}
			m.nearest[word] = best
		}
		total += best
	}
	c.Features[NameMeaning] = ratio(total, float32(len(nameWords)))
}

func (m *pathMatcher) wordVector(word string) vector {
	values := make([]int8, wordvec.Dimensions)
	m.words.Pool([]uint32{m.words.Row(words.Hash(word))}, []uint32{1}, values)
	return newVector(values)
}

func (m *pathMatcher) folderWords(folder string) []string {
	split, ok := m.folders[folder]
	if !ok {
		split = words.Split(folder)
		m.folders[folder] = split
	}
	return split
}

// alike is 1 for equal words, less where one shortens the other, and else 0.
func alike(a, b string) float32 {
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	switch shorter := min(len(a), len(b)); {
	case a == b:
		return 1
	case shared == shorter && shared >= 4, shared >= 6:
		return 0.8
	case shorter == 3 && shared >= 3:
		return 0.5
	}
	return 0
}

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
		if t := &s.terms[i]; t.kind == plainWord && t.inTitle() {
			share := ratio(t.chunkWeight, s.ideal.title)
			add(view.NameWord, t.text, 0.1+share)
			add(view.FolderWord, t.text, share/2)
			if len(t.text) >= view.PrefixLength {
				add(view.NamePrefix, t.text[:view.PrefixLength], share/2)
			}
		}
	}
	for _, n := range s.Query.names {
		if lower := strings.ToLower(n.text); n.zones&inTitle != 0 && (lower == n.text || !s.Query.hasName(lower)) {
			add(view.WholeName, lower, 0.2)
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

// A pathMatcher compares the words of candidates' paths with the query's.
type pathMatcher struct {
	*search
	folders    map[string][]string
	titleWords []vector
	nameRarity [maxTerms]float32
	nearest    map[string]float32 // a word's best cosine with titleWords
}

func newPathMatcher(s *search) *pathMatcher {
	m := &pathMatcher{search: s, folders: map[string][]string{}, nearest: map[string]float32{}}
	for i := range s.terms {
		m.nameRarity[i] = (0.5 + 0.5*has(s.terms[i].inTitle())) / sqrt(float32(max(len(s.view.Named(view.NameWord, s.terms[i].text)), 1)))
		if t := &s.terms[i]; t.kind == plainWord && t.inTitle() && s.Model != "" {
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
		f[NameTitleShare] += ratio(t.chunkWeight, m.ideal.title) * has(t.inTitle()) * like
		f[FolderTitleShare] += ratio(t.chunkWeight, m.ideal.title) * has(t.inTitle()) * inFolder
		f[NameUnique] = max(f[NameUnique], exact*m.nameRarity[i])
		f[NameLikeShare] += share * (like - exact)
		f[FolderShare] += share * inFolder
		c.inPath |= termSet(has(max(like, inFolder) >= 0.7)) << i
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
	if _, live := m.lookUp(words.Hash(wholeName(name, nameWords))); live > 0 {
		f[Referenced] = log1p(live) / log1p(m.live.Rows)
	}
	if at, _ := m.view.Find(folder + "/"[:min(len(folder), 1)] + name + "/"); at < m.view.Len() && f[StandsForFolder] == 0 {
		f[HeadsFolder] = has(strings.HasPrefix(m.view.Path(at), folder+"/"[:min(len(folder), 1)]+name+"/"))
	}
}

// wholeName returns the term by which code would refer to a file.
func wholeName(name string, nameWords []string) string {
	whole := words.Compound(strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '.' || r == ' ' })...)
	if len(nameWords) == 1 && whole == "" {
		return nameWords[0]
	}
	return whole
}

// describeWholeName notes whether the query spells out the file's name.
func (m *pathMatcher) describeWholeName(c *Candidate, name string, nameWords []string) {
	lower := strings.ToLower(name)
	c.Features[NameIsSpelled] = has(m.Query.hasName(lower) || m.Query.hasName(singular(lower)) || m.Query.hasName(lower+"s"))
	if i, ok := m.Query.termIndex[wholeName(name, nameWords)]; ok {
		switch t := &m.Query.terms[i]; t.kind {
		case identifier:
			c.Features[NameIsIdentifier] = 0.5 + 0.5*has(t.inTitle())
		case phrase:
			c.Features[NameIsPhrase] = 1
		case plainWord:
			c.Features[NameIsWord] = 0.5 + 0.5*has(t.inTitle())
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
	if len(nameWords) > 0 && m.Vector == nil {
		var rows, counts []uint32
		for _, word := range nameWords {
			rows, counts = append(rows, m.words.Row(words.Hash(word))), append(counts, 1)
		}
		values := make([]int8, wordvec.Dimensions)
		m.words.Pool(rows, counts, values)
		c.Features[NameCosine] = m.vector.cosine(newVector(values))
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

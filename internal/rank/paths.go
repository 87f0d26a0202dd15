package rank

import (
	"slices"
	"strings"

	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/view"
	"github.com/merkledex/merkledex/internal/words"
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
		if n.zones&inTitle == 0 {
			break // those of the title come first
		}
		if lower := strings.ToLower(n.text); lower == n.text || !s.Query.hasName(lower) {
			add(view.WholeName, lower, 0.2)
		}
	}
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
	folders    map[string][]string // the words of each, by its own name
	titleWords []vector
	meanings   map[string]float32 // a word's best cosine with titleWords

	folderWords []string // kept for its memory
}

func newPathMatcher(s *search) *pathMatcher {
	m := &pathMatcher{search: s, folders: map[string][]string{}, meanings: map[string]float32{}}
	for i := range s.terms {
		if t := &s.terms[i]; t.kind == plainWord && t.inTitle() && s.Model != "" {
			m.titleWords = append(m.titleWords, s.embedWords(new(wordValues), t.text))
		}
	}
	return m
}

func (m *pathMatcher) describe(c *Candidate) {
	path, f := m.view.Path(c.File), &c.Features
	folder, name := paths.Subject(path)
	nameWords := words.Split(name)
	m.describeWords(c, folder, strings.ToLower(name), nameWords)
	m.describeWholeName(f, name, nameWords)
	f[Depth] = log1p(strings.Count(path, "/"))
	f[StandsForFolder] = has(!strings.HasPrefix(path[strings.LastIndexByte(path, '/')+1:], name))
	if m.Model != "" {
		m.describeMeaning(f, nameWords)
	}
}

func (m *pathMatcher) describeWords(c *Candidate, folder, lowerName string, nameWords []string) {
	var nearest []string
	m.folderWords = m.folderWords[:0]
	for part := range strings.SplitSeq(folder, "/") {
		var known bool
		if nearest, known = m.folders[part]; !known {
			nearest = words.Split(part)
			m.folders[part] = nearest
		}
		m.folderWords = append(m.folderWords, nearest...)
	}
	f, matched := &c.Features, make([]float32, len(nameWords))
	for i := range m.terms {
		t := &m.terms[i]
		if t.kind != plainWord {
			continue
		}
		var inName, inFolder float32
		for j, word := range nameWords {
			if likeness := alike(t.text, word); likeness > 0 {
				matched[j], inName = max(matched[j], likeness), max(inName, likeness)
			}
		}
		if inName == 0 && len(t.text) >= 4 && strings.Contains(lowerName, t.text) {
			inName = partOfName
		}
		for _, word := range m.folderWords {
			if likeness := alike(t.text, word); likeness > inFolder {
				inFolder = likeness
			}
		}
		if inName+inFolder == 0 {
			continue
		}
		share := ratio(t.chunkWeight, m.ideal.words)
		c.inPath |= termSet(has(max(inName, inFolder) >= partOfName)) << i
		f[NameLikeShare] += share * inName * has(inName < 1)
		f[NameLeads] = max(f[NameLeads], inName/float32(1+t.position))
		f[NameRarity] = max(f[NameRarity], inName*t.chunkWeight/m.ideal.heaviest)
		f[FolderShare] += share * inFolder
		f[FolderTitleShare] += ratio(t.chunkWeight, m.ideal.title) * has(t.inTitle()) * inFolder
		f[FolderMatched] += ratio(has(slices.Contains(nearest, t.text)), float32(len(nearest)))
		f[PathShare] += share * max(inName, inFolder)
	}
	for _, likeness := range matched {
		f[NameMatched] += likeness / float32(len(matched))
		f[NameExtraWords] = min(f[NameExtraWords]+(1-likeness)/2, 2)
	}
	f[NameAllMatched] = has(f[NameMatched] > 0.99)
}

// describeWholeName notes whether the query spells out the file's name, and how
// much of the code does.
func (m *pathMatcher) describeWholeName(f *Features, name string, nameWords []string) {
	q, lower := m.Query, strings.ToLower(name)
	f[NameIsSpelled] = has(q.hasName(lower) || q.hasName(singular(lower)) || q.hasName(lower+"s"))
	if f[NameMatched] == 0 && !q.report {
		return // the look-up below costs more than it would tell
	}
	var whole string
	if len(nameWords) == 1 {
		whole = nameWords[0]
	} else {
		whole = words.Compound(strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '.' || r == ' ' })...)
	}
	if i, ok := q.termIndex[whole]; ok {
		f[NameIsPhrase] = has(q.terms[i].kind == phrase)
	}
	f[Referenced] = log1p(m.countChunks(words.Hash(whole))) / log1p(m.live.Rows)
}

// describeMeaning compares the file's name with the query under the built-in model.
func (m *pathMatcher) describeMeaning(f *Features, nameWords []string) {
	for _, word := range nameWords {
		best, known := m.meanings[word]
		if !known {
			v := m.embedWords(&m.values, word)
			for _, titleWord := range m.titleWords {
				best = max(best, v.cosine(titleWord))
			}
			m.meanings[word] = best
		}
		f[NameMeaning] += best / float32(len(nameWords))
	}
	f[NameCosine] = m.builtinVector.cosine(m.embedWords(&m.values, nameWords...))
}

// partOfName is the likeness of a word to a name that has it somewhere inside.
const partOfName = 0.7

// alike is 1 for equal words, less where one shortens the other, and else 0.
func alike(a, b string) float32 {
	if a[0] != b[0] {
		return 0
	}
	shared, shorter := 1, min(len(a), len(b))
	for shared < shorter && a[shared] == b[shared] {
		shared++
	}
	switch {
	case a == b:
		return 1
	case shared >= 6, shared == shorter && shared >= 4:
		return 0.8
	case shared == 3 && shorter <= 3:
		return 0.5
	}
	return 0
}

package rank

import (
	"slices"
	"strings"

	"github.com/merkledex/merkledex/internal/gram"
)

const (
	// maxQuotes bounds the pieces of a query that are looked for as they stand,
	// and maxQuoting the files in which they are.
	maxQuotes, maxQuoting = 12, 6
	// minQuote is the fewest bytes that seldom pass a file's filter by chance.
	minQuote = 12
	// minQuotingShare is how much of the query a chunk holds if it is being quoted.
	minQuotingShare = 0.3
)

// findQuotes cuts a query into pieces that a file may hold letter for letter: a
// report into lines, and a short query into overlapping runs of words, since a
// message differs from its format string in places.
func findQuotes(lines []line) (quotes []string) {
	if len(lines) > 1 {
		for _, l := range lines {
			if len(l.text) >= minQuote && l.zone != 0 && !l.frame {
				quotes = append(quotes, l.text)
			}
		}
	} else if text := lines[0].text; looksLikeCode(text) {
		quotes = appendRuns(nil, text)
	} else {
		start, at := 0, 0
		for word := range strings.SplitSeq(text, " ") {
			if isValue(word) || start == at && strings.HasSuffix(word, ":") {
				quotes, start = appendRuns(quotes, text[start:max(at-1, start)]), min(at+len(word)+1, len(text))
			}
			at += len(word) + 1
		}
		quotes = appendRuns(quotes, text[start:])
	}
	if len(quotes) <= maxQuotes {
		return quotes
	}
	for i := range maxQuotes {
		quotes[i] = quotes[i*len(quotes)/maxQuotes]
	}
	return quotes[:maxQuotes]
}

// isValue reports whether a word of a message was probably put into its format
// string, or whether a longer text has such a word.
func isValue(word string) bool {
	return strings.ContainsAny(word, `0123456789/\"`) || strings.HasPrefix(word, "'") || strings.Contains(word, " '")
}

func appendRuns(runs []string, text string) []string {
	for len(text) >= minQuote {
		end := minQuote + strings.IndexByte(text[minQuote:]+" ", ' ')
		if runs = append(runs, text[:end]); end == len(text) {
			break
		}
		if last := strings.LastIndexByte(text[:end], ' '); last > 0 && end-last <= minQuote {
			end = last // the next run starts with this one's last word
		}
		text = text[end+1:]
	}
	return runs
}

// isPaste reports whether a query is so long, or so like code, that a file which
// holds all of it does not do so by chance.
func isPaste(lines []line) bool {
	const minWords = 7
	text := lines[0].text
	return len(lines) > 1 || strings.Count(text, " ")+1 >= minWords || len(text) >= 2*minQuote && looksLikeCode(text)
}

// describeQuotes asks the files' filters of four-byte grams for the query's pieces.
// That tells pasted text from a question with the same words, and reads no file.
func (s *search) describeQuotes(contents []*Candidate) {
	quotes := s.Query.quotes
	if len(quotes) == 0 {
		return
	}
	best := top{n: maxQuoting}
	if !s.Query.pasted && !s.Query.hasValues {
		best.n = 2 // it is probably a question, and each file costs a pass over its segment
	}
	for i, c := range contents {
		if f := &c.Features; f[ChunkShare] >= minQuotingShare {
			best.offer(scored{int32(i), f[ChunkShare] + f[ChunkScore]})
		}
	}
	var chosen []*Candidate
	for _, item := range best.best() {
		chosen = append(chosen, contents[item.number])
	}
	for i, c := range chosen {
		if slices.ContainsFunc(chosen[:i], func(other *Candidate) bool { return other.part == c.part }) {
			continue
		}
		part := &s.live.Parts[c.part]
		for _, quote := range quotes {
			for entry := range part.Segment.Matching(gram.Has(quote)) {
				if owner := part.Owners[entry]; owner >= 0 && s.files[owner].slot > 0 {
					if c := contents[s.files[owner].slot-1]; slices.Contains(chosen, c) {
						c.quotes++
					}
				}
			}
		}
	}
	var most int
	for _, c := range chosen {
		most = max(most, c.quotes)
	}
	for _, c := range chosen {
		f := &c.Features
		f[QuoteShare], f[QuoteWhole] = float32(c.quotes)/float32(len(quotes)+1), has(c.quotes == len(quotes))
		f[QuoteCount] = min(float32(c.quotes*c.quotes)/16, 1) * has(c.quotes == most)
	}
}

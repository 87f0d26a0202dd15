package rank

import (
	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/view"
)

// sureMatch is the least match by which a frame is taken to be in a file.
const sureMatch = 0.6

// mentioned is how a query names one file.
type mentioned struct {
	asFile, asModule, inTitle float32
	// depth counts, from 1, the files of a stack trace from where it failed.
	depth int
	line  int
}

// findMentioned notes the files that the query gives the paths of.
func (s *search) findMentioned() {
	s.mentioned = map[int32]mentioned{}
	mentions := s.Query.mentions
	// The innermost frame comes first, so that a file gets its line from that.
	for i := len(mentions) - 1; i >= 0; i-- {
		if mentions[i].frame && mentions[i].innermostLast() {
			s.resolve(&mentions[i])
		}
	}
	for i := range mentions {
		if !mentions[i].frame || !mentions[i].innermostLast() {
			s.resolve(&mentions[i])
		}
	}
}

// resolve notes the files that fit a mention best.
func (s *search) resolve(m *mention) {
	var best []int32
	var bestMatch float32
	files := s.view.Named(view.WholeName, m.parts[len(m.parts)-1])
	for i := range files {
		match := m.match(s.view.Path(files.File(i)))
		if match > bestMatch {
			best, bestMatch = best[:0], match
		}
		if match == bestMatch && match > 0 && s.accepts(int32(files.File(i))) {
			best = append(best, int32(files.File(i)))
		}
	}
	bestMatch = min(bestMatch, 1)
	deeper := false
	for _, file := range best {
		note, seen := s.mentioned[file]
		if !seen {
			s.addPathScore(int(file), bestMatch)
		}
		if m.file == "" {
			note.asModule = max(note.asModule, bestMatch)
		} else {
			note.asFile = max(note.asFile, bestMatch)
		}
		note.inTitle = max(note.inTitle, bestMatch*has(m.inTitle))
		if m.frame && note.depth == 0 && bestMatch >= sureMatch && s.roles[file]&paths.Vendored == 0 {
			note.depth, note.line, deeper = s.frames+1, m.line, true
		}
		if note.line == 0 {
			note.line = m.line
		}
		s.mentioned[file] = note
	}
	if deeper {
		s.frames++
	}
}

// mentionedFiles returns the files that the query names most surely.
func (s *search) mentionedFiles() []int32 {
	best := top{n: filesByMention}
	for file, note := range s.mentioned {
		best.offer(scored{file, note.sureness() + s.prior(file)/8})
	}
	return best.files()
}

// sureness orders files by how surely a path or a stack trace points at them.
func (m mentioned) sureness() float32 {
	return max(m.asFile, m.asModule/2) + 4*ratio(1, float32(m.depth))
}

func (s *search) describeMentions(c *Candidate) {
	note, f := s.mentioned[int32(c.File)], &c.Features
	f[Mentioned], f[MentionedModule], f[MentionedInTitle] = note.asFile*has(note.depth == 0), note.asModule, note.inTitle
	f[TraceShare], f[TraceDepth], c.line = ratio(has(note.depth), sqrt(float32(s.frames))), ratio(1, float32(note.depth)), note.line
}

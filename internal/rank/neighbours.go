package rank

import (
	"path"
	"strings"

	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/view"
)

// maxNamesakes bounds the files that one test may speak for.
const maxNamesakes = 16

// followTests lets the tests that match best speak for the files that they are
// named after. A report's example is often most like a test.
func (s *search) followTests(content func(*tally) float32) (files []int32) {
	best := top{n: filesByTests}
	for _, file := range s.touched {
		if t := &s.files[file]; s.roles[file]&paths.Test != 0 && t.chunk > 0 {
			best.offer(scored{file, content(t) + t.path})
		}
	}
	tests := best.best()
	s.tested = map[int32]float32{}
	for _, test := range tests {
		testPath := s.view.Path(int(test.number))
		namesakes := s.view.Named(view.WholeName, strings.ToLower(paths.Tested(testPath)))
		if len(namesakes) > maxNamesakes {
			continue
		}
		best, most := int32(-1), -1
		for i := range namesakes {
			if file := int32(namesakes.File(i)); s.roles[file]&^paths.Legacy == 0 && s.accepts(file) {
				if shared := sharedFolders(testPath, s.view.Path(int(file))); shared > most {
					best, most = file, shared
				}
			}
		}
		if _, seen := s.tested[best]; best >= 0 && !seen {
			s.tested[best], files = ratio(test.score, tests[0].score), append(files, best)
		}
	}
	return files
}

func sharedFolders(test, file string) (n int) {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		n += int(has(paths.Holds(test, folder)))
	}
	return n
}

// describeNeighbours works out how well the other candidates in each one's folder match.
func (s *search) describeNeighbours(candidates []*Candidate) {
	folders := make(map[string]*threeBest, len(candidates))
	folderOf := func(c *Candidate) string { folder, _ := path.Split(s.view.Path(c.File)); return folder }
	match := func(c *Candidate) float32 {
		lead := min(c.Features[FileLead]+c.Features[ChunkLead], 2) / 2
		return lead * lead
	}
	for _, c := range candidates {
		folder := folderOf(c)
		if folders[folder] == nil {
			folders[folder] = new(threeBest)
		}
		folders[folder].add(match(c))
	}
	for _, c := range candidates {
		best := folders[folderOf(c)]
		c.Features[Neighbours] = (best[0] + best[1] + best[2] - max(match(c), best[2])) / 2
		c.Features[Tested] = s.tested[int32(c.File)] * s.tested[int32(c.File)]
	}
}

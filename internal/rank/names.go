package rank

import (
	"cmp"
	"slices"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/words"
)

// A long query keeps only its most telling names.
const maxNames = 96

// A scoredName is a name of the query with its declarations.
type scoredName struct {
	*name
	hash           uint64
	declarations   []declaration
	rarity, weight float32
}

type declaration struct {
	owner int32
	chunk uint16
	mark  segment.Definition
	// qualified is how surely it is inside what the query qualifies its name with.
	qualified float32
}

// strength is how likely it is that someone who names a declaration means it.
func (d declaration) strength() float32 {
	strength := float32(0.4)
	switch d.mark.Kind() {
	case chunk.Type, chunk.Module:
		strength = 0.7
	case chunk.Function, chunk.Method, chunk.Macro:
		strength = 0.6
	default:
	}
	return strength + 0.1*(has(d.mark&segment.TopLevel)+has(d.mark&segment.Large)+has(d.mark&segment.Huge))
}

// isWanted reports whether the query is just this name.
func (s *search) isWanted(n *name) bool { return s.Query.symbol && n.text == s.Query.lastName }

// scoreNames finds where the query's names are declared.
func (s *search) scoreNames() {
	for _, n := range mostStressed(s.Query.names, func(n *name) float32 { return n.emphasis() + has(n.code) }) {
		hash := segment.DefinitionTerm([]byte(n.text))
		count := s.countChunks(hash)
		if count == 0 {
			continue
		}
		weight := 1 / sqrt(float32(count))
		if s.Query.report {
			weight *= n.emphasis()
		}
		s.names = append(s.names, scoredName{name: n, hash: hash, rarity: 1 / sqrt(float32(count)), weight: weight})
	}
	if len(s.names) > maxNames {
		slices.SortStableFunc(s.names, func(a, b scoredName) int { return cmp.Compare(b.weight, a.weight) })
		s.names = s.names[:maxNames]
	}
	for i := range s.names {
		n := &s.names[i]
		s.findDeclarations(n)
		weight := n.weight * (0.25 + 0.75*has(n.code))
		if s.Query.symbol {
			weight = 1 - 0.5*has(n.guessed)
		}
		for _, d := range n.declarations {
			tally := s.tally(d.owner)
			tally.declared = max(tally.declared, weight*d.strength())
			if s.isWanted(n.name) {
				tally.wanted = max(tally.wanted, d.strength()+4*d.qualified)
			}
		}
	}
}

func (s *search) findDeclarations(n *scoredName) {
	var scopes []list
	qualifier := wholeTerm(n.qualifier)
	if qualifier != "" {
		scopes = s.lookUp(words.Hash(qualifier))
	}
	for number, l := range s.lookUp(n.hash) {
		if len(l.rows) == 0 {
			continue
		}
		part := &s.live.Parts[number]
		rowEntries, entries := part.Segment.RowEntries(), part.Segment.Entries()
		for i, row := range l.rows {
			entry := rowEntries[row]
			d := declaration{owner: part.Owners[entry], chunk: row - entries[entry].FirstRow, mark: segment.Definition(l.marks[i])}
			if d.owner < 0 {
				continue
			}
			if scopes != nil {
				// The qualifier's own declaration may share a chunk with its member.
				if mark := scopes[number].markAt(row); mark&segment.InScope != 0 {
					d.qualified = 1
				} else if mark&segment.InName != 0 && d.mark&segment.TopLevel == 0 {
					d.qualified = 0.9
				}
			}
			if d.qualified == 0 && n.qualifier != "" && paths.Holds(s.view.Path(int(d.owner)), n.qualifier) {
				d.qualified = 0.7
			}
			if outer := s.Query.outer; d.qualified > 0 && outer != "" && s.isWanted(n.name) && !paths.Holds(s.view.Path(int(d.owner)), outer) {
				d.qualified *= 0.8
			}
			n.declarations = append(n.declarations, d)
		}
	}
}

// wholeTerm returns the term that stands for all of an identifier, if there is one.
func wholeTerm(ident string) string {
	if ident == "" {
		return ""
	}
	split, compound := splitIdentifier(ident)
	if compound == "" && len(split) > 0 {
		return split[0]
	}
	return compound
}

func (s *search) describeNames(contents []*Candidate) {
	for i := range s.names {
		n := &s.names[i]
		wanted, rarity := s.isWanted(n.name), n.rarity
		for j, d := range n.declarations {
			slot := s.files[d.owner].slot
			if slot == 0 {
				continue
			}
			c, strength := contents[slot-1], d.strength()
			f := &c.Features
			raise := func(feature Feature, value float32) { f[feature] = max(f[feature], value) }
			pull := strength * n.weight / 2
			first := j == 0 || n.declarations[j-1].owner != d.owner
			if n.guessed || !n.code {
				raise(DeclaresWord, strength*n.weight)
				pull /= 4
			} else {
				f[DeclaresRare] += has(first) * n.weight / 2
				raise(Declares, strength)
				raise(DeclaresLarge, (has(d.mark&segment.Large)+has(d.mark&segment.Huge))/2)
				raise(DeclaresTitle, strength*rarity*has(n.zones&inTitle))
				raise(DeclaresProse, strength*rarity*has(n.zones&inProse))
			}
			if kind := d.mark.Kind(); kind == chunk.Function || kind == chunk.Method {
				raise(DeclaresFunction, rarity*has(n.zones&inTitle)*(0.5+0.5*has(n.code))*(0.5+0.5*has(d.mark&segment.Large)))
			}
			if raise(Qualified, d.qualified); wanted {
				raise(DeclaresSymbol, strength)
				pull, c.qualified = 4+4*strength+8*d.qualified, max(c.qualified, d.qualified)
			}
			c.pulls = append(c.pulls, scored{int32(d.chunk), pull})
		}
	}
	for _, c := range contents {
		c.Features[DeclaresRare] = log1p(c.Features[DeclaresRare])
	}
}

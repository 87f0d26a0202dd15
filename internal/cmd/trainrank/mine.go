package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/quality"
	"github.com/merkledex/merkledex/internal/words"
)

// The kinds of query that are made here. All others are labelled.
const (
	subjectKind  = "made-subject"  // a commit's first line
	commitKind   = "made-commit"   // a whole commit message
	askingKind   = "made-asking"   // a first line, asking for the tests or documents that changed with it
	nameKind     = "made-name"     // a declared name
	fragmentKind = "made-fragment" // lines of any file
	messageKind  = "made-message"  // a string of the source, as a program would print it
)

const (
	// minedVersion changes with the rules below, since their results are cached.
	minedVersion = 3
	// maxFiles leaves out the repositories that would take most of the time.
	maxFiles = 2600
	// commitsBack is how far before the listed commit a repository is indexed.
	commitsBack = 700
	// Queries of each kind from one repository, at most.
	maxSubjects, maxCommits, maxPastes = 60, 150, 15
)

// mined returns the queries made from a repository, from the cache if it has them.
func (c *corpus) mined(repo, commit string) ([]quality.Query, error) {
	name := filepath.Join(c.cache, folderOf(repo), fmt.Sprintf("mined-%d-%s.json", minedVersion, commit))
	var queries []quality.Query
	if data, err := os.ReadFile(name); err == nil && json.Unmarshal(data, &queries) == nil {
		return queries, nil
	}
	queries, err := c.mine(repo, commit, rand.New(rand.NewPCG(1, words.Hash(repo))))
	if err != nil {
		return nil, err
	}
	data, _ := json.Marshal(queries) // strings and numbers always marshal
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	return queries, os.WriteFile(name, data, 0o600)
}

// mine asks about a repository as it was before the commits that it takes as
// queries, so that no file holds the words of its own fix.
func (c *corpus) mine(repo, commit string, random *rand.Rand) ([]quality.Query, error) {
	history, err := c.git(repo, nil, "rev-list", "--first-parent", "-n", strconv.Itoa(2*commitsBack), commit)
	if err != nil {
		return nil, err
	}
	commits := strings.Fields(history)
	p := place{repo: repo, commit: commits[len(commits)/2]}
	if listed, _, err := c.list(p); err != nil || len(listed) > maxFiles {
		return nil, err
	}
	files, err := c.files(p)
	if err != nil {
		return nil, err
	}
	v, _, err := c.view(p)
	if err != nil {
		return nil, err
	}
	log, err := c.git(repo, nil, "log", "--no-merges", "--no-renames", "--reverse", "--name-only", "--format=%x00%B%x00", p.commit+".."+commit)
	if err != nil {
		return nil, err
	}
	made := maker{place: p, counts: map[string]int{}, seen: map[string]bool{}}
	for fields := strings.Split(log, "\x00")[1:]; len(fields) >= 2; fields = fields[2:] {
		changed := strings.Split(strings.TrimSpace(fields[1]), "\n")
		made.addCommit(fields[0], changed, func(path string) bool { _, ok := v.Find(path); return ok })
	}
	var sources []source
	for file := range v.Len() {
		path, at := strings.Clone(v.Path(file)), v.Location(file)
		if structure := at.Segment.Structure(at.Entry); !structure.Generated && len(structure.Chunks) > 0 {
			sources = append(sources, source{path, chunk.Decode(files[path].Data), structure})
		}
	}
	for range min(len(sources), 20*maxPastes) {
		made.addPastes(sources[random.IntN(len(sources))], sources, random)
	}
	return made.queries, nil
}

type source struct {
	path string
	text []byte
	*chunk.File
}

// place returns the lines that hold a range of bytes.
func (s source) place(start, end int) quality.Place {
	line := func(offset int) int { return 1 + bytes.Count(s.text[:offset], []byte("\n")) }
	return quality.Place{Path: s.path, StartLine: line(start), EndLine: line(end)}
}

// A maker gathers the queries of one place.
type maker struct {
	place
	queries []quality.Query
	counts  map[string]int // by kind
	seen    map[string]bool
}

func (m *maker) add(kind string, limit int, text string, targets []quality.Place) {
	if len(targets) == 0 || m.counts[kind] >= limit || m.seen[text] {
		return
	}
	m.counts[kind]++
	m.seen[text] = true
	m.queries = append(m.queries, quality.Query{Query: text, Targets: targets, Repo: m.repo, Commit: m.commit, Kind: kind})
}

var (
	// A label such as "fix(parser):" gives the path away, as no question does.
	label   = regexp.MustCompile(`^(?:\[[^\]]*\] *|[\w./(), -]{1,30}!?: +)+| *\(#\d+\)$`)
	trailer = regexp.MustCompile(`(?mi)^[ *]*(?:[\w-]+-(?:by|id|revid|on|source-id): |reviewed by|differential revision|git-svn-id|(?:fixes|closes|resolves|refs):? +(?:#|http)|\(cherry picked).*$`)
	chore   = regexp.MustCompile(`(?i)\b(?:bump|typos?|revert|merge|release|version|lint|clippy|rubocop|format(?:ting)?|clean ?up|spelling|whitespace|warnings?|changelog|deps|upgrade|chore|style)\b`)
)

func isOwnCode(path string) bool { return paths.RoleOf(path)&^paths.Legacy == 0 }

// addCommit takes a message as a query for the one or two files of code that it changed.
func (m *maker) addCommit(message string, changed []string, indexed func(string) bool) {
	subject, body, _ := strings.Cut(strings.TrimSpace(message), "\n")
	if chore.MatchString(subject) {
		return
	}
	subject, body = label.ReplaceAllString(subject, ""), strings.TrimSpace(trailer.ReplaceAllString(body, ""))
	if len(strings.Fields(subject)) < 4 {
		return
	}
	those := func(keep func(path string) bool) (targets []quality.Place) {
		for _, path := range changed {
			if !keep(path) {
				continue
			}
			if targets = append(targets, quality.Place{Path: path}); len(targets) > 2 || !indexed(path) {
				return nil
			}
		}
		return targets
	}
	switch {
	case len(strings.Fields(body)) >= 15 && slices.ContainsFunc(changed, isOwnCode):
		m.add(commitKind, maxCommits, subject+"\n"+body, those(isOwnCode))
	case slices.ContainsFunc(changed, isOwnCode):
		m.add(subjectKind, maxSubjects, subject, those(isOwnCode))
	case slices.Contains(words.Split(subject), "test"):
		m.add(subjectKind, maxSubjects, subject, those(func(path string) bool { return paths.RoleOf(path)&paths.Test != 0 }))
	}
	_, topic, _ := strings.Cut(subject, " ") // less its verb
	for _, ask := range [...]struct {
		words string
		role  paths.Role
	}{{"tests for ", paths.Test}, {"docs about ", paths.Prose}, {"example of ", paths.Example}} {
		m.add(askingKind, 2*maxPastes, ask.words+topic, those(func(path string) bool { return paths.RoleOf(path) == ask.role }))
	}
}

var (
	literal     = regexp.MustCompile(`"([^"\n]{25,160})"`)
	placeholder = regexp.MustCompile(`%[-+#.\d]*[a-z]+\b|[$#]?\{[^{}]*\}|\\\(\w+\)|\\[nt]`)
	sentence    = regexp.MustCompile(`(?:[a-z]{2,} ){3}`)
	prefixes    = []string{"", "", "error: ", "RuntimeError: ", "12:30:45 WARN "}
	values      = []string{"42", "/srv/data/input.bin", "alice", "0x7ffe10", "None", "orders_2024", "localhost:8080", "-1"}
)

// addPastes makes from one file the queries that people copy rather than write.
func (m *maker) addPastes(s source, all []source, random *rand.Rand) {
	holding := func(text string) (found []quality.Place) {
		for _, other := range all {
			if at := bytes.Index(other.text, []byte(text)); at >= 0 {
				found = append(found, other.place(at, bytes.LastIndex(other.text, []byte(text))+len(text)))
			}
		}
		return found
	}
	c := s.Chunks[random.IntN(len(s.Chunks))]
	lines := strings.Split(string(s.text[c.Start:c.End]), "\n")
	first := random.IntN(len(lines))
	fragment := strings.TrimSpace(strings.Join(lines[first:min(first+1+random.IntN(2)*random.IntN(6), len(lines))], "\n"))
	if n := len(words.Split(fragment)); n >= 5 && n < 200 && m.counts[fragmentKind] < 2*maxPastes {
		if found := holding(fragment); len(found) == 1 {
			m.add(fragmentKind, 2*maxPastes, fragment, found)
		}
	}
	if !isOwnCode(s.path) {
		return
	}
	if literals := literal.FindAllSubmatch(s.text, -1); len(literals) > 0 && m.counts[messageKind] < maxPastes {
		if format := string(literals[random.IntN(len(literals))][1]); sentence.MatchString(format) && (placeholder.MatchString(format) || random.IntN(3) == 0) {
			message := prefixes[random.IntN(len(prefixes))] + placeholder.ReplaceAllStringFunc(format, func(string) string {
				if random.IntN(3) > 0 {
					return values[random.IntN(len(values))]
				}
				_, misleading := paths.Subject(all[random.IntN(len(all))].path)
				return misleading
			})
			m.add(messageKind, maxPastes, message, slices.DeleteFunc(holding(format), func(p quality.Place) bool { return !isOwnCode(p.Path) }))
		}
	}
	if len(s.Symbols) > 0 && m.counts[nameKind] < maxPastes {
		m.addName(s, s.Symbols[random.IntN(len(s.Symbols))], all, random)
	}
}

// addName takes a name, qualified half of the time, as a query for its largest declaration.
func (m *maker) addName(s source, symbol chunk.Symbol, all []source, random *rand.Rand) {
	name := s.text[symbol.Name.Start:symbol.Name.End]
	if symbol.Kind == chunk.Section || symbol.Kind == chunk.Variable || !bytes.Equal(words.LastIdentifier(name), name) {
		return
	}
	query := string(name)
	if scope := words.LastIdentifier(s.text[symbol.Scope.Start:symbol.Scope.End]); len(scope) > 0 && random.IntN(2) == 0 {
		query = string(scope) + "." + query
	}
	for _, other := range all {
		if other.path != s.path && isOwnCode(other.path) && slices.ContainsFunc(other.Symbols, func(o chunk.Symbol) bool {
			return o.End-o.Start > symbol.End-symbol.Start && bytes.Equal(other.text[o.Name.Start:o.Name.End], name)
		}) {
			return
		}
	}
	m.add(nameKind, maxPastes, query, []quality.Place{s.place(symbol.Name.Start, symbol.Name.End)})
}

package mcpserver

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/snippet"
)

// historyPatience is how long a call waits for commits to be read. The reading goes
// on after that, and the call answers from the newest.
const historyPatience = 5 * time.Second

type historyInput struct {
	Query string `json:"query" jsonschema:"What the change was about, or a name that it added or removed"`
	scope
	paging
}

type historyOutput struct {
	Commits    []commit                  `json:"commits"`
	NextOffset int                       `json:"next_offset,omitempty"`
	Coverage   merkledex.HistoryCoverage `json:"coverage"`
	Reading    bool                      `json:"reading,omitempty" jsonschema:"More commits are being read"`
}

type commit struct {
	ID        string             `json:"commit"`
	Date      string             `json:"date"`
	Author    string             `json:"author"`
	Subject   string             `json:"subject"`
	Body      string             `json:"body,omitempty" jsonschema:"The most relevant lines"`
	Paths     []string           `json:"paths,omitempty"`
	MorePaths int                `json:"more_paths,omitempty"`
	Changes   []merkledex.Change `json:"changes,omitempty"`
}

// A historyUpdate is one run of [merkledex.Index.UpdateHistory].
type historyUpdate struct {
	done chan struct{}
	err  error
}

// updateHistory joins the update of a member's history, or starts one.
func (s *server) updateHistory(m merkledex.Member) *historyUpdate {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u := s.reading[m.Label]; u != nil {
		return u
	}
	u := &historyUpdate{done: make(chan struct{})}
	s.reading[m.Label] = u
	s.background.Go(func() {
		defer close(u.done)
		_, u.err = m.Index.UpdateHistory(s.lifetime)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.reading, m.Label)
	})
	return u
}

func (s *server) history(ctx context.Context, in historyInput) (out historyOutput, err error) {
	const limit, idDigits, bodyLines, pathsShown = 5, 12, 4, 8
	q, err := s.query(in.scope, in.paging, limit)
	if err != nil {
		return out, err
	}
	m, err := s.member(q.label)
	if err != nil {
		return out, err
	}
	if strings.TrimSpace(in.Query) == "" {
		return out, merkledex.ErrEmptyQuery
	}
	update := s.updateHistory(m)
	select {
	case <-update.done:
		err = update.err
	case <-time.After(historyPatience):
		out.Reading = true
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return out, err
	}
	found, err := m.Index.History(ctx, in.Query, merkledex.HistoryOptions{Filter: q.filter, Limit: q.page.Offset + q.page.Limit + 1, NoUpdate: true})
	matcher := snippet.NewMatcher(in.Query)
	out.Coverage = found.Coverage
	out.Commits, out.NextOffset = fill(from(found.Commits, q.page), false, q.page, func(c merkledex.Commit) (commit, int) {
		body, _ := bestLines(matcher, c.Body, "", bodyLines)
		paths := c.Paths[:min(len(c.Paths), pathsShown)]
		size := len(body) + len(strings.Join(paths, ", "))
		for i, change := range c.Changes {
			c.Changes[i].Text, _ = bestLines(matcher, change.Text, "", len(change.Text))
			size += len(change.Path) + len(c.Changes[i].Text)
		}
		subject := snippet.Around(c.Subject, 0, maxLineBytes)
		return commit{c.ID[:idDigits], c.Time.Format(time.DateOnly), c.Author, subject, body, paths, len(c.Paths) - len(paths), c.Changes}, size + len(subject)
	})
	return out, err
}

func (out historyOutput) blind() bool { return out.Reading && out.Coverage.Commits == 0 }

func (out historyOutput) text(p *page) {
	indented := func(text string) {
		for line := range strings.Lines(text) {
			p.line("  ", strings.TrimRight(line, "\r\n"))
		}
	}
	for _, c := range out.Commits {
		p.line(c.ID, " ", c.Date, " ", c.Author, ": ", c.Subject)
		if indented(c.Body); c.MorePaths > 0 {
			p.line("changed: ", strings.Join(c.Paths, ", "), fmt.Sprintf(" and %d more", c.MorePaths))
		} else if len(c.Paths) > 0 {
			p.line("changed: ", strings.Join(c.Paths, ", "))
		}
		for _, change := range c.Changes {
			p.line(change.Path)
			indented(change.Text)
		}
		p.line()
	}
	p.next(len(out.Commits), out.NextOffset)
	if c := out.Coverage; out.Reading {
		fmt.Fprintf(p, "Partial: searched %d commits, and the rest are still being read. Ask again soon for those.", c.Commits)
	} else {
		fmt.Fprintf(p, "Searched all %d commits, as far as their %s.", c.Commits, c.Detail)
	}
}

package merkledex

import (
	"context"
	"slices"
	"sync"

	"github.com/merkledex/merkledex/internal/indexer"
)

// An Event says what has happened since the last one. At least one field is set.
type Event struct {
	// Progress is how far the running update is.
	Progress *Progress
	// Changed lists, in order, the files that were added, changed or removed.
	// Searches already see them so.
	Changed []string
	// Err is the latest failure of [Index.Watch], which will try again.
	Err error
}

// Progress counts the files that an update has read, of those that it must.
type Progress struct {
	// Draft is set while files are only being outlined.
	Draft             bool
	Files, TotalFiles int
	Bytes, TotalBytes int64
}

// Subscribe returns a channel of events, which is closed when ctx ends or the
// index is closed. A slow reader never holds up the index and misses no change:
// events that wait are merged.
func (ix *Index) Subscribe(ctx context.Context) <-chan Event {
	events := make(chan Event, 1)
	b := &ix.events
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		close(events)
		return events
	}
	if b.subscribers == nil {
		b.subscribers = map[chan Event]func() bool{}
	}
	b.subscribers[events] = context.AfterFunc(ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.drop(events)
	})
	return events
}

// A broker is the only sender on its channels, so it can take back an event that
// has not been read and send a merged one without blocking.
type broker struct {
	mu          sync.Mutex
	subscribers map[chan Event]func() bool // each with what stops its wait for the context
	closed      bool
}

func (b *broker) progress(p indexer.Progress) {
	b.send(func(e *Event) { e.Progress = new(Progress(p)) })
}

func (b *broker) failed(err error) { b.send(func(e *Event) { e.Err = err }) }

func (b *broker) changed(paths []string) {
	b.send(func(e *Event) {
		e.Changed = append(e.Changed, paths...)
		slices.Sort(e.Changed)
		e.Changed = slices.Compact(e.Changed)
	})
}

func (b *broker) send(add func(*Event)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for events := range b.subscribers {
		var event Event
		select {
		case event = <-events:
		default:
		}
		add(&event)
		events <- event
	}
}

func (b *broker) drop(events chan Event) {
	if stop, ok := b.subscribers[events]; ok {
		stop()
		delete(b.subscribers, events)
		close(events)
	}
}

func (b *broker) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	for events := range b.subscribers {
		b.drop(events)
	}
}

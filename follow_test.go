package merkledex

import (
	"testing"
	"time"

	"github.com/merkledex/merkledex/internal/store"
)

func TestFollow(t *testing.T) {
	f := newFixture(t, "a.txt", "walrus")
	ix := f.open()
	<-ix.Follow(t.Context(), WatchOptions{})
	f.wantFirst(ix, "walrus", "a.txt")
	f.write("b.txt", "otter")
	f.wantFirst(ix, "otter", "b.txt")
}

// A follower that finds another at work answers from a part, and takes the rest from it.
func TestFollowWaitsForAnotherBuilder(t *testing.T) {
	f := newFixture(t, "a.txt", "walrus")
	state, err := store.Open(f.home, 0)
	f.check(err)
	ix := f.open()
	release, err := state.Workspace(ix.Root()).Lock(t.Context(), true)
	f.check(err)
	ix.Pause() // so that its own draft runs out of time, as a large one does
	<-ix.Follow(t.Context(), WatchOptions{})
	time.Sleep(200 * time.Millisecond)
	ix.Resume()
	time.Sleep(100 * time.Millisecond)
	if status := f.status(ix); status.Watching || status.Files > 0 {
		t.Fatalf("it did not wait: %+v", status)
	}
	events := ix.Subscribe(t.Context())
	release()
	<-events
	for !f.status(ix).Watching {
		time.Sleep(time.Millisecond)
	}
	f.wantFirst(ix, "walrus", "a.txt")
}

package sync

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync/internal/idset"
)

var seeds = flag.Uint64("seeds", 30, "how many simulations to run")

// A simulation has devices that edit and sync, and collectors that collect, all at
// once on a fake clock, while the network, the replicas and the bucket fail. The
// seed draws the edits, delays and faults. The Go scheduler and the random names
// of packs add some variation of their own.
type simulation struct {
	*cluster
	pool    []string
	rngMu   sync.Mutex
	rng     *rand.Rand
	healthy atomic.Bool
}

func TestSimulation(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			o := HandlerOptions{Freshness: time.Duration(1+seed%3*20) * time.Second, Retention: time.Duration(1+seed%2*60) * time.Second, ViewTTL: time.Minute, LoanTTL: time.Minute}
			if seed%5 == 0 {
				o.CacheBytes = 20_000
			}
			inCluster(t, o, func(t *testing.T, c *cluster) {
				s := &simulation{cluster: c, pool: files("pool", 120), rng: rand.New(rand.NewPCG(seed, 0))}
				s.run(t)
			})
		})
	}
}

func (s *simulation) intN(n int) int {
	s.rngMu.Lock()
	defer s.rngMu.Unlock()
	return s.rng.IntN(n)
}

func (s *simulation) fault(oneIn int) bool { return !s.healthy.Load() && s.intN(oneIn) == 0 }

func (s *simulation) upTo(limit time.Duration) time.Duration {
	return time.Duration(s.intN(int(limit)))
}

func (s *simulation) run(t *testing.T) {
	s.store.hook = func(string, string) error {
		if time.Sleep(s.upTo(100 * time.Millisecond)); s.fault(40) {
			return errInjected
		}
		return nil
	}
	s.intercept = func(_ *http.Request, serve func() *http.Response) (*http.Response, error) {
		if s.fault(15) {
			return nil, errInjected
		}
		reply := serve()
		if s.fault(20) { // a duplicate
			reply.Body.Close()
			reply = serve()
		}
		if s.fault(8) {
			reply.Body.Close()
			return status(http.StatusBadGateway), nil
		}
		return reply, nil
	}
	var actors sync.WaitGroup
	repeat := func(times int, pause time.Duration, act func()) {
		actors.Go(func() {
			for range times {
				time.Sleep(s.upTo(pause))
				act()
			}
		})
	}
	devices := make([]*device, 4)
	for i := range devices {
		devices[i] = s.device(fmt.Sprint("team/", i%3), slices.Clone(s.pool[i*10:][:50]))
		repeat(30, 10*time.Second, func() { s.work(t.Context(), devices[i]) })
	}
	for i := range s.replicas {
		repeat(10, 30*time.Second, func() {
			ctx, cancel := context.WithTimeout(t.Context(), s.upTo(5*time.Second))
			defer cancel()
			_, _ = s.replicas[i].Load().Collect(ctx)
		})
	}
	backup := s.store.snapshot()
	repeat(20, 15*time.Second, func() { backup = s.vandalise(t.Context(), backup) })
	actors.Wait()
	s.healthy.Store(true)
	s.check(t, devices)
}

// work edits a workspace and syncs it, in a process that may be killed.
func (s *simulation) work(ctx context.Context, d *device) {
	for range s.intN(3) * s.intN(20) {
		d.files[s.intN(len(d.files))] = s.pool[s.intN(len(s.pool))]
	}
	if s.fault(15) {
		clear(d.index)
	}
	if s.fault(25) {
		d.options.State = nil
	}
	if s.fault(5) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.upTo(time.Second))
		defer cancel()
		defer func(state []byte) { d.options.State = state }(d.options.State)
	}
	if _, _, err := d.trySync(ctx); err == nil && s.intN(4) == 0 {
		_, _ = d.search(ctx, d.files[0], 1)
	}
}

func (s *simulation) vandalise(ctx context.Context, backup map[string][]byte) map[string][]byte {
	objects, names := s.store.snapshot(), s.store.names("")
	if len(names) == 0 {
		return backup
	}
	name := names[s.intN(len(names))]
	switch data := objects[name]; s.intN(8) {
	case 0, 1:
		s.store.set(name, nil)
	case 2:
		s.store.set(name, data[:len(data)/2])
	case 3, 4:
		s.restart(s.intN(2))
	case 5:
		uploadMisfit(ctx, s.cluster, s.pool[s.intN(len(s.pool))])
	case 6:
		return objects
	case 7:
		for _, name := range slices.Concat(names, (&memStore{objects: backup}).names("")) {
			s.store.set(name, backup[name])
		}
	}
	return backup
}

func (s *simulation) check(t *testing.T, devices []*device) {
	time.Sleep(5 * time.Hour) // for whatever the faults got parked
	for _, d := range devices {
		if _, pushed := d.sync(t); len(pushed.Uncommitted) > 0 {
			t.Errorf("%d ids are uncommitted", len(pushed.Uncommitted))
		}
		d.download(t)
		d.sync(t)
	}
	// One last loss, which only an unchanged sync is there to notice.
	packs := s.store.names(packsFolder)
	s.store.set(packs[s.intN(len(packs))], nil)
	time.Sleep(s.options.Freshness)
	for _, d := range devices {
		d.sync(t)
	}
	for _, d := range devices {
		// Misfits stay until somebody rejects them, as this newcomer does.
		newcomer := s.device("team/new", d.files)
		fetched, _ := newcomer.sync(t)
		equal(t, "absent from the server", fetched.Absent, 0)
		d.sync(t)
	}
	for _, d := range devices {
		d.sync(t)
	}
	s.collect()
	for _, d := range devices {
		equal(t, "fetched", s.device("team/new", d.files).download(t), Fetched{Accepted: len(d.files)})
		var ids []crypto.ID
		for _, secret := range d.secrets(d.files) {
			ids = append(ids, secret.ID())
		}
		state, _ := decodeState(d.options.State)
		owner := &call{Event: Event{Principal: must(testAuth(&http.Request{Header: http.Header{"Authorization": {"Bearer " + d.options.Token}}}))}}
		equal(t, "error", owner.address(state.namespace[:], state.view[:]), nil)
		_, stored, err := s.replicas[0].Load().readView(t.Context(), owner.name.object(), true)
		if err != nil || !slices.Equal(stored, idset.Of(ids)) {
			t.Errorf("the stored view differs from the workspace: %v", err)
		}
		s.traffic()
		d.sync(t)
		methods, _ := s.traffic()
		equal(t, "a last sync", methods, "Sync")
		found, err := d.search(t.Context(), d.files[0], 1)
		if err != nil || found.Unsearched != 0 || len(found.Hits) != 1 || found.Hits[0].ID != d.secrets(d.files)[0].ID() {
			t.Errorf("found %+v, %v", found, err)
		}
	}
}

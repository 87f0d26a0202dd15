package sync

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/merkledex/merkledex/crypto"
)

// inCluster runs a test on a fake clock.
func inCluster(t *testing.T, o HandlerOptions, test func(*testing.T, *cluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newCluster(t, o)) })
}

func status(code int) *http.Response {
	return &http.Response{StatusCode: code, Status: http.StatusText(code), Body: io.NopCloser(strings.NewReader("<html>"))}
}

func TestSyncCostsWhatChanged(t *testing.T) {
	inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
		ann := c.device("team/ann", files("main", 50_000))
		_, pushed := ann.sync(t)
		equal(t, "first upload", pushed.Uploaded, 50_000)

		for _, wait := range []time.Duration{0, 0, time.Minute, DefaultViewTTL} {
			time.Sleep(wait)
			c.traffic()
			listed := ann.listed
			ann.sync(t)
			methods, size := c.traffic()
			if methods != "Sync" || size > 600 || ann.listed != listed {
				t.Errorf("an unchanged sync made %q of %d bytes, and listed %d times", methods, size, ann.listed-listed)
			}
		}

		ann.files[7] = "edited\n"
		_, pushed = ann.sync(t)
		if methods, size := c.traffic(); methods != "Fetch Sync" || pushed.Uploaded != 1 || size-pushed.Bytes > 1500 {
			t.Errorf("an edit made %q of %d bytes, for %+v", methods, size, pushed)
		}
		// The same, where the entry was made without asking the server.
		ann.files[8], ann.index["offline\n"] = "offline\n", embed("offline\n")
		_, pushed = ann.sync(t)
		if methods, size := c.traffic(); methods != "Sync Upload" || pushed.Uploaded != 1 || size-pushed.Bytes > 1500 {
			t.Errorf("an edit made %q of %d bytes, for %+v", methods, size, pushed)
		}

		// Old state means a descent, which sends two branches and not the whole view.
		old := ann.options.State
		ann.files[9] = "again\n"
		ann.sync(t)
		ann.options.State, ann.files[9] = old, "edited\n"
		time.Sleep(DefaultFreshness)
		c.traffic()
		ann.sync(t)
		if methods, size := c.traffic(); methods != "Sync Sync" || size > 20_000 {
			t.Errorf("old state made %q of %d bytes", methods, size)
		}

		for _, name := range c.store.names(packsFolder) {
			c.store.set(name, nil)
		}
		time.Sleep(DefaultFreshness)
		_, pushed = ann.sync(t)
		equal(t, "refill of more than one reply lists", pushed.Uploaded, 49_999)
	})
}

func TestTeammateEmbedsNothing(t *testing.T) {
	inCluster(t, HandlerOptions{Freshness: time.Hour}, func(t *testing.T, c *cluster) {
		contents := append(files("main", 3000), "", "twice\n", "twice\n")
		for i := range 8 { // more than one reply holds
			contents = append(contents, strings.Repeat("x\n", 12_000+i))
		}
		c.device("team/ann", contents).sync(t)
		bob := c.device("team/bob", contents)
		equal(t, "fetched", bob.download(t), Fetched{Accepted: len(contents)})
		_, pushed := bob.sync(t)
		equal(t, "embedded, produced and uploaded", bob.embedded+bob.produced+pushed.Uploaded, 0)
	})
}

func TestRotationEmbedsNothing(t *testing.T) {
	inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
		ann := c.device("team/ann", files("main", 100))
		ann.sync(t)
		ann.run(func(client *Client) { equal(t, "error", client.DeleteView(t.Context()), nil) })
		old := c.key
		c.key = crypto.NewKey()
		ann.key = c.key
		ann.sync(t)
		equal(t, "embedded", ann.embedded, 100)
		equal(t, "fetched", c.device("team/bob", ann.files).download(t), Fetched{Accepted: 100})
		time.Sleep(DefaultRetention + time.Hour)
		c.collect()
		equal(t, "objects of the old key", len(c.store.names(old.Namespace().String())), 0)
	})
}

func TestReadOnlyAndBadTokens(t *testing.T) {
	inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
		c.device("team/ann", files("main", 10)).sync(t)
		before := len(c.store.snapshot())
		reader := c.device("team/reader", files("main", 12))
		fetched, _, err := reader.trySync(t.Context())
		equal(t, "fetched", fetched, Fetched{Accepted: 10, Absent: 2})
		wantError(t, err, ErrReadOnly)
		equal(t, "produced", reader.produced, 0)
		reader.run(func(client *Client) { wantError(t, client.DeleteView(t.Context()), ErrReadOnly) })
		for _, token := range []string{"", "unknown", "../x", "Team/ann"} {
			_, _, err := c.device(token, files("main", 1)).trySync(t.Context())
			wantError(t, err, ErrUnauthenticated)
		}
		equal(t, "objects", len(c.store.snapshot()), before)
	})
}

func TestNamedViewNeedsNoState(t *testing.T) {
	inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
		for n := range 3 {
			job := c.device("team/ci", files("main", 10+n))
			job.options.ViewName = "main"
			job.sync(t)
		}
		equal(t, "views", len(c.store.names(viewsFolder)), 1)
	})
}

func TestBadEntriesAreRejectedAndRepaired(t *testing.T) {
	for name, spoil := range map[string]func(entries [][]byte){
		"altered": func(e [][]byte) { e[0][100]++; e[1][len(e[1])-1]++ },
		"junk":    func(e [][]byte) { clear(e[0]); clear(e[1]) },
		"swapped": func(e [][]byte) { first := slices.Clone(e[0]); copy(e[0], e[1]); copy(e[1], first) },
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
				contents := files("main", 10)
				c.device("team/ann", contents).sync(t)
				c.store.editEntries(spoil)
				c.restart(0, 1)
				bob := c.device("team/bob", contents)
				equal(t, "fetched", bob.download(t), Fetched{Accepted: 8, Rejected: 2})
				_, pushed := bob.sync(t) // in another process than the one that rejected them
				equal(t, "repaired", pushed.Uploaded, 2)
				equal(t, "fetched after the repair", c.device("team/cat", contents).download(t), Fetched{Accepted: 10})
			})
		})
	}
}

func TestJunkCannotHideAGoodEntryForLong(t *testing.T) {
	inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
		contents := files("main", 1)
		c.device("team/ann", contents).sync(t)
		for junk := 1; junk <= maxCandidates; junk++ {
			time.Sleep(DefaultFreshness)
			uploadMisfit(t.Context(), c, contents[0])
			time.Sleep(DefaultFreshness)
			want := Fetched{Accepted: 1}
			if junk == maxCandidates {
				want = Fetched{Rejected: 1}
			}
			equal(t, "fetched", c.device("team/bob", contents).download(t), want)
		}
		c.device("team/bob", contents).sync(t)
		equal(t, "fetched after the repair", c.device("team/cat", contents).download(t), Fetched{Accepted: 1})
	})
}

// uploadMisfit plays a faulty teammate, whose entry opens but does not fit the file.
func uploadMisfit(ctx context.Context, c *cluster, content string) {
	d := c.device("team/faulty", []string{content})
	d.index[content] = embed(content + "one more line\n")
	d.run(func(client *Client) {
		_, _ = client.Fetch(ctx, d.secrets(d.files), func(int, *Entry) bool { return false })
		_, _ = client.Push(ctx, d.view())
		_ = client.DeleteView(ctx)
	})
}

func TestDamagedObjectsAreReplaced(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"lost":    func([]byte) []byte { return nil },
		"emptied": func([]byte) []byte { return []byte{} },
		"cut":     func(data []byte) []byte { return data[:len(data)-1] },
		"zeroed":  func(data []byte) []byte { return make([]byte, len(data)) },
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
				ann := c.device("team/ann", files("main", 50))
				ann.sync(t)
				for name, data := range c.store.snapshot() {
					c.store.set(name, damage(data))
				}
				c.restart(0, 1)
				_, pushed := ann.sync(t)
				equal(t, "refilled", pushed.Uploaded, 50)
				time.Sleep(DefaultRetention + time.Hour)
				c.collect()
				equal(t, "objects", len(c.store.snapshot()), 2)
				equal(t, "fetched", c.device("team/bob", ann.files).download(t), Fetched{Accepted: 50})
			})
		})
	}
}

func TestWhatCannotCommitIsNotUploadedAgainAndAgain(t *testing.T) {
	big := strings.Repeat("line\n", 15_000)
	refuseLarge := func(code int) func(*cluster, *device) {
		return func(c *cluster, _ *device) {
			c.intercept = func(r *http.Request, serve func() *http.Response) (*http.Response, error) {
				if r.ContentLength > 1_000_000 {
					return status(code), nil
				}
				return serve(), nil
			}
		}
	}
	for name, obstruct := range map[string]func(*cluster, *device){
		"server refuses": func(c *cluster, _ *device) { c.options.MaxEntryBytes = 100_000; c.restart(0, 1) },
		"proxy refuses":  refuseLarge(http.StatusRequestEntityTooLarge),
		"proxy fails":    refuseLarge(http.StatusBadGateway),
		"over the limit": func(_ *cluster, d *device) {
			d.index[big] = &Entry{Dimensions: 1, Structure: make([]byte, MaxEntryBytes)}
		},
		"bucket loses it": func(c *cluster, _ *device) {
			c.store.hook = func(op, name string) error {
				if op == "written" && len(c.store.snapshot()[name]) > 100_000 {
					c.store.set(name, nil)
				}
				return nil
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
				ann := c.device("team/ann", files("main", 5))
				ann.sync(t)
				ann.files, ann.produced = append(ann.files, big), 0
				obstruct(c, ann)
				for range 24 * 20 { // a day of syncs
					_, _, _ = ann.trySync(t.Context())
					time.Sleep(3 * time.Minute)
				}
				if ann.embedded > 6 || ann.produced > 7 {
					t.Errorf("embedded %d files and produced %d entries", ann.embedded, ann.produced)
				}
				c.traffic()
				_, pushed := ann.sync(t)
				if methods, _ := c.traffic(); methods != "Sync" || !slices.Equal(pushed.Uncommitted, []crypto.ID{ann.secrets(ann.files)[5].ID()}) {
					t.Errorf("a sync made %q, for %+v", methods, pushed)
				}

				c.intercept, c.store.hook, c.options, ann.index[big] = nil, nil, HandlerOptions{}, embed(big)
				c.restart(0, 1)
				time.Sleep(3 * 24 * time.Hour)
				ann.sync(t)
				equal(t, "fetched once it can commit", c.device("team/bob", ann.files).download(t), Fetched{Accepted: 6})
			})
		})
	}
}

func TestOneUnproducibleEntryHoldsUpNothing(t *testing.T) {
	inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
		ann := c.device("team/ann", files("main", 3))
		ann.index[ann.files[0]], ann.index[ann.files[2]] = embed(ann.files[0]), embed(ann.files[2])
		for _, want := range []int{2, 0} {
			ann.run(func(client *Client) {
				pushed := must(client.Push(t.Context(), ann.view()))
				equal(t, "uploaded and uncommitted", [2]int{pushed.Uploaded, len(pushed.Uncommitted)}, [2]int{want, 1})
			})
		}
		equal(t, "produced", ann.produced, 3)
	})
}

func TestUploadsFitAProxysLimitAndResume(t *testing.T) {
	inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
		var passed atomic.Int64
		c.intercept = func(r *http.Request, serve func() *http.Response) (*http.Response, error) {
			if r.ContentLength > 100_000 {
				return status(http.StatusRequestEntityTooLarge), nil
			}
			if strings.HasSuffix(r.URL.Path, "Upload") && passed.Add(1) > 2 {
				return nil, errInjected
			}
			return serve(), nil
		}
		ann := c.device("team/ann", files("main", 500))
		_, first, err := ann.trySync(t.Context())
		wantError(t, err, ErrUnavailable)
		passed.Store(-1000)
		_, second := ann.sync(t)
		equal(t, "uploaded before and after", [2]int{first.Uploaded, second.Uploaded}, [2]int{250, 250})
	})
}

func TestQuota(t *testing.T) {
	inCluster(t, HandlerOptions{QuotaBytes: 50_000}, func(t *testing.T, c *cluster) {
		ann := c.device("team/ann", files("main", 1))
		ann.sync(t)
		ann.files = files("main", 100)
		ann.sync(t)
		time.Sleep(usageFreshness)
		ann.files = files("other", 10)
		for range 5 {
			_, _, err := ann.trySync(t.Context())
			wantError(t, err, ErrQuota)
		}
		equal(t, "produced", ann.produced, 110)
		c.device("others/bob", files("main", 10)).sync(t)

		time.Sleep(DefaultRetention + time.Hour)
		c.collect()
		_, pushed := ann.sync(t)
		equal(t, "uploaded once there is room", pushed.Uploaded, 10)
	})
}

func TestColdReplicaReadsEachObjectOnce(t *testing.T) {
	inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
		ann := c.device("team/ann", files("main", 2000))
		ann.sync(t)
		c.restart(0)
		c.replicas[1].Store(c.replicas[0].Load())
		var mu sync.Mutex
		reads := map[string]int{}
		c.store.hook = func(_, name string) error {
			time.Sleep(20 * time.Millisecond)
			mu.Lock()
			defer mu.Unlock()
			reads[name]++
			return nil
		}
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() { equal(t, "fetched", c.device("team/bob", ann.files).download(t), Fetched{Accepted: 2000}) })
			callers.Go(func() { must(must(NewClient(ann.server, ann.key, ann.options)).Push(t.Context(), ann.view())) })
		}
		callers.Wait()
		equal(t, "objects read, and one listing", len(reads), len(c.store.snapshot())+1)
		for name, n := range reads {
			equal(t, name, n, 1)
		}
	})
}

func TestCollect(t *testing.T) {
	inCluster(t, HandlerOptions{Freshness: time.Hour}, func(t *testing.T, c *cluster) {
		ann, gone := c.device("team/ann", nil), c.device("team/gone", files("branch", 20))
		gone.sync(t)
		for n := range 10 {
			ann.files = files("main", n+1)
			ann.sync(t)
		}
		ann.files = ann.files[2:]
		ann.sync(t)
		newer := rootFolder + "team/" + c.key.Namespace().String() + "/packs/00000000-" + strings.Repeat("0", 32) + "-1"
		c.store.set(newer, []byte("MDXP\x02\x00\x00\x00 a later format"))
		everything := append(files("main", 10), gone.files...)
		available := func() int { return c.device("team/bob", everything).download(t).Accepted }

		done := c.collect()
		equal(t, "packs merged", [2]int{done.PacksDeleted, done.PacksWritten}, [2]int{11, 1})
		equal(t, "available at first", available(), 30)
		equal(t, "a second run", c.collect(), Collected{Namespaces: 1})
		for day := 1; day <= 40; day++ {
			time.Sleep(24 * time.Hour)
			ann.sync(t)
			if c.collect(); day == 30 {
				equal(t, "available while both views live", available(), 28)
			}
		}
		time.Sleep(time.Hour)
		equal(t, "available once one is abandoned", available(), 8)
		equal(t, "views", len(c.store.names(viewsFolder)), 1)
		equal(t, "kept the pack of a later format", len(c.store.names(newer)), 1)
		equal(t, "produced", ann.produced, 10)
	})
}

func TestInterruptedCollectionLosesNothing(t *testing.T) {
	for failAt, finished := int64(1), false; !finished; failAt++ {
		inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
			ann := c.device("team/ann", nil)
			for n := range 3 {
				ann.files = files("main", n+1)
				ann.sync(t)
			}
			time.Sleep(DefaultRetention + time.Hour)
			var operations atomic.Int64
			c.store.hook = func(string, string) error {
				if operations.Add(1) == failAt {
					return errInjected
				}
				return nil
			}
			_, err := c.replicas[0].Load().Collect(t.Context())
			if finished = operations.Load() < failAt; finished == errors.Is(err, errInjected) {
				t.Errorf("failing operation %d gave %v", failAt, err)
			}
			synctest.Wait()
			c.store.hook = nil
			c.collect()
			equal(t, "packs", len(c.store.names(packsFolder)), 1)
			equal(t, "fetched", c.device("team/bob", ann.files).download(t), Fetched{Accepted: 3})
		})
	}
}

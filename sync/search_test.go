package sync

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// wantFirst checks that a search for a file's first line finds it.
func wantFirst(t *testing.T, d *device, content string) Found {
	t.Helper()
	found, err := d.search(t.Context(), content, 3)
	if err != nil || len(found.Hits) == 0 {
		t.Fatalf("found %+v, %v", found, err)
	}
	if h := found.Hits[0]; h.ID != d.secrets([]string{content})[0].ID() || h.Chunk != 0 || h.Range != embed(content).Chunks[0] || h.Score < 0.99 {
		t.Errorf("the best hit for %q is %+v", content, h)
	}
	return found
}

// wantOnlyOwn checks that a search reaches the device's chunks and no others.
func wantOnlyOwn(t *testing.T, d *device, query string) {
	t.Helper()
	chunks := 0
	for _, content := range slices.Compact(slices.Sorted(slices.Values(d.files))) {
		chunks += strings.Count(content, "\n")
	}
	found, err := d.search(t.Context(), query, MaxHits) // which fails on a foreign id
	if err != nil || len(found.Hits) != chunks || found.Unsearched != 0 {
		t.Errorf("found %d of %d chunks, with %d unsearched: %v", len(found.Hits), chunks, found.Unsearched, err)
	}
}

func TestEachBranchSeesOnlyItsOwn(t *testing.T) {
	inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
		// One token, so that nothing but the views keeps them apart.
		ann := c.device("team/shared", append(files("main", 50), "only on a\n"))
		bob := c.device("team/shared", append(files("main", 50), "only on b\n"))
		ann.sync(t)
		bob.sync(t)
		for range 3 {
			wantFirst(t, ann, "only on a\n")
			wantOnlyOwn(t, ann, "only on b\n")
			wantOnlyOwn(t, bob, "only on a\n")
		}
	})
}

func TestKeysAreLentOnceAndExpire(t *testing.T) {
	inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
		ann := c.device("team/ann", files("main", 500))
		ann.sync(t)
		searchCosts := func(want string, from, to int) {
			t.Helper()
			c.traffic()
			wantFirst(t, ann, ann.files[0])
			if methods, size := c.traffic(); methods != want || size < from || size > to {
				t.Errorf("a search made %q of %d bytes", methods, size)
			}
		}
		searchCosts("Search Search", 24_000, 26_000)
		c.turn.Add(1)
		searchCosts("Search", 0, 1000)
		searchCosts("Search Search", 24_000, 26_000) // the first replica, then the second again
		c.replicas[0].Store(c.replicas[1].Load())
		wantFirst(t, ann, ann.files[0])

		removed := ann.files[0]
		ann.files[0] = "edited\n"
		ann.sync(t)
		searchCosts("Search Search", 0, 2000)
		wantOnlyOwn(t, ann, removed)

		time.Sleep(DefaultLoanTTL)
		synctest.Wait()
		searchCosts("Search Search", 24_000, 26_000)
	})
}

func TestSearchPushesAndReportsGaps(t *testing.T) {
	inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
		ann := c.device("team/ann", files("main", 10))
		ann.download(t)
		wantFirst(t, ann, ann.files[3])
		c.store.editEntries(func(entries [][]byte) { clear(entries[0]) })
		c.store.set(c.store.names(viewsFolder)[0], nil)
		c.restart(0, 1)
		equal(t, "unsearched", wantFirst(t, ann, ann.files[3]).Unsearched, 1)
		c.device("team/bob", ann.files).sync(t)
		time.Sleep(DefaultFreshness)
		for range 2 {
			wantOnlyOwn(t, ann, ann.files[0])
		}
	})
}

func TestSearchOutlastsAReplicaThatRemembersALostView(t *testing.T) {
	inCluster(t, HandlerOptions{Freshness: time.Hour}, func(t *testing.T, c *cluster) {
		ann := c.device("team/ann", files("main", 10))
		for range 3 {
			ann.sync(t)
		}
		c.store.set(c.store.names(viewsFolder)[0], nil)
		c.restart(0)
		c.intercept = func(r *http.Request, serve func() *http.Response) (*http.Response, error) {
			if c.turn.Store(0); strings.HasSuffix(r.URL.Path, "Search") {
				c.turn.Store(1)
			}
			return serve(), nil
		}
		wantFirst(t, ann, ann.files[0])
	})
}

func TestSearchRefusals(t *testing.T) {
	for want, test := range map[string]struct {
		loanBytes     int64
		dimensions, k int
	}{
		"does not search":            {-1, testDimensions, 1},
		"needs more than the 9000":   {9000, testDimensions, 1},
		"wrong number of dimensions": {0, 3, 1},
		"1 to 1000 hits":             {0, testDimensions, 0},
	} {
		inCluster(t, HandlerOptions{LoanBytes: test.loanBytes}, func(t *testing.T, c *cluster) {
			ann := c.device("team/ann", files("main", 100))
			ann.sync(t)
			ann.run(func(client *Client) {
				if _, err := client.Search(t.Context(), ann.view(), make([]int8, test.dimensions), test.k); err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want %q", err, want)
				}
			})
		})
	}
}

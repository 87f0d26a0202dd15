package embed_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"
	"pgregory.net/rapid"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/embedtest"
)

// A fakeBackend gives the built-in model's vectors to the calls that admit lets through.
type fakeBackend struct {
	spec    embed.Spec
	latency time.Duration
	admit   func(call int, texts []string) error

	mu    sync.Mutex
	calls int
	paid  []string
}

func (b *fakeBackend) Spec() embed.Spec { return b.spec }

func (b *fakeBackend) Embed(ctx context.Context, _ embed.Role, texts []string) ([][]float32, error) {
	time.Sleep(b.latency)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.calls++; b.admit != nil {
		if err := b.admit(b.calls, texts); err != nil {
			return nil, err
		}
	}
	b.paid = append(b.paid, texts...)
	return embed.Builtin().EmbedDocuments(ctx, texts)
}

func (b *fakeBackend) client() *embed.Client {
	client, err := embed.New(context.Background(), b, embed.Options{Dimensions: embed.Builtin().Model().Dimensions})
	if err != nil {
		panic(err)
	}
	return client
}

func numbered(n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprintf("text number %d", i))
	}
	return texts
}

func TestBuiltinConforms(t *testing.T) { embedtest.Run(t, embed.Builtin()) }

func TestOnlyWhatIsTooLongIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		maxBytes, maxTexts := rapid.IntRange(40, 200).Draw(t, "bytes"), rapid.IntRange(1, 9).Draw(t, "texts")
		texts := rapid.SliceOf(rapid.StringMatching(`[a-zé日 \n]{0,300}`)).Draw(t, "input")
		b := &fakeBackend{admit: func(_ int, texts []string) error {
			if len(texts) > maxTexts || slices.ContainsFunc(texts, func(s string) bool { return len(s) > maxBytes }) {
				return embed.ErrTooLarge
			}
			return nil
		}}
		vectors, err := b.client().EmbedDocuments(t.Context(), texts)
		if err != nil {
			t.Fatal(err)
		}
		letters := func(texts []string) []rune {
			return slices.Sorted(slices.Values([]rune(strings.Join(strings.Fields(strings.Join(texts, " ")), ""))))
		}
		if !slices.Equal(letters(b.paid), letters(texts)) {
			t.Fatalf("paid for %q", b.paid)
		}
		for i, text := range texts {
			if vectors[i] == nil || len(text) <= maxBytes && strings.TrimSpace(text) != "" && !slices.Contains(b.paid, text) {
				t.Fatalf("%q was split, or has no vector", text)
			}
		}
	})
}

func TestBatchesStayShrunk(t *testing.T) {
	refused := 0
	b := &fakeBackend{admit: func(_ int, texts []string) error {
		if len(texts) > 10 {
			refused++
			return embed.ErrTooLarge
		}
		return nil
	}}
	client := b.client()
	for range 3 {
		refused = 0
		if _, err := client.EmbedDocuments(t.Context(), numbered(128)); err != nil {
			t.Fatal(err)
		}
	}
	if refused > 0 {
		t.Errorf("%d batches of the last call were refused", refused)
	}
}

func TestPrefixesAndMasking(t *testing.T) {
	b := &fakeBackend{spec: embed.Spec{Prefixes: embed.PrefixesFor("intfloat/e5-small-v2")}}
	text := []string{"redis://me:hunter2@host"}
	_, documentErr := b.client().EmbedDocuments(t.Context(), text)
	_, err := b.client().EmbedQueries(t.Context(), text)
	if want := []string{"passage: redis://me:*******@host", "query: redis://me:*******@host"}; err != nil || documentErr != nil || !slices.Equal(b.paid, want) {
		t.Errorf("sent %q, %v, %v", b.paid, documentErr, err)
	}
	if b.client().Model() == new(fakeBackend).client().Model() {
		t.Error("prefixes do not change the model")
	}
}

func TestWaitsAsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reopens time.Time
		b := &fakeBackend{spec: embed.Spec{Concurrency: 1}, admit: func(call int, _ []string) error {
			if time.Now().Before(reopens) {
				t.Error("it came back early")
			}
			if call != 5 {
				return nil
			}
			reopens = time.Now().Add(time.Minute)
			return &embed.RetryError{Err: io.EOF, RateLimited: true, After: time.Minute}
		}}
		_, err := b.client().EmbedDocuments(t.Context(), numbered(1000))
		if err != nil || len(b.paid) != 1000 || time.Since(reopens) != 0 {
			t.Errorf("paid for %d, %s late, %v", len(b.paid), time.Since(reopens), err)
		}
	})
}

func TestGivesUpAndKeepsWhatCame(t *testing.T) {
	for _, failure := range []error{
		embed.ErrQuota, embed.ErrTooLarge, &embed.RetryError{Err: io.EOF}, &embed.RetryError{Err: io.EOF, RateLimited: true},
		&embed.RetryError{Err: io.EOF, RateLimited: true, After: 24 * time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := &fakeBackend{admit: func(call int, _ []string) error {
				if call > 2 {
					return failure
				}
				return nil
			}}
			started, delivered := time.Now(), 0
			err := b.client().StreamDocuments(t.Context(), numbered(640), func(indexes []int, _ [][]float32) error {
				delivered += len(indexes)
				return nil
			})
			if !errors.Is(err, failure) || delivered != 128 || time.Since(started) > time.Hour {
				t.Errorf("%#v: %d delivered after %s, %v", failure, delivered, time.Since(started), err)
			}
			started = time.Now()
			if _, err := b.client().EmbedQueries(t.Context(), numbered(1)); err == nil || time.Since(started) > time.Second {
				t.Errorf("%#v: a query took %s, %v", failure, time.Since(started), err)
			}
		})
	}
}

// Two workers index through a provider that allows 100 texts a second, on a simulated clock.
func TestUsesARateLimit(t *testing.T) {
	const perSecond, workers, calls, batch = 100, 2, 100, 128
	for _, kind := range []string{"exact Retry-After", "whole seconds", "no Retry-After", "fixed minutes"} {
		synctest.Test(t, func(t *testing.T) {
			started, burst, used := time.Now(), 2*perSecond, map[time.Duration]int{}
			bucket := rate.NewLimiter(perSecond, burst)
			if kind == "fixed minutes" {
				burst = 60 * perSecond
			}
			b := &fakeBackend{latency: 200 * time.Millisecond, admit: func(_ int, texts []string) error {
				refusal := &embed.RetryError{Err: io.EOF, RateLimited: true}
				if minute := time.Since(started).Truncate(time.Minute); kind == "fixed minutes" {
					if used[minute] += len(texts); used[minute] <= burst {
						return nil
					}
					refusal.After = minute + time.Minute - time.Since(started)
					return refusal
				}
				if bucket.AllowN(time.Now(), len(texts)) {
					return nil
				}
				wait := time.Duration((float64(len(texts)) - bucket.Tokens()) / perSecond * float64(time.Second))
				refusal.After = map[string]time.Duration{"exact Retry-After": wait, "whole seconds": wait.Truncate(time.Second) + time.Second}[kind]
				return refusal
			}}
			client := b.client()
			var wg sync.WaitGroup
			for range workers {
				wg.Go(func() {
					for range calls {
						if _, err := client.EmbedDocuments(t.Context(), numbered(batch)); err != nil {
							t.Error(err)
						}
					}
				})
			}
			wg.Wait()
			least := float64(workers*calls*batch-burst) / perSecond
			if kind == "fixed minutes" {
				least = float64(workers * calls * batch / burst * 60)
			}
			share := least / time.Since(started).Seconds()
			if t.Logf("%s: %.1f%% of the limit, in %d calls", kind, 100*share, b.calls); share < 0.9 || len(b.paid) != workers*calls*batch {
				t.Errorf("%s: too slow, or paid for %d", kind, len(b.paid))
			}
		})
	}
}

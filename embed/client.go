package embed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/merkledex/merkledex/internal/parallel"
	"github.com/merkledex/merkledex/internal/secret"
	"github.com/merkledex/merkledex/internal/tokens"
)

// Options configure a [Client]. The zero value works.
type Options struct {
	// Dimensions is the length of the model's vectors, if you know it.
	Dimensions int
	// Prefixes, MaxTokens and Concurrency replace those of the backend's [Spec].
	Prefixes               *Prefixes
	MaxTokens, Concurrency int
	// Logger hears of long waits. Nil discards.
	Logger *slog.Logger
}

// A Client makes an [Embedder] of a [Backend]. It masks credentials, adds prefixes,
// batches texts of like length, obeys rate limits and retries. A text that is too
// long for the model is embedded in pieces, whose vectors are averaged.
//
// Vectors have unit length, except that a blank text gives zeros.
type Client struct {
	backend Backend
	spec    Spec
	model   Model
	logger  *slog.Logger

	slots    chan struct{} // one for each request for documents in flight
	maxTexts atomic.Int64  // shrinks when the server refuses a batch
	throttle throttle
}

// New returns a client of a backend. If neither that nor o gives the length of the
// vectors, it embeds one word to find out.
func New(ctx context.Context, backend Backend, o Options) (*Client, error) {
	spec := backend.Spec()
	if min(o.Dimensions, o.MaxTokens, o.Concurrency) < 0 {
		return nil, errors.New("embed: dimensions, tokens and concurrency cannot be negative")
	}
	if o.Prefixes != nil {
		spec.Prefixes = *o.Prefixes
	}
	if spec.Tokens == nil {
		spec.Tokens = tokens.Estimate
	}
	spec.Dimensions, spec.MaxTokens = cmp.Or(spec.Dimensions, o.Dimensions), cmp.Or(o.MaxTokens, spec.MaxTokens)
	spec.Concurrency = cmp.Or(o.Concurrency, spec.Concurrency, 4)
	c := &Client{backend: backend, spec: spec, slots: make(chan struct{}, spec.Concurrency)}
	c.logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	c.maxTexts.Store(int64(cmp.Or(spec.MaxTexts, 64)))
	if spec.Dimensions == 0 {
		vectors, err := c.request(ctx, Document, []string{"hello"})
		if err != nil {
			return nil, fmt.Errorf("embed with %s: %w", spec.Name, err)
		}
		c.spec.Dimensions = len(vectors[0])
	}
	c.model = Model{ID: fmt.Sprintf("%s/%d", spec.Name, c.spec.Dimensions), Dimensions: c.spec.Dimensions}
	if p := spec.Prefixes; p != (Prefixes{}) || o.MaxTokens != 0 {
		c.model.ID += fmt.Sprintf("-%08x", crc32.ChecksumIEEE(fmt.Appendf(nil, "%q %q %d", p.Query, p.Document, o.MaxTokens)))
	}
	return c, nil
}

// Model implements [Embedder].
func (c *Client) Model() Model { return c.model }

// EmbedDocuments implements [Embedder].
func (c *Client) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	return c.collect(ctx, Document, texts)
}

// EmbedQueries implements [Embedder]. Somebody is waiting, so queries do not queue
// behind documents, and are retried only briefly.
func (c *Client) EmbedQueries(ctx context.Context, texts []string) ([][]float32, error) {
	return c.collect(ctx, Query, texts)
}

// StreamDocuments implements [Streamer].
func (c *Client) StreamDocuments(ctx context.Context, texts []string, deliver func([]int, [][]float32) error) error {
	return c.stream(ctx, Document, texts, deliver)
}

func (c *Client) collect(ctx context.Context, role Role, texts []string) ([][]float32, error) {
	all := make([][]float32, len(texts))
	err := c.stream(ctx, role, texts, func(indexes []int, vectors [][]float32) error {
		for i, index := range indexes {
			all[index] = vectors[i]
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// A job is one call's texts on their way.
type job struct {
	*Client
	role    Role
	prefix  string
	deliver func([]int, [][]float32) error

	mu   sync.Mutex
	sums [][]float32 // by text
	left []int       // how many pieces of each have no vector yet
}

// A piece is all or part of a text.
type piece struct {
	text          string
	index, tokens int
}

func (c *Client) stream(ctx context.Context, role Role, texts []string, deliver func([]int, [][]float32) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	j := &job{
		Client: c, role: role, prefix: c.spec.Prefixes.Document, deliver: deliver,
		sums: make([][]float32, len(texts)), left: make([]int, len(texts)),
	}
	if role == Query {
		j.prefix = c.spec.Prefixes.Query
	}
	var pieces []piece
	var blank []int
	for i, text := range texts {
		if text = strings.ToValidUTF8(text, "\uFFFD"); !c.spec.InProcess {
			text = secret.Mask(text)
		}
		before := len(pieces)
		pieces = j.appendPieces(pieces, i, text)
		if j.sums[i], j.left[i] = make([]float32, c.spec.Dimensions), len(pieces)-before; j.left[i] == 0 {
			blank = append(blank, i)
		}
	}
	if err := j.finish(blank); err != nil {
		return err
	}
	batches := j.batch(pieces)
	return parallel.Each(len(batches), c.spec.Concurrency, func(_, i int) error {
		// A slot is held through delivery, so a crash loses at most one reply for each.
		if role == Document {
			select {
			case c.slots <- struct{}{}:
				defer func() { <-c.slots }()
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		_, err := j.send(ctx, batches[i])
		return err
	})
}

// appendPieces halves text until its pieces fit the model, and drops blank ones.
func (j *job) appendPieces(pieces []piece, index int, text string) []piece {
	if strings.TrimSpace(text) == "" {
		return pieces
	}
	count := j.spec.Tokens(j.prefix + text)
	if j.spec.MaxTokens == 0 || count <= j.spec.MaxTokens || len(text) < shortestCut {
		return append(pieces, piece{text, index, count})
	}
	return j.appendHalves(pieces, index, text)
}

// shortestCut is the least length of a text that is worth halving.
const shortestCut = 32

// appendHalves cuts near the middle: between lines, or else words, or else characters.
func (j *job) appendHalves(pieces []piece, index int, text string) []piece {
	cut := len(text) / 2
	for text[cut]&0xC0 == 0x80 {
		cut++
	}
	for _, gap := range [...]byte{'\n', ' '} {
		if i := strings.IndexByte(text[cut:len(text)*3/4], gap); i >= 0 {
			cut += i + 1
			break
		}
	}
	return j.appendPieces(j.appendPieces(pieces, index, text[:cut]), index, text[cut:])
}

// batch groups pieces of like length, since a transformer pads each to the longest.
func (j *job) batch(pieces []piece) (batches [][]piece) {
	slices.SortStableFunc(pieces, func(a, b piece) int { return b.tokens - a.tokens })
	for len(pieces) > 0 {
		n := min(len(pieces), int(j.maxTexts.Load()))
		if j.spec.MaxRequestTokens > 0 {
			n = max(min(n, j.spec.MaxRequestTokens/max(pieces[0].tokens, 1)), 1)
		}
		batches, pieces = append(batches, pieces[:n]), pieces[n:]
	}
	return batches
}

// send embeds a batch. A refusal for size seldom says whether the batch or a text is
// at fault, so it halves the batch until that shows. It reports whether it cut a text.
func (j *job) send(ctx context.Context, batch []piece) (cut bool, err error) {
	texts := make([]string, len(batch))
	for i, p := range batch {
		texts[i] = j.prefix + p.text
	}
	limit := int(j.maxTexts.Load())
	if len(batch) > limit {
		return j.sendInParts(ctx, batch, limit)
	}
	vectors, err := j.request(ctx, j.role, texts)
	switch {
	case err == nil:
		return false, j.add(batch, vectors)
	case errors.Is(err, ErrRefused) && len(batch) == 1:
		return false, &TextError{Index: batch[0].index, Err: err}
	case !errors.Is(err, ErrTooLarge) && !errors.Is(err, ErrRefused), len(batch) == 1 && len(batch[0].text) < shortestCut:
		return false, err
	case len(batch) == 1:
		halves := j.appendHalves(nil, batch[0].index, batch[0].text)
		j.mu.Lock()
		j.left[batch[0].index] += len(halves) - 1
		j.mu.Unlock()
		_, err = j.sendInParts(ctx, halves, 1)
		return true, err
	}
	half := (len(batch) + 1) / 2
	if cut, err = j.sendInParts(ctx, batch, half); err == nil && !cut && half < limit {
		j.maxTexts.CompareAndSwap(int64(limit), int64(half))
	}
	return cut, err
}

func (j *job) sendInParts(ctx context.Context, batch []piece, size int) (cut bool, err error) {
	for part := range slices.Chunk(batch, size) {
		cutOne, err := j.send(ctx, part)
		if cut = cut || cutOne; err != nil {
			return cut, err
		}
	}
	return cut, nil
}

// add weighs each piece by its length, and delivers the texts that are then whole.
func (j *job) add(batch []piece, vectors [][]float32) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var whole []int
	for i, p := range batch {
		sum, weight := j.sums[p.index], float64(len(p.text))*inverseNorm(vectors[i])
		for d, x := range vectors[i] {
			sum[d] += float32(weight * float64(x))
		}
		if j.left[p.index]--; j.left[p.index] == 0 {
			whole = append(whole, p.index)
		}
	}
	return j.finish(whole)
}

func (j *job) finish(indexes []int) error {
	if len(indexes) == 0 {
		return nil
	}
	vectors := make([][]float32, len(indexes))
	for i, index := range indexes {
		vectors[i] = j.sums[index]
		factor := float32(inverseNorm(vectors[i]))
		for d := range vectors[i] {
			vectors[i][d] *= factor
		}
	}
	return j.deliver(indexes, vectors)
}

// inverseNorm is zero for a vector of zeros, and NaN for one that is not finite.
func inverseNorm(vector []float32) float64 {
	var squares float64
	for _, x := range vector {
		squares += float64(x) * float64(x)
	}
	switch {
	case squares == 0:
		return 0
	case math.IsInf(squares, 0):
		return math.NaN()
	}
	return 1 / math.Sqrt(squares)
}

// Package onnx runs a BERT-style encoder in this process with ONNX Runtime, on CUDA
// where that works and otherwise on the CPU. The runtime is a shared library that is
// loaded when a model is opened. That needs a build with cgo.
package onnx

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/hub"
	"github.com/merkledex/merkledex/embed/internal/wordpiece"
)

// ErrNoRuntime means that the shared library is missing or too old.
var ErrNoRuntime = errors.New("cannot load ONNX Runtime 1.23 or later")

// A Device is where a model runs.
type Device string

// The devices.
const (
	CPU  Device = "cpu"
	CUDA Device = "cuda"
)

// Options configure the backend. The zero value works.
type Options struct {
	// Hub says where a model that is not a folder comes from.
	Hub hub.Options
	// Library is the path of ONNX Runtime's shared library. The default is the
	// system's on Linux, Homebrew's on macOS and beside the program on Windows. A
	// process keeps the first that it loads.
	Library string
	// Device is by default CUDA if that works, or else the CPU.
	Device Device
}

// On a CPU, a small batch for each core keeps its work in that core's cache.
const (
	cpuRequestTokens  = 512
	cudaRequestTokens = 32 << 10
)

// A Backend is a loaded model, to give to [embed.New].
type Backend struct {
	spec        embed.Spec
	tokenizer   *wordpiece.Tokenizer
	first, last int32 // the tokens around a text
	firstOnly   bool  // a text's vector is its first token's, and not the mean of all

	mu      sync.RWMutex
	session *session // nil once closed
	device  Device
}

// Open loads a model. The name is as for [hub.Open]. The model needs config.json,
// tokenizer.json, and onnx/model.onnx or model.onnx.
func Open(ctx context.Context, name string, o Options) (*Backend, error) {
	if o.Device != "" && o.Device != CPU && o.Device != CUDA {
		return nil, fmt.Errorf("unknown device %q; the devices are %s and %s", o.Device, CPU, CUDA)
	}
	model, err := hub.Open(name, o.Hub)
	if err != nil {
		return nil, err
	}
	if err := loadRuntime(o.Library); err != nil {
		return nil, err
	}
	b, digest := &Backend{}, xxh3.New()
	if err := b.configure(ctx, model, digest); err != nil {
		return nil, fmt.Errorf("load %s: %w", name, err)
	}
	path, err := model.Path(ctx, "onnx/model.onnx")
	if errors.Is(err, fs.ErrNotExist) {
		path, err = model.Path(ctx, "model.onnx")
	}
	if err == nil {
		err = hashFile(digest, path)
	}
	if err == nil {
		b.session, b.device, err = newSession(path, o.Device)
	}
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", name, err)
	}
	b.spec.Name, b.spec.InProcess, b.spec.MaxTexts = fmt.Sprintf("onnx:%s@%016x", model.Name, digest.Sum64()), true, 256
	b.spec.Tokens = func(text string) int { return len(b.tokenizer.Append(nil, text)) + 2 }
	if b.spec.Concurrency, b.spec.MaxRequestTokens = runtime.GOMAXPROCS(0), cpuRequestTokens; b.device == CUDA {
		b.spec.Concurrency, b.spec.MaxRequestTokens = 2, cudaRequestTokens
	}
	return b, nil
}

func hashFile(digest io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(digest, file)
	return err
}

// configure reads all but the weights, and writes to digest what decides a vector.
func (b *Backend) configure(ctx context.Context, model *hub.Model, digest io.Writer) error {
	var config struct {
		Positions int  `json:"max_position_embeddings"`
		Trained   int  `json:"max_seq_length"`
		FirstOnly bool `json:"pooling_mode_cls_token"`
	}
	// Exports often leave out the file that says so.
	name := strings.ToLower(model.Name)
	config.FirstOnly = strings.Contains(name, "bge-") || strings.Contains(name, "arctic-embed") || strings.Contains(name, "mxbai-embed-large")
	for i, file := range [...]string{"config.json", "sentence_bert_config.json", "1_Pooling/config.json"} {
		data, err := model.Read(ctx, file)
		if err == nil {
			err = json.Unmarshal(data, &config)
		}
		if err != nil && (i == 0 || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	b.spec.MaxTokens, b.firstOnly = cmp.Or(config.Trained, config.Positions, 512), config.FirstOnly
	if b.spec.MaxTokens < 8 {
		return fmt.Errorf("it takes only %d tokens", b.spec.MaxTokens)
	}
	b.spec.Prefixes = embed.PrefixesFor(model.Name)
	data, err := model.Read(ctx, "tokenizer.json")
	if err != nil {
		return err
	}
	if b.tokenizer, err = wordpiece.Parse(data); err != nil {
		return err
	}
	var hasFirst, hasLast bool
	b.first, hasFirst = b.tokenizer.Vocabulary["[CLS]"]
	if b.last, hasLast = b.tokenizer.Vocabulary["[SEP]"]; !hasFirst || !hasLast {
		return errors.New("its tokenizer has no [CLS] or no [SEP]")
	}
	_, err = fmt.Fprintf(digest, "%d %t %s", b.spec.MaxTokens, b.firstOnly, data)
	return err
}

// Device returns where the model runs.
func (b *Backend) Device() Device { return b.device }

// Spec implements [embed.Backend].
func (b *Backend) Spec() embed.Spec { return b.spec }

// Embed implements [embed.Backend].
func (b *Backend) Embed(_ context.Context, _ embed.Role, texts []string) ([][]float32, error) {
	rows, width := make([][]int32, len(texts)), 0
	for i, text := range texts {
		rows[i] = append(b.tokenizer.Append([]int32{b.first}, text), b.last)
		width = max(width, len(rows[i]))
	}
	if width > b.spec.MaxTokens {
		return nil, fmt.Errorf("%w: %d tokens, of at most %d", embed.ErrTooLarge, width, b.spec.MaxTokens)
	}
	ids, mask := make([]int64, len(rows)*width), make([]int64, len(rows)*width)
	for i, row := range rows {
		for j, id := range row {
			ids[i*width+j], mask[i*width+j] = int64(id), 1
		}
	}
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.session == nil {
		return nil, errors.New("the model is closed")
	}
	states, shape, err := b.session.run(ids, mask, width)
	if err != nil {
		return nil, err
	}
	pooled := len(shape) == 2
	if !pooled && (len(shape) != 3 || int(shape[1]) != width) || int(shape[0]) != len(rows) {
		return nil, fmt.Errorf("the model's output has the shape %v, and is no embedding", shape)
	}
	vectors, dimensions := make([][]float32, len(rows)), int(shape[len(shape)-1])
	for i, row := range rows {
		if vectors[i] = make([]float32, dimensions); pooled || b.firstOnly {
			row = row[:1]
		}
		for j := range row {
			for d, x := range states[i*(len(states)/len(rows))+j*dimensions:][:dimensions] {
				vectors[i][d] += x
			}
		}
	}
	return vectors, nil
}

// Close frees the model, once running calls are done.
func (b *Backend) Close() (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.session != nil {
		err, b.session = b.session.close(), nil
	}
	return err
}

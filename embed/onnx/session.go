//go:build cgo

package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	ort "github.com/yalue/onnxruntime_go"
)

// loading guards the runtime's environment, of which a process has one.
var loading sync.Mutex

func loadRuntime(library string) error {
	loading.Lock()
	defer loading.Unlock()
	if ort.IsInitialized() {
		return nil
	}
	ort.SetSharedLibraryPath(cmp.Or(library, usualLibrary()))
	if err := ort.InitializeEnvironment(ort.WithLogLevelFatal()); err != nil {
		return fmt.Errorf("%w: %w", ErrNoRuntime, err)
	}
	return ort.DisableTelemetry()
}

// usualLibrary is a whole path where a bare name would be sought in the working
// folder, which may be somebody else's repository.
func usualLibrary() string {
	switch runtime.GOOS {
	case "darwin":
		return "/opt/homebrew/lib/libonnxruntime.dylib"
	case "windows":
		program, _ := os.Executable()
		return filepath.Dir(program) + `\onnxruntime.dll`
	}
	return "libonnxruntime.so"
}

type session struct {
	model  *ort.DynamicAdvancedSession
	inputs []string
}

func newSession(path string, device Device) (*session, Device, error) {
	inputs, output, err := signature(path)
	if err != nil {
		return nil, "", err
	}
	s := &session{inputs: inputs}
	if device != CPU {
		if err := s.start(path, output, useCUDA); err == nil || device == CUDA {
			return s, CUDA, err
		}
	}
	return s, CPU, s.start(path, output, func(o *ort.SessionOptions) error { return o.SetIntraOpNumThreads(1) })
}

// signature returns the names of the model's inputs, and of its best output.
func signature(path string) (names []string, output string, err error) {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, "", err
	}
	defer release(options)
	if err := cmp.Or(options.SetGraphOptimizationLevel(ort.GraphOptimizationLevelDisableAll), options.SetIntraOpNumThreads(1),
		options.AddSessionConfigEntry("session.disable_prepacking", "1")); err != nil {
		return nil, "", err
	}
	inputs, outputs, err := ort.GetInputOutputInfoWithOptions(path, options)
	if err != nil {
		return nil, "", err
	}
	for _, input := range inputs {
		if names = append(names, input.Name); input.Name != "input_ids" && input.Name != "attention_mask" && input.Name != "token_type_ids" {
			return nil, "", fmt.Errorf("it has the input %s, which an encoder has not", input.Name)
		}
	}
	for i, o := range outputs {
		if i == 0 || o.Name == "sentence_embedding" {
			output = o.Name
		}
	}
	return names, output, nil
}

func (s *session) start(path, output string, configure func(*ort.SessionOptions) error) error {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return err
	}
	defer release(options)
	if err := configure(options); err != nil {
		return err
	}
	s.model, err = ort.NewDynamicAdvancedSession(path, s.inputs, []string{output}, options)
	return err
}

func useCUDA(options *ort.SessionOptions) error {
	cuda, err := ort.NewCUDAProviderOptions()
	if err != nil {
		return fmt.Errorf("this ONNX Runtime has no CUDA: %w", err)
	}
	defer release(cuda)
	return options.AppendExecutionProviderCUDA(cuda)
}

// run takes rows of the given width.
func (s *session) run(ids, mask []int64, width int) (states []float32, shape []int64, err error) {
	data := map[string][]int64{"input_ids": ids, "attention_mask": mask, "token_type_ids": make([]int64, len(ids))}
	inputs, outputs := make([]ort.Value, len(s.inputs)), make([]ort.Value, 1)
	for i, name := range s.inputs {
		if inputs[i], err = ort.NewTensor(ort.NewShape(int64(len(ids)/width), int64(width)), data[name]); err != nil {
			return nil, nil, err
		}
		defer release(inputs[i])
	}
	if err := s.model.Run(inputs, outputs); err != nil {
		return nil, nil, err
	}
	defer release(outputs[0])
	output, ok := outputs[0].(*ort.Tensor[float32])
	if !ok {
		return nil, nil, errors.New("the model's output is not of float32")
	}
	return output.GetData(), output.GetShape(), nil // both are Go's memory
}

func (s *session) close() error { return s.model.Destroy() }

// release frees what cannot fail to be freed, unless it is freed twice.
func release(native interface{ Destroy() error }) { _ = native.Destroy() }

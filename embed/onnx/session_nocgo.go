//go:build !cgo

package onnx

import "fmt"

func loadRuntime(string) error {
	return fmt.Errorf("%w: this program was built without cgo", ErrNoRuntime)
}

type session struct{}

func newSession(string, Device) (*session, Device, error) { return nil, "", ErrNoRuntime }

func (*session) run(_, _ []int64, _ int) ([]float32, []int64, error) { return nil, nil, ErrNoRuntime }

func (*session) close() error { return nil }

//go:build purego || !(amd64 || arm64)

package vec

func bestKernel() kernel { return portable }

func dotSIMD(_, _ *int8, _ int) int32 { panic("vec: built without SIMD") }

func (kernel) scoreSIMD(_ *batch, _, _ *byte, _, _, _ int) { panic("vec: built without SIMD") }

//go:build purego || !(amd64 || arm64)

package vec

func bestKernel() kernel { return portable }

func dotSIMD(_, _ *int8, _ int) int32 { panic("vec: built without SIMD") }

func (kernel) scoreSIMD(_ *batch, _, _ *byte, _, _, _ int) { panic("vec: built without SIMD") }

func (kernel) dotsSIMD(_ *int32, _, _ *int8, _ *uint32, _, _ int) { panic("vec: built without SIMD") }

func fineDotsSIMD(_ *int32, _ *int16, _ *int8, _ *uint32, _, _ int) { panic("vec: built without SIMD") }

func prefetchSIMD(_ *byte, _ *uint32, _, _, _ int) {}

func estimateSIMD(_ *uint64, _ *int16, _, _, _ *float32, _ *[4]float32, _ int) {
	panic("vec: built without SIMD")
}

func (kernel) countSIMD(_, _ *int16, _ *uint64, _, _ *byte, _ *uint32, _, _, _ int) {
	panic("vec: built without SIMD")
}

//go:build !purego

package vec

// Every arm64 CPU has NEON.
func bestKernel() kernel { return neon }

func (kernel) scoreSIMD(out *batch, tables, codes *byte, groups, blocks, threshold int) {
	scoreNEON(&out.scores[0][0], &out.passed[0], tables, codes, groups, blocks, threshold)
}

//go:noescape
func dotSIMD(a, b *int8, n int) int32

//go:noescape
func scoreNEON(scores *uint16, passed *uint64, tables, codes *byte, groups, blocks, threshold int)

func (kernel) dotsSIMD(dst *int32, query, values *int8, rows *uint32, n, width int) {
	dotsNEON(dst, query, values, rows, n, width)
}

//go:noescape
func dotsNEON(dst *int32, query, values *int8, rows *uint32, n, width int)

//go:noescape
func fineDotsSIMD(dst *int32, query *int16, values *int8, rows *uint32, n, width int)

//go:noescape
func prefetchSIMD(start *byte, rows *uint32, n, stride, size int)

//go:noescape
func estimateSIMD(passed *uint64, scores *int16, gains, anchors, biases *float32, terms *[4]float32, blocks int)

func (kernel) countSIMD(scores, prior *int16, passed *uint64, block, next *byte, offsets *uint32, heavy, light, threshold int) {
	countNEON(scores, prior, passed, block, next, offsets, heavy, light, threshold)
}

//go:noescape
func countNEON(scores, prior *int16, passed *uint64, block, next *byte, offsets *uint32, heavy, light, threshold int)

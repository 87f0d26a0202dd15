package vec

// A kernel is one implementation of the inner loops. All give the same results.
type kernel uint8

// Within an architecture, a CPU that runs a kernel runs those before it too.
const (
	portable kernel = iota
	avx2
	avx512
	neon
)

var active = bestKernel()

// Kernel names the code in use: "avx512", "avx2", "neon" or "portable".
func Kernel() string { return active.String() }

func (k kernel) String() string {
	return [...]string{portable: "portable", avx2: "avx2", avx512: "avx512", neon: "neon"}[k]
}

const (
	// dotStep is the number of components that the assembly takes at a time.
	dotStep = 32
	// batchBlocks trades calls into the assembly against a stale threshold.
	batchBlocks = 16
)

// A batch receives the results for up to batchBlocks blocks of codes.
type batch struct {
	scores [batchBlocks][BlockRows]uint16
	passed [batchBlocks]uint64 // rows that score at least the threshold
}

func (k kernel) dot(a, b []int8) int32 {
	n := len(a) &^ (dotStep - 1)
	if k == portable || n == 0 {
		return dotPortable(a, b)
	}
	return dotSIMD(&a[0], &b[0], n) + dotPortable(a[n:], b[n:])
}

// score fills out from codes, which holds 1 to batchBlocks whole blocks.
func (k kernel) score(out *batch, tables, codes []byte, threshold int) {
	groups := len(tables) / (groupLookups * tableBytes)
	blocks := len(codes) / (groups * groupBytes)
	if k != portable {
		k.scoreSIMD(out, &tables[0], &codes[0], groups, blocks, threshold)
		return
	}
	for b := range blocks {
		scores := &out.scores[b]
		clear(scores[:])
		for t := tables; len(t) > 0; t, codes = t[2*tableBytes:], codes[BlockRows:] {
			low, high := (*[tableBytes]byte)(t), (*[tableBytes]byte)(t[tableBytes:])
			for r, code := range (*[BlockRows]byte)(codes) {
				scores[r] += uint16(low[code&15]) + uint16(high[code>>4])
			}
		}
		out.passed[b] = 0
		for r, score := range scores {
			if int(score) >= threshold {
				out.passed[b] |= 1 << r
			}
		}
	}
}

func dotPortable[T int8 | int16](a []T, b []int8) (sum int32) {
	b = b[:len(a)]
	for i, x := range a {
		sum += int32(x) * int32(b[i])
	}
	return sum
}

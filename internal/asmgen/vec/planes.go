package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	planeBytes    = 64
	planesPerStep = 8
	counterBits   = 8
)

// countSteps are the parts in which the counting kernels differ.
type countSteps struct {
	vector       func() reg.VecVirtual
	move, xor    func(...Op)
	and          func(...Op)
	broadcast    func(from reg.GPVirtual) reg.VecVirtual
	addThree     func(sum, a, b reg.VecVirtual) // leaves the carry in a
	store        func(bytes reg.VecVirtual, scores, prior, passed Mem, threshold reg.VecVirtual)
	bytesPerPass int
}

// emit follows countPortable. The counter is sliced: register i holds bit i of
// the count of each row, and planes are added with carry-save adders.
func (s countSteps) emit(name string) {
	TEXT(name, NOSPLIT,
		"func(scores, prior *int16, passed *uint64, block, next *byte, offsets *uint32, heavy, light, threshold int)")
	block, next := param("block"), param("next")
	constant := func(value uint32) reg.VecVirtual {
		r := GP32()
		MOVL(U32(value), r)
		return s.broadcast(r)
	}
	for at := 0; at < planeBytes; at += s.bytesPerPass {
		offsets := param("offsets")
		var counter [counterBits]reg.VecVirtual
		for i := range counter {
			counter[i] = s.vector()
			s.xor(counter[i], counter[i], counter[i])
		}
		// carry adds 1<<bit planes to the low bits, and returns what overflows them.
		var carry func(bit, first int) reg.VecVirtual
		carry = func(bit, first int) reg.VecVirtual {
			if bit > 0 {
				a, b := carry(bit-1, first), carry(bit-1, first+1<<(bit-1))
				s.addThree(counter[bit-1], a, b)
				return a
			}
			offset, plane := GP64(), s.vector()
			MOVL(Mem{Base: offsets, Disp: 4 * first}, offset.As32())
			s.move(Mem{Base: block, Index: offset, Scale: 1, Disp: at}, plane)
			if at == 0 {
				// The second-level cache can wait for many more lines than the first.
				PREFETCHT1(Mem{Base: next, Index: offset, Scale: 1})
			}
			return plane
		}
		add := func(count, label string) {
			left := param(count)
			label += string(rune('0' + at/s.bytesPerPass))
			Label(label)
			overflow := carry(3, 0)
			for _, bit := range counter[3 : counterBits-1] {
				both := s.vector()
				s.and(overflow, bit, both)
				s.xor(overflow, bit, bit)
				overflow = both
			}
			s.xor(overflow, counter[counterBits-1], counter[counterBits-1])
			ADDQ(U8(4*planesPerStep), offsets)
			SUBQ(U8(planesPerStep), left)
			JNZ(LabelRef(label))
		}
		complement := func() {
			ones := constant(0xffffffff)
			for _, bit := range counter {
				s.xor(ones, bit, bit)
			}
		}

		add("heavy", "heavyAgainst")
		complement()
		add("heavy", "heavyFor")
		top := counter[counterBits-1] // doubling only renames the bits
		copy(counter[1:], counter[:])
		counter[0] = top
		s.xor(top, top, top)
		add("light", "lightFor")
		complement()
		add("light", "lightAgainst")

		// Transposing each byte's 8×8 bits leaves a count in each byte.
		for _, stage := range []struct {
			shift int
			mask  uint32
		}{{4, 0x0f0f0f0f}, {2, 0x33333333}, {1, 0x55555555}} {
			mask := constant(stage.mask)
			for i, a := range counter {
				if i&stage.shift == 0 {
					b, swap := counter[i+stage.shift], s.vector()
					VPSRLW(U8(stage.shift), a, swap)
					s.xor(b, swap, swap)
					s.and(mask, swap, swap)
					s.xor(swap, b, b)
					VPSLLW(U8(stage.shift), swap, swap)
					s.xor(swap, a, a)
				}
			}
		}

		scores, prior, passed := param("scores"), param("prior"), param("passed")
		one, limit := constant(0x01010101), GP64()
		Load(Param("threshold"), limit)
		threshold := s.broadcast(limit)
		VPBROADCASTW(threshold.AsX(), threshold)
		for i, bytes := range counter {
			row := i*planeBytes + at
			VPSUBB(bytes, one, bytes)
			s.store(bytes, Mem{Base: scores, Disp: 2 * row}, Mem{Base: prior, Disp: 2 * row}, Mem{Base: passed, Disp: row / 8}, threshold)
		}
	}
	VZEROUPPER()
	RET()
}

func countAVX2() {
	countSteps{
		vector: YMM, move: func(o ...Op) { VMOVDQU(o[0], o[1]) }, bytesPerPass: 32,
		xor: func(o ...Op) { VPXOR(o[0], o[1], o[2]) },
		and: func(o ...Op) { VPAND(o[0], o[1], o[2]) },
		broadcast: func(from reg.GPVirtual) reg.VecVirtual {
			v := YMM()
			VMOVD(from.As32(), v.AsX())
			VPBROADCASTD(v.AsX(), v)
			return v
		},
		addThree: func(sum, a, b reg.VecVirtual) {
			either := YMM()
			VPXOR(a, b, either)
			VPAND(b, a, a)
			VPAND(either, sum, b)
			VPXOR(either, sum, sum)
			VPOR(b, a, a)
		},
		store: func(bytes reg.VecVirtual, scores, prior, passed Mem, threshold reg.VecVirtual) {
			words := []reg.VecVirtual{YMM(), YMM()}
			for half, w := range words {
				VEXTRACTI128(U8(half), bytes, w.AsX())
				VPMOVSXBW(w.AsX(), w)
				VPADDW(prior.Offset(32*half), w, w)
				VMOVDQU(w, scores.Offset(32*half))
				VPCMPGTW(threshold, w, w)
			}
			// Packing works within 128-bit lanes, so the middle quarters swap back.
			VPACKSSWB(words[1], words[0], words[0])
			VPERMQ(U8(0b11011000), words[0], words[0])
			mask := GP32()
			VPMOVMSKB(words[0], mask)
			MOVL(mask, passed)
		},
	}.emit("countAVX2")
}

func countAVX512() {
	countSteps{
		vector: ZMM, move: VMOVDQU64, xor: VPXORD, and: VPANDD, bytesPerPass: 64,
		broadcast: func(from reg.GPVirtual) reg.VecVirtual {
			v := ZMM()
			VPBROADCASTD(from.As32(), v)
			return v
		},
		addThree: func(sum, a, b reg.VecVirtual) {
			// The carry is a where a and b agree, and otherwise the opposite of the new sum.
			const parity, carry = 0x96, 0xd4
			VPTERNLOGD(U8(parity), b, a, sum)
			VPTERNLOGD(U8(carry), sum, b, a)
		},
		store: func(bytes reg.VecVirtual, scores, prior, passed Mem, threshold reg.VecVirtual) {
			for half := range 2 {
				w, mask := ZMM(), K()
				if half == 1 {
					VEXTRACTI64X4(U8(1), bytes, bytes.AsY())
				}
				VPMOVSXBW(bytes.AsY(), w)
				VPADDW(prior.Offset(64*half), w, w)
				VMOVDQU64(w, scores.Offset(64*half))
				VPCMPGTW(threshold, w, mask)
				KMOVD(mask, passed.Offset(4*half))
			}
		},
	}.emit("countAVX512")
}

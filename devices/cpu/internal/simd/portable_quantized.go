package simd

import "unsafe"

func usePortableQuantized(tier *Tier) {
	tier.Integers, tier.SmallIntegers = portableIntegers(), portableIntegers()
	tier.Blocks4, tier.Blocks8 = portableBlocks(4), portableBlocks(8)
	tier.conversions = conversions{
		bounds:     func(bounds *[2]float32, x *float32, n int) { widenBounds(bounds, unsafe.Slice(x, n)) },
		quantize:   func(dst *uint8, x *float32, n int, c Coding) { quantize(unsafe.Slice(dst, n), unsafe.Slice(x, n), c) },
		dequantize: func(dst *float32, x *uint8, n int, c Coding) { dequantize(unsafe.Slice(dst, n), unsafe.Slice(x, n), c) },
		toHalf:     func(dst *uint16, x *float32, n int) { toHalf(unsafe.Slice(dst, n), unsafe.Slice(x, n)) },
	}
}

func portableIntegers() Integers {
	in := Integers{Lanes: portableLanes, Panel: portableLanes * portableVectors, Group: 4, Stage: stage}
	for r := range in.tiles {
		for range portableVectors {
			in.tiles[r] = append(in.tiles[r], func(t *IntegerTile, count int) { multiplyIntegers(t, count*(r+1)) })
		}
	}
	return in
}

func stage(dst, x Grid, sums *int32, rows, cols int, flip uint32) {
	for r := range rows {
		to, sum := unsafe.Slice(At[uint8](dst, r, 0), cols), int32(0)
		for i, code := range unsafe.Slice(At[uint8](x, r, 0), cols) {
			to[i] = code ^ uint8(flip)
			sum += int32(to[i])
		}
		*nth(sums, r) = sum
	}
}

func multiplyIntegers(t *IntegerTile, rows int) {
	width := (t.Cols + portableLanes - 1) &^ (portableLanes - 1)
	b := unsafe.Slice((*[4]int8)(t.B), t.Steps*width)
	for r := range rows {
		var sums [portableLanes * portableVectors]int32
		for step, a := range unsafe.Slice(At[[4]uint8](t.A, r, 0), t.Steps) {
			a0, a1, a2, a3 := int32(a[0]), int32(a[1]), int32(a[2]), int32(a[3])
			for c := range t.Cols {
				w := &b[step*width+c]
				sums[c] += a0*int32(w[0]) + a1*int32(w[1]) + a2*int32(w[2]) + a3*int32(w[3])
			}
		}
		for c, sum := range sums[:t.Cols] {
			t.finish(r, c, sum)
		}
	}
}

func (t *IntegerTile) finish(r, c int, sum int32) {
	sum -= *nth(t.RowZeros, r) * *nth(t.ColSums, c)
	if t.ColZeros != nil {
		sum -= *nth(t.RowSums, r) * *nth(t.ColZeros, c)
	}
	if t.Scales == nil {
		*At[int32](t.C, r, c) = sum
		return
	}
	y := float32(sum)**nth(t.Scales, c) + *nth(t.Biases, c)
	if t.Addend.Data != nil {
		y += *At[float32](t.Addend, r, c)
	}
	*At[float32](t.C, r, c) = t.Clamp.Apply(y)
}

func portableBlocks(bits int) BlockRoutines {
	const panel = portableLanes * portableVectors
	perWord, mask := 32/bits, uint32(1)<<bits-1
	return BlockRoutines{Unpack: func(dst *float32, b *Blocks) {
		for word := range b.Count * b.Words {
			for col := range panel {
				codes := *At[uint32](b.Codes, word, col)
				scale, zero := *At[float32](b.Scales, word/b.Words, col), *At[float32](b.Zeros, word/b.Words, col)
				for i := range perWord {
					*nth(dst, (word*perWord+i)*panel+col) = (float32(codes>>(i*bits)&mask) - zero) * scale
				}
			}
		}
	}}
}

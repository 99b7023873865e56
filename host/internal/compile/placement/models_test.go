package placement

import "math/rand/v2"

// trace records the buffers of a model, as its nodes would make and read them.
type trace struct {
	lifetimes []Lifetime
	sizes     []int
}

// node adds a step that reads some buffers and makes one of float32 elements.
func (t *trace) node(elements int, reads ...int) int {
	step := len(t.sizes)
	for _, b := range reads {
		t.lifetimes[b].End = step + 1
	}
	t.lifetimes = append(t.lifetimes, Lifetime{step, step + 1})
	t.sizes = append(t.sizes, (4*elements+63)/64*64)
	return step
}

type transformer struct {
	layers, width, heads int
	fusedAttention       bool
	fusedEpilogues       bool
}

func (m transformer) trace(tokens int) *trace {
	t, n := &trace{}, tokens*m.width
	// then adds an element-wise step, unless it would be fused.
	then := func(elements, x int, others ...int) int {
		if !m.fusedEpilogues {
			return t.node(elements, append(others, x)...)
		}
		for _, b := range others {
			t.lifetimes[b].End = x + 1
		}
		return x
	}
	mask := t.node(tokens)
	x := t.node(n, t.node(n, t.node(n), t.node(n)))
	for range m.layers {
		q, k, v := t.node(n, x), t.node(n, x), t.node(n, x)
		var mixed int
		if scores := m.heads * tokens * tokens; m.fusedAttention {
			mixed = t.node(n, q, k, v, mask)
		} else {
			mixed = t.node(n, t.node(n, t.node(scores, then(scores, t.node(scores, q, k), mask)), v))
		}
		x = t.node(n, then(n, t.node(n, mixed), x))
		x = t.node(n, then(n, t.node(n, then(4*n, t.node(4*n, x))), x))
	}
	return t
}

func halve(side int) int { return (side + 1) / 2 }

func resNet50(side int) *trace {
	t := &trace{}
	x := t.node(halve(side)*halve(side)*64, t.node(side*side*3))
	side = halve(halve(side))
	x = t.node(side*side*64, x)
	for stage, blocks := range []int{3, 4, 6, 3} {
		for block := range blocks {
			channels, skip := 64<<stage, x
			y := t.node(side*side*channels, x)
			if block == 0 && stage > 0 {
				side = halve(side)
			}
			y = t.node(side*side*channels, y)
			if block == 0 {
				skip = t.node(side*side*4*channels, x)
			}
			x = t.node(side*side*4*channels, y, skip)
		}
	}
	t.node(1000, t.node(2048, x))
	return t
}

func mobileNetV2(side int) *trace {
	t := &trace{}
	x := t.node(side * side * 3)
	side = halve(side)
	x = t.node(side*side*16, t.node(side*side*32, t.node(side*side*32, x)))
	channels := 16
	for _, stage := range []struct{ channels, blocks, stride int }{
		{24, 2, 2}, {32, 3, 2}, {64, 4, 2}, {96, 3, 1}, {160, 3, 2}, {320, 1, 1},
	} {
		for block := range stage.blocks {
			y := t.node(side*side*6*channels, x)
			if block == 0 && stage.stride == 2 {
				side = halve(side)
			}
			reads := []int{t.node(side*side*6*channels, y)}
			if block > 0 {
				reads = append(reads, x)
			}
			channels = stage.channels
			x = t.node(side*side*channels, reads...)
		}
	}
	t.node(1000, t.node(1280, t.node(side*side*1280, x)))
	return t
}

// chain is n steps of random sizes, each of which reads the last, and the first.
func chain(n int) *trace {
	t, random := &trace{}, rand.New(rand.NewPCG(3, 4))
	t.node(16)
	for b := range n - 1 {
		t.node(16*(1+random.IntN(1000)), 0, b)
	}
	return t
}

// scatter is n buffers with random lifetimes and sizes, a few of them empty.
func scatter(seed uint64, n int) *trace {
	t, random := &trace{}, rand.New(rand.NewPCG(seed, 5))
	for range n {
		start := random.IntN(n) - 5
		t.lifetimes = append(t.lifetimes, Lifetime{start, start + random.IntN(1+n>>random.IntN(4))})
		t.sizes = append(t.sizes, 64*random.IntN(2<<random.IntN(8)))
	}
	return t
}

// mosaic cuts a rectangle of time and memory into n buffers. Nothing is left over
// at any step, which makes the lower bound hard to reach.
func mosaic(n int) *trace {
	t, random := &trace{[]Lifetime{{0, 1 << 20}}, []int{1 << 20}}, rand.New(rand.NewPCG(6, 7))
	for len(t.sizes) < n {
		b := random.IntN(len(t.sizes))
		life, size := t.lifetimes[b], t.sizes[b]
		switch {
		case life.length() < 1<<14 || size < 1<<14:
			continue
		case random.IntN(2) == 0:
			life.Start += 1 + random.IntN(life.length()-1)
			t.lifetimes[b].End = life.Start
		default:
			size = 64 * (1 + random.IntN(size/64-1))
			t.sizes[b] -= size
		}
		t.lifetimes, t.sizes = append(t.lifetimes, life), append(t.sizes, size)
	}
	return t
}

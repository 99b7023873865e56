package placement

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"
)

// check fails unless offsets are aligned, end at peak, and keep live buffers apart.
func (t *trace) check(tb testing.TB, offsets []int, peak int) {
	tb.Helper()
	highest := 0
	for a, x := range t.lifetimes {
		if offsets[a] < 0 || offsets[a]%64 != 0 {
			tb.Errorf("buffer %d is at offset %d", a, offsets[a])
		}
		highest = max(highest, offsets[a]+t.sizes[a])
		for b, y := range t.lifetimes[:a] {
			together := max(x.Start, y.Start) < min(x.End, y.End)
			if together && max(offsets[a], offsets[b]) < min(offsets[a]+t.sizes[a], offsets[b]+t.sizes[b]) {
				tb.Errorf("buffers %d and %d overlap", a, b)
			}
		}
	}
	if highest != peak {
		tb.Errorf("the peak is %d, but the highest buffer ends at %d", peak, highest)
	}
}

func (t *trace) largestLiveTotal() (largest int) {
	for _, at := range t.lifetimes {
		total := 0
		for b, life := range t.lifetimes {
			if life.Start <= at.Start && at.Start < life.End {
				total += t.sizes[b]
			}
		}
		largest = max(largest, total)
	}
	return largest
}

func TestLiveBuffersNeverOverlap(t *testing.T) {
	for seed := range uint64(400) {
		n := int(seed % 80)
		c := scatter(seed, n)
		p := New(c.lifetimes)
		order := p.Search(t.Context(), c.sizes, 50_000)
		for _, c.sizes = range [][]int{c.sizes, scatter(seed+1000, n).sizes, make([]int, n)} {
			if got, want := p.LowerBound(c.sizes), c.largestLiveTotal(); got != want {
				t.Errorf("the lower bound is %d, want %d", got, want)
			}
			for _, order := range []Order{order, nil} {
				offsets, peak := p.Place(order, c.sizes)
				c.check(t, offsets, peak)
			}
		}
		if t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

func TestABufferTakesThePlaceOfOneThatEndsAsItStarts(t *testing.T) {
	offsets, peak := New([]Lifetime{{0, 2}, {1, 3}, {2, 4}}).Place(nil, []int{128, 64, 128})
	if !slices.Equal(offsets, []int{0, 128, 0}) || peak != 192 {
		t.Errorf("got offsets %v and peak %d", offsets, peak)
	}
}

func TestModelsStayNearTheBoundAtEverySize(t *testing.T) {
	lengths := []int{1, 2, 7, 16, 24, 33, 48, 64, 80, 100, 128, 160, 200, 256, 300, 384, 512, 2048}
	sides := []int{1, 17, 32, 64, 97, 160, 224, 225, 299, 640}
	for name, model := range map[string]struct {
		trace  func(int) *trace
		inputs []int
	}{
		"MiniLM":                  {transformer{6, 384, 12, true, true}.trace, lengths},
		"MiniLM, plain attention": {transformer{6, 384, 12, false, true}.trace, lengths},
		"BERT, plain epilogues":   {transformer{12, 768, 12, true, false}.trace, lengths},
		"BERT, nothing fused":     {transformer{12, 768, 12, false, false}.trace, lengths},
		"ResNet-50":               {resNet50, sides},
		"MobileNetV2":             {mobileNetV2, sides},
	} {
		for _, searched := range []int{1, 16, 128, 224, 512} {
			typical := model.trace(searched)
			p := New(typical.lifetimes)
			order := p.Search(t.Context(), typical.sizes, DefaultEffort)
			for _, input := range model.inputs {
				c := model.trace(input)
				offsets, peak := p.Place(order, c.sizes)
				c.check(t, offsets, peak)
				if ratio := float64(peak) / float64(p.LowerBound(c.sizes)); ratio > 1.05 {
					t.Errorf("%s, searched at %d and placed at %d: %.3f times the bound", name, searched, input, ratio)
				}
			}
		}
	}
}

func TestTheOrderOfAChainSuitsAnySizes(t *testing.T) {
	c := chain(500)
	p := New(c.lifetimes)
	order := p.Search(t.Context(), c.sizes, DefaultEffort)
	slices.Reverse(c.sizes)
	if _, peak := p.Place(order, c.sizes); peak != p.LowerBound(c.sizes) {
		t.Errorf("the peak is %d, and the bound %d", peak, p.LowerBound(c.sizes))
	}
}

func TestSearchBeatsTheRulesOfThumbAndRepeats(t *testing.T) {
	c := mosaic(200)
	p := New(c.lifetimes)
	order := p.Search(t.Context(), c.sizes, DefaultEffort)
	_, searched := p.Place(order, c.sizes)
	if _, unsearched := p.Place(p.Search(t.Context(), c.sizes, 0), c.sizes); searched >= unsearched {
		t.Errorf("the peak is %d with a search, and %d without", searched, unsearched)
	}
	if again := p.Search(t.Context(), c.sizes, DefaultEffort); !slices.Equal(order, again) {
		t.Error("two searches gave different orders")
	}
}

// With unlimited effort, these searches return only if they stop for their reason.
func TestSearchStops(t *testing.T) {
	t.Run("at the lower bound", func(t *testing.T) {
		c := chain(10_000)
		p := New(c.lifetimes)
		if _, peak := p.Place(p.Search(t.Context(), c.sizes, math.MaxInt), c.sizes); peak != p.LowerBound(c.sizes) {
			t.Errorf("the peak is %d, and the bound %d", peak, p.LowerBound(c.sizes))
		}
	})
	t.Run("when the context ends", func(t *testing.T) {
		c := mosaic(200)
		p := New(c.lifetimes)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if !slices.Equal(p.Search(ctx, c.sizes, math.MaxInt), p.Search(t.Context(), c.sizes, 0)) {
			t.Error("the search went on")
		}
	})
}

func TestConcurrentPlaces(t *testing.T) {
	typical := scatter(0, 100)
	p := New(typical.lifetimes)
	order := p.Search(t.Context(), typical.sizes, DefaultEffort)
	var group sync.WaitGroup
	for seed := range uint64(8) {
		group.Go(func() {
			c := trace{typical.lifetimes, scatter(seed, 100).sizes}
			offsets, peak := p.Place(order, c.sizes)
			c.check(t, offsets, peak)
		})
	}
	group.Wait()
}

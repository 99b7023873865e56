package decode

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestTokensAreDrawnInProportion(t *testing.T) {
	logits := func() (all []float32) {
		for _, p := range []float64{0.1, 0.4, 0, 0.2, 0.3} {
			all = append(all, float32(math.Log(p)+3))
		}
		return all
	}
	for name, test := range map[string]struct {
		Sampling
		shares []float64
	}{
		"plain":          {Sampling{Temperature: 1, TopP: 1}, []float64{1, 4, 0, 2, 3}},
		"greedy":         {Sampling{TopP: 1}, []float64{0, 1, 0, 0, 0}},
		"cool":           {Sampling{Temperature: 0.5, TopP: 1}, []float64{1, 16, 0, 4, 9}},
		"top_k":          {Sampling{Temperature: 1, TopP: 1, TopK: 2}, []float64{0, 4, 0, 0, 3}},
		"top_p":          {Sampling{Temperature: 1, TopP: 0.75}, []float64{0, 4, 0, 2, 3}},
		"top_p of 0":     {Sampling{Temperature: 1}, []float64{0, 1, 0, 0, 0}},
		"top_p of top_k": {Sampling{Temperature: 1, TopP: 0.75, TopK: 3}, []float64{0, 4, 0, 0, 3}},
		"min_p":          {Sampling{Temperature: 1, TopP: 1, MinP: 0.4}, []float64{0, 4, 0, 2, 3}},
	} {
		const draws = 20000
		s, counts, sum := NewSampler(test.Sampling, nil), make([]float64, 5), 0.0
		for range draws {
			counts[must(s.Choose(logits()))]++
		}
		for _, share := range test.shares {
			sum += share
		}
		for token, share := range test.shares {
			if p := share / sum; math.Abs(counts[token]-draws*p) > 4*math.Sqrt(draws*p*(1-p)) {
				t.Errorf("%s: drew %v, want the shares %v", name, counts, test.shares)
			}
		}
	}
}

func TestPenalties(t *testing.T) {
	for name, test := range map[string]struct {
		Sampling
		want []float32
	}{
		"repetition": {Sampling{Repetition: 2}, []float32{2, -8, 2, 4}},
		"presence":   {Sampling{Presence: 1}, []float32{4, -5, 3, 4}},
		"frequency":  {Sampling{Frequency: 1}, []float32{4, -6, 3, 4}},
		"bias":       {Sampling{Bias: map[int]float32{3: -1}}, []float32{4, -4, 4, 3}},
		"pairs":      {Sampling{NoRepeat: 2}, []float32{4, -4, Forbidden, 4}},
	} {
		s := NewSampler(test.Sampling, []int{0})
		for _, logits := range [][]float32{{0, 1, 0}, {0, 0, 1}, {0, 1, 0}} { // The answer is 1 2 1.
			must(s.Choose(logits))
		}
		logits := []float32{4, -4, 4, 4}
		s.Penalize(logits)
		if !slices.Equal(logits, test.want) {
			t.Errorf("%s: got %v, want %v", name, logits, test.want)
		}
	}
}

func TestNoTokenComesOfBadLogits(t *testing.T) {
	for _, logits := range [][]float32{{1, float32(math.NaN()), 0}, {Forbidden, Forbidden}} {
		if token, err := NewSampler(Sampling{}, nil).Choose(logits); err == nil {
			t.Errorf("%v gave the token %d", logits, token)
		}
	}
}

func TestBestIsTheStartOfASort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		logits := make([]float32, 1+random.IntN(100))
		var sorted []Candidate
		for i := range logits {
			logits[i] = float32(random.IntN(20))
			sorted = append(sorted, Candidate{i, logits[i]})
		}
		slices.SortFunc(sorted, byScore)
		if k := random.IntN(len(logits) + 1); !slices.Equal(Best(nil, logits, k), sorted[:k]) {
			t.Fatalf("the best %d of %v are not %v", k, logits, Best(nil, logits, k))
		}
	}
}

func TestStopsDoNotDependOnTheCuts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) (text string) {
		for range length {
			text += []string{"a", "b", "é"}[random.IntN(3)]
		}
		return text
	}
	for range 2000 {
		stops, pieces := []string{word(2 + random.IntN(3)), word(3)}, []string{word(2), word(1), word(4), word(0), word(3)}
		want := strings.Join(pieces, "")
		for end := 0; end <= len(want); end++ { // The text ends where a stop is first complete.
			for _, stop := range slices.SortedFunc(slices.Values(stops), func(a, b string) int { return len(b) - len(a) }) {
				if end <= len(want) && strings.HasSuffix(want[:end], stop) {
					want = want[:end-len(stop)]
				}
			}
		}
		s, got, stopped := Stops{Strings: stops}, "", false
		for i := 0; i < len(pieces) && !stopped; i++ {
			var shown string
			shown, stopped = s.Add(pieces[i])
			got += shown
		}
		if got += s.Flush(); got != want {
			t.Fatalf("%q with the stops %q gave %q, want %q", pieces, stops, got, want)
		}
	}
}

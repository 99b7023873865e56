package blocks

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"
)

func TestEveryFormatGivesTheBitsThatONNXDoes(t *testing.T) {
	lines, err := os.ReadFile("testdata/blocks.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	if count := bytes.Count(lines, []byte("\n")); count != len(Formats) {
		t.Errorf("there are %d cases for %d formats", count, len(Formats))
	}
	for line := range bytes.Lines(lines) {
		var c struct {
			Format, Sum string
			Blocks      []byte
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		f := Formats[c.Format]
		count := len(c.Blocks) / f.Bytes * f.Elements
		w := Weights{make([]int8, count), make([]float32, count/f.Group), make([]float32, count/f.Group)}
		f.Read(c.Blocks, w)
		var values []byte
		for i, code := range w.Codes {
			y := float32(float32(code) * w.Scales[i/f.Group]) // the conversion forbids a fused multiply-add
			if f.HasOffsets {
				y += w.Offsets[i/f.Group]
			}
			values = binary.LittleEndian.AppendUint32(values, math.Float32bits(y))
		}
		if fmt.Sprintf("%x", sha256.Sum256(values)) != c.Sum {
			t.Errorf("%s gives other values", c.Format)
		}
	}
}

func TestRoundingKeepsABlockNear(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, most := range map[string]float64{Q4: 0.085, Q8: 0.0056} {
		var wrong, whole float64
		var x, y [Run]float32
		var b Block
		for range 500 {
			for i := range x {
				x[i] = float32(random.NormFloat64())
			}
			Formats[name].Encode(&x, &b)
			Formats[name].Decode(y[:], &b)
			for i, v := range x {
				wrong, whole = wrong+float64((v-y[i])*(v-y[i])), whole+float64(v*v)
			}
		}
		if got := math.Sqrt(wrong / whole); !(got <= most) {
			t.Errorf("%s has a relative error of %.4f, want at most %g", name, got, most)
		}
		for _, fill := range []float64{0, math.NaN(), math.Inf(-1), 1e30} {
			Formats[name].Encode(&[Run]float32{7: float32(fill)}, &b)
			Formats[name].Decode(y[:], &b)
			if finite := math.Abs(float64(y[7])) <= math.MaxFloat32; fill == 0 && y != [Run]float32{} || fill != 0 && finite {
				t.Errorf("%s rounds %g to %g", name, fill, y[7])
			}
		}
	}
}

package gguf

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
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

func TestHalf(t *testing.T) {
	for code, want := range map[uint16]string{0x3C00: "1", 0x8001: "-5.9604645e-08", 0x7BFF: "65504", 0xFC00: "-Inf", 0x7C01: "NaN"} {
		if got := fmt.Sprint(half(binary.LittleEndian.AppendUint16(nil, code))); got != want {
			t.Errorf("%#x is %s, want %s", code, got, want)
		}
	}
}

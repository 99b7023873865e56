package kernels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/cublas"
	"github.com/tenon-runtime/tenon/internal/blocks"
)

func TestHeaderIsCurrent(t *testing.T) {
	written, err := os.ReadFile("src/arguments.cuh")
	if err != nil || strings.ReplaceAll(string(written), "\r", "") != Header() {
		t.Errorf("the kernels were compiled for other arguments: run devices/cuda/generate (%v)", err)
	}
}

func TestPTXAsksForWhatIsPromised(t *testing.T) {
	// PTX 8.0 came with CUDA 12.0.
	version := fmt.Sprintf(".version %d.%d", DriverVersion/1000-4, DriverVersion%1000/10)
	for _, m := range Modules {
		if target := fmt.Sprint(".target sm_", m.Capability); !strings.Contains(m.PTX, version) || !strings.Contains(m.PTX, target) {
			t.Errorf("module %s lacks %q or %q", m.Name, version, target)
		}
	}
}

func TestDivisorIsExactUpToTheLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		by := 1 + random.IntN(math.MaxInt32)>>random.IntN(31)
		d, multiple := dividing(by), random.IntN(math.MaxInt32)/by*by
		for _, n := range []int{0, by - 1, by, max(multiple-1, 0), multiple, math.MaxInt32} {
			if got := (uint32(uint64(n)*uint64(d.multiplier)>>32) + uint32(n)) >> d.shift; int(got) != n/by {
				t.Fatalf("%d / %d gives %d", n, by, got)
			}
		}
	}
}

func TestTensorBeyond32BitsIsRefused(t *testing.T) {
	x := Tensor{DType: abi.Float32, Layout: abi.Dense(1<<16, 1<<15)}
	err := new(Planner).Add(0, &abi.Call{Node: &abi.Node{Primitive: abi.Copy{}}}, []Tensor{x}, x)
	if err == nil || !strings.Contains(err.Error(), "[65536 32768] is too large") {
		t.Errorf("got %v", err)
	}
}

func tensor(dtype abi.DType, dims ...int) Tensor {
	return Tensor{DType: dtype, Layout: abi.Dense(dims...)}
}

// planByHalves plans the product of [rows, depth] and a checkpoint's matrix.
func planByHalves(capability int, dtype abi.DType, rows, depth, columns int) ([]Launch, error) {
	p := Planner{Capability: capability, Precision: Float32, Library: func(cublas.Shape) bool { return true }}
	inputs := []Tensor{tensor(abi.Float32, rows, depth), tensor(dtype, columns, depth).transposed()}
	err := p.Add(0, &abi.Call{Node: &abi.Node{Primitive: abi.MixedMatMul{}}}, inputs, tensor(abi.Float32, rows, columns))
	return p.Launches, err
}

func TestPaddingCountsTowards32Bits(t *testing.T) {
	if _, err := planByHalves(TensorCapability, abi.BFloat16, 1<<30, 1, 1); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("got %v", err)
	}
}

// Without tensor cores, the parts would only multiply the work.
func TestRowsAreSplitOnlyForTensorCores(t *testing.T) {
	for dtype, least := range map[abi.DType]int{abi.Float16: 70, abi.BFloat16: 80} {
		for _, capability := range []int{61, 70, 75, 80} {
			launches, err := planByHalves(capability, dtype, 64, 64, 64)
			if err != nil || (launches[0].Kernel == "splitRows") != (capability >= least) {
				t.Errorf("%s at capability %d: got %v, %v", dtype, capability, launches, err)
			}
		}
	}
}

func TestPagesMayBeBeyond32Bits(t *testing.T) {
	pages, heads := tensor(abi.Float16, 20_000, 32, 8, 2, 32, 128), tensor(abi.Float32, 1, 8, 128)
	store := func(layer int) error {
		call := &abi.Call{Node: &abi.Node{Primitive: abi.StorePages{Layer: layer}}}
		return new(Planner).Add(0, call, []Tensor{pages, heads, heads, tensor(abi.Int64, 1)}, pages)
	}
	if err := store(31); err != nil {
		t.Error(err)
	}
	if err := store(32); err == nil || !strings.Contains(err.Error(), "no layer 32") {
		t.Errorf("got %v", err)
	}
}

// byBlocks returns a QuantizedMatMul whose weights are in buffer 0.
func byBlocks(format string, weights abi.Layout) *abi.Node {
	floats := abi.Operand{Buffer: 1, DType: abi.Float32, Rank: 2}
	return &abi.Node{
		Primitive: abi.QuantizedMatMul{Format: format},
		Inputs:    []abi.Operand{floats, {DType: abi.Uint8, Rank: 2, Fixed: &weights}}, Outputs: []abi.Operand{floats},
	}
}

func TestBlocksGrowByAtMostHalfABit(t *testing.T) {
	const rows, depth = 128, 512
	for name, format := range blocks.Formats {
		if format.Bits == 0 {
			continue
		}
		size := rows * depth / format.Elements * format.Bytes
		buffers := []abi.Buffer{{Space: abi.Constant, Region: abi.Region{Size: size, Data: make([]byte, size)}}}
		pack, err := PackOf(byBlocks(name, abi.Dense(rows, size/rows)), buffers)
		if err != nil {
			t.Fatal(err)
		}
		if got := len(pack.Bytes()); got > size+rows*depth/16 {
			t.Errorf("%s: %d bytes became %d", name, size, got)
		}
	}
}

func TestUnfitWeightsAreRefused(t *testing.T) {
	if err := Supports(byBlocks(blocks.Q4, abi.Dense(2, 19)), TensorCapability); err == nil || !strings.Contains(err.Error(), "whole blocks") {
		t.Errorf("a row of 19 bytes: got %v", err)
	}
	for name, buffer := range map[string]abi.Buffer{
		"shared":    {Space: abi.Shared, Region: abi.Region{Size: 36}},
		"too short": {Space: abi.Constant, Region: abi.Region{Size: 35}},
	} {
		if _, err := PackOf(byBlocks(blocks.Q4, abi.Dense(2, 18)), []abi.Buffer{buffer}); err == nil {
			t.Errorf("weights that are %s were packed", name)
		}
	}
}

package kernels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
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

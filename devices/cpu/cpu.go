// Package cpu is Tenon's CPU device. It takes programs of primitives from package plugins, and runs
// them with SIMD kernels on a pool of threads. Its internal packages are, from the top: kernels,
// workers (threads), packs and pages (memory), and simd (routines, which the module in gen writes).
package cpu

import (
	"fmt"
	"runtime"

	"github.com/klauspost/cpuid/v2"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/kernels"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/internal/machine"
	"github.com/tenon-runtime/tenon/internal/shm"
	"github.com/tenon-runtime/tenon/plugins"
)

const (
	maxThreads = 1024
	// spareProcs keeps the process answering while every worker is in assembly.
	spareProcs = 2
)

type device struct {
	engine *kernels.Engine
	detail string
}

// New makes a CPU device. Its one option is "tier", which names the instructions to
// use in place of the best that the CPU has: "avx512", "avxvnni", "avx2", "neon" or "portable".
//
// It raises GOMAXPROCS above the number of threads.
func New(settings plugins.Settings) (plugins.Device, error) {
	for name := range settings.Options {
		if name != "tier" {
			return nil, fmt.Errorf("the cpu device has no option %q: its only option is \"tier\"", name)
		}
	}
	tier, err := simd.Choose(settings.Options["tier"])
	if err != nil {
		return nil, err
	}
	threads := min(machine.Threads(), maxThreads)
	if settings.Threads < 0 || settings.Threads > maxThreads {
		return nil, fmt.Errorf("threads is %d, and must be from 0 to %d", settings.Threads, maxThreads)
	} else if settings.Threads > 0 {
		threads = settings.Threads
	}
	engine, err := kernels.NewEngine(tier, threads)
	if err != nil {
		return nil, err
	}
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), threads+spareProcs))
	return &device{engine, describe(tier, threads)}, nil
}

func describe(tier *simd.Tier, threads int) string {
	name, plural := cpuid.CPU.BrandName, "s"
	if name == "" {
		name = runtime.GOARCH
	}
	if threads == 1 {
		plural = ""
	}
	return fmt.Sprintf("%s, %s, %d thread%s", name, tier.Name, threads, plural)
}

func (d *device) Describe() abi.Description {
	return abi.Description{Name: "cpu", Detail: d.detail, ScratchBytes: d.engine.ScratchBytes(), Paced: true}
}

// Supports accepts whatever the reference kernels run, since the rest falls to them.
func (d *device) Supports(node *abi.Node) error { return reference.Supports(node) }

func (d *device) Attach(abi.SegmentID, []byte) error { return nil }
func (d *device) Detach(abi.SegmentID)               {}

func (d *device) Prepare(program *abi.Program) (plugins.Program, error) {
	prepared, _, err := d.PrepareWithPacks(program, nil)
	return prepared, err
}

// PrepareWithPacks keeps packed weights in the host's segments, where the next process finds them.
func (d *device) PrepareWithPacks(program *abi.Program, packs map[int]*shm.Segment) (plugins.Program, []int, error) {
	prepared, needs, err := d.engine.Prepare(program, packs)
	if prepared == nil {
		return nil, needs, err
	}
	return prepared, needs, nil
}

func (d *device) OpenStream(priority abi.Priority) (plugins.Stream, error) {
	if priority < abi.Low || priority > abi.High {
		return nil, fmt.Errorf("unknown priority %d", priority)
	}
	return &stream{runner: d.engine.NewRunner(priority), background: priority == abi.Low}, nil
}

func (d *device) Close() error {
	d.engine.Close()
	return nil
}

package cpu_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu"
	"github.com/tenon-runtime/tenon/plugins"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for text, settings := range map[string]plugins.Settings{
		`no option "teir"`:   {Options: map[string]string{"teir": "avx2"}},
		`unknown tier "sse"`: {Options: map[string]string{"tier": "sse"}},
		"threads is -1":      {Threads: -1},
	} {
		_, err := cpu.New(settings)
		wantError(t, err, text)
	}
	_, err := newDevice(t, "", 1).OpenStream(7)
	wantError(t, err, "priority 7")
}

func TestDescription(t *testing.T) {
	d := newDevice(t, "portable", 3).Describe()
	if d.Name != "cpu" || !strings.HasSuffix(d.Detail, ", portable, 3 threads") || d.ScratchBytes == 0 {
		t.Errorf("got %+v", d)
	}
	if procs := runtime.GOMAXPROCS(0); procs <= 3 {
		t.Errorf("GOMAXPROCS is %d, which leaves none to spare", procs)
	}
}

func TestErrorsNameTheNode(t *testing.T) {
	device := newDevice(t, "", 2)
	stream := newStream(t, device, abi.Normal)
	for text, c := range map[string]testCase{
		"lookup: ":                     newCase("lookup", abi.Gather{}, f32(1), f32(3), of(abi.Int64, 1).cycling(3)),
		"put: ":                        newCase("put", abi.Scatter{}, f32(3), f32(3), of(abi.Int64, 2).cycling(0, -4), f32(2)),
		"take: ":                       newCase("take", abi.GatherElements{}, f32(2), f32(3), of(abi.Int64, 2).cycling(0, 3)),
		"crop: box 0 is in image 1":    newCase("crop", abi.RoiPool{Func: abi.Mean}, f32(1, 1, 1, 1), f32(1, 2, 2, 1), f32(1, 4), of(abi.Int64, 1).cycling(1)),
		"ratio: div of int64":          newCase("ratio", abi.Binary{Func: abi.Div}, of(abi.Int64, 1), of(abi.Int64, 1), of(abi.Int64, 1).cycling(0)),
		"ratios: div of int64":         newCase("ratios", abi.Binary{Func: abi.Div}, of(abi.Int64, 9000), of(abi.Int64, 9000), of(abi.Int64, 9000).cycling(1, 0)),
		"rest+mod: mod of int32":       newCase("rest", abi.Unary{Func: abi.Abs}, of(abi.Int32, 2, 3), of(abi.Int32, 2, 3)).then(abi.Mod, of(abi.Int32, 3).cycling(1, 2, 0)),
		"by it in place: rem of uint8": newCase("by it", abi.Binary{Func: abi.Rem}, of(abi.Uint8, 2), of(abi.Uint8, 2), of(abi.Uint8, 2).cycling(1, 0)).onto(1),
		"under it+div: div of int64":   newCase("under it", abi.Unary{Func: abi.Neg}, of(abi.Int64, 1), of(abi.Int64, 1).cycling(0)).then(abi.Div, of(abi.Int64).cycling(1)).swapped(),
		"share+div: div of int32":      newCase("share", abi.IntegerMatMul{}, of(abi.Int32, 1, 1), slices.Repeat([]tensor{of(abi.Uint8, 1, 1)}, 4)...).then(abi.Div, of(abi.Int32).cycling(0)),
		"too few: a kernel panicked":   newCase("too few", abi.Literal{}, of(abi.Int64, 3)),
	} {
		wantError(t, stream.Run(c.job(t, device, false)), text)
	}
}

func TestCancellationStopsAKernelPartWay(t *testing.T) {
	device := newDevice(t, "", 1)
	stream := newStream(t, device, abi.Normal)
	job := matMul("", f32(1000, 256), f32(256, 512).fixed()).job(t, device, false)
	out := abi.Elements[float32](job.Binding.Calls[0].Outputs[0].Data)
	clear(out)
	job.Monitor = &monitor{limit: 2}
	if err := stream.Run(job); !errors.Is(err, plugins.ErrCancelled) {
		t.Fatalf("got %v", err)
	}
	if first, last := out[0], out[len(out)-1]; first == 0 || last != 0 {
		t.Errorf("the result runs from %g to %g, and should be begun but not finished", first, last)
	}
	job.Monitor = &monitor{}
	if err := stream.Run(job); err != nil || out[len(out)-1] == 0 {
		t.Errorf("the next run gave %v and %g", err, out[len(out)-1])
	}
}

func TestProgramsSharePacks(t *testing.T) {
	device := newDevice(t, "", 2)
	c := matMul("", f32(5, 64), f32(64, 64).fixed())
	program, binding := c.bind(t, false)
	prepare := func(wantBytes int) plugins.Program {
		t.Helper()
		p := must(device.Prepare(program))(t)
		if p.HostBytes() != wantBytes {
			t.Errorf("preparing took %d bytes, want %d", p.HostBytes(), wantBytes)
		}
		return p
	}
	const packed = 64 * 64 * 4
	first, second := prepare(packed), prepare(0)
	first.Release()
	must(0, newStream(t, device, abi.Normal).Run(&plugins.Job{Program: second, Binding: binding, Monitor: &monitor{}}))(t)
	agree(t, binding.Calls[0].Outputs[0], c.reference(t))
	second.Release()

	defer prepare(packed).Release()
	program.Nodes[0].Inputs[1].Fixed.Strides = []int{1, 64} // the same bytes, another matrix
	prepare(packed).Release()
}

func TestTheArenaLastsBetweenJobsAndGrows(t *testing.T) {
	device := newDevice(t, "", 1)
	stream := newStream(t, device, abi.Normal)
	for _, n := range []int{10, 1 << 20, 10} {
		c := like(abi.Copy{}, abi.Float32, f32(n))
		save, restore := c.job(t, device, false), c.job(t, device, false)
		save.Binding.ArenaSize, restore.Binding.ArenaSize = 64+4*n, 64+4*n
		save.Binding.Buffers[1] = abi.Region{Offset: 64, Size: 4 * n}
		restore.Binding.Buffers[0] = save.Binding.Buffers[1]
		must(0, errors.Join(stream.Run(save), stream.Run(restore)))(t)
		agree(t, restore.Binding.Calls[0].Outputs[0], c.reference(t))
		if n > 10 {
			stream.Trim()
		}
	}
}

// Streams take each other's workers, and with them each other's scratch.
func TestStreamsOfEveryPriorityGetTheirOwnAnswers(t *testing.T) {
	device := newDevice(t, "", 2)
	cases := []testCase{
		conv(f32(1, 20, 20, 16), 192, 1, square(3, 1, 1)),
		attention("", f32(1, 200, 2, 16), f32(1, 90, 2, 16), f32(1, 90, 2, 16)),
		matMul("", f32(100, 64), f32(64, 300)).then(abi.Gelu),
	}
	var running sync.WaitGroup
	for i := range 9 {
		c := cases[i/3]
		stream, job, want := newStream(t, device, abi.Low+abi.Priority(i%3)), c.job(t, device, false), c.reference(t)
		running.Go(func() {
			for range 10 {
				clear(job.Binding.Calls[0].Outputs[0].Data)
				if err := stream.Run(job); err != nil {
					t.Error(err)
				}
				agree(t, job.Binding.Calls[0].Outputs[0], want)
			}
		})
	}
	running.Wait()
}

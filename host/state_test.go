package host_test

import (
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/run/state"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/shm"
)

var smallPages = state.Layout{DType: abi.Float32, Layers: 2, Heads: 2, Size: 16}

// attending returns layers of causal attention over x [tokens, 4, 16], with keys and values
// in pages of the given dtype or, if that is 0, in line.
func attending(dtype abi.DType, window int) *graph.Graph {
	g, layout := graph.New(), smallPages
	list := func(name string) graph.Value { return g.Input(name, tensor.Int64, graph.Any) }
	x, offsets, bias := g.Input("x", tensor.Float32, graph.Any, 4, layout.Size), list("offsets"), g.Constant(noise(1, 4, 9))
	var pages, slots, table, lengths graph.Value
	if dtype != 0 {
		pages, table = g.Input("pages", dtype, layout.Dims(graph.Any)...), g.Input("table", tensor.Int64, graph.Any, graph.Any)
		slots, lengths = list("slots"), list("lengths")
	}
	for layer := range layout.Layers {
		k, v := x.Apply("Slice", g.Ints(0), g.Ints(2), g.Ints(1)), x.Apply("Slice", g.Ints(2), g.Ints(4), g.Ints(1))
		mask := graph.Attributes{"causal": true, "window": window}
		if dtype == 0 {
			x = g.Op("tenon::PackedAttention", mask, x, k, v, offsets, bias)
			continue
		}
		mask["layer"] = layer
		pages = g.Op("tenon::StorePages", graph.Attributes{"layer": layer}, pages, k, v, slots)
		x = g.Op("tenon::PagedAttention", mask, x, pages, table, offsets, lengths, bias)
	}
	g.Output("y", x)
	return g
}

func indexTensor(elements []int64, shape ...int) *tensor.Tensor {
	if shape == nil {
		shape = []int{len(elements)}
	}
	return must(tensor.From(elements, shape...))
}

// pagedSequence is the pages of a sequence, and how many of its tokens they hold.
type pagedSequence struct {
	pages  []int64
	length int
}

// pagedStep returns the inputs that add count tokens to each sequence, but for the tokens themselves.
func pagedStep(t testing.TB, s *state.State, count int, sequences ...*pagedSequence) tensor.Map {
	var slots, lengths, table []int64
	offsets, width := []int64{0}, 0
	for _, q := range sequences {
		for range count {
			if q.length == len(q.pages)*state.PageTokens {
				q.pages = append(q.pages, int64(must(s.Take(t.Context(), 0))))
			}
			slots = append(slots, q.pages[q.length/state.PageTokens]*state.PageTokens+int64(q.length%state.PageTokens))
			q.length++
		}
		offsets, lengths, width = append(offsets, int64(len(slots))), append(lengths, int64(q.length)), max(width, len(q.pages))
	}
	for _, q := range sequences {
		table = slices.Concat(table, q.pages, slices.Repeat([]int64{-1}, width-len(q.pages)))
	}
	return tensor.Map{
		"pages": (*tensor.Tensor)(value.NewHandle(s.Tensor())), "table": indexTensor(table, len(sequences), width),
		"slots": indexTensor(slots), "offsets": indexTensor(offsets), "lengths": indexTensor(lengths),
	}
}

func newState(t testing.TB, h *host.Host, layout state.Layout, capacity int) *state.State {
	s := must(state.New(h.Budget(), layout, capacity))
	t.Cleanup(s.Close)
	return s
}

// withoutPages is a device of the first release.
func withoutPages(t *testing.T) host.DeviceConfig {
	old := slices.DeleteFunc(abi.PrimitiveNames(), func(name string) bool { return strings.Contains(name, "Page") || name == "PackedAttention" })
	return testDevice(t, "reference", "only", strings.Join(old, ","))
}

func TestDecodingThroughPagesEqualsAttendingAtOnce(t *testing.T) {
	const tokens, width = 70, 4 * 16
	x := must(tensor.Read[float32](noise(2, tokens, width)))
	for name, c := range map[string]struct {
		devices map[string]host.DeviceConfig
		device  string
	}{
		"cpu":            {nil, "cpu"},
		"an older cpu":   {map[string]host.DeviceConfig{"cpu": withoutPages(t)}, "cpu"},
		"an older other": {map[string]host.DeviceConfig{"other": withoutPages(t)}, "other"},
	} {
		t.Run(name, func(t *testing.T) {
			h := openHost(t, host.Config{Devices: c.devices, Debug: host.Debug{Poison: true}})
			for _, window := range []int{0, 20} {
				in := tensor.Map{"x": floats(x, tokens, 4, 16), "offsets": indexTensor([]int64{0, tokens})}
				want := must(tensor.Read[float32](runModel(t, loadGraph(t, h, attending(0, window)), in)["y"]))
				m, s := loadGraph(t, h, attending(abi.Float32, window), host.OnDevice(c.device)), newState(t, h, smallPages, 8)
				var ahead, behind pagedSequence
				step := func(count int, sequences ...*pagedSequence) {
					var given, wanted []float32
					for _, q := range sequences {
						given, wanted = append(given, x[q.length*width:][:count*width]...), append(wanted, want[q.length*width:][:count*width]...)
					}
					in := pagedStep(t, s, count, sequences...)
					in["x"] = floats(given, len(given)/width, 4, 16)
					wantClose(t, runModel(t, m, in).Tensor("y"), floats(wanted, len(given)/width, 4, 16))
				}
				soilPages(s)
				step(40, &ahead)
				step(1, &ahead, &behind)
				// The pages outlive the device.
				pid := h.Stats().Devices["cpu"].PID
				must(0, must(os.FindProcess(pid)).Kill())
				step(23, &behind, &ahead)
				step(1, &ahead)
			}
		})
	}
}

// soilPages fills the first page with NaN, as another sequence might have left it.
func soilPages(s *state.State) {
	pages := s.Tensor()
	defer pages.Release()
	for i := range pages.Len() {
		abi.Elements[float32](pages.Bytes())[i] = float32(math.NaN())
	}
}

func TestBadPagesAreBadInput(t *testing.T) {
	for _, devices := range []map[string]host.DeviceConfig{nil, {"cpu": withoutPages(t)}} {
		h, layout := openHost(t, host.Config{Devices: devices}), smallPages
		layout.DType = abi.Float16
		m := loadGraph(t, h, attending(layout.DType, 0))
		for name, bad := range map[string]tensor.Map{
			"nothing":            {},
			"an ordinary tensor": {"pages": must(tensor.Zeros(layout.DType, layout.Dims(1)...))},
			"a negative slot":    {"slots": indexTensor([]int64{0, -1})},
			"a slot too far":     {"slots": indexTensor([]int64{0, 32})},
			"a negative page":    {"table": indexTensor([]int64{-1}, 1, 1)},
			"a page too far":     {"table": indexTensor([]int64{1}, 1, 1)},
			"too few keys":       {"lengths": indexTensor([]int64{1})},
			"too many keys":      {"lengths": indexTensor([]int64{33})},
		} {
			in := pagedStep(t, newState(t, h, layout, 4), 2, &pagedSequence{})
			in["x"] = noise(1, 2, 4, 16)
			for port, x := range bad {
				in[port] = x
			}
			if _, err := m.Run(t.Context(), in); len(bad) == 0 && err != nil || len(bad) > 0 && !errors.Is(err, host.ErrBadInput) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestPagesCountInTheMemoryLimitWhileTheyAreTaken(t *testing.T) {
	if !shm.CanDiscard() {
		t.Skip("this system cannot free part of a segment")
	}
	size := smallPages.PageBytes()
	h := openHost(t, host.Config{Limits: host.Limits{Memory: host.Size(4 * size)}})
	s := newState(t, h, smallPages, 1<<20)
	wantPages := func(counted, visible int) {
		t.Helper()
		pages := s.Tensor()
		defer pages.Release()
		if got := h.Stats().LimitedBytes; got != counted*size || pages.Dims[0] != visible {
			t.Errorf("%d bytes count for %v, want %d pages of %d", got, pages, counted, visible)
		}
	}
	wantPages(0, 1)
	for range 3 {
		must(s.Take(t.Context(), size))
	}
	if _, err := s.Take(t.Context(), size); !errors.Is(err, state.ErrFull) {
		t.Errorf("taking the headroom gave %v", err)
	}
	s.Give(1)
	wantPages(2, 3)
	if page := must(s.Take(t.Context(), size)); page != 1 {
		t.Errorf("got page %d, and not the one that was free", page)
	}
	s.Give(1)
	s.Give(2)
	wantPages(1, 1)
	s.Close()

	s = newState(t, h, smallPages, 1)
	must(s.Take(t.Context(), 0))
	if _, err := s.Take(t.Context(), 0); !errors.Is(err, state.ErrFull) {
		t.Errorf("taking more than the capacity gave %v", err)
	}
	wantPages(1, 1)
}

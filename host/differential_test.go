package host_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

var (
	firstSeed = flag.Int("first-seed", 0, "the first seed of the random graphs")
	seedCount = flag.Int("seeds", 60, "how many random graphs to try")
)

func TestRandomGraphsMatchTheReference(t *testing.T) { compareRandomPlans(t, 1) }
func TestRandomPlansMatchTheReference(t *testing.T)  { compareRandomPlans(t, 4) }

// compareRandomPlans runs each graph optimised and cut into jobs, and whole on the
// plain kernels with every buffer kept apart.
func compareRandomPlans(t *testing.T, jobs int) {
	optimised := openHost(t, host.Config{Debug: host.Debug{Poison: true}})
	plain := openHost(t, host.Config{
		Debug:   host.Debug{NoFusion: true, NoGC: true},
		Devices: map[string]host.DeviceConfig{"cpu": testDevice(t, "reference")},
	})
	var tried, compared int
	for i := range *seedCount {
		seed := (*firstSeed+i)*10 + jobs
		t.Run(fmt.Sprint(*firstSeed+i), func(t *testing.T) {
			g := newRandomGraph(seed)
			reference, subject := g.load(t, plain, 1), g.load(t, optimised, jobs)
			for _, sizes := range [][freeSizes]int{{2, 5, 3}, {1, 1, 1}, {3, 1, 9}, {4, 4, 4}, {0, 2, 3}, {2, 0, 0}, {2, 5, 3}} {
				tried++
				inputs := g.sample(sizes)
				want, err := reference.Run(t.Context(), inputs)
				if errors.Is(err, host.ErrBadInput) && strings.Contains(err.Error(), "window") {
					continue // an image may not be empty
				} else if err != nil {
					t.Fatalf("sizes %v: %v\n%v", sizes, err, g)
				}
				outputs := runModel(t, subject, inputs)
				if len(outputs) != len(g.outputs) {
					t.Fatalf("sizes %v: got %d outputs\n%v", sizes, len(outputs), g)
				}
				compared++
				for name, got := range outputs {
					if problem := difference(got.(*tensor.Tensor), want.Tensor(name)); problem != "" {
						t.Fatalf("sizes %v: %s %s\n%v", sizes, name, problem, g)
					}
				}
				wantNoOverlap(t, must(subject.Plan(t.Context(), inputs)))
			}
		})
	}
	if compared == 0 || 7*compared < 5*tried { // only two of the seven sizes make an image empty
		t.Errorf("only %d of %d cases were compared", compared, tried)
	}
}

func (g *randomGraph) load(t *testing.T, h *host.Host, jobs int) *host.Model {
	t.Helper()
	plan, files := g.plan(jobs)
	m, err := h.LoadPlan(t.Context(), plan, files)
	if err != nil {
		t.Fatalf("%v\n%v", err, g)
	}
	t.Cleanup(func() { m.Close() })
	return m
}

func (g *randomGraph) String() string {
	text := fmt.Sprintln("inputs", g.inputs, "outputs", g.outputs)
	for _, node := range g.nodes {
		text += fmt.Sprint(node.Outputs[0], " = ", node.Op, node.Inputs)
		for _, a := range node.Attributes {
			text += fmt.Sprint(" ", a.Name, "=", a.Value)
		}
		text += "\n"
	}
	return text
}

// difference is empty if two tensors agree to 1e-4 of the largest element, or of 1.
func difference(got, want *tensor.Tensor) string {
	if !slices.Equal(got.Shape(), want.Shape()) {
		return fmt.Sprintf("is %v, want %v", got, want)
	}
	wanted, scale := must(tensor.Read[float32](want)), float32(1)
	for _, x := range wanted {
		scale = max(scale, x, -x)
	}
	for i, x := range must(tensor.Read[float32](got)) {
		if !(max(x-wanted[i], wanted[i]-x) <= 1e-4*scale) {
			return fmt.Sprintf("has %v as element %d of %v, want %v", x, i, got, wanted[i])
		}
	}
	return ""
}

func wantNoOverlap(t *testing.T, plan *host.Plan) {
	t.Helper()
	for i, a := range plan.Buffers {
		for _, b := range plan.Buffers[:i] {
			together := a.Arena == b.Arena && a.FirstStep <= b.LastStep && b.FirstStep <= a.LastStep
			if together && max(a.Offset, b.Offset) < min(a.Offset+a.Bytes, b.Offset+b.Bytes) {
				t.Fatalf("%+v and %+v overlap while both are live", a, b)
			}
		}
	}
}

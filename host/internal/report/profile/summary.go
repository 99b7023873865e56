package profile

import (
	"cmp"
	"slices"
	"time"
)

// Row is the kernels of a run that do the same to operands of the same dimensions.
type Row struct {
	Device string `json:"device"`
	Op     string `json:"op"`
	Shapes string `json:"shapes"`
	// Node is where in the model the first of them comes from.
	Node  string `json:"node"`
	Calls int    `json:"calls"`
	// Milliseconds is their total in a run, as the median over the runs.
	Milliseconds float64 `json:"ms"`
	// GFLOPs counts the multiplications and additions of products, and is 0 for the rest.
	GFLOPs float64 `json:"gflop_per_s"`
	GBs    float64 `json:"gb_per_s"`
}

// The row for the time that no kernel accounts for.
var outside = group{device: "host", op: "outside kernels"}

type group struct{ device, op, shapes string }

type tally struct {
	node         string
	calls        int
	flops, bytes float64
	time         time.Duration
}

// Summary adds up runs on the same inputs. The zero Summary is empty.
type Summary struct{ tallies map[group][]tally }

// Add counts a run that has ended.
func (s *Summary) Add(r *Run) {
	totals, rest := map[group]tally{}, r.end.Sub(r.start)
	for _, job := range r.jobs {
		for _, k := range job.kernels() {
			g := group{job.Device, k.op, k.shapes}
			t := totals[g]
			totals[g] = tally{cmp.Or(t.node, k.node), t.calls + 1, t.flops + k.flops, t.bytes + k.bytes, t.time + k.End - k.Start}
			rest -= k.End - k.Start
		}
	}
	totals[outside] = tally{calls: 1, time: max(rest, 0)}
	if s.tallies == nil {
		s.tallies = map[group][]tally{}
	}
	for g, t := range totals {
		s.tallies[g] = append(s.tallies[g], t)
	}
}

// Rows returns the rows, the slowest first.
func (s *Summary) Rows() (rows []Row) {
	for g, runs := range s.tallies {
		slices.SortFunc(runs, func(a, b tally) int { return cmp.Compare(a.time, b.time) })
		t := runs[(len(runs)-1)/2]
		nanoseconds := float64(max(t.time, 1))
		rows = append(rows, Row{g.device, g.op, g.shapes, t.node, t.calls, float64(t.time) / 1e6, t.flops / nanoseconds, t.bytes / nanoseconds})
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.Milliseconds, a.Milliseconds), cmp.Compare(a.Node, b.Node))
	})
	return rows
}

package profile

import (
	"encoding/json"
	"io"
	"slices"
	"time"
)

// event is an entry of the Trace Event Format, whose times are in microseconds.
type event struct {
	Name     string         `json:"name"`
	Phase    string         `json:"ph"`
	Process  int            `json:"pid"`
	Track    int            `json:"tid"`
	Start    float64        `json:"ts"`
	Duration float64        `json:"dur"`
	Args     map[string]any `json:"args,omitempty"`
}

// WriteTrace writes the run as JSON that Perfetto opens, with a track for the host
// and one for each device.
func (r *Run) WriteTrace(w io.Writer) error {
	var events []event
	var tracks []string
	add := func(track, name string, start, end time.Time, args map[string]any) {
		if !slices.Contains(tracks, track) {
			tracks = append(tracks, track)
			events = append(events, event{Name: "thread_name", Phase: "M", Process: 1, Track: len(tracks), Args: map[string]any{"name": track}})
		}
		events = append(events, event{
			name, "X", 1, 1 + slices.Index(tracks, track), float64(start.Sub(r.start)) / 1e3, float64(end.Sub(start)) / 1e3, args,
		})
	}
	add("host", "Run", r.start, r.end, nil)
	for _, job := range r.jobs {
		add("host", job.Name, job.Start, job.End, map[string]any{"device": job.Device})
		for _, k := range job.kernels() {
			nanoseconds := float64(max(k.End-k.Start, 1))
			add("device "+job.Device, k.op, job.Start.Add(k.Start), job.Start.Add(k.End), map[string]any{
				"node": k.node, "shapes": k.shapes, "GFLOP/s": k.flops / nanoseconds, "GB/s": k.bytes / nanoseconds,
			})
		}
	}
	return json.NewEncoder(w).Encode(map[string]any{"traceEvents": events})
}

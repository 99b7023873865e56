package plan

// Report is what a run does, and with how much memory.
type Report struct {
	// PeakBytes is the size of the arenas, in which all intermediates lie.
	PeakBytes int `json:"peak_bytes"`
	// LowerBoundBytes is the largest total of intermediates that are live at one
	// step, in each arena. No placement can do better.
	LowerBoundBytes int `json:"lower_bound_bytes"`
	// NoGCBytes is what the intermediates would take if none were freed.
	NoGCBytes int `json:"no_gc_bytes"`
	// OutputBytes is the size of the outputs, which lie outside the arenas.
	OutputBytes int `json:"output_bytes"`
	// ScratchBytes is the working memory that the devices hold besides.
	ScratchBytes int `json:"scratch_bytes"`
	// MicroBatches is how many slices the run has. The jobs, the buffers and the
	// figures but OutputBytes are those of the first, and the others reuse its memory.
	MicroBatches int `json:"micro_batches"`

	Jobs    []JobReport `json:"jobs"`
	Buffers []Buffer    `json:"buffers"`
}

// JobReport is one job. A model whose shapes depend on data is several.
type JobReport struct {
	Name   string `json:"name"`
	Device string `json:"device"`
	// Keep names the tensors that a later job reads or the plan returns, and Free
	// those that this job is the last to need.
	Keep []string `json:"keep"`
	Free []string `json:"free"`
	// FirstStep is the number of the job's first step, counting through the plan.
	FirstStep int    `json:"first_step"`
	Steps     []Step `json:"steps"`
}

// Step is one operation.
type Step struct {
	// Op is the primitive and its epilogue, as in "MatMul+add+gelu".
	Op string `json:"op"`
	// Node is where in the model it comes from.
	Node string `json:"node"`
}

// Buffer is an intermediate, with those that are written over it in place.
type Buffer struct {
	// Name is that of the node that first writes it.
	Name string `json:"name"`
	// Arena is a device's name, or "shared" for a value that changes device.
	Arena  string `json:"arena"`
	Offset int    `json:"offset"`
	Bytes  int    `json:"bytes"`
	// It is live from FirstStep up to and including LastStep.
	FirstStep int `json:"first_step"`
	LastStep  int `json:"last_step"`
}

// Add appends a stage. Stages run one after another, in the same arenas.
func (r *Report) Add(p *Plan, b *Binding) {
	step := r.steps()
	peak, bound := b.SharedSize, 0
	for _, size := range b.ArenaSizes {
		peak += size
	}
	for _, a := range p.arenas {
		sizes := a.sizes(b.values)
		bound += a.problem.LowerBound(sizes)
		for i, buf := range a.buffers {
			r.Buffers = append(r.Buffers, Buffer{buf.label, a.name, b.offsets[a][i], sizes[i], step + buf.first, step + buf.last})
		}
	}
	r.PeakBytes, r.LowerBoundBytes = max(r.PeakBytes, peak), max(r.LowerBoundBytes, bound)
	for _, buf := range p.unshared {
		r.NoGCBytes += aligned(buf.size(b.values))
	}
	r.OutputBytes = 0
	for _, size := range b.ResultSizes {
		r.OutputBytes += size
	}
	for _, job := range p.Jobs {
		r.Jobs = append(r.Jobs, JobReport{job.Name, job.Device, listed(job.Keep), listed(job.Free), r.steps(), listed(job.steps)})
	}
	r.Buffers = listed(r.Buffers)
}

// AddHostStep appends work that the host does between two stages.
func (r *Report) AddHostStep(job, node string) {
	keep := r.Jobs[len(r.Jobs)-1].Keep
	r.Jobs = append(r.Jobs, JobReport{job, "host", keep, []string{}, r.steps(), []Step{{"host", node}}})
}

func (r *Report) steps() int {
	if len(r.Jobs) == 0 {
		return 0
	}
	last := r.Jobs[len(r.Jobs)-1]
	return last.FirstStep + len(last.Steps)
}

// listed copies a list, so that an empty one is [] in JSON and not null.
func listed[T any](list []T) []T { return append([]T{}, list...) }

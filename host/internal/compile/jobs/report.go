package jobs

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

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
	// Unsplit says why a run that was to have micro-batches has none.
	Unsplit string `json:"unsplit,omitempty"`

	Jobs    []JobReport `json:"jobs"`
	Buffers []Buffer    `json:"buffers"`
}

// Reporter writes a Report as a run goes. Users get the Report, so it has no methods.
type Reporter struct {
	Report
	// afterOp is set while the last job is an op's, whose sets the next stage will tell.
	afterOp  bool
	borrowed []string
}

// JobReport is one job. A model whose shapes depend on data is several.
type JobReport struct {
	Name   string `json:"name"`
	Device string `json:"device"`
	// Reason says why Device is not the one that was asked for, if it is not.
	Reason string `json:"reason,omitempty"`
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
func (r *Reporter) Add(p *Schedule, b *Binding) {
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
	r.OutputBytes = outputBytes(p, b, len(r.Jobs) > 0)
	jobs := p.Jobs
	if r.afterOp && len(jobs[0].steps) == 0 {
		r.finishOp(jobs[0])
		jobs = jobs[1:]
	}
	r.afterOp = false
	for _, job := range jobs {
		r.Jobs = append(r.Jobs, JobReport{job.Name, job.Device, job.Reason, listed(job.Keep), listed(job.Free), r.steps(), listed(job.steps)})
	}
	r.Buffers = listed(r.Buffers)
}

// outputBytes counts what the run has made. After the first stage, that includes inputs.
func outputBytes(p *Schedule, b *Binding, resumed bool) (total int) {
	counted := map[int]bool{}
	for i, out := range p.Outputs {
		if !counted[out.Place] && (resumed || out.Place >= p.inputs) {
			counted[out.Place] = true
			total += value.Stored(out.DType).Size(abi.Layout{Dims: b.OutputDims[i]}.Len())
		}
	}
	return total
}

// AddHostStep appends work that the host does between two stages.
func (r *Reporter) AddHostStep(job, node, reason string) {
	keep := r.Jobs[len(r.Jobs)-1].Keep
	r.Jobs = append(r.Jobs, JobReport{job, "host", reason, keep, []string{}, r.steps(), []Step{{"host", node}}})
}

// AddOp appends the call of a custom op. It stands between two stages, and takes the
// place of the parts of its job that have no step in them. No job frees what is borrowed.
func (r *Reporter) AddOp(job JobReport, borrowed []string) {
	last := r.Jobs[len(r.Jobs)-1]
	job.Keep, job.Free, job.FirstStep = last.Keep, []string{}, r.steps()
	if len(last.Steps) == 0 {
		r.Jobs = r.Jobs[:len(r.Jobs)-1]
		job.Free = slices.DeleteFunc(last.Free, r.freeAfterLastJob)
	}
	r.Jobs, r.afterOp, r.borrowed = append(r.Jobs, job), true, borrowed
}

// freeAfterLastJob moves a tensor from the last job's keep set to its free set, if it is there.
func (r *Reporter) freeAfterLastJob(name string) (moved bool) {
	if len(r.Jobs) == 0 {
		return false
	}
	job := &r.Jobs[len(r.Jobs)-1]
	i := slices.Index(job.Keep, name)
	if i >= 0 {
		job.Keep, job.Free = slices.Delete(listed(job.Keep), i, i+1), append(job.Free, name)
	}
	return i >= 0
}

// finishOp frees what was kept for an op and is not kept after it.
func (r *Reporter) finishOp(rest *Job) {
	op := &r.Jobs[len(r.Jobs)-1]
	for _, name := range slices.Concat(op.Keep, rest.Free) {
		if !slices.Contains(slices.Concat(rest.Keep, op.Free, r.borrowed), name) {
			op.Free = append(op.Free, name)
		}
	}
	op.Keep = listed(rest.Keep)
}

func (r *Reporter) steps() int {
	if len(r.Jobs) == 0 {
		return 0
	}
	last := r.Jobs[len(r.Jobs)-1]
	return last.FirstStep + len(last.Steps)
}

// listed copies a list, so that an empty one is [] in JSON and not null.
func listed[T any](list []T) []T { return append([]T{}, list...) }

package exec

import (
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/report/profile"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/protocol"
)

// timingRoom is the bytes for the timings of any one of the stage's jobs. Timed jobs
// run one at a time, so each can use the place of the next one's binding.
func timingRoom(p *jobs.Schedule) (size int) {
	for _, job := range p.Jobs {
		size = max(size, protocol.TimingSize*len(job.Program.Nodes))
	}
	return size
}

// runTimed runs a job to its end, and records it.
func (x *execution) runTimed(record *profile.Run, stream *client.Stream, program *client.ProgramHandle, job *jobs.Job, binding abi.Region) error {
	memory := x.encoded.Bytes()[binding.Offset-x.encoded.Region().Offset:]
	timings := protocol.Timings(memory[binding.Size:])[:len(job.Program.Nodes)]
	clear(timings)
	start := time.Now()
	if err := stream.RunTimed(x.ctx, program, binding); err != nil {
		return err
	}
	record.Add(profile.JobTiming{
		Name: job.Name, Device: job.Device, Program: &job.Program, Start: start, End: time.Now(),
		Binding: slices.Clone(abi.Elements[int64](memory[:binding.Size])), Timings: slices.Clone(timings),
	})
	return nil
}

package host

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
)

// Numbers beyond these bounds are slips, such as a size without its unit.
const (
	minMemory     = 1 << 10
	maxMemory     = 1 << 50
	maxThreads    = 4096
	maxStreams    = 1024
	maxMicroBatch = 1 << 30
)

// check reports the first mistake that shows without opening a model or a device.
func (c Config) check() error {
	if memory := c.Limits.Memory; memory != 0 && (memory < minMemory || memory > maxMemory) {
		return fmt.Errorf(`limits.memory: expected 0 for no limit, or from 1 KiB to 1 PiB as in "4GiB", got %d bytes`, memory)
	}
	return cmp.Or(
		c.Serve.check(),
		checkEach("device", c.Devices, func(_ string, d DeviceConfig) error { return d.check() }),
		checkEach("op", c.Ops, func(name string, o OpConfig) error { return o.check(name, c) }),
		checkEach("model", c.Models, func(_ string, m ModelConfig) error { return m.check() }),
		checkEach("plan", c.Plans, func(name string, p PlanConfig) error {
			if _, taken := c.Models[name]; taken {
				return errors.New("a model has the same name")
			}
			return p.check()
		}),
	)
}

func (d DeviceConfig) check() error {
	return cmp.Or(d.checkPlugin(), checkRange("threads", d.Threads, maxThreads), checkRange("streams", d.Streams, maxStreams))
}

func (m ModelConfig) check() error {
	switch {
	case m.Path == "" && m.Graph == nil:
		return errors.New("it has no path (nor, in Go, a Graph)")
	case m.Path != "" && m.Graph != nil:
		return errors.New("it has both a path and a Graph")
	}
	stages := checkEach("stage", m.Stages, func(_ string, job JobConfig) error { return job.check("it") })
	return cmp.Or(ir.Precision(m.Precision).Check(), pipeline.CheckTask(m.Task), stages, m.Priority.check(), m.Batch.check())
}

func (p PlanConfig) check() error {
	if len(p.Jobs) == 0 {
		return errors.New("it has no jobs")
	}
	for i, job := range p.Jobs {
		if err := job.check(fmt.Sprintf("job %d", i+1)); err != nil {
			return err
		}
	}
	return cmp.Or(checkRange("micro_batch", p.MicroBatch, maxMicroBatch), p.Priority.check(), p.Batch.check())
}

func (j JobConfig) check(subject string) error {
	switch {
	case j.Model == "" && j.Op == "":
		return fmt.Errorf("%s names no model and no op", subject)
	case j.Model != "" && j.Op != "":
		return fmt.Errorf("%s names both a model and an op", subject)
	case j.Model != "" && len(j.Attrs) > 0:
		return fmt.Errorf("%s has attrs, which only an op takes", subject)
	}
	return nil
}

func checkEach[T any](kind string, entries map[string]T, check func(string, T) error) error {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if name == "" {
			return fmt.Errorf("a %s has an empty name", kind)
		}
		if err := check(name, entries[name]); err != nil {
			return fmt.Errorf("%s %q: %w", kind, name, err)
		}
	}
	return nil
}

func checkRange(key string, value, most int) error {
	if value < 0 || value > most {
		return fmt.Errorf("expected %s from 0 to %d, got %d", key, most, value)
	}
	return nil
}

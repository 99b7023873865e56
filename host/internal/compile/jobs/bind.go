package jobs

import (
	"encoding/binary"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// Binding is a schedule's sizes and offsets for one shape of its inputs. It is immutable.
type Binding struct {
	// ArenaSizes has the size of the arena on each of the schedule's devices.
	ArenaSizes []int
	// SharedSize is the size of the arena for values that change device.
	SharedSize int
	// ResultSizes has the size of each buffer that the run must allocate to return.
	ResultSizes []int
	OutputDims  [][]int
	// Words is the length of the encoded bindings of all the jobs together.
	Words int

	values  dim.Values
	offsets map[*arena][]int
	encoded [][]int64 // for each job, but for the places that a run supplies
}

// maxBindings bounds the cache of each schedule.
const maxBindings = 64

type bindingCache struct {
	mu      sync.Mutex
	entries map[string]*Binding
}

func (c *bindingCache) get(key []byte) (b *Binding, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b, known = c.entries[string(key)]
	return b, known
}

func (c *bindingCache) put(key []byte, b *Binding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[string]*Binding{}
	}
	// Dropping any one is cheap, and unlike LRU keeps some hits when shapes cycle.
	for victim := range c.entries {
		if len(c.entries) < maxBindings {
			break
		}
		delete(c.entries, victim)
	}
	c.entries[string(key)] = b
}

// Bind returns the binding for inputs of the dtypes and ranks that the schedule was
// made for, or nil if they break one of its guards.
func (p *Schedule) Bind(inputs []*value.Tensor) *Binding {
	key := make([]byte, 0, 128)
	for _, s := range p.symbols {
		key = binary.AppendVarint(key, int64(s.Read(inputs[s.Input])))
	}
	if b, known := p.bindings.get(key); known {
		return b
	}
	if _, known := p.refusals.get(key); known {
		return nil
	}
	symbols := make([]int, len(p.symbols))
	for i, s := range p.symbols {
		symbols[i] = s.Read(inputs[s.Input])
	}
	values, ok := p.dims.Evaluate(symbols)
	if !ok || !p.sizesExist(values) {
		p.refusals.put(key, nil)
		return nil
	}
	b := p.bind(values)
	p.bindings.put(key, b)
	return b
}

// sizesExist fails for a tensor so large that sums of sizes could overflow.
func (p *Schedule) sizesExist(values dim.Values) bool {
	for _, list := range [][]*buffer{p.unshared, p.results} {
		for _, buf := range list {
			if count := values.Of(buf.count); count < 0 || count > abi.MaxElements {
				return false
			}
		}
	}
	return true
}

func (p *Schedule) bind(values dim.Values) *Binding {
	b := &Binding{values: values, offsets: map[*arena][]int{}}
	for _, a := range p.arenas {
		var size int
		b.offsets[a], size = a.place(values)
		b.ArenaSizes = append(b.ArenaSizes, size)
	}
	b.ArenaSizes, b.SharedSize = b.ArenaSizes[:len(p.Devices)], b.ArenaSizes[len(p.Devices)]
	for _, buf := range p.results {
		b.ResultSizes = append(b.ResultSizes, buf.size(values))
	}
	for _, out := range p.Outputs {
		b.OutputDims = append(b.OutputDims, values.All(out.dims))
	}
	for _, job := range p.Jobs {
		b.encoded = append(b.encoded, b.encode(job))
		b.Words += len(b.encoded[len(b.encoded)-1])
	}
	return b
}

func (a *arena) sizes(values dim.Values) []int {
	return lists.Map(a.buffers, func(buf *buffer) int { return aligned(buf.size(values)) })
}

func (a *arena) place(values dim.Values) (offsets []int, size int) {
	if !a.keepAll {
		return a.problem.Place(a.order, a.sizes(values))
	}
	for _, next := range a.sizes(values) {
		offsets, size = append(offsets, size), size+next
	}
	return offsets, size
}

// encode writes the format of [abi.Binding].
func (b *Binding) encode(job *Job) []int64 {
	if len(job.Program.Nodes) == 0 {
		return nil
	}
	words := make([]int64, 0, 1+abi.RegionWords*len(job.buffers)+len(job.words))
	words = append(words, int64(b.ArenaSizes[job.DeviceIndex]))
	for _, buf := range job.buffers {
		region := abi.Region{Segment: buf.region.Segment, Offset: buf.region.Offset, Size: buf.size(b.values)}
		if buf.kind == inArena {
			region.Offset = b.offsets[buf.arena][buf.index]
		}
		words = append(words, int64(region.Segment), int64(region.Offset), int64(region.Size))
	}
	for _, e := range job.words {
		words = append(words, int64(b.values.Of(e)))
	}
	return words
}

// Encode writes a job's binding to words, and returns how many it took. supplied has
// the region of each of the job's [Job.Supplied].
func (p *Schedule) Encode(words []int64, b *Binding, job int, supplied []abi.Region) int {
	n := copy(words, b.encoded[job])
	for i, s := range p.Jobs[job].Supplied {
		region, entry := supplied[i], words[1+abi.RegionWords*s.buffer:]
		entry[0] = int64(region.Segment)
		entry[1] += int64(region.Offset)
	}
	return n
}

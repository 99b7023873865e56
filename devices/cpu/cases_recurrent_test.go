package cpu_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

func recurrent(p abi.Recurrent, steps, batch, directions, hidden int) testCase {
	gates, states := p.Cell.Sizes()
	weights := f32(directions, gates*hidden, hidden).fixed().with(func(i int) float64 { return math.Sin(float64(i*i)) / math.Sqrt(float64(hidden)) })
	c := newCase(fmt.Sprintf("%+v %d steps of %dx%dx%d", p, steps, batch, directions, hidden), p, f32(steps+states, batch, directions, hidden),
		f32(steps, batch, directions, gates*hidden), weights, f32(states, batch, directions, hidden))
	if p.Cell == abi.LateGRU {
		c.inputs = append(c.inputs, f32(directions, hidden))
	}
	if p.Masked {
		c.inputs = append(c.inputs, of(abi.Int64, batch).with(func(i int) float64 { return float64((steps + 2*i) % (steps + 1)) }))
	}
	return c
}

var cells = []abi.Cell{abi.RNN, abi.GRU, abi.LateGRU, abi.LSTM}

func recurrentCases() (cases []testCase) {
	for _, cell := range cells {
		plain, masked := abi.Recurrent{Cell: cell, Func: abi.Tanh}, abi.Recurrent{Cell: cell, Func: abi.Tanh, Masked: true}
		varying := recurrent(masked, 3, 2, 2, 19)
		varying.name, varying.inputs[1].constant = varying.name+" with varying weights", false
		cases = append(cases, varying,
			recurrent(plain, 0, 2, 2, 5), recurrent(plain, 5, 1, 1, 1), recurrent(plain, 4, 1, 1, 128), recurrent(plain, 5, 3, 2, 50),
			recurrent(abi.Recurrent{Cell: cell, Func: abi.Relu, Reverse: true}, 3, 2, 1, 33),
			recurrent(masked, 4, 7, 2, 24),
			recurrent(masked, 5, 21, 2, 83), // threads take different sequences
			recurrent(masked, 45, 1, 1, map[abi.Cell]int{abi.RNN: 320, abi.GRU: 225, abi.LateGRU: 185, abi.LSTM: 161}[cell]), // threads share cached weights
			recurrent(masked, 2, 4, 1, 530), // threads share its steps
			recurrent(masked, 2, 4, 2, 530))
	}
	lstm := abi.Recurrent{Cell: abi.LSTM, Func: abi.Tanh, Masked: true}
	return append(cases,
		recurrent(lstm, 2100, 1, 2, 2), // in several tasks
		recurrent(lstm, 1, 8201, 2, 2), // in two blocks of rows
		recurrent(abi.Recurrent{Cell: abi.RNN, Func: abi.Tanh}, 2, 1, 1, 1030),
		recurrent(abi.Recurrent{Cell: abi.RNN, Func: abi.Atan}, 2, 1, 1, 4).untuned())
}

func TestASequenceHasTheSameBitsInAnyBatch(t *testing.T) {
	const steps, hidden = 5, 72
	onEachTier(t, func(t *testing.T, tier *simd.Tier) {
		device := newDevice(t, tier.Name, 3)
		stream := newStream(t, device, abi.Normal)
		for _, cell := range cells {
			var alone []float32
			for _, batch := range []int{1, 2, 30} {
				c := recurrent(abi.Recurrent{Cell: cell, Func: abi.Tanh}, steps, batch, 1, hidden)
				for i, x := range c.inputs {
					if width := x.Dims[len(x.Dims)-1]; i != 1 { // every sequence is the same
						c.inputs[i] = x.with(func(j int) float64 { return math.Cos(float64(j/(batch*width)*width + j%width)) })
					}
				}
				job := c.job(t, device, false)
				must(0, stream.Run(job))(t)
				out := abi.Elements[float32](job.Binding.Calls[0].Outputs[0].Data)
				if last := out[len(out)-hidden:]; alone == nil {
					alone = last
				} else if !slices.Equal(last, alone) {
					t.Errorf("the last state of a %s differs in a batch of %d", cell, batch)
				}
			}
		}
	})
}

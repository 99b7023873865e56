package host_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
	"github.com/tenon-runtime/tenon/plugins"
)

func init() {
	testDevices["discrete"] = func(s plugins.Settings) (plugins.Device, error) {
		journal, err := os.Create(s.Options["journal"])
		return &discreteDevice{newReferenceDevice(s), journal}, err
	}
}

// discreteDevice computes only in memory of its own. Its journal has a line for each
// job, which is the host's one chance to wait, with the number of copies back.
type discreteDevice struct {
	*referenceDevice
	journal *os.File
}

func (d *discreteDevice) OpenStream(abi.Priority) (plugins.Stream, error) {
	return &discreteStream{&referenceStream{device: d.referenceDevice}, d.journal}, nil
}

type discreteStream struct {
	*referenceStream
	journal *os.File
}

func (s *discreteStream) Run(job *plugins.Job) error {
	buffers := job.Binding.Buffers
	shared := make([][]byte, len(buffers))
	for i, region := range buffers {
		shared[i] = region.Data
		buffers[i].Data = abi.Bytes(make([]uint64, (len(region.Data)+7)/8))[:len(region.Data)]
		copy(buffers[i].Data, shared[i])
	}
	if err := s.referenceStream.Run(job); err != nil {
		return err
	}
	queued := map[int]bool{}
	for _, call := range job.Binding.Calls {
		for _, out := range call.Node.Outputs {
			if buffers[out.Buffer].Segment != 0 {
				queued[out.Buffer] = true
			}
		}
	}
	for i := range queued {
		copy(shared[i], buffers[i].Data)
	}
	_, err := fmt.Fprintln(s.journal, len(queued), "copies")
	return err
}

func TestValuesOnADeviceAreFetchedTogetherAndRoundTrip(t *testing.T) {
	g := graph.New()
	items, lengths := g.Weight("items", filledWith(1, 3, 1)), g.Input("lengths", tensor.Int64, graph.Any)
	g.Output("values", items.Add(items))
	g.Output("offsets", lengths.Apply("CumSum", g.Ints(0)))
	g.Output("ids", lengths.Mul(lengths))
	journal := filepath.Join(t.TempDir(), "journal")
	h := openHost(t, host.Config{
		Devices: map[string]host.DeviceConfig{"card": testDevice(t, "discrete", "journal", journal)},
		Models:  map[string]host.ModelConfig{"m": {Graph: g, Device: "card", Variables: []string{"items"}}},
	})
	m := must(h.Load(t.Context(), "m"))
	must(0, m.SetVariable(t.Context(), "items", wire.SparseRows{IDs: []int64{1}, Values: filledWith(4, 1, 1), Height: 3}))
	out := runModel(t, m, tensor.Map{"lengths": must(tensor.From([]int64{0, 2, 1}, 3))})

	values, offsets, ids := out.Tensor("values"), must(tensor.Read[int64](out["offsets"])), must(tensor.Read[int64](out["ids"]))
	roundTrip := func(v wire.Value) wire.Value {
		var data bytes.Buffer
		must(0, wire.Encode(&data, v))
		return must(wire.Decode(data.Bytes()))
	}
	dense := roundTrip(wire.Dense{Values: values}).(wire.Dense)
	ragged := roundTrip(wire.Ragged{Offsets: [][]int64{offsets}, Values: values}).(wire.Ragged)
	rows := roundTrip(wire.SparseRows{IDs: ids, Values: values, Height: 5}).(wire.SparseRows)
	for _, got := range []*tensor.Tensor{dense.Values, ragged.Values, rows.Values} {
		wantFloats(t, got, 2, 8, 2)
	}
	if got := fmt.Sprint(ragged.Offsets, rows.IDs, rows.Height); got != "[[0 2 3]] [0 4 1] 5" {
		t.Errorf("the offsets, ids and height are %s", got)
	}
	if got := string(must(os.ReadFile(journal))); got != "3 copies\n" {
		t.Errorf("the device's jobs were %q, want one with 3 copies", got)
	}
}

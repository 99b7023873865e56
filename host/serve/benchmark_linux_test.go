package serve_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const (
	benchClients, benchTokens = 16, 16
	// A machine's speed drifts, so what is compared takes turns.
	turn = 500 * time.Millisecond
)

// miniLM is a server of that model, and one request for it.
type miniLM struct {
	*fixture
	request *pb.InferRequest
	direct  func()
}

func startMiniLM(b *testing.B) miniLM {
	folder := os.Getenv("TENON_BENCH_MODELS")
	if folder == "" {
		b.Skip("set TENON_BENCH_MODELS to the folder that `bench/run fetch` fills")
	}
	m := miniLM{request: &pb.InferRequest{ModelName: "m"}, fixture: start(b, serving(host.ModelConfig{
		Path:  filepath.Join(folder, "minilm", "minilm.onnx"),
		Batch: host.BatchConfig{MaxSize: benchClients, MaxDelay: host.Duration(2 * time.Millisecond)},
	}, host.ServeConfig{}))}
	inputs := tensor.Map{}
	for name, element := range map[string]int64{"input_ids": 2023, "attention_mask": 1, "token_type_ids": 0} {
		row := slices.Repeat([]int64{element}, benchTokens)
		m.request.Inputs = append(m.request.Inputs, &pb.Tensor{Name: name, Datatype: "INT64", Shape: []int64{1, benchTokens}})
		m.request.RawInputContents = append(m.request.RawInputContents, abi.Bytes(row))
		inputs[name] = must(tensor.From(slices.Repeat(row, benchClients), benchClients, benchTokens))
	}
	model := must(m.host.Load(b.Context(), "m"))
	m.direct = func() { must(model.Run(b.Context(), inputs)).Release() }
	m.direct()
	return m
}

// rate has clients call f for one turn, and returns the calls in a second.
func rate(clients int, f func()) float64 {
	var calls atomic.Int64
	var running sync.WaitGroup
	start := time.Now()
	for range clients {
		running.Go(func() {
			for ; time.Since(start) < turn; calls.Add(1) {
				f()
			}
		})
	}
	running.Wait()
	return float64(calls.Load()) / time.Since(start).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkBatching compares 16 clients that each send 1×16 tokens with direct runs of 16×16.
func BenchmarkBatching(b *testing.B) {
	m := startMiniLM(b)
	header, tail := `{"parameters":{"binary_data_output":true},"inputs":[`, ""
	for i, in := range m.request.Inputs {
		header += `{"name":"` + in.Name + `","datatype":"INT64","shape":[1,16],"parameters":{"binary_data_size":128}},`
		tail += string(m.request.RawInputContents[i])
	}
	header = strings.TrimSuffix(header, ",") + "]}"
	for name, send := range map[string]func(){
		"grpc": func() { must(m.infer(b.Context(), m.request)) },
		"http": func() {
			request := must(http.NewRequest("POST", m.url+"/v2/models/m/infer", strings.NewReader(header+tail)))
			request.Header.Set(jsonLength, strconv.Itoa(len(header)))
			response := must(m.client.Do(request))
			defer response.Body.Close()
			must(io.Copy(io.Discard, response.Body))
			if response.StatusCode != 200 {
				b.Error(response.Status)
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			rate(benchClients, send)
			const rows, runs = `tenon_rows_total{model="m"}`, `tenon_runs_total{model="m"}`
			rowsBefore, runsBefore := m.metric(rows), m.metric(runs)
			var direct, served, ratios []float64
			for b.Loop() {
				d, s := benchClients*rate(1, m.direct), rate(benchClients, send)
				direct, served, ratios = append(direct, d), append(served, s), append(ratios, s/d)
			}
			b.ReportMetric(median(direct), "direct-rows/s")
			b.ReportMetric(median(served), "served-rows/s")
			b.ReportMetric(median(ratios), "ratio")
			b.ReportMetric((m.metric(rows)-rowsBefore)/(m.metric(runs)-runsBefore), "rows/run")
		})
	}
}

package serve_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/serve"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const service = "/inference.GRPCInferenceService/"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fixture is a server on loopback, and stock clients of it.
type fixture struct {
	*serve.Server
	t         testing.TB
	host      *host.Host
	url, grpc string
	client    *http.Client
	conn      *grpc.ClientConn
	// stop drains the server, and returns what Serve did.
	stop func() error
}

func start(t testing.TB, config host.Config, targets ...string) *fixture {
	t.Helper()
	f := &fixture{t: t, host: must(host.Open(t.Context(), config))}
	t.Cleanup(func() { f.host.Close() })
	f.Server = must(serve.New(f.host, config))
	t.Cleanup(func() { f.Close() })
	if err := f.Load(t.Context(), targets...); err != nil {
		t.Fatal(err)
	}
	web, rpcs := must(net.Listen("tcp", "127.0.0.1:0")), must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- f.Serve(ctx, web, rpcs) }()
	f.stop = sync.OnceValue(func() error {
		cancel()
		return <-served
	})
	f.url, f.grpc = "http://"+web.Addr().String(), rpcs.Addr().String()
	f.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	f.conn = must(grpc.NewClient(f.grpc, grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() {
		f.conn.Close()
		f.client.CloseIdleConnections()
		_ = f.stop() // the tests that care have looked
	})
	return f
}

// reply is what an HTTP client sees.
type reply struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

// do sends a request, with headers as names and values in turn.
func (f *fixture) do(method, path, body string, headers ...string) reply {
	request := must(http.NewRequestWithContext(f.t.Context(), method, f.url+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := f.client.Do(request)
	if err != nil {
		return reply{t: f.t, body: err.Error()}
	}
	defer response.Body.Close()
	return reply{f.t, response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (f *fixture) get(path string, headers ...string) reply { return f.do("GET", path, "", headers...) }

func (f *fixture) post(model, body string, headers ...string) reply {
	return f.do("POST", "/v2/models/"+model+"/infer", body, headers...)
}

// is expects a status, and every part in the body or in its error.
func (r reply) is(status int, parts ...string) reply {
	r.t.Helper()
	var refusal struct{ Error string }
	ok := r.status == status && (status == http.StatusOK || json.Unmarshal([]byte(r.body), &refusal) == nil && refusal.Error != "")
	for _, part := range parts {
		ok = ok && strings.Contains(r.body+refusal.Error, part)
	}
	if !ok {
		r.t.Errorf("got %d %.1000s\nwant %d with %q", r.status, r.body, status, parts)
	}
	return r
}

// vectorJSON is a request whose one input is x.
func vectorJSON(datatype string, length int, data string) string {
	return fmt.Sprintf(`{"inputs":[{"name":"x","datatype":%q,"shape":[%d],"data":%s}]}`, datatype, length, data)
}

func (f *fixture) infer(ctx context.Context, request *pb.InferRequest, options ...grpc.CallOption) (*pb.InferResponse, error) {
	response := &pb.InferResponse{}
	return response, f.conn.Invoke(ctx, service+"ModelInfer", request, response, options...)
}

func (f *fixture) stream() grpc.BidiStreamingClient[pb.InferRequest, pb.StreamResponse] {
	stream := must(f.conn.NewStream(f.t.Context(), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, service+"ModelStreamInfer"))
	return &grpc.GenericClientStream[pb.InferRequest, pb.StreamResponse]{ClientStream: stream}
}

// floatsRequest gives a model the vector x.
func floatsRequest(model string, x ...float32) *pb.InferRequest {
	return &pb.InferRequest{
		ModelName: model, Inputs: []*pb.Tensor{{Name: "x", Datatype: "FP32", Shape: []int64{int64(len(x))}}},
		RawInputContents: [][]byte{abi.Bytes(x)},
	}
}

func floatsOf(response *pb.InferResponse) []float32 {
	if len(response.GetRawOutputContents()) == 0 {
		return nil
	}
	return abi.Elements[float32](bytes.Clone(response.GetRawOutputContents()[0]))
}

func wantStatus(t testing.TB, err error, code codes.Code, part string) {
	t.Helper()
	if s := status.Convert(err); s.Code() != code || !strings.Contains(s.Message(), part) {
		t.Errorf("got %v, want %v with %q", err, code, part)
	}
}

// metric returns a sample such as `tenon_runs_total{model="m"}`, or 0. It does not use the
// listener, so it works while the server drains.
func (f *fixture) metric(name string) (value float64) {
	_, rest, _ := strings.Cut(f.direct("/metrics").body, "\n"+name+" ")
	_, _ = fmt.Sscan(rest, &value)
	return value
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func write[T string | []byte](t testing.TB, path string, content T) string {
	t.Helper()
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// mapping is a model from x to y.
func mapping(f func(*graph.Graph, graph.Value) graph.Value, dtype tensor.DType, shape ...int) host.ModelConfig {
	g := graph.New()
	g.Output("y", f(g, g.Input("x", dtype, shape...)))
	return host.ModelConfig{Graph: g}
}

func echo(dtype tensor.DType, shape ...int) host.ModelConfig {
	return mapping(func(_ *graph.Graph, x graph.Value) graph.Value { return x }, dtype, shape...)
}

func doubling() host.ModelConfig {
	return mapping(func(_ *graph.Graph, x graph.Value) graph.Value { return x.Add(x) }, tensor.Float32, graph.Any)
}

// serving is a config of one model, named m.
func serving(model host.ModelConfig, settings host.ServeConfig) host.Config {
	return host.Config{Models: map[string]host.ModelConfig{"m": model}, Serve: settings}
}

// batched has a model wait for as long as it takes to fill a batch.
func batched(model host.ModelConfig, size int) host.ModelConfig {
	model.Batch = host.BatchConfig{MaxSize: size, MaxDelay: host.Duration(time.Hour)}
	return model
}

// scalingFile is an ONNX model that multiplies a vector.
func scalingFile(by float32) []byte {
	vector := &onnx.Type{DType: abi.Float32, Ranked: true, Shape: []onnx.Dim{{Size: -1}}}
	return onnxtest.Encode(&onnx.Model{Opsets: map[string]int{"": 21}, Graph: &onnx.Graph{
		Nodes:        []*onnx.Node{{Op: "Mul", Inputs: []string{"x", "by"}, Outputs: []string{"y"}}},
		Initializers: []*onnx.Tensor{{Name: "by", DType: abi.Float32, Data: abi.Bytes([]float32{by})}},
		Inputs:       []onnx.ValueInfo{{Name: "x", Type: vector}},
		Outputs:      []onnx.ValueInfo{{Name: "y", Type: vector}},
	}})
}

// underLoad has clients ask m, over both protocols, for answers that right accepts, until
// disturb returns. disturb is given a way to wait for more answers.
func (f *fixture) underLoad(right func(x, y float32) bool, disturb func(progress func())) {
	var clients sync.WaitGroup
	answers, over := make(chan struct{}), make(chan struct{})
	defer clients.Wait()
	defer close(over)
	for client := range 8 {
		clients.Go(func() {
			for x := float32(client + 1); ; x += 8 {
				if y, err := f.ask(client%2 == 0, x); err != nil || len(y) != 1 || !right(x, y[0]) {
					f.t.Errorf("%v gave %v, %v", x, y, err)
				}
				select {
				case answers <- struct{}{}:
				case <-over:
					return
				default:
				}
			}
		})
	}
	disturb(func() {
		for range 24 {
			<-answers
		}
	})
}

func (f *fixture) ask(overHTTP bool, x float32) ([]float32, error) {
	if !overHTTP {
		response, err := f.infer(f.t.Context(), floatsRequest("m", x))
		return floatsOf(response), err
	}
	var parsed struct{ Outputs []struct{ Data []float32 } }
	r := f.post("m", vectorJSON("FP32", 1, fmt.Sprint([]float32{x})))
	if json.Unmarshal([]byte(r.body), &parsed) != nil || len(parsed.Outputs) == 0 {
		return nil, fmt.Errorf("%d %s", r.status, r.body)
	}
	return parsed.Outputs[0].Data, nil
}

// direct gets a page through ServeHTTP.
func (f *fixture) direct(path string) reply {
	recorder := httptest.NewRecorder()
	f.ServeHTTP(recorder, httptest.NewRequest("GET", path, nil))
	return reply{f.t, recorder.Code, recorder.Header(), recorder.Body.String()}
}

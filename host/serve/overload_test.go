package serve_test

import (
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const queued = `tenon_queued_requests{model="m"}`

// delayed holds a lone request for long enough to do something meanwhile.
func delayed() host.ModelConfig {
	model := doubling()
	model.Batch = host.BatchConfig{MaxSize: 2, MaxDelay: host.Duration(time.Second)}
	return model
}

// park sends m a request, and returns once the server has queued it.
func (f *fixture) park() <-chan reply {
	answer := make(chan reply, 1)
	go func() { answer <- f.post("m", vectorJSON("FP32", 1, "[1]")) }()
	eventually(f.t, "the request waits", func() bool { return f.metric(queued) > 0 || len(answer) > 0 })
	return answer
}

func TestTimeoutsAndDisconnectsLeaveTheQueue(t *testing.T) {
	f := start(t, serving(batched(doubling(), 2), host.ServeConfig{}))
	f.post("m", `{"parameters":{"timeout":1000},`+vectorJSON("FP32", 1, "[1]")[1:]).is(504, "timed out")
	for _, send := range []func(context.Context){
		func(ctx context.Context) { _, _ = f.infer(ctx, floatsRequest("m", 1)) },
		func(ctx context.Context) {
			_, _ = f.client.Do(must(http.NewRequestWithContext(ctx, "POST", f.url+"/v2/models/m/infer", strings.NewReader(vectorJSON("FP32", 1, "[1]")))))
		},
	} {
		ctx, hangUp := context.WithCancel(t.Context())
		go send(ctx)
		eventually(t, "the request waits", func() bool { return f.metric(queued) == 1 })
		hangUp()
		eventually(t, "the request has gone", func() bool { return f.metric(queued)+f.metric("tenon_request_bytes") == 0 })
	}
	if runs := f.metric(`tenon_runs_total{model="m"}`); runs != 0 {
		t.Errorf("there were %v runs", runs)
	}
	f = start(t, serving(batched(doubling(), 2), host.ServeConfig{Timeout: host.Duration(time.Millisecond)}))
	_, err := f.infer(t.Context(), floatsRequest("m", 1))
	wantStatus(t, err, codes.DeadlineExceeded, "timed out")
}

func TestAFullQueueRefusesAndHangingUpStopsTheWork(t *testing.T) {
	// A run of a large size takes far longer than the test.
	f := start(t, serving(mapping(func(g *graph.Graph, x graph.Value) graph.Value {
		square := x.Max().Apply("Expand", g.Op("Concat", graph.Attributes{"axis": 0}, x.Apply("Shape"), x.Apply("Shape")))
		for range 100 {
			square = square.MatMul(square)
		}
		return square.Sum()
	}, tensor.Float32, graph.Any), host.ServeConfig{Queue: 2}))
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	const clients = 32
	ended := make(chan error, clients)
	for range clients {
		go func() {
			_, err := f.infer(ctx, floatsRequest("m", make([]float32, 3000)...))
			ended <- err
		}()
	}
	wantStatus(t, <-ended, codes.Unavailable, "the queue is full")
	f.post("m", vectorJSON("FP32", 1, "[1]")).is(503, "the queue is full")
	f.post("m", `{"parameters":{"priority":1},`+vectorJSON("FP32", 1, "[1]")[1:]).is(200, "[1]")
	hangUp()
	eventually(t, "the device is idle", func() bool { return f.metric(queued) == 0 && f.host.Stats().Devices["cpu"].Streams.Lent == 0 })
	if runs := f.metric(`tenon_runs_total{model="m"}`); runs != 1 {
		t.Errorf("%v runs finished, want only the urgent one", runs)
	}
}

func TestRequestsAreRefusedWhenMemoryIsTaken(t *testing.T) {
	f := start(t, serving(doubling(), host.ServeConfig{MaxRequest: 1 << 20, RequestMemory: 1 << 20}))
	body, sending := io.Pipe()
	answered := make(chan int)
	go func() { answered <- must(f.client.Post(f.url+"/v2/models/m/infer", "", body)).StatusCode }()
	one := vectorJSON("FP32", 1, "[1]")
	must(io.WriteString(sending, strings.Repeat(" ", 1<<20-len(one))))
	eventually(t, "the body has arrived", func() bool { return f.metric("tenon_request_bytes") > 1<<20 })
	f.post("m", one).is(503, "too many requests")
	_, err := f.infer(t.Context(), floatsRequest("m", 1))
	wantStatus(t, err, codes.Unavailable, "too many requests")
	must(io.WriteString(sending, one))
	sending.Close()
	if status := <-answered; status != 200 {
		t.Errorf("the large request got %d", status)
	}
}

func TestAGRPCMessageCountsBeforeItArrives(t *testing.T) {
	const size = 1 << 20
	f := start(t, serving(doubling(), host.ServeConfig{MaxRequest: size, RequestMemory: size}))
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	transport := &http.Transport{Protocols: &protocols}
	defer transport.CloseIdleConnections()
	body, sending := io.Pipe()
	defer sending.Close()
	request := must(http.NewRequestWithContext(t.Context(), "POST", "http://"+f.grpc+service+"ModelInfer", body))
	request.Header.Set("Content-Type", "application/grpc")
	answered := make(chan *http.Response)
	go func() { answered <- must(transport.RoundTrip(request)) }()
	must(sending.Write(binary.BigEndian.AppendUint32([]byte{0}, size)))
	eventually(t, "its size is claimed", func() bool { return f.metric("tenon_request_bytes") > size })
	_, err := f.infer(t.Context(), floatsRequest("m", 1))
	wantStatus(t, err, codes.Unavailable, "too many requests")
	sending.Close()
	response := <-answered
	defer response.Body.Close()
	if message := response.Header.Get("Grpc-Message"); !strings.Contains(message, "ended before") || f.metric("tenon_request_bytes") != 0 {
		t.Errorf("it got %q, and left %v bytes claimed", message, f.metric("tenon_request_bytes"))
	}
}

func TestDrainingFinishesRequests(t *testing.T) {
	f := start(t, serving(delayed(), host.ServeConfig{}))
	parked, stream := f.park(), f.stream()
	request := floatsRequest("m", 3)
	request.Parameters = map[string]*pb.Parameter{"priority": {Choice: &pb.Parameter_Uint64Param{Uint64Param: 1}}}
	must(0, stream.Send(request))
	eventually(t, "both are taken", func() bool { return f.metric(queued)+f.metric(`tenon_rows_total{model="m"}`) == 2 })
	if err := f.stop(); err != nil {
		t.Fatal(err)
	}
	(<-parked).is(200, "[2]")
	if y := floatsOf(must(stream.Recv()).InferResponse); len(y) != 1 || y[0] != 6 {
		t.Errorf("the stream got %v", y)
	}
	_, err := stream.Recv()
	wantStatus(t, err, codes.Unavailable, "stopping")
	f.direct("/v2/health/ready").is(503, "stopping")
	if late := f.get("/v2"); late.status != 0 {
		t.Errorf("it still answers: %v", late)
	}
}

func TestDrainingHasALimit(t *testing.T) {
	f := start(t, serving(batched(doubling(), 2), host.ServeConfig{Drain: host.Duration(time.Millisecond)}))
	parked := f.park()
	if err := f.stop(); err == nil || !strings.Contains(err.Error(), "cut off") || (<-parked).status == 200 {
		t.Errorf("got %v", err)
	}
}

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
	"google.golang.org/protobuf/types/known/emptypb"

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
	f := start(t, serving(doubling(), host.ServeConfig{MaxRequest: size, RequestMemory: size, AllowChanges: true}))
	for _, method := range []string{
		service + "ModelInfer", service + "ModelStreamInfer", service + "ModelMetadata", "/tenon.v1.Tenon/Run", "/tenon.v1.Tenon/SetVariable",
	} {
		hangUp := f.announce(method, size)
		_, err := f.infer(t.Context(), floatsRequest("m", 1))
		wantStatus(t, err, codes.Unavailable, "too many requests")
		if err := f.conn.Invoke(t.Context(), service+"ServerReady", &emptypb.Empty{}, &emptypb.Empty{}); err != nil {
			t.Errorf("a probe got %v", err)
		}
		if message := hangUp(); !strings.Contains(message, "ended before") {
			t.Errorf("%s got %q", method, message)
		}
		eventually(t, "nothing is claimed", func() bool { return f.metric("tenon_request_bytes") == 0 })
	}
}

// announce starts a message and sends none of it. hangUp returns what the server then says.
func (f *fixture) announce(method string, size uint32) (hangUp func() string) {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	transport := &http.Transport{Protocols: &protocols}
	f.t.Cleanup(transport.CloseIdleConnections)
	body, sending := io.Pipe()
	f.t.Cleanup(func() { sending.Close() })
	request := must(http.NewRequestWithContext(context.Background(), "POST", "http://"+f.grpc+method, body))
	request.Header.Set("Content-Type", "application/grpc")
	answered := make(chan string, 1)
	go func() {
		response := must(transport.RoundTrip(request))
		defer response.Body.Close()
		answered <- response.Header.Get("Grpc-Message")
	}()
	must(sending.Write(binary.BigEndian.AppendUint32([]byte{0}, size)))
	eventually(f.t, "its size is claimed", func() bool { return f.metric("tenon_request_bytes") > float64(size) })
	return func() string {
		sending.Close()
		return <-answered
	}
}

func TestAStreamGoesOnAfterARefusal(t *testing.T) {
	const size = 1 << 20
	f := start(t, serving(doubling(), host.ServeConfig{MaxRequest: size, RequestMemory: size}))
	hangUp, stream := f.announce(service+"ModelInfer", size), f.stream()
	ask := func(length int) *pb.StreamResponse {
		request := floatsRequest("m", make([]float32, length)...)
		request.Id = "asked"
		must(0, stream.Send(request))
		return must(stream.Recv())
	}
	for _, length := range []int{1, 1000, 200_000} {
		if r := ask(length); !strings.Contains(r.ErrorMessage, "too many requests") || r.InferResponse.Id != "asked" {
			t.Errorf("%d floats got %.200v", length, r)
		}
	}
	hangUp()
	eventually(t, "nothing is claimed", func() bool { return f.metric("tenon_request_bytes") == 0 })
	if r := ask(200_000); len(floatsOf(r.InferResponse)) != 200_000 {
		t.Errorf("got %.200v", r)
	}
}

func TestARunThatOthersOutputsCrowdOutMayBeTriedAgain(t *testing.T) {
	const room = 1 << 18 // in floats
	config := serving(doubling(), host.ServeConfig{})
	config.Limits.Memory = 1 << 30
	f := start(t, config)
	config.Limits.Memory = host.Size(f.host.Stats().LimitedBytes + 4*room) // beside the device's scratch
	f = start(t, config)
	x := make([]float32, room*3/4)
	held := must(must(f.host.Load(t.Context(), "m")).Run(t.Context(), tensor.Map{"x": must(tensor.From(x, len(x)))}))
	_, err := f.infer(t.Context(), floatsRequest("m", x...))
	wantStatus(t, err, codes.Unavailable, "limits.memory")
	_, err = f.infer(t.Context(), floatsRequest("m", make([]float32, 2*room)...))
	wantStatus(t, err, codes.ResourceExhausted, "limits.memory")
	held.Release()
	must(f.infer(t.Context(), floatsRequest("m", x...)))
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

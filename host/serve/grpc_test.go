package serve_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
)

func typedRequest(datatype string, contents *pb.Contents) *pb.InferRequest {
	return &pb.InferRequest{ModelName: datatype, Inputs: []*pb.Tensor{{Name: "x", Datatype: datatype, Shape: []int64{2}, Contents: contents}}}
}

func TestTypedContentsAreAnsweredRaw(t *testing.T) {
	f := start(t, echoes())
	for datatype, c := range map[string]struct {
		contents *pb.Contents
		raw      []byte
	}{
		"BOOL":   {&pb.Contents{BoolContents: []bool{true, false}}, []byte{1, 0}},
		"INT8":   {&pb.Contents{IntContents: []int32{-1, 2}}, []byte{255, 2}},
		"UINT16": {&pb.Contents{UintContents: []uint32{1, 256}}, []byte{1, 0, 0, 1}},
		"INT64":  {&pb.Contents{Int64Contents: []int64{-1, 2}}, abi.Bytes([]int64{-1, 2})},
		"FP64":   {&pb.Contents{Fp64Contents: []float64{0.1, 2}}, abi.Bytes([]float64{0.1, 2})},
		"BYTES":  {&pb.Contents{BytesContents: [][]byte{{0xff}, {}}}, []byte{1, 0, 0, 0, 0xff, 0, 0, 0, 0}},
	} {
		response, err := f.infer(t.Context(), typedRequest(datatype, c.contents))
		if err != nil || !bytes.Equal(response.RawOutputContents[0], c.raw) || response.Outputs[0].Datatype != datatype {
			t.Errorf("%s: got %v, %v, want %v", datatype, response, err, c.raw)
		}
	}
}

func TestLargeMessages(t *testing.T) {
	f := start(t, serving(doubling(), host.ServeConfig{}))
	x := slices.Repeat([]float32{1, 2, 3}, 1<<19)
	for _, compressor := range []string{"identity", "gzip", "deflate"} {
		response, err := f.infer(t.Context(), floatsRequest("m", x...), grpc.MaxCallRecvMsgSize(1<<30), grpc.UseCompressor(compressor))
		if err != nil || !slices.Equal(floatsOf(response), slices.Repeat([]float32{2, 4, 6}, 1<<19)) {
			t.Errorf("%s: a wrong answer, or %v", compressor, err)
		}
	}
}

func TestBadCallsAreNamed(t *testing.T) {
	f := start(t, echoes())
	changed := func(change func(*pb.InferRequest)) *pb.InferRequest {
		request := floatsRequest("FP32", 1, 2)
		change(request)
		return request
	}
	for want, request := range map[string]*pb.InferRequest{
		`input "x": float32[3] takes 12 bytes`:          changed(func(r *pb.InferRequest) { r.Inputs[0].Shape[0] = 3 }),
		`input "x": it has contents, and`:               changed(func(r *pb.InferRequest) { r.Inputs[0].Contents = &pb.Contents{Fp32Contents: []float32{1, 2}} }),
		`2 raw_input_contents for 1 inputs`:             changed(func(r *pb.InferRequest) { r.RawInputContents = append(r.RawInputContents, nil) }),
		`parts`:                                         changed(func(r *pb.InferRequest) { r.Inputs = slices.Repeat([]*pb.Tensor{{}}, 100_000) }),
		`input "x": element 1 is 128, which is no int8`: typedRequest("INT8", &pb.Contents{IntContents: []int32{1, 128}}),
		`input "x": FP16 has no typed contents`:         typedRequest("FP16", nil),
		`input "x": shape [2] needs 2 elements`:         typedRequest("FP32", &pb.Contents{Fp64Contents: []float64{1, 2}}),
	} {
		_, err := f.infer(t.Context(), request)
		wantStatus(t, err, codes.InvalidArgument, want)
	}
	_, err := f.infer(t.Context(), floatsRequest("absent"))
	wantStatus(t, err, codes.NotFound, `"absent"`)
	for _, compressor := range []string{"identity", "gzip", "deflate"} {
		_, err = f.infer(t.Context(), floatsRequest("FP32", make([]float32, 1<<20)...), grpc.UseCompressor(compressor))
		wantStatus(t, err, codes.ResourceExhausted, "larger than max")
	}
}

func TestAStreamSharesBatchesAndKeepsItsOrder(t *testing.T) {
	f := start(t, serving(batched(doubling(), 4), host.ServeConfig{}))
	const count, bad = 201, 7
	stream := f.stream()
	go func() {
		for i := range count {
			request := floatsRequest("m", float32(i))
			request.Id = strconv.Itoa(i)
			if i == bad {
				request.Inputs[0].Name = "z"
			}
			_ = stream.Send(request) // Recv reports a broken stream
		}
		_ = stream.CloseSend()
	}()
	for i := range count {
		r := must(stream.Recv())
		right := slices.Equal(floatsOf(r.InferResponse), []float32{float32(2 * i)})
		if r.InferResponse.Id != strconv.Itoa(i) || i != bad && !right || i == bad && !strings.Contains(r.ErrorMessage, `no input "z"`) {
			t.Fatalf("reply %d is %v", i, r)
		}
	}
	if _, err := stream.Recv(); !errors.Is(err, io.EOF) || f.metric(`tenon_runs_total{model="m"}`) != 50 {
		t.Errorf("the stream ended with %v after %v runs", err, f.metric(`tenon_runs_total{model="m"}`))
	}
}

func TestAMalformedOrMissingMessageIsTheClientsFault(t *testing.T) {
	f := start(t, serving(doubling(), host.ServeConfig{}))
	notText := wrapperspb.Bytes([]byte{0xFF})
	wantStatus(t, f.conn.Invoke(t.Context(), service+"ModelMetadata", notText, &pb.Empty{}), codes.InvalidArgument, "malformed")
	for _, method := range []string{service + "ModelMetadata", "/tenon.v1.Tenon/GetVariable"} {
		silent := must(f.conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, method))
		must(0, silent.CloseSend())
		wantStatus(t, silent.RecvMsg(&pb.Empty{}), codes.InvalidArgument, "ended before")
	}
}

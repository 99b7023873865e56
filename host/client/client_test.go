package client_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/client"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
	"github.com/tenon-runtime/tenon/host/internal/service"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// The table takes 8 MiB, which is past gRPC's limit on a message.
const height, width = 1 << 19, 4

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func counting(from float32, shape ...int) *tensor.Tensor {
	t := must(tensor.Zeros(tensor.Float32, shape...))
	must(0, tensor.Update(t, func(elements []float32) {
		for i := range elements {
			elements[i] = from + float32(i)
		}
	}))
	return t
}

// bag sums the table's rows for each list of ids, and returns the mask that it was given.
func bag() host.ModelConfig {
	g := graph.New()
	ids, mask := g.Input("ids", tensor.Int64, graph.Any, graph.Any), g.Input("mask", tensor.Int32, graph.Any, graph.Any)
	rows := g.Weight("table", counting(0, height, width)).Apply("Gather", ids)
	g.Output("sums", rows.Mul(mask.Cast(tensor.Float32).Reshape(0, 0, 1)).Sum(1).Squeeze(1))
	g.Output("seen", mask)
	return host.ModelConfig{Graph: g, Variables: []string{"table"}}
}

// serve returns a function that connects to a server of the model "bag".
func serve(t *testing.T, writable bool) (connect func(...grpc.DialOption) *grpc.ClientConn) {
	h := must(host.Open(t.Context(), host.Config{Models: map[string]host.ModelConfig{"bag": bag()}}))
	t.Cleanup(func() { h.Close() })
	m := must(h.Load(t.Context(), "bag"))
	server := grpc.NewServer(grpc.ForceServerCodecV2(payload.Codec{}))
	service.Register(server, service.Options{
		MaxRequestBytes: 1 << 20,
		MayChange: func(context.Context) error {
			if !writable {
				return status.Error(codes.PermissionDenied, "changes are off")
			}
			return nil
		},
		Run: func(ctx context.Context, _ string, in tensor.Map) (tensor.Map, error) { return m.Run(ctx, in) },
		Acquire: func(_ context.Context, name string) (*host.Model, func(), error) {
			if name != "bag" {
				return nil, nil, status.Error(codes.NotFound, "no model "+name)
			}
			return m, func() {}, nil
		},
	})
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go server.Serve(listener) //nolint:errcheck // the calls would fail
	t.Cleanup(server.Stop)
	return func(options ...grpc.DialOption) *grpc.ClientConn {
		conn := must(grpc.NewClient(listener.Addr().String(), append(options, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()))...))
		t.Cleanup(func() { conn.Close() })
		return conn
	}
}

func wantSame(t *testing.T, got, want *tensor.Tensor) {
	t.Helper()
	if got.String() != want.String() || !slices.Equal(must(tensor.Read[float32](got)), must(tensor.Read[float32](want))) {
		t.Errorf("got %v, which differs from the %v wanted", got, want)
	}
}

func TestVariablesRoundTripInChunks(t *testing.T) {
	c, ctx := client.New(serve(t, true)()), t.Context()
	if got := fmt.Sprint(must(c.Variables(ctx, "bag"))); got != "[{table float32 [524288 4]}]" {
		t.Errorf("the variables are %s", got)
	}
	whole := counting(5, height, width)
	must(0, c.SetVariable(ctx, "bag", "table", wire.Dense{Values: whole}))
	wantSame(t, must(c.Variable(ctx, "bag", "table")), whole)

	for _, count := range []int{0, 2, height / 2} {
		rows := wire.SparseRows{Values: counting(-9, count, width), Height: height}
		for i := range count {
			rows.IDs = append(rows.IDs, int64(height-1-2*i))
		}
		must(0, c.SetVariable(ctx, "bag", "table", rows))
		got := must(c.VariableRows(ctx, "bag", "table", rows.IDs))
		wantSame(t, got.Values, rows.Values)
		if !slices.Equal(got.IDs, rows.IDs) || got.Height != height {
			t.Errorf("%d rows came back with other ids, or the height %d", count, got.Height)
		}
	}

	offsets := make([]int64, height+1)
	for row := range height {
		offsets[row+1] = offsets[row] + int64(row%(width+1))
	}
	ragged := wire.Ragged{Offsets: [][]int64{offsets}, Values: counting(1, int(offsets[height]))}
	must(0, c.SetVariable(ctx, "bag", "table", ragged))
	got := must(c.RaggedVariable(ctx, "bag", "table"))
	wantSame(t, got.Values, ragged.Values)
	if !slices.EqualFunc(got.Offsets, ragged.Offsets, slices.Equal) {
		t.Error("the offsets came back changed")
	}
	wantSame(t, must(c.VariableRows(ctx, "bag", "table", []int64{2})).Values, must(tensor.From([]float32{2, 3, 0, 0}, 1, width)))
}

func lists(offsets []int64, ids ...int64) wire.Ragged {
	return wire.Ragged{Offsets: [][]int64{offsets}, Values: must(tensor.From(ids, len(ids)))}
}

func TestARaggedInputIsPaddedAndMasked(t *testing.T) {
	c := client.New(serve(t, false)())
	out := must(c.Run(t.Context(), "bag", client.Input{Name: "ids", Value: lists([]int64{0, 2, 2, 3}, 1, 2, 3), Mask: "mask"}))
	wantSame(t, out.Tensor("sums"), must(tensor.From([]float32{12, 14, 16, 18, 0, 0, 0, 0, 12, 13, 14, 15}, 3, width)))
	if got := fmt.Sprint(out["seen"], must(tensor.Read[int32](out["seen"]))); got != "int32[3, 2] [1 1 0 0 1 0]" {
		t.Errorf("the mask was %s", got)
	}
}

func TestRefusals(t *testing.T) {
	c, ctx := client.New(serve(t, true)()), t.Context()
	run := func(inputs ...client.Input) error { _, err := c.Run(ctx, "bag", inputs...); return err }
	one, row := lists([]int64{0, 1}, 1), counting(0, 1, width)
	skewed := lists(append([]int64{0}, slices.Repeat([]int64{1000}, 1000)...), make([]int64, 1000)...)
	_, noRow := c.VariableRows(ctx, "bag", "table", []int64{height})
	_, noModel := c.Variable(ctx, "sack", "table")
	for _, r := range []struct {
		err  error
		code codes.Code
		want string
	}{
		{noRow, codes.InvalidArgument, "no row 524288"},
		{noModel, codes.NotFound, "sack"},
		{c.SetVariable(ctx, "bag", "tabel", wire.Dense{Values: row}), codes.NotFound, `no variable "tabel"`},
		{c.SetVariable(ctx, "bag", "table", wire.Dense{Values: row}), codes.InvalidArgument, "expected float32[524288, 4], got float32[1, 4]"},
		{c.SetVariable(ctx, "bag", "table", wire.Dense{Values: counting(0, 2*height, width)}), codes.InvalidArgument, "bytes that it may take"},
		{client.New(serve(t, false)()).SetVariable(ctx, "bag", "table", wire.Dense{Values: row}), codes.PermissionDenied, "changes are off"},
		{run(client.Input{Name: "ids", Value: one}), codes.InvalidArgument, `"mask", of int32`},
		{run(client.Input{Name: "ids", Value: one, Mask: "ids"}), codes.InvalidArgument, `"ids" is given twice`},
		{run(client.Input{Name: "ids", Value: wire.Dense{Values: row}, Mask: "mask"}), codes.InvalidArgument, `input "ids": it is dense`},
		{run(client.Input{Name: "ids", Value: wire.SparseRows{IDs: []int64{0}, Values: row, Height: 1}}), codes.InvalidArgument, "got sparse rows"},
		{run(client.Input{Name: "ids", Value: skewed, Mask: "mask"}), codes.ResourceExhausted, `input "ids": too large: padded to [1000 1000]`},
	} {
		if status.Code(r.err) != r.code || !strings.Contains(r.err.Error(), r.want) {
			t.Errorf("got %v, want %v with %q", r.err, r.code, r.want)
		}
	}
	wantSame(t, must(c.Variable(ctx, "bag", "table")), counting(0, height, width))
}

func wantLive(t *testing.T, want int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); storage.Live() > want; time.Sleep(10 * time.Millisecond) {
		storage.Collect()
		if time.Now().After(deadline) {
			t.Fatalf("%d bytes are still held", storage.Live()-want)
		}
	}
}

func TestAStockClientReadsOneStateAndAVanishedOneHoldsNothing(t *testing.T) {
	connect, ctx := serve(t, true), t.Context()
	storage.Collect()
	before := storage.Live()
	begin := func() (*grpc.ClientConn, wirepb.Tenon_GetVariableClient) {
		conn := connect(grpc.WithStaticStreamWindowSize(64 << 10)) // so that most of the table waits in the server
		stream := must(wirepb.NewTenonClient(conn).GetVariable(ctx, &wirepb.GetVariableRequest{Model: "bag", Name: "table"}))
		if !must(stream.Recv()).GetPiece().GetValue().GetDense().GetChunked() {
			t.Fatal("the table is not chunked")
		}
		return conn, stream
	}
	vanishing, _ := begin()
	_, stream := begin()
	must(0, client.New(connect()).SetVariable(ctx, "bag", "table", wire.Dense{Values: counting(7, height, width)}))
	var data []byte
	for response, err := stream.Recv(); err != io.EOF; response, err = stream.Recv() { //nolint:errorlint // gRPC returns it bare
		data = append(data, must(response, err).GetPiece().GetData()...)
	}
	wantSame(t, must(payload.As(must(tensor.From(data, len(data))), tensor.Float32, []int{height, width})), counting(0, height, width))
	vanishing.Close()
	wantLive(t, before)
}

func TestAnUnfinishedUploadChangesNothing(t *testing.T) {
	connect, ctx := serve(t, true), t.Context()
	storage.Collect()
	before := storage.Live()
	begin := func(conn *grpc.ClientConn) wirepb.Tenon_SetVariableClient {
		stream := must(wirepb.NewTenonClient(conn).SetVariable(ctx))
		table := &wirepb.Value_Dense{Dense: &wirepb.Tensor{Dtype: uint32(tensor.Float32), Shape: []int64{height, width}, Chunked: true}}
		must(0, stream.Send(&wirepb.SetVariableRequest{Model: "bag", Name: "table", Piece: &wirepb.Piece{Value: &wirepb.Value{Kind: table}}}))
		for range 3 {
			must(0, stream.Send(&wirepb.SetVariableRequest{Piece: &wirepb.Piece{Data: make([]byte, 2<<20)}}))
		}
		return stream
	}
	vanishing := connect()
	begin(vanishing)
	vanishing.Close()
	if _, err := begin(connect()).CloseAndRecv(); status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), "2097152 bytes short") {
		t.Errorf("a short upload gave %v", err)
	}
	wantSame(t, must(client.New(connect()).Variable(ctx, "bag", "table")), counting(0, height, width))
	wantLive(t, before)
}

func TestTheClientLinksInNoDevice(t *testing.T) {
	const module = "github.com/tenon-runtime/tenon/"
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("there is no go command to list the imports with")
	}
	imports := strings.Fields(string(must(exec.Command("go", "list", "-deps", ".").Output())))
	for _, unwanted := range []string{"host", "devices/cpu", "ops", "plugins"} {
		if slices.Contains(imports, module+unwanted) || !slices.Contains(imports, module+"host/wire") {
			t.Errorf("the client imports %q", imports)
		}
	}
}

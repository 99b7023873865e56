package cli

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

func TestServe(t *testing.T) {
	inWorkshop(t)
	write(t, "config.toml", "[serve]\ngrpc = 'off'\nhttp = 'overridden'\ndrain = '1m'")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	log, stderr := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- Main(ctx, []string{"serve", ".", "--http", "0"}, io.Discard, stderr)
		stderr.Close()
	}()
	var address []string
	for lines := bufio.NewScanner(log); address == nil; {
		if !lines.Scan() {
			t.Fatalf("it ended with status %d", <-status)
		}
		address = regexp.MustCompile(`msg=serving http=(127\.0\.0\.1:\d+) grpc=off`).FindStringSubmatch(lines.Text())
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()

	response := must(http.Post("http://"+address[1]+"/v2/models/int8/infer", "",
		strings.NewReader(`{"inputs":[{"name":"x","datatype":"INT8","shape":[1],"data":[-7]}]}`)))
	defer response.Body.Close()
	if body := string(must(io.ReadAll(response.Body))); !strings.Contains(body, `"data":[-7]`) {
		t.Errorf("got %s", body)
	}
	interrupt()
	if <-status != exitSuccess {
		t.Error("draining is not a success")
	}
}

func TestServeFailures(t *testing.T) {
	inWorkshop(t)
	busy := must(net.Listen("tcp", "127.0.0.1:0"))
	defer busy.Close()
	tenon(t, "serve").fails(exitUsage, "expected a TARGET")
	tenon(t, "serve", "add.onnx", "--http", "0", "--grpc", busy.Addr().String()).fails(exitFailure, "another address with --grpc")
	tenon(t, "serve", "add.onnx", "--http", "off", "--grpc", "off").fails(exitFailure, "both HTTP and gRPC are off")
	tenon(t, "serve", "a.onnx", "b.onnx", "--http", "0", "--grpc", "off").fails(exitFailure, "a.onnx", "b.onnx")
}

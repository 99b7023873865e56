package cli

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
)

// server is a `tenon serve` in this process. It must drain with success when the test ends.
type server struct {
	t       *testing.T
	log     chan string
	address string
}

func startServer(t *testing.T, args ...string) *server {
	log, stderr := io.Pipe()
	s, status := &server{t: t, log: make(chan string, 1000)}, make(chan int, 1)
	go func() {
		status <- Main(t.Context(), append([]string{"serve"}, args...), io.Discard, stderr)
		stderr.Close()
	}()
	go func() {
		defer close(s.log)
		for lines := bufio.NewScanner(log); lines.Scan(); {
			s.log <- lines.Text()
		}
	}()
	t.Cleanup(func() {
		if got := <-status; got != exitSuccess {
			t.Errorf("it ended with status %d", got)
		}
	})
	s.address = s.await(`msg=serving http=(127\.0\.0\.1:\d+) grpc=off`)[1]
	return s
}

// await reads the log up to a line that matches, and returns the submatches.
func (s *server) await(pattern string) []string {
	for line := range s.log {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(line); match != nil {
			return match
		}
	}
	s.t.Fatalf("it never logged %s", pattern)
	return nil
}

// echo sends a model the number -7.
func (s *server) echo(model string) string {
	response := must(http.Post("http://"+s.address+"/v2/models/"+model+"/infer", "",
		strings.NewReader(`{"inputs":[{"name":"x","datatype":"INT8","shape":[1],"data":[-7]}]}`)))
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func TestServe(t *testing.T) {
	inWorkshop(t)
	write(t, "config.toml", "[serve]\ngrpc = 'off'\nhttp = 'overridden'\ndrain = '1m'")
	if body := startServer(t, ".", "--http", "0").echo("int8"); !strings.Contains(body, `"data":[-7]`) {
		t.Errorf("got %s", body)
	}
	write(t, "token", "s3cret")
	if body := startServer(t, ".", "--http", "0", "--token-file", "token").echo("int8"); !strings.Contains(body, "expected the server's token") {
		t.Errorf("got %s", body)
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

func TestServeSaysThatStdinClosedDuringTheLoad(t *testing.T) {
	inWorkshop(t)
	hub := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "0")
	stdin := os.Stdin
	os.Stdin = must(os.Open(os.DevNull))
	defer func() { os.Stdin.Close(); os.Stdin = stdin }()
	tenon(t, "serve", "hf://org/slow", "--http", "0", "--grpc", "off", "--exit-with-stdin").fails(exitFailure, "stdin closed")
}

package serve_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/serve"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// This serves a model on a free port, asks it for an answer, and drains the server.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	g := graph.New()
	x := g.Input("x", tensor.Float32, graph.Any)
	g.Output("y", x.Mul(x))
	config := host.Config{Models: map[string]host.ModelConfig{"square": {Graph: g, Batch: host.BatchConfig{MaxSize: 64}}}}
	h, err := host.Open(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	server, err := serve.New(h, config)
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	if err := server.Load(ctx); err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	drained := make(chan error)
	go func() { drained <- server.Serve(ctx, listener, nil) }()

	body := `{"inputs": [{"name": "x", "datatype": "FP32", "shape": [2], "data": [3, 4]}]}`
	response, err := http.Post("http://"+listener.Addr().String()+"/v2/models/square/infer", "application/json", strings.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	fmt.Println(string(reply))

	stop()
	fmt.Println("drained:", <-drained)
	// Output:
	// {"model_name":"square","model_version":"1","outputs":[{"name":"y","datatype":"FP32","shape":[2],"data":[9,16]}]}
	// drained: <nil>
}

// This replaces a model while the server answers, here as a plain http.Handler.
func ExampleServer_Reload() {
	configOf := func(operator string) host.Config {
		g := graph.New()
		g.Output("y", g.Op(operator, nil, g.Input("x", tensor.Float32, graph.Any)))
		return host.Config{Models: map[string]host.ModelConfig{"f": {Graph: g}}}
	}
	ctx, config := context.Background(), configOf("Neg")
	h, err := host.Open(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	server, err := serve.New(h, config)
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	ask := func() {
		body := `{"inputs": [{"name": "x", "datatype": "FP32", "shape": [1], "data": [9]}]}`
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, httptest.NewRequest("POST", "/v2/models/f/infer", strings.NewReader(body)))
		fmt.Println(reply.Body)
	}

	if err := server.Load(ctx); err != nil {
		log.Fatal(err)
	}
	ask()
	if err := server.Reload(ctx, configOf("Sqrt")); err != nil {
		log.Fatal(err)
	}
	ask()
	// Output:
	// {"model_name":"f","model_version":"1","outputs":[{"name":"y","datatype":"FP32","shape":[1],"data":[-9]}]}
	// {"model_name":"f","model_version":"1","outputs":[{"name":"y","datatype":"FP32","shape":[1],"data":[3]}]}
}

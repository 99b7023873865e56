package serve_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/serve"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// A Server is an http.Handler, so it can be part of a program's own routes.
func Example() {
	ctx, g := context.Background(), graph.New()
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

	body := `{"inputs": [{"name": "x", "datatype": "FP32", "shape": [2], "data": [3, 4]}]}`
	reply := httptest.NewRecorder()
	server.ServeHTTP(reply, httptest.NewRequest("POST", "/v2/models/square/infer", strings.NewReader(body)))
	fmt.Println(reply.Body)
	// Output: {"model_name":"square","model_version":"1","outputs":[{"name":"y","datatype":"FP32","shape":[2],"data":[9,16]}]}
}

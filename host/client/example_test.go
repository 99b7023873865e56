package client_test

import (
	"context"
	"log"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tenon-runtime/tenon/host/client"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

// This zeroes one word's embedding on a running `tenon serve`, whose config lists the table in
// the model's variables and sets allow_changes. examples/variables brings a server of its own.
func Example() {
	conn, err := grpc.NewClient("127.0.0.1:8001", grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()

	row, _ := tensor.Zeros(tensor.Float32, 1, 384)
	update := wire.SparseRows{IDs: []int64{7592}, Values: row, Height: 30522}
	if err := client.New(conn).SetVariable(context.Background(), "minilm", "embeddings.word_embeddings.weight", update); err != nil {
		log.Fatal(err)
	}
}

// Command search ranks documents by meaning. Its model is inside it, so it runs with no
// network and no other file.
//
//	go generate && go build
//	./search documents.txt
//	curl 'localhost:8080/search?q=why+are+there+tides&n=2'
package main

import (
	"context"
	"embed"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/task"
)

//go:generate go run ./prepare

//go:embed all:assets
var assets embed.FS

func main() {
	address := flag.String("http", "127.0.0.1:8080", "the `address` to answer at")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: search [-http ADDRESS] FILE, where each line of FILE is a document")
	}
	log.Fatal(serve(context.Background(), *address, flag.Arg(0)))
}

func serve(ctx context.Context, address, file string) error {
	lines, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if _, err := assets.Open("assets/config.json"); err != nil {
		return fmt.Errorf("%w: run `go generate`, and build again", err)
	}
	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		return err
	}
	defer h.Close()
	e, err := task.NewEmbedder(ctx, h, "assets", host.FromFS(assets), host.Defaults(host.Settings{"truncate": true}))
	if err != nil {
		return err
	}
	x, err := newIndex(ctx, e.Embed, string(lines))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	log.Printf("serving %d documents at http://%s/search", len(x.documents), listener.Addr())
	routes := http.NewServeMux()
	routes.Handle("GET /search", x)
	return (&http.Server{Handler: routes, ReadTimeout: time.Minute}).Serve(listener)
}

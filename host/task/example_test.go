package task_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/task"
)

func ExampleEmbedder() {
	ctx := context.Background()
	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()

	e, err := task.NewEmbedder(ctx, h, "hf://sentence-transformers/all-MiniLM-L6-v2")
	if err != nil {
		log.Fatal(err)
	}
	vectors, err := e.Embed(ctx, []string{"A cat sits.", "It rains."}, host.WithSettings(host.Settings{"truncate": true}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(vectors), "vectors of", len(vectors[0]))
}

func ExampleTagger() {
	ctx := context.Background()
	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()

	tagger, err := task.NewTagger(ctx, h, "hf://dslim/bert-base-NER")
	if err != nil {
		log.Fatal(err)
	}
	found, err := tagger.Entities(ctx, []string{"The train leaves Zürich for Milan."})
	if err != nil {
		log.Fatal(err)
	}
	for _, entity := range found[0] {
		fmt.Println(entity.Label, entity.Text)
	}
}

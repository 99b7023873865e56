// Classify prints the five likeliest labels of a photo.
//
//	go run ./examples/classify [-model FOLDER] PHOTO
//
// It needs only Go. By default it downloads Microsoft's ResNet-50, about 100 MB, from the
// Hugging Face Hub. FOLDER, a path or hf://ORG/REPO, is any other classifier of pictures.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const shownLabels = 5

func main() {
	log.SetFlags(0)
	folder := flag.String("model", "hf://microsoft/resnet-50", "the checkpoint's `FOLDER`: a path or hf://ORG/REPO")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: classify [-model FOLDER] PHOTO")
	}
	if err := run(context.Background(), os.Stdout, flag.Arg(0), *folder); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, photoFile, folder string) error {
	photo, err := os.ReadFile(photoFile)
	if err != nil {
		return err
	}
	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		return err
	}
	defer h.Close()
	model, err := h.Load(ctx, folder, host.ForTask("classify"))
	if err != nil {
		return err
	}
	// The model takes the file as it is, and turns, scales and crops the picture itself.
	image, err := tensor.From([]string{string(photo)}, 1)
	if err != nil {
		return err
	}
	outputs, err := model.Run(ctx, tensor.Map{"image": image})
	if err != nil {
		return err
	}
	scores, err := tensor.Read[float32](outputs["scores"])
	if err != nil {
		return err
	}
	classes := make([]int, len(scores))
	for i := range classes {
		classes[i] = i
	}
	slices.SortStableFunc(classes, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	for _, class := range classes[:min(shownLabels, len(classes))] {
		fmt.Fprintf(out, "%5.1f%%  %q\n", 100*scores[class], model.Task().Labels[class])
	}
	return nil
}

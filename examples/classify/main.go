// Classify prints the five likeliest labels of a PNG or JPEG photo.
//
//	go run ./examples/classify [-model FOLDER] [-onnx FILE] PHOTO
//
// It needs only Go. By default it downloads Microsoft's ResNet-50, about 100 MB, from the
// Hugging Face Hub. FOLDER, a path or hf://ORG/REPO, holds another ResNet as Transformers
// saves it: config.json, which has the labels, and model.safetensors. With -onnx, that model
// runs in place of the ResNet, and only config.json is read. It must take
// float32[1, 3, 224, 224], normalised as for ImageNet, and return a score for each label.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

func main() {
	log.SetFlags(0)
	folder := flag.String("model", "hf://microsoft/resnet-50", "the `FOLDER` with config.json and model.safetensors: a path or hf://ORG/REPO")
	onnx := flag.String("onnx", "", "run this `FILE`, a path or an hf:// URL, in place of model.safetensors")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Print("usage: classify [flags] PHOTO")
		flag.PrintDefaults()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, flag.Arg(0), *folder, *onnx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, photoFile, folder, onnx string) error {
	h, err := host.Open(ctx, host.Config{Progress: announce()})
	if err != nil {
		return err
	}
	defer h.Close()
	photo, err := read(ctx, h, photoFile, func(r *io.SectionReader) (*tensor.Tensor, error) { return wire.ReadImage(r, r.Size()) })
	if err != nil {
		return err
	}
	config, err := read(ctx, h, folder+"/config.json", func(r *io.SectionReader) (c modelConfig, err error) {
		if err = json.NewDecoder(r).Decode(&c); err == nil && len(c.Labels) == 0 {
			err = errors.New("it has no id2label")
		}
		return c, err
	})
	if err != nil {
		return err
	}
	prepare, err := h.LoadGraph(ctx, preparation())
	if err != nil {
		return err
	}
	classifier, err := loadClassifier(ctx, h, folder, onnx, config)
	if err != nil {
		return err
	}
	rank, err := h.LoadGraph(ctx, ranking(len(config.Labels)))
	if err != nil {
		return err
	}

	// Each model's first output is the next one's input, without a copy.
	var value tensor.Value = photo
	var outputs tensor.Map
	for _, model := range []*host.Model{prepare, classifier, rank} {
		if outputs, err = model.Run(ctx, tensor.Map{model.Inputs()[0].Name: value}); err != nil {
			return err
		}
		value = outputs[model.Outputs()[0].Name]
	}
	return printLabels(out, outputs, config.Labels)
}

func loadClassifier(ctx context.Context, h *host.Host, folder, onnx string, config modelConfig) (*host.Model, error) {
	if onnx != "" {
		model, err := h.Load(ctx, onnx)
		if err == nil && (len(model.Inputs()) != 1 || len(model.Outputs()) == 0) {
			err = fmt.Errorf("%s: expected a model with one input, and an output", onnx)
		}
		return model, err
	}
	if config.Type != "resnet" {
		return nil, fmt.Errorf("%s has a model of the type %q, and not a resnet: export it to ONNX, and give -onnx", folder, config.Type)
	}
	weights, err := read(ctx, h, folder+"/model.safetensors", func(r *io.SectionReader) (tensor.Map, error) { return wire.ReadSafetensors(r, r.Size()) })
	if err != nil {
		return nil, err
	}
	defer weights.Release()
	g, err := resnet(config, weights)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	return h.LoadGraph(ctx, g)
}

func printLabels(out io.Writer, ranked tensor.Map, labels map[int64]string) error {
	classes, err := tensor.Read[int64](ranked["classes"])
	if err != nil {
		return err
	}
	probabilities, err := tensor.Read[float32](ranked["probabilities"])
	for i, p := range probabilities {
		fmt.Fprintf(out, "%5.1f%%  %q\n", 100*p, labels[classes[i]])
	}
	return err
}

// read decodes a local file, or one on the Hub.
func read[T any](ctx context.Context, h *host.Host, name string, decode func(*io.SectionReader) (T, error)) (content T, err error) {
	path, err := h.Locate(ctx, name)
	if err != nil {
		return content, err
	}
	file, err := os.Open(path)
	if err != nil {
		return content, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		content, err = decode(io.NewSectionReader(file, 0, info.Size()))
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return content, err
}

// announce names each download once.
func announce() func(file string, done, total int64) {
	var last string
	return func(file string, _, _ int64) {
		if file != last {
			last = file
			log.Printf("downloading %s", file)
		}
	}
}

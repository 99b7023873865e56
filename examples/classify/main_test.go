package main

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/png"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

// colourWeights are of a ResNet with one block, whose scores are a photo's mean colours.
func colourWeights(t *testing.T) tensor.Map {
	weights := tensor.Map{}
	set := func(name string, values []float32, shape ...int) {
		var err error
		if weights[name], err = tensor.From(values, shape...); err != nil {
			t.Fatal(err)
		}
	}
	diagonal := func(area int, value float32) []float32 {
		values := make([]float32, 9*area)
		for channel := range 3 {
			values[4*channel*area+area/2] = value
		}
		return values
	}
	const block = "resnet.encoder.stages.0.layers.0.layer."
	for name, side := range map[string]int{"resnet.embedder.embedder": 7, block + "0": 3, block + "1": 3} {
		set(name+".convolution.weight", diagonal(side*side, 1), 3, 3, side, side)
		for part, value := range map[string]float32{"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1} {
			set(name+".normalization."+part, slices.Repeat([]float32{value}, 3), 3)
		}
	}
	set("classifier.1.weight", diagonal(1, 0.5), 3, 3) // the block doubles
	set("classifier.1.bias", make([]float32, 3), 3)
	return weights
}

func TestRun(t *testing.T) {
	t.Chdir(t.TempDir())
	var photo, weights bytes.Buffer
	config := `{"model_type": "resnet", "architectures": ["ResNetForImageClassification"], "layer_type": "basic",
		"depths": [1], "embedding_size": 3, "hidden_sizes": [3], "id2label": {"0": "red", "1": "green", "2": "blue"}}`
	preparation := `{"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}`
	if err := errors.Join(
		png.Encode(&photo, image.NewPaletted(image.Rect(0, 0, 40, 30), color.Palette{color.RGBA{0, 255, 204, 255}})),
		wire.WriteSafetensors(&weights, colourWeights(t)),
		os.WriteFile("photo.png", photo.Bytes(), 0o600),
		os.WriteFile("model.safetensors", weights.Bytes(), 0o600),
		os.WriteFile("preprocessor_config.json", []byte(preparation), 0o600),
		os.WriteFile("config.json", []byte(config), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	// The softmax of 0, (1 - 0.456) / 0.224 and (0.8 - 0.406) / 0.225.
	const want = " 62.7%  \"green\"\n 31.8%  \"blue\"\n  5.5%  \"red\"\n"
	var got strings.Builder
	if err := run(t.Context(), &got, "photo.png", "."); err != nil || got.String() != want {
		t.Errorf("got %q and %v, want %q", got.String(), err, want)
	}
}

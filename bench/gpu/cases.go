package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// testCase is a model at one shape. An image model has no tokens.
type testCase struct {
	model         string
	batch, tokens int
}

var cases = []testCase{
	{"minilm", 1, 16}, {"minilm", 1, 128}, {"minilm", 32, 128}, {"bert-base", 1, 128},
	{"vit-base", 1, 0}, {"resnet18", 1, 0}, {"resnet50", 1, 0}, {"resnet50", 32, 0},
}

func (c testCase) String() string {
	if c.tokens == 0 {
		return fmt.Sprintf("%s-%d", c.model, c.batch)
	}
	return fmt.Sprintf("%s-%dx%d", c.model, c.batch, c.tokens)
}

func (c testCase) path() string { return "models/" + c.model + ".onnx" }

func casesNamed(names []string) (chosen []testCase, err error) {
	for _, name := range names {
		i := slices.IndexFunc(cases, func(c testCase) bool { return c.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q: there are %v", name, cases)
		}
		chosen = append(chosen, cases[i])
	}
	if chosen == nil {
		return cases, nil
	}
	return chosen, nil
}

func (c testCase) inputs() (tensor.Map, error) {
	random := rand.New(rand.NewPCG(1, 2))
	if c.tokens == 0 {
		pixels := make([]float32, c.batch*3*224*224)
		for i := range pixels {
			pixels[i] = float32(random.NormFloat64())
		}
		images, err := tensor.From(pixels, c.batch, 3, 224, 224)
		return tensor.Map{"pixel_values": images}, err
	}
	words := make([]int64, c.batch*c.tokens)
	for i := range words {
		words[i] = 1000 + random.Int64N(20000)
	}
	ids, errIDs := tensor.From(words, c.batch, c.tokens)
	mask, errMask := tensor.From(slices.Repeat([]int64{1}, len(words)), c.batch, c.tokens)
	types, errTypes := tensor.Zeros(tensor.Int64, c.batch, c.tokens)
	return tensor.Map{"input_ids": ids, "attention_mask": mask, "token_type_ids": types}, errors.Join(errIDs, errMask, errTypes)
}

// peerTimes is what peer.py prints. It has no times if no peer is installed.
type peerTimes struct {
	Name         string
	Milliseconds map[string]float64
}

func (c testCase) timePeer(ctx context.Context) (times peerTimes) {
	ctx, cancel := context.WithTimeout(ctx, 25*time.Second)
	defer cancel()
	peer := exec.CommandContext(ctx, "python3", "peer.py", c.path(), strconv.Itoa(c.batch), strconv.Itoa(c.tokens))
	peer.Stderr = os.Stderr
	printed, err := peer.Output()
	if err == nil {
		err = json.Unmarshal(printed, &times)
	}
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		log.Printf("the peer has no time for %s: %v", c, err)
	}
	return times
}

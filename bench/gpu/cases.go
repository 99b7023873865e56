package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// model has what the bounds and the card's limits need to know of a model.
type model struct {
	// chain is how many products by weights lie between the input and the output, and depth the most terms in a sum.
	chain, depth int
	// weights counts those of the products, and flops is the work of a token or an image, less a text's attention.
	weights, flops float64
	images         bool
}

const decoder = "smollm2"

var models = map[string]model{
	"minilm":    {24, 1536, 10.6e6, 21.2e6, false},
	"bert-base": {48, 3072, 84.9e6, 170e6, false},
	"vit-base":  {50, 3072, 86.3e6, 35.1e9, true},
	"resnet18":  {18, 4608, 11.7e6, 3.63e9, true},
	"resnet50":  {50, 4608, 25.5e6, 8.18e9, true},
	decoder:     {121, 1536, 134.5e6, 269e6, false},
}

// bound is the relative error that a precision may have. docs/cuda.md derives it.
func (m model) bound(precision string) float64 {
	chain := float64(m.chain)
	sums := chain * math.Sqrt(float64(m.depth)) * 0x1p-23
	switch precision {
	case "tf32", "float16":
		return sums + chain*0x1p-10
	case "bfloat16": // The CPU's operands are the same, but a key or a value may round to float16 the other way.
		return sums + math.Sqrt(chain)*0x1p-10
	case "int8", "int4":
		return sums + math.Sqrt(chain)*0x1p-6
	}
	return sums
}

// testCase is a model at one shape. An image model has no tokens, and a decoder's are those of each prompt.
type testCase struct {
	model         string
	batch, tokens int
}

var usualCases = []string{
	"minilm-1x16", "minilm-32x128", "bert-base-1x128", "resnet50-1", "resnet50-32", "smollm2-1x128", "smollm2-32x128", "vit-base-1", "resnet18-1",
}

var caseName = regexp.MustCompile(`^(.+)-([1-9]\d{0,2})(?:x([1-9]\d{0,2}))?$`)

func caseNamed(name string) (c testCase, err error) {
	if parts := caseName.FindStringSubmatch(name); parts != nil {
		c.model = parts[1]
		c.batch, _ = strconv.Atoi(parts[2])
		c.tokens, _ = strconv.Atoi(parts[3])
	}
	if m, known := models[c.model]; !known || (c.tokens == 0) != m.images {
		return c, fmt.Errorf("there is no case %q: expected one like those of %q", name, usualCases)
	}
	return c, nil
}

func (c testCase) String() string {
	if c.tokens == 0 {
		return fmt.Sprintf("%s-%d", c.model, c.batch)
	}
	return fmt.Sprintf("%s-%dx%d", c.model, c.batch, c.tokens)
}

func (c testCase) path() string {
	if c.model == decoder {
		return "models/" + c.model
	}
	return "models/" + c.model + ".onnx"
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

// peerTimes is what peer.py prints: the fastest peer at each precision. It is empty if none is installed.
type peerTimes map[string]peerTime

type peerTime struct {
	Name         string
	Milliseconds float64
}

func (c testCase) timePeer(ctx context.Context) (times peerTimes) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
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

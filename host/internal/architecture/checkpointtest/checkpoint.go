// Package checkpointtest makes tiny checkpoints with seeded weights, so that tests need no
// download. Their answers mean nothing, but they are the same every time.
package checkpointtest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/safetensors"
)

// Object is a JSON object.
type Object = map[string]any

// Checkpoint is a folder to be. A test may change any of it before it asks for the files.
type Checkpoint struct {
	Config  Object
	Weights Weights
	// Files has the other files by name. Each is a string, Weights, or a value to write as JSON.
	Files map[string]any
}

// Weights has the shape of each weight. Its numbers follow from its name.
type Weights map[string][]int

// Values returns the numbers of a weight. They are exact in float16 and bfloat16 too.
func (w Weights) Values(name string) []float32 {
	seed := fnv.New64()
	seed.Write([]byte(name))
	random, values := rand.New(rand.NewPCG(seed.Sum64(), 0)), make([]float32, abi.Layout{Dims: w[name]}.Len())
	divisor := float32(256)
	if shape := w[name]; len(shape) == 2 && shape[1] >= wider*Width { // so that sums stay near 1
		divisor *= 4
	}
	for i := range values {
		values[i] = float32(random.IntN(255)-127) / divisor
	}
	return values
}

// File returns the weights as safetensors of float32, float16 or bfloat16.
func (w Weights) File(dtype abi.DType) string {
	var entries []safetensors.Entry
	var data, file bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(w)) {
		entries = append(entries, safetensors.Entry{Name: name, DType: dtype, Shape: w[name]})
		for _, x := range w.Values(name) {
			must(binary.Write(&data, binary.LittleEndian, narrow(x, dtype)))
		}
	}
	must(safetensors.WriteIndex(&file, entries))
	return file.String() + data.String()
}

// narrow returns the bits of a number that the type holds exactly, and that is 0 or normal there.
func narrow(x float32, dtype abi.DType) any {
	bits := math.Float32bits(x)
	switch {
	case dtype == abi.Float32:
		return bits
	case dtype == abi.BFloat16 || x == 0:
		return uint16(bits >> 16)
	}
	return uint16(bits>>16&0x8000 | (bits&0x7FFFFFFF-(127-15)<<23)>>13)
}

// dense adds a linear layer with a bias.
func (w Weights) dense(name string, in, out int) {
	w[name+".weight"], w[name+".bias"] = []int{out, in}, []int{out}
}

func (w Weights) layerNorm(name string) {
	w[name+".weight"], w[name+".bias"] = []int{Width}, []int{Width}
}

// At these sizes a precision rounds the matrices, and the largest stay in 16 bits if they are stored so.
const wider, wideInner = 8, 544

// Widened returns a BERT or a Llama with larger matrices.
func (c *Checkpoint) Widened() *Checkpoint {
	c.Config["hidden_size"], c.Config["intermediate_size"] = wider*Width, wideInner
	if pooling, ok := c.Files["1_Pooling/config.json"].(Object); ok {
		pooling["word_embedding_dimension"] = wider * Width
	}
	for _, shape := range c.Weights {
		for axis, size := range shape {
			switch size {
			case Width, Width / heads:
				shape[axis] *= wider
			case inner:
				shape[axis] = wideInner
			}
		}
	}
	return c
}

// FS returns the checkpoint's files.
func (c *Checkpoint) FS() fstest.MapFS {
	all := map[string]any{"config.json": c.Config}
	if c.Weights != nil {
		all["model.safetensors"] = c.Weights
	}
	maps.Copy(all, c.Files)
	files := fstest.MapFS{}
	for name, content := range all {
		var data []byte
		switch content := content.(type) {
		case string:
			data = []byte(content)
		case Weights:
			data = []byte(content.File(abi.Float32))
		default:
			var err error
			data, err = json.Marshal(content)
			must(err)
		}
		files[name] = &fstest.MapFile{Data: data}
	}
	return files
}

// Dir writes the checkpoint to a temporary folder called "tiny", and returns its path.
func (c *Checkpoint) Dir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir() + "/tiny"
	if err := os.CopyFS(dir, c.FS()); err != nil {
		t.Fatal(err)
	}
	return dir
}

func labelled(config Object, labels []string) Object {
	if len(labels) > 0 {
		byID := Object{}
		for id, label := range labels {
			byID[fmt.Sprint(id)] = label
		}
		config["id2label"] = byID
	}
	return config
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/picture"
	"github.com/tenon-runtime/tenon/host/internal/format/picture/preprocess"
)

// This file is the stage that turns picture files into pixels.

var (
	// imagePort holds the bytes of a file in each string, so that pictures can differ in size.
	imagePort  = texts("image", "n")
	pixelsPort = port("pixels", abi.Float32, architecture.Rows, graph.Any, graph.Any, 3)
)

// pictureStage decodes and resizes the pictures. With none it gives nothing.
func (p *Pipeline) pictureStage(image onnx.ValueInfo) Stage {
	processor := p.model.processor()
	height, width := processor.Size()
	p.keepsProportions = height == 0
	return p.hostStage("prepare", "ReadPictures", ports{image}, ports{pixelsPort}, func(c *call) {
		if c.in("image") == nil {
			return
		}
		files, height, width := c.strings("image"), height, width
		share := reserveToDecode(c, files)
		read := func(row int) (pic *picture.Picture, height, width int, err error) {
			if pic, err = picture.Read(bytesOf(files[row])); err == nil {
				height, width, err = processor.SizeFor(pic)
			}
			return pic, height, width, err
		}
		if height == 0 && len(files) > 0 { // The first picture sets the size.
			c.eachRow(1, 1, func(row int) (err error) { _, height, width, err = read(row); return err })
		}
		pixels, size := c.outFloats("pixels", len(files), height, width, 3), height*width*3
		c.eachRow(len(files), share, func(row int) error {
			pic, h, w, err := read(row)
			if err == nil && (h != height || w != width) {
				err = fmt.Errorf("this checkpoint keeps a picture's proportions, and makes this one %d×%d and the first %d×%d: run them apart", w, h, width, height)
			}
			if err != nil {
				return err
			}
			return processor.Write(pixels[row*size:][:size], pic)
		})
	})
}

// reserveToDecode counts the decoders' memory in the limit, and returns how many pictures each
// goroutine should take. Large ones are decoded one at a time.
func reserveToDecode(c *call, files []string) (share int) {
	const large = 64 << 20
	most := 0
	for _, file := range files {
		most = max(most, 2*picture.Memory(bytesOf(file))) // Turning it upright takes a copy.
	}
	if most > large {
		c.Reserve(most)
		return len(files)
	}
	c.Reserve(most * min(len(files), runtime.GOMAXPROCS(0)))
	return 1
}

// bytesOf returns a file without a copy. The caller must not change it.
func bytesOf(file string) []byte { return unsafe.Slice(unsafe.StringData(file), len(file)) }

// processor reads how pictures are prepared. A model that also takes text may keep that in the file of both.
func (m *model) processor() *preprocess.Processor {
	var both struct {
		Images json.RawMessage `json:"image_processor"`
	}
	name := "processor_config.json"
	if err := m.folder.Decode(name, &both); !errors.Is(err, fs.ErrNotExist) {
		ir.Check(err)
	}
	if both.Images == nil {
		name = "preprocessor_config.json"
		ir.Check(m.folder.Decode(name, &both.Images))
	}
	processor, err := preprocess.Parse(both.Images, checkpoint.Get(m.config, "model_type", ""))
	if err != nil {
		ir.Check(fmt.Errorf("%s: %w", name, err))
	}
	return processor
}

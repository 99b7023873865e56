package preprocess

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// settings are the keys of a config that change the result.
type settings struct {
	resize, crop, rescale, normalize bool
	size, cropSize                   size
	// square makes a size that is one number both edges, and not the shortest.
	square   bool
	resample int
	// cropPct is the part of the resized picture's shortest edge that is kept. Only ConvNeXt has it.
	cropPct       *float64
	rescaleFactor float64
	mean, std     channels
}

// defaults returns the settings of a class whose config has no keys.
func defaults(class string) (settings, bool) {
	s := settings{
		resize: true, rescale: true, normalize: true, resample: bicubic,
		rescaleFactor: 1.0 / 255, mean: channels{0.5, 0.5, 0.5}, std: channels{0.5, 0.5, 0.5},
	}
	switch class {
	case "ViT":
		s.size, s.square, s.resample = square(224), true, bilinear
	case "DeiT":
		s.size, s.square, s.crop, s.cropSize = square(256), true, true, square(224)
	case "Bit", "CLIP":
		s.size, s.crop, s.cropSize = size{ShortestEdge: 224}, true, square(224)
		s.mean, s.std = channels{0.48145466, 0.4578275, 0.40821073}, channels{0.26862954, 0.26130258, 0.27577711}
	case "ConvNext":
		s.size, s.cropPct = size{ShortestEdge: 384}, new(224.0/256)
	default:
		return s, false
	}
	return s, true
}

// classOfModel has the class for a config that names none, by the model's type.
var classOfModel = map[string]string{
	"vit": "ViT", "deit": "DeiT", "bit": "Bit", "dinov2": "Bit", "clip": "CLIP", "convnext": "ConvNext", "resnet": "ConvNext",
}

// Parse reads a preprocessor_config.json, or a processor_config.json that holds one. Old
// files name no class, and then modelType, from the checkpoint's config.json, chooses it.
// Keys that transformers ignores are ignored.
func Parse(data []byte, modelType string) (*Processor, error) {
	c := &config{}
	if err := json.Unmarshal(data, &c.keys); err != nil {
		return nil, fmt.Errorf("expected a JSON object: %w", err)
	}
	var inner map[string]json.RawMessage
	if c.read("image_processor", &inner) {
		c.keys = inner
	}
	s := c.defaults(modelType)
	c.read("do_resize", &s.resize)
	c.read("default_to_square", &s.square)
	c.readSize("size", &s.size, s.square)
	c.read("resample", &s.resample)
	if s.cropPct != nil {
		c.read("crop_pct", s.cropPct)
	}
	c.read("do_center_crop", &s.crop)
	c.readSize("crop_size", &s.cropSize, true)
	c.read("do_rescale", &s.rescale)
	c.read("rescale_factor", &s.rescaleFactor)
	c.read("do_normalize", &s.normalize)
	c.read("image_mean", &s.mean)
	c.read("image_std", &s.std)
	for _, key := range []string{"do_pad", "use_square_size"} {
		var set bool
		if c.read(key, &set) && set {
			c.fail(fmt.Errorf("%w: %s", errors.ErrUnsupported, key))
		}
	}
	if c.err != nil {
		return nil, c.err
	}
	p := &Processor{}
	if err := cmp.Or(p.setResize(s), p.setCrop(s), p.setLevels(s)); err != nil {
		return nil, err
	}
	if height, width := p.Size(); height*width > maxPixels {
		return nil, fmt.Errorf("a size or crop_size of %d by %d is over %d pixels", width, height, maxPixels)
	}
	return p, nil
}

func (p *Processor) setResize(s settings) error {
	if !s.resize {
		return nil
	}
	if s.resample < 0 || s.resample >= len(filters) {
		return fmt.Errorf("resample: expected one of Pillow's filters, from 0 to %d, got %d", len(filters)-1, s.resample)
	}
	p.size, p.filter = s.size, filters[s.resample]
	switch edge := s.size.ShortestEdge; {
	case s.cropPct == nil:
	case edge == 0:
		return errors.New("size: ConvNextImageProcessor needs a shortest_edge")
	case edge >= 384: // models of these sizes were trained with no crop
		p.size = square(edge)
	default:
		resized := float64(edge) / *s.cropPct
		if resized < 1 || resized > maxEdge {
			return fmt.Errorf("crop_pct: %v gives an edge that is not from 1 to %d", *s.cropPct, maxEdge)
		}
		p.size, p.crops = size{ShortestEdge: int(resized)}, []size{square(edge)}
	}
	return nil
}

func (p *Processor) setCrop(s settings) error {
	if !s.crop {
		return nil
	}
	if s.cropSize.Height == 0 {
		return errors.New("crop_size: do_center_crop needs a height and a width")
	}
	p.crops = append(p.crops, s.cropSize)
	return nil
}

func (p *Processor) setLevels(s settings) error {
	for channel := range p.levels {
		for level := range p.levels[channel] {
			y := float32(level)
			if s.rescale {
				y = float32(float64(level) * s.rescaleFactor)
			}
			if s.normalize {
				y = (y - float32(s.mean[channel])) / float32(s.std[channel])
			}
			if !(math.Abs(float64(y)) <= math.MaxFloat32) {
				return fmt.Errorf("rescale_factor, image_mean and image_std turn the level %d into %v", level, y)
			}
			p.levels[channel][level] = y
		}
	}
	return nil
}

// config reads keys, and keeps the first error.
type config struct {
	keys map[string]json.RawMessage
	err  error
}

func (c *config) fail(err error) { c.err = cmp.Or(c.err, err) }

// read reports whether a key is set. Null turns a flag off, as in Python, and leaves any other default.
func (c *config) read(key string, into any) bool {
	text, ok := c.keys[key]
	if !ok || string(text) == "null" {
		if flag, isFlag := into.(*bool); isFlag && ok {
			*flag = false
		}
		return false
	}
	if err := json.Unmarshal(text, into); err != nil {
		c.fail(fmt.Errorf("%s: %w", key, err))
		return false
	}
	return true
}

func (c *config) defaults(modelType string) settings {
	var code map[string]json.RawMessage
	if c.read("auto_map", &code) && (code["AutoImageProcessor"] != nil || code["AutoFeatureExtractor"] != nil) {
		c.fail(fmt.Errorf("%w: auto_map, which names an image processor in Python", errors.ErrUnsupported))
	}
	var name string
	class := classOfModel[modelType]
	if c.read("image_processor_type", &name) || c.read("feature_extractor_type", &name) {
		class = name
		for _, suffix := range []string{"Fast", "Pil", "ImageProcessor", "FeatureExtractor"} {
			class = strings.TrimSuffix(class, suffix)
		}
	}
	s, ok := defaults(class)
	if !ok {
		c.fail(fmt.Errorf("%w: the image processor %q; those of ViT, DeiT, Bit, ConvNext and CLIP would work",
			errors.ErrUnsupported, cmp.Or(name, modelType)))
	}
	return s
}

// size has one of the sets of fields that readSize lists, and zeros in the rest.
type size struct{ Height, Width, ShortestEdge, LongestEdge, MaxHeight, MaxWidth int }

func square(edge int) size { return size{Height: edge, Width: edge} }

// readSize reads a number, a list of the height and width, or an object.
func (c *config) readSize(key string, s *size, square bool) {
	var (
		text   json.RawMessage
		edge   int
		pair   []int
		fields map[string]int
	)
	switch {
	case !c.read(key, &text):
		return
	case json.Unmarshal(text, &edge) == nil:
		fields = map[string]int{"shortest_edge": edge}
		if square {
			fields = map[string]int{"height": edge, "width": edge}
		}
	case json.Unmarshal(text, &pair) == nil && len(pair) == 2:
		fields = map[string]int{"height": pair[0], "width": pair[1]}
	case !c.read(key, &fields):
		return
	}
	names := slices.Sorted(maps.Keys(fields))
	switch strings.Join(names, " ") {
	case "height width", "shortest_edge", "longest_edge shortest_edge", "max_height max_width":
	default:
		c.fail(fmt.Errorf("%s: expected height and width, shortest_edge with or without longest_edge, or max_height and max_width, got %q", key, names))
	}
	for _, name := range names {
		if edge := fields[name]; edge < 1 || edge > maxEdge {
			c.fail(fmt.Errorf("%s: expected a %s from 1 to %d, got %d", key, name, maxEdge, edge))
		}
	}
	*s = size{fields["height"], fields["width"], fields["shortest_edge"], fields["longest_edge"], fields["max_height"], fields["max_width"]}
}

// channels is a number for each of red, green and blue. JSON may give one for all three.
type channels [3]float64

func (c *channels) UnmarshalJSON(text []byte) error {
	var all float64
	if json.Unmarshal(text, &all) == nil {
		*c = channels{all, all, all}
		return nil
	}
	var list []float64
	if json.Unmarshal(text, &list) != nil || len(list) != len(c) {
		return errors.New("expected one number, or a list of three for red, green and blue")
	}
	*c = channels(list)
	return nil
}

// Package preprocess takes a checkpoint's preprocessor_config.json and a decoded picture, and
// gives the model's float32 input: the picture resized, cropped, rescaled and normalised.
// The tasks on pictures call it. Its results have the very bits that the Pillow back end of
// transformers 5 gives with Pillow 13.
package preprocess

import (
	"fmt"
	"math"

	"github.com/tenon-runtime/tenon/host/internal/format/picture"
)

// The limits bound time and memory, whatever the config and the picture's shape.
const (
	maxEdge        = 1 << 20 // of a picture, and of a size in the config
	maxResizedEdge = 1 << 28 // before cropping; what is cropped away is never computed
	maxPixels      = 1 << 24 // of the result
)

// Processor prepares pictures for one model. It is safe for concurrent use.
type Processor struct {
	// size is zero for no resizing.
	size   size
	filter *filter
	// crops are taken from the centre, in turn, and pad a smaller picture with black.
	crops []size
	// levels has the result for each byte of each channel.
	levels [3][256]float32
}

// Size returns the height and width of every result, or zeros if they vary by picture.
func (p *Processor) Size() (height, width int) {
	last := p.size
	if len(p.crops) > 0 {
		last = p.crops[len(p.crops)-1]
	}
	return last.Height, last.Width
}

// SizeFor returns the height and width of one picture's result, or why it has none.
func (p *Processor) SizeFor(pic *picture.Picture) (height, width int, err error) {
	rows, cols, err := p.axes(pic)
	return rows.size, cols.size, err
}

// Write stores a picture's result in dst, as [height, width, 3].
func (p *Processor) Write(dst []float32, pic *picture.Picture) error {
	rows, cols, err := p.axes(pic)
	if err != nil {
		return err
	}
	if len(dst) != rows.size*cols.size*3 {
		return fmt.Errorf("a picture of %d by %d does not fill %d floats", cols.size, rows.size, len(dst))
	}
	if rows.kept() < rows.size || cols.kept() < cols.size {
		for i := range dst {
			dst[i] = p.levels[i%3][0]
		}
	}
	kept := resize(pic, rows, cols, p.filter)
	for y := range rows.kept() {
		from, to := kept.row(y), dst[3*((rows.first-rows.origin+y)*cols.size+cols.first-cols.origin):]
		for i := 0; i+2 < len(from); i += 3 {
			to[i], to[i+1], to[i+2] = p.levels[0][from[i]], p.levels[1][from[i+1]], p.levels[2][from[i+2]]
		}
	}
	return nil
}

// axis is what becomes of a picture's rows, or of its columns.
type axis struct {
	source, resized int
	// The result has size places, from origin in the resized picture. Those from first up to
	// end have pixels, and the rest are padding.
	origin, size, first, end int
}

func (a axis) kept() int { return a.end - a.first }

func (a *axis) crop(size int) {
	a.origin += (a.size - size) >> 1 // rounds down, below zero too
	a.size, a.first, a.end = size, max(a.first, a.origin), min(a.end, a.origin+size)
}

func (p *Processor) axes(pic *picture.Picture) (rows, cols axis, err error) {
	refuse := func(why string, args ...any) (axis, axis, error) {
		return axis{}, axis{}, fmt.Errorf("a picture of %d by %d %s", pic.Width, pic.Height, fmt.Sprintf(why, args...))
	}
	if min(pic.Width, pic.Height) < 1 {
		return refuse("is empty")
	}
	if max(pic.Width, pic.Height) > maxEdge {
		return refuse("has an edge of over %d pixels", maxEdge)
	}
	height, width := p.size.fit(pic.Height, pic.Width)
	if min(height, width) < 1 || max(height, width) > maxResizedEdge {
		return refuse("is too narrow for the model, which would resize it to %d by %d", width, height)
	}
	rows = axis{source: pic.Height, resized: height, size: height, end: height}
	cols = axis{source: pic.Width, resized: width, size: width, end: width}
	for _, crop := range p.crops {
		rows.crop(crop.Height)
		cols.crop(crop.Width)
	}
	if rows.size*cols.size > maxPixels {
		return refuse("would reach the model as %d by %d, which is over %d pixels", cols.size, rows.size, maxPixels)
	}
	return rows, cols, nil
}

// fit returns the size that s gives a picture. Each formula rounds as transformers does.
func (s size) fit(height, width int) (int, int) {
	h, w := float64(height), float64(width)
	switch {
	case s.Height > 0:
		return s.Height, s.Width
	case s.MaxHeight > 0:
		scale := min(float64(s.MaxHeight)/h, float64(s.MaxWidth)/w)
		return int(h * scale), int(w * scale)
	case s.ShortestEdge == 0:
		return height, width
	}
	short, long, edge := min(h, w), max(h, w), float64(s.ShortestEdge)
	if s.LongestEdge > 0 && long/short*edge > float64(s.LongestEdge) {
		edge = float64(s.LongestEdge) * short / long
	}
	newShort, newLong := int(math.RoundToEven(edge)), int(edge*long/short)
	switch {
	case newShort == int(short):
		return height, width
	case width < height:
		return newLong, newShort
	}
	return newShort, newLong
}

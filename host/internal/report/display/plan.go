package display

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// The chart's measures, in pixels.
const (
	chartLeft, chartTop     = 80.0, 80.0
	chartWidth, chartHeight = 1000.0, 480.0
	chartRight, chartBottom = chartLeft + chartWidth, chartTop + chartHeight
	letterWidth, lineHeight = 7.3, 16.0
)

var bufferColours = []string{"#9ecae1", "#a1d99b", "#fdd0a2", "#bcbddc", "#f7b6d2", "#dbdb8d", "#9edae5"}

// chart draws a plan with steps across and offsets up. Arenas are stacked.
type chart struct {
	bytes.Buffer
	plan          *host.Plan
	steps, height int
	// base is where each arena starts.
	base map[string]int
}

// DrawPlan writes an SVG picture of a plan's buffers over time.
func DrawPlan(w io.Writer, title string, plan *host.Plan) error {
	c := newChart(plan)
	fmt.Fprintf(c, `<svg xmlns="http://www.w3.org/2000/svg" width="%g" height="%g" viewBox="0 0 %[1]g %[2]g" font-family="monospace" font-size="12">`+"\n",
		chartRight+chartLeft, chartBottom+3*lineHeight)
	c.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	c.label(chartLeft, 1.5*lineHeight, chartWidth, "start", title)
	c.label(chartLeft, 2.5*lineHeight, chartWidth, "start", fmt.Sprintf("peak %s, lower bound %s (red line), without GC %s",
		storage.FormatSize(plan.PeakBytes), storage.FormatSize(plan.LowerBoundBytes), storage.FormatSize(plan.NoGCBytes)))
	c.drawAxes()
	c.drawBuffers()
	c.drawJobs()
	c.line(chartLeft, c.y(plan.LowerBoundBytes), chartRight, c.y(plan.LowerBoundBytes), `stroke="#d62728" stroke-width="2"`)
	c.WriteString("</svg>\n")
	_, err := c.WriteTo(w)
	return err
}

func newChart(plan *host.Plan) *chart {
	c := &chart{plan: plan, steps: 1, base: map[string]int{}}
	for _, job := range plan.Jobs {
		c.steps = max(c.steps, job.FirstStep+len(job.Steps))
	}
	sizes := map[string]int{}
	for _, b := range plan.Buffers {
		sizes[b.Arena] = max(sizes[b.Arena], b.Offset+b.Bytes)
		c.steps = max(c.steps, b.LastStep+1)
	}
	for _, arena := range slices.Sorted(maps.Keys(sizes)) {
		c.base[arena] = c.height
		c.height += sizes[arena]
	}
	c.height = max(c.height, plan.PeakBytes, 1)
	return c
}

func (c *chart) x(step int) float64 { return chartLeft + chartWidth*float64(step)/float64(c.steps) }
func (c *chart) y(offset int) float64 {
	return chartBottom - chartHeight*float64(offset)/float64(c.height)
}

func (c *chart) drawAxes() {
	const mostTicks = 10
	byteTick := 1
	for byteTick*mostTicks < c.height {
		byteTick *= 2
	}
	for offset := 0; offset <= c.height; offset += byteTick {
		c.line(chartLeft, c.y(offset), chartRight, c.y(offset), `stroke="#ddd"`)
		c.label(chartLeft-6, c.y(offset)+4, chartLeft, "end", storage.FormatSize(offset))
	}
	for step := 0; step < c.steps; step += (c.steps + mostTicks - 1) / mostTicks {
		c.label((c.x(step)+c.x(step+1))/2, chartBottom+lineHeight, chartLeft, "middle", fmt.Sprint(step))
	}
	c.label(chartLeft+chartWidth/2, chartBottom+2.3*lineHeight, chartWidth, "middle", "step")
	for _, arena := range slices.Sorted(maps.Keys(c.base)) {
		c.line(chartLeft, c.y(c.base[arena]), chartRight+chartLeft, c.y(c.base[arena]), `stroke="#555"`)
		c.label(chartRight+6, c.y(c.base[arena])-4, chartLeft-6, "start", arena)
	}
}

func (c *chart) drawBuffers() {
	for i, b := range c.plan.Buffers {
		start := c.base[b.Arena] + b.Offset
		x, y := c.x(b.FirstStep), c.y(start+b.Bytes)
		width, height := c.x(b.LastStep+1)-x, c.y(start)-y
		tip := fmt.Sprintf("%s: %s at %d in %s, steps %d to %d", b.Name, storage.FormatSize(b.Bytes), b.Offset, b.Arena, b.FirstStep, b.LastStep)
		fmt.Fprintf(c, `<rect x="%.2f" y="%.2f" width="%.2f" height="%.2f" fill="%s" stroke="#555" stroke-width="0.5"><title>%s</title></rect>`+"\n",
			x, y, width, height, bufferColours[i%len(bufferColours)], html.EscapeString(Printable(tip)))
		if height >= lineHeight && width >= 8*letterWidth {
			c.label(x+width/2, y+height/2+4, width-letterWidth, "middle", b.Name)
		}
	}
}

func (c *chart) drawJobs() {
	for _, job := range c.plan.Jobs {
		x := c.x(job.FirstStep)
		c.line(x, chartTop-1.5*lineHeight, x, chartBottom, `stroke="black" stroke-dasharray="4 3"`)
		c.label(x+4, chartTop-lineHeight/2, c.x(job.FirstStep+len(job.Steps))-x-8, "start", job.Name+" on "+job.Device)
	}
}

func (c *chart) line(x1, y1, x2, y2 float64, style string) {
	fmt.Fprintf(c, `<line x1="%.2f" y1="%.2f" x2="%.2f" y2="%.2f" %s/>`+"\n", x1, y1, x2, y2, style)
}

// label writes as much of a text as fits in a width.
func (c *chart) label(x, y, width float64, anchor, text string) {
	letters := []rune(Printable(text))
	if room := int(width / letterWidth); room < 2 {
		return
	} else if len(letters) > room {
		letters = append(letters[:room-1], '…')
	}
	fmt.Fprintf(c, `<text x="%.2f" y="%.2f" text-anchor="%s">%s</text>`+"\n", x, y, anchor, html.EscapeString(string(letters)))
}

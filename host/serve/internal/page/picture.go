package page

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/internal/report/display"
	"github.com/tenon-runtime/tenon/host/internal/service"
)

// picture draws the memory of a model's latest run. It plans made-up inputs of the same
// shapes, so no client's data is kept.
func (p *Page) picture(w http.ResponseWriter, r *http.Request) {
	title, plan, err := p.plan(pipeline.WithUsage(r.Context(), nil), r.URL.Query().Get("model"), r.URL.Query().Get("version"))
	w.Header().Set("Content-Type", "image/svg+xml")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cache-Control", "no-store")
	if err == nil {
		_ = display.DrawPlan(w, title, plan) // a browser that has gone needs no picture
		return
	}
	// A browser would show nothing of an error's own status.
	fmt.Fprintf(w, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1160 40" font-family="monospace" font-size="12">`+
		`<text x="12" y="24">No picture: %s</text></svg>`, html.EscapeString(display.Printable(service.Cause(err.Error()))))
}

func (p *Page) plan(ctx context.Context, name, version string) (title string, plan *host.Plan, err error) {
	const patience = 10 * time.Second
	p.drawing.Lock()
	defer p.drawing.Unlock()
	m, err := p.service.Models.Acquire(name, version)
	if err != nil {
		return "", nil, err
	}
	defer m.Release()
	inputs, err := m.StandIn(m.Queue.Tally.Counts().LastShapes)
	if err != nil {
		return "", nil, err
	}
	defer inputs.Release()
	var given []string
	for _, port := range m.Inputs {
		if t := inputs[port.Name]; t != nil {
			given = append(given, port.Name+" "+t.String())
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	plan, err = m.Loaded.Plan(ctx, inputs)
	return name + " with " + strings.Join(given, ", "), plan, err
}

// Package page draws the status page. It takes the inference service, and gives handlers for
// the HTML and for each model's memory picture.
package page

import (
	_ "embed" // the template
	"fmt"
	"html/template"
	"net/http"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/report/display"
	"github.com/tenon-runtime/tenon/host/internal/service"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/serve/internal/schedule"
	"github.com/tenon-runtime/tenon/internal/storage"
)

//go:embed page.html
var source string

// The template is parsed on first use, since every child process initialises this package.
var parsed = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"size": storage.FormatSize, "text": display.Printable, "cause": service.Cause, "mean": mean,
		"ratio": func(a, b int) string { return fmt.Sprintf("%.1f", float64(a)/float64(max(b, 1))) },
	}).Parse(source))
})

// policy allows no script at all, whatever a name may hold.
const policy = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"

// Page shows one server.
type Page struct {
	service *inference.Service
	started time.Time
	// drawing lets one picture be drawn at a time, since that may run the model.
	drawing sync.Mutex
}

// New starts the page's clock.
func New(service *inference.Service) *Page { return &Page{service: service, started: time.Now()} }

// Overview lists the models, the devices and the ops.
func (p *Page) Overview(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cache-Control", "no-store")
	err := parsed().Execute(w, struct {
		host.Stats
		WhyNotReady string
		Uptime      time.Duration
		Held        int
		Models      []repository.Entry
	}{p.service.Models.Host.Stats(), p.service.WhyNotReady(), time.Since(p.started).Round(time.Second), p.service.Held(), p.service.Models.Entries()})
	if err != nil {
		p.service.Models.Logger.Warn("the status page was cut short", "error", err)
	}
}

func mean(t schedule.Timing) string {
	if t.Count == 0 {
		return "–"
	}
	return fmt.Sprintf("%.2f ms", t.Total.Seconds()*1000/float64(t.Count))
}

// Package page draws the pages for people. It takes the inference service, and gives the routes of
// the status page, each model's memory picture, and the page that tries a model.
package page

import (
	"embed"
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
	"github.com/tenon-runtime/tenon/host/serve/internal/web"
	"github.com/tenon-runtime/tenon/internal/storage"
)

//go:embed page.html try.html page.css try.js
var files embed.FS

// The templates are parsed on first use, since every child process initialises this package.
var parsed = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"size": storage.FormatSize, "text": display.Printable, "cause": service.Cause, "mean": mean,
		"ratio": func(a, b int) string { return fmt.Sprintf("%.1f", float64(a)/float64(max(b, 1))) },
	}).ParseFS(files, "*.html"))
})

// policy allows no script at all, whatever a name may hold.
const policy = "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"

// Page shows one server.
type Page struct {
	service *inference.Service
	started time.Time
	// drawing lets one picture be drawn at a time, since that may run the model.
	drawing sync.Mutex
}

// Register adds the pages to the routes behind a guard.
func Register(guard *web.Guard) {
	p := &Page{service: guard.Service, started: time.Now()}
	guard.Routes.HandleFunc("GET /{$}", p.overview)
	guard.Routes.HandleFunc("GET /memory.svg", p.picture)
	guard.Routes.HandleFunc("GET /try", p.try)
	for name, contentType := range map[string]string{"page.css": "text/css", "try.js": "text/javascript"} {
		guard.Routes.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", contentType+"; charset=utf-8") // Windows would ask its registry
			http.ServeFileFS(w, r, files, name)
		})
	}
}

func (p *Page) draw(w http.ResponseWriter, name, policy string, data any) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cache-Control", "no-store")
	if err := parsed().ExecuteTemplate(w, name, data); err != nil {
		p.service.Models.Logger.Warn("a page was cut short", "error", err)
	}
}

// overview lists the models, the devices and the ops.
func (p *Page) overview(w http.ResponseWriter, _ *http.Request) {
	p.draw(w, "page.html", policy, struct {
		host.Stats
		WhyNotReady string
		Uptime      time.Duration
		Held        int
		Models      []repository.Entry
	}{p.service.Models.Host.Stats(), p.service.WhyNotReady(), time.Since(p.started).Round(time.Second), p.service.Held(), p.service.Models.Entries()})
}

func mean(t schedule.Timing) string {
	if t.Count == 0 {
		return "–"
	}
	return fmt.Sprintf("%.2f ms", t.Total.Seconds()*1000/float64(t.Count))
}

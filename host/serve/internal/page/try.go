package page

import (
	"net/http"

	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/serve/internal/web"
)

// tryPolicy allows the page's own script, which can call only this server.
const tryPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'"

// try shows a form for one model. Its script sends the form to the routes that any client uses.
func (p *Page) try(w http.ResponseWriter, r *http.Request) {
	m, err := p.service.Models.Acquire(r.URL.Query().Get("model"), "")
	if err != nil {
		web.Refuse(w, r, err)
		return
	}
	name, job := m.Name, jobOf(m)
	m.Release()
	p.draw(w, "try.html", tryPolicy, map[string]any{
		"Name": name, "Job": job, "Models": p.service.Models.Entries(), "NeedsToken": p.service.Policy.Load().HasToken(),
	})
}

// jobOf names the form in try.html, and its entry in try.js.
func jobOf(m *repository.Model) string {
	switch {
	case m.Task == nil:
		return "tensors"
	case m.Takes("image") && !m.Takes("text"):
		return m.Task.Name + "-picture"
	}
	return m.Task.Name
}

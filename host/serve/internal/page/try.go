package page

import (
	"net/http"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/serve/internal/web"
)

// tryPolicy allows the page's own script, which can call only this server.
const tryPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'"

// try shows a form for one model. Its script sends the form to the routes that any client uses.
func (p *Page) try(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Query().Get("model")
	m, err := p.service.Models.Acquire(name, "")
	if err != nil && strings.Contains(name, "/") { // ORG/REPO
		m, err = p.service.Models.Choose(name, repository.Need{})
	}
	if err != nil {
		web.Refuse(w, r, err)
		return
	}
	name, job, plain := m.Name, jobOf(m), m.Task != nil && !pipeline.Chats(m.Task)
	m.Release()
	p.draw(w, "try.html", tryPolicy, map[string]any{
		"Name": name, "Job": job, "Plain": plain, "Models": p.service.Models.Entries(), "NeedsToken": p.service.Policy.Load().HasToken(),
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

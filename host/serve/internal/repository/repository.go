// Package repository keeps the models that a server offers. It takes targets and a config,
// loads each model's versions, and replaces them without dropping a request. The protocols
// call [Repository.Acquire] for each request.
package repository

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/schedule"
)

// Repository is safe for concurrent use. Its errors for clients are gRPC statuses.
type Repository struct {
	Host    *host.Host
	Logger  *slog.Logger
	options []host.LoadOption
	config  atomic.Pointer[host.Config]

	// changing is held through each load and unload, so that they take effect in order.
	changing sync.Mutex
	// mu guards the rest, and the entries. Requests take it, so it is never held for long.
	mu      sync.Mutex
	targets targets
	entries map[string]*entry
	closed  bool
}

// entry is all that is known under one name.
type entry struct {
	// serving has the loaded versions, newest first.
	serving []*Model
	// newest is the version that a load would try first.
	newest string
	// reason says why nothing is served, or what the latest load failed to do.
	reason string
	// unloaded is set if a client asked for that, so that a reload does not undo it.
	unloaded bool
	// tallies has one for each version ever tried, so that totals never fall.
	tallies map[string]*schedule.Tally
}

// New returns an empty repository. The config has its defaults filled in, and the options
// apply to every load.
func New(h *host.Host, config host.Config, options []host.LoadOption) *Repository {
	r := &Repository{Host: h, Logger: config.Logger, options: options, entries: map[string]*entry{}}
	r.config.Store(&config)
	return r
}

// Config returns the current config, which must not be changed.
func (r *Repository) Config() *host.Config { return r.config.Load() }

// Acquire returns a model, which stays open until it is released. An empty version stands
// for the newest.
func (r *Repository) Acquire(name, version string) (*Model, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[name]
	if e == nil {
		return nil, unknown(name)
	}
	if len(e.serving) == 0 {
		return nil, status.Errorf(codes.NotFound, "the model %q is not being served: %s", name, e.reason)
	}
	for _, m := range e.serving {
		if version == "" || version == m.Version {
			m.holders.Add(1)
			return m, nil
		}
	}
	return nil, status.Errorf(codes.NotFound, "the model %q is served at version %s, not %.100q", name, strings.Join(Versions(e.serving), ", "), version)
}

func unknown(name string) error {
	return status.Errorf(codes.NotFound, "there is no model %.100q", name)
}

// Versions returns those of an [Entry]'s models, oldest first as the protocol lists them.
func Versions(models []*Model) (versions []string) {
	for _, m := range slices.Backward(models) {
		versions = append(versions, m.Version)
	}
	return versions
}

// Entry describes a model that is served or could be.
type Entry struct {
	Name string
	// Serving has the loaded versions, newest first. They are not held, so they cannot be run.
	Serving []*Model
	// Newest is the version that a load would try first.
	Newest string
	// Reason says why nothing is served, or what the latest load failed to do.
	Reason string
	// Tallies has those of past versions too.
	Tallies []*schedule.Tally
}

func (e *entry) describe(name string) Entry {
	described := Entry{Name: name, Serving: e.serving, Newest: e.newest, Reason: e.reason}
	for _, tally := range e.tallies {
		described.Tallies = append(described.Tallies, tally)
	}
	return described
}

// Entry describes one model, if there is one of that name.
func (r *Repository) Entry(name string) (described Entry, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.entries[name]; e != nil {
		return e.describe(name), true
	}
	return Entry{}, false
}

// Entries describes every model, in the order of their names.
func (r *Repository) Entries() (entries []Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, e := range r.entries {
		entries = append(entries, e.describe(name))
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries
}

// update changes the entry of a name, which it makes if there is none.
func (r *Repository) update(name string, change func(*entry)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries[name] == nil {
		r.entries[name] = &entry{reason: "not loaded", tallies: map[string]*schedule.Tally{}}
	}
	change(r.entries[name])
}

// replace takes over models, and serves them in place of a name's current ones. Requests
// that those have taken still finish.
func (r *Repository) replace(name string, models []*Model, reason string) (err error) {
	r.update(name, func(e *entry) {
		if r.closed && len(models) > 0 {
			err = host.ErrClosed
			return
		}
		e.serving, models, e.reason = models, e.serving, reason
	})
	release(models)
	return err
}

func release(models []*Model) {
	for _, m := range models {
		m.Release()
	}
}

// Close unloads every model, for good.
func (r *Repository) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	for _, e := range r.Entries() {
		r.withdraw(e.Name, "the server is closed")
	}
}

func (r *Repository) withdraw(name, reason string) {
	_ = r.replace(name, nil, reason) // it fails only when it has models to serve
}

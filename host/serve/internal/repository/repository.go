// Package repository keeps the models that a server offers, and replaces them without
// dropping a request.
package repository

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/schedule"
)

// Repository is the models that some targets stand for. Its errors for clients are statuses.
type Repository struct {
	Host    *host.Host
	Config  host.Config
	Options []host.LoadOption

	// changing is held through each load and unload, so that they take effect in order.
	changing sync.Mutex
	mu       sync.Mutex
	targets  []string
	entries  map[string]*entry
	closed   bool
}

type entry struct {
	source
	model *Model // nil unless it is loaded
	// reason says why it is not loaded, or why the latest reload failed.
	reason string
	tally  schedule.Tally
}

// Entry describes a model that is loaded or could be.
type Entry struct {
	Name, Version, Reason string
	// Model is nil unless it is loaded. It is not held, so it is only for reading.
	Model  *Model
	Counts schedule.Counts
}

// Add loads targets, or with none the config's models and plans.
func (r *Repository) Add(ctx context.Context, targets []string) error {
	if len(targets) == 0 {
		if targets = configured(r.Config); len(targets) == 0 {
			return errors.New("there is nothing to serve: no target was given, and the config has no model or plan")
		}
	}
	r.changing.Lock()
	defer r.changing.Unlock()
	added, err := resolve(r.Config, targets)
	if err != nil {
		return err
	}
	all := slices.Concat(r.targets, targets)
	if _, err := resolve(r.Config, all); err != nil {
		return err
	}
	r.mu.Lock()
	r.targets = all
	r.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(added)) {
		err = errors.Join(err, r.load(ctx, added[name]))
		if ctx.Err() != nil {
			break
		}
	}
	return err
}

// Load reads a model again, or one that has appeared in a folder. If that fails, the
// model that was serving goes on.
func (r *Repository) Load(ctx context.Context, name string) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	sources, _ := resolve(r.Config, r.targets) // one broken folder should not stop the others
	s, known := sources[name]
	if !known {
		return unknown(name)
	}
	err := r.load(ctx, s)
	if err != nil && ctx.Err() == nil {
		r.Config.Logger.Error("cannot load", "model", name, "error", err)
		return status.Error(codes.InvalidArgument, err.Error())
	}
	return err
}

func (r *Repository) load(ctx context.Context, s source) error {
	e, start := r.entryOf(s), time.Now()
	m, err := r.open(ctx, s, &e.tally)
	r.mu.Lock()
	switch {
	case err != nil:
		e.reason = err.Error()
	case r.closed:
		err = host.ErrClosed
	default:
		e.source, e.reason, e.model, m = s, "", m, e.model
	}
	r.mu.Unlock()
	m.Release()
	if err == nil {
		r.Config.Logger.Info("loaded", "model", s.name, "version", s.version, "took", time.Since(start).Round(time.Millisecond))
	}
	return err
}

func (r *Repository) entryOf(s source) *entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries = map[string]*entry{}
	}
	if r.entries[s.name] == nil {
		r.entries[s.name] = &entry{source: s, reason: "not loaded"}
	}
	return r.entries[s.name]
}

// Unload turns new requests away from a model. Those that it has taken still finish.
func (r *Repository) Unload(name string) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	if !r.unload(name) {
		return unknown(name)
	}
	r.Config.Logger.Info("unloaded", "model", name)
	return nil
}

func (r *Repository) unload(name string) (known bool) {
	var m *Model
	r.mu.Lock()
	e := r.entries[name]
	if e != nil {
		m, e.model, e.reason = e.model, nil, "unloaded"
	}
	r.mu.Unlock()
	m.Release()
	return e != nil
}

// Close unloads every model, for good.
func (r *Repository) Close() {
	r.mu.Lock()
	r.closed = true
	names := slices.Collect(maps.Keys(r.entries))
	r.mu.Unlock()
	for _, name := range names {
		r.unload(name)
	}
}

// Acquire returns a hold on a model. An empty version stands for the one that is loaded.
func (r *Repository) Acquire(name, version string) (*Model, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e := r.entries[name]; {
	case e == nil:
		return nil, unknown(name)
	case e.model == nil:
		return nil, status.Errorf(codes.NotFound, "the model %q is not being served: %s", name, e.reason)
	case version != "" && version != e.version:
		return nil, status.Errorf(codes.NotFound, "the model %q is served at version %s, not %.100q", name, e.version, version)
	default:
		e.model.holders.Add(1)
		return e.model, nil
	}
}

func unknown(name string) error {
	return status.Errorf(codes.NotFound, "there is no model %.100q", name)
}

// Discover gives an entry to each model that has appeared in a folder. It loads none.
func (r *Repository) Discover() {
	r.mu.Lock()
	targets := r.targets
	r.mu.Unlock()
	sources, _ := resolve(r.Config, targets) // what cannot be read has nothing to offer
	for _, s := range sources {
		r.entryOf(s)
	}
}

// Entries describes every model, in the order of their names.
func (r *Repository) Entries() (entries []Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.entries {
		entries = append(entries, Entry{e.name, e.version, e.reason, e.model, e.tally.Counts()})
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries
}

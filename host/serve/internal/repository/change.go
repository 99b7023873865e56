package repository

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/service"
	"github.com/tenon-runtime/tenon/host/serve/internal/triton"
)

// Add starts serving more targets, or with none the config's models and plans. It fails if
// a model has no version that loads. A bad version beside a good one is only reported.
func (r *Repository) Add(ctx context.Context, listed []string) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	more := targets{listed, len(listed) == 0}
	added, err := more.resolve(r.Config())
	if err != nil {
		return err
	}
	all := targets{slices.Concat(r.targets.listed, listed), r.targets.wholeConfig || more.wholeConfig}
	if _, err := all.resolve(r.Config()); err != nil {
		return err
	}
	r.mu.Lock()
	r.targets = all
	r.mu.Unlock()
	for _, s := range inOrder(added) {
		if loaded, failure := r.load(ctx, s); !loaded {
			err = errors.Join(err, failure)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return err
}

// Reload takes a new config, and reads every target again. Whatever fails to load goes on
// serving as it was.
func (r *Repository) Reload(ctx context.Context, config host.Config) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	r.config.Store(&config)
	sources, unreadable := r.targets.resolve(&config)
	err := unreadable
	for _, s := range inOrder(sources) {
		var unloaded bool
		r.update(s.name, func(e *entry) { unloaded = e.unloaded })
		if !unloaded {
			_, failure := r.load(ctx, s)
			err = errors.Join(err, failure)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	if unreadable != nil { // the models that seem to be gone may be in what could not be read
		return err
	}
	for _, e := range r.Entries() {
		if _, found := sources[e.Name]; !found && len(e.Serving) > 0 {
			r.withdraw(e.Name, "it was removed")
			r.Logger.Info("unloaded", "model", e.Name)
		}
	}
	return err
}

// Load is Reload for one model, under the current config. It is for clients. As in Triton, an
// ensemble brings the members that are not being served, and follows those that are loaded.
func (r *Repository) Load(ctx context.Context, name string) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	sources, err := r.targets.resolve(r.Config())
	s, found := sources[name]
	if _, known := r.Entry(name); !found && (!known || err == nil) {
		return unknown(name)
	}
	if found {
		err = r.loadRelated(ctx, s, sources)
	}
	if err != nil && ctx.Err() == nil {
		return status.Error(codes.InvalidArgument, summary(err))
	}
	return err
}

func (r *Repository) loadRelated(ctx context.Context, wanted source, sources map[string]source) (err error) {
	needed, changed := map[string]bool{}, map[string]bool{}
	for _, s := range withMembers([]source{wanted}, sources) {
		needed[s.name] = true
	}
	for _, s := range inOrder(sources) {
		e, _ := r.Entry(s.name)
		served := len(e.Serving) > 0
		outdated := served && slices.ContainsFunc(s.folder.Members(), func(name string) bool { return changed[name] })
		if s.name == wanted.name || needed[s.name] && !served || outdated {
			var failure error
			changed[s.name], failure = r.load(ctx, s)
			err = errors.Join(err, failure)
		}
	}
	return err
}

// Unload turns new requests away from a model, until it is loaded by name.
func (r *Repository) Unload(name string) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	if _, known := r.Entry(name); !known {
		return unknown(name)
	}
	r.update(name, func(e *entry) { e.unloaded = true })
	r.withdraw(name, "unloaded")
	r.Logger.Info("unloaded", "model", name)
	return nil
}

// Discover gives an entry to each model that has appeared in a folder. It loads none.
func (r *Repository) Discover() {
	r.mu.Lock()
	targets := r.targets
	r.mu.Unlock()
	sources, _ := targets.resolve(r.Config()) // what cannot be read has nothing to offer
	for _, s := range sources {
		candidates, _ := s.versions()
		r.update(s.name, func(e *entry) { e.newest = versionName(candidates[0]) })
	}
}

// inOrder returns sources in the order in which to load them.
func inOrder(sources map[string]source) []source {
	byName := func(a, b source) int { return strings.Compare(a.name, b.name) }
	return withMembers(slices.SortedFunc(maps.Values(sources), byName), sources)
}

// withMembers lists each of the wanted sources once, with an ensemble's members before it.
func withMembers(wanted []source, sources map[string]source) (ordered []source) {
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if s, found := sources[name]; found && !seen[name] {
			seen[name] = true
			for _, member := range s.folder.Members() {
				visit(member)
			}
			ordered = append(ordered, s)
		}
	}
	for _, s := range wanted {
		visit(s.name)
	}
	return ordered
}

func versionName(v triton.Version) string { return strconv.FormatInt(v.Number, 10) }

// load reads a model's versions, and then serves them all at once in place of the current
// ones. It reports whether any version loaded, and the errors of those that did not.
func (r *Repository) load(ctx context.Context, s source) (loaded bool, err error) {
	var next []*Model
	if err = s.err; err == nil {
		next, loaded, err = r.openVersions(ctx, s)
	}
	if ctx.Err() != nil {
		release(next)
		return false, context.Cause(ctx)
	}
	reason := summary(err)
	r.update(s.name, func(e *entry) { e.reason, e.unloaded = reason, false })
	if len(next) > 0 {
		if err := r.replace(s.name, next, reason); err != nil {
			return false, err
		}
	}
	if e, _ := r.Entry(s.name); err != nil {
		r.Logger.Error("cannot load", "model", s.name, "serving", Versions(e.Serving), "error", err)
	}
	return loaded, err
}

// openVersions returns the versions to serve. One that fails to load stays as it is if it
// is being served, and otherwise gives its place to the next older one.
func (r *Repository) openVersions(ctx context.Context, s source) (next []*Model, loaded bool, failures error) {
	candidates, count := s.versions()
	r.update(s.name, func(e *entry) { e.newest = versionName(candidates[0]) })
	for _, v := range candidates {
		if len(next) == count || ctx.Err() != nil {
			break
		}
		start := time.Now()
		m, err := r.open(ctx, s, v)
		if err == nil {
			loaded = true
			r.Logger.Info("loaded", "model", s.name, "version", m.Version, "took", time.Since(start).Round(time.Millisecond))
		} else {
			if s.folder != nil {
				err = fmt.Errorf("version %d of %s: %w", v.Number, s.name, err)
			}
			failures = errors.Join(failures, err)
			m, _ = r.Acquire(s.name, versionName(v))
		}
		if m != nil {
			next = append(next, m)
		}
	}
	return next, loaded, failures
}

// summary is what clients are told of failed loads: the cause of each, on one line.
func summary(err error) string {
	if err == nil {
		return ""
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || !strings.Contains(err.Error(), "\n") {
		return service.Cause(err.Error())
	}
	var causes []string
	for _, part := range joined.Unwrap() {
		causes = append(causes, summary(part))
	}
	return strings.Join(causes, "; ")
}

package repository

import (
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Need is what a route wants of a checkpoint.
type Need struct {
	// Tasks lists those that will do. With none, any will.
	Tasks []string
	// Input, if not empty, is one that it must have.
	Input string
}

func (n Need) metBy(m *Model) bool {
	return m.Task != nil && (len(n.Tasks) == 0 || slices.Contains(n.Tasks, m.Task.Name)) && (n.Input == "" || m.Takes(n.Input))
}

func (n Need) String() string {
	text := "a checkpoint"
	if len(n.Tasks) > 0 {
		text += " with the task " + strings.Join(n.Tasks, " or ")
	}
	if n.Input != "" {
		text += " that takes " + n.Input
	}
	return text
}

// Checkpoints returns the newest version of each checkpoint that meets a need. They are not held.
func (r *Repository) Checkpoints(need Need) (models []*Model) {
	for _, e := range r.Entries() {
		if len(e.Serving) > 0 && need.metBy(e.Serving[0]) {
			models = append(models, e.Serving[0])
		}
	}
	return models
}

// Choose is Acquire for the routes of tasks. The name may also be a checkpoint's ORG/REPO, or
// be empty if only one meets the need.
func (r *Repository) Choose(name string, need Need) (*Model, error) {
	if _, known := r.Entry(name); !known {
		var suitable, named []string
		for _, m := range r.Checkpoints(need) {
			suitable = append(suitable, m.Name)
			if name == "" || m.Repo != "" && m.Repo == strings.TrimPrefix(name, "hf://") {
				named = append(named, m.Name)
			}
		}
		switch {
		case len(suitable) == 0:
			return nil, status.Errorf(codes.NotFound, "this route needs %v, and none is served", need)
		case len(named) == 0:
			return nil, status.Errorf(codes.NotFound, "there is no model %.100q for this route; it has %q", name, suitable)
		case len(named) > 1:
			return nil, status.Errorf(codes.InvalidArgument, `several models would do: name one of %q as "model", or with ?model= in the URL`, named)
		}
		name = named[0]
	}
	m, err := r.Acquire(name, "")
	if err != nil || need.metBy(m) {
		return m, err
	}
	defer m.Release()
	if m.Task == nil {
		return nil, status.Errorf(codes.InvalidArgument, "this route needs %v, and the model %q takes tensors, under /v2/models/", need, name)
	}
	return nil, status.Errorf(codes.InvalidArgument, "this route needs %v, and the model %q has the task %s and takes %s", need, name, m.Task.Name, m.Inputs[0].Name)
}

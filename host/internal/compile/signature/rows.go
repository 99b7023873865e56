package signature

import (
	"github.com/tenon-runtime/tenon/host/internal/compile/rows"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// TraceRows adds the outputs of a call that has succeeded to a trace that has its inputs.
func (s *Settings) TraceRows(trace *rows.Trace, inputs []value.Value, outputs []*value.Tensor) {
	l := links{variables: map[int]rows.Link{}, rest: map[int]rows.Link{}}
	for variable, size := range s.variables {
		if size != unknown {
			l.variables[variable] = rows.None
		}
	}
	for i := range s.signature.Inputs {
		if t, given := inputs[i].(*value.Tensor); given && s.signature.Inputs[i].shaped {
			l.learn(&s.signature.Inputs[i], t, trace)
		}
	}
	for i, t := range outputs {
		if port := &s.signature.Outputs[i]; port.shaped {
			axes := make([]rows.Link, len(t.Dims))
			for axis := range axes {
				axes[axis] = l.of(port.sizeAt(axis, len(axes)))
			}
			trace.Add(t, axes)
		}
	}
}

// links ties the names in a signature to the rows of a slice.
type links struct {
	// rest is for the axes of "...". What neither map has, the op chooses.
	variables, rest map[int]rows.Link
}

func (l *links) learn(p *Port, t *value.Tensor, trace *rows.Trace) {
	for axis := range t.Dims {
		link := trace.Of(t, axis)
		d, inRest := p.sizeAt(axis, len(t.Dims))
		if d == nil {
			l.rest[inRest] = max(l.rest[inRest], link)
			continue
		}
		mayBeBatch := link == rows.Follows || link == rows.Unknown && axis == 0
		if mayBeBatch && d.evaluate(nil) != unknown {
			trace.Fixed = true
		}
		for _, variable := range d.variables() {
			l.variables[variable] = max(l.variables[variable], link)
		}
	}
}

func (l *links) of(d *size, inRest int) rows.Link {
	switch {
	case d == nil:
		return linkIn(l.rest, inRest)
	case len(d.terms) == 0:
		return rows.Unknown
	}
	link := rows.None
	for _, variable := range d.variables() {
		link = max(link, linkIn(l.variables, variable))
	}
	if len(d.terms) > 1 { // n/2 + 2 is as long as a slice of 4 only by chance
		return min(link, rows.Unknown)
	}
	return link
}

func linkIn(known map[int]rows.Link, key int) rows.Link {
	if link, ok := known[key]; ok {
		return link
	}
	return rows.Unknown
}

// sizeAt returns what the port declares for an axis, or nil and the axis's place in "...".
func (p *Port) sizeAt(axis, rank int) (d *size, inRest int) {
	switch extra := rank - len(p.dims); {
	case axis < p.ellipsis:
		return &p.dims[axis], 0
	case axis < p.ellipsis+extra:
		return nil, axis - p.ellipsis
	default:
		return &p.dims[axis-extra], 0
	}
}

func (d *size) variables() (list []int) {
	for _, t := range d.terms {
		if t.variable != unknown {
			list = append(list, t.variable)
		}
	}
	return list
}

package chat

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/ardanlabs/jinja"
)

// This file runs a program within limits, since a template comes with a checkpoint and may do anything.

const (
	maxTemplateBytes = 128 << 10
	// maxBytes is the size of the output, and of any one value.
	maxBytes = 16 << 20
	// maxWork counts the bytes that a rendering makes, and stepWork for each turn of a loop, call, or item of a list.
	maxWork, stepWork = 256 << 20, 32
	// maxDepth is of macros that call each other, and of lists and tables in each other.
	maxDepth = 128
	maxTime  = 10 * time.Second
)

type value = jinja.Value

// failure is the panic that stops a compilation or a rendering.
type failure struct{ error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

// try catches the library's panics too.
func try(f func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			err = fmt.Errorf("it uses a value in a way that is not supported: %v", cause)
		}
	}()
	f()
	return nil
}

// rendering is one run of a program.
type rendering struct {
	ctx      context.Context
	specials *specials
	// work is what is left.
	work, depth int
}

// arguments are those of a call. The first of a filter or a method is what it applies to.
type arguments struct {
	list  []value
	named map[string]value
}

// get returns an argument that is given by place or by name, or else none.
func (a arguments) get(place int, name string) value {
	if v, ok := a.named[name]; ok {
		return v
	}
	if place < len(a.list) {
		return a.list[place]
	}
	return jinja.None()
}

type function func(r *rendering, a arguments) value

var errTooSlow = fmt.Errorf("it takes more than %v", maxTime)

func (p *program) render(ctx context.Context, s *specials, work int, variables map[string]value) string {
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, errTooSlow)
	defer cancel()
	r, scope := &rendering{ctx: ctx, specials: s, work: work}, maps.Clone(variables)
	maps.Copy(scope, p.texts)
	for prefix, table := range map[string]map[string]function{"": globals, own: guards, "__filter__": filters, "__method__": methods} {
		for name, f := range table {
			scope[prefix+name] = jinja.NewCallable(name, func(list []value, named map[string]value) (value, error) {
				return f(r, arguments{list, named}), nil
			})
		}
	}
	text, err := p.RenderValues(scope)
	if err != nil {
		panic(failure{errors.New(plainNames.Replace(err.Error()))})
	}
	checkSize(len(text))
	return text
}

var plainNames = strings.NewReplacer(`filter "__filter__`, `filter "`, `filter "__method__`, `method "`)

var nothing = jinja.NewString("")

// guards are what a rewritten template calls besides the functions that its author named.
var guards = map[string]function{
	"print":   func(r *rendering, a arguments) value { return r.text(r.str(a.list[0])) },
	"operate": func(r *rendering, a arguments) value { return r.operate(a.list[0], a.list[1].AsString(), a.list[2]) },
	"step": func(r *rendering, _ arguments) value {
		r.spend(4 * stepWork)
		return nothing
	},
	"enter": func(r *rendering, _ arguments) value {
		if r.depth++; r.depth > maxDepth {
			fail("its macros call each other more than %d deep", maxDepth)
		}
		r.spend(8 * stepWork)
		return nothing
	},
	"leave": func(r *rendering, _ arguments) value {
		r.depth--
		return nothing
	},
	"fit": func(r *rendering, a arguments) value {
		r.measure(a.list[0], 0)
		return a.list[0]
	},
	"store": func(r *rendering, a arguments) value {
		if !isNamespace(a.list[1]) {
			fail("it sets an attribute of what is no namespace")
		}
		r.measure(a.list[0], 1)
		return a.list[0]
	},
	"bound": func(_ *rendering, a arguments) value { // The library counts up to a slice's bounds, wherever they lie.
		return jinja.NewInt(int64(max(-maxBytes, min(integer(a.list[0]), maxBytes))))
	},
}

func (r *rendering) spend(work int) {
	if r.work -= work; r.work < 0 {
		fail("it does too much work")
	}
	if r.ctx.Err() != nil {
		fail("%w", context.Cause(r.ctx))
	}
}

func checkSize(bytes int) {
	if bytes > maxBytes {
		fail("it makes more than %d MiB", maxBytes>>20)
	}
}

// text counts a new text as work.
func (r *rendering) text(text string) value {
	checkSize(len(text))
	r.spend(len(text))
	return jinja.NewString(text)
}

// namespaceKey marks a table as the one kind of value that can change. None lies in another value, so there are no cycles.
const namespaceKey = own + "namespace"

func isNamespace(v value) bool { return v.IsDict() && v.AsDict().Has(namespaceKey) }

// measure returns about how many bytes a value would print as, and checks it against the limits.
func (r *rendering) measure(v value, depth int) (size int) {
	if depth > maxDepth || depth > 0 && isNamespace(v) {
		fail("it puts a namespace in another value, or nests more than %d deep", maxDepth)
	}
	r.spend(stepWork)
	switch {
	case v.IsString():
		size = len(v.AsString())
	case v.IsList():
		for _, item := range v.AsList().Items {
			size += r.measure(item, depth+1)
			checkSize(size)
		}
	case v.IsDict():
		for key, item := range v.AsDict().Data {
			size += len(key) + r.measure(item, depth+1)
			checkSize(size)
		}
	}
	checkSize(size)
	return size + 1
}

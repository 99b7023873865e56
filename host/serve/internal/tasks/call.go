// Package tasks has what OpenAI's and TEI's routes share. It takes an HTTP request, and gives a
// route a [Call]: the body's fields, the checkpoint that they name, and its turn in the same
// queue as Triton's requests. A field that the route does not take is a setting, or is refused.
package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/serve/internal/watch"
	"github.com/tenon-runtime/tenon/host/serve/internal/web"
)

// Call is one request for a checkpoint.
type Call struct {
	Object
	Request *http.Request
	Service *inference.Service
	Record  *watch.Record
	Claim   *inference.Claim
	// Model is set by Choose. Settings are those of its run.
	Model    *repository.Model
	Settings host.Settings

	writer         http.ResponseWriter
	ran, streaming bool
	// urlHasFields is set once the URL's parameters are among the fields.
	urlHasFields bool
}

// Text is a reply that is no JSON.
type Text struct{ ContentType, Body string }

// Answer is a route. Its reply is a [Text], a value to send as JSON, or nil if it has sent events.
type Answer func(*Call) (reply any, err error)

// Route adds a route behind a guard.
func Route(guard *web.Guard, pattern string, answer Answer) {
	guard.Routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c := &Call{
			Object: Object{fields: map[string]json.RawMessage{}, mistake: new(error)}, Settings: host.Settings{},
			Request: r, Service: guard.Service, Record: watch.Of(r.Context()), Claim: web.BodyOf(r).Claim, writer: w,
		}
		if err := c.reply(c.call(answer)); err != nil {
			c.refuse(err)
		}
	})
}

// call lets go of the model before the reply is sent, which a client can make slow.
func (c *Call) call(answer Answer) (any, error) {
	defer func() { c.Model.Release() }()
	if err := c.Claim.Cover(0); err != nil {
		return nil, err
	}
	return answer(c)
}

// JSON returns a route that first reads its body's fields.
func JSON(answer Answer) Answer {
	return func(c *Call) (any, error) {
		text, err := io.ReadAll(c.Request.Body)
		if err == nil {
			err = c.Parse(text)
		}
		if err != nil {
			return nil, err
		}
		return answer(c)
	}
}

// Give sets a field from a form or a URL. One value is text, and several are a list.
func (c *Call) Give(key string, values []string) {
	var value any = values
	if len(values) == 1 {
		value = values[0]
	}
	c.fields[key], _ = json.Marshal(value) // text always encodes
}

// GiveURL makes fields of the URL's parameters, for a body that has no place for any.
func (c *Call) GiveURL() {
	c.urlHasFields = true
	for key, values := range c.Request.URL.Query() {
		c.Give(key, values)
	}
}

// Choose finds the checkpoint that the field model or the URL names. With no name, it is the
// only one that takes the input for one of the tasks.
func (c *Call) Choose(input string, tasks ...string) (err error) {
	var name string
	c.Take("model", &name)
	if name == "dummy" { // Hugging Face's client must send a name, and this one means none.
		name = ""
	}
	if err := c.Err(); err != nil {
		return err
	}
	name = cmp.Or(name, c.Request.PathValue("model"), c.Request.URL.Query().Get("model"))
	c.Model, err = c.Service.Models.Choose(name, repository.Need{Tasks: tasks, Input: input})
	if status.Code(err) == codes.NotFound {
		return web.Failure{Err: err, Param: "model", Code: "model_not_found"}
	} else if err != nil {
		return err
	}
	c.Record.Model = c.Model.Name
	if c.Request.Method == http.MethodPost && !c.urlHasFields {
		c.checkURL()
	}
	return c.Err()
}

// checkURL refuses parameters that would go unheeded.
func (c *Call) checkURL() {
	query := c.Request.URL.Query()
	for _, name := range query["model"] {
		if name != "" && name != c.Model.Name && strings.TrimPrefix(name, "hf://") != c.Model.Repo {
			c.Fail("model", "the request names both %q and, in the URL, %.100q", c.Model.Name, name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(query)) {
		if key != "model" && key != "api-version" { // Azure's clients add that to every URL.
			c.Fail(key, "it goes in the body; the URL takes only model")
		}
	}
}

// Run does the work in its turn, once the route has taken its own fields. It gives the work the
// options for the model's runs. texts are what those will tokenize.
func (c *Call) Run(rows int, texts []string, work func(context.Context, ...host.RunOption) error) error {
	priority := inference.Priority(c.Count("priority", 0, 0, math.MaxInt32), c.Model.Priority)
	c.takeSettings()
	if err := c.Err(); err != nil {
		return err
	}
	if err := c.Claim.GrowForTokens(texts, c.Settings); err != nil {
		return err
	}
	c.ran = true
	return c.Service.Measure(c.Request.Context(), c.Model, func(ctx context.Context) error {
		err := c.Model.Queue.Do(ctx, priority, rows, func() error {
			return c.Model.Named(work(ctx, host.WithPriority(priority), host.WithSettings(c.Settings)))
		})
		if errors.Is(err, host.ErrTooLong) {
			return web.Failure{Err: inference.Invalid("%v", err), Code: "context_length_exceeded"}
		}
		for key := range c.Settings {
			if errors.Is(err, host.ErrBadInput) && strings.Contains(err.Error(), host.ErrBadInput.Error()+": the setting "+key+":") {
				return web.Failure{Err: inference.Invalid("%v", err), Param: key}
			}
		}
		return err
	})
}

// takeSettings makes settings of the fields that are left. The task reads any value from text,
// but for a whole number that is written as a float.
func (c *Call) takeSettings() {
	for _, key := range slices.Sorted(maps.Keys(c.fields)) {
		raw, text := c.Peek(key), ""
		if !slices.Contains(c.Model.Task.Settings, key) {
			c.Fail(key, "this route has no such field, and the model no such setting; its settings are %q", c.Model.Task.Settings)
		} else if whole, err := strconv.Atoi(raw); err == nil {
			c.Settings[key] = whole
		} else if number, err := strconv.ParseFloat(raw, 64); err == nil {
			c.Settings[key] = number
		} else if raw[0] == '"' && c.Take(key, &text) {
			c.Settings[key] = text
		} else {
			c.Settings[key] = raw
		}
	}
	c.fields = nil // the text need not wait in the queue
}

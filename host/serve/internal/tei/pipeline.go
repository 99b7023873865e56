package tei

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"math"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/serve/internal/tasks"
	"github.com/tenon-runtime/tenon/host/task"
)

// This file is POST /. TEI answers it as the route of its one model, and Hugging Face's clients
// send it every task, in the form {"inputs": …, "parameters": {…}} or as a bare file.

func anyTask(c *tasks.Call) (any, error) {
	body, err := io.ReadAll(c.Request.Body)
	if err != nil {
		return nil, err
	}
	if len(body) > 0 && !bytes.HasPrefix(bytes.TrimLeft(body, "\uFEFF \t\r\n"), []byte("{")) {
		input := "audio"
		if strings.HasPrefix(http.DetectContentType(body), "image/") || strings.HasPrefix(c.Request.Header.Get("Content-Type"), "image/") {
			input = "image"
		}
		c.GiveURL()
		if err := c.Choose(input); err != nil {
			return nil, err
		}
		return answerFile(c, body)
	}
	if err := c.Parse(body); err != nil {
		return nil, err
	}
	piped := c.Peek("parameters") != ""
	c.Merge("parameters")
	if err := c.Choose("", likelyTasks(c, piped)...); err != nil {
		return nil, err
	}
	switch name := c.Model.Task.Name; {
	case !c.Model.Takes("text") || name == "zero-shot" && c.Model.Takes("image"):
		var encoded string
		c.Need("inputs", &encoded)
		file, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			c.Fail("inputs", "expected a file in base64; the server fetches no URL")
		}
		return answerFile(c, file)
	case name == "embed" && strings.HasPrefix(c.Peek("inputs"), "{"):
		return similarity(c)
	case name == "classify" && piped:
		return classify(c, c.Texts("inputs"))
	default:
		return textRoutes[name](c)
	}
}

var textRoutes = map[string]tasks.Answer{
	"embed": embed, "rerank": rerank, "classify": predict, "zero-shot": zeroShot, "entities": entities, "answer": answer,
}

// likelyTasks returns those that a body of this form can be for.
func likelyTasks(c *tasks.Call, piped bool) []string {
	switch inputs := c.Peek("inputs"); {
	case c.Peek("query") != "":
		return []string{"rerank"}
	case c.Peek("candidate_labels") != "":
		return []string{"zero-shot"}
	case strings.HasPrefix(inputs, "{") && strings.Contains(inputs, `"source_sentence"`):
		return []string{"embed"}
	case strings.HasPrefix(inputs, "{"):
		return []string{"answer"}
	case c.Peek("model") != "" || c.Request.URL.Query().Has("model"):
		return []string{"embed", "classify", "entities", "transcribe"}
	case piped: // Hugging Face's clients send an embedder no parameters.
		return []string{"classify", "entities", "transcribe"}
	}
	return tasksOfTEI(c)
}

// similarity gives the cosine of each sentence with the source.
func similarity(c *tasks.Call) (any, error) {
	inputs, texts := c.Object.Object("inputs"), make([]string, 1)
	inputs.Need("source_sentence", &texts[0])
	texts = append(texts, inputs.Texts("sentences")...)
	inputs.End()
	c.Only("normalize", "true")
	vectors, err := c.Embed(texts)
	if err != nil {
		return nil, err
	}
	cosines := make([]float32, len(vectors)-1)
	for i, vector := range vectors[1:] {
		for j, x := range vector {
			cosines[i] += x * vectors[0][j]
		}
	}
	return cosines, nil
}

// takeTop takes the fields that say how labels are scored, and returns how many are wanted.
func takeTop(c *tasks.Call, rows, labels int) (int, error) {
	const labelBytes = 16 * tasks.NumberBytes
	if c.Choice("function_to_apply", "default", "none") == "none" {
		c.Settings["raw_scores"] = true
	}
	top := min(labels, c.Count("top_k", labels, 1, math.MaxInt32))
	return top, cmp.Or(c.Err(), c.Claim.Grow(rows*top*labelBytes))
}

func labelled(labels []string, scores []float32, top int) []object {
	ranks := tasks.Ranked(scores[:min(len(scores), len(labels))])
	reply := make([]object, min(top, len(ranks)))
	for i := range reply {
		reply[i] = object{"label": labels[ranks[i].Index], "score": ranks[i].Score}
	}
	return reply
}

func classify(c *tasks.Call, texts []string) (reply [][]object, _ error) {
	takeDirection(c)
	top, err := takeTop(c, len(texts), len(c.Model.Task.Labels))
	if err != nil {
		return nil, err
	}
	err = c.Run(len(texts), texts, func(ctx context.Context, options ...host.RunOption) error {
		classes, err := task.Wrap[task.Classifier](c.Model.Loaded).Classify(ctx, texts, options...)
		for _, class := range classes {
			reply = append(reply, labelled(c.Model.Task.Labels, class.Scores, top))
		}
		return err
	})
	return reply, err
}

func zeroShot(c *tasks.Call) (reply any, err error) {
	texts, labels := make([]string, 1), c.Texts("candidate_labels")
	c.Need("inputs", &texts[0])
	err = c.Run(1, inference.WithLabels(texts, labels), func(ctx context.Context, options ...host.RunOption) error {
		classes, err := task.Wrap[task.ZeroShot](c.Model.Loaded).Classify(ctx, texts, labels, options...)
		if err == nil {
			reply = labelled(labels, classes[0].Scores, len(labels))
		}
		return err
	})
	return reply, err
}

func entities(c *tasks.Call) (any, error) {
	texts, reply := make([]string, 1), []object{}
	c.Need("inputs", &texts[0])
	c.Only("aggregation_strategy", `"first"`)
	c.Only("ignore_labels", `["O"]`)
	err := c.Run(1, texts, func(ctx context.Context, options ...host.RunOption) error {
		found, err := task.Wrap[task.Tagger](c.Model.Loaded).Entities(ctx, texts, options...)
		for i := 0; err == nil && i < len(found[0]); i++ {
			reply = append(reply, spanIn(texts[0], found[0][i].Span, "word"))
			reply[i]["entity_group"] = found[0][i].Label
		}
		return err
	})
	return reply, err
}

func answer(c *tasks.Call) (reply any, err error) {
	var question, text string
	inputs := c.Object.Object("inputs")
	inputs.Need("question", &question)
	inputs.Need("context", &text)
	inputs.End()
	c.Only("top_k", "1")
	c.Only("align_to_words", "true")
	c.Only("handle_impossible_answer", "false")
	err = c.Run(1, []string{question, text}, func(ctx context.Context, options ...host.RunOption) error {
		span, err := task.Wrap[task.Answerer](c.Model.Loaded).Answer(ctx, question, text, options...)
		reply = spanIn(text, span, "answer")
		return err
	})
	return reply, err
}

// spanIn has offsets in characters, as Python's are.
func spanIn(text string, s task.Span, textKey string) object {
	start := utf8.RuneCountInString(text[:s.Start])
	return object{textKey: s.Text, "score": s.Score, "start": start, "end": start + utf8.RuneCountInString(s.Text)}
}

// tasksOfTEI is for a body that TEI would embed or classify, by the one model that it has.
func tasksOfTEI(c *tasks.Call) []string {
	if embed := []string{"embed"}; len(c.Service.Models.Checkpoints(repository.Need{Tasks: embed})) > 0 {
		return embed
	}
	return []string{"classify", "entities"}
}

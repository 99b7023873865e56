package openai

import (
	"context"
	"encoding/json"
	"iter"
	"math"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/tasks"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tokenizer"
)

func chat(c *tasks.Call) (any, error) {
	if err := c.Choose("", "generate"); err != nil {
		return nil, err
	}
	whole := c.Peek("messages") + c.Peek("tools") // The template makes one text of these.
	var messages []task.Message
	for _, message := range c.Objects("messages", "") {
		messages = append(messages, readMessage(message))
	}
	if len(messages) == 0 {
		c.Fail("messages", "expected at least one")
	}
	if most := c.Count("max_completion_tokens", 0, 1, math.MaxInt32); most > 0 {
		c.Ignore("max_tokens") // which is its older name
		c.Settings["max_tokens"] = most
	}
	if top := c.Count("top_logprobs", 0, 0, maxTopLogProbs); c.Flag("logprobs") {
		c.Settings["logprobs"] = top
	} else if top > 0 {
		c.Fail("top_logprobs", "it needs logprobs to be true")
	}
	c.Only("modalities", `["text"]`)
	readFormat(c)
	ask := func(ctx context.Context, options ...host.RunOption) iter.Seq2[task.Piece, error] {
		return task.Wrap[task.Generator](c.Model.Loaded).Chat(ctx, messages, options...)
	}
	writer, opening := chatCompletion{c.Model.Task.Tokenizer}, object{"role": "assistant", "content": ""}
	return generate(c, form{"chatcmpl-", "chat.completion", "chat.completion.chunk", writer.choice, opening}, []prompt{ask}, []string{whole})
}

func readMessage(o tasks.Object) (m task.Message) {
	o.Need("role", &m.Role)
	o.Take("name", &m.Name)
	o.Take("reasoning_content", &m.Reasoning)
	o.Take("tool_call_id", &m.ToolCallID)
	if strings.HasPrefix(o.Peek("content"), "[") {
		m.Content = joinParts(o.Objects("content", "text"))
	} else if !o.Take("content", &m.Content) && m.Role != "assistant" {
		o.Fail("content", "it is missing")
	}
	for _, call := range o.Objects("tool_calls", "") {
		var made task.ToolCall
		call.Only("type", `"function"`)
		call.Take("id", &made.ID)
		function := call.Object("function")
		function.Need("name", &made.Name)
		function.Need("arguments", &made.Arguments)
		m.ToolCalls = append(m.ToolCalls, made)
	}
	o.Ignore("annotations", "parsed", "cache_control") // Clients send back what their own types add.
	o.Only("refusal", `""`)
	o.End()
	return m
}

// joinParts puts each part on a line of its own, as other servers do.
func joinParts(parts []tasks.Object) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		kind := "text"
		if part.Take("type", &kind); kind != "text" {
			part.Fail("type", "the model reads only text, and this part is %.40q; the server fetches no URL", kind)
		}
		part.Need("text", &texts[i])
	}
	return strings.Join(texts, "\n")
}

// readFormat makes the setting schema of response_format.
func readFormat(c *tasks.Call) {
	format, schema := c.Object.Object("response_format"), json.RawMessage(`{"type":"object"}`)
	switch format.Choice("type", "text", "json_object", "json_schema") {
	case "json_object": // Hugging Face's client and llama.cpp's put a schema here.
		format.Take("value", &schema)
		format.Take("schema", &schema)
		c.Settings["schema"] = string(schema)
	case "json_schema":
		named := format.Object("json_schema")
		named.Need("schema", &schema)
		named.Ignore("name", "description", "strict")
		named.End()
		c.Settings["schema"] = string(schema)
	}
	format.End()
	if c.Settings["schema"] != nil && c.Peek("schema") != "" {
		c.Fail("schema", "response_format gives one too")
	}
}

// chatCompletion writes the choices of one request.
type chatCompletion struct{ tokenizer *tokenizer.Tokenizer }

func (w chatCompletion) choice(index int, pieces []task.Piece, streaming bool) object {
	message, last := object{"content": textOf(pieces)}, pieces[len(pieces)-1]
	var calls []object
	for i, call := range last.ToolCalls {
		calls = append(calls, object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}})
		if streaming {
			calls[i]["index"] = i
		}
	}
	if calls != nil {
		message["tool_calls"] = calls
		if message["content"] == "" {
			message["content"] = nil
		}
	}
	key := "delta"
	if !streaming {
		key, message["role"] = "message", "assistant"
	}
	return object{"index": index, key: message, "finish_reason": reasonOf(pieces), "logprobs": w.logProbs(pieces)}
}

func (w chatCompletion) logProbs(pieces []task.Piece) any {
	if pieces[0].LogProbs == nil {
		return nil
	}
	content := make([]object, len(pieces))
	for i, piece := range pieces {
		all := make([]object, len(piece.LogProbs))
		for j, p := range piece.LogProbs {
			numbers := []int{} // Bytes would be written in base64.
			for _, b := range w.tokenizer.Bytes(p.Token) {
				numbers = append(numbers, int(b))
			}
			all[j] = object{"token": spell(w.tokenizer, p.Token), "bytes": numbers, "logprob": finite(p.LogProb)}
		}
		content[i] = all[0]
		content[i]["top_logprobs"] = all[1:]
	}
	return object{"content": content, "refusal": nil}
}

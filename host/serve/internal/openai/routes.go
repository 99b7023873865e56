// Package openai has the routes of OpenAI's API, and Cohere's for reranking. Each takes the fields
// of a request from package tasks, calls package task, and gives the protocol's reply.
package openai

import (
	"encoding/base64"
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/serve/internal/tasks"
	"github.com/tenon-runtime/tenon/host/serve/internal/web"
)

type object = map[string]any

// Register adds the routes to those behind a guard.
func Register(guard *web.Guard) {
	tasks.Route(guard, "GET /v1/models", listModels)
	tasks.Route(guard, "GET /v1/models/{model...}", getModel)
	tasks.Route(guard, "POST /v1/embeddings", tasks.JSON(embed))
	tasks.Route(guard, "POST /v1/completions", tasks.JSON(complete))
	tasks.Route(guard, "POST /v1/chat/completions", tasks.JSON(chat))
	tasks.Route(guard, "POST /v1/audio/transcriptions", transcribe)
	tasks.Route(guard, "POST /v1/audio/translations", translate)
	tasks.Route(guard, "POST /v1/rerank", tasks.JSON(rerank))
	tasks.Route(guard, "POST /v2/rerank", tasks.JSON(rerank))
}

func listModels(c *tasks.Call) (any, error) {
	data := []object{}
	for _, m := range c.Service.Models.Checkpoints(repository.Need{}) {
		data = append(data, describe(m, m.Name))
		if m.Repo != "" {
			data = append(data, describe(m, m.Repo))
		}
	}
	return object{"object": "list", "data": data}, nil
}

func getModel(c *tasks.Call) (any, error) {
	if err := c.Choose(""); err != nil {
		return nil, err
	}
	return describe(c.Model, c.Request.PathValue("model")), nil
}

func describe(m *repository.Model, id string) object {
	return object{"id": id, "object": "model", "created": m.LoadedAt.Unix(), "owned_by": "tenon", "task": m.Task.Name, "max_model_len": m.Task.MaxTokens}
}

func embed(c *tasks.Call) (any, error) {
	if err := c.Choose("text", "embed"); err != nil {
		return nil, err
	}
	if c.HasIDs("input") {
		c.Fail("input", "expected text, got token ids, which may be those of another tokenizer; "+
			"with LangChain's OpenAIEmbeddings, pass check_embedding_ctx_length=False")
	}
	c.Ignore("user")
	format := c.Choice("encoding_format", "float", "base64")
	vectors, err := c.Embed(c.Texts("input"))
	if err != nil {
		return nil, err
	}
	data := make([]object, len(vectors))
	for i, vector := range vectors {
		data[i] = object{"object": "embedding", "index": i, "embedding": vector}
		if format == "base64" {
			data[i]["embedding"] = base64.StdEncoding.EncodeToString(abi.Bytes(vector))
		}
	}
	tokens := c.Record.Usage.Read.Load()
	return object{"object": "list", "model": c.Model.Name, "data": data, "usage": object{"prompt_tokens": tokens, "total_tokens": tokens}}, nil
}

// rerank answers both versions of Cohere's route.
func rerank(c *tasks.Call) (any, error) {
	if err := c.Choose("", "rerank"); err != nil {
		return nil, err
	}
	var query string
	c.Need("query", &query)
	c.Only("rank_fields", `["text"]`)
	c.Only("max_chunks_per_doc", "1")
	if limit := c.Model.Task.MaxTokens; c.Count("max_tokens_per_doc", limit, 1, math.MaxInt32) < limit {
		c.Fail("max_tokens_per_doc", "expected at least the model's limit of %d tokens; Tenon cuts a document only there, if truncate is true", limit)
	}
	best, echo := c.Count("top_n", tasks.MaxRows, 1, math.MaxInt32), c.Flag("return_documents")
	documents := c.Objects("documents", "text")
	c.CheckRows("documents", len(documents))
	texts, echoes := make([]string, len(documents)), make([]any, len(documents))
	for i, document := range documents {
		echoes[i] = document.Fields()
		document.Need("text", &texts[i])
	}
	ranks, err := c.Rerank(query, texts)
	if err != nil {
		return nil, err
	}
	results := make([]object, min(best, len(ranks)))
	for i := range results {
		results[i] = object{"index": ranks[i].Index, "relevance_score": ranks[i].Score}
		if echo {
			results[i]["document"] = echoes[ranks[i].Index]
		}
	}
	return object{"id": c.Record.ID, "results": results, "meta": object{"tokens": object{"input_tokens": c.Record.Usage.Read.Load()}}}, nil
}

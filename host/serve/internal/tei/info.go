package tei

import (
	"cmp"
	"runtime"
	"strconv"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/version"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/serve/internal/tasks"
)

// info describes the model that the URL names. With no name, it is the only one that TEI could
// serve. Of several it is the only embedder, since embedding clients are the ones that ask.
func info(c *tasks.Call) (any, error) {
	var preferred []string
	for _, names := range [][]string{{"embed"}, {"rerank", "classify"}} {
		if c.Request.URL.Query().Get("model") == "" && len(c.Service.Models.Checkpoints(repository.Need{Tasks: names})) > 0 {
			preferred = names
			break
		}
	}
	if err := c.Choose("", preferred...); err != nil {
		return nil, err
	}
	m := c.Model
	return object{
		"model_id": cmp.Or(m.Repo, m.Name), "served_model_name": m.Name, "model_type": modelType(m.Task), "model_dtype": "float32",
		"max_input_length": m.Task.MaxTokens, "max_client_batch_size": tasks.MaxRows, "max_concurrent_requests": m.Queue.Slots + m.Queue.Room,
		"tokenization_workers": runtime.GOMAXPROCS(0), "version": version.Module(),
	}, nil
}

func modelType(t *host.Task) object {
	labels, ids := map[string]string{}, map[string]int{}
	for i, label := range t.Labels {
		labels[strconv.Itoa(i)], ids[label] = label, i
	}
	switch t.Name {
	case "embed":
		return object{"embedding": object{"dimensions": t.Dimensions}}
	case "rerank":
		return object{"reranker": object{"id2label": labels, "label2id": ids}}
	case "classify":
		return object{"classifier": object{"id2label": labels, "label2id": ids}}
	}
	return object{t.Name: object{}}
}

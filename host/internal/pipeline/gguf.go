package pipeline

import (
	"io/fs"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

// This file restates what a GGUF file says of generating, as a folder's files would say it.

// turnEnds end an answer if the vocabulary has them. A file's keys name too few: Gemma's, for one,
// have the end of a text and not that of a turn.
var turnEnds = []string{
	"<|endoftext|>", "<|end_of_text|>", "<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|end|>", "<end_of_turn>", "<｜end▁of▁sentence｜>",
}

func (m *model) readGGUF(name string) {
	m.gguf = must(m.root.GGUF(name))
	m.family = must(architecture.OpenGGUF(m.root, m.gguf))
	keys := m.keep(m.gguf.Config, nil)
	pieces, _ := m.gguf.Metadata["tokenizer.ggml.tokens"].([]string)

	config := ggufSampling(keys)
	var ends []int
	for _, role := range []string{"eos", "eot", "eom"} {
		ends = append(ends, checkpoint.Get(keys, "tokenizer.ggml."+role+"_token_id", none))
	}
	for id, piece := range pieces {
		if slices.Contains(turnEnds, piece) {
			ends = append(ends, id)
		}
	}
	config["bos_token_id"], config["eos_token_id"] = checkpoint.Get(keys, "tokenizer.ggml.bos_token_id", none), ends
	m.config = m.keep(checkpoint.NewConfig(name, config), nil)
	m.folder = checkpoint.Open(ggufTemplates(keys))
	ir.Check(m.err())
}

func ggufSampling(keys checkpoint.Config) map[string]any {
	const prefix = "general.sampling."
	names := map[string]string{"temp": "temperature", "top_k": "top_k", "top_p": "top_p", "min_p": "min_p", "penalty_repeat": "repetition_penalty"}
	config := map[string]any{"do_sample": keys.Has(prefix + "temp")}
	for _, key := range keys.Keys() {
		switch name, samples := strings.CutPrefix(key, prefix); {
		case !samples, name == "xtc_threshold", name == "mirostat_tau", name == "mirostat_eta": // Alone they do nothing.
		case names[name] != "":
			config[names[name]] = max(checkpoint.Get(keys, key, 0.0), 0)
		case name == "penalty_last_n" && checkpoint.Get(keys, prefix+"penalty_repeat", 1.0) != 1:
			keys.Only(key, "Tenon's penalty counts every token", "-1")
		case name != "penalty_last_n":
			keys.Only(key, "Tenon lacks that way of sampling", "0")
		}
	}
	return config
}

// ggufTemplates returns a folder of the file's chat templates.
func ggufTemplates(keys checkpoint.Config) fs.FS {
	const prefix = "tokenizer.chat_template"
	files := fstest.MapFS{}
	for _, key := range keys.Keys() {
		if name, named := strings.CutPrefix(key, prefix+"."); named {
			files["additional_chat_templates/"+name+".jinja"] = &fstest.MapFile{Data: []byte(checkpoint.Get(keys, key, ""))}
		} else if key == prefix {
			files["chat_template.jinja"] = &fstest.MapFile{Data: []byte(checkpoint.Get(keys, key, ""))}
		}
	}
	return files
}

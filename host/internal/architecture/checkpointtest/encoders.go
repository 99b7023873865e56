package checkpointtest

import (
	"fmt"
	"strings"
)

// The sizes of the models.
const (
	Width = 16
	// MaxTokens is the most that BERT reads, with its two special tokens.
	MaxTokens = 32
	// Side is that of the pictures that ViT takes, after resizing.
	Side = 16

	inner, layers, heads = 24, 2, 2
)

// vocabulary has a token for each letter and digit, so a word has as many tokens as characters.
// Case and accents are dropped, and anything else is unknown.
func vocabulary() []string {
	pieces := []string{"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ",", "?", "!", ":"}
	for _, r := range "abcdefghijklmnopqrstuvwxyz0123456789" {
		pieces = append(pieces, string(r), "##"+string(r))
	}
	return pieces
}

func encoderConfig(family, class string, labels []string) Object {
	return labelled(Object{
		"model_type": family, "architectures": []string{class},
		"hidden_size": Width, "intermediate_size": inner, "num_hidden_layers": layers, "num_attention_heads": heads,
	}, labels)
}

// encoder adds the layers that BERT and ViT share, but for the names of some parts.
func (w Weights) encoder(base, attention string, norms ...string) {
	for i := range layers {
		layer := fmt.Sprintf("%s.encoder.layer.%d.", base, i)
		for _, name := range []string{attention + ".query", attention + ".key", attention + ".value", "attention.output.dense"} {
			w.dense(layer+name, Width, Width)
		}
		w.dense(layer+"intermediate.dense", Width, inner)
		w.dense(layer+"output.dense", inner, Width)
		for _, name := range norms {
			w.layerNorm(layer + name)
		}
	}
}

// BERT returns a checkpoint of a class such as BertForTokenClassification.
func BERT(class string, labels ...string) *Checkpoint {
	pieces, config := vocabulary(), encoderConfig("bert", class, labels)
	config["vocab_size"], config["max_position_embeddings"] = len(pieces), MaxTokens
	w := Weights{
		"bert.embeddings.word_embeddings.weight":       {len(pieces), Width},
		"bert.embeddings.position_embeddings.weight":   {MaxTokens, Width},
		"bert.embeddings.token_type_embeddings.weight": {2, Width},
	}
	w.layerNorm("bert.embeddings.LayerNorm")
	w.encoder("bert", "attention.self", "attention.output.LayerNorm", "output.LayerNorm")
	w.dense("bert.pooler.dense", Width, Width)
	if len(labels) > 0 {
		w.dense("classifier", Width, len(labels))
	} else if class == "BertForQuestionAnswering" {
		w.dense("qa_outputs", Width, 2)
	}
	return &Checkpoint{config, w, map[string]any{
		"vocab.txt":             strings.Join(pieces, "\n") + "\n",
		"tokenizer_config.json": Object{"tokenizer_class": "BertTokenizer", "do_lower_case": true},
	}}
}

// Embedder returns a BERT as sentence-transformers saves it: mean pooling, then Normalize. It has the prompt "query".
func Embedder() *Checkpoint {
	c := BERT("BertModel")
	c.Files["1_Pooling/config.json"] = Object{"word_embedding_dimension": Width, "pooling_mode_mean_tokens": true}
	c.Files["config_sentence_transformers.json"] = Object{"prompts": Object{"query": "q: "}}
	c.Stack("Pooling", "Normalize")
	return c
}

// Stack lists the modules that follow the transformer. The first has the folder "1_" and its class, and so on.
func (c *Checkpoint) Stack(classes ...string) {
	modules := []Object{{"path": "", "type": "sentence_transformers.models.Transformer"}}
	for i, class := range classes {
		modules = append(modules, Object{"path": fmt.Sprint(i+1, "_", class), "type": "sentence_transformers.models." + class})
	}
	c.Files["modules.json"] = modules
}

// Reranker returns a cross-encoder.
func Reranker() *Checkpoint { return BERT("BertForSequenceClassification", "LABEL_0") }

// ViT returns a classifier of pictures.
func ViT(labels ...string) *Checkpoint {
	const patch = 8
	config := encoderConfig("vit", "ViTForImageClassification", labels)
	config["image_size"], config["patch_size"] = Side, patch
	w := Weights{
		"vit.embeddings.cls_token":                          {1, 1, Width},
		"vit.embeddings.position_embeddings":                {1, 1 + Side*Side/(patch*patch), Width},
		"vit.embeddings.patch_embeddings.projection.weight": {Width, 3, patch, patch},
		"vit.embeddings.patch_embeddings.projection.bias":   {Width},
	}
	w.encoder("vit", "attention.attention", "layernorm_before", "layernorm_after")
	w.layerNorm("vit.layernorm")
	w.dense("classifier", Width, len(labels))
	return &Checkpoint{config, w, map[string]any{
		"preprocessor_config.json": Object{"image_processor_type": "ViTImageProcessor", "size": Side},
	}}
}

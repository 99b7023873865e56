package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/tokenizer"
)

// model is what a checkpoint's files say, whatever the task.
type model struct {
	Source
	// root is the checkpoint, and folder is where in it transformers' files lie.
	root, folder checkpoint.Folder
	config       checkpoint.Config

	// These are sentence-transformers' files: the modules after the transformer, the
	// transformer's own settings, and those of the whole.
	stacked               bool
	modules               []architecture.Module
	transformer, sentence checkpoint.Config
	configs               []checkpoint.Config

	// One of these computes the model: a family that Tenon builds, or an ONNX file.
	family *architecture.Model
	export *onnx.File
	// gguf is set if the family's weights and the tokenizer come from such a file.
	gguf *checkpoint.GGUF
}

// Source is where a checkpoint is, and how its weights are to be held.
type Source struct {
	Files fs.FS
	// File, unless it is empty, is the one of them that holds the model.
	File      string
	Precision ir.Precision
}

// IsGGUF reports whether a file's name is that of a GGUF file.
func IsGGUF(name string) bool { return strings.EqualFold(path.Ext(name), ".gguf") }

func newModel(from Source) *model {
	root := checkpoint.Open(from.Files)
	return &model{Source: from, root: root, folder: root}
}

// transformerConfigs are the names that releases have given to a Transformer module's settings.
var transformerConfigs = []string{
	"sentence_bert_config.json", "sentence_roberta_config.json", "sentence_distilbert_config.json",
	"sentence_camembert_config.json", "sentence_albert_config.json", "sentence_xlm-roberta_config.json", "sentence_xlnet_config.json",
}

func (m *model) read() {
	switch {
	case IsGGUF(m.File):
		m.readGGUF(m.File)
	case m.File != "":
		m.readExport(m.File)
	default:
		m.readFolder()
	}
	if m.family != nil && m.Precision != ir.Float32 && (m.Precision != ir.AsStored || m.gguf != nil) {
		m.family.PageType = abi.Float16
	}
}

func (m *model) readFolder() {
	m.readModules()
	config, err := m.folder.Config("config.json")
	if errors.Is(err, fs.ErrNotExist) {
		if m.readGenAI("") {
			return
		}
		err = fmt.Errorf("expected a checkpoint, but %w. For an ONNX or GGUF model, name its file; for an adapter, merge it into its model first", err)
	}
	m.config = m.keep(config, err)
	if m.stacked {
		m.transformer = m.keep(m.folder.OptionalConfig(transformerConfigs...))
		m.sentence = m.keep(m.root.OptionalConfig("config_sentence_transformers.json"))
		m.checkSentenceConfigs()
	}
	ir.Check(m.err())

	m.family, err = architecture.Open(m.folder, m.config)
	if errors.Is(err, architecture.ErrUnknown) || errors.Is(err, fs.ErrNotExist) {
		if m.readGenAI("") {
			return
		}
		m.export, err = openExport(m.folder, err)
	}
	ir.Check(err)
	if _, err := m.folder.Config("adapter_config.json"); err == nil {
		ir.Unsupported("adapter_config.json adds an adapter, which Tenon does not apply: merge it into the weights first")
	}
}

func (m *model) keep(c checkpoint.Config, err error) checkpoint.Config {
	ir.Check(err)
	m.configs = append(m.configs, c)
	return c
}

// err returns the first bad key that reading the configs has found.
func (m *model) err() (err error) {
	for _, c := range m.configs {
		err = cmp.Or(err, c.Err())
	}
	return err
}

func (m *model) readModules() {
	var modules []architecture.Module
	err := m.root.Decode("modules.json", &modules)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	ir.Check(err)
	if len(modules) == 0 {
		ir.Check(errors.New("modules.json lists no module"))
	}
	if first := modules[0]; first.Class() != "Transformer" && first.Class() != "CLIPModel" {
		ir.Unsupported("modules.json: the first module is %s; Tenon needs a Transformer or a CLIPModel there", first.Type)
	}
	m.stacked, m.folder, m.modules = true, must(m.root.Sub(modules[0].Path)), modules[1:]
}

// checkSentenceConfigs refuses every key that could change an answer and that no task reads.
func (m *model) checkSentenceConfigs() {
	m.sentence.Only("model_type", "Tenon runs a SentenceTransformer or a CrossEncoder", `"SentenceTransformer"`, `"CrossEncoder"`)
	t := m.transformer
	t.Only("transformer_task", "Tenon has feature-extraction and sequence-classification", `"feature-extraction"`, `"sequence-classification"`)
	t.Only("module_output_name", "Tenon has the usual names", `"token_embeddings"`, `"sentence_embedding"`, `"scores"`)
	modalities := t.Object("modality_config")
	for _, name := range modalities.Keys() {
		if name != "text" && name != "image" && name != "image+text" {
			modalities.Refuse(name, "Tenon takes text and pictures as they are")
		}
		modalities.Object(name).Only("method_output_name", "Tenon has the model's usual outputs", `"last_hidden_state"`, `"pooler_output"`, `"logits"`)
	}
	known := []string{"max_seq_length", "do_lower_case", "transformer_task", "module_output_name", "modality_config", "unpad_inputs"}
	for _, key := range t.Keys() {
		if !slices.Contains(known, key) {
			t.Only(key, "Tenon does not apply it", "{}", "[]", "false")
		}
	}
}

// endsIn reports whether config.json names a class such as BertForTokenClassification.
func (m *model) endsIn(suffix string) bool {
	return slices.ContainsFunc(m.classes(), func(class string) bool { return strings.HasSuffix(class, suffix) })
}

func (m *model) classes() []string { return checkpoint.Get[[]string](m.config, "architectures", nil) }

// The endings of the classes that have a head.
const (
	forSequences = "ForSequenceClassification"
	forTokens    = "ForTokenClassification"
	forSpans     = "ForQuestionAnswering"
	forImages    = "ForImageClassification"
)

// task returns what the checkpoint was made for.
func (m *model) task() string {
	switch {
	case m.takesSound():
		return "transcribe"
	case checkpoint.Get(m.sentence, "model_type", "") == "CrossEncoder" && !m.endsIn(forSequences):
		return "rerank"
	case m.stacked && checkpoint.Get(m.sentence, "model_type", "") != "CrossEncoder":
		return "embed"
	case m.endsIn(forSequences) && len(architecture.Labels(m.config)) == 1:
		return "rerank"
	case m.endsIn(forSequences), m.endsIn(forImages):
		return "classify"
	case m.endsIn(forTokens):
		return "entities"
	case m.endsIn(forSpans):
		return "answer"
	case m.gguf != nil, m.endsIn("ForCausalLM"), m.endsIn("LMHeadModel"), m.endsIn("ForConditionalGeneration"):
		return "generate"
	}
	return "embed"
}

// needs stops unless the checkpoint was trained with a head. Without that, weights of the same
// name and shape would give an answer that means nothing.
func (m *model) needs(task, suffix string) {
	if !m.endsIn(suffix) && len(m.classes()) > 0 {
		ir.Unsupported("%s needs a model whose class ends in %s, and this is a %s, whose task is %s", task, suffix, m.classes()[0], m.task())
	}
}

func (m *model) tokenizer() *tokenizer.Tokenizer {
	if m.gguf != nil {
		return must(tokenizer.FromGGUF(m.gguf.Metadata))
	}
	return must(tokenizer.Load(m.folder))
}

func (m *model) takesText() bool {
	if m.export != nil {
		return exportTakes(m.export, "input_ids")
	}
	return m.family.TakesText()
}

func (m *model) takesImages() bool {
	if m.export != nil {
		return exportTakes(m.export, "pixel_values")
	}
	return m.family.TakesImages()
}

func (m *model) takesSound() bool { return checkpoint.Get(m.config, "model_type", "") == "whisper" }

func (m *model) close() error {
	if m.export != nil {
		return errors.Join(m.export.Close(), m.root.Close())
	}
	return m.root.Close()
}

// network is the stage that computes the model.
type network struct {
	Stage
	width     int
	positions architecture.Positions
}

func (m *model) textNetwork(head architecture.Head) network {
	if !m.takesText() {
		ir.Unsupported("the task needs a model that reads text, and this one reads pictures")
	}
	if m.export != nil {
		return m.exported(head, &Queue{Rows: 1}) // A padded batch could change a row's answer.
	}
	if !m.family.Has(head) {
		ir.Unsupported("the model has no head for this task; its own is %s", m.task())
	}
	return built(must(m.family.Text(head)), &Queue{Tokens: batchTokens})
}

func (m *model) imageNetwork(head architecture.Head) network {
	if m.export != nil {
		return m.exported(head, &Queue{Rows: 1})
	}
	if !m.family.Has(head) {
		ir.Unsupported("the model has no head for this task; its own is %s", m.task())
	}
	return built(must(m.family.Image(head)), &Queue{Rows: batchPictures})
}

func built(n *architecture.Network, queue *Queue) network {
	return network{Stage{Name: "model", File: n.File, Queue: queue}, n.Width, n.Positions}
}

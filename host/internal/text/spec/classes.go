package spec

import (
	"cmp"
	"slices"
	"strings"
)

// tokenizerClass is what a class of transformers knows that no file says.
type tokenizerClass struct {
	model  string            // the type of its model
	file   string            // its vocabulary, where there is no tokenizer.json
	tokens map[string]string // its default special tokens, by role
	build  func(*Tokenizer, *config)

	// defers says that tokenizer.json counts over build. Many language models name such a
	// class and were trained with other stages.
	defers         bool
	maskTakesSpace bool
	// renumber turns the pieces of a SentencePiece model into the model's vocabulary.
	renumber func(pieces []Entry, c *config) []Entry
}

// replaces reports whether the class keeps only the vocabulary of a tokenizer.json.
func (class tokenizerClass) replaces(t *Tokenizer) bool {
	byteLevel := t.PreTokenizer.Has("ByteLevel")
	return class.model == t.Model.Type && !class.defers && byteLevel == (class.file == "vocab.json")
}

// generic is the class that takes tokenizer.json as it is.
const generic = "PreTrained"

// classes is filled by init, because its functions read it.
var classes map[string]tokenizerClass

func init() {
	const end = "<|endoftext|>"
	bertTokens := byRole("", "", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]")
	robertaTokens := byRole("<s>", "</s>", "<unk>", "</s>", "<pad>", "<s>", "<mask>")
	classes = map[string]tokenizerClass{
		"Bert":       {model: "WordPiece", file: "vocab.txt", tokens: bertTokens, build: bert},
		"DistilBert": {model: "WordPiece", file: "vocab.txt", tokens: bertTokens, build: bert},
		"MPNet": {model: "WordPiece", file: "vocab.txt", build: mpnet, maskTakesSpace: true,
			tokens: byRole("<s>", "</s>", "[UNK]", "</s>", "<pad>", "<s>", "<mask>")},

		"Roberta": {model: "BPE", file: "vocab.json", tokens: robertaTokens, build: roberta},
		"CLIP":    {model: "BPE", file: "vocab.json", tokens: byRole("<|startoftext|>", end, end, "", end), build: clip},
		"GPT2":    {model: "BPE", file: "vocab.json", tokens: byRole(end, end, end), build: gpt2, defers: true},
		"Qwen2":   {model: "BPE", file: "vocab.json", tokens: byRole("", end, end, "", end), build: qwen2, defers: true},
		"Llama":   {model: "BPE", file: "tokenizer.model", tokens: byRole("<s>", "</s>", "<unk>"), build: llama},

		"T5": {model: "Unigram", file: "spiece.model", tokens: byRole("", "</s>", "<unk>", "", "<pad>"), build: t5, renumber: t5Pieces},
		"XLMRoberta": {model: "Unigram", file: "sentencepiece.bpe.model", tokens: robertaTokens, build: xlmRoberta,
			renumber: xlmRobertaPieces},
		"Camembert": {model: "Unigram", file: "sentencepiece.bpe.model", tokens: robertaTokens, build: camembert,
			renumber: camembertPieces, maskTakesSpace: true},
	}
}

func byRole(pieces ...string) map[string]string {
	tokens := map[string]string{}
	for i, piece := range pieces {
		tokens[roles[i]] = piece
	}
	return tokens
}

var (
	aliases = map[string]string{
		"TokenizersBackend": generic, "Electra": "Bert", "ConvBert": "Bert", "MobileBert": "Bert", "SqueezeBert": "Bert",
		"Bart": "Roberta", "Longformer": "Roberta", "MT5": "T5",
	}
	classOfModel = map[string]string{
		"bert": "Bert", "electra": "Bert", "convbert": "Bert", "ernie": "Bert", "megatron-bert": "Bert", "mobilebert": "Bert",
		"nomic_bert": "Bert", "squeezebert": "Bert", "distilbert": "DistilBert", "mpnet": "MPNet", "roberta": "Roberta",
		"bart": "Roberta", "longformer": "Roberta", "data2vec-text": "Roberta", "clip": "CLIP", "gpt2": "GPT2", "gpt_neo": "GPT2",
		"gptj": "GPT2", "opt": "GPT2", "qwen2": "Qwen2", "qwen3": "Qwen2", "t5": "T5", "mt5": "T5", "xlm-roberta": "XLMRoberta",
		"camembert": "Camembert", "deberta": "Deberta", "deberta-v2": "DebertaV2", "fnet": "FNet", "roformer": "RoFormer",
	}
	// givesTypes has the classes whose model_input_names include token_type_ids.
	givesTypes = map[string]bool{"Bert": true, "Deberta": true, "DebertaV2": true, "FNet": true}
	// pythonOnly has the classes that differ from any tokenizer.json in their folder.
	pythonOnly = map[string]bool{"BertJapanese": true, "RoFormer": true, "Phobert": true, "Bertweet": true}
)

func className(name string) string {
	name = strings.TrimSuffix(strings.TrimSuffix(name, "Fast"), "Tokenizer")
	return cmp.Or(aliases[name], name, generic)
}

func bert(t *Tokenizer, c *config) {
	t.Model = Model{Type: "WordPiece", Vocabulary: t.Model.Vocabulary, Unknown: new(c.token("unk_token"))}
	t.Normalizer = Stages{{Type: "BertNormalizer", SplitChinese: c.SplitChinese, StripAccents: c.StripAccents, Lowercase: c.Lowercase}}
	t.PreTokenizer = Stages{{Type: "BertPreTokenizer"}}
	t.PostProcessor = enclosing("BertProcessing", c.token("cls_token"), c.token("sep_token"), false, false)
	t.Decoder = Stages{{Type: "WordPiece"}}
}

func mpnet(t *Tokenizer, c *config) {
	bert(t, c)
	t.PostProcessor = enclosing("RobertaProcessing", c.token("cls_token"), c.token("sep_token"), true, false)
}

func gpt2(t *Tokenizer, c *config) {
	t.Model = Model{Type: "BPE", Vocabulary: t.Model.Vocabulary, Merges: t.Model.Merges}
	t.Normalizer = nil
	t.PreTokenizer = Stages{{Type: "ByteLevel", AddPrefixSpace: new(Or(c.AddPrefixSpace, false))}}
	t.PostProcessor = c.beginAndEnd()
	t.Decoder = Stages{{Type: "ByteLevel"}}
}

func roberta(t *Tokenizer, c *config) {
	gpt2(t, c)
	t.PostProcessor = enclosing("RobertaProcessing", c.token("cls_token"), c.token("sep_token"),
		Or(c.TrimOffsets, true), Or(c.AddPrefixSpace, false))
}

// The expressions by which these families find words.
const (
	qwen2Words  = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	llama3Words = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

func isolating(words string) Stage {
	return Stage{Type: "Split", Pattern: Pattern{Regex: &words}, Behavior: "Isolated"}
}

func qwen2(t *Tokenizer, c *config) {
	gpt2(t, c)
	t.Normalizer = Stages{{Type: "NFC"}}
	t.PreTokenizer[0].UseRegex = new(false)
	t.PreTokenizer = slices.Insert(t.PreTokenizer, 0, isolating(qwen2Words))
}

func clip(t *Tokenizer, c *config) {
	const words = `<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+`
	gpt2(t, c)
	t.Model.Suffix, t.Model.Unknown = "</w>", new(c.token("unk_token"))
	t.Normalizer = Stages{{Type: "NFC"}, {Type: "Replace", Pattern: Pattern{Regex: new(`\s+`)}, Content: " "}, {Type: "Lowercase"}}
	t.PreTokenizer = Stages{
		{Type: "Split", Pattern: Pattern{Regex: new(words)}, Behavior: "Removed", Invert: true},
		{Type: "ByteLevel", AddPrefixSpace: new(false)},
	}
	t.PostProcessor = enclosing("RobertaProcessing", c.token("bos_token"), c.token("eos_token"), false, false)
	t.Decoder = append(t.Decoder, Stage{Type: "Replace", Pattern: Pattern{String: new("</w>")}, Content: " "},
		Stage{Type: "Strip", Content: " ", Stop: 1})
}

func llama(t *Tokenizer, c *config) {
	scheme := "first"
	if c.Legacy {
		scheme = "always"
	}
	if !Or(c.AddPrefixSpace, true) {
		scheme = "never"
	}
	t.Decoder = byteFallbackDecoder(scheme != "never")
	t.Model = Model{Type: "BPE", Vocabulary: t.Model.Vocabulary, Merges: t.Model.Merges, FuseUnknown: true, ByteFallback: true}
	t.Normalizer = nil
	t.PreTokenizer = Stages{{Type: "Metaspace", Replacement: "▁", PrependScheme: scheme, Split: new(false)}}
	if t.PostProcessor == nil {
		t.PostProcessor = c.beginAndEnd()
	}
}

func byteFallbackDecoder(prefixed bool) Stages {
	stages := Stages{{Type: "Replace", Pattern: Pattern{String: new("▁")}, Content: " "}, {Type: "ByteFallback"}, {Type: "Fuse"}}
	if prefixed {
		return append(stages, Stage{Type: "Strip", Content: " ", Start: 1})
	}
	return stages
}

func unigram(t *Tokenizer, addPrefixSpace *bool) {
	t.Model.ByteFallback = false
	t.Normalizer = slices.DeleteFunc(t.Normalizer, func(s Stage) bool { return s.Type != "Precompiled" })
	t.Decoder = Stages{{Type: "Metaspace", Replacement: "▁", AddPrefixSpace: addPrefixSpace}}
	t.PreTokenizer = Stages{{Type: "WhitespaceSplit"}, t.Decoder[0]}
}

func t5(t *Tokenizer, c *config) {
	unigram(t, nil)
	t.PostProcessor = template([]Slot{text("A", 0), special("</s>", 0)}, []Slot{text("B", 0), special("</s>", 0)})
	for i := range Or(c.ExtraIDs, 100) {
		c.extra = append(c.extra, namedToken{AddedToken: AddedToken{Content: sentinel(i)}})
	}
}

func xlmRoberta(t *Tokenizer, c *config) {
	unigram(t, c.AddPrefixSpace)
	t.PostProcessor = enclosing("RobertaProcessing", c.token("bos_token"), c.token("eos_token"), false, false)
}

func camembert(t *Tokenizer, c *config) {
	xlmRoberta(t, c)
	if c.extra == nil {
		for _, content := range []string{"<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED"} {
			c.extra = append(c.extra, namedToken{AddedToken: AddedToken{Content: content}})
		}
	}
}

func enclosing(kind, first, last string, trim, addPrefixSpace bool) Stages {
	return Stages{{
		Type: kind, Class: NamedID{Piece: first}, Separator: NamedID{Piece: last}, TrimOffsets: &trim, AddPrefixSpace: &addPrefixSpace,
	}}
}

// beginAndEnd puts around each text what add_bos_token and add_eos_token ask for.
func (c *config) beginAndEnd() Stages {
	around := func(name string, kind int) (slots []Slot) {
		if begin := c.token("bos_token"); c.AddBOS && begin != "" {
			slots = append(slots, special(begin, kind))
		}
		slots = append(slots, text(name, kind))
		if end := c.token("eos_token"); c.AddEOS && end != "" {
			slots = append(slots, special(end, kind))
		}
		return slots
	}
	return template(around("A", 0), around("B", 1))
}

func template(first, second []Slot) Stages {
	return Stages{{Type: "TemplateProcessing", Single: first, Pair: slices.Concat(first, second)}}
}

func text(name string, kind int) Slot    { return Slot{Sequence: &SlotName{name, kind}} }
func special(name string, kind int) Slot { return Slot{SpecialToken: &SlotName{name, kind}} }

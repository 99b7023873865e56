package pipeline

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
)

// entities finds the spans of each text that a token classifier labels. It follows the
// strategy "first" of transformers' pipeline: a word takes the label of its first token.
func entities(p *Pipeline) {
	p.model.needs(p.Name, forTokens)
	p.Labels = architecture.Labels(p.model.config)
	n, text := p.readText(architecture.TokenLogits), texts("text", "n")
	in := ports{
		text, port("logits", abi.Float32, architecture.Tokens, len(p.Labels)), offsetsPort,
		perToken("input_ids"), perToken("token_texts"), perToken("token_starts"), perToken("token_ends"),
	}
	out := ports{port("row", abi.Int64, "m"), port("start", abi.Int64, "m"), port("end", abi.Int64, "m"), texts("label", "m"), port("score", abi.Float32, "m")}
	finish := p.hostStage("finish", "Entities", in, out, func(c *call) {
		var found []entity
		for row, text := range c.strings("text") {
			found = append(found, inCharacters(text, groupWords(p.labelWords(c, row, text)))...)
		}
		rows, starts, ends := c.outInts("row", len(found)), c.outInts("start", len(found)), c.outInts("end", len(found))
		labels, scores := make([]string, len(found)), c.outFloats("score", len(found))
		for i, e := range found {
			rows[i], starts[i], ends[i], labels[i], scores[i] = int64(e.row), int64(e.start), int64(e.end), e.label, e.score
		}
		c.outStrings("label", labels)
	})
	prepare := p.tokenStage(ports{text}, n.positions, []Stage{finish}, func(c *call) []sequence { return p.eachText(c, c.strings("text")) })
	p.Stages = []Stage{prepare, n.Stage, finish}
}

// entity is a labelled word, or several.
type entity struct {
	row, start, end int
	label           string
	score           float32
}

func (p *Pipeline) labelWords(c *call, row int, text string) (words []entity) {
	offsets, ids, logits := c.ints("offsets"), c.ints("input_ids"), c.floats("logits")
	owners, starts, ends := c.ints("token_texts"), c.ints("token_starts"), c.ints("token_ends")
	for i := int(offsets[row]); i < int(offsets[row+1]); i++ {
		start, end := int(starts[i]), int(ends[i])
		switch {
		case owners[i] < 0: // a special token that the tokenizer added
		case len(words) > 0 && p.continuesWord(int(ids[i]), text, start, end):
			words[len(words)-1].end = end
		default:
			scores := slices.Clone(logits[i*len(p.Labels):][:len(p.Labels)])
			softmax(scores)
			words = append(words, entity{row, start, end, p.Labels[best(scores)], scores[best(scores)]})
		}
	}
	return words
}

// continuesWord tells by the prefix of a piece such as "##ing", which makes it longer than
// its text. For a tokenizer with no such prefix it goes by spaces.
func (p *Pipeline) continuesWord(id int, text string, start, end int) bool {
	if unknown, ok := p.Tokenizer.UnknownID(); ok && id == unknown {
		return false
	}
	if p.Tokenizer.SubwordPrefix() != "" {
		return utf8.RuneCountInString(p.Tokenizer.Piece(id)) != utf8.RuneCountInString(text[start:end])
	}
	return start > 0 && !strings.Contains(text[start-1:min(start+1, len(text))], " ")
}

// groupWords joins each word to the one before if it has the same kind and its label does not
// start with "B-". A group's score is the mean of its words'. It drops those labelled "O".
func groupWords(words []entity) (groups []entity) {
	kind := func(w entity) string {
		if strings.HasPrefix(w.label, "B-") || strings.HasPrefix(w.label, "I-") {
			return w.label[2:]
		}
		return w.label
	}
	for len(words) > 0 {
		group, count := words[0], 1
		for ; count < len(words) && kind(words[count]) == kind(words[0]) && !strings.HasPrefix(words[count].label, "B-"); count++ {
			group.end, group.score = words[count].end, group.score+words[count].score
		}
		group.score /= float32(count)
		if _, name, ok := strings.Cut(group.label, "-"); ok {
			group.label = name
		}
		if group.label != "O" {
			groups = append(groups, group)
		}
		words = words[count:]
	}
	return groups
}

// inCharacters changes offsets from bytes to characters.
func inCharacters(text string, entities []entity) []entity {
	var bytes, characters int // a place that is known in both
	for i, e := range entities {
		if e.start < bytes {
			bytes, characters = 0, 0
		}
		bytes, characters = e.start, characters+utf8.RuneCountInString(text[bytes:e.start])
		entities[i].start, entities[i].end = characters, characters+utf8.RuneCountInString(text[e.start:e.end])
	}
	return entities
}

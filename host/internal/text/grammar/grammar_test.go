package grammar

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// schemas are in the styles of pydantic and zod. Each has values that must be possible, and some that must not.
var schemas = []struct {
	schema      string
	has, hasNot []string
}{
	{`true`, []string{`{"a": [1, -0.5e+10, null, "\u00e9\ud83d\ude00\/😀"], "": {}}`, " [\n\t true\n]"},
		[]string{`01`, `[1,]`, "\"\n\"", `"\ud83d"`, "\"\xed\xa0\x80\"", "\"\xc0\x80\"", `[  1]`, "[\n\n1]", "[\n" + strings.Repeat(" ", maxIndent+1) + "1]"}},
	{`{"type": "string", "minLength": 2, "maxLength": 3}`, []string{`"é\n"`, `"😀\ud83d\ude00a"`}, []string{`"é"`, `"abcd"`}},
	{`{"type": ["integer", "null"], "exclusiveMinimum": -7, "maximum": 120.5, "multipleOf": 3}`, []string{`-6`, `0`, `120`, `null`}, []string{`-9`, `4`, `123`}},
	{`{"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}`, []string{`0.001`, `0.99`}, []string{`0.0`, `1.0`, `0.99999999999999999`}},
	{`{"type": "integer", "minimum": -9007199254740991, "maximum": 9007199254740991}`, []string{`-9007199254740991`}, []string{`9007199254740992`}},
	{`{"enum": ["a\u00e9", 1, 2.0, [1, 2], {"a": null}, "long"], "maxLength": 2, "minimum": 2}`, []string{`"aé"`, `2`, `[1,2]`}, []string{`1`, `"long"`}},
	{`{"type": "string", "pattern": "^[a-c\"\\\\]+-\\d{2}$|x\\u00e9", "maxLength": 6}`, []string{`"a\"\\-12"`, `"1xé2"`}, []string{`"aaaa-12"`, `"a-1"`}},
	{`{"type": "string", "pattern": "^(?i:k)[à-\\u2100]\\S.$", "format": "own"}`, []string{`"Kā€ "`}, []string{"\"kā\u00a0a\"", `"kāa\r"`}},
	{`{"type": "array", "prefixItems": [{"const": 1}, {"type": "boolean"}], "items": {"const": 2}, "minItems": 1, "maxItems": 3}`,
		[]string{`[1]`, `[1, true, 2]`}, []string{`[]`, `[1, 2]`, `[1, true, 2, 2]`}},
	{`{"$schema": "http://json-schema.org/draft-07/schema#", "type": "array", "items": [{"const": 1}], "additionalItems": false}`, []string{`[]`, `[1]`}, []string{`[1, 1]`}},
	{`{"type": "object", "properties": {"a": {"const": 1}, "b": {"not": {}}, "c": {"const": 3}, "d": {"const": 4}}, "required": ["c"]}`,
		[]string{`{"c":3}`, `{"a": 1, "c": 3, "d": 4}`}, []string{`{}`, `{"a": 1}`, `{"b": 1, "c": 3}`, `{"c": 3, "e": 1}`}},
	{`{"type": "object", "properties": {"a": {"const": 1}}, "additionalProperties": {"const": 2}, "propertyNames": {"pattern": "^a{1,2}$"}, "minProperties": 1, "maxProperties": 2}`,
		[]string{`{"aa": 2}`, `{"a": 1, "aa": 2}`}, []string{`{}`, `{"a": 2}`, `{"\u0061": 2}`, `{"b": 2}`}},
	{`{"allOf": [{"properties": {"a": {"type": "integer", "minimum": 1}}, "required": ["a"]}, {"type": "object", "properties": {"a": {"maximum": 2}, "b": {"type": "null"}}}]}`,
		[]string{`{"a": 2, "b": null}`}, []string{`{"a": 3}`}},
	{`{"$ref": "#/$defs/a~1tree", "$defs": {"a/tree": {"oneOf": [{"$ref": "#/$defs/leaf"}, {"$ref": "#/$defs/fork"}], "discriminator": {"propertyName": "is"}},
		"leaf": {"type": "object", "title": "Leaf", "properties": {"is": {"const": "leaf"}}, "required": ["is"]},
		"fork": {"type": "object", "properties": {"is": {"const": "fork"}, "of": {"type": "array", "items": {"$ref": "#"}, "maxItems": 2}}, "required": ["is", "of"]}}}`,
		[]string{`{"is": "fork", "of": [{"is": "leaf"}, {"is": "fork", "of": []}]}`}, []string{`{"is": "fork"}`}},
	{`{"type": "string", "anyOf": [{"format": "date-time"}, {"format": "date"}, {"format": "time"}, {"format": "duration"}, {"format": "email"},
		{"format": "uri"}, {"format": "uuid"}, {"format": "ipv4"}, {"format": "ipv6"}, {"format": "hostname"}]}`,
		[]string{`"2024-02-29T23:59:59.5+01:00"`, `"ada.l@example.org"`, `"https://example.org:8080/a%20b?c=d"`, `"PT1H30M"`}, []string{`"2100-02-29"`, `"256.0.0.1"`}},
}

func compile(t testing.TB, schema string) *Grammar {
	t.Helper()
	g, err := Compile([]byte(schema))
	if err != nil {
		t.Fatalf("%s: %v", schema, err)
	}
	return g
}

func (g *Grammar) has(text string) bool {
	m := g.NewMatcher(nil)
	return m.AddText([]byte(text)) == nil && m.Accepts()
}

// validator is another's reading of a schema. It returns nil for one that it cannot read.
func validator(schema string) func(text string) error {
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	c.UseLoader(jsonschema.SchemeURLLoader{})
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(strings.NewReplacer(`\\u00e9`, "é", `\\u2100`, "℀").Replace(schema)))
	if err != nil || c.AddResource("urn:test", document) != nil {
		return nil
	}
	compiled, err := c.Compile("urn:test")
	if err != nil {
		return nil
	}
	return func(text string) error {
		v, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil || !utf8.ValidString(text) {
			return fmt.Errorf("it is no JSON in UTF-8: %w", err)
		}
		return compiled.Validate(v)
	}
}

// tokens has every byte, some twins and longer tokens, and last an empty one that ends an answer.
var tokens = func() (tokens [][]byte) {
	for b := range 256 {
		tokens = append(tokens, []byte{byte(b)})
	}
	for _, token := range strings.Split(`"|"|"|",|"}|"]|":| "|{"|},|]|}|]}|true|10|99|.5|é|\n|\u00|is|leaf|"is": "|`+"\xa9a|a\xf0\x9f|,\n  |", "|") {
		tokens = append(tokens, []byte(token))
	}
	return tokens
}()

// sample makes an answer of random tokens, and checks a part of each mask against the tokens one by one.
func sample(t *testing.T, g *Grammar, random *rand.Rand) (text string, whole bool) {
	m, end := g.NewMatcher(NewVocabulary(tokens)), len(tokens)-1
	for range 150 {
		logits := make([]float32, len(tokens))
		if err := m.Mask(logits, []int{end}); err != nil {
			t.Logf("after %q: %v", text, err)
			return text, true
		}
		var allowed []int
		for id, x := range logits {
			if x == 0 {
				allowed = append(allowed, id)
			}
			if random.IntN(16) > 0 {
				continue
			}
			next := m.state
			for _, c := range tokens[id] {
				next = m.derive(next, c)
			}
			if id != end && (x == 0) != (next != never) {
				t.Fatalf("after %q, the mask is wrong about %q", text, tokens[id])
			}
		}
		token := allowed[random.IntN(len(allowed))]
		if token == end {
			return text, true
		}
		if text += string(tokens[token]); m.Add(token) != nil {
			t.Fatalf("%q was allowed, and is refused", text)
		}
	}
	return text, false
}

func TestSchemas(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range schemas {
		g, validate := compile(t, c.schema), validator(c.schema)
		for _, text := range slices.Concat(c.has, c.hasNot) {
			if want := slices.Contains(c.has, text); g.has(text) != want {
				t.Errorf("%s: that it has %q should be %v", c.schema, text, want)
			}
		}
		ended := 0
		for range 20 {
			if text, whole := sample(t, g, random); whole {
				if ended++; validate(text) != nil {
					t.Errorf("%s: %q: %v", c.schema, text, validate(text))
				}
			}
		}
		if ended < 5 {
			t.Errorf("%s: only %d answers ended", c.schema, ended)
		}
	}
}

func TestLookaheads(t *testing.T) {
	g := compile(t, `{"type": "string", "pattern": "^(?!\\.)(?!.*\\.\\.)(?=.*(b|\\)))[ab.]+$"}`)
	for text, want := range map[string]bool{`"a.b"`: true, `".b"`: false, `"a..b"`: false, `"a"`: false} {
		if g.has(text) != want {
			t.Errorf("that it has %s should be %v", text, want)
		}
	}
}

func TestBoundsAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	number := func() (string, *big.Rat) {
		text := fmt.Sprintf("%.*f", random.IntN(3), float64(random.IntN(45)-22)*math.Pow(10, float64(random.IntN(3)-2))*5)
		x, _ := new(big.Rat).SetString(text)
		return text, x
	}
	for range 40 {
		bound, limit := number()
		for keyword, signs := range map[string][]int{"minimum": {0, 1}, "exclusiveMinimum": {1}, "maximum": {-1, 0}, "exclusiveMaximum": {-1}} {
			g := compile(t, fmt.Sprintf(`{"type": "number", %q: %s}`, keyword, bound))
			m := g.NewMatcher(nil)
			for i := range 20 {
				text, x := number()
				if i == 0 {
					text, x = bound, limit
				}
				if want := slices.Contains(signs, x.Cmp(limit)) && (x.Sign() != 0 || text[0] != '-'); m.matches(g.start, text) != want {
					t.Errorf("that %s %s has %s should be %v", keyword, bound, text, want)
				}
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type": "object",}`:               "expected JSON: at byte",
		``:                                  "expected JSON",
		`[]`:                                "should be an object",
		`{"properties": {"a": {"if": {}}}}`: `"if" in "#/properties/a" is a keyword that is not supported`,
		`{"uniqueItems": true}`:             `"uniqueItems"`,
		`{"not": {"type": "null"}}`:         `"not"`,
		`{"format": "iri"}`:                 `"format" in "#" is "iri"`,
		`{"pattern": "(a)\\1"}`:             `"pattern"`,
		`{"pattern": "a\\b"}`:               `\b`,
		`{"multipleOf": 0.1}`:               `"multipleOf"`,
		`{"minLength": -1}`:                 `"minLength"`,
		`{"type": "int"}`:                   `"type"`,
		`{"oneOf": [{"type": "number"}, {"type": "integer"}]}`:             `"oneOf"`,
		`{"$ref": "other.json"}`:                                           "into the schema itself",
		`{"$ref": "#/$defs/a"}`:                                            "which the schema lacks",
		`{"type": "string", "pattern": "^a{3}$", "maxLength": 2}`:          "no value satisfies it",
		`{"type": "integer", "minimum": 0.2, "maximum": 0.8}`:              "no value satisfies it",
		`{"type": "string", "pattern": "^a+$", "minLength": 1e9}`:          "too intricate",
		strings.Repeat(`{"items":`, 200) + "{}" + strings.Repeat("}", 200): "nests more than",
	} {
		if _, err := Compile([]byte(schema)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", schema, err, want)
		}
	}
}

func FuzzSchema(f *testing.F) {
	for _, c := range schemas {
		f.Add(c.schema, uint64(0))
	}
	f.Fuzz(func(t *testing.T, schema string, seed uint64) {
		g, err := Compile([]byte(schema))
		if err != nil {
			return
		}
		text, whole := sample(t, g, rand.New(rand.NewPCG(seed, 0)))
		if validate := validator(schema); whole && validate != nil && validate(text) != nil {
			t.Errorf("%q: %v", text, validate(text))
		}
	})
}

// BenchmarkMask times the worst case, in which every step is in a new state that allows nearly all of 150,000 tokens.
func BenchmarkMask(b *testing.B) {
	random, words := rand.New(rand.NewPCG(5, 6)), slices.Clone(tokens)
	for len(words) < 150_000 {
		word := slices.Clone(words[random.IntN(len(words))])
		for range 1 + random.IntN(3) {
			word = append(word, byte('a'+random.IntN(26)))
		}
		words = append(words, word)
	}
	vocabulary, logits := NewVocabulary(words), make([]float32, len(words))
	for name, schema := range map[string]string{"counted": `{"type": "string", "maxLength": 1000000}`, "free": `{"type": "string"}`} {
		b.Run(name, func(b *testing.B) {
			m := compile(b, schema).NewMatcher(vocabulary)
			for err := m.Add('"'); b.Loop(); err = m.Mask(logits, nil) {
				if err != nil || m.AddText([]byte("word")) != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

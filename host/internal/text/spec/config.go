package spec

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// config is tokenizer_config.json, with what older checkpoints keep in other files.
type config struct {
	Class          string             `json:"tokenizer_class"`
	MaxLength      *float64           `json:"model_max_length"`
	MaxLen         *float64           `json:"max_len"`
	TruncationSide string             `json:"truncation_side"`
	InputNames     []string           `json:"model_input_names"`
	PlainSpecials  bool               `json:"split_special_tokens"`
	Added          map[int]namedToken `json:"added_tokens_decoder"`

	Lowercase       *bool `json:"do_lower_case"`
	SplitChinese    *bool `json:"tokenize_chinese_chars"`
	StripAccents    *bool `json:"strip_accents"`
	AddPrefixSpace  *bool `json:"add_prefix_space"`
	TrimOffsets     *bool `json:"trim_offsets"`
	AddBOS          bool  `json:"add_bos_token"`
	AddEOS          bool  `json:"add_eos_token"`
	Legacy          bool  `json:"legacy"`
	ExtraIDs        *int  `json:"extra_ids"`
	FixMistralRegex bool  `json:"fix_mistral_regex"`

	class       string                // a key of classes, another name, or "" if no file gives one
	classSource string                // the key and the value that gave the class
	named       map[string]namedToken // by role, such as cls_token; an empty one has been switched off
	extra       []namedToken          // special tokens that have no role
	oldAdded    map[string]int        // added_tokens.json
}

// namedToken is a token in a config: a string, or an object with flags.
type namedToken struct {
	AddedToken
	bare bool // it was a string
	// normalized is nil if the key is absent. Only a token that is not special then takes true.
	normalized *bool
}

func (n *namedToken) UnmarshalJSON(content []byte) error {
	if n.bare = jsontext.Value(content).Kind() != '{'; n.bare {
		return unmarshal(content, &n.Content)
	}
	var given struct {
		Normalized *bool `json:"normalized"`
	}
	err := cmp.Or(unmarshal(content, &n.AddedToken), unmarshal(content, &given))
	n.normalized = given.Normalized
	return err
}

// roles are in the order in which transformers gives ids to those that have none.
var roles = []string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}

func readConfig(fsys fs.FS) (*config, error) {
	c := &config{named: map[string]namedToken{}}
	_, err := read(fsys, "tokenizer_config.json", func(content []byte) error {
		return cmp.Or(unmarshal(content, c), c.parseSpecials(content), c.check())
	})
	if err == nil && c.Added == nil {
		if _, err = read(fsys, "special_tokens_map.json", c.parseSpecials); err == nil {
			_, err = readJSON(fsys, "added_tokens.json", &c.oldAdded)
		}
	}
	var model struct {
		Type  string `json:"model_type"`
		Class string `json:"tokenizer_class"`
	}
	if err == nil && c.Class == "" {
		_, err = readJSON(fsys, "config.json", &model)
	}
	if name := cmp.Or(c.Class, model.Class); name != "" {
		c.class, c.classSource = className(name), fmt.Sprintf("the tokenizer_class %q", name)
	} else if model.Type != "" {
		c.class, c.classSource = cmp.Or(classOfModel[model.Type], generic), fmt.Sprintf("the model_type %q", model.Type)
	}
	return c, err
}

func (c *config) check() error {
	switch {
	case c.FixMistralRegex:
		return errors.New("fix_mistral_regex is not supported")
	case !slices.Contains([]string{"", "left", "right"}, c.TruncationSide):
		return fmt.Errorf("truncation_side is %q, not left or right", c.TruncationSide)
	case Or(c.ExtraIDs, 0) > math.MaxUint16:
		return fmt.Errorf("extra_ids is %d, and the limit is %d", *c.ExtraIDs, math.MaxUint16)
	}
	return nil
}

// parseSpecials reads the keys that name special tokens.
func (c *config) parseSpecials(content []byte) error {
	var keys map[string]jsontext.Value
	if err := unmarshal(content, &keys); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		var err error
		switch value := keys[key]; {
		case key == "extra_special_tokens" && value.Kind() == '{':
			err = unmarshal(value, &c.named)
		case key == "extra_special_tokens", key == "additional_special_tokens":
			var list []namedToken
			err = unmarshal(value, &list)
			c.extra = append(c.extra, list...)
		case slices.Contains(roles, key), strings.HasSuffix(key, "_token") && value.Kind() == '"':
			var token namedToken
			err = unmarshal(value, &token)
			c.named[key] = token
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// token returns the piece that has a role, or "".
func (c *config) token(role string) string {
	if token, ok := c.named[role]; ok {
		return token.Content
	}
	return classes[c.class].tokens[role]
}

// addTokens adds the config's tokens to those of tokenizer.json. Of two with the same content,
// the later one counts.
func (c *config) addTokens(t *Tokenizer, class tokenizerClass) {
	var specials []namedToken
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(c.named)), func(role string) bool { return slices.Contains(roles, role) })
	for _, role := range slices.Concat(roles, others) {
		token, ok := c.named[role]
		if !ok {
			token = namedToken{AddedToken: AddedToken{Content: class.tokens[role]}, bare: true}
		}
		token.StripLeft = token.StripLeft || token.bare && role == "mask_token" && class.maskTakesSpace
		specials = append(specials, token)
	}
	specials = append(specials, c.extra...)
	isSpecial := map[string]bool{}
	for _, token := range specials {
		isSpecial[token.Content] = true
	}

	var added []AddedToken
	for _, content := range slices.Sorted(maps.Keys(c.oldAdded)) {
		added = append(added, AddedToken{ID: c.oldAdded[content], Content: content, Normalized: !isSpecial[content]})
	}
	added = append(added, t.Added...)
	for id, token := range c.Added {
		token.ID, token.Normalized = id, Or(token.normalized, !token.Special)
		added = append(added, token.AddedToken)
	}
	slices.SortStableFunc(added, func(a, b AddedToken) int { return cmp.Compare(a.ID, b.ID) })

	present := map[string]bool{}
	for i, token := range added {
		present[token.Content] = true
		added[i].Special = token.Special || isSpecial[token.Content]
	}
	for _, token := range specials {
		if !present[token.Content] {
			present[token.Content], token.Special = true, true
			added = append(added, token.AddedToken)
		}
	}
	t.Added = added
}

func (c *config) settings() Settings {
	s := Settings{TruncatesLeft: c.TruncationSide == "left", PlainSpecials: c.PlainSpecials, Roles: map[string]string{}}
	for _, role := range slices.AppendSeq(slices.Clone(roles), maps.Keys(c.named)) {
		if piece := c.token(role); piece != "" {
			s.Roles[role] = piece
		}
	}
	// A tokenizer that has no limit is saved with 1e30.
	if length := Or(cmp.Or(c.MaxLength, c.MaxLen), 0); length > 0 && length < math.MaxInt32 {
		s.MaxLength = int(length)
	}
	if c.InputNames != nil {
		s.NoTypes = !slices.Contains(c.InputNames, "token_type_ids")
	} else {
		s.NoTypes = c.class != "" && !givesTypes[c.class]
	}
	return s
}

package spec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Load reads the tokenizer in a checkpoint's folder, as transformers' AutoTokenizer does.
func Load(fsys fs.FS) (*Tokenizer, error) {
	c, err := readConfig(fsys)
	if err != nil {
		return nil, err
	}
	var t *Tokenizer
	found, err := read(fsys, "tokenizer.json", func(content []byte) (err error) {
		t, err = Parse(content)
		return err
	})
	if err != nil {
		return nil, err
	}
	class := classes[c.class]
	switch {
	case !found:
		if t, class, err = fromVocabulary(fsys, c); err != nil {
			return nil, err
		}
	case pythonOnly[c.class]:
		return nil, fmt.Errorf("the tokenizer_class %sTokenizer is not supported: it splits words with Python code", c.class)
	case class.replaces(t):
		for i := range t.Model.Vocabulary.Entries {
			entry := &t.Model.Vocabulary.Entries[i]
			entry.Score = entry.exact
		}
		class.build(t, c)
	default:
		class = tokenizerClass{} // its default tokens may not be in this vocabulary
		for i := range t.PreTokenizer {
			if s := &t.PreTokenizer[i]; s.Type == "ByteLevel" && c.class != "" && c.class != generic {
				s.AddPrefixSpace = cmp.Or(c.AddPrefixSpace, s.AddPrefixSpace)
			}
		}
	}
	c.addTokens(t, class)
	t.Settings = c.settings()
	return t, nil
}

// noTokenizer is an fs.ErrNotExist that reads as one sentence.
type noTokenizer string

func (e noTokenizer) Error() string { return "no tokenizer: " + string(e) }
func (noTokenizer) Unwrap() error   { return fs.ErrNotExist }

// fromVocabulary builds the tokenizer of a folder that has no tokenizer.json.
func fromVocabulary(fsys fs.FS, c *config) (*Tokenizer, tokenizerClass, error) {
	candidates := []string{c.class}
	if c.class == "" {
		candidates = []string{"Bert", "GPT2", "T5", "XLMRoberta", "Llama"} // each has a file of another name
	}
	var files []string
	for _, name := range candidates {
		class, ok := classes[name]
		if !ok {
			return nil, class, noTokenizer(fmt.Sprintf("there is no tokenizer.json, and %s needs one", c.classSource))
		}
		t := &Tokenizer{Model: Model{Type: class.model}}
		found, err := readVocabulary(fsys, t, c, class)
		if err != nil {
			return nil, class, err
		}
		if found {
			c.class = name
			class.build(t, c)
			return t, class, nil
		}
		files = append(files, class.file)
	}
	return nil, tokenizerClass{}, noTokenizer("there is no tokenizer.json, and no " + strings.Join(files, " or "))
}

func readVocabulary(fsys fs.FS, t *Tokenizer, c *config, class tokenizerClass) (found bool, err error) {
	m := &t.Model
	switch class.file {
	case "vocab.txt":
		return readLines(fsys, class.file, func(line string) error {
			m.Vocabulary.add(strings.TrimRightFunc(line, unicode.IsSpace), 0)
			return nil
		})
	case "vocab.json":
		if found, err = readJSON(fsys, class.file, &m.Vocabulary); !found || err != nil {
			return found, err
		}
		found, err = readLines(fsys, "merges.txt", func(line string) error {
			if line == "" || strings.HasPrefix(line, "#version") {
				return nil
			}
			m.Merges = append(m.Merges, Merge{})
			return m.Merges[len(m.Merges)-1].parse(line)
		})
		if !found && err == nil {
			err = noTokenizer("vocab.json has no merges.txt beside it")
		}
		return found, err
	}
	return read(fsys, class.file, func(content []byte) error { return fromSentencePiece(t, content, c, class) })
}

// read gives a file to parse, if it exists, and names the file in any error.
func read(fsys fs.FS, name string, parse func([]byte) error) (found bool, err error) {
	content, err := fs.ReadFile(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if bytes.HasPrefix(content, []byte("version https://git-lfs")) {
		return true, fmt.Errorf("%s is only a pointer: run `git lfs pull`", name)
	}
	if err := parse(content); err != nil {
		return true, fmt.Errorf("%s: %w", name, err)
	}
	return true, nil
}

func readJSON(fsys fs.FS, name string, v any) (found bool, err error) {
	return read(fsys, name, func(content []byte) error { return unmarshal(content, v) })
}

func readLines(fsys fs.FS, name string, parse func(line string) error) (found bool, err error) {
	return read(fsys, name, func(content []byte) error {
		if !utf8.Valid(content) {
			return errors.New("the text is not UTF-8")
		}
		number := 0
		for line := range strings.Lines(string(bytes.TrimPrefix(content, byteOrderMark))) {
			number++
			if err := parse(strings.TrimRight(line, "\r\n")); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		}
		return nil
	})
}

package host

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

func readConfigText(t *testing.T, text string) (c Config, dir string, err error) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "mes modèles")
	path := filepath.Join(dir, "config.toml")
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	c, err = ReadConfig(path)
	return c, dir, err
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestReadConfigAsPeopleSaveIt(t *testing.T) {
	const text = `default = "both"
limits.memory = "1.5GiB"
devices.a = { plugin = "bin/a", threads = 2, options = { Tier = "avx2" } }
devices.b.plugin = "on-path"
[models.near]
path = "é 1.onnx"
priority = "high"
sample = { Threads = [1, 2] }
[models.home]
path = "~/m.onnx"
[models.hub]
path = "hf://org/repo/m.onnx"
[plans.both]
jobs = [{ model = "near", in = { X = "y" } }, { model = "../m.onnx" }, { model = "typo" }]
`
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for name, saved := range map[string]string{
		"plain":        text,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16LE":     inUTF16("\ufeff"+text, binary.LittleEndian),
		"UTF-16BE":     inUTF16("\ufeff"+text, binary.BigEndian),
	} {
		got, dir, err := readConfigText(t, saved)
		want := Config{
			Default: "both",
			Limits:  Limits{Memory: 3 << 29},
			Devices: map[string]DeviceConfig{
				"a": {Plugin: filepath.Join(dir, "bin", "a"), Threads: 2, Options: map[string]string{"Tier": "avx2"}},
				"b": {Plugin: "on-path"},
			},
			Models: map[string]ModelConfig{
				"near": {Path: filepath.Join(dir, "é 1.onnx"), Priority: High, Sample: map[string]any{"Threads": []any{int64(1), int64(2)}}},
				"home": {Path: filepath.Join(home, "m.onnx")},
				"hub":  {Path: "hf://org/repo/m.onnx"},
			},
			Plans: map[string]PlanConfig{"both": {Jobs: []JobConfig{
				{Model: "near", In: map[string]string{"X": "y"}}, {Model: filepath.Join(dir, "..", "m.onnx")}, {Model: "typo"},
			}}},
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v\nwant %+v", name, got, err, want)
		}
	}
}

func TestReadConfigNamesTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		"\n[devices.cpu]\ntreads = 2":                         `config.toml:3: unknown key devices.cpu.treads: did you mean "threads"?`,
		"[devices.cpu]\nThreads = 2":                          `config.toml:2: unknown key devices.cpu.Threads: did you mean "threads"?`,
		"\n\n[model.a]\npath = 'a'":                           `config.toml:3: unknown key model: did you mean "models"?`,
		"[plans.p]\njobs = [\n{model = 'a'},\n{modal = 'b'}]": `config.toml:4: unknown key plans.p.jobs.modal: did you mean "model"?`,
		"[[plans.p.jobs]]\nmodel = 'a'\nout_ = {}":            `config.toml:3: unknown key plans.p.jobs.out_: did you mean "out"?`,
		"Logger = 1":                              `config.toml:1: unknown key Logger: the nearest is`,
		"[devices.cpu]\nthreads = '2'":            `config.toml:2: devices.cpu.threads: expected an integer, got a string`,
		"models = 'a.onnx'":                       `config.toml:1: models: expected a table, got a string`,
		"[[models]]\npath = 'a'":                  `config.toml:1: models: expected a table, got an array`,
		"devices.cpu.options = 3":                 `config.toml:1: devices.cpu.options: expected a table, got an integer`,
		"[limits]\nmemory = '4 gigs'":             `config.toml:2: limits.memory: expected a size such as`,
		"limits.memory = -1":                      `config.toml:1: limits.memory: expected a size such as`,
		"limits.memory = 4":                       `config.toml: limits.memory: expected 0 for no limit`,
		"limits.memory = 4GiB":                    `config.toml:1: `,
		"models.a.priority = 'urgent'":            `config.toml:1: models.a.priority: expected the priority`,
		`models.a.path = "C:\Users\a.onnx"`:       `single quotes`,
		"\n# caf\xe9":                             `config.toml: line 2 is not UTF-8`,
		"plans.p.jobs = [{model=1},\n{model=''}]": `config.toml: plans.p.jobs.model: expected a string, got an integer`,
	} {
		if _, _, err := readConfigText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	if _, err := ReadConfig(filepath.Join(t.TempDir(), "none.toml")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: got %v", err)
	}
}

func TestSizeAsInteger(t *testing.T) {
	if c, _, err := readConfigText(t, "limits.memory = 1_000_000"); err != nil || c.Limits.Memory != 1e6 {
		t.Errorf("got %d, %v", c.Limits.Memory, err)
	}
}

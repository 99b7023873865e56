package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// inputSet gathers a model's inputs from the command line or the config.
type inputSet struct {
	ports  []host.Port
	values tensor.Map
}

// addArgument takes the value of one -i flag. Names and files may both hold an
// equals sign, so the model's names decide.
func (in inputSet) addArgument(argument string) error {
	for _, port := range in.ports {
		if text, ok := strings.CutPrefix(argument, port.Name+"="); ok {
			return in.add(port.Name, func(port host.Port) (tensor.Value, error) { return parseValue(text, port) })
		}
	}
	if name, _, named := strings.Cut(argument, "="); named && !exists(argument) {
		return in.unknown(name)
	}
	return in.addFile(argument)
}

func (in inputSet) addFile(path string) error {
	content, err := readFile(path)
	if err != nil {
		return err
	}
	switch content := content.(type) {
	case tensor.Map:
		err = in.addArchive(content)
	case map[string]any:
		err = in.addLiterals(content)
	default:
		lone := in.lonePort()
		if lone == nil {
			return usagef("%s holds one value: write -i NAME=FILE, since the model takes %s", path, listPorts(in.ports))
		}
		err = in.add(lone.Name, func(port host.Port) (tensor.Value, error) { return valueFor(content, port) })
	}
	return labelled(path, err)
}

func (in inputSet) addArchive(arrays tensor.Map) error {
	for _, key := range slices.Sorted(maps.Keys(arrays)) {
		name := key
		// numpy.savez gives this key to an array that has no name.
		if lone := in.lonePort(); key == "arr_0" && len(arrays) == 1 && lone != nil {
			name = lone.Name
		}
		if err := in.add(name, func(port host.Port) (tensor.Value, error) { return valueFor(arrays[key], port) }); err != nil {
			return err
		}
	}
	return nil
}

// addLiterals takes values as TOML or JSON decodes them.
func (in inputSet) addLiterals(literals map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(literals)) {
		if err := in.add(name, func(port host.Port) (tensor.Value, error) { return fromLiteral(literals[name], port) }); err != nil {
			return err
		}
	}
	return nil
}

func (in inputSet) add(name string, read func(host.Port) (tensor.Value, error)) error {
	i := slices.IndexFunc(in.ports, func(port host.Port) bool { return port.Name == name })
	if i < 0 {
		return in.unknown(name)
	}
	if _, given := in.values[name]; given {
		return usagef("input %q is given twice", name)
	}
	value, err := read(in.ports[i])
	if err != nil {
		return fmt.Errorf("input %q: %w", name, err)
	}
	in.values[name] = value
	return nil
}

// lonePort returns the model's only input, or its only required one, or nil.
func (in inputSet) lonePort() *host.Port {
	candidates := in.ports
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(port host.Port) bool { return port.Optional })
	}
	if len(candidates) != 1 {
		return nil
	}
	return &candidates[0]
}

func (in inputSet) unknown(name string) error {
	return fmt.Errorf("there is no input %q: the model takes %s", name, listPorts(in.ports))
}

// complete reports all the missing inputs at once.
func (in inputSet) complete() error {
	missing := slices.DeleteFunc(slices.Clone(in.ports), func(port host.Port) bool {
		_, given := in.values[port.Name]
		return given || port.Optional
	})
	if len(missing) > 0 {
		return fmt.Errorf("missing input %s: give -i FILE.npz or -i NAME=VALUE", listPorts(missing))
	}
	return nil
}

func listPorts(ports []host.Port) string {
	if len(ports) == 0 {
		return "none"
	}
	var items []string
	for _, port := range ports {
		items = append(items, fmt.Sprintf("%q %s", port.Name, port.Type))
	}
	return strings.Join(items, ", ")
}

var (
	// Text such as "[CLS] a" starts like JSON, but is not.
	startsJSONStrings = regexp.MustCompile(`^\s*\[[\s\[]*["\]]`)
	startsJSONFile    = regexp.MustCompile(`^\s*[\[{]`)
	startsJSON        = regexp.MustCompile(`^\s*(\[|$|(-?\d[\d.eE+-]*|true|false|null)\s*$)`)
)

// parseValue reads the VALUE of NAME=VALUE.
func parseValue(text string, port host.Port) (tensor.Value, error) {
	isJSON := startsJSON.MatchString(text)
	if port.DType == tensor.String {
		isJSON = startsJSONStrings.MatchString(text)
		if !isJSON && !slices.Contains(slices.Concat(binaryExtensions, textExtensions), extension(text)) {
			return fromLiteral(text, port)
		}
	}
	if isJSON {
		literal, err := parseJSON(text)
		if err != nil {
			return nil, err
		}
		return fromLiteral(literal, port)
	}
	content, err := readFile(text)
	if errors.Is(err, fs.ErrNotExist) && port.DType == tensor.String {
		return nil, fmt.Errorf("%w; if that is the text itself, write [%q]", err, text)
	} else if err != nil {
		return nil, err
	}
	value, err := valueFor(content, port)
	return value, labelled(text, err)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

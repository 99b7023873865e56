package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/datafile"
	"github.com/tenon-runtime/tenon/host/internal/format/literal"
	"github.com/tenon-runtime/tenon/host/internal/format/table"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// The inputs of checkpoints that are not just a text for each row.
const (
	// textInput is the one that --columns and --header are for, where there are several.
	textInput = "text"
	// imageInput and audioInput have the bytes of a file in each string.
	imageInput, audioInput = "image", "audio"
	// labelsInput goes whole to every run.
	labelsInput = "labels"
	// A language model takes one of these. The last is the only input that has no strings.
	promptInput, messagesInput, idsInput = "prompt", "messages", "prompt_ids"
)

var media = map[string]*datafile.Media{imageInput: datafile.Pictures, audioInput: datafile.Recordings}

// takesLists reports whether a model is a checkpoint whose inputs are all lists of strings. A
// config can replace the first stage with one that takes something else.
func (f *inputFlags) takesLists(model *host.Model) bool {
	givesIDs := slices.ContainsFunc(f.arguments, func(argument string) bool { return strings.HasPrefix(argument, idsInput+"=") })
	return model.Task() != nil && !givesIDs && !slices.ContainsFunc(listPorts(model), func(port datafile.Port) bool {
		return port.DType != tensor.String || len(port.Shape) != 1
	})
}

func listPorts(model *host.Model) []datafile.Port {
	return slices.DeleteFunc(filePorts(model.Inputs()), func(port datafile.Port) bool { return port.Name == idsInput && port.Optional })
}

// lists are a checkpoint's inputs by name.
type lists map[string]*datafile.List

func (l lists) close() {
	for _, list := range l {
		list.Close()
	}
}

// listOpener opens a checkpoint's inputs from the flags.
type listOpener struct {
	lists
	ports []datafile.Port
	// unused has --columns and --header, until a file takes them.
	unused datafile.TextOptions
	// pipe is the last one that was opened, if any.
	pipe os.FileInfo
}

// openLists fills a target's lists from the flags or, if they give none, from its sample.
func (f *inputFlags) openLists(t *target, sample map[string]any) error {
	o := listOpener{lists: t.lists, ports: listPorts(t.model)}
	header, columns, err := f.tableFlags()
	if err != nil {
		return err
	}
	if len(columns) > 1 {
		return usagef("expected one name in --columns, that of the texts, got %q", columns)
	}
	o.unused = datafile.TextOptions{Column: strings.Join(columns, ""), Header: header}
	if len(f.arguments) == 0 {
		if err := o.addSample(sample); err != nil {
			return fmt.Errorf("the sample of %q: %w", t.name, err)
		}
	}
	err = f.each(o.ports, o.addValue, o.addFile)
	if err == nil && len(o.lists) == 0 && f.makesUp {
		err = o.makeUp()
	}
	if err != nil {
		return err
	}
	return o.check()
}

func (o *listOpener) add(port datafile.Port, open func() (*datafile.List, error)) error {
	if o.lists[port.Name] != nil {
		return usagef("input %q is given twice", port.Name)
	}
	list, err := open()
	if err != nil {
		return fmt.Errorf("input %q: %w", port.Name, err)
	}
	o.lists[port.Name] = list
	return nil
}

// addValue takes the VALUE of NAME=VALUE: JSON, a file, or text.
func (o *listOpener) addValue(port datafile.Port, value string) error {
	return o.add(port, func() (*datafile.List, error) {
		if startsJSONStrings.MatchString(value) {
			parsed, err := literal.ParseJSON(value)
			if err != nil {
				return nil, err
			}
			return literalList(parsed, port)
		}
		if kind := media[port.Name]; kind != nil {
			return kind.List(value)
		}
		switch isFile, err := namesFile(value); {
		case err != nil:
			return nil, err
		case isFile, datafile.LooksLikePath(value):
			list, err := o.openTexts(value, port, false)
			return list, orText(err, value)
		case port.Name == labelsInput:
			return splitLabels(value, port)
		}
		return datafile.Literals(value, port)
	})
}

// addFile gives a file to each input that nothing else gives, except the labels.
func (o *listOpener) addFile(path string) error {
	isPictures := datafile.Pictures.IsAt(path)
	ports := slices.DeleteFunc(slices.Clone(o.ports), func(port datafile.Port) bool {
		return o.lists[port.Name] != nil || port.Name == labelsInput || port.Name == messagesInput || port.Optional && isPictures != (port.Name == imageInput)
	})
	if len(ports) == 0 {
		return usagef("no input is left for %s: the model takes %s", path, datafile.ListPorts(o.ports))
	}
	for _, port := range ports {
		err := o.add(port, func() (*datafile.List, error) {
			if kind := media[port.Name]; kind != nil {
				return kind.List(path)
			}
			return o.openTexts(path, port, len(ports) > 1)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *listOpener) openTexts(path string, port datafile.Port, shared bool) (*datafile.List, error) {
	if info := datafile.Stat(path); info != nil && (path == datafile.Stdin || !info.Mode().IsRegular()) {
		if os.SameFile(info, o.pipe) {
			return nil, usagef("%s can be read only once, and another input takes it: save it as a file, or give the others with -i NAME=VALUE", path)
		}
		o.pipe = info
	}
	if port.Name == messagesInput {
		return datafile.Conversations(path)
	}
	var options datafile.TextOptions
	if port.Name == textInput || port.Name == promptInput || len(o.ports) == 1 {
		options, o.unused = o.unused, options
	}
	options.Shared = shared
	return datafile.Texts(path, port, options)
}

func splitLabels(value string, port datafile.Port) (*datafile.List, error) {
	var labels []any
	for label := range strings.SplitSeq(value, ",") {
		if label = strings.TrimSpace(label); label == "" {
			return nil, fmt.Errorf("expected labels with a comma between each two, got %q", value)
		}
		labels = append(labels, label)
	}
	return datafile.Literals(labels, port)
}

// literalList takes the strings for media as paths.
func literalList(value any, port datafile.Port) (*datafile.List, error) {
	list, err := datafile.Literals(value, port)
	if err != nil || media[port.Name] == nil {
		return list, err
	}
	var paths []string
	for row := range list.Rows {
		paths = append(paths, row.Text)
	}
	return media[port.Name].List(paths...)
}

func (o *listOpener) addSample(sample map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(sample)) {
		i := slices.IndexFunc(o.ports, func(port datafile.Port) bool { return port.Name == name })
		if i < 0 {
			return datafile.NoInput(name, o.ports)
		}
		if err := o.add(o.ports[i], func() (*datafile.List, error) { return literalList(sample[name], o.ports[i]) }); err != nil {
			return err
		}
	}
	return nil
}

var madeUpTexts = map[string]any{
	"query": "Where?", "question": "Where?",
	labelsInput: []any{"travel", "science", "sport"},
}

// makeUp gives one short sentence, or one blank file, to a command that only measures.
func (o *listOpener) makeUp() error {
	for i, port := range o.ports {
		if port.Optional && i > 0 {
			continue
		}
		value := cmp.Or[any](madeUpTexts[port.Name], "The river ends in the sea.")
		if kind := media[port.Name]; kind != nil {
			value = kind.Blank()
		}
		if err := o.add(port, func() (*datafile.List, error) { return datafile.Literals(value, port) }); err != nil {
			return err
		}
	}
	return nil
}

// inputForms shows how each input is given, if not as TEXT.
var inputForms = map[string]string{
	imageInput: "FILE_OR_FOLDER", audioInput: "FILE_OR_FOLDER", labelsInput: "A,B,C", textInput: "TEXT_OR_FILE", messagesInput: "JSON_OR_FILE",
}

// check reports all the missing inputs at once, and a flag for tables that nothing used.
func (o *listOpener) check() error {
	var missing []string
	joint := " and "
	for _, port := range o.ports {
		if o.lists[port.Name] == nil && (!port.Optional || len(o.lists) == 0) {
			missing = append(missing, fmt.Sprintf("-i %s=%s", port.Name, cmp.Or(inputForms[port.Name], "TEXT")))
			if port.Optional {
				joint = " or "
			}
		}
	}
	switch {
	case missing != nil:
		return fmt.Errorf("missing input: give %s", strings.Join(missing, joint))
	case o.unused.Column != "" || o.unused.Header != table.Detect:
		return usagef("--columns and --header have no effect, since no text is from a table")
	}
	return nil
}

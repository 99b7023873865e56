package triton

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tenon-runtime/tenon/host/internal/format/textfile"
	"github.com/tenon-runtime/tenon/host/serve/internal/triton/configpb"
)

const (
	configFile       = "config.pbtxt"
	ensemblePlatform = "ensemble"
	// maxText bounds config.pbtxt and a file of labels.
	maxText = 16 << 20
)

// readConfig returns nil if the folder has no config.pbtxt.
func readConfig(folder string) (*configpb.Config, error) {
	path := filepath.Join(folder, configFile)
	text, err := textfile.ReadFile(path, maxText)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	c := &configpb.Config{}
	if err = prototext.Unmarshal([]byte(text), c); err == nil {
		err = check(c)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// check refuses every field that would change an answer and that Tenon cannot follow.
func check(c *configpb.Config) error {
	switch {
	case !slices.Contains([]string{"", "onnxruntime_onnx", ensemblePlatform}, c.GetPlatform()):
		return fmt.Errorf("platform %q is not supported: Tenon runs ONNX models", c.GetPlatform())
	case !slices.Contains([]string{"", "onnxruntime"}, c.GetBackend()):
		return fmt.Errorf("backend %q is not supported: Tenon runs ONNX models", c.GetBackend())
	case c.GetMaxBatchSize() < 0:
		return fmt.Errorf("expected a max_batch_size of 0 or more, got %d", c.GetMaxBatchSize())
	}
	err := cmp.Or(
		checkLocal("default_model_filename", c.GetDefaultModelFilename()),
		refuse(c, "runtime", "cc_model_filenames", "sequence_batching", "batch_input", "batch_output"),
		checkEnsemble(c),
		within("model_transaction_policy", refuse(c.GetModelTransactionPolicy(), "decoupled")),
		within("model_operations", refuse(c.GetModelOperations(), "op_library_filename")),
		within("model_repository_agents", refuse(c.GetModelRepositoryAgents(), "agents")),
	)
	for _, in := range c.GetInput() {
		refused := refuse(in, "is_shape_tensor", "allow_ragged_batch", "is_non_linear_format_io")
		err = cmp.Or(err, within(fmt.Sprintf("input %q", in.GetName()), refused))
	}
	for _, out := range c.GetOutput() {
		refused := cmp.Or(refuse(out, "is_shape_tensor", "is_non_linear_format_io"), checkLocal("label_filename", out.GetLabelFilename()))
		err = cmp.Or(err, within(fmt.Sprintf("output %q", out.GetName()), refused))
	}
	return err
}

// Ignored names the fields of config.pbtxt that are set, and that only tune Triton.
func (f *Folder) Ignored() []string {
	return slices.Concat(
		present(f.config, "instance_group", "optimization", "parameters", "model_warmup", "response_cache", "metric_tags", "model_metrics"),
		present(f.config.GetDynamicBatching(), "preferred_batch_size", "preserve_ordering", "priority_levels", "default_priority_level",
			"default_queue_policy", "priority_queue_policy"),
	)
}

// present returns those of the named fields that are set in m.
func present(m proto.Message, fields ...string) []string {
	message := m.ProtoReflect()
	return slices.DeleteFunc(fields, func(name string) bool {
		return !message.Has(message.Descriptor().Fields().ByName(protoreflect.Name(name)))
	})
}

func refuse(m proto.Message, fields ...string) error {
	if set := present(m, fields...); len(set) > 0 {
		return fmt.Errorf("%s is not supported", set[0])
	}
	return nil
}

// checkLocal keeps a config from naming files outside its repository.
func checkLocal(field, path string) error {
	if path != "" && !filepath.IsLocal(path) {
		return fmt.Errorf("expected %s to stay inside its folder, got %q", field, path)
	}
	return nil
}

// within says which part of the config an error, if there is one, is about.
func within(part string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", part, err)
}

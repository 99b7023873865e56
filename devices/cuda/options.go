package cuda

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/cublas"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
	"github.com/tenon-runtime/tenon/internal/storage"
)

type options struct {
	gpu             int
	precision       kernels.Precision
	library, graphs bool
	memory          share
}

// share is a number of bytes, or else a percentage.
type share struct{ bytes, percent int }

func (s share) of(whole int) int { return s.bytes + whole*s.percent/100 }

func parseShare(text string) (s share, err error) {
	if digits, ok := strings.CutSuffix(text, "%"); ok {
		s.percent, err = strconv.Atoi(digits)
	} else {
		var bytes int64
		bytes, err = storage.ParseSize(text)
		s.bytes = int(bytes)
	}
	if err != nil || s.bytes+s.percent <= 0 || s.percent > 100 {
		return s, fmt.Errorf(`expected a size such as "4GiB", or a share of what is free from "1%%" to "100%%", got %q`, text)
	}
	return s, nil
}

var (
	precisions = map[string]kernels.Precision{"float32": kernels.Float32, "tf32": kernels.TF32, "float16": kernels.Float16}
	computeFor = map[kernels.Precision]cublas.Compute{kernels.Float32: cublas.Float32, kernels.TF32: cublas.TF32, kernels.Float16: cublas.Float16}
	switches   = map[string]bool{"true": true, "false": false}
)

func parseOptions(given map[string]string) (options, error) {
	o := options{precision: kernels.Float32, library: true, graphs: true, memory: share{percent: 90}}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		var err error
		switch value := given[name]; name {
		case "gpu":
			if o.gpu, err = strconv.Atoi(value); err != nil || o.gpu < 0 {
				err = fmt.Errorf("expected a number from 0 up, got %q", value)
			}
		case "precision":
			o.precision, err = choose(precisions, value)
			if slices.Contains([]string{"bfloat16", "int8", "int4"}, value) {
				err = fmt.Errorf("%w; to round a model's weights, use --precision %s, or precision in the model's config", err, value)
			}
		case "cublas":
			o.library, err = choose(switches, value)
		case "graphs":
			o.graphs, err = choose(switches, value)
		case "memory":
			o.memory, err = parseShare(value)
		default:
			return o, fmt.Errorf("the CUDA device has no option %q: it has cublas, gpu, graphs, memory and precision", name)
		}
		if err != nil {
			return o, fmt.Errorf("option %s: %w", name, err)
		}
	}
	return o, nil
}

func choose[T any](choices map[string]T, value string) (T, error) {
	chosen, ok := choices[value]
	if !ok {
		return chosen, fmt.Errorf("expected one of %q, got %q", slices.Sorted(maps.Keys(choices)), value)
	}
	return chosen, nil
}

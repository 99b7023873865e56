package cuda

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/cublas"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
)

type options struct {
	gpu             int
	precision       kernels.Precision
	library, graphs bool
}

var (
	precisions = map[string]kernels.Precision{"float32": kernels.Float32, "tf32": kernels.TF32, "float16": kernels.Float16}
	computeFor = map[kernels.Precision]cublas.Compute{kernels.Float32: cublas.Float32, kernels.TF32: cublas.TF32, kernels.Float16: cublas.Float16}
	switches   = map[string]bool{"true": true, "false": false}
)

func parseOptions(given map[string]string) (options, error) {
	o := options{precision: kernels.Float32, library: true, graphs: true}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		var err error
		switch value := given[name]; name {
		case "gpu":
			if o.gpu, err = strconv.Atoi(value); err != nil || o.gpu < 0 {
				err = fmt.Errorf("expected a number from 0 up, got %q", value)
			}
		case "precision":
			o.precision, err = choose(precisions, value)
		case "cublas":
			o.library, err = choose(switches, value)
		case "graphs":
			o.graphs, err = choose(switches, value)
		default:
			return o, fmt.Errorf("the CUDA device has no option %q: it has cublas, gpu, graphs and precision", name)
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

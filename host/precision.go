package host

import (
	"fmt"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// AtPrecision rounds the weights of a target's matrix products as it loads, whatever its config
// says. The precision is "float32", "bfloat16", "int8" or "int4". With "" the config decides, and by
// default weights keep the type that they are stored in.
func AtPrecision(precision string) LoadOption {
	return func(o *loadOptions) { o.precision = precision }
}

func checkPrecision(precision string) error {
	switch ir.Precision(precision) {
	case ir.AsStored, ir.Float32, ir.BFloat16, ir.Int8, ir.Int4:
		return nil
	}
	return fmt.Errorf("expected a precision of float32, bfloat16, int8 or int4, got %q", precision)
}

package npy

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// element is how one element lies in an npy file.
type element struct {
	dtype     tensor.DType
	width     int
	bigEndian bool
	// unicode tells strings of UTF-32 from strings of bytes.
	unicode bool
}

var typeCodes = map[tensor.DType]string{
	tensor.Bool:    "b1",
	tensor.Float16: "f2", tensor.Float32: "f4", tensor.Float64: "f8",
	tensor.Int8: "i1", tensor.Int16: "i2", tensor.Int32: "i4", tensor.Int64: "i8",
	tensor.Uint8: "u1", tensor.Uint16: "u2", tensor.Uint32: "u4", tensor.Uint64: "u8",
}

var refusals = map[byte]string{
	'O': "object arrays are pickled, and are never loaded: convert with astype(str) or astype(float) before saving",
	'V': "structured and void arrays are not supported, nor bfloat16 saved as void: convert with astype before saving",
	'c': "complex arrays are not supported",
	'M': "datetime64 arrays are not supported",
	'm': "timedelta64 arrays are not supported",
	'f': "long double arrays are not supported",
}

// parseDescr reads a NumPy type string, such as "<f4" or "|S12".
func parseDescr(descr string) (element, error) {
	e := element{bigEndian: descr[0] == '>'}
	code := strings.TrimLeft(descr, "<>|=")
	for dtype, known := range typeCodes {
		if code == known {
			e.dtype, e.width = dtype, dtype.Size(1)
			return e, nil
		}
	}
	if code != "" {
		if refusal, ok := refusals[code[0]]; ok {
			return e, fmt.Errorf("dtype %.20q: %s", descr, refusal)
		}
		length, err := strconv.ParseUint(code[1:], 10, 28)
		if err == nil && length > 0 && (code[0] == 'U' || code[0] == 'S') {
			e.dtype, e.width, e.unicode = tensor.String, int(length), code[0] == 'U'
			if e.unicode {
				e.width *= 4
			}
			return e, nil
		}
	}
	return e, fmt.Errorf("dtype %.20q is not supported", descr)
}

// descrOf returns the type string of a dtype other than String.
func descrOf(dtype tensor.DType) (string, error) {
	code, ok := typeCodes[dtype]
	switch {
	case !ok:
		return "", fmt.Errorf("NumPy has no dtype for %v: convert the tensor to a wider type", dtype)
	case dtype.Bits() == 8:
		return "|" + code, nil
	}
	return "<" + code, nil
}

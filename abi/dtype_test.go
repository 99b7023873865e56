package abi

import (
	"strconv"
	"strings"
	"testing"
)

func TestDTypesAreWhatTheirNamesSay(t *testing.T) {
	for number := range 256 {
		d := DType(number)
		// ONNX's 14 and 15 are complex numbers.
		if valid := 1 <= number && number <= 26 && number != 14 && number != 15; d.Valid() != valid {
			t.Errorf("%s: Valid is %t", d, !valid)
		}
		name := d.String()
		float, integer := strings.Contains(name, "float"), strings.Contains(name, "int")
		if d.IsFloat() != float || d.IsInteger() != integer || d.IsSigned() != strings.HasPrefix(name, "int") {
			t.Errorf("%s is in the wrong family", d)
		}
		width, _, _ := strings.Cut(strings.TrimLeft(name, "abfilnotu"), "e")
		if (float || integer) && width != strconv.Itoa(d.Bits()) {
			t.Errorf("%s has %d bits", d, d.Bits())
		}
	}
}

func TestSizeRoundsUpToWholeBytes(t *testing.T) {
	for d, want := range map[DType]int{Float64: 40, Bool: 5, Int4: 3, Uint2: 2, String: 0} {
		if got := d.Size(5); got != want {
			t.Errorf("5 elements of %s take %d bytes, want %d", d, got, want)
		}
	}
}

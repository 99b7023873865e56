package ir

import "fmt"

// Precision is what the weights of a job's matrix products are rounded to.
type Precision string

// The precisions. Float32 rounds nothing, not even the rows that meet blocks of weights.
const (
	AsStored Precision = ""
	Float32  Precision = "float32"
	BFloat16 Precision = "bfloat16"
	Int8     Precision = "int8"
	Int4     Precision = "int4"
)

// Precision is that of the job, if there is one.
func (o Origin) Precision() Precision {
	if o.Job == nil {
		return AsStored
	}
	return o.Job.Precision
}

// Rounds reports whether weights may take less memory than they are stored in.
func (p Precision) Rounds() bool { return p == BFloat16 || p.IsInteger() }

// IsInteger reports whether weights are rounded to blocks of integers.
func (p Precision) IsInteger() bool { return p == Int8 || p == Int4 }

// Check returns an error unless p is one of the precisions.
func (p Precision) Check() error {
	switch p {
	case AsStored, Float32, BFloat16, Int8, Int4:
		return nil
	}
	return fmt.Errorf("expected a precision of float32, bfloat16, int8 or int4, got %q", p)
}

// Package kernels has the CUDA kernels, as source in src and as PTX, and turns the calls of a job
// into launches of them. It never calls the driver.
package kernels

import _ "embed" // for the PTX

// The least compute capability, times ten, that each module needs.
const (
	Capability       = 60
	TensorCapability = 80
)

// DriverVersion is the oldest CUDA that can read the PTX, as the driver numbers it.
const DriverVersion = 12000

var (
	// PTX has the kernels that every GPU runs.
	//go:embed kernels.ptx
	PTX string
	// TensorPTX has the products that round their operands for tensor cores.
	//go:embed tensor.ptx
	TensorPTX string
)

// Precision is what the operands of a product are rounded to. Its value ends the names of the
// kernels that do so.
type Precision string

// The precisions. Sums are always float32.
const (
	Float32 Precision = "Float32"
	TF32    Precision = "TF32"
	Float16 Precision = "Float16"
)

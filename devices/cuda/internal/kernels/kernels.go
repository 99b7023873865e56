// Package kernels has the CUDA kernels, as source in src and as PTX, and turns the calls of a job
// into launches of them. It never calls the driver.
package kernels

import _ "embed" // for the PTX

// The least compute capability, times ten, that each module needs.
const (
	Capability          = 60
	QuantizedCapability = 61
	TensorCapability    = 80
)

// DriverVersion is the oldest CUDA that can read the PTX, as the driver numbers it.
const DriverVersion = 12000

// Module is the PTX of src/NAME.cu. A GPU loads all those that it can run.
type Module struct {
	Name       string
	Capability int
	PTX        string
}

// Modules are all of them.
var Modules = []Module{{"kernels", Capability, kernelsPTX}, {"quantized", QuantizedCapability, quantizedPTX}, {"tensor", TensorCapability, tensorPTX}}

var (
	//go:embed kernels.ptx
	kernelsPTX string
	//go:embed quantized.ptx
	quantizedPTX string
	//go:embed tensor.ptx
	tensorPTX string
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

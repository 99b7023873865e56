// Package host runs ONNX models and Hugging Face checkpoints on tensors. For text and
// pictures as plain Go values, start with package task.
//
//	h, err := host.Open(ctx, host.Config{})
//	defer h.Close()
//	m, err := h.Load(ctx, "model.onnx")
//	out, err := m.Run(ctx, tensor.Map{"input": x})
//
// # Hosts and models
//
// A [Host] owns the devices, the weights and a memory limit. Open one for the life of the
// program, and share it: hosts, models and tensors are safe for concurrent use. The zero
// [Config] uses the CPU, and [OpenFile] reads a config from TOML.
//
// [Host.Load] does the slow work once: it downloads, compiles and packs the weights. Its
// [Model] then takes any batch size, length or image size that the model allows.
// [Host.LoadGraph] loads a model built with package graph, and [Host.LoadPlan] chains models
// and custom ops so that what passes between them is never copied.
//
// # Runs
//
// [Model.Run] never changes its inputs, and its outputs belong to the caller. Releasing them
// frees their memory sooner than the collector would. When the context ends, Run returns at
// once. When memory is short it waits, and fails with a [MemoryError] only if no room can come.
//
// Test other errors with [errors.Is]. [ErrBadInput] is the caller's mistake, and
// [ErrUnsupported] names all that a model needs and Tenon lacks.
//
// # Processes
//
// Models run in device processes, so no fault in a kernel or a driver can take this
// process down. A device that dies is replaced, and its runs are repeated.
//
// The CPU device is this very executable, started again. It is taken over while this
// package initialises, so main never runs there, but the init functions of packages
// that initialise earlier do. If those have effects that must happen only once, set
// [DeviceConfig.Plugin] to a build of cmd/tenon-device-cpu.
package host

// Package driver binds the CUDA driver API.
//
// A comment after a constant gives its name in cuda.h, and a test checks each value, symbol and
// signature against that header.
package driver

import (
	"runtime"
	"unsafe"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/native"
)

// Address is a place in a GPU's memory.
type Address uint64

// Plus returns the address that is some bytes further on, or back.
func (a Address) Plus(bytes int) Address { return a + Address(bytes) }

// Device is a GPU.
type Device int32

type (
	// Context owns all the others, and is current on a thread.
	Context uintptr
	// Module is compiled PTX.
	Module uintptr
	// Function is a kernel.
	Function uintptr
	// Stream is a queue of work.
	Stream uintptr
	// Event marks a place in a stream.
	Event uintptr
	// Graph is captured work.
	Graph uintptr
	// GraphExec is a graph that is ready to launch.
	GraphExec uintptr
)

// Physical is memory that has no address until it is mapped.
type Physical uint64

// Location is a GPU, if Kind is [LocationDevice].
type Location struct {
	Kind int32  `c:"type"`
	ID   Device `c:"id"`
}

// Properties says where physical memory is to lie.
type Properties struct {
	Kind     int32    `c:"type"`
	Handles  int32    `c:"requestedHandleTypes"`
	Location Location `c:"location"`
	Windows  uintptr  `c:"win32HandleMetaData"`
	Flags    uint64   `c:"allocFlags"`
}

// Access says who may use mapped memory.
type Access struct {
	Location Location `c:"location"`
	Flags    int32    `c:"flags"`
}

// Attributes, flags and options.
const (
	AttributeClock         = 13  // CU_DEVICE_ATTRIBUTE_CLOCK_RATE
	AttributeMemoryClock   = 36  // CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE
	AttributeBusWidth      = 37  // CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH
	AttributeProcessors    = 16  // CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
	AttributeMajor         = 75  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
	AttributeMinor         = 76  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
	AttributeVirtualMemory = 102 // CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
	LocationDevice         = 1   // CU_MEM_LOCATION_TYPE_DEVICE
	AllocationPinned       = 1   // CU_MEM_ALLOCATION_TYPE_PINNED
	AccessReadWrite        = 3   // CU_MEM_ACCESS_FLAGS_PROT_READWRITE
	GranularityMinimum     = 0   // CU_MEM_ALLOC_GRANULARITY_MINIMUM
	StreamNonBlocking      = 1   // CU_STREAM_NON_BLOCKING
	EventBlocking          = 1   // CU_EVENT_BLOCKING_SYNC
	EventUntimed           = 2   // CU_EVENT_DISABLE_TIMING
	HostMapped             = 2   // CU_MEMHOSTALLOC_DEVICEMAP
	CaptureThreadLocal     = 1   // CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
	OptionErrorLog         = 5   // CU_JIT_ERROR_LOG_BUFFER
	OptionErrorLogSize     = 6   // CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES
)

// API is the driver. Its errors are of type [*Error].
type API struct {
	Init      func(flags uint32) error               `symbol:"cuInit"`
	Version   func(version *int32) error             `symbol:"cuDriverGetVersion"`
	ErrorText func(status Status, text **byte) error `symbol:"cuGetErrorString"`

	DeviceCount     func(count *int32) error                            `symbol:"cuDeviceGetCount"`
	DeviceGet       func(d *Device, ordinal int32) error                `symbol:"cuDeviceGet"`
	DeviceName      func(name *byte, size int32, d Device) error        `symbol:"cuDeviceGetName"`
	DeviceAttribute func(value *int32, attribute int32, d Device) error `symbol:"cuDeviceGetAttribute"`
	DeviceMemory    func(bytes *int, d Device) error                    `symbol:"cuDeviceTotalMem_v2"`

	ContextRetain     func(c *Context, d Device) error   `symbol:"cuDevicePrimaryCtxRetain"`
	ContextRelease    func(d Device) error               `symbol:"cuDevicePrimaryCtxRelease_v2"`
	ContextSetCurrent func(c Context) error              `symbol:"cuCtxSetCurrent"`
	ContextPriorities func(least, greatest *int32) error `symbol:"cuCtxGetStreamPriorityRange"`

	ModuleLoad     func(m *Module, ptx string, count uint32, options *int32, values *uintptr) error `symbol:"cuModuleLoadDataEx"`
	ModuleFunction func(f *Function, m Module, name string) error                                   `symbol:"cuModuleGetFunction"`
	ModuleUnload   func(m Module) error                                                             `symbol:"cuModuleUnload"`

	MemoryInfo     func(free, total *int) error                                     `symbol:"cuMemGetInfo_v2"`
	Alloc          func(a *Address, bytes int) error                                `symbol:"cuMemAlloc_v2"`
	Free           func(a Address) error                                            `symbol:"cuMemFree_v2"`
	HostAlloc      func(p *unsafe.Pointer, bytes int, flags uint32) error           `symbol:"cuMemHostAlloc"`
	HostFree       func(p unsafe.Pointer) error                                     `symbol:"cuMemFreeHost"`
	HostAddress    func(a *Address, p unsafe.Pointer, flags uint32) error           `symbol:"cuMemHostGetDevicePointer_v2"`
	HostRegister   func(p unsafe.Pointer, bytes int, flags uint32) error            `symbol:"cuMemHostRegister_v2"`
	HostUnregister func(p unsafe.Pointer) error                                     `symbol:"cuMemHostUnregister"`
	Upload         func(to Address, from unsafe.Pointer, bytes int, s Stream) error `symbol:"cuMemcpyHtoDAsync_v2"`
	Download       func(to unsafe.Pointer, from Address, bytes int, s Stream) error `symbol:"cuMemcpyDtoHAsync_v2"`

	Granularity     func(bytes *int, p *Properties, option int32) error                    `symbol:"cuMemGetAllocationGranularity"`
	AddressReserve  func(a *Address, bytes, alignment int, at Address, flags uint64) error `symbol:"cuMemAddressReserve"`
	AddressFree     func(a Address, bytes int) error                                       `symbol:"cuMemAddressFree"`
	PhysicalCreate  func(h *Physical, bytes int, p *Properties, flags uint64) error        `symbol:"cuMemCreate"`
	PhysicalRelease func(h Physical) error                                                 `symbol:"cuMemRelease"`
	Map             func(a Address, bytes, offset int, h Physical, flags uint64) error     `symbol:"cuMemMap"`
	SetAccess       func(a Address, bytes int, list *Access, count int) error              `symbol:"cuMemSetAccess"`
	Unmap           func(a Address, bytes int) error                                       `symbol:"cuMemUnmap"`

	StreamCreate  func(s *Stream, flags uint32, priority int32) error `symbol:"cuStreamCreateWithPriority"`
	StreamWait    func(s Stream) error                                `symbol:"cuStreamSynchronize"`
	StreamDestroy func(s Stream) error                                `symbol:"cuStreamDestroy_v2"`

	EventCreate  func(e *Event, flags uint32) error                `symbol:"cuEventCreate"`
	EventRecord  func(e Event, s Stream) error                     `symbol:"cuEventRecord"`
	EventQuery   func(e Event) error                               `symbol:"cuEventQuery"`
	EventWait    func(e Event) error                               `symbol:"cuEventSynchronize"`
	EventElapsed func(milliseconds *float32, from, to Event) error `symbol:"cuEventElapsedTime"`
	EventDestroy func(e Event) error                               `symbol:"cuEventDestroy_v2"`

	Launch func(f Function, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32, s Stream, arguments, extra *unsafe.Pointer) error `symbol:"cuLaunchKernel"`

	CaptureBegin     func(s Stream, mode int32) error                `symbol:"cuStreamBeginCapture_v2"`
	CaptureEnd       func(s Stream, g *Graph) error                  `symbol:"cuStreamEndCapture"`
	GraphInstantiate func(e *GraphExec, g Graph, flags uint64) error `symbol:"cuGraphInstantiateWithFlags"`
	GraphDestroy     func(g Graph) error                             `symbol:"cuGraphDestroy"`
	GraphLaunch      func(e GraphExec, s Stream) error               `symbol:"cuGraphLaunch"`
	GraphExecDestroy func(e GraphExec) error                         `symbol:"cuGraphExecDestroy"`
}

// Load finds the driver. Every sticky error goes to lost before its caller sees it.
func Load(lost func(error)) (*API, error) {
	library := "libcuda.so.1"
	if runtime.GOOS == "windows" {
		library = "nvcuda.dll"
	}
	api := new(API)
	return api, native.Load(library, api, func(symbol string, status int32) error {
		err := &Error{symbol, Status(status), api}
		if err.Status.sticky() {
			lost(err)
		}
		return err
	})
}

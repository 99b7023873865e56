package driver

import (
	"errors"
	"fmt"
	"unsafe"
)

// Status is a CUresult.
type Status int32

// The statuses that callers tell apart.
const (
	OutOfMemory     Status = 2   // CUDA_ERROR_OUT_OF_MEMORY
	StubLibrary     Status = 34  // CUDA_ERROR_STUB_LIBRARY
	NoDevice        Status = 100 // CUDA_ERROR_NO_DEVICE
	NoCompiler      Status = 221 // CUDA_ERROR_JIT_COMPILER_NOT_FOUND
	PTXTooNew       Status = 222 // CUDA_ERROR_UNSUPPORTED_PTX_VERSION
	NotReady        Status = 600 // CUDA_ERROR_NOT_READY
	DriverMismatch  Status = 803 // CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
	NoCompatibility Status = 804 // CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE
)

// After one of these, the context fails every call, and only a new process recovers.
const (
	uncorrectableECC    Status = 214 // CUDA_ERROR_ECC_UNCORRECTABLE
	uncorrectableLink   Status = 220 // CUDA_ERROR_NVLINK_UNCORRECTABLE
	illegalAddress      Status = 700 // CUDA_ERROR_ILLEGAL_ADDRESS
	launchTimeout       Status = 702 // CUDA_ERROR_LAUNCH_TIMEOUT
	contextDestroyed    Status = 709 // CUDA_ERROR_CONTEXT_IS_DESTROYED
	failedAssertion     Status = 710 // CUDA_ERROR_ASSERT
	stackError          Status = 714 // CUDA_ERROR_HARDWARE_STACK_ERROR
	illegalInstruction  Status = 715 // CUDA_ERROR_ILLEGAL_INSTRUCTION
	misalignedAddress   Status = 716 // CUDA_ERROR_MISALIGNED_ADDRESS
	invalidAddressSpace Status = 717 // CUDA_ERROR_INVALID_ADDRESS_SPACE
	invalidCounter      Status = 718 // CUDA_ERROR_INVALID_PC
	launchFailed        Status = 719 // CUDA_ERROR_LAUNCH_FAILED
	clientTerminated    Status = 810 // CUDA_ERROR_MPS_CLIENT_TERMINATED
	// This is what a reset of the GPU, or a suspended machine, leaves behind.
	unknown Status = 999 // CUDA_ERROR_UNKNOWN

	// These two are newer than the header that the test reads.
	contained        Status = 226
	tensorMemoryLeak Status = 721
)

func (s Status) sticky() bool {
	switch s {
	case uncorrectableECC, uncorrectableLink, illegalAddress, launchTimeout, contextDestroyed, failedAssertion, stackError,
		illegalInstruction, misalignedAddress, invalidAddressSpace, invalidCounter, launchFailed, clientTerminated,
		unknown, contained, tensorMemoryLeak:
		return true
	}
	return false
}

// Error is a call that failed.
type Error struct {
	Symbol string
	Status Status
	api    *API
}

func (e *Error) Error() string {
	var text *byte
	if e.api.ErrorText(e.Status, &text) != nil || text == nil {
		return fmt.Sprintf("%s: CUDA error %d", e.Symbol, e.Status)
	}
	length := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(text), length)) != 0 {
		length++
	}
	return fmt.Sprintf("%s: %s (CUDA error %d)", e.Symbol, unsafe.Slice(text, length), e.Status)
}

// StatusOf returns the status in err, or 0 if the error is not the driver's.
func StatusOf(err error) Status {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return 0
}

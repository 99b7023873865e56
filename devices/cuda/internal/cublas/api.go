// Package cublas multiplies matrices with cuBLASLt, which ships apart from the driver.
//
// As in package driver, a test checks these bindings against the real header.
package cublas

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/native"
)

// Compute is the arithmetic that a product of float32 matrices may use.
type Compute int32

// The kinds of arithmetic. All of them sum in float32.
const (
	Float32 Compute = 68 // CUBLAS_COMPUTE_32F
	Float16 Compute = 74 // CUBLAS_COMPUTE_32F_FAST_16F
	TF32    Compute = 77 // CUBLAS_COMPUTE_32F_FAST_TF32
)

// Element is the type of a matrix's elements.
type Element int32

// The types that the factors of a product may have.
const (
	RealFloat32  Element = 0  // CUDA_R_32F
	RealFloat16  Element = 2  // CUDA_R_16F
	RealBFloat16 Element = 14 // CUDA_R_16BF
)

const (
	transposed          = 1 // CUBLAS_OP_T
	attributeTransposeA = 3 // CUBLASLT_MATMUL_DESC_TRANSA
	attributeEpilogue   = 7 // CUBLASLT_MATMUL_DESC_EPILOGUE
	attributeBias       = 8 // CUBLASLT_MATMUL_DESC_BIAS_POINTER
	epilogueBias        = 4 // CUBLASLT_EPILOGUE_BIAS
	preferWorkspace     = 1 // CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES
	preferAlignmentA    = 5 // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES
	preferAlignmentB    = 6 // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES
	preferAlignmentC    = 7 // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES
	preferAlignmentD    = 8 // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES
)

type (
	handle     uintptr
	operation  uintptr
	layout     uintptr
	preference uintptr
	algorithm  [8]uint64
)

// suggestion is cublasLtMatmulHeuristicResult_t.
//
//nolint:unused // the library fills every field, and the test finds them by name
type suggestion struct {
	algo          algorithm
	workspaceSize uint64
	state         int32
	wavesCount    float32
	reserved      [4]int32
}

// API is the library.
type API struct {
	Create  func(h *handle) error `symbol:"cublasLtCreate"`
	Destroy func(h handle) error  `symbol:"cublasLtDestroy"`

	OperationCreate  func(o *operation, compute Compute, scale Element) error                 `symbol:"cublasLtMatmulDescCreate"`
	OperationSet     func(o operation, attribute int32, value unsafe.Pointer, size int) error `symbol:"cublasLtMatmulDescSetAttribute"`
	OperationDestroy func(o operation) error                                                  `symbol:"cublasLtMatmulDescDestroy"`

	LayoutCreate  func(l *layout, dtype Element, rows, columns, stride int) error `symbol:"cublasLtMatrixLayoutCreate"`
	LayoutDestroy func(l layout) error                                            `symbol:"cublasLtMatrixLayoutDestroy"`

	PreferenceCreate  func(p *preference) error                                                 `symbol:"cublasLtMatmulPreferenceCreate"`
	PreferenceSet     func(p preference, attribute int32, value unsafe.Pointer, size int) error `symbol:"cublasLtMatmulPreferenceSetAttribute"`
	PreferenceDestroy func(p preference) error                                                  `symbol:"cublasLtMatmulPreferenceDestroy"`

	Suggest func(h handle, o operation, a, b, c, d layout, p preference, most int32, s *suggestion, count *int32) error `symbol:"cublasLtMatmulAlgoGetHeuristic"`

	Multiply func(h handle, o operation, alpha unsafe.Pointer, a driver.Address, aLayout layout, b driver.Address, bLayout layout,
		beta unsafe.Pointer, c driver.Address, cLayout layout, d driver.Address, dLayout layout,
		algo *algorithm, workspace driver.Address, workspaceBytes int, s driver.Stream) error `symbol:"cublasLtMatmul"`
}

// Library is cuBLASLt, ready for one GPU. Streams may use it at once.
type Library struct {
	// Name is the file that was loaded.
	Name string

	api        API
	handle     handle
	preference preference
	compute    Compute
}

// Open loads the newest cuBLASLt that works, of those that a driver of the given version can run.
// A context must be current.
func Open(driverVersion int, compute Compute) (*Library, error) {
	pattern := "libcublasLt.so.%d"
	if runtime.GOOS == "windows" {
		pattern = "cublasLt64_%d.dll"
	}
	var failures []error
	for major := min(driverVersion/1000, 13); major >= 12; major-- {
		l := &Library{Name: fmt.Sprintf(pattern, major), compute: compute}
		err := l.open()
		if err == nil {
			return l, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (l *Library) open() error {
	failure := func(symbol string, status int32) error { return fmt.Errorf("%s: cuBLAS error %d", symbol, status) }
	if err := native.Load(l.Name, &l.api, failure); err != nil {
		return err
	}
	if err := l.api.Create(&l.handle); err != nil {
		return err
	}
	err := l.api.PreferenceCreate(&l.preference)
	if err == nil {
		err = set(l.api.PreferenceSet, l.preference, preferWorkspace, uint64(WorkspaceBytes))
	}
	// Unless it is told, the library takes every matrix to be aligned to 256 bytes.
	for _, attribute := range []int32{preferAlignmentA, preferAlignmentB, preferAlignmentC, preferAlignmentD} {
		if err == nil {
			err = set(l.api.PreferenceSet, l.preference, attribute, uint32(alignment))
		}
	}
	if err != nil {
		return errors.Join(err, l.Close())
	}
	return nil
}

// set gives an attribute a value, whose type must have the size that the header asks for.
func set[O, V any](setter func(O, int32, unsafe.Pointer, int) error, object O, attribute int32, value V) error {
	return setter(object, attribute, unsafe.Pointer(&value), int(unsafe.Sizeof(value)))
}

// Close frees what the library holds on the GPU.
func (l *Library) Close() error {
	return errors.Join(destroy(l.api.PreferenceDestroy, l.preference), l.api.Destroy(l.handle))
}

func destroy[T ~uintptr](destructor func(T) error, object T) error {
	if object == 0 {
		return nil
	}
	return destructor(object)
}

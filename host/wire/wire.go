// Package wire reads and writes tensors as files: NumPy's npy and npz.
//
// The readers take whatever NumPy saves of numbers, booleans and strings, in either
// order and byte order, and fill shared storage directly. They never unpickle.
package wire

// MaxBytes is the most memory that the tensors of one file may take.
const MaxBytes = 16 << 30

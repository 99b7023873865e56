// Package wire turns tensors into bytes and back: as protobuf, as NumPy's npy and npz, and
// as safetensors. It also reads pictures.
//
// The protobuf is the message Value of tenon.proto, in this folder. It is dense, ragged
// or sparse rows, and is encoded without a copy of its tensor.
//
// The NumPy readers take whatever NumPy saves of numbers, booleans and strings, in either
// order and byte order. They never unpickle. All readers fill shared storage directly.
package wire

// MaxBytes is the most memory that the tensors of one file, or of one padded value, may take.
const MaxBytes = 16 << 30

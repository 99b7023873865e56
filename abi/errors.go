package abi

// DataError is for a job that failed because of the values that it was given, such as an
// index out of range, and through no fault of the device. It may be wrapped. The host
// reports it as bad input.
type DataError string

func (e DataError) Error() string { return string(e) }

// MemoryError is for a call or a job that found too little of the device's own memory. It may be
// wrapped. The host waits for the other runs, frees what it can, and tries again.
type MemoryError string

func (e MemoryError) Error() string { return string(e) }

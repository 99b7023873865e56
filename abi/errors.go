package abi

// DataError is for a job that failed because of the values that it was given, such as an
// index out of range, and through no fault of the device. It may be wrapped. The host
// reports it as bad input.
type DataError string

func (e DataError) Error() string { return string(e) }

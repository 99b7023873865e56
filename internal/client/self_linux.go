//go:build !tenon_portable

package client

// Self is the path that starts this program again. It is the running image even after
// the file is replaced or deleted.
const Self = "/proc/self/exe"

func checkSelf() error { return nil }

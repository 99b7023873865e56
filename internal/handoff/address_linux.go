//go:build !tenon_portable

package handoff

// An abstract socket has no file for a crash to leave behind.
const network, addressPrefix = "unixpacket", "@tenon-"

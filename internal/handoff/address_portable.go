//go:build darwin || (linux && tenon_portable)

package handoff

// Unrelated processes may differ on TMPDIR, but not on /tmp.
const network, addressPrefix = "unix", "/tmp/tenon-"

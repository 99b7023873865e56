//go:build !linux

package workers

import "github.com/tenon-runtime/tenon/abi"

// RankThread does nothing: only Linux is known to need it.
func RankThread(abi.Priority) {}

// .ci/platforms.sh lays this file over package testing. Wine 8 lacks the newer way to
// delete a file, and does not say so as Windows would, so t.TempDir could not clean up.

package testing

import "internal/syscall/windows"

func init() { windows.TestDeleteatFallback = true }

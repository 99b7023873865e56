package client

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"golang.org/x/sys/unix"
)

// pin checks cmd's executable, and has cmd run a sealed copy of the very bytes that
// were hashed. The caller calls release once cmd has started.
func pin(cmd *exec.Cmd, digest string) (release func(), err error) {
	fd, err := unix.MemfdCreate("tenon-plugin", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, fmt.Errorf("copying %s: %w", cmd.Path, err)
	}
	image := os.NewFile(uintptr(fd), cmd.Path)
	if err = copyChecked(image, cmd.Path, digest); err == nil {
		_, err = unix.FcntlInt(image.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	}
	if err != nil {
		image.Close()
		return nil, err
	}
	// The child inherits the descriptor, since a script's interpreter opens it again.
	cmd.Path = "/proc/self/fd/" + strconv.Itoa(3+len(cmd.ExtraFiles))
	cmd.ExtraFiles = append(cmd.ExtraFiles, image)
	return func() { image.Close() }, nil
}

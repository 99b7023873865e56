//go:build !tenon_portable

package storage

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// withoutHoles reports true in a child process whose kernel refuses to punch holes, as
// gVisor does. In the parent it runs the test in such a child.
func withoutHoles(t *testing.T) bool {
	if os.Getenv("TENON_TEST_NO_HOLES") == "" {
		child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "TENON_TEST_NO_HOLES=1")
		if output, err := child.CombinedOutput(); !strings.Contains(string(output), "--- ") || strings.Contains(string(output), "--- SKIP") {
			t.Skipf("%v\n%s", err, output) // as under an emulator
		} else if err != nil {
			t.Errorf("%v\n%s", err, output)
		}
		return false
	}
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FALLOCATE, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOTSUP)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // If it fails, so does the next call.
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Skip("no seccomp:", errno)
	}
	return true
}

// resident returns the bytes that this process's segments take.
func resident() (bytes int) {
	files, _ := filepath.Glob("/proc/self/fd/*")
	for _, file := range files {
		var stat unix.Stat_t
		if target, _ := os.Readlink(file); strings.Contains(target, "memfd:tenon") && unix.Stat(file, &stat) == nil {
			bytes += int(stat.Blocks) * 512
		}
	}
	return bytes
}

func touched(t *testing.T, size int) *Block {
	block, err := Alloc(size)
	if err != nil {
		t.Fatal(err)
	}
	clear(block.Bytes())
	return block
}

const mib = 1 << 20

func TestMemoryGoesBackWithoutHoles(t *testing.T) {
	if !withoutHoles(t) {
		return
	}
	large, small := touched(t, 40*mib), touched(t, 64)
	defer small.Release()
	stale := large.Bytes()
	large.Release()
	if b := NewBudget(50*mib, func() {}); !b.TryBegin(45*mib) || resident() > mib {
		t.Errorf("%d bytes are taken, and %d resident", b.Used(), resident())
	}
	if again := touched(t, 40*mib); &again.Bytes()[0] != &stale[0] || resident() < 40*mib {
		t.Error("the slab is not used again")
	}
}

func TestPagesThatCannotBeFreedCount(t *testing.T) {
	if !withoutHoles(t) {
		return
	}
	var freed, kept []*Block
	for range 8 {
		freed, kept = append(freed, touched(t, 7*mib)), append(kept, touched(t, mib))
	}
	for _, block := range freed {
		block.Release()
	}
	b := NewBudget(64*mib, func() {})
	if short, ok := errors.AsType[*LimitError](b.Begin(t.Context(), 60*mib)); !ok || short.InUse < 32*mib {
		t.Fatalf("with %d bytes resident, 60 MiB more gave %v", resident(), short)
	}
	for _, block := range kept {
		block.Release()
	}
	if !b.TryBegin(60*mib) || resident() > 4*mib {
		t.Errorf("%d bytes are taken, and %d resident", b.Used(), resident())
	}
}

package client

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/windows"
)

const generationVariable = "TENON_TEST_GENERATION"

// The child and the grandchild watch no link, so only the job object can end them.
func TestAKilledHostTakesItsJobAlong(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	generation := os.Getenv(generationVariable)
	next := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	next.Env = append(os.Environ(), generationVariable+"="+generation+"I")
	if generation != "" {
		next.Stdout = os.Stdout
		switch generation {
		case "I":
			joined, err := next.StdinPipe()
			check(err)
			check(new(group).start(next))
			joined.Close()
		case "II":
			_, _ = os.Stdin.Read(make([]byte, 1)) // until it is in the job
			check(next.Start())
			fmt.Println(os.Getpid(), next.Process.Pid)
		}
		time.Sleep(5 * time.Minute)
		return
	}

	stdout, err := next.StdoutPipe()
	check(err)
	check(next.Start())
	var pids [2]uint32
	_, err = fmt.Fscan(stdout, &pids[0], &pids[1])
	check(err)
	var descendants [2]windows.Handle
	for i, pid := range pids {
		descendants[i], err = windows.OpenProcess(windows.SYNCHRONIZE, false, pid)
		check(err)
		defer windows.CloseHandle(descendants[i])
	}
	check(next.Process.Kill())
	_ = next.Wait() // it was killed
	if outcome, err := windows.WaitForMultipleObjects(descendants[:], true, 60_000); outcome != windows.WAIT_OBJECT_0 {
		t.Errorf("waiting for the host's descendants to end gave %#x, %v", outcome, err)
	}
}

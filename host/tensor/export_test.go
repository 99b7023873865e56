package tensor_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// As a peer, the test binary obeys one command on each line, and answers with a line.
func TestMain(m *testing.M) {
	if os.Getenv("TENON_TEST_PEER") == "" {
		os.Exit(m.Run())
	}
	var held *tensor.Tensor
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		switch verb, handle, _ := strings.Cut(lines.Text(), " "); verb {
		case "export":
			t := must(tensor.From([]int32{4, 5, 6}, 3))
			fmt.Println(must(t.Export()))
			t.Release()
		case "open":
			var err error
			held, err = tensor.Open(context.Background(), tensor.Handle(handle))
			fmt.Println(err)
		case "read":
			fmt.Println(held, must(tensor.Read[int32](held)))
		}
	}
}

type peer struct {
	cmd      *exec.Cmd
	commands io.Writer
	answers  *bufio.Reader
}

func startPeer(t *testing.T) *peer {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), "TENON_TEST_PEER=1"), os.Stderr
	p := &peer{cmd, must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))}
	must(0, cmd.Start())
	t.Cleanup(p.kill)
	return p
}

func (p *peer) ask(words ...any) string {
	must(fmt.Fprintln(p.commands, words...))
	return strings.TrimSpace(must(p.answers.ReadString('\n')))
}

func (p *peer) kill() {
	_ = p.cmd.Process.Kill() // it may be dead already
	_ = p.cmd.Wait()
}

func wantStale(t *testing.T, h tensor.Handle) {
	t.Helper()
	if got, err := tensor.Open(t.Context(), h); !errors.Is(err, tensor.ErrStale) {
		t.Errorf("got %v and %v, want ErrStale", got, err)
	}
}

func TestAHandleIsAHoldThatOpensOnce(t *testing.T) {
	defer checkLeaks(t)()
	x := must(tensor.From([]int32{1, 2}, 1, 2))
	first, second, revoked := must(x.Export()), must(x.Export()), must(x.Export())
	must(0, tensor.Update(x, func(e []int32) { e[0] = 9 }))
	x.Release()
	if !revoked.Revoke() || revoked.Revoke() {
		t.Error("want Revoke to succeed once")
	}
	wantStale(t, revoked)
	p := startPeer(t)
	if err, got := p.ask("open", first), p.ask("read"); err != "<nil>" || got != "int32[1, 2] [1 2]" {
		t.Errorf("the peer got %s and %s", err, got)
	}
	wantStale(t, first)
	opened := must(tensor.Open(t.Context(), second))
	must(0, tensor.Update(opened, func(e []int32) { e[1] = 8 }))
	want(t, opened, int32(1), 8)
	opened.Release()
	if got := p.ask("read"); got != "int32[1, 2] [1 2]" {
		t.Errorf("the peer's tensor changed to %s", got)
	}
	p.kill()
}

func TestAHandleOutlastsACancelledOpenAndALineEnd(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	x := must(tensor.From([]int32{7}, 1))
	defer x.Release()
	for range 100 {
		h := must(x.Export())
		if _, err := tensor.Open(cancelled, h); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v, want it cancelled", err)
		}
		opened := must(tensor.Open(t.Context(), h+"\r\n"))
		want(t, opened, int32(7))
		opened.Release()
	}
}

func TestAnExportLargerThanTheMachineIsRefused(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere the OS refuses it")
	}
	_, err := tensor.FillForExport(tensor.Uint8, []int{1 << 46}, func([]byte) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "the machine has") {
		t.Errorf("got %v", err)
	}
}

func TestTheOpenerOutlivesTheExporter(t *testing.T) {
	defer checkLeaks(t)()
	p := startPeer(t)
	handle, unopened := tensor.Handle(p.ask("export")), tensor.Handle(p.ask("export"))
	x := must(tensor.Open(t.Context(), handle))
	p.kill()
	want(t, x, int32(4), 5, 6)
	wantStale(t, unopened)
	x.Release()
}

func TestTheExporterOutlivesTheOpener(t *testing.T) {
	defer checkLeaks(t)()
	x := must(tensor.FillForExport(tensor.Uint8, []int{3}, func(data []byte) error {
		copy(data, "abc")
		return nil
	}))
	before, p := address(x), startPeer(t)
	if err := p.ask("open", must(x.Export())); err != "<nil>" || address(x) != before {
		t.Errorf("opening gave %s; the bytes moved: %v", err, address(x) != before)
	}
	p.kill()
	want(t, x, []byte("abc")...)
	x.Release()
}

func TestAWrongProofIsStale(t *testing.T) {
	x := must(tensor.Zeros(tensor.Float32))
	defer x.Release()
	h := must(x.Export())
	wantStale(t, h[:len(h)-4]+"0000")
}

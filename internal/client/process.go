package client

import (
	"context"
	"io"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
)

// process is a child, as go-plugin's runner. go-plugin's own runner insists that
// the handshake is the first output, and has no word on why a child died.
type process struct {
	cmd       *exec.Cmd
	group     group
	output    *output
	handshake *io.PipeReader
	// exited is closed, after status is set, when the child has been reaped and its
	// output read.
	exited chan struct{}
	status error
	// running is set once cmd has a process, and reaped once that has ended.
	running, reaped atomic.Bool
	// killReason says why the host killed the child, if it did.
	killReason atomic.Pointer[error]
	// version is the protocol version in the handshake, once that has come.
	version atomic.Pointer[int]
}

// handshakeLine may follow text that lacked a newline.
var handshakeLine = regexp.MustCompile(`1\|(\d+)\|(?:unix|tcp)\|[^|]+\|\w+.*`)

// Start starts the child from a thread that lives until it is reaped: the OS ties
// the child's life to that thread, not to the process.
func (p *process) Start(context.Context) error {
	var handshake *io.PipeWriter
	p.handshake, handshake = io.Pipe()
	stdout, err := newOutputPipe(func(line string) { p.output.add(p.takeHandshake(line, handshake)) })
	if err != nil {
		return p.neverStarted(err)
	}
	stderr, err := newOutputPipe(p.output.add)
	if err != nil {
		stdout.close()
		return p.neverStarted(err)
	}
	p.cmd.Stdout, p.cmd.Stderr = stdout.child, stderr.child
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer handshake.Close()
		defer close(p.exited)
		defer stdout.close()
		defer stderr.close()
		p.status = p.group.start(p.cmd)
		p.running.Store(p.status == nil)
		started <- p.status
		if p.status == nil {
			p.status = p.cmd.Wait()
			p.reaped.Store(true)
			p.group.close()
		}
	}()
	return <-started
}

func (p *process) neverStarted(err error) error {
	p.status = err
	close(p.exited)
	return err
}

// takeHandshake passes the first handshake on, and returns the rest of the line.
func (p *process) takeHandshake(line string, handshake io.Writer) string {
	at := handshakeLine.FindStringSubmatchIndex(line)
	if at == nil || p.version.Load() != nil {
		return line
	}
	version, _ := strconv.Atoi(line[at[2]:at[3]])
	p.version.Store(&version)
	_, _ = io.WriteString(handshake, line[at[0]:at[1]]+"\n") // go-plugin reads until it is closed
	return line[:at[0]]
}

func (p *process) usage() usage { return usageOf(p.cmd.Process.Pid) }

func (p *process) kill() {
	if p.running.Load() && p.cmd.Process.Kill() == nil { // it may have been reaped already
		p.group.kill()
	}
}

func (p *process) Wait(context.Context) error {
	<-p.exited
	return p.status
}

func (p *process) Kill(context.Context) error {
	p.kill()
	return nil
}

func (p *process) ID() string {
	if !p.running.Load() {
		return ""
	}
	return strconv.Itoa(p.cmd.Process.Pid)
}

func (p *process) Name() string                  { return p.cmd.Path }
func (p *process) Stdout() io.ReadCloser         { return p.handshake }
func (*process) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (*process) Diagnose(context.Context) string { return "" }

func (*process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (*process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

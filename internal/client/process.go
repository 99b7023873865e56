package client

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// process is a child, as go-plugin's runner. go-plugin's own runner insists that
// the handshake is the first output, and has no word on why a child died.
type process struct {
	cmd       *exec.Cmd
	output    *output
	handshake *io.PipeReader
	// exited is closed, after status is set, when the child has been reaped.
	exited chan struct{}
	status error
}

// handshakeLine may follow text that lacked a newline.
var handshakeLine = regexp.MustCompile(`1\|\d+\|(unix|tcp)\|[^|]+\|\w+.*`)

// Start starts the child from a thread that lives until it is reaped: the OS ties
// the child's life to that thread, not to the process.
func (p *process) Start(context.Context) error {
	stdout, childStdout := io.Pipe()
	p.cmd.Stdout, p.cmd.Stderr = childStdout, p.output
	p.cmd.WaitDelay = 100 * time.Millisecond // a grandchild may keep the pipes open
	p.cmd.SysProcAttr = childAttributes()
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		defer childStdout.Close()
		p.status = p.cmd.Start()
		if started <- p.status; p.status == nil {
			p.status = p.cmd.Wait()
		}
	}()
	var handshake *io.PipeWriter
	p.handshake, handshake = io.Pipe()
	go p.findHandshake(stdout, handshake)
	return <-started
}

// findHandshake passes the handshake on, and logs whatever else the child prints.
func (p *process) findHandshake(stdout io.Reader, handshake io.WriteCloser) {
	defer handshake.Close()
	lines := bufio.NewReader(stdout)
	for {
		line, err := lines.ReadString('\n')
		if at := handshakeLine.FindStringIndex(line); at != nil {
			_, _ = io.WriteString(p.output, line[:at[0]]+"\n")
			_, _ = io.WriteString(handshake, line[at[0]:])
			break
		}
		if _, _ = io.WriteString(p.output, line); err != nil {
			break
		}
	}
	_, _ = io.Copy(p.output, lines)
}

// obituary says how the child ended. It must have been reaped.
func (p *process) obituary() string {
	text := "exit status 0"
	if p.status != nil {
		text = p.status.Error()
	}
	if words := p.output.lastWords(); words != "" {
		text += "; it said:\n" + words
	}
	return text
}

func (p *process) Wait(context.Context) error {
	<-p.exited
	return p.status
}

func (p *process) Kill(context.Context) error {
	if p.cmd.Process == nil {
		return os.ErrProcessDone
	}
	return p.cmd.Process.Kill()
}

func (p *process) ID() string {
	if p.cmd.Process == nil {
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

package host_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/plugins"
)

// testDevices are the plugins that the test binary can be, by their option "kind".
var testDevices = map[string]func(plugins.Settings) (plugins.Device, error){
	"reference": func(s plugins.Settings) (plugins.Device, error) { return newReferenceDevice(s), nil },
}

func TestMain(m *testing.M) {
	if os.Getenv(protocol.Handshake.MagicCookieKey) != "" {
		plugins.Serve(func(s plugins.Settings) (plugins.Device, error) { return testDevices[s.Options["kind"]](s) })
	}
	os.Exit(m.Run())
}

// testDevice configures one of testDevices, with options as keys and values in turn.
func testDevice(t testing.TB, kind string, options ...string) host.DeviceConfig {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	config := host.DeviceConfig{Plugin: self, Options: map[string]string{"kind": kind}}
	for pair := range slices.Chunk(options, 2) {
		config.Options[pair[0]] = pair[1]
	}
	return config
}

// referenceDevice runs the plain reference kernels. With the option "only", a list
// such as "Conv,MatMul", it takes only those primitives, and none with an epilogue.
type referenceDevice struct {
	only []string
	// beforeJob, if not nil, can fail a job or hold it up.
	beforeJob func(*plugins.Job) error
}

func newReferenceDevice(s plugins.Settings) *referenceDevice {
	return &referenceDevice{only: strings.FieldsFunc(s.Options["only"], func(r rune) bool { return r == ',' })}
}

func (d *referenceDevice) Supports(node *abi.Node) error {
	switch name := abi.NameOf(node.Primitive); {
	case len(d.only) > 0 && !slices.Contains(d.only, name):
		return fmt.Errorf("it has no %s", name)
	case len(d.only) > 0 && len(node.Epilogue) > 0:
		return errors.New("it has no epilogues")
	}
	return reference.Supports(node)
}

func (*referenceDevice) Describe() abi.Description          { return abi.Description{Name: "reference"} }
func (*referenceDevice) Attach(abi.SegmentID, []byte) error { return nil }
func (*referenceDevice) Detach(abi.SegmentID)               {}
func (*referenceDevice) Close() error                       { return nil }

func (*referenceDevice) Prepare(*abi.Program) (plugins.Program, error) {
	return referenceProgram{}, nil
}

func (d *referenceDevice) OpenStream(abi.Priority) (plugins.Stream, error) {
	return &referenceStream{device: d}, nil
}

type referenceProgram struct{}

func (referenceProgram) HostBytes() int { return 0 }
func (referenceProgram) Release()       {}

type referenceStream struct {
	device *referenceDevice
	arena  []byte
}

func (s *referenceStream) Run(job *plugins.Job) error {
	if s.device.beforeJob != nil {
		if err := s.device.beforeJob(job); err != nil {
			return err
		}
	}
	if size := job.Binding.ArenaSize; size > len(s.arena) {
		s.arena = abi.Bytes(make([]uint64, (size+7)/8))
	}
	job.Binding.Resolve(s.arena)
	for i := range job.Binding.Calls {
		if err := reference.Run(&job.Binding.Calls[i]); err != nil {
			return err
		}
		job.Monitor.Advance()
	}
	return nil
}

func (s *referenceStream) Trim()      { s.arena = nil }
func (*referenceStream) Close() error { return nil }

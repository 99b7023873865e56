package client

import (
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
)

// ProgramHandle is a program that one process has prepared.
type ProgramHandle struct {
	device *Device
	id     uint64
	// HostBytes is how much memory the device says that preparing it took.
	HostBytes int
}

// Refusals returns, for each node, why the device cannot run it, or "" if it can.
func (d *Device) Refusals(nodes []abi.Node) ([]string, error) {
	message, err := protocol.EncodeProgram(&abi.Program{Nodes: nodes})
	if err != nil {
		return nil, err
	}
	return d.EncodedRefusals(message)
}

// EncodedRefusals is Refusals for nodes that package abi may be unable to express.
func (d *Device) EncodedRefusals(message *devicepb.Program) ([]string, error) {
	reply, err := d.rpc.Supports(d.life, message)
	if err != nil {
		return nil, err
	}
	if len(reply.Refusals) != len(message.Nodes) {
		return nil, fmt.Errorf("device %s gave %d answers about %d nodes", d.name, len(reply.Refusals), len(message.Nodes))
	}
	for i, refusal := range reply.Refusals {
		reply.Refusals[i] = printable(refusal)
	}
	return reply.Refusals, nil
}

// Prepare sends a program, whose constants must lie in attached segments.
func (d *Device) Prepare(p *abi.Program) (*ProgramHandle, error) {
	handle, _, err := d.PrepareWithPacks(p, nil)
	return handle, err
}

// Packing says where a device that [Device.KeepsPacks] is to keep those of a constant.
type Packing struct {
	Packs abi.SegmentID
	// Absent is set if the constant's own segment is not attached.
	Absent bool
}

// PrepareWithPacks is Prepare with a Packing for some buffers, and returns those of them whose own
// bytes the program needs. If any of these is absent, it returns no program and only the absent ones.
func (d *Device) PrepareWithPacks(p *abi.Program, packings map[int]Packing) (handle *ProgramHandle, needs []int, err error) {
	message, err := protocol.EncodeProgram(p)
	if err != nil {
		return nil, nil, err
	}
	message.Id = d.lastProgram.Add(1)
	for buffer, packing := range packings {
		message.Buffers[buffer].Packs, message.Buffers[buffer].Absent = uint64(packing.Packs), packing.Absent
	}
	reply, err := d.rpc.Prepare(d.life, message)
	if err != nil {
		return nil, nil, err
	}
	var missing []int
	for _, buffer := range reply.Needs {
		if packing, ok := packings[int(buffer)]; packing.Absent {
			missing = append(missing, int(buffer))
		} else if ok {
			needs = append(needs, int(buffer))
		}
	}
	if missing != nil {
		return nil, missing, nil
	}
	return &ProgramHandle{device: d, id: message.Id, HostBytes: reportedSize(reply.HostBytes)}, needs, nil
}

// Device is the process that prepared the program.
func (p *ProgramHandle) Device() *Device { return p.device }

// Release frees a program that no stream is running.
func (p *ProgramHandle) Release() {
	_, _ = p.device.rpc.Release(p.device.life, &devicepb.ID{Id: p.id}) // it fails only if the process is gone
}

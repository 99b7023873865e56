package client

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// Resident is memory of one process's own, which outlasts runs and ends with the process. A binding
// names it by its ID, as it would a segment. No other process knows that ID.
type Resident struct {
	Device *Device
	ID     abi.SegmentID
}

// MemoryBytes is the limit on the own memory of a device that has been described. It is 0 if the
// device keeps no residents.
func (d *Device) MemoryBytes() int { return int(d.memoryBytes.Load()) }

// NewResident returns a resident, which the device makes at the first Upload or Resize.
func (d *Device) NewResident() Resident { return Resident{d, shm.NewID()} }

// Upload gives a resident that no job is using the bytes of a region in an attached segment.
func (r Resident) Upload(source abi.Region) error {
	_, err := r.Device.rpc.Upload(r.Device.life, &devicepb.Copy{Id: uint64(r.ID), Source: protocol.EncodeRegion(source)})
	return err
}

// Resize gives memory to the first size bytes of a state, and frees the rest. A refusal says why
// it may not grow until another state shrinks.
func (r Resident) Resize(capacity, size int) (refusal string, err error) {
	reply, err := r.Device.rpc.Resize(r.Device.life, &devicepb.State{Id: uint64(r.ID), Capacity: int64(capacity), Size: int64(size)})
	return printable(reply.GetRefusal()), err
}

// Free frees a resident that no job is using.
func (r Resident) Free() {
	_, _ = r.Device.rpc.Free(r.Device.life, &devicepb.ID{Id: uint64(r.ID)}) // it fails only if the process is gone
}

package cuda

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
	"github.com/tenon-runtime/tenon/plugins"
)

// leastDirect is the size below which a copy through staging costs less than registering would.
const leastDirect = 64 << 10

// transfers moves one job's shared buffers to their mirrors and back. It keeps its slices from job
// to job.
type transfers struct {
	device             *device
	uploads, downloads []transfer
	held               []*pin
	staging            pinned
	stagedBytes        int
}

type transfer struct {
	shared []byte
	mirror driver.Address
	// stagedAt is its place in the staging buffer, or -1 if shared is registered.
	stagedAt int
}

// plan decides how each byte will travel. Once the transfers have ended, the caller must release.
func (t *transfers) plan(job *plugins.Job, mirrors []*mirror) error {
	t.uploads, t.downloads, t.stagedBytes = t.uploads[:0], t.downloads[:0], 0
	for _, m := range mirrors {
		region := job.Binding.Buffers[m.buffer]
		if m.needsUpload() {
			t.uploads = t.add(t.uploads, region, m.origin, m.used)
		}
		wanted := m.written
		if calls := job.Binding.Calls; m.buffer == calls[len(calls)-1].Node.Outputs[0].Buffer {
			wanted.end = min(wanted.end, region.Size-job.Unread)
		}
		t.downloads = t.add(t.downloads, region, m.origin, wanted)
	}
	return t.staging.reserve(t.device.api, t.stagedBytes, 0)
}

// add cuts a span where pins meet, since one copy cannot cross from one registration to the next.
func (t *transfers) add(list []transfer, region abi.Region, origin driver.Address, s span) []transfer {
	for start := s.start; start < s.end; {
		next := transfer{shared: region.Data[start:s.end], mirror: origin.Plus(start), stagedAt: -1}
		var held *pin
		if offset := region.Offset + start; s.size() >= leastDirect {
			next.shared = next.shared[:min(len(next.shared), pinSize-offset%pinSize)]
			held = t.device.pins.acquire(region.Segment, offset)
		}
		if held != nil {
			t.held = append(t.held, held)
		} else {
			next.stagedAt = t.stagedBytes
			t.stagedBytes += kernels.Aligned(len(next.shared))
		}
		list, start = append(list, next), start+len(next.shared)
	}
	return list
}

// locked returns the page-locked bytes that the GPU copies to or from.
func (t *transfers) locked(one transfer) []byte {
	if one.stagedAt < 0 {
		return one.shared
	}
	return t.staging[one.stagedAt:][:len(one.shared)]
}

func (t *transfers) queueUploads(stream driver.Stream) error {
	for _, one := range t.uploads {
		if one.stagedAt >= 0 {
			copy(t.locked(one), one.shared)
		}
		if err := t.device.api.Upload(one.mirror, pointerTo(t.locked(one)), len(one.shared), stream); err != nil {
			return err
		}
	}
	return nil
}

func (t *transfers) queueDownloads(stream driver.Stream) error {
	for _, one := range t.downloads {
		if err := t.device.api.Download(pointerTo(t.locked(one)), one.mirror, len(one.shared), stream); err != nil {
			return err
		}
	}
	return nil
}

// deliver finishes the downloads that were staged.
func (t *transfers) deliver() {
	for _, one := range t.downloads {
		if one.stagedAt >= 0 {
			copy(one.shared, t.locked(one))
		}
	}
}

func (t *transfers) release() {
	t.device.pins.release(t.held)
	t.held = t.held[:0]
}

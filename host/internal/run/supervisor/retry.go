package supervisor

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/storage"
)

const (
	// sharedAttempts is how often a request is tried beside others. A death may then be
	// the fault of any request, so none is blamed.
	sharedAttempts = 2
	// With the devices to itself, a request earns blame, and fails when it has maxBlame.
	// A kill from outside counts too, since it may be the OS's answer to its memory use.
	crashBlame, killBlame, maxBlame = 4, 1, 12

	// wholeDevice is the weight that shuts out every other request, which weighs 1.
	wholeDevice = math.MaxInt32
)

// Record counts the deaths that a request has met.
type Record struct{ attempts, blame int }

// Resumed returns the record of a request that must start again because of a death. Such a
// request spans several calls of [Retry], each of which would otherwise count from nothing.
func Resumed() *Record { return &Record{attempts: 1} }

type recordKey struct{}

// In returns a context in which [Retry] adds to the record, unless that is nil.
func (r *Record) In(ctx context.Context) context.Context {
	if r == nil {
		return ctx
	}
	return context.WithValue(ctx, recordKey{}, r)
}

// Retry calls attempt until none of the devices dies under it, a bounded number of
// times. A request that is interrupted again and again gets the devices to itself, so
// that if it is the cause it fails alone. So does one that finds a device's memory full.
//
// Every caller must list devices in the same order, and attempt must not call Retry.
func Retry(ctx context.Context, devices []*Device, attempt func() error) error {
	r, resumed := ctx.Value(recordKey{}).(*Record)
	if !resumed {
		r = &Record{}
	}
	for ; r.attempts < sharedAttempts && !anyLooping(devices); r.attempts++ {
		if err := holding(ctx, devices, 1, attempt); storage.IsDeviceLimit(err) {
			break
		} else if !interrupted(err) {
			return err
		}
	}
	return holding(ctx, devices, wholeDevice, func() error {
		for {
			err := attempt()
			if storage.IsDeviceLimit(err) {
				if err = reclaim(ctx, devices); err == nil {
					err = attempt()
				}
			}
			if !interrupted(err) {
				return err
			}
			switch r.attempts++; {
			case errors.Is(err, client.ErrKilled):
				r.blame += killBlame
			case anyLooping(devices): // each attempt would now cost a pause
				return unhealthy(err)
			default:
				r.blame += crashBlame
			}
			if r.blame >= maxBlame {
				return fmt.Errorf("gave up after %d attempts, the last with the device to itself: %w", r.attempts, err)
			}
		}
	})
}

// reclaim frees all that devices keep only for speed. The caller has them to itself.
func reclaim(ctx context.Context, devices []*Device) error {
	for _, d := range devices {
		if p := d.live(); p == nil || p.MemoryBytes() == 0 {
			continue
		}
		for ; d.Streams.Stats().Lent > 0; time.Sleep(time.Millisecond) { // to runs that were cancelled
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
		d.Streams.DropIdle()
	}
	devices[0].budget.Reclaim()
	return nil
}

// Succeeded records that a run has completed on the device, which ends any crash loop.
func (d *Device) Succeeded() { d.health.clear() }

func interrupted(err error) bool {
	return errors.Is(err, client.ErrDied) && !errors.Is(err, ErrUnhealthy)
}

func anyLooping(devices []*Device) bool {
	return slices.ContainsFunc(devices, func(d *Device) bool { return d.health.looping() })
}

// holding calls f while it has the given weight of each device.
func holding(ctx context.Context, devices []*Device, weight int64, f func() error) error {
	if len(devices) == 0 {
		return f()
	}
	if devices[0].requests.Acquire(ctx, weight) != nil {
		return context.Cause(ctx)
	}
	defer devices[0].requests.Release(weight)
	return holding(ctx, devices[1:], weight, f)
}

// ask calls f with the live process, and again with the next if that one dies.
func (d *Device) ask(ctx context.Context, f func(*process) error) error {
	return Retry(ctx, []*Device{d}, func() error {
		p, err := d.process(ctx)
		if err != nil {
			return err
		}
		return f(p)
	})
}

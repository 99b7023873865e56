package supervisor

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/internal/client"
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

// Retry calls attempt until none of the devices dies under it, a bounded number of
// times. A request that is interrupted again and again gets the devices to itself, so
// that if it is the cause it fails alone.
//
// Every caller must list devices in the same order, and attempt must not call Retry.
func Retry(ctx context.Context, devices []*Device, attempt func() error) error {
	attempts := 0
	for ; attempts < sharedAttempts && !anyLooping(devices); attempts++ {
		if err := holding(ctx, devices, 1, attempt); !interrupted(err) {
			return err
		}
	}
	return holding(ctx, devices, wholeDevice, func() error {
		for blame := 0; ; {
			err := attempt()
			switch attempts++; {
			case !interrupted(err):
				return err
			case errors.Is(err, client.ErrKilled):
				blame += killBlame
			case anyLooping(devices): // each attempt would now cost a pause
				return unhealthy(err)
			default:
				blame += crashBlame
			}
			if blame >= maxBlame {
				return fmt.Errorf("gave up after %d attempts, the last with the device to itself: %w", attempts, err)
			}
		}
	})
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

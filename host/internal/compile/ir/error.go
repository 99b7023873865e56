package ir

import (
	"errors"
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// stopped is the panic that ends building.
type stopped struct{ error }

// unsupported matches errors.ErrUnsupported without saying its words.
type unsupported struct{ error }

func (unsupported) Is(target error) bool { return target == errors.ErrUnsupported }

// Check stops building with an error, unless it is nil.
func Check(err error) {
	if err != nil {
		panic(stopped{err})
	}
}

// Fail stops building, because the model and its inputs do not fit together.
func Fail(format string, args ...any) { panic(stopped{abi.DataError(fmt.Sprintf(format, args...))}) }

// Unsupported stops building, because Tenon lacks something that the model uses.
// The error matches errors.ErrUnsupported.
func Unsupported(format string, args ...any) {
	panic(stopped{unsupported{fmt.Errorf(format, args...)}})
}

// Try calls build, and returns what stopped it. A malformed model can also get
// past a check and trip over an index, and that must not reach the user as a panic.
func Try(build func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case stopped:
			err = cause.error
		case dim.Error:
			err = cause
		default:
			err = fmt.Errorf("malformed, or a fault in Tenon: %v", cause)
		}
	}()
	build()
	return nil
}

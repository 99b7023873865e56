package devicetest

import (
	"errors"
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/internal/client"
)

// usualSize is the n of an example, unless a check needs another.
const usualSize = 3

// checkPrimitive runs each example of a primitive, in each style that the device claims.
func (s *session) checkPrimitive(name string) (string, error) {
	var claimed, offered int
	styled := map[string]bool{}
	for _, r := range recipes(name) {
		e := r(usualSize)
		for _, st := range styles {
			// Every example of float32 meets every style. So does the first of each other
			// dtype, and the rest are only dense.
			key := fmt.Sprint(st.name, e.output.dtype)
			if !st.suits(e) || st.name != plain.name && e.output.dtype != abi.Float32 && styled[key] {
				continue
			}
			ran, err := s.checkCase(r, st)
			s.tidy()
			if errors.Is(err, errUndefined) {
				continue
			} else if err != nil {
				return "", err
			}
			offered++
			if !ran {
				continue
			}
			claimed, styled[key] = claimed+1, true
		}
	}
	if claimed == 0 {
		return "", skipped("not claimed")
	}
	return fmt.Sprintf("%d of %d cases claimed", claimed, offered), nil
}

// errUndefined is for a style that makes no sense with an example's dtype.
var errUndefined = errors.New("the reference does not define this case")

// checkCase reports whether the device claims a case, and if so runs it. Unless it has
// constants, it runs at several sizes, the empty one included, as one program.
func (s *session) checkCase(r recipe, st style) (claimed bool, err error) {
	var program *client.ProgramHandle
	for _, n := range []int{usualSize, 0, 1} {
		e := r(n)
		c := s.present(e, st)
		if program == nil {
			if reference.Supports(&job{c}.program().Nodes[0]) != nil {
				return false, errUndefined
			}
			if claimed, err = s.claims(c); !claimed {
				return false, err
			}
			if st.name == plain.name {
				s.claimed = append(s.claimed, r)
			}
			program, err = s.prepare(job{c})
		}
		if err == nil {
			err = s.runAndVerify(program, c)
		}
		if err != nil {
			return true, fmt.Errorf("%v, %s: %w", e, st.name, err)
		}
		if st.constant {
			break
		}
	}
	return true, nil
}

func (s *session) runAndVerify(program *client.ProgramHandle, c *call) error {
	verify, err := c.expect()
	if err != nil {
		return fmt.Errorf("a fault in the kit: the reference fails: %w", err)
	}
	if err := s.run(s.stream, program, s.bind(job{c}, 0)); err != nil {
		return err
	}
	return verify()
}

func (s *session) checkClaims() (string, error) {
	if len(s.claimed) == 0 {
		return "", errors.New("the device claims no primitive, so nothing would ever run on it")
	}
	return "", nil
}

// subject returns the first claimed example that has an input, for the checks that
// follow. With chained, its output must be fit to be that input.
func (s *session) subject(chained bool) (recipe, error) {
	for _, r := range s.claimed {
		if e := r(usualSize); !abi.Has(e.primitive, abi.Updates) && (e.keepsShape() || !chained && len(e.inputs) > 0) {
			return r, nil
		}
	}
	return nil, skipped("it needs a claimed primitive whose output can be its input")
}

// ready presents an example in the plain style, and prepares it.
func (s *session) ready(e example) (*call, *client.ProgramHandle, error) {
	c := s.present(e, plain)
	program, err := s.prepare(job{c})
	return c, program, err
}

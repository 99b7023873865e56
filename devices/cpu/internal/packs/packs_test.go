package packs

import (
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// rig asks for packs of one constant, each time as a new process would.
type rig struct {
	*testing.T
	segment *shm.Segment
}

func newRig(t *testing.T) rig {
	segment, err := shm.NewPackSegment(64 << 10)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(segment.Close)
	return rig{t, segment}
}

var operand = abi.Operand{Fixed: &abi.Layout{}}

func (r rig) lease(tier string, data []byte, request func(*Lease)) *Lease {
	var s Store
	s.SetTier(tier)
	l, err := s.Lease([]abi.Buffer{{Region: abi.Region{Segment: 1, Size: 1, Data: data}}}, map[int]*shm.Segment{0: r.segment}, request)
	if err != nil {
		r.Fatal(err)
	}
	return l
}

// pack makes a form whose first float is the constant's byte, added to what was there.
func (r rig) pack(tier, form string, data []byte, floats int) (pack *Pack, l *Lease) {
	l = r.lease(tier, data, func(l *Lease) {
		pack = l.Need(form, operand, floats, func(into []float32) error {
			into[0] += float32(data[0])
			return nil
		})
	})
	return pack, l
}

func TestTheNextProcessFindsPacksAndFacts(t *testing.T) {
	r := newRig(t)
	for _, data := range [][]byte{{7}, nil} {
		if pack, l := r.pack("avx2", "a", data, 2); !slices.Equal(pack.Data, []float32{7, 0}) || l.Needs != nil || l.Bytes != 0 {
			t.Errorf("got %v, which needs %v and %d private bytes", pack.Data, l.Needs, l.Bytes)
		}
		r.lease("avx2", data, func(l *Lease) {
			if !l.Fact("odd", operand, func() bool { return data[0]%2 == 1 }) || !l.Complete() {
				t.Errorf("the fact is lost with the data %v", data)
			}
		})
	}
	for _, other := range [][2]string{{"avx2", "b"}, {"portable", "a"}} {
		if _, l := r.pack(other[0], other[1], nil, 2); l.Complete() {
			t.Errorf("%q was found", other)
		}
	}
}

func TestAHalfMadePackIsMadeAgainFromZeros(t *testing.T) {
	r := newRig(t)
	r.pack("avx2", "a", []byte{7}, 1)
	abi.Elements[uint64](r.segment.Bytes())[1] = 0 // as if the process had died before it counted the record
	if _, l := r.pack("avx2", "a", nil, 1); l.Complete() {
		t.Error("the half made pack is used")
	}
	if pack, _ := r.pack("avx2", "a", []byte{7}, 1); pack.Data[0] != 7 {
		t.Errorf("got %v", pack.Data)
	}
}

func TestAPackThatDoesNotFitIsPrivateAndKeepsItsConstant(t *testing.T) {
	pack, l := newRig(t).pack("avx2", "a", []byte{7}, 1<<15)
	defer l.Release()
	if pack.Data[0] != 7 || l.Bytes != 4<<15 || !slices.Equal(l.Needs, []int{0}) {
		t.Errorf("got %v, which needs %v and %d private bytes", pack.Data[0], l.Needs, l.Bytes)
	}
}

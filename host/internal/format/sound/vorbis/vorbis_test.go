package vorbis

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// tones has a tone in each of two channels, which start after a silence. testdata/tones.py wrote it.
//
//go:embed testdata/tones.ogg
var tones string

func decode(file string) (samples []float32, _ error) {
	s, err := Open(file)
	if err != nil {
		return nil, err
	}
	err = s.Decode(func(block []float32) error {
		samples = append(samples, block...)
		return nil
	})
	if err == nil && len(samples) != s.Length {
		panic("the samples are not as many as Length says")
	}
	return samples, err
}

func packetsOf(file string) (packets [][]byte) {
	_ = eachPacket(file, func(p packet) error { // Tests see an error in what they decode.
		packets = append(packets, slices.Clone(p.data))
		return nil
	})
	return packets
}

// ogg writes each packet on a page of its own, at a position.
func ogg(packets [][]byte, position func(index int) int64) string {
	var file strings.Builder
	for i, data := range packets {
		le, data := binary.LittleEndian, data[:min(len(data), 254*255)]
		page := le.AppendUint32(le.AppendUint32(le.AppendUint64([]byte("OggS\x00\x00"), uint64(position(i))), 7), uint32(i))
		page = append(page, 0, 0, 0, 0, byte(len(data)/255+1))
		page = slices.Concat(page, slices.Repeat([]byte{255}, len(data)/255), []byte{byte(len(data) % 255)}, data)
		le.PutUint32(page[22:], checksum(0, string(page)))
		file.Write(page)
	}
	return file.String()
}

func TestDecodesTones(t *testing.T) {
	got, err := decode(tones + "TAG")
	if err != nil || len(got) != 5001 {
		t.Fatalf("got %d samples and %v", len(got), err)
	}
	var noise, signal float64
	for i, x := range got {
		want := 0.0
		if t := 2 * math.Pi * float64(i) / 22050; i >= 2000 {
			want = (0.5*math.Sin(440*t) + 0.3*math.Sin(1500*t)) / 2
		}
		noise, signal = noise+math.Pow(float64(x)-want, 2), signal+want*want
	}
	if decibels := 10 * math.Log10(signal/noise); !(decibels > 25) {
		t.Errorf("the noise is only %.1f dB below the tones", decibels)
	}
}

func TestFirstPositionMovesTheStart(t *testing.T) {
	at := func(position int64) []float32 {
		got, err := decode(ogg(packetsOf(tones), func(i int) int64 { return map[bool]int64{true: position, false: -1}[i == headers+1] }))
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	whole := at(-1)
	if late := at(1e9); !slices.Equal(late, whole) {
		t.Errorf("a late start gives %d samples of %d", len(late), len(whole))
	}
	if a, b := at(0), at(10); len(b) != len(a)+10 || !slices.Equal(b, whole[len(whole)-len(b):]) {
		t.Errorf("early starts give %d and %d samples of %d", len(a), len(b), len(whole))
	}
}

func TestRefusesDamage(t *testing.T) {
	for file, want := range map[string]error{
		tones[:len(tones)-1]: io.ErrUnexpectedEOF, tones[:58]: io.ErrUnexpectedEOF,
		tones[:999] + "damage" + tones[1005:]: errDamaged, tones + tones: errors.ErrUnsupported,
	} {
		if _, err := decode(file); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestTransformEqualsItsDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{32, 256} {
		spectrum, block := make([]float32, n), make([]float32, 2*n)
		for i := range spectrum {
			spectrum[i] = random.Float32() - 0.5
		}
		newTransform(n).invert(block, slices.Clone(spectrum))
		for i, got := range block {
			want := 0.0
			for k, x := range spectrum {
				want += float64(x) * math.Cos(math.Pi/float64(n)*(float64(i+n/2)+0.5)*(float64(k)+0.5))
			}
			if math.Abs(float64(got)-want) > 1e-5 {
				t.Fatalf("sample %d of %d is %v, want %v", i, 2*n, got, want)
			}
		}
	}
}

// It changes packets and not pages, since a checksum would stop nearly every change of those.
func FuzzDecode(f *testing.F) {
	packets, random := packetsOf(tones), rand.New(rand.NewPCG(3, 4))
	for i := range 300 {
		f.Add(uint8([]int{0, 2, 2, 3 + i}[i%4]), uint16(random.Uint32()), []byte{byte(random.Uint32())}, int64(random.IntN(999)-99))
	}
	f.Fuzz(func(t *testing.T, index uint8, at uint16, patch []byte, step int64) {
		changed, i := slices.Clone(packets), int(index)%len(packets)
		changed[i] = slices.Clone(packets[i])
		copy(changed[i][int(at)%len(packets[i]):], patch)
		_, err := decode(ogg(changed, func(i int) int64 { return int64(i) * step }))
		if err != nil && !errors.Is(err, errDamaged) && !errors.Is(err, errors.ErrUnsupported) {
			t.Error(err)
		}
	})
}

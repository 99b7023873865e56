package wire

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/tensor"
)

const pngMagic = "\x89PNG\r\n\x1a\n"

func asPNG(t testing.TB, picture image.Image) string {
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func asJPEG(t testing.TB, picture image.Image) string {
	var file bytes.Buffer
	if err := jpeg.Encode(&file, picture, &jpeg.Options{Quality: 100}); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func pngChunk(name, content string) string {
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), name+content...)
	return string(binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:])))
}

func jpegSegment(marker byte, content string) string {
	return string(binary.BigEndian.AppendUint16([]byte{0xff, marker}, uint16(len(content)+2))) + content
}

// inkedJPEG is one pixel of pure cyan, as Adobe stores CMYK: inverted. Each component has
// only its mean, coded as the bit 0 and then 11 bits, and ends its block with another 0.
var inkedJPEG = "\xff\xd8" + jpegSegment(0xee, "Adobe\x00\x64\x00\x00\x00\x00\x00") +
	jpegSegment(0xdb, "\x00"+strings.Repeat("\x01", 64)) +
	jpegSegment(0xc0, "\x08\x00\x01\x00\x01\x04"+"C\x11\x00M\x11\x00Y\x11\x00K\x11\x00") +
	jpegSegment(0xc4, "\x00\x01"+strings.Repeat("\x00", 15)+"\x0b"+"\x10\x01"+strings.Repeat("\x00", 16)) +
	jpegSegment(0xda, "\x04C\x00M\x00Y\x00K\x00\x00\x3f\x00") +
	"\x3f\xf2\x00\x10\x00\x80\x0f" + "\xff\xd9" // -1024, 1024, 1024, 1024

func readPicture(file string) (*tensor.Tensor, error) {
	return ReadImage(strings.NewReader(file), int64(len(file)))
}

func TestImageColours(t *testing.T) {
	pair := image.Rect(0, 0, 2, 1)
	palette := color.Palette{color.NRGBA{9, 8, 7, 255}, color.NRGBA{1, 2, 3, 0}}
	for name, c := range map[string]struct{ file, want string }{
		"RGB":         {asPNG(t, &image.RGBA{Pix: []byte{1, 2, 3, 255, 4, 5, 6, 255}, Stride: 8, Rect: pair}), "[1, 2, 3] [1 2 3 4 5 6]"},
		"grey":        {asPNG(t, &image.Gray{Pix: []byte{0, 200}, Stride: 2, Rect: pair}), "[1, 2, 3] [0 0 0 200 200 200]"},
		"16-bit grey": {asPNG(t, &image.Gray16{Pix: []byte{255, 255, 128, 1}, Stride: 4, Rect: pair}), "[1, 2, 3] [255 255 255 128 128 128]"},
		"16-bit RGB": {asPNG(t, &image.RGBA64{Pix: []byte{1, 9, 2, 9, 3, 9, 255, 255}, Stride: 8, Rect: image.Rect(0, 0, 1, 1)}),
			"[1, 1, 3] [1 2 3]"},
		"palette":   {asPNG(t, &image.Paletted{Pix: []byte{0, 1}, Stride: 2, Rect: pair, Palette: palette}), "[1, 2, 3] [9 8 7 255 255 255]"},
		"alpha":     {asPNG(t, &image.NRGBA{Pix: []byte{9, 9, 9, 0, 255, 0, 0, 51}, Stride: 8, Rect: pair}), "[1, 2, 3] [255 255 255 255 204 204]"},
		"grey JPEG": {asJPEG(t, &image.Gray{Pix: []byte{90, 90}, Stride: 2, Rect: pair}), "[1, 2, 3] [90 90 90 90 90 90]"},
		"RGB JPEG":  {asJPEG(t, &image.RGBA{Pix: []byte{254, 0, 0, 255, 254, 0, 0, 255}, Stride: 8, Rect: pair}), "[1, 2, 3] [254 0 0 254 0 0]"},
		"CMYK JPEG": {inkedJPEG, "[1, 1, 3] [0 255 255]"},
	} {
		if got, err := readPicture(c.file); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if show(t, got) != "uint8"+c.want {
			t.Errorf("%s: got %s, want %s", name, show(t, got), c.want)
		}
	}
}

// exifWith has another tag before the orientation.
func exifWith(value uint16, order binary.AppendByteOrder) string {
	mark := map[binary.AppendByteOrder]string{binary.BigEndian: "MM", binary.LittleEndian: "II"}[order]
	exif := order.AppendUint16(order.AppendUint32(order.AppendUint16([]byte(mark), 42), 8), 2)
	for _, entry := range [][2]uint16{{0x0100, 3}, {0x0112, value}} {
		exif = order.AppendUint32(order.AppendUint16(order.AppendUint16(exif, entry[0]), 3), 1)
		exif = append(order.AppendUint16(exif, entry[1]), 0, 0)
	}
	return string(exif)
}

// withEXIF puts a PNG's after its pixels, and a JPEG's after other metadata.
func withEXIF(file, exif string) string {
	if end := len(file) - len(pngChunk("IEND", "")); strings.HasPrefix(file, pngMagic) {
		return file[:end] + pngChunk("eXIf", exif) + file[end:]
	}
	return file[:2] + jpegSegment(0xe1, "XMP \xff\xda") + "\xff" + jpegSegment(0xe1, "Exif\x00\x00"+exif) + file[2:]
}

// sixGreys has two rows of three pixels, whose shades are 1 to 6 times 40.
var sixGreys = &image.Gray{Pix: []byte{40, 80, 120, 160, 200, 240}, Stride: 3, Rect: image.Rect(0, 0, 3, 2)}

func TestImageOrientation(t *testing.T) {
	for value, want := range []string{
		"123 456", "123 456", "321 654", "654 321", "456 123", "14 25 36", "41 52 63", "63 52 41", "36 25 14", "123 456",
	} {
		for _, file := range []string{
			withEXIF(asPNG(t, sixGreys), exifWith(uint16(value), binary.BigEndian)),
			withEXIF(asJPEG(t, sixGreys), exifWith(uint16(value), binary.LittleEndian)),
		} {
			picture, err := readPicture(file)
			if err != nil {
				t.Fatal(err)
			}
			pixels, _ := tensor.Read[uint8](picture)
			var shades []byte
			for row := range slices.Chunk(pixels, 3*picture.Shape()[1]) {
				for pixel := range slices.Chunk(row, 3) {
					shades = append(shades, '0'+byte((int(pixel[0])+20)/40))
				}
				shades = append(shades, ' ')
			}
			if got := strings.TrimSpace(string(shades)); got != want {
				t.Errorf("orientation %d of %q: got %s, want %s", value, file[:4], got, want)
			}
		}
	}
}

func TestRefusedImages(t *testing.T) {
	for want, file := range map[string]string{
		"empty":                   "",
		"not a JPEG, PNG":         "GIF89a",
		"65536 by 4096 has more":  pngMagic + pngChunk("IHDR", "\x00\x01\x00\x00\x00\x00\x10\x00\x08\x00\x00\x00\x00"),
		"65535 by 65535 has more": strings.Replace(inkedJPEG, "\x08\x00\x01\x00\x01", "\x08\xff\xff\xff\xff", 1),
		"4 channels of 12 bits":   strings.Replace(inkedJPEG, "\x08\x00\x01\x00\x01", "\x0c\x00\x01\x00\x01", 1),
	} {
		if _, err := readPicture(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for _, file := range []string{asPNG(t, sixGreys), asJPEG(t, sixGreys)} {
		for end := len(pngMagic); end < len(file); end++ {
			if _, err := readPicture(file[:end]); err == nil || !strings.Contains(err.Error(), "truncated") {
				t.Errorf("%d bytes of %q: got %v", end, file[:4], err)
			}
		}
	}
}

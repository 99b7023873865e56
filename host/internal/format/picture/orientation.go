package picture

import (
	"bytes"
	"encoding/binary"
	"regexp"
)

// orientation says how stored pixels are shown: read from the right or from the bottom,
// and then perhaps with rows as columns.
type orientation struct{ fromRight, fromBottom, transposed bool }

// orientations are by the value of EXIF's tag.
var orientations = map[uint16]orientation{
	2: {fromRight: true},
	3: {fromRight: true, fromBottom: true},
	4: {fromBottom: true},
	5: {transposed: true},
	6: {transposed: true, fromBottom: true},
	7: {transposed: true, fromRight: true, fromBottom: true},
	8: {transposed: true, fromRight: true},
}

const exifPrefix = "Exif\x00\x00"

var xmpOrientation = regexp.MustCompile(`tiff:Orientation(?:="|>)(\d)`)

// orientationOf goes by a file's EXIF data, or else its XMP. Metadata that is missing or
// damaged leaves the picture as it is, as in a viewer.
func orientationOf(file []byte) orientation {
	exif, xmp := metadata(file)
	value, found := shortTags(bytes.TrimPrefix(exif, []byte(exifPrefix)))[orientationTag]
	if match := xmpOrientation.FindSubmatch(xmp); !found && match != nil {
		value = uint16(match[1][0] - '0')
	}
	return orientations[value]
}

// metadata finds the EXIF and XMP data of a file that has been decoded.
func metadata(file []byte) (exif, xmp []byte) {
	switch formatOf(file).name {
	case "JPEG":
		return jpegMetadata(file)
	case "TIFF": // EXIF is laid out as a TIFF file
		return file, nil
	case "PNG": // a chunk is a length, a name, the content and a checksum
		for rest := file[8:]; len(rest) >= 12; {
			size := int(min(int64(binary.BigEndian.Uint32(rest)), int64(len(rest)-12)))
			if name, content := string(rest[4:8]), rest[8:8+size]; name == "eXIf" {
				exif = content
			} else if name == "iTXt" && bytes.HasPrefix(content, []byte("XML:com.adobe.xmp")) {
				xmp = content
			}
			rest = rest[12+size:]
		}
	case "WebP": // a chunk is a name, a length and the content, padded to an even length
		for rest := file[12:]; len(rest) >= 8; {
			size := int(min(int64(binary.LittleEndian.Uint32(rest[4:])), int64(len(rest)-8)))
			if name, content := string(rest[:4]), rest[8:8+size]; name == "EXIF" {
				exif = content
			} else if name == "XMP " {
				xmp = content
			}
			rest = rest[min(8+size+size%2, len(rest)):]
		}
	}
	return exif, xmp
}

func jpegMetadata(file []byte) (exif, xmp []byte) {
	r := bitReader{data: file}
	for marker, body := r.nextSegment(); r.err == nil && marker != startOfScan; marker, body = r.nextSegment() {
		switch {
		case marker != metadataHeader:
		case exif == nil && bytes.HasPrefix(body, []byte(exifPrefix)):
			exif = body
		case bytes.HasPrefix(body, []byte("http://ns.adobe.com/xap/1.0/")):
			xmp = body
		}
	}
	return exif, xmp
}

// upright returns the picture as it is shown.
func (o orientation) upright(p *Picture) *Picture {
	if o == (orientation{}) {
		return p
	}
	turned := &Picture{Width: p.Width, Height: p.Height, RGB: make([]byte, len(p.RGB))}
	origin, across, down := 0, 3, 3*p.Width
	if o.transposed {
		turned.Width, turned.Height, across, down = p.Height, p.Width, 3*p.Height, 3
	}
	if o.fromRight {
		origin, across = origin+(p.Width-1)*across, -across
	}
	if o.fromBottom {
		origin, down = origin+(p.Height-1)*down, -down
	}
	for y := range p.Height {
		for x := range p.Width {
			*(*[3]byte)(turned.RGB[origin+y*down+x*across:]) = [3]byte(p.RGB[3*(y*p.Width+x):])
		}
	}
	return turned
}

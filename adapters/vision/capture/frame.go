package capture

import (
	"bytes"
	"image"
	"image/jpeg"
	_ "image/png" // some snapshot addresses serve PNG
	"slices"
	"sync"
	"time"

	"golang.org/x/image/draw"

	"errandry/internal/fault"
)

// Limits on what a camera may send, and on what is passed on.
const (
	maxBytes     = 16 << 20
	maxPixels    = 36_000_000
	pictureSide  = 1280
	pictureBytes = 512 << 10
	quality      = 80
)

var errTooLarge = fault.New(fault.TooLarge, "a frame is over 16 MiB or 36 megapixels; lower the camera's resolution")

// Frame is one picture that decoded.
type Frame struct {
	At     time.Time
	Sketch *Sketch
	jpeg   []byte
	size   image.Point
}

// Decode checks and sketches a JPEG or PNG picture.
func Decode(data []byte, at time.Time) (*Frame, error) {
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || header.Width == 0 || header.Height == 0 {
		return nil, fault.New(fault.Unavailable, "the camera sent something that is not a JPEG or PNG picture; check that its source is the picture or the stream itself, not the page that shows it")
	}
	if int64(header.Width)*int64(header.Height) > maxPixels {
		return nil, errTooLarge
	}
	if format == "jpeg" {
		data = withHuffmanTables(data)
	}
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fault.New(fault.Unavailable, "the camera sent a corrupt frame: %w", err)
	}
	drawn, ok := sketch(picture)
	if !ok || format != "jpeg" {
		return Decode(encode(picture), at)
	}
	return &Frame{At: at, Sketch: drawn, jpeg: data, size: picture.Bounds().Size()}, nil
}

// Picture returns the frame as a JPEG of a size fit to send and to keep.
func (f *Frame) Picture() []byte {
	longest := max(f.size.X, f.size.Y)
	if longest <= pictureSide && len(f.jpeg) <= pictureBytes {
		return f.jpeg
	}
	full, _ := jpeg.Decode(bytes.NewReader(f.jpeg)) // it has decoded before
	size := f.size.Mul(min(longest, pictureSide)).Div(longest)
	small := image.NewRGBA(image.Rect(0, 0, max(size.X, 1), max(size.Y, 1)))
	draw.ApproxBiLinear.Scale(small, small.Rect, full, full.Bounds(), draw.Src, nil)
	return encode(small)
}

// Size is the frame's width and height as the camera sent it.
func (f *Frame) Size() image.Point { return f.size }

// interval is how soon the next frame is worth decoding. Decoding is nearly
// all that an idle monitor does, so larger frames are sampled less often.
func (f *Frame) interval() time.Duration {
	cost := time.Duration(f.size.X*f.size.Y)*230*time.Nanosecond + time.Duration(len(f.jpeg))*time.Microsecond
	return min(max(cost, time.Second/fastestRate), time.Second)
}

func encode(picture image.Image) []byte {
	var out bytes.Buffer
	_ = jpeg.Encode(&out, picture, &jpeg.Options{Quality: quality}) // if it fails, nothing decodes
	return out.Bytes()
}

var (
	huffmanMarker = []byte{0xff, 0xc4}
	scanMarker    = []byte{0xff, 0xda}
)

// standardTables are those of the JPEG specification, which Go's encoder writes.
var standardTables = sync.OnceValue(func() []byte {
	sample := encode(image.NewRGBA(image.Rect(0, 0, 1, 1)))
	return sample[bytes.Index(sample, huffmanMarker):bytes.Index(sample, scanMarker)]
})

// withHuffmanTables restores the tables that Motion JPEG lets a camera leave out.
func withHuffmanTables(data []byte) []byte {
	if bytes.Contains(data, huffmanMarker) {
		return data
	}
	return slices.Concat(data[:2], standardTables(), data[2:])
}

package capture

import (
	"image"
	"math"
)

const (
	columns, rows = 64, 36
	cells         = columns * rows

	// A cell has changed when it moves by more than this many levels of 255.
	// The bar rises with the noise that the two frames show, up to the second.
	lowestBar, highestBar = 10, 24
	// Light that changes by less than this factor everywhere is no change. A
	// larger drift is one, because dusk may be the very thing that is watched for.
	lightDrift = 1.25
	// Fewer changed cells than this are a speck.
	fewestCells = 2
)

// Sketch is a frame reduced to the mean brightness and colour of each cell of
// a coarse grid. The averaging is what removes sensor noise.
type Sketch struct{ y, cb, cr plane }

type plane [cells]uint8

// sketch reports false for a picture that is not laid out as JPEG decodes it.
func sketch(picture image.Image) (*Sketch, bool) {
	s, size := new(Sketch), picture.Bounds().Size()
	switch picture := picture.(type) {
	case *image.Gray:
		s.y.average(picture.Pix, picture.Stride, size)
		for i := range cells {
			s.cb[i], s.cr[i] = 128, 128
		}
	case *image.YCbCr:
		last := picture.COffset(size.X-1, size.Y-1)
		chroma := image.Pt(last%picture.CStride+1, last/picture.CStride+1)
		s.y.average(picture.Y, picture.YStride, size)
		s.cb.average(picture.Cb, picture.CStride, chroma)
		s.cr.average(picture.Cr, picture.CStride, chroma)
	default:
		return nil, false
	}
	return s, true
}

func (p *plane) average(pixels []uint8, stride int, size image.Point) {
	for i := range p {
		left, top := i%columns*size.X/columns, i/columns*size.Y/rows
		right, bottom := max((i%columns+1)*size.X/columns, left+1), max((i/columns+1)*size.Y/rows, top+1)
		sum := 0
		for y := top; y < bottom; y++ {
			for _, value := range pixels[y*stride+left : y*stride+right] {
				sum += int(value)
			}
		}
		p[i] = uint8(sum / ((right - left) * (bottom - top)))
	}
}

// blank clears every cell that touches an area, given in percent.
func (s *Sketch) blank(left, top, right, bottom int) {
	for row := top * rows / 100; row*100 < bottom*rows; row++ {
		for column := left * columns / 100; column*100 < right*columns; column++ {
			i := row*columns + column
			s.y[i], s.cb[i], s.cr[i] = 0, 128, 128
		}
	}
}

// Distance counts the cells in which two sketches differ, beyond noise and a
// drift of the light. Zero means the same scene.
func (s *Sketch) Distance(other *Sketch) int {
	gain := s.gain(other)
	var moved histogram
	for i := range cells {
		brightness := abs(min(int(s.y[i])*gain/unity, 255) - int(other.y[i]))
		blue := abs((int(s.cb[i])-128)*gain/unity - (int(other.cb[i]) - 128))
		red := abs((int(s.cr[i])-128)*gain/unity - (int(other.cr[i]) - 128))
		moved[min(max(brightness, blue, red), 255)]++
	}
	changed := 0
	for _, count := range moved[min(max(7*moved.median()+3, lowestBar), highestBar)+1:] {
		changed += count
	}
	if changed < fewestCells {
		return 0
	}
	return changed
}

// unity is a gain of one.
const unity = 128

// gain estimates how much brighter other is than s. The median ignores
// whatever moved in less than half of the frame.
func (s *Sketch) gain(other *Sketch) int {
	const tooDark = 16 // below this, a ratio is mostly noise
	var ratios histogram
	for i, level := range s.y {
		if level >= tooDark {
			ratios[min((int(other.y[i])*unity+int(level)/2)/int(level), 255)]++
		}
	}
	gain := ratios.median()
	if math.Abs(math.Log(float64(gain)/unity)) > math.Log(lightDrift) {
		return unity
	}
	return gain
}

type histogram [256]int

func (h *histogram) median() int {
	total := 0
	for _, count := range h {
		total += count
	}
	value := 0
	for below := h[0]; 2*below < total; below += h[value] {
		value++
	}
	return value
}

func abs(n int) int { return max(n, -n) }

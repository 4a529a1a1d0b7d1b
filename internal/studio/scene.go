// Package studio stages what tests and benchmarks of monitors need: generated
// scenes, cameras on loopback, and a scripted stand-in for a vision model.
package studio

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"sync"
)

// Prop is a box in a scene. Its place and size are in percent of the frame.
type Prop struct {
	X, Y, Width, Height float64
	Colour              color.RGBA
}

// Parcel is what the scripted model looks for, and Cat is what it does not.
var (
	Parcel = Prop{X: 55, Y: 55, Width: 12, Height: 18, Colour: color.RGBA{R: 220, G: 30, B: 30}}
	Cat    = Prop{X: 15, Y: 60, Width: 14, Height: 16, Colour: color.RGBA{R: 25, G: 25, B: 30}}
)

// At returns the prop moved to x.
func (p Prop) At(x float64) Prop {
	p.X = x
	return p
}

// Scene is a textured room, seen through a noisy sensor.
type Scene struct {
	Width, Height int     // 320×180 by default
	Noise         float64 // the sensor's standard deviation, in levels of 255; 3 by default
	Light         float64 // 1 by default
}

// gaussian is read from a different offset in each row of each frame.
var gaussian = sync.OnceValue(func() []float64 {
	random, samples := rand.New(rand.NewPCG(1, 2)), make([]float64, 1<<16)
	for i := range samples {
		samples[i] = random.NormFloat64()
	}
	return samples
})

// Shoot renders a JPEG. The take seeds its noise.
func (s Scene) Shoot(take int, props ...Prop) []byte {
	width, height, noise, light := cmp.Or(s.Width, 320), cmp.Or(s.Height, 180), cmp.Or(s.Noise, 3), cmp.Or(s.Light, 1)
	picture := image.NewYCbCr(image.Rect(0, 0, width, height), image.YCbCrSubsampleRatio420)
	random, grain := rand.New(rand.NewPCG(uint64(take), 7)), gaussian()
	level := func(value float64) uint8 { return uint8(math.Round(min(max(value, 0), 255))) }
	for y := range height {
		offset := random.IntN(len(grain))
		for x := range width {
			across, down := 100*float64(x)/float64(width), 100*float64(y)/float64(height)
			luma, cb, cr := uint8(90+down/2)+25*uint8((int(across/7)+int(down/11))%2), uint8(124), uint8(131)
			for _, p := range props {
				if across >= p.X && across < p.X+p.Width && down >= p.Y && down < p.Y+p.Height {
					luma, cb, cr = color.RGBToYCbCr(p.Colour.R, p.Colour.G, p.Colour.B)
				}
			}
			picture.Y[picture.YOffset(x, y)] = level(float64(luma)*light + noise*grain[(offset+x)%len(grain)])
			chroma := picture.COffset(x, y)
			picture.Cb[chroma], picture.Cr[chroma] = level(128+(float64(cb)-128)*light), level(128+(float64(cr)-128)*light)
		}
	}
	var out bytes.Buffer
	_ = jpeg.Encode(&out, picture, &jpeg.Options{Quality: 80}) // a buffer takes every write
	return out.Bytes()
}

// share is the part of a picture, sampled on a grid, of which matches is true.
func share(picture image.Image, matches func(x, y int) bool) float64 {
	const side = 100
	size, count := picture.Bounds().Size(), 0
	for i := range side * side {
		if matches(i%side*size.X/side, i/side*size.Y/side) {
			count++
		}
	}
	return float64(count) / (side * side)
}

// ShowsParcel reports whether at least half of a Parcel is in the picture.
func ShowsParcel(picture image.Image) bool {
	return share(picture, func(x, y int) bool {
		r, g, _, _ := picture.At(x, y).RGBA()
		return r > 3*g && r > 0x4000
	}) > Parcel.Width*Parcel.Height/20_000
}

// DiffersFrom stands in for "someone is in the room": it is true where over a
// fiftieth of a picture is unlike the empty room, which has the same size.
func DiffersFrom(empty image.Image) func(image.Image) bool {
	grey := func(picture image.Image, x, y int) float64 {
		return float64(color.GrayModel.Convert(picture.At(x, y)).(color.Gray).Y)
	}
	return func(picture image.Image) bool {
		return share(picture, func(x, y int) bool { return math.Abs(grey(picture, x, y)-grey(empty, x, y)) > 40 }) > 0.02
	}
}

package capture

import (
	"bytes"
	"context"
	"errors"
	"image"
	"path/filepath"
	"slices"

	"github.com/blackjack/webcam"

	"errandry/internal/environ"
	"errandry/internal/fault"
)

// The V4L2 pixel formats that every USB camera offers one of.
const (
	motionJPEG webcam.PixelFormat = 'M' | 'J'<<8 | 'P'<<16 | 'G'<<24
	packedYUYV webcam.PixelFormat = 'Y' | 'U'<<8 | 'Y'<<16 | 'V'<<24
)

// Devices lists the cameras that are attached to this machine.
func Devices(context.Context, environ.Env) (devices []Device) {
	paths, _ := filepath.Glob("/dev/video*")
	for _, path := range paths {
		if camera, err := webcam.OpenWithCloseOnExec(path); err == nil {
			name, _ := camera.GetName()
			devices = append(devices, Device{Source: path, Name: name})
			_ = camera.Close()
		}
	}
	return devices
}

func device(_ environ.Env, name string) func(context.Context, sink) error {
	if !filepath.IsAbs(name) {
		name = "/dev/video" + name
	}
	return func(ctx context.Context, out sink) error {
		if err := readV4L2(ctx, name, out); err != nil {
			return fault.New(fault.Unavailable, "%s cannot be read: %w; check that it is plugged in, not in use, and that you are in the video group", name, err)
		}
		return nil
	}
}

func readV4L2(ctx context.Context, path string, out sink) error {
	camera, err := webcam.OpenWithCloseOnExec(path)
	if err != nil {
		return err
	}
	defer camera.Close()
	format := motionJPEG
	if _, ok := camera.GetSupportedFormats()[format]; !ok {
		format = packedYUYV
	}
	sizes := camera.GetSupportedFrameSizes(format)
	if len(sizes) == 0 {
		return errors.New("it offers neither Motion JPEG nor YUYV")
	}
	size := slices.MinFunc(sizes, func(a, b webcam.FrameSize) int { return abs(int(a.MaxWidth)-960) - abs(int(b.MaxWidth)-960) })
	if _, _, _, err := camera.SetImageFormat(format, size.MaxWidth, size.MaxHeight); err != nil {
		return err
	}
	if err := errors.Join(camera.SetBufferCount(4), camera.StartStreaming()); err != nil {
		return err
	}
	const exposing = 10 // frames that a sensor needs to find its exposure
	for count := 0; ctx.Err() == nil; {
		if err := camera.WaitForFrame(1); err != nil {
			if _, waiting := errors.AsType[*webcam.Timeout](err); waiting {
				continue
			}
			return err
		}
		data, buffer, err := camera.GetFrame()
		if err != nil {
			return err
		}
		if count++; count > exposing && out.due() <= 0 {
			if format == packedYUYV {
				data = encode(unpackYUYV(data, int(size.MaxWidth), int(size.MaxHeight)))
			}
			out.put(bytes.Clone(data))
		}
		if err := camera.ReleaseFrame(buffer); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func unpackYUYV(data []byte, width, height int) image.Image {
	picture := image.NewYCbCr(image.Rect(0, 0, width, height), image.YCbCrSubsampleRatio422)
	for i := range min(len(data)/4, len(picture.Y)/2) {
		picture.Y[2*i], picture.Cb[i], picture.Y[2*i+1], picture.Cr[i] = data[4*i], data[4*i+1], data[4*i+2], data[4*i+3]
	}
	return picture
}

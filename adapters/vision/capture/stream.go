package capture

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"errandry/internal/fault"
	"errandry/internal/scrub"
)

const (
	fastestRate = 5 // frames a second
	// stallLimit allows for a stream that is joined just after a key frame.
	stallLimit = 12 * time.Second
)

var (
	errStalled = fault.New(fault.Timeout, "the camera sent no usable frame for %s; check that it is on and reachable", stallLimit)
	errFrozen  = fault.New(fault.Unavailable, "the camera is frozen: it repeats the very same picture; restart it, or raise its frozen_after")
)

// stream keeps one camera connected, and hands its frames to every lease.
type stream struct {
	source *Source
	stop   context.CancelFunc
	closed chan struct{}

	mu      sync.Mutex
	leases  map[chan Update]bool
	latest  Update
	closing bool

	// Only the reading goroutine uses the rest.
	retry    *backoff.ExponentialBackOff
	watchdog *time.Timer
	next     time.Time // when a frame is wanted
	previous []byte
	decoded  *Frame // previous, as it decoded when it first came
}

// start waits for the camera's earlier stream, if one is still closing: a
// device admits one reader at a time.
func start(source *Source, earlier *stream, first chan Update) *stream {
	ctx, stop := context.WithCancel(context.Background())
	s := &stream{
		source: source, stop: stop, closed: make(chan struct{}), leases: map[chan Update]bool{first: true},
		retry: &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, Multiplier: 2, MaxInterval: 5 * time.Second},
	}
	go func() {
		defer close(s.closed)
		if earlier != nil {
			<-earlier.closed
		}
		s.run(ctx)
	}()
	return s
}

// join reports false if the stream is on its way out.
func (s *stream) join(lease chan Update) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return false
	}
	s.leases[lease] = true
	if frame := s.latest.Frame; s.latest.Err != nil || frame != nil && time.Since(frame.At) < time.Second {
		lease <- s.latest
	}
	return true
}

// leave reports whether that was the last lease.
func (s *stream) leave(lease chan Update) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.leases, lease)
	if len(s.leases) > 0 {
		return false
	}
	s.closing = true
	s.stop()
	return true
}

func (s *stream) publish(update Update) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = update
	s.closing = s.closing || errors.Is(update.Err, ErrEnded)
	for lease := range s.leases {
		if len(lease) == cap(lease) {
			select { // make room by dropping the oldest, unless its reader just has
			case <-lease:
			default:
			}
		}
		lease <- update
	}
}

func (s *stream) run(ctx context.Context) {
	var secrets scrub.Secrets
	secrets.Add(s.source.Secrets...)
	for {
		err := s.connect(ctx)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, ErrEnded) {
			s.publish(Update{Err: err})
			return
		}
		s.publish(Update{Err: fault.New(fault.From(err).Code, "%s", scrub.Line(secrets.Text(err.Error()), 400))})
		pause := s.retry.NextBackOff()
		if Hopeless(err) {
			pause = time.Minute // cameras lock an account after a few quick wrong logins
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

// connect reads until the connection is lost, or has gone without a live frame for too long.
func (s *stream) connect(ctx context.Context) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	s.watchdog = time.AfterFunc(stallLimit, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.latest.Frame == nil && s.latest.Err != nil {
			hangUp(s.latest.Err) // it says more than the silence does
		}
		hangUp(errStalled)
	})
	defer s.watchdog.Stop()
	err := s.source.read(ctx, s)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *stream) due() time.Duration { return time.Until(s.next) }

func (s *stream) put(picture []byte) {
	now, interval := time.Now(), time.Second/fastestRate
	frame, err := s.decode(picture, now)
	if err == nil {
		interval = frame.interval()
		s.watchdog.Reset(stallLimit)
		s.retry.Reset()
	}
	// Counting from when the frame was due keeps the rate steady when frames come late.
	if earliest := now.Add(-interval / 2); s.next.Before(earliest) {
		s.next = earliest
	}
	s.next = s.next.Add(interval)
	s.publish(Update{Frame: frame, Err: err})
}

func (s *stream) decode(picture []byte, now time.Time) (*Frame, error) {
	if s.decoded != nil && bytes.Equal(picture, s.previous) {
		if s.source.sensor && now.Sub(s.decoded.At) > time.Duration(s.source.camera.FrozenAfter) {
			return nil, errFrozen
		}
		again := *s.decoded
		again.At = now
		return &again, nil
	}
	frame, err := Decode(picture, now)
	if err != nil {
		return nil, err
	}
	for _, area := range s.source.camera.Ignore {
		frame.Sketch.blank(area[0], area[1], area[2], area[3])
	}
	s.previous, s.decoded = picture, frame
	return frame, nil
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

package vision

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"errandry/adapters"
	"errandry/adapters/vision/capture"
	"errandry/adapters/vision/gate"
	"errandry/adapters/vision/judge"
	"errandry/internal/fault"
	"errandry/registry"
)

// Why a monitor ends of itself.
const (
	endExpired = "expired"
	endAlerted = "alerted"
	endOfVideo = "video_ended"
)

// failuresToReport is how many calls in a row may fail before a person is told.
const failuresToReport = 3

// monitor is one task's watch. One goroutine runs it; only the call to the
// model happens beside it, so frames keep coming while the model thinks.
type monitor struct {
	order
	channel
	tally

	job   *adapters.Job
	model registry.VisionModel
	gate  *gate.Gate
	judge *judge.Judge

	lastFrame time.Time // or the start, until there is one
	cameraErr error     // since the last frame
	videoOver bool

	calling   bool
	notBefore time.Time // of the next call
	failures  int       // in a row
	modelErr  error     // of the last call
}

type answer struct {
	verdict judge.Verdict
	err     error
	asked   time.Time
}

func (m *monitor) run(ctx context.Context, updates <-chan capture.Update) (reason string, err error) {
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	// Without its monotonic reading, the end counts the time that a laptop sleeps.
	end := m.job.Started.Add(time.Duration(m.Seconds * float64(time.Second))).Round(0)
	err = m.job.Note(adapters.Facts{"watching_ends": end.UTC().Format(time.RFC3339)})
	if err == nil && m.job.Attempt > 1 {
		m.BlindSpells++
		err = m.raise("resumed", "Errandry has restarted, and saw nothing while it was away", nil)
	}
	m.lastFrame = time.Now()
	answers := make(chan answer, 1)
	tick := time.NewTicker(250 * time.Millisecond)
	defer tick.Stop()

	for err == nil {
		switch {
		case m.Once && m.Alerts > 0:
			return endAlerted, nil
		case !time.Now().Before(end):
			return endExpired, m.expire("its time is up")
		case m.videoOver && !m.calling && m.gate.Idle():
			return endOfVideo, m.expire("the video has ended")
		}
		var frame *capture.Frame
		if frame, err = m.next(); err != nil {
			break
		} else if frame != nil {
			calls.Go(func() {
				asked := time.Now()
				verdict, err := m.judge.Ask(ctx, m.job.Instruction, frame.Picture())
				answers <- answer{verdict, err, asked}
			})
		}
		m.job.Progress(m.progress())

		select {
		case update := <-updates:
			err = m.see(update)
		case answer := <-answers:
			if err = ctx.Err(); err == nil {
				err = m.hear(answer)
			}
		case <-tick.C:
			err = m.checkCamera()
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return "", err
}

// next acts on what the gate already knows, and returns a frame if a call is to be made.
func (m *monitor) next() (*capture.Frame, error) {
	now := time.Now()
	if m.calling || now.Before(m.notBefore) {
		return nil, nil
	}
	alert, frame := m.gate.Next(now)
	if frame == nil {
		return nil, m.settle(alert)
	}
	if m.Calls >= m.model.CallsPerTask {
		return nil, m.exhausted()
	}
	if free := m.freeAt(m.model.CallsPerMinute); free.After(now) {
		m.gate.Unjudged()
		m.notBefore = free
		return nil, m.throttled(now)
	}
	m.calling = true
	m.count(now, m.model.CallsPerMinute)
	return frame, m.save()
}

func (m *monitor) see(update capture.Update) error {
	switch {
	case update.Err == nil:
		m.Frames++
		m.lastFrame, m.cameraErr = time.Now(), nil
		m.gate.See(update.Frame)
		return m.regain(&m.CameraBlind, "the camera")
	case errors.Is(update.Err, capture.ErrEnded):
		m.videoOver = true
		return nil
	case capture.Hopeless(update.Err) && m.Frames == 0:
		return m.giveUp(update.Err)
	}
	if m.cameraErr == nil || m.cameraErr.Error() != update.Err.Error() {
		m.logf("camera: %v", update.Err)
	}
	m.cameraErr = update.Err
	return nil
}

func (m *monitor) checkCamera() error {
	if m.videoOver || time.Since(m.lastFrame) < time.Duration(m.model.BlindAfter) {
		return nil
	}
	return m.lose(&m.CameraBlind, m.cameraFault())
}

func (m *monitor) cameraFault() error {
	if m.cameraErr != nil {
		return m.cameraErr
	}
	return fault.New(fault.Unavailable, "the camera is sending no frames; check that it is on and reachable")
}

func (m *monitor) hear(answer answer) error {
	m.calling, m.modelErr = false, answer.err
	failure, failed := errors.AsType[*judge.Failure](answer.err)
	if !failed {
		m.failures = 0
		m.Verdicts++
		m.logf("call %d: hit=%t: %s", m.Calls, answer.verdict.Hit, answer.verdict.Observation)
		return errors.Join(m.regain(&m.ModelBlind, "the model"), m.settle(m.gate.Learn(answer.verdict)))
	}
	m.logf("call %d: %v", m.Calls, failure)
	if failure.Final {
		return m.giveUp(failure)
	}
	m.failures++
	// A frame that the model keeps choking on must not hold up those behind it.
	if failure.Outage || m.failures < failuresToReport {
		m.gate.Unjudged()
	}
	m.notBefore = time.Now().Add(max(250*time.Millisecond<<min(m.failures, 6), failure.RetryAfter))
	if m.failures < failuresToReport && m.notBefore.Sub(answer.asked) < time.Duration(m.model.BlindAfter) {
		return nil
	}
	return m.lose(&m.ModelBlind, failure)
}

func (m *monitor) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(m.job.Log(), "%s %s\n", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

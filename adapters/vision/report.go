package vision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"errandry/adapters"
	"errandry/adapters/vision/gate"
	"errandry/internal/fault"
)

// Only the frames of alerts are kept: this many of one monitor's, for this long.
const (
	keptFrames = 50
	keptFor    = 7 * 24 * time.Hour
)

// callCap is the code of a monitor that has used up its calls.
const callCap fault.Code = "call_cap"

// tally is what a monitor must still know after a restart.
type tally struct {
	Holding     bool        `json:"holding"`
	Alerts      int         `json:"alerts"`
	Calls       int         `json:"calls"`
	Verdicts    int         `json:"verdicts"`
	Frames      int         `json:"frames"`
	Recent      []time.Time `json:"recent"` // the latest calls, as many as a minute allows
	Throttled   time.Time   `json:"throttled"`
	CameraBlind bool        `json:"camera_blind"`
	ModelBlind  bool        `json:"model_blind"`
	BlindSpells int         `json:"blind_spells"`
}

// freeAt is when another call fits under the cap.
func (t *tally) freeAt(perMinute int) time.Time {
	if len(t.Recent) < perMinute {
		return time.Time{}
	}
	return t.Recent[len(t.Recent)-perMinute].Add(time.Minute)
}

func (t *tally) count(now time.Time, perMinute int) {
	t.Calls++
	t.Recent = append(t.Recent, now)
	for len(t.Recent) > perMinute || now.Sub(t.Recent[0]) > time.Minute {
		t.Recent = t.Recent[1:]
	}
}

// save comes before each call, so that a restart does not reset the cap.
func (m *monitor) save() error {
	return m.job.Ledger.Put(context.Background(), adapters.Checkpoint, m.job.TaskID, m.tally)
}

func (m *monitor) raise(kind, text string, facts adapters.Facts) error {
	urgent := m.urgent && kind != "recovered" && kind != "resumed"
	return m.job.Raise(adapters.Event{Kind: kind, Text: text, Urgent: urgent, Facts: facts, Checkpoint: m.tally})
}

// settle records the gate's new state, and its alert if it gave one.
func (m *monitor) settle(alert *gate.Alert) error {
	if alert == nil && m.Holding == m.gate.Holding() {
		return nil
	}
	if m.Holding = m.gate.Holding(); alert == nil {
		return m.save()
	}
	m.Alerts++
	stream := func(alert int) string { return fmt.Sprintf("frame-%d", alert) }
	facts := adapters.Facts{"camera": m.Camera, "observation": alert.Observation, "seen_at": alert.Frame.At.UTC().Format(time.RFC3339)}
	if err := m.job.Attach(stream(m.Alerts), adapters.Attachment{Type: "image/jpeg", Data: alert.Frame.Picture(), Keep: keptFor}); err != nil {
		m.logf("the alert's frame could not be kept: %v", err) // the alert matters more than its frame
	} else {
		facts["frame"] = stream(m.Alerts)
	}
	err := m.raise("alert", cmp.Or(alert.Observation, "the condition holds"), facts)
	if err == nil && m.Alerts > keptFrames {
		err = m.job.Attach(stream(m.Alerts-keptFrames), adapters.Attachment{})
	}
	return err
}

// lose says, once a spell, that the monitor cannot tell.
func (m *monitor) lose(blind *bool, cause error) error {
	if *blind {
		return nil
	}
	*blind = true
	m.BlindSpells++
	return m.raise("blind", "Cannot see, and keeps trying: "+cause.Error(), adapters.Facts{"code": fault.From(cause).Code})
}

func (m *monitor) regain(blind *bool, what string) error {
	if !*blind {
		return nil
	}
	*blind = false
	return m.raise("recovered", "Recovered: "+what+" works again", nil)
}

// giveUp ends a monitor that no retry can help.
func (m *monitor) giveUp(cause error) error {
	m.BlindSpells++
	return errors.Join(cause, m.raise("blind", "Stopped watching: "+cause.Error(), adapters.Facts{"code": fault.From(cause).Code}))
}

func (m *monitor) throttled(now time.Time) error {
	const remindAfter = 30 * time.Minute
	if now.Sub(m.Throttled) < remindAfter {
		return nil
	}
	m.Throttled = now
	return m.raise("cap", fmt.Sprintf("Reached the cap of %d model calls a minute, so alerts may be late; raise vision.calls_per_minute", m.model.CallsPerMinute), nil)
}

func (m *monitor) exhausted() error {
	cause := fault.New(callCap, "reached the cap of %d model calls for one monitor; start another, or raise vision.calls_per_task", m.model.CallsPerTask)
	return errors.Join(cause, m.raise("cap", "Stopped watching: "+cause.Error(), nil))
}

// expire ends the monitor. Completing with no alert says that the condition
// never held, so one that ends unable to tell fails instead.
func (m *monitor) expire(why string) error {
	var cause error
	switch {
	case m.Frames == 0 || m.CameraBlind:
		cause = m.cameraFault()
	case m.Verdicts == 0 || m.ModelBlind:
		cause = cmp.Or(m.modelErr, fault.New(fault.Timeout, "the model gave no verdict in time; use a faster one, or watch for longer"))
	}
	text := fmt.Sprintf("Stopped watching, as %s (alerts: %d, model calls: %d)", why, m.Alerts, m.Calls)
	if cause != nil {
		cause = fmt.Errorf("the monitor ended blind: %w", cause)
		text += "; " + cause.Error()
	}
	return errors.Join(cause, m.raise("expired", text, nil))
}

func (m *monitor) progress() string {
	state := "watching"
	switch {
	case m.CameraBlind:
		state = "blind: the camera is not working"
	case m.ModelBlind:
		state = "blind: the model is not working"
	case m.Frames == 0:
		state = "opening the camera"
	case m.Holding:
		state = "the condition holds"
	}
	return fmt.Sprintf("%s (alerts: %d, model calls: %d)", state, m.Alerts, m.Calls)
}

// summary is the task's result.
func (m *monitor) summary(reason string) any {
	return struct {
		Ended       string `json:"ended,omitempty"`
		Alerts      int    `json:"alerts"`
		Calls       int    `json:"model_calls"`
		Frames      int    `json:"frames"`
		BlindSpells int    `json:"blind_spells,omitempty"`
	}{reason, m.Alerts, m.Calls, m.Frames, m.BlindSpells}
}

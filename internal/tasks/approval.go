package tasks

import (
	"fmt"
	"slices"
	"time"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/registry"
)

const (
	// detailInline is how much of an approval's detail is kept in the task. The
	// whole of a longer one is in the stream that Approval.Stream names.
	detailInline = 6 << 10
	// approvalsKept bounds the decided approvals that a task remembers. The
	// audit record has them all.
	approvalsKept = 32
)

// Verdict is how an approval was decided.
type Verdict string

// A person gives the first three.
const (
	Approve   Verdict = "approve"
	Always    Verdict = "always"
	Deny      Verdict = "deny"
	Expired   Verdict = "expired"
	Withdrawn Verdict = "withdrawn" // the task no longer needed it
)

// Allows reports whether the work may go ahead.
func (v Verdict) Allows() bool { return v == Approve || v == Always }

// Approval is one question to a person, and its answer.
type Approval struct {
	adapters.Consent
	ID      string    `json:"id"`
	Stream  string    `json:"stream,omitempty"` // holds all of Detail, if Detail is cut
	MidRun  bool      `json:"mid_run,omitempty"`
	Asked   time.Time `json:"asked"`
	Expires time.Time `json:"expires"`
	Forms   []string  `json:"forms,omitempty"` // digests of the tokens of its open forms

	Verdict Verdict   `json:"verdict,omitempty"`
	Channel string    `json:"channel,omitempty"`
	By      string    `json:"by,omitempty"`
	Decided time.Time `json:"decided,omitzero"`
}

// Pending returns the undecided approvals, oldest first.
func (t *Task) Pending() []Approval {
	var pending []Approval
	for _, approval := range t.Approvals {
		if approval.Verdict == "" {
			pending = append(pending, approval)
		}
	}
	return pending
}

// Approval returns the approval with this id, or nil.
func (t *Task) Approval(id string) *Approval {
	if i := slices.IndexFunc(t.Approvals, func(a Approval) bool { return a.ID == id }); i >= 0 {
		return &t.Approvals[i]
	}
	return nil
}

// approved reports whether a person agreed to start exactly this version.
func (t *Task) approved(version string) bool {
	return slices.ContainsFunc(t.Approvals, func(a Approval) bool {
		return !a.MidRun && a.Verdict.Allows() && a.Version == version
	})
}

// consentFor says whether a person must agree to a plan, and to what.
func consentFor(scope *adapters.Scope, plan *Plan, repeat bool) (consent adapters.Consent, needed bool) {
	consent = plan.Consent
	if consent.Summary == "" {
		consent.Summary = "Run " + plan.Label
	}
	everyTime := plan.Operation.Confirm != nil && *plan.Operation.Confirm
	if repeat {
		consent.Summary = "An earlier run was interrupted and may have had its effects. Repeat it? " + consent.Summary
	}
	if repeat || everyTime {
		consent.Subject = ""
		return consent, true
	}
	return consent, consent.Required && !granted(scope, consent)
}

func granted(scope *adapters.Scope, consent adapters.Consent) bool {
	return consent.Subject != "" && scope.Snapshot.Grants.Cover(consent.Subject, consent.Version)
}

// ask adds a pending approval, and returns its id. The id holds the revision
// that the change will have, so no two are alike.
func (c *Change) ask(consent adapters.Consent, config *registry.Config) string {
	t, now, consent := c.Task, time.Now(), spelled(consent)
	approval := Approval{
		Consent: consent, ID: fmt.Sprintf("%s.%d", t.ID, t.Rev+1), MidRun: t.Holder != "",
		Asked: now, Expires: now.Add(time.Duration(config.Approvals.Expires)),
	}
	detail := scrub.Reveal(consent.Detail)
	approval.Summary = scrub.Line(scrub.Reveal(consent.Summary), 500)
	approval.Origin = scrub.Line(scrub.Reveal(consent.Origin), 500)
	if approval.Detail = scrub.Clip(detail, detailInline); approval.Detail != detail {
		approval.Stream = fmt.Sprintf("approval-%d", t.Rev+1)
		c.Chunks = append(c.Chunks, Chunk{TaskID: t.ID, Stream: approval.Stream, Data: []byte(detail)})
	}
	if len(t.Approvals) >= approvalsKept {
		if i := slices.IndexFunc(t.Approvals, func(a Approval) bool { return a.MidRun && a.Verdict != "" }); i >= 0 {
			t.Approvals = slices.Delete(t.Approvals, i, i+1)
		}
	}
	t.Approvals = append(t.Approvals, approval)
	c.raise(adapters.Event{Kind: EventApproval, Text: approval.Summary}).Approval = approval.ID
	return approval.ID
}

// record closes an approval, in the task and in the audit record.
func (c *Change) record(approval *Approval, decision Decision) {
	t := c.Task
	approval.Verdict, approval.Channel, approval.By = decision.Verdict, decision.Channel, decision.Person
	approval.Decided, approval.Forms, approval.Detail = time.Now(), nil, scrub.Clip(approval.Detail, 512)
	c.Audit = append(c.Audit, Entry{
		At: approval.Decided, What: string(decision.Verdict), Person: decision.Person, Channel: decision.Channel,
		Workspace: t.Workspace, TaskID: t.ID, AskedBy: t.Person, Summary: approval.Summary, Version: approval.Version,
	})
}

// resolve closes an approval and moves the task on.
func (c *Change) resolve(approval *Approval, decision Decision) {
	c.record(approval, decision)
	if decision.Verdict == Always {
		key := GrantKey(decision.Person, c.Task.Workspace, approval.Subject)
		c.Records = append(c.Records, Record{Kind: GrantRecord, Key: key, Value: registry.Grant{Version: approval.Version}})
	}
	if approval.MidRun || decision.Verdict.Allows() {
		c.Signal = true
		c.settle()
	} else {
		c.end(Declined, approval.refusal())
	}
}

func (c *Change) withdrawAll() {
	for _, pending := range c.Task.Pending() {
		c.record(c.Task.Approval(pending.ID), Decision{Verdict: Withdrawn})
	}
}

// refusal is nil if the approval was given, and otherwise says why it was not.
func (a *Approval) refusal() error {
	switch {
	case a.Verdict.Allows():
		return nil
	case a.Verdict == Deny:
		return fault.New(fault.Declined, "the request was refused (%s)", a.Channel)
	case a.Verdict == Expired:
		return fault.New(fault.Declined, "the request expired before a person decided")
	default:
		return fault.New(fault.Declined, "the request was withdrawn")
	}
}

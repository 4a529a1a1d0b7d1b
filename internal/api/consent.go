package api

import (
	"time"

	"errandry/adapters"
	"errandry/internal/tasks"
)

// The ways to a decision.
var (
	// Confirm is the confirm tool. It asks for a decision; it does not supply one.
	Confirm = command[ConfirmArgs, Task]("confirm", DispatchRight)
	// OpenForm prepares the form for a confirm call. It replies with no token
	// where a form may not decide.
	OpenForm = command[ConfirmArgs, Form]("form.open", DispatchRight)
	// AnswerForm brings back what the client made of the form.
	AnswerForm = command[FormAnswer, None]("form.answer", FormRight)
	// Decided waits until the approval is closed, for as long as a call may wait,
	// and replies whether it is.
	Decided = query[ConfirmArgs, bool]("decided")
	// Decide is a person's decision, in the terminal or on the page. Anything
	// but a refusal takes ApproveRight.
	Decide = command[DecideArgs, Task]("decide", ReadRight)
	// Questions lists the pending approvals, oldest first.
	Questions = query[QuestionsArgs, []Question]("questions")
)

// ConfirmArgs names an approval.
type ConfirmArgs struct {
	ApprovalID  string   `json:"approval_id"`
	Accept      *bool    `json:"accept"`
	WaitSeconds *float64 `json:"wait_seconds,omitempty"`
}

// Form is what to show a person, and the token that their answer must carry.
type Form struct {
	Token    string   `json:"token,omitempty"`
	Question Question `json:"question"`
}

// FormAnswer is a form's outcome. Without a verdict, the approval stays pending.
type FormAnswer struct {
	ApprovalID string        `json:"approval_id"`
	Token      string        `json:"token"`
	Verdict    tasks.Verdict `json:"verdict,omitempty"`
}

// DecideArgs is a decision.
type DecideArgs struct {
	ApprovalID string        `json:"approval_id"`
	Verdict    tasks.Verdict `json:"verdict"`
}

// QuestionsArgs narrows the list to an approval's id, or a task's id or prefix.
type QuestionsArgs struct {
	ID string `json:"id,omitempty"`
}

// Question is a pending approval as a person sees it.
type Question struct {
	adapters.Consent
	ApprovalID string `json:"approval_id"`
	TaskID     string `json:"task_id"`
	Label      string `json:"label"`
	Workspace  string `json:"workspace"`
	Person     string `json:"person"`
	Client     string `json:"client,omitempty"`
	// Stream, if set, holds the whole of a Detail that is cut short here.
	Stream    string    `json:"stream,omitempty"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Verdicts lists the answers that the question takes.
func (q Question) Verdicts() []tasks.Verdict {
	if q.Subject == "" {
		return []tasks.Verdict{tasks.Approve, tasks.Deny}
	}
	return []tasks.Verdict{tasks.Approve, tasks.Always, tasks.Deny}
}

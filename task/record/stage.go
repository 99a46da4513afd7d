package record

import "time"

// Stage is the outcome of one command.
type Stage struct {
	Name      string    `json:"name"`
	Status    Status    `json:"status"`
	Category  Category  `json:"category,omitempty"`
	Command   string    `json:"command"`
	Cwd       string    `json:"cwd"`
	Timeout   Millis    `json:"timeoutMs,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	Duration  Millis    `json:"durationMs"`
	ExitCode  *int      `json:"exitCode,omitempty"`
	Stdout    string    `json:"stdout,omitempty"`
	Stderr    string    `json:"stderr,omitempty"`
	Truncated bool      `json:"truncated"`
	Log       string    `json:"log,omitempty"`
	// Reason explains a status that the exit code does not.
	Reason string `json:"reason,omitempty"`
	// Code is set when devtask knows why the stage could not start.
	Code    Code `json:"code,omitempty"`
	Service bool `json:"service,omitempty"`
	// Columns is the width at which its output wrapped, if it had a terminal.
	Columns int `json:"columns,omitempty"`
	// Input is set if that terminal takes keys, and Waiting while the stage seems to wait for some.
	Input   bool `json:"input,omitempty"`
	Waiting bool `json:"waiting,omitempty"`
	// Definition is a digest of the stage as it was configured.
	Definition string `json:"definition,omitempty"`
	// CarriedFrom is the run in which the stage passed, if this one resumes it.
	CarriedFrom ID `json:"carriedFrom,omitempty"`
	// Worktree is where the stage ran, if that held a snapshot of the files in Checkout.
	Worktree string `json:"worktree,omitempty"`
	Checkout string `json:"checkout,omitempty"`
}

// Failed reports whether the stage failed, timed out or could not start.
func (s Stage) Failed() bool { return s.Status == Fail || s.Status == Timeout || s.Status == Error }

// StepName is a part of a run that devtask does itself.
type StepName string

// The steps, in their order.
const (
	StepBase     StepName = "base"
	StepFetch    StepName = "fetch"
	StepSnapshot StepName = "snapshot"
	StepCheckout StepName = "checkout"
	StepSetup    StepName = "setup"
	StepSave     StepName = "save"
	StepTeardown StepName = "teardown"
	// On a runner, the first two come before the checkout, and the third after the teardown.
	StepConnect StepName = "connect"
	StepSend    StepName = "send"
	StepReceive StepName = "receive"
)

// Step is the outcome of a step.
type Step struct {
	Name     StepName `json:"name"`
	Status   Status   `json:"status"`
	Duration Millis   `json:"durationMs"`
	// Detail is a word on how it went, such as "warm".
	Detail string `json:"detail,omitempty"`
}

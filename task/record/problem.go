package record

import "fmt"

// Code is a stable name for what went wrong.
type Code string

// Codes for a call that is at fault.
const (
	CodeUsage  Code = "usage"
	CodeConfig Code = "config"
)

// Codes for a run that could not be set up, or saved. Inputs have codes of their
// own, which start with "input-".
const (
	CodeInfra           Code = "infra"
	CodeFetchFailed     Code = "fetch-failed"
	CodeWorktreeFailed  Code = "worktree-failed"
	CodeSetupFailed     Code = "setup-failed"
	CodeToolMissing     Code = "tool-missing"
	CodeJailUnavailable Code = "jail-unavailable"
	CodeInputUndeclared Code = "input-undeclared"
	CodePatchRejected   Code = "patch-rejected"
	CodePanic           Code = "panic"
	CodeNotSaved        Code = "not-saved"
	CodeRunnerFailed    Code = "runner-failed"
	CodeConnectionLost  Code = "connection-lost"
)

// Codes for a run that was halted or failed by devtask, and for a refusal.
const (
	CodeOutOfScope     Code = "out-of-scope"
	CodeHistoryRewound Code = "head-not-descendant"
	CodeInputChanged   Code = "input-changed"
	CodeWorktreeGone   Code = "worktree-deleted"
	CodeCheckWrote     Code = "check-changed-files"
	CodePolicyGap      Code = "policy-gap"
	CodeEmptyCandidate Code = "empty-candidate"
	CodeConflict       Code = "conflict"
	CodeRefused        Code = "refused"
)

// Problem is an error with a code.
type Problem struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (p *Problem) Error() string { return p.Message }

// Errorf makes a problem.
func (c Code) Errorf(format string, args ...any) *Problem {
	return &Problem{Code: c, Message: fmt.Sprintf(format, args...)}
}

// Exit is a process's exit code.
type Exit int

// The exit codes. After signal n the code is ExitSignal+n.
const (
	ExitPassed   Exit = 0
	ExitFailed   Exit = 1
	ExitUsage    Exit = 2
	ExitInfra    Exit = 3
	ExitRefused  Exit = 4
	ExitNotSaved Exit = 5
	ExitTimeout  Exit = 124
	ExitSignal   Exit = 128
)

// Exit is the exit code for a problem.
func (c Code) Exit() Exit {
	switch c {
	case CodeUsage, CodeConfig:
		return ExitUsage
	case CodeNotSaved:
		return ExitNotSaved
	case CodeCheckWrote:
		return ExitFailed
	case CodeOutOfScope, CodeHistoryRewound, CodeInputChanged, CodeWorktreeGone,
		CodePolicyGap, CodeEmptyCandidate, CodeConflict, CodeRefused:
		return ExitRefused
	default:
		return ExitInfra
	}
}

// Exit is the exit code for a run.
func (r Run) Exit() Exit {
	stage, _ := r.Culprit()
	switch {
	case r.Status == Pass && r.Error == nil:
		return ExitPassed
	case r.Worktree != "":
		return ExitNotSaved
	case r.Signal != 0:
		return ExitSignal + Exit(r.Signal)
	case r.Status == Timeout:
		return ExitTimeout
	case r.Error != nil:
		return r.Error.Code.Exit()
	case r.Status == Fail && r.Call.OwnExitCode && stage.ExitCode != nil && *stage.ExitCode != 0:
		return Exit(*stage.ExitCode)
	case r.Status == Fail || r.Status == Interrupted:
		return ExitFailed
	default:
		return ExitInfra
	}
}

// Overall picks one code for several runs: unsaved work, then a signal, then the
// first that did not pass. A run that was only stopped for another's failure is
// the last to count.
func Overall(runs []Run) Exit {
	rank := func(r Run) int {
		switch {
		case r.Status == Pass && r.Error == nil:
			return 0
		case r.Worktree != "":
			return 4
		case r.Signal != 0:
			return 3
		case r.Status != Interrupted:
			return 2
		default:
			return 1
		}
	}
	code := ExitPassed
	highest := 0
	for _, r := range runs {
		if rank(r) > highest {
			code = r.Exit()
			highest = rank(r)
		}
	}
	return code
}

package record

// Kind says which command made a run.
type Kind string

// The kinds of run.
const (
	KindRun     Kind = "run"
	KindExec    Kind = "exec"
	KindEach    Kind = "each"
	KindWatch   Kind = "watch"
	KindRetry   Kind = "retry"
	KindResume  Kind = "resume"
	KindInspect Kind = "inspect"
	KindVerify  Kind = "verify"
)

// EditTask is the task of an inspection that only saves an edited file.
const EditTask = "edit"

// IsEdit reports whether the run saved an edit of another. Its pass says nothing of the code.
func (r Run) IsEdit() bool { return r.Kind == KindInspect && r.Task == EditTask }

// Is reports whether the run is of a kind.
func (r Run) Is(kind Kind) bool { return r.KindOrInferred() == kind }

// KindOrInferred infers the kind for records of early releases, which stored none.
func (r Run) KindOrInferred() Kind {
	switch {
	case r.Kind != "":
		return r.Kind
	case r.Verification != nil:
		return KindVerify
	case r.InspectOf != "":
		return KindInspect
	case r.ResumeOf != "":
		return KindResume
	case r.RetryOf != "":
		return KindRetry
	case r.Base != nil && r.Base.Subject != "":
		return KindEach
	case r.Call.Argv != nil:
		return KindExec
	default:
		return KindRun
	}
}

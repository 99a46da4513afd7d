package record

// Tested is the run whose files a check or a verification ran on. It is empty for any other run.
func (r Run) Tested() ID {
	switch {
	case r.Checked != nil:
		return r.Checked.Run
	case r.Verification != nil:
		return r.Verification.Of
	}
	return ""
}

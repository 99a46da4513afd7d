package apply

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/task/project"
	"devtask/task/record"
)

// BreaksGlass reports whether the user has given a reason to take work that did not pass.
func (s Selection) BreaksGlass() bool { return strings.TrimSpace(s.BreakGlass) != "" }

// checkConsent refuses work that did not pass, unless the user has said to take it.
func checkConsent(run record.Run, wanted Selection) error {
	switch {
	case run.Passed() || wanted.BreaksGlass():
		return nil
	case run.BrokeGuard():
		return record.CodeRefused.Errorf("run %s holds work that left its scope or broke another guard, so nothing "+
			"was applied. Applying it takes --break-glass REASON, which is logged. "+
			"To read it first: devtask diff %[1]s", run.ID)
	case wanted.AcceptFailed || wanted.ChecksFirst:
		return nil
	}
	return record.CodeRefused.Errorf("run %s holds work that did not pass, so nothing was applied.\n"+
		"  To have it count as passed: devtask verify %[1]s\n"+
		"  To take it as it is, apply it on a terminal without --yes, or add --break-glass REASON. Both are logged",
		run.ID)
}

// logConsent appends to the audit log that the user has given a reason, or has accepted work that did not pass.
func logConsent(proj *project.Project, r project.Result, wanted Selection) error {
	action, reason := "break-glass", wanted.BreakGlass
	if !wanted.BreaksGlass() {
		if r.Passed() || wanted.ChecksFirst {
			return nil
		}
		action, reason = "accept-failed", "confirmed on a terminal"
	}
	line, _ := json.Marshal(struct {
		Version  int           `json:"version"`
		Time     time.Time     `json:"time"`
		Action   string        `json:"action"`
		Run      record.ID     `json:"run"`
		Task     string        `json:"task"`
		Status   record.Status `json:"status"`
		Commit   git.Commit    `json:"commit"`
		Checkout string        `json:"checkout"`
		User     string        `json:"user,omitempty"`
		Reason   string        `json:"reason"`
	}{
		record.Version, time.Now().UTC(), action, r.ID, r.Task, r.Status, r.Commit, r.Repo.Root,
		proj.Env.Get("USER"), reason,
	})
	if err := disk.AppendDurably(proj.Home.Path("audit.jsonl"), append(line, '\n')); err != nil {
		return fmt.Errorf("nothing was applied, because the reason could not be logged: %w", err)
	}
	return nil
}

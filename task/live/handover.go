package live

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
)

// A detached or a tethered call is owned by a copy of this program. That gets a handover and
// a size on its stdin, and reports on its stdout.

const ownerVerb = "--own-detached-call"

// bond is how long an owner stays in touch with whoever started it.
type bond bool

const (
	// detached lasts until every run that can start has its base.
	detached bond = false
	// tethered lasts until the call is over, or its user leaves: see RunTethered.
	tethered bond = true
)

type handover struct {
	Version    int               `json:"version"`
	Dir        string            `json:"dir"`
	ConfigFile string            `json:"configFile,omitempty"`
	Flags      map[string]string `json:"flags,omitempty"`
	Bond       bond              `json:"isTethered,omitempty"`
	HasInput   bool              `json:"hasInput,omitempty"`
	Plans      []handedPlan      `json:"plans"`
}

type handedPlan struct {
	Plan plan.Plan `json:"plan"`
	// Dir is set for a plan that was made in another folder, with the config of that.
	Dir string `json:"dir,omitempty"`
}

// report is a line from the new owner.
type report struct {
	Event   *record.Event   `json:"event,omitempty"`
	Note    string          `json:"note,omitempty"`
	Problem *record.Problem `json:"problem,omitempty"`
	// Progress is a line about Run.
	Run      record.ID `json:"run,omitempty"`
	Progress string    `json:"progress,omitempty"`
	// Ready is set in the last one. If the call is over by then, that has its Runs.
	Ready bool         `json:"ready,omitempty"`
	Runs  []record.Run `json:"runs,omitempty"`
}

func (r report) isLast() bool { return r.Ready || r.Problem != nil }

// startOwner returns an owner that has the plans, and waits for a size to start them.
func startOwner(proj *project.Project, planned []plan.Planned, b bond) (*proc.Detached, error) {
	data, err := handoverOf(proj, planned, b)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	var owner *proc.Detached
	if err == nil {
		owner, err = proj.Procs.Detach([]string{self, ownerVerb}, proj.Env, proj.Input)
	}
	if err != nil {
		return nil, record.CodeInfra.Errorf("cannot start a devtask to own the run: %v. Nothing was run", err)
	}
	if _, err = owner.Input.Write(data); err != nil {
		_ = owner.Input.Close()
		_ = owner.Output.Close()
		owner.Release()
		return nil, record.CodeInfra.Errorf("cannot hand the run over: %v. Nothing was run", err)
	}
	return owner, nil
}

func handoverOf(proj *project.Project, planned []plan.Planned, b bond) ([]byte, error) {
	if proj.Caller != nil {
		return nil, record.CodeUsage.Errorf("a stage cannot detach a run, since all that it starts ends with it. " +
			"Drop --detach, or call devtask from your own terminal")
	}
	h := handover{Version: wireVersion, Dir: proj.Dir, ConfigFile: proj.ConfigFile, Flags: proj.Flags, Bond: b}
	h.HasInput = proj.Input != nil
	for _, p := range planned {
		handed := handedPlan{Plan: p.Plan}
		if p.Project.Config.Dir != proj.Config.Dir {
			handed.Dir = p.Project.Config.Dir
		}
		h.Plans = append(h.Plans, handed)
	}
	data, err := json.Marshal(h)
	if !plan.IsText(data) {
		return nil, record.CodeUsage.Errorf(
			"an argument, a path or a variable of this run is not UTF-8, so it cannot be handed over; drop --detach")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot hand the run over: %w", err)
	}
	return data, nil
}

// readReports passes on an owner's reports but for the last, which it returns with the records
// as they are by then. If the owner has died, the last is empty.
func readReports(from io.Reader, planned []plan.Planned, tell func(report)) ([]record.Run, report) {
	runs := make([]record.Run, len(planned))
	for i, p := range planned {
		runs[i] = p.Record()
	}
	reports := json.NewDecoder(from)
	for {
		var r report
		if reports.Decode(&r) != nil {
			return runs, report{}
		}
		if r.isLast() {
			return runs, r
		}
		if r.Event != nil {
			i := slices.IndexFunc(runs, func(run record.Run) bool { return run.ID == r.Event.Run })
			runs[i] = runs[i].After(*r.Event)
		}
		tell(r)
	}
}

package live

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/task/internal/plan"
	"devtask/task/internal/site"
	"devtask/task/record"
)

// A detached call is owned by a copy of this program. It gets a handover and a size on its
// stdin, and reports on its stdout until every run that can start has its base.

const ownerVerb = "--own-detached-call"

type handover struct {
	Version    int               `json:"version"`
	Dir        string            `json:"dir"`
	ConfigFile string            `json:"configFile,omitempty"`
	Flags      map[string]string `json:"flags,omitempty"`
	// IsTethered keeps the owner on its stdin and stdout: see RunTethered.
	IsTethered bool         `json:"isTethered,omitempty"`
	Plans      []handedPlan `json:"plans"`
}

type handedPlan struct {
	Plan     plan.Plan       `json:"plan"`
	Settings config.Settings `json:"settings"`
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

// Detach gives plans to an owner of their own, whose stages get terminals of a size. It
// returns their records once the bases are fixed. If ctx ends before, the runs are stopped.
func Detach(
	ctx context.Context, s *site.Site, planned []plan.Planned, size proc.Size, note func(string),
) ([]record.Run, error) {
	owner, err := startOwner(s, planned, false)
	if err != nil {
		return nil, err
	}
	defer owner.Release()
	defer owner.Output.Close() //nolint:errcheck // opened for reading
	// If this fails, the owner has died, and its reports end.
	_, _ = json.NewEncoder(owner.Input).Encode(size), owner.Input.Close()
	defer context.AfterFunc(ctx, owner.Interrupt)()

	runs := make([]record.Run, len(planned))
	for i, p := range planned {
		runs[i] = p.Record()
	}
	for reports := json.NewDecoder(owner.Output); ; {
		var r report
		switch {
		case reports.Decode(&r) != nil:
			return nil, record.CodeInfra.Errorf(
				"the devtask that was to own the run has died. To clear up: devtask sweep",
			)
		case r.Problem != nil:
			return nil, r.Problem
		case r.Ready:
			return runs, nil
		case r.Event != nil:
			i := slices.IndexFunc(runs, func(run record.Run) bool { return run.ID == r.Event.Run })
			runs[i] = runs[i].After(*r.Event)
		case r.Note != "":
			note(r.Note)
		}
	}
}

// startOwner returns an owner that has the plans, and waits for a size to start them.
func startOwner(s *site.Site, planned []plan.Planned, isTethered bool) (*proc.Detached, error) {
	data, err := handoverOf(s, planned, isTethered)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	var owner *proc.Detached
	if err == nil {
		owner, err = s.Procs.Detach([]string{self, ownerVerb}, s.Env)
	}
	if err != nil {
		return nil, record.CodeInfra.Errorf("cannot start a devtask to own the run: %v. Nothing was run", err)
	}
	if _, err = owner.Input.Write(data); err != nil {
		_, _ = owner.Input.Close(), owner.Output.Close()
		owner.Release()
		return nil, record.CodeInfra.Errorf("cannot hand the run over: %v. Nothing was run", err)
	}
	return owner, nil
}

func handoverOf(s *site.Site, planned []plan.Planned, isTethered bool) ([]byte, error) {
	if s.Caller != nil {
		return nil, record.CodeUsage.Errorf("a stage cannot detach a run, since all that it starts ends with it. " +
			"Drop --detach, or call devtask from your own terminal")
	}
	h := handover{Version: wireVersion, Dir: s.Dir, ConfigFile: s.ConfigFile, Flags: s.Flags, IsTethered: isTethered}
	for _, p := range planned {
		handed := handedPlan{Plan: p.Plan, Settings: p.Settings}
		if p.Site.Project.Dir != s.Project.Dir {
			handed.Dir = p.Site.Project.Dir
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

package config

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/text"
)

// Guards are what confines a task. They hold for a run as a whole, so a task that
// runs as part of another depends on that run's guards.
type Guards struct {
	Jail   bool     `json:",omitempty"`
	Allow  []string `json:",omitempty"`
	Scope  []string `json:",omitempty"`
	Repo   string   `json:",omitempty"`
	Inputs []Input  `json:",omitempty"`
}

// inclusion is a task: stage, or another use of a task, that a stage came through.
type inclusion struct {
	task *Task
	// isDependency is set for an entry of deps.
	isDependency bool
	at           position
	// outer is the task: stage that this one came through.
	outer *inclusion
	// inCheck is set below a check of the verify section.
	inCheck bool
}

// CheckGuards refuses a run of t with these stages, unless the guards in force
// are as tight as those of t and of every task that the stages came from.
func (p *Project) CheckGuards(t Task, stages []Stage, o Overrides, inForce Guards) error {
	if err := p.checkBlankJail(t, o, inForce); err != nil {
		return err
	}
	// Only a nested call can lack the task's own guards.
	if lost := p.guardsOf(t, o).lostUnder(inForce); lost != nil {
		return t.at.errorf("task %q would lose its %s, because a stage called it, whose worktree it shares. "+
			"Give the calling task %s, or run %q by itself", t.Name, lost.guard, lost.remedy, t.Name)
	}
	checked := map[string]bool{}
	var uses []*inclusion
	for _, s := range stages {
		uses = append(uses, s.via)
		uses = append(uses, s.idle...)
	}
	for _, use := range uses {
		for via := use; via != nil; via = via.outer {
			if checked[via.task.Address()] {
				continue
			}
			checked[via.task.Address()] = true
			if err := p.checkIncluded(t, via, o, inForce); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Project) checkIncluded(caller Task, via *inclusion, o Overrides, inForce Guards) error {
	included := *via.task
	if err := p.checkBlankJail(included, o, inForce); err != nil {
		return err
	}
	lost := p.guardsOf(included, o).lostUnder(inForce)
	switch {
	case lost == nil:
		return nil
	case via.inCheck && lost.guard == guardJail:
		return via.at.errorf("task %q would lose its jail as a check. "+
			"Write jail: true at the top of the file, or give the check a command of its own", included.Name)
	case via.inCheck:
		return via.at.errorf("task %q would lose its %s as a check. Give the check a command of its own",
			included.Name, lost.guard)
	case caller.members != nil:
		return via.at.errorf("task %q would lose its %s in a worktree that it shares with the other tasks. "+
			"Run it by itself", included.Name, lost.guard)
	}
	role := "stage"
	if via.isDependency {
		role = "dependency"
	}
	return via.at.errorf("task %q would lose its %s as a %s of %q. Give %[4]q %s, or run %[1]q by itself",
		included.Name, lost.guard, role, caller.Name, lost.remedy)
}

// checkBlankJail refuses to read "jail:" with no value as no jail.
func (p *Project) checkBlankJail(t Task, o Overrides, inForce Guards) error {
	if inForce.Jail || o.values["jail"] != "" {
		return nil
	}
	blank := t.blankJail
	if t.settings["jail"] == "" && blank == nil {
		blank = p.shared.blankJail
	}
	if blank == nil {
		return nil
	}
	return blank.errorf("jail has no value; write true, false or {allow: [PATH]}")
}

func (p *Project) guardsOf(t Task, o Overrides) Guards {
	isAsked := IsTrue(cmp.Or(t.settings["jail"], p.top["jail"], p.user["jail"]))
	isWaived := !IsTrue(cmp.Or(o.values["jail"], "true"))
	return Guards{Jail: isAsked && !isWaived, Allow: t.Allow, Scope: t.Scope, Repo: t.Repo, Inputs: t.Inputs}
}

type guardName string

const (
	guardJail   guardName = "jail"
	guardScope  guardName = "scope"
	guardRepo   guardName = "repo"
	guardInputs guardName = "inputs"
)

// loss is a guard that is not kept, with what would keep it.
type loss struct {
	guard  guardName
	remedy string
}

// lostUnder returns the first of these guards that inForce does not keep.
func (g Guards) lostUnder(inForce Guards) *loss {
	if g.Jail && !inForce.Jail {
		return &loss{guardJail, "jail: true"}
	}
	if g.Jail {
		if wider := notBelow(g.Allow, inForce.Allow); len(wider) > 0 {
			return &loss{guardJail, "a jail that does not allow " + text.List(wider)}
		}
	}
	if len(g.Scope) > 0 && (len(inForce.Scope) == 0 || !covers(g.Scope, inForce.Scope)) {
		return &loss{guardScope, fmt.Sprintf("the same scope (%s) or a part of it", text.List(g.Scope))}
	}
	if g.Repo != "" && g.Repo != inForce.Repo && !disk.Same(g.Repo, inForce.Repo) {
		return &loss{guardRepo, "repo: " + g.Repo}
	}
	for _, input := range g.Inputs {
		if !slices.ContainsFunc(inForce.Inputs, input.equals) {
			return &loss{guardInputs, fmt.Sprintf("the input %s with the same hash", text.Safe(input.Path))}
		}
	}
	return nil
}

func (i Input) equals(other Input) bool {
	return strings.EqualFold(i.SHA256, other.SHA256) && path.Clean(i.Path) == path.Clean(other.Path)
}

// notBelow lists the paths that lie in none of the folders.
func notBelow(folders, paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.Contains(folders, path) || slices.ContainsFunc(folders, func(folder string) bool {
			// A symlink below a folder may lead out of it.
			return disk.Within(folder, path) && disk.Within(disk.Resolve(folder), disk.Resolve(path))
		})
	})
}

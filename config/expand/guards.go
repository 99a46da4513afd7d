package expand

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"devtask/config"
	"devtask/config/settings"
	"devtask/internal/disk"
	"devtask/internal/text"
)

// CheckGuards refuses a run of t with these stages, unless the guards in force
// are as tight as those of t and of every task that the stages came from.
func CheckGuards(
	p *config.Project, t config.Task, stages []config.Stage, call settings.Layer, inForce config.Guards,
) error {
	if err := checkBlankJail(p, t, call, inForce); err != nil {
		return err
	}
	// Only a nested call can lack the task's own guards.
	if lost := lostUnder(guardsOf(p, t, call), inForce); lost != nil {
		return t.At.Errorf("task %q would lose its %s, because a stage called it, whose worktree it shares. "+
			"Give the calling task %s, or run %q by itself", t.Name, lost.guard, lost.advice, t.Name)
	}
	checked := map[string]bool{}
	var uses []*config.Use
	for _, s := range stages {
		uses = append(uses, s.Via)
		uses = append(uses, s.EmptyUses...)
	}
	for _, use := range uses {
		for via := use; via != nil; via = via.Outer {
			if checked[via.Task.Address()] {
				continue
			}
			checked[via.Task.Address()] = true
			if err := checkIncluded(p, t, via, call, inForce); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkIncluded(
	p *config.Project, caller config.Task, via *config.Use, call settings.Layer, inForce config.Guards,
) error {
	included := *via.Task
	if err := checkBlankJail(p, included, call, inForce); err != nil {
		return err
	}
	lost := lostUnder(guardsOf(p, included, call), inForce)
	switch {
	case lost == nil:
		return nil
	case via.InCheck && lost.guard == guardJail:
		return via.At.Errorf("task %q would lose its jail as a check. "+
			"Write jail: true at the top of the file, or give the check a command of its own", included.Name)
	case via.InCheck:
		return via.At.Errorf("task %q would lose its %s as a check. Give the check a command of its own",
			included.Name, lost.guard)
	case caller.Members != nil:
		return via.At.Errorf("task %q would lose its %s in a worktree that it shares with the other tasks. "+
			"Run it by itself", included.Name, lost.guard)
	}
	role := "stage"
	if via.IsDependency {
		role = "dependency"
	}
	return via.At.Errorf("task %q would lose its %s as a %s of %q. Give %[4]q %s, or run %[1]q by itself",
		included.Name, lost.guard, role, caller.Name, lost.advice)
}

// checkBlankJail refuses to read "jail:" with no value as no jail.
func checkBlankJail(p *config.Project, t config.Task, call settings.Layer, inForce config.Guards) error {
	if inForce.Jail || call["jail"] != "" {
		return nil
	}
	blank := t.BlankJail
	if t.Settings["jail"] == "" && blank == nil {
		blank = p.Shared.BlankJail
	}
	if blank == nil {
		return nil
	}
	return blank.Errorf("jail has no value; write true, false or {allow: [PATH]}")
}

func guardsOf(p *config.Project, t config.Task, call settings.Layer) config.Guards {
	isAsked := settings.IsTrue(cmp.Or(t.Settings["jail"], p.Shared.Settings["jail"], p.UserSettings["jail"]))
	isWaived := !settings.IsTrue(cmp.Or(call["jail"], "true"))
	return config.Guards{Jail: isAsked && !isWaived, Allow: t.Allow, Scope: t.Scope, Repo: t.Repo, Inputs: t.Inputs}
}

type guardName string

const (
	guardJail   guardName = "jail"
	guardScope  guardName = "scope"
	guardRepo   guardName = "repo"
	guardInputs guardName = "inputs"
)

// lostGuard is a guard that would not be enforced, with advice on how to keep it.
type lostGuard struct {
	guard  guardName
	advice string
}

// lostUnder returns the first of these guards that inForce does not keep.
func lostUnder(g, inForce config.Guards) *lostGuard {
	if g.Jail && !inForce.Jail {
		return &lostGuard{guardJail, "jail: true"}
	}
	if g.Jail {
		if wider := notBelow(g.Allow, inForce.Allow); len(wider) > 0 {
			return &lostGuard{guardJail, "a jail that does not allow " + text.List(wider)}
		}
	}
	if len(g.Scope) > 0 && (len(inForce.Scope) == 0 || !config.Covers(g.Scope, inForce.Scope)) {
		return &lostGuard{guardScope, fmt.Sprintf("the same scope (%s) or a part of it", text.List(g.Scope))}
	}
	if g.Repo != "" && g.Repo != inForce.Repo && !disk.Same(g.Repo, inForce.Repo) {
		return &lostGuard{guardRepo, "repo: " + g.Repo}
	}
	for _, input := range g.Inputs {
		if !slices.ContainsFunc(inForce.Inputs, func(other config.Input) bool { return isSameInput(input, other) }) {
			return &lostGuard{guardInputs, fmt.Sprintf("the input %s with the same hash", text.Safe(input.Path))}
		}
	}
	return nil
}

func isSameInput(i, other config.Input) bool {
	return strings.EqualFold(i.SHA256, other.SHA256) && path.Clean(i.Path) == path.Clean(other.Path)
}

// notBelow lists the paths that lie in none of the directories.
func notBelow(dirs, paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.Contains(dirs, path) || slices.ContainsFunc(dirs, func(dir string) bool {
			// A symlink below a directory may lead out of it.
			return disk.Within(dir, path) && disk.Within(disk.Resolve(dir), disk.Resolve(path))
		})
	})
}

package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"devtask/internal/text"
)

// Serial is one task that runs several in order. They share a worktree, so they must agree
// on what it holds, and it has the guards of each.
func (p *Project) Serial(members []Task, o Overrides) (Task, error) {
	var names []string
	for _, member := range members {
		if err := p.checkSameTree(members[0], member, o); err != nil {
			return Task{}, err
		}
		names = append(names, member.Name)
	}
	guards := p.serialGuards(members, o)
	return Task{
		Name: strings.Join(names, "+"), Dotenv: p.shared.Dotenv,
		Found: slices.ContainsFunc(members, func(member Task) bool { return member.Found }),
		Allow: guards.Allow, Scope: guards.Scope, Repo: guards.Repo, Inputs: guards.Inputs,
		members: members, settings: p.serialSettings(members, o),
	}, nil
}

// serialGuards are the first jail, the narrowest scope and all inputs. CheckGuards refuses
// a member for which they are too wide.
func (p *Project) serialGuards(members []Task, o Overrides) Guards {
	g := Guards{Repo: members[0].Repo}
	for _, member := range members {
		if !g.Jail && p.Settings(member, o).Jail {
			g.Jail, g.Allow = true, member.Allow
		}
		if g.Scope == nil || member.Scope != nil && covers(g.Scope, member.Scope) {
			g.Scope = member.Scope
		}
		if g.Inputs == nil && member.Inputs != nil {
			g.Inputs = []Input{} // an empty list is a guard too
		}
		g.Inputs = union(g.Inputs, member.Inputs)
	}
	return g
}

// serialSettings are the first member's, but for the switches in which all have a say.
func (p *Project) serialSettings(members []Task, o Overrides) layer {
	apply, commit := true, true
	var jail, mirror, fresh bool
	for _, member := range members {
		s := p.Settings(member, o)
		apply = apply && s.Apply
		commit = commit && s.AutoCommit
		jail = jail || s.Jail
		mirror = mirror || s.Mirror != Off
		fresh = fresh || s.Fresh
	}
	settings := layer{}
	maps.Copy(settings, members[0].settings)
	delete(settings, "timeout") // each member brings its own
	settings["from"] = string(p.Settings(members[0], o).From)
	switches := map[string]bool{"apply": apply, "auto_commit": commit, "jail": jail, "mirror": mirror, "fresh": fresh}
	if mirror && From(settings["from"]) != FromWork {
		delete(switches, "mirror")
		delete(settings, "mirror")
	}
	for key, on := range switches {
		settings[key] = strconv.FormatBool(on)
	}
	return settings
}

// Addresses names the members of a serial task, or else the task itself, for TaskAgain.
func (t Task) Addresses() []string {
	if t.members == nil {
		return []string{t.Address()}
	}
	addresses := make([]string, len(t.members))
	for i, member := range t.members {
		addresses[i] = member.Address()
	}
	return addresses
}

func (p *Project) checkSameTree(a, b Task, o Overrides) error {
	one, other := p.Settings(a, o), p.Settings(b, o)
	if err := CheckSameBase(a, b, one, other); err != nil || one.Runner == other.Runner {
		return err
	}
	return disagreement(a, b, "have different runners. Choose with --on")
}

// CheckSameBase refuses two tasks that are to run in order, and would not run on the same code.
func CheckSameBase(a, b Task, one, other Settings) error {
	switch {
	case a.Repo != b.Repo:
		return disagreement(a, b, "run in different repositories. Give them the same repo")
	case one.Isolate != other.Isolate:
		return disagreement(a, b, "differ in isolate. Choose with -i or --no-worktree-isolation=false")
	case !one.Isolate || one.Each != "" || one.Watch:
	case one.From != other.From:
		return disagreement(a, b, fmt.Sprintf("run on %s and on %s. Choose with --from", one.From, other.From))
	case one.From == FromUpstream && (one.Target != other.Target || one.Remote != other.Remote):
		return disagreement(a, b, "run on different branches. Choose with --target and --remote")
	}
	return nil
}

func disagreement(a, b Task, how string) error {
	return &Error{Message: fmt.Sprintf("tasks that run in order must run on the same code, but %q and %q %s, "+
		"or make two calls: devtask %s && devtask %s", a.Name, b.Name, how, text.Quote(a.Name), text.Quote(b.Name))}
}

package config

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"
)

// Serial is one task that runs several in order. They share a worktree, so they must agree
// on what it holds, and it has the guards of each.
func (p *Project) Serial(members []Task, o Overrides) (Task, error) {
	first := members[0]
	t := Task{members: members, settings: layer{}}
	maps.Copy(t.settings, first.settings)
	var names []string
	apply, commit, jail, mirror, fresh := true, true, false, false, false
	for _, member := range members {
		if err := p.checkSameTree(first, member, o); err != nil {
			return Task{}, err
		}
		s := p.Settings(member, o)
		if s.Jail && !jail {
			t.Allow = member.Allow
		}
		apply, commit, fresh = apply && s.Apply, commit && s.AutoCommit, fresh || s.Fresh
		jail, mirror = jail || s.Jail, mirror || s.Mirror == On || s.Mirror == Open && member.Found
		if t.Scope == nil || member.Scope != nil && covers(t.Scope, member.Scope) {
			t.Scope = member.Scope
		}
		t.Repo, t.Found = cmp.Or(t.Repo, member.Repo), t.Found || member.Found
		t.Inputs = union(t.Inputs, member.Inputs)
		if t.Inputs == nil && member.Inputs != nil {
			t.Inputs = []Input{}
		}
		names = append(names, member.Name)
	}
	t.Name = strings.Join(names, "+")
	t.Dotenv = p.shared.Dotenv
	delete(t.settings, "timeout") // each member brings its own
	t.settings["from"] = string(p.Settings(first, o).From)
	switches := map[string]bool{"apply": apply, "auto_commit": commit, "jail": jail, "mirror": mirror, "fresh": fresh}
	for key, on := range switches {
		t.settings[key] = strconv.FormatBool(on)
	}
	return t, nil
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
	var difference string
	switch {
	case a.Repo != b.Repo:
		difference = "run in different repositories. Call them one after the other"
	case one.Runner != other.Runner:
		difference = "have different runners. Choose with --on"
	case one.Isolate != other.Isolate:
		difference = "differ in isolate. Choose with -i, or with --no-worktree-isolation=false"
	case !one.Isolate || one.Each != "" || one.Watch:
	case one.From != other.From:
		difference = fmt.Sprintf("run on %s and on %s. Choose with --from", one.From, other.From)
	case one.From == FromUpstream && (one.Target != other.Target || one.Remote != other.Remote):
		difference = "run on different branches. Choose with --target and --remote"
	}
	if difference == "" {
		return nil
	}
	return &Error{Message: fmt.Sprintf("--serial uses one worktree, but %q and %q %s", a.Name, b.Name, difference)}
}

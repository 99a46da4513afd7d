package expand

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"devtask/config"
	"devtask/config/settings"
	"devtask/internal/text"
)

// Serial returns one task that runs the members in order. They share a worktree, so they must have the same
// base, and the task has the guards of all.
func Serial(p *config.Project, members []config.Task, call settings.Layer) (config.Task, error) {
	var names []string
	for _, member := range members {
		if err := checkSameTree(p, members[0], member, call); err != nil {
			return config.Task{}, err
		}
		names = append(names, member.Name)
	}
	guards := serialGuards(p, members, call)
	return config.Task{
		Name: strings.Join(names, "+"), Dotenv: p.Shared.Dotenv,
		Found: slices.ContainsFunc(members, func(member config.Task) bool { return member.Found }),
		Allow: guards.Allow, Scope: guards.Scope, Repo: guards.Repo, Inputs: guards.Inputs,
		Members: members, Settings: serialSettings(p, members, call),
	}, nil
}

// serialGuards are the first jail, the narrowest scope and all inputs. CheckGuards refuses
// a member for which they are too wide.
func serialGuards(p *config.Project, members []config.Task, call settings.Layer) config.Guards {
	g := config.Guards{Repo: members[0].Repo}
	for _, member := range members {
		if !g.Jail && settings.For(p, member, call).Jail {
			g.Jail, g.Allow = true, member.Allow
		}
		if g.Scope == nil || member.Scope != nil && config.Covers(g.Scope, member.Scope) {
			g.Scope = member.Scope
		}
		if g.Inputs == nil && member.Inputs != nil {
			g.Inputs = []config.Input{} // an empty list is a guard too
		}
		g.Inputs = union(g.Inputs, member.Inputs)
	}
	return g
}

// serialSettings are those of the first member, except for the switches that are combined from all members.
func serialSettings(p *config.Project, members []config.Task, call settings.Layer) settings.Layer {
	apply, commit := true, true
	var jail, mirror, fresh bool
	for _, member := range members {
		s := settings.For(p, member, call)
		apply = apply && s.Apply
		commit = commit && s.AutoCommit
		jail = jail || s.Jail
		mirror = mirror || s.Mirror != config.Off
		fresh = fresh || s.Fresh
	}
	joint := settings.Layer{}
	maps.Copy(joint, members[0].Settings)
	delete(joint, "timeout") // each member has its own
	joint["from"] = string(settings.For(p, members[0], call).From)
	switches := map[string]bool{"apply": apply, "auto_commit": commit, "jail": jail, "mirror": mirror, "fresh": fresh}
	if mirror && config.From(joint["from"]) != config.FromWork {
		delete(switches, "mirror")
		delete(joint, "mirror")
	}
	for key, on := range switches {
		joint[key] = strconv.FormatBool(on)
	}
	return joint
}

func checkSameTree(p *config.Project, a, b config.Task, call settings.Layer) error {
	one, other := settings.For(p, a, call), settings.For(p, b, call)
	if err := CheckSameBase(a, b, one, other); err != nil || one.Runner == other.Runner {
		return err
	}
	return disagreement(a, b, "have different runners. Choose with --on")
}

// CheckSameBase refuses two tasks that are to run in order, and would not run on the same code.
func CheckSameBase(a, b config.Task, one, other config.Settings) error {
	switch {
	case a.Repo != b.Repo:
		return disagreement(a, b, "run in different repositories. Give them the same repo")
	case one.Isolate != other.Isolate:
		return disagreement(a, b, "differ in isolate. Choose with -i or --no-worktree-isolation=false")
	case !one.Isolate || one.Each != "" || one.Watch:
	case one.From != other.From:
		return disagreement(a, b, fmt.Sprintf("run on %s and on %s. Choose with --from", one.From, other.From))
	case one.From == config.FromUpstream && (one.Target != other.Target || one.Remote != other.Remote):
		return disagreement(a, b, "run on different branches. Choose with --target and --remote")
	}
	return nil
}

func disagreement(a, b config.Task, how string) error {
	return config.Errorf("tasks that run in order must run on the same code, but %q and %q %s, "+
		"or make two calls: devtask %s && devtask %s", a.Name, b.Name, how, text.Quote(a.Name), text.Quote(b.Name))
}

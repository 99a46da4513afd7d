package plan

import (
	"slices"

	"devtask/config"
	"devtask/config/discover"
	"devtask/task/project"
	"devtask/task/record"
)

// IsHot reports whether a plain call of a task would get the user's saves.
func IsHot(proj *project.Project, t config.Task) bool {
	settings := proj.SettingsOf(t)
	return BaseName(proj, t) != inPlaceName && settings.HotObstacle() == "" && wantsSaves(proj, t, settings, nil)
}

// wantsSaves reports whether a task is asked to be hot, or is a discovered server or watcher.
func wantsSaves(proj *project.Project, t config.Task, settings config.Settings, args []string) bool {
	if t.Members != nil {
		return slices.ContainsFunc(t.Members, func(member config.Task) bool {
			return wantsSaves(proj, member, proj.SettingsOf(member), args)
		})
	}
	if settings.Hot != config.Auto || t.Tool == nil || t.Memo != nil { // a task with memo is expected to end
		return settings.Hot == config.On
	}
	lifetime := t.Tool.Lifetime(args)
	return lifetime == discover.Watches ||
		lifetime == discover.WatchesOnTerminal && proj.IsOnTerminal && proj.Env.Get("CI") == ""
}

// isHot is for a run in a worktree.
func (r request) isHot() bool {
	switch {
	case r.settings.HotObstacle() != "" || r.earlier.After != "" || !isMirror(r):
		return false
	case r.kind == record.KindRun || r.kind == record.KindExec:
		return wantsSaves(r.proj, r.task, r.settings, r.args)
	default:
		return r.repeatsHotRun
	}
}

// checkHot refuses a call that asks for a hot run, and for what that cannot be. In place, a task sees saves anyway.
func checkHot(r request, where Place) error {
	isRepeatOrCheck := r.earlier.Run != "" || r.kind == record.KindVerify
	obstacle := r.settings.HotObstacle()
	if r.settings.Hot != config.On || obstacle == "" || !where.Isolated || isRepeatOrCheck {
		return nil
	}
	return record.CodeUsage.Errorf("a hot run gets your saves in a mirror of your work on this machine, "+
		"so it does not go with %s; drop that, or use --hot=false", obstacle)
}

package project

import (
	"context"
	"maps"

	"devtask/config"
	"devtask/config/settings"
	"devtask/internal/disk"
	"devtask/task/record"
)

// Reopen looks at the repository and the config anew.
func (proj *Project) Reopen(ctx context.Context) (*Project, error) { return Open(ctx, proj.Options) }

// In is the site of the same call for another folder of the repository, with its config.
func (proj *Project) In(ctx context.Context, dir string) (*Project, error) {
	other := *proj
	other.Dir, other.ConfigFile = dir, ""
	top := ""
	if proj.Repo != nil {
		top = proj.Root()
	}
	if err := other.loadProject(ctx, top); err != nil {
		return nil, err
	}
	if proj.Repo != nil {
		repo := *proj.Repo
		other.Repo = &repo
		repo.Folder = other.projectFolder()
	}
	return &other, other.ConfigErr
}

// ReopenFor opens the site as it was for a run, with today's config.
func (proj *Project) ReopenFor(ctx context.Context, run record.Run) (*Project, error) {
	options := proj.Options
	options.Lenient = false
	if options.ConfigFile == "" {
		if disk.IsDir(run.Call.Project) && (proj.Repo == nil || disk.Contains(proj.Root(), run.Call.Project)) {
			options.Dir = run.Call.Project
		}
		if disk.Exists(run.Call.Config) {
			options.ConfigFile = run.Call.Config
		}
	}
	return Open(ctx, options)
}

// WithFrom is the site with another base for every task.
func (proj *Project) WithFrom(from config.From) *Project {
	other := *proj
	other.Overrides = proj.Overrides.WithFrom(from)
	other.Flags = map[string]string{}
	maps.Copy(other.Flags, proj.Flags)
	other.Flags["from"] = string(from)
	return &other
}

// ForWatching is the site for the rounds of --watch.
func (proj *Project) ForWatching() *Project {
	other := proj.WithFrom(config.FromWork)
	other.Watching = true
	return other
}

// With is the site with more flags laid over the call's. An empty value takes a flag away.
func (proj *Project) With(flags map[string]string) (_ *Project, err error) {
	other := *proj
	other.Flags = map[string]string{}
	maps.Copy(other.Flags, proj.Flags)
	for name, value := range flags {
		other.Flags[name] = value
		if value == "" {
			delete(other.Flags, name)
		}
	}
	other.Overrides, err = settings.OfCall(other.Flags, proj.Env, proj.Dir)
	return &other, err
}

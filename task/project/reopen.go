package site

import (
	"context"
	"maps"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/task/record"
)

// Reopen looks at the repository and the config anew.
func (s *Site) Reopen(ctx context.Context) (*Site, error) { return Open(ctx, s.Options) }

// In is the site of the same call for another folder of the repository, with its config.
func (s *Site) In(ctx context.Context, dir string) (*Site, error) {
	other := *s
	other.Dir, other.ConfigFile = dir, ""
	top := ""
	if s.Repo != nil {
		top = s.Root()
	}
	if err := other.loadProject(ctx, top); err != nil {
		return nil, err
	}
	if s.Repo != nil {
		repo := *s.Repo
		other.Repo = &repo
		repo.Folder = other.projectFolder()
	}
	return &other, other.ConfigErr
}

// ReopenFor opens the site as it was for a run, with today's config.
func (s *Site) ReopenFor(ctx context.Context, run record.Run) (*Site, error) {
	options := s.Options
	options.Lenient = false
	if options.ConfigFile == "" {
		if disk.IsDir(run.Call.Project) && (s.Repo == nil || disk.Holds(s.Root(), run.Call.Project)) {
			options.Dir = run.Call.Project
		}
		if disk.Exists(run.Call.Config) {
			options.ConfigFile = run.Call.Config
		}
	}
	return Open(ctx, options)
}

// WithFrom is the site with another base for every task.
func (s *Site) WithFrom(from config.From) *Site {
	other := *s
	other.Overrides = s.Overrides.WithFrom(from)
	other.Flags = map[string]string{}
	maps.Copy(other.Flags, s.Flags)
	other.Flags["from"] = string(from)
	return &other
}

// ForWatching is the site for the rounds of --watch.
func (s *Site) ForWatching() *Site {
	other := s.WithFrom(config.FromWork)
	other.Watching = true
	return other
}

// With is the site with more flags laid over the call's. An empty value takes a flag away.
func (s *Site) With(flags map[string]string) (_ *Site, err error) {
	other := *s
	other.Flags = map[string]string{}
	maps.Copy(other.Flags, s.Flags)
	for name, value := range flags {
		other.Flags[name] = value
		if value == "" {
			delete(other.Flags, name)
		}
	}
	other.Overrides, err = config.NewOverrides(other.Flags, s.Env, s.Dir)
	return &other, err
}

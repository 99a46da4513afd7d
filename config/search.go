package config

import (
	"cmp"
	"path/filepath"
	"slices"

	"devtask/config/discover"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/worktree/deps"
)

// Search says where to look for a project.
type Search struct {
	// Dir is where the search starts, and Root the last folder that it tries.
	Dir, Root string
	// File is a config to read without searching.
	File string
	// SettingsOnly reads the user's own settings, and no project.
	SettingsOnly bool
	Env          proc.Env
}

// folders lists where to look, from the nearest.
func (s Search) folders() []string {
	var folders []string
	for dir := s.Dir; ; dir = filepath.Dir(dir) {
		folders = append(folders, dir)
		if dir == s.Root || dir == filepath.Dir(dir) {
			return folders
		}
	}
}

// climbsRepository reports whether the search goes up from Dir to the top of a repository.
func (s Search) climbsRepository() bool {
	return s.File == "" && s.Root != "" && disk.Within(s.Root, s.Dir)
}

// locate sets Path and Dir.
func (p *Project) locate() (err error) {
	s := p.search
	if s.File != "" {
		p.Path = absolute(s.File, s.Dir, s.Env.Get("HOME"))
		p.Path = filepath.Join(disk.Resolve(filepath.Dir(p.Path)), filepath.Base(p.Path))
		p.Dir = filepath.Dir(p.Path)
		return nil
	}
	folders := s.folders()
	for _, dir := range folders {
		p.Path, err = configIn(dir)
		if err != nil || p.Path != "" {
			p.Dir = dir
			return err
		}
	}
	if dir, found := nearestProject(folders, s.Root); found {
		p.Dir = dir
	}
	return nil
}

// FileFor is the config that a call from a folder would read, or empty.
func FileFor(dir, root string) string {
	for _, folder := range (Search{Dir: dir, Root: root}).folders() {
		if file, err := configIn(folder); file != "" || err != nil {
			return cmp.Or(file, filepath.Join(folder, FileName))
		}
	}
	return ""
}

// configIn is the config of a folder, or empty.
func configIn(dir string) (string, error) {
	long, short := filepath.Join(dir, FileName), filepath.Join(dir, shortFileName)
	switch hasLong, hasShort := disk.Exists(long), disk.Exists(short); {
	case hasLong && hasShort:
		return "", &Error{
			Message: "both devtask.yaml and devtask.yml are in " + dir + "; keep one, or choose with --config",
		}
	case hasLong:
		return long, nil
	case hasShort:
		return short, nil
	}
	return "", nil
}

// nearestProject picks the folder whose found tasks come first, of some that go upward.
func nearestProject(folders []string, root string) (dir string, found bool) {
	i := slices.IndexFunc(folders, discover.HasSources)
	other, hasOther := deps.Fallback(folders, root)
	switch {
	case hasOther && (i < 0 || other != folders[i] && !discover.HasTasks(folders[i], root)):
		return other, true
	case i >= 0:
		return folders[i], true
	}
	return "", false
}

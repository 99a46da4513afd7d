package ecosystem

type python struct{ plain }

func (python) Manifest() string { return "pyproject.toml" }

func (python) Tasks(_, _ string) ([]Task, error) { return nil, nil }

func (python) BuildFolder(folder Listing) (BuildFolder, bool) {
	switch folder.name() {
	case "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".pytype":
		return BuildFolder{}, true
	}
	return BuildFolder{}, false
}

// holdsEnvironments reports whether a folder has installed packages. Tools tag such
// folders as caches, but nothing makes a file in them again.
func holdsEnvironments(folder Listing) bool {
	switch folder.name() {
	case ".tox", ".nox", ".pixi":
		return true
	}
	return folder.has("pyvenv.cfg") || folder.has("conda-meta")
}

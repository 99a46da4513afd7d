package ecosystem

const cmakeCache = "CMakeCache.txt"

type cmake struct{ plain }

func (cmake) Manifest() string { return "CMakeLists.txt" }

func (cmake) Tasks(_, _ string) ([]Task, error) { return nil, nil }

func (cmake) BuildFolder(folder Listing) (BuildFolder, bool) {
	if !folder.has(cmakeCache) {
		return BuildFolder{}, false
	}
	return BuildFolder{Settings: cmakeCache}, true
}

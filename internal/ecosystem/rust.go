package ecosystem

import (
	"path/filepath"

	"devtask/internal/disk"
)

type rust struct{ plain }

func (rust) Manifest() string { return "Cargo.toml" }

func (rust) Tasks(_, _ string) ([]Task, error) {
	return []Task{
		ViaTool("cargo", "", "build", "", "Compile the package"),
		ViaTool("cargo", "", "test", "", "Run the tests"),
		ViaTool("cargo", "", "check", "", "Check for errors without building"),
		ViaTool("cargo", "", "clippy", "", "Report likely mistakes"),
		ViaTool("cargo", "", "fmt", "", "Format the code"),
	}, nil
}

func (rust) Starter(_, _ string) Starter { return Starter{Cache: "target"} }

// BuildFolder does not rely on CACHEDIR.TAG, which Cargo only writes into a folder that it made.
func (r rust) BuildFolder(folder Listing) (BuildFolder, bool) {
	isProfile := folder.has(".fingerprint") && folder.has("deps")
	isTarget := folder.name() == "target" && disk.Exists(filepath.Join(filepath.Dir(folder.Path), r.Manifest()))
	return BuildFolder{}, folder.has(".rustc_info.json") || isProfile || isTarget
}

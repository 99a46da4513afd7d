package ecosystem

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

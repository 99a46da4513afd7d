package config

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"devtask/internal/text"
)

// Local is the name that means this machine, for a call whose task has a runner.
const Local = "local"

// Engine is the tool that reaches another machine.
type Engine string

// The engines. A command is any prefix that carries stdin and stdout.
const (
	EngineSSH        Engine = "ssh"
	EngineContainer  Engine = "container"
	EngineKubernetes Engine = "kubernetes"
	EngineSlurm      Engine = "slurm"
	EngineCommand    Engine = "command"
)

// Runner is a place other than this machine where tasks can run.
type Runner struct {
	Name   string `json:"name"`
	Engine Engine `json:"engine"`
	// Words go to the engine's tool. They end in the host for ssh, and in the image for a container.
	Words      []string   `json:"words,omitempty"`
	Kubernetes Kubernetes `json:"kubernetes,omitzero"`
	// Jobs is how many runs it takes at once, or zero for the setting of that name.
	Jobs int `json:"jobs,omitempty"`
	// Dir is devtask's directory on the runner, or empty for the default.
	Dir string `json:"dir,omitempty"`
	// NoHistory sends a run's commit without those before it, and no tags.
	NoHistory bool `json:"noHistory,omitempty"`
	// Timeout is how long a connection may be idle, and Wait how long it may take to start.
	Timeout time.Duration `json:"timeoutNs"`
	Wait    time.Duration `json:"waitNs"`
	// Keep is how long a container or pod holds work that was not received, or zero for its engine's default.
	Keep time.Duration `json:"keepNs,omitempty"`
	// IsUsers is set for a runner of the user's own config, as opposed to the project's.
	IsUsers bool `json:"-"`
}

// Kubernetes says which Jobs to make.
type Kubernetes struct {
	Image     string `json:"image"`
	Namespace string `json:"namespace,omitempty"`
	Context   string `json:"context,omitempty"`
	// Pod is the spec that a Job's pod starts from.
	Pod json.RawMessage `json:"pod,omitempty"`
}

// Runners lists the project's and the user's, by name.
func (p *Project) Runners() []Runner {
	var all []Runner
	for _, name := range slices.Sorted(maps.Keys(p.RunnersByName)) {
		all = append(all, p.RunnersByName[name])
	}
	return all
}

// Runner finds a runner by name.
func (p *Project) Runner(name string) (Runner, error) {
	runner, found := p.RunnersByName[name]
	if found {
		return runner, nil
	}
	names := slices.Sorted(maps.Keys(p.RunnersByName))
	advice := " Declare it under runners, in " + FileName + " or in your own config."
	if suggestion := text.Suggest(name, names); suggestion != "" {
		advice = suggestion
	} else if len(names) > 0 {
		advice = " The runners are " + text.List(names) + "; local is this machine."
	}
	return Runner{}, Errorf("there is no runner %q.%s", name, advice)
}

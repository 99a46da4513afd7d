package config

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"devtask/internal/text"
)

// runners reads definitions over those that are there.
func (r *reader) runners(n *yaml.Node, into map[string]Runner) {
	for _, e := range r.entries(n, "runner", "in runners") {
		name := value(r, e.key, parseWord[string])
		if name == Local {
			r.fail(e.key, "local means this machine; give the runner another name")
		}
		into[name] = r.runner(e, name)
	}
}

func (r *reader) runner(e entry, name string) Runner {
	runner := Runner{Name: name, Timeout: time.Minute, Wait: time.Hour}
	engine := func(engine Engine, lacking string) func(*yaml.Node) {
		return func(n *yaml.Node) {
			if runner.Engine != "" {
				r.fail(n, "runner %q has both %s and %s; keep one", name, runner.Engine, engine)
			}
			runner.Engine = engine
			if engine == EngineKubernetes {
				runner.Kubernetes = r.kubernetes(n)
				return
			}
			runner.Words = r.words(n)
			isNamed := len(runner.Words) > 0 &&
				(engine == EngineCommand || !strings.HasPrefix(runner.Words[len(runner.Words)-1], "-"))
			if lacking != "" && !isNamed {
				r.fail(n, "%s needs %s", engine, lacking)
			}
		}
	}
	limit := func(into *time.Duration) func(*yaml.Node) {
		return func(n *yaml.Node) {
			*into = value(r, n, parseDuration)
			if *into < time.Second {
				r.fail(n, "this must be a second or more")
			}
		}
	}
	r.mapping(e.value, fmt.Sprintf("in runner %q", name), fields{
		"ssh":        engine(EngineSSH, "a host, after any options"),
		"container":  engine(EngineContainer, "an image, after any options"),
		"kubernetes": engine(EngineKubernetes, ""),
		"slurm":      engine(EngineSlurm, ""),
		"command":    engine(EngineCommand, "the words that go before a command"),
		"jobs":       func(n *yaml.Node) { runner.Jobs = value(r, n, atLeast(1)) },
		"dir":        func(n *yaml.Node) { runner.Dir = value(r, n, parsePath) },
		"history":    func(n *yaml.Node) { runner.NoHistory = !value(r, n, parseBool) },
		"timeout":    limit(&runner.Timeout),
		"wait":       limit(&runner.Wait),
	})
	if runner.Engine == "" {
		r.fail(e.key, "runner %q has no engine; give it ssh, container, kubernetes, slurm or command", name)
	}
	return runner
}

// words reads a list, or one line as a shell would.
func (r *reader) words(n *yaml.Node) []string {
	if follow(n).Kind == yaml.SequenceNode {
		return list(r, n, asWritten)
	}
	return value(r, n, text.Split)
}

func (r *reader) kubernetes(n *yaml.Node) (k Kubernetes) {
	r.mapping(n, "in kubernetes", fields{
		"image":     func(n *yaml.Node) { k.Image = value(r, n, parseWord[string]) },
		"namespace": func(n *yaml.Node) { k.Namespace = value(r, n, parseWord[string]) },
		"context":   func(n *yaml.Node) { k.Context = value(r, n, parseWord[string]) },
		"pod": func(n *yaml.Node) {
			var spec map[string]any // only the cluster knows its keys
			err := n.Decode(&spec)
			if err == nil {
				k.Pod, err = json.Marshal(spec)
			}
			if err != nil {
				r.fail(n, "pod must be a mapping, as the spec of a pod is")
			}
		},
	})
	if k.Image == "" {
		r.fail(n, "kubernetes needs an image")
	}
	return k
}

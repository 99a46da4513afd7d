package file

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"devtask/config"
	"devtask/config/settings"
	"devtask/internal/text"
)

// runners adds definitions. The user's are read first, and a project cannot replace them.
func (r *reader) runners(n *yaml.Node, into map[string]config.Runner, isUsers bool) {
	for _, e := range r.entries(n, "runner", "in runners") {
		name := value(r, e.key, settings.ParseWord[string])
		if name == config.Local {
			r.fail(e.key, "local means this machine; give the runner another name")
		}
		runner := r.runner(e, name)
		runner.IsUsers = isUsers
		if !into[name].IsUsers {
			into[name] = runner
		}
	}
}

func (r *reader) runner(e entry, name string) config.Runner {
	runner := config.Runner{Name: name, Timeout: time.Minute, Wait: time.Hour}
	engine := func(engine config.Engine, lacking string) func(*yaml.Node) {
		return func(n *yaml.Node) {
			if runner.Engine != "" {
				r.fail(n, "runner %q has both %s and %s; keep one", name, runner.Engine, engine)
			}
			runner.Engine = engine
			if engine == config.EngineKubernetes {
				runner.Kubernetes = r.kubernetes(n)
				return
			}
			runner.Words = r.words(n)
			if engine == config.EngineSSH {
				runner.Words = r.hostLast(n, runner.Words)
			}
			isNamed := len(runner.Words) > 0 &&
				(engine == config.EngineCommand || !strings.HasPrefix(runner.Words[len(runner.Words)-1], "-"))
			if lacking != "" && !isNamed {
				r.fail(n, "%s needs %s", engine, lacking)
			}
		}
	}
	limit := func(into *time.Duration) func(*yaml.Node) {
		return func(n *yaml.Node) {
			*into = value(r, n, settings.ParseDuration)
			if *into < time.Second {
				r.fail(n, "this must be a second or more")
			}
		}
	}
	r.mapping(e.value, fmt.Sprintf("in runner %q", name), fields{
		"ssh":        engine(config.EngineSSH, "a host"),
		"container":  engine(config.EngineContainer, "an image, after any options"),
		"kubernetes": engine(config.EngineKubernetes, ""),
		"slurm":      engine(config.EngineSlurm, ""),
		"command":    engine(config.EngineCommand, "the words that go before a command"),
		"jobs":       func(n *yaml.Node) { runner.Jobs = value(r, n, settings.AtLeast(1)) },
		"dir":        func(n *yaml.Node) { runner.Dir = value(r, n, settings.ParsePath) },
		"history":    func(n *yaml.Node) { runner.NoHistory = !value(r, n, settings.ParseBool) },
		"timeout":    limit(&runner.Timeout),
		"wait":       limit(&runner.Wait),
		"keep":       limit(&runner.Keep),
	})
	if runner.Engine == "" {
		r.fail(e.key, "runner %q has no engine; give it ssh, container, kubernetes, slurm or command", name)
	}
	if runner.Keep != 0 && runner.Engine != config.EngineContainer && runner.Engine != config.EngineKubernetes {
		r.fail(e.key, "runner %q keeps work until it is received; keep is only for container and kubernetes", name)
	}
	return runner
}

// hostLast reads ssh's words as ssh does, which also takes options after the host, and moves the host to the end.
func (r *reader) hostLast(n *yaml.Node, words []string) []string {
	const takeValue = "BbcDEeFIiJLlmOoPpQRSWw"
	var options, operands []string
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case word == "--":
		case !strings.HasPrefix(word, "-"):
			operands = append(operands, word)
		case strings.IndexAny(word, takeValue) != len(word)-1:
			options = append(options, word)
		case i+1 == len(words):
			r.fail(n, "the ssh option %s needs a value", text.Safe(word))
		default:
			i++
			options = append(options, word, words[i])
		}
	}
	if len(operands) == 0 {
		return nil
	}
	if len(operands) > 1 {
		r.fail(n, "ssh takes options and one host, but no command; remove %q", operands[1])
	}
	return append(options, operands[0])
}

// words reads a list, or one line as a shell would.
func (r *reader) words(n *yaml.Node) []string {
	if follow(n).Kind == yaml.SequenceNode {
		return list(r, n, asWritten)
	}
	return value(r, n, text.Split)
}

func (r *reader) kubernetes(n *yaml.Node) (k config.Kubernetes) {
	r.mapping(n, "in kubernetes", fields{
		"image":     func(n *yaml.Node) { k.Image = value(r, n, settings.ParseWord[string]) },
		"namespace": func(n *yaml.Node) { k.Namespace = value(r, n, settings.ParseWord[string]) },
		"context":   func(n *yaml.Node) { k.Context = value(r, n, settings.ParseWord[string]) },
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

package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devtask/config"
	"devtask/internal/text"
)

// A container stops when its connection ends, and keeps its disk, also over a restart of the machine.
const containerRetention = 30 * 24 * time.Hour

func (t Tools) container(runner config.Runner) engine {
	tool := "docker"
	if _, err := t.Env.Find(tool, t.Dir); err != nil {
		if _, err = t.Env.Find("podman", t.Dir); err == nil {
			tool = "podman"
		}
	}
	last := len(runner.Words) - 1
	image := runner.Words[last]
	return engine{
		keep: cmp.Or(runner.Keep, containerRetention),
		shell: func(_ context.Context, name string, _ func(string)) ([]string, error) {
			// Without --log-driver none, the engine would log a copy of everything that the worker sends.
			ours := []string{tool, "run", "--interactive", "--init", "--entrypoint", "sh", "--log-driver", "none"}
			// The container must survive a lost connection, so that a sweep can find it.
			theirs := slices.DeleteFunc(slices.Clone(runner.Words[:last]), func(word string) bool {
				return word == "--rm" || strings.HasPrefix(word, "--rm=")
			})
			return slices.Concat(ours, t.withoutProxies(tool), theirs, []string{"--name", name, image}), nil
		},
		reconnect: func(ctx context.Context, name string, _ func(string)) ([]string, error) {
			// A running container is still attached to the lost connection, so stop it first.
			// It saves on SIGTERM, or else at its next start.
			err := t.run(ctx, nil, tool, "stop", "-t", "30", name)
			if err != nil && mentions(err.Error(), "no such container") {
				err = ErrGone
			}
			return []string{tool, "start", "--attach", "--interactive", name}, err
		},
		remove: func(ctx context.Context, name string) error {
			err := t.run(ctx, nil, tool, "rm", "--force", "--volumes", name)
			if err != nil && mentions(err.Error(), "no such container", "already in progress") {
				return nil
			}
			return err
		},
		explain: func(stderr string) error {
			switch {
			case mentions(stderr, `"sh": executable file not found`, "executable file `sh` not found"):
				return newFailure("has no sh in its image "+text.Safe(image), "Choose one with sh and git")
			case mentions(stderr, "downloaded newer image"): // it lacked the image, but has pulled it
			case mentions(stderr, "unable to find image", "no such image", "image not known", "manifest unknown",
				"access denied", "access to the resource is denied", "did not resolve to an alias",
				"invalid reference"):
				return missingImage(image, stderr)
			}
			return nil
		},
	}
}

// withoutProxies are the options that keep this machine's proxies, which may hold passwords, out of a
// container. Docker has no switch for that, but leaves alone a variable that is given.
func (t Tools) withoutProxies(tool string) (options []string) {
	if tool == "podman" {
		return []string{"--http-proxy=false"}
	}
	dir := cmp.Or(t.Env.Get("DOCKER_CONFIG"), filepath.Join(t.Env.Get("HOME"), ".docker"))
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(t.Dir, dir)
	}
	var settings struct{ Proxies map[string]json.RawMessage }
	data, _ := os.ReadFile(filepath.Join(dir, "config.json"))
	_ = json.NewDecoder(bytes.NewReader(data)).Decode(&settings) // docker also ignores an invalid config
	if len(settings.Proxies) == 0 {
		return nil // so that an image keeps its own
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY"} {
		options = append(options, "--env", name+"=", "--env", strings.ToLower(name)+"=")
	}
	return options
}

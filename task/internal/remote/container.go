package remote

import (
	"context"
	"slices"

	"devtask/config"
	"devtask/internal/text"
)

func (t Tools) container(runner config.Runner) engine {
	tool, options := "docker", []string{}
	if _, err := t.Env.Find(tool, t.Dir); err != nil {
		if _, err = t.Env.Find("podman", t.Dir); err == nil {
			tool, options = "podman", []string{"--http-proxy=false"} // it would pass on our proxies
		}
	}
	image := runner.Words[len(runner.Words)-1]
	return engine{
		isTidy: true,
		shell: func(_ context.Context, name string, _ func(string)) ([]string, error) {
			ours := []string{tool, "run", "--rm", "--interactive", "--init", "--name", name, "--entrypoint", "sh"}
			// The log would get a copy of all that comes back.
			return slices.Concat(ours, []string{"--log-driver", "none"}, options, runner.Words), nil
		},
		remove: func(ctx context.Context, name string) error {
			err := t.run(ctx, nil, tool, "rm", "--force", name)
			if err != nil && mentions(err.Error(), "no such container", "already in progress") {
				return nil
			}
			return err
		},
		explain: func(said string) error {
			switch {
			case mentions(said, `"sh": executable file not found`, "executable file `sh` not found"):
				return refusal("has no sh in its image "+text.Safe(image), "Choose one with sh and git")
			case mentions(said, "downloaded newer image"): // it lacked the image, but has pulled it
			case mentions(said, "unable to find image", "no such image", "image not known", "manifest unknown",
				"access denied", "access to the resource is denied", "did not resolve to an alias",
				"invalid reference"):
				return missingImage(image, said)
			}
			return nil
		},
	}
}

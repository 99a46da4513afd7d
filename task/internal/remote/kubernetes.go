package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/internal/text"
)

// A Job's pod idles in a shell, which the far end's script ends when it exits. So the Job is over,
// and the cluster removes it, also when the near end has died.
const (
	idle    = `trap 'exit 0' TERM; echo $$ > /tmp/devtask.pid; read -r _`
	endIdle = `read -r idle < /tmp/devtask.pid && kill "$idle"`
	// longestJob ends one that nobody ever came to.
	longestJob = 7 * 24 * time.Hour
)

// object is a part of a manifest.
type object = map[string]any

func (t Tools) kubernetes(runner config.Runner) engine {
	k := runner.Kubernetes
	kubectl := func(args ...string) []string {
		argv := []string{"kubectl"}
		if k.Context != "" {
			argv = append(argv, "--context="+k.Context)
		}
		if k.Namespace != "" {
			argv = append(argv, "--namespace="+k.Namespace)
		}
		return append(argv, args...)
	}
	return engine{
		onExit: endIdle,
		shell: func(ctx context.Context, name string, progress func(string)) ([]string, error) {
			manifest, container := jobOf(k, name)
			if err := t.run(ctx, manifest, kubectl("create", "--validate=false", "--filename=-")...); err != nil {
				return nil, err
			}
			watch := kubectl("get", "pods", "--selector=job-name="+name, "--watch", "--output=json")
			pod, err := t.awaitPod(ctx, k.Image, watch, progress)
			return kubectl("exec", "--stdin", "--container="+container, pod, "--", "sh"), err
		},
		remove: func(ctx context.Context, name string) error {
			return t.run(ctx, nil, kubectl("delete", "job", name, "--ignore-not-found", "--wait=false")...)
		},
	}
}

// jobOf lays what devtask needs over the runner's own spec.
func jobOf(k config.Kubernetes, name string) (manifest []byte, container string) {
	var given object
	_ = json.Unmarshal(k.Pod, &given) // the config has checked it
	// The first process of a pod that shares them reaps what a task leaves behind.
	pod := object{
		"shareProcessNamespace":         given["hostPID"] != true,
		"automountServiceAccountToken":  false,
		"enableServiceLinks":            false,
		"terminationGracePeriodSeconds": 5,
	}
	maps.Copy(pod, given)
	containers, _ := pod["containers"].([]any)
	first := object{}
	if len(containers) > 0 {
		if own, isObject := containers[0].(object); isObject {
			first = own
		}
		containers = containers[1:]
	}
	container, _ = first["name"].(string)
	container = cmp.Or(container, "devtask")
	maps.Copy(first, object{"name": container, "image": k.Image, "stdin": true, "command": []string{"sh", "-c", idle}})
	pod["containers"] = slices.Concat([]any{first}, containers)
	pod["restartPolicy"] = "Never"
	labels := object{"app.kubernetes.io/managed-by": "devtask"}
	manifest, _ = json.Marshal(object{
		"apiVersion": "batch/v1", "kind": "Job", "metadata": object{"name": name, "labels": labels},
		"spec": object{
			"backoffLimit": 0, "ttlSecondsAfterFinished": 0, "activeDeadlineSeconds": int(longestJob.Seconds()),
			"template": object{"metadata": object{"labels": labels}, "spec": pod},
		},
	})
	return manifest, container
}

type podState struct {
	Metadata struct{ Name string }
	Status   struct {
		Phase, Message    string
		Conditions        []struct{ Status, Message string }
		ContainerStatuses []struct {
			State struct {
				Waiting, Terminated struct{ Reason, Message string }
			}
		}
	}
}

// awaitPod reads a watch until the pod runs, or never will.
func (t Tools) awaitPod(ctx context.Context, image string, watch []string, progress func(string)) (string, error) {
	ctx, stop := context.WithCancel(ctx)
	from, to := io.Pipe()
	said, ended := proc.NewTail(saidKept), make(chan struct{})
	defer func() {
		stop()
		_ = from.Close()
		<-ended
	}()
	go func() {
		defer close(ended)
		// The cluster ends a watch after a while, and the queue may be longer.
		spec := proc.Spec{Argv: watch, Dir: t.Dir, Env: t.Env, Stdout: to, Stderr: said}
		for t.Procs.Run(ctx, spec).Status == proc.Pass {
			time.Sleep(time.Second)
		}
		_ = to.Close()
	}()
	for states := json.NewDecoder(from); ; {
		var pod podState
		if states.Decode(&pod) != nil {
			return "", errors.New(cmp.Or(gist(said.String()), "kubectl stopped watching the pod"))
		}
		if isRunning, err := pod.judge(image, progress); isRunning || err != nil {
			return pod.Metadata.Name, err
		}
	}
}

func (p podState) judge(image string, progress func(string)) (isRunning bool, err error) {
	why := p.Status.Message
	for _, container := range p.Status.ContainerStatuses {
		waiting := container.State.Waiting
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
			return false, missingImage(image, cmp.Or(waiting.Message, waiting.Reason))
		case "CreateContainerConfigError", "CreateContainerError":
			return false, refusal("cannot make its container ("+gist(waiting.Message)+")", "Check its pod")
		}
		why = cmp.Or(why, container.State.Terminated.Message, container.State.Terminated.Reason)
	}
	if p.Status.Phase == "Failed" || p.Status.Phase == "Succeeded" {
		return false, refusal("has a pod that ended at once ("+gist(why)+")",
			"Its image "+text.Safe(image)+" needs sh, and a /tmp to write in")
	}
	for _, condition := range p.Status.Conditions {
		if condition.Status == "False" && condition.Message != "" {
			progress(gist(condition.Message))
		}
	}
	return p.Status.Phase == "Running", nil
}

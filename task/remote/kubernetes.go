package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/internal/text"
)

// A pod's first process only waits, and each connection is a kubectl exec. The pod ends, and the cluster
// removes the Job, also when this side has died: at once if it holds no run, and otherwise when it has
// had no connection for the runner's keep. A live connection has no limit.
const (
	podKeep = 24 * time.Hour
	// firstConnectTimeout is how long a new pod waits for its first connection.
	firstConnectTimeout = 10 * time.Minute

	idle = `trap 'exit 0' TERM
command -v sleep >/dev/null && echo $$ > /tmp/devtask.pid || exit 1
idle=0 limit=%[1]d
while [ $idle -lt $limit ]; do
	sleep %[3]d & wait $!
	idle=$((idle + %[3]d))
	for mark in /tmp/devtask.shell.*; do
		[ -e "$mark" ] && limit=%[2]d && kill -0 "${mark##*.}" 2>/dev/null && idle=0
	done
done`
	markConnection = `: > /tmp/devtask.shell.$$`
	endIfEmpty     = `set -- "$d"/repos/*/*/.git/devtask/runs/*/run.json
[ -e "$1" ] || { read -r idle < /tmp/devtask.pid && kill "$idle"; }`
)

func idleScript(keep time.Duration) string {
	tick := min(max(keep/10, time.Second), 10*time.Second)
	return fmt.Sprintf(idle, int(firstConnectTimeout.Seconds()), int((keep + tick).Seconds()), int(tick.Seconds()))
}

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
	keep := cmp.Or(runner.Keep, podKeep)
	shellIn := func(pod string) []string {
		_, container := jobOf(k, "", keep)
		return kubectl("exec", "--stdin", "--container="+container, pod, "--", "sh")
	}
	return engine{
		keep: keep, onStart: markConnection, onExit: endIfEmpty,
		shell: func(ctx context.Context, name string, progress func(string)) ([]string, error) {
			manifest, _ := jobOf(k, name, keep)
			if err := t.run(ctx, manifest, kubectl("create", "--validate=false", "--filename=-")...); err != nil {
				return nil, err
			}
			waiting, stop := context.WithCancelCause(ctx)
			var polling sync.WaitGroup
			defer polling.Wait()
			defer stop(nil)
			events := kubectl("get", "events", "--field-selector=involvedObject.name="+name, "--output=json")
			polling.Go(func() { stop(t.awaitRefusal(waiting, events, progress)) })
			watch := kubectl("get", "pods", "--selector=job-name="+name, "--watch", "--output=json")
			pod, err := t.awaitPod(waiting, k.Image, watch, progress)
			return shellIn(pod), cmp.Or(context.Cause(waiting), err)
		},
		reconnect: func(ctx context.Context, name string, _ func(string)) ([]string, error) {
			var pods struct{ Items []podState }
			err := t.query(ctx, &pods, kubectl("get", "pods", "--selector=job-name="+name, "--output=json")...)
			for _, pod := range pods.Items {
				if !pod.hasEnded() {
					return shellIn(pod.Metadata.Name), nil
				}
			}
			return nil, cmp.Or(err, ErrGone)
		},
		remove: func(ctx context.Context, name string) error {
			return t.run(ctx, nil, kubectl("delete", "job", name, "--ignore-not-found", "--wait=false")...)
		},
	}
}

// jobOf builds the Job's manifest: the runner's pod spec, with devtask's own settings on top.
func jobOf(k config.Kubernetes, name string, keep time.Duration) (manifest []byte, container string) {
	var custom object
	_ = json.Unmarshal(k.Pod, &custom) // the config has checked it
	// With a shared process namespace, the pod's first process reaps the task's orphans.
	pod := object{
		"shareProcessNamespace":         custom["hostPID"] != true,
		"automountServiceAccountToken":  false,
		"enableServiceLinks":            false,
		"terminationGracePeriodSeconds": 5,
	}
	maps.Copy(pod, custom)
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
	// Kubernetes reads $$ as $, and $(NAME) as a variable.
	command := []string{"sh", "-c", strings.ReplaceAll(idleScript(keep), "$", "$$")}
	maps.Copy(first, object{"name": container, "image": k.Image, "command": command})
	pod["containers"] = slices.Concat([]any{first}, containers)
	pod["restartPolicy"] = "Never"
	labels := object{"app.kubernetes.io/managed-by": "devtask"}
	manifest, _ = json.Marshal(object{
		"apiVersion": "batch/v1", "kind": "Job", "metadata": object{"name": name, "labels": labels},
		"spec": object{
			"backoffLimit": 0, "ttlSecondsAfterFinished": 0,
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

func (p podState) hasEnded() bool { return p.Status.Phase == "Failed" || p.Status.Phase == "Succeeded" }

// awaitRefusal polls a Job's events, the only place that shows a policy or a quota rejecting its pod. A
// quota that is merely used up means waiting, so it is reported as progress.
func (t Tools) awaitRefusal(ctx context.Context, list []string, progress func(string)) error {
	for pause := time.Second; ; pause = min(2*pause, 15*time.Second) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		var events struct {
			Items []struct{ Reason, Message string }
		}
		_ = t.query(ctx, &events, list...) // a user who may not list them can still run
		for _, event := range events.Items {
			switch {
			case event.Reason != "FailedCreate":
			case mentions(event.Message, "forbidden", "denied", "is invalid") &&
				!mentions(event.Message, "exceeded quota", "status unknown for quota"):
				return newFailure("gets no pod from its cluster ("+text.Safe(event.Message)+")",
					"Set what the cluster asks for in the runner's pod")
			default:
				progress(lastLines(event.Message))
			}
		}
	}
}

// awaitPod reads a watch until the pod is running or has failed.
func (t Tools) awaitPod(ctx context.Context, image string, watch []string, progress func(string)) (string, error) {
	ctx, stop := context.WithCancel(ctx)
	from, to := io.Pipe()
	stderr, ended := proc.NewTail(stderrKept), make(chan struct{})
	defer func() {
		stop()
		_ = from.Close()
		<-ended
	}()
	go func() {
		defer close(ended)
		// The cluster ends a watch after a while, and the queue may be longer.
		spec := proc.Spec{Argv: watch, Dir: t.Dir, Env: t.Env, Stdout: to, Stderr: stderr}
		for t.Procs.Run(ctx, spec).Status == proc.Pass {
			time.Sleep(time.Second)
		}
		_ = to.Close()
	}()
	for states := json.NewDecoder(from); ; {
		var pod podState
		if states.Decode(&pod) != nil {
			return "", errors.New(cmp.Or(lastLines(stderr.String()), "kubectl stopped watching the pod"))
		}
		if isRunning, err := pod.check(image, progress); isRunning || err != nil {
			return pod.Metadata.Name, err
		}
	}
}

func (p podState) check(image string, progress func(string)) (isRunning bool, err error) {
	why := p.Status.Message
	for _, container := range p.Status.ContainerStatuses {
		waiting := container.State.Waiting
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
			return false, missingImage(image, cmp.Or(waiting.Message, waiting.Reason))
		case "CreateContainerConfigError", "CreateContainerError":
			return false, newFailure("cannot make its container ("+lastLines(waiting.Message)+")", "Check its pod")
		}
		why = cmp.Or(why, container.State.Terminated.Message, container.State.Terminated.Reason)
	}
	if p.hasEnded() {
		return false, newFailure("has a pod that ended at once ("+lastLines(why)+")",
			"Its image "+text.Safe(image)+" needs sh, sleep, and a /tmp to write in")
	}
	for _, condition := range p.Status.Conditions {
		if condition.Status == "False" && condition.Message != "" {
			progress(lastLines(condition.Message))
		}
	}
	return p.Status.Phase == "Running", nil
}

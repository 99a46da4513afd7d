package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

// The tests named TestRunner hold for every engine. .ci/engines starts the others.
var engine = flag.String("engine", "ssh", "the engine of the runner tests: ssh, docker, slurm or kubernetes")

const (
	testImage = "localhost/devtask-test:1"
	sshd      = "/usr/sbin/sshd"
	// holdFar stops a far stage for good. It shares no disk with the test, so it has no gate.
	holdFar = "echo HOLDING; sleep 999"
)

// runnerWorld is a world with a runner named far, on which its tasks run.
type runnerWorld struct {
	*world
	// key is the runner's engine, as the config has it.
	key string
	// left is a command that prints what the engine still has of this world.
	left string
}

func newRunnerWorld(t *testing.T, tasks string) *runnerWorld {
	t.Helper()
	slow(t)
	t.Parallel()
	return makeRunnerWorld(t, *engine, tasks)
}

func makeRunnerWorld(t *testing.T, kind, tasks string) *runnerWorld {
	t.Helper()
	linuxOnly(t)
	w := &runnerWorld{world: makeWorld(t, "", ""), left: "true"}
	name := strings.ToLower(filepath.Base(w.Dir))
	for _, variable := range []string{"DOCKER_HOST", "KUBECONFIG", "SLURM_CONF"} {
		w.setenv(variable + "=" + os.Getenv(variable))
	}
	switch kind {
	case "ssh":
		needs(t, "ssh", "ssh-keygen", sshd)
		w.startSSH(t)
		w.key = "ssh: -F " + w.Path("far/ssh_config") + " box"
	case "docker":
		w.key = "container: --pull never --network none --label " + name + " " + testImage
		w.left = "docker ps --all --quiet --filter label=" + name
	case "slurm":
		w.key = fmt.Sprintf("slurm: [--job-name=%s], dir: %s", name, w.Path("far/worker"))
		w.left = "squeue --noheader --name=" + name
	case "kubernetes":
		w.sh("kubectl create namespace " + name)
		w.key = fmt.Sprintf("kubernetes: {image: %q, namespace: %s, pod: {nodeName: %s, hostNetwork: true, "+
			"containers: [{imagePullPolicy: Never}]}}", testImage, name, os.Getenv("TEST_NODE"))
		w.left = "kubectl get jobs,pods --output=name --namespace=" + name
	default:
		t.Fatalf("there is no engine %q", kind)
	}
	w.declare("", tasks)
	return w
}

// startSSH sets up a server that needs no port. The far machine has devtask installed.
func (w *runnerWorld) startSSH(t *testing.T) {
	t.Helper()
	_ = os.MkdirAll("/run/sshd", 0o755) // only a server that is root needs it
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	far := w.Path("far")
	w.Write(far+"/sshd_config", fmt.Sprintf(`HostKey %[1]s/host
AuthorizedKeysFile %[1]s/key.pub
StrictModes no
UsePAM no
PasswordAuthentication no
PermitUserRC no
SetEnv HOME=%[1]s/home SANDBOX=%[2]s GIT_CONFIG_NOSYSTEM=1 PATH=%[1]s/bin:/usr/bin:/bin
`, far, w.Dir))
	w.Write(far+"/ssh_config", fmt.Sprintf(`ProxyCommand %[2]s -i -f %[1]s/sshd_config
IdentityFile %[1]s/key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile %[1]s/known
GlobalKnownHostsFile /dev/null
StrictHostKeyChecking accept-new
KexAlgorithms curve25519-sha256
LogLevel ERROR
`, far, sshd))
	w.Sh(far, fmt.Sprintf(`mkdir home bin; ln -s %q %q bin/
		ssh-keygen -q -t ed25519 -N '' -f host; ssh-keygen -q -t ed25519 -N '' -f key`, binary, git))
}

// declare writes the config, with more keys for the runner.
func (w *runnerWorld) declare(keys, tasks string) {
	w.config(fmt.Sprintf("grace: 1s\nrunner: far\nrunners: {far: {%s, %s}}\n%s", w.key, cmp.Or(keys, "jobs: 4"), tasks))
}

// client returns the id of this world's one ssh, docker, srun or kubectl.
func (w *runnerWorld) client() int {
	w.t.Helper()
	for _, pid := range w.processes() {
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
		if slices.Contains([]string{"ssh\n", "docker\n", "srun\n", "kubectl\n"}, string(name)) {
			return pid
		}
	}
	require.FailNow(w.t, "no engine's tool runs")
	return 0
}

// cut starts a task that holds, and kills the engine's tool under it.
func (w *runnerWorld) cut(args ...string) record.Run {
	w.t.Helper()
	c := w.start(append([]string{"--json"}, args...)...).await("HOLDING")
	require.NoError(w.t, syscall.Kill(w.client(), syscall.SIGKILL))
	return c.exits(3).record()
}

// unplug makes the engine's tool fail, as when its server is down.
func (w *runnerWorld) unplug() (plugIn func()) {
	for _, tool := range []string{"ssh", "docker", "srun", "kubectl"} {
		w.Write(w.Path("bin/"+tool), "#!/bin/sh\necho no route >&2; exit 1\n")
	}
	return func() { w.Sh(w.Dir, "cd bin; rm ssh docker srun kubectl") }
}

func onlyOn(t *testing.T, engines ...string) {
	t.Helper()
	if !slices.Contains(engines, *engine) {
		t.Skip("this is not about " + *engine)
	}
}

// runnerFiles lists the runner's files that find's tests choose. It only sees a disk that is kept.
func (w *runnerWorld) runnerFiles(tests string) string {
	w.t.Helper()
	return w.Sh(w.Dir, "mkdir -p far; find far "+tests)
}

// requireNothingLeft waits for the engine, which clears up in its own time.
func (w *runnerWorld) requireNothingLeft() {
	w.t.Helper()
	require.Eventually(w.t, func() bool { return w.Sh(w.Dir, w.left) == "" }, patience, 100*time.Millisecond,
		"the engine still has something")
	w.awaitEnd()
	require.Empty(w.t, w.runnerFiles(`\( -name run.json -o -path '*/given/*' -o -path '*/leases/[a-z0-9]*' \)`))
	require.Empty(w.t, w.glob("*/.git/devtask/away/*"), "a ticket is left")
	require.Empty(w.t, w.glob("*/.git/devtask/made/*"))
	require.Empty(w.t, w.glob("*/.git/devtask/discarded/*"))
}

// call makes one that must leave nothing behind, at either end.
func (w *runnerWorld) call(code int, args ...string) *call {
	w.t.Helper()
	c := w.start(args...).exits(code)
	w.requireNothingLeft()
	return c
}

func (w *runnerWorld) run(code int, args ...string) record.Run {
	w.t.Helper()
	return w.call(code, append([]string{"--json"}, args...)...).record()
}

func (w *runnerWorld) passes(script string, flags ...string) record.Run {
	w.t.Helper()
	return w.run(0, append(append([]string{"exec"}, flags...), "--", "bash", "-ec", script)...)
}

// These tests reach into the far machine or the connection, so they are for ssh alone.

func newSSHWorld(t *testing.T, tasks string) *runnerWorld {
	t.Helper()
	t.Parallel()
	return makeRunnerWorld(t, "ssh", tasks)
}

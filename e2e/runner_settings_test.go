package e2e

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestTheUsersRunnerOutranksTheProjectsAndTheDoctorStartsOnlyThat(t *testing.T) {
	w := newWorld(t, "runners: {box: {command: [launch, theirs]}, other: {command: [launch, other]}}")
	w.Write(w.Path("bin/launch"), "#!/bin/sh\necho $1 >> \"$SANDBOX/started\"; shift; exec \"$@\"\n")
	w.Write(w.Path("home/.config/devtask/config.yaml"), "runners: {box: {command: [launch, mine]}}")
	w.script(0, "true", "--on", "box")
	w.setenv("DEVTASK_ON=other")
	w.devtask(0, "doctor").says("✓ runner box", "devtask doctor --on other")
	w.devtask(0, "doctor", "--on", "local")
	require.Equal(t, "mine\nmine\n", w.read(w.Path("started")))
	w.devtask(0, "doctor", "--on", "other").says("✓ runner other")
	require.Equal(t, "mine\nmine\nother\n", w.read(w.Path("started")))
	w.devtask(3, "doctor", "--on", "bxo").says(`there is no runner "bxo"`)
}

func TestRunnerRefusesACommandThatReadsAVariableItLacks(t *testing.T) {
	w := newRunnerWorld(t, `
tasks:
	deploy: &deploy test -n "$DRY_RUN" || echo > deployed
	fixed: {env: {DRY_RUN: ""}, run: *deploy}
	sent: {dotenv: [.env], run: *deploy}`)
	w.write(".env", "DRY_RUN=\n")
	w.setenv("DRY_RUN=1")
	refused := w.run(4, "deploy")
	require.Equal(t, record.CodeRefused, refused.Error.Code)
	require.Contains(t, refused.Error.Message, "reads DRY_RUN, which is set here and not on runner far")
	require.Nil(t, refused.Result)
	w.call(4, "exec", "--", "sh", "-c", "echo $DRY_RUN")
	require.Nil(t, w.run(0, "sent").Result)
	require.Equal(t, "A deployed", w.changes(w.run(0, "fixed")))
	w.passes(`echo "$HOME $PWD $NOWHERE"; DRY_RUN=2; echo $DRY_RUN`)
}

func TestSSHTurnsOffWhatIsForLoginsAndTakesOptionsAfterTheHost(t *testing.T) {
	needs(t, "ssh")
	w := newWorld(t, "")
	w.Write(w.Path("ssh_config"), "LocalForward 18080 localhost:80\nForwardX11 yes\nPermitLocalCommand yes\n")
	// With -G, ssh prints its settings and connects to nothing.
	w.Write(w.Path("bin/ssh"), "#!/bin/sh\n"+w.sh("command -v ssh")+
		` -G -F "$SANDBOX/ssh_config" "$@" > "$SANDBOX/used"`)
	settings := func(words string) []string {
		w.config("runners: {box: {ssh: " + words + "}}")
		w.script(3, "true", "--on", "box")
		return strings.Split(w.read(w.Path("used")), "\n")
	}
	used := settings("-l me box -p 2222")
	require.Subset(t, used, []string{"hostname box", "user me", "port 2222", "forwardx11 no", "permitlocalcommand no"})
	require.NotContains(t, strings.Join(used, "\n"), "localforward")
	require.Subset(t, settings("box -XR 15432:localhost:5432"),
		[]string{"remoteforward 15432 [localhost]:5432", "forwardx11 yes"})
	w.config("runners: {box: {ssh: box uptime}}")
	w.devtask(2, "exec", "true").says("no command", "uptime")
}

func TestRunnerGetsNoProxyOfDockers(t *testing.T) {
	onlyOn(t, "docker")
	w := newRunnerWorld(t, "")
	w.key = strings.Replace(w.key, "--pull", "--rm --env FTP_PROXY=chosen --pull", 1)
	w.declare("", "")
	w.Write(w.Path("home/.docker/config.json"), `{"proxies": {"default": {
		"httpProxy": "http://me:hunter2@proxy.invalid",
		"httpsProxy": "hunter2", "ftpProxy": "hunter2", "allProxy": "hunter2", "noProxy": "hunter2"}}}`)
	env := w.saved(w.passes("env > env"), "env")
	require.NotContains(t, env, "hunter2")
	require.Contains(t, env, "FTP_PROXY=chosen")
}

func TestRunnerTakesNoOptionsFromASlurmAllocation(t *testing.T) {
	onlyOn(t, "slurm")
	w := newRunnerWorld(t, "")
	w.setenv("SLURM_JOB_ID=999999", "SLURM_JOBID=999999", "SLURM_LABELIO=1", "SLURM_STDINMODE=none", "SLURM_NNODES=9")
	require.NotEqual(t, "999999", w.saved(w.passes(`echo "$SLURM_JOB_ID" > job`), "job"))
}

func TestRunnerSaysWhyTheClusterGivesNoPod(t *testing.T) {
	onlyOn(t, "kubernetes")
	w := newRunnerWorld(t, "")
	namespace := strings.ToLower(filepath.Base(w.Dir))
	w.sh("kubectl label namespace " + namespace + " pod-security.kubernetes.io/enforce=restricted")
	w.call(3, "exec", "true").says("gets no pod", "violates PodSecurity")

	// A quota that is used up is a queue. This cluster has no controller to fill in its status.
	w.sh("kubectl label namespace " + namespace + " pod-security.kubernetes.io/enforce-")
	w.sh("kubectl create quota q --hard pods=0 -n " + namespace + "; kubectl patch quota q --subresource status -n " +
		namespace + ` -p '{"status": {"hard": {"pods": "0"}, "used": {"pods": "0"}}}'`)
	w.declare("wait: 10s", "")
	w.call(3, "exec", "true").says("has not started within", "exceeded quota")
}

func TestRunnerMakesAJobWithNoDeadline(t *testing.T) {
	onlyOn(t, "kubernetes")
	w := newRunnerWorld(t, "tasks: {t: {timeout: none, run: '"+holdFar+"'}}")
	c := w.start("t").await("HOLDING")
	require.NotContains(t, w.sh(strings.Replace(w.left, "--output=name", "--output=json", 1)), "activeDeadlineSeconds")
	c.signal(syscall.SIGINT).exits(130)
	w.requireNothingLeft()
}

package main

import (
	"fmt"
	"path/filepath"
)

// sshServer needs no port. Its keys are made here, and its home is in the lab.
const sshServer = `
	mkdir -p "$LAB/far/home"; mkdir -p /run/sshd 2>/dev/null || true; cd "$LAB/far"
	for key in host key; do [ -e $key ] || ssh-keygen -q -t ed25519 -N '' -f $key; done
	printf '%s\n' "HostKey $PWD/host" "AuthorizedKeysFile $PWD/key.pub" 'StrictModes no' 'UsePAM no' \
		'PermitUserRC no' "SetEnv HOME=$PWD/home" > sshd_config
	printf '%s\n' "ProxyCommand /usr/sbin/sshd -i -f $PWD/sshd_config" "IdentityFile $PWD/key" \
		'IdentitiesOnly yes' 'IdentityAgent none' "UserKnownHostsFile $PWD/known" \
		'GlobalKnownHostsFile /dev/null' 'StrictHostKeyChecking accept-new' 'LogLevel ERROR' > ssh_config
	mkdir -p "$LAB/config/devtask"
	echo "runners: {box: {ssh: -F $PWD/ssh_config box, jobs: 32}}" > "$LAB/config/devtask/config.yaml"`

// runners has the rows for runs over ssh, to this same machine.
func runners() []row {
	onBox := func(l *lab, dir string, args ...string) trial {
		l.sh(l.dir, sshServer)
		call := []string{"env", "XDG_CONFIG_HOME=" + filepath.Join(l.dir, "config"), "devtask", "--on=box"}
		return l.timed(dir, append(call, args...)...)
	}
	tools := []string{"ssh", "/usr/sbin/sshd"}
	return []row{
		{"ssh, big, warm, one dirty file", needing(tools, func(l *lab) string {
			defer l.sh(l.big(), "git checkout -q .; sleep 1; git status")
			afterEdit := func(take trial) trial {
				return func() sample {
					l.sh(l.big(), "echo // >> src/os/file.go")
					return take()
				}
			}
			s := medians(l.rounds,
				afterEdit(onBox(l, l.big(), "noop", "--from", "work")),
				afterEdit(l.timed(l.big(), "devtask", "noop", "--from", "work")),
				l.timed(l.dir, "ssh", "-F", "far/ssh_config", "box", "true"))
			peer := fmt.Sprintf("the run here (%s) and `ssh HOST true` (%s)", s[1].time(), s[2].time())
			s[1].took += s[2].took
			return versus(s, peer)
		})},
		{"ssh, `--each` of 32 commits, 5 s each", needing(tools, func(l *lab) string {
			dir := l.repo("stack", `echo 'tasks: {wait: sleep 5}' > devtask.yaml; git add .; git commit -qm tasks
				for n in $(seq 32); do echo $n > n; git add n; git commit -qm $n; done; echo > last`)
			return versus(medians(l.slow(),
				onBox(l, dir, "wait", "--each", "HEAD~32..HEAD"), onBox(l, dir, "wait", "--each", "HEAD~1..HEAD")),
				"one of them")
		})},
	}
}

// Screenshot opens the dashboard in tmux, on a clone of this repository, starts the demo
// task beside some other runs, and prints the screen as SVG.
//
//	go run ./tools/screenshot > docs/screenshot.svg
package main

import (
	"fmt"
	"os"
	"os/exec"
)

const (
	columns, rows = 124, 30
	// One cell, in pixels.
	cellWidth, cellHeight = 8.43, 17
	margin                = 12
	foreground, backdrop  = "#d8dee9", "#1b1f27"
)

// The first run gives the second something to estimate its progress from.
const script = `
go build -buildvcs=false -o "$DIR/devtask" .
git clone -q . "$DIR/project"
cd "$DIR/project"
export XDG_STATE_HOME=$DIR/state LANG=C.UTF-8
git config user.name Demo; git config user.email demo@example.com
quietly() { ../devtask "$@" >/dev/null 2>&1 || true; }
quietly demo --name 'count the lines'
quietly exec --from HEAD --name 'check the links' -- false
quietly exec --from HEAD --name 'rename Lease' -- sh -c 'gofmt -w -r "Lease -> Claim" worktree'
quietly -d exec --from HEAD --name 'an agent' --interactive -- sh -c 'seq 24 > plan; printf "Go on? "; read -r _'
t() { tmux -u -f /dev/null -S "$DIR/tmux" "$@"; }
finish() {
	quietly stop 'an agent'
	t send-keys q s
	for _ in $(seq 300); do t has-session 2>/dev/null || return 0; sleep 0.1; done
	t kill-server
}
await() {
	for _ in $(seq 1500); do
		screen=$(t capture-pane -ep)
		if [[ $screen == $1 ]]; then return; fi
		sleep 0.02
	done
	printf 'the screen never matched %s:\n%s\n' "$1" "$screen" >&2
	exit 1
}
trap finish EXIT
t new -d -x "$COLUMNS" -y "$ROWS" ../devtask ';' set status off
await '*+24*waits*'
t send-keys Enter
await '* lines* lines* lines* lines* lines*'
printf '%s' "$screen"`

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "screenshot:", err)
		os.Exit(1)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "devtask-screenshot-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	cmd := exec.Command("bash", "-ec", script)
	cmd.Env = append(os.Environ(), "DIR="+dir, fmt.Sprint("COLUMNS=", columns), fmt.Sprint("ROWS=", rows))
	cmd.Stderr = os.Stderr
	screen, err := cmd.Output()
	if err != nil {
		return err
	}
	_, err = fmt.Print(svg(string(screen)))
	return err
}

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// watching is a devtask --watch.
type watching struct {
	cmd    *exec.Cmd
	output *os.File
	lines  *bufio.Reader
}

func (l *lab) watching(dir string, task ...string) watching {
	output, input, err := os.Pipe()
	check(err)
	cmd := l.command(dir, append([]string{"devtask", "--watch", "--events"}, task...)...)
	cmd.Stdout, cmd.Stderr = input, input
	check(cmd.Start())
	check(input.Close())
	return watching{cmd, output, bufio.NewReader(output)}
}

func (w watching) stop() {
	_ = w.cmd.Process.Signal(syscall.SIGINT)
	_ = w.cmd.Wait()
	_ = w.output.Close()
}

func (p project) watch(l *lab) string {
	ours, theirs := p.checkouts(l)
	w := l.watching(ours.dir, p.task...)
	defer w.stop()
	round := func(*lab) sample {
		started := time.Now()
		w.awaitPass(ours.proof())
		took := time.Since(started)
		time.Sleep(200 * time.Millisecond) // the tool must not pay for what devtask does after a verdict
		return sample{took: took}
	}
	round(l)
	s := medians(l.rounds, ours.afterEdit(l, round), theirs.afterEdit(l, theirs.tool))
	return p.beside(s)
}

// awaitPass reads events and output, up to the end of the round that printed proof.
func (w watching) awaitPass(proof string) {
	check(w.output.SetReadDeadline(time.Now().Add(time.Minute)))
	var seen strings.Builder
	for {
		line, err := w.lines.ReadString('\n')
		seen.WriteString(line)
		if err != nil {
			panic(fmt.Sprintf("no round printed %s and ended: %v\n%s", proof, err, &seen))
		}
		var event struct {
			Type   string
			Record struct{ Status string }
		}
		_ = json.Unmarshal([]byte(line), &event) // the task's own lines are no JSON
		if event.Type != "run-ended" || !strings.Contains(seen.String(), proof) {
			continue
		}
		if event.Record.Status != "pass" {
			panic("the round did not pass\n" + seen.String())
		}
		return
	}
}

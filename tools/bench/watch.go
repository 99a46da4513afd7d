package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

func (p project) watch(l *lab) string {
	ours, theirs := p.checkouts(l)
	output, input, err := os.Pipe()
	check(err)
	defer output.Close()
	cmd := l.command(ours.dir, append([]string{"devtask", "--watch", "--events"}, p.task...)...)
	cmd.Stdout, cmd.Stderr = input, input
	check(cmd.Start())
	defer func() {
		_ = cmd.Process.Signal(syscall.SIGINT)
		_ = cmd.Wait()
	}()
	check(input.Close())

	lines := bufio.NewReader(output)
	round := func(*lab) sample {
		started := time.Now()
		check(output.SetReadDeadline(started.Add(time.Minute)))
		awaitPass(lines, ours.proof())
		took := time.Since(started)
		time.Sleep(200 * time.Millisecond) // the tool must not pay for what devtask does after a verdict
		return sample{took: took}
	}
	round(l)
	s := medians(l.rounds, ours.afterEdit(l, round), theirs.afterEdit(l, theirs.tool))
	return p.beside(s)
}

// awaitPass reads events and output, up to the end of the round that printed proof.
func awaitPass(lines *bufio.Reader, proof string) {
	var seen strings.Builder
	for {
		line, err := lines.ReadString('\n')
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

package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/internal/text"
)

// Tools runs the engines' own programs.
type Tools struct {
	Procs *proc.Runner
	Env   proc.Env
	// Dir is where a relative path in a runner's words starts.
	Dir string
}

// engine is what differs between the ways to reach a far end.
type engine struct {
	// shell returns the command whose stdin and stdout are those of a sh over there. Name is
	// for what it has to make.
	shell func(ctx context.Context, name string, progress func(string)) ([]string, error)
	// remove is set where something may be left of that, and isTidy where a clean end leaves nothing.
	remove func(ctx context.Context, name string) error
	isTidy bool
	// onExit is a line for that shell.
	onExit string
	// isShared has one link carry all the runs of a call.
	isShared bool
	// keepsDisk is set where a result can wait at the far end.
	keepsDisk bool
	// explain may know the cause of a failure from what the tool has said.
	explain func(said string) error
}

// engineOf takes the node that a run was on, to go back to it.
func (t Tools) engineOf(runner config.Runner, node string) engine {
	words := runner.Words
	fixed := func(argv ...[]string) func(context.Context, string, func(string)) ([]string, error) {
		return func(context.Context, string, func(string)) ([]string, error) { return slices.Concat(argv...), nil }
	}
	switch runner.Engine {
	case config.EngineSSH:
		// ssh takes the first value of an option, so the runner's own come first.
		last := len(words) - 1
		ours := strings.Fields("-T -o BatchMode=yes -o ConnectTimeout=20 -o RemoteCommand=none --")
		ours = append(ours, words[last], "sh")
		return engine{shell: fixed([]string{"ssh"}, words[:last], ours), isShared: true, keepsDisk: true}
	case config.EngineSlurm:
		// srun would take the whole environment along. Of two values it takes the last.
		ours := strings.Fields("srun --quiet --unbuffered --job-name=devtask --ntasks=1 --export=NONE --chdir=/")
		if node != "" {
			words = append(slices.Clone(words), "--nodelist="+node)
		}
		return engine{shell: fixed(ours, words, []string{"/bin/sh"}), keepsDisk: true}
	case config.EngineContainer:
		return t.container(runner)
	case config.EngineKubernetes:
		return t.kubernetes(runner)
	default:
		return engine{shell: fixed(words, []string{"sh"}), keepsDisk: true}
	}
}

// KeepsDisk reports whether a result can wait on a runner after its connection is lost.
func KeepsDisk(runner config.Runner) bool { return Tools{}.engineOf(runner, "").keepsDisk }

func missingImage(image, said string) error {
	what := fmt.Sprintf("lacks its image %s, and could not pull it (%s)", text.Safe(image), gist(said))
	return refusal(what, "Check its name, or build or pull it first")
}

func mentions(said string, phrases ...string) bool {
	said = strings.ToLower(said)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(said, phrase) })
}

// gist is the end of what a tool has said, without its advice to read the help.
func gist(said string) string {
	lines := slices.DeleteFunc(strings.FieldsFunc(said, func(r rune) bool { return r == '\n' || r == '\r' }),
		func(line string) bool { return strings.Contains(line, "--help") || strings.TrimSpace(line) == "" })
	const kept, longest = 2, 400
	end := strings.Join(lines[max(0, len(lines)-kept):], "; ")
	return text.Safe(strings.TrimRight(end[max(0, len(end)-longest):], ". "))
}

const saidKept = 8 << 10

// run runs a command of an engine's tool that ends by itself.
func (t Tools) run(ctx context.Context, input []byte, argv ...string) error {
	said := proc.NewTail(saidKept)
	result := t.Procs.Run(ctx, proc.Spec{
		Argv: argv, Dir: t.Dir, Env: t.Env, Stdin: bytes.NewReader(input), Stderr: said,
		Timeout: time.Minute, Grace: time.Second,
	})
	switch {
	case result.Status == proc.Pass:
		return nil
	case result.Err != nil:
		return result.Err
	case result.Status == proc.Timeout:
		return fmt.Errorf("%s did not answer", argv[0])
	}
	return errors.New(gist(said.String()))
}

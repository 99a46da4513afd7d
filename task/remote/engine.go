package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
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

// launcher returns the command whose stdin and stdout are those of a sh on the runner. Name is that of
// the container or Job, for an engine that makes one.
type launcher func(ctx context.Context, name string, progress func(string)) ([]string, error)

// engine is what differs between the ways to reach a runner.
type engine struct {
	shell launcher
	// onStart and onExit are shell commands that run before and after the worker.
	onStart, onExit string
	// isShared is set if one connection carries all the runs of a call.
	isShared bool
	// hidesVariable reports whether a variable is kept from the engine's tool. It may be nil.
	hidesVariable func(name string) bool
	// explain, if set, recognises the cause of a failure in the tool's stderr.
	explain func(stderr string) error

	// The rest is set for an engine that makes a container or a Job. reconnect starts a shell in an existing
	// one, or returns ErrGone. keep is how long one may hold a result with no connection.
	reconnect launcher
	remove    func(ctx context.Context, name string) error
	keep      time.Duration
}

// ErrGone means that an engine does not have the container or pod that was asked for.
var ErrGone = errors.New("its container or pod is not there")

func fixed(argv ...[]string) launcher {
	return func(context.Context, string, func(string)) ([]string, error) { return slices.Concat(argv...), nil }
}

// engineOf returns a runner's engine. node, if set, selects the machine of an earlier run.
func (t Tools) engineOf(runner config.Runner, node string) engine {
	switch runner.Engine {
	case config.EngineSSH:
		return ssh(runner.Words)
	case config.EngineSlurm:
		return slurm(runner.Words, node)
	case config.EngineContainer:
		return t.container(runner)
	case config.EngineKubernetes:
		return t.kubernetes(runner)
	default:
		return engine{shell: fixed(runner.Words, []string{"sh"})}
	}
}

func missingImage(image, stderr string) error {
	what := fmt.Sprintf("lacks its image %s, and could not pull it (%s)", text.Safe(image), lastLines(stderr))
	return newFailure(what, "Check its name, or build or pull it first")
}

func mentions(stderr string, phrases ...string) bool {
	stderr = strings.ToLower(stderr)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(stderr, phrase) })
}

// lastLines returns the end of a tool's stderr, without its advice to read the help.
func lastLines(stderr string) string {
	lines := slices.DeleteFunc(strings.FieldsFunc(stderr, func(r rune) bool { return r == '\n' || r == '\r' }),
		func(line string) bool { return strings.Contains(line, "--help") || strings.TrimSpace(line) == "" })
	const kept, longest = 2, 400
	end := strings.Join(lines[max(0, len(lines)-kept):], "; ")
	return text.Safe(strings.TrimRight(end[max(0, len(end)-longest):], ". "))
}

const stderrKept = 8 << 10

// run runs a command of an engine's tool that ends by itself.
func (t Tools) run(ctx context.Context, input []byte, argv ...string) error {
	return t.runInto(ctx, input, nil, argv)
}

// query runs a command that prints JSON.
func (t Tools) query(ctx context.Context, answer any, argv ...string) error {
	var output bytes.Buffer
	if err := t.runInto(ctx, nil, &output, argv); err != nil {
		return err
	}
	return json.Unmarshal(output.Bytes(), answer)
}

func (t Tools) runInto(ctx context.Context, input []byte, output io.Writer, argv []string) error {
	stderr := proc.NewTail(stderrKept)
	result := t.Procs.Run(ctx, proc.Spec{
		Argv: argv, Dir: t.Dir, Env: t.Env, Stdin: bytes.NewReader(input), Stdout: output, Stderr: stderr,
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
	return errors.New(lastLines(stderr.String()))
}

// ssh turns off the options in a host's config that are meant for logins, as scp does. The first value of an
// option wins, so the runner's own come first.
func ssh(words []string) engine {
	options, host := words[:len(words)-1], words[len(words)-1]
	ours := strings.Fields(
		"-T -o BatchMode=yes -o ConnectTimeout=20 -o RemoteCommand=none -o ForwardX11=no -o PermitLocalCommand=no")
	// This option would also clear a forward that the runner itself asks for.
	isForward := regexp.MustCompile(`^-[46AaCfGgKkMNnqsTtVvXxYy]*[LRDw]|^(-o)?(?i:(local|remote|dynamic)forward)`)
	if !slices.ContainsFunc(options, isForward.MatchString) {
		ours = append(ours, "-o", "ClearAllForwardings=yes")
	}
	return engine{shell: fixed([]string{"ssh"}, options, ours, []string{"--", host, "sh"}), isShared: true}
}

func slurm(words []string, node string) engine {
	// Without --export=NONE, srun would send the whole environment. The last value of an option wins.
	ours := strings.Fields("srun --quiet --unbuffered --job-name=devtask --ntasks=1 --export=NONE --chdir=/")
	if node != "" {
		words = append(slices.Clone(words), "--nodelist="+node)
	}
	return engine{shell: fixed(ours, words, []string{"/bin/sh"}), hidesVariable: isSrunOption}
}

// isSrunOption reports whether srun reads a variable as an option, or an allocation sets it. With those,
// srun would join that allocation, or label and redirect our protocol. The variables that only say how to
// reach the cluster and where to queue are kept.
func isSrunOption(name string) bool {
	if setting, isSlurms := strings.CutPrefix(name, "SLURM_"); isSlurms {
		return !slices.Contains([]string{
			"CONF", "CONF_SERVER", "JWT", "SACK_SOCKET", "CLUSTERS",
			"ACCOUNT", "PARTITION", "QOS", "RESERVATION", "WCKEY", "CONSTRAINT", "TIMELIMIT",
		}, setting)
	}
	return strings.HasPrefix(name, "SRUN_") || strings.HasPrefix(name, "SLURMD_")
}

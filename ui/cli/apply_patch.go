package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"devtask/internal/scan"
	"devtask/preserve/apply"
	"devtask/task"
	"devtask/task/record"
	"devtask/ui/plain"
)

const patchHelp = `y  apply this
n  leave this
a  apply this and the rest of the file
d  leave this and the rest of the file
q  leave all the rest, and apply what you have chosen
?  show this help. Ctrl-C applies nothing`

// picker asks about the hunks of a result, and gathers the answers in a selection.
type picker struct {
	in      *invocation
	answers *bufio.Scanner
	chosen  apply.Selection
	hasQuit bool
}

// pick narrows a selection of files to what the user says yes to.
func (in *invocation) pick(
	ctx context.Context, e *task.Engine, run record.Run, wanted apply.Selection, files []string,
) (apply.Selection, error) {
	set, err := e.Changes(ctx, run.ID)
	if err != nil {
		return wanted, err
	}
	p := picker{in: in, answers: bufio.NewScanner(in.Stdin), chosen: wanted}
	p.chosen.Only, p.chosen.Hunks = nil, map[string][]int{}
	if set.Cut {
		in.note("This result is too large to go through, so some files may be left. For those: --only GLOB")
	}
	// The user may have reverted a full apply, so hunks are skipped only after a partial one.
	isPartly := run.Result != nil && len(run.Result.Left) > 0
	offered := scan.SetOf(files)
	set.Files = slices.DeleteFunc(set.Files, func(file record.FileChange) bool {
		return !offered[file.Path] || isPartly && file.Applied
	})
	if len(set.Files) == 0 {
		return wanted, record.CodeRefused.Errorf(
			"no hunk is left to choose there, so nothing was applied. To apply a file again, leave out --patch")
	}
	_ = printLines(in.Stderr, in.err.Bold(apply.Label+".")+" Nothing is written before the last answer.")
	for _, file := range set.Files {
		if err = p.askAbout(ctx, file, isPartly); err != nil {
			return wanted, err
		}
		if p.hasQuit {
			break
		}
	}
	if len(p.chosen.Files)+len(p.chosen.Hunks) == 0 {
		return wanted, record.CodeRefused.Errorf("nothing was chosen, so nothing was applied")
	}
	return p.chosen, nil
}

func (p *picker) askAbout(ctx context.Context, file record.FileChange, skipApplied bool) error {
	_ = printLines(p.in.Stderr, "", p.in.err.Bold(plain.FileHeading(file)))
	if !file.Divisible {
		p.show(file.Hunks...)
		if file.Cut {
			_ = printLines(p.in.Stderr, "The rest is too long to show.")
		}
		answer, err := p.ask(ctx, "Apply this file")
		if answer == 'y' || answer == 'a' {
			p.chosen.Files = append(p.chosen.Files, file.Path)
		}
		return err
	}
	// If all hunks are marked as applied and the file is still pending, the user has reverted some: offer all.
	skipApplied = skipApplied && slices.ContainsFunc(file.Hunks, func(hunk record.Hunk) bool { return !hunk.Applied })
	var answer byte
	for i, hunk := range file.Hunks {
		if skipApplied && hunk.Applied {
			continue
		}
		if answer != 'a' {
			p.show(hunk)
			var err error
			if answer, err = p.ask(ctx, fmt.Sprintf("(%d/%d) Apply this hunk", i+1, len(file.Hunks))); err != nil {
				return err
			}
		}
		switch answer {
		case 'y', 'a':
			p.chosen.Hunks[file.Path] = append(p.chosen.Hunks[file.Path], i)
		case 'd', 'q':
			return nil
		}
	}
	return nil
}

func (p *picker) show(hunks ...record.Hunk) {
	var lines []string
	for _, hunk := range hunks {
		for _, line := range append([]string{hunk.Header}, hunk.Lines...) {
			lines = append(lines, plain.DiffLine(p.in.err, line))
		}
	}
	_ = printLines(p.in.Stderr, lines...)
}

// ask repeats a question until it has an answer. The end of the input is q, as for git.
func (p *picker) ask(ctx context.Context, question string) (answer byte, err error) {
	for {
		_, _ = io.WriteString(p.in.Stderr, p.in.err.Accent(question+" [y,n,a,d,q,?]?")+" ")
		read := make(chan bool, 1)
		go func() { read <- p.answers.Scan() }()
		typed := "q"
		select {
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case more := <-read:
			if more {
				typed = strings.ToLower(strings.TrimSpace(strings.TrimPrefix(p.answers.Text(), "\ufeff")))
			}
			if !more || !isTerminal(p.in.Stdin) {
				_ = printLines(p.in.Stderr, "")
			}
		}
		if err = p.answers.Err(); err != nil {
			return 0, record.CodeUsage.Errorf("nothing was applied, because the answers cannot be read: %v", err)
		}
		if slices.Contains([]string{"y", "yes", "n", "no", "a", "d", "q", "quit"}, typed) {
			p.hasQuit = typed[0] == 'q'
			return typed[0], nil
		}
		_ = printLines(p.in.Stderr, patchHelp)
	}
}

// Screenshot opens the dashboard in tmux, on a clone of this repository, starts the demo
// task beside some other runs, and prints the screen as SVG.
//
//	go run ./tools/screenshot > docs/screenshot.svg
package main

import (
	"fmt"
	"html"
	"os"
	"os/exec"
	"regexp"
	"strings"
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
t new -d -x "$COLUMNS" -y "$ROWS" ../devtask ';' set status off
until t capture-pane -p | grep -q '+24 waits'; do sleep 0.1; done
t send-keys Enter
for _ in $(seq 500); do
	screen=$(t capture-pane -ep)
	case $screen in *" lines"*" lines"*" lines"*" lines"*" lines"*) break ;; esac
	sleep 0.02
done
quietly stop 'an agent'
t send-keys q s
while t has-session 2>/dev/null; do sleep 0.1; done
printf '%s' "$screen"`

func main() {
	err := run()
	if err != nil {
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
	if err == nil {
		_, err = fmt.Print(svg(string(screen)))
	}
	return err
}

type pen struct {
	colour               string
	bold, faint, reverse bool
}

func (p *pen) apply(codes string) {
	palette := map[string]string{"31": "#f07178", "32": "#98c379", "33": "#e5c07b", "36": "#56b6c2", "39": ""}
	for code := range strings.SplitSeq(codes, ";") {
		if colour, known := palette[code]; known {
			p.colour = colour
		}
		switch code {
		case "", "0":
			*p = pen{}
		case "1":
			p.bold = true
		case "2":
			p.faint = true
		case "7":
			p.reverse = true
		}
	}
}

func svg(screen string) string {
	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %.0f %d" `+
		`font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace" font-size="14">`+
		"\n"+`<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n",
		columns*cellWidth+2*margin, rows*cellHeight+2*margin, backdrop)
	var p pen
	token := regexp.MustCompile(`\x1b\[([0-9;]*)m| +|[^\x1b ]+`)
	for row, line := range strings.Split(screen, "\n") {
		column := 0
		for _, match := range token.FindAllStringSubmatch(line, -1) {
			if match[0][0] == '\x1b' {
				p.apply(match[1])
				continue
			}
			width := len([]rune(match[0]))
			p.draw(&b, match[0], margin+float64(column)*cellWidth, margin+row*cellHeight, float64(width)*cellWidth)
			column += width
		}
	}
	return b.String() + "</svg>\n"
}

func (p *pen) draw(b *strings.Builder, word string, x float64, y int, width float64) {
	fill, style := p.colour, ""
	if fill == "" {
		fill = foreground
	}
	if p.reverse {
		fmt.Fprintf(b, `<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>`, x, y, width+0.5, cellHeight, fill)
		fill = backdrop
	}
	if p.bold {
		style = ` font-weight="bold"`
	}
	if p.faint {
		style += ` opacity=".55"`
	}
	if word[0] != ' ' {
		fmt.Fprintf(b, `<text x="%.1f" y="%d" textLength="%.1f" fill="%s"%s>%s</text>`+"\n",
			x, y+cellHeight-4, width, fill, style, html.EscapeString(word))
	}
}

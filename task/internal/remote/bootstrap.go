package remote

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"devtask/config"
	"devtask/internal/scan"
	"devtask/internal/text"
)

// What the script calls devtask with. An older one refuses all but the last as unknown flags.
const (
	AskVersion = "--own-protocol"
	Install    = "--own-install"
	Verb       = "worker"
	// The script gives the far end its folder and its timeout in these.
	DirVariable     = "DEVTASK_WORKER_DIR"
	TimeoutVariable = "DEVTASK_WORKER_TIMEOUT"
	// Mark starts each line that is ours, among those that a login may print.
	Mark = "@devtask"
)

// script starts the far end. It is one block, so that the shell has read all of it before
// anything else reads stdin. It uses no program but git, which also stands in for mkdir, cat and
// chmod: our binary arrives as a pack with one file.
const script = `{
say() { printf '\n%%s\n' "` + Mark + ` $*"; }
%[1]s
command -v git >/dev/null 2>&1 || { say no-git; exit; }
[ -n "$HOME" ] || eval "HOME=~${SLURM_JOB_USER:-$(id -un 2>/dev/null)}"
export HOME PATH
d=%[2]s
case $d in /*) ;; *) say no-folder "$d"; exit ;; esac
b=$d/bin/%[3]s/devtask
if [ ! -x "$b" ]; then
	theirs=none
	command -v devtask >/dev/null 2>&1 && { theirs=$(devtask ` + AskVersion + ` </dev/null 2>/dev/null) || theirs=0; }
	if [ "$theirs" = %[4]d ]; then b=devtask; else
		say missing "$theirs" "$(uname -sm 2>/dev/null)"
		read -r blob || exit
		t=$d/bin/new-%[5]s
		g() { git -C "$t" -c core.autocrlf=false -c core.attributesFile=/dev/null -c core.hooksPath=/dev/null "$@"; }
		(umask 077; git init -q --template= --object-format=sha1 "$t") >&2 || { say no-folder "$d"; exit; }
		say send
		g index-pack --stdin >/dev/null && g update-index --add --cacheinfo "100755,$blob,devtask" &&
			g checkout-index -a || { say no-folder "$d"; exit; }
		"$t/devtask" ` + Install + ` "$b" </dev/null >&2 || { rm -rf "$t" 2>/dev/null; say no-start; exit; }
	fi
fi
cd /
export ` + DirVariable + `="$d" ` + TimeoutVariable + `=%[6]s
%[7]s "$b" ` + Verb + `
exit
}
`

func scriptFor(runner config.Runner, e engine, name string) string {
	dir := `${XDG_STATE_HOME:-$HOME/.local/state}/devtask-worker`
	switch rest, isInHome := strings.CutPrefix(runner.Dir, "~/"); {
	case strings.HasPrefix(runner.Dir, "/"):
		dir = text.SingleQuote(runner.Dir)
	case runner.Dir != "" || isInHome:
		dir = "$HOME/" + text.SingleQuote(rest)
	case !e.keepsDisk:
		dir = "/tmp/devtask-worker"
	}
	// The shell gives way to devtask, which then gets the engine's signals, unless it has more to do.
	onExit, run := ":", "exec"
	if e.onExit != "" {
		onExit, run = "trap "+text.SingleQuote(e.onExit)+" EXIT", ""
	}
	return fmt.Sprintf(script, onExit, dir, buildName(), Version, name, runner.Timeout, run)
}

// buildName tells this very binary from any other.
func buildName() string {
	self, _ := os.Executable() // without it, none can be sent
	stat := scan.Lstat(self)
	return fmt.Sprintf("%.6x", sha1.Sum(fmt.Append(nil, self, stat.Size, stat.MTime)))
}

// ownPack is this binary as a pack, with the id that it has there.
type ownPack struct {
	id   string
	pack []byte
}

func packSelf() (ownPack, error) {
	self, err := os.Executable()
	if err != nil {
		return ownPack{}, err
	}
	content, err := os.ReadFile(self)
	if err != nil {
		return ownPack{}, err
	}
	const blob, more = 3 << 4, 0x80
	pack := bytes.NewBufferString("PACK\x00\x00\x00\x02\x00\x00\x00\x01")
	size := len(content)
	last := byte(blob | size&0x0f)
	for size >>= 4; size > 0; size >>= 7 {
		pack.WriteByte(last | more)
		last = byte(size & 0x7f)
	}
	pack.WriteByte(last)
	packer, _ := zlib.NewWriterLevel(pack, zlib.BestSpeed) // it only refuses other levels
	_, _ = packer.Write(content)
	_ = packer.Close()
	sum := sha1.Sum(pack.Bytes())
	id := sha1.New()
	_, _ = fmt.Fprintf(id, "blob %d\x00", len(content))
	_, _ = id.Write(content)
	return ownPack{fmt.Sprintf("%x", id.Sum(nil)), append(pack.Bytes(), sum[:]...)}, nil
}

// Binary packs this binary once, for all the links that need it.
type Binary func() (ownPack, error)

// OwnBinary has read nothing yet.
func OwnBinary() Binary { return sync.OnceValues(packSelf) }

// greeting is the talk with the script.
type greeting struct {
	to     io.Writer
	from   *bufio.Reader
	binary Binary
	// theirs is the protocol of the devtask that is installed there, 0 for an older one, or none.
	theirs string
	notice string
}

// MendFolder is the advice for a far end that cannot write its folder.
const MendFolder = "Set its dir to a folder that can be made and written, and has room"

const howToInstall = "Install this version of devtask on its PATH: build it there with go install, or copy in the " +
	"binary of a release"

// run returns once the far end is ready.
func (g *greeting) run(script string) error {
	if _, err := io.WriteString(g.to, script); err != nil {
		return ErrCut
	}
	var own ownPack
	for {
		words, err := g.next()
		switch {
		case err != nil:
			return err
		case words[0] == "ready" && words[1] == strconv.Itoa(Version):
			return nil
		case words[0] == "ready":
			return g.mismatch(words[1], "")
		case words[0] == "no-git":
			return refusal("has no git", "Install git 2.39 or newer there")
		case words[0] == "no-folder":
			return refusal("cannot write "+text.Safe(strings.TrimSpace(strings.Join(words[1:], " "))), MendFolder)
		case words[0] == "no-start":
			return g.lacking("a copy of ours does not start there. It may have another processor or C library; " +
				"a build with CGO_ENABLED=0 needs none")
		case words[0] == "missing":
			g.theirs = words[1]
			if platform := strings.TrimSpace(words[2] + " " + words[3]); platform != "" && !isOurs(words[2], words[3]) {
				return g.lacking(
					fmt.Sprintf("ours is for %s/%s, and not for %s", runtime.GOOS, runtime.GOARCH, text.Safe(platform)),
				)
			}
			if own, err = g.binary(); err != nil {
				return g.lacking("ours cannot be read: " + err.Error())
			}
			if g.theirs != "none" {
				g.notice = "has another version of devtask, so it got a copy of this one"
			}
			_, _ = io.WriteString(g.to, own.id+"\n") // the next line tells of a failure
		case words[0] == "send":
			_, _ = g.to.Write(own.pack)
		}
	}
}

// next returns the words of our next line, and empty ones up to the fourth.
func (g *greeting) next() ([]string, error) {
	const mostLines = 10_000
	for range mostLines {
		line, err := g.from.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, ErrCut
		}
		if rest, isOurs := strings.CutPrefix(string(line), Mark+" "); isOurs {
			if strings.HasSuffix(rest, "\r\n") {
				return nil, refusal("is reached through a terminal, which garbles data", "Drop -t from its words")
			}
			return append(strings.Fields(rest), "", "", "", ""), nil
		}
	}
	return nil, refusal("prints without end, and starts no shell", "Check its words")
}

func (g *greeting) lacking(why string) error {
	if g.theirs != "none" {
		return g.mismatch(g.theirs, ", and "+why)
	}
	return refusal("has no devtask, and "+why, howToInstall)
}

func (g *greeting) mismatch(theirs, more string) error {
	if theirs == "0" {
		theirs = "none"
	}
	return refusal(fmt.Sprintf("has another version of devtask (its protocol is %s, and ours %d)%s",
		text.Safe(theirs), Version, more), howToInstall)
}

// isOurs compares what uname says with this build.
func isOurs(system, machine string) bool {
	machines := map[string]string{"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm"}
	return strings.EqualFold(system, runtime.GOOS) && (machine == runtime.GOARCH || machines[machine] == runtime.GOARCH)
}

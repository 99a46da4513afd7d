package remote

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"devtask/config"
	"devtask/internal/scan"
	"devtask/internal/text"
)

// The arguments that the script passes to devtask. An older devtask rejects the first two as unknown flags.
const (
	AskVersion = "--own-protocol"
	Install    = "--own-install"
	Verb       = "worker"
	// The script passes the worker's directory and timeout in these variables.
	DirVariable     = "DEVTASK_WORKER_DIR"
	TimeoutVariable = "DEVTASK_WORKER_TIMEOUT"
	// LinePrefix marks the script's lines among those that a login may print.
	LinePrefix = "@devtask"
)

// script starts the worker. It is one block, so that the shell has read all of it before anything else reads
// stdin. It uses no program but git, which also stands in for mkdir, cat and chmod: our binary arrives as a
// pack with one file. scriptFor fills in each <blank>.
const script = `{
say() { printf '\n%s\n' "` + LinePrefix + ` $*"; }
<on-start>
command -v git >/dev/null 2>&1 || { say no-git; exit; }
[ -n "$HOME" ] || eval "HOME=~${SLURM_JOB_USER:-$(id -un 2>/dev/null)}"
export HOME PATH
d=<dir>
<on-exit>
case $d in /*) ;; *) say no-folder "$d"; exit ;; esac
b=$d/bin/<build>/devtask
if [ ! -x "$b" ]; then
	theirs=none
	command -v devtask >/dev/null 2>&1 && { theirs=$(devtask ` + AskVersion + ` </dev/null 2>/dev/null) || theirs=0; }
	if [ "$theirs" = <version> ]; then b=devtask; else
		say missing "$theirs" "$(uname -sm 2>/dev/null)"
		read -r blob || exit
		t=$d/bin/new-<name>
		g() { git -C "$t" -c core.autocrlf=false -c core.attributesFile=/dev/null -c core.hooksPath=/dev/null "$@"; }
		(umask 077; git init -q --template= --object-format=sha1 "$t") >&2 || { say no-folder "$d"; exit; }
		say send
		g index-pack --stdin >/dev/null && g update-index --add --cacheinfo "100755,$blob,devtask" &&
			g checkout-index -a || { say no-folder "$d"; exit; }
		"$t/devtask" ` + Install + ` "$b" </dev/null >&2 || { rm -rf "$t" 2>/dev/null; say no-start; exit; }
	fi
fi
cd /
export ` + DirVariable + `="$d" ` + TimeoutVariable + `=<timeout>
<exec> "$b" ` + Verb + `
exit
}
`

func scriptFor(runner config.Runner, e engine, name string) string {
	dir := `${XDG_STATE_HOME:-$HOME/.local/state}/devtask-worker`
	switch {
	case strings.HasPrefix(runner.Dir, "/"):
		dir = text.SingleQuote(runner.Dir)
	case runner.Dir != "":
		dir = "$HOME/" + text.SingleQuote(strings.TrimPrefix(runner.Dir, "~/"))
	case e.remove != nil:
		dir = "/tmp/devtask-worker"
	}
	// With exec, devtask gets the engine's signals. A shell with an exit trap must stay.
	onExit, run := ":", "exec"
	if e.onExit != "" {
		onExit, run = "trap "+text.SingleQuote(e.onExit)+" EXIT", ""
	}
	return strings.NewReplacer(
		"<on-start>", e.onStart,
		"<on-exit>", onExit,
		"<dir>", dir,
		"<build>", buildName(),
		"<version>", strconv.Itoa(Version),
		"<name>", name,
		"<timeout>", runner.Timeout.String(),
		"<exec>", run,
	).Replace(script)
}

// buildName identifies this binary by its path, size and modification time.
func buildName() string {
	self, _ := os.Executable() // without it, none can be sent
	stat := scan.Lstat(self)
	return fmt.Sprintf("%.6x", sha1.Sum(fmt.Append(nil, self, stat.Size, stat.MTime)))
}

// ownPack is a git pack that holds this binary as a blob, with the blob's id.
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
	// The header of a pack of version 2 with one object. Its type and size follow, seven bits a byte.
	const blob, more = 3 << 4, 0x80
	pack := bytes.NewBufferString("PACK\x00\x00\x00\x02\x00\x00\x00\x01")
	size := len(content)
	last := byte(blob | size&0x0f)
	for size >>= 4; size > 0; size >>= 7 {
		pack.WriteByte(last | more)
		last = byte(size & 0x7f)
	}
	pack.WriteByte(last)
	packer, _ := zlib.NewWriterLevel(pack, zlib.BestSpeed) // it fails only for an invalid level
	_, _ = packer.Write(content)
	_ = packer.Close()
	sum := sha1.Sum(pack.Bytes())
	id := sha1.New()
	_, _ = fmt.Fprintf(id, "blob %d\x00", len(content))
	_, _ = id.Write(content)
	return ownPack{fmt.Sprintf("%x", id.Sum(nil)), append(pack.Bytes(), sum[:]...)}, nil
}

// Binary returns the pack of this binary, which is made once for all connections.
type Binary func() (ownPack, error)

// OwnBinary returns a Binary that reads the file on first use.
func OwnBinary() Binary { return sync.OnceValues(packSelf) }

package remote

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"

	"devtask/internal/text"
)

// handshake is the client's side of the exchange with the bootstrap script.
type handshake struct {
	to      io.Writer
	from    *bufio.Reader
	binary  Binary
	offered ownPack
	// theirs is the protocol version of the installed devtask: "0" if it has no worker, and "none" if there is
	// no devtask.
	theirs string
	notice string
}

// FixDir is the advice for a worker that cannot write its directory.
const FixDir = "Set its dir to a folder that can be made and written, and has room"

const howToInstall = "Install this version of devtask on its PATH: build it there with go install, or copy in the " +
	"binary of a release"

// run returns once the worker is ready.
func (g *handshake) run(script string) error {
	if _, err := io.WriteString(g.to, script); err != nil {
		return ErrConnectionLost
	}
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
			return newFailure("has no git", "Install git 2.39 or newer there")
		case words[0] == "no-folder":
			return newFailure("cannot write "+text.Safe(strings.TrimSpace(strings.Join(words[1:], " "))), FixDir)
		case words[0] == "no-start":
			return g.notInstalled("a copy of ours does not start there. It may have another processor or C library; " +
				"a build with CGO_ENABLED=0 needs none")
		case words[0] == "missing":
			g.theirs = words[1]
			if err = g.offer(words[2], words[3]); err != nil {
				return err
			}
		case words[0] == "send":
			_, _ = g.to.Write(g.offered.pack)
		}
	}
}

// offer sends the blob id of our binary to a runner that lacks it. system and machine are from its uname.
func (g *handshake) offer(system, machine string) (err error) {
	if platform := strings.TrimSpace(system + " " + machine); platform != "" && !matchesBuild(system, machine) {
		return g.notInstalled(
			fmt.Sprintf("ours is for %s/%s, and not for %s", runtime.GOOS, runtime.GOARCH, text.Safe(platform)))
	}
	if g.offered, err = g.binary(); err != nil {
		return g.notInstalled("ours cannot be read: " + err.Error())
	}
	if g.theirs != "none" {
		g.notice = "has another version of devtask, so it got a copy of this one"
	}
	_, _ = io.WriteString(g.to, g.offered.id+"\n") // the next read reports a failure
	return nil
}

// next returns the words of the script's next line, padded so that there are at least four.
func (g *handshake) next() ([]string, error) {
	const maxLines = 10_000
	for range maxLines {
		line, err := g.from.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, ErrConnectionLost
		}
		if rest, isMarked := strings.CutPrefix(string(line), LinePrefix+" "); isMarked {
			if strings.HasSuffix(rest, "\r\n") {
				return nil, newFailure("is reached through a terminal, which garbles data", "Drop -t from its words")
			}
			return append(strings.Fields(rest), "", "", "", ""), nil
		}
	}
	return nil, newFailure("prints without end, and starts no shell", "Check its words")
}

func (g *handshake) notInstalled(why string) error {
	if g.theirs != "none" {
		return g.mismatch(g.theirs, ", and "+why)
	}
	return newFailure("has no devtask, and "+why, howToInstall)
}

func (g *handshake) mismatch(theirs, more string) error {
	if theirs == "0" {
		theirs = "none"
	}
	return newFailure(fmt.Sprintf("has another version of devtask (its protocol is %s, and ours %d)%s",
		text.Safe(theirs), Version, more), howToInstall)
}

// matchesBuild compares what uname says with this build.
func matchesBuild(system, machine string) bool {
	machines := map[string]string{"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm"}
	return strings.EqualFold(system, runtime.GOOS) && (machine == runtime.GOARCH || machines[machine] == runtime.GOARCH)
}

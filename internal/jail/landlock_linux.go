package jail

import (
	"fmt"
	"os"

	"github.com/landlock-lsm/go-landlock/landlock"
	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// Before its third version Landlock let any file be truncated.
const minVersion = 3

// allRights are those of that version, whose highest bit is the right to truncate.
const allRights = kernel.AccessFSTruncate<<1 - 1

// Available says why this machine cannot jail, if it cannot.
func Available() error {
	version, err := kernel.LandlockGetABIVersion()
	if err != nil || version < minVersion {
		return fmt.Errorf(
			"the jail needs Landlock %d (Linux 6.2 or newer, with Landlock enabled), and this kernel offers %d",
			minVersion, max(0, version))
	}
	return nil
}

func restrict(writable []string) error {
	rules := []landlock.Rule{
		landlock.RODirs("/"),
		landlock.RWFiles(
			"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts",
		).IgnoreIfMissing(),
	}
	for _, path := range writable {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			rules = append(rules, landlock.RWFiles(path))
			continue
		}
		// A device node would be a way out.
		rights := landlock.AccessFSSet(allRights &^ (kernel.AccessFSMakeChar | kernel.AccessFSMakeBlock))
		rules = append(rules, landlock.PathAccess(rights, path))
	}
	return landlock.V3.RestrictPaths(rules...)
}

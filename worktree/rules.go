package worktree

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// CheckoutRules digests all that decides the bytes of a checkout, but the commit.
func (s Spec) CheckoutRules() string { return s.rules("") }

func (s Spec) rules(more string) string {
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, s.Config.CheckoutRules()+s.Repo.Client().CheckoutVariables()+more)
	for _, file := range []string{filepath.Join(s.Repo.Common, "info", "attributes"), s.GlobalAttributes} {
		digest, _ := disk.Digest(file)
		_, _ = fmt.Fprintln(sum, digest)
	}
	if digest, err := disk.Digest("/etc/gitattributes"); err == nil {
		_, _ = fmt.Fprintln(sum, digest)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// rules adds what decides the files' modes and their owner.
func (t *Tree) rules() string {
	probe := t.slot.path(".umask")
	_ = os.Mkdir(probe, 0o777)
	mode := scan.Lstat(probe).Mode
	_ = os.Remove(probe)
	return t.spec.rules(fmt.Sprintf(" %d %d", mode, os.Getuid()) + t.spec.Above.path() + t.spec.mirrorRules())
}

// mirrorRules is what decides which files a mirror can have.
func (s Spec) mirrorRules() string {
	if s.Mirror == nil {
		return ""
	}
	return fmt.Sprintln(s.Mirror.Limit)
}

// ignoreRules stands for the files of a checkout's manifest that say what is ignored, and those outside it.
func (s Spec) ignoreRules(originals *scan.Node) string {
	sum := sha256.New()
	for _, file := range []string{filepath.Join(s.Repo.Common, "info", "exclude"), s.GlobalIgnores} {
		_, _ = fmt.Fprintln(sum, scan.Lstat(disk.Resolve(file)))
	}
	for _, file := range originals.Select(func(n *scan.Node) bool { return n.Name == ".gitignore" }) {
		_, _ = fmt.Fprintln(sum, file, originals.Find(file).Stat)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

package remote

import (
	"regexp"
	"slices"
	"strings"
)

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

package forge

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/text"
)

const (
	publicHost = "github.com"
	// aliasTimeout bounds `ssh -G`, which only reads its config.
	aliasTimeout = 5 * time.Second
)

// repository is a repository on a forge. The zero value is a local one.
type repository struct{ host, owner, name string }

func (r repository) String() string { return r.host + "/" + r.owner + "/" + r.name }

func (r repository) is(other repository) bool { return strings.EqualFold(r.String(), other.String()) }

// parseURL reads a URL as git does. The owner is empty unless the path has two parts.
func parseURL(address string) (repo repository, overSSH bool) {
	var host, path string
	if strings.Contains(address, "://") {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Scheme == "file" {
			return repository{}, false
		}
		host = parsed.Hostname()
		path = parsed.Path
		overSSH = strings.Contains(parsed.Scheme, "ssh")
	} else {
		login, rest, found := strings.Cut(address, ":")
		if !found || strings.Contains(login, "/") || strings.HasPrefix(rest, ":") {
			return repository{}, false
		}
		host = login[strings.LastIndexByte(login, '@')+1:]
		path = rest
		overSSH = true
	}
	repo.host = host
	if parts := strings.Split(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), "/"); len(parts) == 2 {
		repo.owner, repo.name = parts[0], parts[1]
	}
	return repo, overSSH
}

// parseName reads [HOST/]OWNER/NAME or a URL, as gh's settings have them.
func parseName(name, defaultHost string) repository {
	if strings.Count(name, "/") == 1 && !strings.Contains(name, ":") {
		name = defaultHost + "/" + name
	}
	if !strings.Contains(name, ":") {
		name = "https://" + name
	}
	repo, _ := parseURL(name)
	repo.host = webHost(repo.host)
	return repo
}

// webHost is the name under which gh knows a host.
func webHost(host string) string {
	host = strings.ToLower(host)
	if host == "ssh."+publicHost || host == "www."+publicHost {
		return publicHost
	}
	return host
}

// siblingURL is the URL of other, reached in the way that address reaches repo.
func siblingURL(address string, repo, other repository) string {
	path := repo.owner + "/" + repo.name
	at := strings.LastIndex(address, path)
	if at < 0 {
		return "https://" + other.String() + ".git"
	}
	return address[:at] + other.owner + "/" + other.name + address[at+len(path):]
}

// locate finds the repository behind a URL. A rewritten URL may lead to a mirror,
// and then the one that the user wrote says which repository that stands for.
func (c Clone) locate(ctx context.Context, rewritten, written string) repository {
	repo := c.resolve(ctx, rewritten)
	if c.onGitHub(repo) || written == rewritten {
		return repo
	}
	if original := c.resolve(ctx, written); c.onGitHub(original) {
		return original
	}
	return repo
}

func (c Clone) resolve(ctx context.Context, address string) repository {
	repo, overSSH := parseURL(address)
	alias := repo.host
	repo.host = webHost(alias)
	if overSSH && !c.onGitHub(repo) && !strings.HasPrefix(alias, "-") {
		repo.host = webHost(cmp.Or(c.hostBehind(ctx, alias), alias))
	}
	return repo
}

// hostBehind asks the ssh that git uses, and then the one that gh asks, what an
// alias stands for.
func (c Clone) hostBehind(ctx context.Context, alias string) string {
	commands := []string{"ssh"}
	if own := cmp.Or(c.Env.Get("GIT_SSH_COMMAND"), c.Config["core.sshcommand"]); own != "" {
		commands = []string{own, "ssh"}
	} else if program := c.Env.Get("GIT_SSH"); program != "" {
		commands = []string{text.Quote(program), "ssh"}
	}
	for _, command := range commands {
		settings := proc.NewTail(64 << 10)
		c.Procs.Run(ctx, proc.Spec{
			Argv: []string{"sh", "-c", command + ` -G "$1"`, "ssh", alias},
			Dir:  c.dir(), Env: git.Scrub(c.Env), Stdout: settings, Timeout: aliasTimeout,
		})
		for line := range strings.Lines(settings.String()) {
			if host, found := strings.CutPrefix(line, "hostname "); found {
				return strings.TrimSpace(host)
			}
		}
	}
	return ""
}

// onGitHub goes by what gh has been told, and asks no server: gh would send its
// token to whichever host it is aimed at.
func (c Clone) onGitHub(repo repository) bool {
	if repo.owner == "" || repo.host == "" {
		return false
	}
	hostedByGitHub := repo.host == publicHost || strings.HasSuffix(repo.host, ".ghe.com")
	if hostedByGitHub || repo.host == webHost(c.Env.Get("GH_HOST")) {
		return true
	}
	dir := cmp.Or(c.Env.Get("GH_CONFIG_DIR"), filepath.Join(c.Env.ConfigHome(), "gh"))
	content, _ := os.ReadFile(filepath.Join(dir, "hosts.yml"))
	var hosts map[string]struct{}
	_ = yaml.Unmarshal(content, &hosts) // without that file gh is logged in nowhere
	_, loggedIn := hosts[repo.host]
	return loggedIn
}

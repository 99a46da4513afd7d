package deps

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

func TestMiseTrustsInAWorktreeWhatItTrustsInTheCheckout(t *testing.T) {
	const prepare = `mkdir -p checkout/sub/.mise state/trusted-configs state/ignored-configs config
		touch checkout/mise.toml checkout/mise.ci.toml checkout/sub/.mise/config.toml; cp -R checkout tree
		trust() { ln -s "$PWD/$1" state/trusted-configs/a; }
		settings() { printf '[settings]\n%s\n' "$1" > config/config.toml; }
		paranoid() { settings 'paranoid = true'; }
		hash() { echo e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855 > state/trusted-configs/a.hash; }
	`
	const top, sub = "tree/mise.ci.toml:tree/mise.toml", "tree/sub/.mise/config.toml"
	for script, want := range map[string]string{
		"true":               "",
		"trust config":       "",
		"trust checkout":     top,
		"trust checkout/sub": sub,
		"trust checkout; touch state/trusted-configs/a.monorepo":                 top + ":" + sub,
		`trust checkout; ln -s "$PWD/checkout" state/ignored-configs/a`:          "",
		`trust checkout; settings 'ignored_config_paths = ["~/checkout"]'`:       "",
		`settings 'trusted_config_paths = ["~/checkout/sub"]'`:                   "checkout/sub:" + sub,
		"paranoid; trust checkout":                                               "",
		"paranoid; trust checkout/mise.toml; hash":                               "tree/mise.toml",
		"paranoid; trust checkout/mise.toml; hash; echo '# new' >tree/mise.toml": "",
	} {
		home := disk.Resolve(t.TempDir())
		cmd := exec.Command("sh", "-ec", prepare+script)
		cmd.Dir = home
		require.NoError(t, cmd.Run())
		adapted, err := miseAdapt(Worktree{
			Checkout: home + "/checkout", Tree: home + "/tree", Dirs: []string{"."},
			DirsWith: func(string) []string { return []string{"sub/.mise"} },
			Env: proc.Env{
				"HOME=" + home, "MISE_STATE_DIR=" + home + "/state", "MISE_CONFIG_DIR=" + home + "/config",
				"MISE_SYSTEM_CONFIG_DIR=" + home + "/none",
			},
		})
		require.NoError(t, err)
		require.Equal(t, want, strings.ReplaceAll(proc.Env(adapted.Variables).Get(miseTrusted), home+"/", ""), script)
	}
}

package inputs

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/proc"
)

func TestWhichVariablesChangeTheEnvironmentDigest(t *testing.T) {
	env := proc.Env{"A=1", "PATH=/bin"}
	for variable, changes := range map[string]struct{ local, remote bool }{
		"CC=clang":         {true, true},
		"A=2":              {true, true},
		"DEVTASK_OTHER=1":  {true, true},
		"HOSTNAME=pod-1":   {true, false},
		"SLURM_JOB_ID=7":   {true, false},
		"TMUX_PANE=%1":     {},
		"VSCODE_PID=1":     {},
		"DEVTASK_RUN_ID=x": {},
		"DEVTASK_JOBS=2":   {},
	} {
		other := env.With(variable)
		require.Equal(t, changes.local, environmentDigest(env, false) != environmentDigest(other, false), variable)
		require.Equal(t, changes.remote, environmentDigest(env, true) != environmentDigest(other, true), variable)
	}
	require.Equal(t, environmentDigest(env, false), environmentDigest(proc.Env{env[1], env[0]}, false))
}

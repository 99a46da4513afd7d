package config

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/internal/proc"
)

func TestEverySettingIsAFlagAVariableAndAKeyAlike(t *testing.T) {
	samples := map[string]string{
		"BASE": "v1", "BRANCH": "dev", "NAME": "fork", "MODE": "strict", "SIZE": "1MiB", "TIME": "7s", "N": "977",
		"DIR": "/somewhere", "RANGE": "a..b", "GLOB": "x", "PATTERN": "b/{id}", "RUNNER": "box", "": "On",
	}
	empty, err := load(t, "")
	require.NoError(t, err)
	for _, o := range Options() {
		if o.Flag == "" {
			continue
		}
		value := samples[o.Value]
		byFlag, err := NewOverrides(map[string]string{o.Flag: value}, nil, "/")
		require.NoError(t, err)
		byVariable, err := NewOverrides(nil, []string{o.Variable() + "=" + value}, "/")
		require.NoError(t, err)
		want := empty.Settings(Task{}, byFlag)
		require.NotEqual(t, want, empty.Settings(Task{}, Overrides{}), "--%s changes nothing", o.Flag)
		want.Parallel = want.Parallel && o.Flag != "jobs" // only the flag implies that
		require.Equal(t, want, empty.Settings(Task{}, byVariable), o.Flag)
		if o.reach != noFile {
			want.TimeoutForced = false
			if o.negated {
				value = "NO"
			}
			p, err := load(t, o.key+": "+value)
			require.NoError(t, err)
			require.Equal(t, want, p.Settings(Task{}, Overrides{}), o.key)
		}
	}
}

func TestTheStrongestSourceOfASettingWins(t *testing.T) {
	t.Setenv("DEVTASK_JOBS", "99") // the process's own environment is no source
	for _, tc := range []struct {
		user, top, task, variable, flag string
		want                            int
	}{
		{want: runtime.NumCPU()},
		{user: "11", want: 11},
		{user: "11", top: "12", want: 12},
		{user: "11", top: "12", task: "13", want: 13},
		{top: "12", task: "13", variable: " 14 ", want: 14},
		{task: "13", variable: " ", want: 13},
		{task: "13", variable: "14", flag: "15", want: 15},
		{variable: "many", flag: "15", want: 15},
	} {
		dir := t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(dir, "devtask"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "devtask", "config.yaml"), []byte("jobs: "+tc.user), 0o600))
		content := fmt.Sprintf("jobs: %s\ntasks: {t: {run: x, jobs: %s}}", tc.top, tc.task)
		require.NoError(t, os.WriteFile(filepath.Join(dir, FileName), []byte(content), 0o600))
		env := proc.Env{"XDG_CONFIG_HOME=" + dir, "DEVTASK_JOBS=" + tc.variable}
		flags := map[string]string{}
		if tc.flag != "" {
			flags["jobs"] = tc.flag
		}

		p, err := Load(Search{Dir: dir, Root: dir, Env: env})
		require.NoError(t, err)
		o, err := NewOverrides(flags, env, dir)
		require.NoError(t, err)
		require.Equal(t, tc.want, p.Settings(p.Tasks[0], o).Jobs, "%+v", tc)
	}
}

func TestAskingForAWorktreeOutranksTheVariablesForInPlace(t *testing.T) {
	isolates := func(o Overrides) bool { return new(Project).Settings(Task{}, o).Isolate }
	for _, variable := range []string{"DEVTASK_IN_PLACE=1", "DEVTASK_NO_WORKTREE_ISOLATION=1"} {
		o, err := NewOverrides(nil, proc.Env{variable}, "/")
		require.NoError(t, err)
		require.False(t, isolates(o), variable)
		require.True(t, isolates(o.Isolated()), variable)
		for _, flag := range []string{"in-place", "no-worktree-isolation"} {
			o, err = NewOverrides(map[string]string{flag: "false"}, proc.Env{variable}, "/")
			require.NoError(t, err)
			require.True(t, isolates(o), "%s --%s=false", variable, flag)
		}
	}
}

func TestEitherFlagForInPlaceCanAskForAWorktree(t *testing.T) {
	for _, flag := range []string{"in-place", "no-worktree-isolation"} {
		o, err := NewOverrides(map[string]string{flag: "false"}, nil, "/")
		require.NoError(t, err)
		require.True(t, new(Project).Settings(Task{settings: layer{"isolate": "false"}}, o).Isolate, flag)
	}
}

func TestABadOverrideIsNamed(t *testing.T) {
	_, err := NewOverrides(map[string]string{"from": ""}, proc.Env{"DEVTASK_FROM=work"}, "/")
	require.ErrorContains(t, err, `--from: "" is not a name`)
	_, err = NewOverrides(nil, proc.Env{"DEVTASK_NO_AUTO_COMMIT=maybe"}, "/")
	require.ErrorContains(t, err, `DEVTASK_NO_AUTO_COMMIT: "maybe" is not a boolean`)
}

func TestAProjectThatWasNotLoadedHasTheDefaults(t *testing.T) {
	s := new(Project).Settings(Task{}, Overrides{}.WithFrom(FromStaged))
	require.True(t, s.Isolate)
	require.Equal(t, time.Hour, s.Timeout)
	require.Equal(t, FromStaged, s.From)
}

func BenchmarkSettings(b *testing.B) {
	p := new(Project)
	o, err := NewOverrides(map[string]string{"jobs": "2"}, nil, "/")
	require.NoError(b, err)
	for b.Loop() {
		p.Settings(Task{}, o)
	}
}

func TestADeclaredCheckRunsOnTheUsersWork(t *testing.T) {
	for _, tc := range []struct {
		config string
		flags  map[string]string
		want   From
	}{
		{config: "tasks: {test: x}", want: FromWork},
		{config: "tasks: {'test:unit': x}", want: FromWork},
		{config: "tasks: {ci-Lint: x}", want: FromWork},
		{config: "tasks: {unit: {run: x, aliases: [vet]}}", want: FromWork},
		{config: "target: dev\ntasks: {typecheck: x}", want: FromWork},
		{config: "tasks: {latest: x}", want: FromUpstream},
		{config: "tasks: {checkout: x}", want: FromUpstream},
		{config: "from: upstream\ntasks: {test: x}", want: FromUpstream},
		{config: "tasks: {test: {run: x, from: HEAD}}", want: "HEAD"},
		{config: "tasks: {test: {run: x, target: dev}}", want: FromUpstream},
		{config: "tasks: {test: {run: x, repo: ../other}}", want: FromUpstream},
		{config: "tasks: {test: x}", flags: map[string]string{"target": "dev"}, want: FromUpstream},
		{config: "tasks: {test: x}", flags: map[string]string{"from": "upstream"}, want: FromUpstream},
	} {
		p, err := load(t, tc.config)
		require.NoError(t, err)
		overrides, err := NewOverrides(tc.flags, nil, "/")
		require.NoError(t, err)
		require.Equal(t, tc.want, p.Settings(p.Tasks[0], overrides).From, tc.config, tc.flags)
	}
	require.False(t, Task{Name: "./test:seed"}.isCheck())
}

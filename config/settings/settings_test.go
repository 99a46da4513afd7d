package settings_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/config"
	"devtask/config/catalog"
	"devtask/config/configtest"
	"devtask/config/settings"
	"devtask/internal/proc"
)

func TestEverySettingIsAFlagAVariableAndAKeyAlike(t *testing.T) {
	samples := map[string]string{
		"BASE": "v1", "BRANCH": "dev", "NAME": "fork", "MODE": "strict", "SIZE": "1MiB", "TIME": "7s", "N": "977",
		"DIR": "/somewhere", "RANGE": "a..b", "GLOB": "x", "PATTERN": "b/{id}", "RUNNER": "box", "": "On",
	}
	empty, err := configtest.LoadYAML(t, "")
	require.NoError(t, err)
	for _, o := range settings.Table {
		if o.Flag == "" || o.Variable() == "" {
			continue
		}
		value := samples[o.Value]
		byFlag, err := settings.OfCall(map[string]string{o.Flag: value}, nil, "/")
		require.NoError(t, err)
		byVariable, err := settings.OfCall(nil, []string{o.Variable() + "=" + value}, "/")
		require.NoError(t, err)
		want := settings.For(empty.Project, config.Task{}, byFlag)
		require.NotEqual(t, want, settings.For(empty.Project, config.Task{}, nil), "--%s changes nothing", o.Flag)
		want.Parallel = want.Parallel && o.Flag != "jobs" // only the flag implies that
		require.Equal(t, want, settings.For(empty.Project, config.Task{}, byVariable), o.Flag)
		if o.Level != settings.NotInFiles {
			want.TimeoutForced = false
			if strings.HasPrefix(o.Flag, "no-") {
				value = "NO"
			}
			p, err := configtest.LoadYAML(t, o.Key+": "+value)
			require.NoError(t, err)
			require.Equal(t, want, settings.For(p.Project, config.Task{}, nil), o.Key)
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
		require.NoError(t, os.WriteFile(filepath.Join(dir, config.FileName), []byte(content), 0o600))
		env := proc.Env{"XDG_CONFIG_HOME=" + dir, "DEVTASK_JOBS=" + tc.variable}
		flags := map[string]string{}
		if tc.flag != "" {
			flags["jobs"] = tc.flag
		}

		p, err := catalog.Load(catalog.Search{Dir: dir, Root: dir, Env: env})
		require.NoError(t, err)
		o, err := settings.OfCall(flags, env, dir)
		require.NoError(t, err)
		require.Equal(t, tc.want, settings.For(p.Project, p.Tasks[0], o).Jobs, "%+v", tc)
	}
}

func TestAskingForAWorktreeOutranksTheVariablesForInPlace(t *testing.T) {
	isolates := func(o settings.Layer) bool { return settings.For(new(config.Project), config.Task{}, o).Isolate }
	for _, variable := range []string{"DEVTASK_IN_PLACE=1", "DEVTASK_NO_WORKTREE_ISOLATION=1"} {
		o, err := settings.OfCall(nil, proc.Env{variable}, "/")
		require.NoError(t, err)
		require.False(t, isolates(o), variable)
		require.True(t, isolates(o.Isolated()), variable)
		for _, flag := range []string{"in-place", "no-worktree-isolation"} {
			o, err = settings.OfCall(map[string]string{flag: "false"}, proc.Env{variable}, "/")
			require.NoError(t, err)
			require.True(t, isolates(o), "%s --%s=false", variable, flag)
		}
	}
}

func TestEitherFlagForInPlaceCanAskForAWorktree(t *testing.T) {
	for _, flag := range []string{"in-place", "no-worktree-isolation"} {
		o, err := settings.OfCall(map[string]string{flag: "false"}, nil, "/")
		require.NoError(t, err)
		inPlace := config.Task{Settings: settings.Layer{"isolate": "false"}}
		require.True(t, settings.For(new(config.Project), inPlace, o).Isolate, flag)
	}
}

func TestABadOverrideIsNamed(t *testing.T) {
	_, err := settings.OfCall(map[string]string{"from": ""}, proc.Env{"DEVTASK_FROM=work"}, "/")
	require.ErrorContains(t, err, `--from: "" is not a name`)
	_, err = settings.OfCall(nil, proc.Env{"DEVTASK_NO_AUTO_COMMIT=maybe"}, "/")
	require.ErrorContains(t, err, `DEVTASK_NO_AUTO_COMMIT: "maybe" is not a boolean`)
}

func BenchmarkSettings(b *testing.B) {
	p := new(config.Project)
	o, err := settings.OfCall(map[string]string{"jobs": "2"}, nil, "/")
	require.NoError(b, err)
	for b.Loop() {
		settings.For(p, config.Task{}, o)
	}
}

func TestADeclaredCheckRunsOnTheUsersWork(t *testing.T) {
	for _, tc := range []struct {
		config string
		flags  map[string]string
		want   config.From
	}{
		{config: "tasks: {test: x}", want: config.FromWork},
		{config: "tasks: {'test:unit': x}", want: config.FromWork},
		{config: "tasks: {ci-Lint: x}", want: config.FromWork},
		{config: "tasks: {unit: {run: x, aliases: [vet]}}", want: config.FromWork},
		{config: "target: dev\ntasks: {typecheck: x}", want: config.FromWork},
		{config: "tasks: {latest: x}", want: config.FromUpstream},
		{config: "tasks: {checkout: x}", want: config.FromUpstream},
		{config: "from: upstream\ntasks: {test: x}", want: config.FromUpstream},
		{config: "tasks: {test: {run: x, from: HEAD}}", want: "HEAD"},
		{config: "tasks: {test: {run: x, target: dev}}", want: config.FromUpstream},
		{config: "tasks: {test: {run: x, repo: ../other}}", want: config.FromUpstream},
		{config: "tasks: {test: x}", flags: map[string]string{"target": "dev"}, want: config.FromUpstream},
		{config: "tasks: {test: x}", flags: map[string]string{"from": "upstream"}, want: config.FromUpstream},
	} {
		p, err := configtest.LoadYAML(t, tc.config)
		require.NoError(t, err)
		overrides, err := settings.OfCall(tc.flags, nil, "/")
		require.NoError(t, err)
		require.Equal(t, tc.want, settings.For(p.Project, p.Tasks[0], overrides).From, tc.config, tc.flags)
	}
	require.Equal(t, config.FromUpstream, settings.For(new(config.Project), config.Task{Name: "./test:seed"}, nil).From)
}

func TestContradictingFlagsAndVariables(t *testing.T) {
	type flags = map[string]string
	for _, tc := range []struct {
		flags    flags
		variable string
		// want is the base, mirror, isolate, serial and parallel, or else a part of the error.
		want string
	}{
		{flags{"mirror": "true"}, "", "work on true false false"},
		{flags{"mirror": "true"}, "DEVTASK_FROM=HEAD", "work on true false false"},
		{flags{"mirror": "true"}, "DEVTASK_NO_MIRROR=1", "work on true false false"},
		{flags{"from": "HEAD"}, "DEVTASK_MIRROR=1", "HEAD open true false false"},
		{flags{"no-mirror": "true"}, "DEVTASK_MIRROR=1", "upstream off true false false"},
		{flags{"mirror": "true", "from": "HEAD"}, "", "does not go with --from"},
		{flags{"parallel": "true"}, "DEVTASK_SERIAL=1", "upstream open true false true"},
		{flags{"jobs": "2"}, "", "upstream open true false true"},
		{flags{"parallel": "true", "serial": "true"}, "", "drop one of the two"},
		{flags{"after": "k3"}, "DEVTASK_IN_PLACE=1", "upstream open true false false"},
		{flags{"after": "k3", "watch": "true"}, "", "does not go with --watch"},
		{flags{"after": " "}, "", "--after: name a run"},
		{nil, "DEVTASK_INTERACTIVE=maybe", "upstream open true false false"},
	} {
		call, err := settings.OfCall(tc.flags, proc.Env{tc.variable}, "/")
		if err != nil {
			require.ErrorContains(t, err, tc.want)
			continue
		}
		s := settings.For(new(config.Project), config.Task{}, call)
		mirror := map[config.Choice]string{config.Auto: "open", config.On: "on", config.Off: "off"}[s.Mirror]
		got := fmt.Sprintf("%s %s %t %t %t", s.From, mirror, s.Isolate, s.Serial, s.Parallel)
		require.Equal(t, tc.want, got, "%v %s", tc.flags, tc.variable)
		require.Equal(t, s.Mirror, call.Mirror())
	}
}

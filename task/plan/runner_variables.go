package plan

import (
	"slices"
	"strings"

	"devtask/config"
	"devtask/config/shell"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// CheckVariables refuses a run on a runner if one of its commands reads a variable that has a value here,
// is not sent, and is not among those that have one there.
func (p Plan) CheckVariables(proj *project.Project, there []string) error {
	// A runner's shell sets these itself.
	there = slices.Concat(there, strings.Fields(
		"HOME PATH PWD OLDPWD SHLVL _ IFS HOSTNAME HOSTTYPE MACHTYPE OSTYPE UID EUID PPID RANDOM SECONDS LINENO"))
	stages := p.Stages()
	for _, setup := range p.Setups() {
		stages = append(stages, setup.Stage)
	}
	for _, key := range p.Memo.Key {
		stages = append(stages, p.Provided.Command(config.Stage{Run: key}))
	}
	var missing []string
	for _, stage := range stages {
		sent := slices.Concat(p.Provided.Dotenv, p.Provided.StageDotenv[stage.Name], stage.Env)
		for _, name := range shell.Variables(stage) {
			_, isSent := sent.Lookup(name)
			isGivenAnew := proj.Caller != nil && strings.HasPrefix(name, "DEVTASK_")
			if proj.Env.Get(name) != "" && !isSent && !isGivenAnew && !slices.Contains(there, name) {
				missing = append(missing, name)
			}
		}
	}
	if len(missing) == 0 {
		return nil
	}
	slices.Sort(missing)
	return record.CodeRefused.Errorf("%s reads %s, which is set here and not on runner %s, so nothing was run. "+
		"To send your value, list a dotenv file that has the line %s=; to choose one, set it in env. "+
		"Or use --on local",
		text.Safe(p.Task), text.List(slices.Compact(missing)), p.Runner.Name, missing[0])
}

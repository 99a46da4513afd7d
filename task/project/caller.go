package project

import (
	"encoding/json"
	"path/filepath"

	"devtask/config"
	"devtask/internal/disk"
)

const callerVariable = "DEVTASK_PARENT"

// Caller is what a stage passes on to a devtask that it calls.
type Caller struct {
	// Root is the worktree, and Dir the equivalent of Project in it.
	Root, Dir       string
	Project, Config string
	Checkout, Home  string
	Depth           int
	Jail            bool `json:"Jailed"`
	// Guards are those in force for the stage.
	Guards config.Guards
	// IsOnPullRequest is set if Root has the code of one.
	IsOnPullRequest bool `json:",omitempty"`
}

// Variable is the NAME=value pair that passes it on.
func (c Caller) Variable() string {
	data, _ := json.Marshal(c)
	return callerVariable + "=" + string(data)
}

func (proj *Project) findCaller() *Caller {
	var c Caller
	if json.Unmarshal([]byte(proj.Env.Get(callerVariable)), &c) != nil || c.Root == "" {
		return nil
	}
	if proj.Repo != nil && proj.Repo.Root != c.Root && disk.Same(proj.Repo.Root, c.Root) {
		subdir, _ := filepath.Rel(c.Root, c.Dir)
		c.Root = proj.Repo.Root
		c.Dir = filepath.Join(c.Root, subdir)
	}
	if !disk.Within(c.Root, proj.Dir) {
		return nil
	}
	if proj.Repo != nil && proj.Repo.Root != c.Root && disk.Within(c.Root, proj.Repo.Root) {
		return nil // another repository, which the task made
	}
	return &c
}

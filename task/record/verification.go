package record

import (
	"strings"

	"devtask/internal/git"
)

// Verification binds a run to the tree that it checked and the plan it followed.
type Verification struct {
	Candidate string `json:"candidate"`
	// Of is the run whose result was the candidate.
	Of           ID         `json:"of,omitempty"`
	Tree         git.Tree   `json:"tree"`
	Target       string     `json:"target"`
	TargetCommit git.Commit `json:"targetCommit"`
	// Merged is set when the tree is the candidate merged with the target.
	Merged bool `json:"merged,omitempty"`
	// Promotable is set when a pass leaves only `devtask promote` to be done.
	Promotable bool `json:"promotable,omitempty"`
	// Plan is a digest of the checks.
	Plan   string  `json:"plan"`
	Checks []Check `json:"checks"`
}

// Check is one entry of a verification's plan.
type Check struct {
	Name   string   `json:"name"`
	Kind   Category `json:"kind"`
	Reason string   `json:"reason"`
	Paths  int      `json:"paths"`
	Waived bool     `json:"waived,omitempty"`
}

// Covers reports whether a stage is one of those that carry the check out.
func (c Check) Covers(stage string) bool {
	return stage == c.Name || strings.HasPrefix(stage, c.Name+"/")
}

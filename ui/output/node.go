package output

import (
	"slices"
	"time"

	"devtask/task/record"
	"devtask/ui/board"
)

// slowStep is how long one of devtask's own steps takes before it gets a line of its own.
const slowStep = time.Second

type nodeKind int

const (
	runNode nodeKind = iota
	// collapsedNode stands for the steps that need no attention.
	collapsedNode
	stepNode
	setupNode
	stageNode
)

// nodeKey stays the same while the tree grows around a node.
type nodeKey struct {
	run  record.ID
	kind nodeKind
	name string
}

// node is a line of the tree.
type node struct {
	nodeKey
	of    *board.Run
	steps []record.Step
	stage *record.Stage
}

func (n node) hasLog() bool { return n.stage != nil && n.stage.Log != "" }

func (n node) isRunning() bool { return n.hasLog() && n.stage.Status == record.Running }

func (n node) waits() bool { return n.isRunning() && n.stage.Waiting }

// isLive reports whether a stage can still print.
func (n node) isLive() bool {
	isServing := n.hasLog() && n.stage.Service && n.stage.Status == record.Pass && n.of.IsLive()
	return isServing || n.isRunning()
}

func (n node) hasFailed() bool { return n.stage != nil && n.stage.Failed() }

// indexOf is -1 if no node has the key.
func indexOf(nodes []node, key nodeKey) int {
	return slices.IndexFunc(nodes, func(n node) bool { return n.nodeKey == key })
}

// nodesOf lists a run, with a line for the run itself if it is among others.
func nodesOf(run *board.Run, amongOthers bool) (nodes []node) {
	at := func(kind nodeKind, name string) node { return node{nodeKey: nodeKey{run.ID, kind, name}, of: run} }
	fold := at(collapsedNode, "")
	var before, after []node
	for _, step := range run.Steps {
		own := at(stepNode, string(step.Name))
		own.steps = []record.Step{step}
		switch isWell := step.Status == record.Pass || step.Status == record.Running; {
		case isWell && step.Duration.Duration() < slowStep:
			fold.steps = append(fold.steps, step)
		case step.Name == record.StepSave || step.Name == record.StepTeardown || step.Name == record.StepReceive:
			after = append(after, own)
		default:
			before = append(before, own)
		}
	}
	if amongOthers || len(run.Stages) == 0 {
		nodes = append(nodes, at(runNode, ""))
	}
	if run.Isolated && (len(fold.steps) > 0 || run.IsLive()) {
		nodes = append(nodes, fold)
	}
	nodes = append(nodes, before...)
	addStages := func(kind nodeKind, stages []record.Stage) {
		for i := range stages {
			n := at(kind, stages[i].Name)
			n.stage = &stages[i]
			nodes = append(nodes, n)
		}
	}
	addStages(setupNode, run.Setup)
	addStages(stageNode, run.Stages)
	return append(nodes, after...)
}

// mostRelevant is the index of the node that matters most: one that waits, has failed, runs, or ran last.
func mostRelevant(nodes []node) int {
	for _, matters := range []func(node) bool{node.waits, node.hasFailed, node.isRunning} {
		if i := slices.IndexFunc(nodes, matters); i >= 0 {
			return i
		}
	}
	last := 0
	for i, n := range nodes {
		if n.hasLog() && (!nodes[last].hasLog() || !n.stage.StartedAt.Before(nodes[last].stage.StartedAt)) {
			last = i
		}
	}
	return last
}

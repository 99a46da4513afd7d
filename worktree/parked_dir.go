package worktree

// ParkedDir is where the tree's files are while it is parked.
func (t *Tree) ParkedDir() string { return t.slot.path(parkedName, parkedTree) }

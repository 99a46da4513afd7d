package apply

// What names the apply or the undo that a journal is of.
func (n Note) What() string {
	switch {
	case n.Run == "":
		return "apply of an unknown run"
	case n.Undoes != "":
		return "undo of run " + n.Run
	}
	return "apply of run " + n.Run
}

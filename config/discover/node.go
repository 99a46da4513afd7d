package discover

import "devtask/internal/ecosystem"

// Node is how a Node project gets its dependencies.
type Node struct {
	// Dir is the folder of the lockfile, or else of package.json.
	Dir string
	// Lockfile is a file's name, or empty.
	Lockfile string
	Tool     string
	// Install installs without changing or writing a lockfile.
	Install string
}

// FindNode describes the Node project that dir belongs to. In a monorepo the
// lockfile lies above dir, at most at root.
func FindNode(dir, root string) (node Node, found bool) {
	manager, found := ecosystem.Node{}.Manager(dir, root)
	return Node(manager), found
}

// NeedsInstall reports whether the package.json in dir names anything to install.
func NeedsInstall(dir string) bool { return ecosystem.Node{}.NeedsInstall(dir) }

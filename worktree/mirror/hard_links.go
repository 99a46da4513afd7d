package mirror

import "devtask/internal/scan"

// HasWrittenHardLink reports whether a listed file is a hard link to one in a manifest of the checkout, and has been
// written since that was taken.
func (l *Listing) HasWrittenHardLink(checkout *scan.Node) bool {
	listed := map[uint64]*scan.Node{}
	l.top.Walk(".", func(_ string, n *scan.Node) {
		if n.IsRegular() {
			listed[n.Inode] = n
		}
	})
	return len(listed) > 0 && len(checkout.Select(func(n *scan.Node) bool {
		link := listed[n.Inode]
		return link != nil && n.IsRegular() && (link.Size != n.Size || link.MTime != n.MTime)
	})) > 0
}

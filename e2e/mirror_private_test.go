package e2e

import "testing"

// rustc warns of each file that is missing from an incremental session, and those that name the checkout would be.
func TestNoPartOfAToolsPathBoundStateIsCopied(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`mkdir -p build/debug/incremental/session; cd build; touch .rustc_info.json debug/library.rlib
		echo index > debug/incremental/session/work-products.bin`)
	w.mirrored("test -e build/debug/library.rlib; test ! -e build/debug/incremental/session/work-products.bin")
}

package proc

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADirectoryThatAContainerHasMounted(t *testing.T) {
	ours := parseMounts("1 0 8:1 / / rw\n2 1 8:2 /@home /home rw\n")
	for theirs, uses := range map[string]bool{
		`9 8 8:2 /@home/me/my\040tree /src rw`:     true,
		`9 8 8:2 /@home/me/my\040tree/sub /src rw`: true,
		`9 8 8:2 /@home /home rw`:                  false,
		`9 8 8:1 /@home/me/my\040tree /src rw`:     false,
	} {
		require.Equal(t, uses, mountsFrom(parseMounts(theirs), ours, "/home/me/my tree"), theirs)
	}
}

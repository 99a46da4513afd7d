package git

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFolderIsKeptOnlyOnceTheClockHasPassedIt(t *testing.T) {
	now := folderStamp{Device: 1, Inode: 1, CTime: 10}
	for stamp, want := range map[folderStamp]bool{
		{Device: 1, Inode: 2, CTime: 9}:  true,
		{Device: 1, Inode: 2, CTime: 10}: false,
		{Device: 1, Inode: 2, CTime: 11}: false,
		{Device: 2, Inode: 2, CTime: 9}:  false,
		{}:                               false,
	} {
		require.Equal(t, want, stamp.precedes(now), stamp)
	}
}

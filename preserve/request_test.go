package preserve

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/git"
)

func TestADigestIsTheOneThatEarlierVersionsStored(t *testing.T) {
	changes := []git.Change{{Path: "a b", Old: "100644", New: "100755", Was: "1", Object: "2"}, {Path: "c"}}
	require.Equal(t, "0e5cd4fc112bdd449712e4a173988d0182c295e9528bf979c169ef924109d8e3", Digest(changes))
}

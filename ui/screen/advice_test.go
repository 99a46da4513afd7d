package screen

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestInKeys(t *testing.T) {
	for _, c := range []struct{ message, want string }{
		{"Kept. To go back:\n  devtask -C '/my project' apply --undo k3f9a2", "Kept."},
		{"in: a.\n  To write conflict markers, add --conflicts", "in: a."},
		{"to apply those: devtask apply k3f9a2 --outputs", "to apply those: press A"},
		{"Not included: 1 file. To run on it: --from work", "Not included: 1 file. To run on it: tab in the tasks"},
		{"applying this result will take --break-glass.", "applying this result will take a reason."},
		{"Cause: rsync --mirror --from work failed", "Cause: rsync --mirror --from work failed"},
	} {
		require.Equal(t, c.want, InKeys(c.message))
	}
}

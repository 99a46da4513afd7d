package plan

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhichArgumentsAreProse(t *testing.T) {
	require.True(t, isProse([]string{"fix the login"}))
	for _, args := range [][]string{
		nil, {""}, {"word "}, {"a b", "c d"}, {" --model big"}, {"use\nPASSWORD=x here"}, {"see https://a:b@c/ now"},
	} {
		require.False(t, isProse(args), "%q", args)
	}
}

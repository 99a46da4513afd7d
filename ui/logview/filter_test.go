package logview

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAColourLastsFromOneWriteToTheNext(t *testing.T) {
	const red = "\x1b[0;31m"
	_, filtered := interpret(true, "\x1b[31mone\n", "two\n")
	require.Equal(t, reset+red+"one\n"+reset+red+"two\n"+reset, filtered)
}

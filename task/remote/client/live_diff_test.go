package client

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/remote"
)

func TestEachLiveDiffGetsItsOwnPack(t *testing.T) {
	var queue diffQueue
	queue.receive(remote.LiveDiff{}, []byte("nobody asked"))
	var firstPack, secondPack strings.Builder
	first, err := queue.add(&firstPack)
	require.NoError(t, err)
	second, err := queue.add(&secondPack)
	require.NoError(t, err)

	queue.receive(remote.LiveDiff{}, []byte("o"))
	queue.receive(remote.LiveDiff{}, []byte("ne"))
	queue.receive(remote.LiveDiff{Tree: "1"}, nil)
	queue.receive(remote.LiveDiff{}, []byte("two"))
	queue.receive(remote.LiveDiff{Tree: "2"}, nil)
	require.Equal(t, []string{"one", "two"}, []string{firstPack.String(), secondPack.String()})
	require.Equal(t, []remote.LiveDiff{{Tree: "1"}, {Tree: "2"}}, []remote.LiveDiff{<-first, <-second})

	for range maxPendingDiffs + 1 {
		_, err = queue.add(io.Discard)
	}
	require.Error(t, err)
}

package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCommittedPageIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../docs/devtask.1")
	require.NoError(t, err)
	require.Equal(t, page(), string(committed), "run: go run ./tools/manpage > docs/devtask.1")
}

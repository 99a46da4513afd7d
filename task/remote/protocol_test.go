package remote

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// Some Go names differ from the keys that version 1 of the protocol has.
func TestKeysOfVersion1(t *testing.T) {
	repo := Place{Key: "k", Name: "n"}
	for _, c := range []struct {
		message any
		want    string
	}{
		{Hello{Fix: "m"}, `{"Git":"","Platform":"","Host":"","Mend":"m"}`},
		{Report{StdinReady: true, TerminalReleased: true}, `{"Fed":true,"GivenBack":true}`},
		{Report{Has: &Inventory{}}, `{"Has":{"Commits":null,"Refs":null}}`},
		{
			Request{Open: &Open{Place: repo, SampleCommit: "c"}},
			`{"Open":{"Key":"k","Name":"n","Like":"c","Config":"","Excludes":"","Attributes":""}}`,
		},
		{Request{Collect: &Collect{Place: repo, Run: "r"}}, `{"Collect":{"Key":"k","Name":"n","Run":"r"}}`},
	} {
		got, err := json.Marshal(c.message)
		require.NoError(t, err)
		require.JSONEq(t, c.want, string(got))
	}
}

package settings

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/config"
)

// A duration is never negative, reads back as Go writes it, and as a timeout never means no limit.
func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"90", "0.5", "1H 30m", "-1", "1e-12", "NaN", "Inf", "2147483647", " None"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if limit, err := ParseTimeout(value); err == nil && limit == 0 {
			require.Equal(t, "none", strings.ToLower(strings.TrimSpace(value)))
		}
		d, err := ParseDuration(value)
		if err != nil {
			return
		}
		require.GreaterOrEqual(t, d, time.Duration(0))
		again, err := ParseDuration(d.String())
		require.NoError(t, err)
		require.Equal(t, d, again)
	})
}

func TestASpaceJoinsANumberOnlyToItsUnit(t *testing.T) {
	for _, value := range []string{"1 30", "1 30s", "1h 3 0m", "1 .5s"} {
		_, err := ParseDuration(value)
		require.Error(t, err, value)
	}
	_, err := parseSize("1 5 GiB")
	require.Error(t, err)
	duration, err := ParseDuration(" 1 h 30 m ")
	require.NoError(t, err)
	require.Equal(t, 90*time.Minute, duration)
}

func TestEveryDefaultIsValid(t *testing.T) {
	for _, o := range Table {
		if o.byDefault != "" {
			require.NoError(t, o.assign(new(config.Settings), o.byDefault), o.Key)
		}
	}
}

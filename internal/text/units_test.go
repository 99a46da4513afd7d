package text

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAFigureThatRoundsUpTakesTheNextUnit(t *testing.T) {
	for millis, want := range map[int]string{999: "999ms", 59_940: "59.9s", 59_990: "1m00s", 61_900: "1m01s"} {
		assert.Equal(t, want, Duration(time.Duration(millis)*time.Millisecond))
	}
	for bytes, want := range map[int64]string{1023: "1023 B", 1<<20 - 100: "1023.9 KiB", 1<<20 - 1: "1.0 MiB"} {
		assert.Equal(t, want, Bytes(bytes))
	}
}

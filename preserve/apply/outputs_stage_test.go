package apply

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/scan"
)

func TestMtimesBefore(t *testing.T) {
	made := func(began, time int64) Output { return Output{Now: scan.Stat{MTime: time}, Began: began, Order: began} }
	unpacked := Output{Now: scan.Stat{MTime: 20}, Began: 500, Order: 20}
	for name, c := range map[string]struct {
		files []Output
		want  []int64
	}{
		"in their order":         {[]Output{made(500, 900), made(500, 700), made(500, 800)}, []int64{499, 497, 498}},
		"equal times stay equal": {[]Output{made(500, 900), made(500, 900)}, []int64{499, 499}},
		"an old time is kept":    {[]Output{unpacked, made(500, 900)}, []int64{20, 499}},
		"before its own run":     {[]Output{made(300, 950), made(500, 900)}, []int64{299, 499}},
		"before another source":  {[]Output{made(600, 900)}, []int64{499}},
	} {
		require.Equal(t, c.want, mtimesBefore(500, c.files), name)
	}
}

package apply

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/scan"
)

func TestDateBefore(t *testing.T) {
	fresh := func(time int64) Output { return Output{Now: scan.Stat{MTime: time}, Fresh: true} }
	old := func(time int64) Output { return Output{Now: scan.Stat{MTime: time}} }
	for name, c := range map[string]struct {
		files   []Output
		sources []source
		want    []int64
	}{
		"in their order":          {files: []Output{fresh(900), fresh(700), fresh(800)}, want: []int64{499, 497, 498}},
		"equal times stay equal":  {files: []Output{fresh(900), fresh(900)}, want: []int64{499, 499}},
		"an old time is kept":     {files: []Output{old(20), fresh(900)}, want: []int64{20, 499}},
		"current in the mirror":   {[]Output{old(300)}, []source{{inMirror: 200, inCheckout: 100}}, []int64{300}},
		"stale in the mirror too": {[]Output{old(300)}, []source{{inMirror: 400, inCheckout: 250}}, []int64{249}},
	} {
		require.Equal(t, c.want, dateBefore(500, c.files, c.sources), name)
	}
}

package mirror

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"devtask/internal/scan"

	"github.com/stretchr/testify/require"
)

func TestPushForward(t *testing.T) {
	const ms = widestStep
	for name, c := range map[string]struct{ times, want []int64 }{
		"later times stay":        {[]int64{101 * ms, 200 * ms}, []int64{101 * ms, 200 * ms}},
		"earlier ones keep apart": {[]int64{ms, 50 * ms, 200 * ms}, []int64{100 * ms, 101 * ms, 200 * ms}},
		"close ones stay close":   {[]int64{1, 2}, []int64{100 * ms, 100*ms + 1}},
		"a layer's later time":    {[]int64{200 * ms, 150 * ms}, []int64{200 * ms, 201 * ms}},
		"one in the way moves":    {[]int64{ms, 9 * ms, 100 * ms}, []int64{100 * ms, 101 * ms, 102 * ms}},
	} {
		require.Equal(t, c.want, pushForward(c.times, 100*ms, 300*ms), name)
	}
}

func TestASaveDuringAnotherTreesRunIsClearlyNewerThanWhatThatBuilt(t *testing.T) {
	built := moment{order: 10 * second, ofLayer: true, time: 20 * second}
	require.Equal(t,
		[]int64{5 * second, 20 * second, 20*second + clearlyNewer, 30 * second},
		earliestTimes([]moment{ofCheckout(5 * second), built, ofCheckout(15 * second), ofCheckout(30 * second)}))
}

func TestOnlyTheLastGapsThatFitAreWidened(t *testing.T) {
	times := []int64{1, 2, 3, 4, 5, time.Hour.Nanoseconds()}
	widen(times, []int{1, 3}, 1)
	require.Equal(t, []int64{1, 2, 3, 3 + clearlyNewer, 4 + clearlyNewer, time.Hour.Nanoseconds()}, times)
}

func TestManyTimesFitInAShortWait(t *testing.T) {
	times := make([]int64, 100_000)
	for i := range times {
		times[i] = int64(i) * second
	}
	now := int64(1e6) * second
	pushed := pushForward(times, now, now)
	require.IsIncreasing(t, pushed)
	require.LessOrEqual(t, pushed[len(pushed)-1], now+longestWait)
}

func TestPushBackKeepsTheOrderInWholeSeconds(t *testing.T) {
	require.Equal(t, []int64{second, 8 * second, 9 * second}, pushBack([]int64{second + 5, 9*second + 1, 9*second + 2}))
}

func TestACopyKeepsItsTimeUntilItsOriginalChanges(t *testing.T) {
	tree, state := t.TempDir(), t.TempDir()
	file := tree + "/copy"
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	timeAfterRun := func(changed int64) int64 {
		copied := scan.Entry{Path: "copy", Now: scan.Lstat(file), Was: scan.Stat{MTime: second, CTime: changed}}
		retiming, err := Timeline{
			Tree: tree, State: state, Tracked: &scan.Node{}, Copies: []scan.Entry{copied},
			BuiltUntil: time.Now().UnixNano(),
		}.Begin()
		require.NoError(t, err)
		_, err = retiming.Finish(nil)
		require.NoError(t, err)
		return scan.Lstat(file).MTime
	}
	first := timeAfterRun(1)
	require.Equal(t, first, timeAfterRun(1))
	edited := timeAfterRun(2)
	require.Greater(t, edited, first)

	// Earlier releases stored a manifest.
	old := scan.Node{Children: []scan.Node{{Name: "copy", Stat: scan.Stat{MTime: second, CTime: first, Inode: 2}}}}
	require.NoError(t, old.Write(filepath.Join(state, copyTimesName)))
	require.Greater(t, timeAfterRun(2), edited)
}

func TestOnlyABuildThatKeepsItsTimeMakesARunWait(t *testing.T) {
	built := scan.Node{Name: "built", Stat: scan.Stat{Mode: 0o100644, CTime: 9 * second}}
	for moved, want := range map[string]int64{"built": 0, "other": 9*second + clearlyNewer} {
		r := Retiming{Timeline: Timeline{BuiltUntil: 10 * second}, firstSave: second, files: []timedFile{{path: moved}}}
		r.raiseFloorAboveBuilds(&scan.Node{Children: []scan.Node{built}})
		require.Equal(t, want, r.floor, moved)
	}
}

func TestASaveDuringARunStaysClearlyNewerThanABuildThatGetsANewTime(t *testing.T) {
	moments := []moment{{order: 10 * second, ofLayer: true, time: 11 * second}, ofCheckout(10*second + 1)}
	r := Retiming{files: []timedFile{
		{at: moments[0], node: &scan.Node{}}, {at: moments[1], node: &scan.Node{}, given: new(int64)},
	}}
	require.Equal(t, []int{1}, r.editsAfterBuilds(moments, []int64{20 * second, 20*second + widestStep}))
}

func TestOnlyAToolThatMayCompareSecondsDelaysAnEditOfTheSameSize(t *testing.T) {
	const builtUntil = 7*second + 500
	floors := map[string]int64{"CACHEDIR.TAG": 8 * second, "CMakeCache.txt": 0, ".rustc_info.json": 0}
	for marker, floor := range floors {
		file := scan.Node{Name: marker, Stat: scan.Stat{Mode: syscall.S_IFREG, CTime: builtUntil}}
		build := scan.Node{Name: "out", Stat: scan.Stat{Mode: syscall.S_IFDIR}, Children: []scan.Node{file}}
		m := &Mirror{had: &scan.Node{Children: []scan.Node{build}}, synced: &syncResult{}}
		m.synced.builds = scan.Set{"out": true}
		r := &Retiming{Timeline: Timeline{BuiltUntil: builtUntil}, firstSameSize: builtUntil + 1}
		r.raiseFloorToNextSecond(m)
		require.Equal(t, floor, r.floor, marker)
	}
}

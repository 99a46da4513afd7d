package screen

import (
	"regexp"
	"strings"
	"sync"
)

// The engine's messages advise a command line. advice pairs each such phrase with what to do on the screen, or
// with nothing where a dialog offers a key for it or none exists. The patterns have enough of the engine's own
// words to leave a user's command alone. Of two that overlap, the longer comes first.
var advice = []struct{ phrase, onScreen string }{
	{`\n *To write conflict markers, add --conflicts`, ""},
	{`\n *To write it into your files with markers: devtask apply RUN --conflicts`, ""},
	{`\n *To take it as it is, apply it on a terminal .*`, ""},
	{` To make one commit(, use|: devtask apply RUN) --squash`, ""},
	{` To (see why|read it first): devtask (show|diff) RUN`, ""},
	{`\n *To publish them too: devtask promote RUN --include-unpushed`, ""},
	{`\.? To (run it anyway|run the task instead): --no-cache`, ". To run it anyway: press r"},
	{` To (start from|run on) your files alone: --fresh`, ""},
	{`To take a part, add --only GLOB or --patch`, "To take a part, mark files with space or hunks with x"},
	{` ?To merge one again: devtask apply RUN --conflicts --only FILE`, ""},
	{`(Applying it takes|It takes|takes|will take|needs) --break-glass( REASON)?`, "$1 a reason"},
	{` To apply it again: devtask apply RUN( --outputs| --commit)*`, ""},
	{`[ \n]To go back:\s+devtask (-C .* )?apply --undo RUN`, ""},
	{`:\s+devtask (-C .* )?apply --undo( RUN)?`, ": press u"},
	{`devtask apply RUN --outputs`, "press A"},
	{`devtask apply RUN --(commit|squash)( --break-glass REASON)?`, "press C"},
	{`devtask apply RUN( --break-glass REASON| --conflicts)*`, "press a"},
	{`devtask retry RUN --from work`, "start it with the base on your work (tab in the tasks)"},
	{`devtask retry RUN --from [^\s,]+`, "start it on that base (B in the tasks)"},
	{`devtask retry RUN --after NEW_RUN`, "follow up on that with F"},
	{`devtask retry RUN --apply`, "press r, then A"},
	{`devtask retry RUN`, "press r"},
	{`devtask resume RUN`, "press R"},
	{`devtask verify RUN`, "press v"},
	{`devtask inspect RUN`, "press i"},
	{`devtask stop RUN`, "press c"},
	{`devtask logs RUN( --follow)?`, "press o"},
	{`devtask diff RUN --stat`, "open its result"},
	{`(To run on (?:it|them)): --from work`, "$1: tab in the tasks"},
	{`(use|try) --from work( in place of --after)?`, "run on your work (tab in the tasks)"},
	{`use --from upstream, or a revision`, "choose another base (B in the tasks)"},
	{`(with|use) --mirror\b`, "$1 the mirror (M in the tasks)"},
	{`(run with|add) --in-place`, "run in place (I in the tasks)"},
	{`(: |with |use |; )--on local`, "${1}the local runner (O in the tasks)"},
	{`--watch (runs on snapshots|anew)`, "a watch $1"},
	{`--each (names|has|checks|and) `, "running on each commit $1 "},
}

var advicePatterns = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, one := range advice {
		patterns = append(patterns, regexp.MustCompile(strings.ReplaceAll(one.phrase, " RUN", ` [0-9a-z]{4,}\b`)))
	}
	return patterns
})

// InKeys rewords a message of the engine, so that it names keys in the place of flags.
func InKeys(message string) string {
	if !strings.Contains(message, "--") && !strings.Contains(message, "devtask ") {
		return message
	}
	for i, pattern := range advicePatterns() {
		message = pattern.ReplaceAllString(message, advice[i].onScreen)
	}
	return message
}

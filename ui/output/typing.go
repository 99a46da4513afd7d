package output

import (
	"slices"
	"time"

	"devtask/config"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/proc"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/ui/screen"
)

// questionTimeout is how long a pane that was entered for a question keeps the keys after it.
const questionTimeout = 2 * time.Second

// TypingPause is how long after their last key a user still counts as typing.
const TypingPause = 10 * time.Second

// typing is the state of the keys that go to a stage.
type typing struct {
	// entered is the node that gets them.
	entered nodeKey
	// byHand are those that get them only on enter, since the user may be about to press that.
	byHand map[nodeKey]bool
	// askedAt is when its stage last wanted keys. It is zero if the user entered it.
	askedAt time.Time
	// typedAt is when the user last sent it a key.
	typedAt time.Time
	// sizes are those that the stages' terminals were given.
	sizes map[nodeKey]proc.Size
}

// screenOf is nil unless a node is a stage that takes keys now.
func (p *Page) screenOf(n node) *stage.Screen {
	if n.stage == nil || !n.stage.Input || n.stage.Status != record.Running {
		return nil
	}
	return n.of.Screen(n.stage.Name)
}

// TypingTo is the stage that gets the keys, if one does.
func (p *Page) TypingTo() (name string, isTyping bool) {
	name = p.typing.entered.name
	if name == p.current().of.Task {
		name = p.current().of.Called()
	}
	return name, p.typing.entered != nodeKey{}
}

// HasTyped reports whether the user has just typed to a stage, and so is looking at it.
func (p *Page) HasTyped() bool { return time.Since(p.typing.typedAt) < TypingPause }

// enterIfAsked gives the keys to a stage that wants them, if no other could.
func (p *Page) enterIfAsked() {
	n, t := p.current(), &p.typing
	if p.screenOf(n) == nil || n.nodeKey != t.entered || !p.hasKeys {
		t.entered = nodeKey{}
	}
	p.noteSharedQuestions()
	if p.asks(n) && p.hasKeys && !t.byHand[n.nodeKey] && t.entered != n.nodeKey {
		t.entered, t.askedAt = n.nodeKey, time.Now()
	}
}

// noteSharedQuestions leaves it to the user to enter the stages that ask beside another.
func (p *Page) noteSharedQuestions() {
	for _, n := range p.nodes {
		isNewQuestion := !p.typing.byHand[n.nodeKey] && p.hasQuestion(n)
		if isNewQuestion && slices.ContainsFunc(p.nodes, n.sharesKeysWith) {
			p.typing.byHand[n.nodeKey] = true
		}
	}
}

// hasQuestion is also true of a stage that seems to wait, and whose screen has yet to come.
func (p *Page) hasQuestion(n node) bool { return n.waits() || p.asks(n) }

// asks reports whether a node is a stage that is known to want keys now.
func (p *Page) asks(n node) bool {
	now := p.screenOf(n)
	return now != nil && now.Asking
}

func (p *Page) leaveIfNotAsked() (hasLeft bool) {
	t, now := &p.typing, p.screenOf(p.current())
	switch {
	case t.entered == nodeKey{} || t.askedAt.IsZero() || now == nil:
	case now.Asking:
		t.askedAt = time.Now()
	case time.Since(t.askedAt) > questionTimeout:
		t.entered = nodeKey{}
		return true
	}
	return false
}

func (p *Page) enter() {
	p.typing.entered, p.typing.askedAt = p.focus, time.Time{}
	delete(p.typing.sizes, p.focus) // another viewer may have set it since
}

// Pass sends a key to the pane that was entered.
func (p *Page) Pass(key tea.KeyMsg) screen.Intent {
	n := p.current()
	now := p.screenOf(n)
	switch {
	case now == nil:
	case key.String() == LeaveKey:
		p.typing.entered, p.typing.byHand[n.nodeKey] = nodeKey{}, true
	case key.Paste:
		return sent(n.of.Input.Paste(n.stage.Name, []byte(string(key.Runes))))
	default:
		return p.PassRaw(bytesOf(key, now))
	}
	return nil
}

// PassRaw is Pass for a sequence that has no name, such as that of shift+enter.
func (p *Page) PassRaw(keys []byte) screen.Intent {
	n := p.current()
	p.typing.typedAt = time.Now()
	delete(p.typing.sizes, n.nodeKey) // of several viewers, whoever types has their size
	return sent(n.of.Input.Type(n.stage.Name, keys))
}

func sent(isSent bool) screen.Intent {
	if isSent {
		return nil
	}
	return screen.Status("That was not sent: it is too much at once.")
}

// sharesKeysWith reports whether another node takes keys too, or may do so before n has ended.
// Without the latter, the first of several to start would be entered, and the enter that was to
// choose a pane would answer its question.
func (n node) sharesKeysWith(other node) bool {
	if other.nodeKey == n.nodeKey {
		return false
	}
	if other.isLive() && other.stage.Input {
		return true
	}
	planned := other.of.Planned
	if !other.isStillToEnd() || !slices.Contains(planned.TakeKeys, other.name) {
		return false
	}
	if other.run == n.run {
		isLater := n.kind == setupNode || planned.StagesTakeTurns || comesAfter(planned.Stages, n.name)[other.name]
		return !isLater
	}
	awaitsItsTurn := planned.RunsTakeTurns && other.of.Shown() == record.Pending
	return !awaitsItsTurn
}

func (n node) isStillToEnd() bool {
	if n.kind != stageNode || !n.of.IsLive() {
		return false
	}
	return n.stage.Status == record.Pending || n.stage.Status == record.Running
}

// comesAfter has the stages that cannot start before the one of this name has ended.
func comesAfter(stages []config.Stage, name string) map[string]bool {
	later := map[string]bool{}
	holdsBack := func(need string) bool { return need == name || later[need] }
	for _, s := range stages {
		later[s.Name] = s.Finally || slices.ContainsFunc(s.Needs, holdsBack)
	}
	return later
}

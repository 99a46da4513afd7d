package client

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"devtask/internal/disk"
	"devtask/task/remote"
)

// glancing is the answer that is on its way, to someone who wants to see the run's files.
type glancing struct{ pack *os.File }

func (g *glancing) drop() {
	if g.pack != nil {
		_ = g.pack.Close()
		_ = os.Remove(g.pack.Name())
		g.pack = nil
	}
}

func (s *session) watchForGlances() {
	dir := s.Feed.Dir()
	defer func() {
		for _, name := range []string{remote.GlanceWanted, remote.GlancePack, remote.GlanceAnswer} {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}()
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-s.open.Done():
			return
		case <-tick:
		}
		if os.Remove(filepath.Join(dir, remote.GlanceWanted)) == nil {
			go func() { _ = s.channel.Send(remote.Request{Glance: true}) }() // Receive tells of a loss
		}
	}
}

// takeGlance writes the pack before the answer that names its tree. A reader tells what fails here.
func (s *session) takeGlance(g remote.Glance, data []byte) {
	dir := s.Feed.Dir()
	if s.glance.pack == nil {
		s.glance.pack, _ = os.CreateTemp(dir, ".tmp-glance-")
	}
	_, _ = s.glance.pack.Write(data)
	if len(data) > 0 || s.glance.pack == nil {
		return
	}
	_ = os.Rename(s.glance.pack.Name(), filepath.Join(dir, remote.GlancePack))
	s.glance.drop()
	answer, _ := json.Marshal(g)
	_ = disk.Write(filepath.Join(dir, remote.GlanceAnswer), answer)
}

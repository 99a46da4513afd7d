// Package history keeps the runs' directories: their records, their events, and the
// rules for which of them may be dropped.
package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"devtask/internal/disk"
	"devtask/task/record"
)

const (
	recordName = "run.json"
	eventsName = "events.jsonl"
	idLength   = 6
)

// Store is the history of one repository.
type Store struct{ home disk.Area }

// At returns the store in devtask's directory of a repository.
func At(home disk.Area) Store { return Store{home} }

func (s Store) path(id record.ID, parts ...string) string {
	return s.home.Path(append([]string{"runs", string(id)}, parts...)...)
}

// NewID returns an id that no stored run has. It starts with a letter that is
// no hex digit, so that it is never mistaken for a commit.
func (s Store) NewID() record.ID {
	const letters, alphabet = "ghjkmnpqrstuvwxyz", "abcdefghjkmnpqrstuvwxyz23456789"
	for {
		id := []byte{letters[rand.IntN(len(letters))]}
		for len(id) < idLength {
			id = append(id, alphabet[rand.IntN(len(alphabet))])
		}
		if !disk.Exists(s.path(record.ID(id))) {
			return record.ID(id)
		}
	}
}

// RunDir is where a run's files go: in the store, or else in outputDir.
func (s Store) RunDir(id record.ID, outputDir string) string {
	if outputDir != "" {
		return filepath.Join(outputDir, string(id))
	}
	return s.path(id)
}

// Create makes a new run's directory, and stores its first record.
func (s Store) Create(run record.Run) error {
	if err := os.MkdirAll(filepath.Dir(s.path(run.ID)), 0o700); err != nil {
		return err
	}
	var err error
	if run.Dir == s.path(run.ID) {
		err = os.Mkdir(run.Dir, 0o700)
	} else if _, err = disk.MakeArea(run.Dir); err == nil {
		// The user may have chosen a directory in their checkout, which snapshots must not take in.
		err = errors.Join(os.WriteFile(filepath.Join(run.Dir, ".gitignore"), []byte("*\n"), 0o600),
			os.Symlink(string(s.home), filepath.Join(run.Dir, ownerName)), os.Symlink(run.Dir, s.path(run.ID)))
	}
	if err != nil {
		return err
	}
	return s.Save(run)
}

// Save replaces a run's record.
func (s Store) Save(run record.Run) error {
	data, err := json.MarshalIndent(run, "", "  ")
	if err == nil {
		err = s.own(run.ID)
	}
	if err != nil {
		return err
	}
	return disk.Write(s.path(run.ID, recordName), append(data, '\n'))
}

// Touch invalidates a run's cached summary, after a change to its directory that leaves its record alone.
func (s Store) Touch(id record.ID) { _ = disk.Touch(s.path(id, recordName)) }

// Sync flushes a run's record to the disk.
func (s Store) Sync(id record.ID) error {
	return errors.Join(disk.SyncPath(s.path(id, recordName)), disk.SyncPath(s.path(id)))
}

// Load reads a run. One that has not ended is brought up to date from its events.
func (s Store) Load(id record.ID) (record.Run, error) {
	file := s.path(id, recordName)
	var run record.Run
	data, err := os.ReadFile(file)
	switch {
	case err != nil:
		return run, err
	case json.Unmarshal(data, &run) != nil || run.ID != id || run.Version == 0 || run.Status == "":
		return record.Run{}, fmt.Errorf(
			"the record %s is damaged; take what you need from that folder, then delete it", file)
	case run.Version > record.Version:
		return record.Run{}, fmt.Errorf("the record %s was written by a newer devtask; upgrade to read it", file)
	case run.Status == record.Running:
		run, _ = s.Replay(run)
	}
	return s.relocated(run), nil
}

// amend saves a changed record and appends it to the run's events. If the owner has not written its
// last event yet, as during --apply, that event carries the change.
func (s Store) amend(run record.Run) error {
	if err := s.Save(run); err != nil {
		return err
	}
	if folded, last := s.Replay(record.Run{ID: run.ID, Status: record.Running}); folded.Status != record.Running {
		journal, _ := s.Journal(run.ID) // the record is what counts
		journal.Append(record.Event{
			Version: record.Version, Seq: last + 1, Time: time.Now().UTC(), Run: run.ID, Type: record.Amended,
			Record: &run,
		})
		journal.Close()
	}
	return nil
}

// Replay applies a run's stored events to it, and returns the number of the last one.
func (s Store) Replay(run record.Run) (record.Run, int) {
	f, err := os.Open(s.path(run.ID, eventsName))
	if err != nil {
		return run, 0
	}
	defer f.Close()
	for lines, last := bufio.NewReader(f), 0; ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return run, last
		}
		var e record.Event
		if json.Unmarshal(line, &e) == nil { // a kill can leave half a line
			run, last = run.After(e), e.Seq
		}
	}
}

// relocated fixes the paths of a run whose repository has been moved or copied.
func (s Store) relocated(run record.Run) record.Run {
	was, now := run.Dir, s.path(run.ID)
	if was == now {
		return run
	}
	// Paths into a borrowed directory go through the link, which Save replaces.
	if _, isBorrowed := s.borrowed(run.ID); !isBorrowed && !disk.IsDir(now) {
		return run
	}
	move := func(path *string) {
		if rest, ok := strings.CutPrefix(*path, was); ok {
			*path = now + rest
		}
	}
	move(&run.Dir)
	for _, stages := range [][]record.Stage{run.Setup, run.Stages} {
		for i := range stages {
			move(&stages[i].Log)
		}
	}
	if run.Result != nil {
		move(&run.Result.Patch)
	}
	return run
}

// IDs lists the stored runs, in no useful order.
func (s Store) IDs() []record.ID {
	entries, _ := os.ReadDir(s.home.Path("runs"))
	var ids []record.ID
	for _, entry := range entries {
		if len(entry.Name()) == idLength && !entry.Type().IsRegular() {
			ids = append(ids, record.ID(entry.Name()))
		}
	}
	return ids
}

// Drop deletes a run's directory, or only the link to one that is borrowed.
func (s Store) Drop(id record.ID) error {
	if target, isBorrowed := s.borrowed(id); !isBorrowed && filepath.Base(target) == string(id) {
		if err := disk.Area(target).Remove(target); err != nil {
			return err
		}
	}
	if err := s.home.Discard(s.path(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Journal appends a run's events to its directory.
type Journal struct{ file *os.File }

// Journal opens a run's events for appending.
func (s Store) Journal(id record.ID) (*Journal, error) {
	file, err := os.OpenFile(s.path(id, eventsName), os.O_APPEND|os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if info, statErr := file.Stat(); statErr == nil && info.Size() > 0 {
		var last [1]byte
		_, _ = file.ReadAt(last[:], info.Size()-1)
		if last[0] != '\n' {
			_, _ = file.WriteString("\n")
		}
	}
	return &Journal{file}, nil
}

// Append stores an event. A full disk loses the event and never the run.
func (j *Journal) Append(e record.Event) {
	if j != nil {
		_ = json.NewEncoder(j.file).Encode(e)
	}
}

// Close closes the file.
func (j *Journal) Close() {
	if j != nil {
		_ = j.file.Close()
	}
}

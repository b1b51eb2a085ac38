package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"probesh/internal/base/userdirs"
	"probesh/internal/engine/ftrace/oldnotes"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/ring"
)

// notes are what the kernel cannot remember of a kept session: what its events
// mean. They are the user's file, so that the keeper writes nothing but tracefs.
type notes struct {
	Version  int
	Layout   ring.Layout
	BufferKB int
	Next     counters
	Files    []*file
	Probes   []notedProbe
	Batches  [][]*schema.Event
	Losses   []wire.Loss
	// Time is when they were written, and so where the next trace begins.
	Time int64
}

type notedProbe struct {
	*Probe
	ArmedAt int64
	Mark    uint64
}

// notesDirs lists where notes may be. The second is for a user with no home.
func notesDirs() []string {
	state, err := userdirs.StateHome()
	spare := filepath.Join(os.TempDir(), fmt.Sprintf("probesh-%d", os.Getuid()))
	if err != nil || !filepath.IsAbs(state) {
		return []string{spare}
	}
	return []string{filepath.Join(state, "probesh", "kept"), spare}
}

func checkOwn(dir string) error {
	info, err := os.Lstat(dir)
	if err == nil && (!info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid()) {
		return fmt.Errorf("%s is not a folder of this user's", dir)
	}
	return err
}

func (s *Session) saveNotesIfKept() error {
	if s.keptAs == "" {
		return nil
	}
	return s.saveNotes()
}

func (s *Session) saveNotes() error {
	n := notes{Version: oldnotes.Version, Layout: s.kernel.Layout, BufferKB: s.bufferKB, Next: s.next, Files: s.files, Losses: s.collector.Losses(), Time: wire.Now()}
	_ = s.markHits(s.probes) // a stale mark only blurs a verdict
	for _, p := range s.probes {
		n.Probes = append(n.Probes, notedProbe{p, p.armedAt, p.tally.mark})
	}
	for _, b := range s.batches {
		n.Batches = append(n.Batches, b.Events)
	}
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	for _, dir := range notesDirs() {
		if err = writeNotes(dir, s.kernel.ID, data); err == nil {
			return nil
		}
	}
	return fmt.Errorf("cannot write the session's notes: %w; set XDG_STATE_HOME to a folder of yours", err)
}

func writeNotes(dir, id string, data []byte) error {
	if err := errors.Join(os.MkdirAll(dir, 0o700), checkOwn(dir)); err != nil {
		return err
	}
	path := filepath.Join(dir, id+".json")
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func loadNotes(id string) (*notes, error) {
	for _, dir := range notesDirs() {
		if data, err := os.ReadFile(filepath.Join(dir, id+".json")); err == nil && checkOwn(dir) == nil {
			if data, err = oldnotes.Upgrade(data); err != nil {
				return nil, err
			}
			n := &notes{}
			return n, json.Unmarshal(data, n)
		}
	}
	return nil, fmt.Errorf("they are not in %s", notesDirs()[0])
}

func removeNotes(id string) error {
	for _, dir := range notesDirs() {
		if checkOwn(dir) != nil {
			continue
		}
		if err := os.Remove(filepath.Join(dir, id+".json")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (n *notes) adoption(id string) *wire.Adopt {
	adopt := &wire.Adopt{ID: id, Reported: n.Losses}
	for _, f := range n.Files {
		adopt.Files = append(adopt.Files, wire.AdoptedFile{File: f.Identity, Mapped: f.Mapped})
	}
	for _, event := range slices.Concat(n.Batches...) {
		adopt.Events = append(adopt.Events, event.Event)
	}
	return adopt
}

// restore makes the noted probes and events the session's.
func (s *Session) restore(n *notes) (err error) {
	s.next, s.files = n.Next, n.Files
	var probes []*Probe
	for _, noted := range n.Probes {
		p := noted.Probe
		at := slices.IndexFunc(s.files, func(f *file) bool { return p != nil && f.ID == p.Spec.File })
		if p == nil || p.Spec.Key <= 0 || p.Spec.Key > n.Next.Key || at < 0 && p.Tracepoint == nil {
			return errors.New("a probe is incomplete")
		}
		if p.armedAt, p.tally.mark = noted.ArmedAt, noted.Mark; at >= 0 {
			p.file = s.files[at]
		}
		probes = append(probes, p)
	}
	s.adopt(probes)
	s.waiting = nil
	s.collector.Restart(n.Time)
	s.collector.SetLayout(n.Layout)
	s.collector.Losses(n.Losses...)
	for _, events := range n.Batches {
		b := &batch{Events: events}
		for _, event := range events {
			for _, slot := range event.Slots {
				if p := s.byKey[slot.Probe]; p != nil && p.batch == nil {
					p.batch, b.probes = b, append(b.probes, p)
				}
			}
		}
		if len(b.probes) == 0 {
			return errors.New("an event has no probe")
		}
		if b.decoding, err = s.collector.AddBatch(events, 0, nil); err != nil {
			return err
		}
		s.batches = append(s.batches, b)
	}
	return nil
}

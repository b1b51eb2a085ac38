package scope

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"probesh/internal/kernel/procfs"
)

// Stop stops the scopes that match a glob, and returns their sorted names once
// their processes are gone. Those that outlast timeout are killed, where systemd
// alone would wait 90 s. Afterwards each name is free to be used again.
func (m *Manager) Stop(ctx context.Context, glob string, timeout time.Duration) ([]string, error) {
	if glob == "" {
		return nil, errors.New(`the scope pattern is empty; give a name or a glob, as in "app-*Epiphany-*.scope"`)
	}
	deadline := time.Now().Add(timeout)
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(answerPatience))
	defer cancel()
	names, _, err := m.matching(ctx, glob)
	if err != nil {
		return nil, err
	}
	if own := m.unitOf(ctx, os.Getpid()); slices.Contains(names, own) {
		return nil, fmt.Errorf("%q matches %s, the scope that probesh itself runs in, so nothing was stopped; "+
			"use a narrower pattern, or run probesh from another terminal or over ssh", glob, own)
	}
	s := stopping{Manager: m, glob: glob, names: names}
	err = s.begin(ctx)
	if err == nil {
		err = poll(ctx, func() (bool, error) { return s.advance(ctx, time.Now().After(deadline)) })
	}
	if err != nil {
		return nil, failure("stop "+strings.Join(names, ", "), err)
	}
	return names, nil
}

// stopping is one call of Stop.
type stopping struct {
	*Manager
	glob  string
	names []string
	// members are watched apart from their units: with some kill modes, a scope
	// counts as stopped while its processes run on.
	members []procfs.ID
}

func (s *stopping) begin(ctx context.Context) error {
	for _, name := range s.names {
		var members []struct {
			Cgroup  string
			PID     uint32
			Command string
		}
		err := s.object.CallWithContext(ctx, managerInterface+".GetUnitProcesses", 0, name).Store(&members)
		if err == nil {
			_, err = s.conn.StopUnitContext(ctx, name, "replace", nil)
		}
		if unlessGone(err) != nil {
			return err
		}
		for _, member := range members {
			if info, ok := procfs.Look(int(member.PID)); ok {
				s.members = append(s.members, info.ID)
			}
		}
	}
	return nil
}

// advance tells whether all is gone, and kills what is left if it is overdue.
func (s *stopping) advance(ctx context.Context, overdue bool) (bool, error) {
	live, failed, err := s.matching(ctx, s.glob)
	if err != nil {
		return false, err
	}
	for _, name := range failed {
		if err := unlessGone(s.conn.ResetFailedUnitContext(ctx, name)); err != nil {
			return false, err
		}
	}
	live = slices.DeleteFunc(live, func(name string) bool { return !slices.Contains(s.names, name) })
	s.members = slices.DeleteFunc(s.members, func(id procfs.ID) bool { return !id.Alive() })
	if overdue {
		err = s.kill(ctx, live)
	}
	return len(live) == 0 && len(s.members) == 0, err
}

func (s *stopping) kill(ctx context.Context, units []string) error {
	for _, name := range units {
		// This fails for a unit that has just emptied. If any other failure
		// matters, the members' signals or the deadline report it.
		_ = s.conn.KillUnitWithTarget(ctx, name, systemd.All, int32(syscall.SIGKILL))
	}
	for _, id := range s.members {
		if err := id.Signal(syscall.SIGKILL); err != nil {
			return fmt.Errorf("process %d: %w", id.PID, err)
		}
	}
	return nil
}

// unlessGone forgives a unit for having ended by itself in the meantime.
func unlessGone(err error) error {
	if refusal, ok := errors.AsType[dbus.Error](err); ok && refusal.Name == "org.freedesktop.systemd1.NoSuchUnit" {
		return nil
	}
	return err
}

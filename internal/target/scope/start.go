package scope

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

// maxPrefix leaves room for our suffix in systemd's 255 characters.
const maxPrefix = 240

// Start moves a process into a new scope of app.slice, named PREFIX-RANDOM.scope
// as a desktop would name it, and returns that name once the process is there.
func (m *Manager) Start(ctx context.Context, prefix string, pid int) (string, error) {
	name, err := unitName(prefix)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	_, err = m.conn.StartTransientUnitContext(ctx, name, "fail", []systemd.Property{
		systemd.PropDescription("Application launched by probesh"),
		systemd.PropSlice("app.slice"),
		systemd.PropPids(uint32(pid)),
		// Otherwise a scope that was killed lingers as failed.
		{Name: "CollectMode", Value: dbus.MakeVariant("inactive-or-failed")},
	}, nil)
	if err == nil {
		err = poll(ctx, func() (bool, error) { return m.settled(ctx, name) })
	}
	if err != nil {
		return "", failure("start the scope "+name, err)
	}
	if m.unitOf(ctx, pid) != name {
		return "", fmt.Errorf("the user manager could not move process %d into the scope %s; "+
			"it can only take processes of a login session of its user, so log in as that user instead of using su", pid, name)
	}
	return name, nil
}

// settled tells whether the unit has no job left, however the last one ended.
func (m *Manager) settled(ctx context.Context, name string) (bool, error) {
	units, err := m.conn.ListUnitsByNamesContext(ctx, []string{name})
	return len(units) == 0 || units[0].JobId == 0, err
}

// unitOf names the unit that holds a process, or is empty if none of this
// manager's does.
func (m *Manager) unitOf(ctx context.Context, pid int) string {
	name, _ := m.conn.GetUnitNameByPID(ctx, uint32(pid))
	return name
}

func unitName(prefix string) (string, error) {
	stem := strings.TrimRight(strings.TrimSuffix(prefix, ".scope"), "-")
	if stem == "" || len(stem) > maxPrefix || strings.ContainsFunc(stem, invalidInName) {
		return "", fmt.Errorf("%q cannot begin a scope's name; "+
			"use 1 to %d letters, digits and any of - _ . : \\, as in \"app-myprogram\"", prefix, maxPrefix)
	}
	return fmt.Sprintf("%s-%08d.scope", stem, rand.N(100_000_000)), nil
}

func invalidInName(r rune) bool {
	alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !alphanumeric && !strings.ContainsRune(`-_.:\`, r)
}

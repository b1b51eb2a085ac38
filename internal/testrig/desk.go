package testrig

import (
	"bufio"
	_ "embed" // for the desk's scripts
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The desk's unprivileged user, who exists nowhere else.
const (
	UserName = "tester"
	UserID   = 61234
	// ExtraGroupID is the user's supplementary group.
	ExtraGroupID = 61235
	Password     = "sesame"
)

// Sudo says what the desk's sudoers file grants its user.
type Sudo string

// The kinds of sudo that people have.
const (
	SudoFree     Sudo = "free"
	SudoPassword Sudo = "password"
	SudoDenied   Sudo = "denied"
	SudoMissing  Sudo = "missing"
	// These have doas, which wants a password: alone, and behind a script called sudo.
	OnlyDoas     Sudo = "doas"
	SudoOverDoas Sudo = "doas-script"
)

// DeskOptions describe the machine that a test wants.
type DeskOptions struct {
	// Root makes root the desk's user.
	Root bool
	// Sudo is SudoFree if empty.
	Sudo Sudo
	// Manager starts a real systemd user manager for the user. Its environment
	// has WAYLAND_DISPLAY=wayland-desk, which the user's commands lack.
	Manager bool
}

// A Desk is somebody's machine: namespaces with their own accounts, sudoers,
// /run, network and cgroup tree. It changes nothing outside them, and every
// process in it is killed when the test ends. Files and pids are shared.
type Desk struct {
	// Home is the user's home folder.
	Home string
	// Login is a program that runs its arguments as the user would after
	// logging in over ssh.
	Login string
	// PID is a process in the desk's namespaces.
	PID int

	dir, cgroup string
	uid         int
}

var (
	//go:embed desk/setup.sh
	setupScript string
	//go:embed desk/login.sh
	loginScript string
)

// NewDesk sets up a desk for the rest of a test.
func NewDesk(t testing.TB, options DeskOptions) *Desk {
	t.Helper()
	d := &Desk{dir: Dir(t), uid: UserID}
	if options.Root {
		d.uid = 0
	}
	d.Home, d.Login = filepath.Join(d.dir, "home"), filepath.Join(d.dir, "as-user")
	var err error
	d.cgroup, err = os.MkdirTemp(cgroup2Mount(t), "probesh-test-")
	Must(t, err)
	t.Cleanup(func() { d.remove(t) })
	d.setUp(t, options)
	header := fmt.Sprintf("#!/bin/sh\ndesk=%q cgroup=%q uid=%d holder=%d\n", d.dir, d.cgroup, d.uid, d.PID)
	WriteProgram(t, d.Login, header+loginScript)
	if options.Manager {
		d.startManager(t)
	}
	return d
}

// WriteProgram makes an executable file. A child process writes it: if we did,
// another test's fork could hold it open, and running it would fail as busy.
func WriteProgram(t testing.TB, path, text string) {
	t.Helper()
	cmd := exec.Command("sh", "-c", `cat >"$0" && chmod 755 "$0"`, path)
	cmd.Stdin = strings.NewReader(text)
	Must(t, cmd.Run())
}

func (d *Desk) setUp(t testing.TB, options DeskOptions) {
	t.Helper()
	const enter = `echo $$ >"$cgroup/cgroup.procs" && exec unshare --mount --cgroup --net sh -ec "$0"`
	holder := exec.Command("sh", "-c", enter, setupScript)
	holder.Env = append(os.Environ(),
		"desk="+d.dir, "cgroup="+d.cgroup, "uid="+strconv.Itoa(d.uid), "sudo="+string(options.Sudo),
		"name="+UserName, "id="+strconv.Itoa(UserID), "extra="+strconv.Itoa(ExtraGroupID))
	holder.Stderr = os.Stderr
	// The holder also ends with this pipe, should the test be killed.
	lifeline, err := holder.StdinPipe()
	Must(t, err)
	ready, err := holder.StdoutPipe()
	Must(t, err)
	Must(t, holder.Start())
	t.Cleanup(func() { _ = errors.Join(lifeline.Close(), holder.Wait()) })
	if !bufio.NewScanner(ready).Scan() {
		t.Fatal("the desk's set-up failed; it needs root, util-linux and sudo")
	}
	d.PID = holder.Process.Pid
}

func (d *Desk) startManager(t testing.TB) {
	t.Helper()
	manager := d.Command("env", "WAYLAND_DISPLAY=wayland-desk", "/lib/systemd/systemd", "--user", "--unit=basic.target")
	manager.Env = []string{"PATH=/usr/bin:/bin", "DESK_CGROUP=manager"}
	Must(t, manager.Start())
	go func() { _ = manager.Wait() }()
	Await(t, "the user manager", func() bool {
		return d.Command("systemctl", "--user", "is-active", "basic.target").Run() == nil
	})
}

// Command prepares a command of the desk's user, in their home folder.
func (d *Desk) Command(argv ...string) *exec.Cmd {
	cmd := exec.Command(d.Login, argv...)
	cmd.Dir = d.Home
	return cmd
}

// Give makes the desk's user the owner of a folder and all in it.
func (d *Desk) Give(t testing.TB, dir string) {
	t.Helper()
	Tool(t, "", "chown", "-R", fmt.Sprintf("%d:%[1]d", d.uid), dir)
}

// remove kills what runs in the desk's cgroups, and removes them, deepest first.
func (d *Desk) remove(t testing.TB) {
	t.Helper()
	Must(t, os.WriteFile(filepath.Join(d.cgroup, "cgroup.kill"), []byte("1"), 0))
	Await(t, "the desk's processes to end", func() bool {
		var groups []string
		_ = filepath.WalkDir(d.cgroup, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				groups = append(groups, path)
			}
			return nil
		})
		for _, group := range slices.Backward(groups) {
			_ = os.Remove(group)
		}
		return len(groups) == 0
	})
}

func cgroup2Mount(t testing.TB) string {
	t.Helper()
	mounts := Tool(t, "", "findmnt", "--noheadings", "--list", "--types", "cgroup2", "--output", "TARGET")
	mount, _, _ := strings.Cut(mounts, "\n")
	return mount
}

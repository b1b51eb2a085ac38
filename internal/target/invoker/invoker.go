// Package invoker finds the user behind `sudo probesh` or `doas probesh`, and becomes
// them, so that programs, scopes and files are theirs and not root's.
package invoker

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// A User is the person who ran sudo or doas.
type User struct {
	Name     string
	UID, GID int
}

// Sudoed returns the invoking user, if this process is root by way of sudo or doas
// and that user is not root.
func Sudoed() (User, bool) {
	name, uidText, gidText := os.Getenv("SUDO_USER"), os.Getenv("SUDO_UID"), os.Getenv("SUDO_GID")
	// doas, and the script called sudo that runs it, give only a name.
	if doasUser := os.Getenv("DOAS_USER"); uidText == "" && doasUser != "" {
		if account, err := user.Lookup(doasUser); err == nil {
			name, uidText, gidText = account.Username, account.Uid, account.Gid
		}
	}
	// 31 bits leave out -1, which would make setuid change nothing.
	uid, uidErr := strconv.ParseUint(uidText, 10, 31)
	gid, gidErr := strconv.ParseUint(gidText, 10, 31)
	if os.Geteuid() != 0 || uidErr != nil || gidErr != nil || uid == 0 {
		return User{}, false
	}
	return User{Name: name, UID: int(uid), GID: int(gid)}, true
}

// Become gives up root for good, in every thread, and undoes what sudo did to
// the variables that say who the user is.
func (u User) Become() error {
	// A user from a directory service may be in no file; sudo's ids serve then.
	account, err := user.LookupId(strconv.Itoa(u.UID))
	if err != nil {
		account = &user.User{Username: u.Name, Gid: strconv.Itoa(u.GID), HomeDir: os.Getenv("SUDO_HOME")}
	}
	if err := u.changeIDs(account); err != nil {
		return fmt.Errorf("cannot become %s again after sudo: %w; run probesh without sudo, which it calls when it must",
			u.Name, err)
	}
	return u.restoreEnvironment(account)
}

func (u User) changeIDs(account *user.User) error {
	groups := []int{u.GID}
	ids, _ := account.GroupIds() // without the list, the user only has fewer rights
	for _, id := range ids {
		if gid, err := strconv.Atoi(id); err == nil && gid != u.GID {
			groups = append(groups, gid)
		}
	}
	if err := syscall.Setgroups(groups); err != nil {
		return err
	}
	if err := syscall.Setresgid(u.GID, u.GID, u.GID); err != nil {
		return err
	}
	return syscall.Setresuid(u.UID, u.UID, u.UID)
}

func (u User) restoreEnvironment(account *user.User) error {
	var err error
	set := func(name, value string) {
		if value == "" {
			err = errors.Join(err, os.Unsetenv(name))
		} else {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	set("USER", account.Username)
	set("LOGNAME", account.Username)
	// What is the user's already came through `sudo -E`, and is what they want.
	if !u.owns(os.Getenv("HOME")) {
		set("HOME", account.HomeDir)
	}
	if !u.owns(os.Getenv("XDG_RUNTIME_DIR")) {
		dir := "/run/user/" + strconv.Itoa(u.UID)
		if !u.owns(dir) {
			dir = ""
		}
		set("XDG_RUNTIME_DIR", dir)
	}
	for _, name := range []string{"SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_HOME", "SUDO_COMMAND", "SUDO_TTY",
		"DOAS_USER", "MAIL"} {
		set(name, "")
	}
	return err
}

func (u User) owns(path string) bool {
	var stat syscall.Stat_t
	return syscall.Stat(path, &stat) == nil && int(stat.Uid) == u.UID
}

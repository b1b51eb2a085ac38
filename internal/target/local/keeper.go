package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"probesh/internal/keeper/client"
	"probesh/internal/keeper/wire"
)

// IsRemote implements target.Target.
func (Machine) IsRemote() bool { return false }

// StartKeeper starts a keeper, through sudo or doas unless we are root. A password is
// asked for once where a person can type it, and is otherwise an error.
func (m Machine) StartKeeper(ctx context.Context) (client.Conn, error) {
	if os.Geteuid() == 0 {
		return spawnAsRoot()
	}
	helper, err := findHelper()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find probesh's own file, to run it through %s: %w", helper.name(), err)
	}
	conn, err := helper.spawnUnasked(self)
	switch {
	case err == nil:
		return conn, nil
	case m.WithPassword != nil:
		return m.WithPassword(ctx, []string{string(helper), self, wire.KeeperArg})
	case !hasTerminal():
		return nil, fmt.Errorf("probes need root, and %s did not give it (%w); run probesh on a terminal, "+
			"where %[1]s can ask for a password, or as root, or with passwordless %[1]s", helper.name(), err)
	}
	return helper.spawnAsking(ctx, self)
}

func spawnAsRoot() (client.Conn, error) {
	cmd := exec.Command("/proc/self/exe", wire.KeeperArg)
	cmd.Args[0] = os.Args[0]
	conn, err := Spawn(cmd)
	if err != nil {
		return nil, fmt.Errorf("cannot start the keeper: %w", err)
	}
	return conn, nil
}

// helper is the path of a program that gives root: sudo, doas, or a script called sudo
// that runs doas, as on postmarketOS. They have only the option -n in common.
type helper string

func (h helper) name() string { return filepath.Base(string(h)) }

func findHelper() (helper, error) {
	if sudo, err := exec.LookPath("sudo"); err == nil {
		return helper(sudo), nil
	}
	// Without rules, doas refuses everyone.
	rules, _ := filepath.Glob("/etc/doas.*")
	if doas, err := exec.LookPath("doas"); err == nil && len(rules) > 0 {
		return helper(doas), nil
	}
	return "", errors.New("probes need root, and there is no sudo on PATH; install sudo or doas, or run probesh as root")
}

// spawnUnasked fails if the helper wants a password.
func (h helper) spawnUnasked(self string) (client.Conn, error) {
	return Spawn(exec.Command(string(h), "-n", self, wire.KeeperArg))
}

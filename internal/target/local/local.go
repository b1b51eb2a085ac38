// Package local is the machine that this process runs on, as a target.
package local

import (
	"context"
	"os"
	"time"

	"probesh/internal/binary/machine"
	"probesh/internal/keeper/client"
	"probesh/internal/kernel/procfs"
	"probesh/internal/target"
	"probesh/internal/target/launch"
	"probesh/internal/target/scope"
)

// Machine is this machine. The methods are those of target.Target.
type Machine struct {
	// WithPassword, if set, runs a command that starts the keeper and wants a password,
	// in place of asking on this process's terminal.
	WithPassword func(ctx context.Context, argv []string) (client.Conn, error)
}

var _ target.Target = Machine{}

// Files implements target.Target.
func (Machine) Files() machine.Files { return machine.Local{} }

// Self implements target.Target.
func (Machine) Self(context.Context) (target.Self, error) {
	path, err := os.Executable()
	return target.Self{Path: path, PID: int32(os.Getpid()), Root: os.Geteuid() == 0}, err
}

// Run implements target.Target.
func (Machine) Run(ctx context.Context, spec launch.Spec) (launch.Result, error) {
	return launch.Run(ctx, spec)
}

// Named implements target.Target.
func (Machine) Named(_ context.Context, name string) ([]procfs.Status, error) {
	return procfs.Named(name), nil
}

// Scopes implements target.Target.
func (Machine) Scopes(ctx context.Context) ([]string, error) {
	manager, err := scope.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer manager.Close()
	return manager.List(ctx)
}

// RemoveNameFiles implements target.Target.
func (Machine) RemoveNameFiles(_ context.Context, files launch.NameFiles) error {
	files.Remove()
	return nil
}

// StopScopes implements target.Target.
func (Machine) StopScopes(ctx context.Context, glob string, timeout time.Duration) ([]string, error) {
	manager, err := scope.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer manager.Close()
	return manager.Stop(ctx, glob, timeout)
}

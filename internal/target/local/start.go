package local

import (
	"context"
	"time"

	"probesh/internal/target"
	"probesh/internal/target/launch"
	"probesh/internal/target/scope"
)

// Start implements target.Target.
func (Machine) Start(ctx context.Context, spec launch.Spec, scopePrefix string) (target.Gate, error) {
	if scopePrefix != "" {
		return startInScope(ctx, spec, scopePrefix)
	}
	child, err := launch.Start(spec)
	if err != nil {
		return nil, err
	}
	return &launched{Child: child, argv: spec.Argv}, nil
}

func startInScope(ctx context.Context, spec launch.Spec, prefix string) (target.Gate, error) {
	manager, err := scope.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer manager.Close()
	if spec.Desktop, err = manager.Environment(ctx); err != nil {
		return nil, err
	}
	spec.Mode = launch.Independent
	child, err := launch.Start(spec)
	if err != nil {
		return nil, err
	}
	name, err := manager.Start(ctx, prefix, child.PID)
	if err != nil {
		child.Abandon()
		return nil, err
	}
	return &launched{Child: child, argv: spec.Argv, scope: name}, nil
}

// launched is a child of this process, as a target.Gate.
type launched struct {
	*launch.Child
	argv  []string
	scope string
}

func (l *launched) Identity() target.Identity {
	return target.Identity{PID: int32(l.PID), Argv: l.argv, Scope: l.scope}
}

func (l *launched) Stop(timeout time.Duration, family []int32) error {
	known := make([]int, len(family))
	for i, pid := range family {
		known[i] = int(pid)
	}
	return l.Child.Stop(timeout, known...)
}

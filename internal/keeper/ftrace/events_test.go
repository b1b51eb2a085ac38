package ftrace

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/tracefs"
)

func TestARefusedReturnProbeNamesTheKernel(t *testing.T) {
	err := refused(wire.BadDefinition, &event{Event: wire.Event{Return: true}}, &tracefs.RefusalError{Cause: unix.EINVAL})
	if !strings.Contains(err.Error(), "no return probes") {
		t.Errorf("got %v", err)
	}
}

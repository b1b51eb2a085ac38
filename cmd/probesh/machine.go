package main

import (
	"os"

	"probesh/builtins"
	"probesh/internal/target/remote"
)

// hostVariable is the default of --host.
const hostVariable = "PROBESH_HOST"

// chooseDevice returns the other machine that is to be traced, or nil for this one.
func chooseDevice(host *builtins.Host, args []string) *remote.Device {
	name := os.Getenv(hostVariable)
	spec := commandLine()
	values, _ := spec.Parse(args) // parseCommandLine reports what is wrong
	if values.Has(hostFlag) {
		name = values[hostFlag][0]
	}
	if name == "" {
		return nil
	}
	options := remote.Options{Host: name, Version: versionName(), Console: host.Console}
	return remote.New(host.Interrupts.Context(), options)
}

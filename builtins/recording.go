package builtins

import "probesh/internal/trace"

func recordingMethods() []Method[*trace.Trace] { return nil }

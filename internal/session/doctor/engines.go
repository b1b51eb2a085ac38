package doctor

import (
	"errors"

	"probesh/internal/engine"
	"probesh/internal/session"
)

var engineRemedies = map[engine.Name]string{
	engine.BPF: "use --engine ftrace, which is slower, cuts stacks short and cannot read every value; " +
		"bpf needs Linux 6.6 with CONFIG_BPF_SYSCALL",
	engine.Ftrace: "only keep() needs it, if bpf works; " +
		"it takes CONFIG_UPROBE_EVENTS, outside any pid namespace",
}

func engineTrial(name engine.Name) trial {
	run := func(e *examination) (string, error) { return e.onEngine(name) }
	return trial{string(name) + " engine", false, run, engineRemedies[name]}
}

// onEngine arms and launches on one engine, and then puts the session's own choice back.
func (e *examination) onEngine(name engine.Name) (detail string, err error) {
	inUse, _ := e.session.Engine(e.ctx) // if there is none, the first trials have said why
	var before engine.Name
	_, err = e.session.Configure(func(limits *session.Limits) { before, limits.Engine = limits.Engine, name })
	if err != nil {
		return "", err
	}
	detail, err = e.armThenLaunch()
	if inUse.Name == name {
		detail += "; this engine is in use"
	}
	err = errors.Join(err, e.session.Disarm(e.session.Probes()))
	_, restoreErr := e.session.Configure(func(limits *session.Limits) { limits.Engine = before })
	return detail, errors.Join(err, restoreErr)
}

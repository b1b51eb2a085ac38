// Package doctor finds out what works on this machine by doing it.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"probesh/internal/binary/symbols"
	"probesh/internal/engine"
	"probesh/internal/probe"
	"probesh/internal/probe/plan"
	"probesh/internal/session"
	"probesh/internal/target/launch"
	"probesh/internal/trace"
	"probesh/internal/ui/render"
)

// Check is the outcome of one trial.
type Check struct {
	Name string
	OK   bool
	// Essential says that without this, nothing can be traced.
	Essential bool
	// Detail is what was seen, and Remedy what to do if it failed.
	Detail, Remedy string
}

type trial struct {
	name      string
	essential bool
	run       func(*examination) (string, error)
	remedy    string
}

type examination struct {
	ctx     context.Context
	session *session.Session
	self    string
	beat    *symbols.Symbol
	// profiled is a run of the subject under the profiler, which several trials look into.
	profiled *trace.Trace
}

// Examine runs every trial, in a session that has nothing armed.
func Examine(ctx context.Context, s *session.Session) ([]Check, error) {
	if s.State().Armed > 0 {
		return nil, errors.New("the trials need a session with nothing armed; disarm() first, or run `probesh doctor`")
	}
	e := &examination{ctx: ctx, session: s}
	var checks []Check
	var broken string
	for _, t := range []trial{
		{"root or sudo", true, (*examination).root,
			"give this user passwordless sudo, or run probesh as root"},
		{"arm, then launch", true, (*examination).armThenLaunch,
			"use an engine that is ok below, or a kernel of 5.4 or later with CONFIG_UPROBE_EVENTS"},
		{"arming late", false, (*examination).armLate,
			"restart programs with launch() after arming, and do not rely on attach() or late=True"},
		{"return probes", false, (*examination).returns,
			"arm without ret=True, or use a newer kernel"},
		{"stacks", false, (*examination).stacks,
			"arm without stack=True; stacks need perf_event_open, which a seccomp filter may block"},
		{"verdicts", false, (*examination).verdicts,
			"allow perf_event_open, which a seccomp filter may block; without it a zero may be `unknown`"},
	} {
		if broken != "" {
			remedy := fmt.Sprintf("mend %q first", broken)
			checks = append(checks, Check{Name: t.name, Essential: t.essential, Detail: "not tried", Remedy: remedy})
			continue
		}
		check := e.try(t)
		checks = append(checks, check)
		if t.essential && !check.OK {
			broken = t.name
		}
	}
	if checks[0].OK {
		checks = append(checks, e.try(engineTrial(engine.BPF)), e.try(engineTrial(engine.Ftrace)))
		for _, t := range sourceTrials() {
			checks = append(checks, e.try(t))
		}
	}
	manager := trial{"systemd user manager", false, (*examination).manager,
		"only stop_scope() and launch(scope=...) need it; " +
			"log in through systemd-logind, or run `loginctl enable-linger`"}
	return append(checks, e.try(manager)), context.Cause(ctx)
}

func (e *examination) try(t trial) Check {
	detail, err := t.run(e)
	err = errors.Join(err, e.session.Disarm(e.session.Probes()))
	if err != nil {
		return Check{Name: t.name, Essential: t.essential, Detail: err.Error(), Remedy: t.remedy}
	}
	return Check{Name: t.name, Essential: t.essential, OK: true, Detail: detail}
}

func (e *examination) root() (string, error) {
	if err := e.session.StartKeeper(e.ctx); err != nil {
		return "", err
	}
	self, err := e.session.Target.Self(e.ctx)
	if err != nil {
		return "", err
	}
	e.self = self.Path
	if self.Root {
		return "running as root", nil
	}
	return "the keeper runs through sudo", nil
}

func (e *examination) resolve(name string) (*symbols.Symbol, error) {
	return e.session.Library.Resolve(e.self, name, symbols.ResolveOptions{})
}

func (e *examination) arm(subject session.Subject, options session.ArmOptions) error {
	options.Name = "beat"
	_, err := e.session.Arm(e.ctx, []session.Subject{subject}, options)
	return err
}

func (e *examination) launch(args ...string) (*session.Process, error) {
	argv := append([]string{e.self, SubjectArg}, args...)
	return e.session.Launch(e.ctx, launch.Spec{Argv: argv, Mode: launch.Background}, "")
}

// trace arms a probe, and runs the subject to its end.
func (e *examination) trace(subject session.Subject, options session.ArmOptions, args ...string) (
	*trace.Trace, error,
) {
	if err := e.arm(subject, options); err != nil {
		return nil, err
	}
	if _, err := e.session.Read(e.ctx, session.ReadOptions{Fresh: true}); err != nil {
		return nil, err
	}
	program, err := e.launch(args...)
	if err != nil {
		return nil, err
	}
	t, err := e.session.Read(e.ctx, session.ReadOptions{Until: program, Wait: new(time.Minute)})
	if code, _ := program.ExitCode(); err == nil && code != 0 {
		err = fmt.Errorf("the traced program ended with status %d", code)
	}
	return t, err
}

func expectCalls(t *trace.Trace, what string, n int) (string, error) {
	detail := fmt.Sprintf("%d of %d %s recorded", n, subjectCalls, what)
	if n == subjectCalls {
		return detail, nil
	}
	return "", fmt.Errorf("%s: %s", detail, t.Verdict("beat").Reason)
}

func (e *examination) armThenLaunch() (_ string, err error) {
	e.beat, err = e.resolve(nameOf(beat))
	if err != nil {
		return "", err
	}
	t, err := e.trace(session.Subject{Symbol: e.beat}, session.ArmOptions{})
	if err != nil {
		return "", err
	}
	return expectCalls(t, "calls", t.Count(trace.All()))
}

func (e *examination) armLate() (string, error) {
	outer, err := e.resolve(nameOf(pulse))
	if err != nil {
		return "", err
	}
	if _, err := e.session.Arm(e.ctx, []session.Subject{{Symbol: outer}}, session.ArmOptions{}); err != nil {
		return "", err
	}
	program, err := e.launch(foreverArg)
	if err != nil {
		return "", err
	}
	defer func() { _ = program.Stop(session.StopGrace) }()
	if _, err := e.await(outer.Name); err != nil { // it is surely running
		return "", err
	}
	if err := e.arm(session.Subject{Symbol: e.beat}, session.ArmOptions{Late: true}); err != nil {
		return "", err
	}
	return e.await("beat")
}

// await reads until a probe fires, for a few seconds at most.
func (e *examination) await(name string) (string, error) {
	const slice, slices = 20 * time.Millisecond, 250
	for i := 0; ; i++ {
		t, err := e.session.Read(e.ctx, session.ReadOptions{Wait: new(slice)})
		switch {
		case err != nil:
			return "", err
		case t.Count(trace.Named(name)) > 0:
			return "a probe fired in a program that was already running", nil
		case i == slices || e.ctx.Err() != nil:
			return "", fmt.Errorf("no events from a running program: %s", t.Verdict(name).Reason)
		}
	}
}

func (e *examination) returns() (string, error) {
	// A plan for Go would use the function's own return instructions.
	byKernel := &probe.Plan{Arch: e.beat.Binary.File.Arch, Returns: true, Sites: []probe.Site{
		{Offset: e.beat.Offset, Role: probe.Entry},
		{Offset: e.beat.Offset, Role: probe.Return, KernelReturn: true},
	}}
	t, err := e.trace(session.Subject{Symbol: e.beat, Plan: byKernel}, session.ArmOptions{})
	if err != nil {
		return "", err
	}
	return expectCalls(t, "returns", t.Spans(trace.All()).Len())
}

func (e *examination) stacks() (string, error) {
	t, err := e.trace(session.Subject{Symbol: e.beat}, session.ArmOptions{Options: plan.Options{Stack: true}})
	if err != nil {
		return "", err
	}
	right, events := 0, t.Events(trace.All())
	for i := range events.Len() {
		stack := events.At(i).Stack
		if stack != nil && len(stack.Frames) > 1 && stack.Frames[1].Function == nameOf(pulse) {
			right++
		}
	}
	return expectCalls(t, "callers", right)
}

func (e *examination) verdicts() (string, error) {
	silent, err := e.resolve(nameOf(unused))
	if err != nil {
		return "", err
	}
	t, err := e.trace(session.Subject{Symbol: silent}, session.ArmOptions{})
	if err != nil {
		return "", err
	}
	if v := t.Verdict("beat"); v.Code != trace.NeverCalled {
		return "", fmt.Errorf("a function that was not called got the verdict %s: %s", v.Code, v.Reason)
	}
	return "a function that was not called is never_called", nil
}

func (e *examination) manager() (string, error) {
	scopes, err := e.session.Target.Scopes(e.ctx)
	return "it answers, and has " + render.Plural(len(scopes), "scope"), err
}

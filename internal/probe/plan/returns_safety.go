package plan

import (
	"probesh/internal/binary/code"
)

// Safety is what decides, besides the probed file and what it links to, where
// the kernel's return probe may be used.
type Safety struct {
	// Insist is ret="kernel": the user vouches for the program.
	Insist bool
	// TrampolineKills says that this kernel returns through a system call that
	// seccomp sees, so that any of its return probes can kill a sandboxed process.
	TrampolineKills bool
	// Evidence has, for single dangers, what the process's other files show of them.
	Evidence map[code.Dangers]string
}

const (
	insistAdvice    = `if you know it to be safe, use ret="kernel" or --kernel-returns`
	trampolineKills = "this kernel returns through a system call that seccomp can kill a process for"
)

// objectionToJump says why a tail jump may not have a kernel return probe, or
// returns "" if it may.
func (p *placer) objectionToJump(exit code.Exit) string {
	fears, canAwait := p.program.CanAwait(exit.Callee)
	switch {
	case !exit.Bare:
		return "nothing shows where its return address is by then"
	case canAwait || p.safety.Insist:
		return p.objectionTo(fears)
	case exit.Callee.ReadsReturnAddress():
		return "that function goes by its return address"
	}
	return "an exception may pass through it"
}

// objectionTo returns the evidence of one of the dangers, or "" if there is
// none. The plan then depends on there being none in the traced program either.
func (p *placer) objectionTo(fears code.Dangers) string {
	switch {
	case p.safety.Insist && p.safety.TrampolineKills:
		p.warnf("%s gets a kernel return probe, as asked, although %s", p.sym.Name, trampolineKills)
		return ""
	case p.safety.Insist:
		return ""
	case p.safety.TrampolineKills:
		return trampolineKills
	}
	for danger := range fears.Each() {
		if evidence := p.safety.Evidence[danger]; evidence != "" {
			return evidence
		}
		if evidence := p.sym.Binary.LinkedEvidence(danger); evidence != "" {
			return evidence
		}
	}
	return ""
}

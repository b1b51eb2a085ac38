package plan_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"probesh/internal/binary/code"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
	"probesh/internal/probe/plan"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// describeSites spells each site as its role and its distance from the symbol.
func describeSites(sym *symbols.Symbol, p *probe.Plan) string {
	var words []string
	for _, site := range p.Sites {
		role := [...]string{probe.Entry: "entry", probe.Return: "ret", probe.Hit: "hit"}[site.Role]
		switch {
		case site.KernelReturn:
			role = "kernel"
		case site.Repeats:
			role = "repeats"
		}
		words = append(words, fmt.Sprintf("%s%+d", role, int64(site.Offset-sym.Offset)))
	}
	return strings.Join(append(words, p.Warnings...), " ")
}

func TestSitesOfAssembly(t *testing.T) {
	const x86, arm = "x86_64-linux-gnu-gcc", "aarch64-linux-gnu-gcc"
	returns, fetches := plan.Options{Return: true}, plan.Options{Args: []plan.Arg{{Label: "a", Expr: "arg0", Param: -1}}}
	insists := plan.Options{Return: true, Safety: plan.Safety{Insist: true}}
	sandboxed := plan.Options{Return: true, Safety: plan.Safety{TrampolineKills: true}}
	fibers := plan.Options{Return: true, Safety: plan.Safety{Evidence: map[code.Dangers]string{code.Switching: "fibers"}}}
	for _, c := range []struct {
		compiler, body string
		options        plan.Options
		want           string
	}{
		{x86, "endbr64; push %rbx; pop %rbx; ret", plan.Options{}, `^entry\+4$`},
		{x86, "endbr64; mov %edi,%eax; ret", returns, `^entry\+0 kernel\+0$`},
		{x86, "endbr64; push %rbx; call *%rdi; pop %rbx; ret", returns, `^entry\+4 ret\+8$`},
		{x86, "vpbroadcastb %esi,%ymm16; vpxor %xmm0,%xmm0,%xmm0; ret", fetches, `^entry\+10$`},
		{x86, "vmovd %xmm0,%edi; ret", plan.Options{}, `^entry\+4$`},
		{x86, "vmovd %xmm0,%edi; ret", fetches, `the instruction at offset \S+ is a vector instruction`},
		{x86, "vpxor %xmm0,%xmm0,%xmm0; 1: dec %edi; jne 1b; ret", plan.Options{}, `^repeats\+4 ret\+8$`},
		{x86, "1: dec %edi; jne 1b; jmp *%rsi", plan.Options{}, `^repeats\+0 ret\+4$`},
		{x86, "nop; jmp strlen@PLT", returns, `^entry\+0 kernel\+0$`},
		{x86, "nop; jmp usleep@PLT", returns, `^entry\+0 kernel\+1$`},
		{x86, "nop; jmp dlsym@PLT", returns, `^entry\+0 ret\+1 f can end by jumping to dlsym`},
		{x86, "nop; .byte 0x06; ret", returns, `^entry\+0 kernel\+0 f gets a kernel return probe, .* cannot be decoded`},
		{x86, "nop; jmp *%rsi", insists, `^entry\+0 kernel\+1$`},
		{x86, "nop; jmp usleep@PLT", fibers, `^entry\+0 ret\+1 f can end by jumping to usleep, .*\(fibers\)`},
		{x86, "test %edi,%edi; jne 1f; call *%rsi; 1: jmp strlen@PLT", fibers, `^entry\+0 kernel\+6$`},
		{x86, "nop; .byte 0x06; ret", fibers, `^cannot record the returns of f: .*\(fibers\)`},
		{x86, "mov %edi,%eax; ret", sandboxed, `^entry\+0 ret\+2$`},
		{x86, "nop; jmp strlen@PLT", sandboxed, `^entry\+0 ret\+1 f can end by jumping to strlen, .*seccomp`},
		{x86, "nop; .byte 0x06; ret", sandboxed, `^cannot record the returns of f: .*seccomp`},
		{x86, ".byte 0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0; ret", plan.Options{}, `^entry\+10$`},
		{arm, "nop; b usleep", fibers, `^entry\+0 ret\+4 f can end by jumping to usleep`},
		{arm, "nop; br x1", insists, `^entry\+0 kernel\+4$`},
		{x86, "1: pause; call *%rdi; jmp 1b", returns, `f never returns`},
		{arm, "ldxr w1,[x0]; ret", plan.Options{}, `the instruction at offset \S+ is of a kind`},
		{arm, "paciasp; stp x29,x30,[sp,-16]!; blr x0; ldp x29,x30,[sp],16; autiasp; ret", returns, `^entry\+0 ret\+20$`},
		{arm, ".arch armv8.3-a; paciasp; stp x29,x30,[sp,-16]!; blr x0; ldp x29,x30,[sp],16; retaa", returns,
			`^entry\+0 kernel\+0 f gets a kernel return probe`},
	} {
		source := ".globl f; .type f,%function; f: .cfi_startproc; " + c.body + "; .cfi_endproc; .size f,.-f\n"
		path := testrig.Compile(t, testrig.Fixture{
			Compiler: c.compiler, Flags: []string{"-shared", "-nostdlib"}, Sources: map[string]string{"f.s": source},
		})
		sym, err := symbols.NewLibrary(symbols.Options{}).Resolve(path, "f", symbols.ResolveOptions{})
		testrig.Must(t, err)
		p, err := plan.Build(sym, c.options)
		got := fmt.Sprint(err)
		if err == nil {
			got = describeSites(sym, p)
		}
		if !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s: got %q, want %s", c.body, got, c.want)
		}
	}
}

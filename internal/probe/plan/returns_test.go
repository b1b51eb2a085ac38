package plan_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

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
		role := [...]string{probe.Entry: "entry", probe.Return: "ret", probe.Hit: "hit", probe.Reset: "reset"}[site.Role]
		switch {
		case site.KernelReturn:
			role = "kernel"
		case site.When != 0:
			role = "branch"
		case site.After != 0:
			role = "point"
		case site.Repeats:
			role = "repeats"
		}
		words = append(words, fmt.Sprintf("%s%+d", role, int64(site.Offset-sym.Offset)))
	}
	if p.OpenEnd != nil {
		words = append(words, p.OpenEnd.Why)
	}
	return strings.Join(append(words, p.Warnings...), " ")
}

func TestSitesOfAssembly(t *testing.T) {
	const x86, arm = "x86_64-linux-gnu-gcc", "aarch64-linux-gnu-gcc"
	returns, fetches := plan.Options{Return: true}, plan.Options{Args: []plan.Arg{{Label: "a", Expr: "arg0", Param: -1}}}
	result := plan.Options{RetvalType: "s32"}
	kernel := plan.Options{Return: true, KernelReturns: true}
	for _, c := range []struct {
		compiler, body string
		options        plan.Options
		want           string
	}{
		{x86, "endbr64; push %rbx; pop %rbx; ret", plan.Options{}, `^entry\+4$`},
		{x86, "endbr64; mov %edi,%eax; ret", returns, `^entry\+0 ret\+6$`},
		{x86, "endbr64; push %rbx; call *%rdi; pop %rbx; ret", returns, `^entry\+4 ret\+8$`},
		{x86, "vpbroadcastb %esi,%ymm16; vpxor %xmm0,%xmm0,%xmm0; ret", fetches, `^entry\+10$`},
		{x86, "vmovd %xmm0,%edi; ret", plan.Options{}, `^entry\+4$`},
		{x86, "vmovd %xmm0,%edi; ret", fetches, `the instruction at offset \S+ is a vector instruction`},
		{x86, "vpxor %xmm0,%xmm0,%xmm0; 1: dec %edi; jne 1b; ret", plan.Options{}, `^repeats\+4 ret\+8$`},
		{x86, "1: dec %edi; jne 1b; jmp *%rsi", plan.Options{}, `^repeats\+0 ret\+4$`},
		{x86, "mov %edi,%eax; ret", kernel, `^entry\+0 ret\+2$`},
		{x86, "nop; jmp usleep@PLT", returns, `^entry\+0 can end by jumping to usleep$`},
		{x86, "nop; jmp usleep@PLT", kernel, `^entry\+0 kernel\+1$`},
		{x86, "nop; jmp *%rsi", kernel, `^entry\+0 kernel\+1$`},
		{x86, "nop; je 1f; call 0b; 1: jmp *%rsi", returns, `^entry\+0 point\+8 reset\+1 can end by jumping to a f`},
		{x86, "1: dec %edi; jne 1b; jmp *%rsi", returns, `^repeats\+0 reset\+4 can end`},
		{x86, "nop; .byte 0x06; ret", returns, `^entry\+0 cannot be decoded in full$`},
		{x86, "nop; .byte 0x06; ret", kernel, `^entry\+0 kernel\+0$`},
		{x86, ".byte 0x0f,0x1f,0x44,0,0; ret", plan.Options{}, `^entry\+5$`},
		{x86, ".byte 0x66,0x66,0x0f,0x1f,0x84,0,0,0,0,0; ret", plan.Options{}, `^entry\+10$`},
		{x86, ".byte 0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0; ret", plan.Options{}, `^entry\+10$`},
		{arm, "nop; b usleep", returns, `^entry\+0 can end by jumping to usleep$`},
		{arm, "nop; br x1", kernel, `^entry\+0 kernel\+4$`},
		{x86, "sub $8,%rsp; test %edi,%edi; je 1f; call *%rsi; 1: add $8,%rsp; ret", returns, `^entry\+6 ret\+14$`},
		{x86, "push %rbx; call *%rsi; test %eax,%eax; jne 1f; pop %rbx; ret; 1: ud2", returns, `^entry\+0 branch\+5$`},
		{x86, "push %rbx; call *%rsi; test %eax,%eax; jne 1f; pop %rbx; ret; 1: ud2", result, `^entry\+0 ret\+8$`},
		{x86, "test %edi,%edi; je 1f; ret; 1: inc %eax; ret", returns, `^entry\+2 ret\+2$`},
		{x86, "push %rbx; 1: call *%rsi; dec %ebx; jne 1b; pop %rbx; ret", returns, `^entry\+0 ret\+8$`},
		{x86, "cmpl $0,0b(%rip); jne 1f; 1: ret", plan.Options{}, `^entry\+7$`},
		{x86, "incl 0b(%rip); jne 1f; 1: ret", plan.Options{}, `^entry\+0$`},
		{x86, "inc %edi; jne 1f; 1: ret", fetches, `^entry\+0$`},
		{x86, "inc %esi; jne 1f; 1: ret", fetches, `^entry\+2$`},
		{x86, "mov (%rdi),%eax; jne 1f; 1: ret", plan.Options{}, `^entry\+0$`},
		{x86, "inc %esi; 1: dec %edi; jne 1b; ret", plan.Options{}, `^entry\+0$`},
		{arm, "stp x29,x30,[sp,-16]!; mov x0,x1; bl 0b; brk 0", fetches, `^entry\+0$`},
		{arm, "stp x29,x30,[sp,-16]!; mov x2,x1; bl 0b; brk 0", fetches, `^entry\+8$`},
		{x86, "1: pause; call *%rdi; jmp 1b", returns, `f never returns`},
		{arm, "ldxr w1,[x0]; ret", plan.Options{}, `the instruction at offset \S+ is of a kind`},
		{arm, "paciasp; stp x29,x30,[sp,-16]!; blr x0; ldp x29,x30,[sp],16; autiasp; ret", returns, `^entry\+8 ret\+20$`},
		{arm, ".arch armv8.3-a; paciasp; stp x29,x30,[sp,-16]!; blr x0; ldp x29,x30,[sp],16; retaa", returns,
			`^entry\+0 point\+12 reset\+8 returns by an instruction that the kernel cannot probe$`},
	} {
		source := ".globl f; .type f,%function; f: .cfi_startproc; 0: " + c.body + "; .cfi_endproc; .size f,.-f\n"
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

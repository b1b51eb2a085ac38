package variables_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/probe"
	"probesh/internal/probe/fetch"
	"probesh/internal/probe/variables"
	"probesh/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

const (
	gccX86, gccARM     = "x86_64-linux-gnu-gcc ", "aarch64-linux-gnu-gcc "
	gxxX86, gxxARM     = "x86_64-linux-gnu-g++ ", "aarch64-linux-gnu-g++ "
	clangX86, clangARM = "clang --target=x86_64-linux-gnu -fuse-ld=lld ", "clang --target=aarch64-linux-gnu -fuse-ld=lld "
)

// library compiles a source with a compiler and its flags.
func library(t *testing.T, build, source string) string {
	t.Helper()
	words, name := strings.Fields(build), "f.c"
	if strings.Contains(build, "++") {
		name = "f.cc"
	}
	flags := slices.Concat(words[1:], []string{"-g", "-shared", "-nostdlib", "-fPIC", "-w"})
	return testrig.Compile(t, testrig.Fixture{Compiler: words[0], Flags: flags, Sources: map[string]string{name: source}})
}

// check takes cases of the form "FUNCTION EXPRESSION => PATTERN". "return" before the expression
// reads it there. The pattern is for what describe gives, or for the error; only ... is special in it.
func check(t *testing.T, path string, cases ...string) {
	t.Helper()
	files := symbols.NewLibrary(symbols.Options{})
	for _, c := range cases {
		asked, want, _ := strings.Cut(c, " => ")
		function, expression, _ := strings.Cut(asked, " ")
		sym, err := files.Resolve(path, function, symbols.ResolveOptions{})
		testrig.Must(t, err)
		got := describe(t, sym, expression)
		pattern := strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*")
		if !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
			t.Errorf("%s on %s:\n got %s\nwant %s", asked, sym.Binary.File.Arch, got, want)
		}
	}
}

// describe spells a value and its helpers, and then its steps and the warnings.
func describe(t *testing.T, sym *symbols.Symbol, expression string) string {
	expression, atReturn := strings.CutPrefix(expression, "return ")
	request, err := fetch.Parse(expression)
	testrig.Must(t, err)
	scope := variables.At(sym, sym.Entries[0]).Choices()[0]
	read := scope.Fetch
	if atReturn {
		read = scope.FetchAtReturn
	}
	value, err := read(request)
	if err != nil {
		return err.Error()
	}
	var words []string
	for _, f := range append([]probe.Fetch{value.Fetch}, value.Helpers...) {
		words = append(words, speller{sym.Binary.File.Arch, scope.Saves}.fetch(f))
	}
	for _, step := range value.Steps {
		words = append(words, [...]string{"count", "bound", "name", "doubt"}[step.Op])
	}
	if len(value.Enum) > 0 {
		words = append(words, fmt.Sprint(value.Enum))
	}
	return strings.Join(append(words, scope.Warnings...), " ")
}

type speller struct {
	arch  elffile.Arch
	saves []probe.Fetch
}

func (s speller) fetch(f probe.Fetch) string {
	switch {
	case f.Length != nil:
		return fmt.Sprintf("%s[:%s]", s.operand(f.Value), s.fetch(*f.Length))
	case f.Value.Op == probe.OpConstant:
		return s.operand(f.Value)
	}
	return fmt.Sprintf("%s:%c%d", s.operand(f.Value), "usfbxt"[f.Type.Kind], 8*f.Type.Size)
}

func (s speller) operand(o *probe.Operand) string {
	switch o.Op {
	case probe.OpRegister:
		name, _ := o.Register.Name(s.arch)
		return name
	case probe.OpImage:
		return "file"
	case probe.OpLoad:
		return fmt.Sprintf("%+d(%s)", o.Number, s.operand(o.Of))
	case probe.OpSaved:
		return "{" + s.fetch(s.saves[o.Number]) + "}"
	case probe.OpSum:
		if o.Index == nil {
			return fmt.Sprintf("%s%+d", s.operand(o.Of), o.Number)
		}
		return fmt.Sprintf("%s+%s*%d", s.operand(o.Of), s.operand(o.Index), o.Scale)
	}
	return fmt.Sprint(o.Number)
}

const returnsSource = `
enum mood { LOW = -2, HIGH = 7 };
struct pair { long a, b; };
struct big { long w[3]; };
struct named { char name[8]; long pad[2]; };
struct packet { unsigned short size; char data[16]; };
int calls;
void use(void *, ...);
int receive(char *buf, int room, long *out, struct packet *p) {
    int local = room;
    use(buf, out, p, &local);
    return local;
}
enum mood feel(struct named by_value) { use(&by_value); return calls; }
struct pair two(long n) { return (struct pair){n, n + 1}; }
struct big many(long n) { return (struct big){n, n, n}; }
`

func TestValuesAtTheReturn(t *testing.T) {
	check(t, library(t, gccX86+"-O2", returnsSource),
		"receive return $ret => %ax:s32",
		"receive return $ret:u8 => %ax:u8",
		"receive return $ret1 => %dx:s64 doubt",
		"receive return $ret2 => ...the last register for a result is $ret1...",
		"receive return room => {%si:s32}:s32",
		"receive return *out => +0({%dx:s64}):s64",
		"receive return buf[:$ret] => +0({%di:s64})[:%ax:s32]",
		"receive return arg0[:$ret:s32] => +0({%di:s64})[:%ax:s32]",
		"receive return calls => +0(+0(file)):s32",
		"receive return local => ...gone by the return...",
		"receive return +0(%sp) => ...no one value at a return...",
		"receive $ret => ...no result yet at the entry...",
		"feel return $ret => %ax:s32 map[-2:LOW 7:HIGH]",
		"feel return by_value.pad[1] => {+24(%sp):s64}:s64",
		"feel return by_value.name => ...may have changed by the return...",
		"two return $ret.b => %dx:s64",
		"many return $ret.w[2] => +16(%ax):s64",
	)
	check(t, library(t, gccARM+"-O2", returnsSource),
		"receive return buf[:$ret] => +0({%x0:s64})[:%x0:s32]",
		"two return $ret.b => %x1:s64",
		"many return $ret.w[2] => +16({%x8:s64}):s64",
	)
	check(t, library(t, gccX86+"-O0", returnsSource), "receive return *out => +0({-...(%bp):s64}):s64")
}

func TestWhatStandsBetweenBrackets(t *testing.T) {
	check(t, library(t, gccX86+"-O2", returnsSource),
		"receive buf[:4] => +0(%di)[:4]",
		"receive buf[:room] => +0(%di)[:%si:s32]",
		"receive p->data[:p->size] => +2(%cx)[:+0(%cx):u16]",
		"receive +8(arg0)[:2] => +8(%di)[:2]",
		"receive out[room] => +0(%dx+%si*8):s64",
		"receive p->data[room] => +0(%cx+2+%si*1):s8 %si:s32 16 bound",
		"receive len(p->data) => 16",
		"receive buf[:buf] => ...only an integer can stand between the brackets...",
		"receive room[:2] => ...needs an address...",
		"receive buf[:2]:s32 => ...drop the type",
		"receive len(buf) => ...has no length...",
		"receive buf[:2].x => ...nothing can be read through buf[:2]...",
	)
}

func TestContainersAndSmartPointers(t *testing.T) {
	const source = `
#include <memory>
#include <vector>
struct Node { long id; Node *next; };
struct List { Node *next; };
template <class T> struct Ref { T *next; };
void use(const void *, ...);
void f(std::vector<Node> &nodes, std::unique_ptr<Node, void (*)(Node *)> &owned, List list, Ref<Node> ref,
       std::vector<char> &text) {
    use(&nodes, &owned, list.next, ref.next, &text);
}`
	check(t, library(t, gxxARM+"-O1", source),
		"f len(nodes) => +8(%x0):s64 +0(%x0):s64 16 count",
		"f nodes[2].id => +32(+0(%x0)):s64 2 +8(%x0):s64 +0(%x0):s64 16 count bound",
		"f nodes[len(nodes)].id => ...worked out only after...",
		"f owned->id => +0(+8(%x1)):s64",
		"f text:string => +0(+0(%x4))[:+8(%x4)++0(%x4)*-1:s64]",
		// An arrow goes through a template, and otherwise means the struct's own member first.
		"f ref.next => %x3:x64",
		"f ref->next => +8(%x3):x64",
		"f ref => %x3:x64",
		"f list->next => %x2:x64",
		"f list->id => +0(%x2):s64",
	)
}

// A parameter's slot is read only once the code has filled it, whatever comes first.
func TestHooksBeforeTheParametersAreStored(t *testing.T) {
	const source = `long f(int n, double d, long a, long b, long c, long e, long g, long h) { h = 3; return n * d + h; }`
	for _, compiler := range []string{clangX86, clangX86 + "-mavx ", clangARM} {
		var plain uint64
		for _, hook := range []string{"", "-pg", "-finstrument-functions", "-fsanitize-coverage=trace-pc"} {
			sym, err := symbols.NewLibrary(symbols.Options{}).
				Resolve(library(t, compiler+hook, source), "f", symbols.ResolveOptions{})
			testrig.Must(t, err)
			address := variables.At(sym, sym.Entries[0]).Choices()[0].Address
			data, err := sym.Binary.DWARF()
			testrig.Must(t, err)
			f, err := data.FunctionAt(sym.Address)
			testrig.Must(t, err)
			end, err := f.PrologueEnd()
			testrig.Must(t, err)
			if hook == "" {
				plain = address - sym.Address
			}
			if (address > end) != (hook != "") || address-sym.Address < plain {
				t.Errorf("%s%s: values are read at %#x, and the prologue ends at %#x", compiler, hook, address, end)
			}
		}
	}
}

func TestWhatLLVMDropsFromLocalFunctions(t *testing.T) {
	const source = `
#define APART __attribute__((noinline))
volatile int sink;
void use(void *);
APART static int ignored(int *p) { use(p); return *p - 9; }
APART static int taken(int *p) { use(p); return *p - 8; }
APART static void show(int n) { sink = n; }
APART static int shown(int *p) { use(p); return *p - 7; }
APART static int shifted(int unused, int n, long m) { use(&n); use(&m); return n; }
int exported(int *p) { use(p); return *p - 6; }
void library(void);
APART static int before_library(int *p) { use(p); return *p - 5; }
void goes_on(int *p) { before_library(p); library(); sink = 0; }
void caller(int *p) { ignored(p); sink = taken(p); show(shown(p)); sink = shifted(1, *p, p[1]); exported(p); }
`
	for compiler, result := range map[string]string{clangX86: "%ax:s32", clangARM: "%x0:s32"} {
		check(t, library(t, compiler+"-O2", source),
			"ignored return $ret => ...no caller is sure to take it...",
			"before_library return $ret => ...no caller is sure to take it...",
			"taken return $ret => "+result,
			"shown return $ret => "+result,
			"exported return $ret => "+result,
		)
	}
	// The unused parameter is not passed, so the others move up.
	check(t, library(t, clangX86+"-O2", source), "shifted n => %di:s32", "shifted m => %si:s64")
	check(t, library(t, clangARM+"-O2", source), "shifted n => %x0:s32", "shifted m => %x1:s64")
}

func TestGo(t *testing.T) {
	const source = `package main

func sum(a, b int64) int64

//go:noinline
func split(xs []int16, table [2]byte) (n int, rest [2]int32, err error) { return len(xs) + int(table[1]), rest, nil }

var table [2]byte

func main() { split(nil, table); println(sum(1, 2)) }
`
	build := func(arch string, flags ...string) string {
		dir := testrig.Dir(t)
		for name, text := range map[string]string{
			"go.mod": "module example.test/m\n", "main.go": source, "sum.s": "TEXT ·sum(SB), 4, $0-24\n\tRET\n",
		} {
			testrig.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		testrig.Tool(t, dir, slices.Concat([]string{"env", "GOARCH=" + arch, "go", "build", "-o", "prog"}, flags)...)
		return filepath.Join(dir, "prog")
	}
	assembly := []string{
		"main.sum arg0 => ...Go assembly, which takes its arguments on the stack...",
		"main.sum return $ret => ...Go assembly, which leaves its results on the stack...",
		"main.sum return $ret:s32 => ...Go assembly...",
		"main.sum return +24(%sp) => +24(%sp):s64",
	}
	check(t, build("amd64", "-ldflags=-s"), append(assembly, "main.split return $ret2 => %cx:s64 doubt")...)
	check(t, build("arm64"), append(assembly,
		"main.sum a => ...Go assembly...",
		"main.split xs[3] => +6(%x0):s16 3 %x1:s64 bound",
		"main.split return xs.array[1] => +2({%x0:s64}):s16",
		"main.split return $ret1[1] => +20(%sp):s32",
		"main.split return $ret2 => +16(+8(%x1)):u32 name",
	)...)
}

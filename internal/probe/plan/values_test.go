package plan_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/binary/symbols"
	"probesh/internal/keeper/ftracetext"
	"probesh/internal/probe"
	"probesh/internal/probe/plan"
	"probesh/internal/testrig"
)

// fetchCase is a function, the expressions to fetch in it, and a pattern for
// what describeFetches makes of the plan, or for the error.
type fetchCase struct{ function, expressions, want string }

// spell writes an operand as a user would, or gives "" for one that is absent.
func spell(arch elffile.Arch, o *probe.Operand) string {
	text, _ := ftracetext.Operand(arch, o)
	return text
}

// describeFetches spells the first site's fetches as the kernel would, and then the warnings.
func describeFetches(sym *symbols.Symbol, p *probe.Plan) string {
	var words []string
	if p.Sites[0].Offset != sym.Offset {
		words = append(words, "moved")
	}
	for _, f := range p.Sites[0].Args {
		word := fmt.Sprintf("%s:%c%d", spell(p.Arch, f.Value), "usfbxt"[f.Type.Kind], 8*f.Type.Size)
		if f.Type.Bits != 0 {
			word += fmt.Sprintf("/%d@%d", f.Type.Bits, f.Type.Shift)
		}
		words = append(words, word)
	}
	return strings.Join(append(words, p.Warnings...), " ")
}

func checkFetches(t *testing.T, build, source string, cases ...fetchCase) {
	t.Helper()
	words, name := strings.Fields(build), "f.c"
	if strings.Contains(build, "++") {
		name = "f.cc"
	}
	flags := slices.Concat(words[1:], []string{"-shared", "-nostdlib", "-fPIC", "-fcf-protection=none", "-w"})
	path := testrig.Compile(t, testrig.Fixture{Compiler: words[0], Flags: flags, Sources: map[string]string{name: source}})
	library := symbols.NewLibrary(symbols.Options{})
	for _, c := range cases {
		sym, err := library.Resolve(path, c.function, symbols.ResolveOptions{})
		testrig.Must(t, err)
		var options plan.Options
		for expression := range strings.FieldsSeq(c.expressions) {
			options.Args = append(options.Args, plan.Arg{Expr: expression, Param: -1})
		}
		p, err := plan.Build(sym, options)
		got := fmt.Sprint(err)
		if err == nil {
			got = describeFetches(sym, p)
		}
		// In a pattern, only ... is special.
		pattern := strings.ReplaceAll(regexp.QuoteMeta(c.want), `\.\.\.`, ".*")
		if !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
			t.Errorf("%s: %s in %s:\n got %s\nwant %s", build, c.expressions, c.function, got, c.want)
		}
	}
}

const (
	gccX86, gccARM     = "x86_64-linux-gnu-gcc ", "aarch64-linux-gnu-gcc "
	gxxX86, gxxARM     = "x86_64-linux-gnu-g++ ", "aarch64-linux-gnu-g++ "
	clangX86, clangARM = "clang --target=x86_64-linux-gnu -fuse-ld=lld ", "clang --target=aarch64-linux-gnu -fuse-ld=lld "
)

func TestRawFetchesNeedNoDebugInformation(t *testing.T) {
	const source = `int total = 1; static int hidden; void f(void) { hidden++; }`
	checkFetches(t, gccX86, source,
		fetchCase{"f", "arg0 arg5:s32 +8(arg2):f32 +0(arg0):string arg1:string",
			"%di:s64 %r9:s32 +8(%dx):f32 +0(%di):t0 +0(%si):t0"},
		fetchCase{"f", "-0x10(+u8(%sp)):u8 %ax:b3@2/8 $stack1:x64 $comm", "-16(+8(%sp)):u8 %ax:u8/3@2 +8(%sp):x64 $comm:t0"},
		fetchCase{"f", "hidden:s32", "@+0x...:s32"},
		fetchCase{"f", "hidden", "...add one, as in hidden:s32"},
		fetchCase{"f", "arg6", "...only arg0 to arg5 ... begins at +8(%sp)"},
		fetchCase{"f", "arg0->x", "...arg0 has no type to go by..."},
		fetchCase{"f", "n", "...has no debug information; ... arg0, arg1 and so on need none"},
		fetchCase{"f", "$params", "...has no debug information..."},
	)
	checkFetches(t, gccARM, source,
		fetchCase{"f", "arg0 arg7:u16 +8(arg2):f32 %x2", "%x0:s64 %x7:u16 +8(%x2):f32 %x2:s64"})
}

// The functions take the address of each parameter, so that optimised code
// describes most of them by a stack slot that is still empty at the entry.
const conventionSource = `
struct pair { long a, b; };
struct mixed { float f, g; int i; };
struct floats { float x, y, z; };
struct big { long w[3]; };
void use(void *, ...);
void small(struct floats h, struct mixed m, __int128 wide, struct pair p, char c, struct big b, int last) {
    use(&h, &m, &wide, &p, &c, &b, &last);
}
struct big returns_big(int n) { struct big b; use(&n, &b); return b; }
void plain(int n, double d, long unused) { use(&n, &d); }
void loops(int n) { do use(&n); while (n); }
`

func TestParametersAtTheEntryOfOptimisedCode(t *testing.T) {
	for _, compiler := range []string{gccX86, clangX86} {
		checkFetches(t, compiler+"-O2 -g", conventionSource,
			fetchCase{"small", "m.i p.b c b.w[2] last", "%di:s32 %r8:s64 %r9:s8 +24(%sp):s64 +32(%sp):s32"},
			fetchCase{"small", "m.g", "...floating-point register..."},
			fetchCase{"returns_big", "n", "%si:s32"},
			fetchCase{"plain", "n $params",
				"%di:s32 %si:s64 $params of plain leaves out d: it is in a floating-point register..."},
		)
	}
	for _, compiler := range []string{gccARM, clangARM} {
		checkFetches(t, compiler+"-O2 -g", conventionSource,
			fetchCase{"small", "m.i p.b c b.w[2]", "%x1:s32 %x5:s64 %x6:u8 +16(%x7):s64"},
			fetchCase{"small", "h.x", "...floating-point register..."},
			fetchCase{"returns_big", "n", "%x0:s32"},
		)
	}
	checkFetches(t, gccARM+"-O2 -g", conventionSource, fetchCase{"small", "last", "+0(%sp):s32"})
}

func TestOnlyNamedParametersMovePastThePrologue(t *testing.T) {
	checkFetches(t, gccX86+"-O0 -g", conventionSource,
		fetchCase{"plain", "arg0", "%di:s64"},
		fetchCase{"plain", "n d arg1", "moved -4(%bp):s32 -16(%bp):f64 %si:s64"},
		fetchCase{"plain", "n +8(%sp)", "%di:s32 +8(%sp):s64"},
		fetchCase{"plain", "d +8(%sp)", "...%sp changes in the prologue..."},
		fetchCase{"loops", "n", "%di:s32"},
		fetchCase{"returns_big", "$vars",
			"moved ...(%bp):s32 $vars of returns_big leaves out b: it is a local variable that has no value yet..."},
	)
	checkFetches(t, gccARM+"-O0 -g", conventionSource,
		fetchCase{"plain", "n d arg1", "moved +44(%sp):s32 +32(%sp):f64 %x1:s64"})
	checkFetches(t, clangARM+"-O0 -g", conventionSource, fetchCase{"plain", "n d", "moved -4(%x29):s32 +16(%sp):f64"})
}

func TestParametersBySignature(t *testing.T) {
	const source = `
volatile long sink;
struct Rect { float x, y, w, h; };
struct Text { long length, more[3]; };
enum Mode { Fast };
namespace geo {
int area(int w, int h) { return w * h; }
Text describe(int n) { return {n}; }
Text blank(const Rect &unused) { return {sink}; }
int forward(const Rect *r, int unused) { return r->x; }
struct Canvas {
    long calls;
    void draw(float opacity, const Rect &r, const char *title);
    void clip(const Rect &r, const Rect &unused, const Rect &idle);
    void tune(int before, Mode mode, int after);
    long peek(const int &n) const;
    static int make(short n);
    static int wrap(const Rect *r);
    Text label(const Rect *r) const;
    Text relay(const Rect *r) const;
    Text refuse(long n) const;
    long lend(const int &n) const;
    Canvas *inner;
};
void Canvas::draw(float opacity, const Rect &r, const char *title) { calls += opacity + r.w + *title; }
void Canvas::clip(const Rect &r, const Rect &, const Rect &) { sink = r.w; }
void Canvas::tune(int before, Mode mode, int after) { calls += before + mode + after; }
long Canvas::peek(const int &n) const { return calls + n; }
int Canvas::make(short n) { return n / 3; }
int Canvas::wrap(const Rect *r) { return r->x; }
__attribute__((noinline)) Text Canvas::label(const Rect *r) const { return {calls + long(r->x)}; }
Text Canvas::relay(const Rect *r) const { return inner->label(r); }
Text Canvas::refuse(long) const { __builtin_trap(); }
__attribute__((noinline)) long add(long a, const int &b) { return sink = a + b; }
long Canvas::lend(const int &n) const { return add(calls, n); }
}
namespace lock {
long lock(const int &a, int b) { return a + b; }
}`
	for _, level := range []string{"-O0", "-O2"} {
		checkFetches(t, gxxX86+level, source,
			fetchCase{"area", "$params", "%di:s32 %si:s32"},
			fetchCase{"describe", "$param0", "%si:s32"},
			fetchCase{"blank", "$param0", "...cannot be told whether geo::blank returns a class..."},
			fetchCase{"draw", "$param1 +8($param1):f32 $param2", "%si:x64 +8(%si):f32 +0(%dx):t0"},
			fetchCase{"draw", "$param0", "...floating-point register..."},
			fetchCase{"draw", "$param3", "...parameters number 3..."},
			fetchCase{"tune", "$param0", "%si:s32..."},
			fetchCase{"tune", "$param2", "...nothing says how many registers a Mode takes..."},
			fetchCase{"peek", "$param0", "+0(%si):s32"},
			fetchCase{"make", "$param0", "%di:s16"},
			fetchCase{"lock", "$param0", "+0(%di):s32"},
		)
		checkFetches(t, gxxARM+level, source,
			fetchCase{"describe", "$param0", "%x0:s32"},
			fetchCase{"draw", "+8($param1):f32 $param2", "+8(%x1):f32 +0(%x2):t0"},
			fetchCase{"make", "$param0", "%x0:s16"},
		)
	}
	checkFetches(t, gxxX86+"-O2", source,
		fetchCase{"clip", "$param0", "...cannot be told whether geo::Canvas::clip takes `this`..."},
		fetchCase{"wrap", "$param0", "...cannot be told whether geo::Canvas::wrap takes `this`..."},
		fetchCase{"forward", "$param0", "...cannot be told whether geo::forward takes `this`..."},
		fetchCase{"refuse", "$param0", "...cannot be told whether geo::Canvas::refuse returns a class..."},
		fetchCase{"lend", "$param0", "+0(%si):s32"},
	)
	// Clang ends this one in a jump, so it has no return that would show what it hands back.
	checkFetches(t, clangX86+"-x c++ -O2", source,
		fetchCase{"relay", "$param0", "...cannot be told whether geo::Canvas::relay returns a class..."})
}

func TestPartialDebugInformation(t *testing.T) {
	checkFetches(t, gccX86+"-O1 -g -gsplit-dwarf", conventionSource, fetchCase{"plain", "n", "%di:s32"})
	checkFetches(t, gccX86+"-O1 -g1", conventionSource,
		fetchCase{"plain", "n", "...does not describe this code's variables..."})
}

// FuzzDamagedLocations overwrites part of the entries and location lists of a
// file, and asks for whatever they then describe.
func FuzzDamagedLocations(f *testing.F) {
	path := testrig.C(f, conventionSource, "-O2", "-g", "-shared", "-fPIC", "-nostdlib")
	file, err := elffile.Open(path)
	testrig.Must(f, err)
	for at := range uint16(30) {
		f.Add(at%2 == 0, at*23, []byte{byte(at * 9)})
	}
	f.Fuzz(func(t *testing.T, inLists bool, at uint16, damage []byte) {
		section, _ := file.Section(map[bool]string{false: ".debug_info", true: ".debug_loclists"}[inLists])
		data, err := section.Data()
		testrig.Must(t, err)
		changed := slices.Clone(data)
		copy(changed[int(at)%len(data):], damage)
		contents := bytes.Replace(file.Contents(), data, changed, 1)
		damaged := filepath.Join(t.TempDir(), "damaged")
		testrig.Must(t, os.WriteFile(damaged, contents, 0o600))

		functions, err := symbols.NewLibrary(symbols.Options{}).List(damaged, "*", symbols.ListOptions{})
		testrig.Must(t, err)
		defer functions[0].Binary.File.Close()
		for _, sym := range functions {
			for _, expression := range []string{"$vars", "m.i", "b.w[1]", "&n", "*p", "$param4:string"} {
				_, err := plan.Build(sym, plan.Options{Args: []plan.Arg{{Expr: expression}}, Retval: expression == "$vars"})
				if err != nil && strings.Contains(err.Error(), "runtime error") {
					t.Errorf("%s in %s: %v", expression, sym.Name, err)
				}
			}
		}
	})
}

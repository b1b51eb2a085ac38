package fetch

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"probesh/internal/binary/elffile"
	"probesh/internal/keeper/ftracetext"
	"probesh/internal/probe"
)

var spellings = map[string]string{
	"p -> size . w":       "p->size.w",
	"(*p).a[0x10]":        "(*p).a[16]",
	"*p->next":            "*p->next",
	"&buf[-1]":            "&buf[-1]",
	"::ns::count:u8":      "::ns::count",
	"+u8( arg2 ) : f32":   "+8(arg2)",
	"-4(+0($param1)):x16": "-4(+0($param1))",
	"@+0x10:b3@2/32":      "@+0x10",
	"buf[ : $ret0 ]":      "buf[:$ret]",
	"p->b[:+8(p):u16]":    "p->b[:+8(p)]",
	"len( xs[::n].ys )":   "len(xs[::n].ys)",
	"$ret1.len[:0x10]":    "$ret1.len[:16]",
	"größe.0":             "größe.0",
}

func TestParse(t *testing.T) {
	for text, want := range spellings {
		if got, err := Parse(text); err != nil || got.String() != want {
			t.Errorf("Parse(%q) = %v, %v; want %s", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"":                        "expected a name at the end",
		"p->":                     "expected a name at the end",
		"a + b":                   `expected its end before "+ b"`,
		"%di x=%si":               `expected its end before "x=%si"`,
		"buf[1:4]":                `expected a name before "1:4]"`,
		"buf[:-1]":                "a length that is not negative",
		"buf[:n:int]":             `there is no type "int"`,
		"+8(arg0":                 `expected ")" at the end`,
		"42":                      `expected a name before "42"`,
		"arg0:int":                `there is no type "int"`,
		"arg0:b9@0/8":             "there is no type",
		"buf[0x8000000000]":       "expected a number",
		strings.Repeat("(", 2000): "has 2000 characters",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.20q) gave %v, want %s", text, err, want)
		}
	}
}

// FuzzParse checks that what is printed means what was typed, and that nothing
// that could end a definition reaches the kernel.
func FuzzParse(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		request, err := Parse(text)
		if err != nil || len(text) > maxLength/8 {
			return
		}
		for _, root := range request.Roots() {
			if root.Op == Verbatim && strings.ContainsAny(root.Text, " \t\n#;=:") {
				t.Errorf("%q gives the kernel %q", text, root.Text)
			}
		}
		if again, err := Parse(request.String()); err != nil || again.String() != request.String() {
			t.Errorf("%q prints as %q, which reads back as %v, %v", text, request, again, err)
		}
	})
}

func describeMarkerArgs(arch elffile.Arch, specs string) string {
	var words []string
	for _, spec := range SplitMarkerArgs(specs) {
		value, t, err := MarkerArg(arch, spec, func(name string) (Operand, error) {
			if name != "table" {
				return Operand{}, errors.New("no such symbol")
			}
			return Image(0x4000), nil
		})
		tree, ok := value.Tree()
		text, _ := ftracetext.Operand(arch, tree)
		if ok && tree.Uses(probe.OpSum) {
			base, _ := ftracetext.Operand(arch, tree.Of.Of.LoadAt(tree.Number))
			index, _ := ftracetext.Operand(arch, tree.Of.Index)
			text = fmt.Sprintf("%s+%s/%dx%d", base, index, tree.Of.IndexType.Size, tree.Of.Scale)
		}
		word := fmt.Sprintf("%s:%c%d", text, "usf"[t.Kind], 8*t.Size)
		switch {
		case err != nil || !ok:
			word = "refused"
		case t.Bits != 0:
			word += fmt.Sprintf("/%d@%d", t.Bits, t.Shift)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

var markerCases = []struct {
	arch        elffile.Arch
	specs, want string
}{
	{elffile.AMD64, "-4@%edi 8@%rax 1@%r8b -2@%r12w 1@%sil -1@%ah %rbx",
		"%di:s32 %ax:u64 %r8:u8 %r12:s16 %si:u8 %ax:s16/8@8 %bx:s64"},
	{elffile.AMD64, "-4@-20(%rbp) 8f@(%rsp) -4@$-5 8@$0xffffffffffffffff", `-20(%bp):s32 +0(%sp):f64 \-5:s32 \-1:u64`},
	{elffile.AMD64, "4@table(%rip) 4@8+table(%rip) 4@table-4(%rip) 4@table",
		"@+0x4000:u32 @+0x4008:u32 @+0x3ffc:u32 @+0x4000:u32"},
	{elffile.AMD64, "8f@%xmm0 16@%rax 4@%fs:8 8@$table 4@other(%rip) 4@(%rax,%xmm0)",
		strings.Repeat("refused ", 5) + "refused"},
	{elffile.AMD64, "4@(%rax,%rbx,4) -8@-16(%rdi,%rsi) 4@table+4(,%rax,4) 8@64(,%rax,8)",
		"+0(%ax)+%bx/0x4:u32 -16(%di)+%si/0x1:s64 @+0x4004+%ax/0x4:u32 @0x40+%ax/0x8:u64"},
	{elffile.ARM64, "4@[x0, x1, lsl 2] -8@[x2, w3, sxtw #3] 1@[sp, w1, uxtw] 1@[x0, x1]",
		"+0(%x0)+%x1/0x4:u32 +0(%x2)+%x3/4x8:s64 +0(%sp)+%x1/4x1:u8 +0(%x0)+%x1/0x1:u8"},
	{elffile.ARM64, "-4@x0 4@w19 8@[sp, 24] -4@[x29, #-12] 8@[x1] -4@5 8@xzr",
		`%x0:s32 %x19:u32 +24(%sp):u64 -12(%x29):s32 +0(%x1):u64 \5:s32 \0:u64`},
	{elffile.ARM64, "4@[x0, #:lo12:table+4] 4@[x0, x1, ror 2] 8f@v0 8@x2", "@+0x4004:u32 refused refused %x2:u64"},
}

func TestMarkerArgs(t *testing.T) {
	for _, c := range markerCases {
		if got := describeMarkerArgs(c.arch, c.specs); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.specs, got, c.want)
		}
	}
}

// FuzzMarkerArgs checks that a note's own text never reaches the kernel.
func FuzzMarkerArgs(f *testing.F) {
	for _, c := range markerCases {
		f.Add(c.specs)
	}
	f.Fuzz(func(t *testing.T, specs string) {
		for _, arch := range []elffile.Arch{elffile.AMD64, elffile.ARM64} {
			got := describeMarkerArgs(arch, specs)
			foreign := strings.Trim(got, `abcdefghijklmnopqrstuvwxyz0123456789%@\+-():/ `)
			if foreign != "" || len(strings.Fields(got)) != len(SplitMarkerArgs(specs)) {
				t.Errorf("%q on %s gives %q", specs, arch, got)
			}
		}
	})
}

package abi

import (
	"fmt"
	"testing"

	"probesh/internal/binary/dwarfinfo"
	"probesh/internal/binary/elffile"
)

var signatureTypes = map[string]string{
	"unsigned short":               "unsigned 2",
	"char16_t":                     "unsigned 2",
	"wchar_t":                      "signed 4",
	"char const* const":            "pointer 8",
	"std::vector<int*> const&":     "reference 8",
	"Foo&&":                        "reference 8",
	"void (*)(int)":                "pointer 8",
	"int (&) [3]":                  "pointer 8",
	"std::function<void (*)(int)>": "opaque 0",
	"void (Foo::*)(void (*)(int))": "opaque 0",
	"Mode":                         "opaque 0",
}

func TestSignatureType(t *testing.T) {
	kinds := map[dwarfinfo.Kind]string{
		dwarfinfo.Opaque: "opaque", dwarfinfo.Signed: "signed", dwarfinfo.Unsigned: "unsigned",
		dwarfinfo.Pointer: "pointer", dwarfinfo.Reference: "reference",
	}
	for name, want := range signatureTypes {
		if typ := SignatureType(elffile.AMD64, name); fmt.Sprint(kinds[typ.Kind], " ", typ.Size) != want {
			t.Errorf("%s is %s %d, want %s", name, kinds[typ.Kind], typ.Size, want)
		}
	}
}

// FuzzSignatureType checks that just the types of a known size get a place.
func FuzzSignatureType(f *testing.F) {
	for name := range signatureTypes {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		for _, arch := range []elffile.Arch{elffile.AMD64, elffile.ARM64} {
			typ := SignatureType(arch, name)
			places := System(arch).Place(&dwarfinfo.Type{Kind: dwarfinfo.Void}, []*dwarfinfo.Type{typ})
			if placed := len(places) == 1; placed != typ.IsScalar() {
				t.Errorf("%q on %s: placed is %v", name, arch, placed)
			}
		}
	})
}

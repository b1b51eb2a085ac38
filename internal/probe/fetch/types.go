package fetch

import (
	"fmt"
	"strconv"

	"probesh/internal/probe"
)

// Word is the type of a value that has no other.
var Word = probe.Type{Kind: probe.Signed, Size: 8}

// ParseType reads the name of a type, as it follows a colon.
func ParseType(name string) (probe.Type, error) {
	switch name {
	case "string", "ustring":
		return probe.Type{Kind: probe.String}, nil
	case "bool":
		return probe.Type{Kind: probe.Bool, Size: 1}, nil
	case "f32":
		return probe.Type{Kind: probe.Float, Size: 4}, nil
	case "f64":
		return probe.Type{Kind: probe.Float, Size: 8}, nil
	}
	for _, size := range []int{1, 2, 4, 8} {
		for prefix, kind := range map[string]probe.Kind{"u": probe.Unsigned, "s": probe.Signed, "x": probe.Pointer} {
			if name == prefix+strconv.Itoa(8*size) {
				return probe.Type{Kind: kind, Size: size}, nil
			}
		}
		if t, ok := parseBitField(name, size); ok {
			return t, nil
		}
	}
	return probe.Type{}, fmt.Errorf("there is no type %q; "+
		"use u8 to u64, s8 to s64, x8 to x64, f32, f64, bool or string", name)
}

// parseBitField reads the kernel's bWIDTH@SHIFT/CONTAINER, for one size of container.
func parseBitField(name string, size int) (probe.Type, bool) {
	const form = "b%d@%d/%d"
	var bits, shift uint8
	if _, err := fmt.Sscanf(name, "b%d@%d", &bits, &shift); err != nil {
		return probe.Type{}, false
	}
	t := probe.Type{Kind: probe.Unsigned, Size: size, Bits: int(bits), Shift: int(shift)}
	return t, name == fmt.Sprintf(form, bits, shift, 8*size) && t.Bits > 0 && t.Bits+t.Shift <= 8*size
}

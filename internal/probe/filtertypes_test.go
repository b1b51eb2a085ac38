package probe

import (
	"strings"
	"testing"
)

func TestAConstantMustFitItsValue(t *testing.T) {
	labels := []string{"byte", "int", "wide", "bits"}
	plan := &Plan{Sites: []Site{{Args: []Fetch{
		{Type: Type{Size: 1}}, {Type: Type{Kind: Signed, Size: 4}}, {Type: Type{Size: 8}}, {Type: Type{Size: 4, Bits: 3}},
	}}}}
	for text, want := range map[string]string{
		"byte <= 255": "", "int >= -2147483648": "", "int == 0xffffffff": "", "wide < 0xffffffffffffffff": "",
		"bits == 7 and cpu < 4": "", "common_flags & 0x1000": "",
		"byte > 300":         "300 does not fit the value, which is never above 255",
		"int < 0x80000000":   "never above 2147483647",
		"int == -2147483649": "never below -2147483648",
		"bits & 8":           "never above 7",
		"wide == -1":         "never negative",
		"comm > 1":           "quoted text",
		"size > 1":           "Field not found: size",
	} {
		filter, err := ParseFilter(text, labels)
		if err == nil {
			err = filter.CheckTypes(plan)
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

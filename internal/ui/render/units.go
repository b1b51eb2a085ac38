// Package render lays out numbers, tables and histograms for people to read.
package render

import (
	"math"
	"strconv"
	"strings"
)

type unit struct {
	name string
	size float64
}

// Duration spells nanoseconds to three figures, with a unit: "1.25 ms".
func Duration(ns float64) string {
	return withUnit(ns, durationUnits())
}

func durationUnits() []unit { return []unit{{"ns", 1}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}} }

// Bytes spells a size to three figures, with a unit: "1.50 MiB".
func Bytes(n int64) string {
	return withUnit(float64(n), []unit{{"B", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}})
}

func withUnit(value float64, units []unit) string {
	// A value that would round up to four digits takes the next unit.
	for len(units) > 1 && math.Abs(value)/units[0].size >= 999.5 {
		units = units[1:]
	}
	value /= units[0].size
	decimals := 0
	switch magnitude := math.Abs(value); {
	case units[0].size == 1 && magnitude == math.Trunc(magnitude):
	case magnitude < 9.995:
		decimals = 2
	case magnitude < 99.95:
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64) + " " + units[0].name
}

// Count spells an integer with its thousands apart: "1,234,567".
func Count[N ~int | ~int64 | ~uint64](n N) string {
	if n < 0 {
		return "-" + group(strconv.FormatUint(uint64(-n), 10), ",", 3)
	}
	return group(strconv.FormatUint(uint64(n), 10), ",", 3)
}

// Plural counts things whose plural is regular: "1 probe", "1,200 processes".
func Plural[N ~int | ~int64 | ~uint64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return Count(n) + " " + noun
}

// group puts a separator between each size digits, counting from the right.
func group(digits, separator string, size int) string {
	var out strings.Builder
	for i := range len(digits) {
		if i > 0 && (len(digits)-i)%size == 0 {
			out.WriteString(separator)
		}
		out.WriteByte(digits[i])
	}
	return out.String()
}

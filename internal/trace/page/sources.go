package page

import (
	"bufio"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"probesh/internal/trace/answer"
	"probesh/internal/ui/console"
)

// excerpt is the lines of source around a cause.
type excerpt struct {
	Time        duration
	Where, What string
	Lines       []sourceLine
	// IsNewer says that the file was changed after the program was built, so that its lines may have moved.
	IsNewer bool
}

type sourceLine struct {
	Number  int
	Text    string
	IsCause bool
}

const (
	linesAround   = 3
	widestLine    = 200
	largestSource = 16 << 20
)

// isSourceFile goes by the name. A recording names the files, and one from a stranger
// must not get a key or a password of this machine onto a page that is then sent on.
func isSourceFile(file string) bool {
	const extensions = ".c .h .cc .hh .cpp .hpp .cxx .hxx .c++ .inc .inl .ipp .tcc .m .mm .s .rs .go .zig .d .swift .f90"
	return slices.Contains(strings.Fields(extensions), strings.ToLower(path.Ext(file)))
}

// excerptsOf has one excerpt for each line, that of its heaviest cause. began is the
// time of day at which the recording did, in nanoseconds, or 0.
func excerptsOf(rows answer.Sources, began int64) (excerpts []excerpt) {
	seen := map[string]bool{}
	for _, row := range rows {
		own := row.Own()
		colon := strings.LastIndexByte(own.Source, ':')
		number, err := strconv.Atoi(own.Source[colon+1:])
		if colon < 0 || err != nil || seen[own.Source] {
			continue
		}
		seen[own.Source] = true
		file := own.Source[:colon]
		info, err := os.Lstat(file)
		if err != nil || !info.Mode().IsRegular() || !isSourceFile(file) {
			continue
		}
		isNewer := began != 0 && info.ModTime().UnixNano() > began
		if program, err := os.Stat(own.File); err == nil {
			isNewer = isNewer || info.ModTime().After(program.ModTime())
		}
		if lines := readAround(file, number); lines != nil {
			excerpts = append(excerpts, excerpt{duration(row.Total), row.Where(), row.What(), lines, isNewer})
		}
	}
	return excerpts
}

// readAround returns nil if the file cannot be read, or has no such line.
func readAround(file string, number int) (lines []sourceLine) {
	opened, err := os.Open(file)
	if err != nil {
		return nil
	}
	defer opened.Close()
	scanner := bufio.NewScanner(io.LimitReader(opened, largestSource))
	scanner.Buffer(nil, largestSource)
	for n := 1; n <= number+linesAround && scanner.Scan(); n++ {
		if n >= number-linesAround {
			text := strings.ReplaceAll(strings.TrimPrefix(scanner.Text(), "\ufeff"), "\t", "    ")
			lines = append(lines, sourceLine{n, console.Truncate(console.Escape(text), widestLine), n == number})
		}
	}
	if !slices.ContainsFunc(lines, func(line sourceLine) bool { return line.IsCause }) {
		return nil
	}
	return lines
}

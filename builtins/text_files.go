package builtins

import (
	"errors"
	"fmt"
	"io"
	"os"

	"go.starlark.net/starlark"

	"probesh/internal/base/atomicfile"
)

// largestTextFile is the most that read_file() returns. It stops a read of /dev/zero.
const largestTextFile = 256 << 20

func writeFileBuiltin() Def {
	return Def{Name: "write_file", Fn: writeFile, Help: Help{
		Params: "path, text, append=False",
		Doc: "Writes a string to a file on the machine that runs the script, or with `\"-\"` to standard output. " +
			"The file is replaced whole or not at all, and never if it is read-only.",
		Args:    []Arg{{"append", "add to the file's end instead"}},
		Example: `write_file("calls.json", json.encode({"calls": 3}) + "\n")`,
	}}
}

func readFileBuiltin() Def {
	return Def{Name: "read_file", Fn: readFile, Help: Help{
		Params:  "path",
		Doc:     "Returns the text of a file, of 256 MiB at most, on the machine that runs the script.",
		Example: `print(json.decode(read_file("calls.json")))`,
		Output:  `{"calls": 3}`,
	}}
}

func writeFile(c *Call) (starlark.Value, error) {
	var path, text string
	var toEnd bool
	if err := c.Unpack("path", &path, "text", &text, "append?", &toEnd); err != nil {
		return nil, err
	}
	if toEnd && !isStandardOutput(path) {
		return starlark.None, atomicfile.Append(path, text)
	}
	return starlark.None, writeOutput(c, path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func readFile(c *Call) (starlark.Value, error) {
	var path string
	if err := c.Unpack("path", &path); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; check the path", c.Name, err)
	}
	text, err := io.ReadAll(io.LimitReader(file, largestTextFile+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w; name a file", c.Name, err)
	}
	if len(text) > largestTextFile {
		return nil, fmt.Errorf("%s: %s is larger than %d MiB; take a part of it with run()",
			c.Name, path, largestTextFile>>20)
	}
	return starlark.String(text), nil
}

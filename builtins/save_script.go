package builtins

import (
	"fmt"
	"os"

	"go.starlark.net/starlark"

	"probesh/internal/base/atomicfile"
	"probesh/scripts"
)

func saveScript(c *Call) (starlark.Value, error) {
	var path string
	if err := c.Unpack("path", &path); err != nil {
		return nil, err
	}
	if c.Transcript == nil {
		return nil, fmt.Errorf("%s saves what was typed at the prompt, and there is none; "+
			"start probesh with no script, or with -i", c.Name)
	}
	text := c.Transcript()
	if err := atomicfile.Check(path); err != nil {
		return nil, fmt.Errorf("cannot save the script: %w", err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		return nil, fmt.Errorf("cannot save the script: %w; choose another path", err)
	}
	c.Console.Notef("saved %s", path)
	// The prompt lets a function name what is never defined, and a statement
	// that failed may have defined something first. A file allows neither.
	if _, _, err := starlark.SourceProgramOptions(scripts.Dialect(), path, text, Predeclared(c.Host).Has); err != nil {
		c.Console.PrintWarning("it needs an edit before it runs: " + err.Error())
	}
	return starlark.None, nil
}

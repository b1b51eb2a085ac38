package builtins

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	starlarkjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"probesh/internal/ui/console"
)

var errDeepJSON = fmt.Errorf("it nests more than %d levels deep, or holds itself", deepestValue)

func jsonBuiltin() Def {
	return Def{Name: "json", Value: jsonModule, Help: Help{
		Doc: "Reads and writes JSON, with `encode(x)`, `encode_indent(x)`, `decode(text)` and `indent(text)`. " +
			"A float that is not finite is written as the string `NaN`, `+Inf` or `-Inf`. " +
			"Control characters are escaped, so the text is safe to print.",
		Example: `print(json.encode({"calls": 3, "mean": float("nan")}))`,
		Output:  `{"calls":3,"mean":"NaN"}`,
	}}
}

// jsonModule is Starlark's, with our encoder, and a limit on the decoder's recursion.
func jsonModule(*Host) starlark.Value {
	members := maps.Clone(starlarkjson.Module.Members)
	for name, function := range map[string]Function{
		"encode": {fn: jsonEncode, help: Help{Params: "x", Doc: "Returns a value as JSON, on one line."}},
		"encode_indent": {fn: jsonEncodeIndent, help: Help{
			Params: `x, prefix="", indent="\t"`, Doc: "Returns a value as indented JSON.",
		}},
		"decode": {fn: jsonDecode, help: Help{Params: "x, default=None", Doc: "Returns the value of JSON text."}},
	} {
		function.name = "json." + name
		members[name] = &function
	}
	return &starlarkstruct.Module{Name: "json", Members: members}
}

func jsonEncode(c *Call) (starlark.Value, error) {
	var value starlark.Value
	if err := c.Unpack("x", &value); err != nil {
		return nil, err
	}
	encoder := newJSONEncoder(c)
	if err := encoder.value(value, 0); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	return starlark.String(console.EscapeJSON(encoder.out.String())), nil
}

func jsonEncodeIndent(c *Call) (starlark.Value, error) {
	withoutLayout := *c
	withoutLayout.Kwargs = nil
	text, err := jsonEncode(&withoutLayout)
	if err != nil {
		return nil, err
	}
	return starlark.Call(c.Thread, starlarkjson.Module.Members["indent"], starlark.Tuple{text}, c.Kwargs)
}

func jsonDecode(c *Call) (starlark.Value, error) {
	var text string
	var fallback starlark.Value
	if err := c.Unpack("x", &text, "default?", &fallback); err != nil {
		return nil, err
	}
	switch {
	case jsonDepth(text) <= deepestValue:
		return starlark.Call(c.Thread, starlarkjson.Module.Members["decode"], c.Args, c.Kwargs)
	case fallback != nil:
		return fallback, nil
	}
	return nil, fmt.Errorf("%s: the text nests more than %d levels deep; check that it is JSON", c.Name, deepestValue)
}

// jsonDepth returns how deep the brackets outside of strings nest.
func jsonDepth(text string) (deepest int) {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return deepest
}

type jsonEncoder struct {
	call *Call
	out  bytes.Buffer
	// strings writes to out.
	strings *json.Encoder
}

func newJSONEncoder(c *Call) *jsonEncoder {
	e := &jsonEncoder{call: c}
	e.strings = json.NewEncoder(&e.out)
	e.strings.SetEscapeHTML(false) // C++ names are full of < and &
	return e
}

// jsonRecord is a value of which only some attributes are written.
type jsonRecord interface {
	starlark.HasAttrs
	jsonFields() []string
}

// jsonField is a key of an object, with its value.
type jsonField struct {
	key   string
	value starlark.Value
}

func (e *jsonEncoder) value(v starlark.Value, depth int) error {
	if depth > deepestValue {
		return errDeepJSON
	}
	switch v := v.(type) {
	case starlark.NoneType:
		e.out.WriteString("null")
	case starlark.Bool:
		e.out.WriteString(strconv.FormatBool(bool(v)))
	case starlark.Int:
		e.out.WriteString(v.String())
	case starlark.Float:
		e.float(v)
	case starlark.String:
		e.string(string(v))
	case jsonRecord:
		return e.record(v, v.jsonFields(), depth)
	case starlark.IterableMapping:
		return e.dict(v, depth)
	case starlark.Iterable:
		return e.list(v, depth)
	case starlark.HasAttrs:
		return e.record(v, v.AttrNames(), depth)
	default:
		return fmt.Errorf("cannot encode %s as JSON", v.Type())
	}
	return nil
}

func (e *jsonEncoder) float(f starlark.Float) {
	if math.IsNaN(float64(f)) || math.IsInf(float64(f), 0) {
		e.string(strconv.FormatFloat(float64(f), 'g', -1, 64))
		return
	}
	e.out.WriteString(f.String())
}

func (e *jsonEncoder) string(text string) {
	_ = e.strings.Encode(text)      // any string can be encoded
	e.out.Truncate(e.out.Len() - 1) // its newline
}

func (e *jsonEncoder) list(items starlark.Iterable, depth int) error {
	if err := CheckLength(starlark.Len(items)); err != nil {
		return err
	}
	e.out.WriteByte('[')
	i := 0
	for item := range starlark.Elements(items) {
		if i > 0 {
			e.out.WriteByte(',')
		}
		if err := cmp.Or(e.call.Context().Err(), e.value(item, depth+1)); err != nil {
			return locateJSON(err, fmt.Sprintf("at %s index %d", items.Type(), i))
		}
		i++
	}
	e.out.WriteByte(']')
	return nil
}

func (e *jsonEncoder) dict(dict starlark.IterableMapping, depth int) error {
	fields := make([]jsonField, 0, max(starlark.Len(dict), 0))
	for key, value := range starlark.Entries(dict) {
		text, ok := key.(starlark.String)
		if !ok {
			return fmt.Errorf("%s has %s key, want string", dict.Type(), key.Type())
		}
		fields = append(fields, jsonField{string(text), value})
	}
	return e.object(fields, depth)
}

func (e *jsonEncoder) record(record starlark.HasAttrs, names []string, depth int) error {
	fields := make([]jsonField, len(names))
	for i, name := range names {
		value, err := record.Attr(name)
		if err != nil {
			return err
		}
		fields[i] = jsonField{name, value}
	}
	return e.object(fields, depth)
}

func (e *jsonEncoder) object(fields []jsonField, depth int) error {
	slices.SortFunc(fields, func(a, b jsonField) int { return cmp.Compare(a.key, b.key) })
	e.out.WriteByte('{')
	for i, field := range fields {
		if i > 0 {
			e.out.WriteByte(',')
		}
		e.string(field.key)
		e.out.WriteByte(':')
		if err := e.value(field.value, depth+1); err != nil {
			return locateJSON(err, fmt.Sprintf("in %q", field.key))
		}
	}
	e.out.WriteByte('}')
	return nil
}

// locateJSON says where a value failed, unless the path to it is what is wrong.
func locateJSON(err error, place string) error {
	if errors.Is(err, errDeepJSON) {
		return err
	}
	return fmt.Errorf("%s: %w", place, err)
}

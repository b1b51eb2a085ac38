package probe

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"probesh/internal/binary/elffile"
)

// The keeper is root, and takes fetches and filters from a shell that is not. It
// validates them first, so that whoever turns one into text or code can rely on its shape.

// The limits on a plan.
const (
	MaxValues       = 128 // at one site
	MaxSaves        = 32
	maxOperandDepth = 24
	maxFilterDepth  = 64
)

// SaveCount returns how many values each call keeps from its entry to its return.
func (p *Plan) SaveCount() (n int) {
	for i := range p.Sites {
		n = max(n, len(p.Sites[i].Saves))
	}
	return n
}

// Fetches returns all that a site reads, besides its frame.
func (s *Site) Fetches() []Fetch {
	fetches := slices.Concat(s.Args, s.Saves, s.RetArgs)
	if s.Retval != nil {
		fetches = append(fetches, *s.Retval)
	}
	return fetches
}

// Validate says what is malformed in a fetch, which may use so many values that were saved at the entry.
func (f Fetch) Validate(arch elffile.Arch, saves int) error {
	check := checker{arch: arch, saves: saves}
	check.fetch(f)
	return check.err
}

// Validate says what is malformed in an operand.
func (o *Operand) Validate(arch elffile.Arch) error {
	check := checker{arch: arch}
	if o == nil || o.Op != OpThreadName {
		check.number(o, maxOperandDepth)
	}
	return check.err
}

// checker keeps the first fault that it finds.
type checker struct {
	arch  elffile.Arch
	saves int
	err   error
}

func (c *checker) failf(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

func (c *checker) fetch(f Fetch) {
	if f.Value == nil {
		return
	}
	c.typ(f.Type)
	isText := f.Type.Kind == String
	switch {
	case isText && f.Value.Op == OpThreadName && f.Length == nil:
	case isText && f.Value.Op != OpLoad:
		c.failf("a string must lie in memory")
	default:
		c.number(f.Value, maxOperandDepth)
	}
	switch {
	case f.Length == nil:
	case !isText || f.Length.Value == nil || f.Length.Type.Kind == String:
		c.failf("a length is a number that belongs to a string")
	default:
		c.fetch(*f.Length)
	}
}

func (c *checker) typ(t Type) {
	if err := t.Validate(); err != nil {
		c.failf("%w", err)
	}
}

func (c *checker) number(o *Operand, depth int) {
	switch {
	case o == nil:
		c.failf("an operand lacks a part")
	case depth == 0:
		c.failf("a value is more than %d steps away; fetch it through fewer pointers", maxOperandDepth)
	case o.Op == OpRegister:
		if _, ok := o.Register.Name(c.arch); !ok {
			c.failf("%s has no register %d", c.arch, o.Register)
		}
	case o.Op == OpSaved && (o.Number < 0 || o.Number >= int64(c.saves)):
		c.failf("no value %d was kept from the entry", o.Number)
	case o.Op == OpLoad, o.Op == OpSum:
		c.number(o.Of, depth-1)
		if o.Index != nil {
			c.number(o.Index, depth-1)
		}
		if o.IndexType != (Type{}) {
			c.typ(o.IndexType)
		}
	case o.Op == OpThreadName, o.Op > OpRecord:
		c.failf("an operand of kind %d is no number", o.Op)
	}
}

// Validate says what is malformed in a type.
func (t Type) Validate() error {
	isWord := t.Size == 1 || t.Size == 2 || t.Size == 4 || t.Size == 8
	fits := t.Bits >= 0 && t.Shift >= 0 && t.Bits <= 64 && t.Shift < 64 && t.Bits+t.Shift <= 8*t.Size
	if t.Kind == String && t.Size >= 0 && t.Bits == 0 || t.Kind < String && isWord && fits {
		return nil
	}
	return fmt.Errorf("there is no type %+v", t)
}

// Validate says what is malformed in a condition. No name or literal in a valid
// one can end a word, a quotation or a line where it is written out.
func (c *Condition) Validate() error { return c.validate(maxFilterDepth) }

func (c *Condition) validate(depth int) error {
	switch {
	case c == nil || c.Op > Matches:
		return errors.New("a condition lacks a part")
	case depth == 0:
		return fmt.Errorf("it nests more than %d deep", maxFilterDepth)
	case c.Op > Not && len(c.Of) == 0:
		return errors.Join(c.Subject.validate(), c.Against.validate())
	case c.Op > Not, len(c.Of) == 0, c.Op == Not && len(c.Of) > 1, c.Subject != Subject{}:
		return fmt.Errorf("%s cannot have %d parts", c.Op, len(c.Of))
	}
	for _, part := range c.Of {
		if err := part.validate(depth - 1); err != nil {
			return err
		}
	}
	return nil
}

func (s Subject) validate() error {
	if s.Source > Result || s.View > AsFunction || s.Index < 0 || s.Source == Field && !IsWord(s.Name, "") {
		return fmt.Errorf("%q cannot be the name of a field", s.Name)
	}
	return nil
}

func (l Literal) validate() error {
	bothQuotes := strings.Contains(l.Text, `"`) && strings.Contains(l.Text, "'")
	switch {
	case strings.ContainsAny(l.Text, "\x00\n\r"), len(l.Text) > MaxFilter:
		return ErrFilterSize
	case l.Kind > CPUsLiteral, bothQuotes,
		l.Kind == FunctionLiteral && !IsWord(l.Text, "."),
		l.Kind == CPUsLiteral && !IsWord(l.Text, ",-:/ "):
		return fmt.Errorf("%q is no constant", l.Text)
	}
	return nil
}

// IsWord says whether text is ASCII letters, digits, underscores and others, and not empty.
func IsWord(text, others string) bool {
	p := filterParser{rest: text}
	return p.take(others) != "" && p.rest == ""
}

package builtins

import (
	"fmt"
	"math"
	"math/big"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// boolToInt turns True and False into 1 and 0, which is what they are to
// Python, and leaves any other value alone.
func boolToInt(v starlark.Value) starlark.Value {
	switch v {
	case starlark.True:
		return starlark.MakeInt(1)
	case starlark.False:
		return starlark.MakeInt(0)
	}
	return v
}

func sumValues(c *Call) (starlark.Value, error) {
	var values starlark.Iterable
	var total starlark.Value = starlark.MakeInt(0)
	if err := c.Unpack("values", &values, "start?", &total); err != nil {
		return nil, err
	}
	for value := range starlark.Elements(values) {
		err := c.Context().Err()
		if err == nil {
			total, err = starlark.Binary(syntax.PLUS, total, boolToInt(value))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	return total, nil
}

func hexOf(c *Call) (starlark.Value, error) {
	var n starlark.Int
	if err := c.Unpack("n", &n); err != nil {
		return nil, err
	}
	return starlark.String(fmt.Sprintf("%#x", n.BigInt())), nil
}

func roundNumber(c *Call) (starlark.Value, error) {
	const none = math.MinInt
	var value starlark.Value
	digits := none
	if err := c.Unpack("number", &value, "ndigits??", &digits); err != nil {
		return nil, err
	}
	switch number := boolToInt(value).(type) {
	case starlark.Int:
		if digits == none {
			return number, nil
		}
		return starlark.MakeBigInt(roundExactly(new(big.Rat).SetInt(number.BigInt()), digits).Num()), nil
	case starlark.Float:
		x := float64(number)
		if digits == none {
			return starlark.NumberToInt(starlark.Float(math.RoundToEven(x)))
		}
		if exact := new(big.Rat).SetFloat64(x); exact != nil { // else it is not finite
			rounded, _ := roundExactly(exact, digits).Float64()
			x = math.Copysign(rounded, x)
		}
		return starlark.Float(x), nil
	}
	return nil, fmt.Errorf("%s: got %s, want a number", c.Name, value.Type())
}

// roundExactly rounds to so many decimal digits, and a half to the even side.
func roundExactly(x *big.Rat, digits int) *big.Rat {
	const beyondAnyFloat = 1100
	digits = max(min(digits, beyondAnyFloat), -beyondAnyFloat)
	scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(digits, -digits))), nil))
	if digits < 0 {
		scale.Inv(scale)
	}
	scaled := new(big.Rat).Mul(x, scale)
	whole, remainder := new(big.Int).DivMod(scaled.Num(), scaled.Denom(), new(big.Int))
	if order := remainder.Lsh(remainder, 1).Cmp(scaled.Denom()); order > 0 || (order == 0 && whole.Bit(0) == 1) {
		whole.Add(whole, big.NewInt(1))
	}
	return scaled.Quo(scaled.SetInt(whole), scale)
}

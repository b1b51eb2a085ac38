package probe

// FlagStates is a set of the states that the condition flags of x86-64 can be in. Its bit n
// stands for the state in which each of StateFlags has the value of that bit of n. The zero
// FlagStates sets no condition.
type FlagStates uint32

// StateFlags are the bits of the flags register that a jump can test: carry, parity, zero,
// sign and overflow.
var StateFlags = [...]uint8{0, 2, 6, 7, 11}

// JumpingStates returns the states in which a jump with a condition code is taken.
func JumpingStates(condition uint8) (states FlagStates) {
	for n := range 1 << len(StateFlags) {
		carry, parity, zero, sign, overflow := n&1 != 0, n&2 != 0, n&4 != 0, n&8 != 0, n&16 != 0
		less := sign != overflow
		holds := [...]bool{overflow, carry, zero, carry || zero, sign, parity, less, less || zero}[condition>>1&7]
		if isNegated := condition&1 != 0; holds != isNegated {
			states |= 1 << n
		}
	}
	return states
}

// Admits reports whether the value of the flags register meets the condition.
func (s FlagStates) Admits(flags uint64) bool {
	n := 0
	for i, bit := range StateFlags {
		n |= int(flags>>bit&1) << i
	}
	return s == 0 || s>>n&1 != 0
}

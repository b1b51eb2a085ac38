package collect

// Table is a map for small keys, and several times as quick.
type Table[K ~int, V any] []*V

// Get returns nil for a key that was never set.
func (t Table[K, V]) Get(key K) *V {
	if uint(key) >= uint(len(t)) {
		return nil
	}
	return t[key]
}

// Set grows the table as far as the key.
func (t *Table[K, V]) Set(key K, value *V) {
	if missing := int(key) + 1 - len(*t); missing > 0 {
		*t = append(*t, make([]*V, missing)...)
	}
	(*t)[key] = value
}

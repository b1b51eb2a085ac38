package collect

import "probesh/internal/engine/ftrace/schema"

// table is a map for small keys, and several times as quick.
type table[K schema.Key | decoderKey, V any] []*V

// get returns nil for a key that was never set.
func (t table[K, V]) get(key K) *V {
	if uint(key) >= uint(len(t)) {
		return nil
	}
	return t[key]
}

func (t *table[K, V]) set(key K, value *V) {
	if missing := int(key) + 1 - len(*t); missing > 0 {
		*t = append(*t, make([]*V, missing)...)
	}
	(*t)[key] = value
}

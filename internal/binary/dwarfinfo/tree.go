package dwarfinfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"
)

// tree is what one walk over a unit learns: entries do not point to their
// parents, and functions may sit at any depth.
type tree struct {
	nodes     []node // by offset
	functions spanIndex[uint64]
	hasTypes  bool
}

type node struct{ offset, parent uint64 }

func (u *unit) index() *tree {
	if u.tree != nil {
		return u.tree
	}
	t := &tree{}
	path := []uint64{u.firstDIE}
	for e, depth := range u.root().descendants(everywhere) {
		path = append(path[:depth], e.offset)
		switch e.tag() {
		case dwarf.TagFormalParameter, dwarf.TagBaseType, dwarf.TagImportedUnit:
			t.hasTypes = true
			continue
		case dwarf.TagTemplateTypeParameter, dwarf.TagTemplateValueParameter, dwarf.TagImportedDeclaration:
			continue // many, and nobody asks where they are
		case dwarf.TagSubprogram:
			for _, r := range e.ranges() {
				t.functions.add(r, e.offset)
			}
		}
		t.nodes = append(t.nodes, node{e.offset, path[depth-1]})
	}
	t.functions.sort()
	u.tree = t
	return t
}

// parent returns the entry that holds e, or none for the unit's own entry.
func (e die) parent() die {
	nodes := e.unit.index().nodes
	byOffset := func(n node, offset uint64) int { return cmp.Compare(n.offset, offset) }
	i, found := slices.BinarySearchFunc(nodes, e.offset, byOffset)
	if !found {
		return die{}
	}
	return e.unit.dieAt(nodes[i].parent)
}

// enclosing returns the scope in which the source declares e.
func (e die) enclosing() die {
	for ancestor := range e.lineage() {
		e = ancestor
	}
	return e.parent()
}

// qualifiedName returns the entry's name after those of the namespaces, types
// and functions that it is declared in.
func (e die) qualifiedName() string {
	parts := []string{e.name()}
	for range maxChain {
		if e = e.enclosing(); !e.exists() {
			break
		}
		switch e.tag() {
		case dwarf.TagNamespace:
			parts = append(parts, cmp.Or(e.name(), "(anonymous namespace)"))
		case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType, dwarf.TagSubprogram:
			if name := cmp.Or(e.name(), e.attr(dwarf.AttrSignature).target().name()); name != "" {
				parts = append(parts, name)
			}
		}
	}
	slices.Reverse(parts)
	return strings.Join(parts, "::")
}

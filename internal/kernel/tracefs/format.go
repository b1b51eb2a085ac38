package tracefs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Format is the layout of an event's records, or of a page's header.
type Format struct {
	// ID is the number that begins each record of the event.
	ID     uint16
	Fields []Field
}

// Field is one member of a record.
type Field struct {
	Name string
	// Type is the C type without any array bounds: "unsigned int", "char".
	Type         string
	Offset, Size int
	Signed       bool
	Storage      Storage
	// Count is the number of elements of an Array, or 0 if it is not stated.
	Count int
}

// Storage is where a field's bytes are.
type Storage uint8

// The places of a field's bytes.
const (
	Scalar Storage = iota // in the field
	Array                 // in the field, as several elements
	// DataLoc fields hold a length (high half) and an offset in the record.
	DataLoc
	// RelLoc is like DataLoc, with an offset from the end of the field.
	RelLoc
)

// Field finds a field by name.
func (f Format) Field(name string) (Field, bool) {
	for _, field := range f.Fields {
		if field.Name == name {
			return field, true
		}
	}
	return Field{}, false
}

// ParseFormat reads the text of a "format" or "header_page" file.
func ParseFormat(text string) (Format, error) {
	var format Format
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if id, ok := strings.CutPrefix(line, "ID:"); ok {
			n, err := strconv.ParseUint(strings.TrimSpace(id), 10, 16)
			if err != nil {
				return Format{}, fmt.Errorf("bad event id in %q", line)
			}
			format.ID = uint16(n)
		} else if rest, ok := strings.CutPrefix(line, "field:"); ok {
			field, err := parseField(rest)
			if err != nil {
				return Format{}, fmt.Errorf("bad event field %q: %w", line, err)
			}
			format.Fields = append(format.Fields, field)
		}
	}
	if len(format.Fields) == 0 {
		return Format{}, errors.New("the event's format has no fields")
	}
	return format, nil
}

// parseField reads "char comm[16]; offset:8; size:16; signed:0;".
func parseField(text string) (Field, error) {
	declaration, attributes, _ := strings.Cut(text, ";")
	field := parseDeclaration(strings.TrimSpace(declaration))
	if field.Name == "" {
		return Field{}, errors.New("it has no name")
	}
	for attribute := range strings.SplitSeq(attributes, ";") {
		key, value, ok := strings.Cut(strings.TrimSpace(attribute), ":")
		if !ok {
			continue
		}
		n, err := strconv.ParseUint(value, 10, 24)
		if err != nil {
			return Field{}, err
		}
		switch key {
		case "offset":
			field.Offset = int(n)
		case "size":
			field.Size = int(n)
		case "signed":
			field.Signed = n != 0
		}
	}
	return field, nil
}

func parseDeclaration(text string) Field {
	var field Field
	if open := strings.LastIndexByte(text, '['); open >= 0 && strings.HasSuffix(text, "]") {
		field.Storage = Array
		if n, err := strconv.ParseUint(text[open+1:len(text)-1], 10, 16); err == nil {
			field.Count = int(n)
		}
		text = text[:open]
	}
	split := strings.LastIndexAny(text, " *") + 1
	field.Name = text[split:]
	field.Type = strings.TrimSuffix(strings.TrimSpace(text[:split]), "[]")
	if rest, ok := strings.CutPrefix(field.Type, "__data_loc "); ok {
		field.Storage, field.Type = DataLoc, rest
	} else if rest, ok := strings.CutPrefix(field.Type, "__rel_loc "); ok {
		field.Storage, field.Type = RelLoc, rest
	}
	return field
}

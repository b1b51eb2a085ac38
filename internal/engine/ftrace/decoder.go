package ftrace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"probesh/internal/engine/collect"
	"probesh/internal/engine/ftrace/schema"
	"probesh/internal/kernel/tracefs"
)

// decoder knows where everything is in the records of one kernel event.
type decoder struct {
	key   decoderKey
	batch *batch
	size  int // of a record without its strings

	tid, site, frame, task, top, caller, flags, address, stack field

	registers []field
	slots     []slot
}

type slot struct {
	schema.Slot
	site   collect.Site
	values []value
	// isTwin says that the site is armed twice.
	isTwin bool
}

// frameOf returns where a record's frame is, or 0 if it does not say.
func (d *decoder) frameOf(s *slot, record []byte) uint64 {
	if !d.frame.present() {
		return 0
	}
	return d.frame.read(record) + uint64(s.FrameOffset) - d.top.read(record)
}

// field is a place in a record. The zero field is absent, and reads as 0.
type field struct{ offset, size int }

func (f field) present() bool { return f.size != 0 }

func (f field) read(record []byte) uint64 {
	switch data := record[f.offset:]; f.size {
	case 8:
		return binary.LittleEndian.Uint64(data)
	case 4:
		return uint64(binary.LittleEndian.Uint32(data))
	case 2:
		return uint64(binary.LittleEndian.Uint16(data))
	case 1:
		return uint64(data[0])
	}
	return 0
}

func newDecoder(event *schema.Event, batch *batch) (*decoder, error) {
	d := &decoder{key: keyOf(event.Audience, event.Format.ID), batch: batch}
	for _, f := range event.Format.Fields {
		d.size = max(d.size, f.Offset+f.Size)
	}
	find := func(name string) field { return findField(event.Format, name) }
	d.tid = find("common_pid")
	if !d.tid.present() {
		return nil, errors.New("it has no common_pid")
	}
	if event.Tracepoint == nil {
		d.site, d.address, d.caller = find(schema.SiteField), find(schema.AddressField), find(schema.CallerField)
		d.frame, d.task, d.top = find(schema.FrameField), find(schema.TaskField), find(schema.TopField)
		d.flags = find(schema.FlagsField)
		d.registers = numbered(schema.RegisterField, find)
		for _, piece := range numbered(schema.StackField, find) { // they lie end to end
			d.stack = field{piece.offset - d.stack.size, d.stack.size + piece.size}
		}
	}
	d.slots = make([]slot, len(event.Slots))
	for i, s := range event.Slots {
		silent := s.Use == schema.Silent || s.Use == schema.Note
		d.slots[i] = slot{
			Slot:   s,
			site:   collect.Site{Probe: s.Probe, Rule: s.Rule, Silent: silent, Keepable: true},
			isTwin: s.Use == schema.Preferred || s.Use == schema.Spare,
		}
		for _, v := range s.Values {
			bound, err := d.bindValue(v, event.Format)
			if err != nil {
				return nil, err
			}
			d.slots[i].values = append(d.slots[i].values, bound)
		}
	}
	return d, nil
}

func findField(format tracefs.Format, name string) field {
	f, _ := format.Field(name)
	return field{f.Offset, f.Size}
}

func (d *decoder) bindValue(v schema.Value, format tracefs.Format) (value, error) {
	bound := value{
		Type: v.Type, length: findField(format, v.Length), signedLength: v.SignedLength,
		limit: v.Limit, displacement: v.Displacement,
	}
	for _, pointer := range v.Pointers {
		bound.pointers = append(bound.pointers, findField(format, pointer))
	}
	if len(bound.pointers) > 0 {
		bound.preceding = findField(format, v.Preceding)
	}
	var found bool
	bound.Field, found = format.Field(v.Field)
	bound.Field.Size = max(bound.Field.Size, v.Room)
	if !found && v.Field != "" || bound.Field.Offset+bound.Field.Size > d.size {
		return bound, fmt.Errorf("it has no field %s", v.Field)
	}
	return bound, nil
}

func numbered(prefix string, find func(string) field) (fields []field) {
	for f := find(prefix + "0"); f.present(); f = find(prefix + strconv.Itoa(len(fields))) {
		fields = append(fields, f)
	}
	return fields
}

package dwarfinfo

// form is how an attribute's value is encoded.
type form uint32

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNUAddrIndex  form = 0x1f01
	formGNUStrIndex   form = 0x1f02
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21
)

const variableSize = -1

func (f form) size(enc encoding) int {
	switch f {
	case formFlagPresent, formImplicitConst:
		return 0
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		return 1
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2
	case formStrx3, formAddrx3:
		return 3
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4
	case formAddr, formData8, formRef8, formRefSig8, formRefSup8:
		return 8
	case formData16:
		return 16
	case formRefAddr:
		if enc.version == 2 {
			return addressSize
		}
		return int(enc.offsetSize)
	case formStrp, formSecOffset, formStrpSup, formLineStrp, formGNURefAlt, formGNUStrpAlt:
		return int(enc.offsetSize)
	}
	return variableSize
}

// value is an attribute's value. The zero value stands for a missing attribute.
type value struct {
	unit   *unit
	form   form
	number uint64 // for a block or an inline string, where it begins
	block  []byte
}

// readValue reads one field of u at c.
func (u *unit) readValue(c *cursor, f field) value {
	if f.form == formIndirect {
		f.form = form(c.uleb())
		f.size = f.form.size(u.encoding)
	}
	v := value{unit: u, form: f.form}
	block := func(n uint64) {
		v.number = c.pos
		v.block = c.bytes(n)
	}
	switch f.form {
	case formFlagPresent:
		v.number = 1
	case formImplicitConst:
		v.number = uint64(f.constant)
	case formSdata:
		v.number = uint64(c.sleb())
	case formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx, formGNUAddrIndex, formGNUStrIndex:
		v.number = c.uleb()
	case formString:
		v.block = c.cstring()
	case formBlock1:
		block(c.uint(1))
	case formBlock2:
		block(c.uint(2))
	case formBlock4:
		block(c.uint(4))
	case formBlock, formExprloc:
		block(c.uleb())
	case formData16:
		block(16)
	default:
		if f.size == variableSize {
			c.section.damaged("unknown form %#x at %#x", uint32(f.form), c.pos)
		}
		v.number = c.uint(uint8(f.size))
	}
	return v
}

func (v value) present() bool { return v.form != 0 }

func (v value) isBlock() bool {
	switch v.form {
	case formBlock, formBlock1, formBlock2, formBlock4, formExprloc, formData16:
		return true
	}
	return false
}

func (v value) isConstant() bool {
	switch v.form {
	case formData1, formData2, formData4, formData8, formSdata, formUdata, formImplicitConst:
		return true
	}
	return false
}

// address returns the value as an address, or 0.
func (v value) address() uint64 {
	switch v.form {
	case formAddr:
		return v.number
	case formAddrx, formAddrx1, formAddrx2, formAddrx3, formAddrx4, formGNUAddrIndex:
		return v.unit.indexedAddress(v.number)
	}
	return 0
}

// text cuts a string at a length that only damage, or a very deep template,
// exceeds: any number of entries may refer to it.
func (v value) text() string {
	text := v.textBytes()
	return string(text[:min(len(text), maxSpelling)])
}

// textBytes returns a string's bytes where they lie, or nil for another value.
func (v value) textBytes() []byte {
	var c cursor
	switch v.form {
	case formString:
		return v.block
	case formStrp:
		c = v.unit.object().str.at(v.number)
	case formLineStrp:
		c = v.unit.object().lineStr.at(v.number)
	case formStrpSup, formGNUStrpAlt:
		c = v.unit.object().data.alternate().str.at(v.number)
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4, formGNUStrIndex:
		o := v.unit.object()
		c = o.str.at(v.unit.indexedOffset(&o.strOffsets, v.unit.base().strOffsets, v.number))
	default:
		return nil
	}
	return c.cstring()
}

// target returns the entry that a reference leads to, or none for another value.
func (v value) target() die {
	switch v.form {
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		return v.unit.dieAt(v.unit.start + v.number)
	case formRefAddr:
		return v.unit.object().info.containing(v.number).dieAt(v.number)
	case formRefSup4, formRefSup8, formGNURefAlt:
		return v.unit.object().data.alternate().info.containing(v.number).dieAt(v.number)
	case formRefSig8:
		return v.unit.object().typeBySignature(v.number)
	}
	return die{}
}

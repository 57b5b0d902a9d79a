package mir

import (
	"regexp"
	"strconv"
	"strings"
)

const pointerSize = 8

var (
	allocShape   = regexp.MustCompile(`^(?:static: (.*), )?size: (\d+), align: (\d+)$`)
	allocPointer = regexp.MustCompile(`^╾[─ ]*a(?:lloc)?(\d+)(?:\+0x([0-9a-f]+))?(?:<imm>)?(?: \(8 ptr bytes\))?[─ ]*╼`)
)

// readAlloc reads the allocation whose header matched allocHeader. rustc prints
// one again after each function that uses it.
func (d *Dump) readAlloc(c *cursor, header []string) error {
	id, _ := strconv.Atoi(header[1])
	about, first := header[2], c.line
	var rows []string
	for header[3] == " {" {
		row, ok := c.next()
		if !ok {
			return c.errorAt(first, "alloc%d does not end; is the dump cut short?", id)
		}
		if row == "}" {
			break
		}
		rows = append(rows, row)
	}
	if known := d.allocs[id]; known != nil && known.HasBytes {
		return nil
	}
	alloc := &Alloc{ID: id}
	d.allocs[id] = alloc
	shape := allocShape.FindStringSubmatch(about)
	if shape == nil {
		alloc.describe(about)
		return nil
	}
	alloc.Static = shape[1]
	alloc.Size, _ = strconv.ParseUint(shape[2], 10, 64)
	alloc.Align, _ = strconv.ParseUint(shape[3], 10, 64)
	if !alloc.readBytes(hexColumn(rows)) {
		*alloc = Alloc{ID: id, Static: alloc.Static}
	} else if uint64(len(alloc.Bytes)) != alloc.Size {
		return c.errorAt(first, "alloc%d lists %d bytes, but its size is %d", id, len(alloc.Bytes), alloc.Size)
	}
	return nil
}

// describe reads the header of an allocation that has no bytes.
func (a *Alloc) describe(about string) {
	kind, name, _ := strings.Cut(about, ": ")
	switch kind {
	case "static":
		a.Static, _, _ = strings.Cut(name, ", error during")
	case "extern static":
		a.Static, a.Extern = name, true
	case "fn", "vtable":
		a.Function = name
	}
}

// hexColumn joins the rows without their offsets and their raw ASCII column.
func hexColumn(rows []string) string {
	var hex strings.Builder
	for _, row := range rows {
		column, rest, _ := strings.Cut(row, "│")
		if strings.HasPrefix(strings.TrimSpace(column), "0x") {
			column, _, _ = strings.Cut(rest, "│")
		}
		hex.WriteString(column)
	}
	return hex.String()
}

// readBytes reports false for contents that it does not know, such as a part of a pointer.
func (a *Alloc) readBytes(hex string) bool {
	for {
		hex = strings.TrimLeft(hex, " ")
		switch {
		case hex == "":
			a.HasBytes = true
			return true
		case strings.HasPrefix(hex, "__"):
			a.add(0, false)
			hex = hex[2:]
		case strings.HasPrefix(hex, "╾"):
			m := allocPointer.FindStringSubmatch(hex)
			if m == nil {
				return false
			}
			a.addPointer(m[1], m[2])
			hex = hex[len(m[0]):]
		default:
			digits := hex[:min(2, len(hex))]
			value, err := strconv.ParseUint(digits, 16, 8)
			if err != nil {
				return false
			}
			a.add(byte(value), true)
			hex = hex[len(digits):]
		}
	}
}

func (a *Alloc) add(value byte, initialised bool) {
	a.Bytes, a.Init = append(a.Bytes, value), append(a.Init, initialised)
}

func (a *Alloc) addPointer(target, hexOffset string) {
	pointer := AllocPointer{At: uint64(len(a.Bytes))}
	pointer.Alloc, _ = strconv.Atoi(target)
	pointer.Offset, _ = strconv.ParseUint("0"+hexOffset, 16, 64)
	a.Pointers = append(a.Pointers, pointer)
	for range pointerSize {
		a.add(0, true)
	}
}

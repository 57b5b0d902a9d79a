package memory

import (
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Print checks what vprintf reads: the format, its arguments, and the strings among those.
func (mem *Model) Print(format, arguments values.Value) {
	arguments = mem.Snapshot(arguments)
	mem.ByTarget(mem.PointerOf(format), func(format values.Pointer) values.Value {
		text, isClosed := mem.textAt(format)
		mem.Defined(term.Truth(isClosed), "prints with a format that has no closing zero")
		for i, printed := range mem.PrintedBy(text) {
			mem.ByTarget(mem.PointerOf(arguments), func(p values.Pointer) values.Value { return mem.printArgument(p, i, printed) })
		}
		return values.Unit
	})
}

// textAt reads known bytes up to a zero, or else to the end of their variable.
func (mem *Model) textAt(p values.Pointer) (text string, isClosed bool) {
	const refusal = "printing a string that is no constant"
	to, _ := mem.TargetOf(p.Allocation)
	first, isKnown := mem.Simplify(p.Offset).Small()
	if to.Variable == nil || to.Path != "" || to.Region.MaybeUninit || !mem.Interchangeable(to.Element, types.U8) || !isKnown || first < 0 || first > to.Width {
		mem.Unsupported(refusal)
	}
	rest := values.Slot{Region: to.Region, Row: term.Zero, Position: term.Int(first), Count: to.Width - first}
	column, _ := values.Value{Columns: mem.ReadColumns(rest)}.Column("")
	var bytes []byte
	for _, number := range column.Terms {
		if number == term.Zero {
			return string(bytes), true
		} else if number == nil || !number.IsConst() {
			mem.Unsupported(refusal)
		}
		bytes = append(bytes, byte(number.Value.Int64()))
	}
	return string(bytes), false
}

func (mem *Model) printArgument(p values.Pointer, index int, printed isa.Printed) values.Value {
	to, _ := mem.TargetOf(p.Allocation)
	if to.Variable == nil || to.Region.MaybeUninit {
		mem.Unsupported("printing arguments that are in no local, or in a MaybeUninit,")
	}
	const pointerBytes = 8
	pointer := mir.PtrTo(types.U8, false)
	var size int
	// rustc reports no layout for the type of a temporary, nor for the struct that each `gpu_printf!` declares.
	if mem.Attempt(func() { size, _ = mem.SizeOf(to.Element) }) != nil {
		row, position := to.Split(p.Offset)
		columns := mem.ReadColumns(values.Slot{Region: to.Region, Row: row, Position: position, Count: 1})
		field := values.Value{Columns: columns}.Field(values.FieldPath("", index), pointer)
		_, isPointer := field.Column(values.AllocationPath)
		number, _ := field.Column("")
		_, isWide := field.Column(values.LengthPath)
		if to.Element.Kind != mir.TypeNamed || isPointer && (isWide || printed.Size != pointerBytes) || !isPointer && (len(number.Terms) != 1 || number.Kind.Type.Size() != printed.Size) {
			mem.Unsupported("printing a `%s` whose fields do not fit the format", to.Element)
		}
		mem.Assume("`%s` is `repr(C)`", to.Element)
		return mem.printString(printed, func() values.Value { return field })
	}
	if size == 0 {
		mem.Unsupported("printing arguments that have no bytes")
	}
	holder := mem.behindElement(p.Value(mir.PtrTo(to.Element, false)), term.Int((printed.Offset+printed.Size-1)/size), mem.LoadPlace)
	return mem.printString(printed, func() values.Value {
		if types.IsPointer(to.Element) && printed.Offset%size == 0 {
			return holder
		}
		var fields []rustc.Field
		if !types.IsScalar(to.Element) && !types.IsPointer(to.Element) {
			fields = mem.Layout(to.Element).Fields
		}
		field := slices.IndexFunc(fields, func(f rustc.Field) bool {
			return int(f.Offset) == printed.Offset%size && types.IsPointer(mem.FieldType(to.Element, f))
		})
		if field < 0 {
			mem.Unsupported("printing a string whose argument is no pointer")
		}
		return holder.Field(values.FieldPath("", field), pointer)
	})
}

func (mem *Model) printString(printed isa.Printed, pointer func() values.Value) values.Value {
	if !printed.IsString {
		return values.Unit
	}
	return mem.ByTarget(mem.PointerOf(pointer()), func(p values.Pointer) values.Value {
		if _, isClosed := mem.textAt(p); !isClosed { // a precision may stop it in time
			mem.Unsupported("printing a string that has no closing zero")
		}
		return values.Unit
	})
}

// uncheckedText matches the functions of core that leave it to their caller that a `str` is UTF-8.
var uncheckedText = regexp.MustCompile(`^(from_utf8_unchecked|from_raw_parts|as_bytes_mut)`)

// CheckText follows the making of a pointer from one of another type. Of the texts that are UTF-8, it knows those that are ASCII.
func (mem *Model) CheckText(v values.Value, from, to *mir.Type, isMutable bool) {
	if (from.Kind == mir.TypeStr) == (to.Kind == mir.TypeStr) || mem.Crate.InSysroot(mem.Site.Span) && mem.CoreCalls(uncheckedText) == nil {
		return
	}
	if from.Kind == mir.TypeStr {
		if isMutable {
			mem.Unsupported("changing the bytes of a `str`")
		}
		return
	}
	v = mem.Snapshot(v)
	bytes := v.Without(values.LengthPath)
	bytes.Type = mir.PtrTo(types.U8, false)
	mem.eachIndex(mem.Part(v, values.LengthPath), func(index *term.Term) {
		number := mem.Bits(mem.behindElement(bytes, index, mem.LoadPlace))
		mem.Undecided(kernel.Memory, term.AtMost(term.Int(utf8.RuneSelf), number), "makes a `str` that is not UTF-8")
	})
}

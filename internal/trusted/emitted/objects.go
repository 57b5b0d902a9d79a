package emitted

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

const (
	// windowBytes is more than a space other than the global one holds.
	windowBytes = 1 << 24
	// maxElements bounds the pieces of a thread's local memory, and of a table.
	maxElements = 4096
)

// ownConstant matches the variables that a compiler makes for constants, which no host can name.
var ownConstant = regexp.MustCompile(`^(\$str|(anon|switch|vtable|__const)_\$_|__cudart_|__unnamed_\d+$|alloc_[0-9a-f]{32}$)`)

// object is a variable, or the allocation of some buffers.
type object struct {
	ptx.Variable
	key, name string
	// tag is the number of its allocation, or negative if it has none. It is nil until some step can use it.
	tag      *term.Term
	firstUse kernel.Span
	// polled is set if a thread tests what it holds. See [program.polls].
	written, polled bool
	// grain is the size of its smallest access. Local memory is an array of such elements, from the local first.
	grain, first int
	// fields are those of a kernel's parameter.
	fields []ir.Field
	// addresses are the inputs that stand for its addresses, but for an allocation's generic one.
	addresses map[bool]*term.Term
}

func (p *program) newObject(v ptx.Variable) *object {
	o := &object{Variable: v, key: strconv.Itoa(len(p.objects)), name: SourceName(v.Name), addresses: map[bool]*term.Term{}}
	p.objects[o.key] = o
	return o
}

// SourceName takes the last of a symbol's names, each of which follows its length.
func SourceName(symbol string) string {
	name, _, _ := strings.Cut(symbol, "#")
	if !strings.HasPrefix(name, "_Z") {
		return name
	}
	for rest := name; rest != ""; {
		var length int
		if _, err := fmt.Sscanf(rest, "%d", &length); err != nil || length <= 0 || len(strconv.Itoa(length))+length > len(rest) {
			rest = rest[1:]
			continue
		}
		rest = rest[len(strconv.Itoa(length)):]
		name, rest = rest[:length], rest[length:]
	}
	return name
}

func (t *thread) bufferObject(b *ir.Buffer) *object {
	if t.buffers[b.Allocation] == nil {
		t.buffers[b.Allocation] = &object{Variable: ptx.Variable{Space: ptx.GlobalSpace}, name: b.Name, tag: term.Int(b.Allocation)}
	}
	return t.buffers[b.Allocation]
}

// noteObjects records what a step does with the variables.
func (t *thread) noteObjects(s *step) {
	for _, operand := range s.reads() {
		if o := t.objects[operand.Name]; operand.Kind == ptx.Symbol && o != nil && !slices.Contains(t.used, o) {
			t.used, o.firstUse = append(t.used, o), s.span
		}
	}
	if s.Address != nil {
		for _, o := range t.provenanceOf(s.Address.Base).origins {
			o.polled = o.polled || t.polls(s)
			size := cmp.Or(s.Type.Bits/8, o.grain)
			o.written, o.grain = o.written || s.Op != ptx.Ld && s.Op != ptx.WmmaLoad, min(cmp.Or(o.grain, size), size)
		}
	}
}

// isTable reports whether an object always holds its initialiser.
func (t *thread) isTable(o *object) bool {
	return o.Contents != nil && !o.written && o.Size <= maxElements*max(o.grain, 1) &&
		(o.Space == ptx.ConstSpace || ownConstant.MatchString(o.Name) || t.entry.IsConstant != nil && t.entry.IsConstant(o.Name))
}

// allocate numbers the variables that are used.
func (t *thread) allocate() {
	for i, o := range t.used {
		allocation := kernel.Allocation{Extent: term.Int(o.Size), Name: o.name, Stride: max(o.grain, 1)}
		switch {
		case o.Space == ptx.SharedSpace:
			if allocation.Space = kernel.Shared; o.Extern {
				allocation.Extent = term.Input(kernel.DynamicShared)
			}
			t.Assume("shared memory starts uninitialised")
		case t.isTable(o) && !ownConstant.MatchString(o.Name):
			t.Assume("%s holds its initialiser", o.name)
			fallthrough
		case o.Space == ptx.LocalSpace || o.Space == ptx.ParamSpace || t.isTable(o) || o.grain == 0:
			o.tag = term.Int(-1 - i)
			continue
		}
		o.tag = term.Int(t.Allocate(allocation, o.Align))
	}
}

// variableScope adds to a contract's names the variables of global and constant memory, each as a pointer.
// An array in dynamic shared memory has a length and an alignment, and no contents.
type variableScope struct {
	contract.Scope
	*thread
}

func (s variableScope) Lookup(name string) (contract.Value, bool) {
	declared, isVariable := s.entry.Variables[name]
	if value, found := s.Scope.Lookup(name); found || !isVariable {
		return value, found
	}
	at := slices.IndexFunc(s.entry.Code.Variables, func(v ptx.Variable) bool { return v.Name == declared.Symbol })
	isDynamic := func(v ptx.Variable) bool { return v.Extern && v.Space == ptx.SharedSpace }
	if used := slices.IndexFunc(s.used, func(o *object) bool { return isDynamic(o.Variable) }); at >= 0 && used >= 0 && isDynamic(s.entry.Code.Variables[at]) {
		tag := s.used[used].tag
		number, _ := tag.Small()
		size := max(cmp.Or(declared.Layout.Element, &declared.Layout).Size, 1)
		length := term.Div(term.Input(kernel.DynamicShared), term.Int(size))
		return contract.Pointer{Allocation: number, Base: s.Base(tag), Offset: term.Zero, Length: length, Null: term.Zero, Element: contract.Layout{Size: size}}, true
	}
	if at < 0 || s.entry.Code.Variables[at].Size != declared.Layout.Size {
		return contract.Opaque{What: "a variable that the PTX lacks, or whose name another has too"}, true
	}
	v := s.entry.Code.Variables[at]
	if v.Space == ptx.SharedSpace {
		return nil, false
	}
	if !slices.ContainsFunc(s.used, func(o *object) bool { return o.Name == v.Name }) {
		s.used = append(s.used, &object{Variable: v, tag: term.Int(s.Allocate(kernel.Allocation{Extent: term.Int(v.Size), Name: name, Stride: 1}, v.Align))})
	}
	tag := s.used[slices.IndexFunc(s.used, func(o *object) bool { return o.Name == v.Name })].tag
	number, _ := tag.Small()
	if number < 0 {
		return contract.Opaque{What: "a variable whose contents are fixed, or never read"}, true
	}
	element, count := declared.Layout, 1
	if element.Shape == contract.ArrayShape {
		element, count = *element.Element, element.Count
	}
	return contract.Pointer{Allocation: number, Base: s.Base(tag), Offset: term.Zero, Length: term.Int(count), Null: term.Zero, Element: element}, true
}

// addressOf is where an object starts. Only global memory has addresses that cuq keeps apart.
func (t *thread) addressOf(o origin) *term.Term {
	if number, _ := o.tag.Small(); number > 0 && o.Space == ptx.GlobalSpace {
		if a := t.Kernel.Allocations[number-1]; !t.Addressed[number] {
			t.Given(term.AtMost(term.Add(a.Base, a.Extent), term.Greatest(term.I64)), a.Name+" lies in the lower half of the address space")
		}
		t.Addressed[number] = true
		return t.Base(o.tag)
	}
	if o.addresses[o.inWindow] == nil {
		input := kernel.Input{Name: "place of " + o.name, Type: term.U64, Role: kernel.Backend, MadeUp: "the address of `" + o.name + "`"}
		least, most := term.One, term.Greatest(term.I64)
		if o.inWindow {
			least, most = term.Zero, term.Int(windowBytes)
		}
		o.addresses[o.inWindow] = term.Mul(term.Int(o.Align), t.BoundedInput(input, least, term.Div(most, term.Int(o.Align))))
	}
	return o.addresses[o.inWindow]
}

// elementsOf counts those of a variable in local memory, and gives them locals.
func (t *thread) elementsOf(o *object) int {
	if o.grain == 0 {
		return 0
	}
	if o.Size/o.grain > maxElements {
		t.Unsupported("local memory of more than %d elements", maxElements)
	}
	if o.first == 0 {
		o.first = t.NewLocals(kernel.Local{Type: term.IntegerType(8*o.grain, false)}, o.Size/o.grain)
	}
	return o.Size / o.grain
}

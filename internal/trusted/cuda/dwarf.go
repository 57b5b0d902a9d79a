package cuda

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/emitted"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

const (
	// attrLinkageName is DW_AT_MIPS_linkage_name.
	attrLinkageName dwarf.Attr = 0x2007
	// maxFields bounds the numbers and pointers in a kernel's parameters.
	maxFields = 8192
	// maxNesting bounds the structs and arrays within one another.
	maxNesting = 32
)

// assemble turns a section's text into bytes. A label counts as zero, which suits all that is read here.
func assemble(text string) (bytes []byte) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "//")
		width, values, _ := strings.Cut(strings.TrimSpace(line), " ")
		bits, err := strconv.Atoi(strings.TrimPrefix(width, ".b"))
		if err != nil {
			continue
		}
		for value := range strings.SplitSeq(values, ",") {
			number, _ := new(big.Int).SetString(strings.TrimSpace(value), 0)
			word := new(big.Int).And(cmp.Or(number, new(big.Int)), new(big.Int).SetUint64(math.MaxUint64))
			bytes = append(bytes, binary.LittleEndian.AppendUint64(nil, word.Uint64())[:min(bits, 64)/8]...)
		}
	}
	return bytes
}

// describe gives each entry of the code the name, the place and the parameters that the debug information has for it.
func describe(code, described *ptx.Module) ([]declaration, error) {
	var kernels []declaration
	for _, f := range code.Functions {
		if f.Entry {
			kernels = append(kernels, declaration{Function: f})
		}
	}
	if len(kernels) == 0 {
		return nil, nil
	}
	data, err := dwarf.New(assemble(described.Sections[".debug_abbrev"]), nil, nil, assemble(described.Sections[".debug_info"]), nil, nil, nil, nil)
	if err != nil {
		return nil, err
	}
	root, err := readTree(data)
	if err != nil {
		return nil, err
	}
	variables := map[string]emitted.Variable{}
	for symbol, n := range root.variables {
		if n.isInFunction {
			continue
		}
		layout, _ := root.layout(root.typeOf(n), 0)
		name := emitted.SourceName(n.name()) // in a namespace it is mangled
		if _, isTaken := variables[name]; isTaken {
			symbol = ""
		}
		variables[name] = emitted.Variable{Symbol: symbol, Layout: layout}
	}
	for i := range kernels {
		k := &kernels[i]
		k.Variables, k.IsConstant = variables, root.isConstant
		function := root.functions[k.Function.Name]
		if function == nil {
			return nil, fmt.Errorf("it lacks the kernel `%s`", k.Function.Name)
		}
		line := function.number(dwarf.AttrDeclLine)
		k.Name, k.Span = function.name(), kernel.Span{File: described.Files[function.number(dwarf.AttrDeclFile)], Line: line, Column: 1, EndLine: line, EndColumn: 1}
		for argument, p := range function.childrenWith(dwarf.TagFormalParameter) {
			k.Parameters = root.flatten(k.Parameters, emitted.Parameter{Name: cmp.Or(p.name(), fmt.Sprint("_", argument)), Argument: argument}, root.typeOf(p), 0)
		}
		numberNamesakes(k.Parameters)
	}
	uses := map[string]int{}
	for _, k := range kernels {
		uses[k.Name]++
	}
	for i, k := range kernels {
		if kernels[i].Written = k.Name; uses[k.Name] > 1 { // only its symbol tells it from its overloads
			kernels[i].Name = k.Function.Name
		}
	}
	return kernels, nil
}

// numberNamesakes gives an index to the parameters of a pack, and to fields that a base class has too.
func numberNamesakes(parameters []emitted.Parameter) {
	positions := map[string][]int{}
	for i, p := range parameters {
		positions[p.Name] = append(positions[p.Name], i)
	}
	for name, namesakes := range positions {
		for index, i := range namesakes {
			if len(namesakes) > 1 {
				parameters[i].Name = fmt.Sprintf("%s[%d]", name, index)
			}
		}
	}
}

// node is an entry of the debug information.
type node struct {
	*dwarf.Entry
	children     []*node
	isInFunction bool
}

type tree struct {
	nodes map[dwarf.Offset]*node
	// functions, and the variables that have symbols, are indexed by their symbols.
	functions, variables map[string]*node
}

func readTree(data *dwarf.Data) (tree, error) {
	t, open := tree{map[dwarf.Offset]*node{}, map[string]*node{}, map[string]*node{}}, []*node{{}}
	for reader := data.Reader(); ; {
		entry, err := reader.Next()
		if entry == nil {
			return t, err
		}
		if entry.Tag == 0 {
			open = open[:max(len(open)-1, 1)]
			continue
		}
		n, parent := &node{Entry: entry}, open[len(open)-1]
		t.nodes[entry.Offset], parent.children = n, append(parent.children, n)
		n.isInFunction = len(open) > 1 && (parent.isInFunction || parent.Tag == dwarf.TagSubprogram)
		switch symbol, _ := cmp.Or(entry.Val(attrLinkageName), entry.Val(dwarf.AttrLinkageName)).(string); {
		case entry.Tag == dwarf.TagSubprogram:
			t.functions[cmp.Or(symbol, n.name())] = n
		case entry.Tag == dwarf.TagVariable && symbol != "":
			t.variables[symbol] = n
		}
		if entry.Children {
			open = append(open, n)
		}
	}
}

func (n *node) name() string {
	name, _ := n.Val(dwarf.AttrName).(string)
	return name
}

func (n *node) number(attribute dwarf.Attr) int {
	number, _ := n.Val(attribute).(int64)
	return int(number)
}

func (n *node) childrenWith(tags ...dwarf.Tag) []*node {
	return lists.Filter(n.children, func(child *node) bool { return slices.Contains(tags, child.Tag) })
}

// offset is that of a member which has bytes of its own, and is no bit field.
func (n *node) offset() (int, bool) {
	const plusConstant = 0x23
	location, isExpression := n.Val(dwarf.AttrDataMemberLoc).([]byte)
	if n.Val(dwarf.AttrBitSize) != nil || !isExpression || len(location) < 2 || location[0] != plusConstant {
		return 0, false
	}
	offset, _ := binary.Uvarint(location[1:])
	return int(offset), true
}

// typeOf is nil for void. It sees through names and qualifiers.
func (t tree) typeOf(n *node) *node {
	for range maxNesting {
		offset, _ := n.Val(dwarf.AttrType).(dwarf.Offset)
		if n = t.nodes[offset]; n == nil || !slices.Contains([]dwarf.Tag{dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType}, n.Tag) {
			return n
		}
	}
	return nil
}

// isConstant reports whether a variable, or each element of it, is declared const.
func (t tree) isConstant(symbol string) bool {
	for n, depth := t.variables[symbol], 0; n != nil && depth < maxNesting; depth++ {
		if n.Tag != dwarf.TagVariable && n.Tag != dwarf.TagArrayType && n.Tag != dwarf.TagTypedef {
			return n.Tag == dwarf.TagConstType
		}
		offset, _ := n.Val(dwarf.AttrType).(dwarf.Offset)
		n = t.nodes[offset]
	}
	return false
}

func isPointer(ty *node) bool {
	return ty != nil && (ty.Tag == dwarf.TagPointerType || ty.Tag == dwarf.TagReferenceType)
}

func (t tree) members(ty *node) []*node {
	if ty.Tag != dwarf.TagStructType && ty.Tag != dwarf.TagClassType {
		return nil
	}
	return ty.childrenWith(dwarf.TagMember, dwarf.TagInheritance)
}

// isBase reports whether a member is a base class, whose fields count as the struct's own.
func isBase(member *node) bool {
	return member.Tag == dwarf.TagInheritance || strings.HasPrefix(member.name(), "__b_") || member.name() == ""
}

// flatten adds the numbers and pointers of a value. It leaves out any other part, whose bytes then hold anything.
func (t tree) flatten(all []emitted.Parameter, p emitted.Parameter, ty *node, depth int) []emitted.Parameter {
	if ty == nil || depth > maxNesting || len(all) > maxFields {
		return all
	}
	if p.IsPointer = isPointer(ty); p.IsPointer {
		p.Layout, p.Align = t.layout(t.typeOf(ty), 0)
		return append(all, p)
	}
	p.Layout, _ = t.layout(ty, depth)
	if p.Layout.Shape == contract.IntShape || p.Layout.Shape == contract.FloatShape {
		return append(all, p)
	}
	if ty.Tag == dwarf.TagArrayType {
		return t.flattenArray(all, p, ty, len(ty.children), depth)
	}
	for _, member := range t.members(ty) {
		if offset, ok := member.offset(); ok {
			inner := emitted.Parameter{Name: p.Name + "." + member.name(), Argument: p.Argument, Offset: p.Offset + offset}
			if isBase(member) {
				inner.Name = p.Name
			}
			all = t.flatten(all, inner, t.typeOf(member), depth+1)
		}
	}
	return all
}

func (t tree) flattenArray(all []emitted.Parameter, p emitted.Parameter, ty *node, dimensions, depth int) []emitted.Parameter {
	if dimensions == 0 {
		return t.flatten(all, p, t.typeOf(ty), depth+1)
	}
	for i := range min(p.Layout.Count, maxFields) {
		element := emitted.Parameter{Name: fmt.Sprintf("%s[%d]", p.Name, i), Argument: p.Argument, Offset: p.Offset + i*p.Layout.Element.Size, Layout: *p.Layout.Element}
		all = t.flattenArray(all, element, ty, dimensions-1, depth)
	}
	return all
}

// vectorType matches the structs that CUDA aligns to their whole size, up to 16 bytes. The debug information has no alignments.
var vectorType = regexp.MustCompile(`^(u?(char|short|int|long|longlong)|float|double)[24](_(16|32)a)?$|^__(half|nv_bfloat16)2$`)

// layout also gives an alignment that the type has at least. Void counts as a byte.
func (t tree) layout(ty *node, depth int) (layout contract.Layout, align int) {
	const pointerSize, widestVector = 8, 16
	switch {
	case ty == nil || depth > maxNesting:
		return contract.Layout{Size: 1}, 1
	case isPointer(ty):
		return contract.Layout{Size: pointerSize}, pointerSize
	case ty.Tag == dwarf.TagArrayType:
		layout, align = t.layout(t.typeOf(ty), depth+1)
		for _, bounds := range slices.Backward(ty.children) {
			count := cmp.Or(bounds.number(dwarf.AttrCount), bounds.number(dwarf.AttrUpperBound)+1)
			layout = contract.Layout{Shape: contract.ArrayShape, Size: count * layout.Size, Element: new(layout), Count: count}
		}
		return layout, align
	case ty.Tag == dwarf.TagBaseType || ty.Tag == dwarf.TagEnumerationType:
		layout = scalarLayout(ty)
		return layout, layout.Size
	}
	layout, align = contract.Layout{Shape: contract.StructShape, Size: max(ty.number(dwarf.AttrByteSize), 1), Fields: map[string]contract.Field{}}, 1
	isPacked := false
	for _, member := range ty.childrenWith(dwarf.TagMember, dwarf.TagInheritance) {
		inner, needed := t.layout(t.typeOf(member), depth+1)
		offset, placed := member.offset()
		if align, isPacked = max(align, needed), isPacked || offset%needed != 0; placed {
			layout.Fields[member.name()] = contract.Field{Offset: offset, Layout: inner}
		}
	}
	switch {
	case vectorType.MatchString(ty.name()):
		align = min(layout.Size, widestVector)
	case isPacked || layout.Size%align != 0:
		align = 1
	}
	return layout, align
}

func scalarLayout(ty *node) contract.Layout {
	// DWARF's encodings.
	const boolean, float, signed, signedChar, widest = 2, 4, 5, 6, 16
	size, encoding := max(ty.number(dwarf.AttrByteSize), 1), ty.number(dwarf.AttrEncoding)
	switch {
	case encoding == float && (size == 4 || size == 8):
		return contract.Layout{Shape: contract.FloatShape, Size: size, Format: term.FormatOf(8 * size)}
	case encoding == float || size > widest || size&(size-1) != 0:
		return contract.Layout{Size: size}
	case encoding == boolean:
		return contract.Layout{Shape: contract.IntShape, Size: size, Type: term.Bool}
	}
	isSigned := encoding == signed || encoding == signedChar || ty.Tag == dwarf.TagEnumerationType && isSignedEnum(ty, size)
	return contract.Layout{Shape: contract.IntShape, Size: size, Type: term.IntegerType(8*size, isSigned)}
}

// isSignedEnum goes by the enumerators, since the debug information lacks the underlying type.
func isSignedEnum(ty *node, size int) bool {
	const intSize = 4
	least, greatest := 0, 0
	for _, enumerator := range ty.children {
		value := enumerator.number(dwarf.AttrConstValue)
		least, greatest = min(least, value), max(greatest, value)
	}
	return least < 0 || size > intSize || size == intSize && greatest <= math.MaxInt32
}

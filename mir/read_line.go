package mir

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// lineReader turns the grammar's nodes for one line into the exported tree.
type lineReader struct {
	dump  *Dump
	notes []string // the const_ comments below the line

	uses    uses
	unknown bool // the line fits the grammar, but has no known meaning
}

// uses holds one more than the highest local and block that a line mentions.
type uses struct{ locals, blocks int }

func (r *lineReader) local(name string) int {
	n, _ := numbered(name, "_")
	r.uses.locals = max(r.uses.locals, n+1)
	return n
}

func (r *lineReader) block(name string) int {
	n, ok := numbered(name, "bb")
	r.unknown = r.unknown || !ok
	r.uses.blocks = max(r.uses.blocks, n+1)
	return n
}

func (r *lineReader) place(n *placeNode) Place {
	var p Place
	switch {
	case n.Deref != nil:
		p = r.project(n.Deref, Projection{Kind: Deref})
	case n.Field != nil:
		p = r.project(n.Base, Projection{Kind: Field, Field: *n.Field, Type: n.Type.resolve()})
	case n.Base != nil:
		p = r.project(n.Base, Projection{Kind: Downcast, Variant: n.Variant})
	default:
		p.Local = r.local(n.Local)
	}
	for _, index := range n.Indices {
		p.Projections = append(p.Projections, r.index(index))
	}
	p.Projections = p.Projections[:len(p.Projections):len(p.Projections)] // shared, so an append must copy
	return p
}

func (r *lineReader) project(base *placeNode, step Projection) Place {
	p := r.place(base)
	p.Projections = append(p.Projections, step)
	return p
}

func (r *lineReader) optionalPlace(n *placeNode) *Place {
	if n == nil {
		return nil
	}
	p := r.place(n)
	return &p
}

func (r *lineReader) index(n *indexNode) Projection {
	switch n.Form {
	case "":
		return Projection{Kind: Index, Local: r.local(n.Local)}
	case "of":
		return Projection{Kind: ConstantIndex, From: n.From, MinLength: n.To, FromEnd: n.FromEnd}
	}
	return Projection{Kind: Subslice, From: n.From, To: n.To, FromEnd: n.Form == ":"}
}

func (r *lineReader) operand(n *operandNode) Operand {
	switch {
	case n.Copy != nil:
		return &Copy{Place: r.place(n.Copy)}
	case n.Move != nil:
		return &Move{Place: r.place(n.Move)}
	case n.Const != nil:
		return r.constant(n.Const)
	}
	path := n.Path.resolve()
	if name := path.String(); name == "UbChecks" || name == "OverflowChecks" || name == "ContractChecks" {
		return &RuntimeCheck{Name: name}
	}
	return r.function(path)
}

func (r *lineReader) function(path *Path) *FnConst {
	return &FnConst{Path: path, Type: r.notedType(path)}
}

func (r *lineReader) operands(nodes []*operandNode) []Operand {
	var values []Operand
	for _, node := range nodes {
		values = append(values, r.operand(node))
	}
	return values
}

func (r *lineReader) withMembers(a *Aggregate, members []*member) *Aggregate {
	for _, m := range members {
		a.Names = append(a.Names, m.Name)
		a.Operands = append(a.Operands, r.operand(m.Value))
	}
	return a
}

// rvalue reads anything that starts with a path as a struct or variant: only
// the type of the destination tells more, and [settle] uses it.
func (r *lineReader) rvalue(n *rvalueNode) Rvalue {
	switch {
	case n.Borrow != nil && n.Borrow.Raw:
		return &RawPtr{Place: r.place(n.Borrow.Place), Mutable: n.Borrow.Mutable, Fake: n.Borrow.Fake}
	case n.Borrow != nil:
		return &Ref{Place: r.place(n.Borrow.Place), Mutable: n.Borrow.Mutable}
	case n.RawParts != nil:
		t := PtrTo(n.RawParts.Pointer.Elem.resolve(), n.RawParts.Pointer.Mutable)
		r.unknown = r.unknown || len(n.RawParts.Parts.Args) != 2
		return &Aggregate{Kind: AggregateRawPtr, Type: t, Operands: r.operands(n.RawParts.Parts.Args)}
	case n.Array != nil:
		return r.array(n.Array)
	case n.Tuple != nil:
		return &Aggregate{Kind: AggregateTuple, Operands: r.operands(n.Tuple.Args)}
	case n.Discriminant != nil:
		return &Discriminant{Place: r.place(n.Discriminant)}
	case n.Length != nil: // how rustc 1.85 asks for a slice's length
		return &UnaryOp{Op: "PtrMetadata", Operand: &Copy{Place: r.place(n.Length)}}
	case n.Closure != nil:
		return r.closure(n.Closure)
	case n.CastType != nil:
		return &Cast{Operand: r.operand(n.Operand), Type: n.CastType.resolve(), Kind: castKind(n.CastKind)}
	case n.Operand.Path == nil:
		r.unknown = r.unknown || n.Args != nil || n.Members != nil
		return &Use{Operand: r.operand(n.Operand)}
	}
	adt := &Aggregate{Kind: AggregateAdt, Path: n.Operand.Path.resolve()}
	if n.Args != nil {
		adt.Operands = r.operands(n.Args.Args)
	}
	return r.withMembers(adt, n.Members)
}

func (r *lineReader) array(n *listNode) Rvalue {
	elems := r.operands(n.Elems)
	if n.Count == nil {
		return &Aggregate{Kind: AggregateArray, Operands: elems}
	}
	if len(elems) != 1 {
		r.unknown = true
		return nil
	}
	return &Repeat{Operand: elems[0], Count: n.Count.resolve()}
}

func (r *lineReader) closure(n *closureNode) Rvalue {
	t := opaqueType(n.Opaque)
	if n.Path != nil {
		t = closureType(n.Path.resolve())
	}
	r.unknown = r.unknown || t.Kind != TypeClosure
	return r.withMembers(&Aggregate{Kind: AggregateClosure, Type: t}, n.Captures)
}

func castKind(text string) string {
	kind := strings.TrimPrefix(text[1:], "PointerCoercion(")
	return kind[:strings.IndexAny(kind, "(),")]
}

var (
	binaryOp = regexp.MustCompile(`^(?:(?:Add|Sub|Mul)(?:Unchecked|WithOverflow)?|Sh[lr](?:Unchecked)?|Div|Rem|Bit(?:And|Or|Xor)|Eq|Ne|[LG][te]|Cmp|Offset)$`)
	unaryOp  = regexp.MustCompile(`^(?:Not|Neg|PtrMetadata)$`)
	// typeProperties gives the constants that have replaced two operators of older compilers.
	typeProperties = map[string]string{"SizeOf": "SIZE", "AlignOf": "ALIGN"}
)

// settle decides what `dest = Name(..)` means. Sub(a, b) is a tuple struct if
// the destination is a Sub, and a subtraction otherwise.
func settle(adt *Aggregate, dest *Type, text string) Rvalue {
	name, args := adt.Path.String(), adt.Operands
	positional := adt.Names == nil
	switch {
	case dest != nil && dest.Name() == name:
		return adt
	case positional && len(args) == 2 && binaryOp.MatchString(name):
		return &BinaryOp{Op: name, Left: args[0], Right: args[1]}
	case positional && len(args) == 1 && unaryOp.MatchString(name):
		return &UnaryOp{Op: name, Operand: args[0]}
	case dest == nil:
	case dest.Kind == TypeNamed:
		return adt
	case dest.Kind == TypeInt && len(args) == 1 && typeProperties[name] != "":
		if operand, ok := args[0].(*FnConst); ok { // the type, which has been read as a function
			trait := &Path{Segments: []Segment{{Name: "core"}, {Name: "mem"}, {Name: "SizedTypeProperties"}}}
			return &Use{Operand: &NamedConst{Path: &Path{Self: Named(operand.Path), Trait: trait, Segments: []Segment{{Name: typeProperties[name]}}}, Type: dest}}
		}
	case dest.Kind == TypeFnDef && len(args) == 0:
		return &Use{Operand: &FnConst{Path: adt.Path, Type: dest}}
	case dest.Kind == TypeBool && len(args) == 0 && strings.HasSuffix(name, "Checks"):
		return &Use{Operand: &RuntimeCheck{Name: name}}
	}
	return &Unsupported{Text: text}
}

func (r *lineReader) statement(text string) (StatementKind, error) {
	n, err := statementGrammar(text)
	switch {
	case err != nil:
		return nil, err
	case n.Dest != nil:
		return &Assign{Place: r.place(n.Dest), Value: r.rvalue(n.Value)}, nil
	case n.Storage == "StorageLive":
		return &StorageLive{Local: r.local(n.Local)}, nil
	case n.Storage == "StorageDead":
		return &StorageDead{Local: r.local(n.Local)}, nil
	case n.Mention != nil:
		return &PlaceMention{Place: r.place(n.Mention)}, nil
	case n.Assume != nil:
		return &Assume{Cond: r.operand(n.Assume)}, nil
	case n.Copy != nil:
		args := r.operands(n.Copy)
		return &CopyNonOverlapping{Dst: args[0], Src: args[1], Count: args[2]}, nil
	case n.Enum != nil:
		return &SetDiscriminant{Place: r.place(n.Enum), Variant: n.Variant}, nil
	}
	return &Nop{}, nil
}

const asmOpen = `asm!("`

func (r *lineReader) terminator(text string) (TerminatorKind, error) {
	if strings.HasPrefix(text, asmOpen) {
		return r.asm(text[len(asmOpen):])
	}
	n, err := terminatorGrammar(text)
	switch {
	case err != nil:
		return nil, err
	case n.Call != nil:
		return r.call(n.Call, n.Edges), nil
	case n.Switch != nil:
		return r.switchInt(n.Switch, n.Edges)
	case n.Drop != nil:
		return &Drop{Place: r.place(n.Drop), Target: r.requiredEdge(n.Edges, "return")}, nil
	case n.Assert != nil:
		message, _ := Unquote(n.Assert.Message)
		return &Assert{
			Cond: r.operand(n.Assert.Cond), Expected: !n.Assert.Negated, Message: message,
			Args: r.operands(n.Assert.Args), Target: r.requiredEdge(n.Edges, "success"),
		}, nil
	case n.Keyword == "goto" && n.Edges != nil && n.Edges.Only != nil:
		return &Goto{Target: r.block(n.Edges.Only.Label)}, nil
	case n.Keyword == "goto" || n.Edges != nil:
		return nil, errUnknown
	case n.Keyword == "return":
		return &Return{}, nil
	case n.Keyword == "unreachable":
		return &Unreachable{}, nil
	}
	return &Unwind{}, nil
}

func (r *lineReader) call(n *callNode, edges *edgesNode) *Call {
	call := &Call{Dest: r.place(n.Dest), Args: r.operands(n.Args.Args), Target: r.edge(edges, "return")}
	if n.Func.Path != nil {
		call.Func = r.function(n.Func.Path.resolve())
	} else {
		call.Func = r.operand(n.Func)
	}
	return call
}

// edge returns the target with the given label, or NoBlock. An edge without a
// label, as in `f() -> bb3`, is the cleanup of a call that does not return.
func (r *lineReader) edge(n *edgesNode, label string) int {
	target := NoBlock
	if n == nil {
		r.unknown = true
		return target
	}
	for _, e := range n.List {
		switch {
		case e.Label == label && target == NoBlock:
			target = r.block(e.Target)
		case !e.Unwind:
			r.unknown = true
		}
	}
	return target
}

func (r *lineReader) requiredEdge(n *edgesNode, label string) int {
	target := r.edge(n, label)
	r.unknown = r.unknown || target == NoBlock
	return target
}

func (r *lineReader) switchInt(value *operandNode, edges *edgesNode) (TerminatorKind, error) {
	if edges == nil {
		return nil, errUnknown
	}
	s := &SwitchInt{Value: r.operand(value)}
	if edges.Only != nil {
		s.Otherwise = r.block(edges.Only.Label)
		return s, nil
	}
	last := len(edges.List) - 1
	for _, e := range edges.List[:last] {
		bits, ok := new(big.Int).SetString(e.Label, 10)
		if !ok {
			return nil, errUnknown
		}
		s.Cases = append(s.Cases, Case{Bits: bits, Target: r.block(e.Target)})
	}
	if edges.List[last].Label != "otherwise" {
		return nil, errors.New("switchInt has no otherwise target")
	}
	s.Otherwise = r.block(edges.List[last].Target)
	return s, nil
}

// asm reads what follows `asm!("`. The template is not escaped, so its end is
// found from the right.
func (r *lineReader) asm(text string) (TerminatorKind, error) {
	end, shut := strings.LastIndex(text, `", `), strings.LastIndex(text, ")) -> ")
	if end < 0 || shut < end {
		return nil, fmt.Errorf("asm! block without options and targets: %w", errUnknown)
	}
	n, err := asmGrammar(text[end+3:shut] + text[shut+1:])
	if err != nil {
		return nil, errUnknown
	}
	block := &InlineAsm{Template: text[:end], Options: n.Options, Target: r.edge(n.Edges, "return")}
	for _, operand := range n.Operands {
		block.Operands = append(block.Operands, r.asmOperand(operand))
	}
	return block, nil
}

var defID = regexp.MustCompile(`~ (\w+)\[[0-9a-f]+\](.*)\)$`)

func (r *lineReader) asmOperand(n *asmOperandNode) AsmOperand {
	switch {
	case n.Static != "":
		m := defID.FindStringSubmatch(n.Static)
		if m == nil {
			r.unknown = true
			return AsmOperand{}
		}
		return AsmOperand{Kind: AsmSymStatic, Symbol: m[1] + m[2]}
	case n.Keyword == "const":
		return AsmOperand{Kind: AsmConst, In: r.operand(n.Value)}
	case n.Keyword == "sym_fn":
		return AsmOperand{Kind: AsmSymFn, In: r.operand(n.Value)}
	case n.OutClass != "":
		return AsmOperand{Kind: AsmOut, Register: n.OutClass, Out: r.optionalPlace(n.Out), Late: n.LateOut}
	case n.InOut:
		return AsmOperand{Kind: AsmInOut, Register: n.InClass, In: r.operand(n.In), Out: r.optionalPlace(n.InOutTo), Late: n.LateIn}
	}
	return AsmOperand{Kind: AsmIn, Register: n.InClass, In: r.operand(n.In)}
}

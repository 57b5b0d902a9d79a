package mir

import "slices"

// Rewriter copies a body with other types and paths, as instantiating a generic
// function does. Any of its hooks may be nil.
type Rewriter struct {
	// Replace may return the final form of a type before its parts are visited, or nil.
	Replace func(*Type) *Type
	// Finish maps a type whose parts have been rewritten.
	Finish func(*Type) *Type
	// Rename maps a path whose generic arguments have been rewritten.
	Rename func(*Path) *Path
	// Value may return what a named constant stands for, or nil.
	Value func(*NamedConst) Constant
}

// Type rewrites a type, which may be nil.
func (r *Rewriter) Type(t *Type) *Type {
	if t == nil {
		return nil
	}
	if r.Replace != nil {
		if replaced := r.Replace(t); replaced != nil {
			return replaced
		}
	}
	t = r.parts(t)
	if r.Finish != nil {
		return r.Finish(t)
	}
	return t
}

func (r *Rewriter) parts(t *Type) *Type {
	switch t.Kind {
	case TypeTuple:
		return TupleOf(mapped(t.Elems, r.Type)...)
	case TypeArray:
		return ArrayOf(r.Type(t.Elem), r.Type(t.Len))
	case TypeSlice:
		return SliceOf(r.Type(t.Elem))
	case TypeRef:
		return RefTo(r.Type(t.Elem), t.Mutable)
	case TypePtr:
		return PtrTo(r.Type(t.Elem), t.Mutable)
	case TypePattern:
		return patternType(r.Type(t.Elem), t.Pattern)
	case TypeNamed:
		return Named(r.Path(t.Path))
	case TypeFnDef, TypeFnPtr:
		return fnType(t.qualifiers, mapped(t.Elems, r.Type), r.Type(t.Elem), r.Path(t.Path))
	case TypeClosure:
		if t.Path != nil {
			return closureType(r.Path(t.Path))
		}
	default:
	}
	return t
}

// Path rewrites a path, which may be nil.
func (r *Rewriter) Path(p *Path) *Path {
	if p == nil {
		return nil
	}
	p = &Path{Self: r.Type(p.Self), Trait: r.Path(p.Trait), Segments: mapped(p.Segments, r.segment)}
	if r.Rename != nil {
		return r.Rename(p)
	}
	return p
}

func (r *Rewriter) segment(s Segment) Segment {
	if s.ImplSelf != nil {
		return implSegment(r.Type(s.ImplSelf), r.Path(s.ImplTrait))
	}
	return Segment{Name: s.Name, Args: mapped(s.Args, r.Type)}
}

// Body rewrites a body. The text of its statements stays as printed.
func (r *Rewriter) Body(b *Body) *Body {
	out := *b
	out.Locals = mapped(b.Locals, func(l Local) Local {
		l.Type = r.Type(l.Type)
		return l
	})
	out.Vars = mapped(b.Vars, func(v Var) Var {
		v.Place, v.Value = r.optionalPlace(v.Place), r.operand(v.Value)
		return v
	})
	out.Blocks = mapped(b.Blocks, func(block Block) Block {
		block.Statements = mapped(block.Statements, func(s Statement) Statement {
			s.Kind = r.statement(s.Kind)
			return s
		})
		block.Terminator.Kind = r.terminator(block.Terminator.Kind)
		return block
	})
	return &out
}

func mapped[T any](values []T, f func(T) T) []T {
	values = slices.Clip(slices.Clone(values))
	for i, value := range values {
		values[i] = f(value)
	}
	return values
}

func (r *Rewriter) place(p Place) Place {
	p.Projections = mapped(p.Projections, func(step Projection) Projection {
		step.Type = r.Type(step.Type)
		return step
	})
	return p
}

func (r *Rewriter) optionalPlace(p *Place) *Place {
	if p == nil {
		return nil
	}
	rewritten := r.place(*p)
	return &rewritten
}

func (r *Rewriter) operand(o Operand) Operand {
	switch o := o.(type) {
	case *Copy:
		return &Copy{r.place(o.Place)}
	case *Move:
		return &Move{r.place(o.Place)}
	case *NamedConst:
		if r.Value != nil {
			if value := r.Value(o); value != nil {
				return value
			}
		}
		return &NamedConst{r.Path(o.Path), r.Type(o.Type)}
	case *FnConst:
		return &FnConst{r.Path(o.Path), r.Type(o.Type)}
	case *AllocConst:
		return &AllocConst{o.Alloc, o.Offset, r.Type(o.Type)}
	case *IndirectConst:
		return &IndirectConst{o.Alloc, o.Offset, r.Type(o.Type)}
	case *SliceConst:
		return &SliceConst{o.Alloc, o.Length, r.Type(o.Type)}
	case *AggregateConst:
		return &AggregateConst{r.aggregate(o.Aggregate)}
	case *TransmuteConst:
		return &TransmuteConst{o.Bits, r.Type(o.Type)}
	case *ZeroSizedConst:
		return zeroSized(r.Type(o.Type))
	}
	return o
}

func (r *Rewriter) aggregate(a Aggregate) Aggregate {
	a.Path, a.Type, a.Operands = r.Path(a.Path), r.Type(a.Type), mapped(a.Operands, r.operand)
	return a
}

func (r *Rewriter) rvalue(v Rvalue) Rvalue {
	switch v := v.(type) {
	case *Use:
		return &Use{r.operand(v.Operand)}
	case *Repeat:
		return &Repeat{r.operand(v.Operand), r.Type(v.Count)}
	case *Ref:
		return &Ref{r.place(v.Place), v.Mutable}
	case *RawPtr:
		return &RawPtr{r.place(v.Place), v.Mutable, v.Fake}
	case *Cast:
		return &Cast{r.operand(v.Operand), r.Type(v.Type), v.Kind}
	case *BinaryOp:
		return &BinaryOp{v.Op, r.operand(v.Left), r.operand(v.Right)}
	case *UnaryOp:
		return &UnaryOp{v.Op, r.operand(v.Operand)}
	case *Discriminant:
		return &Discriminant{r.place(v.Place)}
	case *Aggregate:
		a := r.aggregate(*v)
		return &a
	}
	return v
}

func (r *Rewriter) statement(s StatementKind) StatementKind {
	switch s := s.(type) {
	case *Assign:
		return &Assign{r.place(s.Place), r.rvalue(s.Value)}
	case *SetDiscriminant:
		return &SetDiscriminant{r.place(s.Place), s.Variant}
	case *PlaceMention:
		return &PlaceMention{r.place(s.Place)}
	case *Assume:
		return &Assume{r.operand(s.Cond)}
	case *CopyNonOverlapping:
		return &CopyNonOverlapping{r.operand(s.Dst), r.operand(s.Src), r.operand(s.Count)}
	}
	return s
}

func (r *Rewriter) terminator(t TerminatorKind) TerminatorKind {
	switch t := t.(type) {
	case *SwitchInt:
		return &SwitchInt{r.operand(t.Value), t.Cases, t.Otherwise}
	case *Drop:
		return &Drop{r.place(t.Place), t.Target}
	case *Call:
		return &Call{r.place(t.Dest), r.operand(t.Func), mapped(t.Args, r.operand), t.Target}
	case *Assert:
		return &Assert{r.operand(t.Cond), t.Expected, t.Message, mapped(t.Args, r.operand), t.Target}
	case *InlineAsm:
		operands := mapped(t.Operands, func(o AsmOperand) AsmOperand {
			o.In, o.Out = r.operand(o.In), r.optionalPlace(o.Out)
			return o
		})
		return &InlineAsm{t.Template, operands, t.Options, t.Target}
	}
	return t
}

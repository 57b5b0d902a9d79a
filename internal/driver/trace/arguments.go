package trace

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// maxElements limits a buffer on the command line.
	maxElements = 1 << 20
	// address is where each buffer starts, in units of its alignment. CUDA aligns allocations so.
	address = 256
)

// Call is a launch as the command line gives it.
type Call struct {
	Grid, Block   []int64
	DynamicShared int64
	// Arguments have the form NAME=VALUE, NAME=[A, B, ...], NAME=[VALUE; COUNT] or NAME=null.
	Arguments []string
}

// Launch lays the arguments out. Buffers that may alias follow each other without overlap.
func (c Call) Launch(k *kernel.Kernel) (*kernel.Launch, error) {
	if len(c.Grid) > 3 || len(c.Block) > 3 {
		return nil, errors.New("a grid or a block has at most three sizes")
	}
	l := &layout{Launch: &kernel.Launch{}, used: map[int]int64{}, bases: map[*term.Term]*term.Term{}}
	for _, sizes := range [][]int64{c.Block, c.Grid} {
		for _, size := range slices.Concat(sizes, []int64{1, 1, 1})[:3] {
			l.Inputs = append(l.Inputs, big.NewInt(size))
		}
	}
	l.Inputs = append(l.Inputs, big.NewInt(c.DynamicShared))
	l.Inputs = append(l.Inputs, slices.Repeat([]*big.Int{new(big.Int)}, len(k.Inputs))...)
	if err := checkShape(l.Launch); err != nil {
		return nil, err
	}
	given, err := c.byName(k)
	if err != nil {
		return nil, err
	}
	for _, allocation := range k.Allocations {
		allocation.Base.Walk(func(t *term.Term) {
			if t.Kind == term.KindInput {
				l.Inputs[t.Index-1], l.bases[t] = big.NewInt(address), term.Int(address)
			}
		})
	}
	for _, p := range k.Parameters {
		if p.Value == nil && given[p.Name] == "null" {
			err = l.placeNull(p, k.Allocations[p.Allocation-1].Base)
		} else {
			err = l.place(p, given[p.Name])
		}
		if err != nil {
			return nil, fmt.Errorf("--arg %s: %w", p.Name, err)
		}
	}
	for i, allocation := range k.Allocations {
		if used, isBuffer := l.used[i+1]; isBuffer {
			l.solve(allocation.Extent, big.NewInt(used))
		}
	}
	return l.Launch, nil
}

func checkShape(launch *kernel.Launch) error {
	eval := interp.NewEvaluator()
	eval.Use(launch)
	if slices.ContainsFunc(kernel.Limits, func(limit *term.Term) bool { return !eval.Holds(limit) }) {
		return errors.New("the launch is outside the hardware's limits: sizes start at 1, and a block has at most 1024 threads")
	}
	return nil
}

func (c Call) byName(k *kernel.Kernel) (map[string]string, error) {
	var names []string
	for _, p := range k.Parameters {
		names = append(names, p.Name)
	}
	given := map[string]string{}
	for _, argument := range c.Arguments {
		name, value, _ := strings.Cut(argument, "=")
		if name = strings.TrimSpace(name); !slices.Contains(names, name) {
			return nil, fmt.Errorf("`%s` has no parameter `%s`; it has %s", k.Name, name, strings.Join(names, ", "))
		}
		given[name] = strings.TrimSpace(value)
	}
	if missing := slices.DeleteFunc(names, func(name string) bool { return given[name] != "" }); len(missing) > 0 {
		return nil, fmt.Errorf("give a value for %s, as in --arg n=4 --arg 'x=[1, 2]' --arg 'y=[0; 8]'", strings.Join(missing, ", "))
	}
	return given, nil
}

type layout struct {
	*kernel.Launch
	// used is the number of bytes that each allocation has so far.
	used map[int]int64
	// bases has the values of the inputs that place the allocations.
	bases map[*term.Term]*term.Term
}

// solve sets the input in which t is linear so that t has a value, and reports whether it has.
func (l *layout) solve(t *term.Term, value *big.Int) bool {
	at := func(n *big.Int) *term.Term { return t.Substitute(func(*term.Term) *term.Term { return term.Const(n) }) }
	start := at(new(big.Int)).Value
	factor := new(big.Int).Sub(at(big.NewInt(1)).Value, start)
	if factor.Sign() == 0 {
		return start.Cmp(value) == 0
	}
	input := new(big.Int).Div(new(big.Int).Sub(value, start), factor)
	t.Walk(func(leaf *term.Term) {
		if leaf.Kind == term.KindInput {
			l.Inputs[leaf.Index-1] = input
		}
	})
	return at(input).Value.Cmp(value) == 0
}

// placeNull leaves the pointer's length at zero. Whether it may be null is for the contract to say.
func (l *layout) placeNull(p kernel.Parameter, base *term.Term) error {
	if p.Offset != term.Zero {
		base = term.Add(base, p.Offset).Replace(l.bases)
	}
	if !l.solve(p.Length, new(big.Int)) || !l.solve(base, new(big.Int)) {
		return errors.New("it cannot be null")
	}
	return nil
}

func (l *layout) place(p kernel.Parameter, text string) error {
	if p.Value != nil {
		value, err := scalar(p, text)
		if err == nil && !l.solve(p.Value, value) {
			err = fmt.Errorf("it cannot be %s", text)
		}
		return err
	}
	element := p
	if p.Type == term.Integer {
		element.Type = term.U8
	}
	values, err := elements(element, text)
	if err != nil {
		return err
	}
	var bytes []byte
	for _, value := range values {
		bytes = append(bytes, kernel.Bytes(element.Type, value)...)
	}
	stride := max(p.Stride, 1)
	start := (l.used[p.Allocation] + int64(stride) - 1) / int64(stride) * int64(stride)
	if len(bytes)%stride != 0 || !l.solve(p.Length, big.NewInt(int64(len(bytes)/stride))) || !l.solve(p.Offset.Replace(l.bases), big.NewInt(start)) {
		return fmt.Errorf("its type has no value of %d bytes", len(bytes))
	}
	l.used[p.Allocation] = start + int64(len(bytes))
	for len(l.Contents) < p.Allocation {
		l.Contents = append(l.Contents, kernel.Contents{})
	}
	contents := &l.Contents[p.Allocation-1]
	contents.Patches = append(contents.Patches, kernel.Patch{Offset: start, Bytes: bytes})
	return nil
}

func elements(p kernel.Parameter, text string) ([]*big.Int, error) {
	if !strings.HasPrefix(text, "[") || !strings.HasSuffix(text, "]") {
		return nil, errors.New("a buffer is written [1, 2, 3] or [0; 8]")
	}
	list, repeat, repeats := strings.Cut(text[1:len(text)-1], ";")
	var values []*big.Int
	for item := range strings.FieldsFuncSeq(strings.TrimSpace(list), func(r rune) bool { return r == ',' }) {
		value, err := scalar(p, strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	if !repeats {
		return values, nil
	}
	count, err := strconv.Atoi(strings.TrimSpace(repeat))
	if err != nil || len(values) != 1 || count < 0 || count > maxElements {
		return nil, fmt.Errorf("[VALUE; COUNT] takes one value, and a count up to %d", maxElements)
	}
	return slices.Repeat(values, count), nil
}

func scalar(p kernel.Parameter, text string) (*big.Int, error) {
	if p.IsFloat {
		x, err := strconv.ParseFloat(text, p.Type.Bits())
		if err != nil {
			return nil, fmt.Errorf("%q is not a float", text)
		}
		return p.Format().Encode(x), nil
	}
	if p.Type == term.Bool && (text == "true" || text == "false") {
		return term.Truth(text == "true").Value, nil
	}
	value, ok := new(big.Int).SetString(text, 0)
	if !ok || p.Type.Wrap(value).Cmp(value) != 0 {
		return nil, fmt.Errorf("%q is not a value of type %s", text, strings.ToLower(p.Type.String()))
	}
	return value, nil
}

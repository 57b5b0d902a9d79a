package refute

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// longestListed is the most elements that a report shows of one buffer.
const longestListed = 8

func (s *subject) summarise(found *finding) LaunchSummary {
	launch := &found.witness.Launch
	summary := LaunchSummary{Grid: launch.GridDim(), Block: launch.BlockDim(), DynamicShared: launch.Size(kernel.DynamicShared)}
	read := s.cellsRead(found)
	s.eval.Use(launch)
	first := map[int]kernel.Parameter{}
	for _, p := range s.kernel.Parameters {
		if p.Value != nil {
			summary.Arguments = append(summary.Arguments, Argument{p.Name, p.Show(s.eval.Eval(p.Value))})
			continue
		}
		if s.eval.Eval(term.Add(s.kernel.Allocations[p.Allocation-1].Base, p.Offset)).Sign() == 0 {
			summary.Arguments = append(summary.Arguments, Argument{p.Name, "null"})
			continue
		}
		if alias, ok := first[p.Allocation]; ok {
			summary.Arguments = append(summary.Arguments, Argument{p.Name, s.relativeTo(alias, p)})
			summary.Arguments = append(summary.Arguments, Argument{p.Name + ".len()", s.eval.Eval(p.Length).String()})
			continue
		}
		first[p.Allocation] = p
		summary.Arguments = append(summary.Arguments, s.describeBuffer(launch, p, read)...)
	}
	for _, c := range read {
		if lengths := s.kernel.Allocations[c.allocation-1]; lengths.Ghost && len(summary.Arguments) < 4*longestListed {
			name := fmt.Sprintf("the length of the pointer at byte %d of %s", c.offset, lengths.Name)
			summary.Arguments = append(summary.Arguments, Argument{name, launch.Initial(c.allocation, c.offset, c.ty).String()})
		}
	}
	return summary
}

// withDecisions says what the compiler does in a launch that it need not do.
func (s *subject) withDecisions(help Advice, launch *kernel.Launch) Advice {
	var all []string
	for i, input := range s.kernel.Inputs {
		if input.Role == kernel.Backend && input.Type == term.Bool && launch.Inputs[kernel.FirstInput-1+i].Sign() != 0 {
			all = append(all, input.Name)
		}
	}
	for _, decision := range distinct(all) {
		help = help.and("this happens if ", decision, ", which it may")
	}
	return help
}

// relativeTo says where a pointer lies from another into the same allocation: "src + 4 bytes".
func (s *subject) relativeTo(alias, p kernel.Parameter) string {
	switch gap := difference(s.eval.Eval(p.Offset), s.eval.Eval(alias.Offset)); gap.Sign() {
	case 0:
		return alias.Name
	case 1:
		return fmt.Sprintf("%s + %s bytes", alias.Name, gap)
	default:
		return fmt.Sprintf("%s - %s bytes", alias.Name, negate(gap))
	}
}

// describeBuffer lists a short buffer. Of a long one it gives the length, and the first elements that are read and not zero.
func (s *subject) describeBuffer(launch *kernel.Launch, p kernel.Parameter, read []cell) []Argument {
	length, start, stride := s.eval.Eval(p.Length), s.eval.Eval(p.Offset).Int64(), int64(max(p.Stride, 1))
	if p.Type != term.Integer && length.Cmp(big.NewInt(longestListed)) <= 0 {
		var elements []string
		for i := range length.Int64() {
			elements = append(elements, p.Show(launch.Initial(p.Allocation, start+i*stride, p.Type)))
		}
		return []Argument{{p.Name, "[" + strings.Join(elements, ", ") + "]"}}
	}
	arguments := []Argument{{p.Name + ".len()", length.String()}}
	for _, c := range read {
		value := launch.Initial(c.allocation, c.offset, c.ty)
		if c.allocation != p.Allocation || c.offset < start || value.Sign() == 0 || len(arguments) > longestListed {
			continue
		}
		element := Argument{fmt.Sprintf("%s[%d]", p.Name, (c.offset-start)/stride), p.Show(value)}
		if int64(c.ty.Size()) != stride {
			element = Argument{fmt.Sprintf("the %s at byte %d of %s", strings.ToLower(c.ty.String()), c.offset-start, p.Name), value.String()}
		}
		arguments = append(arguments, element)
	}
	return arguments
}

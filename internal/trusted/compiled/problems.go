package compiled

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

const unmatchedHelp = "if the compiler merged, removed or rewrote it, compare the two by eye; check that the PTX is of this source"

// Describe says what an operation asks for or gives.
func (op *Operation) Describe() string {
	if op.Kind > Fencing {
		return op.Kind.String()
	}
	return fmt.Sprintf("%v %s at %s scope", op.Mode.Ordering, op.Kind, strings.ToLower(op.Mode.Scope.String()))
}

func describe(t kernel.Thread, launch *kernel.Launch) string {
	return fmt.Sprintf("with grid %s and block %s, in block %s, thread %s", kernel.Triple(launch.GridDim()), kernel.Triple(launch.BlockDim()), kernel.Triple(t.Block), kernel.Triple(t.Index))
}

func missing(op *Operation) Problem {
	return Problem{Message: fmt.Sprintf("found no instruction for this %s", op.Describe()), Asked: op, Help: unmatchedHelp}
}

func (c *checker) strayed(s *stray) Problem {
	emitted := c.target.steps[s.instruction].op
	if len(s.expected) > 0 {
		problem := missing(c.source.steps[s.expected[0]].op)
		if problem.Note = "on some path the PTX returns without it"; emitted != nil {
			problem.Emitted, problem.Note = []*Operation{emitted}, "on some path the PTX has this instruction in its place"
		}
		return problem
	}
	if emitted == nil {
		return Problem{Message: "the PTX returns on a path where the source does not", Help: unmatchedHelp}
	}
	return Problem{Message: fmt.Sprintf("found nothing in the source for `%s`", emitted.Text), Emitted: []*Operation{emitted}, Help: unmatchedHelp}
}

func tooWeak(asked, emitted *Operation) Problem {
	help := "write this operation in inline PTX, with the ordering and the scope that it needs"
	if ordering := asked.Mode.Ordering; asked.Kind != Fencing && ordering != kernel.Relaxed && emitted.Mode.Scope != kernel.Cta {
		var fences []string
		switch {
		case ordering == kernel.SeqCst:
			fences = append(fences, "`fence(Ordering::SeqCst)` before it")
		case releases(ordering):
			fences = append(fences, "`fence(Ordering::Release)` before it")
		}
		if acquires(ordering) && asked.Kind != Storing {
			fences = append(fences, "`fence(Ordering::Acquire)` after it")
		}
		help = "call " + strings.Join(fences, " and ") + ", since fences survive compilation"
	}
	return Problem{Message: fmt.Sprintf("this %s is compiled to something weaker", asked.Describe()), Asked: asked, Emitted: []*Operation{emitted}, Help: help}
}

func ambiguous(asked, emitted *Operation) Problem {
	return Problem{
		Message: fmt.Sprintf("could not tell whether `%s` stands for this %s, for which it is too weak", emitted.Text, asked.Describe()),
		Asked:   asked, Emitted: []*Operation{emitted},
		Help: "give operations that are alike, and that lie on two sides of a branch, the same ordering and scope",
	}
}

func (c *checker) splitBarrier(barriers [2]int, links []link, note string) Problem {
	problem := Problem{
		Message: "the compiler has copied a barrier to both sides of a branch that differs between threads",
		Emitted: []*Operation{c.target.steps[barriers[0]].op, c.target.steps[barriers[1]].op}, Note: note,
		Help: "write the barrier as `asm!(\"barrier.sync 0;\")`, whose copies may meet each other on sm_70 and later",
	}
	if i := slices.IndexFunc(links, func(l link) bool { return l.instruction == barriers[0] }); i >= 0 {
		problem.Asked = c.source.steps[links[i].operation].op
	}
	return problem
}

// addOnce keeps one problem for each place in the source.
func addOnce(list *[]Problem, problem Problem) {
	if !slices.ContainsFunc(*list, func(other Problem) bool {
		return other.Asked != nil && other.Asked.Span.InAnyCall() == problem.Asked.Span.InAnyCall()
	}) {
		*list = append(*list, problem)
	}
}

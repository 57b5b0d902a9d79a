package prove

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// slowGoal is how long a goal must take to be traced.
const slowGoal = 50 * time.Millisecond

// tracer prints to standard error if CUQ_TRACE is set. With "all", it adds every failed guess.
type tracer struct{ level string }

func newTracer() tracer { return tracer{os.Getenv("CUQ_TRACE")} }

func (t tracer) note(format string, arguments ...any) {
	if t.level != "" {
		fmt.Fprintf(os.Stderr, format, arguments...)
	}
}

func (t tracer) trace(hypotheses []*term.Term, claim *term.Term, effort arith.Effort, proved bool, took time.Duration) {
	open := !proved && (effort == arith.Full || effort == arith.Normal && t.level == "all")
	if t.level == "" || !open && took < slowGoal {
		return
	}
	var listed strings.Builder
	for _, h := range hypotheses {
		fmt.Fprintf(&listed, "    %v\n", h)
	}
	t.note("goal (effort %d, proved %t, %v): %v\n%s", effort, proved, took.Round(time.Millisecond), claim, &listed)
}

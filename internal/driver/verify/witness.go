package verify

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
)

// Exact is all of a witness's launch, for `cuq trace`. Numbers are decimal strings, since they can
// exceed what JSON readers keep.
type Exact struct {
	Inputs []string `json:"inputs"`
	Memory []Memory `json:"memory"`
}

// Memory is what an allocation holds at launch: Pattern over and over, except in Patches.
type Memory struct {
	Pattern []byte  `json:"pattern,omitempty"`
	Patches []Patch `json:"patches,omitempty"`
}

// Patch is a run of bytes at an offset.
type Patch struct {
	Offset int64  `json:"offset,string"`
	Bytes  []byte `json:"bytes"`
}

func decimals(numbers []*big.Int) (texts []string) {
	for _, n := range numbers {
		texts = append(texts, n.String())
	}
	return texts
}

func reported(schedule []kernel.Turn) []Turn {
	turns := make([]Turn, len(schedule))
	for i, turn := range schedule {
		turns[i] = Turn{Thread: turn.Thread.Index, Block: turn.Thread.Block, Steps: turn.Steps, Choices: decimals(turn.Choices)}
	}
	return turns
}

func exact(launch kernel.Launch) *Exact {
	e := &Exact{Inputs: decimals(launch.Inputs), Memory: []Memory{}}
	for _, contents := range launch.Contents {
		memory := Memory{Pattern: contents.Pattern}
		for _, patch := range contents.Patches {
			memory.Patches = append(memory.Patches, Patch(patch))
		}
		e.Memory = append(e.Memory, memory)
	}
	return e
}

// Runnable is the witness against a property, as the interpreter takes it.
func (w *Witness) Runnable(fault kernel.Property) (*kernel.Witness, error) {
	if w.Exact == nil {
		return nil, errors.New("the witness has no `exact` field")
	}
	var err error
	numbers := func(texts []string) (all []*big.Int) {
		for _, text := range texts {
			n, ok := new(big.Int).SetString(text, 10)
			if all = append(all, n); !ok {
				err = fmt.Errorf("the witness has %q where a number belongs", text)
			}
		}
		return all
	}
	runnable := &kernel.Witness{Fault: fault, Launch: kernel.Launch{Inputs: numbers(w.Exact.Inputs)}}
	for _, memory := range w.Exact.Memory {
		contents := kernel.Contents{Pattern: memory.Pattern}
		for _, patch := range memory.Patches {
			contents.Patches = append(contents.Patches, kernel.Patch(patch))
		}
		runnable.Launch.Contents = append(runnable.Launch.Contents, contents)
	}
	for _, turn := range w.Schedule {
		thread := kernel.Thread{Index: turn.Thread, Block: turn.Block}
		runnable.Schedule = append(runnable.Schedule, kernel.Turn{Thread: thread, Steps: turn.Steps, Choices: numbers(turn.Choices)})
	}
	return runnable, err
}

// KernelIn returns the kernel that the witness runs in.
func (w *Witness) KernelIn(lowered *lower.Result) (*kernel.Kernel, error) {
	switch calls := lowered.SynchronisingCalls; {
	case w.Call == 0:
		return lowered.Kernel, nil
	case w.Call < 0 || w.Call > len(calls) || calls[w.Call-1].FirstRun == nil:
		return nil, fmt.Errorf("the witness does not fit this kernel, which may have changed: it has no call %d", w.Call)
	default:
		return calls[w.Call-1].FirstRun, nil
	}
}

// Lower returns the one kernel that a path and the options select.
func Lower(ctx context.Context, path string, options Options) (*lower.Result, error) {
	_, jobs, err := load(ctx, []string{path}, options)
	if err != nil {
		return nil, err
	}
	if len(jobs) > 1 {
		names := make([]string, len(jobs))
		for i, j := range jobs {
			names[i] = j.entry.Name
		}
		return nil, fmt.Errorf("choose one of %s with --kernel", strings.Join(names, ", "))
	}
	lowered, err := guard(ctx, jobs[0].entry.lower)
	return (*lower.Result)(lowered), err
}

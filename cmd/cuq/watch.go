package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/driver/watch"
	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

// watch verifies after each edit. Only a mistake in the call ends it, since an edit can mend any other.
func (v *verification) watch(ctx context.Context, paths []string) error {
	root, err := cache.Dir()
	if err := cmp.Or(err, v.options.Validate()); err != nil {
		return err
	}
	outputs := []string{root, v.out}
	for _, to := range v.destinations {
		outputs = append(outputs, to.target)
	}
	v.options.Coq = verify.KeepCoq(ctx)
	defer v.options.Coq.Close()
	inputs := append([]string{v.options.PTX, v.options.Theories}, paths...)
	return watch.Loop(ctx, given(inputs), given(outputs), func(run context.Context, reads func([]string)) bool {
		err := v.runAgain(run, paths, reads)
		if run.Err() != nil {
			if ctx.Err() == nil && !v.quiet {
				progress("starting again, after an edit")
			}
			return true
		}
		explained, ok := errors.AsType[status](err)
		if err != nil && !ok {
			tell("error", err.Error())
		}
		if !v.quiet {
			progress("watching for edits; Ctrl-C ends it")
		}
		return err != nil && (!ok || explained == statusBadInput)
	})
}

func given(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// runAgain is one run of a watch. It tells reads of its inputs, and of the files that keep it from finding them.
func (v *verification) runAgain(ctx context.Context, paths []string, reads func([]string)) error {
	for _, to := range v.destinations {
		if err := to.withdraw(); err != nil {
			return err
		}
	}
	spare := sparingInputs(v.out, v.destinations...)
	v.options.Inspect = func(inputs []string) error {
		if reads(inputs); spare == nil {
			return nil
		}
		return spare(inputs)
	}
	v.options.Reject = func(f verify.Finding) {
		for _, at := range f.Locations {
			reads([]string{at.File})
		}
	}
	return v.run(ctx, paths)
}

package ir

import (
	"fmt"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// bailout carries an error from deep inside a statement to [Builder.attempt].
type bailout struct{ err error }

// Attempt runs work, and returns the error that stopped it.
func (b *Builder) Attempt(work func()) (err error) {
	defer func() {
		switch stopped := recover().(type) {
		case nil:
		case bailout:
			err = stopped.err
		default:
			panic(stopped)
		}
	}()
	work()
	return nil
}

// Unsupported stops the current statement. The text completes "... is not supported".
func (b *Builder) Unsupported(format string, args ...any) {
	panic(bailout{&kernel.Unsupported{What: fmt.Sprintf(format, args...), Span: b.Span}})
}

// Check stops the current statement if there is an error.
func (b *Builder) Check(err error) {
	if err != nil {
		panic(bailout{err})
	}
}

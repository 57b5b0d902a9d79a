package term

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func sumFrom(from int) *Term {
	sum := Zero
	for i := range 100 {
		sum = Add(Mul(Var(from+i), Int(i)), sum)
	}
	return sum
}

func TestEqualTermsAreOneAcrossCollections(t *testing.T) {
	var builders sync.WaitGroup
	for range 4 {
		builders.Go(func() {
			for round := range 100 {
				held := sumFrom(round % 7)
				if round%10 == 0 {
					runtime.GC()
				}
				assert.Same(t, held, sumFrom(round%7))
				assert.NotSame(t, held, sumFrom(round%7+1))
			}
		})
	}
	builders.Wait()
}

func BenchmarkKnownTerms(b *testing.B) {
	held := sumFrom(1)
	for b.Loop() {
		sumFrom(1)
	}
	runtime.KeepAlive(held)
}

func BenchmarkNewTerms(b *testing.B) {
	for from := 1; b.Loop(); from += 100 {
		sumFrom(from)
	}
}

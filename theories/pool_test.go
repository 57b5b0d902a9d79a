package theories_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
)

func TestModulesInOneProcessCannotAffectEachOther(t *testing.T) {
	t.Parallel()
	pool := coqtest.Library(t).NewPool(t.Context())
	defer pool.Close()
	prove := func(text string) error { return pool.NewQueue().Prove(t.Context(), "M", text, nil) }
	for range 70 { // more than one process takes
		require.NoError(t, prove("Fail Check leak. Fail Fixpoint f (n : nat) : False := f n. Axiom leak : False. Global Unset Guard Checking."))
	}
	for _, text := range []string{
		"Theorem wrong : true = false. Proof. vm_cast_no_check (eq_refl true). Qed.", "Theorem open : False. Proof.", "Definition cut :=",
	} {
		require.ErrorAs(t, prove(text), new(*coq.Rejection), text)
	}
	require.NoError(t, prove("Check I."))
}

func TestAModuleThatRunsOutOfTimeCostsOnlyItself(t *testing.T) {
	t.Parallel()
	pool := coqtest.Library(t).NewPool(t.Context())
	defer pool.Close()
	queue := pool.NewQueue()
	require.NoError(t, queue.Prove(t.Context(), "M", "Check I.", nil))
	short, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, queue.Prove(short, "M", "Goal True. do 1000000000 idtac. exact I. Qed.", nil), context.DeadlineExceeded)
	require.NoError(t, queue.Prove(t.Context(), "M", "Check I.", nil))
}

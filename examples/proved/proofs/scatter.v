(* The two goals that cuq leaves open for `scatter`: threads of one block, and of two, get different slots. *)
From Coq Require Import ZArith List Lia.
From Cuq Require Import Properties Postcondition Goals.
From Kernels Require Import Scatter.
Local Open Scope Z_scope.

Lemma same_slot (n stride inverse i j : Z) :
  (stride * inverse) mod n = 1 -> 0 <= i < n -> 0 <= j < n -> (i * stride) mod n = (j * stride) mod n -> i = j.
Proof.
  intros inverts i_small j_small same.
  assert (undo : forall x, 0 <= x < n -> ((x * stride) mod n * inverse) mod n = x).
  { intros x small. rewrite Zmult_mod_idemp_l, <- Z.mul_assoc, <- Zmult_mod_idemp_r, inverts, Z.mul_1_r. now apply Z.mod_small. }
  now rewrite <- (undo i), <- (undo j), same.
Qed.

Lemma goal_1 : goal_1_obligation.
Proof.
  show_goal L env.
  set (block_dim_x := input L 1). set (n := input L 10). set (stride := input L 11). set (inverse := input L 12).
  set (thread_x := env 4%positive). set (other_thread_x := env 5%positive). set (block_x := env 16%positive).
  intros. intros (_ & overlap & distinct & _).
  assert (block_x * block_dim_x + thread_x = block_x * block_dim_x + other_thread_x) by (apply (same_slot n stride inverse); lia).
  lia.
Qed.

Lemma goal_2 : goal_2_obligation.
Proof.
  show_goal L env.
  set (block_dim_x := input L 1). set (n := input L 10). set (stride := input L 11). set (inverse := input L 12).
  set (thread_x := env 4%positive). set (block_x := env 16%positive).
  set (other_thread_x := env 5%positive). set (other_block_x := env 17%positive).
  intros. intros (overlap & distinct).
  assert (block_dim_x * block_x + thread_x = block_dim_x * other_block_x + other_thread_x) as same_index
    by (rewrite !(Z.mul_comm block_dim_x); apply (same_slot n stride inverse); lia).
  apply Z.div_mod_unique in same_index; lia.
Qed.

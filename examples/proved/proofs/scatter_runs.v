(* An invariant for `scatter_runs`, and the two goals that it leaves. cuq shows by itself that it holds on entry. *)
From Coq Require Import ZArith List Lia.
From Cuq Require Import Properties Postcondition Goals.
From Kernels Require Import ScatterRuns.
From Proofs Require Import Inverses.
Local Open Scope Z_scope.

Definition invariant_1 (i slot stride n : Z) : Prop := slot = (i * stride) mod n.

(* An iteration keeps it. *)
Lemma goal_1 : goal_1_obligation.
Proof.
  show_goal L env. set (slot := env 13%positive).
  intros. match goal with invariant : slot = _ |- _ => rewrite invariant end.
  rewrite Zplus_mod_idemp_l. f_equal. ring.
Qed.

Lemma run_within (threads run t k : Z) : 0 <= t < threads -> 0 <= k < run -> 0 <= t * run + k < threads * run.
Proof. nia. Qed.

(* With it, two threads never write one slot. *)
Lemma goal_2 : goal_2_obligation.
Proof.
  show_goal L env.
  set (threads := input L 1). set (run := input L 10). set (n := input L 11). set (stride := input L 12). set (inverse := input L 13).
  set (t := env 4%positive). set (k := env 44%positive). set (block_x := env 16%positive).
  set (other_t := env 5%positive). set (other_k := env 45%positive).
  intros. intros (_ & overlap & distinct & _).
  assert (own : 0 <= k < run) by lia. assert (other : 0 <= other_k < run) by lia.
  assert (first_block : block_x = 0) by lia. rewrite first_block, ?Z.mul_0_l, ?Z.add_0_l, ?Z.mul_1_r in *.
  assert (same_index : t * run + k = other_t * run + other_k).
  { pose proof (run_within threads run t k). pose proof (run_within threads run other_t other_k).
    apply (same_slot n stride inverse); lia. }
  rewrite !(Z.mul_comm _ run) in same_index. apply Z.div_mod_unique in same_index; lia.
Qed.

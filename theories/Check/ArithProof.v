(** * The checker for arithmetic certificates is sound
    Not trusted. *)
From Coq Require Import List Bool.
From Cuq Require Import Substitution Arith.

Theorem proves_sound (hypotheses : list term) (goal : term) (c : certificate) :
  proves hypotheses goal c = true ->
  forall (L : launch) (vars : valuation), Forall (holds L vars) hypotheses -> holds L vars goal.
Proof.
  intros [constant|(same & listed & ->%term_eqb_eq)%existsb_exists]%orb_prop L vars assumed.
  - now apply holds_truthy, is_true_const_value.
  - rewrite Forall_forall in assumed. auto.
Qed.

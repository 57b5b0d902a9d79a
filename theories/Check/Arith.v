(** * The checker for arithmetic certificates
    Not trusted: ArithProof.v proves it sound. *)
From Coq Require Import List.
From Cuq Require Import Substitution.

Inductive certificate : Set := ByAssumption.

Definition proves (hypotheses : list term) (goal : term) (c : certificate) : bool :=
  is_true_const goal || existsb (term_eqb goal) hypotheses.

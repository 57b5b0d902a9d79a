(** * The checker of proof outlines
    Not trusted. CheckerProof.v proves that each property for which [check] succeeds holds. *)
From Coq Require Import List Bool.
From Cuq Require Export Script Pairs Stalls Lemmas ProphecyGoals.
From Cuq Require Import Hulls Timetable.
Import ListNotations.

Definition property_checked (k : kernel) (c : contract) (o : proof_outline) (all : list summary) (p : property) :
    bool :=
  match p with
  | Race => discharged c (leader_goals c o all ++ race_goals k c o all) (for_race o)
  | Barrier =>
      iterations_published k o && discharged c (barrier_goals c o all ++ ring_goals c o all) (for_barrier o)
  | Memory => discharged c (initialisation_goals k c o all) (for_initialisation o)
  | Panic => true
  end.

(** The goals on which every property rests. *)
Definition foundations_checked (k : kernel) (c : contract) (o : proof_outline) (all : list summary) : bool :=
  steady_allowed k c o && discharged c (agreement_goals k c o all ++ timetable_goals k c o all) (for_agreement o) &&
  discharged c (prophecy_goals c o all) (for_prophecies (foresight_of o)).

Definition check_pairs (k : kernel) (c : contract) (o : proof_outline) (claimed : list property)
    (summaries : list summary) : bool :=
  match enclose o summaries with
  | Some all =>
      prophecies_allowed k c o && foundations_checked k (with_prophecies c o) o all &&
      forallb (property_checked k (with_prophecies c o) o all) claimed
  | None => false
  end.

Definition check_outline (k : kernel) (c : contract) (o : proof_outline) (claimed : list property) : bool :=
  match summarise k (with_prophecies c o) o (fun p => existsb (property_beq p) claimed) with
  | Some all => check_pairs k c o claimed all
  | None => false
  end.

Definition check (k : kernel) (c : contract) (o : proof_outline) (claimed : list property) : bool :=
  forallb (lemma_checked c) (lemmas o) && check_outline k (with_lemmas c (lemmas o)) o claimed.

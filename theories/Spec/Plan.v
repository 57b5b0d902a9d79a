(** * The checker of proofs of postconditions
    Not trusted. A plan names the element that a postcondition is about, the thread that writes it,
    and what memory holds at barriers. That leaves some observers, and each needs an outline. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Values.
From Cuq Require Export Observer Preparation.
From Cuq Require Checker CheckerProof.
Import ListNotations.
Local Open Scope Z_scope.

(** Extra assertions for the start of each block, and an outline that rules out the observer's panics. *)
Record observer_proof : Set := ObserverProof { block_lemmas : list (list term); observer_outline : Outline.proof_outline }.

Record plan : Set := Plan {
  first_free : frontier; assumed : setting; tree_strides : list term;
  result_buffer : Z; result_type : type; result_position : term; result_owner : list term;
  (** For the return, and then for each promise. *)
  observer_proofs : list observer_proof }.

Fixpoint observers_checked (k : kernel) (c : contract) (s : setting) (duties : list duty) (proofs : list observer_proof) : bool :=
  match duties, proofs with
  | [], _ => true
  | d :: rest, ObserverProof lemmas o :: others => if Checker.check (observer k s d lemmas) c o [Panic] then observers_checked k c s rest others else false
  | _, [] => false
  end.

Definition check_plan (k : kernel) (c : contract) (post : postcondition) (p : plan) : bool :=
  let 'Plan f s strides allocation ty position owner proofs := p in
  match prepare (read_only s) strides f (fun _ => zero) f post with
  | Some (Prepared more claim beyond) =>
      tame k f && (7 <=? free_input f)%positive && forallb (clause_stays f) (clauses c) &&
      negb (is_shared k allocation) && (0 <? allocation) && (allocation <? free_allocation f) && (0 <? size_of ty) &&
      forallb (fun q => promise_stays beyond q && negb (early_exit c)) (promises s) &&
      observers_checked k (Contract (requires c ++ more) (early_exit c)) s
                       (AtReturn allocation ty position owner claim :: map (duty_of beyond) (promises s)) proofs
  | None => false
  end.

Fixpoint check_plans (k : kernel) (c : contract) (all : list postcondition) (plans : list plan) : bool :=
  match all, plans with
  | [], _ => true
  | post :: rest, p :: others => if check_plan k c post p then check_plans k c rest others else false
  | _, [] => false
  end.

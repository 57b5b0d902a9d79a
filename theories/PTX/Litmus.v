(** * Candidate executions of a litmus test
    A candidate puts the writes of each location in some total order, and the [fence.sc] operations
    too. [execution_of] keeps only the pairs that the model requires, since more could only break an
    axiom. [allowed_spec] says that the answer is the model's. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Import Execution Finite Ptx Decision.
Import ListNotations.

(** Each location is a global variable of four bytes. Lists are indexed by operation, except
    [initial_values], which is indexed by variable. *)
Record candidate : Set := Candidate {
  steps : list operation;
  initial_values : list Z;
  dependencies : list (list nat);
  sources : list (option nat);
  (** The place of a write or of a [fence.sc] in its total order. *)
  places : list nat }.

Definition cell (variable : Z) (m : mode) (loaded stored : option Z) : access := Access variable 0 4 m loaded stored.

Definition issued (gpu cta number : Z) : action -> operation := Operation gpu (Thread number 0 0 cta 0 0).

Section Candidate.
Variable C : candidate.

Definition placed_before (i j : nat) : bool := nth i (places C) 0 <? nth j (places C) 0.

Definition ordered_by (order : nat -> nat -> bool) : execution :=
  Execution (steps C) (fun variable x => nth (Z.to_nat variable) (initial_values C) 0 / 256 ^ x)%Z
            (fun r _ => nth r (sources C) None) order placed_before
            (fun i j => existsb (Nat.eqb i) (nth j (dependencies C) [])).

Definition least_order (causes : nat -> nat -> bool) : nat -> nat -> bool :=
  let X := ordered_by placed_before in
  closure (count X) (fun v w => if co X v w then same_bytes X v w && (morally_strong X v w || causes v w) else false).

Definition execution_of : execution :=
  let X := ordered_by placed_before in ordered_by (least_order (causeb X (baseb X))).

Definition allowed : bool :=
  let X := ordered_by placed_before in
  let before := baseb X in
  let causes := causeb X before in
  consistent_given (ordered_by (least_order causes)) before causes.

Theorem allowed_spec : allowed = true <-> consistent execution_of.
Proof. exact (consistentb_spec execution_of). Qed.

Definition coherence_pairs : list (nat * nat) :=
  let X := execution_of in
  let all := seq 0 (count X) in filter (fun pair => co X (fst pair) (snd pair)) (list_prod all all).

Definition fence_pairs : list (nat * nat) :=
  let X := ordered_by placed_before in
  let all := seq 0 (count X) in filter (fun pair => sc X (fst pair) (snd pair)) (list_prod all all).
End Candidate.

(** The position of the first candidate that the model allows, its coherence order and its Fence-SC order. *)
Fixpoint first_allowed (position : N) (all : list candidate) : option (N * list (nat * nat) * list (nat * nat)) :=
  match all with
  | [] => None
  | C :: rest =>
    if allowed C then Some (position, coherence_pairs C, fence_pairs C) else first_allowed (N.succ position) rest
  end.

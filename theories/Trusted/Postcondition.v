(** * Postconditions
    Trusted: an [ensures] verdict means what this file says. *)
From Coq Require Import ZArith List.
From Cuq Require Export Properties.
Import ListNotations.
Local Open Scope Z_scope.

(** A term, after some left folds from zero. Each step of a fold wraps [next] to [ty]; [next] sees
    the value so far as [total], and so does [rest] the result. A sum is a fold with addition, and
    an [exists] one with [Or]. *)
Inductive expression : Set :=
| Value (t : term)
| Fold (total index : positive) (ty : type) (low limit : term) (next rest : expression).

Inductive postcondition : Set :=
| Claim (condition : expression)
| Every (x : positive) (low limit : term) (body : postcondition).

Fixpoint fold_up (next : Z -> Z -> Z) (low : Z) (count : nat) : Z :=
  match count with O => 0 | S fewer => next (low + Z.of_nat fewer) (fold_up next low fewer) end.

Fixpoint evaluate (L : launch) (vars : valuation) (e : expression) : Z :=
  match e with
  | Value t => eval L vars t
  | Fold total index ty low limit next rest =>
      let step i so_far := wrap ty (evaluate L (assign (assign vars total so_far) index i) next) in
      let result := fold_up step (eval L vars low) (Z.to_nat (eval L vars limit - eval L vars low)) in
      evaluate L (assign vars total result) rest
  end.

Fixpoint meets (L : launch) (vars : valuation) (p : postcondition) : Prop :=
  match p with
  | Claim condition => evaluate L vars condition <> 0
  | Every x low limit body => forall n, eval L vars low <= n < eval L vars limit -> meets L (assign vars x n) body
  end.

(** In a postcondition, allocation [- a] is allocation [a] after the launch. *)
Definition Final (allocation : Z) (ty : type) (offset : term) : term := Initial (- allocation) ty offset.

Definition afterwards (L : launch) (memory : Z -> Z -> Z) : launch :=
  Launch (input L) (fun a => if a <? 0 then memory (- a) else contents L a).

(** Every thread of the launch has returned. *)
Definition complete (L : launch) (G : execution) : Prop := forall t, launched L t -> exists i, occurs G i t Returns.

(** Each byte of global memory comes from a write that is last in coherence order, or from the
    launch if nothing writes it. *)
Definition leaves_behind (k : kernel) (L : launch) (G : execution) (memory : Z -> Z -> Z) : Prop :=
  forall allocation position (x := Location allocation None position),
    (exists w, writes k G w x (memory allocation position) /\ forall v, ~ co_at k G x w v) \/
    ((forall w, ~ is_write k G w x) /\ memory allocation position = contents L allocation position mod 256).

(** Under any launch that the contract allows, every execution that ends without a fault leaves
    memory in which the postconditions hold. *)
Definition ensures (k : kernel) (c : contract) (all : list postcondition) : Prop :=
  forall L G memory, allowed c L -> consistent k c L G -> complete L G -> (forall i p, ~ fault k c L G p i) ->
    leaves_behind k L G memory -> Forall (meets (afterwards L memory) (fun _ => 0)) all.

(** With the four safety properties, that is every execution that ends. *)
Theorem ensures_always (k : kernel) (c : contract) (all : list postcondition) :
  (forall p, free_of p k c) -> ensures k c all ->
  forall L G memory, allowed c L -> consistent k c L G -> complete L G ->
    leaves_behind k L G memory -> Forall (meets (afterwards L memory) (fun _ => 0)) all.
Proof.
  intros free ensured L G memory within legal ended.
  exact (ensured L G memory within legal ended (no_fault k c free L G within legal)).
Qed.

(** * The checkers of launch sites
    Not trusted. Certificates show that a visit meets its demands, and the host's numbers that it does not. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Import Sites Substitution.
From Cuq Require Arith ArithProof.
Import ListNotations.

(** A claim that follows from some of the facts and the earlier claims, by position. *)
Record step : Set := Step { claim : term; cited : list nat; why : Arith.certificate }.

Fixpoint follow (known : list term) (steps : list step) (wanted : list term) : bool :=
  match steps with
  | [] => forallb (fun demand => existsb (term_eqb demand) known) wanted
  | Step claim cited why :: rest =>
      Arith.proves (map (fun n => nth n known one) cited) claim why && follow (known ++ [claim]) rest wanted
  end.

Lemma follow_sound (L : launch) (vars : valuation) (steps : list step) (known wanted : list term) :
  follow known steps wanted = true -> Forall (holds L vars) known -> Forall (holds L vars) wanted.
Proof.
  revert known. induction steps as [|[next positions certificate] rest IH]; cbn [follow]; intros known checked all_hold.
  - rewrite forallb_forall in checked. rewrite Forall_forall in *.
    intros demand (same & listed & ->%term_eqb_eq)%checked%existsb_exists. auto.
  - apply andb_prop in checked as [proved later]. apply (IH _ later), Forall_app. split; [exact all_hold|].
    constructor; [|constructor]. apply (ArithProof.proves_sound _ _ _ proved), Forall_map, Forall_forall.
    intros n _. destruct (nth_in_or_default n known one) as [listed| ->]; [|discriminate].
    exact (proj1 (Forall_forall _ _) all_hold _ listed).
Qed.

Fixpoint check_visits (visits : list visit) (proofs : list (list step)) : bool :=
  match visits with
  | [] => true
  | v :: rest => follow (facts v) (hd [] proofs) (demands v) && check_visits rest (tl proofs)
  end.

Theorem check_visits_sound (visits : list visit) (proofs : list (list step)) :
  check_visits visits proofs = true -> Forall meets visits.
Proof.
  revert proofs. induction visits as [|v rest IH]; [constructor|]. intros proofs [first later]%andb_prop.
  constructor; [|exact (IH _ later)]. intros L vars. exact (follow_sound L vars _ _ _ first).
Qed.

Definition no_launch : launch := Launch (fun _ => 0%Z) (fun _ _ => 0%Z).

Definition numbered (values : list Z) : valuation := fun x => nth (pred (Pos.to_nat x)) values 0%Z.

Definition all_hold (values : list Z) : list term -> bool :=
  forallb (fun t => negb (eval no_launch (numbered values) t =? 0)%Z).

Lemma all_hold_spec (values : list Z) (conditions : list term) :
  all_hold values conditions = true <-> Forall (holds no_launch (numbered values)) conditions.
Proof.
  unfold all_hold, holds. rewrite forallb_forall, Forall_forall.
  split; intros each t listed; apply each in listed.
  - now apply Z.eqb_neq, negb_true_iff.
  - now apply negb_true_iff, Z.eqb_neq.
Qed.

Definition check_breach (v : visit) (values : list Z) : bool :=
  all_hold values (facts v) && negb (all_hold values (demands v)).

Theorem check_breach_sound (v : visit) (values : list Z) : check_breach v values = true -> ~ meets v.
Proof.
  intros [reached%all_hold_spec broken]%andb_prop met. apply met, all_hold_spec in reached.
  now rewrite reached in broken.
Qed.

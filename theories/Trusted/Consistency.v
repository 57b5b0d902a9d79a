(** * The executions that a kernel can have
    Trusted. The memory model is RC11 (Lahav et al., PLDI 2017) with scopes, after Lustig,
    Sahasrabuddhe and Giroux (ASPLOS 2019), stated byte by byte and extended with meetings.
    Each condition rules executions out, so a missing one could only make proofs harder. *)
From Coq Require Import ZArith List Relation_Operators.
From Cuq Require Export Execution.
Import ListNotations.
Local Open Scope Z_scope.

Section Consistency.
Variables (k : kernel) (c : contract) (L : launch).

Definition advance (s : state) (e : event) : state :=
  match step k c L (actor e) s (reply_of e) with Some (_, next) => next | None => s end.

Definition state_after (t : thread) (all : list event) : state := fold_left advance (history t all) (start k).

Definition votes (kind : collective) (source value : Z) : bool :=
  match kind with Match => value =? source | _ => truthy value end.

(** The answer that a meeting gives, from the lane and the value of each thread that took part.
    A shuffle from a lane that has returned may give anything. *)
Definition answers (kind : collective) (given : list (Z * Z)) (source answer : Z) : Prop :=
  let voters := filter (fun entry => votes kind source (snd entry)) given in
  match kind with
  | Sync => answer = 0
  | Tally => answer = Z.of_nat (length voters)
  | Ballot | Match => answer = fold_right (fun entry bits => Z.lor (2 ^ fst entry) bits) 0 voters
  | Shuffle => forall value, In (source, value) given -> answer = value
  end.

Record consistent (G : execution) : Prop := {
  (** Each event is the next step of one of the launch's threads. *)
  follows_program : forall i e, nth_error (events G) i = Some e ->
    launched L (actor e) /\
    exists next, step k c L (actor e) (state_after (actor e) (firstn i (events G))) (reply_of e) = Some (label_of e,
        next);

  (** A read takes each byte from an earlier write, or from the launch. Shared memory starts with
      arbitrary bytes, and to read one is a fault. *)
  reads_written : forall r x b, reads k G r x b ->
    match source_of G r (byte x) with
    | Some w => (w < r)%nat /\ writes k G w x b
    | None => copy x = None -> b = contents L (in_allocation x) (byte x) mod 256
    end;

  (** Nobody leaves a meeting before every member has arrived. *)
  waits_for_group : forall j t m source answer u,
    occurs G j t (Leaves m source answer) -> launched L u -> member L (group_of m) t u = true ->
    (exists i value, awaited L G j i u value) \/
    (early_exit c = true /\ exists i, (i < j)%nat /\ occurs G i u Returns);

  answers_group : forall j t m source answer, occurs G j t (Leaves m source answer) ->
    exists given : list (thread * Z),
      NoDup given /\ (forall u value, In (u, value) given <-> exists i, awaited L G j i u value) /\
      answers (kind_of m) (map (fun entry => (lane L (fst entry), snd entry)) given) source answer;

  (** Coherence order is a strict partial order, which only racing writes escape. *)
  co_irreflexive : forall w, ~ co G w w;
  co_transitive : forall u v w, co G u v -> co G v w -> co G u w;
  co_total : forall v w x, is_write k G v x -> is_write k G w x -> v <> w ->
    hb k L G v w \/ morally_strong G v w -> co G v w \/ co G w v;

  coherence : forall i j x, hb k L G i j -> ~ eco_at k G x j i;

  (** An update comes right after the write that it reads. *)
  update_follows : forall w u x, rf_at k G x w u -> is_write k G u x -> ~ co G u w;
  atomicity : forall u w x, is_write k G u x -> morally_strong G u w -> rb_at k G x u w -> ~ co G w u;

  (** An atomic read does not see half of an atomic write. *)
  no_tearing : forall w r x y, morally_strong G w r -> rf_at k G x w r -> ~ rb_at k G y r w;

  sequential_consistency : forall i, ~ clos_trans nat (psc k L G) i i }.
End Consistency.

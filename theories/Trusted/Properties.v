(** * The four properties
    Trusted: a verdict means what this file says. It speaks of executions alone. *)
From Coq Require Import ZArith List.
From Cuq Require Export Consistency.
Import ListNotations.

Section Faults.
Variables (k : kernel) (c : contract) (L : launch) (G : execution).

Definition conflict (i j : nat) : Prop :=
  exists x, touches k G i x /\ touches k G j x /\ (is_write k G i x \/ is_write k G j x).

(** Happens-before follows the list, so only the earlier access could come before the later one. *)
Definition races (i j : nat) : Prop := i < j /\ conflict i j /\ ~ morally_strong G i j /\ ~ hb k L G i j.

Definition reads_uninitialised (r : nat) : Prop :=
  exists x, is_read k G r x /\ copy x <> None /\ source_of G r (byte x) = None.

(** Where a thread goes that concerns [u]: to a meeting that includes [u], or, as [None], to its end. *)
Definition sync_point (u : thread) (e : event) : list (option meeting) :=
  match label_of e with
  | Arrives m _ => if member L (group_of m) (actor e) u then [Some m] else []
  | Returns => if early_exit c then [] else [None]
  | _ => []
  end.

Definition sync_sequence (t u : thread) (all : list event) : list (option meeting) :=
  flat_map (sync_point u) (history t all).

(** By event [i], two threads have gone to different places for their n-th synchronisation point with each other. *)
Definition diverged (i : nat) : Prop :=
  let past := firstn (S i) (events G) in
  exists t u n here there,
    same_block t u = true /\ here <> there /\
    nth_error (sync_sequence t u past) n = Some here /\ nth_error (sync_sequence u t past) n = Some there.

Definition fault (p : property) (i : nat) : Prop :=
  (exists t, occurs G i t (Faults p)) \/
  match p with
  | Race => exists earlier, races earlier i
  | Barrier => diverged i
  | Memory => reads_uninitialised i
  | Panic => False
  end.

Definition clean_before (i : nat) : Prop := forall p earlier, earlier < i -> ~ fault p earlier.

(** ** Threads that stall after the first [n] events *)

(** The meeting at which a thread waits, and its source. A shuffle's source is a lane, and a match's a value.
    That of any other meeting numbers the iteration of the loops around the call, if all must be in the same. *)
Definition waiting_in (t : thread) (s : state) : option (meeting * Z) :=
  match step k c L t s 0%Z with Some (Leaves m source _, _) => Some (m, source) | _ => None end.

Definition waiting (n : nat) (t : thread) : option (meeting * Z) :=
  waiting_in t (state_after k c L t (firstn n (events G))).

Definition waits_for (n : nat) (t u : thread) : Prop :=
  exists m source, waiting n t = Some (m, source) /\ member L (group_of m) t u = true /\
                   arrivals_before G n u (group_of m) < arrivals_before G n t (group_of m).

Definition deadlocked (n : nat) : Prop :=
  exists stuck, stuck <> [] /\ forall t, In t stuck -> exists u, In u stuck /\ waits_for n t u.

(** Two threads wait for each other at one meeting, in different iterations. *)
Definition out_of_turn (n : nat) : Prop :=
  exists t u m here there,
    member L (group_of m) t u = true /\ (kind_of m <> Shuffle /\ kind_of m <> Match) /\ here <> there /\
    waiting n t = Some (m, here) /\ waiting n u = Some (m, there) /\
    arrivals_before G n t (group_of m) = arrivals_before G n u (group_of m).

Definition stalls (n : nat) : Prop := deadlocked n \/ out_of_turn n.

(** A stall is a fault of kind [Barrier]. Unlike the others, it hides no fault that comes after it. *)
Definition first_fault (p : property) (i : nat) : Prop := (fault p i \/ p = Barrier /\ stalls i) /\ clean_before i.
End Faults.

(** Under any launch that the contract allows, no execution's first fault is of kind [p]. *)
Definition free_of (p : property) (k : kernel) (c : contract) : Prop :=
  forall L G i, allowed c L -> consistent k c L G -> ~ first_fault k c L G p i.

Definition race_free : kernel -> contract -> Prop := free_of Race.
Definition barrier_safe : kernel -> contract -> Prop := free_of Barrier.
Definition memory_safe : kernel -> contract -> Prop := free_of Memory.
Definition panic_free : kernel -> contract -> Prop := free_of Panic.

(** Together, the four say that there is no fault at all. *)
Theorem no_fault (k : kernel) (c : contract) :
  (forall p, free_of p k c) ->
  forall L G, allowed c L -> consistent k c L G -> forall i p, ~ fault k c L G p i.
Proof.
  intros free L G allowed_L consistent_G i.
  induction i as [i earlier_clean] using (well_founded_induction Wf_nat.lt_wf).
  intros p faulty. apply (free p L G i allowed_L consistent_G).
  split; [now left|]. intros q j before. exact (earlier_clean j before q).
Qed.

Theorem no_stall (k : kernel) (c : contract) :
  (forall p, free_of p k c) -> forall L G, allowed c L -> consistent k c L G -> forall n, ~ stalls k c L G n.
Proof.
  intros free L G allowed_L consistent_G n stalled. apply (free Barrier L G n allowed_L consistent_G).
  split; [now right|]. intros q j _. now apply no_fault.
Qed.

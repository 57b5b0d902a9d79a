(** * The model stops no thread that can run
    A property speaks of consistent executions, so it would say nothing of code that [consistent]
    kept a thread from reaching. Only a meeting does that, while one of its members is missing.
    This holds for weak executions as for interleavings, and even after a fault. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Past Extension Loads Departures.
Import ListNotations.

(** [t] has not stopped. If it waits at a meeting, every member has arrived too, or is excused. *)
Definition runnable (k : kernel) (c : contract) (L : launch) (G : execution) (t : thread) : Prop :=
  let s := state_after k c L t (events G) in
  launched L t /\ status_of s <> Stopped /\
  forall reply m source next u,
    step k c L t s reply = Some (Leaves m source reply, next) -> launched L u -> member L (group_of m) t u = true ->
    arrivals G t (group_of m) <= arrivals G u (group_of m) \/ (early_exit c = true /\ exists i, occurs G i u Returns).

(** [G'] is [G] and one more step of [t]. *)
Definition extends (G' G : execution) (t : thread) : Prop :=
  (exists e, events G' = events G ++ [e] /\ actor e = t) /\
  forall i, i < length (events G) ->
    source_of G' i = source_of G i /\ forall j, j < length (events G) -> co G' i j <-> co G i j.

Definition no_events (k : kernel) : execution := Interleaving.interleaving k [].

Theorem no_events_consistent (k : kernel) (c : contract) (L : launch) :
  consistent k c L (no_events k) /\ co_decided (no_events k).
Proof. split; [|easy]. apply (Interleaving.interleaving_consistent k c L []). now intros []. Qed.

Lemma extension_extends (G : execution) (e : event) (sources : Z -> option nat) :
  extends (extension G e sources) G (actor e).
Proof. split; [now exists e|]. intros i old. split; [now apply old_source|]. intros j. now apply old_co. Qed.

Lemma extension_decided (G : execution) (e : event) (sources : Z -> option nat) :
  co_decided G -> co_decided (extension G e sources).
Proof.
  intros decided v w _ _. cbn [co extension]. specialize (decided v w).
  destruct (lt_dec v (length (events G))), (lt_dec w (length (events G))), (Nat.eq_dec w (length (events G))); tauto.
Qed.

Definition is_plain_step (l : label) : Prop :=
  match l with Accesses a => loaded a = None | Leaves _ _ _ => False | _ => True end.

(** Where a thread loads does not depend on what it is going to read. *)
Lemma running_steps (k : kernel) (c : contract) (L : launch) (t : thread) (s : state) : status_of s = Running ->
  (exists l next, step k c L t s 0 = Some (l, next) /\ is_plain_step l) \/
  exists allocation first ty, forall reply, exists m put next,
    step k c L t s reply = Some (Accesses (Access allocation first (size_of ty) m (Some (bytes_of ty reply)) put),
                                  next).
Proof.
  unfold step, run_terminator, run_instruction, finish, stop. intros ->.
  destruct (instructions (code s)) as [|i rest]; [left; destruct (ending (code s)); now do 2 eexists|].
  destruct find as [[p condition]|]; [left; now do 2 eexists|].
  destruct i; cbn [effect]; try (left; do 2 eexists; split; [reflexivity|easy]); right; do 3 eexists; intros reply;
    [|destruct truthy]; do 3 eexists; reflexivity.
Qed.

Lemma new_read {k : kernel} {G : execution} {e : event} {sources : Z -> option nat} {x : location} {b : Z} :
  reads k (extension G e sources) (length (events G)) x b ->
  exists a v, label_of e = Accesses a /\ loaded a = Some v /\ covers k (actor e) a x /\ b = byte_of a v x.
Proof. intros (t & a & v & [old|(_ & -> & <-)]%old_or_new & covering & got & value); [lia|eauto 6]. Qed.

Lemma next_event {run : clean_run} (t : thread) : co_decided G -> runnable k c L G t ->
  exists reply l sources, consistent k c L (extension G (Event t reply l) sources).
Proof.
  intros decided (exists_t & live & all_there).
  pose proof (fun reply l sources fresh next =>
               extension_consistent k c L G (Event t reply l) sources is_consistent fresh next exists_t) as extend.
  pose proof (alternation t (length (events G))) as phase. unfold state_at, past in phase. rewrite firstn_all in phase.
  fold (state_after k c L t (events G)) in phase. cbn [actor reply_of label_of] in extend.
  set (s := state_after k c L t (events G)) in *.
  destruct phase as [[not_waiting _]|(m & source & waiting & masked & leaving)].
  - destruct (running_steps k c L t s) as [(l & next & steps & plain)|(allocation & first & ty & loading)];
      [now destruct (status_of s)|..].
    + exists 0%Z, l, (fun _ => None). refine (extend _ _ _ _ _ steps _).
      * intros x b (a & v & same & got & _)%new_read. cbn in same. subst l. cbn in plain. congruence.
      * intros m source answer same. cbn in same. now subst l.
    + destruct (fresh_reply k c L G is_consistent decided t allocation first ty) as (sources & reply & fresh).
      destruct (loading reply) as (m & put & next & steps). eexists reply, _, sources.
      refine (extend _ _ _ _ _ steps _); [|easy].
      intros x b (a & v & [= <-] & [= <-] & covering & ->)%new_read. now apply fresh.
  - destruct (departure_possible t m source waiting masked) as [answer ready].
    { destruct (leaving 0%Z) as (next & steps & _). intros u. exact (all_there _ _ _ _ u steps). }
    destruct (leaving answer) as (next & steps & _). eexists answer, _, (fun _ => None).
    refine (extend _ _ _ _ _ steps (ready _)).
    now intros x b (a & v & [=] & _)%new_read.
Qed.

(** The conclusion restores the hypotheses, so the theorem applies again and again from [no_events]. *)
Theorem progress (k : kernel) (c : contract) (L : launch) (G : execution) (t : thread) :
  consistent k c L G -> co_decided G -> runnable k c L G t ->
  exists G', extends G' G t /\ consistent k c L G' /\ co_decided G'.
Proof.
  intros consistent_G decided can_run. assert (clean : clean_before k c L G 0) by easy.
  destruct (@next_event (Build_clean_run k c L G 0 consistent_G clean) t decided can_run)
    as (reply & l & sources & extended).
  eexists. split; [exact (extension_extends G (Event t reply l) sources)|].
  split; [exact extended|now apply extension_decided].
Qed.

Lemma not_not_below (P : nat -> Prop) (limit : nat) : (forall i, ~ ~ P i) -> ~ ~ forall i, i < limit -> P i.
Proof.
  intros each. induction limit as [|limit IH]; intros refuted; [now apply refuted|].
  apply IH. intros earlier. apply (each limit). intros last. apply refuted.
  intros i within. destruct (Nat.eq_dec i limit) as [->|other]; [exact last|apply earlier; lia].
Qed.

(** Without [co_decided], as a double negation. The properties are negations, so they can use it. *)
Theorem never_stuck (k : kernel) (c : contract) (L : launch) (G : execution) (t : thread) :
  consistent k c L G -> runnable k c L G t -> ~ ~ exists G', extends G' G t /\ consistent k c L G'.
Proof.
  intros consistent_G can_run stuck. set (n := length (events G)).
  apply (not_not_below (fun v => forall w, w < n -> co G v w \/ ~ co G v w) n); [intros v; apply not_not_below; tauto|].
  intros decided. destruct (progress k c L G t consistent_G) as (G' & longer & legal & _); eauto.
  intros v w old. now apply decided.
Qed.

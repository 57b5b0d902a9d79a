(** * Without a fault, some thread can run
    A thread that cannot run waits for another. That one has not returned, or the two would have diverged,
    so the threads that have not returned would be a deadlock. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Waiting Departures Progress.
Import ListNotations.

Section Deadlock.
Context {run : clean_run}.
Hypothesis whole : horizon = length (events G).
Hypothesis faultless : forall p i, ~ fault k c L G p i.

Definition unreturned (t : thread) : Prop := launched L t /\ forall i, ~ occurs G i t Returns.

Lemma state_at_end (t : thread) : state_at t horizon = state_after k c L t (events G).
Proof. unfold state_at, past. now rewrite whole, firstn_all. Qed.

Lemma not_stopped (t : thread) (n : nat) : unreturned t -> status_of (state_at t n) <> Stopped.
Proof.
  intros [_ alive]. induction n as [|n IH]; [easy|].
  destruct (past_cases t n) as [(reply & l & found)|idle]; [|unfold state_at; now rewrite idle].
  pose proof (event_steps found) as steps. assert (happens : occurs G n t l) by now exists reply.
  intros stopped. enough (l = Returns \/ exists p, l = Faults p) as [->|[p ->]];
    [exact (alive _ happens)|apply (faultless p n); left; eauto|].
  revert steps stopped. generalize (state_at t (S n)). intros next.
  unfold step, run_terminator, run_instruction, finish, stop. destruct (instructions _) as [|i rest].
  - destruct (status_of (state_at t n)), (ending (code (state_at t n))); try discriminate;
      intros [= <- <-]; try discriminate; eauto.
  - destruct effect. destruct (status_of (state_at t n)); [destruct find as [[]|]; [|destruct i]|..];
      try discriminate; intros [= <- <-]; try discriminate; eauto.
Qed.

(** Where a returned thread holds a meeting up, it has arrived as often as any thread that waits there. *)
Lemma returned_has_arrived {t u : thread} {m : meeting} {e : nat} :
  early_exit c = false -> waits_at t horizon m -> concerns t u m = true -> occurs G e u Returns ->
  arrivals_before G horizon t (group_of m) <= arrivals_before G horizon u (group_of m).
Proof.
  intros strict waits invited returns. pose proof (waits_active waits (le_n _)) as active_t.
  assert (early : e < horizon) by (destruct returns as [reply found]; rewrite whole; apply nth_error_Some; congruence).
  pose proof (active_at returns (Nat.lt_le_incl _ _ early)) as active_u.
  assert (final : attended u t horizon = attended u t e).
  { unfold attended, arrived at 1. rewrite (idle_after_return returns early). fold (arrived u (S e)).
    now rewrite (arrived_event returns), app_nil_r. }
  rewrite (arrivals_attended _ invited), (arrivals_attended _ (waits_back waits invited)), final.
  pose proof (arrivals_comparable (concerns_block invited) active_t active_u) as alike.
  fold (attended t u horizon) (attended u t e) in alike.
  destruct (nth_error (attended t u horizon) (length (attended u t e))) as [r|] eqn:beyond.
  2: { apply nth_error_None in beyond. destruct (comparable_prefix _ _ alike beyond) as [rest ->].
       rewrite how_many_app. lia. }
  destruct (faultless Barrier (pred horizon)). right. unfold diverged. replace (S (pred horizon)) with horizon by lia.
  exists t, u, (length (attended u t e)), (Some r), None. split; [exact (concerns_block invited)|].
  split; [easy|]. split.
  - change (nth_error (booked t u horizon) (length (attended u t e)) = Some (Some r)).
    rewrite booked_arrivals by apply active_t. now apply map_nth_error.
  - unfold sync_sequence. fold (past u horizon). rewrite (idle_after_return returns early). fold (booked u t (S e)).
    rewrite (booked_event t returns), booked_arrivals by apply active_u. fold (attended u t e).
    rewrite nth_error_app2, map_length, Nat.sub_diag by now rewrite map_length.
    unfold sync_point. cbn [label_of]. now rewrite strict.
Qed.

Lemma someone_awaited (t : thread) : unreturned t -> ~ runnable k c L G t ->
  ~ ~ exists u, same_block t u = true /\ unreturned u /\ waits_for k c L G horizon t u.
Proof.
  intros live blocked nobody. apply blocked. unfold runnable. rewrite <- state_at_end.
  split; [apply live|]. split; [now apply not_stopped|]. intros reply m source next u steps exists_u invited.
  assert (at_t : waiting k c L G horizon t = Some (m, source)).
  { change (waiting_in k c L t (state_at t horizon) = Some (m, source)). unfold waiting_in.
    destruct (alternation t horizon) as [[running _]|(r & from & _ & _ & leaving)];
      [now apply step_not_waiting in steps|].
    destruct (leaving 0%Z) as (? & -> & _), (leaving reply) as (? & again & _). congruence. }
  unfold arrivals. rewrite <- whole.
  destruct (le_lt_dec (arrivals_before G horizon t (group_of m)) (arrivals_before G horizon u (group_of m)))
    as [arrived|behind]; [now left|].
  set (is_return e := same_thread (actor e) u && match label_of e with Returns => true | _ => false end).
  destruct (existsb is_return (events G)) eqn:returned.
  - apply existsb_exists in returned as ([v given l] & [e found]%In_nth_error & [own ends]%andb_prop).
    cbn in own, ends. destruct (same_thread_spec v u) as [->|], l; try easy.
    assert (returns : occurs G e u Returns) by now exists given. destruct (early_exit c) eqn:strict; [eauto|left].
    exact (returned_has_arrived strict (waiting_waits_at at_t) invited returns).
  - destruct nobody. exists u. split; [exact (concerns_block invited)|]. split; [|now exists m, source].
    split; [exact exists_u|]. intros e [given found%nth_error_In]. apply not_true_iff_false in returned.
    apply returned, existsb_exists. eexists. split; [exact found|]. unfold is_return. cbn [actor label_of].
    now destruct (same_thread_spec u u).
Qed.

Lemma not_not_subset (P : thread -> Prop) (all : list thread) :
  ~ ~ exists some, forall t, In t some <-> In t all /\ P t.
Proof.
  induction all as [|first rest IH]; intros none; [apply none; exists []; cbn; tauto|].
  apply IH. intros [some exact]. assert (decided : ~ ~ (P first \/ ~ P first)) by tauto. apply decided.
  intros [yes|no]; apply none; [exists (first :: some)|exists some]; intros t; cbn [In]; rewrite exact;
    intuition congruence.
Qed.

Lemma someone_runs (t : thread) :
  ~ deadlocked k c L G horizon -> unreturned t -> ~ forall u, same_block t u = true -> ~ runnable k c L G u.
Proof.
  intros free live blocked. set (inside u := same_block t u = true /\ unreturned u).
  assert (onward : forall u, inside u -> ~ ~ exists v, inside v /\ waits_for k c L G horizon u v).
  { intros u [near alive] none. apply (someone_awaited u alive (blocked u near)). intros (v & close & also & waits).
    apply none. exists v. unfold inside. eauto using same_block_trans. }
  assert (acts : forall u, inside u -> ~ ~ In u (map actor (events G))).
  { intros u within idle. apply (onward u within).
    intros (v & _ & m & source & (_ & i & value & _ & [reply found%nth_error_In] & _)%waiting_waits_at & _).
    exact (idle (in_map actor _ _ found)). }
  apply (not_not_subset inside (map actor (events G))). intros [stuck exact].
  assert (each : forall some, incl some stuck ->
            ~ ~ forall u, In u some -> exists v, In v stuck /\ waits_for k c L G horizon u v).
  { induction some as [|first rest IH]; [now intros _ []|]. intros [[_ within]%exact others]%incl_cons_inv none.
    apply (IH others). intros later. apply (onward first within). intros (v & also & waits).
    apply (acts v also). intros active_v. apply none. intros u [<-|listed]; [|auto]. exists v. now rewrite exact. }
  assert (own : inside t) by (split; [apply same_block_refl|exact live]).
  apply (acts t own). intros active_t. apply (each stuck (incl_refl _)). intros closed. apply free. exists stuck.
  split; [|exact closed]. intros ->. now apply (exact t).
Qed.
End Deadlock.

(** In the block of a thread that has not returned, some thread can run. *)
Theorem no_deadlock (k : kernel) (c : contract) (L : launch) (G : execution) (t : thread) :
  free_of Barrier k c -> allowed c L -> consistent k c L G -> (forall p i, ~ fault k c L G p i) ->
  launched L t -> (forall i, ~ occurs G i t Returns) -> ~ forall u, same_block t u = true -> ~ runnable k c L G u.
Proof.
  intros free allowed_L consistent_G faultless exists_t alive.
  assert (clean : clean_before k c L G (length (events G))) by now intros p i _.
  apply (@someone_runs (Build_clean_run k c L G _ consistent_G clean) eq_refl faultless); [|now split].
  intros ring. apply (free L G (length (events G)) allowed_L consistent_G). split; [|exact clean].
  right. split; [reflexivity|now left].
Qed.

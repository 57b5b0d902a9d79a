(** * The phases of a block in a fair run
    Not trusted. A thread's phase is the number of its block's barriers that it has left. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Lists.
From Cuq Require Meetings Progress.
From Cuq Require Export Timeline Tallies.
Import ListNotations.

Section Phases.
Context {endless : fair_run}.

Local Notation of_block := (Meetings.in_group WholeBlock).

Definition departs (i : nat) : bool :=
  match event_at R i with Some (Event _ _ (Leaves m _ _)) => of_block m | _ => false end.

Definition phase (t : thread) : nat -> Z := tally (by_thread t departs).

Lemma phase_event {i : nat} {t : thread} {l : label} :
  happens R i t l -> phase t (S i) = (phase t i + match l with Leaves m _ _ => Z.b2z (of_block m) | _ => 0 end)%Z.
Proof.
  intros [reply found]. unfold phase. cbn [tally]. unfold by_thread at 1, actor_at, departs at 1. rewrite found.
  cbn [actor]. destruct (same_thread_spec t t); [|easy].
  destruct l as [| | | |m| |]; try destruct (of_block m); cbn; lia.
Qed.

Lemma phase_idle {i : nat} {t : thread} : (forall l, ~ happens R i t l) -> phase t (S i) = phase t i.
Proof.
  intros idle. unfold phase. cbn [tally]. destruct by_thread eqn:leaving; [|reflexivity].
  apply by_thread_iff in leaving as [<- leaving]. unfold happens, departs, actor_at in *.
  destruct (event_at R i) as [[u reply l]|]; [|easy]. destruct (idle l). now exists reply.
Qed.

Lemma idle_keeps {t : thread} {n m : nat} :
  idle_from R t n -> n <= m -> state_of t m = state_of t n /\ phase t m = phase t n.
Proof.
  intros idle. induction 1 as [|m later IH]; [easy|]. rewrite phase_idle by (intros l; now apply idle).
  destruct (state_next t m) as [(_ & l & acts & _)|(_ & -> & _)]; [destruct (idle m l later acts)|exact IH].
Qed.

Lemma idle_is_not_runnable {t : thread} {n : nat} :
  started L R n t -> idle_from R t n -> ~ Progress.runnable k c L (until R n) t.
Proof.
  intros running idle ready. apply (Progress.never_stuck k c L _ t (always_consistent _ _ _ _ _ is_fair n) ready).
  intros (G & [(e & longer & own) _] & extended).
  destruct (keeps_running _ _ _ _ _ is_fair n t running) as (i & l & later & acts); [now exists G, e|].
  exact (idle i l later acts).
Qed.

Definition prefix (n : nat) : Past.clean_run :=
  Past.Build_clean_run k c L (until R n) n (always_consistent _ _ _ _ _ is_fair n) (fun p i _ => is_faultless n p i).

Local Notation met n := (SyncSequences.met (run := prefix n) of_block).

Lemma phase_met (n : nat) {t u : thread} {i : nat} :
  same_block t u = true -> i <= n -> phase t i = Z.of_nat (met n t u i).
Proof.
  intros together. induction i as [|i IH]; intros early; [reflexivity|].
  destruct (state_next t i) as [(_ & l & happening & _)|(idle & _)].
  - rewrite (phase_event happening), IH, (SyncSequences.met_event (run := prefix n) _ _ _ (l := l))
      by (lia || now apply occurs_until).
    destruct l as [| | | |m| |]; try lia. unfold SyncSequences.concerns, Meetings.in_group, member. rewrite together.
    destruct (group_of m); cbn [group_eqb]; rewrite ?andb_false_r; cbn; lia.
  - rewrite (phase_idle idle), IH by lia. f_equal. symmetry. apply SyncSequences.met_idle.
    destruct (Past.past_cases (run := prefix n) t i) as [(reply & l & found)|same]; [|exact same].
    destruct (idle l). apply (occurs_until n). now exists reply.
Qed.

Lemma barriers_order (m : meeting) : of_block m = true -> orders_memory m = true.
Proof. unfold orders_memory. now intros ->%group_eqb_eq. Qed.

Theorem phases_in_order {t u : thread} {i j : nat} {l m : label} :
  happens R i t l -> Past.not_leaving l -> happens R j u m -> same_block t u = true -> (phase t i < phase u j)%Z ->
  i < j /\ (early_exit c = false -> hb k L (until R (S (i + j))) i j).
Proof.
  intros first stays second together. set (n := S (i + j)).
  rewrite (phase_met n together), (phase_met n (same_block_sym _ _ together)) by lia. intros behind%Nat2Z.inj_lt.
  apply (Meetings.behind_happens_before (run := prefix n) _ (l := l) (l' := m) barriers_order) in behind
    as [earlier ordered]; try (apply occurs_until; split); try assumption; try (cbn; lia).
  split; [exact earlier|]. destruct ordered as [|[lenient _]]; [easy|]. cbn in lenient. congruence.
Qed.

(** Whoever leaves a barrier shows that all have arrived. *)
Lemma all_have_arrived (n : nat) {t u v : thread} {count : nat} :
  count < met n u t n -> launched L v -> same_block u v = true ->
  count < arrivals_before (until R n) n v WholeBlock \/ early_exit c = true /\ exists i, occurs (until R n) i v Returns.
Proof.
  intros (d & m & source & answer & early & leaves & invited & whole%group_eqb_eq & <-)%SyncSequences.met_reached
    exists_v together.
  destruct (waits_for_group _ _ _ _ (always_consistent _ _ _ _ _ is_fair n) _ _ _ _ _ v leaves exists_v)
    as [(i & value & waited)|(lenient & i & _ & returns)]; [unfold member; now rewrite whole, together|left|eauto].
  apply (Meetings.awaited_by leaves) in waited as (other & arrives & earlier & same_group & _ & counted).
  rewrite (Meetings.arrivals_at_departure leaves invited), whole, Meetings.arrivals_counted in counted.
  rewrite (Meetings.arrivals_counted (run := prefix n)). unfold Past.arrived.
  destruct (Past.past_grows (run := prefix n) v (i := S i) (j := n)) as [more ->]; [lia|]. rewrite flat_map_app.
  fold (Past.arrived (run := prefix n) v (S i)). rewrite (Past.arrived_event arrives), !how_many_app, how_many_cons.
  unfold Meetings.in_group at 3. rewrite same_group, whole. cbn [group_eqb]. lia.
Qed.

Theorem phases_are_close {t u : thread} (n : nat) :
  early_exit c = false -> launched L t -> same_block u t = true -> (phase u n <= phase t n + 1)%Z.
Proof.
  intros strict exists_t together. pose proof (same_block_sym _ _ together) as back.
  rewrite (phase_met n together), (phase_met n back) by lia. apply Z.nlt_ge. intros ahead.
  destruct (all_have_arrived n (t := t) (u := u) (v := t) (count := S (met n t u n))) as [arrived|[? _]];
    try assumption; [lia| |congruence].
  rewrite (Meetings.arrivals_counted (run := prefix n)), Meetings.met_in_group in arrived
    by (unfold member; now rewrite back).
  destruct (Past.alternation (run := prefix n) t n) as [[_ same]|(m & _ & [same _] & _)];
    rewrite same, ?how_many_app, ?how_many_cons in arrived; [lia|]. destruct (of_block m); cbn in arrived; lia.
Qed.

(** A thread that waits for ever at a meeting is in the phase of all that go on. *)
Theorem same_phase {t u : thread} {n i : nat} :
  started L R n t -> idle_from R t n -> status_of (state_of t n) = Waiting -> never_returns R t ->
  same_block t u = true -> n <= i -> happens R i u Silent -> phase u (S i) = phase t n.
Proof.
  intros (exists_t & time & begins & early) idle waiting never together late silent.
  destruct (idle_keeps idle (le_S _ _ late)) as [same_state <-]. pose proof (same_block_sym _ _ together) as back.
  pose proof silent as [reply found]. pose (run := prefix (S i)).
  assert (now : Past.state_at t (S i) = state_of t (S i)).
  { unfold Past.state_at, Past.past. cbn [Past.G run prefix]. now rewrite (proj2 (until_last is_fair found)). }
  destruct (Past.alternation t (S i))
    as [[moving _]|(m & source & (pending & a & value & earlier & arrives & same_past & _) & _ & leaving)];
      [congruence|].
  apply Z.le_antisymm; apply Z.nlt_ge.
  2: { replace (phase t (S i)) with (phase t a).
       - rewrite (phase_event silent), Z.add_0_r. apply occurs_until in arrives as [_ arrives].
         intros [? _]%(phases_in_order silent I arrives back). lia.
       - rewrite !(phase_met (S i) together) by lia. unfold SyncSequences.met, SyncSequences.common. fold run.
         now rewrite same_past. }
  rewrite (phase_met (S i) together), (phase_met (S i) back) by lia. intros ahead%Nat2Z.inj_lt.
  rewrite Meetings.met_in_group in ahead by (unfold member; now rewrite together).
  pose proof (Meetings.arrivals_counted (S i) t WholeBlock) as own. rewrite pending, how_many_app, how_many_cons in own.
  cbn [Past.G run prefix how_many filter length] in own. fold run in ahead.
  destruct (all_have_arrived (S i) ahead exists_t back) as [arrived|(_ & j & [_ []%never]%occurs_until)].
  destruct (of_block m) eqn:whole; [apply group_eqb_eq in whole|lia].
  apply (idle_is_not_runnable (t := t) (n := S i)); [split; eauto with arith|intros j l ?; apply idle; lia|].
  split; [exact exists_t|]. fold (state_in k c L R t (S i)) state_of. split; [congruence|].
  intros answer other from next v steps exists_v invited. destruct (leaving answer) as (after & leaves & _).
  rewrite now in leaves. cbn [Past.k Past.c Past.L run prefix] in leaves. rewrite leaves in steps.
  injection steps as <- _ _. rewrite whole in *. unfold Departures.arrivals.
  replace (length (events (until R (S i)))) with (S i)
    by (rewrite until_succ, found, app_length, (until_length is_fair found); cbn; lia).
  apply member_iff in invited as [near _].
  destruct (all_have_arrived (S i) ahead exists_v (same_block_trans _ _ _ back near)); [left; lia|now right].
Qed.
End Phases.

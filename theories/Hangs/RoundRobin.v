(** * A fair run from a lap that repeats
    Not trusted. A lap offers a step to every thread of the blocks that have started. Laps without end
    make a fair run, whatever the threads do in them, as long as no further block is due. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Lists Interleaving Termination Sequential Sources Machine MachineProof Starts.
Import ListNotations.

Section RoundRobin.
Variables (k : kernel) (c : contract) (policy : scheduling) (L : launch).
Variables (past : list event) (start : Z -> option nat) (m : machine) (begun lap : list thread).
Local Notation index := (block_index L).

Definition after_laps (n : nat) : machine := Nat.iter n (fun last => follow k c L (positions L) last lap) m.

Definition lap_events (n : nat) : list event := events_of k c L (positions L) (after_laps n) lap.

Fixpoint so_far (n : nat) : list event := match n with O => past | S fewer => so_far fewer ++ lap_events fewer end.

(** Each lap adds an event until none does any more, so [S i] laps decide event [i]. *)
Definition round_robin : run :=
  Run (fun i => nth_error (so_far (S i)) i) (fun r => latest_source k (so_far (S r)) r) lt start.
Local Notation R := round_robin.

Lemma stays_idle (n : nat) : lap_events n = [] -> lap_events (S n) = [].
Proof. intros idle. unfold lap_events. cbn [after_laps Nat.iter nat_rect]. now rewrite follow_idle. Qed.

Lemma grows_or_idles (n : nat) : n <= length (so_far n) \/ lap_events n = [].
Proof.
  induction n as [|n [long|idle]]; [lia| |auto using stays_idle]. cbn [so_far]. rewrite app_length.
  destruct (lap_events n) eqn:idle; [auto using stays_idle|left; cbn; lia].
Qed.

Lemma event_at_early {n i : nat} : i < n -> event_at R i = nth_error (so_far n) i.
Proof.
  induction 1 as [|n before IH]; [easy|]. rewrite IH. cbn [so_far].
  destruct (grows_or_idles n) as [long| ->]; [now rewrite nth_error_app1 by lia|now rewrite app_nil_r].
Qed.

Lemma event_at_found {n i : nat} {e : event} : nth_error (so_far n) i = Some e -> event_at R i = Some e.
Proof.
  intros found. rewrite (@event_at_early (S i + n)) by lia. induction (S i) as [|more IH]; [easy|].
  now apply nth_error_extend.
Qed.

Lemma events_until (n : nat) : events (until R n) = firstn n (so_far n).
Proof.
  enough (each : forall j, j <= n -> events (until R j) = firstn j (so_far n)) by auto.
  induction j as [|j IH]; intros below; [easy|]. rewrite firstn_succ, <- IH, <- event_at_early by lia.
  unfold until. cbn [events]. rewrite seq_S, flat_map_app. cbn [flat_map Nat.add]. now rewrite app_nil_r.
Qed.

Lemma sources_until (n r : nat) (position : Z) :
  r < length (events (until R n)) -> run_source R r position = latest_source k (events (until R n)) r position.
Proof.
  rewrite events_until, firstn_length. intros inside. apply latest_source_local. intros i earlier.
  rewrite <- (@event_at_early (S r)), (@event_at_early n) by lia. rewrite <- (firstn_skipn n (so_far n)) at 1.
  apply nth_error_app1. rewrite firstn_length. lia.
Qed.

Hypothesis before_laps : reached k c policy L past start m begun.
Hypothesis lap_exact : forall t, In t lap <-> may_run L begun t = true.

Lemma reached_laps (n : nat) : reached k c policy L (so_far n) start (after_laps n) begun.
Proof. induction n as [|n IH]; [easy|]. apply reached_follow; [easy|apply lap_exact]. Qed.

Lemma started_iff (t : thread) : may_run L begun t = true <-> exists n, started L R n t.
Proof.
  rewrite may_run_iff, <- (begun_iff _ _ _ _ _ _ _ _ before_laps). unfold started. cbn [start_of R]. split.
  - intros [inside known]. destruct (start (index t)) as [time|]; [eauto 6|easy].
  - now intros (n & inside & time & -> & _).
Qed.

Lemma gets_turn (n : nat) (t : thread) :
  started L R n t -> can_go_on k c L R n t -> exists i l, n <= i /\ happens R i t l.
Proof.
  intros since (G & e & legal & listed & <-). rewrite events_until in listed.
  assert (found : In (actor e) (map actor (skipn n (so_far (S n)))));
    [|apply in_map_iff in found as ([u reply l] & <- & [i found]%In_nth_error); exists (n + i), l].
  2: { split; [lia|]. exists reply. apply (@event_at_found (S n)). revert found. generalize (so_far (S n)). clear.
       induction n as [|n IH]; intros [|first rest]; try easy; [now destruct i|apply IH]. }
  cbn [so_far]. rewrite skipn_app, map_app, in_app_iff.
  destruct (stays_unblocked k c L _ (skipn n (so_far n)) _ (last_unblocked _ _ _ _ _ _ legal listed)) as [moved|free];
    [now left|right].
  rewrite firstn_skipn in free.
  destruct (follow_sound k c L lap) with (2 := is_mirrored _ _ _ _ _ _ _ _ (reached_laps n)) as (_ & _ & each);
    [apply Forall_forall; now intros u [inside _]%lap_exact%may_run_iff|].
  apply each in free; [|apply lap_exact, started_iff; eauto]. fold (lap_events n) in free.
  destruct (grows_or_idles n) as [long|idle]; [|now rewrite idle in free].
  now replace (n - length (so_far n)) with 0 by lia.
Qed.

Lemma returns_in_laps (t : thread) :
  (forall n, is_returned (slot_of k (after_laps n) t) = false) -> never_returns R t.
Proof.
  intros alive i [reply found%nth_error_In]. specialize (alive (S i)).
  rewrite (proj2 (same_returns _ _ _ _ _ (is_mirrored _ _ _ _ _ _ _ _ (reached_laps (S i))) t)) in alive; [easy|].
  now exists reply.
Qed.

(** No further block is due if all have started, or if those that never end leave no room. *)
Theorem round_robin_fair (stuck : list thread) :
  (forall t, In t stuck -> may_run L begun t = true /\ never_returns R t) ->
  (forall t, launched L t -> In (index t) (map index begun)) \/
  (of_different_blocks L stuck /\ (room policy L <= Z.of_nat (length stuck))%Z) ->
  fair k c policy L R.
Proof.
  intros hanging full. pose proof (fun n => is_scheduled _ _ _ _ _ _ _ _ (reached_laps n)) as timely.
  pose proof (fun n => is_sequential _ _ _ _ _ (is_mirrored _ _ _ _ _ _ _ _ (reached_laps n))) as legal. split.
  - intros i j later. rewrite (@event_at_early (S j) i), (@event_at_early (S j) j), !nth_error_None; lia.
  - intros n. apply (sources_consistent k c L _ _ (sources_until n)), sequential_consistent.
    rewrite events_until. apply sequential_prefix, legal.
  - exact gets_turn.
  - intros w. exists w. intros n i x later. split.
    + intros (_ & _ & before). cbn in before. lia.
    + intros before%(same_rb k _ _ (sources_until n))%rb_forward. lia.
  - intros i t l [reply found]. split; [apply (legal _ _ _ found)|exact (before_events _ _ _ _ (timely _) _ _ found)].
  - intros n all different each. apply (never_crowded _ _ _ _ (timely n) n all different).
    rewrite Forall_forall in each.
    intros t [[inside since] alive]%each. split; [easy|]. split; [|exact since].
    intros [reply [i [before found%event_at_found]%nth_error_prefix]%In_nth_error]. apply (alive i before).
    now exists reply.
  - intros t inside absent. destruct full as [everyone|[different crowded]].
    + now apply everyone, (begun_iff _ _ _ _ _ _ _ _ before_laps) in inside.
    + exists (length past), stuck. split; [easy|]. split; [easy|]. apply Forall_forall.
      intros u [(n & exists_u & time & when & _)%started_iff forever]%hanging. split; [|easy]. split; [easy|].
      exists time. split; [easy|]. exact (not_later _ _ _ _ (timely 0) _ _ when).
  - intros ordered n t u inside lower (_ & time & when & before). split; [easy|].
    destruct (lower_first _ _ _ _ (timely 0) ordered (index t) (index u) time) as (earlier & found & first);
      [pose proof (index_range L inside); lia|easy|].
    exists earlier. split; [easy|lia].
Qed.
End RoundRobin.

(** * What one thread tells its block through shared memory
    Not trusted. In an execution without races, a plain read follows the write that it reads. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Counters.
From Cuq Require Import Digits.
Import ListNotations.
Local Open Scope Z_scope.

Section Relay.
Context {run : clean_run} {lawful : lawful_run} {y : relay} {vouched : term}.
Hypothesis its_relay : relay_of P = Some y.
Hypothesis relay_legal : forall i, acts i -> true_at i (keeps_relay k y vouched).

Lemma told_means (t : thread) {i : nat} :
  (i <= limit)%nat -> notes t i Told <> 0 ->
  exists r, (r < i)%nat /\ acts r /\ who r = t /\ true_at r (hears y) /\ notes t i Told = eval L (seen r) (news P).
Proof.
  induction i as [|i IH]; intros early; [now intros []|]. specialize (IH ltac:(lia)).
  destruct (note_cases t early) as [(acting & <- & next)|[_ next]]; rewrite next; cbn [next_note];
    [rewrite its_relay; branch hearing deaf; [exists i; auto 6|rewrite eval_noted]|];
    intros (r & earlier & rest)%IH; eauto.
Qed.

Let byte_at (r : nat) (d : Z) : location :=
  Location (relay_in y) (Some (block_x (who r), block_y (who r), block_z (who r))) (relay_at y + d).

Lemma relay_involved : involves P (relay_in y) = true.
Proof. unfold involves. now rewrite its_relay, Z.eqb_refl, orb_true_r. Qed.

Lemma relay_shared {i : nat} : acts i -> is_shared k (relay_in y) = true /\ 0 < relay_size y.
Proof. now intros [[shared sized%Z.ltb_lt]%means_Truth%andb_prop _]%relay_legal. Qed.

Lemma relay_write {r w : nat} {d b : Z} :
  acts r -> (w < r)%nat -> 0 <= d < relay_size y -> writes k G w (byte_at r d) b ->
  acts w /\ true_at w (tells y) /\ same_block (who w) (who r) = true /\
  shown w Gave mod 256 ^ relay_size y = shown w Gave /\
  forall e, 0 <= e < relay_size y -> writes k G w (byte_at r e) (digit (shown w Gave) e).
Proof.
  intros acting earlier inside (u & a & n & happens & (its_target & within & its_copy) & value & _).
  cbn [byte_at in_allocation byte copy] in *.
  destruct (who_what happens) as [<- _], (relay_shared acting) as [shared _].
  pose proof (acts_early acting). assert (writing : acts w) by (apply (occurs_acts happens); [lia|reflexivity]).
  assert (full : in_full w a) by (apply (access_in_full happens); rewrite <- its_target; exact relay_involved).
  destruct (in_full_place full) as (reaching & its_offset & its_size), (in_full_stored full value) as [storing gave].
  rewrite <- its_target in reaching, its_copy. rewrite shared in its_copy.
  assert (telling : true_at w (tells y)) by (do 2 (split; [assumption|]); spell; lia).
  destruct (proj2 (relay_legal _ writing) telling) as [[placed sized] _]. spell in placed. spell in sized.
  do 2 (split; [assumption|]). split; [apply same_block_iff; repeat split; congruence|].
  rewrite gave, <- its_size, sized.
  split; [apply Zmod_mod|]. intros e also. exists (who w), a, n. split; [exact happens|].
  split; [|split; [exact value|]].
  - unfold covers. cbn [byte_at in_allocation byte copy]. rewrite <- its_target, shared.
    repeat split; assumption || lia.
  - rewrite digit_low by exact also. unfold byte_of, digit. cbn [byte_at byte]. do 3 f_equal. lia.
Qed.

Lemma relay_read {r : nat} {d : Z} :
  acts r -> true_at r (hears y) -> 0 <= d < relay_size y ->
  is_read k G r (byte_at r d) /\ shown r Got mod 256 ^ relay_size y = shown r Got /\
  exists w, source_of G r (byte (byte_at r d)) = Some w /\ (w < r)%nat /\
    writes k G w (byte_at r d) (digit (shown r Got) d) /\ ~ ~ hb k L G w r.
Proof.
  intros acting (reaching & loading & plain & [placed sized] & _) inside. spell in placed. spell in sized.
  pose proof (acts_early acting) as early. pose proof limit_early as clean.
  destruct (relay_shared acting) as [shared _].
  destruct (reached acting reaching relay_involved) as (a & full & its_target),
    (in_full_place full) as (_ & its_offset & its_size).
  destruct (in_full_loads full loading) as (v & value & ->). rewrite <- its_size, sized, digit_low by exact inside.
  assert (covering : covers k (who r) a (byte_at r d)) by (unfold covers; rewrite its_target, shared;
                                                            cbn [byte_at byte]; repeat split; lia).
  assert (reading : reads k G r (byte_at r d) (digit v d)).
  { exists (who r), a, v. split; [apply full|]. do 2 (split; [assumption|]). unfold byte_of, digit. cbn [byte_at byte].
    do 3 f_equal. lia. }
  split; [eexists; exact reading|]. split; [apply Zmod_mod|].
  pose proof (reads_written _ _ _ _ is_consistent _ _ _ reading) as origin. destruct source_of as [w|] eqn:source.
  2: { destruct (is_clean Memory r); [lia|]. right. exists (byte_at r d). split; [eexists; exact reading|easy]. }
  destruct origin as [earlier writing]. exists w. do 3 (split; [easy|]).
  pose proof writing as (u & b & _ & happens & also & _). intros unordered.
  apply (is_clean Race r); [lia|]. right. exists w. split; [exact earlier|]. split; [|split; [|exact unordered]].
  - exists (byte_at r d). split; [now exists u, b|]. split; [exists (who r), a; split; [apply full|easy]|]. left.
    eexists. exact writing.
  - intros [(_ & _ & _ & _ & t & l & order & range & _ & _ & at_r & atomic & _) _]. destruct full as [again signals].
    destruct (occurs_unique at_r again) as [_ ->]. apply (proj1 (true_signal r IsPlain) plain). rewrite signals.
    cbn in atomic |- *. now rewrite atomic.
Qed.

Lemma heard_from {r : nat} :
  acts r -> true_at r (hears y) ->
  exists w, acts w /\ true_at w (tells y) /\ same_block (who w) (who r) = true /\ shown w Gave = shown r Got /\
    ~ ~ hb k L G w r.
Proof.
  intros acting hearing. destruct (relay_shared acting) as [_ sized]. assert (first : 0 <= 0 < relay_size y) by lia.
  destruct (relay_read acting hearing first) as (reads_first & small & w & source & earlier & writing & ordered).
  destruct (relay_write acting earlier first writing) as (w_acts & telling & near & w_small & w_writes). exists w.
  do 3 (split; [assumption|]). split; [|exact ordered]. rewrite <- small, <- w_small. apply same_digits; [lia|].
  intros d inside.
  destruct (relay_read acting hearing inside) as (reading & _ & v & other & sooner & also & v_ordered).
  destruct (Nat.eq_dec v w) as [->|distinct]; [exact (writes_unique (w_writes d inside) also)|exfalso].
  destruct (relay_write acting sooner inside also) as (_ & _ & _ & _ & v_writes). apply ordered. intros w_before.
  apply v_ordered. intros v_before.
  pose proof (not_stale reading (ex_intro _ _ (w_writes d inside)) (conj earlier w_before)) as not_v_w.
  rewrite other in not_v_w.
  pose proof (not_stale reads_first (ex_intro _ _ (v_writes 0 first)) (conj sooner v_before)) as not_w_v.
  rewrite source in not_w_v.
  pose proof (acts_early acting). pose proof limit_early. pose proof (ex_intro _ _ also : is_write k G v _) as by_v.
  pose proof (ex_intro _ _ (w_writes d inside) : is_write k G w _) as by_w.
  destruct (Nat.lt_ge_cases v w); [apply (writes_ordered by_v by_w)|apply (writes_ordered by_w by_v)]; lia || tauto.
Qed.

Definition home_of (t : thread) : Z := value_at L (relayed_cell y) [block_x t; block_y t; block_z t].

Theorem vouched_for {r : nat} :
  acts r -> true_at r (hears y) ->
  exists w, acts w /\ same_block (who w) (who r) = true /\ shown w Gave = shown r Got /\ ~ ~ hb k L G w r /\
    eval L (seen w) (relayed y) = home_of (who r) /\ true_at w vouched.
Proof.
  intros r_acts hearing. destruct (heard_from r_acts hearing) as (w & acting & telling & near & same_value & before).
  exists w. do 4 (split; [assumption|]). split.
  - unfold relayed, by_block, home_of. rewrite eval_applied. now apply same_block_iff in near as (<- & <- & <-).
  - apply (proj2 (proj2 (relay_legal _ acting) telling)). destruct hearing as (_ & _ & _ & _ & heard%means_applied).
    apply means_applied. cbn [map]. now rewrite same_value.
Qed.
End Relay.

(** ** A ticket that a block shares *)

Section Tickets.
Context {run : clean_run} {lawful : lawful_run} {q : quota} {y : relay}.
Hypothesis its_rule : rule P = Counter q (Some y).
Local Notation C := (cells_of P).
Local Notation home_of := (home_of (y := y)).

Lemma ticket_counts : counter_of P = Some (C, q).
Proof. unfold counter_of. now rewrite its_rule. Qed.

Lemma ticket_relay : relay_of P = Some y.
Proof. unfold relay_of. now rewrite its_rule. Qed.

Lemma heard_ticket {r : nat} :
  acts r -> true_at r (hears y) ->
  exists d, is_draw C d /\ same_block (who d) (who r) = true /\ shown d Offset = home_of (who r) /\
    from_count q d = shown r Got.
Proof.
  assert (relaying : forall i, acts i -> true_at i (keeps_relay k y (gives_ticket y))).
  { intros i (_ & _ & _ & ruled)%acts_legal. unfold keeps_rule in ruled. now rewrite its_rule in ruled. }
  intros r_acts hearing.
  destruct (vouched_for ticket_relay relaying r_acts hearing)
    as (w & early%acts_early & near & same & _ & home & giving).
  unfold gives_ticket in giving. spell in giving. rewrite !eval_noted, home, same in giving.
  destruct (draws_mean ticket_counts (who w) (i := w)) as (_ & _ & [d (drawing & by_w & _ & cell & from & _)]);
    [lia..|].
  exists d. rewrite by_w. do 2 (split; [assumption|]). lia.
Qed.

Theorem tickets_apart {i j : nat} {t u : thread} :
  (i <= limit)%nat -> (j <= limit)%nat -> notes t i Told <> 0 -> notes u j Told <> 0 -> home_of t = home_of u ->
  (in_shared k C = true -> same_block t u = true) -> same_block t u <> true ->
  notes t i Told + least_step q <= notes u j Told \/ notes u j Told + least_step q <= notes t i Told.
Proof.
  intros i_early j_early (r & _ & r_acts & <- & r_hears & ->)%(told_means ticket_relay _ i_early)
    (s & _ & s_acts & <- & s_hears & ->)%(told_means ticket_relay _ j_early) same_home close apart.
  destruct (heard_ticket r_acts r_hears) as (d & d_puts & d_near & d_cell & d_from).
  destruct (heard_ticket s_acts s_hears) as (e & e_puts & e_near & e_cell & e_from).
  assert (same : same_cell C d e) by (split; [congruence|now intros ?%close]).
  pose proof (fun earlier => proj2 (draws_in_order ticket_counts d_puts e_puts same earlier)).
  pose proof (fun later => proj2 (draws_in_order ticket_counts e_puts d_puts (same_cell_sym same) later)).
  assert (d <> e) by (intros <-; eauto using same_block_trans, same_block_sym).
  unfold news. rewrite its_rule. spell. lia.
Qed.
End Tickets.

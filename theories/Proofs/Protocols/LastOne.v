(** * The thread that sees a counter run out
    Not trusted. It observes every draw, and so takes over what each drawer released. A relay passes
    that on to its block: in an execution without races, a plain read follows the write that it reads. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Handover Counters.
From Cuq Require Import Digits.
Import ListNotations.
Local Open Scope Z_scope.

Section LastOne.
Context {run : clean_run} {lawful : lawful_run} {q : quota} {barriers : nat} {told_by : option relay}.
Hypothesis its_rule : rule P = LastOne q barriers told_by.
Local Notation C := (cells_of P).

Lemma last_counts : counter_of P = Some (C, q).
Proof. unfold counter_of. now rewrite its_rule. Qed.

Lemma last_legal {i : nat} :
  acts i -> (true_at i (draws k C) -> true_at i (released_after barriers)) /\
            true_at i match told_by with Some r => keeps_relay k q r | None => one end.
Proof. intros (_ & _ & _ & ruled)%acts_legal. unfold keeps_rule in ruled. now rewrite its_rule in ruled. Qed.

Definition has_share (key cell : Z) (i : nat) (t : thread) (a : access) (u : thread) : Prop :=
  0 <= key < value_at L (keys q) [] /\ key < value_at L (supply q) [] /\
  contributes (drawer q) key cell (notes t i Draws = 0) barriers i t a u.

Theorem last_orders {key : Z} {i j : nat} {t u : thread} {a : access} {l : label} :
  (i <= limit)%nat -> (j <= limit)%nat -> occurs G j u l -> notes u j Stage = 2 ->
  has_share key (notes u j Taken) i t a u -> hb k L G i j.
Proof.
  intros i_early j_early happens stage (keyed & supplied & contributing).
  destruct (stage_acquired u j_early stage) as (r & f & holding & cell & earlier & acquiring & _).
  refine (leads_hb _ (acquired_before holding acquiring earlier happens)).
  destruct holding as (_ & r_acts & <- & taking & _).
  pose proof (takes_gets r_acts taking) as getting. destruct taking as (_ & _ & exhausted).
  rewrite its_rule in exhausted.
  spell in exhausted. rewrite eval_last_ticket in exhausted. fold (from_count q r) in exhausted.
  assert (exists d, is_draw C d /\ same_cell C d r /\ key_at q d = key /\ (d = r \/ observes k G d r))
    as (d & drawing & same & <- & observed).
  { destruct (Z.eq_dec (shown r Stores) 0) as [loads_only|storing].
    - destruct (whole_source C cells_kept getting) as [[w|] origin]; rewrite (count_read (q := q) origin) in exhausted.
      + pose proof origin as (_ & (_ & [putting|[low _]]%(draw_or_reset last_counts) & near & _) & _); [|lia].
        destruct (all_drew last_counts key putting) as (d & drawing & same & its_key & observed); [lia|assumption..|].
        exists d. split; [easy|]. split; [exact (same_cell_trans same near)|]. split; [easy|right].
        apply (reads_from_observes C cells_kept) in origin. destruct observed as [->|observed]; [easy|].
        exact (Relation_Operators.t_trans _ _ _ _ _ observed origin).
      + pose proof (quota_sane last_counts r_acts). unfold final_ticket in exhausted. nia.
    - apply (all_drew last_counts key (conj (conj (proj1 getting) storing) (proj2 getting))); [left|assumption..].
      destruct (operation_access C cells_kept (proj1 getting)) as (x & [_ signals] & _).
      rewrite (signals Stores) in exhausted.
      cbn [in_round place_signal access_signal] in exhausted. destruct (stored x); cbn [truth_of] in exhausted; lia. }
  refine (received _ (proj1 (proj1 drawing)) (proj1 getting) same observed acquiring).
  rewrite cell, <- (proj1 same) in contributing.
  destruct (draw_legal last_counts drawing) as (_ & named & _). pose proof drawing as [d_acts d_draws]%is_draw_iff.
  apply (contribution_sent contributing (proj1 (proj1 drawing)) named (proj1 (last_legal d_acts) d_draws) (proj2 same)).
  intros not_yet <- before.
  pose proof (draws_natural last_counts drawing). destruct (draws_mean last_counts (who d) i_early) as (_ & grown & _).
  specialize (grown d before drawing eq_refl). lia.
Qed.

(** ** The relay *)

Context {y : relay}.
Hypothesis relaying : told_by = Some y.

Lemma its_relay : relay_of P = Some y.
Proof. unfold relay_of. now rewrite its_rule. Qed.

Lemma told_means (t : thread) {i : nat} :
  (i <= limit)%nat -> notes t i Told <> 0 -> exists r, (r < i)%nat /\ acts r /\ who r = t /\ true_at r (hears y).
Proof.
  induction i as [|i IH]; intros early; [now intros []|]. specialize (IH ltac:(lia)).
  destruct (note_cases t early) as [(acting & <- & next)|[_ next]]; rewrite next; cbn [next_note];
    [rewrite its_relay; branch hearing deaf; [exists i; auto|rewrite eval_noted]|]; intros (r & earlier & rest)%IH;
      eauto.
Qed.

Let byte_at (r : nat) (d : Z) : location :=
  Location (relay_in y) (Some (block_x (who r), block_y (who r), block_z (who r))) (relay_at y + d).

Lemma relay_involved : involves P (relay_in y) = true.
Proof. unfold involves. now rewrite its_relay, Z.eqb_refl, orb_true_r. Qed.

Lemma relay_legal {i : nat} : acts i -> true_at i (keeps_relay k q y).
Proof. intros [_ allowed]%last_legal. now rewrite relaying in allowed. Qed.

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
  destruct (proj2 (relay_legal writing) telling) as [[placed sized] _]. spell in placed. spell in sized.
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

(** Event [w] is by the last drawer, who has acquired. *)
Lemma told_by_last {t : thread} {j : nat} {l : label} :
  (j <= limit)%nat -> occurs G j t l -> notes t j Told <> 0 ->
  ~ ~ exists w d, acts w /\ same_block (who w) t = true /\ hb k L G w j /\ notes (who w) w Stage = 2 /\
    notes (who w) w Taken = home_of t /\
                  is_draw C d /\ who d = who w /\ shown d Offset = home_of t /\ final_ticket q <= from_count q d.
Proof.
  intros early happens (r & earlier & r_acts & <- & hearing)%(told_means _ early) nobody.
  destruct (heard_from r_acts hearing) as (w & acting & telling & near & same_value & before). apply before.
  intros ordered. apply nobody.
  assert (announcing : true_at w (applied (announces y) [sensed Gave])).
  { destruct hearing as (_ & _ & _ & _ & heard%means_applied). apply means_applied. cbn [map]. now rewrite same_value. }
  destruct (proj2 (proj2 (relay_legal acting) telling) announcing)
    as [acquiring (d & drawing & _ & by_w & cell & last)%(means_drew_last last_counts acting)].
  assert (home : eval L (seen w) (relayed y) = home_of (who r)).
  { unfold relayed, by_block, home_of. rewrite eval_applied. now apply same_block_iff in near as (<- & <- & <-). }
  unfold has_acquired in acquiring. spell in acquiring. rewrite !eval_noted, home in acquiring. rewrite home in cell.
  exists w, d.
  pose proof (hb_trans ordered (acts_before r_acts happens earlier)). tauto.
Qed.

Theorem told_orders {key : Z} {i j : nat} {t u : thread} {a : access} {l : label} :
  (i <= limit)%nat -> (j <= limit)%nat -> occurs G j u l -> notes u j Told <> 0 -> has_share key (home_of u) i t a u ->
  ~ ~ hb k L G i j.
Proof.
  intros i_early j_early happens told (keyed & supplied & exposing & placed & reason) unordered.
  apply (told_by_last j_early happens told).
  intros (w & _ & (early & at_w & _) & near & ordered & stage & cell & _). refine (unordered (hb_trans _ ordered)).
  apply (last_orders (key := key) (t := t) (a := a) i_early (Nat.lt_le_incl _ _ early) at_w stage). rewrite cell.
  do 3 (split; [assumption|]). split; [|exact reason]. destruct in_shared; eauto using same_block_trans, same_block_sym.
Qed.

Theorem told_alike {i j : nat} {t u : thread} {l m : label} :
  (i <= limit)%nat -> (j <= limit)%nat -> occurs G i t l -> occurs G j u m -> notes t i Told <> 0 ->
  notes u j Told <> 0 ->
  home_of t = home_of u -> (in_shared k C = true -> same_block t u = true) -> same_block t u = true.
Proof.
  intros i_early j_early at_i at_j t_told u_told same_home close. apply not_false_is_true. intros apart.
  apply (told_by_last i_early at_i t_told). intros (v & d & _ & t_near & _ & _ & _ & d_puts & by_v & d_cell & d_last).
  apply (told_by_last j_early at_j u_told). intros (w & e & _ & u_near & _ & _ & _ & e_puts & by_w & e_cell & e_last).
  assert (same : same_cell C d e) by (split; [congruence|intros ?%close; congruence]).
  pose proof (fun earlier => proj2 (draws_in_order last_counts d_puts e_puts same earlier)).
  pose proof (fun later => proj2 (draws_in_order last_counts e_puts d_puts (same_cell_sym same) later)).
  assert (d = e) as <- by lia. rewrite <- by_v, by_w in t_near.
  rewrite (same_block_trans _ _ _ (same_block_sym _ _ t_near) u_near) in apart.
  discriminate.
Qed.
End LastOne.

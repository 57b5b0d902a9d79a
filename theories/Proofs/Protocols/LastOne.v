(** * The thread that sees a counter run out
    Not trusted. It observes every draw, and so takes over what each drawer released. A relay passes
    that on to its block. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Handover Relays.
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
            true_at i match told_by with Some r => keeps_relay k r (is_last q r) | None => one end.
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

Lemma last_relays (i : nat) : acts i -> true_at i (keeps_relay k y (is_last q y)).
Proof. intros [_ allowed]%last_legal. now rewrite relaying in allowed. Qed.

Local Notation home_of := (home_of (y := y)).

(** Event [w] is by the last drawer, who has acquired. *)
Lemma told_by_last {t : thread} {j : nat} {l : label} :
  (j <= limit)%nat -> occurs G j t l -> notes t j Told <> 0 ->
  ~ ~ exists w d, acts w /\ same_block (who w) t = true /\ hb k L G w j /\ notes (who w) w Stage = 2 /\
    notes (who w) w Taken = home_of t /\
                  is_draw C d /\ who d = who w /\ shown d Offset = home_of t /\ final_ticket q <= from_count q d.
Proof.
  intros early happens (r & earlier & r_acts & <- & hearing & _)%(told_means its_relay _ early) nobody.
  destruct (vouched_for its_relay last_relays r_acts hearing) as (w & acting & near & _ & before & home & vouching).
  apply before. intros ordered. apply nobody.
  destruct vouching as [acquiring (d & drawing & _ & by_w & cell & last)%(means_drew_last last_counts acting)].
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

(** * Protocols give what they guarantee
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Flags Locks LastOne Leaders.
From Cuq Require Import RingOrder.
Import ListNotations.
Local Open Scope Z_scope.

Section Protection.
Context {run : clean_run} {lawful : lawful_run}.
Local Notation C := (cells_of P).

Theorem guarantee_kept {i : nat} : acts i -> true_at i (guarantee k P).
Proof.
  intros acting. unfold guarantee.
  destruct (counter_of P) as [[tickets q]|] eqn:counts; [|now apply rings_guarantee_kept].
  assert (own : true_at i (Implies (draws k tickets) (AtMost (count_before q) (last_ticket q)))).
  { intros drawing. spell. rewrite eval_last_ticket. now apply (ticket_in_supply counts), is_draw_iff. }
  destruct (rule P) as [| | | | |other [y|]| |] eqn:its_rule; try exact own. split; [exact own|].
  rewrite (ticket_counts its_rule) in counts. injection counts as <- <-.
  intros (d & drawing & _ & _ & ticket)%(heard_ticket its_rule acting). spell. rewrite eval_last_ticket, <- ticket.
  exact (ticket_in_supply (ticket_counts its_rule) drawing).
Qed.

Hypothesis leader_first : leaders_acquire.

Lemma means_under_lock {i : nat} {t : thread} {a : access} :
  is_lock -> occurs G i t (Accesses a) -> (i <= limit)%nat -> means L (glimpsed i t a) (under_lock c P) ->
  exists p, in_section i p /\ shown p Offset = eval L (glimpsed i t a) (lock_held P) /\ same_block (who p) t = true /\
            (notes t i Stage = 2 -> who p = t).
Proof.
  intros locking happens early [guarding inside].
  destruct (means_or_not (L := L) (glimpsed i t a) acquired_some) as [stage|other].
  - destruct (own_section early (conj happens guarding) stage) as (p & section & <- & cell). exists p.
    split; [exact section|].
    split; [|auto using same_block_refl]. unfold lock_held.
    destruct (leader_of P); [rewrite (if_true _ _ _ _ stage)|]; exact cell.
  - pose proof (fun m v l strict => block_section (m := m) (v := v) (l := l) strict happens) as delegated.
    unfold lock_held, held_until in *.
    destruct (leader_of P) as [b|] eqn:its_leader; [|easy]. apply means_Or in inside as [|[told behind]]; [easy|].
    destruct (leader_acquired leader_first its_leader early happens told)
      as (strict & m & v & l & at_m & m_early & ordered & together & stage & cell).
    destruct (delegated m v l strict behind at_m m_early ordered together stage) as (p & section & <- & its_cell).
    exists p.
    rewrite (if_false _ _ _ _ other), eval_by_block. split; [exact section|]. split; [congruence|].
    split; [exact together|]. now intros ?%other.
Qed.

Section Pair.
Context {i j : nat} {t u : thread} {a b : access}.
Hypotheses (at_i : occurs G i t (Accesses a)) (at_j : occurs G j u (Accesses b)) (i_early : (i <= limit)%nat) (j_early :
    (j <= limit)%nat).
Local Notation both := (beside (glimpsed i t a) (glimpsed j u b)).

Lemma means_in_one_block : means L both in_one_block <-> same_block t u = true.
Proof. now rewrite same_block_iff. Qed.

Lemma means_same_copy (D : cells) : means L both (same_copy k D) -> in_shared k D = true -> same_block t u = true.
Proof. unfold same_copy. intros near shared. rewrite shared in near. now apply means_in_one_block. Qed.

Lemma means_handed_over {thread_terms : list term} {key cell not_yet : term} {barriers : nat} :
  means L both (handed_over k c P thread_terms key cell not_yet barriers) ->
  contributes thread_terms (eval L (glimpsed i t a) key) (eval L (glimpsed j u b) cell)
    (means L both not_yet) barriers i t a u.
Proof.
  intros (guarding%means_first & near & reason%means_Or). split; [easy|]. split.
  - destruct in_shared; [now apply means_in_one_block|]. spell in near. rewrite !eval_applied in near.
    cbn [map] in near.
    now rewrite eval_first, eval_second in near.
  - destruct reason as [[placed fresh]|behind]; [left|right].
    + spell in placed. rewrite !eval_applied in placed. cbn [map] in placed.
      now rewrite eval_first, eval_second in placed.
    + destruct (early_exit c); [now destruct behind|]. destruct barriers; [now destruct behind|].
      split; [reflexivity|exact behind].
Qed.

Lemma means_drew_for {q : quota} {barriers : nat} {cell : term} :
  means L both (drew_for k c P q barriers cell) ->
  has_share (q := q) (barriers := barriers) (eval L (glimpsed i t a) (key_of q)) (eval L (glimpsed j u b) cell) i t a u.
Proof.
  intros (keyed%means_first & supplied%means_first & contributing%means_handed_over). spell in keyed. spell in supplied.
  rewrite eval_applied in keyed, supplied. now do 2 (split; [assumption|]).
Qed.

Lemma eval_relayed (y : relay) (n : nat) (v : thread) (x : access) :
  eval L (glimpsed n v x) (relayed y) = home_of (y := y) v.
Proof. apply eval_applied. Qed.

(** [v] has acquired the cell at [m], and is in the block of the second access. *)
Lemma owed_orders {cell : term} {m : nat} {v : thread} {l : label} :
  means L both (owed_to k c P cell) -> occurs G m v l -> (m <= limit)%nat -> same_block v u = true ->
  notes v m Stage = 2 -> notes v m Taken = eval L (glimpsed j u b) cell -> hb k L G i m.
Proof.
  unfold owed_to. intros owed at_m early together stage its_cell.
  destruct (rule P) as [raised sender barriers| | | | | |q barriers told_by|] eqn:its_rule; try easy.
  - apply (flag_orders (t := t) (a := a) its_rule early at_m stage i_early), (contributes_nearby together).
    rewrite its_cell.
    apply means_handed_over in owed. spell in owed. now rewrite eval_first, eval_second in owed.
  - apply means_drew_for in owed as (keyed & supplied & contributing%(contributes_nearby together)).
    rewrite <- its_cell in contributing.
    exact (last_orders its_rule i_early early at_m stage (conj keyed (conj supplied contributing))).
Qed.

Lemma rule_orders : means L both (precedes_by_rule k c P) -> ~ ~ hb k L G i j.
Proof.
  intros [[stage owed]|[relayed|led]%means_Or]%means_Or.
  - intros []. exact (owed_orders owed at_j j_early (same_block_refl u) stage eq_refl).
  - unfold relay_of, owed_to in relayed.
    destruct (rule P) as [| | | | |q [y|]|q barriers [y|]|] eqn:its_rule; try (now destruct relayed).
    destruct relayed as [told share%means_drew_for]. rewrite eval_relayed in share.
    exact (told_orders its_rule eq_refl i_early j_early at_j told share).
  - destruct (leader_of P) as [leader_acquire|] eqn:its_leader; [|easy]. destruct led as [told%means_second owed].
    destruct (leader_acquired leader_first its_leader j_early at_j told)
      as (_ & m & v & l & at_m & early & ordered & together & stage & cell).
    intros []. refine (hb_trans (owed_orders owed at_m early together stage _) ordered). now rewrite eval_by_block.
Qed.

Lemma lock_separates : t <> u -> means L both (both_hold_lock k c P) -> hb k L G i j \/ hb k L G j i.
Proof.
  intros distinct holding. assert (locking : is_lock) by (unfold both_hold_lock, is_lock in *; now destruct (rule P)).
  assert (means L both (All [ of_first (under_lock c P); of_second (under_lock c P);
                              Equal (of_first (lock_held P)) (of_second (lock_held P));
                              same_copy k C;
                                Or (And (of_first acquired_some) (of_second acquired_some)) (Not in_one_block) ]))
    as (first%means_first & second%means_second & same & near & apart%means_Or).
  { unfold both_hold_lock in holding. destruct (rule P); exact holding || now destruct holding. }
  spell in same. rewrite eval_first, eval_second in same.
  destruct (means_under_lock locking at_i i_early first) as (p & in_p & p_cell & p_near & p_own).
  destruct (means_under_lock locking at_j j_early second) as (r & in_r & r_cell & r_near & r_own).
  assert (one_cell : same_cell C p r).
  { split; [congruence|]. intros together%(means_same_copy _ near). eauto using same_block_trans, same_block_sym. }
  destruct (lt_eq_lt_dec p r) as [[earlier| <-]|later]; [left|exfalso|right].
  - exact (sections_in_order locking in_p in_r one_cell earlier).
  - destruct apart as [[t_stage u_stage]|strangers]; [now rewrite <- (p_own t_stage), <- (r_own u_stage) in distinct|].
    apply strangers, means_in_one_block. eauto using same_block_trans, same_block_sym.
  - exact (sections_in_order locking in_r in_p (same_cell_sym one_cell) later).
Qed.

Lemma claim_separates : means L both (both_claimed k P) -> t = u.
Proof.
  unfold both_claimed. destruct (rule P) as [| |free| | | | |] eqn:its_rule; try easy.
  intros (t_stage & u_stage & same & near).
  refine (one_claimant _ its_rule i_early j_early t_stage u_stage same (means_same_copy _ near)). unfold is_lock.
  now rewrite its_rule.
Qed.

Lemma means_drew_earlier {tickets : cells} {q : quota} {d e : nat} :
  counter_of P = Some (tickets, q) -> last_draw tickets q t i d -> last_draw tickets q u j e -> same_cell tickets d e ->
  (d < e)%nat ->
  means L both (drew_earlier q).
Proof.
  intros counts (d_puts & _ & _ & _ & d_from & d_to & _) (e_puts & _ & _ & _ & e_from & _) same earlier.
  destruct (draws_in_order counts d_puts e_puts same earlier) as (_ & early & stepped & passed).
  rewrite <- d_from, <- d_to, <- e_from in *.
  split; [now apply means_first|]. split; [exact passed|]. apply means_first. spell. now rewrite eval_last_ticket.
Qed.

Lemma one_block_told : means L both (one_block_is_told k P).
Proof.
  unfold one_block_is_told, relay_of, heard_apart.
  destruct (rule P) as [| | | | |q [y|]|q barriers [y|]|] eqn:its_rule; try easy;
    intros (t_told & u_told & same & near); spell in same; rewrite eval_first, eval_second, !eval_relayed in same.
  - apply means_Or. destruct (means_or_not (L := L) both in_one_block) as [together|apart]; [now left|right].
    rewrite means_in_one_block in apart. apply means_Or.
    exact (tickets_apart its_rule i_early j_early t_told u_told same (means_same_copy _ near) apart).
  - apply means_in_one_block,
      (told_alike its_rule eq_refl i_early j_early at_i at_j t_told u_told same (means_same_copy _ near)).
Qed.
End Pair.

Theorem protection_sound {i j : nat} {t u : thread} {a b : access} :
  occurs G i t (Accesses a) -> occurs G j u (Accesses b) -> (i <= limit)%nat -> (j <= limit)%nat -> t <> u ->
  ~ hb k L G i j -> ~ hb k L G j i -> holds L (beside (glimpsed i t a) (glimpsed j u b)) (unprotected k c P).
Proof.
  intros at_i at_j i_early j_early distinct not_before not_after. apply means_holds.
  split; [|split; [|split; [|split; [|split]]]].
  - intros ordered. exact (rule_orders at_i at_j i_early j_early ordered not_before).
  - intros ordered%(proj1 (means_swapped _ _ _)). exact (rule_orders at_j at_i j_early i_early ordered not_after).
  - now intros []%(lock_separates at_i at_j i_early j_early distinct).
  - intros claimed. exact (distinct (claim_separates i_early j_early claimed)).
  - unfold tickets_differ. destruct (counter_of P) as [[tickets q]|] eqn:counts; [|easy].
    intros (t_drew & u_drew & same & near).
    destruct (proj2 (proj2 (draws_mean counts t i_early)) t_drew) as [d t_last],
      (proj2 (proj2 (draws_mean counts u j_early)) u_drew) as [e u_last].
    pose proof t_last as (_ & by_t & _ & t_cell & _). pose proof u_last as (_ & by_u & _ & u_cell & _).
    assert (one_cell : same_cell tickets d e).
    { split; [rewrite <- t_cell, <- u_cell; exact same|]. rewrite by_t, by_u. exact (means_same_copy _ near). }
    apply means_Or.
    destruct (lt_eq_lt_dec d e) as [[earlier|]|later]; [left|congruence|right; apply (proj2 (means_swapped _ _ _))].
    + exact (means_drew_earlier counts t_last u_last one_cell earlier).
    + exact (means_drew_earlier counts u_last t_last (same_cell_sym one_cell) later).
  - exact (one_block_told at_i at_j i_early j_early).
Qed.
End Protection.

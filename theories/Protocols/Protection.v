(** * Protocols give what they promise
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Locks LastOne.
Import ListNotations.
Local Open Scope Z_scope.

Section Protection.
Context {run : clean_run} {lawful : lawful_run}.
Local Notation C := (cells_of P).

Theorem promise_kept {i : nat} : acts i -> true_at i (promised k P).
Proof.
  intros acting. unfold promised. destruct (counter_of P) as [[tickets q]|] eqn:counts; [|easy]. intros drawing. spell.
  rewrite eval_last_ticket. now apply (ticket_in_supply counts), puts_draws.
Qed.

Section Pair.
Context {i j : nat} {t u : thread} {a b : access}.
Hypotheses (at_i : occurs G i t (Accesses a)) (at_j : occurs G j u (Accesses b)) (i_early : (i <= limit)%nat) (j_early : (j <= limit)%nat).
Local Notation both := (beside (glimpsed i t a) (glimpsed j u b)).

Lemma means_in_one_block : means L both in_one_block <-> same_block t u = true.
Proof. now rewrite same_block_iff. Qed.

Lemma means_same_copy (D : cells) : means L both (same_copy k D) -> in_shared k D = true -> same_block t u = true.
Proof. unfold same_copy. intros near shared. rewrite shared in near. now apply means_in_one_block. Qed.

Lemma means_handed_over {thread_terms : list term} {key cell not_yet : term} {barriers : nat} :
  means L both (handed_over k c P thread_terms key cell not_yet barriers) ->
  contributes thread_terms (eval L (glimpsed i t a) key) (eval L (glimpsed j u b) cell) (means L both not_yet) barriers i t a u.
Proof.
  intros (guarding%means_first & near & reason%means_Or). split; [easy|]. split.
  - destruct in_shared; [now apply means_in_one_block|]. spell in near. rewrite !eval_applied in near. cbn [map] in near.
    now rewrite eval_first, eval_second in near.
  - destruct reason as [[placed fresh]|behind]; [left|right].
    + spell in placed. rewrite !eval_applied in placed. cbn [map] in placed. now rewrite eval_first, eval_second in placed.
    + destruct (early_exit c); [now destruct behind|]. destruct barriers; [now destruct behind|]. split; [reflexivity|exact behind].
Qed.

Lemma means_drew_for {q : quota} {barriers : nat} {cell : term} :
  means L both (drew_for k c P q barriers cell) ->
  has_share (q := q) (barriers := barriers) (eval L (glimpsed i t a) (key_of q)) (eval L (glimpsed j u b) cell) i t a u.
Proof.
  intros (keyed%means_first & supplied%means_first & contributing%means_handed_over). spell in keyed. spell in supplied.
  rewrite eval_applied in keyed, supplied. now do 2 (split; [assumption|]).
Qed.

Lemma eval_relayed (y : relay) (n : nat) (v : thread) (x : access) : eval L (glimpsed n v x) (relayed y) = home_of (y := y) v.
Proof. apply eval_applied. Qed.

Lemma rule_orders : means L both (precedes_by_rule k c P) -> ~ ~ hb k L G i j.
Proof.
  unfold precedes_by_rule. destruct (rule P) as [raised sender barriers| | | | |q barriers told_by] eqn:its_rule; try easy.
  - intros [stage contributing%means_handed_over] []. exact (flag_orders its_rule i_early j_early at_j stage contributing).
  - intros [[stage share%means_drew_for]|relayed]%means_Or; [intros []; exact (last_orders its_rule i_early j_early at_j stage share)|].
    destruct told_by as [y|]; [|easy]. destruct relayed as [told share%means_drew_for]. rewrite eval_relayed in share.
    exact (told_orders its_rule eq_refl i_early j_early at_j told share).
Qed.

Lemma lock_separates : t <> u -> means L both (both_hold_lock k P) -> hb k L G i j \/ hb k L G j i.
Proof.
  intros distinct. pose proof (fun locking => lock_orders (a := a) (b := b) locking i_early j_early distinct) as ordered.
  unfold both_hold_lock, is_lock in *.
  destruct (rule P); try easy; intros ([t_stage t_guarded]%means_first & [u_stage u_guarded]%means_second & same & near);
    apply (ordered I (conj at_i t_guarded) (conj at_j u_guarded) t_stage u_stage same (means_same_copy _ near)).
Qed.

Lemma means_drew_earlier {tickets : cells} {q : quota} {d e : nat} :
  counter_of P = Some (tickets, q) -> last_draw tickets t i d -> last_draw tickets u j e -> same_cell tickets d e -> (d < e)%nat ->
  means L both (drew_earlier tickets q).
Proof.
  intros counts (d_puts & _ & _ & _ & d_from & d_to) (e_puts & _ & _ & _ & e_from & _) same earlier.
  destruct (draws_in_order counts d_puts e_puts same earlier) as (_ & early & stepped & passed). rewrite <- d_from, <- d_to, <- e_from in *.
  split; [now apply means_first|]. split; [exact passed|]. apply means_first. spell. now rewrite eval_last_ticket.
Qed.

Lemma one_block_told : means L both (one_block_is_told k P).
Proof.
  unfold one_block_is_told, relay_of. destruct (rule P) as [| | | | |q barriers [y|]] eqn:its_rule; try easy.
  intros (t_told & u_told & same & near). spell in same. rewrite eval_first, eval_second, !eval_relayed in same.
  apply means_in_one_block, (told_alike its_rule eq_refl i_early j_early at_i at_j t_told u_told same (means_same_copy _ near)).
Qed.
End Pair.

Theorem protection_sound {i j : nat} {t u : thread} {a b : access} :
  occurs G i t (Accesses a) -> occurs G j u (Accesses b) -> (i <= limit)%nat -> (j <= limit)%nat -> t <> u ->
  ~ hb k L G i j -> ~ hb k L G j i -> holds L (beside (glimpsed i t a) (glimpsed j u b)) (unprotected k c P).
Proof.
  intros at_i at_j i_early j_early distinct not_before not_after. apply means_holds. split; [|split; [|split; [|split]]].
  - intros ordered. exact (rule_orders at_i at_j i_early j_early ordered not_before).
  - intros ordered%(proj1 (means_swapped _ _ _)). exact (rule_orders at_j at_i j_early i_early ordered not_after).
  - now intros []%(lock_separates at_i at_j i_early j_early distinct).
  - unfold tickets_differ. destruct (counter_of P) as [[tickets q]|] eqn:counts; [|easy]. intros (t_drew & u_drew & same & near).
    destruct (proj2 (proj2 (draws_mean counts t i_early)) t_drew) as [d t_last], (proj2 (proj2 (draws_mean counts u j_early)) u_drew) as [e u_last].
    pose proof t_last as (_ & by_t & _ & t_cell & _). pose proof u_last as (_ & by_u & _ & u_cell & _).
    assert (one_cell : same_cell tickets d e).
    { split; [rewrite <- t_cell, <- u_cell; exact same|]. rewrite by_t, by_u. exact (means_same_copy _ near). }
    apply means_Or. destruct (lt_eq_lt_dec d e) as [[earlier|]|later]; [left|congruence|right; apply (proj2 (means_swapped _ _ _))].
    + exact (means_drew_earlier counts t_last u_last one_cell earlier).
    + exact (means_drew_earlier counts u_last t_last (same_cell_sym one_cell) later).
  - exact (one_block_told at_i at_j i_early j_early).
Qed.
End Protection.

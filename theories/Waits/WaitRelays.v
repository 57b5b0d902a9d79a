(** * What a leader tells its block through shared memory
    Not trusted. *)
From Coq Require Import ZArith List Bool  Lia.
From Cuq Require Export WaitMeaning.
Import ListNotations.
Local Open Scope Z_scope.

Section Relays.
Context {endless : fair_run} {case : waiter_case}.
Hypothesis relaying : forall i, relays_at (actor_at i) i.

Definition word_history (x : word) (user : thread) : cell_history :=
  history_of (word_in x) (word_at x) (size_of (word_type x)) user (first_in_word x).

Lemma word_hit (x : word) (user : thread) (i : nat) :
  hit (word_in x) (word_at x) (size_of (word_type x)) user i =
  at_word x i && (if is_shared k (word_in x) then same_block user (actor_at i) else true).
Proof.
  unfold hit, reaches_copy, at_word. destruct (if is_shared k _ then _ else _); now rewrite ?andb_true_r, ?andb_false_r.
Qed.

Lemma word_whole {x : word} {i : nat} (user : thread) :
  whole_at x i -> written_whole (word_in x) (word_at x) (size_of (word_type x)) user i.
Proof. intros whole [its_target%Z.eqb_eq near]%andb_prop storing low high. now rewrite word_hit, near, whole. Qed.

Lemma word_natural {x : word} {i : nat} (value : option Z) : at_word x i = true -> 0 <= unsigned (access_at i) value.
Proof.
  intros [[_ its_size%Z.eqb_eq]%andb_prop _]%andb_prop. destruct value; [|easy]. apply Z.mod_pos_bound.
  rewrite its_size.
  now destruct (word_type x).
Qed.

Lemma one_place {f : list term} {t u : thread} : stands f t -> stands f u -> same_block t u = true -> t = u.
Proof. intros (? & ? & ?) (? & ? & ?) (? & ? & ?)%same_block_iff. destruct t, u. cbn in *. congruence. Qed.

Lemma heard_was_sent {r : nat} :
  hears_at r = true ->
  exists s, (s < r)%nat /\ sends_at s = true /\ same_block (actor_at r) (actor_at s) = true /\
            value_got cell r = value_put cell s /\
            (actor_at s = actor_at r -> forall v, (s < v < r)%nat -> by_thread (actor_at r) sends_at v = false).
Proof.
  intros [[shared number]%andb_prop [placed loading]%andb_prop]%andb_prop.
  destruct (shared_source (word_in (relay w)) (word_at (relay w)) (size_of (word_type (relay w))) (actor_at r)
              (first_in_word (relay w))) with (r := r) as (s & earlier & putting & same & fresh);
    [now destruct (word_type (relay w))|intros i; apply word_whole, relaying|reflexivity|exact shared| |];
    cbn [gets puts history_of] in *; [now rewrite word_hit, shared, placed, same_block_refl|].
  rewrite word_hit, shared in putting. apply andb_prop in putting as [[at_relay near]%andb_prop storing].
  exists s. unfold sends_at. repeat split; auto using andb_true_intro.
  intros own v between. apply not_true_is_false. intros [mine sending]%by_thread_iff.
  apply (fresh v between); [|congruence..]. rewrite word_hit, shared, mine, same_block_refl, andb_true_r. exact sending.
Qed.

Section Tiles.
Hypothesis tiled : is_tiled w = true.

Lemma tile_was_drawn (i : nat) :
  forall t, relayed_by t i <> 0 ->
  exists d, takes_at d = true /\ same_block t (actor_at d) = true /\ relayed_by t i = value_got cell d + 1.
Proof.
  induction i as [i IH] using lt_wf_ind. intros t. unfold relayed_by.
  edestruct latest_cases as [[_ ->]|(j & earlier & [<- learning]%by_thread_iff & -> & _)]; [easy|]. intros _.
  unfold learns_at in learning. rewrite tiled in learning |- *. apply orb_prop in learning as [taking|hearing].
  { exists j. now rewrite same_block_refl. }
  destruct (heard_was_sent hearing) as (s & sooner & sending & near & -> & _). destruct (relaying s) as [_ sent].
  rewrite tiled in sent. destruct sent as (_ & sent & _). specialize (sent sending).
  pose proof (word_natural (stored (access_at s)) (proj1 (andb_prop _ _ sending)) : 0 <= value_put cell s).
  destruct (IH s ltac:(lia) (actor_at s) ltac:(lia)) as (d & taking & beside & same). exists d.
  split; [exact taking|]. split; [exact (same_block_trans _ _ _ near beside)|congruence].
Qed.

Lemma one_draw {d e : nat} :
  takes_at d = true -> takes_at e = true -> same_block (actor_at d) (actor_at e) = true -> ~ (d < e)%nat.
Proof.
  intros first second near earlier. destruct (relaying d) as [_ at_d], (relaying e) as [_ at_e].
  rewrite tiled in at_d, at_e. apply at_d in first as leads. apply at_e in second as (leads_too & unknown & _).
  clear at_d at_e.
  assert (learning : by_thread (actor_at e) learns_at d = true).
  { apply by_thread_iff. split; [exact (one_place (proj1 leads) leads_too near)|]. unfold learns_at.
    now rewrite tiled, first. }
  pose proof (Z.le_lt_trans _ _ _ (tally_natural _ d) (tally_counts _ learning earlier)) as some.
  revert unknown. unfold relayed_by. rewrite tiled.
  destruct (latest_cases (by_thread (actor_at e) learns_at) (fun i => value_got cell i + 1) e)
    as [[none _]|(j & _ & [_ other]%by_thread_iff & -> & _)]; [now rewrite none in some|].
  enough (natural : 0 <= value_got cell j) by (clear - natural; lia). unfold learns_at in other. rewrite tiled in other.
  apply orb_prop in other as [[placed _]%andb_prop|[_ [placed _]%andb_prop]%andb_prop]; exact (word_natural _ placed).
Qed.

Theorem knows_its_tile {t : thread} {i d : nat} :
  relayed_by t i <> 0 -> takes_at d = true -> same_block (actor_at d) t = true -> relayed_by t i = value_got cell d + 1.
Proof.
  intros (e & other & near & ->)%tile_was_drawn taking beside.
  pose proof (same_block_trans _ _ _ beside near) as together.
  pose proof (one_draw taking other together). pose proof (one_draw other taking (same_block_sym _ _ together)).
  now replace e with d by lia.
Qed.

Theorem earlier_tile {d : nat} {n : Z} :
  is_shared k (word_in (tile_counter w)) = false -> numeric (word_type (tile_counter w)) = true -> takes_at d = true ->
  first_in_word (tile_counter w) <= n < value_got cell d -> exists e, takes_at e = true /\ value_got cell e = n.
Proof.
  intros global number taking between. pose (H := word_history (tile_counter w) waiter_id).
  pose (top := 256 ^ size_of (word_type (tile_counter w))).
  assert (room : 0 < top) by (unfold top; now destruct (word_type (tile_counter w))).
  pose proof (Z.mod_pos_bound _ _ room : 0 <= first_in_word (tile_counter w) < top) as small.
  pose proof (fun i => proj2 (relaying i)) as each. rewrite tiled in each.
  assert (writing : forall i, puts H i = takes_at i).
  { intros i. cbn [H word_history history_of puts]. now rewrite word_hit, global, andb_true_r. }
  assert (counting : forall i, takes_at i = true ->
                               value_got cell i = (first_in_word (tile_counter w) + 1 * tally (steps H) i) mod top).
  { intros i putting. rewrite <- writing in putting.
    apply (counter_in_sequence H); [|now apply Z.mod_small| |exact putting].
    - apply history_coherent; [now destruct (word_type (tile_counter w))|intros j; apply word_whole, each|reflexivity].
    - intros j stepping%alters_puts. pose proof (andb_prop _ _ stepping) as [hitting _]. rewrite writing in stepping.
      apply each in stepping as (_ & _ & loading & adding).
      split; [exact (andb_true_intro (conj hitting loading))|exact adding]. }
  pose proof (tally_natural (steps H) d). rewrite (counting d taking) in between.
  pose proof (Z.mod_pos_bound (first_in_word (tile_counter w) + 1 * tally (steps H) d) top room).
  pose proof (Z.mod_le (first_in_word (tile_counter w) + 1 * tally (steps H) d) top ltac:(lia) room).
  destruct (tally_reaches (steps H) (n - first_in_word (tile_counter w)) (n :=
    d)) as (e & _ & other%alters_puts & place); [lia|].
  rewrite writing in other. exists e. split; [exact other|]. rewrite (counting e other), place, Z.mod_small; lia.
Qed.
End Tiles.

Theorem always_heard_right (r : nat) : heard_right (actor_at r) r.
Proof.
  intros hearing. destruct (heard_was_sent hearing) as (s & earlier & sending & near & -> & fresh).
  destruct (relaying s) as [_ sent]. destruct (is_tiled w) eqn:tiled.
  - intros known. destruct (tile_was_drawn tiled _ _ known) as (d & taking & beside%same_block_sym & ->).
    destruct sent as (_ & sent & _). specialize (sent sending). rewrite sent.
    pose proof (word_natural (stored (access_at s)) (proj1 (andb_prop _ _ sending)) : 0 <= value_put cell s).
    apply (knows_its_tile tiled); [lia|exact taking|exact (same_block_trans _ _ _ beside near)].
  - intros leads. pose proof (eq_sym (one_place leads (sent sending) near)) as own. unfold relayed_by, learns_at.
    rewrite tiled. change (fun i => sends_at i) with sends_at.
    rewrite (proj2 (idle_between _ _ earlier (fresh own))). cbn [latest]. now rewrite (proj2 (by_thread_iff _ _ _)).
Qed.
End Relays.

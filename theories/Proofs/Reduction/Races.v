(** * The first fault is not a race
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Vocabulary Reads ProtocolViews.
From Cuq Require Monitor Unsigned Protection RingViews.
Import ListNotations.

Section Races.
Context {run : clean_run} {covered : covered_run}.
Hypothesis links : links_below (S horizon).
Hypotheses (lawful : lawful_below k c o L G horizon) (leader_first : Forall (valid L) (leader_goals c o summaries)).
Hypothesis timely : Forall (valid L) (Timetable.timetable_goals k c o summaries).

(** Two accesses conflict, are not morally strong, and are in no order. *)
Record clashes (i : nat) (t : thread) (x : access) (j : nat) (u : thread) (y : access) : Prop := {
  clash_place : exists place, covers k t x place /\ covers k u y place;
  clash_writes : stored x <> None \/ stored y <> None;
  clash_weak : ~ morally_strong G i j;
  clash_threads : t <> u;
  clash_unordered : i <= horizon /\ j <= horizon /\ ~ hb k L G i j /\ ~ hb k L G j i }.

Lemma morally_strong_sym (i j : nat) : morally_strong G i j -> morally_strong G j i.
Proof.
  intros [(t & l & order & s & u & m & p & r & scoped) (t' & a & u' & b & at_i & at_j & same_offset & same_size)].
  split; [exists u, m, p, r, t, l, order, s; tauto|now exists u', b, t', a].
Qed.

Lemma clashes_sym {i j : nat} {t u : thread} {x y : access} : clashes i t x j u y -> clashes j u y i t x.
Proof.
  intros [(place & in_x & in_y) writing weak distinct unordered]. split; eauto using morally_strong_sym; tauto.
Qed.

Lemma despite_protocols_holds {E : valuation} {a b : summary} {p q : Z} {i j : nat} {t u : thread} {x y : access}
    {at_x at_y clashing : term} :
  shows E a p i t (Accesses x) -> shows E b q j u (Accesses y) -> clashes i t x j u y ->
  target x = target y -> offset x = eval L E at_x -> offset y = eval L E at_y ->
  holds L E clashing -> holds L E (despite_protocols k c o a b (target y) at_x at_y clashing).
Proof.
  intros shown_a shown_b
    [_ _ _ distinct (i_early & j_early & not_before & not_after)] same_target offset_x offset_y clashed.
  unfold despite_protocols. pose proof (fun number P => proj1 (Unsigned.in_numbered (protocols o) number P)) as listed.
  induction (numbered (protocols o)) as [|[number P] others IH]; [exact clashed|]. cbn [fold_right].
  specialize (IH (fun n Q later => listed n Q (or_intror later))).
  destruct instantiate as [condition|] eqn:known; [|exact IH].
  apply holds_And. split; [exact IH|]. specialize (listed _ _ (in_eq _ _)).
  unfold holds. erewrite (Unsigned.eval_instantiate is_allowed _ _ _ _ _ _ known). Unshelve.
  - exact (Protection.protection_sound (lawful := watched lawful listed) (leaders_hold lawful listed leader_first)
             (shown_event shown_a) (shown_event shown_b) i_early j_early distinct not_before not_after).
  - intros [var|var|]; cbn [Sensing.beside];
      [now apply (protocol_view_right lawful listed shown_b)|rewrite <- same_target;
        now apply (protocol_view_right lawful listed shown_a)..].
Qed.

Lemma clash_holds {E : valuation} {a b : summary} {i j : nat} {t u : thread} {x y : access} :
  shows E a (lane L u) i t (Accesses x) -> shows E b (lane L t) j u (Accesses y) -> clashes i t x j u y ->
  (same_block t u = false -> is_global k a = true) /\
  exists clashing, clash k c o (same_block t u) a b = Some clashing /\ holds L E clashing.
Proof.
  intros shown_a shown_b racing. pose proof racing as [(place & in_x & in_y) writing weak _ _].
  destruct (covers_overlap in_x in_y) as (same_target & overlap & shared_in_block).
  pose proof (shown_deed shown_a) as does_a. pose proof (shown_deed shown_b) as does_b. unfold clash, is_global.
  destruct (deed_of a) as [? at_x ? ? ? writes_x ?| |]; try easy.
  destruct (deed_of b) as [? at_y ? ? ? writes_y ?| |]; try easy.
  destruct does_a as (<- & offset_x & <- & <- & _ & stores_x & _),
    does_b as (<- & offset_y & <- & <- & _ & stores_y & _).
  split; [destruct is_shared; [now rewrite shared_in_block|easy]|].
  rewrite same_target, Z.eqb_refl, (proj2 (orb_true_iff writes_x writes_y)) by tauto. eexists. split; [reflexivity|].
  apply (RingViews.despite_rings_holds lawful timely shown_a shown_b (clash_unordered _ _ _ _ _ _ racing) same_target
           offset_x offset_y).
  apply (despite_protocols_holds shown_a shown_b racing same_target offset_x offset_y).
  assert (overlaps : holds L E (overlapping at_x (size x) at_y (size y))) by (apply holds_overlapping; lia).
  destruct (mode_of x) as [|order_x s] eqn:mode_x; [easy|]. destruct (mode_of y) as [|order_y r] eqn:mode_y; [easy|].
  cbn [atomic_scope]. destruct (_ && _) eqn:strong; [|easy]. apply andb_prop in strong as [same_size%Z.eqb_eq scoped].
  rewrite holds_And, holds_Not, holds_Equal. split; [exact overlaps|]. intros same_offset. apply weak.
  apply shown_event in shown_a, shown_b. split; [|exists t, x, u, y; repeat split; congruence].
  exists t, (Accesses x), order_x, s, u, (Accesses y), order_y, r. do 4 (split; [assumption|]).
  pose proof (same_block_sym t u) as back.
  destruct s, r, (same_block t u) eqn:in_block; try discriminate; cbn [reaches]; auto.
Qed.

Lemma stranger_race_faced {i j : nat} {t u : thread} {x y : access} :
  face (stranger_race k c o) i t (Accesses x) j u (Accesses y) -> same_block t u = false -> ~ clashes i t x j u y.
Proof.
  intros (E & a & b & shown_a & shown_b & proved) apart
    (global & clashing & found & clashed)%(clash_holds shown_a shown_b).
  rewrite apart in found. unfold stranger_race in proved. rewrite (global apart), found in proved.
  apply (strangers_cannot shown_a shown_b _ (Forall_inv proved) apart). auto.
Qed.

Lemma neighbour_race_faced {i j : nat} {t u : thread} {x y : access} :
  face (neighbour_race k c o) i t (Accesses x) j u (Accesses y) -> same_block t u = true -> i <= horizon ->
  j <= horizon ->
  met (ticks OfBlock) t u i = met (ticks OfBlock) u t j ->
  (early_exit c = false -> met (ticks OfWarp) t u i = met (ticks OfWarp) u t j) -> ~ clashes i t x j u y.
Proof.
  intros (E & a & b & shown_a & shown_b & proved) in_block i_early j_early same_round same_syncs racing.
  destruct (clash_holds shown_a shown_b racing) as (_ & clashing & found & clashed).
  rewrite in_block in found. unfold neighbour_race in proved. rewrite found in proved.
  apply (neighbours_cannot shown_a shown_b in_block links (Forall_inv proved)); try lia. repeat apply Forall_cons; auto.
  - now apply (holds_same_count shown_a shown_b in_block).
  - apply (holds_distinct_threads shown_a shown_b in_block), racing.
  - unfold warp_unordered. destruct (early_exit c); [apply holds_one|]. apply holds_Implies.
    rewrite (holds_same_warp shown_a shown_b). intros near.
    destruct (tracks_both OfWarp in_block (fun _ => near)) as [track_t track_u].
    apply (holds_agree shown_a shown_b). now rewrite (ghost_syncs o i track_t), (ghost_syncs o j track_u), same_syncs.
Qed.

Hypothesis proved : Forall (valid L) (race_goals k c o summaries).

Lemma no_race_after_exit {i j e : nat} {t u : thread} {x y : access} :
  early_exit c = true -> occurs G i t (Accesses x) -> occurs G j u (Accesses y) -> occurs G e t Returns ->
  same_block t u = true -> i <= horizon -> j <= horizon -> e <= horizon ->
  met (ticks OfBlock) t u i < met (ticks OfBlock) u t j -> met (ticks OfBlock) t u e = met (ticks OfBlock) t u i ->
  ~ clashes i t x j u y.
Proof.
  intros lenient at_i at_j returns in_block i_early j_early e_early behind last_round racing.
  destruct (take_sample 0 0 u at_i I i_early) as (a & first & a_sampled), (take_sample 0 0 t at_j I j_early)
    as (b & second & b_sampled),
           (take_sample 0 0 u returns I e_early) as (z & third & z_sampled).
  pose proof (first_shows a_sampled second third) as shown_a.
  pose proof (neighbour_shows b_sampled a_sampled third in_block) as shown_b.
  pose proof (later_shows z_sampled a_sampled second eq_refl) as shown_z.
  destruct (clash_holds shown_a shown_b racing) as (_ & clashing & found & clashed). rewrite in_block in found.
  apply Forall_app in proved as [_ [_ after_exit]%Forall_app]. rewrite lenient in after_exit.
  pose proof (Forall_flat_map_in (Forall_flat_map_in after_exit (in_copies a_sampled _)) (in_copies b_sampled _))
    as at_ends.
  unfold race_after_exit in at_ends. rewrite found, Forall_map, Forall_forall in at_ends.
  assert (ends : is_end (renamed later_copy z) = true).
  { apply shown_deed in shown_z. unfold is_end. now destruct (deed_of (renamed later_copy z)). }
  specialize (at_ends _ (proj2 (filter_In _ _ _) (conj (in_copies z_sampled _) ends))).
  apply (never_all shown_a shown_b _ _ _ at_ends (shown_path shown_z)).
  { intros _. apply (links _ _ _ _ _ _ _ _ _ shown_a shown_b in_block); lia. }
  destruct (tracks_both OfBlock in_block ltac:(easy)) as [track_t track_u]. cbn [ticks] in *.
  repeat apply Forall_cons; auto.
  - apply (holds_fewer shown_a shown_b). rewrite (ghost_count o i track_t), (ghost_count o j track_u). lia.
  - apply (holds_agree shown_a shown_z). now rewrite !(ghost_count o _ track_t), last_round.
  - apply (holds_distinct_threads shown_a shown_b in_block), racing.
Qed.

Lemma race_clashes {i j : nat} :
  races k L G i j -> j <= horizon ->
  exists t x u y, occurs G i t (Accesses x) /\ occurs G j u (Accesses y) /\ clashes i t x j u y.
Proof.
  intros (earlier & (place & (t & x & at_i & in_x) & (u & y & at_j & in_y) & writing) & weak & unordered) early.
  assert (storing : forall w v z, occurs G w v (Accesses z) -> is_write k G w place -> stored z <> None).
  { intros w v z at_w (got & v' & z' & value & again & _ & puts & _). destruct (occurs_unique at_w again) as [_ [= ->]].
    congruence. }
  exists t, x, u, y. repeat split; eauto; [destruct writing; eauto| |lia|intros ?%Tracking.hb_forward; lia].
  intros <-. exact (unordered (hb_po at_i at_j earlier)).
Qed.

Theorem no_race (i : nat) : ~ races k L G i horizon.
Proof.
  intros racing. destruct (race_clashes racing (le_n _)) as (t & x & u & y & at_i & at_j & clashing).
  destruct racing as (earlier & _ & _ & unordered). pose proof (clashes_sym clashing) as mirrored.
  pose proof proved as [near [far _]%Forall_app]%Forall_app. destruct (same_block t u) eqn:in_block.
  2: { destruct (triangle_faced (stranger_race k c o) at_i at_j I I ltac:(lia) (le_n _)) as [faced|faced];
       [unfold copy_for; now rewrite in_block|..].
       - now apply (stranger_race_faced faced).
       - apply (stranger_race_faced faced); [|easy]. apply not_true_is_false. intros back%same_block_sym. congruence. }
  assert (same_clock : forall v, v = OfBlock \/ early_exit c = false ->
           met (ticks v) t u i = met (ticks v) u t horizon).
  { intros v applies.
    destruct (lt_eq_lt_dec (met (ticks v) t u i) (met (ticks v) u t horizon)) as [[behind|equal]|ahead];
      [exfalso|easy|].
    - destruct (behind_happens_before _ (ticks_order v) at_i I at_j (le_n _) behind)
        as [_ [ordered|(lenient & e & returns & last)]]; [easy|].
      destruct applies as [->|strict]; [|congruence]. apply (no_race_after_exit lenient at_i at_j returns); auto; lia.
    - apply (behind_happens_before _ (ticks_order v) at_j I at_i) in ahead as [later _]; lia. }
  destruct (triangle_faced (neighbour_race k c o) at_i at_j I I ltac:(lia) (le_n _)) as [faced|faced];
    [unfold copy_for; now rewrite in_block|..].
  - apply (neighbour_race_faced faced); auto. lia.
  - apply (neighbour_race_faced faced); auto using same_block_sym, eq_sym. lia.
Qed.
End Races.

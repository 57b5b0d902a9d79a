(** * The first fault is not a stall
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Waiting Agreement Stalls.
Import ListNotations.

Lemma lower_bound {A : Type} (size : A -> Z) (xs : list A) : exists least, forall x, In x xs -> (least <= size x)%Z.
Proof.
  induction xs as [|x xs [least IH]]; [now exists 0%Z|]. exists (Z.min least (size x)). intros y [<-|later%IH]; lia.
Qed.

Section NoStall.
Context {run : clean_run} {covered : covered_run}.
Hypothesis links : links_below (S horizon).

Lemma masks_descend {t u : thread} {m r : meeting} {x y : Z} :
  Forall (valid L) (ring_goals c o summaries) -> waits_at t horizon m -> waits_at u horizon r ->
  concerns t u m = true -> concerns u t r = false -> common t u horizon = common u t horizon ->
  group_of m = Lanes x -> group_of r = Lanes y -> y <> Z.ones 32 /\ (x <> Z.ones 32 -> (y < x)%Z).
Proof.
  intros proved (_ & i & value & i_early & at_i & past_t & _) (_ & j & other & j_early & at_j & past_u & _)
    invited left_out in_step of_x of_y.
  pose proof (concerns_back at_i invited) as own. unfold concerns in *. rewrite of_x, of_y in *.
  apply member_iff in invited as (in_block & in_warp & has_u). apply member_iff in own as (_ & _ & has_t).
  unfold member in left_out. rewrite (same_block_sym _ _ in_block), in_warp, Z.eqb_refl in left_out.
  cbn [andb] in left_out. assert (partial : y <> Z.ones 32).
  { intros ->. now rewrite Z.ones_spec_low in left_out by apply lane_range. }
  split; [exact partial|]. intros also_partial.
  destruct (Z.lt_total y x) as [less|[->|more]]; [easy|congruence|exfalso].
  destruct (square_faced (ascent c o) at_i at_j I I ltac:(lia) ltac:(lia)) as (E & a & b & shown_a & shown_b & goal).
  { unfold copy_for. now rewrite in_block. }
  assert (masked : forall s p e v n given z, shows E s p e v (Arrives n given) -> group_of n = Lanes z ->
            z <> Z.ones 32 -> exists lanes, mask_of s = Some lanes /\ eval L E lanes = z /\
                                            names_every_lane lanes = false).
  { intros s p e v n given z does%shown_deed of_z not_all. unfold mask_of.
    destruct (deed_of s) as [|? ? mask ?|]; try easy.
    destruct does as [-> _]. destruct mask as [lanes|]; [|easy]. injection of_z as <-. exists lanes. repeat split.
    apply not_true_iff_false. now intros ->%term_eqb_eq. }
  destruct (masked _ _ _ _ _ _ _ shown_a of_x also_partial) as (mine & mask_a & is_x & some_a).
  destruct (masked _ _ _ _ _ _ _ shown_b of_y partial) as (yours & mask_b & is_y & some_b).
  unfold ascent in goal. rewrite mask_a, mask_b, some_a, some_b in goal.
  apply (neighbours_cannot shown_a shown_b in_block links (Forall_inv goal)); try lia.
  assert (counts : forall v, holds L E (agree (Count v) a b)).
  { intros v. apply (holds_same_count shown_a shown_b in_block); [easy|]. unfold met, common in *.
    now rewrite past_t, past_u, in_step. }
  repeat apply Forall_cons; auto.
  - apply holds_Less. lia.
  - apply (holds_invites shown_a shown_b). unfold expects, concerns. rewrite of_x. now apply member_iff.
  - apply holds_Not. unfold invites. rewrite mask_b. unfold holds. cbn [Bit Mod Div Pow2 eval compute].
    rewrite (lane_shown shown_a), is_y, bit_testbit by apply lane_range. congruence.
  - now apply (holds_same_warp shown_a shown_b).
Qed.

Theorem no_ring : Forall (valid L) (ring_goals c o summaries) -> ~ deadlocked k c L G horizon.
Proof.
  intros proved ([|first rest] & inhabited & closed); [easy|]. set (stuck := first :: rest) in *.
  assert (holding : forall t, In t stuck ->
            exists m source u, waiting k c L G horizon t = Some (m, source) /\ In u stuck /\ held horizon t m u).
  { intros t (u & listed & m & source & at_t & invited & behind)%closed. exists m, source, u.
    destruct (closed u listed) as (_ & _ & r & from & waits%waiting_waits_at & _).
    split; [exact at_t|]. split; [exact listed|]. split; [exact (waiting_waits_at at_t)|]. split; [exact invited|].
    split; [exact (waits_launched waits)|]. split; [exact (waits_active waits (le_n _))|exact behind]. }
  set (mask_at t := match waiting k c L G horizon t with Some (Meeting _ _ (Lanes x), _) => Some x | _ => None end).
  assert (next : forall t, In t stuck -> exists u y, In u stuck /\ mask_at u = Some y /\
                   forall x, mask_at t = Some x -> y <> Z.ones 32 /\ (x <> Z.ones 32 -> (y < x)%Z)).
  { intros t (m & source & u & at_t & listed & held_t)%holding.
    destruct (holding u listed) as (r & from & v & at_u & _ & held_u).
    destruct (held_apart held_t held_u) as [left_out in_step], held_t as (waits_t & invited & _), held_u as [waits_u _].
    pose proof (fun x y => @masks_descend t u m r x y proved waits_t waits_u invited left_out in_step) as descend.
    exists u. unfold mask_at. rewrite at_t, at_u. destruct r as [name kind [|y]].
    { unfold concerns, member in left_out. now rewrite (same_block_sym _ _ (concerns_block invited)) in left_out. }
    exists y. split; [exact listed|]. split; [reflexivity|]. destruct m as [? ? [|x]]; [easy|]. intros ? [= <-].
    now apply descend. }
  destruct (lower_bound (fun t => match mask_at t with Some x => x | None => 0%Z end) stuck) as [least bounded].
  destruct (next first (in_eq _ _)) as (second & z & (t & x & listed & at_t & onward)%next & at_second & _).
  apply onward, proj1 in at_second as partial. clear onward at_second. revert t listed at_t partial.
  induction x as [x IH] using (well_founded_induction (Z.lt_wf least)). intros t listed at_t partial.
  destruct (next t listed) as (u & y & also & at_u & onward). destruct (onward x at_t) as [still less].
  specialize (bounded u also). cbn beta in bounded. rewrite at_u in bounded. apply (IH y) with (t := u); auto.
Qed.

Theorem in_turn :
  Forall (valid L) (agreement_goals k c o summaries) -> iterations_published k o = true ->
  ~ out_of_turn k c L G horizon.
Proof.
  intros agreed numbered (t & u & m & here & there & invites_u & no_shuffle & differ & at_t & at_u & same_count).
  pose proof (waiting_waits_at at_t) as waits_t. pose proof (waiting_waits_at at_u) as waits_u.
  change (concerns t u m = true) in invites_u. pose proof (waits_back waits_t invites_u) as invites_t.
  rewrite (arrivals_attended _ invites_u), (arrivals_attended _ invites_t), (attended_waiting u waits_t),
    (attended_waiting t waits_u), invites_u, invites_t, !how_many_app in same_count.
  destruct waits_t as (_ & i & value & i_early & at_i & past_t & values_t).
  destruct waits_u as (_ & j & other & j_early & at_j & past_u & values_u).
  destruct (same_meeting (in_group (group_of m)) at_i at_j) as [_ in_step]; auto using in_own_group.
  { unfold met, common in *. rewrite past_t, past_u. lia. }
  pose proof (arrivals_publish_alike agreed _ links (le_n _) at_i at_j ltac:(lia) ltac:(lia) invites_u in_step)
    as alike.
  unfold published, published_in in alike. rewrite values_t, values_u in alike.
  assert (in_kernel : forall v turn, waiting k c L G horizon v = Some (m, turn) ->
            exists own, In (name_of m, own) (iterations k) /\ turn = value_in L v (values (state_at v horizon)) own).
  { intros v turn (x & mask & vote & own & listed & ->)%waiting_code. exists own. split; [|reflexivity].
    apply in_flat_map. eexists. split; [exact listed|]. destruct no_shuffle, (kind_of m); now auto using in_eq. }
  destruct (in_kernel _ _ at_t) as (mine & in_t & ->), (in_kernel _ _ at_u) as (yours & in_u & ->).
  unfold iterations_published in numbered. rewrite forallb_forall in numbered.
  pose proof (numbered _ in_t) as first_t. pose proof (numbered _ in_u) as first_u. cbn beta iota in first_t, first_u.
  apply differ. destruct existsb eqn:counted in first_t, first_u.
  - rewrite orb_false_r in first_t, first_u. apply term_eqb_eq in first_t, first_u. subst mine yours.
    destruct (published_at o (name_of m)); [reflexivity|now injection alike].
  - assert (unnumbered : forall iteration, In (name_of m, iteration) (iterations k) -> iteration = zero).
    { intros iteration listed. apply term_eqb_eq, not_false_iff_true. intros other_term.
      apply not_true_iff_false in counted. apply counted, existsb_exists. exists (name_of m, iteration).
      rewrite filter_In. cbn [fst snd]. now rewrite other_term, Pos.eqb_refl. }
    now rewrite (unnumbered _ in_t), (unnumbered _ in_u).
Qed.
End NoStall.

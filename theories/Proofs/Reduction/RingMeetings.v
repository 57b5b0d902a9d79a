(** * Rings and meetings
    Not trusted. What follows if a ring's announcements and deadlines are kept. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export ProtocolViews Timetable RingOrder.
Import ListNotations.

Section RingMeetings.
Context {run : clean_run} {covered : covered_run}.
Hypothesis is_legal : lawful_below k c o L G horizon.
Hypothesis timely : Forall (valid L) (timetable_goals k c o summaries).
Context {position : nat} {Q : protocol} (found : nth_error (protocols o) position = Some Q).
Let setting : lawful_run := watched is_legal found.
Local Existing Instance setting.

Lemma timetable_kept {allocation at_byte p : Z} {s : summary} {env : valuation} {i : nat} {t : thread} {l : label} :
  sample allocation at_byte s env p i t l -> Forall (valid L) (timetable k c o (renamed first_copy s) (position, Q)).
Proof.
  intros sampled. apply Unsigned.in_numbered in found as listed.
  exact (Forall_flat_map_in (Forall_flat_map_in timely listed) (in_copies sampled _)).
Qed.

Lemma arrival_orders {E : valuation} {s : summary} {p value : Z} {i : nat} {t : thread} {m : meeting} {l : level} :
  shows E s p i t (Arrives m value) -> ticks l m = true -> orders_at l s = true.
Proof.
  intros does%shown_deed. unfold orders_at. destruct (deed_of s) as [|name kind mask terms|]; try easy.
  destruct does as [-> _]. now destruct l, mask, kind.
Qed.

(** ** Counting meetings *)

Definition is_counted (l : level) : Prop := l = OfWarp -> uses_warps Q = true.
Definition meet_at (l : level) (t u : thread) : Prop := same_block t u = true /\ (l = OfWarp -> warp L t = warp L u).
Definition ticked (l : level) (t : thread) (i : nat) : nat := met (ticks l) t t i.

Lemma meet_at_sym {l : level} {t u : thread} : meet_at l t u -> meet_at l u t.
Proof. intros [together in_warp]. split; auto using same_block_sym, eq_sym. Qed.

Lemma full_mask {i : nat} {t : thread} {m : meeting} {value : Z} :
  uses_warps Q = true -> occurs G i t (Arrives m value) -> i <= horizon -> ticks OfWarp m = true ->
  group_of m = Lanes (Z.ones 32).
Proof.
  intros counted arrives early ticking. destruct (take_sample 0 0 t arrives I early) as (s & env & sampled).
  pose proof (first_shows sampled env env) as shown. apply timetable_kept, Forall_app in sampled as [proved _].
  rewrite counted, (arrival_orders shown ticking) in proved. pose proof (shown_deed shown) as does.
  unfold mask_of in proved. destruct (deed_of _) as [|name kind [lanes|] terms|]; try easy; destruct does
    as [-> _]; [|easy].
  cbn [group_of]. f_equal. apply Z.eq_dne. intros other. apply (never_unlinked shown shown _ (Forall_inv proved)).
  constructor; [now rewrite holds_Not, holds_Equal|constructor].
Qed.

Lemma everyone_meets {l : level} {j : nat} {t u : thread} {m : meeting} {source answer : Z} :
  is_counted l -> meet_at l t u -> occurs G j t (Leaves m source answer) -> j <= horizon -> ticks l m = true ->
  concerns t u m = true.
Proof.
  intros counted [together in_warp] (i & value & earlier & arrives & _)%arrival_of early ticking. apply member_iff.
  split; [exact together|]. destruct l; [now destruct m as [? ? []]|].
  rewrite (full_mask (counted eq_refl) arrives ltac:(lia) ticking). split; [auto|]. apply Z.ones_spec_low, lane_range.
Qed.

Lemma met_ticked {l : level} {t u : thread} {i : nat} :
  is_counted l -> meet_at l t u -> i <= horizon -> met (ticks l) t u i = ticked l t i.
Proof.
  intros counted together. unfold ticked. induction i as [|i IH]; intros early; [reflexivity|].
  destruct (past_cases t i) as [(reply & what & happens)|idle]; [|rewrite !(met_idle _ _ _ idle); apply IH; lia].
  apply (ex_intro (fun reply => _ = Some (Event t reply what))) in happens.
  rewrite !(met_event _ _ _ happens), IH by lia. f_equal. destruct what; try reflexivity.
  destruct (ticks l m) eqn:ticking; [|now rewrite !andb_false_r].
  rewrite !(fun u close => everyone_meets (u := u) counted close happens)
    by (easy || lia || now split; [apply same_block_refl|]).
  reflexivity.
Qed.

Lemma ghost_ticked (t u : thread) {i : nat} :
  uses_warps Q = true -> i <= horizon -> ghost o (lane L u) t i WarpSyncs = Z.of_nat (ticked OfWarp t i).
Proof.
  intros counted early.
  pose (v := Thread (thread_x t + (lane L u - lane L t)) (thread_y t) (thread_z t) (block_x t) (block_y t) (block_z t)).
  assert (its_rank : rank L v = (lane L u + warp L t * 32)%Z).
  { pose proof (Z.div_mod (rank L t) 32). unfold warp. unfold lane in v. unfold rank at 1.
    cbn [v thread_x thread_y thread_z].
    unfold lane, rank in *. lia. }
  pose proof (lane_range L u) as low. assert (together : same_block t v = true) by now apply same_block_iff.
  assert (in_warp : warp L t = warp L v) by (unfold warp at 2; now rewrite its_rank, Z.div_add, Z.div_small).
  rewrite (ghost_syncs o (u := v)), met_ticked; try easy. split; [exact together|]. intros _. split; [|exact in_warp].
  unfold lane at 2. now rewrite its_rank, Z.mod_add, Z.mod_small.
Qed.

Lemma joined {l : level} {t u : thread} {j n : nat} {what : label} :
  early_exit c = false -> is_counted l -> meet_at l t u -> launched L u -> occurs G j t what -> j <= horizon ->
  n < ticked l t j ->
  exists i m value, occurs G i u (Arrives m value) /\ ticks l m = true /\ ticked l u i = n /\ hb k L G i j.
Proof.
  intros strict counted together exists_u happens early. rewrite <- (met_ticked counted together early).
  intros (d & m & source & answer & earlier & leaves & invited & ticking & its_number)%met_reached.
  destruct (partner (ticks l) leaves ltac:(lia) exists_u invited ticking) as [[i joining]|[]]; [|congruence].
  pose proof joining as (sooner & [value arrives] & _ & _ & in_step). exists i, m, value. do 2 (split; [assumption|]).
  split.
  - rewrite <- (met_ticked counted (meet_at_sym together)) by lia. unfold met in *. now rewrite in_step.
  - exact (hb_trans (joins_hb leaves joining (ticks_order _ _ ticking)) (hb_po leaves happens earlier)).
Qed.

(** ** Summaries *)

Definition standing (i : nat) (t : thread) (allocation at_byte : Z) : valuation :=
  sight t (barriers_left t i)
    (place_signal Q (fun n => n) allocation at_byte
       (fun s => match s with Syncs => Z.of_nat (ticked OfWarp t i) | _ => 0%Z end))
    (notes t i).

Lemma standing_notes (i : nat) (t : thread) (allocation at_byte : Z) : has_notes (standing i t allocation at_byte) t i.
Proof. intros ring which. apply eval_arranged_note. Qed.

Lemma standing_placed (i : nat) (t : thread) (allocation at_byte : Z) : is_placed (standing i t allocation at_byte) t.
Proof. reflexivity. Qed.

Lemma barriers_ticked (t : thread) (i : nat) : barriers_left t i = Z.of_nat (ticked OfBlock t i).
Proof. exact (ghost_count o i (tracks_block 0 (same_block_refl t))). Qed.

Lemma eval_meetings_left (l : level) (i : nat) (t : thread) (allocation at_byte : Z) :
  eval L (standing i t allocation at_byte) (meetings_left l) = Z.of_nat (ticked l t i).
Proof. destruct l; [apply barriers_ticked|reflexivity]. Qed.

Lemma ring_view_right {E : valuation} {s : summary} {i : nat} {t u : thread} {l :
  label} (allocation : Z) (at_byte : term) :
  shows E s (lane L u) i t l -> i <= horizon -> forall var e, ring_view position Q s allocation at_byte var = Some e ->
  eval L E e = standing i t allocation (eval L E at_byte) var.
Proof.
  intros shown early. destruct (any_peer (lawful := setting) (lane L u) t i) as [round noting].
  apply (Unsigned.arrange_related (fun known actual => forall e, known = Some e -> eval L E e = actual)).
  - intros var low e [= <-]. injection (shown_position shown) as x1 x2 x3 x4 x5 x6.
    assert (var = 1 \/ var = 2 \/ var = 3 \/ var = 4 \/ var = 5 \/ var = 6)%positive as cases by lia.
    now repeat destruct cases as [->|cases]; subst.
  - intros [] e; try (now intros [= <-]); cbn [in_round place_signal].
    + rewrite <- round. apply (shown_ghost shown).
    + destruct (uses_warps Q) eqn:counted; [|discriminate]. rewrite <- (ghost_ticked t u counted early).
      apply (shown_ghost shown).
  - intros note e. rewrite <- noting. apply (shown_ghost shown).
Qed.

Lemma shown_true {E : valuation} {s : summary} {i : nat} {t u : thread} {l : label} {allocation : Z} {at_byte claim :
  term} :
  shows E s (lane L u) i t l -> i <= horizon ->
  valid L (is_true_of c o s (ring_view position Q s allocation at_byte) claim) ->
  means L (standing i t allocation (eval L E at_byte)) claim.
Proof.
  intros shown early proved. apply means_holds. intros missed. apply (never_unlinked shown shown _ proved).
  constructor; [|constructor]. destruct instantiate as [condition|] eqn:known; [|apply holds_one]. apply holds_Not.
  intros []. rewrite <- missed. exact
    (Unsigned.eval_instantiate is_allowed _ _ _ _ (ring_view_right _ _ shown early) _ known).
Qed.

Context {listed : listed_ring}.
Local Notation C := (ring_cells R).

Lemma ring_timetable_kept {allocation at_byte p : Z} {s : summary} {env : valuation} {i : nat} {t : thread} {l :
  label} :
  sample allocation at_byte s env p i t l ->
  Forall (valid L) (ring_timetable k c o (renamed first_copy s) position Q ring_number R).
Proof.
  intros [_ proved]%timetable_kept%Forall_app. rewrite Forall_concat, Forall_forall in proved.
  apply proved, in_each_ring.
  exists ring_number, R. split; [exact ring_listed|reflexivity].
Qed.

Lemma level_counted {l : level} : In l (map announced_at (announcements R) ++ map due_at (deadlines R)) -> is_counted l.
Proof.
  intros used ->. apply existsb_exists. exists OfWarp. split; [|reflexivity]. apply in_flat_map. exists R.
  split; [exact (nth_error_In _ _ ring_listed)|exact used].
Qed.

(** ** Announcements *)

Lemma announced_right {said : announcement} {i : nat} {t : thread} {m : meeting} {value : Z} :
  In said (announcements R) -> occurs G i t (Arrives m value) -> i <= horizon -> ticks (announced_at said) m = true ->
  means L (standing i t 0 0) (announces c Q ring_number R said).
Proof.
  intros its_own arrives early ticking. destruct (take_sample 0 0 t arrives I early) as (s & env & sampled).
  pose proof (first_shows sampled env env) as shown. apply ring_timetable_kept, Forall_app in sampled as [proved _].
  rewrite Forall_map, Forall_forall in proved. apply (shown_true (at_byte := zero) shown early), proved, filter_In.
  split; [exact its_own|exact (arrival_orders shown ticking)].
Qed.

Lemma announcer_exists {said : announcement} {j : nat} {t : thread} {what : label} :
  In said (announcements R) -> occurs G j t what -> j <= horizon -> 0 < ticked (announced_at said) t j ->
  early_exit c = false /\ exists u, launched L u /\ meet_at (announced_at said) t u /\
  match announced_at said with OfBlock => rank L u | OfWarp => lane L u end = announcer said.
Proof.
  intros its_own happens%occurs_launched early
    (d & m & source & answer & earlier & leaves & _ & ticking & _)%met_reached.
  pose proof (level_counted (in_or_app _ _ _ (or_introl (in_map announced_at _ _ its_own)))) as counted.
  destruct (arrival_of leaves) as (i & value & sooner & arrives & _).
  pose proof (announced_right its_own arrives ltac:(lia) ticking) as claims. unfold announces in claims.
  destruct (announced_at said); destruct claims as (strict%means_Truth%negb_true_iff & inside & _); spell in inside;
    (split; [exact strict|]).
  - destruct (thread_of_rank L t (announcer said) happens inside) as (u & exists_u & together & its_rank). now exists u.
  - destruct (departure_waits leaves) as [_ masked]. unfold well_masked in masked.
    rewrite (full_mask (counted eq_refl) arrives ltac:(lia) ticking) in masked. destruct masked as (_ & _ & fits).
    specialize (fits strict eq_refl). change (Z.log2 (Z.ones 32)) with 31%Z in fits.
    assert (0 <= warp L t)%Z by 
      (destruct happens as ([] & [] & [] & _); apply Z.div_pos; [|easy]; unfold rank; auto using Z.add_nonneg_nonneg,
        Z.mul_nonneg_nonneg with zarith).
    destruct (thread_of_rank L t (announcer said + warp L t * 32) happens)
      as (u & exists_u & together & its_rank); [lia|].
    exists u. unfold meet_at, lane. unfold warp at 2.
    now rewrite its_rank, Z.div_add, Z.mod_add, Z.div_small, Z.mod_small.
Qed.

Theorem learnt_seen {j : nat} {t : thread} {what : label} {allocation at_byte step : Z} :
  occurs G j t what -> j <= horizon ->
  (0 <= step < eval L (standing j t allocation at_byte) (learnt_steps Q ring_number R))%Z ->
  exists f, was_seen t step f /\ hb k L G f j.
Proof.
  intros happens early. unfold learnt_steps. pose proof (incl_refl (announcements R)) as among. revert among.
  generalize (announcements R) at 1 3. induction l as [|said others rest]; cbn [fold_right]; intros among inside.
  { destruct (knows_known (lawful := setting) (le_n _) always_orderly early (standing_notes j t allocation at_byte)
      inside) as (f & seen_so & behind).
    eauto using behind_happens. }
  rewrite eval_Max in inside. apply incl_cons_inv in among as [its_own among].
  destruct (Z_lt_le_dec step (eval L (standing j t allocation at_byte) (told_steps said))) as [told|];
    [clear rest|apply rest; [easy|lia]].
  destruct inside as [natural _]. revert told. unfold told_steps. branch some none; [|cbn; lia]. spell in some.
  rewrite eval_applied. cbn [map]. spell. rewrite eval_meetings_left in *. intros told.
  pose proof (level_counted (in_or_app _ _ _ (or_introl (in_map announced_at _ _ its_own)))) as counted.
  destruct (announcer_exists its_own happens early ltac:(lia)) as (strict & u & exists_u & together & named).
  destruct (joined (n := ticked (announced_at said) t j - 1) strict counted together exists_u happens early ltac:(lia))
    as (i & m & value & arrives & ticking & its_number & ordered).
  pose proof (hb_forward ordered). pose proof (announced_right its_own arrives ltac:(lia) ticking) as claims.
  destruct (knows_known (lawful := setting) (le_n _) always_orderly (i := i) (step := step) ltac:(cbn; lia)
    (standing_notes i u 0 0))
    as (f & seen_so & behind).
  2: { exists f. split; [|exact (hb_trans (behind_happens behind arrives) ordered)].
       apply (was_seen_near (t := u)); [intros _; apply same_block_sym, together|exact seen_so]. }
  split; [exact natural|]. apply (Z.lt_le_trans _ _ _ told). unfold announces in claims.
  replace (Z.of_nat _ - 1)%Z with (Z.of_nat (ticked (announced_at said) u i)) by lia.
  destruct (announced_at said); destruct claims as (_ & _ & claims); specialize (claims named); spell in claims;
    rewrite eval_applied in claims; cbn [map] in claims; rewrite eval_meetings_left in claims; [exact claims|].
  change (eval L _ own_warp) with (warp L t). now rewrite (proj2 together eq_refl).
Qed.

(** ** Deadlines *)

Lemma finishing_shown {w : nat} :
  giving w -> true_at w (may_finish Q ring_number R) ->
  exists x, occurs G w (who w) (Accesses x) /\
            means L (standing w (who w) (cells_in C) (offset x)) (is_finishing k Q ring_number R) /\
            forall E s p, shows E s p w (who w) (Accesses x) -> exists at_byte, writes_ring R s = Some at_byte /\
                                                                               eval L E at_byte = offset x.
Proof.
  intros adding (_ & is_ripe & _). destruct (giving_puts adding) as [operating storing].
  destruct (operation_access C ring_kept operating) as (x & full & its_target & its_offset & _). exists x.
  split; [apply full|]. destruct (giving_legal adding) as (is_giver & placed & _). split.
  - split; [|split; [|split]].
    + destruct operating as (_ & _ & open & _). revert open. unfold opened, unless_closed.
      destruct (closing C), (in_shared k C); try easy. spell. now rewrite !eval_applied.
    + spell. rewrite eval_cell_of, standing_notes. exact (eq_trans its_offset placed).
    + now apply (means_is_giver (lawful := setting) (standing_placed _ _ _ _)).
    + revert is_ripe. unfold Phasing.is_ripe, awaited_step. intros ready%means_applied. apply means_applied.
      revert ready. cbn [map]. spell. now rewrite !eval_noted, !standing_notes.
  - intros E s p does%shown_deed. unfold writes_ring. destruct (deed_of s) as [? at_byte ? ? ? writing ?| |]; try easy.
    destruct does as (<- & -> & _ & _ & _ & writes & _), (in_full_stores full storing) as [v value].
    rewrite writes, its_target, Z.eqb_refl by congruence. eauto.
Qed.

Definition is_met (l : level) (t : thread) : Prop :=
  early_exit c = false /\ has_giver t /\ (l = OfWarp -> by_fences R = false) /\
  forall u, giver u -> near u t -> key u = key t -> meet_at l t u.

Lemma means_meets_giver {env : valuation} {l : level} {t : thread} :
  is_placed env t -> means L env (meets_giver c Q R l) -> is_met l t.
Proof.
  intros placed (strict%means_Truth%negb_true_iff & served%(means_near_giver (lawful := setting) placed) & in_warp).
  do 2 (split; [assumption|]). split; [intros ->; now destruct (by_fences R); [destruct in_warp|]|].
  intros u [has named] close same. split; [exact (same_block_sym _ _ (giver_block has served close same))|]. intros ->.
  destruct (by_fences R); [now destruct in_warp|]. spell in in_warp. rewrite eval_applied in in_warp.
  transitivity (eval L env own_warp); [unfold warp, rank; now injection placed as <- <- <- _ _ _|].
  rewrite <- in_warp. unfold warp, rank. destruct named as (-> & -> & ->).
  rewrite same, <- (eval_own_key (lawful := setting) placed).
  destruct (giver_at R) as [|x [|y [|z more]]]; cbn [firstn map nth]; now rewrite ?eval_applied.
Qed.

(** The giver who acts for [t] has met the deadline when it releases. *)
Theorem deadline_met {d : deadline} {t : thread} {step : Z} {f : nat} :
  In d (deadlines R) -> is_met (due_at d) t -> was_seen t step f -> f <= horizon -> (0 <= step)%Z ->
  exists release, acts release /\ meet_at (due_at d) t (who release) /\ leads release f /\
                  (value_at L (due_after d) [step; key t] <= Z.of_nat (ticked (due_at d) (who release) release))%Z.
Proof.
  intros its_own (_ & [keyed _] & direct & meeting) seen_so early natural.
  destruct (seen_finished (lawful := setting) (le_n _) (always_orderly _) seen_so early natural keyed)
    as (w & release & earlier & (adding & close & its_key & its_step) & finishing & _ & releasing & onward).
  destruct releasing as ((acting & same & _) & round & itself & _). exists release. rewrite same.
  split; [exact acting|]. split; [now apply meeting; [apply giving_legal|..]|]. split; [exact onward|].
  destruct (finishing_shown adding finishing) as (x & at_w & ready & writing).
  destruct (take_sample 0 0 t at_w I ltac:(lia)) as (s & env & sampled).
  pose proof (first_shows sampled env env) as shown.
  apply ring_timetable_kept, Forall_app in sampled as [_ proved].
  destruct (writing _ _ _ shown) as (at_byte & writes & placed).
  rewrite writes, Forall_map, Forall_forall in proved.
  pose proof (shown_true shown ltac:(lia) (proved d its_own)) as kept.
  rewrite placed in kept. specialize (kept ready). unfold due_by in kept. spell in kept. rewrite eval_applied in kept.
  cbn [map] in kept. rewrite eval_meetings_left, standing_notes,
    (eval_own_key (lawful := setting) (standing_placed _ _ _ _)), its_key in kept.
  rewrite <- its_step. destruct (due_at d); [|now rewrite itself by auto].
  now rewrite <- barriers_ticked, round, barriers_ticked.
Qed.
End RingMeetings.

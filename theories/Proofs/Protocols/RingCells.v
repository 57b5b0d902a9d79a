(** * What a ring's cells hold
    Not trusted. So long as each giver adds in its turn, a cell shows one step, and the sum of what that has been given.
    *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export RingNotes.
Import ListNotations.
Local Open Scope Z_scope.

Section Cells.
Context {run : clean_run} {lawful : lawful_run} {listed : listed_ring}.
Local Notation C := (ring_cells R).
Local Notation dues := (shares_of R).

Definition in_turn (i : nat) : Prop := alone R = false -> complete (who i) (given_step i - ring_size R) i.

Definition orderly_below (bound : nat) : Prop :=
  forall i, (i < bound)%nat -> giving i ->
  in_turn i /\ (true_at i (sensed Loads) -> ~ unseen (shown i Got)) /\ true_at i (gives_right P ring_number R).

Context {bound : nat} (early : (bound <= limit)%nat) (orderly : orderly_below bound) (is_sane : sane).

(** ** Sums *)

Lemma new_given_bounded {i : nat} :
  (i < bound)%nat -> giving i ->
  is_grained (new_given i) (odd (play dues) (key (who i))) /\ new_given i <= share (key (who i)) /\
  (alone R = true -> new_given i = share (key (who i))).
Proof.
  intros soon adding. destruct (orderly i soon adding) as (_ & _ & grained & bounded & _). unfold in_grains in grained.
  spell in grained. rewrite (eval_if_odd (seen_placed i)) in grained. split; [exact grained|]. unfold new_given.
  rewrite <- (eval_own_share (seen_placed i)). destruct (alone R); spell in bounded; lia.
Qed.

Lemma given_bounded (b : thread) (n step : Z) {time : nat} :
  (time <= bound)%nat -> is_grained (given b n step time) (odd (play dues) n) /\ given b n step time <= share n.
Proof.
  induction time as [|i IH]; intros soon; cbn [given].
  - pose proof (slack_small is_sane n). pose proof (play_natural is_sane).
    assert (room : 0 <= odd (play dues) n) by (unfold odd, in_window; now destruct (_ && _)).
    pose proof (Z.mod_le _ _ room (grain_positive is_sane)). unfold is_grained. rewrite Z.add_0_l. lia.
  - destruct (is_adding_spec b n step i) as [(adding & _ & <- & _)|_]; [|apply IH; lia].
    now destruct (new_given_bounded soon adding) as (? & ? & _).
Qed.

Lemma sum_of_shares : sum_of share (Z.to_nat keys) = whole.
Proof. apply (odd_sum is_sane). Qed.

Lemma tally_whole (b : thread) (step : Z) {time : nat} :
  (time <= bound)%nat -> 0 <= step -> tally b step time <= whole /\
  (tally b step time = whole <-> complete b step time).
Proof.
  intros soon natural. unfold tally, complete. rewrite <- sum_of_shares.
  destruct (sum_at_most (fun n => given b n step time) share (Z.to_nat keys)) as [less equal];
    [intros n _; now apply given_bounded|].
  split; [exact less|]. split; [intros same _ n keyed; apply equal; lia|]. intros all. apply sum_same. intros n keyed.
  apply all; lia.
Qed.

Lemma others_bounded (b : thread) (n step : Z) {time : nat} :
  (time <= bound)%nat -> 0 <= n < keys ->
  let others := tally b step time - given b n step time in
  is_grained others (play dues * value_at L (odd_ones dues) [] - odd (play dues) n) /\ others <= whole - share n.
Proof.
  intros soon keyed. pose (but (f : Z -> Z) m := if m =? n then 0 else f m).
  assert (without : forall f, sum_of f (Z.to_nat keys) - f n = sum_of (but f) (Z.to_nat keys)).
  { intros f. rewrite (sum_changed f (but f) _ n); unfold but; [rewrite Z.eqb_refl|..]; try lia.
    now intros m ->%Z.eqb_neq. }
  cbv zeta. unfold tally. rewrite <- sum_of_shares, (without share), (without (fun m => given b m step time)).
  replace (play dues * _) with (sum_of (odd (play dues)) (Z.to_nat keys)) by apply (odd_sum is_sane 0).
  rewrite without. pose proof (grain_positive is_sane) as coarse.
  apply (sum_related (fun a room most => is_grained a room /\ a <= most)); unfold is_grained.
  - now rewrite Zmod_0_l.
  - intros a room most x y z first second. replace (a + x + (room + y)) with (a + room + (x + y)) by lia.
    rewrite Zplus_mod. pose proof (Z.mod_pos_bound (a + room) _ coarse). pose proof (Z.mod_pos_bound (x + y) _ coarse).
    pose proof (Z.mod_le ((a + room) mod grain dues + (x + y) mod grain dues) (grain dues)). lia.
  - intros m _. unfold but. destruct (m =? n); [now rewrite Zmod_0_l|now apply given_bounded].
Qed.

Lemma alone_complete {t : thread} {step : Z} {i : nat} :
  alone R = true -> giver t -> (i <= bound)%nat -> step < note_of t i Finished -> complete t step i.
Proof.
  intros sole is_giver. destruct (alone_means is_sane sole) as (one_key & _).
  induction i as [|i IH]; intros soon; [rewrite blank_notes; unfold complete; lia|]. intros past.
  destruct (Z_lt_le_dec step (note_of t i Finished)); [apply (complete_stays is_sane (i := i)), IH; lia|].
  destruct (giving_cases t (i := i)) as [(adding & <- & changes)|[_ ?]]; [lia| |lia]. intros _ n keyed.
  replace n with (key (who i)) by (destruct is_giver as [[]]; lia). cbn [given].
  destruct (is_adding_spec (who i) (key (who i)) step i) as [_|[]]; [now apply new_given_bounded|].
  apply (adds_own is_giver). do 2 (split; [easy|]). lia.
Qed.

(** ** The cell that an event uses *)

Context {e : nat} (using_e : uses e).
Local Notation b := (who e).
Local Notation writing := (writes_cell (C := C) e).

Record shows_step (value step : Z) (time : nat) : Prop := {
  step_natural : 0 <= step;
  step_here : cell step = shown e Offset;
  step_shown : is_in (renew value) (phase step);
  step_tally : amount (renew value) step = tally b step time;
  step_open : tally b step time < whole;
  earlier_complete : forall other, cell other = shown e Offset -> other < step -> complete b other time;
  later_empty : forall other n, cell other = shown e Offset -> step < other -> given b n other time = 0;
  signed_means : bears_signature (renew value) ->
    exists t, giver t /\ near t b /\ key t = signer /\ step < note_of t time Finished;
  unseen_means : unseen value -> ring_size R <= step /\
    forall r, (r < time)%nat -> sighting r -> near (who r) b -> sought_step r <> step - ring_size R }.

Definition is_latest (source : option nat) (time : nat) : Prop :=
  (forall w, source = Some w -> writing w /\ (w < time)%nat) /\ forall w, writing w -> (w < time)%nat ->
  (w < since source)%nat.

Definition is_right (time : nat) : Prop :=
  exists source step, is_latest source time /\ shows_step (offered C e source) step time.

Lemma latest_unique {source other : option nat} {time : nat} :
  is_latest source time -> is_latest other time -> source = other.
Proof.
  intros [first last] [second latest]. destruct source as [v|], other as [w|]; try reflexivity;
    try (destruct (first _ eq_refl) as [v_writes sooner]; specialize (latest _ v_writes sooner));
    try (destruct (second _ eq_refl) as [w_writes before]; specialize (last _ w_writes before));
    cbn [since] in *; try f_equal; lia.
Qed.

Lemma in_line : all_update (C := C) e \/ one_writer (C := C) e.
Proof. pose proof (ring_in_line is_sane using_e). destruct (alone R); auto. Qed.

Lemma latest_read {r time : nat} {source : option nat} :
  is_right time -> same_cell C r e -> reads_from C r source -> is_latest source time ->
  exists step, shows_step (shown r Got) step time.
Proof.
  intros (other & step & latest & showing) [same _] (_ & _ & ->) <-%(latest_unique latest). exists step.
  unfold offered, at_first in *. now rewrite same.
Qed.

Lemma update_finds {r : nat} :
  is_right r -> writing r -> true_at r (sensed Loads) -> exists step, shows_step (shown r Got) step r.
Proof.
  intros right updating loading.
  destruct (whole_source C ring_kept (conj (proj1 (proj1 updating)) loading)) as [source origin].
  apply (latest_read right (proj2 updating) origin). split.
  - intros w ->. exact (source_writes e (proj2 updating) origin).
  - intros w. exact (update_reads_latest ring_kept e in_line updating origin).
Qed.

Lemma complete_is_past {value step other : Z} {time : nat} :
  (time <= bound)%nat -> shows_step value step time -> cell other = shown e Offset -> complete b other time ->
  other < step.
Proof.
  intros soon [natural _ _ _ open _ later _ _] here all. destruct (Z.lt_total other step) as [|[->|beyond]]; [easy|..].
  - apply (tally_whole b step soon natural) in all. lia.
  - pose proof (some_keys is_sane). pose proof (slack_small is_sane 0). specialize (all ltac:(lia) 0 ltac:(lia)).
    rewrite later in all by assumption. lia.
Qed.

Lemma giver_finds {value step : Z} {i : nat} :
  (i <= bound)%nat -> shows_step value step i -> giving i -> same_cell C i e -> in_turn i -> step = given_step i.
Proof.
  intros soon showing adding [same close]%(same_cell_near is_sane) turn.
  destruct (giving_legal adding) as (is_giver & placed & _). rewrite same in placed. pose proof (size_positive is_sane).
  assert (late : given_step i - ring_size R < step).
  { apply (complete_is_past soon showing); [now rewrite cell_previous|]. apply (complete_near close).
    unfold in_turn in turn.
    destruct (alone R) eqn:sole; [|auto]. apply (alone_complete sole is_giver soon). unfold given_step. lia. }
  pose proof (step_here _ _ _ showing) as here.
  destruct (Z.lt_total step (given_step i)) as [behind|[|ahead]]; [|easy|].
  - apply (cells_apart is_sane) in behind; [lia|congruence].
  - apply (earlier_complete _ _ _ showing _ (eq_sym placed)), (complete_near (near_sym close)) in ahead.
    pose proof (finished_grows (who i) (i := 0) (j := i) ltac:(lia)) as natural.
    specialize (ahead natural _ (proj1 (proj1 is_giver))).
    pose proof (unfinished is_sane (i := i) is_giver ltac:(lia) (Z.le_refl _)). unfold given_step in ahead. lia.
Qed.

(** ** Waits *)

Lemma polling_gets {r : nat} :
  acts r -> true_at r (polls k ring_number R) -> gets C r /\ shown r Offset = cell (sought_step r).
Proof.
  intros acting (_ & loading & [operating _] & placed). spell in placed.
  now rewrite eval_cell_of, eval_awaited in placed.
Qed.

Section Waits.
Context {now : nat} (soon : (now <= bound)%nat) (so_far : forall time, (time <= now)%nat -> is_right time).

Lemma reader_finds {r : nat} {source : option nat} :
  (r <= now)%nat -> same_cell C r e -> reads_from C r source ->
  (since source <= r)%nat /\ exists step, shows_step (shown r Got) step (since source).
Proof.
  intros before same origin.
  assert (sooner : (since source <= r)%nat)
    by (destruct source; [apply (source_writes e same origin)|apply Nat.le_0_l]).
  split; [exact sooner|]. apply (latest_read (so_far (since source) ltac:(lia)) same origin). split; [|auto].
  intros w ->. split; [apply (source_writes e same origin)|apply le_n].
Qed.

(** A thread has seen the step before in the same cell, so it cannot mistake an older phase for the one that it awaits.
    *)
Lemma poller_finds {r : nat} {source : option nat} :
  (r <= now)%nat -> acts r -> true_at r (polls k ring_number R) -> same_cell C r e -> reads_from C r source ->
  exists step, shows_step (shown r Got) step (since source) /\ sought_step r <= step /\
               (sighting r -> complete b (sought_step r) (since source)).
Proof.
  revert source. induction r as [r IH] using lt_wf_ind. intros source before acting polling same origin.
  destruct (reader_finds before same origin) as [sooner [step showing]]. exists step. split; [exact showing|].
  destruct (polling_gets acting polling) as [_ placed]. rewrite (proj1 same) in placed.
  pose proof (size_positive is_sane). pose proof (Nat2Z.is_nonneg _ : 0 <= lead).
  pose proof (step_here _ _ _ showing) as here.
  assert (late : sought_step r - ring_size R < step).
  { apply (complete_is_past (time := since source) ltac:(lia) showing); [now rewrite cell_previous|]. intros natural.
    destruct (proj2 (sighted_steps (who r) (i := r) ltac:(lia)) (sought_step r - ring_size R))
      as (q & earlier & saw & its_thread & its_step & _); [unfold sought_step in *; lia|].
    pose proof saw as (q_acts & q_polls & _). destruct (polling_gets q_acts q_polls) as [getting q_placed].
    assert (near_q : same_cell C q e).
    { split; [now rewrite q_placed, its_step, cell_previous|rewrite its_thread; apply same]. }
    destruct (whole_source C ring_kept getting) as [older q_from].
    destruct (IH q earlier older ltac:(lia) q_acts q_polls near_q q_from) as (_ & _ & _ & all). rewrite its_step in all.
    refine (complete_stays (i := since older) is_sane _ (all saw) natural).
    apply (reads_in_order ring_kept e in_line near_q same q_from origin).
    now destruct (acts_in_order q_acts acting its_thread); [lia..|]. }
  assert (reached : sought_step r <= step).
  { apply Z.nlt_ge. intros behind. apply (cells_apart is_sane) in behind; [lia|congruence]. }
  split; [exact reached|]. intros [_ saw]. apply (earlier_complete _ _ _ showing _ (eq_sym placed)).
  apply Z.lt_eq_cases in reached as [|current]; [easy|]. destruct (ring_legal acting) as (_ & _ & _ & _ & seeing).
  destruct (seeing saw) as (_ & _ & []). destruct showing as [_ _ [shown_phase _] counted open _ _ _ _]. spell.
  rewrite means_applied, eval_gathered, eval_total. cbn [map].
  rewrite eval_phase_of, eval_renewed, eval_awaited, current.
  split; [exact shown_phase|lia].
Qed.
End Waits.

Lemma sighting_here {r : nat} :
  sighting r -> near (who r) b -> cell (sought_step r) = shown e Offset -> same_cell C r e.
Proof.
  intros (acting & polling & _) close here. apply (same_cell_near is_sane).
  now rewrite (proj2 (polling_gets acting polling)).
Qed.

(** ** The cell stays right *)

Lemma right_at_first : is_right 0.
Proof.
  destruct (first_step is_sane using_e) as (step & low & here). exists None, step. split; [split; [easy|lia]|].
  destruct (means_begins step (proj2 (uses_sane using_e)))
    as (open & empty & blank); [symmetry; now apply Z.div_small|].
  rewrite eval_start in open, empty, blank. cbn [offered].
  assert (nothing : tally b step 0 = 0) by (unfold tally; induction (Z.to_nat keys); cbn [sum_of given] in *; lia).
  assert (earlier : forall other, cell other = shown e Offset -> other < step -> complete b other 0).
  { intros other there before%(cells_apart is_sane); [unfold complete; lia|congruence]. }
  split; rewrite ?renew_seen by apply open; try easy; [congruence| |now intros ?%open].
  destruct (tally_whole b step (Nat.le_0_l _)) as [less [full _]]; [lia|].
  apply Z.lt_eq_cases in less as [|all]; [easy|].
  pose proof (some_keys is_sane). pose proof (slack_small is_sane 0). specialize (full all ltac:(lia) 0). cbn in full.
  lia.
Qed.

Lemma step_unchanged {value new step : Z} {i : nat} :
  (i < bound)%nat -> shows_step value step i -> ~ (giving i /\ same_cell C i e) -> renew new = renew value ->
  (unseen new -> unseen value /\ ~ (sighting i /\ same_cell C i e)) -> shows_step new step (S i).
Proof.
  intros soon [natural here open counted short earlier later signature hidden] idle same_value quiet.
  assert (same : forall n other, cell other = shown e Offset -> given b n other (S i) = given b n other i).
  { intros n other there. cbn [given]. destruct (is_adding_spec b n other i) as [(adding & close & _ & <-)|]; [|easy].
    destruct idle. split; [exact adding|]. apply (same_cell_near is_sane).
    now destruct (giving_legal adding) as (_ & -> & _). }
  assert (same_tally : tally b step (S i) = tally b step i) by (apply sum_same; auto).
  split; rewrite ?same_value, ?same_tally; try assumption.
  - intros other there before. apply (complete_stays is_sane (i := i)); auto.
  - intros other n there beyond. rewrite same; auto.
  - intros (t & is_giver & close & its_key & past)%signature. exists t.
    pose proof (finished_grows t (i := i) (j := S i)).
    do 3 (split; [assumption|]). lia.
  - intros [[late nobody]%hidden missed]%quiet. split; [exact late|].
    intros r [before| ->]%Nat.lt_succ_r%Nat.lt_eq_cases; [auto|]. intros saw close its_step. apply missed.
    split; [exact saw|]. apply (sighting_here saw close). now rewrite its_step, cell_previous.
Qed.

Lemma step_given {value step : Z} {i : nat} :
  (i < bound)%nat -> (forall time, (time <= i)%nat -> is_right time) -> shows_step value step i -> giving i ->
  same_cell C i e -> exists next, shows_step (shown i Gave) next (S i).
Proof.
  intros soon so_far showing adding same. pose proof (Nat.lt_le_incl _ _ soon) as sooner.
  destruct (orderly i soon adding) as (turn & seen_before & _ & _ & leaves & _).
  pose proof (giver_finds sooner showing adding same turn) as ->.
  pose proof (proj2 (proj1 (same_cell_near is_sane _ _) same)) as close.
  destruct (giving_legal adding) as (is_giver & _ & loading). pose proof (proj1 (proj1 is_giver)) as keyed.
  destruct (given_noted is_sane (i := i) is_giver ltac:(lia)) as (_ & own & _). rewrite (given_near _ _ _ close) in own.
  fold (given_step i) in own. set (step := given_step i) in *.
  assert (others : forall n other, n <> key (who i) \/ other <> step -> given b n other (S i) = given b n other i).
  { intros n other differs. cbn [given]. destruct (is_adding_spec b n other i) as [(_ & _ & <- & <-)|]; tauto. }
  assert (counted : amount (shown i Gave) step = tally b step (S i)).
  { unfold tally. rewrite (sum_changed (fun n => given b n step i) _ _ (key (who i))) by (auto || lia).
    fold (tally b step i). cbn [given]. destruct (is_adding_spec b (key (who i)) step i) as [_|[]]; [|easy].
    rewrite new_given_is. fold step. destruct (alone R) eqn:sole.
    - destruct (alone_means is_sane sole) as (one_key & _). unfold tally. rewrite one_key in *.
      replace (key (who i)) with 0 by lia. change (Z.to_nat 1) with 1%nat. cbn [sum_of Z.of_nat]. lia.
    - specialize (loading eq_refl).
      destruct (update_finds (so_far i (le_n _)) (conj (giving_puts adding) same) loading) as [other found].
      pose proof (giver_finds sooner found adding same turn) as ->. pose proof (step_tally _ _ _ found) as before.
      rewrite renew_seen in before by auto. fold step in before. lia. }
  pose proof showing as [natural here _ _ open earlier later _ _]. pose proof (size_positive is_sane).
  destruct (tally_whole b step soon natural) as [bounded full].
  assert (still : forall other, cell other = shown e Offset -> other < step -> complete b other (S i)).
  { intros other there before. apply (complete_stays is_sane (i := i)); auto. }
  assert (empty : forall other n, cell other = shown e Offset -> step < other -> given b n other (S i) = 0).
  { intros other n there beyond. rewrite others by lia. auto. }
  assert (its_phase : eval L (seen i) (giving_phase ring_number R) = phase step)
    by (unfold giving_phase; now rewrite eval_phase_of, eval_own).
  assert (its_amount : eval L (seen i) (gathered_in R (sensed Gave) (giving_phase ring_number R)) = tally b step (S i))
    by (unfold giving_phase; now rewrite eval_gathered, eval_own).
  apply means_If in leaves as [[last fresh]|[more [shown_phase%means_shows_phase signing]]].
  - spell in last. rewrite its_amount, eval_total in last. exists (step + ring_size R).
    apply (means_begins (step + ring_size R)) in fresh as (shown_phase & none & blank);
      [|spell; now rewrite its_phase, (phase_next is_sane)].
    rewrite eval_renewed in shown_phase, none, blank.
    assert (nothing : tally b (step + ring_size R) (S i) = 0).
    { unfold tally. induction (Z.to_nat keys) as [|n IH]; [easy|]. cbn [sum_of].
      rewrite IH, empty; rewrite ?cell_next; lia. }
    split; rewrite ?cell_next, ?nothing; try (assumption || lia || contradiction).
    + destruct (right_at_first) as (_ & first & _ & [? _ _ _ positive _ _ _ _]). enough (tally b first 0 = 0) by lia.
      unfold tally. clear. induction (Z.to_nat keys); cbn [sum_of given] in *; lia.
    + intros other there before. destruct (Z.lt_total other step) as [|[->|beyond]]; [auto|now apply full|].
      apply (cells_apart is_sane) in beyond; [lia|congruence].
    + intros other n there beyond. apply empty; [exact there|lia].
    + intros _. split; [lia|]. rewrite Z.add_simpl_r. intros r before saw near_r its_step.
      pose proof saw as (acting & polling & _).
      destruct (whole_source C ring_kept (proj1 (polling_gets acting polling))) as [source origin].
      assert (r_here : same_cell C r e) by (apply sighting_here; congruence || assumption).
      destruct (poller_finds sooner so_far (r := r) ltac:(lia) acting polling r_here origin) as (_ & _ & _ & all).
      destruct (reader_finds sooner so_far (r := r) ltac:(lia) r_here origin) as [read_early _].
      rewrite its_step in all.
      apply (Z.lt_irrefl step), (complete_is_past sooner showing here), (complete_stays is_sane (i := since source));
        [lia|auto].
  - spell in more. rewrite its_amount, eval_total in more. rewrite its_phase in shown_phase. exists step.
    split; rewrite ?renew_seen by apply shown_phase; try (assumption || lia); [|now intros ?%shown_phase].
    intros marked%(means_signed (seen i) (sensed Gave))%signing.
    apply means_Or in marked as [[reading old%means_signed]|[mine%means_is_signer enough%means_is_enough]].
    + destruct (update_finds (so_far i (le_n _)) (conj (giving_puts adding) same) reading) as [other found].
      pose proof (giver_finds sooner found adding same turn) as ->.
      destruct (signed_means _ _ _ found)
        as (t & its_giver & nearby & its_key & past); [now rewrite renew_seen by auto|].
      exists t. pose proof (finished_grows t (i := i) (j := S i)). do 3 (split; [assumption|]). lia.
    + exists (who i). do 3 (split; [assumption|]). unfold step, given_step.
      destruct (giving_cases (who i) (i := i)) as [(_ & _ & ?)|[[] _]]; [lia..|easy].
Qed.

Lemma writing_or_not {i : nat} : (i < limit)%nat -> writing i \/ ~ writing i.
Proof.
  intros soon. destruct (note_cases (who i) soon) as [[acting _]|[idle _]]; [|right; intros [[[] _] _]; auto].
  unfold writes_cell, puts, operates, same_cell. pose proof (means_or_not (L := L) (seen i) (operation k C)).
  pose proof (means_or_not (L := L) (seen i) (sensed Stores)).
  destruct (Z.eq_dec (shown i Offset) (shown e Offset)); [|tauto].
  destruct (in_shared k C), (same_block (who i) b); intuition congruence.
Qed.

Theorem always_right (time : nat) : (time <= bound)%nat -> is_right time.
Proof.
  induction time as [[|i] IH] using lt_wf_ind; intros soon; [exact right_at_first|].
  assert (so_far : forall time, (time <= i)%nat -> is_right time) by (intros; apply IH; lia).
  destruct (so_far i (le_n _)) as (source & step & [origin latest] & showing).
  destruct (writing_or_not (i := i)) as [new|idle]; [lia| |].
  - exists (Some i). enough (exists next, shows_step (shown i Gave) next (S i)) as [next ?].
    { exists next. split; [split; [intros w [= <-]|]|]; auto. }
    pose proof new as [[operating storing] same]. destruct (same_cell_uses using_e operating same) as [acting on].
    destruct (giving_or_not i acting) as [adding|other]; [exact (step_given soon so_far showing adding same)|].
    destruct (ring_legal acting) as (_ & _ & _ & renewing & _). destruct renewing as [loading renews]; [easy|].
    spell in renews. rewrite eval_renewed in renews.
    destruct (update_finds (so_far i (le_n _)) new loading) as [next found].
    pose proof (proj2 (proj2 (step_shown _ _ _ found))) as seen_now. exists next. rewrite renews.
    apply (step_unchanged soon found); [now intros [[]]|now apply renew_seen|easy].
  - exists source, step. split; [split|apply (step_unchanged soon showing)]; try easy.
    + intros w [? ?]%origin. auto.
    + intros w written [before| ->]%Nat.lt_succ_r%Nat.lt_eq_cases; [auto|easy].
    + intros [putting%giving_puts same]. now apply idle.
    + intros hidden. split; [exact hidden|]. intros [[acting saw] same]. apply idle. split; [|exact same].
      split; [apply (polling_gets acting (proj1 saw))|]. destruct (ring_legal acting) as (_ & _ & _ & _ & seeing).
      destruct (seeing saw) as [storing _]. now rewrite (unseen_lazy hidden) in storing.
Qed.
End Cells.

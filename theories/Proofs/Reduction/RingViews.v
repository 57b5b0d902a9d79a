(** * Rings order accesses, and initialise shared memory
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export RingMeetings.
Import ListNotations.

Section RingViews.
Context {run : clean_run} {covered : covered_run}.
Hypothesis is_legal : lawful_below k c o L G horizon.
Hypothesis timely : Forall (valid L) (timetable_goals k c o summaries).

Section Ring.
Context {position : nat} {Q : protocol} (found : nth_error (protocols o) position = Some Q).
Local Notation setting := (watched is_legal found).
Local Hint Extern 0 lawful_run => exact setting : typeclass_instances.
Context {listed : listed_ring}.
Local Notation stands := (standing is_legal found).

Lemma deadline_counted {d : deadline} : In d (deadlines R) -> is_counted (Q := Q) (due_at d).
Proof. intros its_own. apply (level_counted is_legal found), in_or_app. right. now apply in_map. Qed.

(** A giver finishes a step that was seen, and whatever it did before happens before the acquire. *)
Lemma giver_finished {t : thread} {step : Z} {f : nat} :
  giver t -> was_seen t step f -> f <= horizon -> (0 <= step)%Z ->
  exists w, w < f /\ giving w /\ who w = t /\ given_step w = step /\ true_at w (may_finish Q ring_number R) /\
            note_of t (S w) Finished = (step + 1)%Z /\ forall e x, occurs G e t (Accesses x) -> e < w -> leads e f.
Proof.
  intros is_giver seen_so early natural.
  destruct (seen_finished (lawful := setting) (le_n _) (always_orderly _) seen_so early natural
    (proj1 (proj1 is_giver)))
    as (w & release & earlier & (adding & <- & its_step)%(adds_own is_giver) & finishing & full &
      (_ & _ & _ & covering) & onward).
  exists w. do 5 (split; [easy|]). pose proof (acts_early (proj1 adding)) as soon. split.
  - pose proof (slack_small (was_seen_sane seen_so) (key (who w))).
    destruct (giving_cases (who w) soon) as [(_ & _ & ?)|[[] _]]; [lia|easy].
  - intros e x at_e before. refine (leads_trans (covering e before _ (proj1 (who_what at_e))) onward).
    apply (occurs_acts at_e); [lia|reflexivity].
Qed.

Theorem ring_orders {i j : nat} {t u : thread} {x y : access} :
  occurs G i t (Accesses x) -> occurs G j u (Accesses y) -> i <= horizon -> j <= horizon -> near t u ->
  means L (beside (stands i t (target x) (offset x)) (stands j u (target y) (offset y))) (precedes_in c Q ring_number R)
    ->
  hb k L G i j.
Proof.
  intros at_i at_j i_early j_early close [some ordered]. spell in some. rewrite eval_second in some.
  pose proof (fun step => learnt_seen is_legal timely found (allocation := target y) (at_byte := offset y)
    (step := step)
                            at_j j_early) as learning.
  set (steps := eval L (stands j u _ _) (learnt_steps _ _ _)) in *.
  destruct (learning (steps - 1)%Z ltac:(lia)) as (f & seen_so%(was_seen_near (near_sym close)) & onward).
  pose proof (hb_forward onward). revert ordered. pose proof (incl_refl (deadlines R)) as among. revert among.
  generalize (deadlines R) at 1 3. induction l as [|d others rest]; cbn [fold_right]; intros among.
  - intros [(is_giver%means_first & elsewhere & behind)|[positive covering]]%means_Or.
    + apply (means_is_giver (lawful := setting) (standing_placed is_legal found _ _ _ _)) in is_giver. spell in behind.
      rewrite eval_first, eval_second, (standing_notes is_legal found) in behind. fold steps in behind.
      destruct (giver_finished is_giver seen_so ltac:(lia) ltac:(lia))
        as (w & earlier & adding & same & _ & _ & next & covering).
      destruct (lt_eq_lt_dec i w) as [[before| <-]|later];
        [exact (leads_hb (covering _ _ at_i before) onward)|exfalso..].
      * apply elsewhere, means_first. destruct adding as (_ & _ & (placed & _) & _). unfold seen in placed.
        rewrite (proj2 (who_what at_i)) in placed. exact placed.
      * pose proof (finished_grows (lawful := setting) t (conj later i_early)). unfold note_of in *. lia.
    + spell in positive. spell in covering. rewrite eval_first, (standing_notes is_legal found) in positive, covering.
      rewrite eval_second in covering. destruct (learning (note_of t i Withheld - 1)%Z) as (g & seen_too & _).
      { unfold note_of, steps. lia. }
      now destruct (withheld_unseen (lawful := setting) i_early close positive seen_too).
  - apply incl_cons_inv in among as [its_own among]. intros [|[meeting%means_first in_time]]%means_Or; [auto|].
    apply (means_meets_giver is_legal found (standing_placed is_legal found _ _ _ _)) in meeting.
    destruct (deadline_met is_legal timely found its_own meeting seen_so ltac:(lia) ltac:(lia))
      as (release & (early & at_release & _) & together & leading & late).
    unfold due_by in in_time. spell in in_time. rewrite eval_applied in in_time. cbn [map] in in_time. spell in in_time.
    rewrite !eval_first, eval_second, eval_meetings_left,
      (eval_own_key (lawful := setting) (standing_placed is_legal found _ _ _ _)) in in_time.
    fold steps in in_time. apply Nat.lt_le_incl in early.
    destruct (behind_happens_before _ (ticks_order (due_at d)) at_i I at_release early) as [_ [first|[lenient _]]].
    + rewrite !(met_ticked timely found (deadline_counted its_own)); auto using meet_at_sym. lia.
    + exact (hb_trans first (leads_hb leading onward)).
    + destruct meeting. congruence.
Qed.

(** The owner [u] takes an event at which it hands over, and all that it wrote before happens before the read. *)
Lemma handed_over {t u : thread} {l : label} {way : option deadline} {second : valuation} :
  occurs G horizon t l -> same_block t u = true -> launched L u -> (forall d, way = Some d -> In d (deadlines R)) ->
  is_placed second u -> means L (beside (stands horizon t 0 0) second) (can_hand_over c Q ring_number R way) ->
  exists i what at_byte, occurs G i u what /\ noticeable what /\ i < horizon /\
    means L (beside (stands horizon t 0 0) (stands i u (cells_in (ring_cells R)) at_byte))
      (hands_over k Q ring_number R way) /\
    (forall w x, occurs G w u (Accesses x) -> w < i -> hb k L G w horizon) /\
    forall E s p, shows E s p i u what ->
      match way with
      | None => exists from, writes_ring R s = Some from /\ eval L E from = at_byte
      | Some d => orders_at (due_at d) s = true /\ at_byte = 0%Z
      end.
Proof.
  unfold can_hand_over, hands_over, last_step, due_by. intros happens together exists_u known placed [some able].
  spell in some.
  rewrite eval_first in some. set (steps := eval L (stands horizon t 0 0) (learnt_steps _ _ _)) in *.
  destruct (learnt_seen is_legal timely found (allocation := 0) (at_byte := 0) (step := steps - 1) happens (le_n _))
    as (f & seen_so%(was_seen_near (u := u) (fun _ => together)) & onward); [change (0 <= steps - 1 < steps)%Z; lia|].
  pose proof (hb_forward onward). destruct way as [d|].
  - destruct able as [meeting%means_second positive]. apply (means_meets_giver is_legal found placed) in meeting.
    spell in positive. rewrite eval_applied in positive. cbn [map] in positive. spell in positive.
    rewrite eval_first, eval_second, (eval_own_key (lawful := setting) placed) in positive. fold steps in positive.
    specialize (known d eq_refl).
    destruct (deadline_met is_legal timely found known meeting seen_so ltac:(lia) some)
      as (release & (early & at_release & _) & close & leading & late).
    destruct (joined timely found (n := Z.to_nat (value_at L (due_after d) [(steps - 1)%Z; key u] - 1)) (proj1 meeting)
                (deadline_counted known) (meet_at_sym close) exists_u at_release (Nat.lt_le_incl _ _ early) ltac:(lia))
      as (i & m & value & arrives & ticking & its_number & first).
    pose proof (hb_trans first (leads_hb leading onward)) as ordered. exists i, (Arrives m value), 0%Z.
    do 2 (split; [easy|]). split; [exact (hb_forward ordered)|]. split; [|split].
    + spell. rewrite eval_applied. cbn [map]. spell.
      rewrite eval_first, !eval_second, eval_meetings_left,
        (eval_own_key (lawful := setting) (standing_placed is_legal found _ _ _ _)).
      fold steps. lia.
    + intros w x at_w before. exact (hb_trans (hb_po at_w arrives before) ordered).
    + intros E s p reading. now rewrite (arrival_orders reading ticking).
  - apply means_second, (means_is_giver (lawful := setting) placed) in able.
    destruct (giver_finished able seen_so ltac:(lia) some)
      as (w & earlier & adding & <- & its_step & finishing & _ & covering).
    destruct (finishing_shown is_legal found adding finishing) as (x & at_w & ready & writing).
    exists w, (Accesses x), (offset x). do 2 (split; [easy|]). split; [lia|]. split; [|split; [|exact writing]].
    + split; [|now apply means_second]. spell. now rewrite eval_first, eval_second, (standing_notes is_legal found).
    + intros e y at_e before. exact (leads_hb (covering _ _ at_e before) onward).
Qed.
End Ring.

Lemma beside_right {E first second : valuation} {known other : positive -> option term} :
  (forall var e, known var = Some e -> eval L E e = first var) ->
  (forall var e, other var = Some e -> eval L E e = second var) ->
  forall claim t, instantiate c (beside known other) claim = Some t ->
  holds L E t <-> means L (beside first second) claim.
Proof.
  intros left right claim t instance. rewrite means_holds. unfold holds.
  rewrite (Unsigned.eval_instantiate is_allowed E (beside first second) _ _) with (2 := instance); [reflexivity|].
  intros [var|var|]; cbn [beside]; auto.
Qed.

Theorem despite_rings_holds {E : valuation} {a b : summary} {i j : nat} {t u : thread} {x y : access}
    {at_x at_y clashing : term} :
  shows E a (lane L u) i t (Accesses x) -> shows E b (lane L t) j u (Accesses y) ->
  i <= horizon /\ j <= horizon /\ ~ hb k L G i j /\ ~ hb k L G j i ->
  target x = target y -> offset x = eval L E at_x -> offset y = eval L E at_y ->
  holds L E clashing -> holds L E (despite_rings c o (same_block t u) a b (target y) at_x at_y clashing).
Proof.
  intros shown_a shown_b (i_early & j_early & not_before & not_after) same_target offset_x offset_y clashed.
  unfold despite_rings. pose proof (fun number P => proj1 (Unsigned.in_numbered (protocols o) number P)) as among.
  induction (numbered (protocols o)) as [|[position Q] others IH]; [exact clashed|]. cbn [fold_right].
  specialize (IH (fun n P later => among n P (or_intror later))). specialize (among _ _ (in_eq _ _)).
  destruct (_ && _) eqn:applies; [|exact IH]. set (setting := watched is_legal among).
  assert (close : near t u).
  { intros narrow. cbn in narrow. rewrite narrow, orb_false_r in applies. now apply andb_prop in applies. }
  pose proof (ring_view_right is_legal timely among (target y) at_x shown_a i_early) as first.
  pose proof (ring_view_right is_legal timely among (target y) at_y shown_b j_early) as second.
  rewrite <- offset_x in first. rewrite <- offset_y in second.
  replace (standing is_legal among i t (target y)) with (standing is_legal among i t (target x)) in first by congruence.
  pose proof (fun claim => proj1 (in_each_ring Q (precedes_in c Q) claim)) as rings.
  induction (each_ring Q _) as [|claim more rest]; [exact IH|]. cbn [fold_right].
  specialize (rest (fun t later => rings t (or_intror later))).
  destruct (rings _ (in_eq _ _)) as (ring & R & its_ring & <-).
  set (listed := Build_listed_ring _ setting _ _ its_ring).
  repeat match goal with |- holds _ _ match ?instance with _ => _ end =>
    destruct instance eqn:?; [apply holds_And; split; [|apply holds_Not]|]
  end; try exact rest.
  all: (rewrite (beside_right first second) by eassumption) || (rewrite (beside_right second first) by eassumption).
  all: intros ordered; apply shown_event in shown_a, shown_b;
    (apply not_before, (ring_orders among (listed := listed) shown_a shown_b i_early j_early close ordered)) ||
    apply not_after, (ring_orders among (listed := listed) shown_b shown_a j_early i_early (near_sym close) ordered).
Qed.

Section Filling.
Context {allocation at_byte : Z} {s : summary} {env : valuation} {t u : thread} {l : label}.
Local Notation a := (renamed first_copy s).
Local Notation all_hold claims := (forall second, Forall (holds L (joint env second env)) claims).
Local Notation is_placed_owner :=
  (forall second, map (eval L (joint env second env)) (owner_of o allocation) = [thread_x u; thread_y u; thread_z u]).
Local Notation is_filled :=
  (exists v i, same_block t v = true /\ wrote_before G i v allocation at_byte /\
               forall w x, occurs G w v (Accesses x) -> target x = allocation -> w < i -> precedes w horizon).

Lemma filled_by_one {f : filler} {unwritten : list term} :
  sample allocation at_byte s env (lane L u) horizon t l -> all_hold unwritten -> same_block t u = true ->
  is_placed_owner -> In f (fillers o allocation) ->
  Forall (valid L) (filled_by k c o (copies summaries neighbour_copy) a allocation f unwritten) -> is_filled.
Proof.
  intros sampled missing together placed filling.
  pose proof (fun second => first_shows sampled second env) as reading.
  destruct f as [[position Q] [[ring R] way]]. unfold filled_by.
  apply in_flat_map in filling as ([number P] & found%Unsigned.in_numbered & filling).
  apply in_map_iff in filling as
    (entry & [= -> -> ->] & (all & (other & from & its_ring & <-)%in_each_ring & filling)%in_concat).
  apply in_map_iff in filling as (fill & [= -> -> its_way] & _).
  set (listed := Build_listed_ring _ (watched is_legal found) _ _ its_ring). intros [existing in_time]%Forall_cons_iff.
  pose proof (fun second => ring_view_right is_legal timely found 0 zero (reading second) (le_n _)) as reader.
  set (owner := fun x : positive => nth (pred (Pos.to_nat x)) (position_of u) 0%Z).
  assert (launched L u /\ means L (beside (standing is_legal found horizon t 0 0) owner) (can_hand_over c Q ring R way))
    as [exists_u able].
  { specialize (placed env). pose proof (never_unlinked (reading env) (reading env) _ existing) as never.
    rewrite Forall_cons_iff in never.
    destruct instantiate as [condition|] eqn:known; [|destruct never; auto using holds_one].
    rewrite holds_Not in never. match type of never with context [~ holds L ?E ?all] =>
      destruct (holds_or_not L E all) as [claims%holds_All|]; [|destruct never; auto] end.
    cbn [map] in claims. rewrite !Forall_cons_iff, !holds_Within in claims.
    rewrite <- !(map_nth (eval L (joint env env env))), placed in claims. apply same_block_iff in together. split.
    - destruct (occurs_launched (shown_event (reading env))) as (_ & _ & _ & in_grid). cbn in claims. unfold launched.
      lia.
    - refine (proj1 (beside_right (reader env) _ _ _ known) (proj1 claims)). intros var e at_var.
      apply (map_nth_error (eval L (joint env env env))), (nth_error_nth _ _ 0%Z) in at_var.
      rewrite <- at_var, map_app, placed.
      unfold owner, position_of. destruct together as (<- & <- & <-).
      now injection (shown_position (reading env)) as _ _ _ <- <- <-. }
  destruct (handed_over found (listed := listed) (way := way) (second := owner) (shown_event (reading env)) together
    exists_u)
    as (i & what & from & happens & noticed & earlier & handing & ordered & summarised); [|reflexivity|exact able|].
  { intros d ->. exact (nth_error_In _ _ its_way). }
  destruct (take_sample allocation at_byte t happens noticed ltac:(lia)) as (b & second & b_sampled).
  pose proof (neighbour_shows b_sampled sampled env together) as shown_b. exists u, i. split; [exact together|].
  split; [|intros w x at_w _ before; split; [lia|eauto]].
  apply (fun all => Forall_flat_map_in all (in_copies b_sampled _)) in in_time. specialize (summarised _ _ _ shown_b).
  cbn [RingTerms.R listed] in *. destruct sampled as [_ _ _ (_ & <- & <-)]. apply (shown_written shown_b).
  intros unwritten_b.
  destruct way as [d|]; [destruct summarised as [meeting ->]; rewrite meeting in in_time
                        |destruct summarised as (place & writes & <-); rewrite writes in in_time].
  all: apply (never_unlinked (reading second) shown_b _ (Forall_inv in_time)); repeat apply Forall_cons;
    [| |now rewrite holds_Not|apply missing].
  2, 4: apply holds_pairwise_equal;
    [now rewrite <- (map_length (eval L (joint env second env)) (owner_of _ _)), placed|];
        rewrite placed; exact (f_equal (firstn 3) (shown_position shown_b)).
  all: destruct (instantiate c _ (hands_over _ _ _ _ _)) eqn:known; [|apply holds_one].
  all: now apply (beside_right (reader second) (ring_view_right is_legal timely found _ _ shown_b ltac:(lia)) _ _
    known).
Qed.

Theorem filled_in_time {unwritten : list term} :
  sample allocation at_byte s env (lane L u) horizon t l -> all_hold unwritten -> same_block t u = true ->
  is_placed_owner ->
  Forall (valid L)
    (filled_goals k c o (copies summaries neighbour_copy) a allocation (fillers o allocation) unwritten) ->
  is_filled.
Proof.
  intros sampled missing together placed. pose proof (fun second => first_shows sampled second env) as reading.
  pose proof (incl_refl (fillers o allocation)) as among. revert unwritten missing among.
  generalize (fillers o allocation) at 1 3. intros all.
  induction all as [|[[position Q] [[ring R] way]] others rest]; cbn [filled_goals]; intros unwritten missing among.
  { intros goals. destruct (never_unlinked (reading env) (reading env) _ (Forall_inv goals) (missing env)). }
  apply incl_cons_inv in among as [filling among]. destruct instantiate as [knows|] eqn:known; [|now apply rest].
  assert (steady : forall second, eval L (joint env second env) knows = eval L (joint env env env) knows).
  { apply in_flat_map in filling as ([number P] & found%Unsigned.in_numbered & (entry & [= -> -> _] & _)%in_map_iff).
    intros second. now rewrite !(fun second => Unsigned.eval_instantiate is_allowed _ _ _ _
      (ring_view_right is_legal timely found 0 zero (reading second) (le_n _)) _ known). }
  intros [here later]%Forall_app. destruct (holds_or_not L (joint env env env) knows) as [sure|unsure].
  - refine (filled_by_one sampled _ together placed filling here). constructor; [|apply missing].
    unfold holds. now rewrite steady.
  - refine (rest _ _ among later). constructor; [|apply missing]. apply holds_Not. unfold holds. now rewrite steady.
Qed.
End Filling.
End RingViews.

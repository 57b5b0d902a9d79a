(** * What happens before a step that a thread knows of
    Not trusted. By induction over the execution, every giver adds in its turn. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export RingCells.
Import ListNotations.
Local Open Scope Z_scope.

Section Order.
Context {run : clean_run} {lawful : lawful_run}.

(** Event [e] happens before whatever [t] does from time [i] on. *)
Definition lies_behind (e : nat) (t : thread) (i : nat) : Prop :=
  exists own, (own < i)%nat /\ acts own /\ who own = t /\ leads e own.

Lemma behind_happens {e i : nat} {t : thread} {l : label} : lies_behind e t i -> occurs G i t l -> hb k L G e i.
Proof.
  intros (own & earlier & acting & <- & first) happens. exact (leads_hb first (acts_before acting happens earlier)).
Qed.

Definition has_notes (env : valuation) (t : thread) (i : nat) : Prop :=
  forall ring which, eval L env (noted (OfRing ring which)) = notes t i (OfRing ring which).

Lemma seen_notes (i : nat) : has_notes (seen i) (who i) i.
Proof. intros ring which. apply eval_noted. Qed.

Section Ring.
Context {listed : listed_ring}.
Local Notation C := (ring_cells R).

(** A thread that uses the same cells as [t] has seen the step complete, and has acquired that at [f]. *)
Definition was_seen (t : thread) (step : Z) (f : nat) : Prop :=
  exists r, sighting r /\ sought_step r = step /\ near (who r) t /\ acquired r f.

Definition knows_step (t : thread) (i : nat) (step : Z) : Prop := exists f, was_seen t step f /\ lies_behind f t i.

Lemma was_seen_near {t u : thread} {step : Z} {f : nat} : near t u -> was_seen t step f -> was_seen u step f.
Proof. intros close (r & saw & its_step & before & acquiring). exists r. eauto using near_trans. Qed.

Lemma sighting_uses {r : nat} : sighting r -> uses r.
Proof. now intros [acting ((_ & _ & on & _) & _)]. Qed.

Lemma was_seen_sane {t : thread} {step : Z} {f : nat} : was_seen t step f -> sane.
Proof. now intros (r & [? _]%sighting_uses%uses_sane & _). Qed.

Lemma knows_acquired {env : valuation} {t : thread} {i : nat} {step : Z} :
  has_notes env t i -> (i <= limit)%nat -> 0 <= step < eval L env (acquired_steps ring_number R) -> knows_step t i step.
Proof.
  unfold acquired_steps, awaited_step. spell. intros noting early. rewrite !noting. intros inside.
  destruct (sighted_steps t early) as [some each]. unfold note_of, lead in *.
  destruct (each step) as (r & _ & saw & <- & its_step & (f & earlier & acquiring)); [lia..|]. exists f.
  split; [exists r; auto using near_refl|]. exists f. destruct acquiring as (acting & same & _).
  now repeat (split; [easy|]); left.
Qed.

Section Below.
Context {bound : nat} (early : (bound <= limit)%nat) (orderly : orderly_below bound).

Lemma sighted_complete {r : nat} :
  (r <= bound)%nat -> sighting r ->
  exists source, reads_from C r source /\ (since source <= r)%nat /\ complete (who r) (sought_step r) (since source).
Proof.
  intros soon saw. pose proof (sighting_uses saw) as using_r. destruct (uses_sane using_r) as [is_sane _].
  pose proof saw as (acting & polling & _). pose proof (always_right early orderly is_sane using_r) as right.
  destruct (whole_source C ring_kept (proj1 (polling_gets acting polling))) as [source origin]. exists source.
  destruct (poller_finds early orderly is_sane using_r (le_n _) right soon acting polling (same_cell_refl C r) origin)
    as (_ & _ & _ & all).
  destruct (reader_finds early (le_n _) right soon (same_cell_refl C r) origin). auto.
Qed.

Lemma seen_complete {t : thread} {step : Z} {f : nat} : was_seen t step f -> (f <= bound)%nat -> complete t step f.
Proof.
  intros seen_so soon. pose proof (was_seen_sane seen_so) as is_sane.
  destruct seen_so as (r & saw & <- & close & (_ & _ & _ & order)).
  destruct (sighted_complete (r := r) ltac:(lia) saw) as (source & _ & sooner & all).
  apply (complete_near close), (complete_stays is_sane (i := since source)); [lia|exact all].
Qed.

Lemma finishes_right {w : nat} :
  (w < bound)%nat -> giving w -> new_given w = share (key (who w)) -> true_at w (may_finish P ring_number R).
Proof.
  intros soon adding full. destruct (orderly w soon adding) as (_ & _ & _ & _ & _ & finishing).
  apply finishing, means_is_enough. pose proof (slack_small (proj1 (uses_sane (giving_uses adding))) (key (who w))).
  lia.
Qed.

(** Each giver has finished a step that was seen, with a release that happens before the acquire. *)
Theorem seen_finished {t : thread} {step n : Z} {f : nat} :
  was_seen t step f -> (f <= bound)%nat -> 0 <= step -> 0 <= n < keys ->
  exists w release, (w < f)%nat /\ adds t n step w /\ true_at w (may_finish P ring_number R) /\
                    new_given w = share n /\ releases_all release w /\ leads release f.
Proof.
  intros seen_so soon natural keyed. pose proof (was_seen_sane seen_so) as is_sane.
  destruct seen_so as (r & saw & <- & close & acquiring). pose proof acquiring as (_ & _ & _ & order).
  destruct (sighted_complete (r := r) ltac:(lia) saw) as (source & origin & sooner & all).
  destruct (share_added is_sane (all natural n keyed)) as (w & earlier & (adding & nearby & <- & its_step) & full).
  pose proof (finishes_right (w := w) ltac:(lia) adding full) as finishing.
  destruct (finisher_releases (proj1 adding) finishing) as [release releasing]. exists w, release. split; [lia|].
  split; [unfold adds; eauto using near_trans|]. do 3 (split; [assumption|]).
  destruct source as [v|]; [|easy]. cbn [since] in *. pose proof (sighting_uses saw) as using_r.
  destruct (source_writes r (same_cell_refl C r) origin) as [v_writes _].
  assert (w_writes : writes_cell (C := C) r w).
  { split; [now apply giving_puts|]. apply (same_cell_near is_sane). destruct (giving_legal adding) as (_ & -> & _).
    now rewrite its_step, (proj2 (polling_gets (proj1 saw) (proj1 (proj2 saw)))). }
  assert (through : forall u, writes_cell (C := C) r u -> sent release u -> observes k G u r -> leads release f).
  { intros u [[operating _] same] sending observed.
    exact (received_in ring_kept sending operating (uses_operates using_r) same (or_intror observed) acquiring). }
  pose proof (reads_from_observes C ring_kept origin) as last.
  assert (itself : sent release w) by (exists release; split; [apply releasing|now left]).
  destruct (Nat.eq_dec w v) as [->|distinct]; [now apply (through v)|].
  pose proof (ring_in_line is_sane using_r) as line. destruct (alone R) eqn:sole.
  - apply (through v v_writes); [|exact last]. specialize (line w v w_writes v_writes).
    destruct v_writes as [[operating storing] same]. destruct (same_cell_uses using_r operating same) as [acting on].
    assert (again : giving v).
    { unfold giving, gives. destruct (alone_means is_sane sole) as (_ & _ & ->). now repeat (split; [assumption|]). }
    destruct (new_given_bounded early orderly (i := v) ltac:(lia) again) as (_ & _ & whole_share).
    destruct (finisher_releases acting (finishes_right (w := v) ltac:(lia) again (whole_share sole)))
      as (later & its_release & _ & _ & covering).
    exists later. split; [exact its_release|]. destruct releasing as ((? & ? & _ & ?) & _).
    apply covering; [lia|easy|congruence].
  - apply (through w w_writes itself), (Relation_Operators.t_trans _ _ _ v); [|exact last].
    apply (updates_in_line ring_kept r line w_writes v_writes). lia.
Qed.
End Below.
End Ring.

Lemma leads_forward {i j : nat} : leads i j -> (i <= j)%nat.
Proof. intros [->|?%hb_forward]; lia. Qed.

Definition all_orderly (bound : nat) : Prop := forall listed : listed_ring, orderly_below bound.

Theorem knows_known {bound : nat} (early : (bound <= limit)%nat) (orderly : all_orderly bound) {i : nat} :
  forall {listed : listed_ring} {env : valuation} {t : thread} {step : Z},
  (i <= bound)%nat -> has_notes env t i -> 0 <= step < eval L env (known_steps P ring_number R) -> knows_step t i step.
Proof.
  induction i as [i IH] using lt_wf_ind. intros listed env t step soon noting. unfold known_steps.
  pose proof (incl_refl (hearsays R)) as among. revert among. generalize (hearsays R) at 1 3.
  induction l as [|h others rest]; cbn [fold_right]; intros among inside; [apply (knows_acquired noting); [lia|easy]|].
  rewrite eval_Max in inside. apply incl_cons_inv in among as [its_hearsay among].
  destruct (Z_lt_le_dec step (eval L env (heard P h))) as [covered|]; [clear rest|apply rest; [easy|lia]].
  destruct inside as [natural _]. revert covered. unfold heard.
  destruct nth_error as [from|] eqn:found; [|cbn; lia]. set (source := Build_listed_ring _ _ _ _ found).
  branch usable idle; [|cbn; lia]. spell in usable. rewrite !eval_applied in *. cbn [map] in *. spell.
  set (last := eval L env (acquired_steps (heard_from h) from) - 1). intros covered.
  destruct (knows_acquired (listed := source) (step := last) noting)
    as (f & seen_so & own & earlier & acting & same & first);
    [lia|subst last; cbn [R ring_number source]; lia|].
  pose proof (leads_forward first).
  destruct (seen_finished (listed := source) early (orderly source) seen_so ltac:(lia) ltac:(lia) (proj2 usable))
    as (w & release & before & (_ & close & its_key & its_step) & (_ & _ & vouching) & _ & (_ & _ & _ & covering) &
      onward).
  apply (means_each_ring (ring_listed (listed_ring := listed))) in vouching. unfold vouches in vouching.
  rewrite means_All in vouching.
  specialize (vouching _ (in_map _ _ _ its_hearsay)). cbn [ring_number source] in vouching.
  rewrite Nat.eqb_refl in vouching.
  spell in vouching. rewrite (eval_own_key (listed := source) (seen_placed w)), !eval_applied in vouching.
  cbn [map] in vouching. rewrite eval_noted in vouching. specialize (vouching its_key).
  change (notes (who w) w (OfRing (heard_from h) Finished) = last) in its_step. rewrite its_step in vouching.
  destruct (IH w ltac:(lia) listed (seen w) (who w) step ltac:(lia) (seen_notes w) ltac:(lia))
    as (g & seen_before & e & sooner & e_acts & its_thread & leading).
  exists g. split; [exact (was_seen_near close seen_before)|]. exists own. do 3 (split; [assumption|]).
  eauto using leads_trans.
Qed.

Lemma finds_cell_open {listed : listed_ring} {i : nat} :
  all_orderly i -> giving i -> in_turn i /\ (true_at i (sensed Loads) -> true_at i (finds_open ring_number R)).
Proof.
  intros orderly adding. pose proof (giving_uses adding) as using_i. destruct (uses_sane using_i) as [is_sane _].
  pose proof (Nat.lt_le_incl _ _ (acts_early (proj1 adding))) as early.
  assert (waited : alone R = false -> 0 <= given_step i - ring_size R ->
                   exists f, (f < i)%nat /\ was_seen (who i) (given_step i - ring_size R) f).
  { intros shared natural. destruct (ring_legal (proj1 adding)) as (_ & _ & duty & _).
    destruct (duty (proj2 adding)) as [(_ & _ & ready) _]. rewrite shared in ready. destruct ready as [_ ready].
    spell in ready. rewrite eval_Max, eval_own in ready. fold (given_step i) in ready. cbn [eval zero] in ready.
    destruct (knows_known early orderly (step := given_step i - ring_size R) (le_n _) (seen_notes i))
      as (f & seen_so & own & earlier & _ & _ & first%leads_forward); [lia|]. exists f. split; [lia|exact seen_so]. }
  assert (turn : in_turn i).
  { intros shared natural. destruct (waited shared natural) as (f & earlier%Nat.lt_le_incl & seen_so).
    exact (complete_stays is_sane earlier (seen_complete early (orderly _) seen_so earlier) natural). }
  split; [exact turn|]. intros loading.
  destruct (update_finds early is_sane using_i (always_right early (orderly _) is_sane using_i i (le_n _))
              (conj (giving_puts adding) (same_cell_refl _ i)) loading) as [step showing].
  pose proof (giver_finds early (orderly _) is_sane (le_n _) showing adding (same_cell_refl _ i) turn) as ->.
  destruct showing as [_ _ open counted _ _ _ signature hidden].
  assert (seen_before : ~ unseen (shown i Got)).
  { intros unseen_yet. destruct (hidden unseen_yet) as [late nobody]. apply unseen_lazy in unseen_yet.
    destruct waited as (f & earlier & r & saw & its_step & close & _ & _ & _ & order); [|lia|].
    - apply not_true_is_false. intros (_ & _ & ?)%(alone_means is_sane). congruence.
    - apply (nobody r); assumption || lia. }
  rewrite (renew_seen seen_before) in *.
  destruct (giving_legal adding) as [is_giver _]. destruct (given_noted is_sane is_giver early) as (_ & own & _).
  destruct (others_bounded early (orderly _) is_sane (who i) _ (given_step i) (le_n _) (proj1 (proj1 is_giver)))
    as [grained bounded].
  unfold finds_open, in_grains, giving_phase. spell.
  rewrite means_shows_phase, eval_gathered, eval_phase_of, eval_total, !eval_own, eval_applied,
    (eval_own_share (seen_placed i)), (eval_if_odd (seen_placed i)), <- own.
  fold (given_step i). rewrite counted, means_signed, means_is_signer. do 3 (split; [assumption|]).
  intros [(t & its_giver & close & its_key & past)%signature mine].
  rewrite (giver_unique its_giver is_giver close) in past by congruence. now apply Z.lt_irrefl in past.
Qed.

Theorem always_orderly : all_orderly limit.
Proof.
  enough (forall bound, all_orderly bound) by easy. induction bound as [|i IH]; intros listed j; [easy|].
  intros [before| ->]%Nat.lt_succ_r%Nat.lt_eq_cases; [now apply IH|]. intros adding.
  destruct (finds_cell_open IH adding) as [turn finding]. split; [exact turn|]. split.
  - intros [open%means_shows_phase _]%finding. apply open.
  - destruct (ring_legal (proj1 adding)) as (_ & _ & duty & _). now apply (duty (proj2 adding)).
Qed.

(** ** The guarantee *)

Section Guarantee.
Context {listed : listed_ring}.
Local Notation C := (ring_cells R).

Lemma withheld_unseen {t u : thread} {i f : nat} :
  (i <= limit)%nat -> near t u -> 0 < note_of t i Withheld -> ~ was_seen u (note_of t i Withheld - 1) f.
Proof.
  intros early close positive seen_so%(was_seen_near (near_sym close)).
  assert (soon : (f <= limit)%nat) by (destruct seen_so as (_ & _ & _ & _ & ?%acts_early & _); lia).
  exact (withheld_open (was_seen_sane seen_so) early soon positive
    (seen_complete (le_n _) (always_orderly _) seen_so soon)).
Qed.

Lemma ring_guarantee_kept {i : nat} : acts i -> true_at i (ring_guarantee k P ring_number R).
Proof.
  intros acting. pose proof (Nat.lt_le_incl _ _ (acts_early acting)) as early. pose proof (always_orderly _) as orderly.
  split; [|split].
  - intros [adding loading]. apply finds_cell_open; [|easy..]. intros other j before. apply always_orderly. lia.
  - intros (_ & loading & using_i%(conj acting)). destruct (uses_sane using_i) as [is_sane _].
    destruct (whole_source C ring_kept (conj (uses_operates using_i) loading)) as [source origin].
    destruct (reader_finds (le_n _) (le_n _) (always_right (le_n _) orderly is_sane using_i) early (same_cell_refl C i)
      origin)
      as (_ & step & [_ _ (_ & live & _) _ _ _ _ _ _]).
    apply means_applied. cbn [map]. now rewrite eval_renewed.
  - destruct (is_lazy R); [|easy]. intros (polling & is_giver%(means_is_giver (seen_placed i)) & natural & behind).
    spell in natural. spell in behind. rewrite eval_awaited in *. rewrite eval_own in behind.
    pose proof (conj acting (proj1 (proj2 (proj2 polling))) : uses i) as using_i.
    destruct (uses_sane using_i) as [is_sane _].
    destruct (polling_gets acting polling) as [getting placed].
    destruct (whole_source C ring_kept getting) as [source origin].
    pose proof (always_right (le_n _) orderly is_sane using_i) as right.
    destruct (reader_finds (le_n _) (le_n _) right early (same_cell_refl C i) origin) as [sooner _].
    destruct (poller_finds (le_n _) orderly is_sane using_i (le_n _) right early acting polling (same_cell_refl C i)
      origin)
      as (step & [_ here [open _] _ _ earlier _ _ _] & reached & _).
    apply means_Or. rewrite !means_applied. cbn [map]. spell.
    rewrite eval_renewed, eval_phase_of, eval_awaited, <- (phase_next is_sane).
    apply Z.lt_eq_cases in reached as [beyond| ->]; [right|now left].
    apply (cells_apart is_sane) in beyond; [|congruence].
    apply Z.lt_eq_cases in beyond as [beyond| ->]; [|exact open]. apply earlier in beyond; [|now rewrite cell_next].
    pose proof (size_positive is_sane). pose proof (unfinished is_sane is_giver early behind).
    specialize (complete_stays is_sane sooner beyond ltac:(lia) _ (proj1 (proj1 is_giver))). lia.
Qed.
End Guarantee.

Theorem rings_guarantee_kept {i : nat} : acts i -> true_at i (rings_guarantee k P).
Proof.
  intros acting. apply means_All.
  intros t [(ring & R & found & <-)%in_each_ring|(ring & R & found & <-)%in_each_ring]%in_app_or;
    set (listed := Build_listed_ring _ _ _ _ found); [exact (ring_guarantee_kept (listed := listed) acting)|].
  destruct (_ =? 0); [easy|]. intros [positive covered]. spell in positive. spell in covered.
  unfold after_event in covered.
  rewrite eval_noted in *. rewrite eval_substitute in covered by reflexivity. pose proof (acts_early acting) as early.
  destruct (fun noting => knows_known (le_n _) always_orderly (listed := listed) (t := who i)
                            (step := notes (who i) i (OfRing ring Withheld) - 1) early noting
                            (conj (Zlt_0_le_0_pred _ positive) (proj2 (Z.lt_pred_le _ _) covered)))
                              as (f & seen_so & _).
  - intros other which. destruct (note_cases (who i) early) as [(_ & _ & ->)|[[] _]]; [|easy].
    destruct which; cbn -[next_ring_note]; now rewrite SuccNat2Pos.pred_id.
  - exact (withheld_unseen (listed := listed) (Nat.lt_le_incl _ _ early) (near_refl _) positive seen_so).
Qed.
End Order.

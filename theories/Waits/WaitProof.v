(** * The checker of waiting loops is sound *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require CheckerProof Steps Progress Ends.
From Cuq Require Import WaitObligations.
From Cuq Require Export Runs WaitCheck.
Import ListNotations.

Section Resting.
Context {endless : fair_run}.

Lemma idle_is_not_running {t : thread} {n : nat} :
  started L R n t -> idle_from R t n -> status_of (state_of t n) <> Running.
Proof.
  intros running idle ready. apply (idle_is_not_runnable running idle).
  change (status_of (state_after k c L t (events (until R n))) = Running) in ready.
  split; [apply running|]. split; [congruence|]. intros reply m source next u steps.
  apply Steps.step_not_waiting in steps; [easy|congruence].
Qed.

Lemma waiting_never_returns {t : thread} {n : nat} :
  idle_from R t n -> status_of (state_of t n) = Waiting -> never_returns R t.
Proof.
  intros idle waiting i returns.
  assert (early : i < n) by (apply Nat.nle_gt; intros late; exact (idle i _ late returns)).
  enough (status_of (state_of t n) = Stopped) by congruence. clear idle waiting. induction early as [|j _ stopped].
  - destruct returns as [reply steps%(run_steps is_fair)]. fold state_of in steps.
    unfold step, run_terminator, run_instruction, finish in steps.
    destruct (instructions _) as [|next rest], (status_of (state_of t i)); try discriminate;
      try (destruct ending; now inversion steps); [destruct find as [[]|]; [discriminate|]|];
      destruct next; cbn [effect] in steps; try destruct truthy in steps; discriminate.
  - destruct (state_next t j) as [(reply & l & _ & steps & _)|(_ & -> & _)]; [|exact stopped]. unfold step in steps.
    now rewrite stopped in steps.
Qed.
End Resting.

Section Waits.
Context {endless : fair_run}.
Variables (loops : list (list nat)) (proofs : list wait_proof).
Hypothesis checked : check_waits k c policy loops proofs = true.
Hypothesis others_end : forall t, busy R t -> ~ forall blocks n, In blocks loops -> ~ stays k c L R t blocks n.
Hypothesis held_up : forall n t,
  started L R n t -> never_returns R t -> ~ forall u, launched L u -> same_block t u = true -> ~ busy R u.

Let all : list wait := map wait_of proofs.
Let is_site (v : wait) : Prop := site_at all (head v) = Some v.
Let unsettled (t : thread) : prophecy := Prophecy 0 0 t (fun _ => false).

Lemma site_checked {v : wait} (side : role) :
  is_site v -> scoped k = true /\ (numeric (cell_type v) = true /\ (early_exit c = true -> (opening v <= 0)%Z)) /\
               panic_free (ghost_program k c policy all v side) c.
Proof.
  intros [(p & <- & listed)%in_map_iff _]%find_some. destruct (andb_prop _ _ checked) as [_ each].
  rewrite forallb_forall in each. specialize (each p listed). rewrite !andb_true_iff in each.
  destruct each as [[[[? ?] strict] for_waiter] for_signaller]. repeat split; try assumption.
  { intros lenient. rewrite lenient in strict. now apply Z.leb_le. }
  destruct side; [apply (CheckerProof.check_sound _ _ _ _ for_waiter)|apply
    (CheckerProof.check_sound _ _ _ _ for_signaller)];
    now left.
Qed.

Lemma unsettled_right {case : waiter_case} (t : thread) : is_right (unsettled t).
Proof. easy. Qed.

Lemma is_followed {case : waiter_case} {side : role} {t : thread} {o : prophecy} :
  is_site w -> launched L waiter_id -> launched L t -> is_right o ->
    (side = AsSignaller -> hinted (given w) [] <> 0%Z) ->
  (side = AsSignaller -> forall i, heard_right (actor_at i) i) ->
  followed all side t o.
Proof. intros (? & [? _] & ?)%(site_checked side). now split. Qed.

Lemma busy_idles {t : thread} : busy R t -> ~ ~ exists v a, is_site v /\ idles t v a.
Proof.
  intros active none. apply (others_end t active). intros loop n listed staying.
  refine (comes_to_spin all t loop active (proj1 (forallb_forall _ _) (proj1 (andb_prop _ _ checked)) _ listed) _ n _).
  - intros v m site spinning. apply (comes_to_idle t v spinning); [|intros [a idling]; eauto].
    intros a b iterating. destruct (iteration_launched t v iterating) as [_ [exists_t _]].
    pose (case := Build_waiter_case v t 0 0 0).
    destruct (waiter_iterations (case := case) all t (unsettled t) (a := a) (b := b)) as [|[]]; auto.
    now apply is_followed.
  - intros i b late jumping. apply (staying i b late).
    destruct (state_next t i) as [(_ & _ & _ & _ & leads)|(_ & _ & ?)]; fold state_of; congruence.
Qed.

Section Waiter.
Context {case : waiter_case}.
Variable since : nat.
Hypothesis site : is_site w.
Hypothesis waiting : starts waiter_id.
Hypothesis idling : idles waiter_id w since.
Hypothesis matching : is_the_waiter waiter_id since = true.
Hypothesis lowest : forall t v b, is_site v -> idles t v b -> ~ (0 <= level_at t v b < wait_level)%Z.

Let exists_waiter : launched L waiter_id.
Proof. now destruct waiting as [n []]. Qed.

Lemma waiter_iteration_at (o : prophecy) {a b : nat} :
  is_right o -> idle_iteration waiter_id w a b -> is_the_waiter waiter_id a = true ->
  is_the_waiter waiter_id b = true /\ hinted (given w) [] <> 0%Z /\
  (settled_at o a = true -> hinted (stuck w) [final o] <> 0%Z \/ sinks waiter_id o Major a b \/
                      snapshot_at o waiter_id w Major b = snapshot_at o waiter_id w Major a /\
                        sinks waiter_id o Minor a b).
Proof.
  intros right (iterating & idle & _).
  destruct (waiter_iterations all waiter_id o (a := a) (b := b)) as [falls|[_ claim]]; auto; [now apply is_followed|].
  unfold sinks, progress_at in *. cbn [snapshot_at] in falls. lia.
Qed.

Lemma stays_the_waiter (a b : nat) :
  idle_iteration waiter_id w a b -> is_the_waiter waiter_id a = true -> is_the_waiter waiter_id b = true.
Proof. intros idle matches. now apply (waiter_iteration_at (unsettled waiter_id) (a := a)). Qed.

Lemma all_as_demanded (side : role) :
  (forall t, launched L t -> followed all side t (unsettled waiter_id)) -> forall i, as_demanded side (actor_at i) i.
Proof.
  intros following i. destruct (happens_or_not R i (actor_at i)) as [(reply & l & found)|[[away|]%not_acting _]];
    [|now apply elsewhere_kept|easy].
  exact (meets_demands all side _ _ (following _ (happens_launched (ex_intro _ reply found))) i eq_refl).
Qed.

Lemma all_relay (i : nat) : relays_at (actor_at i) i.
Proof. apply (all_as_demanded AsWaiter). intros t exists_t. now apply is_followed. Qed.

Lemma as_signaller (t : thread) (o : prophecy) : launched L t -> is_right o -> followed all AsSignaller t o.
Proof.
  intros exists_t right. apply is_followed; try assumption; intros _; [|exact (always_heard_right all_relay)].
  intros unknown. apply (idles_on _ _ idling). intros (b & idle & _).
  now apply (waiter_iteration_at (unsettled waiter_id)) in idle.
Qed.

Lemma all_conform (i : nat) : conforms_at (actor_at i) i.
Proof. apply (all_as_demanded AsSignaller). intros t exists_t. now apply as_signaller. Qed.

Lemma limited_puts {i : nat} : is_limited i = true -> puts cell i = true.
Proof.
  unfold is_limited. destruct (obligation_of w); try apply alters_puts. now intros [?%alters_puts _]%andb_prop.
Qed.

Lemma few_limited : ~ ~ exists quiet, forall i, is_limited i = true -> i < quiet.
Proof.
  intros none. apply (all_eventually L (fun t n => forall i, n <= i -> by_thread t is_limited i = false)).
  - intros t n m later idle i late. apply idle. lia.
  - intros t exists_t never. assert (active : busy R t).
    { intros n idle. apply never. exists n. intros i late. apply not_true_is_false.
      intros [<- [_ storing]%limited_puts%andb_prop]%by_thread_iff.
      exact (idle i _ late (access_happens (or_intror storing))). }
    apply (busy_idles active). intros (v & a & its_site & idles_t). apply never. exists a. intros i late.
    apply not_true_is_false. intros altering.
    apply (idles_far t v (fun x => limited_by t x = limited_by t a) (S i) idles_t eq_refl).
    + intros x y idle <-. apply (signaller_iterations all t (unsettled t)
        (as_signaller t _ exists_t (unsettled_right _)) its_site idle).
    + intros (x & _ & later & same & _). pose proof (tally_counts _ altering later).
      pose proof (tally_grows (by_thread t is_limited) late). unfold limited_by in same. lia.
  - intros [quiet idle]. apply none. exists quiet. intros i altering. apply Nat.nle_gt. intros late.
    destruct (author_starts (limited_puts altering)) as [_ [exists_t _]].
    apply (eq_true_false_abs _ (proj2 (by_thread_iff _ _ _) (conj eq_refl altering))), idle; assumption.
Qed.

Section Settled.
Variables (last : Z) (settled : nat).
Hypothesis reads_last : forall r, settled <= r -> gets cell r = true -> view (value_got cell r) = last /\
  alters cell view r = false.

Let seeing (n : Z) (other : thread) : prophecy := Prophecy last n other (fun i => settled <=? i).

Lemma seeing_right (n : Z) (other : thread) : is_right (seeing n other).
Proof. intros i r late%Nat.leb_le later. apply reads_last. lia. Qed.

Lemma waiter_is_stuck : hinted (stuck w) [last] <> 0%Z.
Proof.
  intros free. pose (rank m i := Z.to_nat (snapshot_at (seeing 0 waiter_id) waiter_id w m i)).
  assert (ends : forall high low a, settled <= a -> idles waiter_id w a -> is_the_waiter waiter_id a = true ->
                                    rank Major a = high -> rank Minor a <> low).
  { induction high as [high by_major] using lt_wf_ind. induction low as [low by_minor] using lt_wf_ind.
    intros a late still matches <- <-. apply (idles_on _ _ still). intros (b & idle & later).
    destruct (waiter_iteration_at _ (seeing_right 0 waiter_id) idle matches) as (again & _ & ranked).
    pose proof (iteration_forward _ _ (proj1 idle)). unfold sinks in ranked.
    destruct (ranked (proj2 (Nat.leb_le _ _) late)) as [|[lower|[same lower]]]; [easy| |].
    - apply (by_major (rank Major b)) with (low := rank Minor b) (a := b); easy || (unfold rank; lia).
    - apply (by_minor (rank Minor b)) with b; easy || (unfold rank; lia). }
  apply (idles_far _ _ _ settled idling matching stays_the_waiter). intros (x & y & late & matches & idle & later).
  pose proof (iteration_forward _ _ (proj1 idle)).
  exact (ends _ _ y ltac:(lia) later (stays_the_waiter _ _ idle matches) eq_refl eq_refl).
Qed.

Lemma busy_has_fulfilled {t : thread} (n : nat) :
  launched L t -> busy R t -> ~ ~ exists i, n <= i /\ happens R i t Silent /\
    hinted (spinner w) (phase t (S i) :: coordinates t) <> 0%Z /\ has_fulfilled last t (S i).
Proof.
  intros exists_t active none. apply (busy_idles active). intros (v & a & its_site & idles_t).
  apply (idles_far t v (fun _ => True) (n + settled) idles_t I); [easy|]. intros (x & y & late & _ & idle & later).
  apply none. destruct (proj1 idle) as (i & -> & sooner & _ & jumping & _). exists i. split; [lia|].
  split; [exact (jump_is_silent t jumping)|].
  apply (signaller_iterations all t _ (as_signaller t _ exists_t (seeing_right 0 t)) its_site idle); [apply Nat.leb_le;
    lia|].
  pose proof (lowest t v _ its_site later). destruct idle as (_ & _ & ?). lia.
Qed.

Lemma all_have_fulfilled (t : thread) (n : nat) : starts t -> ~ ~ exists i, n <= i /\ has_fulfilled last t i.
Proof.
  intros (m & exists_t & time & begins & early) none.
  apply (busy_has_fulfilled n exists_t); [|intros (i & ? & _ & _ & ?); eauto].
  intros stop idle. set (i := n + m + stop). assert (still : idle_from R t i) by (intros j l late; apply idle; lia).
  assert (running : started L R i t) by (split; [exact exists_t|exists time; split; [exact begins|lia]]).
  pose proof (fun u => claims_at_rest _ _ _ _ (as_signaller t _ exists_t (seeing_right 0 u)) i) as claims.
  assert (pending : forall u env, mirrors t (values (state_of t i)) (ghosts_at all t (seeing 0 u) i (S i)) env ->
                                ~ means L env (fulfilled k w)).
  { intros u env same done. apply none. exists i. split; [lia|].
    exact (means_fulfilled (proj1 (proj1 (proj2 (site_checked AsSignaller site)))) (mirrors_position t same)
             (ghosts_fixed same) (ghosts_recorded same) done). }
  pose proof (idle_is_not_running running still) as resting. pose proof (waiting_never_returns still) as stalled.
  destruct (status_of (state_of t i)) eqn:waits; [easy| |destruct (claims t) as (env & same & claim);
    exact (pending _ _ same claim)].
  apply (held_up i t running (stalled eq_refl)). intros u exists_u together active.
  apply (busy_has_fulfilled i exists_u active). intros (j & later & silent & spinning & _).
  
  rewrite (same_phase running still waits (stalled eq_refl) together later silent) in spinning.
  apply same_block_iff in together as (same_x & same_y & same_z).
  destruct (claims u) as (env & same & claim).
  pose proof (ghosts_fixed same) as fixing.
  assert (places : map (eval L env) (peer k) = coordinates u).
  { injection (mirrors_position t same) as _ _ _ ? ? ?. unfold coordinates. cbn [peer map]. rewrite !fixing.
    cbn. congruence. }
  assert (is_u : thread_here (env := env) (peer k) = u).
  { destruct u. injection places as <- <- <- <- <- <-. reflexivity. }
  apply (pending _ _ same), claim. spell.
  rewrite means_launched, (means_is_me (mirrors_position t same)), (means_hint fixing), is_u, map_cons, places,
    (mirrors_ghosts _ _ _ _ same).
  split; [exact exists_u|]. split; [|exact spinning]. intros <-. exact (active _ idle).
Qed.
End Settled.

Lemma waiter_goes_on : False.
Proof.
  pose proof (proj1 (proj2 (site_checked AsSignaller site))) as number. apply few_limited. intros [limit few].
  apply (limits_suffice limit number all_conform few). clear few. intros [quiet few].
  apply (settles cell (cell_coherent _ _ number (fun i => proj1 (all_conform i))) view quiet few).
  intros (last & settled & ending & reading).
  assert (reads_last : forall r, settled + quiet <= r -> gets cell r = true ->
                                 view (value_got cell r) = last /\ alters cell view r = false).
  { intros r late getting. split; [apply reading; [lia|exact getting]|]. apply not_true_is_false. intros ?%few. lia. }
  apply (nobody_is_stuck last quiet number waiting all_conform few ending (waiter_is_stuck _ _ reads_last)).
  - intros n. exact (they_suffice _ _ _ _ (as_signaller _ _ exists_waiter (seeing_right _ _ reads_last n waiter_id))
      eq_refl).
  - exact (all_have_fulfilled _ _ reads_last).
  - intros n none. apply (idles_far _ _ _ n idling matching stays_the_waiter).
    intros (x & y & late & matches & idle & _). apply none. exists x, y.
    pose proof (iteration_forward _ _ (proj1 idle)). split; [lia|].
    apply (signaller_iterations all _ _ (as_signaller _ _ exists_waiter (seeing_right _ _ reads_last 0 waiter_id)) site
      idle);
      [reflexivity|exact (stays_the_waiter _ _ idle matches)].
  - exact all_relay.
  - intros t exists_t active none. apply (busy_has_fulfilled _ _ reads_last 0 exists_t active).
    intros (i & _ & _ & spinning & _). eauto.
Qed.
End Waiter.

Lemma nobody_idles (bound : nat) :
  forall t v b, is_site v -> idles t v b -> ~ (0 <= level_at t v b < Z.of_nat bound)%Z.
Proof.
  induction bound as [|bound IH]; intros t v b site idling low; [lia|]. apply (idles_on _ _ idling).
  intros (next & [running%iteration_launched _] & _).
  apply (waiter_goes_on
           (case := Build_waiter_case v t (local_value 0 (cell_at v) t b) (level_at t v b) (local_value 0 (key v) t b))
           b site running idling).
  - unfold is_the_waiter, level_at. cbn [w waiter_id cell_offset wait_level wait_key]. rewrite !Z.eqb_refl.
    now destruct (same_thread_spec t t).
  - intros u other a its_site idles_u lower. apply (IH u other a its_site idles_u). cbn [wait_level] in lower. lia.
Qed.

Lemma nobody_is_busy (t : thread) : ~ busy R t.
Proof.
  intros active. apply (busy_idles active). intros (v & a & site & idling). apply (idles_on _ _ idling).
  intros (b & (_ & _ & natural) & later). apply (nobody_idles (S (Z.to_nat (level_at t v b))) t v b site later). lia.
Qed.
End Waits.

(** The [waiting] loops have no rank, and [waits] says why they end. *)
Record waiting_argument : Set := WaitingArgument { waiting : list (list nat); waits : list wait_proof }.

(** Unless the threads of a warp are scheduled [independent]ly, one that spins can starve the one that it waits for.
    The loops must then end whatever value their cells are left with. *)
Theorem check_waits_sound (k : kernel) (c : contract) (o : Outline.proof_outline) (claimed : list property) :
  Checker.check k c o claimed = true -> free_of Barrier k c ->
  forall (policy : scheduling) (a : Ends.argument) (independent : bool) (b : waiting_argument),
    Ends.check_loops k c o claimed (waiting b) a && check_waits k c policy (waiting b) (waits b) &&
    (independent || forallb never_blocks (waits b)) = true -> terminates k c policy.
Proof.
  intros outlined meets policy a independent b [[ranked checked]%andb_prop _]%andb_prop.
  apply (Ends.terminates_unless_waiting k c o claimed outlined meets policy _ _ ranked).
  intros L R within is_fair clean others_end.
  apply (nobody_is_busy (endless := Build_fair_run k c policy L R within is_fair clean) _ _ checked others_end).
  intros n t. exact (Busy.some_thread_is_busy within is_fair clean meets).
Qed.

(** * Refuting termination
    Not trusted. A hang is a launch, a stem that starts some blocks, and a lap that then repeats for
    ever. Some threads never return in it: either the lap comes back to its start, which an empty one
    does in a stuck state, or each of them is in a trap. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Tables Threads Machine MachineProof Starts RoundRobin.
From Cuq Require Preconditions.
From Cuq Require Export Termination Witness.
From Cuq Require Cycle Trap.
Import ListNotations.

Inductive reason : Set := Repeats (apart_from : Cycle.drift) | Trapped (traps : list Trap.trap).

(** Each part of the stem starts the block of a thread. [stuck] are threads of different blocks that
    never return: one for each resident block, unless all blocks have started. *)
Record hang : Set := Hang {
  hang_launch : sparse_launch; stem : list (thread * list turns); lap : list turns; stuck : list thread; why : reason }.

Definition step_by_step (schedule : list turns) : list thread :=
  flat_map (fun '(Turn t count _) => repeat t (Z.to_nat count)) (flat_map one_by_one schedule).

(** The threads that a lap leaves out get their turn at its end. *)
Definition completed (shape : list (Z * Z * Z)) (begun schedule : list thread) : list thread :=
  let named := fold_right (fun t => put (thread_key t) true) blank schedule in
  schedule ++ filter (fun t => negb (get false (thread_key t) named)) (flat_map (block_of shape) begun).

Fixpoint all_different (numbers : list Z) : bool :=
  match numbers with [] => true | n :: rest => negb (existsb (Z.eqb n) rest) &&& all_different rest end.

Definition no_block_due (policy : scheduling) (L : launch) (begun stuck : list thread) : bool :=
  let count := (input L 4 * (input L 5 * input L 6))%Z in
  (room policy L <=? Z.of_nat (length stuck))%Z &&& all_different (map (block_index L) stuck) |||
  (count <=? Z.of_nat (length begun))%Z &&& every (has_begun L begun) (span 0 count).

Definition check_hang (k : kernel) (c : contract) (policy : scheduling) (h : hang) : bool :=
  let L := launch_of (hang_launch h) in
  let shape := positions L in
  let schedule := step_by_step (lap h) in
  check_launch c (hang_launch h) &&&
  match run_stem k c policy L shape at_launch [] (map (fun '(t, part) => (t, step_by_step part)) (stem h)), stuck h with
  | Some (m, begun), _ :: _ =>
      every (may_run L begun) schedule &&& no_block_due policy L begun (stuck h) &&&
      every (fun t => may_run L begun t &&& negb (is_returned (slot_of k m t))) (stuck h) &&&
      match why h with
      | Repeats drift => Cycle.comes_back k c L shape drift m (completed shape begun schedule)
      | Trapped traps => every (fun t => existsb (Trap.catches k (hang_launch h) L m t) traps) (stuck h)
      end
  | _, _ => false
  end.

Lemma in_completed (L : launch) (begun schedule : list thread) (t : thread) :
  Forall (launched L) begun -> every (may_run L begun) schedule = true ->
  In t (completed (positions L) begun schedule) <-> may_run L begun t = true.
Proof.
  rewrite Forall_forall, every_iff. intros real allowed. unfold completed. rewrite in_app_iff, filter_In, in_flat_map.
  split.
  - intros [listed|[(b & known & near) _]]; [auto|]. apply in_block_of in near as [inside same%same_block_iff]; [|auto].
    apply may_run_iff. split; [easy|]. apply in_map_iff. exists b. split; [|easy]. unfold block_index.
    now destruct same as (-> & -> & ->).
  - intros [inside (b & same & known)%in_map_iff]%may_run_iff.
    destruct get eqn:named; [left|right; split; eauto using same_index].
    clear - named. induction schedule as [|u rest IH]; cbn [fold_right] in named; [now rewrite get_blank in named|].
    rewrite get_put_thread in named. destruct (same_thread_spec u t); [now left|right; auto].
Qed.

Lemma all_different_sound (numbers : list Z) : all_different numbers = true -> NoDup numbers.
Proof.
  induction numbers as [|n rest IH]; [constructor|]. intros [fresh%negb_true_iff later]%both_true. constructor; [|auto].
  intros again. apply not_true_iff_false in fresh. apply fresh, existsb_exists. exists n. now rewrite Z.eqb_refl.
Qed.

Theorem check_hang_run (k : kernel) (c : contract) (policy : scheduling) (h : hang) :
  check_hang k c policy h = true ->
  exists L R t, allowed c L /\ fair k c policy L R /\ launched L t /\ never_returns R t.
Proof.
  unfold check_hang. set (L := launch_of (hang_launch h)).
  intros [within%Preconditions.check_launch_allowed checked]%both_true.
  destruct run_stem as [[m begun]|] eqn:ran; [|easy]. apply run_stem_sound in ran as (past & start & before).
  destruct (stuck h) as [|first others] eqn:listed; [easy|]. rewrite <- listed in checked.
  apply both_true in checked as [[[legal full]%both_true alive]%both_true forever].
  set (whole := completed (positions L) begun (step_by_step (lap h))) in *.
  pose proof (fun t => in_completed L begun _ t (begun_launched _ _ _ _ _ _ _ _ before) legal) as exact.
  fold whole in exact.
  assert (hanging : forall t, In t (stuck h) ->
            may_run L begun t = true /\ never_returns (round_robin k c L past start m whole) t).
  { intros t named. destruct (proj1 (both_true _ _) (proj1 (every_iff _ _) alive t named)) as [runs here%negb_true_iff].
    split; [easy|]. apply (returns_in_laps _ _ _ _ _ _ _ _ _ before exact). intros n. unfold after_laps.
    destruct (why h) as [drift|traps]; [now rewrite (Cycle.comes_back_sound _ _ _ _ _ _ _ _ _ forever)|].
    apply (proj1 (every_iff _ _) forever), existsb_exists in named as (p & _ & caught).
    assert (laps : exists schedule, Nat.iter n (fun last => follow k c L (positions L) last whole) m =
                                    follow k c L (positions L) m schedule).
    { induction n as [|n [schedule IH]]; [now exists []|]. exists (schedule ++ whole). now rewrite follow_app, <- IH. }
    destruct laps as [schedule ->], (from_launch _ _ _ _ _ _ _ _ before) as [so_far ->].
    exact (Trap.catches_sound _ _ _ _ _ eq_refl _ _ _ _ caught here). }
  exists L, (round_robin k c L past start m whole), first. split; [easy|]. split.
  - apply (round_robin_fair _ _ _ _ _ _ _ _ _ before exact _ hanging).
    apply either_true in full as [[crowded%Z.leb_le different%all_different_sound]%both_true|[_ all]%both_true];
      [now right|left].
    intros t inside. apply has_begun_iff, (proj1 (every_iff _ _) all), in_span, (index_range L inside).
  - destruct (hanging first) as [[inside _]%may_run_iff never]; [rewrite listed; now left|easy].
Qed.

Theorem check_hang_sound (k : kernel) (c : contract) (policy : scheduling) (h : hang) :
  check_hang k c policy h = true -> hangs_or_faults k c policy.
Proof.
  intros (L & R & t & within & is_fair & inside & forever)%check_hang_run [ends free].
  refine (ends L R t within is_fair _ inside forever). intros n p i.
  exact (no_fault k c free L _ within (always_consistent _ _ _ _ _ is_fair n) i p).
Qed.

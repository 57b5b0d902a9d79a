(** * The checker of proofs of postconditions is sound *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Values.
From Cuq Require Export Plan.
Import ListNotations.
Local Open Scope Z_scope.

Lemma observers_pass (k : kernel) (c : contract) (s : setting) (duties : list duty) :
  forall proofs, observers_checked k c s duties proofs = true -> forall d, In d duties -> exists lemmas, panic_free (observer k s d lemmas) c.
Proof.
  induction duties as [|first rest IH]; intros [|[lemmas o] others]; try easy. cbn [observers_checked].
  destruct Checker.check eqn:checked; [|easy]. intros later d [<-|listed]; [|eauto].
  exists lemmas. apply (CheckerProof.check_sound _ _ _ _ checked), in_eq.
Qed.

Lemma first_thread_launched (c : contract) (L : launch) : allowed c L -> launched L (Thread 0 0 0 0 0 0).
Proof.
  intros [limits _]%Forall_app. unfold hardware_limits in limits. rewrite !Forall_cons_iff in limits. cbn [satisfies] in limits.
  rewrite !holds_And, !holds_AtMost in limits. cbn in limits. unfold launched. cbn. lia.
Qed.

Theorem check_plan_sound (k : kernel) (c : contract) (post : postcondition) (p : plan) : check_plan k c post p = true -> ensures k c [post].
Proof.
  destruct p as [f s strides allocation ty position owner proofs]. unfold check_plan.
  destruct prepare as [[more claim beyond]|] eqn:prepared; [|easy]. rewrite !andb_true_iff, !Z.ltb_lt, Pos.leb_le, negb_true_iff, !forallb_forall.
  intros [[[[[[[[is_tame has_shape] old_clauses] global] positive] real] sized] promised] checked] L G memory allowed_L consistent_G ended clean behind.
  pose proof (observers_pass _ _ _ _ _ checked) as passed. set (c' := Contract _ _) in passed. constructor; [|constructor].
  set (run := Build_clean_run k c L G (length (events G)) consistent_G (fun p i _ => clean i p)).
  assert (quiet : @calm_run run).
  { split; intros i t l [reply found]; [apply nth_error_Some; cbn in *; congruence|].
    exact (proj1 (tame_step is_tame (code_tame (run := run) f is_tame t i) (event_steps (run := run) found))). }
  assert (faultless : forall i t p, ~ occurs G i t (Faults p)) by (intros i t p fails; apply (clean i p); left; eauto).
  set (A := afterwards L memory).
  assert (A_extends : alike (Some 0) f L A) by (split; [easy|]; intros a _ natural; cbn; now rewrite (proj2 (Z.ltb_ge _ _))).
  apply (prepare_sound _ _ _ A _ _ _ _ A _ prepared); [now split; [split|]|]. intros base same wider laws_hold. cbn [reached laws remaining] in *.
  assert (extends_L : forall index, alike (Some 0) f L (watching beyond base index)).
  { intros index. apply (alike_trans (g := f) A_extends); [now split|]. exact (alike_trans same wider (with_input_alike _ _ _)). }
  assert (allowed_all : forall index, allowed c' (watching beyond base index)).
  { intros index. unfold allowed, clauses. cbn [c' requires]. rewrite app_assoc. apply Forall_app. split; [|apply laws_hold, with_input_alike].
    apply Forall_forall. intros cl listed. apply (satisfies_alike cl (extends_L index) (old_clauses _ listed)), (proj1 (Forall_forall _ _) allowed_L _ listed). }
  assert (promises_pass : forall p, In p (promises s) -> @passes run s c' (duty_of beyond p) /\ promise_stays beyond p = true /\ early_exit c = false).
  { intros p listed. split; [apply passed, in_cons, in_map, listed|]. now apply promised in listed as [inside strict%negb_true_iff]%andb_prop. }
  split; [|exists (watching beyond base 0); split; [apply with_input_alike|]].
  - intros a at_byte natural listed. cbn. rewrite (proj2 (Z.ltb_lt _ _)), (proj2 (Z.ltb_ge _ _)), Z.opp_involutive by lia.
    eapply (read_only_kept (run := run) s f beyond c' base); eauto. apply passed, in_eq.
  - eapply (claim_holds (run := run) s f beyond c' base) with (allocation := allocation); eauto using first_thread_launched; [apply passed, in_eq|].
    rewrite (proj2 same) by (easy || lia). cbn. now rewrite (proj2 (Z.ltb_lt _ _)), Z.opp_involutive by lia.
Qed.

Theorem check_plans_sound (k : kernel) (c : contract) (all : list postcondition) (plans : list plan) :
  check_plans k c all plans = true -> ensures k c all.
Proof.
  revert plans. induction all as [|post rest IH]; intros plans checked L G memory; [constructor|]. destruct plans as [|p others]; [discriminate|].
  cbn [check_plans] in checked. destruct check_plan eqn:first; [|discriminate]. intros allowed_L consistent_G ended clean behind.
  constructor; [apply Forall_inv with (l := [])|]; [eapply (check_plan_sound _ _ _ _ first)|eapply (IH _ checked)]; eassumption.
Qed.

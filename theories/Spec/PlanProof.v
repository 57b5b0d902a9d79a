(** * The checker of proofs of postconditions is sound *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Knowledge Updates.
From Cuq Require Export Plan.
Import ListNotations.
Local Open Scope Z_scope.

Lemma ghost_programs_pass (k : kernel) (c : contract) (s : setting) (duties : list duty) :
  forall proofs, ghost_programs_checked k c s duties proofs = true -> forall d, In d duties ->
    panic_free (ghost_program k s d) c.
Proof.
  induction duties as [|first rest IH]; intros [|o others]; try easy. cbn [ghost_programs_checked].
  destruct Checker.check eqn:checked; [|easy]. intros later d [<-|listed]; [|eauto].
  apply (CheckerProof.check_sound _ _ _ _ checked), in_eq.
Qed.

Lemma goals_pass (c : contract) (M : launch) (goals : list (term * term)) :
  allowed c M -> forall outlines, goals_checked c goals outlines = true -> Forall (is_implied M) goals.
Proof.
  intros within. induction goals as [|goal rest IH]; intros [|o others]; try easy. cbn [goals_checked].
  destruct Checker.check eqn:checked; [|easy].
  intros later%IH. constructor; [|exact later].
  exact (implication_sound c M goal (CheckerProof.check_sound _ _ _ _ checked _ (in_eq _ _)) within).
Qed.

Lemma allowed_with (c : contract) (more : list clause) (M : launch) :
  allowed c M -> Forall (satisfies M (fun _ => 0)) more -> allowed (with_clauses c more) M.
Proof.
  intros old new. unfold allowed, clauses. cbn [with_clauses requires]. rewrite app_assoc. now apply Forall_app.
Qed.

Lemma eval_ends (M : launch) (env : valuation) (allocation : Z) (ty : type) (position claim : term) (way : trend)
    (d := AtUpdates allocation ty position way claim) :
  eval M env (old_value allocation ty position) = at_first d M /\
  eval M env (new_value allocation ty position) = at_launch M (- allocation) ty (watched_start d M).
Proof.
  split; [exact (eval_initial d M)|]. cbn [new_value Final Initial eval].
  change (closed position) with (watched_position d). now rewrite eval_watched.
Qed.

Lemma first_thread_launched (c : contract) (L : launch) : allowed c L -> launched L (Thread 0 0 0 0 0 0).
Proof.
  intros [limits _]%Forall_app. unfold hardware_limits in limits. rewrite !Forall_cons_iff in limits.
  cbn [satisfies] in limits.
  rewrite !holds_And, !holds_AtMost in limits. cbn in limits. unfold launched. cbn. lia.
Qed.

Section Methods.
Local Set Default Proof Using "All".
Context {run : clean_run} {quiet : calm_run}.
Context {f : frontier} {s : setting} {memory : Z -> Z -> Z} {allocation : Z} {ty : type} {position claim : term}
  {team : cooperation} {proofs : list ghost_proof}.
Local Notation told := (informed k s team).
Hypothesis is_tame : tame k f = true.
Hypothesis has_shape : (7 <= free_input f)%positive.
Hypothesis faultless : forall i t p, ~ occurs G i t (Faults p).
Hypothesis ended : complete L G.
Hypothesis behind : leaves_behind k L G memory.
Hypothesis exists_first : launched L (Thread 0 0 0 0 0 0).
Hypothesis global : is_shared k allocation = false.
Hypothesis real : 0 < allocation < free_allocation f.
Hypothesis sized : 0 < size_of ty.

(** Whatever extends [base] is the real launch, ends as the real run does, and keeps to [wider]. *)
Definition stands_for (wider : contract) (beyond : frontier) (base : launch) : Prop :=
  early_exit wider = early_exit c /\ further f beyond /\
  forall M, alike None beyond base M -> alike (Some 0) f L M /\ allowed wider M /\
    contents M (- allocation) = memory allocation.

Definition is_frozen : Prop := forall a at_byte, In a (read_only s) -> memory a at_byte = contents L a at_byte mod 256.

Section Duty.
Context {wider : contract} {beyond : frontier} {base : launch}.
Hypothesis stands : stands_for wider beyond base.

Lemma extends_real (index : Z) : alike (Some 0) f L (watching beyond base index).
Proof. apply stands, with_input_alike. Qed.

Lemma ends_alike : contents base (- allocation) = memory allocation.
Proof. apply stands, alike_refl. Qed.

Lemma allowed_watching (index : Z) : allowed wider (watching beyond base index).
Proof. apply stands, with_input_alike. Qed.

Lemma cooperation_sound (index : Z) (M := watching beyond base index) :
  cooperation_checked k wider f s team = true ->
  always M (givens (remarked told)) /\ always_read M (readings (remarked told)).
Proof.
  assert (silent : forall N, always N (fun _ => [])) by (intros N n t l _ _ remark; now destruct (code _) as [[] []]).
  assert (unread : forall N, always_read N []) by easy.
  destruct team as [|n proof|y proof]; [now split| |]; intros [checks ghost]%andb_prop;
    pose proof (ghost_programs_pass _ _ _ _ _ ghost _ (in_eq _ _)) as passed; (split; [|try apply unread]);
      try apply silent.
  - apply andb_prop in checks as [tame_net checked].
    apply (NetworkProof.check_network_sound wider f n M is_tame has_shape ended faultless (extends_real index)
      (allowed_watching index)
             (proj1 stands) tame_net checked).
    apply (all_claimed (feeding_in s (NetworkProof.claiming k n)) f beyond wider base is_tame has_shape extends_real
      allowed_watching)
      with (d := no_duty); easy || (intros; apply silent).
  - rewrite !andb_true_iff, negb_true_iff, Z.leb_le, Z.ltb_lt, (proj1 stands) in checks.
    apply (tally_sound y (feeding_in s (tallying y))); try easy; [|intros i low; apply extends_real; lia].
    apply (all_dutiful _ f beyond wider base is_tame has_shape extends_real allowed_watching);
      easy || (intros; apply silent).
Qed.

Lemma duty_done {d : duty} :
  duty_checked k wider f s team beyond d proofs = true -> dutiful told d (watching beyond base 0) horizon /\ is_frozen.
Proof.
  intros [[folded invariant_holds]%andb_prop checked]%andb_prop.
  pose proof (ghost_programs_pass _ _ _ _ _ checked) as passed.
  assert (done : dutiful told d (watching beyond base 0) horizon).
  { apply (all_dutiful told f beyond wider base is_tame has_shape extends_real allowed_watching);
      [|exact faultless|intros index; now apply cooperation_sound..|apply passed, in_eq].
    intros p listed. split; [apply passed, in_cons, in_map, listed|]. unfold may_have_invariant in *.
    rewrite <- (proj1 stands). exact (proj1 (forallb_forall _ _) invariant_holds p listed). }
  split; [exact done|]. intros a at_byte. exact (read_only_kept told memory behind a at_byte done).
Qed.

Lemma unstored : window (remarked told) = None.
Proof. now destruct team. Qed.

Lemma stored_sound {owner : list term} :
  is_contended k allocation = false ->
  dutiful told (AtReturn allocation ty position owner claim) (watching beyond base 0) horizon ->
  holds (watching beyond base 0) (fun _ => 0) claim.
Proof. intros plain done. eapply (claim_holds told f beyond base); eauto using extends_real, ends_alike. Qed.

Lemma moved_sound {way : trend} {by_latest : bool} {owner : list term} :
  dutiful told (AtUpdates allocation ty position way (moved_claim allocation ty position claim way by_latest owner))
    (watching beyond base 0) horizon ->
  holds (watching beyond base 0) (fun _ => 0) claim.
Proof.
  set (M := watching beyond base 0). set (asserted := moved_claim _ _ _ _ _ _ _). set (d := AtUpdates _ _ _ _ _).
  intros done.
  pose proof (ends_beyond_peaks done ended unstored memory _ extends_real behind exists_first global real sized
    ends_alike)
    as peaks.
  destruct (ends_as_a_latest done ended unstored memory _ extends_real behind exists_first global real sized ends_alike)
    as (u & exists_u & latest). fold M d in peaks, latest.
  destruct (in_charge_exists M (Thread 0 0 0 0 0 0) (map (fixed M) owner)) as [_ (o & exists_o & charged)];
    [now apply (launched_alike f beyond base has_shape extends_real)|].
  apply (launched_alike f beyond base has_shape extends_real) in exists_o.
  set (values t := account_values t (fun which => ledger d M t which horizon)).
  pose proof (fun t => eval_ends M (values t) allocation ty position asserted way) as ends. cbv zeta in ends.
  fold d in ends.
  assert (owns : holds M (values o) (responsible 6 (map closed owner))).
  { apply (holds_responsible M o); [|now rewrite map_map, (map_ext _ _ (eval_closed M))].
    intros x low.
    now assert (x = 1 \/ x = 2 \/ x = 3 \/ x = 4 \/ x = 5 \/ x = 6)%positive as [->|[->|[->|[->|[->| ->]]]]] by lia. }
  enough (exists t, launched L t /\ holds M (values t)
            (if by_latest then If (Equal (new_value allocation ty position) (old_value allocation ty position))
              (responsible 6 (map closed owner))
                                  (Equal (Add (old_value allocation ty position) (Var 9))
                                    (new_value allocation ty position)) else responsible 6 (map closed owner)))
    as (t & exists_t & concerned).
  { pose proof (claimed_at_end done ended t exists_t) as claimed. change (holds M (values t) asserted) in claimed.
    unfold asserted, moved_claim in claimed.
    rewrite 2!holds_Implies, holds_And, !(holds_truthy _ _ (Towards _ _ _)), !eval_Towards in claimed.
    cbn [Add eval compute] in claimed.
    destruct (ends t) as [old new]. rewrite old, new in claimed. specialize (claimed concerned (peaks t)).
    unfold holds in claimed. now rewrite eval_closed in claimed. }
  destruct by_latest; [|now exists o].
  destruct (at_launch M (- allocation) ty (watched_start d M) =? at_first d M) eqn:unchanged; [exists o|exists u];
    (split; [easy|]);
    unfold holds; cbn [If Equal Add eval compute]; rewrite truthy_b2z, (proj1 (ends _)), (proj2 (ends _)), unchanged;
      [exact owns|].
  now rewrite (proj2 (Z.eqb_eq (_ + values u 9%positive) _) latest).
Qed.
End Duty.

Section Added.
Context {wider : contract} {beyond : frontier} {base : launch} {sh : sharing} {terms : layout}.
Hypothesis stands : stands_for wider beyond base.
Hypothesis inside : sharing_stays position sh beyond terms = true.
Local Notation d := (AtUpdates allocation ty position Wanders (share_claim ty sh beyond)).
Local Notation last := (past_tables (past_giver beyond)).

(** A launch that names [t] as the giver, and has its table. *)
Lemma giver_launch (t : thread) :
  exists N (M := watching last N 0), stands_for (with_clauses wider (share_laws ty sh beyond terms)) last N /\
    alike None beyond base M /\
    forall accounts, holds M (account_values t accounts) (share_claim ty sh beyond) ->
      accounts Given = wrap ty (own_sum sh base t).
Proof.
  unfold sharing_stays in inside. cbn [forallb] in inside. rewrite !andb_true_iff in inside.
  destruct inside as [[[(_ & gives_in & count_in & value_in & _) steps_ok] next_ok] terms_ok].
  set (A := Launch (fun i => if (i <? free_input beyond)%positive then input base i
                     else nth (Z.to_nat (Zpos i - Zpos (free_input beyond))) (coordinates t) 0) (contents base)).
  assert (named : alike None beyond base A) by (split; [|easy]; intros i old%Pos.ltb_lt; cbn [A input];
                                                 now rewrite old).
  assert (is_giver : forall env, map (eval A env) (giver beyond) = coordinates t).
  { intros env. cbn [giver map eval A input].
    now rewrite !(proj2 (Pos.ltb_ge _ _)), Z.sub_diag, !Pos2Z.inj_add, !Z.add_simpl_l by lia. }
  assert (one_step : further beyond (past_giver beyond)) by (split; cbn; lia).
  assert (two_steps : further (past_giver beyond) last) by (split; cbn [past_tables free_input free_allocation]; lia).
  destruct (tables_added A (past_giver beyond) (table_entries terms (past_giver beyond) A (fun _ =>
      0) 1 2 ty zero (giver_steps sh beyond) (giver_next sh beyond))) as (N & grown & tabled).
  pose proof (fun later (same : alike None last N later) => alike_trans grown two_steps same) as extends_A.
  pose proof (fun later same => alike_trans named one_step (extends_A later same)) as extends_base.
  exists N. intros M. pose proof (with_input_alike last N 0 : alike None last N M) as watched. split; [|split; [auto|]].
  - destruct stands as (same_exit & after_f & extended). split; [exact same_exit|]. split; [unfold further in *; lia|].
    intros later same.
    destruct (extended later (extends_base _ same)) as (real_launch & within & final). split; [easy|]. split; [|easy].
    apply (allowed_with _ _ _ within).
    now apply (fold_laws_hold terms (past_giver beyond) A (fun _ => 0)); auto; apply tabled.
  - intros accounts. set (env := account_values t accounts).
    assert (also_giver : map (eval M env) (giver beyond) = coordinates t).
    { rewrite <- (is_giver env). cbn [giver map eval]. now rewrite !(proj1 (extends_A _ watched)) by (cbn; lia). }
    unfold share_claim. rewrite holds_Implies, holds_Equal, (holds_is_at M t), also_giver.
    2: intros x low;
      now assert (x = 1 \/ x = 2 \/ x = 3 \/ x = 4 \/ x = 5 \/ x = 6)%positive as [->|[->|[->|[->|[->| ->]]]]] by lia.
    intros claimed. change (accounts Given) with (eval M env (Var 7)). rewrite claimed by repeat constructor.
    cbn [If eval]. cbn [compute].
    rewrite (eval_running terms (past_giver beyond) A _ _ _ _ _ _ _ M _ (tabled _ watched) sized).
    unfold giver_steps at 1, own_sum. rewrite !eval_Call, also_giver.
    unfold Meaning.value_at at 1 2. rewrite !(eval_alike (extends_base _ watched)) by assumption.
    fold (call base (gives sh) (coordinates t)).
    destruct truthy; [|symmetry; apply wrap_zero]. unfold partial. cbn [zero eval].
    rewrite Z.sub_0_r, <- (fold_up_total ty (fun step => call base (step_value sh) (coordinates t ++ [step]))).
    apply fold_up_same. intros step so_far.
    cbn [giver_next Add eval compute]. rewrite eval_Call, map_app, is_giver. unfold Meaning.value_at.
    now rewrite !(eval_alike named).
Qed.

Lemma added_sound {outlines : list Outline.proof_outline} :
  goals_checked wider (total_goals allocation ty position claim sh) outlines = true ->
  duty_checked k (with_clauses wider (share_laws ty sh beyond terms)) f s team last d proofs = true ->
  is_frozen /\ holds base (fun _ => 0) claim.
Proof.
  intros goals checked. destruct (proj2 (proj2 stands) base (alike_refl _ _ _)) as (real_launch & within & _).
  apply (goals_pass _ base _ within) in goals. unfold total_goals in goals. rewrite !Forall_cons_iff in goals.
  destruct goals as (stepwise & running & taken & once & concluded & _).
  assert (same_threads : forall t, launched base t <-> launched L t) by (intros t; unfold launched;
      now rewrite !(proj1 real_launch) by lia).
  assert (same_start : forall M, alike None beyond base M -> watched_start d M = watched_start d base).
  { intros M same. apply (eval_alike same). unfold sharing_stays in inside. cbn [forallb] in inside.
    rewrite !andb_true_iff in inside. apply inside. }
  assert (shares : forall t, launched L t -> ledger d base t Given horizon = wrap ty (own_sum sh base t)).
  { intros t exists_t. destruct (giver_launch t) as (N & also & same & its_share).
    rewrite <- (given_alike _ _ _ _ _ (same_start _ same)).
    exact (its_share _ (claimed_at_end (proj1 (duty_done also checked)) ended t exists_t)). }
  destruct (giver_launch (Thread 0 0 0 0 0 0)) as (N & also & same & _).
  destruct (duty_done also checked) as [done frozen]. split; [exact frozen|].
  pose proof (ends_as_total done ended (unstored also) memory _ (extends_real also) behind exists_first global real
    sized
               (ends_alike also)) as final.
  rewrite (total_same _ (fun t => wrap ty (own_sum sh base t))) in final.
  2: { intros t exists_t%(in_actors t ended). rewrite (given_alike _ _ _ _ _ (same_start _ same)). auto. }
  set (env := with_number (Thread 0 0 0 0 0 0) 0). unfold at_first, at_launch in final.
  cbn [compute watched_buffer watched_type] in final.
  rewrite <- wrap_add_right, total_wrapped, (shares_add_up ty sh base (actors G) (Thread 0 0 0 0 0 0)) with (env :=
      env), wrap_add_right in final;
    [|apply NoDup_nodup|intros t; rewrite same_threads; now apply in_actors|now apply same_threads|assumption..].
  rewrite (same_start _ same), !(proj2 same) in final by (destruct stands as (_ & [] & _); easy || lia).
  change (fixed base claim <> 0). rewrite <- (eval_closed base (env := env)).
  apply (concluded _ 0 (proj2 (same_threads _) exists_first)). cbn [fst].
  rewrite holds_Equal, eval_Wrap. cbn [Add eval compute]. fold env.
  now destruct (eval_ends base env allocation ty position (share_claim ty sh beyond) Wanders) as [-> ->].
Qed.
End Added.

Lemma method_sound {wider : contract} {beyond : frontier} {base : launch} {terms : layout} {how : method} :
  stands_for wider beyond base ->
  check_method k wider beyond claim (Plan f s terms team allocation ty position how proofs) = true ->
  is_frozen /\ exists M, alike None beyond base M /\ holds M (fun _ => 0) claim.
Proof.
  intros stands. destruct how as [owner|way by_latest owner|sh outlines]; cbn [check_method].
  - intros [plain%negb_true_iff [done frozen]%(duty_done stands)]%andb_prop. split; [exact frozen|]. eexists.
    exact (conj (with_input_alike _ _ _) (stored_sound stands plain done)).
  - intros [done frozen]%(duty_done stands). split; [exact frozen|]. eexists.
    exact (conj (with_input_alike _ _ _) (moved_sound stands done)).
  - intros [[inside goals]%andb_prop checked]%andb_prop.
    destruct (added_sound stands inside goals checked) as [frozen claimed]. eauto using alike_refl.
Qed.
End Methods.

Theorem check_plan_sound (k : kernel) (c : contract) (post : postcondition) (p : plan) :
  check_plan k c post p = true -> ensures k c [post].
Proof.
  destruct p as [f s terms team allocation ty position how proofs]. unfold check_plan.
  destruct prepare as [[more claim beyond]|] eqn:prepared; [|easy].
  rewrite !andb_true_iff, !Z.ltb_lt, Pos.leb_le, negb_true_iff, !forallb_forall.
  intros [[[[[[[is_tame has_shape] old_clauses] global] positive] real] sized] checked] L G memory allowed_L
    consistent_G ended clean behind.
  constructor; [|constructor].
  set (run := Build_clean_run k c L G (length (events G)) consistent_G (fun p i _ => clean i p)).
  assert (quiet : @calm_run run).
  { split; intros i t l [reply found]; [apply nth_error_Some; cbn in *; congruence|..];
      apply (tame_step is_tame (code_tame (run := run) f is_tame t i) (event_steps (run := run) found)). }
  assert (faultless : forall i t p, ~ occurs G i t (Faults p)) by (intros i t p fails; apply (clean i p); left; eauto).
  set (A := afterwards L memory).
  assert (A_extends : alike (Some 0) f L A) by (split; [easy|]; intros a _ natural; cbn;
                                                 now rewrite (proj2 (Z.ltb_ge _ _))).
  apply (prepare_sound _ _ _ A _ _ _ _ A _ prepared); [now split; [split|]|]. intros base same wider laws_hold.
  cbn [reached laws remaining] in *.
  assert (stands : stands_for (run := run) (f := f) (memory := memory) (allocation :=
      allocation) (with_clauses c more) beyond base).
  { do 2 (split; [easy|]). intros M later. pose proof (alike_trans same wider later) as extends_A.
    assert (extends_L : alike (Some 0) f L M) by (apply (alike_trans (g := f) A_extends); [now split|exact extends_A]).
    split; [exact extends_L|]. split.
    - apply allowed_with; [|auto]. apply Forall_forall. intros cl listed.
      apply (satisfies_alike cl extends_L (old_clauses _ listed)), (proj1 (Forall_forall _ _) allowed_L _ listed).
    - rewrite (proj2 extends_A) by (easy || lia). cbn. now rewrite (proj2 (Z.ltb_lt _ _)), Z.opp_involutive by lia. }
  destruct (method_sound (run := run) is_tame has_shape faultless ended behind
             (first_thread_launched _ _ allowed_L) global (conj positive real) sized stands checked)
    as [frozen claimed]. split; [|exact claimed].
  intros a at_byte natural listed. cbn. rewrite (proj2 (Z.ltb_lt _ _)), (proj2 (Z.ltb_ge _ _)), Z.opp_involutive by lia.
  now apply frozen.
Qed.

Theorem check_plans_sound (k : kernel) (c : contract) (all : list postcondition) (plans : list plan) :
  check_plans k c all plans = true -> ensures k c all.
Proof.
  revert plans. induction all as [|post rest IH]; intros plans checked L G memory; [constructor|].
  destruct plans as [|p others]; [discriminate|].
  cbn [check_plans] in checked. destruct check_plan eqn:first; [|discriminate].
  intros allowed_L consistent_G ended clean behind.
  constructor; [apply Forall_inv with (l := [])|]; [eapply (check_plan_sound _ _ _ _ first)|eapply (IH _ checked)];
    eassumption.
Qed.

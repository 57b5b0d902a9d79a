(** * What a script takes from a prophecy holds, if that comes true
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Export Notes.
From Cuq Require Steps.
Import ListNotations.
Local Open Scope Z_scope.

Section Foreseeing.
Context {view : viewpoint}.

Lemma query_at_right {env : valuation} {x : context} {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z}
    {s : state} {i : instruction} {later : list instruction} {asked : option (query term)} :
  fits env x rest held ghost -> values s = held -> instructions (code s) = i :: later ->
  query_at k c o (slots x) i = Some asked -> option_map (map_query (eval L env)) asked = asks k o L me s.
Proof.
  unfold query_at, asks. intros fitting -> ->. destruct query_for as [q|]; [|now intros [= <-]].
  destruct forallb eqn:known; [|discriminate]. intros [= <-]. rewrite forallb_forall in known.
  unfold map_query. cbn [option_map query_in query_target query_kind query_key query_index query_given query_source
                         query_mask].
  assert (each : forall t, In t (query_terms q) ->
            eval L env match symbolic c (slots x) t with Some value => value | None => zero end = value_in L me held t).
  { intros t listed%known. destruct symbolic eqn:found; [|discriminate]. exact (operand_right fitting _ _ found). }
  now rewrite !each by (cbn [query_terms In]; auto 6).
Qed.

Lemma first_lanes_right {env : valuation} (promise : term) (q : query term) (answer : term) :
  (forall lane, 0 <= lane ->
     let keeps vote := keeps_promise L promise vote lane (eval L env (query_key q)) in
     if Z.testbit (eval L env answer) lane then Z.testbit (eval L env (query_mask q)) lane = true /\ keeps 1
     else eval L env (query_mask q) = Z.ones 32 -> lane < 32 -> keeps 0) ->
  Forall (holds L env) (first_lanes promise q answer).
Proof.
  unfold first_lanes. generalize (match promise with Apply _ _ (Apply _ _ limit _) _ => limit | _ => zero end).
  intros count kept. destruct (_ && _) eqn:shaped; repeat constructor. rewrite !andb_true_iff in shaped.
  destruct shaped as [[->%term_eqb_eq of_key] whole%term_eqb_eq]. rewrite whole in kept. apply holds_Equal.
  set (limit := promised count zero zero (query_key q)).
  assert (same : forall vote lane,
            eval L (promise_variables vote lane (eval L env (query_key q)) 0) count = eval L env limit).
  { intros vote lane. unfold limit, promised. rewrite eval_substitute by reflexivity.
    apply (eval_agree _ _ _ _ _ of_key). now intros x <-%Pos.eqb_eq. }
  assert (eval L env (clamped limit) = Z.max 0 (Z.min (eval L env limit) 32)) as clamps.
  { cbn [clamped If Less zero eval compute]. rewrite !truthy_b2z.
    destruct (Z.ltb_spec (eval L env limit) 0), (Z.ltb_spec (eval L env limit) 32); lia. }
  change (eval L env answer = Z.pred (2 ^ eval L env (clamped limit))). rewrite <- Z.ones_equiv, clamps.
  apply Z.bits_inj'. intros lane natural. specialize (kept lane natural). unfold keeps_promise in kept.
  cbv zeta in kept. rewrite Z.testbit_ones_nonneg by lia. symmetry.
  destruct (Z.testbit (eval L env answer) lane); rewrite holds_Equal in kept;
    cbn [Less eval compute promise_variables] in kept; rewrite same in kept.
  - destruct kept as [in_warp voted]. apply Z.ltb_lt. apply Z.ones_spec_iff in in_warp; [|easy].
    destruct (Z.ltb_spec lane (eval L env limit)); [lia|discriminate].
  - apply Z.ltb_ge. destruct (Z.ltb_spec lane (eval L env limit)); cbn [Z.b2z] in kept; lia.
Qed.

Lemma foreseen_right {env : valuation} (q : query term) (result : term) :
  placed env -> comes_true o L (map_query (eval L env) q) (eval L env result) ->
  Forall (holds L env) (foreseen o q result).
Proof.
  unfold foreseen, comes_true, is_as_tabled, is_as_promised, heard. intros position [in_place kept].
  cbn [map_query query_in query_kind query_key query_index query_given query_source query_mask] in *.
  destruct prophecy_at as [[tabled promise|]|]; [|repeat constructor; apply holds_Equal, in_place|constructor].
  apply Forall_app. split; [destruct tabled; repeat constructor; now apply holds_Equal|].
  specialize (kept _ _ eq_refl).
  destruct (query_kind q); [constructor..| |repeat constructor; now apply holds_promised|constructor].
  assert (voted : forall lane, 0 <= lane -> Z.testbit (eval L env result) lane = true ->
            Z.testbit (eval L env (query_mask q)) lane = true /\
            keeps_promise L promise 1 lane (eval L env (query_key q))).
  { intros lane natural set. specialize (kept lane natural). now rewrite set in kept. }
  apply Forall_app. split; [|exact (first_lanes_right _ _ _ kept)]. repeat constructor; apply holds_Implies.
  - intros some%holds_Less. apply holds_promised. change (eval L env one) with 1.
    change (eval L env (Sub _ one)) with (compute (contents L) OpBitLength (eval L env result) 0 0 - 1).
    rewrite (Steps.bit_length_log2 L _ some), Z.add_simpl_r. apply voted; [apply Z.log2_nonneg|now apply Z.bit_log2].
  - assert (natural : 0 <= eval L env (Var peer)) by (cbn [eval]; rewrite (placed_peer _ position); apply peer_in_warp).
    rewrite holds_And, holds_promised, !holds_truthy, !eval_Bit, !truthy_b2z by exact natural. now apply voted.
Qed.

Definition result_comes_true (s : state) (reply : Z) : Prop :=
  forall q, asks k o L me s = Some q -> comes_true o L q (wrap (type_of k (query_target q)) reply).

Theorem foresee_right {frame : valuation -> Prop} {x y z : context} {rest : block} {ghost later : slot -> Z}
    {i : instruction} {others : list instruction} {held : PositiveMap.t Z} {reply : Z} (s : state) :
  let after := snd (effect k L me i held reply) in
  foresee k c o i x y = Some z -> values s = held -> instructions (code s) = i :: others -> result_comes_true s reply ->
  knows (fun env => frame env /\ fits env x rest held ghost) y rest after later ->
  knows frame z rest after (marked o (asks k o L me s) later).
Proof.
  unfold foresee, result_comes_true. intros ran its_values its_code true_now knowing.
  succeeds ran as [asked|] asking. apply (knows_reframe knowing).
  { destruct asked; injection ran as <-; [|reflexivity]. generalize (map (pin c) (match lookup (slots y)
      (Local (query_target q)) with Some t => foreseen o q t | None => [] end)). intros facts.
    now induction facts using rev_ind; unfold assume_all in *; rewrite ?fold_left_app. }
  intros env [framed before] after. split; [exact framed|].
  pose proof (query_at_right before its_values its_code asking) as same. rewrite <- same in *.
  destruct asked as [q|]; injection ran as <-; [|exact after]. apply fits_assume_all.
  - apply (fits_with_slots after); [apply after|].
    apply (update_right (fits_slots after) (Mark (query_in q))
             (Some (simplify (Add (query_key q) (Const (stride_at o (query_in q))))))).
    + intros [] other; try reflexivity. cbn [slot_value marked option_map].
      now destruct (slot_eqb_spec (Mark (query_in (map_query (eval L env) q))) (Mark number)).
    + intros t found. replace t with (simplify (Add (query_key q) (Const (stride_at o (query_in q))))) by congruence.
      rewrite eval_simplify. cbn [slot_value marked option_map map_query query_in slot_eqb]. now rewrite Nat.eqb_refl.
  - destruct lookup as [result|] eqn:found; [|constructor]. apply Forall_map.
    apply (Forall_impl _ (fun t => proj2 (holds_pin is_allowed env t))), (foreseen_right _ _ (fits_placed after)).
    rewrite (lookup_right (fits_slots after) _ _ found). cbn [slot_value].
    unfold asks in same. rewrite its_code in same. destruct query_for as [r|] eqn:in_code; [|discriminate].
    assert (target : query_target q = query_target r) by now injection same.
    rewrite target, (proj1 (proj2 (effect_suits k o L reply in_code))), <- target. exact (true_now _ eq_refl).
Qed.

(** A thread's mark moves as it arrives, and a script moves it as the thread leaves. *)
Lemma marked_observe (asked : option (query Z)) (s : state) (reply source answer : Z) (m : meeting) (ghost : slot -> Z)
    (wanted : slot) :
  let e := Event me reply (Leaves m source answer) in
  marked o asked (observe k o L peer_lane s e ghost) wanted = observe k o L peer_lane s e (marked o asked ghost) wanted.
Proof. destruct asked; [now destruct wanted|reflexivity]. Qed.

Lemma silent_or_asks {i : instruction} {others : list instruction} (s : state) (reply : Z) :
  instructions (code s) = i :: others -> match i with Meet _ _ _ _ _ _ => true | _ => false end = false ->
  let e := Event me reply (fst (effect k L me i (values s) reply)) in
  (forall ghost, marking k o L s e ghost = marked o (asks k o L me s) ghost) /\
  (foretold k o L s e -> result_comes_true s reply).
Proof.
  intros its_code alone. unfold marking, foretold, settles, result_comes_true. cbn [label_of actor reply_of].
  destruct i; try discriminate; try (unfold asks; now rewrite its_code). cbn [effect fst].
  destruct truthy; (split; [reflexivity|]); intros true_now q asking; apply true_now; now rewrite asking.
Qed.
End Foreseeing.

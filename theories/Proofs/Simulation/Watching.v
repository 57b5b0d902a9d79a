(** * What a script notes for the protocols is right
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Export Notes.
From Cuq Require Import Monitor Unsigned.
Import ListNotations.
Local Open Scope Z_scope.

Section Watching.
Context {view : viewpoint}.

Lemma all_known_some {values : list (option term)} {ts : list term} :
  all_known values = Some ts -> values = map Some ts.
Proof.
  revert ts. induction values as [|first rest IH]; cbn [all_known]; intros ts ran; [now injection ran as <-|].
  succeeds ran as [t|] head. succeeds ran as [others|] tail. injection ran as <-. cbn [map]. now rewrite <- IH.
Qed.

Lemma effect_monitored (i : instruction) (held : PositiveMap.t Z) (reply : Z) :
  monitored (fst (effect k L me i held reply)) = is_watched i.
Proof. destruct i; try reflexivity. cbn [effect fst]. now destruct truthy. Qed.

Section Signals.
Context {env : valuation} {x y : context} {rest : block} {held : PositiveMap.t Z} {ghost later : slot -> Z}.
Variables (i : instruction) (reply : Z) (allocation : option Z).
Hypothesis before : fits env x rest held ghost.
Hypothesis after : fits env y rest (snd (effect k L me i held reply)) later.

Definition sets_local : Prop :=
  match i with Load into _ _ | Update into _ _ _ _ _ _ => (7 <=? into)%positive = true | _ => True end.

Definition is_allocation : Prop :=
  match i with
  | Load _ a _ | Store _ a _ _
  | Update _ a _ _ _ _ _ => forall n, allocation = Some n -> value_in L me held (at_allocation a) = n
  | _ => True
  end.

Lemma got_right {into : positive} :
  fits env y rest (write k into reply held) later -> (7 <=? into)%positive = true -> numeric (type_of k into) = true ->
  denotes env (option_map (as_unsigned (type_of k into)) (lookup (slots y) (Local into)))
          (bytes_of (type_of k into) reply mod 256 ^ size_of (type_of k into)).
Proof.
  intros fitting local number t. destruct lookup as [value|] eqn:found; [|discriminate]. intros [= <-].
  rewrite bytes_unsigned. apply eval_as_unsigned; [exact number|].
  rewrite (lookup_right (fits_slots fitting) _ _ found). now apply read_written.
Qed.

Lemma instruction_signal_right (P : protocol) (s : signal) :
  sets_local -> is_allocation ->
  denotes env (instruction_signal k c P i allocation (slots x) (slots y) s)
    (label_signal P (fst (effect k L me i held reply)) s).
Proof.
  assert (constant : forall n, denotes env (Some (Const n)) n) by now intros n t [= <-].
  unfold sets_local, is_allocation. intros local fixed.
  destruct i as [| | | | |into a m|ty a m value|into a success failure range condition value|order range|];
    try discriminate;
    [| | |apply constant]; cbn [instruction_signal effect fst snd] in *;
    (destruct allocation as [n|]; [|discriminate]); rewrite (fixed n eq_refl).
  - cbn [label_signal target offset].
    destruct s; cbn [place_signal]; try apply constant; try apply (operand_right before);
      (destruct involves; [|apply constant]); (destruct numeric eqn:number; [|discriminate]); try apply constant.
    now apply got_right.
  - cbn [label_signal target offset].
    destruct s; cbn [place_signal]; try apply constant; try apply (operand_right before);
      (destruct involves; [|apply constant]); (destruct numeric eqn:number; [|discriminate]); try apply constant.
    cbn [access_signal stored size option_map]. rewrite bytes_unsigned, wrap_unsigned by exact number.
    apply (operand_right before).
  - pose proof (fun yes no => operand_right after (If condition yes no)) as either. unfold value_in in either |- *.
    cbn [If eval compute] in either.
    destruct truthy; cbn [label_signal target offset]; destruct s; cbn [place_signal]; try apply constant;
      try apply (operand_right before);
      (destruct involves; [|apply constant]); (destruct numeric eqn:number; [|discriminate]); try apply constant;
      try (now apply got_right); try apply either.
    cbn [access_signal stored size option_map]. rewrite bytes_unsigned. apply either.
Qed.
End Signals.

Lemma watch_right {frame : valuation -> Prop} {x y z : context} {rest : block} {held : PositiveMap.t Z}
    {ghost : slot -> Z}
                  {i : instruction} {focus : option (Z * evidence)} {why : option evidence} (s : state) (reply : Z) :
  let l := fst (effect k L me i held reply) in
  let after := snd (effect k L me i held reply) in
  match protocols o with [] => Some y | all => watch k c all i (constant c focus x) why x y end = Some z ->
    sets_local i ->
  knows (fun env => frame env /\
          fits env x rest held ghost) y rest after (observe k o L peer_lane s (Event me reply l) ghost) ->
  for_protocols o L (legal k c) me l ghost /\
  (for_protocols o L (guarantee k) me l ghost ->
    knows frame z rest after (track k o L peer_lane s (Event me reply l) ghost)).
Proof.
  intros l after ran local knowing. unfold for_protocols, track. cbn [label_of actor].
  pose proof (effect_monitored i held reply) as watched. fold l in watched.
  assert (unchanged : forall later,
           (forall slot, later slot = observe k o L peer_lane s (Event me reply l) ghost slot) ->
                                    knows frame y rest after later).
  { intros later same. apply (knows_reframe knowing); [reflexivity|]. intros env [framed _] fitting.
    split; [exact framed|]. now apply (fits_same_ghosts fitting). }
  destruct (protocols o) as [|first others].
  { injection ran as <-. split; [now intros _ []|]. intros _. apply unchanged. destruct (monitored l); [|reflexivity].
    intros [| | | | |[] which|]; try reflexivity; unfold observe; cbn [label_of]; now destruct l. }
  set (all := first :: others) in *. unfold watch in ran. rewrite <- watched in ran.
  destruct (monitored l); [|injection ran as <-; split; [easy|auto]].
  set (allocation := match i with Load _ _ _ => _ | _ => _ end) in ran. set (seen := instantiate_at _ _ _ _ _ _) in ran.
  assert (seen_right : forall env, fits env x rest held ghost ->
           fits env y rest after (observe k o L peer_lane s (Event me reply l) ghost) ->
                       forall number P t, denotes env (seen (number, P) t) (eval L (seen_by number P me l ghost) t)).
  { intros env before fitting number P t. refine (eval_instantiate is_allowed _ _ _ t _).
    apply (arrange_related (denotes env)).
    - intros n position u [= <-]. now apply (fits_placed before).
    - intros signal. destruct signal; try exact (lookup_right (fits_slots before) (Count OfBlock));
        apply (instruction_signal_right i reply allocation before fitting P _ local); subst allocation;
        destruct i; try exact I; intros n; apply (constant_right before).
    - intros n. exact (lookup_right (fits_slots before) (Noted number n)). }
  assert (each_right : forall env condition ts, fits env x rest held ghost ->
            fits env y rest after (observe k o L peer_lane s (Event me reply l) ghost) ->
            all_known (map (fun p => seen p (condition (snd p))) (numbered all)) = Some ts ->
            holds L env (simplify (All ts)) <->
            forall number P, nth_error all number = Some P -> holds L (seen_by number P me l ghost) (condition P)).
  { intros env condition ts before fitting same%all_known_some. rewrite holds_simplify, holds_All, Forall_forall. split.
    - intros true_terms number P listed%in_numbered. apply (in_map (fun p => seen p (condition (snd p)))) in listed.
      rewrite same in listed. apply in_map_iff in listed as (t & found & listed). unfold holds.
      cbn [snd] in found. rewrite <- (seen_right env before fitting _ _ _ _ (eq_sym found)). now apply true_terms.
    - intros true_conditions t listed%(in_map Some). rewrite <- same in listed.
      apply in_map_iff in listed as ([number P] & found & listed%in_numbered). unfold holds.
      rewrite (seen_right env before fitting _ _ _ _ found). now apply true_conditions. }
  clearbody seen. cbv beta zeta in ran.
  destruct (all_known (map (fun p => seen p (legal k c (snd p))) _)) as [duties|] eqn:known_duties; [|discriminate].
  destruct (all_known (map (fun p => seen p (guarantee k (snd p))) _)) as [guarantees|] eqn:known_promises;
    [|discriminate].
  cbn [option_map] in ran. succeeds ran as [|] proved. set (notes := flat_map _ (numbered all)) in ran.
  set (guaranteed := simplify (All guarantees)) in ran. injection ran as <-. split.
  - intros _. destruct (knows_witness knowing) as (env & [_ before] & fitting).
    apply (each_right env _ _ before fitting known_duties).
    apply (goal_in_holds fitting), (discharged_sound is_allowed _ _ proved), in_eq.
  - intros kept. apply (knows_reframe knowing); [now destruct trivial|]. intros env [framed before] fitting.
    split; [exact framed|].
    match goal with |- fits _ _ _ _ ?tracked => set (later := tracked) end.
    enough (updated : fits env (with_slots (notes ++ forget is_note (slots y)) y) rest after later).
    { destruct trivial; [exact updated|].
      apply (fits_assume updated), (each_right env _ _ before fitting known_promises). now apply kept. }
    apply (fits_with_slots fitting); [apply fitting|]. intros slot t [new|old]%in_app_or.
    + apply in_flat_map in new as ([number P] & listed%in_numbered & (n & _ & new)%in_flat_map). cbn [fst snd] in new.
      destruct (seen _ _) as [value|] eqn:found; [|easy]. destruct new as [[= <- <-]|[]]. cbn [slot_value later].
      rewrite listed.
      exact (seen_right env before fitting _ _ _ _ found).
    + revert slot t old. apply (forget_right (fits_slots fitting)). now intros [].
Qed.
End Watching.

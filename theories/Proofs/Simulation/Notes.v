(** * What a script notes of loads, stores and meetings is right
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Export Locals.
Import ListNotations.
Local Open Scope Z_scope.

Lemma wrap_U32_bit (n position : Z) : 0 <= position < 32 -> Z.testbit (wrap U32 n) position = Z.testbit n position.
Proof.
  intros low. rewrite wrap_mod. cbn [range_of]. rewrite Z.sub_0_r, Z.add_0_r. now apply (Z.mod_pow2_bits_low n 32).
Qed.

Lemma eval_Bit (L : launch) (env : valuation) (a position : term) :
  0 <= eval L env position -> eval L env (Bit a position) = Z.b2z (Z.testbit (eval L env a) (eval L env position)).
Proof. intros natural. symmetry. now apply Z.testbit_spec'. Qed.

Section Notes.
Context {view : viewpoint}.

Definition group_in (env : valuation) (mask : option term) : group :=
  match mask with Some lanes => Lanes (eval L env lanes) | None => WholeBlock end.

Lemma eval_addresses_peer (env : valuation) (mask : option term) :
  placed env -> eval L env (addresses_peer mask) = Z.b2z (names_lane (group_in env mask) peer_lane).
Proof.
  intros is_placed. destruct mask as [lanes|]; [|reflexivity]. cbn [group_in names_lane].
  assert (cases : lanes = Const (Z.ones 32) \/ addresses_peer (Some lanes) = simplify (Bit lanes (Var peer))).
  { destruct lanes as [[|p|]| | |]; try (right; reflexivity). cbn [addresses_peer].
    do 32 (destruct p as [p|p|]; try (right; reflexivity)). now left. }
  destruct cases as [-> | ->].
  - cbn [eval]. now rewrite Z.ones_spec_low by apply peer_in_warp.
  - rewrite eval_simplify, eval_Bit; cbn [eval]; rewrite (placed_peer _ is_placed); [reflexivity|apply peer_in_warp].
Qed.

Section Ghosts.
Context {env : valuation} {actual : slot -> Z} {known : store}.
Hypothesis is_right : store_right env actual known.

Lemma increase_right (s : slot) (amount : term) :
  store_right env (fun other => if slot_eqb s other then actual other + eval L env amount
                    else actual other) (increase s amount known).
Proof.
  apply (update_right is_right).
  - intros other different. now destruct (slot_eqb_spec s other).
  - destruct (slot_eqb_spec s s); [|easy]. destruct (lookup known s) as [old|] eqn:found; [|discriminate]. intros t new.
    replace t with (simplify (Add old amount)) by (cbn [option_map] in new; congruence).
    now rewrite eval_simplify, <- (lookup_right is_right _ _ found).
Qed.

Lemma remember_right (l : level) (counts : term) {fields : list (option term)} {numbers : list Z} :
  Forall2 (denotes env) fields numbers ->
  store_right env (fun s => match s with
                            | Last m field =>
                              if level_beq l m && truthy (eval L env counts) then nth field numbers 0 else actual s
                            | _ => actual s
                            end) (remember o l counts fields known).
Proof.
  intros denoting. assert (by_field : forall field, denotes env (nth field fields (Some zero)) (nth field numbers 0)).
  { induction denoting as [|value n others ? first _ IH]; intros [|field]; cbn [nth]; auto; now intros t [= <-]. }
  intros s t [(field & _ & listed)%in_flat_map|older]%in_app_or.
  - specialize (by_field field). destruct (nth field fields (Some zero)) as [new|]; [|easy].
    specialize (by_field _ eq_refl).
    assert (same_level : level_beq l l = true) by now destruct l. destruct (is_true_const counts) eqn:always.
    + destruct listed as [[<- <-]%pair_equal_spec|[]].
      now rewrite eval_simplify, same_level, (is_true_const_value _ _ _ always).
    + destruct (lookup known (Last l field)) as [old|] eqn:found; [|easy].
      destruct listed as [[<- <-]%pair_equal_spec|[]].
      now rewrite eval_simplify, same_level, <- by_field, <- (lookup_right is_right _ _ found).
  - revert s t older. apply (forget_right is_right). intros [| | |m field| | |]; try reflexivity. now intros ->.
Qed.
End Ghosts.

Context {env : valuation} {x : context} {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z}.
Hypothesis fitting : fits env x rest held ghost.

Lemma note_meeting_right (s : state) (name : positive) (kind : collective) (mask : option term)
    (fields : list (option term))
                         (source answer : Z) :
  Forall2 (denotes env) fields (Zpos name :: source :: wrap U32 answer :: published_in o L me s name) ->
  fits env (with_slots (note_meeting o kind mask fields (slots x)) x) rest held
       (observe k o L peer_lane s
         (Event me answer (Leaves (Meeting name kind (group_in env mask)) source answer)) ghost).
Proof.
  intros denoting. apply (fits_with_slots fitting); [apply fitting|].
  pose proof (remember_right (fits_slots fitting) (level_of mask) (addresses_peer mask) denoting) as remembered.
  pose proof (increase_right remembered (Count (level_of mask)) (addresses_peer mask)) as counted.
  pose proof (increase_right counted WarpSyncs (addresses_peer mask)) as synced.
  rewrite (eval_addresses_peer _ _ (fits_placed fitting)), truthy_b2z in counted, synced. clear remembered.
  unfold note_meeting, observe. cbn [label_of group_of name_of actor]. destruct mask as [lanes|].
  - cbn [group_in names_lane] in *. destruct (Z.testbit (eval L env lanes) peer_lane), kind;
      (apply (store_right_same counted) || apply (store_right_same synced));
      intros [|[]| |[]| | |]; reflexivity || exact (eq_sym (Z.add_0_r _)).
  - apply (store_right_same counted). now intros [|[]| |[]| | |].
Qed.

Lemma note_ballot_right (mask vote answer : option term) (got : Z) :
  denotes env answer (wrap U32 got) ->
  (forall v, vote = Some v -> mask <> None -> Z.testbit got (lane L me) = truthy (eval L env v)) ->
  fits env (note_ballot c mask vote answer x) rest held ghost.
Proof.
  intros its_answer own_bit. unfold note_ballot.
  destruct mask, vote as [v|], answer as [bits|]; try exact fitting.
  assert (own : eval L env own_lane = lane L me).
  { unfold own_lane, own_rank. cbn [Mod Add Mul eval]. now rewrite !(placed_position _ (fits_placed fitting) held). }
  assert (in_warp : 0 <= lane L me < 32) by now apply Z.mod_pos_bound.
  apply (fits_assume fitting), (holds_pin is_allowed), holds_Equal.
  rewrite eval_Bit, own, (its_answer _ eq_refl), wrap_U32_bit, (own_bit v) by (easy || now rewrite own).
  cbn [Not eval compute]. now rewrite truthy_b2z, negb_involutive.
Qed.

Lemma note_load_right (s : state) (into : positive) (a : access) (at_byte : term) (reply : Z) :
  loading_into s = Some into -> eval L env at_byte = offset a -> read me held into = wrap (type_of k into) reply ->
  fits env (note_load o into (target a) at_byte x) rest held
    (observe k o L peer_lane s (Event me reply (Accesses a)) ghost).
Proof.
  intros loading its_offset its_value. apply (fits_with_slots fitting); [apply fitting|].
  unfold observe. cbn [label_of reply_of]. rewrite loading. set (after := slot_value _ _). set (others := forget _ _).
  assert (others_right : store_right env after others).
  { apply (forget_right (fits_slots fitting)). intros [| | | |y field| |]; try reflexivity. subst after.
    cbn [slot_value].
    now intros ->. }
  destruct existsb; [|exact others_right].
  repeat (apply (@update_right _ _ after); [|reflexivity|]); [exact others_right|..];
    unfold after; cbn [slot_value]; rewrite Pos.eqb_refl; cbn [nth].
  - rewrite <- its_value. exact (lookup_right others_right (Local into)).
  - now intros t [= <-].
  - now intros t [= <-].
  - destruct (lookup others (Count OfBlock)) as [old|] eqn:found; [|discriminate]. intros t new.
    replace t with (simplify (Add old one)) by (cbn [option_map] in new; congruence).
    rewrite eval_simplify. exact (f_equal (fun n => n + 1) (lookup_right others_right _ _ found)).
Qed.

Lemma note_store_right (allocation : Z) (at_byte : term) (bytes : Z) :
  (allocation = watched_in -> eval L env at_byte <= watched_at < eval L env at_byte + bytes -> wrote = true) ->
  fits env (note_store k allocation at_byte bytes x) rest held ghost.
Proof.
  intros noticed. unfold note_store. destruct is_shared; [|exact fitting].
  apply (fits_assume fitting), holds_simplify, holds_Implies. intros [same%holds_Equal within%holds_Within]%holds_And.
  destruct (fits_placed fitting) as [_ _ its_allocation its_offset its_flag]. unfold holds. cbn [Add eval compute] in *.
  now rewrite its_flag, noticed by congruence.
Qed.
End Notes.

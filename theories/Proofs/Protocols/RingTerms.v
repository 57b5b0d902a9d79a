(** * What the terms of one ring say
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Lines Phasing Summation.
From Cuq Require Unsigned.
Import ListNotations.
Local Open Scope Z_scope.

Lemma means_All {L : launch} (env : valuation) (all : list term) :
  means L env (All all) <-> forall t, In t all -> means L env t.
Proof. rewrite means_holds, holds_All, Forall_forall. now setoid_rewrite means_holds. Qed.

Lemma eval_Max {L : launch} (env : valuation) (a b : term) :
  eval L env (Max a b) = Z.max (eval L env a) (eval L env b).
Proof. unfold Max. branch less other; [spell in less|spell in other]; lia. Qed.

Lemma in_each_ring {A : Type} (P : protocol) (f : nat -> ring -> A) (x : A) :
  In x (each_ring P f) <-> exists number R, nth_error (rings_of P) number = Some R /\ f number R = x.
Proof.
  unfold each_ring. rewrite in_map_iff. split.
  - intros ([number R] & same & listed%(Unsigned.in_numbered (rings_of P))). eauto.
  - intros (number & R & listed%Unsigned.in_numbered & same). now exists (number, R).
Qed.

Lemma means_each_ring {L : launch} {env : valuation} {P : protocol} {f : nat -> ring -> term} {number : nat} {R :
  ring} :
  nth_error (rings_of P) number = Some R -> means L env (All (each_ring P f)) -> means L env (f number R).
Proof. rewrite means_All. intros listed each. apply each, in_each_ring. eauto. Qed.

Definition position_of (t : thread) : list Z := [thread_x t; thread_y t; thread_z t; block_x t; block_y t; block_z t].
Definition is_placed (env : valuation) (t : thread) : Prop := map env [1; 2; 3; 4; 5; 6]%positive = position_of t.

Section Near.
Context {run : clean_run} {lawful : lawful_run}.

(** They use the same copies of the cells. *)
Definition near (t u : thread) : Prop := confined P = true -> same_block t u = true.

Lemma near_refl (t : thread) : near t t.
Proof. intros _. apply same_block_refl. Qed.

Lemma near_sym {t u : thread} : near t u -> near u t.
Proof. unfold near. auto using same_block_sym. Qed.

Lemma near_trans {t u v : thread} : near t u -> near u v -> near t v.
Proof. unfold near. eauto using same_block_trans. Qed.

Lemma seen_placed (i : nat) : is_placed (seen i) (who i).
Proof. reflexivity. Qed.
End Near.

(** One ring of the protocol. *)
Class listed_ring {run : clean_run} {lawful : lawful_run} : Type := {
  ring_number : nat; R : ring; ring_listed : nth_error (rings_of P) ring_number = Some R }.

Section Ring.
Context {run : clean_run} {lawful : lawful_run} {listed : listed_ring}.
Local Notation C := (ring_cells R).
Local Notation dues := (shares_of R).

Definition note_of (t : thread) (i : nat) (which : ring_note) : Z := notes t i (OfRing ring_number which).

(** ** Steps *)

Definition cell (step : Z) : Z := ring_start R + ring_stride R * (step mod ring_size R).
Definition phase (step : Z) : Z := step / ring_size R.

Lemma eval_cell_of (env : valuation) (step : term) : eval L env (cell_of R step) = cell (eval L env step).
Proof.
  unfold cell_of, cell. destruct (Z.eqb_spec (ring_size R) 1) as [->|_]; [|reflexivity]. rewrite Z.mod_1_r. cbn. lia.
Qed.

Lemma eval_phase_of (env : valuation) (step : term) : eval L env (phase_of R step) = phase (eval L env step).
Proof. unfold phase_of, phase. destruct (Z.eqb_spec (ring_size R) 1) as [->|_]; now rewrite ?Z.div_1_r. Qed.

Lemma cell_next (step : Z) : cell (step + ring_size R) = cell step.
Proof. unfold cell. now rewrite <- Zplus_mod_idemp_r, Z_mod_same_full, Z.add_0_r. Qed.

Lemma cell_previous (step : Z) : cell (step - ring_size R) = cell step.
Proof. now rewrite <- cell_next, Z.sub_add. Qed.

(** ** Givers *)

Definition keys : Z := value_at L (givers R) [].
Definition key (t : thread) : Z := value_at L (giver_key R) (position_of t).
Definition odd (amount : Z) : Z -> Z :=
  in_window (value_at L (first_odd dues) []) (value_at L (odd_ones dues) []) amount.
Definition share (n : Z) : Z := usual_share dues + odd (odd_extra dues) n.
Definition whole : Z := usual_share dues * keys + odd_extra dues * value_at L (odd_ones dues) [].

Definition has_giver (t : thread) : Prop :=
  0 <= key t < keys /\ (confined P = false -> in_named_block (giver_at R) (key t) 0 t).
Definition giver (t : thread) : Prop := has_giver t /\ in_place (giver_at R) (key t) 0 t.

Lemma giver_block {t u : thread} : has_giver t -> has_giver u -> near t u -> key t = key u -> same_block t u = true.
Proof.
  unfold has_giver, near, in_named_block. intros [_ first] [_ second] close same. rewrite same in first.
  destruct (confined P); [auto|]. specialize (first eq_refl). specialize (second eq_refl). apply same_block_iff. lia.
Qed.

Lemma giver_unique {t u : thread} : giver t -> giver u -> near t u -> key t = key u -> t = u.
Proof.
  intros [t_has first] [u_has second] close same. pose proof (giver_block t_has u_has close same) as together.
  apply same_block_iff in together. unfold in_place in *. rewrite same in first. revert first second together.
  generalize (key u). destruct t as [x y z bx by_ bz], u as [x1 y1 z1 bx1 by1 bz1].
  cbn [thread_x thread_y thread_z block_x block_y block_z]. intros. f_equal; lia.
Qed.

Lemma eval_total (env : valuation) : eval L env (total R) = whole.
Proof. unfold total. spell. now rewrite !eval_applied. Qed.

Section Placed.
Context {env : valuation} {t : thread} (placed : is_placed env t).

Lemma eval_own_key : eval L env (own_key R) = key t.
Proof. unfold own_key, key. now rewrite eval_applied, <- placed. Qed.

Lemma eval_if_odd (amount : Z) : eval L env (if_odd R amount) = odd amount (key t).
Proof.
  unfold if_odd, odd, in_window. destruct (Z.eqb_spec amount 0) as [->|_]; [now destruct (_ && _)|].
  cbn [If Within And AtMost Less Add eval compute]. now rewrite eval_own_key, !eval_applied, !truthy_b2z.
Qed.

Lemma eval_own_share : eval L env (own_share R) = share (key t).
Proof. unfold own_share. spell. now rewrite eval_if_odd. Qed.

Lemma means_near_giver : means L env (near_giver P R) <-> has_giver t.
Proof.
  unfold near_giver, has_key, has_giver, giver_shares, is_at, in_named_block.
  pose proof placed as [= _ _ _ <- <- <-].
  destruct (confined P); spell; rewrite ?eval_applied; cbn [map]; rewrite eval_own_key; [|intuition].
  split; intros []; now split.
Qed.

Lemma means_is_giver : means L env (is_giver P R) <-> giver t.
Proof.
  unfold giver. rewrite <- means_near_giver. apply and_iff_compat_l. unfold giver_shares, is_at, in_place.
  pose proof placed as [= <- <- <- _ _ _]. spell. rewrite !eval_applied. cbn [map]. now rewrite eval_own_key.
Qed.
End Placed.

Definition is_grained (amount room : Z) : Prop := 0 <= amount + room /\ (amount + room) mod grain dues <= room + room.

(** ** Values *)

Definition unseen (value : Z) : Prop :=
  match renewal (dial_of R) with Some (test, _) => value_at L test [value] <> 0 | None => False end.

Definition renew (value : Z) : Z :=
  match renewal (dial_of R) with
  | Some (test, next) => if truthy (value_at L test [value]) then value_at L next [value] else value
  | None => value
  end.

Definition amount (value step : Z) : Z := value_at L (gathered (dial_of R)) [value; phase step].

Definition is_in (value p : Z) : Prop :=
  value_at L (in_phase (dial_of R)) [value; p] <> 0 /\ value_at L (is_live (dial_of R)) [value] <> 0 /\ ~ unseen value.

Definition bears_signature (value : Z) : Prop := value_at L (is_signed (dial_of R)) [value] <> 0.
Definition signer : Z := value_at L (first_odd dues) [].

Lemma means_signed (env : valuation) (value : term) :
  means L env (signed R value) <-> bears_signature (eval L env value).
Proof. exact (means_applied env _ [value]). Qed.

Lemma means_is_signer (i : nat) : true_at i (is_signer R) <-> key (who i) = signer.
Proof. unfold is_signer. spell. now rewrite (eval_own_key (seen_placed i)), eval_applied. Qed.

Lemma renew_seen {value : Z} : ~ unseen value -> renew value = value.
Proof.
  unfold unseen, renew. destruct renewal as [[test next]|]; [|easy].
  destruct (value_at L test [value]); [easy|now intros []..].
Qed.

Lemma unseen_lazy {value : Z} : unseen value -> is_lazy R = true.
Proof. unfold unseen, is_lazy. now destruct renewal. Qed.

Lemma eval_renewed (env : valuation) (value : term) : eval L env (renewed R value) = renew (eval L env value).
Proof.
  unfold renewed, is_unseen, renew. destruct renewal as [[test next]|]; [|reflexivity]. cbn [If eval compute].
  now rewrite !eval_applied.
Qed.

Lemma means_shows_phase (env : valuation) (value p : term) :
  means L env (shows_phase R value p) <-> is_in (eval L env value) (eval L env p).
Proof.
  unfold shows_phase, is_in, is_unseen, unseen. spell. rewrite !means_applied.
  destruct renewal as [[test next]|]; [now rewrite means_applied|cbn; tauto].
Qed.

Lemma eval_gathered (env : valuation) (value step : term) :
  eval L env (gathered_in R value (phase_of R step)) = amount (eval L env value) (eval L env step).
Proof. unfold gathered_in. rewrite eval_applied. cbn [map]. now rewrite eval_phase_of. Qed.

Lemma means_begins {env : valuation} {value p : term} (step : Z) :
  means L env (begins R value p) -> eval L env p = phase step ->
  is_in (eval L env value) (phase step) /\ amount (eval L env value) step = 0 /\ ~ bears_signature (eval L env value).
Proof.
  intros (open%means_shows_phase & empty & blank) same. spell in blank. rewrite means_signed in blank.
  unfold gathered_in in empty. spell in empty.
  rewrite eval_applied in empty. cbn [map] in empty. now rewrite same in *.
Qed.

(** ** Events *)

Lemma ring_legal {i : nat} : acts i -> true_at i (keeps_ring k c P ring_number R).
Proof.
  intros (_ & _ & _ & ruled)%acts_legal. apply (means_each_ring ring_listed). pose proof ring_listed as found.
  unfold keeps_rule in ruled. unfold rings_of in found. destruct (rule P); exact ruled || now destruct ring_number.
Qed.

Lemma ring_kept : kept C.
Proof.
  split; [|intros i acting; apply (ring_legal acting)]. pose proof ring_listed as found%nth_error_In.
  unfold involves, relay_of, rings_of in *. destruct (rule P); try easy. apply orb_true_iff. right.
  apply existsb_exists. exists R. now rewrite Z.eqb_refl.
Qed.

Definition uses (i : nat) : Prop := acts i /\ true_at i (on_ring k R).
Definition giving (i : nat) : Prop := acts i /\ true_at i (gives k R).
Definition sighting (i : nat) : Prop := acts i /\ true_at i (sees k ring_number R).

Definition lead : Z := Z.of_nat (head_start R).
Definition given_step (i : nat) : Z := note_of (who i) i Finished.
Definition sought_step (i : nat) : Z := note_of (who i) i Sighted - lead.
Definition new_given (i : nat) : Z := eval L (seen i) (given_after ring_number R).

Lemma eval_awaited (i : nat) : eval L (seen i) (awaited_step ring_number R) = sought_step i.
Proof. unfold awaited_step. spell. now rewrite eval_noted. Qed.

Lemma new_given_is (i : nat) :
  new_given i = amount (shown i Gave) (given_step i) +
                if alone R then 0 else note_of (who i) i Given - amount (shown i Got) (given_step i).
Proof.
  unfold new_given, given_after, giving_phase, given_step, note_of.
  destruct (alone R); spell; rewrite !eval_gathered, !eval_noted; lia.
Qed.

Lemma means_is_enough (i : nat) :
  true_at i (is_enough ring_number R) <-> share (key (who i)) - slack dues <= new_given i.
Proof. unfold is_enough. spell. now rewrite (eval_own_share (seen_placed i)). Qed.

Record sane : Prop := {
  size_positive : 0 < ring_size R; stride_positive : 0 < ring_stride R;
  grain_positive : 0 < grain dues; play_natural : 0 <= play dues;
  slack_small : forall n, 0 <= slack dues < share n;
  confined_if_shared : in_shared k C = confined P;
  alone_means : alone R = true -> keys = 1 /\ slack dues = 0 /\ is_lazy R = false;
  some_keys : 0 < keys;
  odd_sum : forall usual extra, sum_of (fun n => usual + odd extra n) (Z.to_nat keys) =
                                usual * keys + extra * value_at L (odd_ones dues) [] }.

Lemma uses_sane {i : nat} : uses i -> sane /\ true_at i (begins R (start_of C) zero).
Proof.
  intros [(_ & sanity & _)%ring_legal on]. specialize (sanity on).
  destruct sanity as (numbers%means_Truth & counted & first & count & inside & starts). split; [|exact starts].
  rewrite !andb_true_iff, !Z.ltb_lt, !Z.leb_le, eqb_true_iff, implb_true_iff, andb_true_iff, Z.eqb_eq, negb_true_iff
    in numbers.
  assert (0 < keys /\ (alone R = true -> keys = 1)) as [inhabited sole].
  { unfold keys. destruct (alone R); spell in counted; rewrite eval_applied in counted; cbn [map] in counted; lia. }
  spell in first. spell in count. spell in inside. rewrite !eval_applied in *. cbn [map] in *. fold keys in inside.
  split; try tauto.
  - intros n. unfold share, odd, in_window. destruct (_ && _); lia.
  - intros usual extra. unfold odd. rewrite sum_window, Z2Nat.id by lia. do 2 f_equal. lia.
Qed.

Lemma giving_uses {i : nat} : giving i -> uses i.
Proof. now intros [acting [_ on]]. Qed.

Lemma uses_operates {i : nat} : uses i -> operates C i.
Proof. now intros [acting [operating _]]. Qed.

Lemma giving_puts {i : nat} : giving i -> puts C i.
Proof.
  intros adding. split; [now apply uses_operates, giving_uses|]. destruct adding as [_ [storing _]].
  destruct (is_lazy R); apply storing.
Qed.

Lemma giving_legal {i : nat} :
  giving i -> giver (who i) /\ shown i Offset = cell (given_step i) /\ (alone R = false -> true_at i (sensed Loads)).
Proof.
  intros [(_ & _ & duty & _)%ring_legal adding]. destruct (duty adding) as [(named & placed & ready) _].
  split; [now apply (means_is_giver (seen_placed i))|]. spell in placed. rewrite eval_cell_of, eval_noted in placed.
  split; [exact placed|]. intros shared. rewrite shared in ready. apply ready.
Qed.

Lemma same_cell_uses {i j : nat} : uses j -> operates C i -> same_cell C i j -> uses i.
Proof.
  intros [_ [_ inside]] [acting operating] [same _]. do 2 (split; [assumption|]). unfold in_ring in *. spell in inside.
  spell. now rewrite same.
Qed.

Lemma giving_or_not (i : nat) : acts i -> giving i \/ ~ true_at i (gives k R).
Proof. intros acting. destruct (means_or_not (L := L) (seen i) (gives k R)); [now left|now right]. Qed.

Hypothesis is_sane : sane.

Lemma same_cell_near (i j : nat) : same_cell C i j <-> shown i Offset = shown j Offset /\ near (who i) (who j).
Proof. unfold same_cell, near. now rewrite (confined_if_shared is_sane). Qed.

Lemma cells_apart {m n : Z} : cell m = cell n -> m < n -> m + ring_size R <= n.
Proof.
  unfold cell. pose proof (size_positive is_sane). pose proof (stride_positive is_sane). intros same earlier.
  assert (m mod ring_size R = n mod ring_size R) by nia.
  pose proof (Z.div_mod m (ring_size R)). pose proof (Z.div_mod n (ring_size R)).
  enough (m / ring_size R < n / ring_size R) by nia. nia.
Qed.

Lemma phase_next (step : Z) : phase (step + ring_size R) = phase step + 1.
Proof. pose proof (size_positive is_sane). unfold phase. rewrite <- Z.div_add by lia. f_equal. lia. Qed.

Lemma first_step {i : nat} : uses i -> exists step, 0 <= step < ring_size R /\ cell step = shown i Offset.
Proof.
  intros [_ [_ [inside aligned]]]. spell in inside. spell in aligned. pose proof (stride_positive is_sane).
  set (past := shown i Offset - ring_start R) in *. pose proof (Z.div_mod past (ring_stride R)).
  assert (low : 0 <= past / ring_stride R < ring_size R) by nia.
  exists (past / ring_stride R). split; [exact low|]. unfold cell. rewrite Z.mod_small by exact low. lia.
Qed.

Lemma ring_in_line {e : nat} : uses e -> if alone R then one_writer (C := C) e else all_update (C := C) e.
Proof.
  intros using_e. destruct (alone R) eqn:sole.
  - destruct (alone_means is_sane sole) as (one_key & _ & eager).
    assert (each : forall w, writes_cell (C := C) e w -> giver (who w) /\ near (who w) (who e)).
    { intros w [[operating storing] same]. split; [|now apply same_cell_near].
      destruct (same_cell_uses using_e operating same). apply giving_legal. unfold giving, gives. rewrite eager.
      now repeat (split; [assumption|]). }
    intros v w [first v_near]%each [second w_near]%each.
    apply (giver_unique first second (near_trans v_near (near_sym w_near))).
    destruct first as [[]], second as [[]]. lia.
  - intros w [[operating storing] same]. split; [exact operating|].
    destruct (same_cell_uses using_e operating same) as [acting on].
    destruct (giving_or_not w acting) as [adding|other]; [now apply giving_legal|].
    destruct (ring_legal acting) as (_ & _ & _ & renewing & _). now apply renewing.
Qed.
End Ring.

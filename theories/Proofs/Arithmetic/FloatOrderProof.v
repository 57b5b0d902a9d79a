(** * Floats compare as their signed magnitudes do
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia SpecFloat.
From Cuq Require Import Lemmas.
Import ListNotations FloatOrder.
Local Open Scope Z_scope.

(** The float with this sign and these other bits. *)
Inductive shaped (f : format) (negative : bool) (magnitude : Z) : spec_float -> Prop :=
| shaped_nan : infinity f < magnitude -> shaped f negative magnitude S754_nan
| shaped_infinity : magnitude = infinity f -> shaped f negative magnitude (S754_infinity negative)
| shaped_zero : magnitude = 0 -> shaped f negative magnitude (S754_zero negative)
| shaped_finite (m : positive) (e : Z) :
    magnitude < infinity f -> magnitude = (e - least_exponent f) * 2 ^ fraction_bits f + Zpos m ->
    Zpos m < 2 * 2 ^ fraction_bits f -> e = least_exponent f \/ least_exponent f < e /\ 2 ^ fraction_bits f <= Zpos m ->
    shaped f negative magnitude (S754_finite negative m e).

Lemma decode_shaped (f : format) (a : Z) :
  0 <= a < 2 * sign_bit f ->
  shaped f (negb (a <? sign_bit f)) (if a <? sign_bit f then a else a - sign_bit f) (decode f a).
Proof.
  intros fits. unfold decode. set (unit := 2 ^ fraction_bits f). set (exponents := special_exponent f + 1).
  assert (0 < unit /\ 1 < exponents /\ sign_bit f = unit * exponents) as (? & ? & whole) by now destruct f.
  assert (top : infinity f = (exponents - 1) * unit) by now destruct f.
  replace (Z.land a (Z.ones (fraction_bits f))) with (a mod unit) by (symmetry; apply Z.land_ones; now destruct f).
  replace (Z.land (Z.shiftr a (fraction_bits f)) (special_exponent f)) with ((a / unit) mod exponents).
  2: { rewrite Z.shiftr_div_pow2 by now destruct f.
       symmetry. destruct f; [now apply (Z.land_ones _ 8)|now apply (Z.land_ones _ 11)]. }
  replace (Z.shiftl 1 (fraction_bits f)) with unit by now destruct f.
  assert (Z.testbit a (sign_position f) = negb (a <? sign_bit f) /\
          (if a <? sign_bit f then a else a - sign_bit f) = a mod sign_bit f) as [-> ->].
  { rewrite Z.testbit_eqb by now destruct f. fold (sign_bit f). destruct (Z.ltb_spec a (sign_bit f)).
    - now rewrite Z.div_small, (Z.mod_small a) by lia.
    - rewrite <- (Z.div_unique_pos a _ 1 (a - sign_bit f)), <- (Z.mod_unique_pos a _ 1 (a - sign_bit f)) by lia. easy. }
  generalize (negb (a <? sign_bit f)). intros negative. rewrite whole, Z.rem_mul_r by lia.
  assert (0 <= a mod unit < unit) as low by now apply Z.mod_pos_bound.
  assert (0 <= (a / unit) mod exponents < exponents) as high by (apply Z.mod_pos_bound; lia).
  revert low high. generalize (a mod unit), ((a / unit) mod exponents). intros fraction exponent low high.
  replace (special_exponent f) with (exponents - 1) by (subst exponents; lia). clear fits whole.
  destruct (Z.eqb_spec exponent (exponents - 1)) as [->|?]; [|destruct (Z.eqb_spec exponent 0) as [->|?]];
    try destruct (Z.eqb_spec fraction 0); constructor; fold unit; clearbody unit exponents;
    rewrite ?top, ?Z2Pos.id by lia; (lia || nia).
Qed.

Definition position_of (f : format) (a : Z) : Z := if a <? sign_bit f then a else sign_bit f - a.

Definition numeric_bits (f : format) (a : Z) : bool :=
  (a <=? infinity f) || (sign_bit f <=? a) && (a <? sign_bit f + infinity f + 1).

Lemma shaped_compare {f : format} {s r : bool} {m n : Z} {x y : spec_float} :
  shaped f s m x -> shaped f r n y ->
  SFcompare x y =
  if (m <=? infinity f) && (n <=? infinity f) then Some ((if s then - m else m) ?= (if r then - n else n)) else None.
Proof.
  intros first second. assert (0 < 2 ^ fraction_bits f /\ 0 < infinity f) as [? ?] by now destruct f.
  assert (sized : forall t l z, shaped f t l z -> match z with S754_finite _ _ _ => 0 < l | _ => True end).
  { intros t l z []; try exact I. nia. }
  pose proof (sized _ _ _ first) as big_m. pose proof (sized _ _ _ second) as big_n. clear sized.
  destruct (Z.leb_spec m (infinity f)); [|destruct first; (reflexivity || lia)].
  destruct (Z.leb_spec n (infinity f)); [|destruct second; try lia; now destruct x].
  destruct first as [| | |p e], second as [| | |q d]; try lia; cbn [SFcompare andb];
    try (destruct s, r; f_equal; symmetry; (apply Z.compare_eq_iff || apply Z.compare_lt_iff || apply Z.compare_gt_iff);
         lia).
  change (Pos.compare_cont Eq p q) with (Zpos p ?= Zpos q). f_equal. symmetry.
  assert (order : (m ?= n) = match e ?= d with Eq => Zpos p ?= Zpos q | Lt => Lt | Gt => Gt end).
  { generalize dependent (2 ^ fraction_bits f). intros unit. intros. subst m n.
    destruct (Z.compare_spec e d) as [->| |];
      [apply Z.add_compare_mono_l|apply Z.compare_lt_iff; nia|apply Z.compare_gt_iff; nia]. }
  destruct s, r; [|apply Z.compare_lt_iff; lia|apply Z.compare_gt_iff; lia|exact order].
  rewrite Z.compare_opp, Z.compare_antisym, order. now destruct (e ?= d).
Qed.

Lemma compare_bits (f : format) (a b : Z) :
  0 <= a < 2 * sign_bit f -> 0 <= b < 2 * sign_bit f ->
  SFcompare (decode f a) (decode f b) =
  if numeric_bits f a && numeric_bits f b then Some (position_of f a ?= position_of f b) else None.
Proof.
  intros fits_a fits_b. rewrite (shaped_compare (decode_shaped f a fits_a) (decode_shaped f b fits_b)).
  assert (numeric : forall x, ((if x <? sign_bit f then x else x - sign_bit f) <=? infinity f) = numeric_bits f x).
  { intros x. assert (infinity f < sign_bit f) by now destruct f. apply eq_true_iff_eq. unfold numeric_bits.
    rewrite orb_true_iff, andb_true_iff, !Z.leb_le, Z.ltb_lt. destruct (Z.ltb_spec x (sign_bit f)); lia. }
  rewrite !numeric. destruct (_ && _); [|reflexivity]. unfold position_of.
  destruct (a <? sign_bit f), (b <? sign_bit f); cbn [negb]; do 2 f_equal; lia.
Qed.

Theorem float_order_holds (L : launch) (env : valuation) (f : format) (a b : term) :
  0 <= eval L env a < 2 * sign_bit f -> 0 <= eval L env b < 2 * sign_bit f -> holds L env (statement f a b).
Proof.
  intros fits_a fits_b.
  assert (numeric : forall t, eval L env (is_number f t) = Z.b2z (numeric_bits f (eval L env t))).
  { intros t. cbn [is_number Or Within And AtMost Less eval compute]. now rewrite !truthy_b2z. }
  assert (placed : forall t, eval L env (position f t) = position_of f (eval L env t)).
  { intros t. cbn [position If Less Sub eval compute]. now rewrite truthy_b2z. }
  apply holds_All. repeat apply Forall_cons; [..|constructor].
  4: { apply holds_Implies. intros same%holds_Equal. apply holds_Equal. cbn [BitAnd eval compute].
       rewrite same. apply Z.land_diag. }
  all: apply holds_truthy; cbn [All If Not And Less AtMost Equal Float eval compute float_compute];
    unfold SFltb, SFleb, SFeqb; rewrite compare_bits, !numeric, !placed, !truthy_b2z, ?Z.eqb_compare by assumption;
    unfold Z.ltb, Z.leb; do 2 destruct numeric_bits; try reflexivity; now destruct (_ ?= _).
Qed.

(** * Bit operations as arithmetic
    Not trusted. The facts about [Z] behind the laws of the bit operators. *)
From Coq Require Import ZArith Znumtheory Bool Lia.
From Cuq Require Import Term.
Local Open Scope Z_scope.

Ltac bitwise :=
  apply Z.bits_inj'; intros ?n ?natural;
  repeat rewrite ?Z.land_spec, ?Z.lor_spec, ?Z.lxor_spec, ?Z.ldiff_spec, ?Z.bits_0;
  repeat destruct (Z.testbit _ _); reflexivity.

Lemma add_disjoint (a b : Z) : Z.land a b = 0 -> a + b = Z.lor a b.
Proof. intros disjoint. now rewrite Z.add_nocarry_lxor, Z.lxor_lor. Qed.

Lemma ldiff_sum (a b : Z) : Z.ldiff a b + Z.land a b = a.
Proof. rewrite add_disjoint; bitwise. Qed.

Lemma lor_sum (a b : Z) : Z.lor a b = a + b - Z.land a b.
Proof.
  assert (parts : Z.ldiff a b + b = Z.lor a b) by (rewrite add_disjoint; bitwise).
  pose proof (ldiff_sum a b). lia.
Qed.

Lemma lxor_sum (a b : Z) : Z.lxor a b = a + b - 2 * Z.land a b.
Proof.
  assert (parts : Z.lxor a b + Z.land a b = Z.lor a b) by (rewrite add_disjoint; bitwise).
  pose proof (lor_sum a b). lia.
Qed.

Lemma land_between (a b : Z) : 0 <= a -> 0 <= Z.land a b <= a.
Proof. pose proof (ldiff_sum a b). pose proof (Z.land_nonneg a b). pose proof (Z.ldiff_nonneg a b). lia. Qed.

Lemma land_lnot (a b : Z) : Z.land a b = a - Z.land a (Z.lnot b).
Proof. rewrite <- Z.ldiff_land. pose proof (ldiff_sum a b). lia. Qed.

Lemma lxor_twice (a b : Z) : Z.lxor (Z.lxor a b) b = a.
Proof. bitwise. Qed.

Lemma lxor_cancels (a c b : Z) : (Z.lxor a b = Z.lxor c b -> a = c) /\ (Z.lxor a b = c <-> Z.lxor c b = a).
Proof.
  split; [intros same; now rewrite <- (lxor_twice a b), same, lxor_twice|split; intros <-; apply lxor_twice].
Qed.

Lemma exponent_natural (k : Z) : 0 < 2 ^ k -> 0 <= k.
Proof. now destruct k. Qed.

Lemma land_low_mask (a k : Z) : 0 <= k -> Z.land a (2 ^ k - 1) = a mod 2 ^ k.
Proof. intros natural. now rewrite <- Z.land_ones, Z.ones_equiv. Qed.

Lemma lor_below (a b k : Z) : 0 <= a < 2 ^ k -> 0 <= b < 2 ^ k -> Z.lor a b < 2 ^ k.
Proof.
  intros small_a small_b. assert (natural : 0 <= k) by (apply exponent_natural; lia).
  rewrite <- (Z.mod_small a _ small_a), <- (Z.mod_small b _ small_b).
  rewrite <- !land_low_mask, <- Z.land_lor_distr_l, land_low_mask by exact natural. apply Z.mod_pos_bound. lia.
Qed.

Lemma land_disjoint (a b k : Z) : a mod 2 ^ k = 0 -> 0 <= b < 2 ^ k -> Z.land a b = 0.
Proof.
  intros aligned small. assert (natural : 0 <= k) by (apply exponent_natural; lia).
  rewrite <- (Z.mod_small b _ small), <- land_low_mask, (Z.land_comm b), Z.land_assoc, land_low_mask by exact natural.
  now rewrite aligned.
Qed.

Lemma land_step (a b : Z) (bit : bool) : Z.land a (2 * b + Z.b2z bit) = 2 * Z.land (a / 2) b + Z.b2z bit * (a mod 2).
Proof.
  replace (Z.b2z bit * (a mod 2)) with (Z.b2z (Z.testbit a 0 && bit))
    by (rewrite <- Z.bit0_mod; now destruct bit, (Z.testbit a 0)).
  apply Z.bits_inj'. intros n natural. rewrite Z.land_spec. destruct (Z.eq_dec n 0) as [->|higher].
  - now rewrite !Z.testbit_0_r.
  - rewrite <- (Z.succ_pred n), !Z.testbit_succ_r, Z.land_spec, Z.div2_bits by lia. reflexivity.
Qed.

Lemma land_single_bit (k : Z) : forall a, Z.land a (2 ^ k) = 2 ^ k * ((a / 2 ^ k) mod 2).
Proof.
  destruct (Z.neg_nonneg_cases k) as [negative|natural]; [intros a; now rewrite Z.pow_neg_r, Z.land_0_r|].
  pattern k. apply natlike_ind; [| |exact natural].
  - intros a. rewrite Z.div_1_r, Z.mul_1_l. now apply (land_low_mask a 1).
  - intros j natural_j IH a. pose proof (land_step a (2 ^ j) false) as step. cbn [Z.b2z] in step.
    rewrite Z.add_0_r, IH, Z.div_div in step by lia. rewrite Z.pow_succ_r, step by exact natural_j. ring.
Qed.

(** ** Lengths and counts *)

Definition bit_length (a : Z) : Z := match a with Zpos p => Zpos (Pos.size p) | _ => 0 end.
Definition ones (a : Z) : Z := match a with Zpos p => count_ones p | _ => 0 end.

Lemma bit_length_log2 (a : Z) : 0 < a -> bit_length a - 1 = Z.log2 a.
Proof. destruct a as [|[p|p|]|]; try easy; cbn [bit_length Z.log2 Pos.size]; lia. Qed.

Lemma bit_length_bounds (a : Z) : 0 < a -> 0 < bit_length a /\ 2 ^ (bit_length a - 1) <= a < 2 * 2 ^ (bit_length a - 1).
Proof.
  intros positive. split; [now destruct a|].
  rewrite bit_length_log2, <- Z.pow_succ_r by (exact positive || apply Z.log2_nonneg). now apply Z.log2_spec.
Qed.

Lemma count_ones_bounds (p : positive) : 1 <= count_ones p <= Zpos (Pos.size p).
Proof. induction p; cbn [count_ones Pos.size]; lia. Qed.

Lemma ones_bounds (a : Z) : 0 <= ones a <= bit_length a /\ (0 < a -> 0 < ones a).
Proof. destruct a as [|p|p]; cbn [ones bit_length]; try pose proof (count_ones_bounds p); lia. Qed.

Lemma single_one (a : Z) : ones a = 1 -> a = 2 ^ (bit_length a - 1).
Proof.
  destruct a as [|p|]; try discriminate. rewrite bit_length_log2 by reflexivity. cbn [ones].
  induction p as [p _|p IH|]; cbn [count_ones]; intros single; [pose proof (count_ones_bounds p); lia| |reflexivity].
  rewrite Pos2Z.inj_xO, Z.log2_double, Z.pow_succ_r, <- IH by (apply Z.log2_nonneg || easy). reflexivity.
Qed.

Lemma power_test (a : Z) : 0 < a -> Z.land a (a - 1) = 0 -> a = 2 ^ (bit_length a - 1).
Proof.
  intros positive disjoint. destruct (bit_length_bounds a positive) as (long & low & high).
  pose proof (lor_below a (a - 1) (Z.succ (bit_length a - 1))) as below.
  rewrite lor_sum, Z.pow_succ_r in below; lia.
Qed.

Lemma ones_step (a : Z) : 0 <= a -> ones a = a mod 2 + ones (a / 2).
Proof. rewrite Zmod_odd, <- Z.div2_div. now destruct a as [|[]|]. Qed.

Lemma ones_split (k : Z) : 0 <= k -> forall w, 0 <= w -> ones w = ones (w mod 2 ^ k) + ones (w / 2 ^ k).
Proof.
  revert k. refine (natlike_ind _ _ _); [intros w _; now rewrite Z.mod_1_r, Z.div_1_r|].
  intros k natural IH w natural_w. assert (positive : 0 < 2 ^ k) by lia.
  rewrite Z.pow_succ_r, Z.rem_mul_r, <- Z.div_div, (ones_step w), (IH (w / 2)) by (try apply Z.div_pos; lia).
  pose proof (Z.mod_pos_bound (w / 2) _ positive) as low. pose proof (Z.mod_pos_bound w 2) as bit.
  rewrite (ones_step (w mod 2 + _)), (Z.mul_comm 2), Z.mod_add, Z.div_add, Z.mod_mod, (Z.div_small (w mod 2)) by lia.
  now rewrite Z.add_assoc.
Qed.

Lemma ones_through (w a : Z) : 0 <= a -> 0 <= w -> ones (w mod 2 ^ a) + (w / 2 ^ a) mod 2 <= ones w.
Proof.
  intros natural_a natural_w. rewrite (ones_split a natural_a w), (ones_step (w / 2 ^ a)) by (try apply Z.div_pos; lia).
  pose proof (ones_bounds (w / 2 ^ a / 2)). lia.
Qed.

Lemma ones_below (w a b : Z) : 0 <= a < b -> ones (w mod 2 ^ a) + (w / 2 ^ a) mod 2 <= ones (w mod 2 ^ b).
Proof.
  intros ordered. pose proof (ones_through (w mod 2 ^ b) a) as through.
  rewrite <- Z.testbit_spec', Z.mod_pow2_bits_low, Z.testbit_spec' in through by lia.
  rewrite <- Zmod_div_mod in through; try lia.
  - apply through; [lia|apply Z.mod_pos_bound; lia].
  - exists (2 ^ (b - a)). rewrite <- Z.pow_add_r by lia. f_equal. ring.
Qed.

Lemma few_ones (w a : Z) : 0 <= a -> ones (w mod 2 ^ a) <= a.
Proof.
  intros natural. pose proof (Z.mod_pos_bound w (2 ^ a) (Z.pow_pos_nonneg 2 a eq_refl natural)) as [_ small].
  pose proof (ones_bounds (w mod 2 ^ a)) as counted. destruct (w mod 2 ^ a) as [|p|p]; try exact natural.
  destruct (bit_length_bounds (Zpos p) eq_refl) as (_ & highest & _).
  enough (bit_length (Zpos p) - 1 < a) by lia. apply (Z.pow_lt_mono_r_iff 2); lia.
Qed.

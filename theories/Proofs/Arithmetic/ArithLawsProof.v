(** * Every law holds
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Substitution ArithBits ArithPolynomialProof ArithLaws.
Import ListNotations Statement.
Local Open Scope Z_scope.

(** ** Tables *)

Lemma entry_cases (entries : list Z) : forall index,
  (0 <= index < Z.of_nat (length entries) -> In (entry entries index) entries) /\
  (~ 0 <= index < Z.of_nat (length entries) -> entry entries index = 0).
Proof.
  induction entries as [|first rest IH]; intros index; cbn [entry length In]; [lia|].
  destruct (Z.eqb_spec index 0), (IH (index - 1)) as [inside outside]; split; intros range; auto; try lia.
  right. apply inside. lia.
Qed.

Lemma listed_between (first : Z) (others : list Z) (n : Z) :
  In n (first :: others) -> fold_right Z.min first others <= n <= fold_right Z.max first others.
Proof.
  induction others as [|next rest IH]; cbn [fold_right In] in *; [lia|].
  intros [is_first|[is_next|later]]; [specialize (IH (or_introl is_first))| |specialize (IH (or_intror later))]; lia.
Qed.

Lemma entry_injective (entries : list Z) : distinct entries = true -> forall i j,
  0 <= i < Z.of_nat (length entries) -> 0 <= j < Z.of_nat (length entries) -> entry entries i = entry entries j ->
  i = j.
Proof.
  induction entries as [|first rest IH]; cbn [distinct length entry]; [lia|].
  intros [fresh%negb_true_iff others]%andb_prop i j range_i range_j.
  assert (absent : forall k, 0 <= k < Z.of_nat (length rest) -> first <> entry rest k).
  { intros k listed%entry_cases ->. apply not_true_iff_false in fresh. apply fresh, existsb_exists.
    eauto using Z.eqb_refl. }
  specialize (IH others (i - 1) (j - 1)). pose proof (absent (i - 1)). pose proof (absent (j - 1)).
  destruct (Z.eqb_spec i 0), (Z.eqb_spec j 0); lia.
Qed.

(** ** Powers *)

Lemma power_gap (a b gap : Z) :
  (a + gap <= b -> 2 ^ gap * 2 ^ a <= 2 ^ b) /\ (b <= a + gap /\ 0 <= a /\ 0 <= gap -> 2 ^ b <= 2 ^ gap * 2 ^ a).
Proof.
  split; intros order; [|rewrite <- Z.pow_add_r by lia; apply Z.pow_le_mono_r; lia].
  assert (natural : 0 <= 2 ^ b) by now apply Z.pow_nonneg.
  destruct (Z.neg_nonneg_cases a) as [negative|natural_a]; [rewrite (Z.pow_neg_r 2 a negative); lia|].
  destruct (Z.neg_nonneg_cases gap) as [negative|natural_gap]; [rewrite (Z.pow_neg_r 2 gap negative); lia|].
  rewrite <- Z.pow_add_r by assumption. apply Z.pow_le_mono_r; lia.
Qed.

Lemma power_divides (a b : Z) : 0 <= a < b -> 2 ^ b mod (2 * 2 ^ a) = 0.
Proof.
  intros order. replace b with (b - Z.succ a + Z.succ a) by ring.
  rewrite Z.pow_add_r, Z.pow_succ_r by lia. apply Z_mod_mult.
Qed.

Section Laws.
Variables (L : launch) (vars : valuation).
Local Notation ev := (eval L vars).
Local Notation valid := (holds L vars).

Local Lemma holds_If (a b c : term) : valid (If a b c) <-> (valid a -> valid b) /\ (~ valid a -> valid c).
Proof. unfold holds. cbn [If eval compute]. destruct (ev a); cbn [truthy]; lia. Qed.

Local Lemma holds_one : valid one.
Proof. discriminate. Qed.

(** Turns a statement into a proposition about [Z]. *)
Local Ltac interpret :=
  unfold Index, Among, Natural, Positive, Between, Negated, Bit, two; cbn [All];
  repeat first
    [ rewrite holds_Implies | rewrite holds_Within | rewrite holds_And | rewrite holds_If | rewrite holds_Equal
    | rewrite holds_AtMost | rewrite holds_Less ];
  cbn [eval compute zero one Add Sub Mul Div Mod Quot Rem Pow2 BitAnd CountOnes BitLength Equal].

Local Lemma wrap_fits (ty : type) (x : term) (n : Z) : ev x = wrap ty n -> valid (Fits ty x).
Proof.
  unfold Fits, wrap. destruct (range_of ty) as [[least count]|] eqn:bounds; [|discriminate].
  assert (positive : 0 < count) by (destruct ty; now inversion bounds).
  interpret. intros ->. pose proof (Z.mod_pos_bound (n - least) count positive).
  destruct (Z.leb_spec least n), (Z.ltb_spec n (least + count)); cbn [andb]; lia.
Qed.

Local Lemma b2z_between (b : bool) : 0 <= Z.b2z b <= 1.
Proof. now destruct b. Qed.

Lemma range_holds (x : term) : valid (range x).
Proof.
  destruct x as [| | |op a b c]; try exact holds_one.
  destruct op as [| | | | | | | | | | | | | | | | | | | |entries|allocation ty|[] f]; try exact holds_one;
    cbn [range]; interpret; try apply b2z_between.
  - apply Z.mod_pos_bound.
  - now apply Z.pow_nonneg.
  - split; [|rewrite Z.land_comm]; apply land_between.
  - apply (ones_bounds (ev a)).
  - now destruct (ev a).
  - destruct (truthy (ev a)); lia.
  - apply listed_between. destruct (entry_cases entries (ev a)) as [inside outside].
    destruct (Z.eq_dec 0 (entry entries (ev a))); [now left|right; apply inside; lia].
  - now eapply wrap_fits.
Qed.

Local Lemma eval_masked (a : term) (mask : positive) : forall place inside, 0 < place ->
  ev (masked a mask place inside) = place * Z.land (ev a / place) (Zpos mask) + Z.b2z inside * (ev a mod place).
Proof.
  induction mask as [higher IH|higher IH|]; intros place inside positive;
    [ change (Zpos higher~1) with (2 * Zpos higher + Z.b2z true)
    | change (Zpos higher~0) with (2 * Zpos higher + Z.b2z false)
    | change (Z.land (ev a / place) 1) with (Z.land (ev a / place) (2 * 0 + Z.b2z true)) ];
    rewrite land_step, ?Z.land_0_r, ?Z.div_div by lia; destruct inside; cbn [masked eval compute Add Sub Mod];
    rewrite ?IH, (Z.mul_comm 2 place), ?Z.rem_mul_r by lia; cbn [Z.b2z]; ring.
Qed.

Local Lemma eval_masked_by (a : term) (mask : Z) : ev (masked_by a mask) = Z.land (ev a) mask.
Proof.
  assert (natural : forall n, 0 <= n -> ev match n with Zpos bits => masked a bits 1 false
           | _ => zero end = Z.land (ev a) n).
  { intros [|bits|] sign; [now rewrite Z.land_0_r| |easy]. rewrite eval_masked, Z.div_1_r by reflexivity. cbn [Z.b2z].
    ring. }
  unfold masked_by. destruct (Z.leb_spec 0 mask); [now apply natural|].
  cbn [Sub eval compute]. rewrite natural by now apply Z.lnot_nonneg. symmetry. apply land_lnot.
Qed.

Local Lemma truth_value (x : term) (b : bool) : ev x = Z.b2z b -> valid (If x (Equal x one) (Equal x zero)).
Proof. interpret. unfold holds. intros ->. destruct b; cbn [Z.b2z]; lia. Qed.

Local Lemma chosen_holds (x tree : term) : ev x = ev tree -> valid (chosen x tree).
Proof.
  induction tree as [| | |[] a _ b IHb c IHc]; try apply holds_Equal.
  cbn [chosen eval compute]. rewrite holds_If. unfold holds at 1 3. destruct (ev a); cbn [truthy]; intuition easy.
Qed.

Lemma meaning_holds (x : term) : valid (meaning x).
Proof.
  destruct x as [| | |op a b c]; try exact holds_one.
  destruct op; try exact holds_one; cbn [meaning]; try (eapply truth_value; reflexivity).
  - interpret. pose proof (Z.mod_pos_bound (ev a) (ev b)). pose proof (Z_div_mod_eq_full (ev a) (ev b)). lia.
  - interpret. apply Z_div_mod_eq_full.
  - interpret. intros positive. split; intros sign; rewrite <- Z.quot_div_nonneg, ?Z.sub_0_l, ?Z.quot_opp_l; lia.
  - interpret. intros positive. split; intros sign; rewrite <- Z.rem_mod_nonneg, ?Z.sub_0_l, ?Z.rem_opp_l; lia.
  - interpret. split; intros sign; [now apply Z.pow_gt_lin_r|apply Z.pow_neg_r; lia].
  - destruct a, b; try exact holds_one; apply holds_Equal; rewrite eval_masked_by; reflexivity || apply Z.land_comm.
  - interpret. apply lor_sum.
  - interpret. apply lxor_sum.
  - interpret. repeat split; [apply (ones_bounds (ev a))..|apply single_one].
  - interpret. split; [apply bit_length_bounds|destruct (ev a); lia].
  - now apply chosen_holds.
  - destruct entries as [|first others]; [exact holds_one|]. interpret.
    split; intros index; [apply listed_between|]; now apply entry_cases.
Qed.

Lemma quotient_holds (x q : term) : valid (quotient x q).
Proof.
  destruct x as [| | |[] a b c]; try exact holds_one; cbn [quotient]; interpret; intros small; symmetry.
  - apply (Z.div_unique_pos _ _ _ _ small). ring.
  - apply (Z.mod_unique_pos _ _ (ev q) _ small). ring.
Qed.

Lemma shift_holds (x q : term) : valid (shift x q).
Proof.
  destruct x as [| | |[] a b c]; try exact holds_one; cbn [shift]; interpret; intros positive;
    replace (ev a - ev b * ev q) with (ev a + - ev q * ev b) by ring; rewrite ?Z.div_add, ?Z.mod_add; lia.
Qed.

Lemma odd_divisor_holds (x : term) : valid (odd_divisor x).
Proof.
  destruct x as [| | |[] a b c]; try exact holds_one; cbn [odd_divisor]; interpret; rewrite !Z.sub_0_l;
    (split; [intros ->; now destruct (ev a)|intros negative]);
    rewrite ?Z.div_opp_opp, ?Z.quot_opp_r, ?Z.rem_opp_r; lia.
Qed.

Lemma congruence_holds (x y : term) : valid (congruence x y).
Proof.
  destruct x as [| | |p a b c], y as [| | |q d e f]; try exact holds_one. cbn [congruence].
  destruct (operator_eqb p q) eqn:same; [|exact holds_one]. apply operator_eqb_eq in same as ->.
  interpret. now intros (-> & -> & ->).
Qed.

Lemma injective_holds (x y : term) : valid (injective x y).
Proof.
  destruct x as [| | |[] a b e]; try exact holds_one; destruct y as [| | |q c d f]; try exact holds_one.
  - destruct q; try exact holds_one. cbn [injective]. interpret.
    split; intros ->; [|rewrite !(Z.lxor_comm (ev c))]; split; apply lxor_cancels.
  - cbn [injective]. destruct (_ && _) eqn:applies; [|exact holds_one].
    apply andb_prop in applies as [<-%operator_eqb_eq unique]. interpret.
    intros (first & second & same). now apply (entry_injective entries).
Qed.

Local Lemma holds_from_holds (x claim : term) (count : nat) : forall first,
  holds_from x claim first count = true -> first <= ev x < first + Z.of_nat count -> valid claim.
Proof.
  induction count as [|rest IH]; intros first; cbn [holds_from]; [lia|].
  destruct (is_true_const _) eqn:computed; [|discriminate]. intros later inside.
  destruct (Z.eq_dec (ev x) first) as [here|further]; [|apply (IH _ later); lia].
  apply (is_true_const_value L vars) in computed. rewrite eval_simplify, eval_replace_term in computed by exact here.
  now apply holds_truthy.
Qed.

Lemma tabulated_holds (x first last a : term) : valid (tabulated x first last a).
Proof.
  destruct first as [low| | |], last as [high| | |]; try exact holds_one. cbn [tabulated].
  destruct (_ && _) eqn:applies; [|exact holds_one]. apply andb_prop in applies as [short%Z.ltb_lt computed].
  apply holds_Implies. intros inside. apply (holds_from_holds _ _ _ _ computed). revert inside. interpret. lia.
Qed.

Theorem law_holds (read : term -> term) (l : law) : valid (of_law read l).
Proof.
  destruct l; cbn [of_law];
    [ apply range_holds | apply meaning_holds | apply quotient_holds | apply shift_holds
    | interpret | interpret | apply odd_divisor_holds
    | apply congruence_holds | apply injective_holds | interpret.. | apply tabulated_holds ].
  - intros [positive_b positive_c]. apply Z.div_div; lia.
  - intros [positive_b positive_c]. apply Z.rem_mul_r; lia.
  - apply power_gap.
  - apply power_divides.
  - intros [natural_a natural_b]. now apply Z.pow_add_r.
  - apply Z.land_comm.
  - intros [small_a small_b]. rewrite <- lor_sum. now apply lor_below.
  - intros [natural mask]. rewrite mask, <- land_low_mask by exact natural. f_equal. lia.
  - intros ->. apply land_single_bit.
  - intros [aligned small]. now apply (land_disjoint _ _ (ev (read k))).
  - intros [positive disjoint]. now apply power_test.
  - split; [apply ones_below|intros [natural_a natural_w]; now apply ones_through].
  - apply few_ones.
Qed.
End Laws.

(** * Normal forms keep values
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Substitution ArithPolynomial.
Import ListNotations.
Local Open Scope Z_scope.

Lemma compare_lists_eq {A : Set} (compare : A -> A -> comparison) :
  (forall x y, compare x y = Eq -> x = y) -> forall l m, compare_lists compare l m = Eq -> l = m.
Proof.
  intros exact. induction l as [|x l IH]; intros [|y m]; try easy. cbn [compare_lists].
  destruct (compare x y) eqn:heads; try easy. intros tails. f_equal; auto.
Qed.

Lemma operator_key_injective (p q : operator) : operator_key p = operator_key q -> p = q.
Proof.
  destruct p as [| | | | | | | | | | | | | | | | | | | |l|a s|o f], q as [| | | | | | | | | | | | | | | | | | |
      |m|b t|r g];
    try discriminate; try reflexivity.
  - now intros [= ->].
  - intros [= -> types]. now destruct s, t.
  - intros [= formats operations]. f_equal; [now destruct o, r|now destruct f, g].
Qed.

Lemma compare_terms_eq (s t : term) : compare_terms s t = Eq -> s = t.
Proof.
  revert t. induction s as [m|x|i|p a IHa b IHb c IHc]; intros [n|y|j|q d e f]; try discriminate; cbn [compare_terms].
  - now intros ->%Z.compare_eq.
  - now intros ->%Pos.compare_eq.
  - now intros ->%Pos.compare_eq.
  - destruct (compare_lists _ _ _) eqn:same_op; try discriminate.
    destruct (compare_terms a d) eqn:same_a; try discriminate.
    destruct (compare_terms b e) eqn:same_b; try discriminate.
    intros same_c. f_equal; auto. apply operator_key_injective, (compare_lists_eq _ Z.compare_eq), same_op.
Qed.

Section Values.
Variables (L : launch) (vars : valuation).
Local Notation ev := (eval L vars).

Fixpoint product (m : monomial) : Z := match m with [] => 1 | x :: rest => ev x * product rest end.

Fixpoint value (p : polynomial) : Z := match p with [] => 0 | (k, m) :: rest => k * product m + value rest end.

Lemma value_constant (n : Z) : value (constant n) = n.
Proof. destruct n; cbn [constant value product]; ring. Qed.

Lemma value_split_constant (p : polynomial) : value p = fst (split_constant p) + value (snd (split_constant p)).
Proof. destruct p as [|[n [|x m]] rest]; cbn [split_constant fst snd value product]; ring. Qed.

Lemma as_constant_value (p : polynomial) (n : Z) : as_constant p = Some n -> value p = n.
Proof.
  unfold as_constant. rewrite value_split_constant. destruct (split_constant p) as [m [|]]; [|discriminate].
  intros [= <-]. apply Z.add_0_r.
Qed.

Lemma product_insert_atom (x : term) (m : monomial) : product (insert_atom x m) = ev x * product m.
Proof.
  induction m as [|y rest IH]; [reflexivity|]. cbn [insert_atom].
  destruct (compare_terms x y); cbn [product]; rewrite ?IH; ring.
Qed.

Lemma product_merge (m n : monomial) : product (fold_right insert_atom n m) = product m * product n.
Proof. induction m as [|x rest IH]; cbn [fold_right product]; rewrite ?product_insert_atom, ?IH; ring. Qed.

Lemma value_insert (k : Z) (m : monomial) (p : polynomial) : value (insert k m p) = k * product m + value p.
Proof.
  induction p as [|[l n] rest IH]; [reflexivity|]. cbn [insert].
  destruct (compare_lists compare_terms m n) eqn:order; cbn [value]; [|reflexivity|rewrite IH; ring].
  apply (compare_lists_eq _ compare_terms_eq) in order as ->.
  transitivity ((k + l) * product n + value rest); [now destruct (k + l)|ring].
Qed.

Lemma value_add_multiple (k : Z) (m : monomial) (p q : polynomial) :
  value (add_multiple k m p q) = k * product m * value p + value q.
Proof.
  induction p as [|[l n] rest IH]; cbn [add_multiple value]; rewrite ?value_insert, ?product_merge, ?IH; ring.
Qed.

Lemma value_plus (p q : polynomial) : value (plus p q) = value p + value q.
Proof. unfold plus. rewrite value_add_multiple. cbn [product]. ring. Qed.

Lemma value_minus (p q : polynomial) : value (minus p q) = value p - value q.
Proof. unfold minus. rewrite value_add_multiple. cbn [product]. ring. Qed.

Lemma value_times (p q : polynomial) : value (times p q) = value p * value q.
Proof. induction p as [|[k m] rest IH]; cbn [times value]; rewrite ?value_add_multiple, ?IH; ring. Qed.

Lemma value_app (p q : polynomial) : value (p ++ q) = value p + value q.
Proof. induction p as [|[k m] rest IH]; cbn [app value]; lia. Qed.

Lemma value_split_multiples (k : positive) (p : polynomial) :
  value p = value (snd (split_multiples (Zpos k) p)) + value (fst (split_multiples (Zpos k) p)) * Zpos k.
Proof.
  induction p as [|[l m] rest IH]; [reflexivity|]. cbn [split_multiples value]. rewrite IH.
  pose proof (Z_div_mod l (Zpos k) eq_refl) as division.
  destruct (split_multiples (Zpos k) rest) as [high low], (Z.div_eucl l (Zpos k)) as [quotient remainder].
  destruct division as [-> _], m, remainder; cbn [fst snd value]; ring.
Qed.

Lemma value_divided (divisor : Z) (p : polynomial) : divisor <> 0 -> (divisor | content p) ->
  value p = value (map (fun '(k, m) => (k / divisor, m)) p) * divisor.
Proof.
  intros nonzero. induction p as [|[k m] rest IH]; [reflexivity|]. cbn [content map value]. intros common.
  assert (of_gcd : (divisor | Z.gcd k (content rest))).
  { destruct (content rest) as [|[]|]; rewrite ?Z.gcd_1_r; exact common. }
  apply Z.gcd_divide_iff in of_gcd as [[quotient ->] of_rest]. rewrite (IH of_rest), Z.div_mul by exact nonzero. ring.
Qed.

Lemma eval_term_of_monomial (k : Z) (m : monomial) : ev (term_of_monomial k m) = k * product m.
Proof.
  induction m as [|x rest IH]; [destruct k as [|[]|]; cbn [term_of_monomial eval product]; ring|].
  assert (general : ev (Mul x (term_of_monomial k rest)) = k * product (x :: rest)).
  { cbn [Mul eval compute product]. rewrite IH. ring. }
  destruct k as [|[]|]; try exact general. destruct rest; [cbn [term_of_monomial product]; ring|exact general].
Qed.

Lemma eval_term_of (p : polynomial) : ev (term_of p) = value p.
Proof.
  induction p as [|[k m] rest IH]; [reflexivity|]. cbn [term_of value]. rewrite <- IH, <- eval_term_of_monomial.
  destruct rest; [symmetry; apply Z.add_0_r|reflexivity].
Qed.

Lemma value_atom (t : term) : value (atom t) = ev t.
Proof. destruct t; [apply value_constant|..]; cbn [atom value product]; ring. Qed.

Lemma value_opaque (op : operator) (a b c : polynomial) :
  value (opaque op a b c) = compute (contents L) op (value a) (value b) (value c).
Proof. unfold opaque. rewrite value_atom, eval_fold. cbn [eval]. now rewrite !eval_term_of. Qed.

Lemma value_combine (op : operator) (a b c : polynomial) :
  value (combine op a b c) = compute (contents L) op (value a) (value b) (value c).
Proof.
  destruct op; try apply value_opaque; unfold combine.
  - apply value_plus.
  - apply value_minus.
  - destruct (_ <=? _); [apply value_times|apply value_opaque].
  - destruct (as_constant b) as [[|k|]|] eqn:divisor; try apply value_opaque.
    rewrite (value_split_multiples k a). destruct (split_multiples (Zpos k) a) as [high low].
    rewrite value_plus, value_opaque, (as_constant_value _ _ divisor). cbn [compute fst snd].
    rewrite Z.div_add by discriminate. ring.
  - destruct (as_constant b) as [[|k|]|] eqn:divisor; try apply value_opaque.
    rewrite value_opaque, (value_split_multiples k a), (as_constant_value _ _ divisor). cbn [compute].
    now rewrite Z.mod_add.
  - destruct (as_constant a) as [n|] eqn:exponent; [|apply value_opaque].
    destruct (_ <=? _); [apply value_opaque|]. now rewrite value_atom, (as_constant_value _ _ exponent).
  - destruct (as_constant a) as [n|] eqn:condition; [|apply value_opaque].
    rewrite (as_constant_value _ _ condition). cbn [compute]. now destruct (truthy n).
Qed.

Lemma value_normalize (t : term) : value (normalize t) = ev t.
Proof.
  induction t as [n|x|i|op a IHa b IHb c IHc]; try apply value_atom.
  cbn [normalize eval]. now rewrite value_combine, IHa, IHb, IHc.
Qed.

(** ** Formulas *)

Fixpoint true_formula (f : formula) : Prop :=
  match f with
  | Surely => True
  | Never => False
  | NonNegative p => 0 <= value p
  | Both g h => true_formula g /\ true_formula h
  | Either g h => true_formula g \/ true_formula h
  | Same x replacement => ev x = ev replacement
  end.

Lemma true_non_negative (p : polynomial) : 0 <= value p -> true_formula (non_negative p).
Proof.
  intros natural. unfold non_negative. pose proof (value_split_constant p) as parts.
  destruct (split_constant p) as [n rest]. cbn [fst snd] in parts.
  destruct rest as [|first others] eqn:shape; [cbn in parts; destruct (Z.leb_spec 0 n); [exact I|lia]|].
  rewrite <- shape in *. cbn zeta. destruct (Z.leb_spec (content rest) 1) as [|large]; [exact natural|].
  cbn [true_formula]. rewrite value_app, value_constant, <- Z.div_add, <- value_divided by (lia || reflexivity).
  apply Z.div_pos; lia.
Qed.

Lemma true_both (f g : formula) : true_formula f -> true_formula g -> true_formula (both f g).
Proof. destruct f, g; cbn; auto. Qed.

Lemma true_either (f g : formula) : true_formula f \/ true_formula g -> true_formula (either f g).
Proof. destruct f, g; cbn; auto; intros [|]; easy. Qed.

Lemma true_conjunction (f g : bool -> formula) (a b : bool) :
  true_formula (f a) -> true_formula (g b) -> true_formula (conjunction (a && b) (f (a && b)) (g (a && b))).
Proof. destruct a, b; cbn; auto using true_both, true_either. Qed.

Lemma true_at_most (p q : polynomial) : true_formula (at_most (value p <=? value q) p q).
Proof.
  apply true_non_negative.
  destruct (Z.leb_spec (value p) (value q)); rewrite ?value_plus, value_minus, ?value_constant; lia.
Qed.

Lemma true_equal (p q : polynomial) : true_formula (equal (value p =? value q) p q).
Proof.
  replace (value p =? value q) with ((value p <=? value q) && (value q <=? value p))
    by (apply eq_true_iff_eq; rewrite andb_true_iff, !Z.leb_le, Z.eqb_eq; lia).
  apply (true_conjunction (fun truth => at_most truth p q) (fun truth => at_most truth q p)); apply true_at_most.
Qed.

Lemma true_formula_of (t : term) : true_formula (formula_of (truthy (ev t)) t).
Proof.
  assert (number : forall s, true_formula (equal (negb (truthy (ev s))) (normalize s) [])).
  { intros s. rewrite <- value_normalize. pose proof (true_equal (normalize s) []) as known.
    now destruct (value (normalize s)). }
  induction t as [n|x|i|op a IHa b IHb c IHc]; try apply number.
  destruct op; try apply number; cbn [formula_of eval compute]; rewrite ?truthy_b2z.
  - rewrite <- Z.leb_antisym, <- !value_normalize. apply true_at_most.
  - rewrite <- !value_normalize. apply true_at_most.
  - rewrite <- !value_normalize. apply true_equal.
  - now rewrite negb_involutive.
  - now apply (true_conjunction (fun truth => formula_of truth a) (fun truth => formula_of truth b)).
  - destruct (truthy (ev a)), (truthy (ev b)); cbn; auto using true_both, true_either.
  - apply true_either. destruct (truthy (ev a)); auto using true_both.
Qed.

Lemma true_formula_of_holds (t : term) : holds L vars t -> true_formula (formula_of true t).
Proof. intros <-%holds_truthy. apply true_formula_of. Qed.

Lemma eval_replace_term (x replacement t : term) :
  ev x = ev replacement -> ev (replace_term x replacement t) = ev t.
Proof.
  intros same. induction t as [n|y|i|op a IHa b IHb c IHc]; cbn [replace_term];
    (destruct (term_eqb _ x) eqn:found; [now apply term_eqb_eq in found as ->|]); try reflexivity.
  cbn [eval]. congruence.
Qed.

Lemma true_rewrite_formula (x replacement : term) (f : formula) :
  ev x = ev replacement -> true_formula f -> true_formula (rewrite_formula x replacement f).
Proof.
  intros same. induction f as [| |p|g IHg h IHh|g IHg h IHh|y z]; cbn [rewrite_formula true_formula]; auto.
  - intros natural. apply true_non_negative. now rewrite value_normalize, eval_replace_term, eval_term_of.
  - intros [left right]. auto using true_both.
  - intros [left|right]; auto using true_either.
Qed.
End Values.

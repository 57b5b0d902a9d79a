(** * The checker for arithmetic certificates is sound
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Substitution ArithPolynomial ArithPolynomialProof ArithLawsProof Arith.
Import ListNotations Refutation.
Local Open Scope Z_scope.

Section Facts.
Variables (L : launch) (vars : valuation).
Local Notation is_true := (true_formula L vars).

Local Lemma true_add (f : formula) : forall facts, is_true f -> Forall is_true facts -> Forall is_true (add f facts).
Proof. induction f as [| |p|g IHg h IHh|g _ h _|x y]; intros facts new old; cbn [add]; auto. destruct new. auto. Qed.

Local Lemma true_nth (facts : list formula) (position : nat) :
  Forall is_true facts -> is_true (nth position facts Surely).
Proof. intros known. revert position. induction known; intros [|position]; cbn; auto. Qed.

Local Lemma true_inequality (f : formula) : is_true f -> 0 <= value L vars (inequality f).
Proof. now destruct f. Qed.

Local Lemma true_round (f : formula) : is_true f -> is_true (round f).
Proof. destruct f; auto. apply true_non_negative. Qed.

Local Lemma true_derive (facts : list formula) (d : derivation) : Forall is_true facts -> is_true (derive facts d).
Proof.
  intros known.
  induction d as [position|d IHd e IHe|k d IHd|d IHd e IHe|d IHd|equation d IHd]; cbn [derive true_formula].
  - now apply true_nth.
  - rewrite value_plus. auto using Z.add_nonneg_nonneg, true_inequality.
  - rewrite value_add_multiple. apply true_inequality in IHd. cbn [product value]. lia.
  - rewrite value_times. auto using Z.mul_nonneg_nonneg, true_inequality.
  - now apply true_round.
  - pose proof (true_nth facts equation known) as same.
    destruct (nth equation facts Surely); try exact I. now apply true_rewrite_formula.
Qed.

Local Lemma refutes_sound (read : term -> polynomial) (c : certificate) :
  forall facts, refutes read facts c = true -> ~ Forall is_true facts.
Proof.
  induction c as [|d|d rest IH|l rest IH|x d e rest IH|d first IHfirst second IHsecond|t first IHfirst second IHsecond];
    intros facts accepted known; cbn [refutes] in accepted.
  - discriminate.
  - pose proof (true_round _ (true_derive facts d known)) as derived. now destruct (round (derive facts d)).
  - apply (IH _ accepted). auto using true_add, true_round, true_derive.
  - apply (IH _ accepted). auto using true_add, true_formula_of_holds, law_holds.
  - pose proof (true_inequality _ (true_derive facts d known)) as above.
    pose proof (true_inequality _ (true_derive facts e known)) as below.
    pose proof (value_plus L vars (inequality (derive facts d)) (inequality (derive facts e))) as sum.
    destruct (plus _ _); [|discriminate]. apply (IH _ accepted). constructor; [|exact known].
    cbn [true_formula value] in *. rewrite !eval_term_of, value_minus. lia.
  - pose proof (true_derive facts d known) as derived. destruct (derive facts d); try discriminate.
    destruct (refutes _ _ first) eqn:first_refuted; [|discriminate].
    destruct derived; [apply (IHfirst _ first_refuted)|apply (IHsecond _ accepted)]; now apply true_add.
  - destruct (refutes _ _ first) eqn:first_refuted; [|discriminate].
    pose proof (true_at_most L vars [] (read t)) as sign.
    destruct (_ <=? _); [apply (IHfirst _ first_refuted)|apply (IHsecond _ accepted)]; now apply true_add.
Qed.

Local Lemma true_hypotheses (hypotheses : list term) : Forall (holds L vars) hypotheses ->
  forall facts,
    Forall is_true facts -> Forall is_true (fold_left (fun facts t => add (formula_of true t) facts) hypotheses facts).
Proof. induction 1; cbn [fold_left]; auto using true_add, true_formula_of_holds. Qed.
End Facts.

Lemma refutes_negation_sound (hypotheses : list term) (goal : term) (c : certificate) :
  refutes_negation hypotheses goal c = true ->
  forall (L : launch) (vars : valuation), Forall (holds L vars) hypotheses -> holds L vars goal.
Proof.
  intros accepted L vars assumed goal_false. apply (refutes_sound L vars _ _ _ accepted), true_add.
  - pose proof (true_formula_of L vars goal) as negated. now rewrite goal_false in negated.
  - now apply true_hypotheses.
Qed.

Theorem proves_sound (hypotheses : list term) (goal : term) (c : certificate) :
  proves hypotheses goal c = true ->
  forall (L : launch) (vars : valuation), Forall (holds L vars) hypotheses -> holds L vars goal.
Proof.
  destruct c; try apply refutes_negation_sound.
  intros [constant|(same & listed & ->%term_eqb_eq)%existsb_exists]%orb_prop L vars assumed.
  - now apply holds_truthy, is_true_const_value.
  - rewrite Forall_forall in assumed. auto.
Qed.

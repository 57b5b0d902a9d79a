(** * Conditions as propositions
    Not trusted. [means] says the same as [holds], and unfolds by computation. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Monitor.
Import ListNotations.
Local Open Scope Z_scope.

Fixpoint means (L : launch) (env : valuation) (t : term) : Prop :=
  match t with
  | Apply OpAnd a b _ => means L env a /\ means L env b
  | Apply OpOr (Apply OpNot a _ _) b _ => means L env a -> means L env b
  | Apply OpNot a _ _ => ~ means L env a
  | Apply OpLess a b _ => eval L env a < eval L env b
  | Apply OpAtMost a b _ => eval L env a <= eval L env b
  | Apply OpEqual a b _ => eval L env a = eval L env b
  | _ => eval L env t <> 0
  end.

(** The value of one of a protocol's functions. *)
Definition value_at (L : launch) (f : term) (arguments : list Z) : Z :=
  eval L (fun x => nth (pred (Pos.to_nat x)) arguments 0) f.

Section Meaning.
Context {L : launch}.

Lemma means_holds (env : valuation) (t : term) : means L env t <-> holds L env t.
Proof.
  induction t as [| | |op a IHa b IHb unused _]; try reflexivity. destruct op; try reflexivity; cbn [means].
  - symmetry. apply holds_Less.
  - symmetry. apply holds_AtMost.
  - symmetry. apply holds_Equal.
  - rewrite IHa. symmetry. apply holds_Not.
  - rewrite IHa, IHb. symmetry. apply holds_And.
  - destruct a as [| | |[] inner x y]; try reflexivity. cbn [means] in IHa.
    change (holds L env (Apply OpOr ?p b unused)) with (holds L env (Or p b)). rewrite holds_Or, <- IHa, <- IHb.
    pose proof (holds_or_not L env (Apply OpNot inner x y)) as decided. rewrite <- IHa in decided.
    pose proof (holds_or_not L env b) as concluded. rewrite <- IHb in concluded. tauto.
Qed.

Lemma means_or_not (env : valuation) (t : term) : means L env t \/ ~ means L env t.
Proof. rewrite means_holds. apply holds_or_not. Qed.

Lemma means_Or (env : valuation) (a b : term) : means L env (Or a b) <-> means L env a \/ means L env b.
Proof. rewrite !means_holds. apply holds_Or. Qed.

Lemma means_Truth (env : valuation) (b : bool) : means L env (Truth b) <-> b = true.
Proof. now destruct b. Qed.

Lemma if_true (env : valuation) (a yes no : term) : means L env a -> eval L env (If a yes no) = eval L env yes.
Proof. rewrite means_holds, holds_truthy. cbn [If eval compute]. now intros ->. Qed.

Lemma if_false (env : valuation) (a yes no : term) : ~ means L env a -> eval L env (If a yes no) = eval L env no.
Proof. rewrite means_holds, holds_truthy. cbn [If eval compute]. now destruct truthy. Qed.

Lemma means_If (env : valuation) (a yes no : term) :
  means L env (If a yes no) -> means L env a /\ means L env yes \/ ~ means L env a /\ means L env no.
Proof.
  rewrite (means_holds _ (If _ _ _)), (means_holds _ yes), (means_holds _ no). unfold holds.
  destruct (means_or_not env a); [rewrite if_true|rewrite if_false]; auto.
Qed.

Lemma eval_applied (env : valuation) (f : term) (arguments : list term) :
  eval L env (applied f arguments) = value_at L f (map (eval L env) arguments).
Proof.
  unfold applied. rewrite eval_substitute by reflexivity. apply eval_pointwise. intros x. symmetry.
  apply (map_nth (eval L env) _ zero).
Qed.

Lemma means_applied (env : valuation) (f : term) (arguments : list term) :
  means L env (applied f arguments) <-> value_at L f (map (eval L env) arguments) <> 0.
Proof. rewrite means_holds. unfold holds. now rewrite eval_applied. Qed.

Lemma eval_arranged_note (position : valuation) (signals : signal -> Z) (notes : note -> Z) (n : note) :
  eval L (arrange position signals notes) (noted n) = notes n.
Proof. destruct n as [| | | | | | | | | |number []]; try reflexivity; cbn; now rewrite SuccNat2Pos.pred_id. Qed.

Section Beside.
Variables (first second : valuation) (t : term).

Lemma eval_first : eval L (beside first second) (of_first t) = eval L first t.
Proof. now apply eval_substitute. Qed.

Lemma eval_second : eval L (beside first second) (of_second t) = eval L second t.
Proof. now apply eval_substitute. Qed.

Lemma means_first : means L (beside first second) (of_first t) <-> means L first t.
Proof. rewrite !means_holds. unfold holds. now rewrite eval_first. Qed.

Lemma means_second : means L (beside first second) (of_second t) <-> means L second t.
Proof. rewrite !means_holds. unfold holds. now rewrite eval_second. Qed.

Lemma means_swapped :
  means L (beside first second) (swapped t) <-> means L (beside second first) t.
Proof.
  rewrite !means_holds. unfold holds, swapped. rewrite eval_substitute by reflexivity.
  rewrite (eval_pointwise _ _ (beside second first)); [reflexivity|]. now intros [x|x|].
Qed.
End Beside.
End Meaning.

Ltac spell :=
  fold means; cbn [means All And Not Less AtMost Equal Implies Within Or eval compute Add Sub Mul Mod zero one map].
Tactic Notation "spell" "in" hyp(fact) :=
  fold means in fact;
    cbn [means All And Not Less AtMost Equal Implies Within Or eval compute Add Sub Mul Mod zero one map] in fact.

(** Decides the condition of the first conditional value in the goal, wherever it occurs. *)
Tactic Notation "branch" ident(yes) ident(no) :=
  match goal with |- context [eval ?L ?env (If ?a ?b ?c)] =>
    destruct (@means_or_not L env a) as [yes|no]; [rewrite !(if_true _ _ _ _ yes)|rewrite !(if_false _ _ _ _ no)]
  end.

(** * Substitution, with constant folding
    Not trusted. [term.Apply] in Go folds in the same way, so that both sides build the same goals. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Term.
Import ListNotations.
Local Open Scope Z_scope.

Definition is_true_const (t : term) : bool := match t with Const n => truthy n | _ => false end.
Definition is_zero_const (t : term) : bool := match t with Const Z0 => true | _ => false end.

Definition fold_constants (op : operator) (a b c : term) : term :=
  match a, b, c with
  | Const x, Const y, Const z => Const (compute (fun _ _ => 0) op x y z)
  | _, _, _ => Apply op a b c
  end.

Definition fold (op : operator) (a b c : term) : term :=
  match op with
  | OpIf => if is_true_const a then b else if is_zero_const a then c else Apply op a b c
  | OpAnd => if is_zero_const a || is_zero_const b then zero else fold_constants op a b c
  | OpOr => if is_true_const a || is_true_const b then one else fold_constants op a b c
  | OpInitial _ _ | OpFloat _ _ => Apply op a b c
  | _ => fold_constants op a b c
  end.

(** It does not visit an operand that folding would drop. *)
Fixpoint substitute (vars inputs : positive -> term) (t : term) : term :=
  match t with
  | Const _ => t
  | Var x => vars x
  | Input i => inputs i
  | Apply op a b c =>
      let first := substitute vars inputs a in
      match op, is_true_const first, is_zero_const first with
      | OpIf, true, _ => substitute vars inputs b
      | OpIf, _, true => substitute vars inputs c
      | OpAnd, _, true => zero
      | OpOr, true, _ => one
      | _, _, _ => fold op first (substitute vars inputs b) (substitute vars inputs c)
      end
  end.

Definition simplify : term -> term := substitute Var Input.

Fixpoint all_vars (test : positive -> bool) (t : term) : bool :=
  match t with
  | Var x => test x
  | Apply _ a b c => if all_vars test a then if all_vars test b then all_vars test c else false else false
  | _ => true
  end.

Fixpoint All (conditions : list term) : term :=
  match conditions with [] => one | [only] => only | first :: rest => And first (All rest) end.

Definition Wrap (ty : type) (a : term) : term :=
  match range_of ty with
  | None => a
  | Some (0, count) => Mod a (Const count)
  | Some (least, count) => Add (Mod (Sub a (Const least)) (Const count)) (Const least)
  end.

Definition Fits (ty : type) (a : term) : term :=
  match range_of ty with None => one | Some (least, count) => Within (Const least) a (Const (least + count)) end.

(** ** Equality *)

Scheme Equality for type.
Scheme Equality for float_op.
Scheme Equality for format.

Definition operator_eqb (p q : operator) : bool :=
  match p, q with
  | OpAdd, OpAdd | OpSub, OpSub | OpMul, OpMul | OpDiv, OpDiv | OpMod, OpMod | OpQuot, OpQuot | OpRem, OpRem
  | OpPow2, OpPow2 | OpBitAnd, OpBitAnd | OpBitOr, OpBitOr | OpBitXor, OpBitXor | OpCountOnes, OpCountOnes
  | OpBitLength, OpBitLength | OpLess, OpLess | OpAtMost, OpAtMost | OpEqual, OpEqual | OpNot, OpNot
  | OpAnd, OpAnd | OpOr, OpOr | OpIf, OpIf => true
  | OpTable l, OpTable m => if list_eq_dec Z.eq_dec l m then true else false
  | OpInitial a s, OpInitial b t => (a =? b) && type_beq s t
  | OpFloat o f, OpFloat r g => float_op_beq o r && format_beq f g
  | _, _ => false
  end.

Fixpoint term_eqb (s t : term) : bool :=
  match s, t with
  | Const m, Const n => m =? n
  | Var x, Var y | Input x, Input y => Pos.eqb x y
  | Apply p a b c, Apply q d e f =>
      if operator_eqb p q then if term_eqb a d then if term_eqb b e then term_eqb c f else false else false else false
  | _, _ => false
  end.

Lemma operator_eqb_eq (p q : operator) : operator_eqb p q = true -> p = q.
Proof.
  destruct p, q; try discriminate; try reflexivity; cbn [operator_eqb]; intros equal.
  - destruct list_eq_dec; congruence.
  - apply andb_prop in equal as [->%Z.eqb_eq ->%internal_type_dec_bl]. reflexivity.
  - apply andb_prop in equal as [->%internal_float_op_dec_bl ->%internal_format_dec_bl]. reflexivity.
Qed.

Lemma term_eqb_eq (s t : term) : term_eqb s t = true -> s = t.
Proof.
  revert t. induction s as [m|x|i|p a IHa b IHb c IHc]; intros [n|y|j|q d e f]; try discriminate; cbn [term_eqb].
  - now intros ->%Z.eqb_eq.
  - now intros ->%Pos.eqb_eq.
  - now intros ->%Pos.eqb_eq.
  - destruct (operator_eqb p q) eqn:same_op; [|discriminate].
    destruct (term_eqb a d) eqn:same_a; [|discriminate].
    destruct (term_eqb b e) eqn:same_b; [|discriminate].
    intros same_c. f_equal; auto using operator_eqb_eq.
Qed.

(** ** Substitution keeps values *)

Section Values.
Variables (L : launch) (env : valuation).

Lemma is_true_const_value (t : term) : is_true_const t = true -> truthy (eval L env t) = true.
Proof. now destruct t. Qed.

Lemma is_zero_const_value (t : term) : is_zero_const t = true -> eval L env t = 0.
Proof. now destruct t as [[]| | |]. Qed.

Lemma eval_fold (op : operator) (a b c : term) : eval L env (fold op a b c) = eval L env (Apply op a b c).
Proof.
  assert (constants : (forall n ty, op <> OpInitial n ty) ->
                      eval L env (fold_constants op a b c) = eval L env (Apply op a b c)).
  { intros pure. destruct a; try reflexivity. destruct b; try reflexivity. destruct c; try reflexivity.
    destruct op; try reflexivity. now edestruct pure. }
  destruct op; try reflexivity; try (apply constants; discriminate); cbn [fold].
  - destruct (is_zero_const a || is_zero_const b) eqn:dropped; [|apply constants; discriminate].
    cbn [eval compute]. apply orb_prop in dropped as [->%is_zero_const_value | ->%is_zero_const_value];
      now rewrite ?andb_false_r.
  - destruct (is_true_const a || is_true_const b) eqn:dropped; [|apply constants; discriminate].
    cbn [eval compute]. apply orb_prop in dropped as [->%is_true_const_value | ->%is_true_const_value];
      now rewrite ?orb_true_r.
  - destruct (is_true_const a) eqn:yes; [cbn [eval compute]; now rewrite (is_true_const_value _ yes)|].
    destruct (is_zero_const a) eqn:no; [cbn [eval compute]; now rewrite (is_zero_const_value _ no)|reflexivity].
Qed.

Lemma eval_substitute (vars inputs : positive -> term) (t : term) :
  (forall i, eval L env (inputs i) = input L i) ->
  eval L env (substitute vars inputs t) = eval L (fun x => eval L env (vars x)) t.
Proof.
  intros same_inputs. induction t as [n|x|i|op a IHa b IHb c IHc]; [reflexivity|reflexivity|apply same_inputs|].
  cbn [substitute eval]. rewrite <- IHa, <- IHb, <- IHc.
  destruct op; try apply eval_fold;
    destruct (is_true_const (substitute vars inputs a)) eqn:yes, (is_zero_const (substitute vars inputs a)) eqn:no;
    try apply eval_fold; cbn [compute];
    solve [now rewrite (is_true_const_value _ yes) | now rewrite (is_zero_const_value _ no)].
Qed.

Lemma eval_agree (other : valuation) (test : positive -> bool) (t : term) :
  all_vars test t = true -> (forall x, test x = true -> env x = other x) -> eval L env t = eval L other t.
Proof.
  intros closed agree. induction t as [n|x|i|op a IHa b IHb c IHc]; cbn [eval all_vars] in *; auto.
  destruct (all_vars test a); [|discriminate]. destruct (all_vars test b); [|discriminate].
  now rewrite IHa, IHb, IHc.
Qed.

Lemma eval_pointwise (other : valuation) (t : term) : (forall x, env x = other x) -> eval L env t = eval L other t.
Proof. intros agree. induction t; cbn [eval]; congruence. Qed.

Lemma eval_simplify (t : term) : eval L env (simplify t) = eval L env t.
Proof. now apply eval_substitute. Qed.

(** ** What the connectives say *)

Lemma holds_truthy (t : term) : holds L env t <-> truthy (eval L env t) = true.
Proof. unfold holds. now destruct (eval L env t). Qed.

Lemma truthy_b2z (b : bool) : truthy (Z.b2z b) = b.
Proof. now destruct b. Qed.

Lemma holds_Not (a : term) : holds L env (Not a) <-> ~ holds L env a.
Proof. rewrite !holds_truthy. cbn [Not eval compute]. now rewrite truthy_b2z, negb_true_iff, not_true_iff_false. Qed.

Lemma holds_And (a b : term) : holds L env (And a b) <-> holds L env a /\ holds L env b.
Proof. rewrite !holds_truthy. cbn [And eval compute]. now rewrite truthy_b2z, andb_true_iff. Qed.

Lemma holds_Or (a b : term) : holds L env (Or a b) <-> holds L env a \/ holds L env b.
Proof. rewrite !holds_truthy. cbn [Or eval compute]. now rewrite truthy_b2z, orb_true_iff. Qed.

Lemma holds_Less (a b : term) : holds L env (Less a b) <-> eval L env a < eval L env b.
Proof. rewrite holds_truthy. cbn [Less eval compute]. now rewrite truthy_b2z, Z.ltb_lt. Qed.

Lemma holds_AtMost (a b : term) : holds L env (AtMost a b) <-> eval L env a <= eval L env b.
Proof. rewrite holds_truthy. cbn [AtMost eval compute]. now rewrite truthy_b2z, Z.leb_le. Qed.

Lemma holds_Equal (a b : term) : holds L env (Equal a b) <-> eval L env a = eval L env b.
Proof. rewrite holds_truthy. cbn [Equal eval compute]. now rewrite truthy_b2z, Z.eqb_eq. Qed.

Lemma holds_or_not (a : term) : holds L env a \/ ~ holds L env a.
Proof. unfold holds. lia. Qed.

Lemma holds_Implies (a b : term) : holds L env (Implies a b) <-> (holds L env a -> holds L env b).
Proof. unfold Implies. rewrite holds_Or, holds_Not. pose proof (holds_or_not a). tauto. Qed.

Lemma holds_Within (low a limit : term) :
  holds L env (Within low a limit) <-> eval L env low <= eval L env a < eval L env limit.
Proof. unfold Within. now rewrite holds_And, holds_AtMost, holds_Less. Qed.

Lemma holds_All (conditions : list term) : holds L env (All conditions) <-> Forall (holds L env) conditions.
Proof.
  induction conditions as [|first [|second rest] IH]; [split; [constructor|discriminate]|..]; rewrite Forall_cons_iff.
  - cbn [All]. intuition constructor.
  - change (All (first :: second :: rest)) with (And first (All (second :: rest))). now rewrite holds_And, IH.
Qed.
End Values.

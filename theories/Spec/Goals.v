(** * Arithmetic goals that a person proves
    Not trusted. Where the search leaves a goal open, an outline may cite it as one more clause of
    the contract. Once it is proved, the contract is as good as before. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Properties Substitution.
Import ListNotations.
Local Open Scope Z_scope.

(** A condition as a proposition about integers. *)
Fixpoint meaning (L : launch) (env : valuation) (t : term) : Prop :=
  match t with
  | Apply OpAnd a b _ => meaning L env a /\ meaning L env b
  | Apply OpOr a b _ => meaning L env a \/ meaning L env b
  | Apply OpNot a _ _ => ~ meaning L env a
  | Apply OpLess a b _ => eval L env a < eval L env b
  | Apply OpAtMost a b _ => eval L env a <= eval L env b
  | Apply OpEqual a b _ => eval L env a = eval L env b
  | _ => eval L env t <> 0
  end.

Record open_goal : Set := OpenGoal { symbols : list positive; givens : list term; wanted : term }.

Definition is_true_goal (g : open_goal) : Prop :=
  forall L env, fold_right (fun given (rest : Prop) => meaning L env given ->
                             rest) (meaning L env (wanted g)) (givens g).

(** Turns [is_true_goal g] into a statement about the integers [input L i] and [env x]. *)
Ltac show_goal L env :=
  intros L env;
  cbv -[Z.add Z.sub Z.mul Z.div Z.modulo Z.quot Z.rem Z.pow Z.land Z.lor Z.lxor Z.lt Z.le Z.ltb Z.leb Z.eqb Z.b2z not
        input contents
        truthy wrap little_endian count_ones entry float_compute].

(** Holds the place of a goal that the claimed properties do not rest on. *)
Definition no_goal : open_goal := OpenGoal [] [] one.

Lemma no_goal_is_true : is_true_goal no_goal.
Proof. intros L env. discriminate. Qed.

Definition symbol_limit : Z := Eval vm_compute in 2 ^ 256.

Definition as_clause (g : open_goal) : clause :=
  fold_right (fun x => ForAll x (Const (- symbol_limit)) (Const symbol_limit))
    (Holds (Implies (All (givens g)) (wanted g))) (symbols g).

Definition with_goals (c : contract) (goals : list open_goal) : contract :=
  Contract (requires c ++ map as_clause goals) (early_exit c).

Lemma meaning_holds (L : launch) (env : valuation) (t : term) : meaning L env t <-> holds L env t.
Proof.
  induction t as [| | |op a IHa b IHb c _]; try reflexivity.
  destruct op; try reflexivity; cbn [meaning]; rewrite ?IHa, ?IHb; symmetry.
  - apply (holds_Less L env a b).
  - apply (holds_AtMost L env a b).
  - apply (holds_Equal L env a b).
  - apply (holds_Not L env a).
  - apply (holds_And L env a b).
  - apply (holds_Or L env a b).
Qed.

Lemma true_goal_satisfied (L : launch) (g : open_goal) : is_true_goal g -> forall env, satisfies L env (as_clause g).
Proof.
  intros true_g. unfold as_clause.
  induction (symbols g) as [|x rest IH]; intros env; cbn [fold_right satisfies]; [|auto].
  rewrite holds_Implies, holds_All. specialize (true_g L env).
  intros all_given; induction all_given as [|given others true_given _ IH];
    [now apply meaning_holds|apply IH, true_g, meaning_holds, true_given].
Qed.

Theorem goals_suffice (p : property) (k : kernel) (c : contract) (goals : list open_goal) :
  Forall is_true_goal goals -> free_of p k (with_goals c goals) -> free_of p k c.
Proof.
  intros true_goals free L G i within legal. apply (free L G i); [|now destruct legal; split].
  unfold allowed, clauses. cbn [with_goals requires]. rewrite app_assoc. apply Forall_app. split; [exact within|].
  apply Forall_map. revert true_goals. apply Forall_impl. auto using true_goal_satisfied.
Qed.

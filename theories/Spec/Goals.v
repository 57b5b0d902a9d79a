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

Fixpoint clause_meaning (L : launch) (env : valuation) (c : clause) : Prop :=
  match c with
  | Holds condition => meaning L env condition
  | ForAll x low limit body =>
      forall n, eval L env low <= n < eval L env limit -> clause_meaning L (assign env x n) body
  end.

(** [premises] are clauses of the contract, with their quantifiers. *)
Record open_goal : Set :=
  OpenGoalUnder { premises : list clause; symbols : list positive; givens : list term; wanted : term }.

Definition OpenGoal : list positive -> list term -> term -> open_goal := OpenGoalUnder [].

(** Marks a premise for [show_goal]. *)
Definition required (P : Prop) : Prop := P.

Definition implies {A : Type} (true_of : A -> Prop) (all : list A) (conclusion : Prop) : Prop :=
  fold_right (fun a (rest : Prop) => true_of a -> rest) conclusion all.

Definition is_true_goal (g : open_goal) : Prop :=
  forall L env, implies (fun p => required (clause_meaning L (fun _ => 0) p)) (premises g)
                  (implies (meaning L env) (givens g) (meaning L env (wanted g))).

(** Turns [is_true_goal g] into a statement about the integers [input L i] and [env x], and introduces
    the premises as [premise0], [premise1] and so on. *)
Ltac show_goal L env :=
  intros L env;
  cbv -[Z.add Z.sub Z.mul Z.div Z.modulo Z.quot Z.rem Z.pow Z.land Z.lor Z.lxor Z.lt Z.le Z.ltb Z.leb Z.eqb Z.b2z not
        input contents required
        truthy wrap little_endian count_ones entry float_compute];
  repeat match goal with |- required _ -> _ => let H := fresh "premise0" in intro H; unfold required in H end.

(** Holds the place of a goal that the claimed properties do not rest on. *)
Definition no_goal : open_goal := OpenGoal [] [] one.

Lemma no_goal_is_true : is_true_goal no_goal.
Proof. intros L env. discriminate. Qed.

Definition symbol_limit : Z := Eval vm_compute in 2 ^ 256.

Definition as_clause (g : open_goal) : clause :=
  fold_right (fun x => ForAll x (Const (- symbol_limit)) (Const symbol_limit))
    (Holds (Implies (All (givens g)) (wanted g))) (symbols g).

Fixpoint clause_eqb (a b : clause) : bool :=
  match a, b with
  | Holds s, Holds t => term_eqb s t
  | ForAll x low limit body, ForAll y from to other =>
      Pos.eqb x y && term_eqb low from && term_eqb limit to && clause_eqb body other
  | _, _ => false
  end.

(** A goal says nothing if the contract lacks one of its premises. *)
Definition clause_under (c : contract) (g : open_goal) : clause :=
  if forallb (fun p => existsb (clause_eqb p) (requires c)) (premises g) then as_clause g else Holds one.

Definition with_goals (c : contract) (goals : list open_goal) : contract :=
  Contract (requires c ++ map (clause_under c) goals) (early_exit c).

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

Lemma satisfies_meaning (L : launch) (c : clause) (env : valuation) : satisfies L env c -> clause_meaning L env c.
Proof. revert env. induction c as [condition|x low limit body IH]; intros env; [apply meaning_holds|cbn; auto]. Qed.

Lemma clause_eqb_eq (a b : clause) : clause_eqb a b = true -> a = b.
Proof.
  revert b. induction a as [s|x low limit body IH]; intros [t|y from to other]; cbn [clause_eqb]; try easy.
  - now intros ->%term_eqb_eq.
  - rewrite !andb_true_iff. now intros [[[->%Pos.eqb_eq ->%term_eqb_eq] ->%term_eqb_eq] ->%IH].
Qed.

Lemma implies_elim {A : Type} {true_of : A -> Prop} {all : list A} {conclusion : Prop} :
  implies true_of all conclusion -> Forall true_of all -> conclusion.
Proof. intros implied known. induction known as [|a rest true_a _ IH]; [exact implied|exact (IH (implied true_a))]. Qed.

Lemma true_goal_satisfied (c : contract) (L : launch) (g : open_goal) :
  allowed c L -> is_true_goal g -> satisfies L (fun _ => 0) (clause_under c g).
Proof.
  intros [_ within]%Forall_app true_g. unfold clause_under. destruct forallb eqn:listed; [|easy].
  assert (premised : Forall (fun p => required (clause_meaning L (fun _ => 0) p)) (premises g)).
  { rewrite Forall_forall in *. rewrite forallb_forall in listed.
    intros p (q & there & ->%clause_eqb_eq)%listed%existsb_exists. now apply satisfies_meaning, within. }
  enough (forall env, satisfies L env (as_clause g)) by easy. unfold as_clause.
  induction (symbols g) as [|x rest IH]; intros env; cbn [fold_right satisfies]; [|auto].
  rewrite holds_Implies, holds_All. intros given.
  apply meaning_holds, (implies_elim (implies_elim (true_g L env) premised)).
  revert given. apply Forall_impl. intros t. apply meaning_holds.
Qed.

Lemma allowed_with_goals (c : contract) (L : launch) (goals : list open_goal) :
  Forall is_true_goal goals -> allowed c L -> allowed (with_goals c goals) L.
Proof.
  intros true_goals within. unfold allowed, clauses. cbn [with_goals requires]. rewrite app_assoc.
  apply Forall_app. split; [exact within|].
  apply Forall_map. revert true_goals. apply Forall_impl. auto using true_goal_satisfied.
Qed.

Theorem goals_suffice (p : property) (k : kernel) (c : contract) (goals : list open_goal) :
  Forall is_true_goal goals -> free_of p k (with_goals c goals) -> free_of p k c.
Proof.
  intros true_goals free L G i within legal.
  apply (free L G i); [now apply allowed_with_goals|now destruct legal; split].
Qed.

(** * The checker for arithmetic certificates
    Not trusted: ArithProof.v proves it sound. A certificate refutes the hypotheses together with the
    goal's negation. It adds facts to a list until one is false; a conjunction enters as its parts. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Import Substitution ArithPolynomial.
From Cuq Require Export ArithLaws.
Import ListNotations.

(** A fact that follows from those in the list, where position 0 is the newest. *)
Inductive derivation : Set :=
| FromFact (position : nat)
| FromSum (d e : derivation)
| FromMultiple (k : positive) (d : derivation)
| FromProduct (d e : derivation)
| FromRounding (d : derivation)
| FromRewriting (equation : nat) (d : derivation).

(** In a certificate's terms, [Var k] is the [k]th of the problem's [landmarks]. *)
Inductive certificate : Set :=
| ByAssumption
| ByContradiction (d : derivation)
| ByDeriving (d : derivation) (rest : certificate)
| ByLaw (l : law) (rest : certificate)
(** [d] and [e] say that a polynomial is zero, so [x] may be rewritten to [x] minus that polynomial. *)
| ByEquation (x : term) (d e : derivation) (rest : certificate)
| ByCases (d : derivation) (left right : certificate)
| BySign (t : term) (natural negative : certificate).

Module Refutation.
Fixpoint add (f : formula) (facts : list formula) : list formula :=
  match f with Surely => facts | Both g h => add h (add g facts) | _ => f :: facts end.

Definition inequality (f : formula) : polynomial := match f with NonNegative p => p | _ => [] end.

Definition round (f : formula) : formula := match f with NonNegative p => non_negative p | _ => f end.

Fixpoint derive (facts : list formula) (d : derivation) : formula :=
  match d with
  | FromFact position => nth position facts Surely
  | FromSum d e => NonNegative (plus (inequality (derive facts e)) (inequality (derive facts d)))
  | FromMultiple k d => NonNegative (add_multiple (Zpos k) [] (inequality (derive facts d)) [])
  | FromProduct d e => NonNegative (times (inequality (derive facts d)) (inequality (derive facts e)))
  | FromRounding d => round (derive facts d)
  | FromRewriting equation d =>
      match nth equation facts Surely with
      | Same x replacement => rewrite_formula x replacement (derive facts d)
      | _ => Surely
      end
  end.

(** The distinct subterms that are neither arithmetic nor logic, operands first. *)
Fixpoint landmarks (t : term) (found : list term) : list term :=
  let note (found : list term) := if existsb (term_eqb t) found then found else found ++ [t] in
  match t with
  | Const _ => found
  | Var _ | Input _ => note found
  | Apply op a b c =>
      let inner := landmarks c (landmarks b (landmarks a found)) in
      match op with
      | OpAdd | OpSub | OpMul | OpLess | OpAtMost | OpEqual | OpNot | OpAnd | OpOr => inner
      | _ => note inner
      end
  end.

Fixpoint expand (table : list term) (t : term) : term :=
  match t with
  | Var k => nth (pred (Pos.to_nat k)) table zero
  | Apply op a b c => Apply op (expand table a) (expand table b) (expand table c)
  | _ => t
  end.

Fixpoint refutes (read : term -> polynomial) (facts : list formula) (c : certificate) : bool :=
  match c with
  | ByAssumption => false
  | ByContradiction d => match round (derive facts d) with Never => true | _ => false end
  | ByDeriving d rest => refutes read (add (round (derive facts d)) facts) rest
  | ByLaw l rest => refutes read (add (formula_of true (Statement.of_law (fun t => term_of (read t)) l)) facts) rest
  | ByEquation x d e rest =>
      let p := inequality (derive facts d) in
      match plus p (inequality (derive facts e)) with
      | [] => refutes read (Same (term_of (read x)) (term_of (minus (read x) p)) :: facts) rest
      | _ => false
      end
  | ByCases d first second =>
      match derive facts d with
      | Either f g => if refutes read (add f facts) first then refutes read (add g facts) second else false
      | _ => false
      end
  | BySign t natural negative =>
      if refutes read (add (at_most true [] (read t)) facts) natural
      then refutes read (add (at_most false [] (read t)) facts) negative else false
  end.

Definition refutes_negation (hypotheses : list term) (goal : term) (c : certificate) : bool :=
  let table := fold_left (fun found t => landmarks t found) (goal :: hypotheses) [] in
  let facts := fold_left (fun facts t => add (formula_of true t) facts) hypotheses [] in
  refutes (fun t => normalize (expand table t)) (add (formula_of false goal) facts) c.
End Refutation.

Definition proves (hypotheses : list term) (goal : term) (c : certificate) : bool :=
  match c with
  | ByAssumption => is_true_const goal || existsb (term_eqb goal) hypotheses
  | _ => Refutation.refutes_negation hypotheses goal c
  end.

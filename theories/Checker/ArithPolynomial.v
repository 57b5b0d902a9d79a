(** * Polynomials and formulas
    Not trusted. The normal forms that arithmetic certificates work on. An atom is any term but a
    sum, a difference or a product, with its operands in normal form. [search/arith] computes the
    same forms, up to the order of monomials, on which no certificate depends. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Import Substitution.
Import ListNotations.
Local Open Scope Z_scope.

(** ** An order on terms *)

Definition operator_key (op : operator) : list Z :=
  match op with
  | OpAdd => [0] | OpSub => [1] | OpMul => [2] | OpDiv => [3] | OpMod => [4] | OpQuot => [5] | OpRem => [6]
  | OpPow2 => [7] | OpBitAnd => [8] | OpBitOr => [9] | OpBitXor => [10] | OpCountOnes => [11]
  | OpBitLength => [12] | OpLess => [13] | OpAtMost => [14] | OpEqual => [15] | OpNot => [16] | OpAnd => [17]
  | OpOr => [18] | OpIf => [19]
  | OpTable entries => 20 :: entries
  | OpInitial allocation ty =>
      [21; allocation;
       match ty with
       | Integer => 0 | Bool => 1 | U8 => 2 | U16 => 3 | U32 => 4 | U64 => 5 | U128 => 6
       | I8 => 7 | I16 => 8 | I32 => 9 | I64 => 10 | I128 => 11
       end]
  | OpFloat o f =>
      [22; match f with F32 => 0 | F64 => 1 end;
       match o with
       | FAdd => 0 | FSub => 1 | FMul => 2 | FDiv => 3 | FRem => 4 | FSqrt => 5 | FFma => 6 | FLess => 7
       | FAtMost => 8 | FEqual => 9 | FFloor => 10 | FCeil => 11 | FTrunc => 12 | FNearest => 13
       | FFromInteger => 14 | FToInteger => 15 | FConvert => 16
       end]
  end.

Local Notation "first 'orelse' second" := (match first with Eq => second | Lt => Lt | Gt => Gt end)
  (at level 60, right associativity).

Fixpoint compare_lists {A : Set} (compare : A -> A -> comparison) (l m : list A) : comparison :=
  match l, m with
  | [], [] => Eq
  | [], _ => Lt
  | _, [] => Gt
  | x :: l', y :: m' => compare x y orelse compare_lists compare l' m'
  end.

Fixpoint compare_terms (s t : term) : comparison :=
  match s, t with
  | Const m, Const n => m ?= n
  | Var x, Var y | Input x, Input y => Pos.compare x y
  | Apply p a b c, Apply q d e f =>
      compare_lists Z.compare (operator_key p) (operator_key q)
      orelse compare_terms a d orelse compare_terms b e orelse compare_terms c f
  | Const _, _ => Lt | _, Const _ => Gt
  | Var _, _ => Lt | _, Var _ => Gt
  | Input _, _ => Lt | _, Input _ => Gt
  end.

(** ** Polynomials *)

(** Both lists are sorted, so a constant comes first. No coefficient is zero. *)
Definition monomial : Set := list term.
Definition polynomial : Set := list (Z * monomial).

Definition constant (n : Z) : polynomial := match n with 0 => [] | _ => [(n, [])] end.

Definition split_constant (p : polynomial) : Z * polynomial :=
  match p with (n, []) :: rest => (n, rest) | _ => (0, p) end.

Definition as_constant (p : polynomial) : option Z :=
  match split_constant p with (n, []) => Some n | _ => None end.

Fixpoint insert_atom (x : term) (m : monomial) : monomial :=
  match m with
  | [] => [x]
  | y :: rest => match compare_terms x y with Gt => y :: insert_atom x rest | _ => x :: m end
  end.

Fixpoint insert (k : Z) (m : monomial) (p : polynomial) : polynomial :=
  match p with
  | [] => [(k, m)]
  | (l, n) :: rest =>
      match compare_lists compare_terms m n with
      | Lt => (k, m) :: p
      | Gt => (l, n) :: insert k m rest
      | Eq => match k + l with 0 => rest | sum => (sum, n) :: rest end
      end
  end.

(** [k * m * p + q]. *)
Fixpoint add_multiple (k : Z) (m : monomial) (p q : polynomial) : polynomial :=
  match p with
  | [] => q
  | (l, n) :: rest => insert (k * l) (fold_right insert_atom n m) (add_multiple k m rest q)
  end.

Definition plus (p q : polynomial) : polynomial := add_multiple 1 [] q p.
Definition minus (p q : polynomial) : polynomial := add_multiple (-1) [] q p.

Fixpoint times (p q : polynomial) : polynomial :=
  match p with [] => [] | (k, m) :: rest => add_multiple k m q (times rest q) end.

Fixpoint content (p : polynomial) : Z :=
  match p with [] => 0 | (k, _) :: rest => match content rest with 1 => 1 | divisor => Z.gcd k divisor end end.

(** [(high, low)] with [p = k * high + low]. The constant stays in [low]. *)
Fixpoint split_multiples (k : Z) (p : polynomial) : polynomial * polynomial :=
  match p with
  | [] => ([], [])
  | (l, m) :: rest =>
      let (high, low) := split_multiples k rest in
      match m, Z.div_eucl l k with
      | _ :: _, (quotient, 0) => ((quotient, m) :: high, low)
      | _, _ => (high, (l, m) :: low)
      end
  end.

Fixpoint weight (p : polynomial) : Z :=
  match p with [] => 0 | (_, m) :: rest => Z.of_nat (S (length m)) + weight rest end.

(** ** Between terms and polynomials *)

Fixpoint term_of_monomial (k : Z) (m : monomial) : term :=
  match k, m with
  | _, [] => Const k
  | 1, [x] => x
  | _, x :: rest => Mul x (term_of_monomial k rest)
  end.

Fixpoint term_of (p : polynomial) : term :=
  match p with
  | [] => zero
  | [(k, m)] => term_of_monomial k m
  | (k, m) :: rest => Add (term_of_monomial k m) (term_of rest)
  end.

Definition atom (t : term) : polynomial := match t with Const n => constant n | _ => [(1, [t])] end.

Definition opaque (op : operator) (a b c : polynomial) : polynomial :=
  atom (fold op (term_of a) (term_of b) (term_of c)).

(** These two keep a hostile term from filling the memory. *)
Definition heaviest_product : Z := 2000.
Definition largest_exponent : Z := 1024.

Definition combine (op : operator) (a b c : polynomial) : polynomial :=
  match op, as_constant a, as_constant b with
  | OpAdd, _, _ => plus a b
  | OpSub, _, _ => minus a b
  | OpMul, _, _ => if weight a * weight b <=? heaviest_product then times a b else opaque op a b c
  | OpDiv, _, Some (Zpos k) => let (high, low) := split_multiples (Zpos k) a in plus high (opaque op low b c)
  | OpMod, _, Some (Zpos k) => opaque op (snd (split_multiples (Zpos k) a)) b c
  | OpIf, Some n, _ => if truthy n then b else c
  | OpPow2, Some n, _ => if n <=? largest_exponent then opaque op a b c else atom (Pow2 (Const n))
  | _, _, _ => opaque op a b c
  end.

Fixpoint normalize (t : term) : polynomial :=
  match t with
  | Apply op a b c => combine op (normalize a) (normalize b) (normalize c)
  | _ => atom t
  end.

(** ** Formulas *)

Inductive formula : Set :=
| Surely
| Never
| NonNegative (p : polynomial)
| Both (f g : formula)
| Either (f g : formula)
| Same (x replacement : term).

(** [0 <= p], divided by the coefficients' common divisor. Rounding the constant down is what tells
    integers from fractions. *)
Definition non_negative (p : polynomial) : formula :=
  match split_constant p with
  | (n, []) => if 0 <=? n then Surely else Never
  | (n, rest) =>
      let divisor := content rest in
      if divisor <=? 1 then NonNegative p
      else NonNegative (constant (n / divisor) ++ map (fun '(k, m) => (k / divisor, m)) rest)
  end.

Definition both (f g : formula) : formula :=
  match f, g with Never, _ | _, Never => Never | Surely, h | h, Surely => h | _, _ => Both f g end.

Definition either (f g : formula) : formula :=
  match f, g with Surely, _ | _, Surely => Surely | Never, h | h, Never => h | _, _ => Either f g end.

(** Each of these says that its relation has the value [truth]. *)

Definition conjunction (truth : bool) : formula -> formula -> formula := if truth then both else either.

Definition at_most (truth : bool) (p q : polynomial) : formula :=
  non_negative (if truth then minus q p else plus (minus p q) (constant (-1))).

Definition equal (truth : bool) (p q : polynomial) : formula :=
  conjunction truth (at_most truth p q) (at_most truth q p).

Fixpoint formula_of (truth : bool) (t : term) : formula :=
  match t with
  | Apply OpAtMost a b _ => at_most truth (normalize a) (normalize b)
  | Apply OpLess a b _ => at_most (negb truth) (normalize b) (normalize a)
  | Apply OpEqual a b _ => equal truth (normalize a) (normalize b)
  | Apply OpNot a _ _ => formula_of (negb truth) a
  | Apply OpAnd a b _ => conjunction truth (formula_of truth a) (formula_of truth b)
  | Apply OpOr a b _ => conjunction (negb truth) (formula_of truth a) (formula_of truth b)
  | Apply OpIf a b c =>
      either (both (formula_of true a) (formula_of truth b)) (both (formula_of false a) (formula_of truth c))
  | _ => equal (negb truth) (normalize t) []
  end.

(** ** Rewriting *)

Fixpoint replace_term (x replacement t : term) : term :=
  if term_eqb t x then replacement else
  match t with
  | Apply op a b c =>
    Apply op (replace_term x replacement a) (replace_term x replacement b) (replace_term x replacement c)
  | _ => t
  end.

Fixpoint rewrite_formula (x replacement : term) (f : formula) : formula :=
  match f with
  | NonNegative p => non_negative (normalize (replace_term x replacement (term_of p)))
  | Both g h => both (rewrite_formula x replacement g) (rewrite_formula x replacement h)
  | Either g h => either (rewrite_formula x replacement g) (rewrite_formula x replacement h)
  | _ => f
  end.

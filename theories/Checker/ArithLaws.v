(** * What is known of each operator
    Not trusted: ArithLawsProof.v shows that every statement here holds. [search/arith/laws.go]
    builds the same statements. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Import Substitution ArithPolynomial.
Import ListNotations.

(** [x] and [y] are atoms, whose operators choose the statement; the others are any terms. *)
Inductive law : Set :=
| LawRange (x : term)
| LawMeaning (x : term)
| LawQuotient (x q : term)
| LawShift (x q : term)
| LawNestedQuotient (a b c : term)
| LawNestedRemainder (a b c : term)
| LawOddDivisor (x : term)
| LawCongruence (x y : term)
| LawInjective (x y : term)
| LawPowerGap (a b gap : term)
| LawPowerDivides (a b : term)
| LawPowerSum (a b : term)
| LawAndCommutes (a b : term)
| LawBitsBelow (a b k : term)
| LawLowMask (a b k : term)
| LawSingleBit (a b k : term)
| LawDisjointBits (a b k : term)
| LawPowerTest (a : term)
| LawOnesBelow (w a b : term)
| LawFewOnes (w a : term)
| LawTabulated (x first last a : term).

Module Statement.
Local Open Scope Z_scope.

Definition two : term := Const 2.
Definition Natural (a : term) : term := AtMost zero a.
Definition Positive (a : term) : term := Less zero a.
Definition Between (low a high : term) : term := And (AtMost low a) (AtMost a high).
Definition Negated (a : term) : term := Sub zero a.
Definition Index (entries : list Z) (a : term) : term := Within zero a (Const (Z.of_nat (length entries))).

Definition Among (first : Z) (others : list Z) (x : term) : term :=
  Between (Const (fold_right Z.min first others)) x (Const (fold_right Z.max first others)).

Definition range (x : term) : term :=
  match x with
  | Apply op a b c =>
      match op with
      | OpMod => Implies (Positive b) (Within zero x b)
      | OpPow2 | OpCountOnes | OpBitLength => Natural x
      | OpBitAnd => And (Implies (Natural a) (Between zero x a)) (Implies (Natural b) (Between zero x b))
      | OpLess | OpAtMost | OpEqual | OpNot | OpAnd | OpOr | OpFloat (FLess | FAtMost | FEqual) _ =>
          Between zero x one
      | OpIf => If (AtMost b c) (Between b x c) (Between c x b)
      | OpTable entries => Among 0 entries x
      | OpInitial _ ty => Fits ty x
      | _ => one
      end
  | _ => one
  end.

(** The bits of [a] under [mask * place], as a sum with one remainder for each end of a run of set
    bits. [inside] tells whether the bit below [place] is set; that run's remainder is subtracted. *)
Fixpoint masked (a : term) (mask : positive) (place : Z) (inside : bool) : term :=
  let edge (set : bool) (rest : term) :=
    match inside, set with
    | false, true => Sub rest (Mod a (Const place))
    | true, false => Add rest (Mod a (Const place))
    | _, _ => rest
    end in
  match mask with
  | xH => edge true (Mod a (Const (2 * place)))
  | xO higher => edge false (masked a higher (2 * place) false)
  | xI higher => edge true (masked a higher (2 * place) true)
  end.

Definition masked_by (a : term) (mask : Z) : term :=
  let natural (n : Z) := match n with Zpos bits => masked a bits 1 false | _ => zero end in
  if 0 <=? mask then natural mask else Sub a (natural (Z.lnot mask)).

(** [x] is the leaf that a tree of choices leads to. *)
Fixpoint chosen (x tree : term) : term :=
  match tree with Apply OpIf a b c => If a (chosen x b) (chosen x c) | _ => Equal x tree end.

Definition meaning (x : term) : term :=
  match x with
  | Apply op a b c =>
      match op with
      | OpDiv => Implies (Positive b) (Within zero (Sub a (Mul b x)) b)
      | OpMod => Equal a (Add (Mul b (Div a b)) x)
      | OpQuot => Implies (Positive b) (If (Natural a) (Equal x (Div a b)) (Equal x (Negated (Div (Negated a) b))))
      | OpRem => Implies (Positive b) (If (Natural a) (Equal x (Mod a b)) (Equal x (Negated (Mod (Negated a) b))))
      | OpPow2 => If (Natural a) (Less a x) (Equal x zero)
      | OpBitAnd =>
          match a, b with
          | _, Const mask => Equal x (masked_by a mask)
          | Const mask, _ => Equal x (masked_by b mask)
          | _, _ => one
          end
      | OpBitOr => Equal x (Sub (Add a b) (BitAnd a b))
      | OpBitXor => Equal x (Sub (Add a b) (Mul two (BitAnd a b)))
      | OpCountOnes =>
          All [AtMost x (BitLength a); Implies (Positive a) (Positive x);
               Implies (Equal x one) (Equal a (Pow2 (Sub (BitLength a) one)))]
      | OpBitLength =>
          If (Positive a) (And (Positive x) (Within (Pow2 (Sub x one)) a (Mul two (Pow2 (Sub x one))))) (Equal x zero)
      | OpLess | OpAtMost | OpEqual | OpNot | OpAnd | OpOr => If x (Equal x one) (Equal x zero)
      | OpIf => chosen x x
      | OpTable (first :: others) => If (Index (first :: others) a) (Among first others x) (Equal x zero)
      | _ => one
      end
  | _ => one
  end.

(** [q] is a guess at the whole quotient. *)
Definition quotient (x q : term) : term :=
  match x with
  | Apply OpDiv a b _ => Implies (Within zero (Sub a (Mul b q)) b) (Equal x q)
  | Apply OpMod a b _ => Implies (Within zero (Sub a (Mul b q)) b) (Equal x (Sub a (Mul b q)))
  | _ => one
  end.

(** [q] is a part of the quotient. *)
Definition shift (x q : term) : term :=
  match x with
  | Apply OpDiv a b _ => Implies (Positive b) (Equal x (Add q (Div (Sub a (Mul b q)) b)))
  | Apply OpMod a b _ => Implies (Positive b) (Equal x (Mod (Sub a (Mul b q)) b))
  | _ => one
  end.

(** Division by zero or by a negative number. *)
Definition odd_divisor (x : term) : term :=
  match x with
  | Apply op a b _ =>
      let cases (by_zero by_negative : term) :=
        And (Implies (Equal b zero) (Equal x by_zero)) (Implies (Less b zero) (Equal x by_negative)) in
      match op with
      | OpDiv => cases zero (Div (Negated a) (Negated b))
      | OpQuot => cases zero (Negated (Quot a (Negated b)))
      | OpRem => cases a (Rem a (Negated b))
      | _ => one
      end
  | _ => one
  end.

Definition congruence (x y : term) : term :=
  match x, y with
  | Apply p a b c, Apply q d e f =>
      if operator_eqb p q then Implies (All [Equal a d; Equal b e; Equal c f]) (Equal x y) else one
  | _, _ => one
  end.

Fixpoint distinct (entries : list Z) : bool :=
  match entries with [] => true | first :: rest => negb (existsb (Z.eqb first) rest) && distinct rest end.

Definition injective (x y : term) : term :=
  match x, y with
  | Apply OpBitXor a b _, Apply OpBitXor c d _ =>
      let cancels (u v : term) := And (Implies (Equal x y) (Equal u v)) (Implies (Equal y u) (Equal x v)) in
      All [Implies (Equal b d) (cancels a c); Implies (Equal a c) (cancels b d)]
  | Apply (OpTable entries) a _ _, Apply q b _ _ =>
      if operator_eqb (OpTable entries) q && distinct entries
      then Implies (All [Index entries a; Index entries b; Equal x y]) (Equal a b) else one
  | _, _ => one
  end.

Fixpoint holds_from (x claim : term) (first : Z) (count : nat) : bool :=
  match count with
  | O => true
  | S rest => if is_true_const (simplify (replace_term x (Const first) claim)) then holds_from x claim (first + 1) rest
    else false
  end.

Definition longest_table : Z := 4096.

(** It computes [a] for each value of [x] in a short range. *)
Definition tabulated (x first last a : term) : term :=
  match first, last with
  | Const low, Const high =>
      if (high - low <? longest_table) && holds_from x (Natural a) low (Z.to_nat (Z.min longest_table (high - low + 1)))
      then Implies (Between first x last) (Natural a) else one
  | _, _ => one
  end.

Definition of_law (read : term -> term) (l : law) : term :=
  match l with
  | LawRange x => range (read x)
  | LawMeaning x => meaning (read x)
  | LawQuotient x q => quotient (read x) (read q)
  | LawShift x q => shift (read x) (read q)
  | LawNestedQuotient a b c =>
      let '(a, b, c) := (read a, read b, read c) in
      Implies (And (Positive b) (Positive c)) (Equal (Div (Div a b) c) (Div a (Mul b c)))
  | LawNestedRemainder a b c =>
      let '(a, b, c) := (read a, read b, read c) in
      Implies (And (Positive b) (Positive c)) (Equal (Mod a (Mul b c)) (Add (Mod a b) (Mul b (Mod (Div a b) c))))
  | LawOddDivisor x => odd_divisor (read x)
  | LawCongruence x y => congruence (read x) (read y)
  | LawInjective x y => injective (read x) (read y)
  | LawPowerGap a b gap =>
      let '(a, b, gap) := (read a, read b, read gap) in
      let scaled := Mul (Pow2 gap) (Pow2 a) in
      And (Implies (AtMost (Add a gap) b) (AtMost scaled (Pow2 b)))
          (Implies (All [AtMost b (Add a gap); Natural a; Natural gap]) (AtMost (Pow2 b) scaled))
  | LawPowerDivides a b =>
      let (a, b) := (read a, read b) in
      Implies (Within zero a b) (Equal (Mod (Pow2 b) (Mul two (Pow2 a))) zero)
  | LawPowerSum a b =>
      let (a, b) := (read a, read b) in
      Implies (And (Natural a) (Natural b)) (Equal (Pow2 (Add a b)) (Mul (Pow2 a) (Pow2 b)))
  | LawAndCommutes a b => Equal (BitAnd (read a) (read b)) (BitAnd (read b) (read a))
  | LawBitsBelow a b k =>
      let '(a, b, limit) := (read a, read b, Pow2 (read k)) in
      Implies (And (Within zero a limit) (Within zero b limit)) (Less (Sub (Add a b) (BitAnd a b)) limit)
  | LawLowMask a b k =>
      let '(a, b, k) := (read a, read b, read k) in
      Implies (And (Natural k) (Equal (Add b one) (Pow2 k))) (Equal (BitAnd a b) (Mod a (Add b one)))
  | LawSingleBit a b k =>
      let '(a, b, k) := (read a, read b, read k) in
      Implies (Equal b (Pow2 k)) (Equal (BitAnd a b) (Mul b (Mod (Div a b) two)))
  | LawDisjointBits a b k =>
      let '(a, b, limit) := (read a, read b, Pow2 (read k)) in
      Implies (And (Equal (Mod a limit) zero) (Within zero b limit)) (Equal (BitAnd a b) zero)
  | LawPowerTest a =>
      let a := read a in
      Implies (And (Positive a) (Equal (BitAnd a (Sub a one)) zero)) (Equal a (Pow2 (Sub (BitLength a) one)))
  | LawOnesBelow w a b =>
      let '(w, a, b) := (read w, read a, read b) in
      let through_a := Add (CountOnes (Mod w (Pow2 a))) (Bit w a) in
      And (Implies (Within zero a b) (AtMost through_a (CountOnes (Mod w (Pow2 b)))))
          (Implies (And (Natural a) (Natural w)) (AtMost through_a (CountOnes w)))
  | LawFewOnes w a => Implies (Natural (read a)) (AtMost (CountOnes (Mod (read w) (Pow2 (read a)))) (read a))
  | LawTabulated x first last a => tabulated (read x) (read first) (read last) (read a)
  end.
End Statement.

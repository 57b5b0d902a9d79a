(** * Clauses that a contract implies
    Not trusted: LemmasProof.v proves each one that is checked here. Certificates cannot enumerate or use induction,
    so an outline states such facts once, and cites them as further clauses. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Goal.
Import ListNotations.
Local Open Scope Z_scope.

Module Enumeration.
(** It mentions neither the launch nor a variable from [next] on. *)
Fixpoint closed (next : positive) (t : term) : bool :=
  match t with
  | Const _ => true
  | Var x => (x <? next)%positive
  | Input _ | Apply (OpInitial _ _) _ _ _ => false
  | Apply _ a b c => closed next a && closed next b && closed next c
  end.

Fixpoint all_closed (next : positive) (stages : list loop_stage) : bool :=
  match stages with
  | [] => true
  | Ranging low limit :: rest => closed next low && closed next limit && all_closed (Pos.succ next) rest
  | Letting t :: rest => closed next t && all_closed (Pos.succ next) rest
  | Provided t :: rest => closed next t && all_closed next rest
  end.

(** [eval] of a closed term. It computes only the operands that matter. *)
Fixpoint value (vars : valuation) (t : term) : Z :=
  match t with
  | Const n => n
  | Var x => vars x
  | Input _ => 0
  | Apply OpIf a b c => if truthy (value vars a) then value vars b else value vars c
  | Apply OpAnd a b _ => if truthy (value vars a) then Z.b2z (truthy (value vars b)) else 0
  | Apply OpOr a b _ => if truthy (value vars a) then 1 else Z.b2z (truthy (value vars b))
  | Apply op a b c => compute (fun _ _ => 0) op (value vars a) (value vars b) (value vars c)
  end.

Fixpoint each_from (test : Z -> bool) (first : Z) (count : nat) : bool :=
  match count with O => true | S rest => if test first then each_from test (first + 1) rest else false end.

Fixpoint none_passes (stages : list loop_stage) (next : positive) (vars : valuation) : bool :=
  match stages with
  | [] => false
  | Ranging low limit :: rest =>
      let first := value vars low in
      each_from (fun n => none_passes rest (Pos.succ next) (assign vars next n)) first
        (Z.to_nat (value vars limit - first))
  | Letting t :: rest => none_passes rest (Pos.succ next) (assign vars next (value vars t))
  | Provided t :: rest => if truthy (value vars t) then none_passes rest next vars else true
  end.

Fixpoint impossible (stages : list loop_stage) (next : positive) (conditions : list term) : clause :=
  match stages with
  | [] => Holds (Not (All (rev conditions)))
  | Ranging low limit :: rest => ForAll next low limit (impossible rest (Pos.succ next) conditions)
  | Letting t :: rest => ForAll next t (Add t one) (impossible rest (Pos.succ next) conditions)
  | Provided t :: rest => impossible rest next (t :: conditions)
  end.
End Enumeration.

Module Induction.
Definition previous : term -> term := substitute (fun x => if Pos.eqb x 2 then Sub (Var 2) one else Var x) Input.

(** Facts 1 and 2 are the ranges, and fact 3 is the hypothesis of the induction. *)
Definition step_goal (c : contract) (low limit start finish statement : term) : goal :=
  Prove (fun r => match r with
                  | Fact 1 => pin c (Within low (Var 1) limit)
                  | Fact 2 => pin c (Within start (Var 2) finish)
                  | Fact 3 => pin c (Or (Equal (Var 2) start) (previous statement))
                  | _ => one
                  end) (pin c statement).

Definition below (bound : positive) : term -> bool := all_vars (fun x => (x <? bound)%positive).
End Induction.

(** Floats are in the order of their signed magnitudes. Equal ones have the same bits, but for the two zeros. *)
Module FloatOrder.
Definition sign_bit (f : format) : Z := 2 ^ sign_position f.
Definition infinity (f : format) : Z := special_exponent f * 2 ^ fraction_bits f.

Definition is_number (f : format) (a : term) : term :=
  Or (AtMost a (Const (infinity f))) (Within (Const (sign_bit f)) a (Const (sign_bit f + infinity f + 1))).

Definition position (f : format) (a : term) : term := If (Less a (Const (sign_bit f))) a (Sub (Const (sign_bit f)) a).

Definition statement (f : format) (a b : term) : term :=
  let compares op relation :=
    let meaning := All [is_number f a; is_number f b; relation (position f a) (position f b)] in
    If (Float op f a b zero) meaning (Not meaning) in
  All [compares FLess Less; compares FAtMost AtMost; compares FEqual Equal; Implies (Equal a b) (Equal (BitAnd a b) a)].
End FloatOrder.

Definition end_bits (word : term) : term :=
  let highest t := Sub (BitLength t) one in
  let lowest := highest (BitXor word (Sub word one)) in
  All [ AtMost zero lowest; AtMost lowest (highest word); Bit word lowest; Bit word (highest word);
        Equal (Mod word (Pow2 lowest)) zero ].

Definition lemma_clause (l : lemma) : clause :=
  match l with
  | ByEnumeration stages => Enumeration.impossible stages 1 []
  | ByInduction low limit start finish statement _ => ForAll 1 low limit (ForAll 2 start finish (Holds statement))
  | ByFloatOrder f =>
      let limit := Const (2 * FloatOrder.sign_bit f) in
      ForAll 1 zero limit (ForAll 2 zero limit (Holds (FloatOrder.statement f (Var 1) (Var 2))))
  | ByEndBits => ForAll 1 one (Const (2 ^ 32)) (Holds (And (AtMost (BitLength (Var 1)) (Const 32)) (end_bits (Var 1))))
  end.

Definition lemma_checked (c : contract) (l : lemma) : bool :=
  match l with
  | ByEnumeration stages => Enumeration.all_closed 1 stages && Enumeration.none_passes stages 1 (fun _ => 0)
  | ByInduction low limit start finish statement why =>
      Induction.below 1 low && Induction.below 1 limit && Induction.below 2 start && Induction.below 2 finish &&
      justified c (Induction.step_goal c low limit start finish statement) why
  | ByFloatOrder _ | ByEndBits => true
  end.

Definition with_lemmas (c : contract) (all : list lemma) : contract :=
  Contract (requires c ++ map lemma_clause all) (early_exit c).

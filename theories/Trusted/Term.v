(** * Terms
    Trusted. Expressions over mathematical integers. They are a kernel's operands, a contract's
    clauses and a proof's formulas; as a condition, a term holds when it is not zero. *)
From Coq Require Import ZArith List.
From Cuq Require Export Float.
Import ListNotations.
Local Open Scope Z_scope.

(** The range of a local. Floats are [U32] or [U64] bit patterns, and [Integer] is unbounded. *)
Inductive type : Set := Integer | Bool | U8 | U16 | U32 | U64 | U128 | I8 | I16 | I32 | I64 | I128.

Definition size_of (ty : type) : Z :=
  match ty with
  | Integer => 0 | Bool | U8 | I8 => 1 | U16 | I16 => 2 | U32 | I32 => 4 | U64 | I64 => 8 | U128 | I128 => 16
  end.

(** The least value of a type, and the number of its values. *)
Definition range_of (ty : type) : option (Z * Z) := Eval vm_compute in
  match ty with
  | Integer => None
  | Bool => Some (0, 2)
  | U8 => Some (0, 2 ^ 8) | U16 => Some (0, 2 ^ 16) | U32 => Some (0, 2 ^ 32)
  | U64 => Some (0, 2 ^ 64) | U128 => Some (0, 2 ^ 128)
  | I8 => Some (- 2 ^ 7, 2 ^ 8) | I16 => Some (- 2 ^ 15, 2 ^ 16) | I32 => Some (- 2 ^ 31, 2 ^ 32)
  | I64 => Some (- 2 ^ 63, 2 ^ 64) | I128 => Some (- 2 ^ 127, 2 ^ 128)
  end.

(** Rust's wrap-around. The test only spares a slow division. *)
Definition wrap (ty : type) (n : Z) : Z :=
  match range_of ty with
  | None => n
  | Some (least, count) =>
      if andb (least <=? n) (n <? least + count) then n else (n - least) mod count + least
  end.

Inductive operator : Set :=
| OpAdd | OpSub | OpMul | OpDiv | OpMod | OpQuot | OpRem | OpPow2
| OpBitAnd | OpBitOr | OpBitXor | OpCountOnes | OpBitLength
| OpLess | OpAtMost | OpEqual | OpNot | OpAnd | OpOr | OpIf
| OpTable (entries : list Z)
| OpInitial (allocation : Z) (ty : type)
| OpFloat (op : float_op) (f : format).

Inductive term : Set :=
| Const (n : Z)
| Var (x : positive)    (** a thread's local, a bound variable, or a proof's symbol *)
| Input (i : positive)  (** a number that the launch fixes for all threads *)
| Apply (op : operator) (a b c : term). (** operands that [op] does not use are [zero] *)

(** A launch: its inputs, and the byte at each offset of each allocation when it starts. *)
Record launch : Set := Launch { input : positive -> Z; contents : Z -> Z -> Z }.

(** The number that [count] bytes make, least significant first. *)
Fixpoint little_endian (byte : Z -> Z) (offset : Z) (count : nat) : Z :=
  match count with
  | O => 0
  | S rest => byte offset mod 256 + 256 * little_endian byte (offset + 1) rest
  end.

Fixpoint count_ones (p : positive) : Z :=
  match p with xH => 1 | xO q => count_ones q | xI q => 1 + count_ones q end.

Fixpoint entry (entries : list Z) (index : Z) : Z :=
  match entries with [] => 0 | first :: rest => if index =? 0 then first else entry rest (index - 1) end.

Definition truthy (n : Z) : bool := match n with Z0 => false | _ => true end.

Definition compute (memory : Z -> Z -> Z) (op : operator) (a b c : Z) : Z :=
  match op with
  | OpAdd => a + b
  | OpSub => a - b
  | OpMul => a * b
  | OpDiv => a / b
  | OpMod => a mod b
  | OpQuot => Z.quot a b
  | OpRem => Z.rem a b
  | OpPow2 => 2 ^ a
  | OpBitAnd => Z.land a b
  | OpBitOr => Z.lor a b
  | OpBitXor => Z.lxor a b
  | OpCountOnes => match a with Zpos p => count_ones p | _ => 0 end
  | OpBitLength => match a with Zpos p => Zpos (Pos.size p) | _ => 0 end
  | OpLess => Z.b2z (a <? b)
  | OpAtMost => Z.b2z (a <=? b)
  | OpEqual => Z.b2z (a =? b)
  | OpNot => Z.b2z (negb (truthy a))
  | OpAnd => Z.b2z (truthy a && truthy b)
  | OpOr => Z.b2z (truthy a || truthy b)
  | OpIf => if truthy a then b else c
  | OpTable entries => entry entries a
  | OpInitial allocation ty => wrap ty (little_endian (memory allocation) a (Z.to_nat (size_of ty)))
  | OpFloat op f => float_compute op f a b c
  end.

Definition valuation : Set := positive -> Z.

Fixpoint eval (L : launch) (vars : valuation) (t : term) : Z :=
  match t with
  | Const n => n
  | Var x => vars x
  | Input i => input L i
  | Apply op a b c => compute (contents L) op (eval L vars a) (eval L vars b) (eval L vars c)
  end.

Definition holds (L : launch) (vars : valuation) (t : term) : Prop := eval L vars t <> 0.

(** ** A name for each operator *)

Definition zero : term := Const 0.
Definition one : term := Const 1.

Definition Add (a b : term) : term := Apply OpAdd a b zero.
Definition Sub (a b : term) : term := Apply OpSub a b zero.
Definition Mul (a b : term) : term := Apply OpMul a b zero.
Definition Div (a b : term) : term := Apply OpDiv a b zero.
Definition Mod (a b : term) : term := Apply OpMod a b zero.
Definition Quot (a b : term) : term := Apply OpQuot a b zero.
Definition Rem (a b : term) : term := Apply OpRem a b zero.
Definition Pow2 (a : term) : term := Apply OpPow2 a zero zero.
Definition BitAnd (a b : term) : term := Apply OpBitAnd a b zero.
Definition BitOr (a b : term) : term := Apply OpBitOr a b zero.
Definition BitXor (a b : term) : term := Apply OpBitXor a b zero.
Definition CountOnes (a : term) : term := Apply OpCountOnes a zero zero.
Definition BitLength (a : term) : term := Apply OpBitLength a zero zero.
Definition Less (a b : term) : term := Apply OpLess a b zero.
Definition AtMost (a b : term) : term := Apply OpAtMost a b zero.
Definition Equal (a b : term) : term := Apply OpEqual a b zero.
Definition Not (a : term) : term := Apply OpNot a zero zero.
Definition And (a b : term) : term := Apply OpAnd a b zero.
Definition Or (a b : term) : term := Apply OpOr a b zero.
Definition If (condition yes no : term) : term := Apply OpIf condition yes no.
Definition Table (entries : list Z) (index : term) : term := Apply (OpTable entries) index zero zero.
Definition Initial (allocation : Z) (ty : type) (offset : term) : term :=
  Apply (OpInitial allocation ty) offset zero zero.
Definition Float (op : float_op) (f : format) (a b c : term) : term := Apply (OpFloat op f) a b c.

Definition Implies (a b : term) : term := Or (Not a) b.
Definition Within (low a limit : term) : term := And (AtMost low a) (Less a limit).
Definition Bit (a position : term) : term := Mod (Div a (Pow2 position)) (Const 2).

(** * IEEE-754 arithmetic on bit patterns
    Trusted. Results round to nearest, ties to even. A NaN result has every bit but the sign set;
    proof rules look inside comparisons only, so none depends on that choice. *)
From Coq Require Import ZArith SpecFloat.
Local Open Scope Z_scope.

Inductive format : Set := F32 | F64.

Inductive float_op : Set :=
| FAdd | FSub | FMul | FDiv | FRem | FSqrt | FFma | FLess | FAtMost | FEqual
| FFloor | FCeil | FTrunc | FNearest
| FFromInteger (** its operand is a number, not a bit pattern *)
| FToInteger   (** truncates; 0 for a NaN and 2^128 for infinity, so that a cast can saturate *)
| FConvert.    (** from the other format *)

Section Format.
Variable f : format.

Definition precision : Z := match f with F32 => 24 | F64 => 53 end.
Definition max_exponent : Z := match f with F32 => 128 | F64 => 1024 end.
Definition sign_position : Z := match f with F32 => 31 | F64 => 63 end.
Definition fraction_bits : Z := precision - 1.
Definition least_exponent : Z := 3 - max_exponent - precision.
Definition special_exponent : Z := 2 * max_exponent - 1.

Definition decode (bits : Z) : spec_float :=
  let negative := Z.testbit bits sign_position in
  let exponent := Z.land (Z.shiftr bits fraction_bits) special_exponent in
  let fraction := Z.land bits (Z.ones fraction_bits) in
  if exponent =? special_exponent then (if fraction =? 0 then S754_infinity negative else S754_nan)
  else if exponent =? 0 then
    (if fraction =? 0 then S754_zero negative else S754_finite negative (Z.to_pos fraction) least_exponent)
  else S754_finite negative (Z.to_pos (fraction + Z.shiftl 1 fraction_bits)) (least_exponent + exponent - 1).

(** The leading bit of a normal mantissa carries into the exponent field, which makes up for its bias. *)
Definition encode (x : spec_float) : Z :=
  let sign (negative : bool) := if negative then Z.shiftl 1 sign_position else 0 in
  match x with
  | S754_zero negative => sign negative
  | S754_infinity negative => sign negative + Z.shiftl special_exponent fraction_bits
  | S754_nan => Z.ones sign_position
  | S754_finite negative m e => sign negative + Z.shiftl (e - least_exponent) fraction_bits + Zpos m
  end.

(** The float nearest to [m * 2^e]. *)
Definition nearest (m e : Z) (negative_zero : bool) : spec_float :=
  binary_normalize precision max_exponent m e negative_zero.

Definition reformat (x : spec_float) : spec_float :=
  match x with S754_finite s m e => nearest (cond_Zopp s (Zpos m)) e s | _ => x end.

Definition exact_product (x y : spec_float) : spec_float :=
  match x, y with
  | S754_finite s m e, S754_finite t n d => S754_finite (xorb s t) (m * n) (e + d)
  | _, _ => SFmul precision max_exponent x y
  end.

Definition fused_multiply_add (x y z : spec_float) : spec_float :=
  reformat (SFadd precision max_exponent (exact_product x y) z).

Definition remainder (x y : spec_float) : spec_float :=
  match x, y with
  | S754_nan, _ | _, S754_nan | S754_infinity _, _ | _, S754_zero _ => S754_nan
  | S754_finite s m e, S754_finite _ n d =>
      let low := Z.min e d in
      nearest (cond_Zopp s (Z.shiftl (Zpos m) (e - low) mod Z.shiftl (Zpos n) (d - low))) low s
  | _, _ => x
  end.

(** [divide] says how a fraction rounds to a whole number. *)
Definition whole (divide : Z -> Z -> Z) (s : bool) (m : positive) (e : Z) : Z :=
  divide (cond_Zopp s (Z.shiftl (Zpos m) (Z.max e 0))) (Z.shiftl 1 (Z.max (- e) 0)).

Definition integral (divide : Z -> Z -> Z) (x : spec_float) : spec_float :=
  match x with S754_finite s m e => nearest (whole divide s m e) 0 s | _ => x end.

Definition divide_up (n d : Z) : Z := - (- n / d).

Definition divide_to_even (n d : Z) : Z :=
  match 2 * (n mod d) ?= d with Lt => n / d | Gt => n / d + 1 | Eq => n / d + (n / d) mod 2 end.

Definition to_integer (x : spec_float) : Z :=
  match x with
  | S754_finite s m e => whole Z.quot s m e
  | S754_infinity s => cond_Zopp s (Z.shiftl 1 128)
  | _ => 0
  end.
End Format.

Definition float_compute (op : float_op) (f : format) (a b c : Z) : Z :=
  let x := decode f a in
  let y := decode f b in
  let rounded operation := encode f (operation (precision f) (max_exponent f) x y) in
  match op with
  | FAdd => rounded SFadd
  | FSub => rounded SFsub
  | FMul => rounded SFmul
  | FDiv => rounded SFdiv
  | FRem => encode f (remainder f x y)
  | FSqrt => encode f (SFsqrt (precision f) (max_exponent f) x)
  | FFma => encode f (fused_multiply_add f x y (decode f c))
  | FLess => Z.b2z (SFltb x y)
  | FAtMost => Z.b2z (SFleb x y)
  | FEqual => Z.b2z (SFeqb x y)
  | FFloor => encode f (integral f Z.div x)
  | FCeil => encode f (integral f divide_up x)
  | FTrunc => encode f (integral f Z.quot x)
  | FNearest => encode f (integral f divide_to_even x)
  | FFromInteger => encode f (nearest f a 0 false)
  | FToInteger => to_integer x
  | FConvert => encode f (reformat f (decode (match f with F32 => F64 | F64 => F32 end) a))
  end.

(** * The lowest and the highest bit of a word are set
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Lemmas.
Import ListNotations.
Local Open Scope Z_scope.

Lemma lxor_digits (a b : Z) (x y : bool) :
  Z.lxor (2 * a + Z.b2z x) (2 * b + Z.b2z y) = 2 * Z.lxor a b + Z.b2z (xorb x y).
Proof.
  apply Z.bits_inj'. intros n natural. rewrite Z.lxor_spec. destruct (Z.eq_dec n 0) as [->|higher].
  - now rewrite !Z.testbit_0_r.
  - rewrite <- (Z.succ_pred n), !Z.testbit_succ_r by lia. now rewrite Z.lxor_spec.
Qed.

Lemma lowest_bit (p : positive) :
  exists ones, Z.lxor (Zpos p) (Zpos p - 1) = Zpos ones /\ Zpos (Pos.size ones) <= Zpos (Pos.size p) /\
               Z.testbit (Zpos p) (Zpos (Pos.size ones) - 1) = true /\ Zpos p mod 2 ^ (Zpos (Pos.size ones) - 1) = 0.
Proof.
  induction p as [p _|p (ones & differ & short & set & clear)|];
    [exists xH|exists ones~1%positive|now exists xH].
  - replace (Zpos p~1 - 1) with (2 * Zpos p + Z.b2z false) by (cbn [Z.b2z]; lia).
    change (Zpos p~1) with (2 * Zpos p + Z.b2z true) at 1. rewrite lxor_digits, Z.lxor_nilpotent.
    cbn [Pos.size]. repeat split; [lia|apply Z.mod_1_r].
  - replace (Zpos p~0 - 1) with (2 * (Zpos p - 1) + Z.b2z true) by (cbn [Z.b2z]; lia).
    change (Zpos p~0) with (2 * Zpos p + Z.b2z false). rewrite lxor_digits, differ. cbn [Pos.size].
    split; [reflexivity|]. split; [lia|].
    replace (Zpos (Pos.succ (Pos.size ones)) - 1) with (Z.succ (Zpos (Pos.size ones) - 1)) by lia.
    rewrite Z.testbit_succ_r, Z.pow_succ_r, Z.add_0_r, Z.mul_mod_distr_l, clear by (try apply Z.pow_nonzero; lia). easy.
Qed.

Theorem end_bits_hold (L : launch) (vars : valuation) : satisfies L vars (lemma_clause ByEndBits).
Proof.
  intros word [low high]. change (1 <= word) in low. change (word < 2 ^ 32) in high. destruct word as [|p|]; try lia.
  destruct (lowest_bit p) as (ones & differ & short & set & clear).
  assert (top : Zpos (Pos.size p) - 1 = Z.log2 (Zpos p)) by (destruct p; cbn [Z.log2 Pos.size]; lia).
  apply Z.log2_lt_pow2 in high; [|easy]. cbn [satisfies]. unfold end_bits. cbn [All].
  rewrite !holds_And, holds_Equal, !holds_AtMost. unfold holds.
  cbn [Bit Mod Div Pow2 Sub BitLength BitXor zero one eval assign Pos.eqb compute]. rewrite differ.
  rewrite <- !Z.testbit_spec', set, clear, top, Z.bit_log2 by lia. cbn [Z.b2z]. lia.
Qed.

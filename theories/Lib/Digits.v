(** * The bytes of a number
    Not trusted. *)
From Coq Require Import ZArith Lia.
From Cuq Require Import Term.
Local Open Scope Z_scope.

Definition digit (v d : Z) : Z := (v / 256 ^ d) mod 256.

Lemma digit_bit (v d b : Z) : 0 <= d -> 0 <= b -> Z.testbit (digit v d) b = andb (b <? 8) (Z.testbit v (b + 8 * d)).
Proof.
  intros. unfold digit. change 256 with (2 ^ 8). now rewrite <- Z.pow_mul_r, Z.testbit_mod_pow2, Z.div_pow2_bits by lia.
Qed.

Lemma digit_low (v n d : Z) : 0 <= d < n -> digit (v mod 256 ^ n) d = digit v d.
Proof.
  intros low. apply Z.bits_inj'. intros b natural. rewrite !digit_bit by lia. destruct (Z.ltb_spec b 8); [|reflexivity].
  change 256 with (2 ^ 8). now rewrite <- Z.pow_mul_r, Z.mod_pow2_bits_low by lia.
Qed.

Lemma same_digits (v w n : Z) :
  0 <= n -> (forall d, 0 <= d < n -> digit v d = digit w d) -> v mod 256 ^ n = w mod 256 ^ n.
Proof.
  intros sized same. change 256 with (2 ^ 8). rewrite <- Z.pow_mul_r by lia. apply Z.bits_inj'. intros b natural.
  rewrite !Z.testbit_mod_pow2 by lia. destruct (Z.ltb_spec b (8 * n)); [|reflexivity].
  pose proof (Z.div_mod b 8 ltac:(easy)). pose proof (Z.mod_pos_bound b 8 eq_refl).
  pose proof (f_equal (fun x => Z.testbit x (b mod 8)) (same (b / 8) ltac:(lia))) as bit. cbv beta in bit.
  rewrite !digit_bit, (proj2 (Z.ltb_lt _ _)) in bit by lia. now replace (b mod 8 + 8 * (b / 8)) with b in bit by lia.
Qed.

Lemma digit_little_endian (memory : Z -> Z) (count : nat) :
  forall first d, 0 <= d < Z.of_nat count -> digit (little_endian memory first count) d = memory (first + d) mod 256.
Proof.
  unfold digit. induction count as [|count IH]; intros first d low; [lia|]. cbn [little_endian].
  rewrite (Z.mul_comm 256).
  destruct (Z.eq_dec d 0) as [->|higher]; [now rewrite Z.div_1_r, Z.mod_add, Zmod_mod, Z.add_0_r|].
  replace d with (Z.succ (d - 1)) at 1 by lia.
  rewrite Z.pow_succ_r, <- Z.div_div, Z.div_add, (Z.div_small (_ mod _)), Z.add_0_l, IH
    by (lia || now apply Z.mod_pos_bound).
  do 2 f_equal. lia.
Qed.

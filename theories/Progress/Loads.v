(** * Something to read
    Not trusted. Each byte has a last write in coherence order or none at all, and some reply is
    made of just those bytes. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Consistency Extension Interleaving.
Local Open Scope Z_scope.

(** Coherence order is a [Prop], and without an axiom a last write can only be found by asking it. *)
Definition co_decided (G : execution) : Prop :=
  forall v w, (v < length (events G))%nat -> (w < length (events G))%nat -> co G v w \/ ~ co G v w.

Lemma finite_choice {A : Type} (P : Z -> A -> Prop) (first : Z) (count : nat) :
  (forall i, exists a, P i a) -> exists f, forall i, first <= i < first + Z.of_nat count -> P i (f i).
Proof.
  intros each. induction count as [|count [f chosen]]; [destruct (each 0) as [a _]; exists (fun _ => a); lia|].
  destruct (each (first + Z.of_nat count)) as [a fits].
  exists (fun i => if i =? first + Z.of_nat count then a else f i).
  intros i inside. destruct (Z.eqb_spec i (first + Z.of_nat count)) as [->|other]; [exact fits|apply chosen; lia].
Qed.

Lemma little_endian_byte (bytes : Z -> Z) (count : nat) :
  forall first i,
    0 <= i < Z.of_nat count -> (little_endian bytes first count / 256 ^ i) mod 256 = bytes (first + i) mod 256.
Proof.
  induction count as [|count IH]; intros first i inside; [lia|]. cbn [little_endian]. rewrite (Z.mul_comm 256).
  destruct (Z.eq_dec i 0) as [->|later]; [now rewrite Z.div_1_r, Z.mod_add, Z.mod_mod, Z.add_0_r|].
  rewrite <- (Z.succ_pred i) at 1. rewrite Z.pow_succ_r, <- Z.div_div, Z.div_add by lia.
  rewrite (Z.div_small (_ mod 256)) by now apply Z.mod_pos_bound. rewrite Z.add_0_l, IH by lia. do 2 f_equal. lia.
Qed.

Lemma bytes_of_byte (ty : type) (n i : Z) :
  0 <= i < size_of ty -> (bytes_of ty n / 256 ^ i) mod 256 = (n / 256 ^ i) mod 256.
Proof.
  intros inside. change 256 with (2 ^ 8). rewrite <- Z.pow_mul_r by lia. apply Z.bits_inj'. intros b natural.
  rewrite !Z.testbit_mod_pow2 by easy. destruct (Z.ltb_spec b 8); [|reflexivity].
  unfold bytes_of. now rewrite !Z.div_pow2_bits, Z.land_spec, Z.ones_spec_low, andb_true_r by lia.
Qed.

Section Loads.
Variables (k : kernel) (c : contract) (L : launch) (G : execution).
Hypotheses (consistent_G : consistent k c L G) (decided : co_decided G).

Lemma last_write (x : location) (limit : nat) :
  (forall v, (v < limit)%nat -> ~ is_write k G v x) \/
  exists w, is_write k G w x /\ forall v, (v < limit)%nat -> is_write k G v x -> ~ co G w v.
Proof.
  induction limit as [|i IH]; [left; lia|].
  assert (split_last : forall P : nat -> Prop, (forall v, (v < i)%nat -> P v) -> P i -> forall v, (v < S i)%nat -> P v).
  { intros P earlier last v within. destruct (Nat.eq_dec v i) as [->|other]; [exact last|apply earlier; lia]. }
  pose proof (co_irreflexive _ _ _ _ consistent_G i) as irreflexive.
  destruct (stores_to_spec k (events G) x i : reflect (is_write k G i x) _) as [writing|other],
    IH as [none|(w & written & last)].
  - right. exists i. split; [exact writing|]. refine (split_last _ _ _); [|auto].
    intros v earlier also. now apply none in also.
  - right. destruct (decided w i (write_within written) (write_within writing)) as [after|not_after].
    + exists i. split; [exact writing|]. refine (split_last _ _ _); [|auto].
      intros v earlier also later. exact (last v earlier also (co_transitive _ _ _ _ consistent_G _ _ _ after later)).
    + exists w. split; [exact written|]. refine (split_last _ _ _); auto.
  - left. exact (split_last _ none other).
  - right. exists w. split; [exact written|]. now refine (split_last _ _ _).
Qed.

Lemma fresh_byte (x : location) : exists found, is_fresh k L G x (fst found) (snd found mod 256).
Proof.
  destruct (last_write x (length (events G))) as [none|(w & [b writing] & last)].
  - exists (None, contents L (in_allocation x) (byte x)). split; [reflexivity|].
    intros v writing. exact (none v (write_within writing) writing).
  - exists (Some w, b). split; [|intros v also; exact (last v (write_within also) also)].
    cbn [snd]. pose proof writing as (t & a & v & _ & _ & _ & ->). unfold byte_of in *. now rewrite Z.mod_mod.
Qed.

Lemma fresh_reply (t : thread) (allocation first : Z) (ty : type) :
  exists sources reply, forall m got put x, let a := Access allocation first (size_of ty) m got put in
    covers k t a x -> is_fresh k L G x (sources (byte x)) (byte_of a (bytes_of ty reply) x).
Proof.
  destruct (finite_choice _ first (Z.to_nat (size_of ty)) (fun i => fresh_byte (place k t allocation i)))
    as [found fresh].
  exists (fun i => fst (found i)), (little_endian (fun i => snd (found i)) first (Z.to_nat (size_of ty))).
  intros m got put [number owner i] a (same & inside & owned). unfold byte_of.
  cbn [a in_allocation byte copy target offset size] in *.
  subst number owner. rewrite bytes_of_byte, little_endian_byte, Zplus_minus by lia. apply fresh. lia.
Qed.
End Loads.

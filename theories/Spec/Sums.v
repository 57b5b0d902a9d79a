(** * Folds and sums as tables
    Not trusted. Terms have no folds, so a proof keeps the partial results of one in an allocation of
    its own, and knows them by laws. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Knowledge Reads Replies.
From Cuq Require Export Scope.
Local Open Scope Z_scope.

Definition Entry (table : Z) (ty : type) (index : term) : term := Initial table ty (Mul index (Const 16)).

Definition table_bytes (entry : Z -> Z) (position : Z) : Z := entry (position / 16) / 256 ^ (position mod 16).

Lemma eval_Entry {M : launch} {table : Z} {entry : Z -> Z} {ty : type} (env : valuation) (index : term) :
  contents M table = table_bytes entry -> 0 < size_of ty ->
  eval M env (Entry table ty index) = wrap ty (entry (eval M env index)).
Proof.
  intros holding sized. cbn [Entry Initial Mul eval compute]. rewrite holding. set (n := eval M env index).
  rewrite (little_endian_mod _ _ _ (entry n)); rewrite Z2Nat.id by lia.
  - apply (wrap_of_bits _ _ _ sized). intros b in_range. change 256 with (2 ^ 8).
    now rewrite <- Z.pow_mul_r, Z.mod_pow2_bits_low by lia.
  - intros i inside. assert (size_of ty <= 16) by now destruct ty. unfold table_bytes.
    now rewrite Z.add_comm, Z.div_add, Z.mod_add, (Z.div_small i), (Z.mod_small i) by lia.
Qed.

Lemma wrap_zero (ty : type) : wrap ty 0 = 0.
Proof. now destruct ty. Qed.

Lemma wrap_add_left (ty : type) (m n : Z) : wrap ty (wrap ty m + n) = wrap ty (m + n).
Proof.
  rewrite !wrap_mod. destruct (range_of ty) as [[least count]|]; [|reflexivity]. f_equal.
  replace ((m - least) mod count + least + n - least) with ((m - least) mod count + n) by lia.
  rewrite Zplus_mod_idemp_l. f_equal. lia.
Qed.

Lemma wrap_add (ty : type) (m n : Z) : wrap ty (wrap ty m + wrap ty n) = wrap ty (m + n).
Proof. now rewrite wrap_add_left, Z.add_comm, wrap_add_left, Z.add_comm. Qed.

Lemma fold_up_same (f g : Z -> Z -> Z) (low : Z) (count : nat) :
  (forall i n, f i n = g i n) -> fold_up f low count = fold_up g low count.
Proof. intros same. induction count; cbn [fold_up]; congruence. Qed.

Lemma fold_up_wrapped (ty : type) (f : Z -> Z -> Z) (low : Z) (count : nat) :
  wrap ty (fold_up (fun i n => wrap ty (f i n)) low count) = fold_up (fun i n => wrap ty (f i n)) low count.
Proof. destruct count; [apply wrap_zero|apply wrap_typed, wrap_has_type]. Qed.

Lemma fold_up_finds (f : Z -> Z -> Z) (low : Z) (count : nat) (i : Z) :
  low <= i < low + Z.of_nat count -> (forall j n, j = i \/ n <> 0 -> f j n <> 0) -> fold_up f low count <> 0.
Proof.
  intros within keeps. induction count as [|fewer IH]; [lia|]. apply keeps.
  destruct (Z.eq_dec (low + Z.of_nat fewer) i); [now left|right; apply IH; lia].
Qed.

(** The sum of those of the first [count] terms whose position is [p], modulo [stride]. *)
Fixpoint strided (term : Z -> Z) (stride p : Z) (count : nat) : Z :=
  match count with
  | O => 0
  | S n => strided term stride p n + if Z.of_nat n mod stride =? p then term (Z.of_nat n) else 0
  end.

Lemma strided_leaf (term : Z -> Z) (stride p : Z) (count : nat) :
  0 <= p -> Z.of_nat count <= stride -> strided term stride p count = if p <? Z.of_nat count then term p else 0.
Proof.
  intros natural. induction count as [|n IH]; intros short; cbn [strided]; [destruct (Z.ltb_spec p (Z.of_nat 0)); lia|].
  rewrite IH, Z.mod_small by lia. destruct (Z.eqb_spec (Z.of_nat n) p) as [<-|other];
    repeat match goal with |- context [?a <? ?b] => destruct (Z.ltb_spec a b) end; lia.
Qed.

(** The part of such a sum that comes before position [m], with [m] for the position. *)
Definition strided_before (term : Z -> Z) (stride count m : Z) : Z :=
  strided term stride (m mod stride) (Z.to_nat (Z.min m count)).

Lemma strided_next (term : Z -> Z) (stride count m : Z) :
  0 < stride -> 0 <= m < count ->
  strided_before term stride count (m + stride) = strided_before term stride count m + term m.
Proof.
  intros wide within. unfold strided_before. rewrite <- (Z.mul_1_l stride) at 2. rewrite Z.mod_add, (Z.min_l m) by lia.
  enough (gap : forall n, Z.of_nat n < stride -> strided term stride (m mod stride) (S (n + Z.to_nat m)) =
           strided term stride (m mod stride) (Z.to_nat m) + term m).
  { rewrite <- (gap (Z.to_nat (Z.min (m + stride) count - m - 1))) by lia. f_equal. lia. }
  induction n as [|n IH]; intros near; [cbn [strided Nat.add]; now rewrite Z2Nat.id, Z.eqb_refl by lia|].
  rewrite <- IH by lia. cbn [Nat.add]. set (next := S (n + Z.to_nat m)). cbn [strided].
  destruct (Z.eqb_spec (Z.of_nat next mod stride) (m mod stride)) as [same|_]; [exfalso|lia].
  assert (apart : (Z.of_nat next - m) mod stride = 0) by now rewrite Zminus_mod, same, Z.sub_diag.
  rewrite Z.mod_small in apart; lia.
Qed.

(** The sum of the terms whose position, modulo [stride], is below [p]. *)
Fixpoint strided_below (term : Z -> Z) (stride p : Z) (count : nat) : Z :=
  match count with
  | O => 0
  | S n => strided_below term stride p n + if Z.of_nat n mod stride <? p then term (Z.of_nat n) else 0
  end.

Lemma strided_below_next (term : Z -> Z) (stride p : Z) (count : nat) :
  strided_below term stride (p + 1) count - strided_below term stride p count = strided term stride p count.
Proof.
  induction count as [|n IH]; [reflexivity|]. cbn [strided strided_below]. generalize (Z.of_nat n mod stride). intros r.
  destruct (Z.ltb_spec r p), (Z.ltb_spec r (p + 1)), (Z.eqb_spec r p); lia.
Qed.

Lemma strided_below_all (term : Z -> Z) (stride : Z) (count : nat) :
  0 < stride -> strided_below term stride stride count - strided_below term stride 0 count = strided term 1 0 count.
Proof.
  intros wide. induction count as [|n IH]; [reflexivity|]. cbn [strided strided_below]. rewrite Z.mod_1_r.
  pose proof (Z.mod_pos_bound (Z.of_nat n) stride wide) as inside. revert inside. generalize (Z.of_nat n mod stride).
  intros r inside. destruct (Z.ltb_spec r stride), (Z.ltb_spec r 0); cbn [Z.eqb]; lia.
Qed.

Lemma wrap_sub (ty : type) (m n : Z) : wrap ty (wrap ty m - wrap ty n) = wrap ty (m - n).
Proof.
  unfold Z.sub at 1. rewrite wrap_add_left, !wrap_mod. destruct (range_of ty) as [[least count]|]; [|reflexivity].
  f_equal.
  replace (m + - _ - least) with (m - 2 * least - (n - least) mod count) by lia. rewrite Zminus_mod_idemp_r. f_equal.
  lia.
Qed.

Lemma strided_root (ty : type) (term : Z -> Z) (low : Z) (count : nat) :
  wrap ty (strided (fun i => term (low + i)) 1 0 count) = fold_up (fun i n => wrap ty (n + term i)) low count.
Proof.
  induction count as [|n IH]; [apply wrap_zero|]. cbn [strided fold_up]. now rewrite <- IH, wrap_add_left, Z.mod_1_r.
Qed.

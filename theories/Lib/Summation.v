(** * Sums over the numbers below a bound
    Not trusted. *)
From Coq Require Import ZArith Bool Lia.
Local Open Scope Z_scope.

Fixpoint sum_of (f : Z -> Z) (count : nat) : Z :=
  match count with O => 0 | S rest => sum_of f rest + f (Z.of_nat rest) end.

Lemma sum_related (related : Z -> Z -> Z -> Prop) (f g h : Z -> Z) (count : nat) :
  related 0 0 0 -> (forall a b c x y z, related a b c -> related x y z -> related (a + x) (b + y) (c + z)) ->
  (forall n, 0 <= n < Z.of_nat count -> related (f n) (g n) (h n)) ->
  related (sum_of f count) (sum_of g count) (sum_of h count).
Proof.
  intros empty additive. induction count as [|count IH]; intros each; [exact empty|].
  apply additive; [apply IH; intros n low|]; apply each; lia.
Qed.

Lemma sum_same (f g : Z -> Z) (count : nat) :
  (forall n, 0 <= n < Z.of_nat count -> f n = g n) -> sum_of f count = sum_of g count.
Proof. apply (sum_related (fun a b _ => a = b) f g g); congruence. Qed.

Lemma sum_changed (f g : Z -> Z) (count : nat) (place : Z) :
  0 <= place < Z.of_nat count -> (forall n, n <> place -> g n = f n) ->
  sum_of g count = sum_of f count - f place + g place.
Proof.
  intros inside others. induction count as [|count IH]; [lia|]. cbn [sum_of].
  destruct (Z.eq_dec (Z.of_nat count) place) as [last|earlier]; [|rewrite (others _ earlier); lia].
  rewrite last, (sum_same g f); [lia|]. intros n low. apply others. lia.
Qed.

Lemma sum_at_most (f g : Z -> Z) (count : nat) :
  (forall n, 0 <= n < Z.of_nat count -> f n <= g n) ->
  sum_of f count <= sum_of g count /\
  (sum_of f count = sum_of g count -> forall n, 0 <= n < Z.of_nat count -> f n = g n).
Proof.
  induction count as [|count IH]; intros below; cbn [sum_of]; [split; intros; lia|].
  destruct IH as [less equal]; [intros n low; apply below; lia|]. specialize (below (Z.of_nat count) ltac:(lia)).
  split; [lia|]. intros same n low. destruct (Z.eq_dec n (Z.of_nat count)) as [->|]; [|apply equal]; lia.
Qed.

Definition in_window (first size amount n : Z) : Z := if (first <=? n) && (n <? first + size) then amount else 0.

Lemma sum_window (usual first size amount : Z) (count : nat) :
  0 <= first -> 0 <= size ->
  sum_of (fun n => usual + in_window first size amount n) count =
  usual * Z.of_nat count + amount * Z.max 0 (Z.min size (Z.of_nat count - first)).
Proof.
  intros natural sized. induction count as [|count IH]; cbn [sum_of]; [rewrite Z.max_l; lia|]. rewrite IH.
  unfold in_window. set (before := Z.max 0 _) at 1. set (after := Z.max 0 _).
  destruct (Z.leb_spec first (Z.of_nat count)), (Z.ltb_spec (Z.of_nat count) (first + size)); cbn [andb];
    [replace after with (before + 1)|replace after with before..]; lia.
Qed.

(** * Sums over lists
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Sums.
Local Open Scope Z_scope.

Section Totals.
Context {A : Type}.

Fixpoint total (f : A -> Z) (all : list A) : Z := match all with nil => 0 | x :: rest => f x + total f rest end.

Lemma total_same (f g : A -> Z) (all : list A) : (forall x, In x all -> f x = g x) -> total f all = total g all.
Proof.
  induction all as [|x rest IH]; intros same; cbn [total]; [reflexivity|]. rewrite same, IH; auto using in_eq, in_cons.
Qed.

Lemma total_zero (f : A -> Z) (all : list A) : (forall x, f x = 0) -> total f all = 0.
Proof. intros none. induction all as [|x rest IH]; cbn [total]; [reflexivity|]. now rewrite none, IH. Qed.

Lemma total_app (f : A -> Z) (first second : list A) : total f (first ++ second) = total f first + total f second.
Proof. induction first; cbn [total app]; lia. Qed.

Lemma total_but_one (f g : A -> Z) (all : list A) (odd : A) :
  NoDup all -> In odd all -> (forall x, In x all -> x <> odd -> g x = f x) ->
  total g all = total f all + (g odd - f odd).
Proof.
  induction 1 as [|x rest fresh _ IH]; [easy|]. intros [->|listed] same; cbn [total].
  - rewrite (total_same g f); [lia|]. intros y listed. apply same; [now right|now intros ->].
  - rewrite IH, (same x); auto using in_eq, in_cons; [lia|now intros ->].
Qed.

Lemma total_wrapped (ty : type) (f : A -> Z) (all : list A) :
  wrap ty (total (fun x => wrap ty (f x)) all) = wrap ty (total f all).
Proof.
  induction all as [|x rest IH]; [reflexivity|]. cbn [total]. now rewrite wrap_add_left, <- wrap_add, IH, wrap_add.
Qed.
End Totals.

Lemma wrap_add_right (ty : type) (m n : Z) : wrap ty (m + wrap ty n) = wrap ty (m + n).
Proof. now rewrite Z.add_comm, wrap_add_left, Z.add_comm. Qed.

Lemma fold_up_total (ty : type) (f : Z -> Z) (count : nat) :
  fold_up (fun i n => wrap ty (n + f i)) 0 count = wrap ty (total (fun i => f (Z.of_nat i)) (seq 0 count)).
Proof.
  induction count as [|fewer IH]; [symmetry; apply wrap_zero|]. rewrite seq_S, total_app. cbn [fold_up total Nat.add].
  now rewrite IH, wrap_add_left, Z.add_0_r.
Qed.

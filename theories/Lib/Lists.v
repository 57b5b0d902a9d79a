(** * Lists that agree as far as both go
    Not trusted. *)
From Coq Require Import List Lia.
Import ListNotations.

Section Lists.
Context {A : Type}.

Definition how_many (test : A -> bool) (xs : list A) : nat := length (filter test xs).

Lemma how_many_app (test : A -> bool) (xs ys : list A) : how_many test (xs ++ ys) = how_many test xs + how_many test ys.
Proof. unfold how_many. now rewrite filter_app, app_length. Qed.

Lemma how_many_cons (test : A -> bool) (x : A) (xs : list A) :
  how_many test (x :: xs) = (if test x then 1 else 0) + how_many test xs.
Proof. unfold how_many. cbn [filter]. now destruct (test x). Qed.

Lemma how_many_filter (test kept : A -> bool) (xs : list A) :
  (forall x, test x = true -> kept x = true) -> how_many test (filter kept xs) = how_many test xs.
Proof.
  intros implied. induction xs as [|x xs IH]; [reflexivity|]. cbn [filter]. specialize (implied x).
  destruct (kept x); rewrite !how_many_cons, IH; [reflexivity|].
  destruct (test x); [now discriminate implied|reflexivity].
Qed.

Lemma firstn_succ (xs : list A) (n : nat) :
  firstn (S n) xs = firstn n xs ++ match nth_error xs n with Some x => [x] | None => [] end.
Proof.
  revert xs. induction n as [|n IH]; intros [|x xs]; try reflexivity.
  rewrite (firstn_cons (S n)), IH. reflexivity.
Qed.

Lemma nth_error_extend (xs ys : list A) (n : nat) (x : A) : nth_error xs n = Some x -> nth_error (xs ++ ys) n = Some x.
Proof. intros found. rewrite nth_error_app1; [exact found|]. apply nth_error_Some. congruence. Qed.

Definition comparable (xs ys : list A) : Prop :=
  forall n x y, nth_error xs n = Some x -> nth_error ys n = Some y -> x = y.

Lemma comparable_cons (x y : A) (xs ys : list A) : comparable (x :: xs) (y :: ys) -> x = y /\ comparable xs ys.
Proof. intros alike. split; [now apply (alike 0)|]. intros n. exact (alike (S n)). Qed.

Lemma comparable_equal (xs ys : list A) : comparable xs ys -> length xs = length ys -> xs = ys.
Proof.
  revert ys. induction xs as [|x xs IH]; intros [|y ys] alike same_length; try easy.
  apply comparable_cons in alike as [-> alike]. f_equal. auto.
Qed.

(** The n-th elements that pass a test are at the same place in both. *)
Lemma comparable_ends (test : A -> bool) (x y : A) (xs ys : list A) :
  comparable (xs ++ [x]) (ys ++ [y]) -> test x = true -> test y = true -> how_many test xs = how_many test ys ->
  x = y /\ xs = ys.
Proof.
  intros alike x_passes y_passes. revert ys alike.
  induction xs as [|first xs IH]; intros [|other ys] [<- alike]%comparable_cons; rewrite ?how_many_cons.
  - easy.
  - now rewrite x_passes.
  - now rewrite y_passes.
  - intros same_number. destruct (IH ys alike) as [-> ->]; [lia|easy].
Qed.
End Lists.

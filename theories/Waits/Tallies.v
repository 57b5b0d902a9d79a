(** * Counting and recalling events over time
    Not trusted. *)
From Coq Require Import ZArith Bool Lia.
Local Open Scope Z_scope.

(** How many times before [n] pass a test. *)
Fixpoint tally (test : nat -> bool) (n : nat) : Z :=
  match n with O => 0 | S i => if test i then tally test i + 1 else tally test i end.

(** The value at the last of them, or zero. *)
Fixpoint latest (test : nat -> bool) (value : nat -> Z) (n : nat) : Z :=
  match n with O => 0 | S i => if test i then value i else latest test value i end.

Section Tallies.
Variable test : nat -> bool.

Lemma tally_grows {i j : nat} : (i <= j)%nat -> tally test i <= tally test j.
Proof. induction 1 as [|j _ IH]; [lia|]. cbn [tally]. destruct (test j); lia. Qed.

Lemma tally_natural (n : nat) : 0 <= tally test n.
Proof. exact (tally_grows (Nat.le_0_l n)). Qed.

Lemma tally_counts {i j : nat} : test i = true -> (i < j)%nat -> tally test i < tally test j.
Proof. intros passes grown%tally_grows. cbn [tally] in grown. rewrite passes in grown. lia. Qed.

Lemma tally_reaches (v : Z) {n : nat} :
  0 <= v < tally test n -> exists i, (i < n)%nat /\ test i = true /\ tally test i = v.
Proof.
  induction n as [|n IH]; cbn [tally]; [lia|]. intros within.
  destruct (Z.lt_ge_cases v (tally test n)); [destruct IH as (i & ? & ?); [lia|exists i; auto]|].
  exists n. destruct (test n); repeat split; lia.
Qed.

Lemma idle_between (value : nat -> Z) {i j : nat} :
  (i <= j)%nat -> (forall m, (i <= m < j)%nat -> test m = false) ->
  tally test j = tally test i /\ latest test value j = latest test value i.
Proof.
  induction 1 as [|j later IH]; intros idle; [easy|]. cbn [tally latest]. rewrite idle by lia.
  apply IH. intros m between. apply idle. lia.
Qed.

Lemma latest_cases (value : nat -> Z) (n : nat) :
  (tally test n = 0 /\ latest test value n = 0) \/
  exists i, (i < n)%nat /\ test i = true /\ latest test value n = value i /\ tally test n = tally test i + 1.
Proof.
  induction n as [|n IH]; [now left|]. cbn [tally latest]. destruct (test n) eqn:passes; [right; exists n; auto|].
  destruct IH as [none|(i & earlier & found)]; [now left|right; exists i; auto].
Qed.

Lemma tally_at_most (bound : Z) (n : nat) :
  0 <= bound -> (forall i, test i = true -> tally test i < bound) -> tally test n <= bound.
Proof. intros natural below. destruct (latest_cases (fun _ => 0) n) as [[]|(i & _ & ?%below & _ & ?)]; lia. Qed.

Lemma tally_weaker (other : nat -> bool) (n : nat) :
  (forall i, test i = true -> other i = true) -> tally test n <= tally other n.
Proof.
  intros implied. induction n as [|n IH]; cbn [tally]; [lia|]. specialize (implied n).
  destruct (test n); [rewrite implied by reflexivity|destruct (other n)]; lia.
Qed.

Lemma tally_bounded (bound : Z) :
  (forall n, tally test n <= bound) -> ~ ~ exists quiet, forall i, test i = true -> (i < quiet)%nat.
Proof.
  intros below none. enough (far : forall count, ~ ~ exists n, Z.of_nat count <= tally test n).
  { apply (far (S (Z.to_nat bound))). intros [n many]. specialize (below n). lia. }
  induction count as [|count IH]; intros few; [apply few; now exists O|]. apply IH. intros [n many]. apply none.
  exists n. intros i passes. apply Nat.nle_gt. intros late%tally_grows. apply few. exists (S i). cbn [tally].
  rewrite passes. lia.
Qed.
End Tallies.

(** Events fall into [kinds] classes, each with between [low] and [high] of them. *)
Lemma tally_classes (test : nat -> bool) (class : nat -> Z) (kinds low high : Z) (n : nat) :
  0 <= kinds -> (forall i, test i = true -> 0 <= class i < kinds) ->
  (forall x, 0 <= x < kinds -> low <= tally (fun i => test i && (class i =? x)) n <= high) ->
  kinds * low <= tally test n <= kinds * high.
Proof.
  intros natural. revert test. pattern kinds. apply natlike_ind; [| |exact natural]; clear kinds natural.
  - intros test classed _. destruct (latest_cases test class n) as [[]|(i & _ & ?%classed & _)]; lia.
  - intros kinds natural IH test classed each.
    assert (parts : forall m, tally test m = tally (fun i => test i && (class i =? kinds)) m +
                                             tally (fun i => test i && negb (class i =? kinds)) m).
    { induction m as [|m same]; cbn [tally]; [reflexivity|].
      destruct (test m), (class m =? kinds); cbn [andb negb]; lia. }
    rewrite parts. pose proof (each kinds ltac:(lia)).
    enough (kinds * low <= tally (fun i => test i && negb (class i =? kinds)) n <= kinds * high) by lia.
    apply IH; [intros i [?%classed ?%negb_true_iff%Z.eqb_neq]%andb_prop; lia|]. intros x lower.
    replace (tally _ n) with (tally (fun i => test i && (class i =? x)) n); [apply each; lia|].
    apply Z.le_antisymm; apply tally_weaker; intros i; rewrite !andb_true_iff, negb_true_iff, Z.eqb_eq, Z.eqb_neq;
      intuition lia.
Qed.

(** * Relations on the numbers below a bound, computed
    Not trusted. *)
From Coq Require Import Arith List Bool Lia Relation_Operators.
Import ListNotations.

Section Finite.
Variable n : nat.
Local Notation relation := (nat -> nat -> bool).

Definition decides (r : relation) (R : nat -> nat -> Prop) : Prop := forall i j, r i j = true <-> R i j.
Definition bounded (R : nat -> nat -> Prop) : Prop := forall i j, R i j -> i < n /\ j < n.

Definition every (test : nat -> bool) : bool := forallb test (seq 0 n).
Definition some (test : nat -> bool) : bool := existsb test (seq 0 n).

Lemma every_spec (test : nat -> bool) : every test = true <-> forall i, i < n -> test i = true.
Proof.
  unfold every. rewrite forallb_forall.
  split; intros all i inside; apply all; [apply in_seq|apply in_seq in inside]; lia.
Qed.

Lemma some_spec (test : nat -> bool) : some test = true <-> exists i, i < n /\ test i = true.
Proof.
  unfold some. rewrite existsb_exists.
  split; intros (i & inside & passes); exists i; (split; [|exact passes]); [apply in_seq in inside|apply in_seq]; lia.
Qed.

(** The same relation below the bound, with every answer computed once. *)
Definition tabulate (r : relation) : relation :=
  let rows := map (fun i => map (r i) (seq 0 n)) (seq 0 n) in fun i j => nth j (nth i rows []) false.

Lemma nth_below {A : Type} (f : nat -> A) (default : A) (i : nat) :
  nth i (map f (seq 0 n)) default = if i <? n then f i else default.
Proof.
  destruct (Nat.ltb_spec i n); [|apply nth_overflow; now rewrite map_length, seq_length].
  rewrite (nth_indep _ default (f 0)) by now rewrite map_length, seq_length. now rewrite map_nth, seq_nth.
Qed.

Lemma tabulate_spec (r : relation) (i j : nat) : tabulate r i j = true <-> (i < n /\ j < n) /\ r i j = true.
Proof.
  unfold tabulate. rewrite nth_below. destruct (Nat.ltb_spec i n); [|destruct j; cbn; intuition (lia || easy)].
  rewrite nth_below. destruct (Nat.ltb_spec j n); intuition (lia || easy).
Qed.

Definition compose (r s : relation) : relation :=
  tabulate (fun i => let middles := filter (r i) (seq 0 n) in fun j => existsb (fun m => s m j) middles).

Lemma compose_decides {r s : relation} {R S : nat -> nat -> Prop} :
  decides r R -> decides s S -> bounded R -> bounded S -> decides (compose r s) (fun i j => exists m, R i m /\ S m j).
Proof.
  intros is_R is_S bounded_R bounded_S i j. unfold compose. rewrite tabulate_spec, existsb_exists. split.
  - intros (_ & m & [_ first%is_R]%filter_In & second%is_S). eauto.
  - intros (m & first & second). destruct (bounded_R _ _ first), (bounded_S _ _ second). split; [easy|].
    exists m. rewrite filter_In, in_seq, (is_R i m), (is_S m j). auto with arith.
Qed.

(** Warshall's algorithm. *)
Definition through (m : nat) (r : relation) : relation :=
  tabulate (fun i => if r i m then fun j => if r i j then true else r m j else r i).

Definition closure (r : relation) : relation := fold_right through (tabulate r) (seq 0 n).

Lemma through_spec (m : nat) (r : relation) : bounded (fun i j => r i j = true) ->
  forall i j, through m r i j = true <-> r i j = true \/ r i m = true /\ r m j = true.
Proof.
  intros inside i j. unfold through. rewrite tabulate_spec. generalize (inside i j) (inside i m) (inside m j).
  destruct (r i m); destruct (r i j); intuition easy.
Qed.

Lemma closure_bounded {R : nat -> nat -> Prop} : bounded R -> bounded (clos_trans nat R).
Proof. intros inside i j. induction 1; [auto|tauto]. Qed.

Lemma closure_decides {r : relation} {R : nat -> nat -> Prop} :
  decides r R -> bounded R -> decides (closure r) (clos_trans nat R).
Proof.
  intros is_R inside. pose proof (closure_bounded inside) as closure_inside.
  assert (partial : forall done, let s := fold_right through (tabulate r) done in
    (forall i j, R i j -> s i j = true) /\ (forall i j, s i j = true -> clos_trans nat R i j) /\
    forall m i j, In m done -> s i m = true -> s m j = true -> s i j = true).
  { induction done as [|m done (contains & sound & joins)]; cbn [fold_right].
    - split; [|split; [|easy]]; intros i j; rewrite tabulate_spec, (is_R i j); [auto|intros [_ edge]; now apply t_step].
    - pose proof (through_spec m _ (fun i j edge => closure_inside i j (sound i j edge))) as step.
      split; [|split].
      + intros i j edge. apply step. auto.
      + intros i j [old|[first second]]%step; [auto|apply t_trans with m; auto].
      + intros p i j. rewrite !step. intros [<-|earlier]; [tauto|].
        generalize (joins p i j earlier) (joins p i m earlier) (joins p m j earlier). tauto. }
  destruct (partial (seq 0 n)) as (contains & sound & joins). intros i j. split; [apply sound|].
  induction 1 as [|i m j first left _ right]; [now apply contains|].
  apply (joins m); [|easy..]. apply in_seq. apply closure_inside in first. lia.
Qed.

Definition has_no_cycle (r : relation) : bool := let reach := closure r in every (fun i => negb (reach i i)).

Lemma has_no_cycle_spec (r : relation) : bounded (fun i j => r i j = true) ->
  has_no_cycle r = true <-> forall i, ~ clos_trans nat (fun i j => r i j = true) i i.
Proof.
  intros inside. pose proof (closure_decides (fun i j => iff_refl (r i j = true)) inside) as reach.
  unfold has_no_cycle. rewrite every_spec. split.
  - intros none i cycle. specialize (none i (proj1 (closure_bounded inside _ _ cycle))).
    apply reach in cycle. now rewrite cycle in none.
  - intros none i _. apply negb_true_iff, not_true_is_false. now intros cycle%reach%none.
Qed.

Definition whenever (r s : relation) : bool := every (fun i => every (fun j => if r i j then s i j else true)).

Lemma whenever_spec {r : relation} {R : nat -> nat -> Prop} (s : relation) : decides r R -> bounded R ->
  whenever r s = true <-> forall i j, R i j -> s i j = true.
Proof.
  intros is_R inside. unfold whenever. rewrite every_spec. split.
  - intros all i j edge. destruct (inside i j edge) as [i_inside j_inside]. specialize (all i i_inside).
    rewrite every_spec in all. specialize (all j j_inside). apply is_R in edge. now rewrite edge in all.
  - intros all i _. apply every_spec. intros j _. destruct (r i j) eqn:edge; [now apply all, is_R|easy].
Qed.
End Finite.

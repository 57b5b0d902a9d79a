(** * Tables and lists for replaying a witness
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Import Launch.
Import ListNotations.
Local Open Scope Z_scope.

(** [vm_compute] evaluates both operands of [&&] and [||], but not of these. *)
Notation "a &&& b" := (match a with true => b | false => false end) (at level 40, left associativity).
Notation "a ||| b" := (match a with true => true | false => b end) (at level 50, left associativity).

Lemma both_true (a b : bool) : a &&& b = true <-> a = true /\ b = true.
Proof. exact (andb_true_iff a b). Qed.

Lemma either_true (a b : bool) : a ||| b = true <-> a = true \/ b = true.
Proof. exact (orb_true_iff a b). Qed.

(** ** Tables with a default *)

Definition table : Type -> Type := PositiveMap.t.
Definition blank {A : Type} : table A := PositiveMap.empty A.

Definition get {A : Type} (default : A) (key : positive) (m : table A) : A :=
  match PositiveMap.find key m with Some v => v | None => default end.

Definition put {A : Type} : positive -> A -> table A -> table A := @PositiveMap.add A.

Lemma get_blank {A : Type} (default : A) (key : positive) : get default key blank = default.
Proof. now destruct key. Qed.

Lemma get_put_same {A : Type} (default v : A) (key : positive) (m : table A) : get default key (put key v m) = v.
Proof. unfold get, put. now rewrite PositiveMap.gss. Qed.

Lemma get_put_other {A : Type} (default v : A) (key other : positive) (m : table A) :
  other <> key -> get default other (put key v m) = get default other m.
Proof. intros differs. unfold get, put. now rewrite PositiveMap.gso. Qed.

(** ** Keys: a prefix code for tuples of numbers *)

Fixpoint tag_positive (p rest : positive) : positive :=
  match p with xH => rest~0 | xO q => (tag_positive q rest)~0~1 | xI q => (tag_positive q rest)~1~1 end%positive.

Definition tag (n : Z) (rest : positive) : positive :=
  match n with Z0 => rest~0 | Zpos p => (tag_positive p rest)~0~1 | Zneg p => (tag_positive p rest)~1~1 end%positive.

Definition number_key (n : Z) : positive := match n with Z0 => xH | Zpos p => xO p | Zneg p => xI p end.

Lemma tag_positive_injective (p q r s : positive) : tag_positive p r = tag_positive q s -> p = q /\ r = s.
Proof.
  revert q. induction p as [p IH|p IH|]; intros [q|q|] [= equal]; try (apply IH in equal as [-> ->]); auto.
Qed.

Lemma tag_injective (m n : Z) (r s : positive) : tag m r = tag n s -> m = n /\ r = s.
Proof. destruct m, n; intros [= equal]; try (apply tag_positive_injective in equal as [-> ->]); auto. Qed.

Lemma number_key_injective (m n : Z) : number_key m = number_key n -> m = n.
Proof. destruct m, n; cbn; congruence. Qed.

Definition block_key (t : thread) (rest : positive) : positive :=
  tag (block_z t) (tag (block_y t) (tag (block_x t) rest)).

Definition thread_key (t : thread) : positive :=
  block_key t (tag (thread_z t) (tag (thread_y t) (number_key (thread_x t)))).

Lemma same_block_iff (t u : thread) :
  same_block t u = true <-> block_x t = block_x u /\ block_y t = block_y u /\ block_z t = block_z u.
Proof. unfold same_block. rewrite !andb_true_iff, !Z.eqb_eq. tauto. Qed.

Lemma same_thread_iff (t u : thread) : same_thread t u = true <-> t = u.
Proof.
  unfold same_thread. rewrite !andb_true_iff, same_block_iff, !Z.eqb_eq. destruct t, u; cbn.
  split; [intros [[[-> ->] ->] (-> & -> & ->)]|intros [= -> -> -> -> -> ->]]; auto.
Qed.

Lemma same_thread_spec (t u : thread) : reflect (t = u) (same_thread t u).
Proof. apply iff_reflect. symmetry. apply same_thread_iff. Qed.

Lemma block_key_iff (t u : thread) (r s : positive) : block_key t r = block_key u s <-> same_block t u = true /\ r = s.
Proof.
  rewrite same_block_iff. unfold block_key. split.
  - now intros [z [y [x ->]%tag_injective]%tag_injective]%tag_injective.
  - now intros [(-> & -> & ->) ->].
Qed.

Lemma thread_key_injective (t u : thread) : thread_key t = thread_key u -> t = u.
Proof.
  intros [(bx & by' & bz)%same_block_iff [z [y x%number_key_injective]%tag_injective]%tag_injective]%block_key_iff.
  destruct t, u; cbn in *. congruence.
Qed.

Lemma get_put_thread {A : Type} (default v : A) (t u : thread) (m : table A) :
  get default (thread_key u) (put (thread_key t) v m) = if same_thread t u then v else get default (thread_key u) m.
Proof.
  destruct (same_thread_spec t u) as [->|differs]; [apply get_put_same|].
  apply get_put_other. intros equal%thread_key_injective. congruence.
Qed.

(** ** Lists *)

Fixpoint count_from (first : Z) (count : nat) : list Z :=
  match count with O => [] | S rest => first :: count_from (Z.succ first) rest end.

Definition span (first count : Z) : list Z := count_from first (Z.to_nat count).

Lemma in_span (first count n : Z) : In n (span first count) <-> first <= n < first + count.
Proof.
  enough (in_count : forall size from, In n (count_from from size) <-> from <= n < from + Z.of_nat size)
    by (unfold span; rewrite in_count; lia).
  induction size as [|size IH]; intros from; cbn [count_from In]; rewrite ?IH; lia.
Qed.

(** One element of each class. *)
Fixpoint distinct {A : Type} (alike : A -> A -> bool) (all : list A) : list A :=
  match all with
  | [] => []
  | first :: rest => let kept := distinct alike rest in if existsb (alike first) kept then kept else first :: kept
  end.

Lemma distinct_incl {A : Type} (alike : A -> A -> bool) (all : list A) : incl (distinct alike all) all.
Proof.
  induction all as [|first rest IH]; cbn [distinct]; [easy|].
  destruct existsb; auto using incl_tl, incl_cons, in_eq.
Qed.

Lemma distinct_represents {A B : Type} (alike : A -> A -> bool) (class : A -> B) (all : list A) (x : A) :
  (forall y z, alike y z = true -> class y = class z) ->
  In x all -> exists y, In y (distinct alike all) /\ class x = class y.
Proof.
  intros same_class. induction all as [|first rest IH]; [easy|]. cbn [distinct]. intros [->|(y & kept & equal)%IH].
  - destruct existsb eqn:found; [|eauto using in_eq]. apply existsb_exists in found as (y & kept & equal). eauto.
  - destruct existsb; eauto using in_cons.
Qed.

Lemma firstn_next {A : Type} (all : list A) (n : nat) (x : A) :
  nth_error all n = Some x -> firstn (S n) all = firstn n all ++ [x].
Proof.
  revert all. induction n as [|n IH]; intros [|first rest] found; try discriminate.
  - now injection found as ->.
  - cbn [firstn app]. f_equal. now apply IH.
Qed.

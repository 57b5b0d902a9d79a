(** * A prefix of a trace
    Not trusted. The theorem's hypotheses pass from a trace to its prefixes, and a race within a
    prefix is one of that prefix. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Import Mapping.

Section Prefixes.
Variables (k : kernel) (c : contract) (L : launch) (X : Ptx.execution) (prefix rest : list event).
Local Notation part := (mapped_back prefix X).
Local Notation whole := (mapped_back (prefix ++ rest) X).
Local Notation n := (length prefix).

Lemma within {i : nat} {t : thread} {l : label} : occurs part i t l -> i < n.
Proof. intros [reply found]. apply nth_error_Some. cbn in found. congruence. Qed.

Lemma same_prefix (i : nat) : i <= n -> firstn i (prefix ++ rest) = firstn i prefix.
Proof. intros inside. rewrite firstn_app. replace (i - n) with 0 by lia. apply app_nil_r. Qed.

(** Proves that a relation which looks only at the prefix is the same in both. *)
Local Ltac unchanged :=
  intros; unfold conflict, overlap, is_write, writes, touches, awaited, arrivals_before, occurs;
    cbn [events mapped_back];
  now rewrite ?nth_error_app1, ?same_prefix by lia.

Lemma same_occurs (i : nat) : i < n -> occurs whole i = occurs part i. Proof. unchanged. Qed.
Lemma same_arrivals (i : nat) : i < n -> arrivals_before whole i = arrivals_before part i. Proof. unchanged. Qed.
Lemma same_awaited (j i : nat) : j < n -> i < n -> awaited L whole j i = awaited L part j i. Proof. unchanged. Qed.
Lemma same_conflict (i j : nat) : i < n -> j < n -> conflict k whole i j = conflict k part i j. Proof. unchanged. Qed.

Lemma still_occurs {i : nat} {t : thread} {l : label} : occurs part i t l -> occurs whole i t l.
Proof. intros happens. now rewrite (same_occurs i (within happens)). Qed.

Lemma awaited_iff {j i : nat} {u : thread} {value : Z} :
  j < n -> awaited L whole j i u value <-> awaited L part j i u value.
Proof.
  intros inside. split; intros waiting; pose proof waiting as (_ & _ & _ & _ & _ & _ & _ & earlier & _);
    [rewrite <- same_awaited by lia|rewrite same_awaited by lia]; exact waiting.
Qed.

Lemma still_po {i j : nat} : po part i j -> po whole i j.
Proof. intros (? & t & l & m & ?%still_occurs & ?%still_occurs). split; eauto. Qed.

Lemma still_ordered {test : ordering -> bool} {i : nat} : ordered_as part test i -> ordered_as whole test i.
Proof. intros (t & l & o & s & ?%still_occurs & ?). now exists t, l, o, s. Qed.

Lemma still_fence {i : nat} : is_fence part i -> is_fence whole i.
Proof. intros (t & o & s & ?%still_occurs). now exists t, o, s. Qed.

Lemma still_inclusive {i j : nat} : inclusive part i j -> inclusive whole i j.
Proof.
  intros (t & l & o & s & u & m & p & r & ?%still_occurs & ? & ?%still_occurs & ?). now exists t, l, o, s, u, m, p, r.
Qed.

Lemma still_strong {i j : nat} : morally_strong part i j -> morally_strong whole i j.
Proof.
  intros (?%still_inclusive & t & a & u & b & ?%still_occurs & ?%still_occurs & ?). split; [easy|].
  now exists t, a, u, b.
Qed.

Lemma still_observes {w r : nat} : observes k part w r -> observes k whole w r.
Proof.
  induction 1 as [w r (?%still_strong & x & (b & t & a & v & ?%still_occurs & ?) & from)|w m r _ first _ second];
    [apply t_step|exact (t_trans _ _ _ _ _ first second)].
  split; [easy|]. exists x. split; [now exists b, t, a, v|exact from].
Qed.

Lemma still_hb {i j : nat} : hb k L part i j -> hb k L whole i j.
Proof.
  induction 1 as [i j edge|i m j _ first _ second]; [apply t_step|exact (t_trans _ _ _ _ _ first second)].
  destruct edge as [?%still_po|[edge|(u & value & t & m & source & answer & waiting & leaves & ?)]];
    [auto|right; left|right; right].
  - destruct edge as (?%still_ordered & ?%still_ordered & ?%still_inclusive & w & r & head & ?%still_observes & tail).
    do 3 (split; [easy|]). exists w, r. intuition auto using still_fence, still_po.
  - exists u, value, t, m, source, answer. rewrite (awaited_iff (within leaves)). auto using still_occurs.
Qed.

Lemma already_races {i j : nat} : j < n -> races k L whole i j -> races k L part i j.
Proof.
  intros inside (earlier & clash & weak & unordered). rewrite same_conflict in clash by lia.
  repeat split; auto using still_strong, still_hb.
Qed.

Lemma prefix_runs : runs k c L (prefix ++ rest) X -> runs k c L prefix X.
Proof.
  intros [stepping waiting answering]. split.
  - intros i e found. assert (inside : i < n) by (apply nth_error_Some; congruence).
    rewrite <- same_prefix by lia. apply stepping. now rewrite nth_error_app1.
  - intros j t m source answer u leaves is_launched is_member. pose proof (within leaves) as inside.
    destruct (waiting j t m source answer u (still_occurs leaves) is_launched is_member)
      as [(i & value & ?%(awaited_iff inside))|(? & i & ? & returns)]; [eauto|].
    rewrite same_occurs in returns by lia. eauto.
  - intros j t m source answer leaves. destruct (answering _ _ _ _ _ (still_occurs leaves)) as (given & ? & listed & ?).
    exists given. do 2 (split; try easy). intros u value. rewrite listed.
    split; intros [i ?%(awaited_iff (within leaves))]; eauto.
Qed.

Lemma prefix_maps {i : nat} {t : thread} {l : label} :
  is_image k L (prefix ++ rest) X -> occurs part i t l -> maps_event k L prefix X i t l.
Proof.
  intros image happens. unfold maps_event. rewrite <- (same_arrivals i (within happens)). now apply image, still_occurs.
Qed.

Lemma prefix_wide {test : ordering -> bool} : device_wide (prefix ++ rest) X test -> device_wide prefix X test.
Proof. intros wide i t l o happens%still_occurs. exact (wide i t l o happens). Qed.

Lemma prefix_keeps_chains : keeps_chains (prefix ++ rest) X -> keeps_chains prefix X.
Proof.
  intros [?%prefix_wide|all]; [now left|right]. intros i t a o s happens%still_occurs. exact (all i t a o s happens).
Qed.

Lemma prefix_is_uniform : seq_cst_is_uniform k (prefix ++ rest) X -> seq_cst_is_uniform k prefix X.
Proof.
  intros uniform i t a s happens%still_occurs atomic.
  destruct (uniform i t a s happens atomic) as [?%prefix_wide sized]. split; [easy|].
  intros j t' a' u b
    (x & (v & d & ?%still_occurs & ?) & (w & e & ?%still_occurs & ?)) first%still_occurs second%still_occurs.
  refine (sized j t' a' u b _ first second). exists x. split; [now exists v, d|now exists w, e].
Qed.
End Prefixes.

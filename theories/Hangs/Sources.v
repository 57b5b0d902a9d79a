(** * Only the sources of real events matter
    Not trusted. A run has one reads-from for all time, which says more than each of its prefixes needs. *)
From Coq Require Import ZArith List Lia Relation_Operators.
From Cuq Require Import Consistency Interleaving.

Lemma latest_source_local (k : kernel) (all other : list event) (r : nat) (position : Z) :
  (forall i, i <= r -> nth_error all i = nth_error other i) ->
  latest_source k all r position = latest_source k other r position.
Proof.
  intros same. unfold latest_source. rewrite same by easy. destruct (nth_error other r) as [[t reply []]|]; try easy.
  induction r as [|r IH]; [easy|]. cbn [latest]. unfold stores_to. rewrite same, IH; auto.
Qed.

Lemma closure_monotone (R S : nat -> nat -> Prop) :
  (forall i j, R i j -> S i j) -> forall i j, clos_trans nat R i j -> clos_trans nat S i j.
Proof. intros edges i j path. induction path; eauto using t_step, t_trans. Qed.

Section Sources.
Variables (k : kernel) (c : contract) (L : launch) (all : list event) (source : nat -> Z -> option nat).
Hypothesis is_latest : forall r position, r < length all -> source r position = latest_source k all r position.
Local Notation G := (Execution all source lt).
Local Notation I := (interleaving k all).

Lemma same_source {r : nat} {x : location} : is_read k G r x -> source_of G r (byte x) = source_of I r (byte x).
Proof. intros (b & t & a & value & [reply found] & _). apply is_latest, nth_error_Some. cbn in found. congruence. Qed.

Lemma same_rf (x : location) (w r : nat) : rf_at k G x w r -> rf_at k I x w r.
Proof. intros [reading from]. now rewrite (same_source reading) in from. Qed.

Lemma same_rb (x : location) (r w : nat) : rb_at k G x r w -> rb_at k I x r w.
Proof. intros (reading & rest). rewrite (same_source reading) in rest. exact (conj reading rest). Qed.

Lemma same_eco (x : location) (i j : nat) : eco_at k G x i j -> eco_at k I x i j.
Proof. apply closure_monotone. intros a b [edge%same_rf|[edge|edge%same_rb]]; auto. Qed.

Lemma same_hb (i j : nat) : hb k L G i j -> hb k L I i j.
Proof.
  apply closure_monotone. intros a b [edge|[edge|edge]]; [now left|right; left|now right; right].
  destruct edge as (releases & acquires & scoped & w & r & first & middle & last).
  refine (conj releases (conj acquires (conj scoped _))). exists w, r. refine (conj first (conj _ last)).
  revert middle. apply closure_monotone. intros u v [strong [x edge%same_rf]]. eauto.
Qed.

Lemma same_psc (i j : nat) : psc k L G i j -> i < j.
Proof.
  assert (forward : forall a b, hb k L G a b -> a < b) by now intros a b edge%same_hb%hb_forward.
  intros (_ & _ & _ & [(a & b & first & middle & last)|(_ & _ & [edge%forward|path])]); [|lia|].
  - assert (a < b); [|destruct first as [->|[_ first%forward]], last as [->|[_ last%forward]]; lia].
    destruct middle as [[edge _]|[(u & v & [[before _] _] & edge%forward & [[after _] _])|[[edge%forward _]|edge]]];
      try lia.
    destruct edge as [x [(_ & _ & edge)|edge%same_rb%rb_forward]]; exact edge.
  - destruct path as (a & b & x & first%forward & middle%same_eco%eco_forward & last%forward). lia.
Qed.

Theorem sources_consistent : consistent k c L I -> consistent k c L G.
Proof.
  intros legal. split; cbn [co]; try lia.
  - exact (follows_program _ _ _ _ legal).
  - intros r x b reading. rewrite (same_source (ex_intro _ b reading)).
    exact (reads_written _ _ _ _ legal r x b reading).
  - exact (waits_for_group _ _ _ _ legal).
  - exact (answers_group _ _ _ _ legal).
  - intros i j x first%same_hb%hb_forward second%same_eco%eco_forward. lia.
  - intros w u x edge%same_rf%rf_forward. lia.
  - intros u w x _ _ edge%same_rb%rb_forward. lia.
  - intros w r x y _ first%same_rf%rf_forward second%same_rb%rb_forward. lia.
  - intros i cycle%(closure_forward _ same_psc). lia.
Qed.
End Sources.

(** * The PTX memory model as a boolean function
    Not trusted: [consistentb_spec] proves that it decides [Ptx.consistent]. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Import Execution Finite Ptx.

Local Notation "a &&& b" := (if a then b else false) (at level 40, left associativity).
Local Notation holding r := (fun i j : nat => r i j = true).

Section Decision.
Variable X : execution.
Local Notation n := (count X).

Definition observationb : nat -> nat -> bool := closure n (fun w r => rf X w r &&& morally_strong X w r).

Definition baseb : nat -> nat -> bool :=
  let patterns := compose n (release_pattern X) (compose n observationb (tabulate n (acquire_pattern X))) in
  closure n (fun i j => po X i j || (sc X i j || (meets X i j || patterns i j &&& morally_strong X i j))).

Definition causeb (before : nat -> nat -> bool) : nat -> nat -> bool :=
  let extended := compose n observationb before in fun i j => before i j || extended i j.

Definition strong_writes (v w : nat) : bool := is_write X v && is_write X w && morally_strong X v w.
Definition strong_fences (i j : nat) : bool := is_sc_fence X i && is_sc_fence X j && morally_strong X i j.

(** The caller gives [baseb] and [causeb], which do not depend on coherence order. *)
Definition consistent_given (before causes : nat -> nat -> bool) : bool :=
  whenever n causes (fun w r => negb (fr X r w)) &&&
  whenever n before (fun r w => negb (rf X w r)) &&&
  whenever n causes (fun v w => implb (is_write X v && is_write X w && overlap X v w) (co X v w)) &&&
  whenever n causes (fun i j => implb (strong_fences i j) (sc X i j)) &&&
  whenever n (fr X) (fun r w => implb (morally_strong X r w) (negb (rf X w r || co X w r))) &&&
  whenever n (co X) (fun v w => negb (v =? w) && every n (fun u => implb (co X w u) (co X v u))) &&&
  whenever n strong_writes (fun v w => co X v w || co X w v) &&&
  whenever n strong_fences (fun i j => sc X i j || sc X j i) &&&
  every n (fun r => implb (is_read X r) (forallb (reads_its_source X r) (bytes X r))) &&&
  has_no_cycle n (ordered_at_one_location X) &&&
  has_no_cycle n (feeds X) &&&
  has_no_cycle n (sc X).

Definition consistentb : bool := let before := baseb in consistent_given before (causeb before).

(** ** Every relation stays within the list *)

Lemma inside_or_local (i : nat) : i < n \/ act X i = Local.
Proof. destruct (Nat.lt_ge_cases i n); [now left|right]. unfold act, op. now rewrite nth_overflow. Qed.

Local Ltac inside i :=
  destruct (inside_or_local i) as [|local]; [easy|];
  unfold is_read, is_write, loads, stores, is_access, ordered_as; now rewrite local.

Lemma read_inside (i : nat) : is_read X i = true -> i < n. Proof. inside i. Qed.
Lemma write_inside (i : nat) : is_write X i = true -> i < n. Proof. inside i. Qed.
Lemma ordered_inside (test : ordering -> bool) (i : nat) : ordered_as X test i = true -> i < n. Proof. inside i. Qed.

Lemma lazy_and (a b : bool) : a &&& b = true <-> a = true /\ b = true.
Proof. apply andb_true_iff. Qed.

Local Ltac bounds :=
  intros i j; rewrite ?lazy_and, ?andb_true_iff; intuition eauto using read_inside, write_inside, ordered_inside.

Lemma po_bounded : bounded n (holding (po X)).
Proof. intros i j. unfold po. rewrite !andb_true_iff, !Nat.ltb_lt. lia. Qed.
Lemma rf_bounded : bounded n (holding (rf X)). Proof. unfold rf. bounds. Qed.
Lemma co_bounded : bounded n (holding (co X)). Proof. unfold co. bounds. Qed.
Lemma fr_bounded : bounded n (holding (fr X)). Proof. unfold fr. bounds. Qed.
Lemma sc_bounded : bounded n (holding (sc X)). Proof. unfold sc, is_sc_fence. bounds. Qed.
Lemma release_bounded : bounded n (holding (release_pattern X)). Proof. unfold release_pattern. bounds. Qed.
Lemma acquire_bounded : bounded n (holding (acquire_pattern X)). Proof. unfold acquire_pattern. bounds. Qed.
Lemma writes_bounded : bounded n (holding strong_writes). Proof. unfold strong_writes. bounds. Qed.
Lemma fences_bounded : bounded n (holding strong_fences). Proof. unfold strong_fences, is_sc_fence. bounds. Qed.

Lemma meets_bounded : bounded n (holding (meets X)).
Proof.
  intros i j. unfold meets. destruct (inside_or_local i) as [| ->]; [|easy].
  destruct (inside_or_local j) as [| ->]; [easy|now destruct (act X i)].
Qed.

Lemma link_bounded : bounded n (fun w r => rf X w r && morally_strong X w r = true).
Proof. intros w r [edge _]%andb_prop. now apply rf_bounded. Qed.

Lemma edge_bounded : bounded n (fun i j => po X i j = true \/ synchronises X i j).
Proof.
  intros i j [edge%po_bounded|[edge%sc_bounded|[edge%meets_bounded|(_ & w & r & first%release_bounded & _ &
      last%acquire_bounded)]]]; easy.
Qed.

Lemma cause_bounded : bounded n (cause X).
Proof.
  intros i j [direct|(z & first%(closure_bounded n link_bounded) & direct)];
    now apply (closure_bounded n edge_bounded) in direct.
Qed.

(** ** The equivalence *)

Lemma itself (r : nat -> nat -> bool) : decides r (holding r).
Proof. easy. Qed.

Lemma observationb_spec : decides observationb (observation X).
Proof. exact (closure_decides n (itself _) link_bounded). Qed.

Lemma baseb_spec : decides baseb (base X).
Proof.
  pose proof (closure_bounded n link_bounded) as observed_bounded.
  assert (acquires : decides (tabulate n (acquire_pattern X)) (holding (acquire_pattern X))).
  { intros i j. rewrite tabulate_spec. generalize (acquire_bounded i j). tauto. }
  assert (tail_bounded : bounded n (fun w j => exists r, observation X w r /\ acquire_pattern X r j = true)).
  { now intros w j (r & first%observed_bounded & last%acquire_bounded). }
  pose proof (compose_decides n (itself _)
               (compose_decides n observationb_spec acquires observed_bounded acquire_bounded)
                release_bounded tail_bounded) as patterns.
  apply closure_decides; [|exact edge_bounded]. intros i j. rewrite !orb_true_iff, lazy_and, (patterns i j).
  do 3 apply or_iff_compat_l. split; [intros [(w & ? & r & ? & ?) ?]|intros (? & w & r & ? & ? & ?)]; eauto 7.
Qed.

Lemma causeb_spec : decides (causeb baseb) (cause X).
Proof.
  intros i j. unfold causeb. rewrite orb_true_iff, (baseb_spec i j). apply or_iff_compat_l.
  exact (compose_decides n observationb_spec baseb_spec (closure_bounded n link_bounded)
          (closure_bounded n edge_bounded) i j).
Qed.

Theorem consistentb_spec : consistentb = true <-> consistent X.
Proof.
  assert (location_bounded : bounded n (holding (ordered_at_one_location X))).
  { intros i j [_ [edges|edge%fr_bounded]%orb_prop]%andb_prop; [|easy].
    apply orb_prop in edges as [[edge%po_bounded|edge%rf_bounded]%orb_prop|edge%co_bounded]; easy. }
  assert (flow_bounded : bounded n (holding (feeds X))).
  { intros i j [edge%rf_bounded|(w & [_ [first%po_bounded _]%andb_prop]%filter_In &
                                  second%rf_bounded)%existsb_exists]%orb_prop; easy. }
  unfold consistentb, consistent_given. split.
  - intros [[[[[[[[[[[causal forward]%lazy_and coherent]%lazy_and fenced]%lazy_and atomic]%lazy_and ordered]%lazy_and
                 writes]%lazy_and
           fences]%lazy_and sourced]%lazy_and located]%lazy_and grounded]%lazy_and sequenced]%lazy_and.
    rewrite (whenever_spec n _ causeb_spec cause_bounded) in causal.
    rewrite (whenever_spec n _ causeb_spec cause_bounded) in coherent.
    rewrite (whenever_spec n _ causeb_spec cause_bounded) in fenced.
    rewrite (whenever_spec n _ (itself _) fr_bounded) in atomic.
    rewrite (whenever_spec n _ (itself _) co_bounded) in ordered.
    rewrite (whenever_spec n _ baseb_spec (closure_bounded n edge_bounded)) in forward.
    rewrite every_spec in sourced. constructor.
    + intros r reads. specialize (sourced r (read_inside r reads)). now rewrite reads in sourced.
    + intros w. apply not_true_is_false. intros loop%ordered. now rewrite Nat.eqb_refl in loop.
    + intros u v w [_ onward]%ordered%andb_prop second. rewrite every_spec in onward.
      specialize (onward w (proj2 (co_bounded _ _ second))). now rewrite second in onward.
    + now apply (whenever_spec n _ (itself _) writes_bounded).
    + refine (proj1 (has_no_cycle_spec n _ sc_bounded) _); assumption.
    + now apply (whenever_spec n _ (itself _) fences_bounded).
    + intros v w causes%coherent. now apply implb_true_iff.
    + intros i j causes%fenced. now apply implb_true_iff.
    + intros r w [stale%atomic strong]%andb_prop. rewrite strong in stale. now destruct (co X w r), (rf X w r).
    + refine (proj1 (has_no_cycle_spec n _ flow_bounded) _); assumption.
    + refine (proj1 (has_no_cycle_spec n _ location_bounded) _); assumption.
    + intros r w before%forward. now apply negb_true_iff.
    + intros w r causes%causal. now apply negb_true_iff.
  - intros holds. repeat (apply lazy_and; split); try apply (whenever_spec n _ causeb_spec cause_bounded).
    + intros i j causes. now apply negb_true_iff, causality_of_writes.
    + apply (whenever_spec n _ baseb_spec (closure_bounded n edge_bounded)). intros r w before.
      now apply negb_true_iff, causality_of_reads.
    + intros v w causes. now apply implb_true_iff, coherence.
    + intros i j causes. now apply implb_true_iff, fence_sc.
    + apply (whenever_spec n _ (itself _) fr_bounded). intros r w stale.
      apply implb_true_iff. intros strong. apply negb_true_iff, holds. now rewrite stale.
    + apply (whenever_spec n _ (itself _) co_bounded). intros v w before. rewrite !andb_true_iff, every_spec.
      repeat split.
      * destruct (Nat.eqb_spec v w) as [->|]; [|easy]. now rewrite co_irreflexive in before.
      * intros u _. now apply implb_true_iff, co_transitive.
    + apply (whenever_spec n _ (itself _) writes_bounded), holds.
    + apply (whenever_spec n _ (itself _) fences_bounded), holds.
    + apply every_spec. intros r _. apply implb_true_iff, holds.
    + apply (has_no_cycle_spec n _ location_bounded), holds.
    + apply (has_no_cycle_spec n _ flow_bounded), holds.
    + apply (has_no_cycle_spec n _ sc_bounded), holds.
Qed.

(** The ISA leaves racing writes out of coherence order (8.9.6), and states its causality axiom of
    whole operations (8.10.6). *)
Lemma unordered_races_suffice : consistent X ->
  (forall v w, co X v w = true -> morally_strong X v w = true /\ morally_strong X w v = true \/ cause X v w) ->
  (forall i j, cause X i j -> rf X j i || fr X j i = false) ->
  co_follows_reads X.
Proof.
  intros holds no_race causal a w.
  apply orb_false_intro; apply not_true_is_false; intros [reads before]%andb_prop;
    (destruct (no_race _ _ before) as [[forth back]|causes%causal]; [|now rewrite reads, ?orb_true_r in causes]).
  - assert (accesses : is_access X a = true /\ is_access X w = true).
    { revert before. unfold co, is_write, stores, is_access.
      now destruct (access_in (act X a)), (access_in (act X w)); rewrite ?andb_false_r. }
    assert (same : forall i j, is_access X i = true -> is_access X j = true -> morally_strong X i j = true ->
             same_bytes X i j = true).
    { unfold morally_strong. now intros i j -> -> [_ equal]%andb_prop. }
    apply (sc_per_location X holds a), t_trans with w; apply t_step; unfold ordered_at_one_location;
      now rewrite same, ?forth, ?back, ?before, ?reads, ?orb_true_r.
  - pose proof (atomicity X holds a w) as atomic. rewrite reads, back, before, orb_true_r in atomic.
    now discriminate atomic.
Qed.
End Decision.

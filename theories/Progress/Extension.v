(** * Appending an event
    Not trusted. If the new event comes last in coherence order and reads nothing stale, no edge
    leaves it. So it lies on no cycle, and the relations between the old events stay as they were. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Import Consistency.
Import ListNotations.

Lemma occurs_within {G : execution} {i : nat} {t : thread} {l : label} : occurs G i t l -> i < length (events G).
Proof. intros [reply found]. apply nth_error_Some. congruence. Qed.

Lemma write_within {k : kernel} {G : execution} {i : nat} {x : location} : is_write k G i x -> i < length (events G).
Proof. now intros (b & t & a & v & happens%occurs_within & _). Qed.

Section Extension.
Variables (k : kernel) (c : contract) (L : launch) (G : execution) (e : event) (sources : Z -> option nat).
Local Notation n := (length (events G)).

Definition extension : execution :=
  Execution (events G ++ [e]) (fun r => if r <? n then source_of G r else sources)
            (fun v w => v < n /\ (w = n \/ w < n /\ co G v w)).
Local Notation G' := extension.

Lemma old_event (i : nat) : i < n -> nth_error (events G') i = nth_error (events G) i.
Proof. apply nth_error_app1. Qed.

Lemma old_prefix (i : nat) : i <= n -> firstn i (events G') = firstn i (events G).
Proof. intros old. cbn. rewrite firstn_app. replace (i - n) with 0 by lia. apply app_nil_r. Qed.

Lemma old_source (i : nat) : i < n -> source_of G' i = source_of G i.
Proof. cbn [source_of extension]. now intros ->%Nat.ltb_lt. Qed.

Lemma new_source : source_of G' n = sources.
Proof. cbn [source_of extension]. now rewrite Nat.ltb_irrefl. Qed.

Lemma old_co (v w : nat) : v < n -> w < n -> co G' v w <-> co G v w.
Proof. cbn. intuition lia. Qed.

Lemma new_event : nth_error (events G') n = Some e.
Proof. cbn. now rewrite nth_error_app2, Nat.sub_diag. Qed.

Lemma old_or_new {i : nat} {t : thread} {l : label} :
  occurs G' i t l -> i < n \/ i = n /\ t = actor e /\ l = label_of e.
Proof.
  intros happens. pose proof (occurs_within happens) as within. cbn in within. rewrite app_length in within.
  cbn in within.
  destruct (Nat.eq_dec i n) as [->|old]; [right|lia].
  destruct happens as [reply found]. rewrite new_event in found. now injection found as ->.
Qed.

Lemma at_most_new {i : nat} {t : thread} {l : label} : occurs G' i t l -> i <= n.
Proof. intros [old|[-> _]]%old_or_new; lia. Qed.

(** Proves that a relation which looks only at old events is the same in both executions. *)
Local Ltac unchanged :=
  intros; unfold rf_at, is_read, is_write, reads, writes, overlap, touches, morally_strong, inclusive, is_seq_cst,
    ordered_as, is_fence, po, awaited, arrivals_before, occurs;
  now rewrite ?old_event, ?old_prefix, ?old_source by lia.

Lemma old_occurs (i : nat) : i < n -> occurs G' i = occurs G i. Proof. unchanged. Qed.
Lemma old_reads (i : nat) : i < n -> reads k G' i = reads k G i. Proof. unchanged. Qed.
Lemma old_writes (i : nat) : i < n -> writes k G' i = writes k G i. Proof. unchanged. Qed.
Lemma old_is_read (i : nat) : i < n -> is_read k G' i = is_read k G i. Proof. unchanged. Qed.
Lemma old_is_write (i : nat) : i < n -> is_write k G' i = is_write k G i. Proof. unchanged. Qed.
Lemma old_is_fence (i : nat) : i < n -> is_fence G' i = is_fence G i. Proof. unchanged. Qed.
Lemma old_ordered (test : ordering -> bool) (i : nat) :
  i < n -> ordered_as G' test i = ordered_as G test i. Proof. unchanged. Qed.
Lemma old_rf (x : location) (w r : nat) : r < n -> rf_at k G' x w r = rf_at k G x w r. Proof. unchanged. Qed.
Lemma old_po (i j : nat) : i < n -> j < n -> po G' i j = po G i j. Proof. unchanged. Qed.
Lemma old_overlap (i j : nat) : i < n -> j < n -> overlap k G' i j = overlap k G i j. Proof. unchanged. Qed.
Lemma old_inclusive (i j : nat) : i < n -> j < n -> inclusive G' i j = inclusive G i j. Proof. unchanged. Qed.
Lemma old_strong (i j : nat) : i < n -> j < n -> morally_strong G' i j = morally_strong G i j. Proof. unchanged. Qed.
Lemma old_awaited (j i : nat) : j < n -> i < n -> awaited L G' j i = awaited L G j i. Proof. unchanged. Qed.

Lemma old_arrivals (i : nat) : i <= n -> arrivals_before G' i = arrivals_before G i.
Proof. intros old. unfold arrivals_before. now rewrite old_prefix. Qed.

Lemma awaited_earlier {H : execution} {j i : nat} {u : thread} {value : Z} : awaited L H j i u value -> i < j.
Proof. now intros (t & m & source & answer & other & _ & _ & earlier & _). Qed.

Lemma old_awaited_iff (j i : nat) (u : thread) (value : Z) :
  j < n -> awaited L G' j i u value <-> awaited L G j i u value.
Proof.
  intros old.
  split; intros waited; pose proof (awaited_earlier waited); [rewrite <- old_awaited|rewrite old_awaited]; auto; lia.
Qed.

(** [source] is a write of [b] to [x] that nothing follows in coherence order, or nobody has written [x]. *)
Definition is_fresh (x : location) (source : option nat) (b : Z) : Prop :=
  match source with
  | Some w => writes k G w x b /\ forall v, is_write k G v x -> ~ co G w v
  | None => b = (contents L (in_allocation x) (byte x) mod 256)%Z /\ forall v, ~ is_write k G v x
  end.

Hypothesis consistent_G : consistent k c L G.
Hypothesis reads_fresh : forall x b, reads k G' n x b -> is_fresh x (sources (byte x)) b.

Lemma source_old {r w : nat} {x : location} : is_read k G' r x -> source_of G' r (byte x) = Some w -> w < n.
Proof.
  intros [b reading] source. pose proof reading as (t & a & v & [old|[-> _]]%old_or_new & _).
  - rewrite old_reads in reading by exact old. rewrite old_source in source by exact old.
    apply (reads_written _ _ _ _ consistent_G) in reading. rewrite source in reading. lia.
  - apply reads_fresh in reading. rewrite new_source in source. rewrite source in reading.
    exact (write_within (ex_intro _ b (proj1 reading))).
Qed.

(** No edge of [new] leaves the new event, and those between old events are edges of [old]. *)
Definition adds_sink (new old : nat -> nat -> Prop) : Prop := forall i j, new i j -> i < n /\ (j < n -> old i j).

Lemma closure_sink (new old : nat -> nat -> Prop) :
  adds_sink new old -> adds_sink (clos_trans nat new) (clos_trans nat old).
Proof.
  intros edges i j path. induction path as [i j [from edge]%edges|i j l _ [from first] _ [via second]];
    eauto using t_step, t_trans.
Qed.

Lemma po_sink : adds_sink (po G') (po G).
Proof.
  intros i j edge. pose proof edge as (earlier & t & l & m & _ & within%at_most_new). split; [lia|].
  intros old. now rewrite <- old_po by lia.
Qed.

Lemma rf_sink (x : location) : adds_sink (rf_at k G' x) (rf_at k G x).
Proof. intros w r edge. split; [exact (source_old (proj1 edge) (proj2 edge))|]. intros old. now rewrite <- old_rf. Qed.

Lemma co_sink (x : location) : adds_sink (co_at k G' x) (co_at k G x).
Proof.
  intros v w (first & second & edge). pose proof (proj1 edge) as from. split; [exact from|]. intros old.
  rewrite old_is_write in first, second by assumption. now apply old_co in edge.
Qed.

Lemma rb_sink (x : location) : adds_sink (rb_at k G' x) (rb_at k G x).
Proof.
  intros r w (reading & writing & other & overwritten). pose proof (fun v => @source_old r v x reading) as from_old.
  pose proof reading as (b & t & a & v & [from|[-> _]]%old_or_new & _).
  - split; [exact from|]. intros old. rewrite old_is_read in reading by exact from.
    rewrite old_is_write in writing by exact old.
    rewrite old_source in * by exact from. repeat split; try assumption.
    destruct (source_of G r (byte x)); [apply old_co; auto|exact I].
  - exfalso. assert (old : w < n) by (destruct writing as (? & ? & ? & ? & within%at_most_new & _); lia).
    rewrite old_is_write in writing by exact old. rewrite new_source in *. destruct reading as [got fresh%reads_fresh].
    destruct (sources (byte x)); apply (proj2 fresh w writing). apply old_co; auto.
Qed.

Lemma eco_sink (x : location) : adds_sink (eco_at k G' x) (eco_at k G x).
Proof. apply closure_sink. intros i j [edge%rf_sink|[edge%co_sink|edge%rb_sink]]; tauto. Qed.

Lemma observes_sink : adds_sink (observes k G') (observes k G).
Proof.
  apply closure_sink. intros w r [strong [x [from edge]%rf_sink]]. split; [exact from|]. intros old.
  rewrite old_strong in strong by assumption. eauto.
Qed.

(** The shape of [sw] and of [psc]: a relation, with a fence before or after it. *)
Definition fenced (H : execution) (order middle : nat -> nat -> Prop) (i j : nat) : Prop :=
  exists a b, (i = a \/ is_fence H i /\ order i a) /\ middle a b /\ (b = j \/ is_fence H j /\ order b j).

Lemma fenced_sink {order' order middle' middle : nat -> nat -> Prop} :
  adds_sink order' order -> adds_sink middle' middle -> adds_sink (fenced G' order' middle') (fenced G order middle).
Proof.
  intros order_sink middle_sink i j (a & b & first & [a_old edge]%middle_sink & last).
  assert (start : i < n /\ (i = a \/ is_fence G i /\ order i a)).
  { destruct first as [->|[fence [from before]%order_sink]]; [auto|]. rewrite old_is_fence in fence; auto. }
  split; [apply start|]. intros old. exists a, b. split; [apply start|].
  destruct last as [->|[fence [b_old after]%order_sink]]; [auto|]. rewrite old_is_fence in fence; auto.
Qed.

Lemma sw_sink : adds_sink (sw k G') (sw k G).
Proof.
  intros i j (releases & acquires & scoped & [from path]%(fenced_sink po_sink observes_sink)). split; [exact from|].
  intros old.
  rewrite old_ordered in releases, acquires by assumption. rewrite old_inclusive in scoped by assumption.
  exact (conj releases (conj acquires (conj scoped (path old)))).
Qed.

Lemma barrier_sink : adds_sink (barrier_edge L G') (barrier_edge L G).
Proof.
  intros i j (u & value & t & m & source & answer & waited & leaves & orders).
  pose proof (awaited_earlier waited). pose proof (at_most_new leaves). split; [lia|]. intros old.
  apply old_awaited_iff in waited; [|exact old]. rewrite old_occurs in leaves by exact old.
  now exists u, value, t, m, source, answer.
Qed.

Lemma hb_sink : adds_sink (hb k L G') (hb k L G).
Proof. apply closure_sink. intros i j [edge%po_sink|[edge%sw_sink|edge%barrier_sink]]; tauto. Qed.

Lemma po_elsewhere_sink : adds_sink (po_elsewhere k G') (po_elsewhere k G).
Proof.
  intros i j [[from edge]%po_sink apart]. split; [exact from|]. intros old. rewrite old_overlap in apart by assumption.
  split; auto.
Qed.

Lemma sc_before_sink : adds_sink (sc_before k L G') (sc_before k L G).
Proof.
  unfold sc_before. intros i j [edge%po_sink|[path|[[[from edge]%hb_sink shared]|[x edge]]]].
  - tauto.
  - destruct path as (a & b & [from first]%po_elsewhere_sink & [a_old middle]%hb_sink & [b_old last]%po_elsewhere_sink).
    split; [exact from|]. intros old. right. left. exists a, b. auto.
  - split; [exact from|]. intros old. rewrite old_overlap in shared by assumption. auto 6.
  - destruct edge as [[from edge]%co_sink|[from edge]%rb_sink]; eauto 10.
Qed.

Lemma psc_sink : adds_sink (psc k L G') (psc k L G).
Proof.
  intros i j (first & second & scoped & path).
  assert (from : i < n).
  { destruct path
      as [path%(fenced_sink hb_sink sc_before_sink)|(_ & _ & [path%hb_sink|(a & b & x & path%hb_sink & _)])];
        apply path. }
  split; [exact from|]. intros old. unfold psc, is_seq_cst in *.
  rewrite old_ordered in first, second by assumption. rewrite old_inclusive in scoped by assumption.
  do 3 (split; [assumption|]).
  destruct path as [path%(fenced_sink hb_sink sc_before_sink)|(fence & other & path)]; [left; now apply path|right].
  rewrite ?old_is_fence in fence, other by assumption. do 2 (split; [assumption|]).
  destruct path
    as [[_ path]%hb_sink|(a & b & x & [_ before]%hb_sink & [a_old middle]%eco_sink & [b_old after]%hb_sink)]; eauto 10.
Qed.

(** What [consistent] asks of the new event, if it leaves a meeting. *)
Definition may_depart : Prop :=
  forall m source answer, label_of e = Leaves m source answer ->
    (forall u, launched L u -> member L (group_of m) (actor e) u = true ->
       (exists i value, awaited L G' n i u value) \/ (early_exit c = true /\ exists i, occurs G i u Returns)) /\
    exists given : list (thread * Z),
      NoDup given /\ (forall u value, In (u, value) given <-> exists i, awaited L G' n i u value) /\
      answers (kind_of m) (map (fun entry => (lane L (fst entry), snd entry)) given) source answer.

Theorem extension_consistent (next : state) :
  launched L (actor e) ->
  step k c L (actor e) (state_after k c L (actor e) (events G)) (reply_of e) = Some (label_of e, next) ->
  may_depart -> consistent k c L G'.
Proof.
  intros exists_actor steps ready.
  pose proof consistent_G as [program written waits answered irreflexive transitive total
                                                              coherent follows atomic untorn sequential]. split.
  - intros i [t reply l] found.
    destruct (old_or_new (ex_intro _ reply found)) as [old|[-> _]]; rewrite old_prefix by lia.
    + rewrite old_event in found by exact old. now apply program.
    + rewrite new_event in found. injection found as <-. rewrite firstn_all. eauto.
  - intros r x b reading. pose proof reading as (t & a & v & [old|[-> _]]%old_or_new & _).
    + rewrite old_reads in reading by exact old. rewrite old_source by exact old. apply written in reading.
      destruct (source_of G r (byte x)); [rewrite old_writes by lia|]; exact reading.
    + rewrite new_source. apply reads_fresh in reading.
      destruct (sources (byte x)); destruct reading as [value _]; [|easy].
      pose proof (write_within (ex_intro _ b value)). now rewrite old_writes.
  - intros j t m source answer u leaves exists_u invited. destruct (old_or_new leaves) as [old|(-> & -> & leaving)].
    + rewrite old_occurs in leaves by exact old.
      destruct (waits _ _ _ _ _ _ leaves exists_u invited) as [(i & value & waited)|(lenient & i & earlier & returns)].
      * left. exists i, value. now apply old_awaited_iff.
      * right. rewrite <- old_occurs in returns by lia. eauto.
    + destruct (proj1 (ready _ _ _ (eq_sym leaving)) u exists_u invited) as [waited|(lenient & i & returns)];
        [now left|right].
      pose proof (occurs_within returns). rewrite <- old_occurs in returns by assumption. eauto.
  - intros j t m source answer leaves. destruct (old_or_new leaves) as [old|(-> & -> & leaving)]; [|now apply ready].
    rewrite old_occurs in leaves by exact old. apply answered in leaves as (given & distinct & exactly & right_answer).
    exists given. split; [exact distinct|]. split; [|exact right_answer]. intros u value. rewrite exactly.
    split; intros [i waited]; exists i; now apply (old_awaited_iff j).
  - intros w [old [new|[_ cycle]]]; [lia|exact (irreflexive w cycle)].
  - intros u v w [u_old [new|[_ first]]] [v_old second]; [lia|]. split; [exact u_old|].
    destruct second as [->|[w_old second]]; eauto.
  - intros v w x first second other related.
    pose proof first as (? & ? & ? & ? & [v_old|[-> _]]%old_or_new & _);
      pose proof second as (? & ? & ? & ? & [w_old|[-> _]]%old_or_new & _); [|cbn; lia..].
    rewrite !old_co by assumption. rewrite old_is_write in first, second by assumption.
    rewrite old_strong in related by assumption.
    apply (total v w x first second other). destruct related as [[_ ordered]%hb_sink|strong]; auto.
  - intros i j x [i_old first]%hb_sink [j_old second]%eco_sink. apply (coherent i j x); auto.
  - intros w u x [w_old edge]%rf_sink writing back. pose proof (proj1 back) as u_old.
    rewrite old_is_write in writing by exact u_old. apply old_co in back; [|assumption..]. apply (follows w u x); auto.
  - intros u w x writing strong [u_old edge]%rb_sink back. pose proof (proj1 back) as w_old.
    rewrite old_is_write in writing by exact u_old. rewrite old_strong in strong by assumption.
    apply old_co in back; [|assumption..]. apply (atomic u w x); auto.
  - intros w r x y strong [w_old first]%rf_sink [r_old second]%rb_sink. rewrite old_strong in strong by assumption.
    apply (untorn w r x y); auto.
  - intros i [old cycle]%(closure_sink _ _ psc_sink). exact (sequential i (cycle old)).
Qed.
End Extension.

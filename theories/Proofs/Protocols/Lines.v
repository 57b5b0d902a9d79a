(** * The writes to a cell form a line
    Not trusted. If they are all updates, or all by one thread, coherence order is their order in the list. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Export Handover.
From Cuq Require Import Succession.
Import ListNotations.

(** The time from which a source's value is in the cell. *)
Definition since (source : option nat) : nat := match source with Some w => S w | None => 0 end.

Section Lines.
Context {run : clean_run} {lawful : lawful_run} {C : cells} (is_kept : kept C) (e : nat).

Definition writes_cell (w : nat) : Prop := puts C w /\ same_cell C w e.
Definition all_update : Prop := forall w, writes_cell w -> gets C w.
Definition one_writer : Prop := forall v w, writes_cell v -> writes_cell w -> who v = who w.

Lemma has_first_byte {i : nat} : operates C i -> (0 <= 0 < size_of (cell_type C))%Z.
Proof. intros [acting _]. pose proof (well_spaced C is_kept acting). lia. Qed.

Lemma source_writes {r w : nat} : same_cell C r e -> reads_from C r (Some w) -> writes_cell w /\ w < r.
Proof.
  intros near (_ & (earlier & putting & same & _) & _). pose proof (same_cell_trans same near).
  now repeat (split; auto).
Qed.

Lemma updates_in_line {v w : nat} :
  all_update -> writes_cell v -> writes_cell w -> v < w -> co G v w /\ observes k G v w.
Proof.
  intros updating first second earlier.
  assert (line : clos_trans nat (fun p r => writes_cell r /\ reads_from C r (Some p)) v w).
  { apply (in_line writes_cell (reads_from C)); try assumption.
    - intros r writing. now apply (whole_source C is_kept), updating.
    - intros r p [_ near]. now apply source_writes.
    - intros r s source [r_puts r_near] [s_puts s_near].
      exact (one_successor C is_kept r_puts s_puts (same_cell_trans r_near (same_cell_sym s_near))). }
  clear - line is_kept. induction line as [p r [[putting _] origin]|p q r _ [] _ []].
  - split; [|exact (reads_from_observes C is_kept origin)]. destruct origin as (getting & origin & _).
    pose proof origin as (earlier & p_puts & same & _). pose proof (has_first_byte (proj1 putting)) as sized.
    destruct (puts_ordered C is_kept p_puts putting same) as [|backward]; [lia|assumption|].
    now destruct (update_follows _ _ _ _ is_consistent _ _ _ (proj2 (reads_at_rf C is_kept getting sized origin))
                   (puts_writes C is_kept putting sized)).
  - split; [eapply (co_transitive _ _ _ _ is_consistent)|eapply t_trans]; eassumption.
Qed.

Hypothesis in_line : all_update \/ one_writer.

Lemma writes_in_order {v w : nat} : writes_cell v -> writes_cell w -> v < w -> co G v w.
Proof.
  intros first second earlier. destruct in_line as [updating|sole]; [now apply updates_in_line|].
  specialize (sole v w first second). destruct first as [v_puts v_near], second as [w_puts w_near].
  pose proof (same_cell_trans v_near (same_cell_sym w_near)) as same.
  destruct (puts_ordered C is_kept v_puts w_puts same) as [|backward]; [lia|assumption|].
  pose proof (has_first_byte (proj1 v_puts)) as sized.
  destruct (acts_in_order (proj1 (proj1 v_puts)) (proj1 (proj1 w_puts)) sole) as [|ordered]; [lia..|].
  destruct (coherence _ _ _ _ is_consistent _ _ (spot C w 0) ordered). apply t_step. right. left.
  split; [|split; [rewrite <- (same_spot C 0 same)|exact backward]]; now apply puts_writes.
Qed.

Lemma reads_before_later {r w : nat} {source : option nat} :
  same_cell C r e -> reads_from C r source -> writes_cell w -> since source <= w -> r <> w ->
  rb_at k G (spot C r 0) r w.
Proof.
  intros near origin writing later distinct. pose proof origin as (getting & taken & _).
  apply (reads_before C is_kept getting (has_first_byte (proj1 getting)) taken (proj1 writing)
           (same_cell_trans (proj2 writing) (same_cell_sym near)) distinct).
  destruct source as [v|]; [|exact I]. now apply (writes_in_order (proj1 (source_writes near origin))).
Qed.

Theorem update_reads_latest {r w : nat} {source : option nat} :
  writes_cell r -> reads_from C r source -> writes_cell w -> w < r -> w < since source.
Proof.
  intros updating origin writing earlier. apply Nat.nle_gt. intros later. pose proof updating as [putting near].
  apply (atomicity _ _ _ _ is_consistent r w _ (puts_writes C is_kept putting (has_first_byte (proj1 putting)))).
  - exact (operations_strong C is_kept (proj1 putting) (proj1 (proj1 writing))
             (same_cell_trans near (same_cell_sym (proj2 writing)))).
  - apply (reads_before_later near origin writing later). lia.
  - now apply writes_in_order.
Qed.

Theorem reads_in_order {q r : nat} {older newer : option nat} :
  same_cell C q e -> same_cell C r e -> reads_from C q older -> reads_from C r newer -> hb k L G q r ->
  since older <= since newer.
Proof.
  intros q_near r_near q_from r_from ordered. destruct older as [w|]; [|apply Nat.le_0_l]. apply Nat.nle_gt.
  intros stale. destruct (source_writes q_near q_from) as [writing earlier]. pose proof (hb_forward ordered).
  apply (coherence _ _ _ _ is_consistent _ _ (spot C r 0) ordered), (t_trans _ _ _ w); apply t_step.
  - right. right. apply (reads_before_later r_near r_from writing stale). lia.
  - left. rewrite (same_spot C 0 (same_cell_trans r_near (same_cell_sym q_near))).
    destruct q_from as (getting & taken & _).
    apply (reads_at_rf C is_kept getting (has_first_byte (proj1 getting)) taken).
Qed.
End Lines.

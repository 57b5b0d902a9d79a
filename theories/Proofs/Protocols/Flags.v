(** * Flags
    Not trusted. A raised value is not the start value, so the sender wrote it, and released. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Handover.
Import ListNotations.

Section Flags.
Context {run : clean_run} {lawful : lawful_run} {raised : term} {sender : list term} {barriers j : nat} {u : thread}
  {l : label}.
Hypotheses (its_rule : rule P = Flag raised sender barriers) (j_early : j <= limit) (happens : occurs G j u l) (stage :
    notes u j Stage = 2%Z).
Local Notation C := (cells_of P).

Lemma flag_legal {e : nat} :
  acts e -> ~ true_at e (applied raised [start_of C]) /\
            (true_at e (raises k P raised) -> true_at e (is_thread k C sender zero (sensed Offset)) /\
              true_at e (released_after barriers)).
Proof. intros (_ & _ & _ & ruled)%acts_legal. unfold keeps_rule in ruled. now rewrite its_rule in ruled. Qed.

Lemma raised_by {r : nat} :
  gets C r -> true_at r (applied raised [sensed Got]) ->
  exists w, puts C w /\ w < r /\ same_cell C w r /\ observes k G w r /\ true_at w (raises k P raised).
Proof.
  induction r as [r IH] using lt_wf_ind. intros getting is_raised%means_applied. cbn [map] in is_raised.
  destruct (whole_source C cells_kept getting) as [[v|] origin]; pose proof origin as (_ & source & value);
    rewrite value in is_raised.
  2: { destruct (proj1 (flag_legal (proj1 (proj1 getting)))). apply means_applied. cbn [map]. now rewrite eval_start. }
  destruct source as (sooner & putting & same & _). apply (reads_from_observes C cells_kept) in origin.
  destruct (means_or_not (L := L) (seen v) (And (sensed Loads) (applied raised [sensed Got])))
    as [[loading already]|first].
  - destruct (IH v sooner (conj (proj1 putting) loading) already) as (w & w_puts & earlier & near & observed & raising).
    exists w.
    pose proof (same_cell_trans near same). pose proof (Relation_Operators.t_trans _ _ _ _ _ observed origin).
    now do 4 (split; [assumption || lia|]).
  - exists v. do 4 (split; [assumption|]). split; [split; apply putting|]. split; [now apply means_applied|exact first].
Qed.

Lemma flag_source :
  exists w, puts C w /\ w < j /\ true_at w (raises k P raised) /\ is_named C sender 0 w /\
    true_at w (released_after barriers) /\
            notes u j Taken = shown w Offset /\ (in_shared k C = true -> same_block (who w) u = true) /\
            forall e, sent e w -> hb k L G e j.
Proof.
  destruct (stage_acquired u j_early stage) as (r & f & holding & cell & earlier & acquiring & _).
  pose proof (acquired_before holding acquiring earlier happens) as onward.
  destruct holding as (before & r_acts & by_u & taking & _).
  pose proof (takes_gets r_acts taking) as getting. destruct taking as (_ & _ & is_raised).
  rewrite its_rule in is_raised.
  destruct (raised_by getting is_raised) as (w & putting & sooner & same & observed & raising).
  pose proof putting as [operating _].
  destruct (proj2 (flag_legal (proj1 operating)) raising) as [named%means_is_thread releasing]. exists w.
  do 5 (split; [assumption || lia|]). split; [now rewrite (proj1 same)|]. split; [rewrite <- by_u; apply same|].
  intros e sending.
  exact (leads_hb (received sending operating (proj1 getting) same (or_intror observed) acquiring) onward).
Qed.

Theorem flag_orders {i : nat} {t : thread} {a : access} :
  i <= limit -> contributes sender 0 (notes u j Taken) (notes t i Marked <= notes u j Taken)%Z barriers i t a u ->
  hb k L G i j.
Proof.
  destruct flag_source as (w & [operating _] & _ & raising & named & releasing & -> & near & onward).
  intros i_early contributing.
  apply onward, (contribution_sent contributing operating named releasing near). intros not_yet <- before.
  pose proof (mark_means (i := i) (proj1 operating)) as marked. unfold marks, mark in marked.
  rewrite its_rule in marked.
  specialize (marked raising before i_early). spell in marked. lia.
Qed.

(** The same in the words of the model, for the proof that shared memory is initialised. *)
Theorem flag_sender :
  in_shared k C = true ->
  exists w t a, occurs G w t (Accesses a) /\ w < j /\ same_block u t = true /\ target a = cells_in C /\
    offset a = notes u j Taken /\
                stored a <> None /\ (opening C <= barriers_left t w)%Z /\
                forall e b, occurs G e t (Accesses b) -> e < w -> existsb (Z.eqb (target b)) (guards P) = true ->
                  target b <> cells_in C ->
                            hb k L G e j.
Proof.
  intros shared. destruct flag_source as (w & [operating storing] & earlier & _ & _ & releasing & -> & near & onward).
  destruct (operation_access C cells_kept operating) as (a & full & its_target & its_offset & _),
    (in_full_stores full storing) as [v value].
  exists w, (who w), a. split; [apply full|]. do 5 (split; [auto using same_block_sym; congruence|]). split.
  - destruct operating as (_ & _ & [_ open]%means_opened & _). now apply open.
  - intros e b at_e before guarding elsewhere.
    destruct (release_of (proj1 operating) releasing) as (f & its_release & _ & sealed).
    assert (exposing : exposed e (who w) b).
    { split; [exact at_e|]. split; [|now intros [[_ same] _]].
      change (Z.b2z (existsb (Z.eqb (target b)) (guards P)) <> 0%Z). now rewrite guarding. }
    destruct (exposed_unseals exposing operating (Nat.lt_le_incl _ _ before)) as (_ & acting & its_thread & unsealing).
    apply onward. exists f. auto.
Qed.
End Flags.

(** * Releases and acquires
    Not trusted. What the notes [Stage], [Taken], [Sealed] and [Marked] say of a thread's past. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Export Operations.
Import ListNotations.

Section Handover.
Context {run : clean_run} {lawful : lawful_run}.
Local Notation C := (cells_of P).

Lemma cells_kept : kept C.
Proof. split; [unfold involves; now rewrite Z.eqb_refl|]. intros i acting. apply (acts_legal acting). Qed.

(** [f] is the write [w] itself or an earlier fence; and the read [r] itself or a later fence. *)
Definition released (f w : nat) : Prop :=
  acts f /\ who f = who w /\ true_at f (sensed Releases) /\ (f = w \/ ~ true_at f (sensed Accessing) /\ f < w).
Definition acquired (r f : nat) : Prop :=
  acts f /\ who f = who r /\ true_at f (sensed Acquires) /\ (r = f \/ ~ true_at f (sensed Accessing) /\ r < f).

Definition sent (e w : nat) : Prop := exists f, released f w /\ leads e f.

Lemma received_in {D : cells} {e w r f : nat} :
  kept D ->
  sent e w -> operates D w -> operates D r -> same_cell D w r -> w = r \/ observes k G w r -> acquired r f -> leads e f.
Proof.
  intros is_kept (g & (g_acts & sender & releasing & before) & first) w_operates r_operates same chain
    (f_acts & receiver & acquiring & after).
  apply (leads_trans first). destruct chain as [<-|observed]; [apply acts_in_order; (assumption || congruence || lia)|].
  apply (signals_mode g_acts) in releasing. apply (signals_mode f_acts) in acquiring.
  assert (in_order : forall i j, acts i -> acts j -> who i = who j -> i < j -> po G i j).
  { intros i j (_ & at_i & _) (_ & at_j & _) one_thread earlier. rewrite one_thread in at_i. split; eauto. }
  right. apply t_step. right. left. split; [now apply wide_ordered|]. split; [now apply wide_ordered|]. split.
  - apply (wide_inclusive releasing acquiring). rewrite sender, receiver.
    exact (cell_near D is_kept w_operates r_operates same).
  - destruct w_operates as [w_acts _], r_operates as [r_acts _]. exists w, r. split; [|split; [exact observed|]].
    + destruct before as [|[]];
        [auto|right; split; [apply acts_as_fence|apply in_order]; (assumption || congruence || lia)].
    + destruct after as [|[]];
        [auto|right; split; [apply acts_as_fence|apply in_order]; (assumption || congruence || lia)].
Qed.

Lemma received {e w r f : nat} :
  sent e w -> operates C w -> operates C r -> same_cell C w r -> w = r \/ observes k G w r -> acquired r f -> leads e f.
Proof. exact (received_in cells_kept). Qed.

Lemma unlock_legal {i : nat} :
  acts i -> true_at i (unlocks k P) -> true_at i (And (has_acquired (sensed Offset)) (released_after (held_until P))).
Proof.
  intros (_ & _ & allowed & _)%acts_legal unlocking. pose proof (proj2 unlocking) as frees.
  destruct (rule P); exact (allowed unlocking) || now destruct frees.
Qed.

Lemma takes_gets {r : nat} : acts r -> true_at r (takes k P) -> gets C r.
Proof. intros acting (operating & loading & _). now split. Qed.

(** Before event [i], the last cell that [t] took was at [r], and it has not given it up. *)
Definition holds_since (t : thread) (i r : nat) : Prop :=
  r < i /\ acts r /\ who r = t /\ true_at r (takes k P) /\
  forall e, r < e < i -> acts e -> who e = t -> ~ true_at e (takes k P) /\ ~ true_at e (unlocks k P).

Lemma stage_means (t : thread) {i : nat} :
  i <= limit -> notes t i Stage <> 0%Z ->
  exists r, holds_since t i r /\ notes t i Taken = shown r Offset /\
            (notes t i Stage = 2%Z -> exists f, f < i /\ acquired r f /\ true_at f (unseals k P)).
Proof.
  induction i as [|i IH]; intros early; [now intros []|]. specialize (IH ltac:(lia)).
  assert (carried : (acts i -> who i = t -> ~ true_at i (takes k P) /\ ~ true_at i (unlocks k P)) ->
                    forall r, holds_since t i r -> holds_since t (S i) r).
  { intros quiet r (earlier & acting & its_thread & taking & since). split; [lia|]. do 3 (split; [assumption|]).
    intros e between. destruct (Nat.eq_dec e i) as [->|]; [exact quiet|apply since; lia]. }
  destruct (note_cases t early) as [(acting & <- & next)|[idle next]]; rewrite !next.
  2: { intros (r & holding & cell & acquiring)%IH. exists r. split; [apply carried; tauto|]. split; [exact cell|].
       intros (f & earlier & rest)%acquiring. eauto. }
  cbn [next_note]. branch taking not_taking.
  - intros _. exists i. split; [split; [lia|]; do 3 (split; [easy|]); lia|]. split; [reflexivity|].
    branch acquiring relaxed; [intros _|discriminate]. exists i. split; [lia|]. split; [unfold acquired; auto|].
    apply means_Or. right. apply means_Or. now left.
  - branch unlocking locked; [easy|]. branch completing unchanged; rewrite !eval_noted.
    + intros _. pose proof completing as [[fencing acquiring] stage]. change (notes (who i) i Stage = 1%Z) in stage.
      destruct IH as (r & holding & cell & _); [lia|]. exists r. split; [auto|]. split; [exact cell|]. intros _.
      destruct holding as (earlier & _ & its_thread & _). exists i. split; [lia|]. split; [unfold acquired; auto 7|].
      apply means_Or. right. apply means_Or. now right.
    + intros (r & holding & cell & acquiring)%IH. exists r. split; [auto|]. split; [exact cell|].
      intros (f & earlier & rest)%acquiring. eauto.
Qed.

Lemma stage_acquired (t : thread) {i : nat} :
  i <= limit -> notes t i Stage = 2%Z ->
  exists r f, holds_since t i r /\ notes t i Taken = shown r Offset /\ f < i /\ acquired r f /\ true_at f (unseals k P).
Proof.
  intros early stage. destruct (stage_means t early) as (r & holding & cell & acquiring); [lia|].
  destruct (acquiring stage) as [f ?]. eauto.
Qed.

Lemma acquired_before {t : thread} {j r f : nat} {l : label} :
  holds_since t j r -> acquired r f -> f < j -> occurs G j t l -> hb k L G f j.
Proof. intros (_ & _ & <- & _) (acting & <- & _) earlier happens. exact (acts_before acting happens earlier). Qed.

Lemma seal_means (t : thread) {i : nat} :
  i <= limit -> notes t i Sealed <> 0%Z ->
  exists f, f < i /\ acts f /\ who f = t /\ true_at f (fence_that Releases) /\
    notes t i Sealed = (barriers_left t f + 1)%Z /\
            forall e, f < e < i -> acts e -> who e = t -> ~ true_at e (unseals k P).
Proof.
  induction i as [|i IH]; intros early; [now intros []|]. specialize (IH ltac:(lia)).
  destruct (note_cases t early) as [(acting & <- & next)|[idle next]]; rewrite next; cbn [next_note];
    [branch fencing other; [|branch unsealing quiet; [easy|rewrite eval_noted]]|].
  1: { intros _. exists i. do 5 (split; [easy || lia|]). lia. }
  all: intros (f & earlier & f_acts & its_thread & fencing & round & since)%IH; exists f; (split; [lia|]);
    do 4 (split; [assumption|]);
    intros e between; (destruct (Nat.eq_dec e i) as [->|]; [tauto|apply since; lia]).
Qed.

Lemma release_of {w barriers : nat} :
  acts w -> true_at w (released_after barriers) ->
  exists f, released f w /\ (Z.of_nat barriers <= barriers_left (who f) f)%Z /\
            forall e, e < w -> acts e -> who e = who w -> true_at e (unseals k P) -> leads e f.
Proof.
  intros acting [[releasing late]|[_ sealed]]%means_If.
  - exists w. split; [unfold released; auto|]. split; [exact late|]. intros e earlier e_acts same _.
    apply acts_in_order; auto. lia.
  - change (Z.of_nat barriers < notes (who w) w Sealed)%Z in sealed. pose proof (acts_early acting).
    destruct (seal_means (who w) (i := w)) as (f & earlier & f_acts & same & [fencing releasing] & round & since);
      [lia..|].
    exists f. split; [unfold released; auto 7|]. split; [rewrite same; lia|].
    intros e before e_acts its_thread unsealing.
    apply acts_in_order; [assumption..|congruence|]. apply Nat.nlt_ge. intros later. now apply (since e).
Qed.

Lemma mark_means {e i : nat} :
  acts e -> true_at e (marks k P) -> e < i -> i <= limit -> (eval L (seen e) (mark P) <= notes (who e) i Marked)%Z.
Proof.
  intros e_acts marking. induction i as [|i IH]; intros earlier early; [lia|].
  destruct (note_cases (who e) early) as [(acting & same & next)|[idle next]]; rewrite next; cbn [next_note].
  - destruct (Nat.eq_dec e i) as [<-|]; [|specialize (IH ltac:(lia) ltac:(lia)); rewrite <- same in IH];
      (branch marked unmarked; [branch higher lower; [spell in higher|spell in lower]|]); rewrite ?eval_noted in *;
        tauto || lia.
  - destruct (Nat.eq_dec e i) as [<-|]; [tauto|apply IH; lia].
Qed.

(** ** The accesses that a release hands over *)

Definition exposed (i : nat) (t : thread) (a : access) : Prop :=
  occurs G i t (Accesses a) /\ means L (glimpsed i t a) (guarded P).

Lemma exposed_unseals {i w : nat} {t : thread} {a : access} :
  exposed i t a -> operates C w -> i <= w -> i < w /\ acts i /\ who i = t /\ true_at i (unseals k P).
Proof.
  intros [happens guarding] (w_acts & placed & _) early. pose proof (acts_early w_acts).
  destruct (who_what happens) as [its_thread its_label].
  assert (guards_it : true_at i (guarded P)) by (unfold seen; rewrite its_thread, its_label; exact guarding).
  split; [destruct (Nat.eq_dec i w) as [->|]; [now destruct guards_it|lia]|].
  split; [apply (occurs_acts happens); [lia|reflexivity]|]. split; [exact its_thread|]. apply means_Or. now left.
Qed.

(** [handed_over], of numbers. [u] is any thread that uses the cell. *)
Definition contributes (thread_terms : list term) (key cell : Z) (not_yet : Prop) (barriers : nat)
                       (i : nat) (t : thread) (a : access) (u : thread) : Prop :=
  exposed i t a /\ (if in_shared k C then same_block t u = true else in_named_block thread_terms key cell t) /\
  (in_place thread_terms key cell t /\ not_yet \/ early_exit c = false /\ (barriers_left t i < Z.of_nat barriers)%Z).

Lemma contribution_sent {thread_terms : list term} {key : Z} {not_yet : Prop} {barriers i w : nat} {t u : thread}
    {a : access} :
  contributes thread_terms key (shown w Offset) not_yet barriers i t a u -> operates C w ->
  is_named C thread_terms key w ->
  true_at w (released_after barriers) -> (in_shared k C = true -> same_block (who w) u = true) ->
  (not_yet -> who w = t -> ~ w < i) -> sent i w.
Proof.
  intros (exposing & near & reason) operating named releasing close in_time.
  destruct (release_of (proj1 operating) releasing) as (f & its_release & late & sealed). exists f.
  split; [exact its_release|].
  destruct (named_block (t := t) named) as [together itself];
    [destruct in_shared; eauto using same_block_trans, same_block_sym|].
  destruct reason as [[placed%itself fresh]|[strict behind]].
  - specialize (in_time fresh (eq_sym placed)).
    destruct (exposed_unseals exposing operating) as (earlier & acting & its_thread & unsealing); [lia|].
    apply sealed; congruence || assumption.
  - destruct its_release as (f_acts & same & _). right.
    apply (earlier_round strict (proj1 exposing) f_acts); [congruence|lia].
Qed.

Lemma contributes_nearby {thread_terms : list term} {key cell : Z} {not_yet : Prop} {barriers i : nat} {t u v : thread}
    {a : access} :
  same_block v u = true -> contributes thread_terms key cell not_yet barriers i t a u ->
  contributes thread_terms key cell not_yet barriers i t a v.
Proof.
  intros together (exposing & near & reason). split; [exact exposing|]. split; [|exact reason].
  destruct in_shared; eauto using same_block_trans, same_block_sym.
Qed.
End Handover.

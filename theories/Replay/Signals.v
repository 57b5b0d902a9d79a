(** * Release and acquire in a replay
    Not trusted. Each write keeps the releases that it carries, and each thread its release fences
    and the releases that it has received, so that an acquire finds what it synchronises with. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators Operators_Properties.
From Cuq Require Import Consistency Tables Interleaving Clocks.
Import ListNotations.

Definition in_scope (t : thread) (l : label) (nt : note) : bool :=
  match synchronisation l, synchronisation (action nt) with
  | Atomic _ own, Atomic _ other => reaches other (author nt) t &&& reaches own t (author nt)
  | _, _ => false
  end.

Definition strong (t : thread) (l : label) (nt : note) : bool :=
  in_scope t l nt &&&
  match action nt, l with Accesses a, Accesses b => (offset a =? offset b)%Z &&&
    (size a =? size b)%Z | _, _ => false end.

Definition has_order (test : ordering -> bool) (l : label) : bool :=
  match synchronisation l with Atomic o _ => test o | Plain => false end.

Definition fences (l : label) : bool := match l with Fences _ _ => true | _ => false end.

Record signals : Type := Signals { fenced : list note; pending : list note }.

Definition no_signals : signals := Signals [] [].

Definition acquired (t : thread) (l : label) (received : list note) (own : signals) : list note :=
  if has_order is_acquire l then filter (in_scope t l) (received ++ if fences l then pending own else []) else [].

Definition released (nt : note) : list note := if has_order is_release (action nt) then [nt] else [].

Definition carried (nt : note) (received : list note) (own : signals) : list note :=
  released nt ++ fenced own ++ received.

Definition keep_signals (nt : note) (received : list note) (own : signals) : signals :=
  Signals ((if fences (action nt) then released nt else []) ++ fenced own) (received ++ pending own).

Section Signals.
Variables (k : kernel) (L : launch) (G : execution).

Definition link (w r : nat) : Prop := morally_strong G w r /\ exists x, rf_at k G x w r.
Definition heads (i w : nat) : Prop := ordered_as G is_release i /\ (i = w \/ is_fence G i /\ po G i w).
Definition receives (r i : nat) : Prop := exists w, heads i w /\ observes k G w r.
Definition carries (w i : nat) : Prop := heads i w \/ receives w i.

Lemma receives_iff (r i : nat) : receives r i <-> exists w, link w r /\ carries w i.
Proof.
  split.
  - intros (w & head & chain%clos_trans_tn1). destruct chain as [r last|v r last chain%clos_tn1_trans].
    + exists w. split; [exact last|now left].
    + exists v. split; [exact last|right; now exists w].
  - intros (v & last & [head|(w & head & chain)]).
    + exists v. split; [exact head|now apply t_step].
    + exists w. split; [exact head|]. now apply (t_trans _ _ _ _ _ chain), t_step.
Qed.

Definition are_signals (t : thread) (n : nat) (own : signals) : Prop :=
  lists k L G (fenced own) (fun i => i < n /\ acts G i t /\ is_fence G i /\ ordered_as G is_release i) /\
  lists k L G (pending own) (fun i => exists r, r < n /\ acts G r t /\ receives r i).

Lemma are_signals_start (t : thread) : are_signals t 0 no_signals.
Proof. split; apply lists_nil; [lia|]. intros i (r & impossible & _). lia. Qed.

Section Event.
Variables (n : nat) (t : thread) (l : label).
Hypothesis here : occurs G n t l.

Let acts_here : acts G n t := ex_intro _ l here.

Lemma in_scope_iff (nt : note) : genuine k L G nt -> in_scope t l nt = true <-> inclusive G (index nt) n.
Proof.
  intros [there _]. unfold in_scope. split.
  - destruct (synchronisation l) as [|p r] eqn:own; [easy|].
    destruct (synchronisation (action nt)) as [|o s] eqn:other; [easy|].
    intros reach%both_true. now exists (author nt), (action nt), o, s, t, l, p, r.
  - intros (u & m & o & s & v & q & p & r & first & other & second & own & reach).
    destruct (occurs_unique first there) as [-> ->], (occurs_unique second here) as [-> ->].
    rewrite own, other. now apply both_true.
Qed.

Lemma strong_iff (nt : note) : genuine k L G nt -> strong t l nt = true <-> morally_strong G (index nt) n.
Proof.
  intros real. unfold strong, morally_strong. rewrite both_true, (in_scope_iff _ real). apply and_iff_compat_l.
  destruct real as [there _]. split.
  - destruct (action nt) as [|a| | | | |]; try easy. destruct l as [|b| | | | |]; try easy.
    rewrite both_true, !Z.eqb_eq. now exists (author nt), a, t, b.
  - intros (u & a & v & b & first & second & same).
    destruct (occurs_unique there first) as [_ ->], (occurs_unique here second) as [_ ->].
    now rewrite both_true, !Z.eqb_eq.
Qed.

Lemma has_order_iff (test : ordering -> bool) : has_order test l = true <-> ordered_as G test n.
Proof.
  unfold has_order. split.
  - destruct (synchronisation l) as [|o s] eqn:own; [easy|]. now exists t, l, o, s.
  - intros (u & m & o & s & again & own & passes). destruct (occurs_unique again here) as [-> ->]. now rewrite own.
Qed.

Lemma fences_iff : fences l = true <-> is_fence G n.
Proof.
  split; [destruct l as [| |o s| | | |]; try easy; now exists t, o, s|].
  intros (u & o & s & again). now destruct (occurs_unique here again) as [_ ->].
Qed.

Lemma acquired_lists (received : list note) (own : signals) :
  lists k L G received (receives n) -> are_signals t n own ->
  lists k L G (acquired t l received own) (fun i => sw k G i n).
Proof.
  intros now_received [_ earlier]. unfold acquired.
  apply (lists_iff (lists_if _ (lists_filter _ (fun i => inclusive G i n)
                                 (lists_app now_received (lists_if _ earlier)) in_scope_iff))).
  intros i. cbn beta. rewrite has_order_iff, fences_iff. split.
  - intros (acquire & [(w & [release head] & chain)|(fence & r & before & at_r & w & [release head] & chain)] & scoped);
      repeat (split; [assumption|]); [exists w, n; auto|exists w, r].
    rewrite (po_iff _ r n _ acts_here). auto 6.
  - intros (release & acquire & scoped & w & r & head & chain & last).
    assert (got : receives r i) by now exists w.
    destruct last as [->|[fence [before at_r]%(po_iff _ _ _ _ acts_here)]]; eauto 8.
Qed.

Lemma are_signals_other (u : thread) (own : signals) : t <> u -> are_signals u n own -> are_signals u (S n) own.
Proof.
  assert (earlier : forall i, t <> u -> i < S n -> acts G i u -> i < n).
  { intros i other below at_i.
    destruct (Nat.eq_dec i n) as [->|]; [destruct (other (acts_unique acts_here at_i))|lia]. }
  intros other [first second]. split; [apply (lists_iff first)|apply (lists_iff second)]; intros i.
  - split; intros (below & at_i & rest); auto.
  - split; intros (r & below & at_r & rest); exists r; auto.
Qed.
End Event.

Lemma released_lists (nt : note) :
  genuine k L G nt -> lists k L G (released nt) (fun i => i = index nt /\ ordered_as G is_release i).
Proof.
  intros real. apply (lists_iff (lists_if _ (lists_one real))). intros i.
  rewrite (has_order_iff _ _ _ (proj1 real)). split; [now intros [release ->]|now intros [-> release]].
Qed.

Lemma carried_lists (nt : note) (received : list note) (own : signals) :
  genuine k L G nt -> lists k L G received (receives (index nt)) -> are_signals (author nt) (index nt) own ->
  lists k L G (carried nt received own) (carries (index nt)).
Proof.
  intros real now_received [earlier _].
  apply (lists_iff (lists_app (released_lists _ real) (lists_app earlier now_received))).
  intros i. unfold carries, heads. rewrite (po_iff _ _ _ _ (genuine_acts _ _ _ real)). tauto.
Qed.

Lemma are_signals_own (nt : note) (received : list note) (own : signals) :
  genuine k L G nt -> lists k L G received (receives (index nt)) -> are_signals (author nt) (index nt) own ->
  are_signals (author nt) (S (index nt)) (keep_signals nt received own).
Proof.
  intros real now_received [first second]. pose proof (genuine_acts _ _ _ real) as here. split.
  - apply (lists_iff (lists_app (lists_if _ (released_lists _ real)) first)). intros i.
    rewrite (fences_iff _ _ _ (proj1 real)), Nat.lt_succ_r, Nat.lt_eq_cases.
    split; [intros [(fence & -> & release)|old]|intros [[before| ->] rest]]; tauto.
  - apply (lists_iff (lists_app now_received second)). intros i. split.
    + intros [got|(r & before & rest)]; eauto.
    + intros (r & [before| ->]%Nat.lt_succ_r%Nat.lt_eq_cases & at_r & got); eauto.
Qed.
End Signals.

(** * Facts about fair runs
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Termination.
From Cuq Require Import Lists Threads.
Import ListNotations.

Definition idle_from (R : run) (t : thread) (n : nat) : Prop := forall i l, n <= i -> ~ happens R i t l.

(** [t] takes infinitely many steps. *)
Definition busy (R : run) (t : thread) : Prop := forall n, ~ idle_from R t n.

Definition state_in (k : kernel) (c : contract) (L : launch) (R : run) (t : thread) (n : nat) : state :=
  state_after k c L t (events (until R n)).

(** Where a thread jumps with its next step, if that is a jump. *)
Definition next_block (L : launch) (t : thread) (s : state) : option nat :=
  match instructions (code s), ending (code s) with
  | [], Goto b => Some b
  | [], Branch condition yes no => Some (if truthy (value_in L t (values s) condition) then yes else no)
  | _, _ => None
  end.

(** From time [n] on, [t] jumps only to these blocks. *)
Definition stays (k : kernel) (c : contract) (L : launch) (R : run) (t : thread) (blocks : list nat) (n : nat) : Prop :=
  forall m b, n <= m -> next_block L t (state_in k c L R t m) = Some b -> In b blocks.

Lemma until_succ (R : run) (n : nat) :
  events (until R (S n)) = events (until R n) ++ match event_at R n with Some e => [e] | None => [] end.
Proof. unfold until. cbn [events]. rewrite seq_S, flat_map_app. cbn [flat_map Nat.add]. now rewrite app_nil_r. Qed.

Lemma happens_or_not (R : run) (i : nat) (t : thread) :
  (exists reply l, event_at R i = Some (Event t reply l)) \/
  (forall l, ~ happens R i t l) /\ history t (events (until R (S i))) = history t (events (until R i)).
Proof.
  unfold happens, history. rewrite until_succ, filter_app.
  destruct (event_at R i) as [[u reply l]|]; cbn [filter actor]; [destruct (same_thread_spec u t) as [->|other]|];
    [eauto|right; split; [intros m [r same]; congruence|apply app_nil_r]..].
Qed.

(** A busy thread has a next step, and nothing of it changes until then. *)
Lemma next_step {R : run} {t : thread} (n : nat) : busy R t ->
  ~ ~ exists j reply l, n <= j /\ event_at R j = Some (Event t reply l) /\
        forall m, n <= m <= j -> history t (events (until R m)) = history t (events (until R n)).
Proof.
  intros active none.
  assert (same : forall j m, n <= m <= n + j -> history t (events (until R m)) = history t (events (until R n))).
  { induction j as [|j IH]; intros m within; [now replace m with n by lia|].
    destruct (Nat.eq_dec m (S (n + j))) as [->|earlier]; [|apply IH; lia].
    destruct (happens_or_not R (n + j) t) as [(reply & l & found)|[_ ->]]; [|apply IH; lia].
    destruct none. exists (n + j), reply, l. auto with arith. }
  apply (active n). intros i l later [reply found]. apply none. exists i, reply, l. repeat split; try assumption.
  intros m within. apply (same i). lia.
Qed.

Section Times.
Context {k : kernel} {c : contract} {policy : scheduling} {L : launch} {R : run}.
Hypothesis is_fair : fair k c policy L R.

Lemma until_length {n : nat} {e : event} : event_at R n = Some e -> length (events (until R n)) = n.
Proof.
  revert e. induction n as [|n IH]; intros e found; [reflexivity|]. rewrite until_succ, app_length.
  destruct (event_at R n) as [before|] eqn:earlier; [rewrite (IH _ eq_refl); apply Nat.add_1_r|].
  now rewrite (no_gaps _ _ _ _ _ is_fair n (S n)) in found by auto.
Qed.

Lemma until_nth (n i : nat) (e : event) : nth_error (events (until R n)) i = Some e <-> i < n /\ event_at R i = Some e.
Proof.
  induction n as [|n IH]; [now destruct i|]. rewrite until_succ. destruct (event_at R n) as [last|] eqn:found.
  - pose proof (until_length found) as count. destruct (lt_eq_lt_dec i n) as [[earlier| ->]|later].
    + rewrite nth_error_app1, IH by lia. intuition lia.
    + rewrite nth_error_app2, count, Nat.sub_diag, found by lia. intuition lia.
    + rewrite (proj2 (nth_error_None _ _)) by (rewrite app_length; cbn [length]; lia). split; [easy|lia].
  - rewrite app_nil_r, IH. destruct (Nat.eq_dec i n) as [->|other]; [rewrite found; easy|intuition lia].
Qed.

Lemma until_occurs (n i : nat) (t : thread) (l : label) : occurs (until R n) i t l <-> i < n /\ happens R i t l.
Proof.
  split; [intros [reply [early found]%until_nth]|intros [early [reply found]]; exists reply; now apply until_nth].
  split; [exact early|now exists reply].
Qed.

Lemma until_last {n : nat} {e : event} :
  event_at R n = Some e ->
  firstn n (events (until R (S n))) = events (until R n) /\
  firstn (S n) (events (until R (S n))) = events (until R (S n)).
Proof.
  intros found. pose proof (until_length found) as count. rewrite until_succ, found. split.
  - rewrite firstn_app, count, Nat.sub_diag, firstn_all2 by lia. apply app_nil_r.
  - apply firstn_all2. rewrite app_length. cbn [length]. lia.
Qed.

Lemma run_steps {i : nat} {t : thread} {reply : Z} {l : label} : event_at R i = Some (Event t reply l) ->
  step k c L t (state_in k c L R t i) reply = Some (l, state_in k c L R t (S i)).
Proof.
  intros found. destruct (follows_program _ _ _ _ (always_consistent _ _ _ _ _ is_fair (S i)) i (Event t reply l))
    as (_ & next & steps); [apply until_nth; auto|].
  rewrite (proj1 (until_last found)) in steps. cbn [actor reply_of label_of] in steps.
  unfold state_in at 2, state_after, history. rewrite until_succ, found, filter_app, fold_left_app. cbn [filter actor].
  destruct (same_thread_spec t t); [|easy]. cbn [fold_left]. unfold advance at 1. cbn [actor reply_of].
  unfold state_in, state_after, history in *. now rewrite steps.
Qed.
End Times.

(** ** A launch has finitely many threads *)

Definition below (limit : Z) : list Z := map Z.of_nat (seq 0 (Z.to_nat limit)).

Lemma in_below (n limit : Z) : (0 <= n < limit)%Z -> In n (below limit).
Proof. intros within. apply in_map_iff. exists (Z.to_nat n). rewrite in_seq. lia. Qed.

Lemma threads_listed (L : launch) : exists all, forall t, launched L t -> In t all.
Proof.
  pose (box x y z := list_prod (list_prod (below (input L x)) (below (input L y))) (below (input L z))).
  exists (map (fun '(x, y, z, (a, b, c)) => Thread x y z a b c) (list_prod (box 1 2 3) (box 4 5 6)))%positive.
  intros [x y z a b c] exists_t. apply in_map_iff. exists (x, y, z, (a, b, c)). split; [reflexivity|].
  repeat apply in_prod; apply in_below, exists_t.
Qed.

(** What each thread reaches in the end, and then keeps, all have at one time. *)
Lemma all_eventually (L : launch) (P : thread -> nat -> Prop) :
  (forall t n m, n <= m -> P t n -> P t m) -> (forall t, launched L t -> ~ ~ exists n, P t n) ->
  ~ ~ exists n, forall t, launched L t -> P t n.
Proof.
  intros kept each. destruct (threads_listed L) as [all listed].
  enough (for_all : ~ ~ exists n, forall t, In t all -> launched L t -> P t n) by firstorder.
  clear listed. induction all as [|u others IH]; intros none; [apply none; now exists 0|].
  apply IH. intros [n for_others].
  assert (absent : ~ launched L u).
  { intros exists_u. apply (each u exists_u). intros [m for_u]. apply none. exists (n + m).
    intros t [<-|other] exists_t; [apply (kept _ m)|apply (kept _ n)]; auto with arith. }
  apply none. exists n. intros t [<-|other] exists_t; [easy|auto].
Qed.

(** * The blocks that a thread of a fair run passes through
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Runs Threads.
Import ListNotations.

Class fair_run : Type := {
  k : kernel; c : contract; policy : scheduling; L : launch; R : run;
  is_allowed : allowed c L; is_fair : fair k c policy L R; is_faultless : faultless k c L R }.

(** A proof of [False] may split on any proposition. *)
Lemma by_cases (P : Prop) : (P -> False) -> (~ P -> False) -> False.
Proof. tauto. Qed.

Section Timeline.
Context {endless : fair_run}.

Definition state_of : thread -> nat -> state := state_in k c L R.

Lemma occurs_until (n i : nat) (t : thread) (l : label) : occurs (until R n) i t l <-> i < n /\ happens R i t l.
Proof. apply (until_occurs is_fair). Qed.

Lemma happens_launched {i : nat} {t : thread} {l : label} : happens R i t l -> launched L t.
Proof. intros happening. apply (starts_first _ _ _ _ _ is_fair _ _ _ happening). Qed.

Lemma never_faults {i : nat} {t : thread} {p : property} : ~ happens R i t (Faults p).
Proof. intros faults. apply (is_faultless (S i) p i). left. exists t. apply occurs_until. auto. Qed.

Definition actor_at (i : nat) : thread := match event_at R i with Some e => actor e | None => Thread 0 0 0 0 0 0 end.

Definition by_thread (t : thread) (test : nat -> bool) (i : nat) : bool := same_thread (actor_at i) t && test i.

Lemma by_thread_iff (t : thread) (test : nat -> bool) (i : nat) :
  by_thread t test i = true <-> actor_at i = t /\ test i = true.
Proof. unfold by_thread. now rewrite andb_true_iff, <- (reflect_iff _ _ (same_thread_spec _ _)). Qed.

Variable t : thread.

Definition jump_at (i : nat) : option nat :=
  match event_at R i with
  | Some e => if same_thread (actor e) t then next_block L t (state_of t i) else None
  | None => None
  end.

Lemma state_next (i : nat) :
  (exists reply l, happens R i t l /\ step k c L t (state_of t i) reply = Some (l, state_of t (S i)) /\
                   jump_at i = next_block L t (state_of t i)) \/
  (forall l, ~ happens R i t l) /\ state_of t (S i) = state_of t i /\ jump_at i = None.
Proof.
  unfold jump_at. destruct (happens_or_not R i t) as [(reply & l & found)|[idle same]]; [left|right].
  - exists reply, l. split; [now exists reply|]. split; [exact (run_steps is_fair found)|]. rewrite found. cbn [actor].
    now destruct (same_thread_spec t t).
  - split; [exact idle|]. split; [unfold state_of, state_in, state_after; now rewrite same|].
    destruct (event_at R i) as [[u reply l]|] eqn:found; [|reflexivity]. cbn [actor].
    destruct (same_thread_spec u t) as [->|]; [|reflexivity]. destruct (idle l). now exists reply.
Qed.

Lemma jump_is_silent {i b : nat} : jump_at i = Some b -> happens R i t Silent.
Proof.
  destruct (state_next i) as [(reply & l & happening & steps & ->)|(_ & _ & ->)]; [|easy].
  intros jumps. unfold next_block, step, run_terminator in *.
  destruct instructions, ending, status_of; try discriminate; now injection steps as <- _.
Qed.

Fixpoint block_of (n : nat) : nat :=
  match n with O => O | S i => match jump_at i with Some b => b | None => block_of i end end.

Definition enters (b n : nat) : bool :=
  match n with O => b =? 0 | S i => match jump_at i with Some target => b =? target | None => false end end.

Lemma enters_next {b i : nat} : enters b (S i) = true <-> jump_at i = Some b.
Proof. cbn [enters]. destruct (jump_at i); [rewrite Nat.eqb_eq|]; split; congruence. Qed.

(** From time [n] on, [t] enters [head] again and again, and only from the [latches]. *)
Definition spins (head : nat) (latches : list nat) (n : nat) : Prop :=
  (forall m, ~ forall i, m <= i -> jump_at i <> Some head) /\
  forall i, n <= i -> jump_at i = Some head -> In (block_of i) latches.

Lemma ending_of (n : nat) : ending (code (state_of t n)) = ending (block_at k (block_of n)).
Proof.
  induction n as [|i IH]; [reflexivity|]. cbn [block_of].
  destruct (state_next i) as [(reply & l & _ & steps & ->)|(_ & -> & ->)]; [|exact IH].
  unfold step, next_block, run_terminator, run_instruction, finish in *.
  destruct (instructions (code (state_of t i))) as [|next rest].
  - destruct (status_of (state_of t i)), (ending (code (state_of t i))) eqn:last; try discriminate;
      injection steps as _ <-; cbn [code]; congruence.
  - destruct (effect k L t next _ reply), (status_of (state_of t i)); try discriminate;
      [destruct find as [[]|]; [|destruct next]|]; now injection steps as _ <-.
Qed.

(** A block has finitely many instructions, so a busy thread keeps jumping. *)
Lemma keeps_jumping (n : nat) : busy R t -> ~ forall i, n <= i -> jump_at i = None.
Proof.
  intros active never.
  pose (left s := 3 * length (instructions (code s)) + match status_of s with Running => 2 | Waiting => 1 | Stopped =>
    0 end).
  assert (shrinks : forall i, n <= i -> left (state_of t (S i)) <= left (state_of t i) /\
                                        forall l, happens R i t l -> left (state_of t (S i)) < left (state_of t i)).
  { intros i late%never. destruct (state_next i) as [(reply & l & _ & steps & stays)|(idle & -> & _)];
      [|split; [lia|intros l []%idle]].
    enough (left (state_of t (S i)) < left (state_of t i)) by (split; intros; lia). rewrite late in stays. unfold left.
    unfold step, next_block, run_terminator, run_instruction, finish in *.
    destruct (instructions (code (state_of t i))) as [|next rest] eqn:todo.
    - destruct (status_of (state_of t i)), (ending (code (state_of t i))); try discriminate;
        injection steps as _ <-; cbn [code status_of]; rewrite todo; lia.
    - destruct (effect k L t next _ reply), (status_of (state_of t i)); try discriminate;
        [destruct find as [[]|]; [|destruct next]|]; injection steps as _ <-; cbn [code status_of instructions];
        rewrite ?todo; cbn [length]; lia. }
  enough (stops : forall size i, n <= i -> left (state_of t i) < size -> False) by exact (stops _ n (le_n n) (le_n _)).
  induction size as [|size IH]; intros i late small; [lia|]. apply (active i). intros j l later acts.
  assert (left (state_of t j) <= left (state_of t i)).
  { clear acts. induction later as [|j later sooner]; [lia|]. destruct (shrinks j); lia. }
  apply (IH (S j)); [lia|]. pose proof (proj2 (shrinks j ltac:(lia)) l acts). lia.
Qed.
End Timeline.

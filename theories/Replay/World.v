(** * One step of a replay
    Not trusted. [perform] accepts an event only if it extends the interleaving, and tells exactly
    which faults it has, other than divergence. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Properties Tables Interleaving Clocks Signals Cells.
From Cuq Require Import Traces BarrierInstances.
Import ListNotations.

Record world : Type := World {
  now : N; states : table state; views : table view; signals_of : table signals;
  memory_of : table cell; traces_of : traces; instances_of : table instance }.

Definition initial_world : world := World 0 blank blank blank blank (Traces blank []) blank.

Section Replay.
Variables (k : kernel) (c : contract) (L : launch).

(** The barrier instances and the thread's view after it has synchronised, if it may take the step. *)
Definition synchronise (w : world) (t : thread) (l : label) (sources : list note) (old : view) :
    option (table instance * view) :=
  match l with
  | Leaves m source answer =>
      match leave c L (traces_of w) (now w) t m source answer (instances_of w) with
      | Some (instances, Some shared) => Some (instances, adopt (now w) t shared old)
      | Some (instances, None) => Some (instances, old)
      | None => None
      end
  | _ => Some (instances_of w, learn (now w) t sources old)
  end.

Definition faults_of (nt : note) (cells : list (location * cell)) : list property :=
  match action nt with Faults p => [p] | _ => [] end ++
  (if is_racing nt cells then [Race] else []) ++ (if loads_nothing (action nt) cells then [Memory] else []).

Definition observe (w : world) (key : positive) (e : event) (next : table state) : option (list property * world) :=
  let 'Event t _ l := e in
  let cells := look_up (memory_of w) (touched_by k t l) in
  let received := received_by t l cells in
  let own := get no_signals key (signals_of w) in
  match synchronise w t l (acquired t l received own) (get no_view key (views w)) with
  | Some (instances, seen) =>
      let nt := Note (now w) t l seen in
      match arrive L (traces_of w) nt instances, loads_current L l cells with
      | Some instances, true =>
          Some (faults_of nt cells,
                World (N.succ (now w)) next (put key seen (views w))
                  (put key (keep_signals nt received own) (signals_of w))
                      (record_access nt (carried nt received own) cells (memory_of w))
                        (extend_trace e (traces_of w)) instances)
      | _, _ => None
      end
  | None => None
  end.

Definition state_of (w : world) (key : positive) : state := get (start k) key (states w).

(** [key] is the key of [t], and [s] its state. *)
Definition perform (w : world) (t : thread) (key : positive) (s : state) (reply : Z) : option (list property * world) :=
  match step k c L t s reply with
  | Some (l, next) => observe w key (Event t reply l) (put key next (states w))
  | None => None
  end.

Section Soundness.
Variable all : list event.
Local Notation G := (interleaving k all).

Record is_world (n : nat) (w : world) : Prop := {
  world_time : N.to_nat (now w) = n;
  world_states : forall t, state_of w (thread_key t) = state_after k c L t (firstn n all);
  world_views : forall t, is_view k L G t n (get no_view (thread_key t) (views w));
  world_signals : forall t, are_signals k L G t n (get no_signals (thread_key t) (signals_of w));
  world_memory : is_memory k L all n (memory_of w);
  world_traces : are_traces G n (traces_of w);
  world_instances : are_instances c L k G n (instances_of w) }.

Lemma is_world_start : is_world 0 initial_world.
Proof.
  split; unfold state_of; cbn [initial_world now states views signals_of memory_of traces_of instances_of];
    try (intros t; rewrite get_blank);
    auto using are_signals_start, is_memory_start, are_traces_start, are_instances_start.
  apply shows_nothing. intros i (b & _ & impossible & _). lia.
Qed.

(** A fault that one event shows by itself. *)
Definition own_fault (p : property) (i : nat) : Prop :=
  (exists t, occurs G i t (Faults p)) \/
  (p = Race /\ exists earlier, races k L G earlier i) \/ (p = Memory /\ reads_uninitialised k G i).

Lemma fault_iff (p : property) (i : nat) : fault k c L G p i <-> own_fault p i \/ (p = Barrier /\ diverged c L G i).
Proof. unfold fault, own_fault. destruct p; intuition discriminate. Qed.

Lemma faults_of_iff (nt : note) (memory : table cell) (p : property) :
  genuine k L G nt -> is_memory k L all (index nt) memory ->
  In p (faults_of nt (look_up memory (touched_by k (author nt) (action nt)))) <-> own_fault p (index nt).
Proof.
  intros real valid. pose proof (proj1 real) as here. unfold faults_of, own_fault.
  assert (in_if : forall (test : bool) q, In p (if test then [q] else []) <-> p = q /\ test = true)
    by (intros [] q; cbn; intuition congruence).
  rewrite !in_app_iff, !in_if, (is_racing_iff _ _ _ _ _ real valid), (loads_nothing_iff _ _ _ _ _ _ _ here valid).
  apply or_iff_compat_r. split.
  - destruct (action nt); try easy. intros [<-|[]]. eauto.
  - intros [t again]. destruct (occurs_unique here again) as [_ ->]. now left.
Qed.

Lemma synchronise_sound (w : world) (t : thread) (l : label) (sources : list note) (instances : table instance)
    (seen : view)
  (n := N.to_nat (now w)) :
  is_world n w -> occurs G n t l -> lists k L G sources (fun i => sw k G i n) ->
  synchronise w t l sources (get no_view (thread_key t) (views w)) = Some (instances, seen) ->
  are_instances c L k G n instances /\ may_leave k c L all n /\ is_view k L G t (S n) seen.
Proof.
  intros valid here listed. assert (acting : acts G n t) by now exists l. pose proof (world_views _ _ valid t) as old.
  assert (stays : (forall m source answer, l <> Leaves m source answer) ->
                  Some (instances_of w, learn (now w) t sources (get no_view (thread_key t) (views w))) =
                    Some (instances, seen) ->
                  are_instances c L k G n instances /\ may_leave k c L all n /\ is_view k L G t (S n) seen).
  { intros other [= <- <-]. split; [apply valid|]. split.
    - intros u m source answer again. now destruct (occurs_unique here again) as [_ []%other].
    - apply is_view_learn; [easy..|]. apply (lists_iff listed). intros i. split; [now left|].
      intros [link|(_ & _ & u & m & source & answer & _ & again & _)]; [easy|].
      now destruct (occurs_unique here again) as [_ []%other]. }
  destruct l as [| | | |m source answer| |]; try (apply stays; discriminate). clear stays. cbn [synchronise].
  assert (no_acquire : forall i, ~ sw k G i n) by now intros i (_ & acquire%(has_order_iff _ _ _ _ here) & _).
  destruct leave as [[after learnt]|] eqn:left; [|easy].
  apply (leave_sound k c L all) in left as (kept & ready & shown); [|easy|apply valid..].
  destruct learnt as [shared|]; intros [= <- <-]; repeat (split; [assumption|]).
  - apply is_view_adopt; [easy..|]. apply (shows_iff shown). intros i. specialize (no_acquire i). unfold edge. tauto.
  - apply (is_view_learn _ _ _ _ _ []); [easy..|]. apply lists_nil. now intros i [[]%no_acquire|[]%shown].
Qed.

Lemma observe_sound (n : nat) (w after : world) (e : event) (next : table state) (faults : list property) :
  is_world n w -> nth_error all n = Some e ->
  (forall t, get (start k) (thread_key t) next = state_after k c L t (firstn (S n) all)) ->
  observe w (thread_key (actor e)) e next = Some (faults, after) ->
  is_world (S n) after /\ reads_latest k L all n /\ may_leave k c L all n /\ forall p, In p faults <-> own_fault p n.
Proof.
  intros valid found stepped. destruct e as [t reply l]. assert (here : occurs G n t l) by now exists reply.
  pose proof valid as [<- _ viewed signalled remembered counted _].
  pose proof (received_lists _ _ _ _ _ _ _ here remembered) as received. cbn [observe actor].
  destruct synchronise as [[instances seen]|] eqn:synchronised; [|easy].
  apply synchronise_sound in synchronised as (kept & ready & sees); [|easy..|now apply acquired_lists].
  set (nt := Note (now w) t l seen). assert (real : genuine k L G nt) by now split.
  destruct arrive as [entered|] eqn:arrived; [|easy]. destruct loads_current eqn:current; [|easy]. intros [= <- <-].
  split; [|split; [exact (loads_current_sound _ _ _ _ _ _ _ here remembered current)|split; [exact ready|]]].
  - split; cbn [now views signals_of memory_of traces_of instances_of]; [lia|exact stepped|..].
    + intros u. rewrite get_put_thread. destruct (same_thread_spec t u) as [<-|other]; [exact sees|].
      apply (is_view_other _ _ _ t); [now exists l|easy..].
    + intros u. rewrite get_put_thread. destruct (same_thread_spec t u) as [<-|other].
      * now apply (are_signals_own _ _ _ nt).
      * now apply (are_signals_other _ _ _ _ _ _ here).
    + now apply (is_memory_next _ _ _ nt), carried_lists.
    + now apply are_traces_next.
    + exact (are_instances_arrive _ _ _ _ _ nt _ _ real counted kept arrived).
  - intros p. now apply (faults_of_iff nt).
Qed.
End Soundness.

(** The event [e] takes [w] to [after] in whatever execution it is the next event of. *)
Definition extends (w : world) (e : event) (faults : list property) (after : world) : Prop :=
  forall all n, is_world all n w -> nth_error all n = Some e ->
    is_world all (S n) after /\ (is_next_step k c L all n e /\ reads_latest k L all n /\ may_leave k c L all n) /\
    forall p, In p faults <-> own_fault all p n.

Lemma perform_sound (w after : world) (t : thread) (reply : Z) (faults : list property) :
  launched L t -> perform w t (thread_key t) (state_of w (thread_key t)) reply = Some (faults, after) ->
  exists e, extends w e faults after.
Proof.
  intros inside. unfold perform. destruct step as [[l next]|] eqn:stepped; [|easy]. intros observed.
  exists (Event t reply l). intros all n valid found. rewrite (world_states _ _ _ valid) in stepped.
  apply (observe_sound all n w after (Event t reply l)) in observed as (later & current & ready & exact); [|easy..|].
  - unfold is_next_step. cbn [actor reply_of label_of]. eauto 7.
  - intros u. unfold state_after. change all with (events (interleaving k all)) in found |- *.
    rewrite (history_next u found), fold_left_app, get_put_thread.
    destruct (same_thread_spec t u) as [<-|other]; [|apply valid].
    cbn [fold_left]. unfold advance at 1. cbn [actor reply_of]. unfold state_after in stepped.
    cbn [events interleaving]. now rewrite stepped.
Qed.
End Replay.

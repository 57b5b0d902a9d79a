(** * Refutation
    Not trusted. A witness is a launch and a schedule whose last step is its first fault.
    [check_witness] replays it, and [check_launch] shows that a contract is not vacuous. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Tables Interleaving Cells Traces BarrierInstances World Silent Stalling.
From Cuq Require Preconditions.
From Cuq Require Export Properties SparseLaunch.
Import ListNotations.

(** Some threads, from [first_thread] on and [spacing] apart, take the same number of steps one after another.
    The choices answer each one's [Choose] instructions; missing ones are zero. *)
Record turns : Set :=
  Turns { first_thread : thread; spacing : thread; thread_count : Z; steps_each : Z; choices_each : list Z }.

Record witness : Set := Witness { witness_launch : sparse_launch; witness_schedule : list turns }.

Inductive turn : Set := Turn (t : thread) (steps : Z) (choices : list Z).

Definition one_by_one (all : turns) : list turn :=
  let nth_thread n :=
    let at_axis (axis : thread -> Z) := (axis (first_thread all) + n * axis (spacing all))%Z in
    Thread (at_axis thread_x) (at_axis thread_y) (at_axis thread_z)
           (at_axis block_x) (at_axis block_y) (at_axis block_z) in
  map (fun n => Turn (nth_thread n) (steps_each all) (choices_each all)) (span 0 (thread_count all)).

Definition check_launch : contract -> sparse_launch -> bool := Preconditions.check_launch.

Section Schedule.
Variables (k : kernel) (c : contract) (L : launch) (types : table type).

(** The reply that the next step needs, and the choices left. [perform] checks it. *)
Definition next_reply (w : world) (t : thread) (s : state) (choices : list Z) : Z * list Z :=
  let value := value_in L t (values s) in
  match instructions (code s), status_of s with
  | Choose _ :: _, _ => (hd 0%Z choices, tl choices)
  | (Load x a _ | Update x a _ _ _ _ _) :: _, _ =>
      let at_position := place k t (value (at_allocation a)) in
      let add position rest :=
        let x := at_position position in (current_byte L x (cell_at (memory_of w) x) + 256 * rest)%Z in
      (fold_right add 0%Z (span (value (at_offset a)) (size_of (type_of k x))), choices)
  | Meet _ name kind mask _ source :: _, Waiting =>
      let g := group_of (meeting_in L t (values s) name kind mask) in
      let left := instance_at (instances_of w) (instance_key L t g (pred (round_of (traces_of w) t g))) in
      (answer_to kind (offers left) (value source), choices)
  | _, _ => (0%Z, choices)
  end.

Definition move (w : world) (t : thread) (key : positive) (choices : list Z) :
    option (list property * world) * list Z :=
  let s := state_of k w key in
  let (reply, rest) := next_reply w t s choices in (perform k c L w t key s reply, rest).

(** Since [w], the thread has run silently to [s]. *)
Fixpoint clean_steps (t : thread) (key : positive) (count : nat) (choices : list Z) (w : world) (s : state) (time : N) :
    option world :=
  match count with
  | O => Some (resume w key s time)
  | S fewer =>
      match silent_step k L types t s with
      | Some next => clean_steps t key fewer choices w next (N.succ time)
      | None =>
          match move (resume w key s time) t key choices with
          | (Some ([], after), rest) => clean_steps t key fewer rest after (state_of k after key) (now after)
          | _ => None
          end
      end
  end.

Definition clean_turn (t : thread) (count : Z) (choices : list Z) (w : world) : option world :=
  let key := thread_key t in
  if is_launched L t then clean_steps t key (Z.to_nat count) choices w (state_of k w key) (now w) else None.

Definition last_step_faults (p : property) (t : thread) (w : world) : bool :=
  match fst (move w t (thread_key t) []) with
  | Some (faults, after) =>
      existsb (fun q => match p, q with Race, Race | Barrier, Barrier | Memory, Memory | Panic, Panic => true
                | _, _ => false end) faults |||
      match p with
      | Barrier => strays c L (traces_of after) t ||| match faults with [] => stalled k c L after t | _ => false end
      | _ => false
      end
  | None => false
  end.

Fixpoint replay (p : property) (schedule : list turn) (w : world) : bool :=
  match schedule with
  | [] => false
  | [Turn t count choices] =>
      match clean_turn t (count - 1) choices w with
      | Some last => (0 <? count)%Z &&& last_step_faults p t last &&& all_agree c L (traces_of last)
      | None => false
      end
  | Turn t count choices :: rest => match clean_turn t count choices w with Some after => replay p rest after
  | None => false end
  end.

(** ** Soundness *)

(** Some events, none of which shows a fault by itself, lead to [w] in any execution that they start. *)
Definition reachable (w : world) : Prop :=
  exists past, forall future (all := past ++ future),
    is_world k c L all (length past) w /\
    forall i e, i < length past -> nth_error all i = Some e ->
      (is_next_step k c L all i e /\ reads_latest k L all i /\ may_leave k c L all i) /\
      forall p, ~ own_fault k L all p i.

Lemma reachable_start : reachable initial_world.
Proof. exists []. split; [apply is_world_start|easy]. Qed.

Lemma move_sound (w after : world) (t : thread) (choices : list Z) (faults : list property) :
  launched L t -> fst (move w t (thread_key t) choices) = Some (faults, after) ->
  exists e, extends k c L w e faults after.
Proof. unfold move. destruct next_reply. apply perform_sound. Qed.

Lemma nth_error_middle (past future : list event) (e : event) : nth_error (past ++ e :: future) (length past) = Some e.
Proof. now rewrite nth_error_app2, Nat.sub_diag. Qed.

Lemma reachable_next (w after : world) (e : event) : reachable w -> extends k c L w e [] after -> reachable after.
Proof.
  intros [past before] stepped. exists (past ++ [e]). intros future. rewrite <- app_assoc, last_length.
  destruct (before (e :: future)) as [valid earlier].
  destruct (stepped _ _ valid (nth_error_middle _ _ _)) as (later & legal & faults). split; [exact later|].
  intros i other [below| ->]%Nat.lt_succ_r%Nat.lt_eq_cases; [auto|]. cbn [app]. rewrite nth_error_middle. intros [= <-].
  split; [exact legal|]. now intros p []%faults.
Qed.

Lemma reachable_resumed (w : world) (key : positive) :
  reachable w -> reachable (resume w key (state_of k w key) (now w)).
Proof. intros [past before]. exists past. intros future. destruct (before future). auto using resume_at_once. Qed.

Hypothesis typed : lists_types k types.

Lemma clean_turn_sound (t : thread) (count : Z) (choices : list Z) (w after : world) :
  reachable w -> clean_turn t count choices w = Some after -> launched L t /\ reachable after.
Proof.
  unfold clean_turn. destruct is_launched eqn:inside; [|easy]. apply is_launched_iff in inside.
  intros before%(reachable_resumed _ (thread_key t)). revert before. generalize (state_of k w (thread_key t)) (now w).
  revert choices w. induction (Z.to_nat count) as [|fewer IH]; intros choices w s time before; cbn [clean_steps];
    [now intros [= <-]|].
  destruct silent_step as [next|] eqn:silent.
  - apply IH. apply (silent_step_right k c) in silent; [|exact typed].
    destruct (resume_later k c L w t s next time inside silent) as [e stepped].
    exact (reachable_next _ _ _ before stepped).
  - destruct move as [[[[|] next]|] rest] eqn:moved; try easy. apply IH, reachable_resumed.
    apply (f_equal fst), move_sound in moved as [e stepped]; [|easy]. exact (reachable_next _ _ _ before stepped).
Qed.

Lemma stall_sound (t : thread) (w : world) :
  reachable w -> stalled k c L w t = true -> exists G i, consistent k c L G /\ first_fault k c L G Barrier i.
Proof.
  intros [past before] stuck. destruct (before []) as [valid earlier]. rewrite app_nil_r in *.
  destruct (stalled_sound _ _ _ _ _ _ _ valid stuck) as [stalling agreed].
  exists (interleaving k past), (length past). split; [|split; [now right|]].
  - apply interleaving_consistent. intros i e found. apply earlier; [apply nth_error_Some; congruence|exact found].
  - intros q i below [own|[_ apart]]%fault_iff; [|exact (agreed i below apart)].
    destruct (nth_error past i) as [e|] eqn:found; [now apply (earlier i e) in own|].
    apply nth_error_None in found. lia.
Qed.

Lemma last_step_sound (p : property) (t : thread) (w : world) :
  reachable w -> launched L t -> last_step_faults p t w = true -> all_agree c L (traces_of w) = true ->
  exists G i, consistent k c L G /\ first_fault k c L G p i.
Proof.
  intros reached inside. unfold last_step_faults. destruct fst as [[faults after]|] eqn:moved; [|easy].
  apply move_sound in moved as [e stepped]; [|easy]. intros ends_badly agreed.
  assert (p = Barrier /\ faults = [] /\ stalled k c L after t = true \/
          In p faults \/ p = Barrier /\ strays c L (traces_of after) t = true) as [(-> & -> & stuck)|faulty].
  { apply either_true in ends_badly as [(q & listed & same)%existsb_exists|held]; [right; left; now destruct p, q|].
    destruct p; try easy. apply either_true in held as [strayed|stuck]; [auto|]. destruct faults; now auto. }
  { exact (stall_sound _ _ (reachable_next _ _ _ reached stepped) stuck). }
  destruct reached as [past before]. destruct (before [e]) as [valid earlier].
  destruct (stepped _ _ valid (nth_error_middle _ _ _)) as (later & legal & exact).
  exists (interleaving k (past ++ [e])), (length past). split; [|split].
  - apply interleaving_consistent. intros i other found.
    assert (below : i < length (past ++ [e])) by (apply nth_error_Some; congruence).
    rewrite last_length, Nat.lt_succ_r, Nat.lt_eq_cases in below. destruct below as [below| ->]; [now apply earlier|].
    rewrite nth_error_middle in found. now injection found as <-.
  - left. apply fault_iff. destruct faulty as [listed%exact|[-> strayed]]; [now left|]. right. split; [easy|].
    exact (strays_sound _ _ _ _ _ (world_traces _ _ _ _ _ _ later) _ _ strayed eq_refl).
  - intros q i below [own|[_ apart]]%fault_iff.
    + destruct (nth_error (past ++ [e]) i) as [other|] eqn:found; [now apply (earlier i other) in own|].
      apply nth_error_None in found. rewrite last_length in found. lia.
    + exact (all_agree_sound _ _ _ _ _ (world_traces _ _ _ _ _ _ valid) _ agreed below apart).
Qed.

Lemma replay_sound (p : property) (schedule : list turn) (w : world) :
  reachable w -> replay p schedule w = true -> exists G i, consistent k c L G /\ first_fault k c L G p i.
Proof.
  revert w. induction schedule as [|[t count choices] rest IH]; intros w before; [easy|]. cbn [replay].
  destruct rest; (destruct clean_turn as [after|] eqn:ran; [|easy]);
    destruct (clean_turn_sound _ _ _ _ _ before ran) as [inside later].
  - intros [[_ faulty]%both_true agreed]%both_true. exact (last_step_sound _ _ _ later inside faulty agreed).
  - now apply IH.
Qed.
End Schedule.

Definition check_witness (k : kernel) (c : contract) (w : witness) (p : property) : bool :=
  check_launch c (witness_launch w) &&&
  replay k c (launch_of (witness_launch w)) (type_table k) p (flat_map one_by_one (witness_schedule w)) initial_world.

Theorem check_launch_sound (c : contract) (s : sparse_launch) : check_launch c s = true -> satisfiable c.
Proof. intros checked%Preconditions.check_launch_allowed. now exists (launch_of s). Qed.

Theorem check_witness_sound (k : kernel) (c : contract) (w : witness) (p : property) :
  check_witness k c w p = true -> ~ free_of p k c.
Proof.
  intros [within%Preconditions.check_launch_allowed replayed]%both_true free.
  apply replay_sound in replayed as (G & i & legal & faulty); [|apply type_table_right|apply reachable_start].
  exact (free _ G i within legal faulty).
Qed.

(** * Stalls in a replay
    Not trusted. [stalled] looks for a deadlock in a thread's warp, and for a thread that waits with
    it in another iteration. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Properties Tables Interleaving Traces World.
Import ListNotations.

Section Stalling.
Variables (k : kernel) (c : contract) (L : launch) (w : world).

Definition waiting_now (t : thread) : option (meeting * Z) := waiting_in k c L t (state_of k w (thread_key t)).

Definition waits_among (others : list thread) (t : thread) : bool :=
  match waiting_now t with
  | Some (m, _) =>
      let own := round_of (traces_of w) t (group_of m) in
      existsb (fun u => member L (group_of m) t u &&& (round_of (traces_of w) u (group_of m) <? own)) others
  | None => false
  end.

Definition in_deadlock (t : thread) : bool :=
  let lanes := filter (fun u => same_block t u &&& (warp L t =? warp L u)%Z) (busy (traces_of w)) in
  match Nat.iter (length lanes) (fun rest => filter (waits_among rest) rest) lanes with
  | [] => false
  | stuck => forallb (waits_among stuck) stuck
  end.

Definition in_other_turn (t u : thread) : bool :=
  match waiting_now t, waiting_now u with
  | Some (m, here), Some (n, there) =>
      negb (here =? there)%Z &&& member L (group_of m) t u &&&
      match kind_of m with Shuffle | Match => false | _ => true end &&&
      same_place (Some m) (Some n) &&& (round_of (traces_of w) t (group_of m) =? round_of (traces_of w) u (group_of m))
  | _, _ => false
  end.

(** It also checks that no threads have diverged. *)
Definition stalled (t : thread) : bool :=
  (existsb (in_other_turn t) (busy (traces_of w)) ||| in_deadlock t) &&& all_agree c L (traces_of w).

Variables (all : list event) (n : nat).
Local Notation G := (interleaving k all).

Lemma stalled_sound (t : thread) :
  is_world k c L all n w -> stalled t = true -> stalls k c L G n /\ forall i, i < n -> ~ diverged c L G i.
Proof.
  intros valid [found agreed]%both_true. pose proof (world_traces _ _ _ _ _ _ valid) as traced.
  split; [|intros i; exact (all_agree_sound _ _ _ _ _ traced i agreed)].
  assert (same : forall u, waiting k c L G n u = waiting_now u).
  { intros u. unfold waiting_now. now rewrite (world_states _ _ _ _ _ _ valid). }
  apply either_true in found as [(u & _ & apart)%existsb_exists|ring]; [right|left].
  - unfold in_other_turn in apart. rewrite <- !same in apart.
    destruct (waiting k c L G n t) as [[m here]|] eqn:at_t, (waiting k c L G n u) as [[r there]|] eqn:at_u; try easy.
    rewrite !both_true, !negb_true_iff, Z.eqb_neq, Nat.eqb_eq, !(round_of_arrivals _ _ _ traced) in apart.
    destruct (same_place_spec (Some m) (Some r)) as [[= <-]|]; [|easy]. exists t, u, m, here, there.
    now destruct (kind_of m).
  - unfold in_deadlock in ring. destruct (Nat.iter _ _ _) as [|first rest]; [easy|]. exists (first :: rest).
    split; [easy|]. intros v held%(proj1 (forallb_forall _ _) ring). unfold waits_among in held.
    rewrite <- same in held. destruct (waiting k c L G n v) as [[m source]|] eqn:at_v; [|easy].
    apply existsb_exists in held as (u & listed & [invited behind%Nat.ltb_lt]%both_true).
    rewrite !(round_of_arrivals _ _ _ traced) in behind. exists u. split; [exact listed|]. now exists m, source.
Qed.
End Stalling.

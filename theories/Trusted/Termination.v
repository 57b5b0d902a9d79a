(** * Termination
    Trusted: a [termination] verdict means what this file says. A run is an execution without a last
    moment: it goes on for ever, or from some time on nothing happens. So a loop that never ends and
    a deadlock are one thing, a fair run in which a thread never returns. *)
From Coq Require Import ZArith List.
From Cuq Require Export Properties.
Import ListNotations.

(** How blocks start. [resident_blocks] is an input of the launch, which a contract may bound. *)
Record scheduling : Set := Scheduling { resident_blocks : term; ordered_blocks : bool }.

(** Time counts events. [start_of] is when the block with an index starts, if it ever does. *)
Record run : Type := Run {
  event_at : nat -> option event;
  run_source : nat -> Z -> option nat;
  run_co : nat -> nat -> Prop;
  start_of : Z -> option nat }.

(** The execution before time [n]. *)
Definition until (R : run) (n : nat) : execution :=
  Execution (flat_map (fun i => match event_at R i with Some e => [e] | None => [] end) (seq 0 n))
            (run_source R) (run_co R).

Definition happens (R : run) (i : nat) (t : thread) (l : label) : Prop :=
  exists reply, event_at R i = Some (Event t reply l).

Definition never_returns (R : run) (t : thread) : Prop := forall i, ~ happens R i t Returns.

Definition block_index (L : launch) (t : thread) : Z := block_x t + input L 4 * (block_y t + input L 5 * block_z t).

Section Fairness.
Variables (k : kernel) (c : contract) (policy : scheduling) (L : launch) (R : run).

(** How many blocks run at once. *)
Definition room : Z := Z.max 1 (eval L (fun _ => 0%Z) (resident_blocks policy)).

Definition started (n : nat) (t : thread) : Prop :=
  launched L t /\ exists time, start_of R (block_index L t) = Some time /\ time <= n.

Definition resident (n : nat) (t : thread) : Prop := started n t /\ forall i, i < n -> ~ happens R i t Returns.

Definition of_different_blocks (all : list thread) : Prop := NoDup (map (block_index L) all).

(** The model allows [t] a step at time [n]. By [progress], only a meeting or its own end keeps it from one. *)
Definition can_go_on (n : nat) (t : thread) : Prop :=
  exists G e, consistent k c L G /\ events G = events (until R n) ++ [e] /\ actor e = t.

Record fair : Prop := {
  no_gaps : forall i j, i <= j -> event_at R i = None -> event_at R j = None;
  always_consistent : forall n, consistent k c L (until R n);

  (** Every thread of a block that has started keeps running. *)
  keeps_running : forall n t, started n t -> can_go_on n t -> exists i l, n <= i /\ happens R i t l;

  (** A store is seen in the end: only finitely many accesses come before it in coherence order
      (Lahav et al., "Making weak memory models fair", OOPSLA 2021). *)
  seen_in_the_end : forall w, exists time, forall n i x,
    time <= i -> ~ co_at k (until R n) x i w /\ ~ rb_at k (until R n) x i w;

  starts_first : forall i t l, happens R i t l -> started i t;
  within_room : forall n all, of_different_blocks all -> Forall (resident n) all -> (Z.of_nat (length all) <= room)%Z;

  (** A block starts whenever there is room, so only blocks that never end can keep one out. *)
  fills_room : forall t, launched L t -> start_of R (block_index L t) = None ->
    exists n all, of_different_blocks all /\ (room <= Z.of_nat (length all))%Z /\
                  Forall (fun u => started n u /\ never_returns R u) all;

  starts_in_order : ordered_blocks policy = true -> forall n t u,
    launched L t -> (block_index L t <= block_index L u)%Z -> started n u -> started n t }.

Definition faultless : Prop := forall n p i, ~ fault k c L (until R n) p i.
End Fairness.

(** Under any launch that the contract allows, no fair run without a fault leaves a thread unreturned
    for ever. The library has no classical axiom, so this does not say when the thread returns. *)
Definition terminates (k : kernel) (c : contract) (policy : scheduling) : Prop :=
  forall L R t, allowed c L -> fair k c policy L R -> faultless k c L R -> launched L t -> ~ never_returns R t.

(** What a refutation shows. A witness does not rule out that the run, which never ends, has a fault on its way. *)
Definition hangs_or_faults (k : kernel) (c : contract) (policy : scheduling) : Prop :=
  ~ (terminates k c policy /\ forall p, free_of p k c).

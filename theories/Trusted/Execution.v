(** * Executions and their relations
    Trusted. An execution is a finite list of steps of any of a launch's threads, with a reads-from
    and a coherence relation. A thread that is not scheduled has no events, so every prefix counts.
    Events are named by their position. The list is any order that extends program order,
    reads-from and meetings; it orders nothing else, so it does not restrict weak behaviour beyond
    RC11's own ban on cycles of program order and reads-from. *)
From Coq Require Import ZArith List Bool Relation_Operators.
From Cuq Require Export Semantics.
Import ListNotations.
Local Open Scope Z_scope.

Record event : Set := Event { actor : thread; reply_of : Z; label_of : label }.

Record execution : Type := Execution {
  events : list event;
  (** The write from which a read takes the byte at an offset, or [None] for the launch's contents. *)
  source_of : nat -> Z -> option nat;
  co : nat -> nat -> Prop }.

(** The events of one thread, in order. *)
Definition history (t : thread) (all : list event) : list event := filter (fun e => same_thread (actor e) t) all.

Definition is_shared (k : kernel) (number : Z) : bool :=
  match nth_error (allocations k) (Z.to_nat (number - 1)) with
  | Some (Allocation Shared _ _) => 0 <? number
  | _ => false
  end.

Definition group_eqb (g h : group) : bool :=
  match g, h with WholeBlock, WholeBlock => true | Lanes m, Lanes n => m =? n | _, _ => false end.

(** [u] is in the group [g] of [t]. *)
Definition member (L : launch) (g : group) (t u : thread) : bool :=
  same_block t u &&
  match g with WholeBlock => true | Lanes mask => (warp L t =? warp L u) && Z.testbit mask (lane L u) end.

(** A shuffle or a vote of a warp moves registers only. *)
Definition orders_memory (m : meeting) : bool :=
  match group_of m, kind_of m with WholeBlock, _ | _, Sync => true | _, _ => false end.

Definition arrives_in (g : group) (e : event) : bool :=
  match label_of e with Arrives m _ => group_eqb (group_of m) g | _ => false end.

Definition is_acquire (o : ordering) : bool := match o with Acquire | AcqRel | SeqCst => true | _ => false end.
Definition is_release (o : ordering) : bool := match o with Release | AcqRel | SeqCst => true | _ => false end.

(** Within one launch, only [Cta] leaves a thread out. *)
Definition reaches (s : scope) (t u : thread) : bool := match s with Cta => same_block t u | _ => true end.

Definition synchronisation (l : label) : mode :=
  match l with Accesses a => mode_of a | Fences o s => Atomic o s | _ => Plain end.

Section Relations.
Variables (k : kernel) (L : launch) (G : execution).

Definition occurs (i : nat) (t : thread) (l : label) : Prop :=
  exists reply, nth_error (events G) i = Some (Event t reply l).

Definition po (i j : nat) : Prop := (i < j)%nat /\ exists t l m, occurs i t l /\ occurs j t m.

(** ** Memory *)

(** A byte of memory. [copy] is the block that owns a shared byte. *)
Record location : Set := Location { in_allocation : Z; copy : option (Z * Z * Z); byte : Z }.

Definition covers (t : thread) (a : access) (x : location) : Prop :=
  in_allocation x = target a /\ offset a <= byte x < offset a + size a /\
  copy x = if is_shared k (target a) then Some (block_x t, block_y t, block_z t) else None.

Definition touches (i : nat) (x : location) : Prop := exists t a, occurs i t (Accesses a) /\ covers t a x.

Definition byte_of (a : access) (value : Z) (x : location) : Z := (value / 256 ^ (byte x - offset a)) mod 256.

Definition reads (i : nat) (x : location) (b : Z) : Prop :=
  exists t a v, occurs i t (Accesses a) /\ covers t a x /\ loaded a = Some v /\ b = byte_of a v x.

Definition writes (i : nat) (x : location) (b : Z) : Prop :=
  exists t a v, occurs i t (Accesses a) /\ covers t a x /\ stored a = Some v /\ b = byte_of a v x.

Definition is_read (i : nat) (x : location) : Prop := exists b, reads i x b.
Definition is_write (i : nat) (x : location) : Prop := exists b, writes i x b.

(** Reads-from, coherence order, reads-before and their closure, each at one byte. *)
Definition rf_at (x : location) (w r : nat) : Prop := is_read r x /\ source_of G r (byte x) = Some w.

Definition co_at (x : location) (v w : nat) : Prop := is_write v x /\ is_write w x /\ co G v w.

Definition rb_at (x : location) (r w : nat) : Prop :=
  is_read r x /\ is_write w x /\ r <> w /\
  match source_of G r (byte x) with Some v => co G v w | None => True end.

Definition eco_at (x : location) : nat -> nat -> Prop :=
  clos_trans nat (fun i j => rf_at x i j \/ co_at x i j \/ rb_at x i j).

(** Both are atomic operations or fences, and the scope of each reaches the other's thread. *)
Definition inclusive (i j : nat) : Prop :=
  exists t l o s u m p r,
    occurs i t l /\ synchronisation l = Atomic o s /\ occurs j u m /\ synchronisation m = Atomic p r /\
    reaches s t u = true /\ reaches r u t = true.

(** For two accesses that overlap (PTX ISA, "Morally strong operations"). *)
Definition morally_strong (i j : nat) : Prop :=
  inclusive i j /\
  exists t a u b, occurs i t (Accesses a) /\ occurs j u (Accesses b) /\ offset a = offset b /\ size a = size b.

(** ** Synchronisation through atomics, with C++20's release sequences *)

Definition ordered_as (test : ordering -> bool) (i : nat) : Prop :=
  exists t l o s, occurs i t l /\ synchronisation l = Atomic o s /\ test o = true.

Definition is_fence (i : nat) : Prop := exists t o s, occurs i t (Fences o s).

(** [r] reads from [w], or from the end of a chain of updates that starts by reading from [w]. *)
Definition observes : nat -> nat -> Prop :=
  clos_trans nat (fun w r => morally_strong w r /\ exists x, rf_at x w r).

Definition sw (i j : nat) : Prop :=
  ordered_as is_release i /\ ordered_as is_acquire j /\ inclusive i j /\
  exists w r, (i = w \/ is_fence i /\ po i w) /\ observes w r /\ (r = j \/ is_fence j /\ po r j).

(** ** Meetings. As in the hardware, the n-th arrivals of a group's members meet, whatever their names. *)

Definition arrivals_before (i : nat) (t : thread) (g : group) : nat :=
  length (filter (arrives_in g) (history t (firstn i (events G)))).

(** Event [i] is the arrival of [u], with [value], for which the departure [j] waits. *)
Definition awaited (j i : nat) (u : thread) (value : Z) : Prop :=
  exists t m source answer n,
    occurs j t (Leaves m source answer) /\ occurs i u (Arrives n value) /\ (i < j)%nat /\
    group_of n = group_of m /\ member L (group_of m) t u = true /\
    S (arrivals_before i u (group_of m)) = arrivals_before j t (group_of m).

Definition barrier_edge (i j : nat) : Prop :=
  exists u value t m source answer,
    awaited j i u value /\ occurs j t (Leaves m source answer) /\ orders_memory m = true.

Definition hb : nat -> nat -> Prop := clos_trans nat (fun i j => po i j \/ sw i j \/ barrier_edge i j).

(** ** The order of SeqCst events, as in RC11 *)

Definition is_seq_cst : nat -> Prop := ordered_as (fun o => match o with SeqCst => true | _ => false end).

Definition overlap (i j : nat) : Prop := exists x, touches i x /\ touches j x.

Definition po_elsewhere (i j : nat) : Prop := po i j /\ ~ overlap i j.

Definition sc_before (i j : nat) : Prop :=
  po i j \/ (exists a b, po_elsewhere i a /\ hb a b /\ po_elsewhere b j) \/ (hb i j /\ overlap i j) \/
  exists x, co_at x i j \/ rb_at x i j.

Definition psc (i j : nat) : Prop :=
  is_seq_cst i /\ is_seq_cst j /\ inclusive i j /\
  ((exists a b, (i = a \/ is_fence i /\ hb i a) /\ sc_before a b /\ (b = j \/ is_fence j /\ hb b j)) \/
   (is_fence i /\ is_fence j /\ (hb i j \/ exists a b x, hb i a /\ eco_at x a b /\ hb b j))).
End Relations.

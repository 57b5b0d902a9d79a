(** * From a kernel's events to PTX operations
    Trusted by the mapping theorem, whose statement ends this file. The mapping is a relation: it
    admits whatever is at least as strong as NVIDIA's atomics ABI. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Properties.
From Cuq Require Ptx.

(** ** One event *)

(** Each event becomes three operations, of which any may be [Ptx.Local]. *)
Record image : Set := Image { leading : Ptx.action; core : Ptx.action; trailing : Ptx.action }.

Definition fence_or_nothing (act : Ptx.action) : bool :=
  match act with Ptx.Local | Ptx.Fence _ _ => true | _ => false end.

(** One launch runs on one device, so gpu scope serves for sys. *)
Definition wide_enough (have need : scope) : bool := match have, need with Cta, (Gpu | Sys) => false | _, _ => true end.

Definition provides (test : ordering -> bool) (s : scope) (act : Ptx.action) : bool :=
  match Ptx.mode_in act with Atomic o have => test o && wide_enough have s | Plain => false end.

Definition any_ordering (o : ordering) : bool := true.
Definition is_some {A : Type} (value : option A) : bool := if value then true else false.

Definition strong_enough (a : access) (im : image) : bool :=
  match mode_of a with
  | Plain => true
  | Atomic o s =>
      provides any_ordering s (core im) &&
      implb (is_release o && is_some (stored a)) (provides is_release s (core im) ||
                                                   provides is_release s (leading im)) &&
      implb (is_acquire o && is_some (loaded a)) (provides is_acquire s (core im) ||
                                                   provides is_acquire s (trailing im)) &&
      implb (Ptx.is_sc o) (provides Ptx.is_sc s (leading im))
  end.

Definition at_least (need have : ordering) : bool :=
  implb (is_release need) (is_release have) && implb (is_acquire need) (is_acquire have) &&
  implb (Ptx.is_sc need) (Ptx.is_sc have).

Definition with_mode (a : access) (m : mode) : access := Access (target a) (offset a) (size a) m (loaded a) (stored a).

Definition space_in (k : kernel) (a : access) : space := if is_shared k (target a) then Shared else Global.

Definition barrier_of (L : launch) (t : thread) (g : group) : Ptx.barrier :=
  match g with WholeBlock => Ptx.Numbered 0 | Lanes mask => Ptx.OfWarp (warp L t) mask end.

(** [arrivals g] is how often [t] has arrived with the group [g] before this event. *)
Definition maps (k : kernel) (L : launch) (t : thread) (arrivals : group -> nat) (l : label) (im : image) : Prop :=
  fence_or_nothing (leading im) = true /\ fence_or_nothing (trailing im) = true /\
  match l with
  | Accesses a => core im = Ptx.Move (space_in k a) (with_mode a (Ptx.mode_in (core im))) /\ strong_enough a im = true
  | Fences o s => fence_or_nothing (core im) && provides (at_least o) s (core im) = true
  | Arrives m _ => core im = Ptx.Arrive (barrier_of L t (group_of m)) (arrivals (group_of m))
  | Leaves m _ _ =>
      core im = if orders_memory m then Ptx.Wait (barrier_of L t (group_of m)) (pred (arrivals (group_of m)))
        else Ptx.Local
  | Silent | Returns | Faults _ => core im = Ptx.Local
  end.

(** ** A trace *)

(** The positions of the three operations of event [i]. *)
Definition first_of (i : nat) : nat := 3 * i.
Definition core_of (i : nat) : nat := 3 * i + 1.
Definition last_of (i : nat) : nat := 3 * i + 2.

Section Trace.
Variables (k : kernel) (c : contract) (L : launch) (trace : list event) (X : Ptx.execution).

(** The source execution that has the reads-from and the coherence order of [X]. *)
Definition mapped_back : execution :=
  Execution trace (fun r x => option_map (fun w => w / 3) (Ptx.source X (core_of r) x))
            (fun v w => Ptx.co X (core_of v) (core_of w) = true).
Local Notation G := mapped_back.

Definition image_at (i : nat) : image := Image (Ptx.act X (first_of i)) (Ptx.act X (core_of i)) (Ptx.act X (last_of i)).

Definition maps_event (i : nat) (t : thread) (l : label) : Prop :=
  maps k L t (arrivals_before G i t) l (image_at i) /\
  forall p, first_of i <= p <= last_of i -> Ptx.device (Ptx.op X p) = 0%Z /\ Ptx.issuer (Ptx.op X p) = t.

Record is_image : Prop := {
  three_each : Ptx.count X = 3 * length trace;
  starts_alike : Ptx.initial X = contents L;
  each_maps : forall i t l, occurs G i t l -> maps_event i t l }.

(** The threads run the kernel, and meetings wait and answer. These are the conditions of
    [consistent] that do not speak of memory: a load may return anything. *)
Record runs : Prop := {
  steps : forall i e, nth_error trace i = Some e ->
    launched L (actor e) /\
    exists next, step k c L (actor e) (state_after k c L (actor e) (firstn i trace)) (reply_of e) = Some (label_of e,
        next);
  waits : forall j t m source answer u,
    occurs G j t (Leaves m source answer) -> launched L u -> member L (group_of m) t u = true ->
    (exists i value, awaited L G j i u value) \/ (early_exit c = true /\ exists i, i < j /\ occurs G i u Returns);
  answered : forall j t m source answer, occurs G j t (Leaves m source answer) ->
    exists given : list (thread * Z),
      NoDup given /\ (forall u value, In (u, value) given <-> exists i, awaited L G j i u value) /\
      answers (kind_of m) (map (fun entry => (lane L (fst entry), snd entry)) given) source answer }.

(** Every read is listed after its sources. Such a list exists if program order, reads-from and
    meetings have no cycle, so this rules out load buffering. *)
Definition reads_come_later : Prop := forall w r, Ptx.rf X w r = true -> w < r.

(** No event with such an ordering has block scope. *)
Definition device_wide (test : ordering -> bool) : Prop :=
  forall i t l o, occurs G i t l -> test o = true -> synchronisation l <> Atomic o Cta.

(** An update that acquires and releases is one [atom.acq_rel], as in the paper's mapping. *)
Definition updates_are_whole : Prop :=
  forall i t a o s, occurs G i t (Accesses a) -> mode_of a = Atomic o s ->
    is_acquire o && is_some (loaded a) = true -> is_release o && is_some (stored a) = true ->
    provides is_acquire s (core (image_at i)) = true /\ provides is_release s (core (image_at i)) = true.

(** Whatever overlaps the access [i] touches the same bytes. *)
Definition of_one_size (i : nat) : Prop :=
  forall j t a u b, overlap k G i j -> occurs G i t (Accesses a) -> occurs G j u (Accesses b) -> offset a = offset b /\
    size a = size b.

(** Without this the mapping is unsound (examples/Examples.v). *)
Definition keeps_chains : Prop := device_wide any_ordering \/ updates_are_whole.

(** The proof needs this. Whether the theorem does is open. *)
Definition seq_cst_is_uniform : Prop :=
  forall i t a s, occurs G i t (Accesses a) -> mode_of a = Atomic SeqCst s -> device_wide Ptx.is_sc /\ of_one_size i.

(** [X] is what the PTX model allows of the operations of [trace]. *)
Record ptx_execution : Prop := {
  of_kernel : runs;
  of_trace : is_image;
  allowed_by_ptx : Ptx.consistent X;
  orderly_updates : Ptx.co_follows_reads X;
  no_load_buffering : reads_come_later;
  chains_kept : keeps_chains;
  uniform_seq_cst : seq_cst_is_uniform }.
End Trace.

(** Every PTX execution is a source execution, and has no fault. Soundness.v proves this of any
    kernel that has the four properties. *)
Definition safe_under_ptx (k : kernel) (c : contract) : Prop :=
  forall L trace X, allowed c L -> ptx_execution k c L trace X ->
    consistent k c L (mapped_back trace X) /\ forall i p, ~ fault k c L (mapped_back trace X) p i.

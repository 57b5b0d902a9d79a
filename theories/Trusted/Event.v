(** * What a thread's step shows to the other threads
    Trusted. *)
From Coq Require Import ZArith.
From Cuq Require Export Syntax.

(** [size] bytes from [offset]. A value is the number that the bytes make, least significant first.
    An update both loads and stores. *)
Record access : Set := Access {
  target : Z; offset : Z; size : Z; mode_of : mode; loaded : option Z; stored : option Z }.

(** A thread's whole block, or the lanes of its warp that a mask names. *)
Inductive group : Set := WholeBlock | Lanes (mask : Z).

Record meeting : Set := Meeting { name_of : positive; kind_of : collective; group_of : group }.

Inductive label : Set :=
| Silent
| Accesses (a : access)
| Fences (o : ordering) (s : scope)
| Arrives (m : meeting) (value : Z)
| Leaves (m : meeting) (source answer : Z)
| Returns
| Faults (p : property).

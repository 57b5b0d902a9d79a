(** * Resources
    Trusted: [fits] is what the property `resources` means. *)
From Coq Require Import ZArith List.
From Cuq Require Import Launch.
Local Open Scope Z_scope.

(** An array in shared memory, or a parameter. *)
Record piece : Set := Piece { piece_size : Z; piece_alignment : Z }.

(** [capability] is 80 for sm_80. [large_parameters] needs PTX 8.1 and sm_70. *)
Record footprint : Set :=
  Footprint { capability : Z; large_parameters : bool; static_shared : list piece; parameters : list piece }.

(** The bytes that pieces take in their order, each at the next offset that is aligned. *)
Definition packed (pieces : list piece) : Z :=
  fold_left (fun (offset : Z) (p : piece) => offset + (- offset) mod piece_alignment p + piece_size p) pieces 0.

Definition static_limit : Z := 48 * 1024.

Definition parameter_limit (f : footprint) : Z := if large_parameters f then 32764 else 4096.

(** The most shared memory that a block can opt in to. *)
Definition shared_limit (f : footprint) : Z :=
  1024 * match capability f with
         | 70 | 72 => 96
         | 75 => 64
         | 80 | 87 => 163
         | 86 | 89 | 120 | 121 => 99
         | 90 | 100 | 101 | 103 | 110 => 227
         | _ => 48
         end.

Definition fits (f : footprint) (c : contract) : Prop :=
  packed (static_shared f) <= static_limit /\
  packed (parameters f) <= parameter_limit f /\
  exists L : launch, allowed c L /\ packed (static_shared f) + eval L (fun _ => 0) dynamic_shared <= shared_limit f.

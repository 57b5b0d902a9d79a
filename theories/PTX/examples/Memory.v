(** * What litmus tests cannot say: sizes, shared memory, and the images of barriers
    Not trusted. Tests check this file; the binary does not embed it. *)
From Coq Require Import ZArith List.
From Cuq Require Import Shapes.
From Cuq Require Decision.
Import ListNotations.
Local Open Scope Z_scope.

Definition allows (operations : list Ptx.operation) (source : nat -> Z -> option nat) : bool :=
  Decision.consistentb (Ptx.Execution operations (fun _ _ => 0) source Nat.ltb Nat.ltb (fun _ _ => false)).

Definition first : thread := Thread 0 0 0 0 0 0.
Definition neighbour : thread := Thread 1 0 0 0 0 0.
Definition stranger : thread := Thread 0 0 0 1 0 0.

(** One thread stores 0x0101 in two bytes, and [reader] loads [size] bytes. *)
Definition store_and_load (sp : space) (m : mode) (reader : thread) (size value : Z) : list Ptx.operation :=
  [ Ptx.Operation 0 first (Ptx.Move sp (Access 1 0 2 m None (Some 257)));
    Ptx.Operation 0 reader (Ptx.Move sp (Access 1 0 size m (Some value) None)) ].

Definition below (limit : Z) (r : nat) (x : Z) : option nat := if x <? limit then Some 0%nat else None.
Definition relaxed : mode := Atomic Relaxed Gpu.

Example weak_load_tears : allows (store_and_load Global Plain stranger 2 1) (below 1) = true. Proof. now vm_compute.
Qed.
Example strong_load_does_not : allows (store_and_load Global relaxed stranger 2 1) (below 1) = false. Proof.
now vm_compute. Qed.
Example wider_load_tears : allows (store_and_load Global relaxed stranger 4 1) (below 1) = true. Proof. now vm_compute.
Qed.
Example own_load_does_not : allows (store_and_load Global Plain first 4 1) (below 1) = false. Proof. now vm_compute.
Qed.
Example values_come_from_writes : allows (store_and_load Global Plain stranger 2 258) (below 2) = false. Proof.
now vm_compute. Qed.

Example a_cta_shares : allows (store_and_load Shared Plain neighbour 2 257) (below 2) = true. Proof. now vm_compute.
Qed.
Example two_ctas_do_not : allows (store_and_load Shared Plain stranger 2 257) (below 2) = false. Proof. now vm_compute.
Qed.
Example shared_starts_arbitrary : allows (store_and_load Shared Plain stranger 2 9) (below 0) = true. Proof.
now vm_compute. Qed.
Example global_does_not : allows (store_and_load Global Plain stranger 2 9) (below 0) = false. Proof. now vm_compute.
Qed.

(** The image of a store to shared memory, a meeting of two threads, and a load. *)
Definition across (m : meeting) (value : Z) : list Ptx.operation :=
  operations_by (Kernel [] [Allocation Shared zero (Const 4)] []) (Launch (fun _ => 2) (fun _ _ => 0))
    [ Event first 0 (Accesses (Access 1 0 4 Plain None (Some 1)));
      Event first 0 (Arrives m 0); Event neighbour 0 (Arrives m 0); Event first 0 (Leaves m 0 0);
        Event neighbour 0 (Leaves m 0 0);
      Event neighbour value (Accesses (Access 1 0 4 Plain (Some value) None)) ] abi.

Definition fresh (m : meeting) : bool := allows (across m 1) (fun _ _ => Some (core_of 0)).
Definition stale (m : meeting) : bool := allows (across m 0) (fun _ _ => None).

Example barriers_order_and_shuffles_do_not :
  map (fun m => (fresh m, stale m)) [Meeting 1 Sync WholeBlock; Meeting 1 Sync (Lanes 3); Meeting 1 Shuffle (Lanes 3)] =
  [(true, false); (true, false); (true, true)].
Proof. now vm_compute. Qed.

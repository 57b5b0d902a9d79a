(** * Kernels
    Trusted. A kernel is MIR after calls are inlined, constants folded, and aggregates and pointers
    split into scalar locals. It keeps MIR's blocks and terminators. *)
From Coq Require Import ZArith.
From Cuq Require Export Term.

(** The four properties, which are also the four kinds of fault. *)
Inductive property : Set := Race | Barrier | Memory | Panic.

Inductive ordering : Set := Relaxed | Acquire | Release | AcqRel | SeqCst.
Inductive scope : Set := Cta | Gpu | Sys.
Inductive mode : Set := Plain | Atomic (o : ordering) (s : scope).

(** A byte offset into an allocation, with the alignment that the access needs. *)
Record address : Set := Address { at_allocation : term; at_offset : term; at_align : Z }.

(** What a meeting of threads answers: zero; how many of them gave a value other than zero; which
    lanes did, one bit each; the value of one lane; or which lanes gave the value [source]. *)
Inductive collective : Set := Sync | Tally | Ballot | Shuffle | Match.

(** A value that goes into a local wraps to that local's type. *)
Inductive instruction : Set :=
| Assign (x : positive) (value : term)
(** Any value, for a result that Rust or PTX leaves open. *)
| Choose (x : positive)
(** [count] locals from [first] on hold an array. *)
| Pick (x first : positive) (count : Z) (index : term)
| Put (first : positive) (count : Z) (index value : term)
| Require (otherwise : property) (condition : term)
| Load (x : positive) (a : address) (m : mode)
| Store (ty : type) (a : address) (m : mode) (value : term)
(** Loads [x] and, in the same event, stores [value] if [condition] holds. Both see the new [x]. *)
| Update (x : positive) (a : address) (success failure : ordering) (s : scope) (condition value : term)
| Fence (o : ordering) (s : scope)
(** A barrier of the block or, with a mask, an operation of a warp. [name] tells calls apart. *)
| Meet (x name : positive) (kind : collective) (mask : option term) (value source : term).

Inductive terminator : Set :=
| Goto (target : nat)
| Branch (condition : term) (yes no : nat)
| Return
| Abort (fault : property).

Record block : Set := Block { instructions : list instruction; ending : terminator }.

(** Each block of threads has its own, uninitialised copy of a [Shared] allocation. *)
Inductive space : Set := Global | Shared.

(** [base] is the address of the first byte, and [extent] the number of bytes. *)
Record allocation : Set := Allocation { space_of : space; base : term; extent : term }.

(** Locals 1 to 6 are read-only and hold the thread's position; [locals] lists the types from
    local 7 on. Allocations count from 1, blocks from 0, and block 0 is the entry. *)
Record kernel : Set := Kernel { locals : list type; allocations : list allocation; blocks : list block }.

Inductive clause : Set :=
| Holds (condition : term)
| ForAll (x : positive) (low limit : term) (body : clause).

(** With [early_exit], a thread that has returned holds no meeting up. *)
Record contract : Set := Contract { requires : list clause; early_exit : bool }.

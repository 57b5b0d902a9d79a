(** * The PTX memory model
    Trusted by [cuq litmus] and by the mapping theorem. It follows chapter 8 of the PTX ISA, whose
    sections the comments name, and Lustig, Sahasrabuddhe and Giroux (ASPLOS 2019). Many names are
    also those of the source model, so require this file without importing it. *)
From Coq Require Import ZArith List Bool Relation_Operators.
From Cuq Require Import Execution.
Import ListNotations.
Local Open Scope Z_scope.

(** A numbered barrier of a CTA, or the lanes of one warp that a mask names. *)
Inductive barrier : Set := Numbered (number : Z) | OfWarp (warp mask : Z).

(** The mode [Plain] is [.weak], and a fence that is [SeqCst] is [fence.sc]. [bar.sync] is an
    [Arrive] and then a [Wait]; [round] tells the uses of one barrier apart. *)
Inductive action : Set :=
| Local                            (** any instruction that neither touches nor orders memory *)
| Move (sp : space) (a : access)   (** [ld] loads, [st] stores, and [atom] does both *)
| Red (sp : space) (a : access)
| Fence (o : ordering) (s : scope)
| Arrive (b : barrier) (round : nat)
| Wait (b : barrier) (round : nat).

Record operation : Set := Operation { device : Z; issuer : thread; action_of : action }.

(** Operations are named by their position. The list extends program order, and nothing else. *)
Record execution : Type := Execution {
  operations : list operation;
  (** The byte at each offset of each global variable, before any operation. *)
  initial : Z -> Z -> Z;
  (** The write from which a read takes the byte at an offset, or [None] for the initial one. *)
  source : nat -> Z -> option nat;
  coherence_order : nat -> nat -> bool;
  fence_order : nat -> nat -> bool;
  dependency : nat -> nat -> bool }.

Definition access_in (act : action) : option (space * access) :=
  match act with Move sp a | Red sp a => Some (sp, a) | _ => None end.

Definition mode_in (act : action) : mode :=
  match act with Move _ a | Red _ a => mode_of a | Fence o s => Atomic o s | _ => Plain end.

Definition is_sc (o : ordering) : bool := match o with SeqCst => true | _ => false end.

Definition barrier_eqb (a b : barrier) : bool :=
  match a, b with
  | Numbered m, Numbered n => m =? n
  | OfWarp v m, OfWarp w n => (v =? w) && (m =? n)
  | _, _ => false
  end.

Definition acyclic (R : nat -> nat -> Prop) : Prop := forall i, ~ clos_trans nat R i i.

Section Model.
Variable X : execution.

Definition count : nat := length (operations X).
Definition op (i : nat) : operation := nth i (operations X) (Operation 0 (Thread 0 0 0 0 0 0) Local).
Definition act (i : nat) : action := action_of (op i).

(** ** Operations *)

Definition loads (i : nat) : option Z := match access_in (act i) with Some (_, a) => loaded a | None => None end.
Definition stores (i : nat) : option Z := match access_in (act i) with Some (_, a) => stored a | None => None end.

Definition is_access (i : nat) : bool := if access_in (act i) then true else false.
Definition is_read (i : nat) : bool := if loads i then true else false.
Definition is_write (i : nat) : bool := if stores i then true else false.
Definition is_red (i : nat) : bool := match act i with Red _ _ => true | _ => false end.
Definition is_fence (i : nat) : bool := match act i with Fence _ _ => true | _ => false end.

Definition ordered_as (test : ordering -> bool) (i : nat) : bool :=
  match mode_in (act i) with Atomic o _ => test o | Plain => false end.
Definition is_strong : nat -> bool := ordered_as (fun _ => true).
Definition is_sc_fence (i : nat) : bool := is_fence i && ordered_as is_sc i.

(** ** Threads and scopes (8.5) *)

Definition same_device (i j : nat) : bool := device (op i) =? device (op j).
Definition same_cta (i j : nat) : bool := same_device i j && same_block (issuer (op i)) (issuer (op j)).
Definition same_issuer (i j : nat) : bool := same_device i j && same_thread (issuer (op i)) (issuer (op j)).

Definition po (i j : nat) : bool := (i <? j)%nat && (j <? count)%nat && same_issuer i j.

(** [i] is strong, and its scope includes the thread of [j]. *)
Definition includes (i j : nat) : bool :=
  match mode_in (act i) with
  | Plain => false
  | Atomic _ Cta => same_cta i j
  | Atomic _ Gpu => same_device i j
  | Atomic _ Sys => true
  end.

(** ** Memory. Each CTA has its own copy of a shared variable. *)

Definition in_one_variable (test : access -> access -> bool) (i j : nat) : bool :=
  match access_in (act i), access_in (act j) with
  | Some (Global, a), Some (Global, b) => (target a =? target b) && test a b
  | Some (Shared, a), Some (Shared, b) => (target a =? target b) && test a b && same_cta i j
  | _, _ => false
  end.

Definition within (x : Z) (a : access) : bool := (offset a <=? x) && (x <? offset a + size a).

Definition share_byte (x : Z) : nat -> nat -> bool := in_one_variable (fun a b => within x a && within x b).
Definition same_bytes : nat -> nat -> bool := in_one_variable (fun a b => (offset a =? offset b) && (size a =? size b)).

(** The offsets that an operation touches. *)
Definition bytes (i : nat) : list Z :=
  match access_in (act i) with
  | Some (_, a) => map (fun n => offset a + Z.of_nat n) (seq 0 (Z.to_nat (size a)))
  | None => []
  end.

Definition overlap (i j : nat) : bool := existsb (fun x => share_byte x i j) (bytes i).

(** The byte at offset [x] of a value that [i] loads or stores. *)
Definition byte_in (i : nat) (value : option Z) (x : Z) : Z :=
  match access_in (act i), value with Some (_, a), Some v => (v / 256 ^ (x - offset a)) mod 256 | _, _ => 0 end.

(** Shared memory starts with arbitrary bytes. *)
Definition reads_its_source (r : nat) (x : Z) : bool :=
  match source X r x, access_in (act r) with
  | Some w, _ => is_write w && share_byte x r w && (byte_in r (loads r) x =? byte_in w (stores w) x)
  | None, Some (Global, a) => byte_in r (loads r) x =? initial X (target a) x mod 256
  | None, _ => true
  end.

(** 8.7 *)
Definition morally_strong (i j : nat) : bool :=
  negb (i =? j)%nat && (same_issuer i j || includes i j && includes j i) &&
  (if is_access i && is_access j then same_bytes i j else true).

(** ** Communication order (8.9.7) *)

Definition rf (w r : nat) : bool :=
  if is_write w && is_read r
  then existsb (fun x => match source X r x with Some v => (v =? w)%nat | None => false end) (bytes r)
  else false.

Definition co (v w : nat) : bool := is_write v && is_write w && coherence_order X v w.

Definition fr (r w : nat) : bool :=
  if is_read r && is_write w && negb (r =? w)%nat
  then existsb (fun x => share_byte x r w && match source X r x with Some v => co v w | None => true end) (bytes r)
  else false.

(** ** Causality order *)

(** 8.9.2. Whatever lies inside such a chain both reads and writes. *)
Definition observation : nat -> nat -> Prop := clos_trans nat (fun w r => rf w r && morally_strong w r = true).

(** 8.8. The pattern starts at [i] and ends with the write [w]. *)
Definition release_pattern (i w : nat) : bool :=
  ordered_as is_release i && is_write w && is_strong w &&
  ((i =? w)%nat || po i w && (is_fence i || is_write i && same_bytes i w)).

(** 8.8. The pattern starts with the read [r] and ends at [j]. *)
Definition acquire_pattern (r j : nat) : bool :=
  ordered_as is_acquire j && is_read r && is_strong r && negb (is_red r || is_red j) &&
  ((r =? j)%nat || po r j && (is_fence j || is_read j && same_bytes r j)).

(** 8.9.3 *)
Definition sc (i j : nat) : bool := is_sc_fence i && is_sc_fence j && morally_strong i j && fence_order X i j.

Definition meets (i j : nat) : bool :=
  match act i, act j with
  | Arrive a m, Wait b n => barrier_eqb a b && (m =? n)%nat && same_cta i j
  | _, _ => false
  end.

(** 8.9.4 *)
Definition synchronises (i j : nat) : Prop :=
  sc i j = true \/ meets i j = true \/
  morally_strong i j = true /\ exists w r, release_pattern i w = true /\ observation w r /\ acquire_pattern r j = true.

(** 8.9.5 *)
Definition base : nat -> nat -> Prop := clos_trans nat (fun i j => po i j = true \/ synchronises i j).

Definition cause (i j : nat) : Prop := base i j \/ exists z, observation i z /\ base z j.

(** ** Axioms *)

Definition dep (i j : nat) : bool := po i j && dependency X i j.

(** [r] reads what [i] writes, or a write that depends on what [i] reads. *)
Definition feeds (i r : nat) : bool := rf i r || existsb (fun w => rf w r) (filter (dep i) (seq 0 count)).

Definition ordered_at_one_location (i j : nat) : bool :=
  same_bytes i j && morally_strong i j && (po i j || rf i j || co i j || fr i j).

Record consistent : Prop := {
  reads_written : forall r, is_read r = true -> forallb (reads_its_source r) (bytes r) = true;

  (** 8.9.6. Coherence order is partial. *)
  co_irreflexive : forall w, co w w = false;
  co_transitive : forall u v w, co u v = true -> co v w = true -> co u w = true;
  co_total : forall v w, is_write v && is_write w && morally_strong v w = true -> co v w || co w v = true;

  (** 8.9.3 *)
  sc_acyclic : acyclic (fun i j => sc i j = true);
  sc_total : forall i j, is_sc_fence i && is_sc_fence j && morally_strong i j = true -> sc i j || sc j i = true;

  (** 8.10.1 to 8.10.6 *)
  coherence : forall v w, cause v w -> is_write v && is_write w && overlap v w = true -> co v w = true;
  fence_sc : forall i j, cause i j -> is_sc_fence i && is_sc_fence j && morally_strong i j = true -> sc i j = true;
  atomicity : forall r w, fr r w && morally_strong r w = true -> rf w r || co w r = false;
  no_thin_air : acyclic (fun i j => feeds i j = true);
  sc_per_location : acyclic (fun i j => ordered_at_one_location i j = true);
  (** As in the paper, to observe an [atom] orders its write, and not its read. *)
  causality_of_reads : forall r w, base r w -> rf w r = false;
  causality_of_writes : forall w r, cause w r -> fr r w = false }.

(** No [atom] comes before the write that it reads, or after a later one. The axioms give this for
    morally strong writes. The ISA gives it for all ([unordered_races_suffice] in Decision.v), but the
    paper lets a racing write break it, so it is no part of [consistent]. *)
Definition co_follows_reads : Prop := forall a w, rf w a && co a w || fr a w && co w a = false.
End Model.

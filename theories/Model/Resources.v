(** * Resources
    Trusted as far as [fits], which is what the property `resources` means. The checkers follow. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Launch.
From Cuq Require Arith ArithProof SparseLaunch Preconditions.
Import ListNotations.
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

(** ** The checkers *)

Definition assembles (f : footprint) : bool :=
  (packed (static_shared f) <=? static_limit) && (packed (parameters f) <=? parameter_limit f).

Definition room (f : footprint) : Z := shared_limit f - packed (static_shared f).

Definition check_fit (f : footprint) (c : contract) (s : SparseLaunch.sparse_launch) : bool :=
  assembles f && (input (SparseLaunch.launch_of s) 7 <=? room f) && Preconditions.check_launch c s.

Theorem check_fit_sound (f : footprint) (c : contract) (s : SparseLaunch.sparse_launch) :
  check_fit f c s = true -> fits f c.
Proof.
  unfold check_fit, assembles, room. rewrite !andb_true_iff, !Z.leb_le. intros [[[static passed] dynamic] checked].
  repeat split; [exact static|exact passed|]. exists (SparseLaunch.launch_of s).
  split; [now apply Preconditions.check_launch_allowed|]. unfold dynamic_shared. cbn [eval]. lia.
Qed.

(** Why every launch needs more than the [room]: some of the [clauses], by position, and a certificate. *)
Record excess : Set := Excess { cited : list nat; why : Arith.certificate }.

Definition condition_at (c : contract) (position : nat) : term :=
  match nth position (clauses c) (Holds one) with Holds condition => condition | ForAll _ _ _ _ => one end.

Lemma condition_holds (c : contract) (L : launch) (position : nat) :
  allowed c L -> holds L (fun _ => 0) (condition_at c position).
Proof.
  intros is_allowed. unfold condition_at.
  destruct (nth_in_or_default position (clauses c) (Holds one)) as [listed| ->]; [|discriminate].
  apply (proj1 (Forall_forall _ _) is_allowed) in listed. now destruct nth.
Qed.

Definition check_excess (f : footprint) (c : contract) (e : excess) : bool :=
  negb (assembles f) || Arith.proves (map (condition_at c) (cited e)) (Less (Const (room f)) dynamic_shared) (why e).

Theorem check_excess_sound (f : footprint) (c : contract) (e : excess) : check_excess f c e = true -> ~ fits f c.
Proof.
  unfold check_excess, assembles. intros checked (static%Z.leb_le & passed%Z.leb_le & L & is_allowed & dynamic).
  rewrite static, passed in checked. apply (ArithProof.proves_sound _ _ _ checked L (fun _ => 0)).
  - apply Forall_map, Forall_forall. intros position _. now apply condition_holds.
  - unfold Less, room. cbn [eval compute]. now rewrite (proj2 (Z.ltb_ge _ _)) by lia.
Qed.

(** * The instructions that a compiler emitted
    Trusted: [implements] is what the property ptx says of one match. Go finds the matches, between
    the atomics and fences of a kernel and those of its PTX. Coq does not check that none is missing. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Mapping.
Import ListNotations.

Inductive operation : Set := Loading | Storing | Updating | Fencing.

(** [before] and [after] are the modes of the fences around the instruction, or [Plain] for none. *)
Record pairing : Set := Pairing { performs : operation; asked : mode; before : mode; emitted : mode; after : mode }.

Definition operation_of (l : label) : option operation :=
  match l with
  | Accesses (Access _ _ _ _ (Some _) None) => Some Loading
  | Accesses (Access _ _ _ _ None (Some _)) => Some Storing
  | Accesses (Access _ _ _ _ (Some _) (Some _)) => Some Updating
  | Fences _ _ => Some Fencing
  | _ => None
  end.

Definition fence_with (m : mode) : Ptx.action := match m with Atomic o s => Ptx.Fence o s | Plain => Ptx.Local end.

Definition image_of (k : kernel) (p : pairing) (l : label) : image :=
  Image (fence_with (before p))
        match l with Accesses a => Ptx.Move (space_in k a) (with_mode a (emitted p)) | _ => fence_with (emitted p) end
        (fence_with (after p)).

(** The mapping admits these instructions for every event of that operation. *)
Definition implements (p : pairing) : Prop :=
  forall k L t arrivals l, operation_of l = Some (performs p) -> synchronisation l = asked p ->
  maps k L t arrivals l (image_of k p l).

Definition too_weak (p : pairing) : Prop := ~ implements p.

(** ** The checker. Not trusted. *)

Definition typical (p : pairing) : option label :=
  let accessing got put := Some (Accesses (Access 0 0 0 (asked p) got put)) in
  match performs p, asked p with
  | Loading, _ => accessing (Some 0%Z) None
  | Storing, _ => accessing None (Some 0%Z)
  | Updating, _ => accessing (Some 0%Z) (Some 0%Z)
  | Fencing, Atomic o s => Some (Fences o s)
  | Fencing, Plain => None
  end.

Definition no_kernel : kernel := Kernel [] [] [].

Definition suffices (p : pairing) : bool :=
  match typical p with
  | Some (Accesses a as l) => strong_enough a (image_of no_kernel p l)
  | Some (Fences o s) => provides (at_least o) s (fence_with (emitted p))
  | _ => true
  end.

Lemma fence_with_fences (m : mode) : fence_or_nothing (fence_with m) = true.
Proof. now destruct m. Qed.

Theorem suffices_exactly (p : pairing) : suffices p = true <-> implements p.
Proof.
  destruct p as [kind need first have last]. unfold implements, maps, image_of.
  cbn [performs asked before emitted after leading core trailing]. split.
  - intros enough k L t arrivals l. rewrite !fence_with_fences.
    destruct l as [|[? ? ? m [got|] [put|]]|o s| | | |]; try discriminate; intros [= <-] <-; repeat split;
      try exact enough.
    rewrite fence_with_fences. exact enough.
  - intros every.
    specialize (every no_kernel (Launch (fun _ => 0%Z) (fun _ _ => 0%Z)) (Thread 0 0 0 0 0 0) (fun _ => 0)).
    destruct kind;
      [apply (every (Accesses (Access 0 0 0 need (Some 0%Z) None)))|apply
        (every (Accesses (Access 0 0 0 need None (Some 0%Z))))
                   |apply (every (Accesses (Access 0 0 0 need (Some 0%Z) (Some 0%Z))))|]; try reflexivity.
    destruct need as [|o s]; [reflexivity|].
    now destruct (every (Fences o s) eq_refl eq_refl) as (_ & _ & [_ provided]%andb_prop).
Qed.

Theorem all_implement (all : list pairing) : forallb suffices all = true -> Forall implements all.
Proof.
  intros checked. apply Forall_forall. intros p listed.
  apply suffices_exactly, (proj1 (forallb_forall _ _) checked p listed).
Qed.

Theorem none_implements (all : list pairing) : forallb (fun p => negb (suffices p)) all = true -> Forall too_weak all.
Proof.
  intros checked. apply Forall_forall. intros p listed enough%suffices_exactly.
  apply (proj1 (forallb_forall _ _) checked) in listed. now rewrite enough in listed.
Qed.

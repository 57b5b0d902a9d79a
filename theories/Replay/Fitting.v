(** * The checkers of resources
    Not trusted. A launch shows that a kernel fits, and a certificate that none does. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Launch Resources.
From Cuq Require Arith ArithProof SparseLaunch Preconditions.
Local Open Scope Z_scope.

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

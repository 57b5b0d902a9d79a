(** * Concrete launches
    Not trusted. A launch lists its inputs, and gives each buffer as a repeated pattern with a few
    patches, so that buffers can be huge. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Launch Tables.
Import ListNotations.
Local Open Scope Z_scope.

(** A patch is an offset and the bytes from there on. An empty pattern stands for zeroes. *)
Record buffer : Set := Buffer { buffer_pattern : list Z; buffer_patches : list (Z * list Z) }.

(** Inputs and allocations count from 1. Missing ones are zero. *)
Record sparse_launch : Set := SparseLaunch { launch_inputs : list Z; launch_buffers : list buffer }.

Definition period (b : buffer) : Z := Z.max 1 (Z.of_nat (length (buffer_pattern b))).

Definition pattern_byte (b : buffer) : Z -> Z :=
  let every := period b in fun position => nth (Z.to_nat (position mod every)) (buffer_pattern b) 0.

Fixpoint patch_in (position : Z) (bytes : list Z) (patched : table (option Z)) : table (option Z) :=
  match bytes with
  | [] => patched
  | first :: rest => put (number_key position) (Some first) (patch_in (Z.succ position) rest patched)
  end.

Definition buffer_byte (b : buffer) : Z -> Z :=
  let patched := fold_right (fun patch => patch_in (fst patch) (snd patch)) blank (buffer_patches b) in
  let otherwise := pattern_byte b in
  fun position =>
    match get None (number_key position) patched with Some value => value | None => otherwise position end.

Definition buffer_of (s : sparse_launch) (allocation : Z) : buffer :=
  nth (Z.to_nat (allocation - 1)) (launch_buffers s) (Buffer [] []).

Definition launch_of (s : sparse_launch) : launch :=
  let readers := map buffer_byte (launch_buffers s) in
  let missing := buffer_byte (Buffer [] []) in
  Launch (fun i => nth (pred (Pos.to_nat i)) (launch_inputs s) 0)
    (fun allocation => nth (Z.to_nat (allocation - 1)) readers missing).

Definition unpatched (b : buffer) (low limit : Z) : bool :=
  forallb (fun patch => (limit <=? fst patch) |||
            (fst patch + Z.of_nat (length (snd patch)) <=? low)) (buffer_patches b).

Lemma patch_in_outside (bytes : list Z) (first position : Z) (patched : table (option Z)) :
  position < first \/ first + Z.of_nat (length bytes) <= position ->
  get None (number_key position) (patch_in first bytes patched) = get None (number_key position) patched.
Proof.
  revert first. induction bytes as [|value rest IH]; intros first outside; [easy|]. cbn [patch_in length] in *.
  rewrite get_put_other; [apply IH; lia|]. intros equal%number_key_injective. lia.
Qed.

Lemma unpatched_contents (s : sparse_launch) (allocation low limit position : Z) :
  unpatched (buffer_of s allocation) low limit = true -> low <= position < limit ->
  contents (launch_of s) allocation position = pattern_byte (buffer_of s allocation) position.
Proof.
  cbn [launch_of contents]. rewrite map_nth. fold (buffer_of s allocation). unfold unpatched, buffer_byte.
  intros clear inside.
  induction buffer_patches as [|patch rest IH]; cbn [fold_right forallb] in *; [now rewrite get_blank|].
  apply andb_prop in clear as [apart%either_true others]. rewrite !Z.leb_le in apart. rewrite patch_in_outside by lia.
  auto.
Qed.

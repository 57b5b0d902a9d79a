(** * What a step's label says about the states around it
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Threads Substitution.
Import ListNotations.
Local Open Scope Z_scope.

Section Steps.
Variables (k : kernel) (c : contract) (L : launch) (t : thread).

(** [mask_requirements], of numbers. *)
Definition well_masked (m : meeting) (source : Z) : Prop :=
  match group_of m with
  | WholeBlock => kind_of m <> Shuffle
  | Lanes mask =>
      Z.testbit mask (lane L t) = true /\
      (kind_of m = Shuffle -> 0 <= source < 32 /\ Z.testbit mask source = true) /\
      (early_exit c = false -> 0 < mask -> 32 * warp L t + Z.log2 mask < input L 1 * (input L 2 * input L 3))
  end.

Lemma bit_length_log2 (mask : Z) : 0 < mask -> compute (contents L) OpBitLength mask 0 0 = Z.log2 mask + 1.
Proof. destruct mask as [|[p|p|]|]; try easy; intros _; cbn [compute Z.log2 Pos.size]; lia. Qed.

Lemma requirements_well_masked (x name : positive) (kind : collective) (mask : option term) (value source : term)
    (s : state) :
  (forall r, In r (requirements k c (Meet x name kind mask value source)) -> holds L (read t (values s)) (snd r)) ->
  well_masked (meeting_in L t (values s) name kind mask) (value_in L t (values s) source).
Proof.
  unfold well_masked. destruct mask as [mask|]; cbn [requirements meeting_in group_of kind_of].
  2: { intros required ->. now apply (required _ (or_introl eq_refl)). }
  unfold mask_requirements. intros required. split; [|split].
  - apply bit_testbit; [apply lane_range|]. exact (required _ (or_introl eq_refl)).
  - intros ->. specialize (required _ (or_intror (or_introl eq_refl))).
    apply holds_And in required as [in_warp%holds_Within named]. split; [exact in_warp|].
    apply bit_testbit; [apply in_warp|exact named].
  - intros strict positive_mask. rewrite strict in required.
    specialize (required _ (or_intror (in_elt _ _ _))). apply holds_AtMost in required.
    change (32 * warp L t + compute (contents L) OpBitLength (value_in L t (values s) mask) 0 0
            <= input L 1 * (input L 2 * input L 3)) in required.
    rewrite bit_length_log2 in required by exact positive_mask. lia.
Qed.

Definition about_to_leave (s : state) (m : meeting) (source : Z) : Prop :=
  forall reply, exists next, step k c L t s reply = Some (Leaves m source reply, next) /\ status_of next = Running.

Lemma step_not_waiting (s next : state) (reply : Z) (l : label) :
  status_of s <> Waiting -> step k c L t s reply = Some (l, next) ->
  match l with
  | Arrives m _ =>
      status_of next = Waiting /\ values next = values s /\
      exists source, well_masked m source /\ about_to_leave next m source
  | Leaves _ _ _ => False
  | Returns => status_of next = Stopped
  | _ => status_of next <> Waiting
  end.
Proof.
  unfold step at 1. destruct (status_of s); [intros _|easy..].
  destruct (instructions (code s)) as [|i rest] eqn:next_instruction.
  { unfold run_terminator. destruct (ending (code s)); now intros [= <- <-]. }
  unfold run_instruction. destruct find as [[p condition]|] eqn:unmet; [now intros [= <- <-]|].
  destruct i; unfold finish; cbn [effect]; try destruct (truthy (value_in L t (write _ _ _ _) _)); intros [= <- <-];
    try easy.
  repeat split. exists (value_in L t (values s) source). split.
  - eapply requirements_well_masked. intros r required.
    apply holds_truthy, negb_false_iff, (find_none _ _ unmet r required).
  - intros answer. unfold step. cbn [status_of code]. rewrite next_instruction. now eexists.
Qed.

Lemma step_load (s next : state) (reply : Z) (a : access) (x : positive) (from : address) (m : mode)
    (rest : list instruction) :
  instructions (code s) = Load x from m :: rest -> step k c L t s reply = Some (Accesses a, next) ->
  size a = size_of (type_of k x) /\ loaded a = Some (bytes_of (type_of k x) reply).
Proof.
  unfold step, run_instruction. intros ->.
  destruct (status_of s); [destruct find as [[]|]|..]; try discriminate; now intros [= <- _].
Qed.
End Steps.

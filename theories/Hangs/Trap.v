(** * States that a thread cannot leave
    Not trusted. A trap gives ranges for some locals at the start of some blocks. If no path from one
    of them returns or leaves the ranges, a thread in the trap never returns, whatever the others do. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Substitution Tables Interleaving SparseLaunch Threads Machine Cycle Range.
Import ListNotations.

Definition ranges : Set := list (positive * range).

(** [at_present] describes the thread as it is now. *)
Record trap : Set := Trap { at_present : ranges; at_blocks : list (nat * ranges) }.

Definition spares (allocation : Z) (i : instruction) : bool :=
  match i with
  | Store _ a _ _ | Update _ a _ _ _ _ _ =>
      match at_allocation a with Const other => negb (other =? allocation)%Z | _ => false end
  | _ => true
  end.

Section Trap.
Variables (k : kernel) (c : contract) (sparse : sparse_launch) (L : launch).

Definition is_read_only (allocation : Z) : bool :=
  every (fun b => every (spares allocation) (instructions b)) (blocks k).

(** A load from a buffer that nobody writes gets what the launch left there. *)
Definition estimate_load (allocation offset : option range) (ty : type) : option range :=
  let initial a := estimate_apply sparse L (OpInitial a ty) offset (exactly 0) (exactly 0) in
  let known := match only allocation with Some a => if is_read_only a then initial a else None | None => None end in
  if known then known else wrapped ty None.

Section Thread.
Variables (t : thread) (inside : list (nat * ranges)).

Definition local (known : table (option range)) (x : positive) : option range :=
  if (x <? 7)%positive then exactly (read t blank x) else get None x known.

Definition known_from : ranges -> table (option range) :=
  fold_right (fun entry => put (fst entry) (Some (snd entry))) blank.

Definition after (known : table (option range)) (i : instruction) : table (option range) :=
  let value := estimate sparse L (local known) in
  let set x v := put x (wrapped (type_of k x) v) known in
  match i with
  | Assign x v => set x (value v)
  | Load x a _ => put x (estimate_load (value (at_allocation a)) (value (at_offset a)) (type_of k x)) known
  | Choose x | Pick x _ _ _ | Update x _ _ _ _ _ _ | Meet x _ _ _ _ _ => set x None
  | Put first count _ _ => fold_right (fun index => put (element first index) None) known (span 0 count)
  | Require _ _ | Store _ _ _ _ | Fence _ _ => known
  end.

Definition stays_at (known : table (option range)) (target : nat) : bool :=
  existsb (fun '(index, wanted) => Nat.eqb index target &&&
                                   every (fun '(x, r) => includes r (local known x)) wanted) inside.

Definition stays (known : table (option range)) (code : block) : bool :=
  let last := fold_left after (instructions code) known in
  match ending code with
  | Goto target => stays_at last target
  | Branch condition yes no =>
      match truth (estimate sparse L (local last) condition) with
      | Some taken => stays_at last (if taken then yes else no)
      | None => stays_at last yes &&& stays_at last no
      end
  | Return => false
  | Abort _ => true
  end.

Definition is_closed : bool := every (fun '(index, given) => stays (known_from given) (block_at k index)) inside.
End Thread.

Definition catches (m : machine) (t : thread) (p : trap) : bool :=
  let s := state_in (slot_of k m t) in
  match status_of s with Running => true | _ => false end &&&
  every (fun '(x, r) => includes r (exactly (read t (values s) x))) (at_present p) &&&
  stays t (at_blocks p) (known_from (at_present p)) (code s) &&& is_closed t (at_blocks p).

(** ** Soundness *)

Variable shape : list (Z * Z * Z).

Definition is_spared (allocation : Z) (m : machine) : Prop :=
  (forall t, every (spares allocation) (instructions (code (state_in (slot_of k m t)))) = true) /\
  forall x, in_allocation x = allocation -> byte_at L (bytes m) x = (contents L allocation (byte x) mod 256)%Z.

Definition unwritten (m : machine) : Prop :=
  forall allocation, is_read_only allocation = true -> is_spared allocation m.

Lemma read_only_block (allocation : Z) (index : nat) :
  is_read_only allocation = true -> every (spares allocation) (instructions (block_at k index)) = true.
Proof.
  unfold is_read_only, block_at. rewrite every_iff. intros all.
  destruct (nth_in_or_default index (blocks k) (Block [] (Abort Memory))) as [listed| ->]; auto.
Qed.

Lemma step_spares (allocation : Z) (t : thread) (s next : state) (reply : Z) (l : label) :
  is_read_only allocation = true -> every (spares allocation) (instructions (code s)) = true ->
  step k c L t s reply = Some (l, next) ->
  every (spares allocation) (instructions (code next)) = true /\
  forall a, l = Accesses a -> stored a <> None -> target a <> allocation.
Proof.
  intros frozen. unfold step, run_terminator, run_instruction, stop.
  destruct (instructions (code s)) as [|i rest] eqn:listed; intros spared.
  { destruct (status_of s), (ending (code s)); intros [= <- <-]; cbn [code]; rewrite ?listed; now split;
      auto using read_only_block. }
  assert (finishes : Some (finish k L t i rest s reply) = Some (l, next) ->
            every (spares allocation) (instructions (code next)) = true /\
            forall a, l = Accesses a -> stored a <> None -> target a <> allocation).
  { apply both_true in spared as [first later]. unfold finish.
    destruct i; cbn [effect]; try destruct (truthy _); intros [= <- <-]; (split; [exact later|]); intros b [= <-];
      try easy;
      cbn [spares] in first; destruct at_allocation; try easy; intros _; now apply Z.eqb_neq, negb_true_iff. }
  destruct status_of; [|exact finishes|easy]. destruct find as [[]|]; [|destruct i; try exact finishes];
    intros [= <- <-]; cbn [code]; now rewrite listed.
Qed.

Lemma unwritten_step (m next : machine) (t : thread) (e : event) :
  unwritten m -> take_step k c L m t = Some (e, next) -> unwritten next.
Proof.
  unfold take_step. destruct step as [[l s]|] eqn:steps; [|easy]. intros before [= _ <-] allocation frozen.
  destruct (before _ frozen) as [codes memory], (step_spares _ _ _ _ _ _ frozen (codes t) steps) as [later elsewhere].
  split.
  - intros u. rewrite slot_of_put. now destruct same_thread.
  - intros x here. cbn [bytes]. rewrite byte_at_store. destruct l as [|[? ? ? ? ? [value|]]| | | | |]; auto.
    destruct in_dec as [[there _]%covers_iff|_]; [|auto]. destruct (elsewhere _ eq_refl); [easy|congruence].
Qed.

Lemma unwritten_release (m : machine) (all : list thread) : unwritten m -> unwritten (release k L m all).
Proof. intros before allocation [codes memory]%before. split; [|easy]. intros t. now rewrite state_in_release. Qed.

Lemma always_unwritten (schedule : list thread) : unwritten (follow k c L shape at_launch schedule).
Proof.
  apply follow_keeps; eauto using unwritten_step, unwritten_release. intros allocation frozen. split.
  - intros t. unfold slot_of. cbn [slots_of at_launch]. rewrite get_blank. now apply read_only_block.
  - intros x <-. unfold byte_at, stored_in. cbn [bytes at_launch]. now rewrite !get_blank.
Qed.

Hypothesis is_sparse : L = launch_of sparse.

Lemma estimate_load_sound (m : machine) (t : thread) (a offset : Z) (which places : option range) (ty : type) :
  unwritten m -> lies_in a which -> lies_in offset places ->
  lies_in (wrap ty (load k L (bytes m) t a offset ty)) (estimate_load which places ty).
Proof.
  intros before first second. pose proof (@wrapped_sound ty (load k L (bytes m) t a offset ty) None I) as any.
  unfold estimate_load. destruct (only which) as [b|] eqn:one; [|easy]. rewrite <- (only_sound first one).
  destruct is_read_only eqn:frozen; [|easy]. destruct (before _ frozen) as [_ memory].
  pose proof (estimate_apply_sound sparse (OpInitial a ty) second (exactly_sound 0) (exactly_sound 0)) as initial.
  rewrite <- is_sparse in initial. destruct estimate_apply; [|easy].
  replace (load _ _ _ _ _ _ _) with (little_endian (contents L a) offset (Z.to_nat (size_of ty))); [exact initial|].
  unfold load. clear - memory. revert offset. induction (Z.to_nat _) as [|count IH]; intros offset; [easy|].
  cbn [little_endian]. now rewrite memory, Z.mod_mod, IH.
Qed.

Section Caught.
Variables (t : thread) (inside : list (nat * ranges)).
Hypothesis closed : is_closed t inside = true.

Definition describes (known : table (option range)) (stored : table Z) : Prop :=
  forall x, lies_in (read t stored x) (local t known x).

Definition is_trapped (s : state) : Prop :=
  status_of s = Stopped \/
  (status_of s = Waiting -> match instructions (code s) with Meet _ _ _ _ _ _ :: _ => True | _ => False end) /\
  exists known, describes known (values s) /\ stays t inside known (code s) = true.

Lemma describes_given (given : ranges) (stored : table Z) :
  (forall x r, In (x, r) given -> lies_in (read t stored x) (Some r)) -> describes (known_from given) stored.
Proof.
  intros all x. unfold local. pose proof (read_cases t stored x) as own.
  destruct Pos.ltb; [rewrite own; apply exactly_sound|].
  induction given as [|[y r] rest IH]; cbn [known_from fold_right fst snd]; [now rewrite get_blank|].
  destruct (Pos.eq_dec x y) as [->|other]; [rewrite get_put_same|rewrite get_put_other by easy];
    auto using in_eq, in_cons.
Qed.

Lemma describes_write (known later : table (option range)) (stored : table Z) (x : positive) (n : Z) :
  describes known stored -> lies_in (wrap (type_of k x) n) (get None x later) ->
  (forall y, y <> x -> get None y later = get None y known \/ get None y later = None) ->
  describes later (write k x n stored).
Proof.
  intros before new others y. specialize (before y). unfold local in *. rewrite read_cases in *.
  destruct Pos.ltb; [easy|]. unfold write. fold (@put Z).
  destruct (Pos.eq_dec y x) as [->|other]; [now rewrite get_put_same|].
  rewrite get_put_other by easy. now destruct (others y other) as [-> | ->].
Qed.

Lemma describes_set (known : table (option range)) (stored : table Z) (x : positive) (n : Z) (v : option range) :
  describes known stored -> lies_in n v -> describes (put x (wrapped (type_of k x) v) known) (write k x n stored).
Proof.
  intros before fits. apply (describes_write known); [easy|rewrite get_put_same; now apply wrapped_sound|].
  intros y other. left. now apply get_put_other.
Qed.

Lemma trapped_at (known : table (option range)) (stored : table Z) (target : nat) :
  describes known stored -> stays_at t inside known target = true ->
  is_trapped (State (block_at k target) stored Running).
Proof.
  intros before ([index wanted] & listed & [->%Nat.eqb_eq covered]%both_true)%existsb_exists. right. split; [easy|].
  exists (known_from wanted). split; [|exact (proj1 (every_iff _ _) closed _ listed)]. apply describes_given.
  intros x r entry. exact (includes_sound _ _ _ (proj1 (every_iff _ _) covered _ entry) (before x)).
Qed.

Lemma trapped_step (m : machine) (s : slot) (l : label) (next : state) :
  unwritten m -> is_trapped (state_in s) -> step k c L t (state_in s) (reply_to k L (bytes m) t s) = Some (l, next) ->
  l <> Returns /\ is_trapped next.
Proof.
  unfold step, reply_to, run_terminator, run_instruction, stop.
  intros frozen [->|(meets & known & before & staying)]; [easy|].
  pose proof (fun e => estimate_sound sparse _ _ e before) as value. rewrite <- is_sparse in value.
  pose proof staying as still. unfold stays in staying.
  destruct (instructions (code (state_in s))) as [|i rest] eqn:listed.
  { destruct status_of; [|now destruct meets|easy]. cbn [fold_left] in staying.
    destruct ending as [|condition yes no| |]; intros [= <- <-]; (split; [easy|]); [| |easy|now left];
      apply (trapped_at known); try assumption.
    pose proof (truth_sound (value condition)) as taken. unfold value_in. destruct truth; [now rewrite taken|].
    apply both_true in staying. now destruct truthy. }
  assert (goes_on : forall stored, describes (after t known i) stored ->
            is_trapped (State (Block rest (ending (code (state_in s)))) stored Running))
    by (right; split; [easy|eauto]).
  destruct status_of; [| |easy]; unfold finish.
  2: { destruct i; try now destruct meets. intros [= <- <-]. split; [easy|]. now apply goes_on, describes_set. }
  destruct find as [[]|] eqn:required; [intros [= <- <-]; split; [easy|now left]|].
  destruct i as [| | |first count index v| | | | | |]; cbn [effect];
    try destruct (truthy (value_in L t (write _ _ _ _) _));
    intros [= <- <-]; (split; [easy|]); try apply goes_on; try apply describes_set; try easy; try apply value.
  - pose proof (find_none _ _ required _ (in_eq _ _)) as within.
    apply negb_false_iff, holds_truthy, holds_Within, (in_span 0 count) in within.
    assert (cleared : forall y, get None y (after t known (Put first count index v)) = None \/
              ~ In y (map (element first) (span 0 count)) /\
              get None y (after t known (Put first count index v)) = get None y known).
    { intros y. cbn [after]. clear. induction span as [|j others IH]; cbn [fold_right map In]; [now right|].
      destruct (Pos.eq_dec y (element first j)) as [->|other]; [left; apply get_put_same|].
      rewrite get_put_other by easy. intuition congruence. }
    apply (describes_write known); [easy| |intros y _; destruct (cleared y); tauto].
    destruct (cleared (element first (value_in L t (values (state_in s)) index))) as [->|[[] _]];
      [easy|now apply in_map].
  - apply (describes_write known); cbn [after]; [easy|rewrite get_put_same|auto using get_put_other].
    apply estimate_load_sound; [easy|apply value..].
  - right. cbn [code values]. rewrite listed. eauto.
Qed.
End Caught.

Theorem catches_sound (so_far schedule : list thread) (t : thread) (p : trap)
    (m := follow k c L shape at_launch so_far) :
  catches m t p = true -> is_returned (slot_of k m t) = false ->
  is_returned (slot_of k (follow k c L shape m schedule) t) = false.
Proof.
  intros [[[running described]%both_true staying]%both_true closed]%both_true alive.
  apply (follow_keeps k c L shape (fun m => unwritten m /\ is_trapped t (at_blocks p) (state_in (slot_of k m t)) /\
                                            is_returned (slot_of k m t) = false)).
  - intros n all (frozen & trapped & here). rewrite state_in_release. split; [now apply unwritten_release|].
    split; [easy|]. now destruct (slot_of_release k L n all t) as [[_ ->]|[_ ->]].
  - intros n u e next (frozen & trapped & here) stepped. split; [eauto using unwritten_step|].
    unfold take_step in stepped.
    destruct step as [[l s]|] eqn:steps; [|easy]. injection stepped as _ <-. rewrite slot_of_put.
    destruct (Threads.same_thread_spec u t) as [->|_]; [|easy].
    destruct (trapped_step _ _ closed _ _ _ _ frozen trapped steps). split; [easy|now destruct l].
  - split; [apply always_unwritten|]. split; [|easy]. right. split; [now destruct status_of|].
    exists (known_from (at_present p)). split; [|easy]. apply describes_given. intros x r entry.
    exact (includes_sound _ _ _ (proj1 (every_iff _ _) described _ entry) (exactly_sound _)).
Qed.
End Trap.

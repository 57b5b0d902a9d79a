(** * One thread
    Trusted. [step] runs one instruction or terminator. What a load reads, a meeting answers or
    [Choose] picks is its argument [reply]; Trusted/Consistency.v says which replies can occur.
    Nothing blocks silently: whatever cannot go on is a fault. *)
From Coq Require Import ZArith List Bool FMapPositive.
From Cuq Require Export Event Launch.
Import ListNotations.
Local Open Scope Z_scope.

Inductive status : Set := Running | Waiting | Stopped.

(** [code] is what remains of the current block. *)
Record state : Type := State { code : block; values : PositiveMap.t Z; status_of : status }.

Definition type_of (k : kernel) (x : positive) : type :=
  if (x <? 7)%positive then Integer else nth (Z.to_nat (Zpos x - 7)) (locals k) Integer.

Definition block_at (k : kernel) (index : nat) : block := nth index (blocks k) (Block [] (Abort Memory)).

Definition start (k : kernel) : state := State (block_at k 0) (PositiveMap.empty Z) Running.

Definition read (t : thread) (stored : PositiveMap.t Z) : valuation := fun x =>
  match x with
  | 1 => thread_x t | 2 => thread_y t | 3 => thread_z t | 4 => block_x t | 5 => block_y t | 6 => block_z t
  | _ => match PositiveMap.find x stored with Some n => n | None => 0%Z end
  end%positive.

Definition write (k : kernel) (x : positive) (n : Z) (stored : PositiveMap.t Z) : PositiveMap.t Z :=
  PositiveMap.add x (wrap (type_of k x) n) stored.

Definition element (first : positive) (index : Z) : positive := Z.to_pos (Zpos first + index).

(** The bytes of [n] as a value of type [ty], read as an unsigned number. *)
Definition bytes_of (ty : type) (n : Z) : Z := Z.land n (Z.ones (8 * size_of ty)).

(** ** What must hold for an instruction to run *)

Fixpoint by_allocation (field : allocation -> term) (otherwise number : term) (first : Z) (all : list allocation) :
    term :=
  match all with
  | [] => otherwise
  | a :: rest => If (Equal number (Const first)) (field a) (by_allocation field otherwise number (first + 1) rest)
  end.

Definition access_requirements (k : kernel) (a : address) (ty : type) : list (property * term) :=
  let bytes := by_allocation extent (Const (-1)) (at_allocation a) 1 (allocations k) in
  let origin := by_allocation base zero (at_allocation a) 1 (allocations k) in
  [ (Memory, And (AtMost zero (at_offset a)) (AtMost (Add (at_offset a) (Const (size_of ty))) bytes));
    (Memory, Equal (Mod (Add origin (at_offset a)) (Const (at_align a))) zero) ].

(** A mask names its caller and the lane that a shuffle reads. A lane that the block does not have
    never arrives, like one that has returned. *)
Definition mask_requirements (c : contract) (kind : collective) (mask source : term) : list (property * term) :=
  (Memory, Bit mask own_lane) ::
  match kind with Shuffle => [(Memory, And (Within zero source (Const 32)) (Bit mask source))] | _ => [] end ++
  if early_exit c then [] else [(Barrier, AtMost (Add (Mul (Const 32) own_warp) (BitLength mask)) block_size)].

Definition requirements (k : kernel) (c : contract) (i : instruction) : list (property * term) :=
  match i with
  | Require otherwise condition => [(otherwise, condition)]
  | Pick _ _ count index | Put _ count index _ => [(Memory, Within zero index (Const count))]
  | Load x a _ | Update x a _ _ _ _ _ => access_requirements k a (type_of k x)
  | Store ty a _ _ => access_requirements k a ty
  | Meet _ _ kind (Some mask) _ source => mask_requirements c kind mask source
  (* In a whole block, a lane's number names several threads, so a shuffle has no answer. *)
  | Meet _ _ kind None _ _ => match kind with Shuffle => [(Memory, zero)] | _ => [] end
  | _ => []
  end.

(** ** Steps *)

Section Step.
Variables (k : kernel) (c : contract) (L : launch) (t : thread).

Definition value_in (stored : PositiveMap.t Z) : term -> Z := eval L (read t stored).

Definition meeting_in (stored : PositiveMap.t Z) (name : positive) (kind : collective) (mask : option term) : meeting :=
  Meeting name kind (match mask with Some lanes => Lanes (value_in stored lanes) | None => WholeBlock end).

(** The effect of an instruction whose requirements hold. Of a [Meet], this is the second step. *)
Definition effect (i : instruction) (stored : PositiveMap.t Z) (reply : Z) : label * PositiveMap.t Z :=
  let value := value_in stored in
  let accesses a ty m got put :=
    Accesses (Access (value (at_allocation a)) (value (at_offset a)) (size_of ty) m
                     (option_map (bytes_of ty) got) (option_map (bytes_of ty) put)) in
  match i with
  | Assign x v => (Silent, write k x (value v) stored)
  | Choose x => (Silent, write k x reply stored)
  | Pick x first _ index => (Silent, write k x (read t stored (element first (value index))) stored)
  | Put first _ index v => (Silent, write k (element first (value index)) (value v) stored)
  | Require _ _ => (Silent, stored)
  | Load x a m => (accesses a (type_of k x) m (Some reply) None, write k x reply stored)
  | Store ty a m v => (accesses a ty m None (Some (wrap ty (value v))), stored)
  | Update x a success failure s condition v =>
      let after := write k x reply stored in
      (if truthy (value_in after condition)
       then accesses a (type_of k x) (Atomic success s) (Some reply) (Some (value_in after v))
       else accesses a (type_of k x) (Atomic failure s) (Some reply) None, after)
  | Fence o s => (Fences o s, stored)
  | Meet x name kind mask _ source =>
      (Leaves (meeting_in stored name kind mask) (value source) reply, write k x reply stored)
  end.

Definition stop (l : label) (s : state) : label * state := (l, State (code s) (values s) Stopped).

Definition run_terminator (s : state) : label * state :=
  let jump index := (Silent, State (block_at k index) (values s) Running) in
  match ending (code s) with
  | Goto index => jump index
  | Branch condition yes no => jump (if truthy (value_in (values s) condition) then yes else no)
  | Return => stop Returns s
  | Abort p => stop (Faults p) s
  end.

Definition finish (i : instruction) (rest : list instruction) (s : state) (reply : Z) : label * state :=
  let (l, stored) := effect i (values s) reply in (l, State (Block rest (ending (code s))) stored Running).

Definition run_instruction (i : instruction) (rest : list instruction) (s : state) (reply : Z) : label * state :=
  match find (fun r => negb (truthy (value_in (values s) (snd r)))) (requirements k c i), i with
  | Some (p, _), _ => stop (Faults p) s
  | None, Meet _ name kind mask v _ =>
      (Arrives (meeting_in (values s) name kind mask) (value_in (values s) v), State (code s) (values s) Waiting)
  | None, _ => finish i rest s reply
  end.

(** Only a thread that has returned or faulted has no step. *)
Definition step (s : state) (reply : Z) : option (label * state) :=
  match status_of s, instructions (code s) with
  | Stopped, _ => None
  | _, [] => Some (run_terminator s)
  | Running, i :: rest => Some (run_instruction i rest s reply)
  | Waiting, i :: rest => Some (finish i rest s reply)
  end.
End Step.

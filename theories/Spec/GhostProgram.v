(** * The ghost program of a kernel
    Not trusted. A ghost program is a kernel without memory or meetings. It runs one thread's code, and
    keeps ghost locals about one watched element. It assumes what a load can read, with
    [Require Memory], and asserts what others rely on, with [Require Panic]. So a proof that it never
    panics, from the ordinary checker, is a proof about values. search/spec mirrors this file. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Scope.
Import ListNotations.
Local Open Scope Z_scope.

(** What the elements of an allocation hold after each barrier. In the terms, variable 1 is the
    round, which counts barriers, 2 the element's index, 3 its value, and 4 to 6 the block's index.
    The thread at [writer] wrote the element in round [since] or later. If [since] is negative, it
    may not have. *)
Record barrier_invariant : Set :=
  BarrierInvariant { buffer : Z; element_type : type; says : term; since : term; writer : list term }.

(** The way in which every update moves an element. *)
Inductive trend : Set := Rises | Falls | Wanders.

(** What a thread records of its atomic updates to the watched element. Each starts at zero. *)
Inductive account : Set :=
| Given   (** the sum of its changes, wrapped *)
| Peak    (** the value furthest along the trend that it has stored, less the launch's *)
| Latest. (** the last value to which it has changed the element, less the launch's *)

Inductive duty : Set :=
| AtBarriers (p : barrier_invariant) (index : term)
(** [claim] holds if the element ends as this thread leaves it. [owner] is a thread's whole position. *)
| AtReturn (allocation : Z) (ty : type) (position : term) (owner : list term) (claim : term)
(** Only updates write the element. [claim] holds at each return, with the accounts as variables 7 to 9. *)
| AtUpdates (allocation : Z) (ty : type) (position : term) (way : trend) (claim : term).

(** What ghost programs share with the rules for folds. *)
Record remarks : Set := Remarks {
  (** What they assert and what they assume of a thread's locals, when this much of a block is left. *)
  claims : block -> list term; givens : block -> list term;
  (** What any load from an allocation reads, over the variables of a barrier invariant. Variable 2 is the offset. *)
  readings : list (Z * type * term);
  (** The watched element is updated from one round until before another, and before that only zeroed. *)
  window : option (Z * Z);
  (** Assignments whose value only the rule needs to follow. *)
  blurred : list (positive * term) }.

Definition no_remarks : remarks := Remarks (fun _ => []) (fun _ => []) [] None [].

Record setting : Set := Setting {
  (** Allocations that no thread writes. *)
  read_only : list Z;
  barrier_invariants : list barrier_invariant;
  (** Whether the owner of an [AtReturn] alone writes its element. *)
  exclusive : bool;
  remarked : remarks }.

Inductive ghost : Set :=
| Round        (** barriers left so far *)
| Dirty        (** the one allocation stored to in this round; 0 for none, and -1 for several *)
| When         (** the round of the latest store to the watched element, plus one; else 0 *)
| Current      (** that store's value *)
| Offset       (** of the latest load or update *)
| Synced       (** 0 until the thread may have synchronised with another, other than at a barrier *)
| Account (which : account).

Definition first_ghost (k : kernel) : positive := Z.to_pos (7 + Z.of_nat (length (locals k))).

Definition ghost_local (k : kernel) (g : ghost) : positive :=
  (first_ghost k + match g with
                   | Round => 1 | Dirty => 2 | When => 3 | Current => 4 | Offset => 5
                   | Synced => 6 | Account Given => 7 | Account Peak => 8 | Account Latest => 9
                   end)%positive.

Definition closed : term -> term := at_terms (fun _ => zero).

Definition invariant_at (round index value : term) : term -> term :=
  at_terms (fun x => match x with 1 => round | 2 => index | 3 => value | 4 | 5 | 6 => Var x | _ => zero end%positive).

Definition watched_buffer (d : duty) : Z :=
  match d with AtBarriers p _ => buffer p | AtReturn a _ _ _ _ | AtUpdates a _ _ _ _ => a end.
Definition watched_type (d : duty) : type :=
  match d with AtBarriers p _ => element_type p | AtReturn _ ty _ _ _ | AtUpdates _ ty _ _ _ => ty end.
Definition watched_trend (d : duty) : trend := match d with AtUpdates _ _ _ way _ => way | _ => Wanders end.

Definition watched_position (d : duty) : term :=
  closed match d with
         | AtBarriers p index => Mul index (Const (size_of (element_type p)))
         | AtReturn _ _ position _ _ | AtUpdates _ _ position _ _ => position
         end.

Definition Towards (way : trend) (from to : term) : term :=
  match way with Rises => AtMost from to | Falls => AtMost to from | Wanders => one end.

Definition axes (count : nat) : list positive := firstn count [1; 2; 3; 4; 5; 6]%positive.

Definition is_at (count : nat) (position : list term) : term :=
  All (map (fun x => Equal (Var x) (nth (pred (Pos.to_nat x)) position zero)) (axes count)).

Definition is_launched (count : nat) (position : list term) : term :=
  All (map (fun x => Within zero (nth (pred (Pos.to_nat x)) position zero) (Input x)) (axes count)).

(** If no thread is at [position], every thread is responsible. *)
Definition responsible (count : nat) (position : list term) : term :=
  Or (is_at count position) (Not (is_launched count position)).

(** The allocations that atomics reach. *)
Definition contended (k : kernel) : list Z :=
  flat_map (fun i => match i with
                     | Load _ (Address (Const a) _ _) (Atomic _ _) | Store _ (Address (Const a) _ _) (Atomic _ _) _
                     | Update _ (Address (Const a) _ _) _ _ _ _ _ => [a]
                     | _ => []
                     end) (flat_map instructions (blocks k)).

Definition is_contended (k : kernel) (allocation : Z) : bool := existsb (Z.eqb allocation) (contended k).

Definition mode_acquires (m : mode) : bool := match m with Atomic o _ => is_acquire o | Plain => false end.
Definition fence_acquires (k : kernel) (o : ordering) : bool :=
  match contended k with [] => false | _ => is_acquire o end.

Definition may_acquire (k : kernel) (i : instruction) : bool :=
  match i with
  | Load _ _ m | Store _ _ m _ => mode_acquires m
  | Update _ _ success failure _ _ _ => is_acquire success || is_acquire failure
  | Fence o _ => fence_acquires k o
  | Meet _ _ Sync (Some _) _ _ => true
  | _ => false
  end.

(** Something other than a barrier may order the kernel's memory. *)
Definition synchronises (k : kernel) : bool := existsb (may_acquire k) (flat_map instructions (blocks k)).

Definition assert (t : term) : instruction := Require Panic (simplify t).
Definition suppose (t : term) : instruction := Require Memory (simplify t).
Definition truth (b : bool) : term := Const (Z.b2z b).

Section GhostProgram.
Variables (k : kernel) (s : setting) (d : duty).

Definition the (g : ghost) : term := Var (ghost_local k g).
Definition set (g : ghost) (t : term) : instruction := Assign (ghost_local k g) (simplify t).
Definition next_round : term := Add (the Round) one.

Definition is_watched (allocation offset : term) (size : Z) : term :=
  All [truth (size =? size_of (watched_type d)); Equal allocation (Const (watched_buffer d));
       Equal offset (watched_position d)].

Definition overlaps_watched (allocation offset : term) (size : Z) : term :=
  All [Equal allocation (Const (watched_buffer d));
       Less offset (Add (watched_position d) (Const (size_of (watched_type d))));
       Less (watched_position d) (Add offset (Const size))].

Definition initial_value : term := Initial (watched_buffer d) (watched_type d) (watched_position d).

(** The watched element, as this thread alone would leave it. *)
Definition own_value : term := If (Equal (the When) zero) initial_value (the Current).

Definition sole_writer : term :=
  match d with AtReturn _ _ _ owner _ => And (truth (exclusive s)) (is_at 6 (map closed owner)) | _ => zero end.

Definition may_store : term :=
  match d with AtBarriers _ _ => one | AtReturn _ _ _ _ _ => Or (truth (negb (exclusive s))) sole_writer
    | AtUpdates _ _ _ _ _ => truth (if window (remarked s) then true else false) end.

(** [stored] is [None] for an update. *)
Definition in_time (stored : option term) (permitted : term) : term :=
  match window (remarked s), stored with
  | None, _ => permitted
  | Some (first, _), Some value => And permitted (And (Less (the Round) (Const first)) (Equal value zero))
  | Some (first, limit), None => And permitted (Within (Const first) (the Round) (Const limit))
  end.

Definition before_write (ty : type) (allocation offset permitted : term) : list instruction :=
  let exact := is_watched allocation offset (size_of ty) in
  [ assert (All (map (fun a => Not (Equal allocation (Const a))) (read_only s)));
    assert (Implies (overlaps_watched allocation offset (size_of ty)) exact);
    assert (Implies exact permitted) ].

Definition on_store (ty : type) (allocation offset value : term) : list instruction :=
  let exact := is_watched allocation offset (size_of ty) in
  [ set When (If exact next_round (the When));
    set Current (If exact (Wrap (watched_type d) (Wrap ty value)) (the Current));
    set Dirty (If (Or (Equal (the Dirty) zero) (Equal (the Dirty) allocation)) allocation (Const (-1))) ].

Definition on_update (x : positive) (allocation offset condition value : term) : list instruction :=
  let ty := type_of k x in
  let hit := And (is_watched allocation (the Offset) (size_of ty)) condition in
  let put := Wrap ty value in
  let book which changes t := set (Account which) (If hit (If changes t (the (Account which))) (the (Account which))) in
  before_write ty allocation offset (in_time None (truth (type_beq ty (watched_type d)))) ++
  [ set Offset offset; Choose x; assert (Implies hit (Towards (watched_trend d) (Var x) put));
    book Given one (Wrap ty (Add (the (Account Given)) (Sub value (Var x))));
    book Peak (Towards (watched_trend d) (Add initial_value (the (Account Peak))) put) (Sub put initial_value);
    book Latest (Not (Equal put (Var x))) (Sub put initial_value) ].

Definition covers_load (allocation : Z) (ty : type) (p : barrier_invariant) : bool :=
  (buffer p =? allocation) && type_beq (element_type p) ty.

Definition is_watched_load (allocation : Z) (ty : type) : term :=
  And (truth (type_beq ty (watched_type d))) (is_watched (Const allocation) (the Offset) (size_of ty)).

(** What a load reads while only barriers have ordered this thread. *)
Definition barrier_facts (allocation : Z) (ty : type) (value : term) : list term :=
  let size := Const (size_of ty) in
  let watched := is_watched_load allocation ty in
  let untouched := Or (And (Not (Equal (the Dirty) (Const allocation))) (Not (Equal (the Dirty) (Const (-1)))))
                      (And watched (Not (Equal (the When) next_round))) in
  Implies (And watched (Equal (the When) next_round)) (Equal value (the Current)) ::
  Implies (All [truth (negb (is_shared k allocation)); untouched;
                Equal (the Round) zero]) (Equal value (Initial allocation ty (the Offset))) ::
  map (fun p => Implies (All [untouched; Less zero (the Round); Equal (Mod (the Offset) size) zero])
                        (invariant_at (the Round) (Div (the Offset) size) value (says p)))
      (filter (covers_load allocation ty) (barrier_invariants s)).

Definition load_facts (allocation : Z) (ty : type) (value : term) : list term :=
  map (fun r => invariant_at (the Round) (the Offset) value (snd r))
      (filter (fun r => (fst (fst r) =? allocation) && type_beq (snd (fst r)) ty) (readings (remarked s))) ++
  if is_contended k allocation then [] else
  Implies (And sole_writer (is_watched_load allocation ty)) (Equal value own_value) ::
  map (Implies (Equal (the Synced) zero)) (barrier_facts allocation ty value).

Definition is_read_only (allocation : Z) : bool := existsb (Z.eqb allocation) (read_only s).

Definition on_load (x : positive) (allocation offset : term) : list instruction :=
  set Offset offset ::
  match allocation with
  | Const a =>
      if is_read_only a then [Assign x (Initial a (type_of k x) (the Offset))]
      else Choose x :: map suppose (load_facts a (type_of k x) (Var x))
  | _ => [Choose x]
  end.

Definition vouch (in_charge earliest claim : term) : list instruction :=
  [ assert (Implies in_charge (Less earliest (the When)));
    assert (Implies (Or in_charge (And (Less zero (the When)) (Less earliest (the When)))) claim) ].

Definition on_barrier : list instruction :=
  match d with
  | AtBarriers p index =>
      let here := invariant_at next_round (closed index) in
      vouch (responsible 3 (map (here zero) (writer p))) (here zero (since p)) (here own_value (says p))
  | _ => []
  end.

Definition with_accounts : term -> term :=
  at_terms (fun x => match x with
                     | 1 | 2 | 3 | 4 | 5 | 6 => Var x | 7 => the (Account Given) | 8 => the (Account Peak)
                     | 9 => the (Account Latest) | _ => zero
                     end%positive).

Definition on_return : list instruction :=
  match d with
  | AtReturn allocation ty _ owner claim =>
      [assert (Implies (Or (responsible 6 (map closed owner)) (Less zero (the When)))
                       (Implies (Equal own_value (Final allocation ty (watched_position d))) (closed claim)))]
  | AtUpdates _ _ _ _ claim => [assert (with_accounts claim)]
  | _ => []
  end.

Definition on_leaving (x : positive) (mask : option term) : list instruction :=
  Choose x :: match mask with None => [set Round next_round; set Dirty zero] | Some _ => [] end.

Definition mark (i : instruction) : list instruction := if may_acquire k i then [set Synced one] else [].

Definition observed (i : instruction) : list instruction :=
  match i with
  | Assign x value =>
      if existsb (fun b => Pos.eqb (fst b) x && term_eqb (snd b) value) (blurred (remarked s)) then [Choose x] else [i]
  | Require _ condition => [Require Memory condition]
  | Load x a _ => on_load x (at_allocation a) (at_offset a) ++ mark i
  | Store ty a m value =>
      before_write ty (at_allocation a) (at_offset a) (in_time (Some value) may_store) ++
      match m with Plain => on_store ty (at_allocation a) (at_offset a) value | _ => mark i end
  | Update x a _ _ _ condition value => on_update x (at_allocation a) (at_offset a) condition value ++ mark i
  | Meet x _ _ mask _ _ => match mask with None => on_barrier | Some _ => mark i end ++ on_leaving x mask
  | Fence _ _ => mark i
  | _ => [i]
  end.

Definition observed_ending (last : terminator) : list instruction := match last with Return => on_return | _ => [] end.

Definition is_own (x : positive) : bool := (x <? first_ghost k)%positive.

(** A block that does not exist aborts, in a ghost program too. *)
Definition remarks_at (remark : block -> list term) (b : block) : list term :=
  match b with Block [] (Abort _) => [] | _ => remark b end.

Fixpoint observed_code (last : terminator) (todo : list instruction) : list instruction :=
  map assert (remarks_at (claims (remarked s)) (Block todo last)) ++
  map suppose (filter (all_vars is_own) (remarks_at (givens (remarked s)) (Block todo last))) ++
  match todo with [] => observed_ending last | i :: rest => observed i ++ observed_code last rest end.

Definition observed_block (b : block) : block :=
  Block (observed_code (ending b) (instructions b)) match ending b with Abort _ => Abort Memory | last => last end.

Definition ghost_program : kernel := Kernel (locals k) (allocations k) (map observed_block (blocks k)).
End GhostProgram.

(** ** The kernels that a ghost program can follow: they keep clear of the ghosts, and each atomic names its
    allocation. *)

Section Tame.
Variables (k : kernel) (f : frontier).

Local Notation is_own := (is_own k).
Definition tame_term (t : term) : bool := all_vars is_own t && stays (Some 0) f t.
Definition tame_array (first : positive) (count : Z) : bool := Zpos first + count <=? Zpos (first_ghost k).

Definition tame_access (ty : type) (a : address) (m : mode) : bool :=
  match m, at_allocation a with Plain, _ => true | _, Const n => is_contended k n | _, _ => false end &&
  (0 <? size_of ty) && tame_term (at_allocation a) && tame_term (at_offset a) &&
  match at_allocation a with Const n => (0 <? n) && (n <? free_allocation f) | _ => true end.

Definition tame_instruction (i : instruction) : bool :=
  match i with
  | Assign x value => is_own x && tame_term value
  | Choose x => is_own x
  | Pick x first count index => is_own x && tame_array first count && tame_term index
  | Put first count index value => tame_array first count && tame_term index && tame_term value
  | Require _ condition => tame_term condition
  | Load x a m => is_own x && tame_access (type_of k x) a m
  | Store ty a m value => tame_term value && tame_access ty a m
  | Update x a success _ range condition value => is_own x && tame_term condition && tame_term value &&
    tame_access (type_of k x) a (Atomic success range)
  | Fence _ _ => true
  | Meet x _ _ _ _ _ => is_own x
  end.

Definition tame_block (b : block) : bool :=
  forallb (fun i => tame_instruction i && (if may_acquire k i then synchronises k else true)) (instructions b) &&
  match ending b with Branch condition _ _ => tame_term condition | _ => true end.

Definition tame : bool := forallb tame_block (blocks k).
End Tame.

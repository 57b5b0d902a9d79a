(** * Proof outlines
    Not trusted. An outline is what the search in Go hands to [Checker.check]: a script that runs one
    arbitrary thread symbolically, and the evidence for the goals about two threads that follow from it.
    A bad outline can only fail the check. *)
From Coq Require Import ZArith List.
From Cuq Require Export Syntax Protocol.
From Cuq Require Arith.

(** A hypothesis of a goal. *)
Inductive reference : Set :=
| Fact (n : positive)   (** the n-th fact on the thread's path *)
| Other (n : positive)  (** the same, of a goal's second thread *)
| Third (n : positive)  (** the same, of the first thread at its return *)
| Clause (n : nat) (values : list term) (** a clause of the contract, at these values of its binders *)
| Link (n : nat).       (** what two threads of one block are known to agree on *)

Inductive evidence : Set := Because (uses : list reference) (why : Arith.certificate).

(** What a script can know the value of: a local, or a ghost that Ghost.v derives from the thread's past. *)
Inductive slot : Set :=
| Local (x : positive)
| Count (l : level)               (** meetings left so far *)
| WarpSyncs                       (** those of the warp that order memory *)
| Last (l : level) (field : nat)  (** of the last meeting: name, source, answer, published values *)
| Loaded (x : positive) (field : nat) (** of the last load into [x]: round, allocation, offset, value *)
| Noted (number : nat) (n : note) (** by the protocol with this number *)
| Mark (number : nat).            (** the least key that the thread may still use for this prophecy *)

(** How the script goes on with the value that an instruction puts in a local. *)
Inductive result : Set :=
| Computed                 (** as a term, with its wrap-around *)
| Exact (why : evidence)   (** as a term, which is proved not to wrap *)
| Fresh (symbol : positive)
| Unknown.

(** A [check] is the evidence for a requirement, or [None] if its property is not claimed.
    If it is not trivial that a step keeps to the protocols, the last check is for that.
    If the outline has channels, one more check comes first, for what the step sends. *)
Inductive move : Set :=
| Step (checks : list (option evidence)) (how : result)
(** The same, where the instruction's allocation or array index is proved to be [n]. *)
| StepAt (n : Z) (why : evidence) (checks : list (option evidence)) (how : result)
| Jump                     (** a [Goto], or a [Branch] on a constant *)
| Have (fact : term) (why : evidence)
| Learn (x symbol : positive) (** name the value of a local *)
| Bounded (x : positive)      (** a local is in the range of its type *)
| Rewrite (s : slot) (value : term) (why : evidence)
| Name (symbol : positive) (value : term).

(** A place where paths meet: a join or a loop's head. Its symbols are [first] and the next
    [arity - 1]. The slots that it [keeps] have the terms that they have where it is declared. *)
Record cut_point : Set := CutPoint {
  at_block : nat; first_symbol : positive; arity : nat;
  keeps : list slot; binds : list (slot * term); invariants : list term }.

Inductive script : Set :=
| Do (moves : list move) (rest : script)
| Fork (yes no : script)   (** a [Branch] *)
| Split (condition : term) (yes no : script)
| Absurd (why : evidence)
| Stop                     (** a [Return] or an [Abort] *)
| Label (j : cut_point) (body rest : script)
(** Go to the cut point that is [depth] labels out, with these values for its symbols. *)
| Enter (depth : nat) (values : list term) (whys : list evidence).

(** The thread that first writes the watched byte of a shared allocation. *)
Record owner : Set := Owner { owner_x : term; owner_y : term; owner_z : term }.

(** The stages of an enumeration. The n-th that is no [Provided] gives variable n its values. *)
Inductive loop_stage : Set := Ranging (low limit : term) | Letting (value : term) | Provided (condition : term).

(** A clause that the contract implies, and that evidence can cite after the contract's own. *)
Inductive lemma : Set :=
(** No values get through all the stages. *)
| ByEnumeration (stages : list loop_stage)
(** For variable 1 in [low, limit) and variable 2 in [start, finish), by induction on variable 2. *)
| ByInduction (low limit start finish statement : term) (why : evidence)
(** What the comparisons of variables 1 and 2, as floats, say of their bits. *)
| ByFloatOrder (f : format)
(** The lowest and the highest bit that variable 1 has are where Rust's counts of zeros say. *)
| ByEndBits.

(** Where values pass between threads: the shuffles of one name, or an allocation. *)
Inductive medium : Set := InShuffle (name : positive) | InMemory (allocation : Z).

(** What each sender proves of a value, and each receiver may assume. Variable 1 is the value, and
    variable 2 its offset or its sender's rank. Within one block, 4 to 6 are the block's index. *)
Record channel : Set := Channel { channel_type : type; channel_invariant : term }.

(** A summary for all stores that lie fewer than [hull_strides] strides after the summary with the number
    [hull_model]. It keeps that one's first [hull_facts] facts, and a new symbol [hull_step] counts the strides. *)
Record hull : Set := Hull {
  hull_model : nat; hull_facts : nat; hull_step : positive; hull_stride : Z; hull_strides : Z }.

(** What is foretold of the results at some sites. Prophecy.v has the rule. *)
Inductive prophecy : Set :=
(** Of a warp's meetings. If they are [tabled], the answer is a function of the site's index. Each lane keeps the
    [promise], in which variable 1 is the value that it gives, 2 its lane and 3 the key. *)
| Answers (tabled : bool) (promise : term)
(** Of additions to one global counter. Each has [stride] places from its key on to itself, and adds at most
    as many as lie below [supply]. *)
| Tickets (allocation at_byte : Z) (ty : type) (stride : positive) (supply : term).

(** The meetings or updates that set a local. The detail is a meeting's index, or what an update adds. *)
Record prophecy_site : Set :=
  ProphecySite { site_target : positive; site_in : nat; site_key : term; site_detail : term }.

Record foresight : Set :=
  Foresight { prophecies : list prophecy; prophecy_sites : list prophecy_site; for_prophecies : list evidence }.

Record proof_outline : Set := Outline {
  (** Allocations that no thread writes. *)
  frozen : list Z;
  (** For a meeting's name, terms over locals on which all who meet there agree. *)
  publishes : list (positive * list term);
  (** How many fields of [Last] the script tracks. *)
  width : nat;
  (** Locals whose loads no write can overtake within a round, so that a block's threads read alike. *)
  steady : list positive;
  protocols : list protocol;
  (** The slots that the script knows from the start, when all are zero. *)
  zeroed : list slot;
  main : script;
  owners : list (Z * owner);
  (** For each read of shared memory, the level of the meeting that hands its bytes over,
      or [None] if the reader wrote them itself. *)
  handovers : list (option level);
  (** Evidence for the goals of Pairs.v that are not trivial, in their order. *)
  for_agreement : list evidence;
  for_race : list evidence;
  for_barrier : list evidence;
  for_initialisation : list evidence;
  lemmas : list lemma;
  channels : list (medium * channel);
  hulls : list hull;
  (** For each summary that a hull replaces, the hull's number and the strides from its model. *)
  in_hulls : list (option (nat * Z));
  foresight_of : foresight }.

(** The symbols that every script starts with, after the six of the thread's position. *)
Definition peer : positive := 7.               (** the lane of some other thread *)
Definition watched_allocation : positive := 8. (** some byte of memory... *)
Definition watched_offset : positive := 9.
Definition written : positive := 10.           (** ...and whether this thread writes it *)
Definition first_free_symbol : positive := 11.

Definition published_at (o : proof_outline) (name : positive) : list term :=
  match find (fun entry => Pos.eqb (fst entry) name) (publishes o) with Some (_, terms) => terms | None => nil end.

Definition level_of {A : Type} (mask : option A) : level := match mask with Some _ => OfWarp | None => OfBlock end.

Scheme Equality for level.
Scheme Equality for property.
Scheme Equality for collective.

Definition slot_eqb (s t : slot) : bool :=
  match s, t with
  | Local x, Local y => Pos.eqb x y
  | Count l, Count m => level_beq l m
  | WarpSyncs, WarpSyncs => true
  | Last l i, Last m j => level_beq l m && Nat.eqb i j
  | Loaded x i, Loaded y j => Pos.eqb x y && Nat.eqb i j
  | Noted i m, Noted j n => Nat.eqb i j && note_beq m n
  | Mark i, Mark j => Nat.eqb i j
  | _, _ => false
  end.

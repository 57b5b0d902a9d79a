(** * One instruction, run symbolically
    Not trusted. search/outline mirrors this file, so the order in which facts are assumed matters. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Execution Context Watch Channel Prophecy.
Import ListNotations.
Local Open Scope Z_scope.
Local Open Scope option_scope.

Section Symbolic.
Variables (k : kernel) (c : contract) (o : proof_outline) (claimed : property -> bool).

Definition operand (x : context) : term -> option term := symbolic c (slots x).

(** Past a requirement, it holds. One that is not trivial takes the next check, and becomes a fact. *)
Fixpoint pass (required : list (property * term)) (checks : list (option evidence)) (x : context) : option context :=
  match required with
  | [] => Some x
  | (p, condition) :: rest =>
      let? t := operand x condition in
      if trivial t then pass rest checks x
      else check? (match hd None checks with Some why => justified c (goal_in x t) why | None => negb (claimed p) end)
        in
           pass rest (tl checks) (assume t x)
  end.

(** ** Setting a local *)

Definition includes (wide narrow : type) : bool :=
  match range_of wide, range_of narrow with
  | None, _ => true
  | Some (least, count), Some (low, number) => (least <=? low) && (low + number <=? least + count)
  | _, None => false
  end.

(** A type that an operand fits by its shape alone. *)
Definition evident_type (value : term) : type :=
  match value with
  | Var y => type_of k y
  | Apply (OpLess | OpAtMost | OpEqual | OpNot | OpAnd | OpOr) _ _ _ => Bool
  | _ => Integer
  end.

Definition name_local (target fresh : positive) (x : context) : option context :=
  let? y := declare fresh x in
  Some (assume (Fits (type_of k target) (Var fresh))
         (with_slots (update (Local target) (Some (Var fresh)) (slots y)) y)).

(** [value], if known, is what goes into [target] before it wraps, and fits the type [from]. *)
Definition set_local (target : positive) (value : option term) (from : type) (how : result) (x : context) :
    option context :=
  let ty := type_of k target in
  let becomes t := Some (with_slots (update (Local target) t (slots x)) x) in
  check? (7 <=? target)%positive in
  match how, value with
  | Unknown, _ => becomes None
  | Fresh fresh, _ => name_local target fresh x
  | Computed, Some t => becomes (Some (if includes ty from then t else simplify (Wrap ty t)))
  | Exact why, Some t => check? justified c (goal_in x (Fits ty t)) why in becomes (Some t)
  | _, None => None
  end.

(** The constant that an operand folds to, or is proved to equal. *)
Definition constant (focus : option (Z * evidence)) (x : context) (t : term) : option Z :=
  match operand x t, focus with
  | Some value, Some (n, why) => check? justified c (goal_in x (Equal value (Const n))) why in Some n
  | Some (Const n), None => Some n
  | _, _ => None
  end.

Definition in_array (first : positive) (count : Z) (s : slot) : bool :=
  match s with Local y => (Zpos first <=? Zpos y) && (Zpos y <? Zpos first + count) | _ => false end.

(** ** Memory *)

Definition is_frozen (allocation : Z) : bool := existsb (Z.eqb allocation) (frozen o).

Definition scope_of (m : mode) : option scope := match m with Atomic _ s => Some s | Plain => None end.

Definition launch_value (allocation : Z) (ty : type) (offset : term) : option term :=
  check? is_frozen allocation && negb (is_shared k allocation) &&
  (0 <? size_of ty) in Some (Initial allocation ty offset).

(** [x] is the context after the load. A round is a count of barriers plus one, so zero means no load yet. *)
Definition note_load (target : positive) (allocation : Z) (offset : term) (x : context) : context :=
  let others := forget (fun s => match s with Loaded y _ => Pos.eqb y target | _ => false end) (slots x) in
  with_slots
    (if existsb (Pos.eqb target) (steady o) then
       update (Loaded target 0) (option_map (fun n => simplify (Add n one)) (lookup others (Count OfBlock)))
      (update (Loaded target 1) (Some (Const allocation))
      (update (Loaded target 2) (Some offset)
      (update (Loaded target 3) (lookup others (Local target)) others)))
     else others) x.

Definition watches (at_symbol : positive -> term) (allocation : Z) (offset : term) (size : Z) : term :=
  And (Equal (at_symbol watched_allocation) (Const allocation))
      (Within offset (at_symbol watched_offset) (Add offset (Const size))).

Definition note_store (allocation : Z) (offset : term) (size : Z) (x : context) : context :=
  if is_shared k allocation then assume (simplify (Implies (watches Var allocation offset size) (Var written))) x
  else x.

(** ** Meetings *)

Fixpoint operands (x : context) (all : list term) : option (list term) :=
  match all with
  | [] => Some []
  | first :: rest => let? t := operand x first in let? others := operands x rest in Some (t :: others)
  end.

(** One if a meeting counts for the [peer], and else zero. *)
Definition addresses_peer (mask : option term) : term :=
  match mask with
  | None | Some (Const 4294967295) => one
  | Some lanes => simplify (Bit lanes (Var peer))
  end.

Definition increase (s : slot) (amount : term) (known : store) : store :=
  update s (option_map (fun n => simplify (Add n amount)) (lookup known s)) known.

Definition remember (l : level) (counts : term) (fields : list (option term)) (known : store) : store :=
  let merged field :=
    let? new := nth field fields (Some zero) in
    if is_true_const counts then Some new else option_map (If counts new) (lookup known (Last l field)) in
  flat_map (fun field =>
             match merged field with Some t => [(Last l field, simplify t)] | None => [] end) (seq 0 (width o))
  ++ forget (fun s => match s with Last m _ => level_beq l m | _ => false end) known.

Definition note_meeting (kind : collective) (mask : option term) (fields : list (option term)) (known : store) :
    store :=
  let counts := addresses_peer mask in
  let counted := increase (Count (level_of mask)) counts (remember (level_of mask) counts fields known) in
  match mask, kind with Some _, Sync => increase WarpSyncs counts counted | _, _ => counted end.

Definition vote_of (kind : collective) (value source : term) : option term :=
  match kind with Ballot => Some value | Match => Some (Equal value source) | _ => None end.

(** The answer of a ballot or a match has the caller's own vote in the caller's lane. *)
Definition note_ballot (mask vote answer : option term) (x : context) : context :=
  match mask, vote, answer with
  | Some _, Some v, Some bits => assume (pin c (Equal (Bit bits own_lane) (Not (Not v)))) x
  | _, _, _ => x
  end.

Definition meet (target name : positive) (kind : collective) (mask : option term) (value source : term)
                (how : result) (x : context) : option (context * list summary) :=
  let? lanes := match mask with Some m => option_map Some (operand x m) | None => Some None end in
  let? published := operands x (published_at o name) in
  let? y := set_local target None Integer how x in
  let answer := check? type_beq (type_of k target) U32 in lookup (slots y) (Local target) in
  let fields := Some (Const (Zpos name)) :: operand x source :: answer :: map Some published in
  let vote := let? t := vote_of kind value source in operand x t in
  let? asked := query_at k c o (slots x) (Meet target name kind mask value source) in
  Some (note_ballot lanes vote answer (with_slots (note_meeting kind lanes fields (slots y)) y),
        [summary_in x asked (Meets name kind lanes published)]).

(** ** Instructions whose requirements hold *)

Definition perform (i : instruction) (focus : option (Z * evidence)) (how : result) (x : context)
    : option (context * list summary) :=
  let silently after := option_map (fun y => (y, [])) after in
  match i with
  | Assign target value => silently (set_local target (operand x value) (evident_type value) how x)
  | Choose target => silently (set_local target None Integer how x)
  | Pick target first _ index =>
      silently match constant focus x index with
               | Some n => set_local target (local_term (slots x) (element first n)) (type_of k (element first n)) how x
               | None => set_local target None Integer how x
               end
  | Put first count index value =>
      silently match constant focus x index with
               | Some n => set_local (element first n) (operand x value) (evident_type value) how x
               | None => Some (with_slots (forget (in_array first count) (slots x)) x)
               end
  | Require _ _ | Fence _ _ => Some (x, [])
  | Load target a m =>
      let ty := type_of k target in
      let? allocation := constant focus x (at_allocation a) in
      let? offset := operand x (at_offset a) in
      let? y := set_local target (launch_value allocation ty offset) ty how x in
      Some (note_load target allocation offset y,
            [summary_in x None (Touches allocation offset (size_of ty) (scope_of m) true false (Some target))])
  | Store ty a m _ =>
      let? allocation := constant focus x (at_allocation a) in
      let? offset := operand x (at_offset a) in
      check? negb (is_frozen allocation) in
      Some (note_store allocation offset (size_of ty) x,
            [summary_in x None (Touches allocation offset (size_of ty) (scope_of m) false true None)])
  | Update target a _ _ s _ _ =>
      let? allocation := constant focus x (at_allocation a) in
      let? offset := operand x (at_offset a) in
      check? negb (is_frozen allocation) in
      let? y := set_local target None Integer how x in
      let? asked := query_at k c o (slots x) i in
      Some (y, [summary_in x asked (Touches allocation offset (size_of (type_of k target)) (Some s) true true None)])
  | Meet target name kind mask value source => meet target name kind mask value source how x
  end.

Definition run_step (focus : option (Z * evidence)) (checks : list (option evidence)) (how : result) (x : context)
    : option (context * list summary) :=
  match instructions (todo x) with
  | [] => None
  | i :: rest =>
      let? y := pass (requirements k c i) (match channels o with [] => checks | _ => tl checks end) x in
      let ready := with_todo (Block rest (ending (todo x))) None y in
      let? (performed, new) := perform i focus how ready in
      let? z := transfer k c o i (constant focus ready) (hd None checks) ready performed in
      let? watched := match protocols o with
                      | [] => Some z
                      | all => watch k c all i (constant focus ready) (last checks None) ready z
                      end in
      let? told := foresee k c o i ready watched in
      Some (told, new)
  end.
End Symbolic.

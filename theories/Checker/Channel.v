(** * Values that threads pass on
    Not trusted. One rule covers shuffles and memory: whoever sends a value proves the channel's invariant of it,
    and whoever receives one may assume that. search/outline mirrors this file. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Execution Context.
Import ListNotations.
Local Open Scope Z_scope.
Local Open Scope option_scope.

Section Channel.
Variables (k : kernel) (c : contract) (o : proof_outline).

Definition medium_eqb (m n : medium) : bool :=
  match m, n with InShuffle x, InShuffle y => Pos.eqb x y | InMemory a, InMemory b => a =? b | _, _ => false end.

Definition channel_in (m : medium) : option channel :=
  option_map snd (find (fun entry => medium_eqb (fst entry) m) (channels o)).

Definition within_block (m : medium) : bool := match m with InShuffle _ => true | InMemory a => is_shared k a end.

Definition channel_variables {A : Type} (m : medium) (value place : A) (position : positive -> A) (nothing : A)
    (s : positive) : A :=
  match s with
  | 1 => value | 2 => place | 4 | 5 | 6 => if within_block m then position s else nothing | _ => nothing
  end%positive.

Definition carries (m : medium) (ch : channel) (value place : term) : term :=
  substitute (channel_variables m value place Var zero) Input (channel_invariant ch).

Definition is_cell (ch : channel) (at_byte : term) : term :=
  Equal (Mod at_byte (Const (size_of (channel_type ch)))) zero.

Definition stores_cell (m : medium) (ch : channel) (ty : type) (at_byte value : option term) : option term :=
  let? place := at_byte in
  let? t := value in
  check? type_beq ty (channel_type ch) in Some (And (is_cell ch place) (carries m ch (Wrap ty t) place)).

(** What an instruction has to show, from the slots around it. *)
Definition sent (m : medium) (ch : channel) (i : instruction) (before after : store) : option term :=
  match i with
  | Store ty a _ value => stores_cell m ch ty (symbolic c before (at_offset a)) (symbolic c before value)
  | Update x a _ _ _ condition value =>
      let? stores := symbolic c after condition in
      option_map (Implies stores)
        (stores_cell m ch (type_of k x) (symbolic c before (at_offset a)) (symbolic c after value))
  | Meet _ _ _ _ value _ => let? t := symbolic c before value in Some (carries m ch (Wrap (channel_type ch) t) own_rank)
  | _ => Some one
  end.

(** A global cell may still be as the launch left it. *)
Definition cell_holds (allocation : Z) (ch : channel) (got place : term) : term :=
  let kept := carries (InMemory allocation) ch got place in
  Implies (is_cell ch place)
    (if is_shared k allocation then kept else Or kept (Equal got (Initial allocation (channel_type ch) place))).

Definition received (m : medium) (ch : channel) (i : instruction) (before after : store) : option term :=
  let got x := check? (7 <=? x)%positive && type_beq (type_of k x) (channel_type ch) in lookup after (Local x) in
  match i, m with
  | (Load x a _ | Update x a _ _ _ _ _), InMemory allocation =>
      let? value := got x in
      let? place := symbolic c before (at_offset a) in
      check? 0 <? size_of (channel_type ch) in Some (cell_holds allocation ch value place)
  | Meet x _ Shuffle (Some mask) _ source, InShuffle _ =>
      let? value := got x in
      let? lanes := symbolic c before mask in
      let? from := symbolic c before source in
      check? negb (early_exit c) in
      Some (Implies (AtMost zero lanes) (carries m ch value (Add (Mul (Const 32) own_warp) from)))
  | _, _ => None
  end.

Definition medium_of (i : instruction) (fixed : term -> option Z) : option (option medium) :=
  match i with
  | Load _ a _ | Store _ a _ _ | Update _ a _ _ _ _ _ =>
      let? allocation := fixed (at_allocation a) in Some (Some (InMemory allocation))
  | Meet _ name _ _ _ _ => Some (Some (InShuffle name))
  | _ => Some None
  end.

Definition informed (m : medium) (ch : channel) (i : instruction) (before after : context) : context :=
  match received m ch i (slots before) (slots after) with Some fact => assume (pin c fact) after | None => after end.

(** A thread sends to a shuffle before it receives, and an update stores after it has loaded. *)
Definition transfer (i : instruction) (fixed : term -> option Z) (why : option evidence) (before after : context) :
    option context :=
  let? through := match channels o with [] => Some None | _ => medium_of i fixed end in
  match (let? m := through in option_map (pair m) (channel_in m)) with
  | None => Some after
  | Some (m, ch) =>
      let next := informed m ch i before after in
      let? duty := sent m ch i (slots before) (slots after) in
      check? discharged c [goal_in (match m with InShuffle _ => before | InMemory _ => next end) (pin c duty)]
               match why with Some proof => [proof] | None => [] end in
      Some next
  end.
End Channel.

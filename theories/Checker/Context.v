(** * What a script knows at one point of one path
    Not trusted. *)
From Coq Require Import ZArith List Bool FMapPositive.
From Cuq Require Export Semantics Goal.
Import ListNotations.

(** The terms of the slots that are known. *)
Definition store : Set := list (slot * term).

Definition lookup (known : store) (s : slot) : option term :=
  option_map snd (find (fun entry => slot_eqb (fst entry) s) known).

Definition forget (dropped : slot -> bool) (known : store) : store :=
  filter (fun entry => negb (dropped (fst entry))) known.

Definition update (s : slot) (value : option term) (known : store) : store :=
  let others := forget (slot_eqb s) known in
  match value with Some t => (s, t) :: others | None => others end.

(** The thread's position is the first six locals, and also the first six symbols. *)
Definition local_term (known : store) (x : positive) : option term :=
  if (x <? 7)%positive then Some (Var x) else lookup known (Local x).

(** An operand as a term over symbols, if all its locals are known. *)
Definition symbolic (c : contract) (known : store) (operand : term) : option term :=
  if all_vars (fun x => if local_term known x then true else false) operand
  then Some (substitute (fun x => match local_term known x with Some t => t | None => zero end)
                        (pinned (requires c)) operand)
  else None.

Record context : Type := Context {
  todo : block;
  (** The block's index, while none of it has run. *)
  entered : option nat;
  slots : store;
  (** Facts count from 1. *)
  facts : PositiveMap.t term;
  next_fact : positive;
  (** The facts and the slots mention only symbols below this one. *)
  next_symbol : positive }.

Definition fact_of (x : context) (n : positive) : term :=
  match PositiveMap.find n (facts x) with Some t => t | None => one end.

Definition assume (fact : term) (x : context) : context :=
  Context (todo x) (entered x) (slots x) (PositiveMap.add (next_fact x) fact (facts x)) (Pos.succ (next_fact x))
          (next_symbol x).

Definition assume_all (all : list term) (x : context) : context := fold_left (fun y fact => assume fact y) all x.

Definition with_slots (known : store) (x : context) : context :=
  Context (todo x) (entered x) known (facts x) (next_fact x) (next_symbol x).

Definition with_todo (code : block) (index : option nat) (x : context) : context :=
  Context code index (slots x) (facts x) (next_fact x) (next_symbol x).

Definition with_next_symbol (symbol : positive) (x : context) : context :=
  Context (todo x) (entered x) (slots x) (facts x) (next_fact x) symbol.

Definition declare (symbol : positive) (x : context) : option context :=
  if (next_symbol x <=? symbol)%positive then Some (with_next_symbol (Pos.succ symbol) x) else None.

Definition in_scope (x : context) : term -> bool := all_vars (fun symbol => (symbol <? next_symbol x)%positive).

Definition goal_in (x : context) (t : term) : goal :=
  Prove (fun r => match r with Fact n => fact_of x n | _ => one end) (simplify t).

(** ** Summaries: each access, arrival and return that a script reaches, with what it knows there *)

Inductive deed : Set :=
(** [into] is the target of a [Load]. An update counts as a write even where it stores nothing. *)
| Touches (allocation : Z) (offset : term) (size : Z) (atomic : option scope) (reading writing : bool)
          (into : option positive)
| Meets (name : positive) (kind : collective) (mask : option term) (published : list term)
| Ends.

(** The operands of an instruction at a prophecy's site, as terms or as numbers. *)
Record query (A : Set) : Set := Query {
  query_in : nat; query_target : positive; query_kind : collective;
  query_key : A; query_index : A; query_given : A; query_source : A; query_mask : A }.
Arguments Query {A}.
Arguments query_in {A}.
Arguments query_target {A}.
Arguments query_kind {A}.
Arguments query_key {A}.
Arguments query_index {A}.
Arguments query_given {A}.
Arguments query_source {A}.
Arguments query_mask {A}.

Definition map_query {A B : Set} (f : A -> B) (q : query A) : query B :=
  Query (query_in q) (query_target q) (query_kind q)
        (f (query_key q)) (f (query_index q)) (f (query_given q)) (f (query_source q)) (f (query_mask q)).

(** [symbol] gives the term of each symbol, which differs from [Var] once a goal has renamed them. *)
Record summary : Set := Summary {
  symbol : positive -> term; path : positive -> term; ghosts : store; query_of : option (query term); deed_of : deed }.

Definition summary_in (x : context) (asked : option (query term)) (d : deed) : summary :=
  Summary Var (fact_of x) (forget (fun s => match s with Local _ => true | _ => false end) (slots x)) asked d.

Declare Scope option_scope.
Notation "'let?' p := a 'in' b" := (match a with Some p => b | None => None end)
  (at level 200, p pattern, right associativity) : option_scope.
Notation "'check?' a 'in' b" := (if a then b else None) (at level 200, right associativity) : option_scope.

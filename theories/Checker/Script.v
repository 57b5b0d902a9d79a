(** * Running a script
    Not trusted. [summarise] follows a script over every path of one arbitrary thread. It checks the
    thread's own requirements, and collects a summary of whatever another thread could notice. *)
From Coq Require Import ZArith List Bool FMapPositive.
From Cuq Require Export Symbolic.
Import ListNotations.
Local Open Scope option_scope.

Section Script.
Variables (k : kernel) (c : contract) (o : proof_outline) (claimed : property -> bool).

Definition go_to (index : nat) : context -> context := with_todo (block_at k index) (Some index).

Definition terminator_of (x : context) : option terminator :=
  match instructions (todo x) with [] => Some (ending (todo x)) | _ => None end.

Definition jump (x : context) : option context :=
  match terminator_of x with
  | Some (Goto index) => Some (go_to index x)
  | Some (Branch condition yes no) =>
      match operand c x condition with Some (Const n) => Some (go_to (if truthy n then yes else no) x) | _ => None end
  | _ => None
  end.

Definition run_move (m : move) (x : context) : option (context * list summary) :=
  match m with
  | Step checks how => run_step k c o claimed None checks how x
  | StepAt n why checks how => run_step k c o claimed (Some (n, why)) checks how x
  | Jump => let? y := jump x in Some (y, [])
  | Have fact why => check? in_scope x fact && justified c (goal_in x fact) why in Some (assume fact x, [])
  | Learn target fresh => check? (7 <=? target)%positive in let? y := name_local k target fresh x in Some (y, [])
  | Bounded target =>
      let? t := local_term (slots x) target in Some (assume (simplify (Fits (type_of k target) t)) x, [])
  | Rewrite s value why =>
      let? t := lookup (slots x) s in
      check? in_scope x value && justified c (goal_in x (Equal t value)) why in
      Some (with_slots (update s (Some value) (slots x)) x, [])
  | Name fresh value =>
      check? in_scope x value in let? y := declare fresh x in Some (assume (Equal (Var fresh) value) y, [])
  end.

(** Summaries gather at the front of [found]. *)
Fixpoint run_moves (moves : list move) (x : context) (found : list summary) : option (context * list summary) :=
  match moves with
  | [] => Some (x, found)
  | m :: rest => let? (y, new) := run_move m x in run_moves rest y (new ++ found)
  end.

(** ** Cut points *)

(** A cut point, with the terms of the slots that it keeps. It is [locked] from the start of its own
    body until the next jump, since a body that came straight back would prove anything. *)
Record destination : Set := Destination { cut_point_of : cut_point; kept_slots : store; locked : bool }.

Definition unlock : list destination -> list destination :=
  map (fun d => Destination (cut_point_of d) (kept_slots d) false).

Definition is_jump (m : move) : bool := match m with Jump => true | _ => false end.

Definition symbol_limit (j : cut_point) : positive := Z.to_pos (Zpos (first_symbol j) + Z.of_nat (arity j)).

Definition is_parameter (j : cut_point) (s : positive) : bool :=
  ((first_symbol j <=? s) && (s <? symbol_limit j))%positive.

Definition well_scoped (j : cut_point) (x : context) : bool :=
  (next_symbol x <=? first_symbol j)%positive &&
  forallb (all_vars (fun s => (s <? next_symbol x)%positive || is_parameter j s)) (map snd (binds j) ++ invariants j).

Definition kept_by (j : cut_point) (x : context) : store :=
  forget (fun s => negb (existsb (slot_eqb s) (keeps j))) (slots x).

Definition inside (j : cut_point) (x : context) : context :=
  assume_all (invariants j)
    (with_next_symbol (symbol_limit j) (with_slots (binds j ++ kept_by j x) (go_to (at_block j) x))).

Definition with_arguments (j : cut_point) (values : list term) : term -> term :=
  substitute (fun s => if is_parameter j s then nth (Z.to_nat (Zpos s - Zpos (first_symbol j))) values zero
               else Var s) Input.

Definition may_enter (j : cut_point) (kept : store) (values : list term) (whys : list evidence) (x : context) : bool :=
  let unchanged entry := match lookup (slots x) (fst entry) with Some t => term_eqb t (snd entry) | None => false end in
  let bound entry :=
    match lookup (slots x) (fst entry) with Some t => Equal t (with_arguments j values (snd entry))
      | None => zero end in
  match entered x with Some index => Nat.eqb index (at_block j) | None => false end &&
  forallb unchanged kept &&
  discharged c (map (goal_in x) (map bound (binds j) ++ map (with_arguments j values) (invariants j))) whys.

Fixpoint run_script (s : script) (labels : list destination) (x : context) (found : list summary) :
    option (list summary) :=
  match s with
  | Do moves rest =>
      let? (y, more) := run_moves moves x found in
      run_script rest (if existsb is_jump moves then unlock labels else labels) y more
  | Fork yes no =>
      match terminator_of x with
      | Some (Branch condition if_yes if_no) =>
          let? t := operand c x condition in
          let? more := run_script yes (unlock labels) (assume t (go_to if_yes x)) found in
          run_script no (unlock labels) (assume (simplify (Not t)) (go_to if_no x)) more
      | _ => None
      end
  | Split t yes no =>
      check? in_scope x t in
      let? more := run_script yes labels (assume t x) found in
      run_script no labels (assume (simplify (Not t)) x) more
  | Absurd why => check? justified c (goal_in x zero) why in Some found
  | Stop =>
      match terminator_of x with
      | Some Return => Some (summary_in x None Ends :: found)
      | Some (Abort p) => check? negb (claimed p) in Some found
      | _ => None
      end
  | Label j body rest =>
      check? well_scoped j x in
      let kept := kept_by j x in
      let? more := run_script rest (Destination j kept false :: labels) x found in
      run_script body (Destination j kept true :: labels) (inside j x) more
  | Enter depth values whys =>
      let? d := nth_error labels depth in
      check? negb (locked d) && may_enter (cut_point_of d) (kept_slots d) values whys x in Some found
  end.

Definition initial_facts : list term :=
  map (fun n => pin c (Within zero (Var n) (Input n))) [1; 2; 3; 4; 5;
                                                        6]%positive ++ [Within zero (Var peer) (Const 32)].

Definition initial_context : context :=
  assume_all initial_facts
    (Context (block_at k 0) (Some 0%nat)
             (forget (fun s => match s with Local x => (x <? 7)%positive
                       | _ => false end) (map (fun s => (s, zero)) (zeroed o)))
             (PositiveMap.empty term) 1 first_free_symbol).

(** In the order in which [run_script] meets them. *)
Definition summarise : option (list summary) := option_map (@rev' summary) (run_script (main o) [] initial_context []).
End Script.

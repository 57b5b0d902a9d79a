(** * The checker of ranking functions
    Not trusted. A script is a finite tree, so a thread runs for ever only by entering some cut point
    again and again from that cut point's own body. Each such entry has to come right after a [Have]
    which says that the cut point's rank falls. [run_script] has checked that fact with all the others.

    A loop that waits for another thread has no rank. Its cut points may be entered freely, but only by
    a thread that has stayed among the loop's blocks. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Script.
Import ListNotations.
Local Open Scope option_scope.

(** The blocks of a loop. *)
Definition loop : Set := list nat.

Definition has_block (b : nat) (blocks : loop) : bool := existsb (Nat.eqb b) blocks.

(** What it takes to enter a cut point. *)
Inductive toll : Set := Free | Falling (j : cut_point) (rank : term) | Staying | Barred.

Definition falls (j : cut_point) (rank : term) (values : list term) : term :=
  And (AtMost zero rank) (Less (with_arguments j values rank) rank).

Fixpoint last_fact (moves : list move) : term :=
  match moves with [] => one | [Have fact _] => fact | _ :: rest => last_fact rest end.

(** The waiting loop that a thread is still in after a jump to [target], where that is known. *)
Definition still_in (inside : option loop) (target : option nat) : option loop :=
  let? blocks := inside in let? b := target in check? has_block b blocks in inside.

Definition bar : list toll -> list toll := map (fun t => match t with Staying => Barred | _ => t end).

Section Ranking.
Variables (k : kernel) (c : contract) (o : proof_outline) (claimed : property -> bool).

(** A rank is a term over the symbols of the cut point that has this first symbol. *)
Variables (ranks : list (positive * term)) (waiting : list loop).

Definition rank_of (j : cut_point) : term :=
  let rank := match find (fun entry => Pos.eqb (fst entry) (first_symbol j)) ranks with
              | Some (_, rank) => rank
              | None => zero
              end in
  if all_vars (fun s => (s <? symbol_limit j)%positive) rank then rank else zero.

(** Only a context tells where a jump goes. Without waiting loops that does not matter, and [x] is [None]. *)
Fixpoint follow (moves : list move) (x : option context) (within : option loop) : option context * option loop :=
  match moves with
  | [] => (x, within)
  | m :: rest =>
      let y := let? before := x in option_map fst (run_move k c o claimed m before) in
      follow rest y (if is_jump m then still_in within (let? after := y in entered after) else within)
  end.

Definition side (taken : bool) (x : context) : option context :=
  match terminator_of x with
  | Some (Branch condition yes no) =>
      let? t := operand c x condition in
      Some (assume (if taken then t else simplify (Not t)) (go_to k (if taken then yes else no) x))
  | _ => None
  end.

(** [shown] is the latest fact, and [within] the waiting loop that the thread has not left. *)
Fixpoint ranked (s : script) (tolls : list toll) (shown : term) (x : option context) (within : option loop) : bool :=
  match s with
  | Do moves rest => let (y, still) := follow moves x within in ranked rest tolls (last_fact moves) y still
  | Fork yes no =>
      let ranked_side taken next :=
        let y := let? before := x in side taken before in
        ranked next tolls one y (still_in within (let? after := y in entered after)) in
      ranked_side true yes && ranked_side false no
  | Split t yes no =>
      ranked yes tolls one (option_map (assume t) x) within &&
      ranked no tolls one (option_map (assume (simplify (Not t))) x) within
  | Absurd _ | Stop => true
  | Label j body rest =>
      let y := option_map (inside k j) x in
      match still_in within (Some (at_block j)), find (has_block (at_block j)) waiting with
      | Some _, _ => ranked rest (Staying :: tolls) one x within && ranked body (Staying :: tolls) one y within
      | None, Some blocks =>
          ranked rest (Free :: tolls) one x within && ranked body (Staying :: bar tolls) one y (Some blocks)
      | None, None =>
          ranked rest (Free :: tolls) one x within && ranked body (Falling j (rank_of j) :: tolls) one y None
      end
  | Enter depth values _ =>
      match nth depth tolls Barred with
      | Free => true
      | Falling j rank => term_eqb (simplify shown) (simplify (falls j rank values))
      | Staying => if within then true else false
      | Barred => false
      end
  end.

(** A prophecy is made for a finite execution, so a script that is ranked has none. *)
Definition check_ranks : bool :=
  foretells_nothing o &&
  ranked (main o) [] one (match waiting with [] => None | _ => Some (initial_context k c o) end) None.
End Ranking.

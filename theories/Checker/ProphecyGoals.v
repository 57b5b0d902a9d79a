(** * What makes a prophecy come true
    Not trusted. A thread's keys grow, those who meet have one key, and no two meetings or draws claim one place
    of a table. search/outline mirrors this file. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Pairs.
Import ListNotations.
Local Open Scope Z_scope.

Section Goals.
Variables (c : contract) (o : proof_outline) (all : list summary).

Definition in_order (a : summary) (q : query term) : term :=
  match lookup (ghosts a) (Mark (query_in q)) with Some least => AtMost least (query_key q) | None => zero end.

Definition duties (a : summary) (q : query term) : list term :=
  let (key, given) := (query_key q, query_given q) in
  match prophecy_at o (query_in q) with
  | Some (Answers tabled promise) =>
      [ if tabled then in_order a q else one;
        match query_kind q with
        | Shuffle => promised promise (Wrap U32 given) (lane_of a) key
        | Ballot => If given (promised promise one (lane_of a) key) (promised promise zero (lane_of a) key)
        | _ => one
        end ]
  | Some (Tickets allocation at_byte ty stride supply) =>
      [ in_order a q; AtMost zero key; Within zero given (Const (Zpos stride + 1));
        Or (Equal given zero) (AtMost (Add key given) (of_launch supply));
        All [ AtMost zero (Initial allocation ty (Const at_byte)); AtMost zero (of_launch supply);
              Fits ty (ceiling allocation at_byte ty supply) ] ]
  | None => []
  end.

Definition alone_never (a : summary) (condition : term) : goal := never c o false a a (fun _ => one) [condition].

Definition duty_goals (a : summary) : list goal :=
  match query_of a with Some q => map (fun duty => alone_never a (Not duty)) (duties a q) | None => [] end.

Definition is_site_of (number : nat) (a : summary) : bool :=
  match query_of a with Some q => Nat.eqb (query_in q) number | None => false end.

(** Only draws write to a counter. *)
Definition stray_write (a : summary) (entry : nat * prophecy) : list goal :=
  match snd entry, deed_of a with
  | Tickets allocation at_byte ty _ _, Touches p x bytes _ _ true _ =>
      if (p =? allocation) && negb (is_site_of (fst entry) a)
      then [alone_never a (overlapping x bytes (Const at_byte) (size_of ty))] else []
  | _, _ => []
  end.

Definition has_key (q : query term) (b : summary) : term :=
  match query_of b with
  | Some r => if Nat.eqb (query_in r) (query_in q) then Equal (query_key r) (query_key q) else zero
  | None => zero
  end.

Definition other_key (a b : summary) : list goal :=
  match query_of a, deed_of a, deed_of b with
  | Some q, Meets m _ _ _, Meets n _ _ _ =>
      if Pos.eqb m n then [neighbours_never c o a b (Not (has_key q b) :: together a b)] else []
  | _, _, _ => []
  end.

(** When two sites claim one place of a table, and what must then hold of them within a block. *)
Definition contest (a b : summary) : option (term * term) :=
  match query_of a, query_of b with
  | Some q, Some r =>
      match Nat.eqb (query_in q) (query_in r), prophecy_at o (query_in q) with
      | true, Some (Answers true _) =>
          Some (Equal (query_index q) (query_index r),
                All [ Equal (query_key q) (query_key r); Equal (query_source q) (query_source r); same_warp a b;
                      Bit (query_mask q) (lane_of b) ])
      | true, Some (Tickets _ _ _ stride _) =>
          Some (overlapping (query_key q) (Zpos stride) (query_key r) (Zpos stride), Not (distinct_threads a b))
      | _, _ => None
      end
  | _, _ => None
  end.

Definition neighbour_contest (a b : summary) : list goal :=
  match contest a b with Some (claims, owed) => [neighbours_never c o a b [claims; Not owed]] | None => [] end.

Definition stranger_contest (a b : summary) : list goal :=
  match contest a b with Some (claims, _) => [strangers_never c o a b [claims]] | None => [] end.

Definition prophecy_goals : list goal :=
  if foretells_nothing o then [] else
  let firsts := copies all first_copy in
  let neighbours := copies all neighbour_copy in
  flat_map duty_goals firsts ++ flat_map (fun a => flat_map (stray_write a) (numbered_prophecies o)) firsts ++
  square other_key firsts neighbours ++ square neighbour_contest firsts neighbours ++
  square stranger_contest firsts (copies all stranger_copy).
End Goals.

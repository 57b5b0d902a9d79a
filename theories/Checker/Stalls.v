(** * What rules a stall out
    Not trusted. search/outline mirrors this file. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Import Pairs.
Import ListNotations.

(** ** Deadlock
    Of two lanes that have not diverged, one can wait for the other only at a meeting that leaves the first
    out. No lanes wait in a ring if the mask of that meeting is always the smaller number. *)

Definition names_every_lane (mask : term) : bool := term_eqb mask (Const (Z.ones 32)).

Definition ascent (c : contract) (o : proof_outline) (a b : summary) : list goal :=
  match mask_of a, mask_of b with
  | Some x, Some y =>
      if names_every_lane x || names_every_lane y then []
      else [neighbours_never c o a b [Less x y; invites a b; Not (invites b a); agree (Count OfBlock) a b;
                                      agree (Count OfWarp) a b; same_warp a b]]
  | _, _ => []
  end.

Definition ring_goals (c : contract) (o : proof_outline) (all : list summary) : list goal :=
  square (ascent c o) (copies all first_copy) (copies all neighbour_copy).

(** ** Iterations
    A meeting's iteration is the first value that it publishes, so the agreement goals compare it. *)

Definition iterations (k : kernel) : list (positive * term) :=
  flat_map (fun i => match i with
                     | Meet _ name (Sync | Tally | Ballot) _ _ iteration => [(name, iteration)]
                     | _ => []
                     end)
           (flat_map instructions (blocks k)).

Definition iterations_published (k : kernel) (o : proof_outline) : bool :=
  let numbered := filter (fun entry => negb (term_eqb (snd entry) zero)) (iterations k) in
  forallb (fun '(name, iteration) =>
             term_eqb iteration (hd zero (published_at o name)) ||
             negb (existsb (fun entry => Pos.eqb (fst entry) name) numbered)) (iterations k).

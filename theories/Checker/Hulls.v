(** * One summary for many stores
    Not trusted. Goals about two threads are per pair of summaries. A hull stands for the stores whose
    offsets lie whole strides apart, as those of an unrolled loop do, and so keeps their number linear. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Context.
From Cuq Require Import ArithPolynomial.
Import ListNotations.
Local Open Scope Z_scope.

Definition kept_facts (h : hull) : list positive := map Pos.of_succ_nat (seq 0 (hull_facts h)).

Definition widened (h : hull) (m : summary) : summary :=
  let step := Var (hull_step h) in
  Summary Var
    (fun n => match Nat.compare (pred (Pos.to_nat n)) (hull_facts h) with
              | Lt => path m n
              | Eq => Within zero step (Const (hull_strides h))
              | Gt => one
              end)
    (ghosts m) None
    match deed_of m with
    | Touches allocation at_byte bytes _ _ _ _ =>
        Touches allocation (Add at_byte (Mul (Const (hull_stride h)) step)) bytes None false true None
    | other => other
    end.

(** The store [s] is [step] strides from the model [m], and knows what the hull keeps of [m]. *)
Definition encloses (h : hull) (m s : summary) (step : Z) : bool :=
  let is_free := all_vars (fun x => (x <? hull_step h)%positive) in
  let same t u := is_free t && term_eqb t u in
  match deed_of m, deed_of s, query_of s with
  | Touches p x size_x _ _ _ _, Touches q y size_y None false true None, None =>
      (p =? q) && (size_x =? size_y) && (0 <=? step) && (step <? hull_strides h) &&
      (first_free_symbol <=? hull_step h)%positive && is_free x &&
      match as_constant (normalize (Sub y x)) with
      | Some distance => distance =? hull_stride h * step
      | None => false
      end &&
      forallb (fun n => same (path m n) (path s n)) (kept_facts h) &&
      forallb (fun entry => match lookup (ghosts s) (fst entry) with Some u => same (snd entry) u | None => false end)
              (ghosts m)
  | _, _, _ => false
  end.

(** The summaries that have no place in a hull, if all the others fit theirs. *)
Fixpoint outside (models : list (hull * summary)) (places : list (option (nat * Z))) (all : list summary) :
    option (list summary) :=
  match places, all with
  | Some (n, step) :: later, s :: rest =>
      match nth_error models n with
      | Some (h, m) => if encloses h m s step then outside models later rest else None
      | None => None
      end
  | None :: later, s :: rest => option_map (cons s) (outside models later rest)
  | _, _ => Some all
  end.

Definition enclose (o : proof_outline) (all : list summary) : option (list summary) :=
  let models :=
    flat_map (fun h => match nth_error all (hull_model h) with Some m => [(h, m)] | None => [] end) (hulls o) in
  option_map (fun others => others ++ map (fun '(h, m) => widened h m) models) (outside models (in_hulls o) all).

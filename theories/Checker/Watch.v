(** * Protocols, run symbolically
    Not trusted. After an access or a fence, a script proves that it was legal, and updates the notes. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Context.
From Cuq Require Import Monitor.
Import ListNotations.
Local Open Scope Z_scope.
Local Open Scope option_scope.

Definition numbered {A : Type} (all : list A) : list (nat * A) := combine (seq 0 (length all)) all.

Section Watch.
Variables (k : kernel) (c : contract).

(** A term with these terms for its variables, if all are known. *)
Definition instantiate (known : positive -> option term) (t : term) : option term :=
  check? all_vars (fun x => if known x then true else false) t in
  Some (substitute (fun x => match known x with Some value => value | None => zero end) (pinned (requires c)) t).

Definition known_number (n : Z) : option term := Some (Const n).

Definition value_signal (ty : type) (loads : Z) (got stores gave : option term) (modes : signal -> option term)
    (s : signal)
    : option term :=
  match s with
  | Size => known_number (size_of ty) | Loads => known_number loads | Stores => stores | Got => got | Gave => gave
  | _ => modes s
  end.

(** [before] and [after] are the slots around the instruction. [fixed] is the allocation that it accesses. *)
Definition instruction_signal (P : protocol) (i : instruction) (fixed : option Z) (before after : store) (s : signal)
    : option term :=
  let modes m s := known_number (mode_signal P m s) in
  let unsigned ty value := Mod value (Const (256 ^ size_of ty)) in
  let got x := option_map (as_unsigned (type_of k x)) (lookup after (Local x)) in
  let accesses a ty values :=
    let? allocation := fixed in
    place_signal P known_number allocation (symbolic c before (at_offset a))
      (fun s => if involves P allocation then check? numeric ty in values s else known_number 0) s in
  match i with
  | Load x a m => accesses a (type_of k x) (value_signal (type_of k x) 1 (got x) (Some zero) (Some zero) (modes m))
  | Store ty a m value =>
    accesses a ty (value_signal ty 0 (Some zero) (Some one) (symbolic c before (unsigned ty value)) (modes m))
  | Update x a success failure range condition value =>
      let either yes no := symbolic c after (If condition yes no) in
      let mode_of order s := Const (mode_signal P (Atomic order range) s) in
      accesses a (type_of k x)
        (value_signal (type_of k x) 1 (got x) (either one zero) (either (unsigned (type_of k x) value) zero)
           (fun s => match s with
                     | Acquires | Releases => either (mode_of success s) (mode_of failure s)
                     | _ => modes (Atomic success range) s
                     end))
  | Fence order range => modes (Atomic order range) s
  | _ => None
  end.

Definition instantiate_at (i : instruction) (allocation : option Z) (before after : store) (p : nat * protocol) :
    term -> option term :=
  instantiate (arrange (fun x => Some (Var x))
                       (in_round (lookup before (Count OfBlock)) (instruction_signal (snd p) i allocation before after))
                       (fun n => lookup before (Noted (fst p) n))).

Definition is_watched (i : instruction) : bool :=
  match i with Load _ _ _ | Store _ _ _ _ | Update _ _ _ _ _ _ _ | Fence _ _ => true | _ => false end.

Fixpoint all_known (values : list (option term)) : option (list term) :=
  match values with
  | [] => Some []
  | first :: rest => let? t := first in let? others := all_known rest in Some (t :: others)
  end.

Definition is_note (s : slot) : bool := match s with Noted _ _ => true | _ => false end.

Definition watch (all : list protocol) (i : instruction) (fixed : term -> option Z) (why : option evidence)
    (before after : context)
    : option context :=
  if is_watched i then
    let allocation := match i with
                      | Load _ a _ | Store _ a _ _ | Update _ a _ _ _ _ _ => fixed (at_allocation a)
                      | _ => None
                      end in
    let seen := instantiate_at i allocation (slots before) (slots after) in
    let each condition :=
      option_map (fun ts => simplify (All ts)) (all_known (map (fun p => seen p (condition (snd p))) (numbered all))) in
    let notes p :=
      flat_map (fun n => match seen p (next_note k (snd p) n) with Some t => [(Noted (fst p) n, t)]
                 | None => [] end) (all_notes (snd p)) in
    let? duty := each (legal k c) in
    let? guaranteed := each (guarantee k) in
    check? discharged c [goal_in after duty] match why with Some proof => [proof] | None => [] end in
    let updated := with_slots (flat_map notes (numbered all) ++ forget is_note (slots after)) after in
    Some (if trivial guaranteed then updated else assume guaranteed updated)
  else Some after.
End Watch.

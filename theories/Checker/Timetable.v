(** * How the steps of a ring relate to meetings
    Not trusted. These goals, each about one summary, show that a ring's announcements and deadlines are kept.
    search/outline mirrors this file. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Import Pairs Phasing.
Import ListNotations.

Section Timetable.
Variables (k : kernel) (c : contract) (o : proof_outline).

Definition is_true_of (a : summary) (view : positive -> option term) (t : term) : goal :=
  never c o false a a (fun _ => one) [match instantiate c view t with Some u => Not u | None => one end].

Definition ring_timetable (a : summary) (number : nat) (P : protocol) (ring : nat) (R : Protocol.ring) : list goal :=
  map (fun said => is_true_of a (ring_view number P a 0 zero) (announces c P ring R said))
      (filter (fun said => orders_at (announced_at said) a) (announcements R)) ++
  match writes_ring R a with
  | Some at_byte =>
      map (fun d => is_true_of a (ring_view number P a (cells_in (ring_cells R)) at_byte) (meets_deadline k P ring R d))
          (deadlines R)
  | None => []
  end.

Definition timetable (a : summary) (entry : nat * protocol) : list goal :=
  let (number, P) := entry in
  match mask_of a, uses_warps P && orders_at OfWarp a with
  | Some lanes, true => [never c o false a a (fun _ => one) [Not (Equal lanes (Const (Z.ones 32)))]]
  | _, _ => []
  end ++ concat (each_ring P (ring_timetable a number P)).

Definition timetable_goals (all : list summary) : list goal :=
  flat_map (fun entry => flat_map (fun a => timetable a entry) (copies all first_copy)) (numbered (protocols o)).
End Timetable.

(** * Counters that go through phases
    Not trusted. One rule covers mbarriers, barriers with a count, and atomic counters that are used in rounds.
    Whoever has seen a step complete comes after all that its givers did before they finished it. A giver adds to a
    step only if it knows that the one before it in the same cell is complete, so no cell runs ahead.
    search/outline mirrors this file, and RingOrder.v proves it sound. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Sensing.
Import ListNotations.
Local Open Scope Z_scope.

Definition Max (a b : term) : term := If (Less a b) b a.

Section Phasing.
Variables (k : kernel) (c : contract) (P : protocol).

Definition each_ring {A : Type} (f : nat -> ring -> A) : list A :=
  map (fun entry => f (fst entry) (snd entry)) (combine (seq 0 (length (rings_of P))) (rings_of P)).

Definition ring_notes : list note :=
  concat (each_ring (fun number _ => map (OfRing number) [Finished; Given; Withheld; Sighted; Unacquired; Fenced])).

Section Ring.
Variables (number : nat) (R : ring).
Local Notation own which := (noted (OfRing number which)).
Local Notation dues := (shares_of R).

(** ** Steps, givers and values *)

Definition cell_of (step : term) : term :=
  if ring_size R =? 1 then Const (ring_start R)
  else Add (Const (ring_start R)) (Mul (Const (ring_stride R)) (Mod step (Const (ring_size R)))).

Definition phase_of (step : term) : term := if ring_size R =? 1 then step else Div step (Const (ring_size R)).

Definition in_ring : term :=
  let past := Sub (sensed Offset) (Const (ring_start R)) in
  And (Within zero past (Const (ring_stride R * ring_size R))) (Equal (Mod past (Const (ring_stride R))) zero).

Definition own_key : term := applied (giver_key R) (map Var [1; 2; 3; 4; 5; 6]%positive).
Definition has_key : term := Within zero own_key (applied (givers R) []).

(** The giver with the thread's key has these coordinates of the thread. *)
Definition giver_shares (coordinates : list nat) : term := is_at (giver_at R) own_key zero coordinates.
Definition near_giver : term := And has_key (if confined P then one else giver_shares [3; 4; 5]%nat).
Definition is_giver : term := And near_giver (giver_shares [0; 1; 2]%nat).

Definition if_odd (amount : Z) : term :=
  let first := applied (first_odd dues) [] in
  if amount =? 0 then zero else If (Within first own_key (Add first (applied (odd_ones dues) []))) (Const amount) zero.

Definition own_share : term := Add (Const (usual_share dues)) (if_odd (odd_extra dues)).

Definition total : term :=
  Add (Mul (Const (usual_share dues)) (applied (givers R) []))
      (Mul (Const (odd_extra dues)) (applied (odd_ones dues) [])).

(** It is not negative and in whole grains, give or take [room]. *)
Definition in_grains (amount room : term) : term :=
  And (AtMost zero (Add amount room)) (AtMost (Mod (Add amount room) (Const (grain dues))) (Add room room)).

Definition is_lazy : bool := if renewal (dial_of R) then true else false.

Definition is_unseen (value : term) : term :=
  match renewal (dial_of R) with Some (test, _) => applied test [value] | None => zero end.

Definition renewed (value : term) : term :=
  match renewal (dial_of R) with Some (_, next) => If (is_unseen value) (applied next [value]) value | None =>
    value end.

Definition gathered_in (value phase : term) : term := applied (gathered (dial_of R)) [value; phase].

Definition shows_phase (value phase : term) : term :=
  All [applied (in_phase (dial_of R)) [value; phase]; applied (is_live (dial_of R)) [value]; Not (is_unseen value)].

Definition signed (value : term) : term := applied (is_signed (dial_of R)) [value].
Definition is_signer : term := Equal own_key (applied (first_odd dues) []).

Definition begins (value phase : term) : term :=
  All [shows_phase value phase; Equal (gathered_in value phase) zero; Not (signed value)].

Definition is_sane : term :=
  let first := applied (first_odd dues) [] in
  All [ Truth ((0 <? ring_size R) && (0 <? ring_stride R) && (0 <? grain dues) &&
               (0 <=? odd_extra dues) && (0 <=? play dues) && (0 <=? slack dues) && (slack dues <? usual_share dues) &&
               Bool.eqb (in_shared k (ring_cells R)) (confined P) &&
               implb (alone R) ((slack dues =? 0) && negb is_lazy));
        if alone R then Equal (applied (givers R) []) one else Less zero (applied (givers R) []);
        AtMost zero first; AtMost zero (applied (odd_ones dues) []);
        AtMost (Add first (applied (odd_ones dues) [])) (applied (givers R) []);
        begins (start_of (ring_cells R)) zero ].

(** ** What an event does *)

Definition on_ring : term := And (operation k (ring_cells R)) in_ring.

(** Where waits write too, they are told apart by acquiring. *)
Definition gives : term := And (if is_lazy then And (sensed Stores) (Not (sensed Acquires)) else sensed Stores) on_ring.

Definition giving_phase : term := phase_of (own Finished).

Definition given_after : term :=
  let after := gathered_in (sensed Gave) giving_phase in
  if alone R then after else Add (own Given) (Sub after (gathered_in (sensed Got) giving_phase)).

Definition is_enough : term := AtMost (Sub own_share (Const (slack dues))) given_after.

Definition awaited_step : term := Sub (own Sighted) (Const (Z.of_nat (head_start R))).
Definition acquired_steps : term := Sub awaited_step (own Unacquired).

Definition polls : term := All [Not gives; sensed Loads; on_ring; Equal (sensed Offset) (cell_of awaited_step)].

Definition sees : term :=
  And polls (applied (has_passed (dial_of R)) [renewed (sensed Got); phase_of awaited_step]).

Definition next_of (which : ring_note) : term :=
  let fences s := And (Not (sensed Accessing)) (sensed s) in
  match which with
  | Finished => If (And gives is_enough) (Add (own Finished) one) (own Finished)
  | Given => If gives (If is_enough zero given_after) (own Given)
  | Withheld =>
      if slack dues =? 0 then zero
      else If (All [gives; is_enough; Less given_after own_share]) (Add (own Finished) one) (own Withheld)
  | Sighted => If sees (Add (own Sighted) one) (own Sighted)
  | Unacquired =>
      if by_fences R
      then If (And sees (Not (And (sensed Acquires) (Equal (own Unacquired) zero)))) (Add (own Unacquired) one)
              (If (fences Acquires) zero (own Unacquired))
      else zero
  | Fenced => if by_fences R then If (fences Releases) (Add (sensed Round) one) zero else zero
  end.

Definition is_ripe : term := applied (ripe R) [own Finished; own Given; awaited_step; Var 4; Var 5; Var 6].

(** What a giver finds in the cell. *)
Definition finds_open : term :=
  let others := Sub (gathered_in (sensed Got) giving_phase) (own Given) in
  All [ shows_phase (sensed Got) giving_phase; AtMost others (Sub total own_share);
        in_grains others (Sub (Mul (Const (play dues)) (applied (odd_ones dues) [])) (if_odd (play dues)));
        Not (And (signed (sensed Got)) is_signer) ].
End Ring.

(** ** What a thread knows *)

Definition heard (h : hearsay) : term :=
  match nth_error (rings_of P) (heard_from h) with
  | Some source =>
      let steps := acquired_steps (heard_from h) source in
      If (And (Less zero steps) (Within zero (applied (voucher h) []) (applied (givers source) [])))
         (applied (vouched h) [Sub steps one]) zero
  | None => zero
  end.

(** The first so many steps are complete, and happen before whatever the thread does next. *)
Definition known_steps (number : nat) (R : ring) : term :=
  fold_right (fun h others => Max others (heard h)) (acquired_steps number R) (hearsays R).

Definition vouches (source : nat) (from : ring) (number : nat) (R : ring) : term :=
  All (map (fun h => if Nat.eqb (heard_from h) source
                     then Implies (Equal (own_key from) (applied (voucher h) []))
                            (AtMost (applied (vouched h) [noted (OfRing source Finished)]) (known_steps number R))
                     else one) (hearsays R)).

(** ** What the script must prove of each event, and what it may then assume *)

Section Duties.
Variables (number : nat) (R : ring).
Local Notation own which := (noted (OfRing number which)).

Definition may_give : term :=
  All [ is_giver R; Equal (sensed Offset) (cell_of R (own Finished));
        if alone R then one
        else And (sensed Loads)
                 (Less (Sub (own Finished) (Const (ring_size R))) (Max (known_steps number R) zero)) ].

Definition may_finish : term :=
  All [ Or (sensed Releases) (if by_fences R then Equal (own Fenced) (Add (sensed Round) one) else zero);
        is_ripe number R; All (each_ring (vouches number R)) ].

Definition gives_right : term :=
  let phase := giving_phase number R in
  All [ in_grains R (given_after number R) (if_odd R (play (shares_of R)));
        (if alone R then Equal else AtMost) (given_after number R) (own_share R);
        If (Equal (gathered_in R (sensed Gave) phase) (total R))
           (begins R (renewed R (sensed Gave)) (Add phase one))
           (And (shows_phase R (sensed Gave) phase)
                (Implies (signed R (sensed Gave))
                   (Or (And (sensed Loads) (signed R (sensed Got))) (And (is_signer R) (is_enough number R)))));
        Implies (is_enough number R) may_finish ].

Definition sees_right : term :=
  let value := renewed R (sensed Got) in
  let phase := phase_of R (awaited_step number R) in
  All [ if is_lazy R then sensed Stores else one; if by_fences R then one else sensed Acquires;
        Not (And (applied (in_phase (dial_of R)) [value; phase]) (Less (gathered_in R value phase) (total R))) ].

Definition keeps_ring : term :=
  All [ keeps_cells k c P (ring_cells R); Implies (on_ring R) (is_sane R);
        Implies (gives R) (And may_give (Implies (Implies (sensed Loads) (finds_open number R)) gives_right));
        Implies (All [Not (gives R); sensed Stores; on_ring R])
                (And (sensed Loads) (Equal (sensed Gave) (renewed R (sensed Got))));
        Implies (sees number R) sees_right ].

(** A cell is at most one phase past the step that a giver awaits, unless the giver has gone on. *)
Definition keeps_pace : term :=
  let shows phase := applied (in_phase (dial_of R)) [renewed R (sensed Got); phase] in
  let step := awaited_step number R in
  Implies (All [polls number R; is_giver R; AtMost zero step; AtMost (own Finished) (Add step (Const (ring_size R)))])
          (Or (shows (phase_of R step)) (shows (Add (phase_of R step) one))).

Definition ring_guarantee : term :=
  All [ Implies (And (gives R) (sensed Loads)) (finds_open number R);
        Implies (All [Not (gives R); sensed Loads; on_ring R])
                (applied (is_live (dial_of R)) [renewed R (sensed Got)]);
        if is_lazy R then keeps_pace else one ].
End Duties.

Definition next_ring_note (number : nat) (which : ring_note) : term :=
  match nth_error (rings_of P) number with Some R => next_of number R which | None => zero end.

Definition after_event : term -> term :=
  substitute (arrange Var sensed (fun n => match n with OfRing number which => next_ring_note number which
                                           | _ => noted n end)) Input.

(** Nobody knows of a step from which a part is withheld. *)
Definition stays_open (number : nat) (R : ring) (steps : term) : term :=
  let withheld := noted (OfRing number Withheld) in And (Less zero withheld) (AtMost withheld steps).

Definition keeps_rings : term := All (each_ring keeps_ring).

Definition rings_guarantee : term :=
  All (each_ring ring_guarantee ++
       each_ring (fun number R => if slack (shares_of R) =? 0 then one
                                  else Not (stays_open number R (after_event (known_steps number R))))).

(** ** What summaries show *)

(** If so, every meeting of a warp that orders memory has to name all its lanes. *)
Definition uses_warps : bool :=
  existsb (fun l => match l with OfWarp => true | OfBlock => false end)
          (flat_map (fun R => map announced_at (announcements R) ++ map due_at (deadlines R)) (rings_of P)).

Definition meetings_left (l : level) : term := sensed match l with OfBlock => Round | OfWarp => Syncs end.

Definition told_steps (a : announcement) : term :=
  let left := meetings_left (announced_at a) in
  If (Less zero left) (applied (announced a)
    [Sub left one; match announced_at a with OfWarp => own_warp | _ => zero end])
     zero.

(** [known_steps], with what meetings have announced. *)
Definition learnt_steps (number : nat) (R : ring) : term :=
  fold_right (fun a others => Max others (told_steps a)) (known_steps number R) (announcements R).

(** On arriving at a meeting of its level. *)
Definition announces (number : nat) (R : ring) (a : announcement) : term :=
  let '(place, limit, warp) :=
    match announced_at a with OfBlock => (own_rank, block_size, zero) | OfWarp => (own_lane, Const 32, own_warp) end in
  All [ Truth (negb (early_exit c)); Within zero (Const (announcer a)) limit;
        Implies (Equal place (Const (announcer a)))
                (AtMost (applied (announced a) [meetings_left (announced_at a); warp]) (known_steps number R)) ].

(** Of an access that may finish a step. *)
Definition is_finishing (number : nat) (R : ring) : term :=
  All [ opened k (ring_cells R); Equal (sensed Offset) (cell_of R (noted (OfRing number Finished))); is_giver R;
        is_ripe number R ].

Definition due_by (R : ring) (d : deadline) (step key : term) : term := applied (due_after d) [step; key].

Definition meets_deadline (number : nat) (R : ring) (d : deadline) : term :=
  Implies (is_finishing number R)
          (AtMost (due_by R d (noted (OfRing number Finished)) (own_key R)) (meetings_left (due_at d))).

(** The giver with the thread's key meets it at this level. *)
Definition meets_giver (R : ring) (l : level) : term :=
  let giver_warp := applied own_warp (map (fun t => applied t [own_key R; zero]) (firstn 3 (giver_at R))) in
  All [ Truth (negb (early_exit c)); near_giver R;
        match l with OfBlock => one | OfWarp => if by_fences R then zero else Equal giver_warp own_warp end ].

(** Of two accesses, the first happens before the second, or the second cannot happen. *)
Definition precedes_in (number : nat) (R : ring) : term :=
  let steps := of_second (learnt_steps number R) in
  let in_time d :=
    And (of_first (meets_giver R (due_at d)))
        (Less (of_first (meetings_left (due_at d))) (due_by R d (Sub steps one) (of_first (own_key R)))) in
  let withheld := of_first (noted (OfRing number Withheld)) in
  And (Less zero steps)
      (fold_right (fun d others => Or others (in_time d))
         (Or (All [of_first (is_giver R); Not (of_first (on_cell (ring_cells R)));
                   Less (of_first (noted (OfRing number Finished))) steps])
             (And (Less zero withheld) (AtMost withheld steps)))
         (deadlines R)).

(** The second thread is to hand bytes over to the first, with the last step that the first has learnt of. *)
Definition last_step (number : nat) (R : ring) : term := Sub (of_first (learnt_steps number R)) one.

Definition can_hand_over (number : nat) (R : ring) (way : option deadline) : term :=
  And (AtMost zero (last_step number R))
      match way with
      | None => of_second (is_giver R)
      | Some d => And (of_second (meets_giver R (due_at d)))
                      (Less zero (due_by R d (last_step number R) (of_second (own_key R))))
      end.

(** It does so now: by an access, or else on arriving at a meeting. *)
Definition hands_over (number : nat) (R : ring) (way : option deadline) : term :=
  match way with
  | None => And (Equal (of_second (noted (OfRing number Finished))) (last_step number R))
                (of_second (is_finishing number R))
  | Some d => Equal (Add (of_second (meetings_left (due_at d))) one)
                    (due_by R d (last_step number R) (of_second (own_key R)))
  end.
End Phasing.

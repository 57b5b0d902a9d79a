(** * What a protocol asks and what it gives
    Not trusted. These are terms over the signals and the notes of Sensing.v. search/outline mirrors this file. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Sensing.
From Cuq Require Phasing.
Import ListNotations.
Local Open Scope Z_scope.

Section Monitor.
Variables (k : kernel) (c : contract) (P : protocol).
Local Notation counter_of := (counter_of P).
Local Notation relay_of := (relay_of P).
Local Notation in_shared := (in_shared k).
Local Notation operation := (operation k).
Local Notation is_thread := (is_thread k).
Local Notation keeps_cells := (keeps_cells k c P).

(** ** Counters *)

Definition sets (C : cells) : term := And (operation C) (sensed Stores).
Definition draws (C : cells) : term := And (sets C) (sensed Loads).

Definition rising (q : quota) (value : term) : term := if descending q then Sub zero value else value.
Definition count_before (q : quota) : term := rising q (sensed Got).
Definition count_after (q : quota) : term := rising q (sensed Gave).

Definition is_charged (q : quota) : term :=
  Less (applied (allowance q) []) (Add (count_before q) (Const (greatest_step q))).

Definition last_ticket (q : quota) : term :=
  Add (applied (allowance q) []) (Mul (Const (greatest_step q)) (Sub (applied (supply q) []) one)).

Definition key_of (q : quota) : term := applied (own_key q) (map Var [1; 2; 3; 4; 5; 6]%positive).

Definition drew_last (q : quota) (cell : term) : term :=
  All [Less zero (noted Draws); Equal (noted Drawn) cell; AtMost (last_ticket q) (noted DrawnFrom)].

Definition keeps_quota (C : cells) (q : quota) : term :=
  All [ And (Truth ((0 <=? least_step q) && (0 <? greatest_step q)))
        (AtMost (rising q (start_of C)) (applied (allowance q) []));
        Implies (draws C)
          (All [ Within zero (key_of q) (applied (keys q) []); is_thread C (drawer q) (key_of q) (sensed Offset);
                 Less (Add (key_of q) (Mul (noted Spent) (applied (keys q) []))) (applied (supply q) []);
                 Implies (Less (count_before q) (last_ticket q))
                   (And (AtMost (Add (count_before q) (Const (least_step q))) (count_after q))
                        (AtMost (count_after q) (Add (count_before q) (Const (greatest_step q))))) ]);
        Implies (And (sets C) (Not (sensed Loads)))
          (And (drew_last q (sensed Offset)) (AtMost (count_after q) (last_ticket q))) ].

(** ** Taking a cell, and giving it up *)

Definition takes : term :=
  All [ operation (cells_of P); sensed Loads;
        match rule P with
        | Flag raised _ _ => applied raised [sensed Got]
        | SpinLock free | Claim free => All [sensed Stores; applied free [sensed Got]; Not (applied free [sensed Gave])]
        | Turns taker =>
            All [Not (sensed Stores); AtMost (noted Marked) (sensed Got);
                 is_thread (cells_of P) taker (sensed Got) (sensed Offset)]
        | TicketLock tickets q =>
            All [ Not (sensed Stores); Less (noted Marked) (noted Draws); Less zero (noted Draws);
                  Equal (noted DrawnFrom) (count_before q);
                  Equal (Add (noted Drawn) (Const (first_cell (cells_of P) - first_cell tickets))) (sensed Offset) ]
        | Counter _ _ | Phased _ => zero
        | LastOne q _ _ => Less (last_ticket q) (Add (count_before q) (sensed Stores))
        end ].

Definition unlocks : term :=
  And (sets (cells_of P))
      match rule P with
      | SpinLock free | Claim free => applied free [sensed Gave]
      | Turns _ | TicketLock _ _ => one
      | _ => zero
      end.

(** An update that finds a flag raised only passes it on. *)
Definition raises (raised : term) : term :=
  All [sets (cells_of P); applied raised [sensed Gave]; Not (And (sensed Loads) (applied raised [sensed Got]))].

Definition marks : term :=
  match rule P with Flag raised _ _ => raises raised | Turns _ | TicketLock _ _ => takes | _ => zero end.

Definition mark : term :=
  match rule P with Turns _ => Add (sensed Got) one | TicketLock _ _ => noted Draws | _ => Add (sensed Offset) one end.

Definition guarded : term := And (sensed InGuards) (Not (on_cell (cells_of P))).

Definition fence_that (s : signal) : term := And (Not (sensed Accessing)) (sensed s).
Definition completes : term := And (fence_that Acquires) (Equal (noted Stage) one).

(** An earlier release fence does not hand these over. *)
Definition unseals : term := Or guarded (Or takes completes).

Definition released_after (barriers : nat) : term :=
  let n := Const (Z.of_nat barriers) in If (sensed Releases) (AtMost n (sensed Round)) (Less n (noted Sealed)).

Definition has_acquired (cell : term) : term := And (Equal (noted Stage) (Const 2)) (Equal (noted Taken) cell).

(** ** The relay *)

Definition relayed (r : relay) : term := by_block (relayed_cell r).

Definition fills_relay (r : relay) : term :=
  And (Equal (sensed Offset) (Const (relay_at r))) (Equal (sensed Size) (Const (relay_size r))).

Definition hears (r : relay) : term :=
  All [reaches_into (relay_in r); sensed Loads; sensed IsPlain; fills_relay r; applied (announces r) [sensed Got]].

Definition tells (r : relay) : term :=
  All [ reaches_into (relay_in r); sensed Stores; Less (sensed Offset) (Const (relay_at r + relay_size r));
        Less (Const (relay_at r)) (Add (sensed Offset) (sensed Size)) ].

Definition keeps_relay (r : relay) (vouched : term) : term :=
  And (Truth (is_shared k (relay_in r) && (0 <? relay_size r)))
      (Implies (tells r) (And (fills_relay r) (Implies (applied (announces r) [sensed Gave]) vouched))).

Definition is_last (q : quota) (r : relay) : term := And (has_acquired (relayed r)) (drew_last q (relayed r)).

Definition gives_ticket (r : relay) : term :=
  All [Less zero (noted Draws); Equal (noted Drawn) (relayed r); Equal (noted DrawnFrom) (sensed Gave)].

Definition news : term := match rule P with Counter _ _ => Add (sensed Got) one | _ => one end.

(** ** The leader's acquire *)

Definition leader_holds : term :=
  match leader_of P with
  | Some b =>
      Implies (All [ Equal (Var 1) zero; Equal (Var 2) zero; Equal (Var 3) zero;
                     Equal (sensed Round) (Const (Z.of_nat (acquire_round b))); by_block (leader_if b) ])
              (has_acquired (by_block (leader_cell b)))
  | None => one
  end.

Definition follows_leader (b : leader_acquire) : term :=
  All [Truth (negb (early_exit c)); Less (Const (Z.of_nat (acquire_round b))) (sensed Round); by_block (leader_if b)].

Definition held_until : nat := match leader_of P with Some b => release_round b | None => O end.

(** ** One event *)

Definition all_notes : list note :=
  match rule P with
  | Phased _ => Phasing.ring_notes P
  | _ => [Stage; Taken; Sealed; Marked; Draws; Drawn; DrawnFrom; DrawnTo; Spent; Told]
  end.

Definition next_note (n : note) : term :=
  let on_draw value := match counter_of with Some (C, q) => If (draws C) (value q) (noted n) | None => noted n end in
  match n with
  | Stage => If takes (If (sensed Acquires) (Const 2) one) (If unlocks zero (If completes (Const 2) (noted Stage)))
  | Taken => If takes (sensed Offset) (noted Taken)
  | Sealed => If (fence_that Releases) (Add (sensed Round) one) (If unseals zero (noted Sealed))
  | Marked => If marks (If (Less (noted Marked) mark) mark (noted Marked)) (noted Marked)
  | Draws => on_draw (fun _ => Add (noted Draws) one)
  | Spent => match counter_of with
             | Some (C, q) => If (And (draws C) (is_charged q)) (Add (noted Spent) one) (noted Spent)
             | None => noted Spent
             end
  | Drawn => on_draw (fun _ => sensed Offset)
  | DrawnFrom => on_draw count_before
  | DrawnTo => on_draw count_after
  | Told => match relay_of with Some r => If (hears r) news (noted Told) | None => noted Told end
  | OfRing number which => Phasing.next_ring_note k P number which
  end.

Definition keeps_rule : term :=
  match rule P with
  | Flag raised sender barriers =>
      And (Not (applied raised [start_of (cells_of P)]))
          (Implies (raises raised) (And (is_thread (cells_of P) sender zero (sensed Offset)) (released_after barriers)))
  | Claim _ => Not unlocks
  | TicketLock tickets q => Truth ((0 <? least_step q) && implb (in_shared tickets) (in_shared (cells_of P)))
  | LastOne q barriers r =>
      And (Implies (draws (cells_of P)) (released_after barriers))
        match r with Some r => keeps_relay r (is_last q r) | None => one end
  | Counter _ (Some r) => keeps_relay r (gives_ticket r)
  | Phased _ => Phasing.keeps_rings k c P
  | _ => one
  end.

(** What the script must prove of each access and fence. *)
Definition legal : term :=
  All [ keeps_cells (cells_of P);
        match counter_of with Some (C, q) => And (keeps_cells C) (keeps_quota C q) | None => one end;
        match rule P with
        | Phased _ => one
        | _ => Implies unlocks (And (has_acquired (sensed Offset)) (released_after held_until))
        end;
        keeps_rule ].

(** What it may then assume. *)
Definition guarantee : term :=
  match counter_of with
  | Some (C, q) =>
      let own := Implies (draws C) (AtMost (count_before q) (last_ticket q)) in
      match rule P with
      | Counter _ (Some r) => And own (Implies (hears r) (AtMost (sensed Got) (last_ticket q)))
      | _ => own
      end
  | None => Phasing.rings_guarantee k P
  end.

(** ** Two accesses, by different threads *)

Definition in_one_block : term := All (map (fun x => Equal (Var x~0) (Var x~1)) [4; 5; 6]%positive).
Definition same_copy (C : cells) : term := if in_shared C then in_one_block else one.

(** The first access is part of what [thread] releases to [cell], which is a term of the second. *)
Definition handed_over (thread : list term) (key cell not_yet : term) (barriers : nat) : term :=
  let C := cells_of P in
  let is_first coordinates :=
    All (map (fun n => Equal (Var (Pos.of_succ_nat n)~0) (applied (nth n thread zero) [of_first key;
        of_second cell])) coordinates) in
  All [ of_first guarded; if in_shared C then in_one_block else is_first [3; 4; 5]%nat;
        Or (And (is_first [0; 1; 2]%nat) not_yet)
           (if early_exit c then zero
            else match barriers with O => zero | _ => Less (of_first (sensed Round)) (Const (Z.of_nat barriers)) end) ].

Definition drew_for (q : quota) (barriers : nat) (cell : term) : term :=
  All [ of_first (Within zero (key_of q) (applied (keys q) [])); of_first (Less (key_of q) (applied (supply q) []));
        handed_over (drawer q) (key_of q) cell (of_first (Equal (noted Draws) zero)) barriers ].

(** The first access happens before whoever acquires [cell]. *)
Definition owed_to (cell : term) : term :=
  match rule P with
  | Flag _ sender barriers => handed_over sender zero cell (AtMost (of_first (noted Marked)) (of_second cell)) barriers
  | LastOne q barriers _ => drew_for q barriers cell
  | _ => zero
  end.

Definition acquired_some : term := Equal (noted Stage) (Const 2).

(** The first happens before the second. *)
Definition precedes_by_rule : term :=
  Or (And (of_second acquired_some) (owed_to (noted Taken)))
     (Or match relay_of with Some r => And (of_second (noted Told)) (owed_to (relayed r)) | None => zero end
         match leader_of P with Some b => And (of_second (follows_leader b)) (owed_to (by_block (leader_cell b)))
           | None => zero end).

Definition under_lock : term :=
  And guarded match leader_of P with
              | Some b =>
                Or acquired_some (And (follows_leader b) (Less (sensed Round) (Const (Z.of_nat (release_round b)))))
              | None => acquired_some
              end.

Definition lock_held : term :=
  match leader_of P with Some b => If acquired_some (noted Taken) (by_block (leader_cell b)) | None => noted Taken end.

(** The threads of one block can be under one lock together. *)
Definition both_hold_lock : term :=
  match rule P with
  | SpinLock _ | Turns _ | TicketLock _ _ =>
      All [ of_first under_lock; of_second under_lock; Equal (of_first lock_held) (of_second lock_held);
            same_copy (cells_of P);
            Or (And (of_first acquired_some) (of_second acquired_some)) (Not in_one_block) ]
  | _ => zero
  end.

Definition both_claimed : term :=
  match rule P with
  | Claim _ =>
      All [of_first (noted Stage); of_second (noted Stage); Equal (of_first (noted Taken)) (of_second (noted Taken));
           same_copy (cells_of P)]
  | _ => zero
  end.

Definition drew_earlier (q : quota) : term :=
  All [ of_first (AtMost (Add (noted DrawnFrom) (Const (least_step q))) (noted DrawnTo));
        AtMost (of_first (noted DrawnTo)) (of_second (noted DrawnFrom));
          of_first (Less (noted DrawnFrom) (last_ticket q)) ].

Definition swapped : term -> term := substitute (beside (fun x => Var x~1) (fun x => Var x~0)) Input.

Definition tickets_differ : term :=
  match counter_of with
  | Some (C, q) =>
      Implies (All [ of_first (Less zero (noted Draws)); of_second (Less zero (noted Draws));
                     Equal (of_first (noted Drawn)) (of_second (noted Drawn)); same_copy C ])
              (Or (drew_earlier q) (swapped (drew_earlier q)))
  | None => one
  end.

Definition heard_apart : term :=
  match rule P with
  | Counter q _ =>
      let earlier := AtMost (of_first (Add (noted Told) (Const (least_step q)))) (of_second (noted Told)) in
      Or in_one_block (Or earlier (swapped earlier))
  | _ => in_one_block
  end.

(** One block is the last, and two blocks have different tickets. *)
Definition one_block_is_told : term :=
  match relay_of with
  | Some r =>
      Implies (All [ of_first (noted Told); of_second (noted Told);
                     Equal (of_first (relayed r)) (of_second (relayed r));
                     same_copy (cells_of P) ])
              heard_apart
  | None => one
  end.

(** What holds of them if neither happens before the other. *)
Definition unprotected : term :=
  All [Not precedes_by_rule; Not (swapped precedes_by_rule); Not both_hold_lock; Not both_claimed; tickets_differ;
       one_block_is_told].

(** ** What an event shows *)

Definition truth_of {A : Type} (value : option A) : Z := match value with Some _ => 1 | None => 0 end.

Definition access_signal (a : access) (s : signal) : Z :=
  let unsigned value := match value with Some n => n mod 256 ^ size a | None => 0 end in
  match s with
  | Size => size a
  | Loads => truth_of (loaded a)
  | Stores => truth_of (stored a)
  | Got => unsigned (loaded a)
  | Gave => unsigned (stored a)
  | _ => mode_signal P (mode_of a) s
  end.

Definition label_signal (l : label) : signal -> Z :=
  match l with
  | Accesses a =>
    place_signal P (fun n => n) (target a) (offset a) (if involves P (target a) then access_signal a else fun _ => 0)
  | _ => mode_signal P (synchronisation l)
  end.

Definition coordinate (t : thread) : valuation := read t (FMapPositive.PositiveMap.empty Z).

Definition sight (t : thread) (round : Z) (signals : signal -> Z) (notes : note -> Z) : valuation :=
  arrange (coordinate t) (in_round round signals) notes.
End Monitor.

Definition monitored (l : label) : bool := match l with Accesses _ | Fences _ _ => true | _ => false end.

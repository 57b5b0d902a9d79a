(** * What a protocol asks and what it gives
    Not trusted. Everything here is a term over what one event shows and the notes of its thread, so
    the same definitions serve scripts and executions. search/outline mirrors this file. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Execution Protocol Substitution.
Import ListNotations.
Local Open Scope Z_scope.

(** What an access or a fence shows. [Strong], [Acquires] and [Releases] need a wide enough scope. *)
Inductive signal : Set :=
| Round | Accessing | InGuards | Target | Offset | Size | Loads | Stores | Got | Gave | IsPlain | Strong | Acquires
| Releases.

Definition sensed (s : signal) : term :=
  Var match s with
      | Round => 7 | Accessing => 8 | InGuards => 9 | Target => 10 | Offset => 11 | Size => 12 | Loads => 13
      | Stores => 14
      | Got => 15 | Gave => 16 | IsPlain => 17 | Strong => 18 | Acquires => 19 | Releases => 20
      end.

Definition noted (n : note) : term :=
  Var match n with
      | Stage => 21 | Taken => 22 | Sealed => 23 | Marked => 24 | Draws => 25 | Drawn => 26 | DrawnFrom => 27
      | DrawnTo => 28
      | Spent => 29 | Told => 30
      end.

Definition all_notes : list note := [Stage; Taken; Sealed; Marked; Draws; Drawn; DrawnFrom; DrawnTo; Spent; Told].

Definition arrange {A : Type} (position : positive -> A) (signals : signal -> A) (notes : note -> A) (x : positive) :
    A :=
  match x with
  | 1 | 2 | 3 | 4 | 5 | 6 => position x
  | 7 => signals Round | 8 => signals Accessing | 9 => signals InGuards | 10 => signals Target | 11 => signals Offset
  | 12 => signals Size | 13 => signals Loads | 14 => signals Stores | 15 => signals Got | 16 => signals Gave
  | 17 => signals IsPlain | 18 => signals Strong | 19 => signals Acquires | 20 => signals Releases
  | 21 => notes Stage | 22 => notes Taken | 23 => notes Sealed | 24 => notes Marked | 25 => notes Draws
  | 26 => notes Drawn | 27 => notes DrawnFrom | 28 => notes DrawnTo | 29 => notes Spent | _ => notes Told
  end%positive.

(** The variables of two events, side by side. *)
Definition beside {A : Type} (first second : positive -> A) (x : positive) : A :=
  match x with y~0 => first y | y~1 => second y | 1 => first x end%positive.

Definition of_first : term -> term := substitute (fun x => Var x~0) Input.
Definition of_second : term -> term := substitute (fun x => Var x~1) Input.

Definition Truth (b : bool) : term := Const (Z.b2z b).

Definition applied (f : term) (arguments : list term) : term :=
  substitute (fun x => nth (pred (Pos.to_nat x)) arguments zero) Input f.

Definition by_block (f : term) : term := applied f (map Var [4; 5; 6]%positive).

Definition numeric (ty : type) : bool := match ty with Integer | Bool => false | _ => true end.

Definition as_unsigned (ty : type) (value : term) : term :=
  match range_of ty with Some (0, _) => value | _ => Mod value (Const (256 ^ size_of ty)) end.

Section Monitor.
Variables (k : kernel) (c : contract) (P : protocol).

Definition counter_of : option (cells * quota) :=
  match rule P with
  | TicketLock tickets q => Some (tickets, q)
  | Counter q _ | LastOne q _ _ => Some (cells_of P, q)
  | _ => None
  end.

Definition relay_of : option relay := match rule P with Counter _ r | LastOne _ _ r => r | _ => None end.

(** Of an access to any other allocation, the protocol sees only where it is. *)
Definition involves (allocation : Z) : bool :=
  (allocation =? cells_in (cells_of P)) ||
  match counter_of with Some (C, _) => allocation =? cells_in C | None => false end ||
  match relay_of with Some r => allocation =? relay_in r | None => false end.

Definition wide_enough (s : scope) : bool := match s with Cta => confined P | _ => true end.

Definition mode_is (test : ordering -> bool) (m : mode) : bool :=
  match m with Atomic o s => test o && wide_enough s | Plain => false end.

Definition mode_signal (m : mode) (s : signal) : Z :=
  match s with
  | IsPlain => match m with Plain => 1 | _ => 0 end
  | Strong => Z.b2z (mode_is (fun _ => true) m)
  | Acquires => Z.b2z (mode_is is_acquire m)
  | Releases => Z.b2z (mode_is is_release m)
  | _ => 0
  end.

Definition place_signal {A : Type} (number : Z -> A) (allocation : Z) (at_byte : A) (others : signal -> A)
    (s : signal) : A :=
  match s with
  | Accessing => number 1
  | InGuards => number (Z.b2z (existsb (Z.eqb allocation) (guards P)))
  | Target => number allocation
  | Offset => at_byte
  | _ => others s
  end.

Definition in_round {A : Type} (round : A) (others : signal -> A) (s : signal) : A :=
  match s with Round => round | _ => others s end.

(** ** Cells *)

Definition in_shared (C : cells) : bool := is_shared k (cells_in C).

Definition start_of (C : cells) : term := applied (start_value C) [sensed Offset].

Definition past_cell (C : cells) : term := Mod (Sub (sensed Offset) (Const (first_cell C))) (Const (spacing C)).
Definition reaches_into (allocation : Z) : term := And (sensed Accessing) (Equal (sensed Target) (Const allocation)).
Definition on_cell (C : cells) : term := And (reaches_into (cells_in C)) (Equal (past_cell C) zero).
Definition opened (C : cells) : term := if in_shared C then AtMost (Const (opening C)) (sensed Round) else one.
Definition operation (C : cells) : term := All [on_cell C; opened C; sensed Strong].

Definition is_at (thread : list term) (key cell : term) (coordinates : list nat) : term :=
  All (map (fun n => Equal (Var (Pos.of_succ_nat n)) (applied (nth n thread zero) [key; cell])) coordinates).

Definition starts_right (C : cells) : term :=
  if in_shared C then Truth (negb (early_exit c))
  else And (Equal (as_unsigned (cell_type C) (Initial (cells_in C) (cell_type C) (sensed Offset))) (start_of C))
           (if confined P then is_at (home_block C) zero (sensed Offset) [3; 4; 5]%nat else one).

Definition keeps_cells (C : cells) : term :=
  let bytes := Const (size_of (cell_type C)) in
  All [ Truth (numeric (cell_type C) && (size_of (cell_type C) <=? spacing C));
        Implies (And (on_cell C) (Or (sensed Strong) (sensed Stores)))
          (And (Equal (sensed Size) bytes) (starts_right C));
        Implies (And (reaches_into (cells_in C)) (sensed Stores))
          (If (Equal (past_cell C) zero)
              (If (opened C) (sensed Strong) (Equal (sensed Gave) (start_of C)))
              (And (AtMost bytes (past_cell C)) (AtMost (Add (past_cell C) (sensed Size)) (Const (spacing C))))) ].

(** The block that uses a shared cell is its owner, whatever the terms say. *)
Definition in_block_of (C : cells) (thread : list term) (key cell : term) : term :=
  if in_shared C then one else is_at thread key cell [3; 4; 5]%nat.

Definition is_thread (C : cells) (thread : list term) (key cell : term) : term :=
  And (is_at thread key cell [0; 1; 2]%nat) (in_block_of C thread key cell).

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
        | Counter _ _ => zero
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
  | _ => one
  end.

(** What the script must prove of each access and fence. *)
Definition legal : term :=
  All [ keeps_cells (cells_of P);
        match counter_of with Some (C, q) => And (keeps_cells C) (keeps_quota C q) | None => one end;
        Implies unlocks (And (has_acquired (sensed Offset)) (released_after held_until));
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
  | None => one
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
  | _ => mode_signal (mode_of a) s
  end.

Definition label_signal (l : label) : signal -> Z :=
  match l with
  | Accesses a =>
    place_signal (fun n => n) (target a) (offset a) (if involves (target a) then access_signal a else fun _ => 0)
  | _ => mode_signal (synchronisation l)
  end.

Definition coordinate (t : thread) : valuation := read t (FMapPositive.PositiveMap.empty Z).

Definition sight (t : thread) (round : Z) (signals : signal -> Z) (notes : note -> Z) : valuation :=
  arrange (coordinate t) (in_round round signals) notes.
End Monitor.

Definition monitored (l : label) : bool := match l with Accesses _ | Fences _ _ => true | _ => false end.

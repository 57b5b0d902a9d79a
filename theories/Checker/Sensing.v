(** * What a protocol sees of an event, and what it asks of its cells
    Not trusted. Everything here is a term over what one event shows and the notes of its thread, so
    the same definitions serve scripts and executions. search/outline mirrors this file. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Execution Protocol Substitution.
Import ListNotations.
Local Open Scope Z_scope.

(** What an access or a fence shows. [Strong], [Acquires] and [Releases] need a wide enough scope.
    Only a summary shows [Syncs], the meetings of its warp that order memory. *)
Inductive signal : Set :=
| Round | Accessing | InGuards | Target | Offset | Size | Loads | Stores | Got | Gave | IsPlain | Strong | Acquires
| Releases | Syncs.

Definition sensed (s : signal) : term :=
  Var match s with
      | Round => 7 | Accessing => 8 | InGuards => 9 | Target => 10 | Offset => 11 | Size => 12 | Loads => 13
      | Stores => 14
      | Got => 15 | Gave => 16 | IsPlain => 17 | Strong => 18 | Acquires => 19 | Releases => 20 | Syncs => 31
      end.

Definition noted (n : note) : term :=
  Var match n with
      | Stage => 21 | Taken => 22 | Sealed => 23 | Marked => 24 | Draws => 25 | Drawn => 26 | DrawnFrom => 27
      | DrawnTo => 28
      | Spent => 29 | Told => 30
      | OfRing number which =>
          let y := (Pos.of_succ_nat number)~0~0 in
          match which with
          | Finished => y~0~0~0 | Given => y~0~0~1 | Withheld => y~0~1~0 | Sighted => y~0~1~1
          | Unacquired => y~1~0~0 | Fenced => y~1~0~1
          end
      end%positive.

Definition arrange {A : Type} (position : positive -> A) (signals : signal -> A) (notes : note -> A) (x : positive) :
    A :=
  let of_ring y which := notes (OfRing (pred (Pos.to_nat y)) which) in
  match x with
  | 1 | 2 | 3 | 4 | 5 | 6 => position x
  | 7 => signals Round | 8 => signals Accessing | 9 => signals InGuards | 10 => signals Target | 11 => signals Offset
  | 12 => signals Size | 13 => signals Loads | 14 => signals Stores | 15 => signals Got | 16 => signals Gave
  | 17 => signals IsPlain | 18 => signals Strong | 19 => signals Acquires | 20 => signals Releases
  | 21 => notes Stage | 22 => notes Taken | 23 => notes Sealed | 24 => notes Marked | 25 => notes Draws
  | 26 => notes Drawn | 27 => notes DrawnFrom | 28 => notes DrawnTo | 29 => notes Spent | 31 => signals Syncs
  | y~0~0~0~0~0 => of_ring y Finished | y~0~0~0~0~1 => of_ring y Given | y~0~0~0~1~0 => of_ring y Withheld
  | y~0~0~0~1~1 => of_ring y Sighted | y~0~0~1~0~0 => of_ring y Unacquired | y~0~0~1~0~1 => of_ring y Fenced
  | _ => notes Told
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

Section Sensing.
Variables (k : kernel) (c : contract) (P : protocol).

Definition counter_of : option (cells * quota) :=
  match rule P with
  | TicketLock tickets q => Some (tickets, q)
  | Counter q _ | LastOne q _ _ => Some (cells_of P, q)
  | _ => None
  end.

Definition relay_of : option relay := match rule P with Counter _ r | LastOne _ _ r => r | _ => None end.

Definition rings_of : list ring := match rule P with Phased rings => rings | _ => [] end.

(** Of an access to any other allocation, the protocol sees only where it is. *)
Definition involves (allocation : Z) : bool :=
  (allocation =? cells_in (cells_of P)) ||
  match counter_of with Some (C, _) => allocation =? cells_in C | None => false end ||
  match relay_of with
  | Some r => allocation =? relay_in r
  | None => existsb (fun R => allocation =? cells_in (ring_cells R)) rings_of
  end.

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

Definition unless_closed (C : cells) (join : term -> term -> term) (otherwise : term) : term :=
  match closing C, in_shared C with
  | Some rounds, true => join (Less (sensed Round) (applied rounds [])) otherwise
  | _, _ => otherwise
  end.

Definition opened (C : cells) : term :=
  unless_closed C And (if in_shared C then AtMost (Const (opening C)) (sensed Round) else one).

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
              (If (opened C) (sensed Strong) (unless_closed C Implies (Equal (sensed Gave) (start_of C))))
              (And (AtMost bytes (past_cell C)) (AtMost (Add (past_cell C) (sensed Size)) (Const (spacing C))))) ].

(** The block that uses a shared cell is its owner, whatever the terms say. *)
Definition in_block_of (C : cells) (thread : list term) (key cell : term) : term :=
  if in_shared C then one else is_at thread key cell [3; 4; 5]%nat.

Definition is_thread (C : cells) (thread : list term) (key cell : term) : term :=
  And (is_at thread key cell [0; 1; 2]%nat) (in_block_of C thread key cell).
End Sensing.

(** * Protocols
    Not trusted. A protocol says how threads use some atomic cells. Monitor.v turns it into ghosts and
    conditions, and the folder Protocols proves what follows if every thread keeps to it. *)
From Coq Require Import ZArith List.
From Cuq Require Export Term.

(** Values of one type, at the offset [first_cell] of an allocation and every [spacing] bytes on.
    Each starts as [start_value], whose variable 1 is its offset: at the launch or, in shared memory, by
    stores that come before the block's barrier number [opening]. All values are read as unsigned.
    [home_block] names a thread of the block that uses a global cell, if the protocol is [confined]. *)
Record cells : Set := Cells {
  cells_in : Z; first_cell : Z; spacing : Z; cell_type : type; start_value : term; opening : Z;
    home_block : list term }.

(** Who may draw from a counter, and how often. A thread's [own_key] is below [keys], and [drawer]
    gives its position back. Draws that cannot take the counter past [allowance] are free. After n
    others, a draw needs [own_key + n * keys < supply], so at most [supply] are not free. Each draw
    but the last adds between [least_step] and [greatest_step]. If the counter is [descending], all
    this is of its negated value. Whoever draws last may then reset it. *)
Record quota : Set := Quota {
  own_key : term; keys : term; drawer : list term; supply : term; allowance : term; least_step : Z; greatest_step : Z;
  descending : bool }.

(** Shared bytes through which a drawer tells its block, by a value that passes [announces], its ticket or
    that it is the last. [relayed_cell] is the counter's offset, over the block's three indices. *)
Record relay : Set := Relay { relay_in : Z; relay_at : Z; relay_size : Z; announces : term; relayed_cell : term }.

(** [raised] and [free] are conditions on a value, which is variable 1. A list of terms gives the six
    coordinates of a thread, over a key as variable 1 and a cell's offset as variable 2. A release
    that follows [barriers] barriers hands over what its whole block did before the last of them. *)
Inductive discipline : Set :=
| Flag (raised : term) (sender : list term) (barriers : nat)
| SpinLock (free : term)
(** A lock that nobody frees again, and that therefore needs no ordering. *)
| Claim (free : term)
(** The cell's value is the key of the thread whose turn it is. *)
| Turns (taker : list term)
| TicketLock (tickets : cells) (q : quota)
| Counter (q : quota) (told_by : option relay)
(** Whoever sees that the supply has run out takes over from all who drew. *)
| LastOne (q : quota) (barriers : nat) (told_by : option relay).

(** In each block that passes [leader_if], the first thread has acquired [leader_cell] when it
    arrives at the barrier that follows [acquire_round] others. Both terms are over the block's three
    indices. No lock is freed before [release_round] barriers. *)
Record leader_acquire : Set :=
  LeaderAcquire { acquire_round : nat; release_round : nat; leader_if : term; leader_cell : term }.

(** [guards] lists the allocations that change hands. If it is [confined], one block uses each cell,
    so that block scope is enough. *)
Record protocol : Set := Protocol {
  cells_of : cells; rule : discipline; guards : list Z; confined : bool; leader_of : option leader_acquire }.

(** The ghosts that each protocol keeps of a thread. *)
Inductive note : Set :=
| Stage   (** 1 once it has taken a cell, 2 once it has acquired it as well, and else 0 *)
| Taken   (** that cell's offset *)
| Sealed  (** 1 + the barriers before its last release fence, or 0 if that fence is out of date *)
| Marked  (** how far it has used up its flags or its turns *)
| Draws   (** how often it has drawn from a counter *)
| Spent   (** how many of those draws were not free *)
| Drawn | DrawnFrom | DrawnTo (** the offset of its last draw, and the values before and after *)
| Told.   (** 0 until it has heard the relay; then 1, plus the ticket if that is what it heard *)

Scheme Equality for note.

(** * Protocols
    Not trusted. A protocol says how threads use some atomic cells. Monitor.v turns it into ghosts and
    conditions, and the folder Protocols proves what follows if every thread keeps to it. *)
From Coq Require Import ZArith List.
From Cuq Require Export Term.

(** A thread meets its whole block, or lanes of its warp. *)
Inductive level : Set := OfBlock | OfWarp.

(** Values of one type, at the offset [first_cell] of an allocation and every [spacing] bytes on.
    Each starts as [start_value], whose variable 1 is its offset: at the launch or, in shared memory, by
    stores that come before the block's barrier number [opening]. All values are read as unsigned.
    [home_block] names a thread of the block that uses a global cell, if the protocol is [confined].
    After [closing] barriers, a term over the inputs, shared cells are ordinary memory again. *)
Record cells : Set := Cells {
  cells_in : Z; first_cell : Z; spacing : Z; cell_type : type; start_value : term; opening : Z;
  home_block : list term; closing : option term }.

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

(** What each giver adds in one step: [usual_share], in whole grains. The [odd_ones] keys from [first_odd] on add
    [odd_extra] more, and may be up to [play] from whole grains. A giver may withhold the last [slack] for good. *)
Record shares : Set := Shares {
  usual_share : Z; grain : Z; first_odd : term; odd_ones : term; odd_extra : Z; play : Z; slack : Z }.

(** How a cell's value, which is variable 1, shows the phase that is variable 2: that it may be [in_phase], how much
    that phase has [gathered], and that it [has_passed]. Every value [is_live], and it [is_signed] only once the
    giver [first_odd] has finished the phase. With a [renewal], a phase that is complete leaves a value that passes
    its first term, and a wait replaces that by the second. *)
Record dial : Set := Dial {
  in_phase : term; gathered : term; has_passed : term; is_live : term; is_signed : term;
  renewal : option (term * term) }.

(** Whoever has seen step n of the ring [heard_from] knows the first [vouched n] steps of this one,
    since the giver with the key [voucher] does when it finishes step n. *)
Record hearsay : Set := Hearsay { heard_from : nat; voucher : term; vouched : term }.

(** Whoever has left the meeting number n of a level in warp w knows the first [announced n w] steps,
    since the thread with the rank or the lane [announcer] does when it arrives there. *)
Record announcement : Set := Announcement { announced_at : level; announcer : Z; announced : term }.

(** The giver with key k has left [due_after n k] meetings of a level when it finishes step n. *)
Record deadline : Set := Deadline { due_at : level; due_after : term }.

(** Counters that go through phases, and take turns: step n is phase [n / ring_size] of cell [n mod ring_size].
    A step is complete once each of the [givers] has added its share. [giver_key] is a thread's key, or that of the
    giver who acts for it, and [giver_at] gives the position back. A giver who is [alone] may store, and need not wait.
    A thread waits for the steps in order, from [- head_start] on.

    [ripe] holds as a giver is about to finish a step. It is over that step, what the giver has added to it, the step
    that it awaits, and its block's indices. [fills] lists the shared allocations that the steps initialise, each by
    those who meet the deadline with a number or, if there is no such deadline, by the givers themselves. *)
Record ring : Set := Ring {
  ring_cells : cells; ring_start : Z; ring_stride : Z; ring_size : Z; head_start : nat;
  giver_key : term; givers : term; giver_at : list term; alone : bool; by_fences : bool;
  shares_of : shares; dial_of : dial; ripe : term;
  hearsays : list hearsay; announcements : list announcement; deadlines : list deadline;
  fills : list (Z * nat) }.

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
| LastOne (q : quota) (barriers : nat) (told_by : option relay)
(** Phasing.v has the rule. The protocol's own cells are those of the first ring. *)
| Phased (rings : list ring).

(** In each block that passes [leader_if], the first thread has acquired [leader_cell] when it
    arrives at the barrier that follows [acquire_round] others. Both terms are over the block's three
    indices. No lock is freed before [release_round] barriers. *)
Record leader_acquire : Set :=
  LeaderAcquire { acquire_round : nat; release_round : nat; leader_if : term; leader_cell : term }.

(** [guards] lists the allocations that change hands. If it is [confined], one block uses each cell,
    so that block scope is enough. *)
Record protocol : Set := Protocol {
  cells_of : cells; rule : discipline; guards : list Z; confined : bool; leader_of : option leader_acquire }.

(** The ghosts that a ring keeps of a thread. *)
Inductive ring_note : Set :=
| Finished   (** how many steps it has finished *)
| Given      (** what it has added to the next *)
| Withheld   (** 1 + the last step of which it has withheld a part, or 0 *)
| Sighted    (** how many steps it has waited for *)
| Unacquired (** how many of the last of those still need a fence *)
| Fenced.    (** 1 + the barriers before its last release fence, or 0 if it has accessed memory since *)

(** The ghosts that each protocol keeps of a thread. *)
Inductive note : Set :=
| Stage   (** 1 once it has taken a cell, 2 once it has acquired it as well, and else 0 *)
| Taken   (** that cell's offset *)
| Sealed  (** 1 + the barriers before its last release fence, or 0 if that fence is out of date *)
| Marked  (** how far it has used up its flags or its turns *)
| Draws   (** how often it has drawn from a counter *)
| Spent   (** how many of those draws were not free *)
| Drawn | DrawnFrom | DrawnTo (** the offset of its last draw, and the values before and after *)
| Told    (** 0 until it has heard the relay; then 1, plus the ticket if that is what it heard *)
| OfRing (number : nat) (n : ring_note).

Scheme Equality for ring_note.
Scheme Equality for note.

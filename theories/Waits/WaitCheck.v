(** * The checker of waiting loops
    Not trusted. A waiting loop has no rank, so other threads must let it end. The argument is by obligations and
    wait levels (Leino, Mueller and Smans, ESOP 2010). Suppose that a thread idles for ever, at the least level of
    all that do. Idle iterations change no cell, so the cell that it waits on settles on a final value, which blocks
    it. But a thread that has come to rest has fulfilled its obligations, and if all have, that value is another.

    Two ghost programs assert this of one thread. Their parameters are the waiter and the final value.
    search/waits mirrors this file. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Termination Substitution.
From Cuq Require Monitor Checker.
Import ListNotations.
Local Open Scope Z_scope.

(** A hint is a term over the waiter's position (variables 1 to 6), the cell's offset (7), the level (8),
    the key (9) and arguments (from 10 on).

    A team numbers some threads from zero: [number_of] is a hint over a position, and [member_at] over a
    number. Each member steps a counter at least [fewest] and at most [most] times. *)
Record team : Set :=
  Team { number_of : term; team_size : term; member_at : list term; fewest : term; most : term }.

Record word : Set := Word { word_in : Z; word_at : Z; word_type : type }.

(** Who has to write the cell. *)
Inductive obligation : Set :=
(** Of a value, only [view] matters. Whoever writes one that blocks must write another, as the holder of a lock
    does; and so must [owner] from the start, as the sender of a flag does. *)
| LastWrite (view : term) (owner : list term)
(** Each member must make its additions of [step]. *)
| Arrivals (step : term) (members : team)
(** Each member must add one, once the cell has counted up to its number. *)
| Turns (members : team)
(** The same, for each ticket that a member draws from another cell. *)
| Tickets (dispenser : Z) (dispenser_at : term) (members : team)
(** Nobody has to. Idle iterations may add [step], as in a work queue, but not bring the cell full circle. A thread
    that is stuck passes a barrier in each, which its leader does not. *)
| Draining (step : term)
(** As for [LastWrite], where the owner is the [publisher] of the block whose leader draws [tile] from a counter. *)
| Tiles (counter : word) (tile : term) (publisher : list term).

Record wait : Set := Wait {
  (** An iteration runs from the head of the loop, through one of the latches, back to the head. *)
  head : nat; latches : list nat;
  (** Terms over locals. An iteration is idle unless it lowers [progress]. *)
  progress : term; level : term; cell_at : term; key : term;
  (** A rank for idle iterations that read the final value, which is any variable past the locals. *)
  major : term; minor : term;
  (** A cell in shared memory is set up before the phase [opening]. *)
  cell_in : Z; cell_type : type; opening : Z;
  (** Hints: what is known of the waiter; the final values that block it; the phase and position of the threads that
      may idle at its level or above; and what a cell in shared memory is set up with. *)
  given : term; stuck : term; spinner : term; start_value : term;
  (** The thread that draws for a block, and the shared word through which it tells the others. *)
  leader : list term; relay : word;
  obligation_of : obligation }.

Inductive parameter : Set :=
| WaiterX | WaiterY | WaiterZ | WaiterBlockX | WaiterBlockY | WaiterBlockZ | Cell | Level | Key
| Final | Member | PeerX | PeerY | PeerZ.

Inductive history_variable : Set :=
| Changes (** writes that changed the view *)
| Blocks  (** whether the latest of them left the final value, which blocks, and no write since left another *)
| Freed   (** whether some write left another value *)
| Saw     (** 1 + the latest value read *)
| Wraps   (** changes that brought a counter full circle *)
| Relayed (** 1 + the tile of the block, if it is known; or without tiles, 1 + the latest value relayed *)
| Draws | Ticket.

(** What a thread notes as it starts an iteration. [Settled] says that it reads the final value from now on. *)
Inductive snapshot : Set := Settled | Progress | Changed | Passed | IsWaiter | Major | Minor.

(** [Phase] counts the barriers of its block that the thread has left. *)
Inductive ghost : Set :=
  Fixed (p : parameter) | Phase | History (a : history_variable) | Snapshot (block : nat) (m : snapshot).

Definition waiter_parameters : list parameter :=
  [WaiterX; WaiterY; WaiterZ; WaiterBlockX; WaiterBlockY; WaiterBlockZ; Cell; Level; Key].
Definition noted_snapshots : list snapshot := [Progress; Changed; Passed; IsWaiter; Major; Minor].
Definition all_history : list history_variable := [Changes; Blocks; Freed; Saw; Wraps; Relayed; Draws; Ticket].
Definition all_parameters : list parameter := waiter_parameters ++ [Final; Member; PeerX; PeerY; PeerZ].

Definition ghost_number (n : ghost) : Z :=
  match n with
  | Fixed p =>
      match p with
      | WaiterX => 0 | WaiterY => 1 | WaiterZ => 2 | WaiterBlockX => 3 | WaiterBlockY => 4 | WaiterBlockZ => 5
      | Cell => 6 | Level => 7 | Key => 8 | Final => 9 | Member => 10 | PeerX => 11 | PeerY => 12 | PeerZ => 13
      end
  | Phase => 14
  | History a =>
      match a with
      | Changes => 15 | Blocks => 16 | Freed => 17 | Saw => 18 | Wraps => 19 | Relayed => 20 | Draws => 21 | Ticket =>
        22
      end
  | Snapshot b m =>
      23 + 7 * Z.of_nat b +
      match m with
      | Settled => 0 | Progress => 1 | Changed => 2 | Passed => 3 | IsWaiter => 4 | Major => 5 | Minor => 6
      end
  end.

(** One ghost program shows that the waiter is stuck, and the other that each thread at rest has done its part. *)
Inductive role : Set := AsWaiter | AsSignaller.

(** What an access shows, with its values unsigned. *)
Record observation : Set :=
  Observation { in_buffer : Z; at_byte : term; width : Z; loads : bool; got : term; stores : term; gave : term }.

Notation Truth := Sensing.Truth.
Definition own_position : list term := map Var [1; 2; 3; 4; 5; 6]%positive.
Definition site_at (all : list wait) (b : nat) : option wait := find (fun v => Nat.eqb (head v) b) all.

Definition spares (buffer : Z) (i : instruction) : bool :=
  match i with
  | Store _ a _ _ | Update _ a _ _ _ _ _ => match at_allocation a with Const other => negb (other =? buffer) | _ =>
    false end
  | _ => true
  end.

Definition is_constant (k : kernel) (buffer : Z) : bool :=
  negb (is_shared k buffer) && forallb (fun b => forallb (spares buffer) (instructions b)) (blocks k).

Section Terms.
Variables (k : kernel) (c : contract) (policy : scheduling) (all : list wait) (w : wait).

Definition first_ghost : Z := 7 + Z.of_nat (length (locals k)).
Definition ghost_local (n : ghost) : positive := Z.to_pos (first_ghost + ghost_number n).
Definition is_own (x : positive) : bool := Zpos x <? first_ghost.

Definition the (n : ghost) : term := Var (ghost_local n).
Definition fixed (p : parameter) : term := the (Fixed p).
Definition recorded (a : history_variable) : term := the (History a).

Definition over_locals (beyond : term) : term -> term := substitute (fun x => if is_own x then Var x else beyond) Input.
Definition hint (f : term) (arguments : list term) : term :=
  Sensing.applied f (map fixed waiter_parameters ++ arguments).

(** ** Threads *)

Definition waiter : list term := map fixed (firstn 6 waiter_parameters).
Definition peer : list term := [fixed PeerX; fixed PeerY; fixed PeerZ; Var 4; Var 5; Var 6].
Definition named (thread : list term) (arguments : list term) : list term :=
  map (fun n => hint (nth n thread zero) arguments) (seq 0 6).

Definition agree_on (axes : list nat) (t u : list term) : term :=
  All (map (fun n => Equal (nth n t zero) (nth n u zero)) axes).
Definition is_me : list term -> term := agree_on (seq 0 6) own_position.
Definition stands_at (t : list term) : term := agree_on (seq 0 3) own_position (named t []).
Definition beside_waiter : list term -> term := agree_on (seq 3 3) waiter.

Definition is_launched (t : list term) : term :=
  All (map (fun n => Within zero (nth n t zero) (Input (Pos.of_succ_nat n))) (seq 0 6)).

Definition block_number (t : list term) : term :=
  Add (nth 3 t zero) (Mul grid_dim_x (Add (nth 4 t zero) (Mul grid_dim_y (nth 5 t zero)))).

Definition has_started (t : list term) : term :=
  And (is_launched t)
      (Or (beside_waiter t)
          (Or (And (Truth (ordered_blocks policy)) (AtMost (block_number t) (block_number waiter)))
              (AtMost (Mul grid_dim_x (Mul grid_dim_y grid_dim_z)) (Sensing.applied (resident_blocks policy) [])))).

(** ** Cells *)

Definition cell_size : Z := size_of (cell_type w).
Definition wrapped (t : term) : term := Mod t (Const (256 ^ cell_size)).

Definition start_of_cell (buffer : Z) (place : term) : term :=
  if is_shared k buffer then wrapped (hint (start_value w) [])
  else Sensing.as_unsigned (cell_type w) (Initial buffer (cell_type w) place).
Definition first_value : term := start_of_cell (cell_in w) (fixed Cell).

Definition in_copy (buffer : Z) (s : observation) : term :=
  And (Truth (in_buffer s =? buffer)) (if is_shared k buffer then beside_waiter own_position else one).

Definition is_open (buffer : Z) : term := if is_shared k buffer then AtMost (Const (opening w)) (the Phase) else one.

Definition fits (buffer : Z) (place : term) (s : observation) : term :=
  All [in_copy buffer s; Truth (width s =? cell_size); Equal (at_byte s) place].

Definition hits (buffer : Z) (place : term) (s : observation) : term := And (fits buffer place s) (is_open buffer).

Definition writes_whole (buffer : Z) (place : term) (s : observation) : term :=
  Implies (All [in_copy buffer s; stores s; Less (at_byte s) (Add place (Const cell_size));
                Less place (Add (at_byte s) (Const (width s)))])
          (And (fits buffer place s) (Or (is_open buffer) (Equal (gave s) (start_of_cell buffer place)))).

Definition changes (view : term -> term) (hit : term) (s : observation) : term :=
  All [hit; stores s; Not (And (Truth (loads s)) (Equal (view (got s)) (view (gave s))))].

Definition viewed (value : term) : term :=
  match obligation_of w with LastWrite view _ => hint view [value] | _ => value end.

Definition dispenser_in : Z := match obligation_of w with Tickets buffer _ _ => buffer | _ => cell_in w end.
Definition dispenser_place : term :=
  match obligation_of w with Tickets _ place _ => hint place [] | _ => fixed Cell end.

Definition on_cell : observation -> term := hits (cell_in w) (fixed Cell).
Definition reads_cell (s : observation) : term := And (on_cell s) (Truth (loads s)).
Definition writes_cell (s : observation) : term := And (on_cell s) (stores s).
Definition changes_cell (s : observation) : term := changes viewed (on_cell s) s.
Definition draws (s : observation) : term := changes (fun value => value) (hits dispenser_in dispenser_place s) s.

Definition step_of : term := match obligation_of w with Arrivals step _ | Draining step => hint step [] | _ => one end.

Definition wraps (s : observation) : term := And (changes_cell s) (Equal (got s) (wrapped (Sub first_value step_of))).

(** What idle iterations leave as it is. *)
Definition limited : history_variable := match obligation_of w with Draining _ => Wraps | _ => Changes end.

Definition is_stuck : term := hint (stuck w) [fixed Final].

(** ** Relays *)

Definition is_tiled : bool := match obligation_of w with Tiles _ _ _ => true | _ => false end.
Definition tile_counter : word := match obligation_of w with Tiles counter _ _ => counter | _ => relay w end.
Definition has_relay : bool := is_shared k (word_in (relay w)) && Sensing.numeric (word_type (relay w)).

Definition on_word (x : word) (s : observation) : term :=
  And (Truth ((in_buffer s =? word_in x) &&
    (width s =? size_of (word_type x)))) (Equal (at_byte s) (Const (word_at x))).

Definition keeps_whole (x : word) (s : observation) : term :=
  Implies (All [Truth (in_buffer s =? word_in x); stores s;
    Less (at_byte s) (Const (word_at x + size_of (word_type x)));
                Less (Const (word_at x)) (Add (at_byte s) (Const (width s)))])
          (on_word x s).

Definition hears (s : observation) : term := All [Truth has_relay; on_word (relay w) s; Truth (loads s)].
Definition sends (s : observation) : term := And (on_word (relay w) s) (stores s).
Definition takes (s : observation) : term := And (on_word tile_counter s) (stores s).
Definition learns (s : observation) : term := if is_tiled then Or (takes s) (hears s) else sends s.

Definition relays (s : observation) : term :=
  And (keeps_whole (relay w) s)
      (if is_tiled
       then All [keeps_whole tile_counter s; Implies (sends s) (Equal (Add (gave s) one) (recorded Relayed));
                 Implies (takes s)
                   (All [stands_at (leader w); Equal (recorded Relayed) zero; Truth (loads s);
                         Equal (gave s) (Mod (Add (got s) one) (Const (256 ^ size_of (word_type tile_counter))))])]
       else Implies (sends s) (stands_at (leader w))).

(** What follows if every thread [relays]. *)
Definition hears_again (s : observation) : term :=
  Implies (And (hears s) (if is_tiled then Not (Equal (recorded Relayed) zero) else stands_at (leader w)))
          (Equal (Add (got s) one) (recorded Relayed)).

Definition first_tile : term :=
  let ty := word_type tile_counter in
  Sensing.as_unsigned ty (Initial (word_in tile_counter) ty (Const (word_at tile_counter))).

(** ** History *)

Definition frees (s : observation) : term := And (writes_cell s) (Not (Equal (viewed (gave s)) (fixed Final))).

Definition next_history (s : observation) (a : history_variable) : term :=
  match a with
  | Changes => If (changes_cell s) (Add (recorded a) one) (recorded a)
  | Blocks => If (Or (changes_cell s) (frees s)) (And is_stuck (Equal (viewed (gave s)) (fixed Final))) (recorded a)
  | Freed => If (frees s) one (recorded a)
  | Saw => If (reads_cell s) (Add (got s) one) (recorded a)
  | Wraps => If (wraps s) (Add (recorded a) one) (recorded a)
  | Relayed => If (learns s) (Add (if is_tiled then got s else gave s) one) (recorded a)
  | Draws => If (draws s) (Add (recorded a) one) (recorded a)
  | Ticket => If (draws s) (got s) (recorded a)
  end.

Definition reads_final (s : observation) (v : wait) : term :=
  Implies (And (the (Snapshot (head v) Settled)) (reads_cell s))
          (And (Equal (viewed (got s)) (fixed Final)) (Not (changes_cell s))).

(** ** Obligations *)

Definition my_number (r : team) : term := hint (number_of r) own_position.
Definition is_numbered (r : team) (n : term) : term := Within zero n (hint (team_size r) []).
Definition is_member (r : team) : term := And (is_numbered r (my_number r)) (is_me (named (member_at r) [my_number r])).

Definition enrolled (r : team) : term :=
  let t := named (member_at r) [fixed Member] in And (has_started t) (Equal (hint (number_of r) t) (fixed Member)).

Definition adds (s : observation) : term := And (Truth (loads s)) (Equal (gave s) (wrapped (Add (got s) step_of))).

Definition counts (r : team) (a : history_variable) (s : observation) : term :=
  All [adds s; is_member r; Less (recorded a) (hint (most r) [])].

Definition has_ticket : term :=
  match obligation_of w with
  | Turns r => And (Equal (recorded Changes) zero) (is_member r)
  | _ => Equal (recorded Draws) (Add (recorded Changes) one)
  end.

Definition my_ticket : term :=
  match obligation_of w with Turns r => Add first_value (my_number r) | _ => recorded Ticket end.

Definition serves (s : observation) : term :=
  Implies (writes_cell s)
    (All [changes_cell s; has_ticket; Equal (recorded Saw) (Add my_ticket one);
          Or (Equal (gave s) (wrapped (Add my_ticket one))) (adds s)]).

Definition conforms (s : observation) : term :=
  match obligation_of w with
  | LastWrite _ _ | Tiles _ _ _ => one
  | Arrivals _ r => Implies (changes_cell s) (counts r Changes s)
  | Turns _ => serves s
  | Tickets _ _ r =>
      All [serves s; writes_whole dispenser_in dispenser_place s;
           Implies (draws s) (And (counts r Draws s) (Equal (recorded Draws) (recorded Changes)))]
  | Draining _ => Implies (changes_cell s) (adds s)
  end.

Definition fulfilled : term :=
  Implies is_stuck
    match obligation_of w with
    | LastWrite _ owner => And (Not (recorded Blocks)) (Implies (is_me (named owner [])) (recorded Freed))
    | Arrivals _ r => Implies (is_member r) (AtMost (hint (fewest r) []) (recorded Changes))
    | Turns _ | Tickets _ _ _ => Not (And has_ticket (Equal my_ticket (fixed Final)))
    | Draining _ => one
    | Tiles _ tile publisher =>
        And (Not (recorded Blocks))
            (Implies (stands_at publisher)
               (And (Not (Equal (recorded Relayed) zero))
                    (Implies (Equal (recorded Relayed) (Add (hint tile []) one)) (recorded Freed))))
    end.

Definition in_all (r : team) (each : term) : term := Mul (hint (team_size r) []) (hint each []).
Definition is_sane (r : team) : term := And (AtMost zero (hint (team_size r) [])) (AtMost zero (hint (most r) [])).

(** What makes it absurd that the waiter is stuck while all have done their part. [Member] is any number. *)
Definition obligations_suffice : term :=
  let passed_over := Not (Equal (fixed Final) (fixed Key)) in
  Implies is_stuck
    match obligation_of w with
    | LastWrite _ owner => Or (Not (Equal (viewed first_value) (fixed Final))) (has_started (named owner []))
    | Arrivals _ r =>
        All [is_sane r; Implies (is_numbered r (fixed Member)) (enrolled r);
             Not (All [AtMost (in_all r (fewest r)) (fixed Member); AtMost (fixed Member) (in_all r (most r));
                       Equal (fixed Final) (wrapped (Add first_value (Mul step_of (fixed Member))))])]
    | Turns r =>
        All [passed_over; Less (Add first_value (hint (team_size r) [])) (Const (256 ^ cell_size));
             Implies (Within zero (fixed Member) (Sub (fixed Key) first_value)) (enrolled r)]
    | Tickets _ _ r =>
        All [passed_over; is_sane r; Less (Add first_value (in_all r (most r))) (Const (256 ^ cell_size));
             Equal (start_of_cell dispenser_in dispenser_place) first_value]
    | Draining _ =>
        let first := named (leader w) [] in
        All [Truth (negb (early_exit c)); is_launched first; beside_waiter first;
             Not (hint (spinner w) (fixed Member :: first))]
    | Tiles counter tile publisher =>
        All [Truth (negb (is_shared k (word_in counter)) && Sensing.numeric (word_type counter));
             is_launched (named publisher []); AtMost first_tile (hint tile [])]
    end.

(** ** Iterations *)

Definition is_waiter : term :=
  All [is_me waiter; Equal (over_locals zero (cell_at w)) (fixed Cell);
       Equal (over_locals zero (level w)) (fixed Level); Equal (over_locals zero (key w)) (fixed Key)].

Definition snapshot_value (v : wait) (m : snapshot) : term :=
  match m with
  | Settled => zero
  | Progress => over_locals zero (progress v)
  | Changed => recorded limited
  | Passed => the Phase
  | IsWaiter => is_waiter
  | Major => over_locals (fixed Final) (major v)
  | Minor => over_locals (fixed Final) (minor v)
  end.

Section Iteration.
Variable v : wait.
Let before (m : snapshot) : term := the (Snapshot (head v) m).
Definition falls (m : snapshot) : term := Within zero (snapshot_value v m) (before m).
Definition unmoved (m : snapshot) : term := Equal (snapshot_value v m) (before m).

Definition waiter_iteration : term :=
  Or (falls Progress)
     (All [unmoved Progress; AtMost zero (over_locals zero (level v));
           Implies (before IsWaiter)
             (All [is_waiter; hint (given w) [];
                   Implies (before Settled) (Or is_stuck (Or (falls Major) (And (unmoved Major) (falls Minor))))])]).

Definition holds_key : term :=
  Implies (And (Truth (Nat.eqb (head v) (head w))) is_waiter)
    match obligation_of w with
    | Turns _ | Tickets _ _ _ => And has_ticket (Equal my_ticket (fixed Key))
    | Draining _ => Implies is_stuck (Less (before Passed) (the Phase))
    | Tiles _ tile _ => Less (Add (hint tile []) one) (recorded Relayed)
    | _ => one
    end.

Definition signaller_iteration : term :=
  Implies (unmoved Progress)
    (All [unmoved Changed; holds_key;
          Implies (And (before Settled) (AtMost (fixed Level) (over_locals zero (level v))))
                  (And (hint (spinner w) (the Phase :: own_position)) fulfilled)]).
End Iteration.

(** A meeting holds a thread up for ever only if another thread of its block idles, in the same phase. *)
Definition at_meeting : term :=
  Implies (All [is_launched peer; Not (is_me peer); hint (spinner w) (the Phase :: peer)]) fulfilled.

(** ** The ghost program *)

Variable side : role.

Definition assert (t : term) : instruction := Require Panic (simplify t).
Definition suppose (t : term) : instruction := Require Memory (simplify t).
Definition set_ghost (n : ghost) (t : term) : instruction := Assign (ghost_local n) (simplify t).
Definition of_signaller (t : term) : term := match side with AsSignaller => t | AsWaiter => one end.

Definition watched : list Z := [cell_in w; dispenser_in; word_in (relay w); word_in tile_counter].

Definition demanded (s : observation) : term :=
  match side with AsWaiter => relays s | AsSignaller => And (writes_whole (cell_in w) (fixed Cell) s) (conforms s) end.

Definition on_observation (s : observation) : list instruction :=
  suppose (All (map (reads_final s) all)) :: suppose (of_signaller (hears_again s)) :: assert (demanded s) ::
  map (fun a => set_ghost (History a) (next_history s a)) all_history.

Definition in_bounds (ty : type) (a : address) : term :=
  All (filter (all_vars is_own) (map snd (access_requirements k a ty))).

Definition is_apart (into : option positive) (a : address) : bool :=
  all_vars (fun y => match into with Some x => negb (Pos.eqb y x) | None => true end) (at_offset a).

Definition as_launched (ty : type) (a : address) (into : option positive) : term :=
  match at_allocation a, into with
  | Const buffer, Some x =>
      if is_constant k buffer && Sensing.numeric ty && is_apart into a
      then Equal (Var x) (Initial buffer ty (at_offset a)) else one
  | _, _ => one
  end.

(** [into] is the local that an access loads, which its offset must not mention. *)
Definition on_access (ty : type) (a : address) (into : option positive) (condition value : term) : list instruction :=
  let load := match into with Some x => [Choose x] | None => [] end in
  let elsewhere :=
    assert (All (map (fun buffer => Not (Equal (at_allocation a) (Const buffer))) watched)) :: load ++
    [suppose (as_launched ty a into)] in
  match at_allocation a with
  | Const buffer =>
      if existsb (Z.eqb buffer) watched && Sensing.numeric ty && is_apart into a
      then suppose (in_bounds ty a) :: load ++
           on_observation (Observation buffer (at_offset a) (size_of ty) (if into then true else false)
                             match into with Some x => Sensing.as_unsigned ty (Var x) | None => zero end
                             condition (Mod value (Const (256 ^ size_of ty))))
      else elsewhere
  | _ => elsewhere
  end.

Definition observed (i : instruction) : list instruction :=
  match i with
  | Require _ condition => [Require Memory condition]
  | Load x a _ => on_access (type_of k x) a (Some x) zero zero
  | Store ty a _ value => on_access ty a None one value
  | Update x a _ _ _ condition value => on_access (type_of k x) a (Some x) condition value
  | Fence _ _ => []
  | Meet x _ _ mask _ _ =>
      [assert (of_signaller at_meeting); Choose x; set_ghost Phase (Add (the Phase) (if mask then zero else one))]
  | _ => [i]
  end.

Definition on_entry (b : nat) : list instruction :=
  match site_at all b with
  | Some v => Choose (ghost_local (Snapshot b Settled)) ::
              map (fun m => set_ghost (Snapshot b m) (snapshot_value v m)) noted_snapshots
  | None => []
  end.

Definition iteration_claim (v : wait) : term :=
  match side with
  | AsWaiter => if Nat.eqb (head v) (head w) then waiter_iteration v else one
  | AsSignaller => signaller_iteration v
  end.

Definition on_edge (from to : nat) : term :=
  match site_at all to with
  | Some v => if existsb (Nat.eqb from) (latches v) then iteration_claim v else one
  | None => one
  end.

Definition on_exit (from : nat) (last : terminator) : term :=
  match last with
  | Goto to => on_edge from to
  | Branch condition yes no => And (Implies condition (on_edge from yes)) (Or condition (on_edge from no))
  | Return => of_signaller fulfilled
  | Abort _ => one
  end.

(** The ghost program has one more block at its start. *)
Definition shifted (last : terminator) : terminator :=
  match last with
  | Goto to => Goto (S to)
  | Branch condition yes no => Branch condition (S yes) (S no)
  | Return => Return
  | Abort _ => Abort Memory
  end.

Definition observed_code (b : nat) (code : block) : list instruction :=
  flat_map observed (instructions code) ++ [assert (on_exit b (ending code))].

Definition prologue : list instruction :=
  map (fun p => Choose (ghost_local (Fixed p))) all_parameters ++
  [suppose (is_launched waiter); suppose (of_signaller (hint (given w) [])); assert (of_signaller obligations_suffice)].

Definition ghost_program : kernel :=
  Kernel (locals k) (allocations k)
    (Block prologue (Goto 1) ::
     map (fun b => Block (on_entry b ++ observed_code b (block_at k b)) (shifted (ending (block_at k b))))
         (seq 0 (length (blocks k)))).
End Terms.

(** ** Kernels that keep clear of the ghosts *)

Section Scoped.
Variable k : kernel.
Let own : term -> bool := all_vars (is_own k).

Definition scoped_instruction (i : instruction) : bool :=
  let placed a := own (at_allocation a) && own (at_offset a) in
  match i with
  | Assign x value => is_own k x && own value
  | Choose x | Meet x _ _ _ _ _ => is_own k x
  | Pick x first count index => is_own k x && (Zpos first + count <=? first_ghost k) && own index
  | Put first count index value => (Zpos first + count <=? first_ghost k) && own index && own value
  | Require _ condition => own condition
  | Load x a _ => is_own k x && placed a
  | Store _ a _ value => placed a && own value
  | Update x a _ _ _ condition value => is_own k x && placed a && own condition && own value
  | Fence _ _ => true
  end.

Definition is_block (b : nat) : bool := (b <? length (blocks k))%nat.

Definition scoped_block (b : block) : bool :=
  forallb scoped_instruction (instructions b) &&
  match ending b with
  | Goto to => is_block to
  | Branch condition yes no => own condition && is_block yes && is_block no
  | _ => true
  end.

Definition scoped : bool := is_block 0 && forallb scoped_block (blocks k).
End Scoped.

Definition may_jump (last : terminator) (to : nat) : bool :=
  match last with Goto b => Nat.eqb b to | Branch _ yes no => Nat.eqb yes to || Nat.eqb no to | _ => false end.

(** In this list of blocks, each jump that does not go onwards ends an iteration. *)
Fixpoint only_iterations_repeat (k : kernel) (all : list wait) (loop : list nat) : bool :=
  match loop with
  | [] => true
  | b :: onwards =>
      forallb (fun from => implb (may_jump (ending (block_at k from)) b)
                                 match site_at all b with Some v => existsb (Nat.eqb from) (latches v) | None =>
                                   false end)
              loop &&
      only_iterations_repeat k all onwards
  end.

Record wait_proof : Set :=
  WaitProof { wait_of : wait; as_waiter : Outline.proof_outline; as_signaller : Outline.proof_outline }.

Definition check_waits (k : kernel) (c : contract) (policy : scheduling) (loops : list (list nat))
    (proofs : list wait_proof) : bool :=
  let all := map wait_of proofs in
  forallb (only_iterations_repeat k all) loops &&
  forallb (fun p =>
             scoped k && Sensing.numeric (cell_type (wait_of p)) && implb (early_exit c) (opening (wait_of p) <=? 0) &&
             Checker.check (ghost_program k c policy all (wait_of p) AsWaiter) c (as_waiter p) [Panic] &&
             Checker.check (ghost_program k c policy all (wait_of p) AsSignaller) c (as_signaller p) [Panic])
          proofs.

Definition never_blocks (p : wait_proof) : bool := match stuck (wait_of p) with Const 0 => true | _ => false end.

(** * Goals about two threads
    Not trusted. A race, a divergence or a missing initialisation involves two threads, each at an
    event that some summary describes. So a goal for each pair of summaries covers any number of
    threads. search/outline mirrors this file. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Symbolic.
From Cuq Require Monitor Phasing.
Import ListNotations.
Local Open Scope Z_scope.

(** ** Each thread of a goal gets its own copy of the symbols *)

Definition first_copy (s : positive) : term := Var s~0~0.
Definition stranger_copy (s : positive) : term := Var s~0~1.

(** A thread of the same block shares the block's index, and watches the same byte. *)
Definition neighbour_copy (s : positive) : term :=
  match s with 4 | 5 | 6 | 8 | 9 => first_copy s | _ => stranger_copy s end%positive.

(** The first thread again, later on. *)
Definition later_copy (s : positive) : term := if (s <? 7)%positive then first_copy s else Var s~1~0.

Definition renamed (names : positive -> term) (s : summary) : summary :=
  let rename := substitute names Input in
  Summary names (fun n => rename (path s n)) (map (fun entry => (fst entry, rename (snd entry))) (ghosts s))
    (option_map (map_query rename) (query_of s))
    match deed_of s with
    | Touches allocation at_byte bytes atomic reading writing into =>
        Touches allocation (rename at_byte) bytes atomic reading writing into
    | Meets name kind mask published => Meets name kind (option_map rename mask) (map rename published)
    | Ends => Ends
    end.

(** Pairs each element of [firsts] with the same and the later positions of [seconds]. *)
Fixpoint triangle (goals : summary -> summary -> list goal) (firsts seconds : list summary) : list goal :=
  match firsts with
  | [] => []
  | a :: rest => flat_map (goals a) seconds ++ triangle goals rest (tl seconds)
  end.

Definition square (goals : summary -> summary -> list goal) (firsts seconds : list summary) : list goal :=
  flat_map (fun a => flat_map (goals a) seconds) firsts.

Section Pairs.
Variables (k : kernel) (c : contract) (o : proof_outline) (all : list summary).

Definition copies (names : positive -> term) : list summary := map (renamed names) all.

(** ** Vocabulary *)

Definition lane_of (a : summary) : term := substitute (symbol a) Input own_lane.
Definition warp_of (a : summary) : term := substitute (symbol a) Input own_warp.
Definition same_warp (a b : summary) : term := Equal (warp_of a) (warp_of b).

Definition differ_in (symbols : list positive) (a b : summary) : term :=
  Not (All (map (fun s => Equal (symbol a s) (symbol b s)) symbols)).
Definition distinct_threads : summary -> summary -> term := differ_in [1; 2; 3]%positive.
Definition distinct_blocks : summary -> summary -> term := differ_in [4; 5; 6]%positive.

(** [unknown] stands in where either summary lacks the slot. *)
Definition relate (unknown : term) (relation : term -> term -> term) (s : slot) (a b : summary) : term :=
  match lookup (ghosts a) s, lookup (ghosts b) s with Some x, Some y => relation x y | _, _ => unknown end.

(** For a conclusion, and for a premise. *)
Definition agree : slot -> summary -> summary -> term := relate one Equal.
Definition known_equal : slot -> summary -> summary -> term := relate zero Equal.

Definition same_round (l : level) (a b : summary) : term :=
  match l with
  | OfBlock => known_equal (Count OfBlock) a b
  | OfWarp => And (known_equal (Count OfWarp) a b) (same_warp a b)
  end.

(** What holds of any two threads of one block, so long as there has been no fault. *)
Definition link (a b : summary) (n : nat) : term :=
  let published l :=
    Implies (same_round l a b) (All (map (fun f => agree (Last l f) a b) (0%nat :: seq 3 (width o - 3)))) in
  let answered l :=
    if early_exit c then one
    else Implies (And (same_round l a b) (known_equal (Last l 1) a b)) (agree (Last l 2) a b) in
  match n with
  | 0 => And (Equal (symbol a peer) (lane_of b)) (Equal (symbol b peer) (lane_of a))
  | 1 => published OfBlock
  | 2 => published OfWarp
  | 3 => answered OfBlock
  | 4 => answered OfWarp
  | _ => match nth_error (steady o) (n - 5) with
         | Some x => Implies (All (map (fun f => known_equal (Loaded x f) a b) [0; 1; 2])) (agree (Loaded x 3) a b)
         | None => one
         end
  end%nat.

(** The goal that [conditions] cannot all hold, for two threads of one block or of two. *)
Definition never (linked : bool) (a b : summary) (third : positive -> term) (conditions : list term) : goal :=
  Prove (fun r => match r with
                  | Fact n => path a n
                  | Other n => path b n
                  | Third n => third n
                  | Link n => if linked then pin c (link a b n) else one
                  | Clause _ _ => one
                  end)
        (pin c (Not (All conditions))).

Definition neighbours_never (a b : summary) : list term -> goal := never true a b (fun _ => one).
Definition strangers_never (a b : summary) (conditions : list term) : goal :=
  never false a b (fun _ => one) (conditions ++ [distinct_blocks a b]).

Definition overlapping (x : term) (size_x : Z) (y : term) (size_y : Z) : term :=
  And (Less x (Add y (Const size_y))) (Less y (Add x (Const size_x))).

Definition is_global (a : summary) : bool :=
  match deed_of a with Touches allocation _ _ _ _ _ _ => negb (is_shared k allocation) | _ => false end.

(** ** Races *)

Definition spans_blocks (s : scope) : bool := match s with Cta => false | _ => true end.

Definition protocol_view (number : nat) (P : protocol) (a : summary) (allocation : Z) (at_byte : term) :
    positive -> option term :=
  Sensing.arrange (fun x => Some (symbol a x))
    (Sensing.in_round (lookup (ghosts a) (Count OfBlock))
       (Sensing.place_signal P (fun n => Some (Const n)) allocation (Some at_byte) (fun _ => Some zero)))
    (fun n => lookup (ghosts a) (Noted number n)).

(** Adds that no protocol keeps two accesses apart. *)
Definition despite_protocols (a b : summary) (allocation : Z) (x y clashing : term) : term :=
  fold_right (fun '(number, P) rest =>
                match instantiate c
                  (Sensing.beside (protocol_view number P a allocation x) (protocol_view number P b allocation y))
                                  (Monitor.unprotected k c P) with
                | Some t => And rest t
                | None => rest
                end) clashing (numbered (protocols o)).

(** The same view, with the meetings of the thread's warp. *)
Definition ring_view (number : nat) (P : protocol) (a : summary) (allocation : Z) (at_byte : term) :
    positive -> option term :=
  let syncs := if Phasing.uses_warps P then lookup (ghosts a) WarpSyncs else None in
  Sensing.arrange (fun x => Some (symbol a x))
    (Sensing.in_round (lookup (ghosts a) (Count OfBlock))
       (Sensing.place_signal P (fun n => Some (Const n)) allocation (Some at_byte)
          (fun s => match s with Sensing.Syncs => syncs | _ => Some zero end)))
    (fun n => lookup (ghosts a) (Noted number n)).

(** Adds that no step of a ring orders them. *)
Definition despite_rings (in_one_block : bool) (a b : summary) (allocation : Z) (x y clashing : term) : term :=
  fold_right (fun '(number, P) rest =>
                let first := ring_view number P a allocation x in
                let second := ring_view number P b allocation y in
                let unordered both others ordered :=
                  match instantiate c both ordered with Some t => And others (Not t) | None => others end in
                if existsb (Z.eqb allocation) (guards P) && (in_one_block || negb (confined P))
                then fold_right (fun ordered others =>
                                   unordered (Sensing.beside second first)
                                     (unordered (Sensing.beside first second) others ordered) ordered)
                                rest (Phasing.each_ring P (Phasing.precedes_in c P))
                else rest) clashing (numbered (protocols o)).

(** When two accesses conflict, are not morally strong and are not protected; [None] if they never conflict. *)
Definition clash (in_one_block : bool) (a b : summary) : option term :=
  match deed_of a, deed_of b with
  | Touches p x size_x atomic_x _ writes_x _, Touches q y size_y atomic_y _ writes_y _ =>
      let strong := match atomic_x, atomic_y with
                    | Some s, Some t => (size_x =? size_y) && (in_one_block || spans_blocks s && spans_blocks t)
                    | _, _ => false
                    end in
      if (p =? q) && (writes_x || writes_y)
      then Some (despite_rings in_one_block a b p x y (despite_protocols a b p x y
                   (if strong then And (overlapping x size_x y size_y) (Not (Equal x y))
                     else overlapping x size_x y size_y)))
      else None
  | _, _ => None
  end.

Definition warp_unordered (a b : summary) : term :=
  if early_exit c then one else Implies (same_warp a b) (agree WarpSyncs a b).

Definition neighbour_race (a b : summary) : list goal :=
  match clash true a b with
  | Some clashing =>
    [neighbours_never a b [agree (Count OfBlock) a b; clashing; distinct_threads a b; warp_unordered a b]]
  | None => []
  end.

Definition stranger_race (a b : summary) : list goal :=
  match is_global a, clash false a b with true, Some clashing => [strangers_never a b [clashing]] | _, _ => [] end.

Definition is_end (a : summary) : bool := match deed_of a with Ends => true | _ => false end.

(** A thread that returns after [a] is not ordered before what follows the barriers that it misses. *)
Definition race_after_exit (ends : list summary) (a b : summary) : list goal :=
  match clash true a b with
  | Some clashing =>
      map (fun e => never true a b (path e)
                      [relate one Less (Count OfBlock) a b; agree (Count OfBlock) a e; clashing;
                        distinct_threads a b]) ends
  | None => []
  end.

Definition leader_failures (a : summary) : list goal :=
  match deed_of a with
  | Meets _ _ None _ =>
      map (fun '(number, P) =>
             never false a a (fun _ => one)
                   [match instantiate c (protocol_view number P a 0 zero) (Monitor.leader_holds P) with Some t => Not t
                     | None => one end])
          (numbered (protocols o))
  | _ => []
  end.

Definition race_goals : list goal :=
  let firsts := copies first_copy in
  let neighbours := copies neighbour_copy in
  triangle neighbour_race firsts neighbours ++ triangle stranger_race firsts (copies stranger_copy) ++
  if early_exit c then square (race_after_exit (filter is_end (copies later_copy))) firsts neighbours else [].

Definition leader_goals : list goal := flat_map leader_failures (copies first_copy).

(** ** Divergence *)

Definition mask_of (a : summary) : option term := match deed_of a with Meets _ _ mask _ => mask | _ => None end.

Definition invites (a b : summary) : term := match mask_of a with Some lanes => Bit lanes (lane_of b) | None => one end.

(** Both threads are at their n-th synchronisation point with each other. *)
Definition together (a b : summary) : list term :=
  agree (Count OfBlock) a b ::
  match mask_of a, mask_of b with
  | None, None => [Implies (same_warp a b) (agree (Count OfWarp) a b)]
  | _, _ => [agree (Count OfWarp) a b; same_warp a b; invites a b; invites b a]
  end ++ [distinct_threads a b].

(** When two synchronisation points differ; [None] if either is none, or they never differ. *)
Definition mismatch (a b : summary) : option term :=
  match deed_of a, deed_of b with
  | Meets m kind_m mask_m _, Meets n kind_n mask_n _ =>
      match Pos.eqb m n && collective_beq kind_m kind_n, mask_m, mask_n with
      | true, None, None => None
      | true, Some x, Some y => Some (Not (Equal x y))
      | _, _, _ => Some one
      end
  | Meets _ _ _ _, Ends | Ends, Meets _ _ _ _ => if early_exit c then None else Some one
  | _, _ => None
  end.

Definition divergence (a b : summary) : list goal :=
  match mismatch a b with Some differing => [neighbours_never a b (differing :: together a b)] | None => [] end.

Definition barrier_goals : list goal := triangle divergence (copies first_copy) (copies neighbour_copy).

(** ** What the links rest on *)

Definition pairwise_equal (xs ys : list term) : term :=
  All (map (fun both => Equal (fst both) (snd both)) (combine xs ys)).

Definition disagreement (a b : summary) : list goal :=
  match deed_of a, deed_of b with
  | Meets m _ _ (x :: xs), Meets n _ _ ys =>
      if Pos.eqb m n then [neighbours_never a b (Not (pairwise_equal (x :: xs) ys) :: together a b)] else []
  | _, _ => []
  end.

(** When [b] writes what the steady load [a] reads. *)
Definition overtakes (a b : summary) : option term :=
  match deed_of a, deed_of b with
  | Touches p x size_x _ _ _ (Some into), Touches q y size_y _ _ true _ =>
      if (p =? q) && existsb (Pos.eqb into) (steady o) then Some (overlapping x size_x y size_y) else None
  | _, _ => None
  end.

Definition neighbour_overtakes (a b : summary) : list goal :=
  match overtakes a b with Some t => [neighbours_never a b [agree (Count OfBlock) a b; t]] | None => [] end.

Definition stranger_overtakes (a b : summary) : list goal :=
  match is_global a, overtakes a b with true, Some t => [strangers_never a b [t]] | _, _ => [] end.

(** A negative mask, or none, lets a shuffle read a lane that does not exist, and answer anything. *)
Definition unbounded_shuffle (a : summary) : list goal :=
  match deed_of a, early_exit c with
  | Meets _ Shuffle mask _, false =>
      [never false a a (fun _ => one) [match mask with Some lanes => Less lanes zero | None => one end]]
  | _, _ => []
  end.

Definition agreement_goals : list goal :=
  let firsts := copies first_copy in
  let neighbours := copies neighbour_copy in
  triangle disagreement firsts neighbours ++
  match steady o with
  | [] => []
  | _ => square neighbour_overtakes firsts neighbours ++ square stranger_overtakes firsts (copies stranger_copy)
  end ++
  flat_map unbounded_shuffle firsts.

Definition steady_allowed : bool :=
  forallb (fun x => negb (early_exit c) && (0 <? size_of (type_of k x))) (steady o).

(** ** Initialisation
    The reader wrote the watched byte itself, or its owner did before the reader's last meeting, or
    whoever raised the flag that the reader has acquired did before that, or its owner did
    before the last step of a ring that the reader knows of. *)

(** The slot that counts the meetings of a level that order memory. *)
Definition clock (l : level) : slot := match l with OfBlock => Count OfBlock | OfWarp => WarpSyncs end.

(** An owner depends on the reader's position and the byte alone. *)
Definition owner_of (allocation : Z) : list term :=
  let allowed s := if (s <? 7)%positive || Pos.eqb s watched_offset then first_copy s else zero in
  match find (fun entry => fst entry =? allocation) (owners o) with
  | Some (_, Owner x y z) => map (substitute allowed Input) [x; y; z]
  | None => [zero; zero; zero]
  end.

Definition owner_exists (l : level) (position : list term) (a : summary) (unwritten : list term) : goal :=
  let of_owner := substitute (fun s => nth (Pos.to_nat s - 1) position zero) Input in
  let valid := map (fun n => of_owner (Within zero (Var n) (Input n))) [1; 2; 3]%positive in
  let has_met := match lookup (ghosts a) (clock l) with Some n => Less zero n | None => zero end in
  never false a a (fun _ => one)
    match l with
    | OfBlock => unwritten ++ [Not (All (has_met :: valid))]
    | OfWarp => unwritten ++ [Equal (symbol a peer) (of_owner own_lane);
                              Not (All (has_met :: Equal (warp_of a) (of_owner own_warp) :: valid))]
    end.

Definition one_behind (s : slot) (unknown : term) (a b : summary) : term :=
  relate unknown (fun x y => Equal x (Add y one)) s a b.

(** The reader [a] remembers what the owner published on arriving at [b]. *)
Definition remembers (l : level) (name : positive) (published : list term) (a : summary) : term :=
  let field_is f t := match lookup (ghosts a) (Last l f) with Some value => Equal value t | None => one end in
  All (field_is 0%nat (Const (Zpos name)) ::
       map (fun entry => field_is (fst entry) (snd entry)) (combine (seq 3 (length published)) published)).

Definition owner_is_late (l : level) (position : list term) (a : summary) (unwritten : list term) (b : summary) :
    list goal :=
  let is_owner := pairwise_equal (map (symbol b) [1; 2; 3]%positive) position in
  match deed_of b with
  | Meets name kind mask published =>
      if level_beq (level_of mask) l && (level_beq l OfBlock || collective_beq kind Sync)
      then [neighbours_never a b (one_behind (clock l) one a b :: is_owner :: Not (symbol b written) :: invites b a ::
                                  Implies (one_behind (Count l) zero a b) (remembers l name published a) :: unwritten)]
      else []
  | Ends => if early_exit c then [neighbours_never a b (relate one Less (Count OfBlock) b a :: is_owner :: unwritten)]
    else []
  | Touches _ _ _ _ _ _ _ => []
  end.

(** The first flag in shared memory that guards an allocation, and that the reader may have acquired. *)
Definition flag_for (allocation : Z) (a : summary) : option (cells * term * term) :=
  hd_error (flat_map (fun '(number, P) =>
    match rule P, lookup (ghosts a) (Noted number Stage), lookup (ghosts a) (Noted number Taken) with
    | Flag _ _ _, Some stage, Some cell =>
        if is_shared k (cells_in (cells_of P)) && existsb (Z.eqb allocation) (guards P) &&
          negb (allocation =? cells_in (cells_of P)) &&
           negb (is_zero_const stage)
        then [(cells_of P, stage, cell)] else []
    | _, _, _ => []
    end) (numbered (protocols o))).

Definition sender_is_late (C : cells) (cell : term) (a : summary) (unwritten : list term) (b : summary) : list goal :=
  match deed_of b with
  | Touches allocation at_byte _ _ _ true _ =>
      let opened :=
        match lookup (ghosts b) (Count OfBlock) with Some n => AtMost (Const (opening C)) n | None => one end in
      if allocation =? cells_in C
      then [never false a b (fun _ => one) (opened :: Equal at_byte cell :: Not (symbol b written) :: unwritten)]
      else []
  | _ => []
  end.

(** [b] arrives at a meeting of this level that orders memory. *)
Definition orders_at (l : level) (b : summary) : bool :=
  match deed_of b with
  | Meets _ kind mask _ => level_beq (level_of mask) l && (level_beq l OfBlock || collective_beq kind Sync)
  | _ => false
  end.

Definition writes_ring (R : ring) (b : summary) : option term :=
  match deed_of b with
  | Touches allocation at_byte _ _ _ true _ => if allocation =? cells_in (ring_cells R) then Some at_byte else None
  | _ => None
  end.

(** A ring, with its protocol, and the way in which it fills an allocation. *)
Definition filler : Set := nat * protocol * (nat * ring * option deadline).

Definition fillers (allocation : Z) : list filler :=
  flat_map (fun '(number, P) =>
    map (pair (number, P)) (concat (Phasing.each_ring P (fun ring R =>
      map (fun fill => (ring, R, nth_error (deadlines R) (snd fill)))
          (filter (fun fill => fst fill =? allocation) (fills R)))))) (numbered (protocols o)).

Definition filled_by (neighbours : list summary) (a : summary) (allocation : Z) (f : filler) (unwritten : list term) :
    list goal :=
  let '(number, P, (ring, R, way)) := f in
  let position := owner_of allocation in
  let with_reader second := instantiate c (Sensing.beside (ring_view number P a 0 zero) second) in
  let owner x := nth_error (position ++ map (symbol a) [4; 5; 6]%positive) (pred (Pos.to_nat x)) in
  let valid := map (fun n => Within zero (nth n position zero) (Input (Pos.of_succ_nat n))) [0; 1; 2]%nat in
  let is_late b at_byte :=
    let view := ring_view number P b (cells_in (ring_cells R)) at_byte in
    [never false a b (fun _ => one)
       (match with_reader view (Phasing.hands_over k P ring R way) with Some t => t | None => one end ::
        pairwise_equal (map (symbol b) [1; 2; 3]%positive) position :: Not (symbol b written) :: unwritten)] in
  never false a a (fun _ => one)
    (match with_reader owner (Phasing.can_hand_over c P ring R way) with
     | Some t => Not (All (t :: valid))
     | None => one
     end :: unwritten) ::
  flat_map (fun b => match way, writes_ring R b with
                     | None, Some at_byte => is_late b at_byte
                     | None, None => []
                     | Some d, _ => if orders_at (due_at d) b then is_late b zero else []
                     end) neighbours.

(** A reader relies on the first of these rings of which it knows a step. *)
Fixpoint filled_goals (neighbours : list summary) (a : summary) (allocation : Z) (all : list filler)
    (unwritten : list term) : list goal :=
  match all with
  | (number, P, (ring, R, _)) as f :: others =>
      match instantiate c (ring_view number P a 0 zero) (Less zero (Phasing.learnt_steps P ring R)) with
      | Some knows => filled_by neighbours a allocation f (knows :: unwritten) ++
                      filled_goals neighbours a allocation others (Not knows :: unwritten)
      | None => filled_goals neighbours a allocation others unwritten
      end
  | [] => [never false a a (fun _ => one) unwritten]
  end.

Definition read_goals (neighbours : list summary) (a : summary) (handover : option level) : list goal :=
  match deed_of a with
  | Touches allocation at_byte bytes _ _ _ _ =>
      let unwritten := [watches (symbol a) allocation at_byte bytes; Not (symbol a written)] in
      let position := owner_of allocation in
      match handover, early_exit c with
      | Some (OfBlock as l), _ | Some (OfWarp as l), false =>
          owner_exists l position a unwritten :: flat_map (owner_is_late l position a unwritten) neighbours
      | _, _ =>
          match flag_for allocation a with
          | Some (C, stage, cell) =>
              never false a a (fun _ => one) (Not (Equal stage (Const 2)) :: unwritten) ::
                flat_map (sender_is_late C cell a unwritten) neighbours
          | None => filled_goals neighbours a allocation (fillers allocation) unwritten
          end
      end
  | _ => []
  end.

Definition reads_shared (a : summary) : bool :=
  match deed_of a with Touches allocation _ _ _ reading _ _ => reading && is_shared k allocation | _ => false end.

Fixpoint reads_goals (neighbours readers : list summary) (chosen : list (option level)) : list goal :=
  match readers with
  | [] => []
  | a :: rest => read_goals neighbours a (hd None chosen) ++ reads_goals neighbours rest (tl chosen)
  end.

Definition initialisation_goals : list goal :=
  reads_goals (copies neighbour_copy) (filter reads_shared (copies first_copy)) (handovers o).
End Pairs.

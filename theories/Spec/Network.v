(** * One rule for folds: run the block
    Not trusted. The threads of one block run on tokens, each from meeting to meeting, with shared memory as a table.
    A ghost program shows what they feed in, and another may then assume what they have come to hold. No algorithm is
    named: trees, scans and shuffles differ only in what the run finds. search/network mirrors this file. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Import Tables Lists Goal.
From Cuq Require Export Scope Tokens.
Import ListNotations.
Local Open Scope Z_scope.

Inductive operation : Set :=
(** Over variable 1, a mark: the sum of the terms before it. *)
| Adding (sum_before : term)
(** Every value that is fed in meets [common], over variable 1. That of the thread of rank [reader] is better than
    [limit], or else [claim] holds. *)
| Choosing (rises : bool) (common reader limit claim : term).

(** A value of some type is the sum of the terms between some pairs of marks, or is the thread's candidate. *)
Record feed : Set := Feed { fed_value : term; fed_type : type; fed_spans : list (term * term) }.

(** Where a condition holds, a value is the sum of the terms between two marks, or the best of the team's candidates. *)
Record show : Set := Show { shown_if : term; shown_value : term; shown_type : type; shown_span : term * term }.

Inductive route : Set :=
| Onward
| Takes (yes : bool)                       (** a ghost program shows which way a branch goes *)
| Rejoins (target : nat)                   (** both ways are run as far as this block *)
| Leaps (region : list nat) (target : nat). (** these blocks only change locals, which are forgotten *)

Record note : Set := Note { fed : option feed; shown : list show; routed : route }.

Record network : Set := Network {
  folds_by : operation; value_type : type; tracked : list Z;
  (** A team is a warp or a block. [scope] says which teams fold, over the warp as variable 1 and the block's index. *)
  by_warp : bool; scope : term;
  (** Each is for a block and a position in it. *)
  notes : list (nat * nat * note);
  (** The blocks from which no thread comes to a show, and to a feed. *)
  past_shows : list nat; past_feeds : list nat;
  (** The least size, the greatest, and a common factor. *)
  classes : list (Z * Z * Z);
  (** The assignments that fold, which ghost programs need not follow. *)
  inner : list (positive * term) }.

Definition successors (last : terminator) : list nat :=
  match last with Goto target => [target] | Branch _ yes no => [yes; no] | _ => [] end.

Definition targets (i : instruction) : list positive :=
  match i with
  | Assign x _ | Choose x | Pick x _ _ _ | Load x _ _ | Update x _ _ _ _ _ _ | Meet x _ _ _ _ _ => [x]
  | Put first count _ _ => map (element first) (span 0 count)
  | _ => []
  end.

(** A thread's state has the rest of its block, and no position. So a note is for all code that looks like its own. *)
Definition looks (b : block) : list term :=
  map (fun n => Const (Z.of_nat n)) (successors (ending b)) ++
  match ending b with Branch condition _ _ => condition | Return => one | _ => zero end ::
  flat_map (fun i => match i with
                     | Assign x v => [Var x; v]
                     | Store _ a _ v => [at_allocation a; at_offset a; v]
                     | Require _ t | Put _ _ t _ => [t]
                     | _ => zero :: map Var (targets i)
                     end) (instructions b).

Fixpoint same_terms (these those : list term) : bool :=
  match these, those with [], [] => true | s :: a, t :: b => term_eqb s t &&& same_terms a b | _, _ => false end.

Definition note_finder (k : kernel) (net : network) : block -> note :=
  let all := map (fun '(index, position, n) =>
                    let b := block_at k index in (looks (Block (skipn position (instructions b)) (ending b)), n))
                 (notes net) in
  fun b => let own := looks b in
           match find (fun entry => same_terms (fst entry) own) all with
           | Some (_, n) => n
           | None => Note None [] Onward
           end.

(** ** What the ghost programs claim, and are given *)

Definition at_one (argument : term) : term -> term :=
  at_terms (fun x => match x with 1%positive => argument | _ => zero end).

Section Remarks.
Variable net : network.

Definition in_scope : term :=
  at_terms (fun x => match x with 1 => if by_warp net then own_warp else zero | 4 | 5 | 6 => Var x
    | _ => zero end%positive)
           (scope net).

Definition spanned (before : term) (marks : term * term) : term :=
  Sub (at_one (snd marks) before) (at_one (fst marks) before).

Fixpoint Total (all : list term) : term := match all with [] => zero | [t] => t | t :: rest => Add t (Total rest) end.

Definition bounded (rises : bool) (limit claim value : term) : term :=
  Implies (if rises then AtMost value (at_one zero limit) else AtMost (at_one zero limit) value) (at_one zero claim).

Definition fed_claim (f : feed) : term :=
  match folds_by net with
  | Adding before => Equal (fed_value f) (Wrap (fed_type f) (Total (map (spanned before) (fed_spans f))))
  | Choosing rises common reader limit claim =>
      All [Fits (value_type net) (fed_value f); at_one (fed_value f) common;
           Implies (Equal own_rank (at_one zero reader)) (bounded rises limit claim (fed_value f))]
  end.

Definition in_team (r : term) : term :=
  And (Within zero r block_size) (if by_warp net then Equal (Div r (Const 32)) own_warp else one).

Definition shown_fact (s : show) : term :=
  match folds_by net with
  | Adding before => Equal (shown_value s) (Wrap (shown_type s) (spanned before (shown_span s)))
  | Choosing rises common reader limit claim =>
      And (at_one (shown_value s) common)
          (Implies (in_team (at_one zero reader)) (bounded rises limit claim (shown_value s)))
  end.

Definition claims_of (n : note) (last : terminator) : list term :=
  map (Implies in_scope)
      (match fed n with Some f => [fed_claim f] | None => [] end ++
       match routed n, last with
       | Takes yes, Branch condition _ _ => [if yes then condition else Not condition]
       | _, _ => []
       end).

Definition givens_of (n : note) : list term :=
  map (fun s => Implies in_scope (Implies (shown_if s) (shown_fact s))) (shown n).
End Remarks.

(** ** Code with its notes *)

Inductive listing : Set :=
| Over (** no show lies ahead *)
| Jam
| Leap (assigned : list positive) (target : nat)
| Line (n : note) (result : type) (i : instruction) (rest : listing)
| Last (n : note) (last : terminator).

Fixpoint throughout (test : block -> bool) (region : list nat) (last : terminator) (todo : list instruction) : bool :=
  test (Block todo last) &&&
  match todo with
  | [] => forallb (fun target => existsb (Nat.eqb target) region) (successors last)
  | _ :: rest => throughout test region last rest
  end.

(** The same of what comes after the next step. *)
Definition hereafter (test : block -> bool) (region : list nat) (b : block) : bool :=
  match instructions b with
  | [] => throughout (fun _ => true) region (ending b) []
  | _ :: rest => throughout test region (ending b) rest
  end.

Section Listing.
Variables (k : kernel) (net : network) (note_at : block -> note).

Definition all_throughout (test : block -> bool) (onward region : list nat) : bool :=
  forallb (fun index => throughout test onward (ending (block_at k index)) (instructions (block_at k index))) region.

Definition unshown (b : block) : bool := match shown (note_at b) with [] => true | _ => false end.
Definition unfed (b : block) : bool := match fed (note_at b) with None => true | _ => false end.
Definition is_tracked (allocation : Z) : bool := existsb (Z.eqb allocation) (tracked net).

(** It orders nothing, and writes nothing that is tracked. *)
Definition harmless (i : instruction) : bool :=
  let relaxed m := match m with Atomic o _ => negb (is_acquire o) | Plain => true end in
  let elsewhere a := match at_allocation a with Const n => negb (is_tracked n) | _ => false end in
  match i with
  | Load _ _ m => relaxed m
  | Store _ a m _ => relaxed m && elsewhere a
  | Update _ a success failure s _ _ => relaxed (Atomic success s) && relaxed (Atomic failure s) && elsewhere a
  | Fence o s => relaxed (Atomic o s)
  | Meet _ _ _ _ _ _ => false
  | _ => true
  end.

Definition idle (assigned : list positive) (b : block) : bool :=
  unshown b &&& match instructions b, ending b with
                | i :: _, _ => harmless i &&& forallb (fun x => existsb (Pos.eqb x) assigned) (targets i)
                | [], Return => false
                | [], _ => true
                end.

Definition is_choosing : bool := match folds_by net with Adding _ => false | _ => true end.

Fixpoint listed (last : terminator) (todo : list instruction) : listing :=
  let here := Block todo last in
  if throughout unshown (past_shows net) last todo then Over else
  if is_choosing &&& negb (unfed here ||| hereafter unfed (past_feeds net) here) then Jam else
  match routed (note_at here), todo with
  | Leaps region target, _ =>
      let assigned := flat_map targets (todo ++ flat_map (fun index => instructions (block_at k index)) region) in
      if throughout (idle assigned) (target :: region) last todo &&&
        all_throughout (idle assigned) (target :: region) region
      then Leap assigned target else Jam
  | _, [] => Last (note_at here) last
  | _, i :: rest => Line (note_at here) (type_of k (hd 1%positive (targets i))) i (listed last rest)
  end.

Definition listings : list listing := map (fun b => listed (ending b) (instructions b)) (blocks k).
End Listing.

(** ** One thread, up to its next meeting *)

(** A token, if the block has at least so many threads. *)
Definition entry : Set := Z * token.

Record strand : Type :=
  Strand { held : table token; pending : list (positive * entry); low_size : Z; high_size : Z }.

Record parking : Type := Parking {
  waits_in : group; sent : token; source_lane : option Z;
  answer_local : positive; answer_type : type; resumed : listing; parked : strand }.

Inductive outcome : Type := Stuck | Impossible | Finished | Joined (st : strand) | Parked (p : parking).

Section Run.
Variables (k : kernel) (net : network) (program : list listing) (class : sizes) (inputs : table token).
Local Notation ty := (value_type net).

Definition rises_in : bool := match folds_by net with Choosing rises _ _ _ _ => rises | _ => true end.
Definition among (st : strand) : sizes := Sizes (low_size st) (high_size st) (pace class) (varies class).

Definition token_in (st : strand) : term -> token :=
  token_of ty rises_in (among st) (fun i => get Unknown i inputs) (fun x => get Unknown x (held st)).

Definition hold (x : positive) (a : token) (st : strand) : strand :=
  if (x <? 7)%positive then st else Strand (put x a (held st)) (pending st) (low_size st) (high_size st).

Definition forget (all : list positive) (st : strand) : strand := fold_right (fun x => hold x Unknown) st all.

Definition narrowed (s : sizes) (condition : token) (yes : bool) : sizes :=
  match condition, yes with
  | AtLeast n, true | Below n, false => Sizes (Z.max (smallest s) n) (largest s) (pace s) (varies s)
  | AtLeast n, false | Below n, true => Sizes (smallest s) (Z.min (largest s) (n - 1)) (pace s) (varies s)
  | _, _ => s
  end.

Definition side (st : strand) (condition : token) (yes : bool) : strand :=
  let s := narrowed (among st) condition yes in Strand (held st) (pending st) (smallest s) (largest s).

Definition sure (s : sizes) (e : entry) : token := if fst e <=? smallest s then snd e else Unknown.

Definition merge (s : sizes) (condition : token) (yes no : entry) : entry :=
  match choose ty rises_in s condition (sure (narrowed s condition true) yes) (sure (narrowed s condition false) no),
        condition with
  | Unknown, AtLeast n => (Z.max n (fst yes), snd yes)
  | Unknown, Below n => (Z.max n (fst no), snd no)
  | a, _ => (0, a)
  end.

Definition cell_key (allocation position : Z) : positive := tag allocation (number_key position).

Section Thread.
Variables (memory : table entry) (own_rank : Z).

Definition view (st : strand) (key : positive) : entry :=
  match find (fun e => Pos.eqb (fst e) key) (pending st) with Some (_, e) => e
    | None => get (0, Unknown) key memory end.

Definition join (st : strand) (condition : token) (yes no : strand) : strand :=
  let pick a b := match a, b with Some p, Some q => Some (choose ty rises_in (among st) condition p q)
    | _, _ => None end in
  Strand (PositiveMap._map2 pick (held yes) (held no))
         (map (fun key => (key, merge (among st) condition (view yes key) (view no key)))
              (nodup Pos.eq_dec (map fst (pending yes ++ pending no))))
         (low_size st) (high_size st).

Definition mark (st : strand) (t : term) : option Z :=
  match token_in st t with
  | Number n => if varies class &&& (low_size st <? n) then None else Some n
  | Size 0 1 => if varies class then Some (high_size st) else None
  | _ => None
  end.

Fixpoint form_of (st : strand) (spans : list (term * term)) : option form :=
  match spans with
  | [] => Some []
  | (from, to) :: rest =>
      match mark st from, mark st to, form_of st rest with
      | Some a, Some b, Some f => Some (plus (minus [(b, 1)] [(a, 1)]) f)
      | _, _, _ => None
      end
  end.

Definition as_wide (other : type) : bool := keeps ty other && keeps other ty && (0 <? size_of other).

Definition fed_token (st : strand) (f : feed) : token :=
  if is_choosing net then Best ty (Z.shiftl 1 own_rank) else
  match form_of st (fed_spans f) with
  | Some marks => if as_wide (fed_type f) then Sum (fed_type f) 0 marks else Unknown
  | None => Unknown
  end.

Definition team_bits (size : Z) : Z :=
  Z.land (Z.ones size) (if by_warp net then Z.shiftl (Z.ones 32) (own_rank / 32 * 32) else -1).

Definition is_shown (st : strand) (s : show) : bool :=
  match token_in st (shown_if s) with Number 0 => true | _ =>
    let a := token_in st (shown_value s) in
    if is_choosing net
    then match as_best ty rises_in a with
         | Some ranks => Z.land ranks (Z.ones (high_size st)) =? team_bits (high_size st)
         | None => false
         end
    else match as_sum a, form_of st [shown_span s] with
         | Some (0, f), Some g =>
             as_wide (shown_type s) && fits (shown_type s) a && vanishes (among st) (high_size st) (minus f g)
         | _, _ => false
         end
  end.

Definition feeding (st : strand) (n : note) : strand :=
  match fed n with
  | Some (Feed (Var x) _ _ as f) => hold x (fed_token st f) st
  | _ => st
  end.

(** What a store or a meeting passes on need not be a local. *)
Definition passed (st : strand) (n : note) (t : term) : token :=
  match fed n with
  | Some f => if term_eqb (fed_value f) t then fed_token st f else token_in st t
  | None => token_in st t
  end.

Definition key_of (st : strand) (a : address) (width : type) : option positive :=
  match at_allocation a with
  | Const n =>
      if is_tracked net n &&& (size_of width =? size_of ty) then
        match token_in st (at_offset a) with
        | Number position => if position mod size_of ty =? 0 then Some (cell_key n position) else None
        | _ => None
        end
      else None
  | _ => None
  end.

Definition computed (st : strand) (result : type) (i : instruction) : option (positive * token) :=
  let into x a := Some (x, cast ty (among st) result a) in
  match i with
  | Assign x v => into x (token_in st v)
  | Pick x first _ index =>
      match token_in st index with Number n => into x (get Unknown (element first n) (held st)) | _ => None end
  | Put first _ index v =>
      match token_in st index with
      | Number n => Some (element first n, cast ty (among st) (type_of k (element first n)) (token_in st v))
      | _ => None
      end
  | Load x a _ => match key_of st a result with Some key => into x (sure (among st) (view st key)) | None => None end
  | _ => None
  end.

Definition act (st : strand) (n : note) (result : type) (i : instruction) : option strand :=
  if harmless net i
  then Some match computed st result i with Some (x, a) => hold x a st | None => forget (targets i) st end
  else match i with
       | Store width a Plain v =>
           option_map (fun key => Strand (held st) ((key, (0, cast ty (among st) width (passed st n v))) :: pending st)
                                         (low_size st) (high_size st))
                      (key_of st a width)
       | _ => None
       end.

Definition group_in (st : strand) (mask : option term) : option group :=
  match option_map (token_in st) mask with
  | None => Some WholeBlock
  | Some (Number (Zpos lanes)) => Some (Lanes (Zpos lanes))
  | _ => None
  end.

Definition lane_in (st : strand) (kind : collective) (source : term) : option Z :=
  match kind, token_in st source with Shuffle, Number n => Some n | _, _ => None end.

Definition decided (st : strand) (condition : term) : token :=
  match token_in st condition with
  | AtLeast n => at_least (among st) n
  | Below n => negate (at_least (among st) n)
  | other => other
  end.

Definition either (st : strand) (condition : token) (yes no : outcome) : outcome :=
  match yes, no with
  | Impossible, other | other, Impossible => other
  | Finished, Finished => Finished
  | Joined a, Joined b => Joined (join st condition a b)
  | _, _ => Stuck
  end.

Definition stops_at (stop : option nat) (target : nat) : bool :=
  match stop with Some index => Nat.eqb index target | None => false end.

Definition branch (enter : option nat -> nat -> strand -> outcome) (stop : option nat) (st : strand) (way : route)
    (condition : term) (yes no : nat) : outcome :=
  match way, decided st condition with
  | Takes chosen, _ => enter stop (if chosen then yes else no) st
  | _, Number n => enter stop (if truthy n then yes else no) st
  | _, open =>
      let fork up_to := either st open (enter up_to yes (side st open true)) (enter up_to no (side st open false)) in
      match way with
      | Rejoins target => match fork (Some target) with Joined both => enter stop target both | other => other end
      | _ => fork stop
      end
  end.

Fixpoint run (fuel : nat) (stop : option nat) (code : listing) (st : strand) : outcome :=
  match fuel with O => Stuck | S less =>
    let enter up_to target st := if stops_at up_to target then Joined st
      else run less up_to (nth target program Jam) st in
    match code with
    | Over => Finished
    | Jam => Stuck
    | Leap assigned target => enter stop target (forget assigned st)
    | Line n result i rest =>
        let st := feeding st n in
        if forallb (is_shown st) (shown n) then
          match i with
          | Meet x _ kind mask v source =>
              match group_in st mask with
              | Some g => Parked (Parking g (passed st n v) (lane_in st kind source) x result rest st)
              | None => Stuck
              end
          | _ => match act st n result i with Some next => run less stop rest next | None => Stuck end
          end
        else Stuck
    | Last n last =>
        let st := feeding st n in
        if forallb (is_shown st) (shown n) then
          match last with
          | Goto target => enter stop target st
          | Branch condition yes no => branch enter stop st (routed n) condition yes no
          | Return => Finished
          | Abort _ => Impossible
          end
        else Stuck
    end
  end.
End Thread.

(** ** A team *)

(** A thread that waits has met in these groups before. *)
Inductive slot : Type := Fresh | Waits (p : parking) (met : list group) | Gone.

Record board : Type := Board { cells : table entry; slots : table slot }.

Definition slot_of (b : board) (r : Z) : slot := get Fresh (number_key r) (slots b).

Variable fuel : nat.

(** A thread that the block may not have leaves each cell as it was, if it is not there. *)
Definition commit (memory : table entry) (r : Z) (stores : list (positive * entry)) : table entry :=
  fold_right (fun e => put (fst e) (if r <? smallest class then snd e
                                    else merge class (AtLeast (r + 1)) (snd e) (get (0, Unknown) (fst e) memory)))
             memory stores.

Definition resume (b : board) (r : Z) (met : list group) (code : listing) (st : strand) : option board :=
  if r <? 0 then None else
  match run (cells b) r fuel None code (Strand (held st) [] (low_size st) (high_size st)) with
  | Parked p => Some (Board (commit (cells b) r (pending (parked p))) (put (number_key r) (Waits p met) (slots b)))
  | Finished | Impossible => Some (Board (cells b) (put (number_key r) Gone (slots b)))
  | _ => None
  end.

Fixpoint each {A : Type} (f : board -> A -> option board) (all : list A) (b : board) : option board :=
  match all with [] => Some b | x :: rest => match f b x with Some next => each f rest next | None => None end end.

Definition is_one (a : token) : bool := match a with Number 1 => true | _ => false end.

Definition position (r : Z) : table token :=
  let at_place x y z := put 1%positive (Number x) (put 2%positive (Number y) (put 3%positive (Number z) blank)) in
  match get Unknown 2%positive inputs with
  | Number y =>
      if is_one (Number y) && is_one (get Unknown 3%positive inputs) then at_place r 0 0 else
      match get Unknown 1%positive inputs with Number x => at_place (r mod x) ((r / x) mod y) (r / x / y)
        | _ => blank end
  | _ => blank
  end.

Definition begin (b : board) (r : Z) : option board :=
  match slot_of b r with
  | Fresh => resume b r [] (nth 0 program Jam) (Strand (position r) [] (Z.max (smallest class) (r + 1)) (largest class))
  | _ => None
  end.

Definition lanes_of (warp : Z) : list Z := span (32 * warp) (Z.min 32 (largest class - 32 * warp)).

Definition members (g : group) (warp : Z) : list Z :=
  match g with
  | WholeBlock => span 0 (largest class)
  | Lanes mask => filter (fun r => Z.testbit mask (r - 32 * warp)) (lanes_of warp)
  end.

Definition is_due (g : group) (turn : nat) (s : slot) : bool :=
  match s with Waits p met => group_eqb (waits_in p) g &&& Nat.eqb (how_many (fun h => group_eqb h g) met) turn
    | _ => false end.

Definition sent_by (b : board) (r : Z) : token := match slot_of b r with Waits p _ => sent p | _ => Unknown end.

(** [before] is the board at which all the members waited. *)
Definition leave (before : board) (g : group) (warp : Z) (turn : nat) (b : board) (r : Z) : option board :=
  match slot_of b r with
  | Waits p met =>
      let answer := match source_lane p with Some lane => sent_by before (32 * warp + lane) | None => Unknown end in
      if is_due g turn (Waits p met)
      then resume b r (g :: met) (resumed p)
                  (hold (answer_local p) (cast ty (among (parked p)) (answer_type p) answer) (parked p))
      else None
  | _ => None
  end.

Definition meet (b : board) (g : group) (warp : Z) : option board :=
  let all := members g warp in
  let turn := match slot_of b (hd 0 all) with Waits _ met => how_many (fun h => group_eqb h g) met | _ => O end in
  if forallb (fun r => is_due g turn (slot_of b r)) all then each (leave b g warp turn) all b else None.

Fixpoint first_mask (b : board) (ranks : list Z) : option group :=
  match ranks with
  | [] => None
  | r :: rest => match slot_of b r with
                 | Waits (Parking (Lanes _ as g) _ _ _ _ _ _) _ => Some g
                 | _ => first_mask b rest
                 end
  end.

Fixpoint run_warp (turns : nat) (b : board) (warp : Z) : option board :=
  match turns, first_mask b (lanes_of warp) with
  | _, None => Some b
  | O, _ => None
  | S fewer, Some g => match meet b g warp with Some next => run_warp fewer next warp | None => None end
  end.

Fixpoint run_team (turns : nat) (warps : list Z) (b : board) : bool :=
  match turns, each (run_warp fuel) warps b with
  | S fewer, Some next =>
      forallb (fun r => match slot_of next r with Gone => true | _ => false end) (flat_map lanes_of warps) |||
      match meet next WholeBlock 0 with Some after => run_team fewer warps after | None => false end
  | _, _ => false
  end.

Definition check_team (warps : list Z) : bool :=
  match each begin (flat_map lanes_of warps) (Board blank blank) with Some b => run_team fuel warps b
    | None => false end.

Definition check_class : bool :=
  let warps := span 0 ((largest class + 31) / 32) in
  if by_warp net then forallb (fun warp => check_team [warp]) warps else check_team warps.
End Run.

(** ** Every size that the contract allows *)

Section Sizes.
Variables (k : kernel) (c : contract) (f : frontier) (net : network).

Definition closed_token (s : sizes) (inputs : table token) : term -> token :=
  token_of (value_type net) (rises_in net) s (fun i => get Unknown i inputs) (fun _ => Unknown).

Definition teach (s : sizes) (subject value : term) (inputs : table token) : table token :=
  match subject with
  | Input i => match get Unknown i inputs with
               | Unknown => if (i <? free_input f)%positive then put i (closed_token s inputs value) inputs else inputs
               | _ => inputs
               end
  | _ => inputs
  end.

Definition is_flat : bool := term_eqb (pinned (requires c) 2) one && term_eqb (pinned (requires c) 3) one.

Definition inputs_in (s : sizes) : table token :=
  fold_left (fun inputs cl => match cl with
                              | Holds (Apply OpEqual a b _) => teach s b a (teach s a b inputs)
                              | _ => inputs
                              end)
            (requires c) (if is_flat then put 1%positive (sized s 0 1) blank else blank).

Definition rules_out (size : Z) : bool :=
  let s := Sizes size size 1 false in
  let inputs := inputs_in s in
  existsb (fun cl => match cl with
                     | Holds t => match closed_token s inputs t with Number 0 => true | _ => false end
                     | _ => false
                     end) (requires c).

Definition class_of (limits : Z * Z * Z) : sizes :=
  let '(low, high, factor) := limits in Sizes low high factor (low <? high).

Definition has_size (size : Z) (s : sizes) : bool :=
  (smallest s <=? size) &&& (size <=? largest s) &&& (0 <? pace s) &&& (size mod pace s =? 0).

Definition all_sizes : bool :=
  forallb (fun size => existsb (has_size size) (map class_of (classes net)) ||| rules_out size)
          match pin c block_size with Const size => [size] | _ => span 1 1024 end.

Definition most_steps : Z := 20000.

Definition check_network : bool :=
  let note_at := note_finder k net in
  let program := listings k net note_at in
  let fuel := Z.to_nat most_steps in
  negb (early_exit c) &&& (0 <? size_of (value_type net)) &&&
  all_throughout k (unshown note_at) (past_shows net) (past_shows net) &&&
  all_throughout k (unfed note_at) (past_feeds net) (past_feeds net) &&& all_sizes &&&
  forallb (fun s => check_class k net program s (inputs_in s) fuel) (map class_of (classes net)).
End Sizes.

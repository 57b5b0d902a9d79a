(** * What summaries mean
    Not trusted. This is where the two halves of the soundness proof meet: a script that checks
    yields summaries that [cover] every execution, and covering summaries whose goals hold rule
    faults out. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Consistency Context Queries.
From Cuq Require Import Monitor.
Import ListNotations.
Local Open Scope Z_scope.

Section Ghost.
Variables (k : kernel) (c : contract) (o : proof_outline) (L : launch).

Definition group_level (g : group) : level := match g with WholeBlock => OfBlock | Lanes _ => OfWarp end.

(** Ghosts count a warp's meeting only if it names the lane of the peer, whatever the peer's warp. *)
Definition names_lane (g : group) (peer_lane : Z) : bool :=
  match g with WholeBlock => true | Lanes mask => Z.testbit mask peer_lane end.

Definition published_in (t : thread) (s : state) (name : positive) : list Z :=
  map (value_in L t (values s)) (published_at o name).

Definition loading_into (s : state) : option positive :=
  match instructions (code s) with Load x _ _ :: _ => Some x | _ => None end.

(** The ghosts after an event that a thread takes from state [s]. *)
Definition observe (peer_lane : Z) (s : state) (e : event) (ghost : slot -> Z) : slot -> Z := fun wanted =>
  match label_of e with
  | Leaves m source answer =>
      let counts l := level_beq l (group_level (group_of m)) && names_lane (group_of m) peer_lane in
      match wanted with
      | Count l => if counts l then ghost wanted + 1 else ghost wanted
      | WarpSyncs => if counts OfWarp && orders_memory m then ghost wanted + 1 else ghost wanted
      | Last l field =>
          if counts l
          then nth field (Zpos (name_of m) :: source :: wrap U32 answer :: published_in (actor e) s (name_of m)) 0
          else ghost wanted
      | _ => ghost wanted
      end
  | Accesses a =>
      match wanted, loading_into s with
      | Loaded x field, Some y =>
          if Pos.eqb x y
          then nth field [ghost (Count OfBlock) + 1; target a; offset a; wrap (type_of k x) (reply_of e)] 0
          else ghost wanted
      | _, _ => ghost wanted
      end
  | _ => ghost wanted
  end.

Definition seen_by (number : nat) (P : protocol) (t : thread) (l : label) (ghost : slot -> Z) : valuation :=
  sight t (ghost (Count OfBlock)) (label_signal P l) (fun n => ghost (Noted number n)).

(** The same, with the protocols' notes. *)
Definition track (peer_lane : Z) (s : state) (e : event) (ghost : slot -> Z) : slot -> Z :=
  if monitored (label_of e) then fun wanted =>
    match wanted with
    | Noted number n =>
        match nth_error (protocols o) number with
        | Some P => eval L (seen_by number P (actor e) (label_of e) ghost) (next_note k P n)
        | None => ghost wanted
        end
    | _ => observe peer_lane s e ghost wanted
    end
  else observe peer_lane s e ghost.

Definition for_protocols (condition : protocol -> term) (t : thread) (l : label) (ghost : slot -> Z) : Prop :=
  monitored l = true ->
  forall number P, nth_error (protocols o) number = Some P -> holds L (seen_by number P t l ghost) (condition P).

Definition advance_ghosts (peer_lane : Z) (before : state * (slot -> Z)) (e : event) : state * (slot -> Z) :=
  (advance k c L (fst before) e, marking k o L (fst before) e (track peer_lane (fst before) e (snd before))).

Definition ghosts_after (peer_lane : Z) (t : thread) (all : list event) : slot -> Z :=
  snd (fold_left (advance_ghosts peer_lane) (history t all) (start k, fun _ => 0)).

Definition atomic_scope (m : mode) : option scope := match m with Atomic _ s => Some s | Plain => None end.

Definition deed_describes (env : valuation) (t : thread) (s : state) (d : deed) (l : label) : Prop :=
  match d, l with
  | Touches allocation at_byte bytes atomic reading writing into, Accesses a =>
      target a = allocation /\ offset a = eval L env at_byte /\ size a = bytes /\ atomic_scope (mode_of a) = atomic /\
      (loaded a <> None -> reading = true) /\ (stored a <> None -> writing = true) /\ into = loading_into s
  | Meets name kind mask published, Arrives m _ =>
      m = Meeting name kind (match mask with Some lanes => Lanes (eval L env lanes) | None => WholeBlock end) /\
      map (eval L env) published = published_in t s name
  | Ends, Returns => True
  | _, _ => False
  end.

Variable G : execution.

Definition wrote_before (i : nat) (t : thread) (allocation at_byte : Z) : Prop :=
  exists w a, (w < i)%nat /\ occurs G w t (Accesses a) /\ stored a <> None /\
              target a = allocation /\ offset a <= at_byte < offset a + size a.

(** Under [env], summary [s] describes event [i], which [t] takes with label [l]. *)
Record describes (s : summary) (env : valuation) (i : nat) (t : thread) (l : label) : Prop := {
  at_position : map env [1; 2; 3; 4; 5; 6]%positive = [thread_x t; thread_y t; thread_z t; block_x t; block_y t;
                                                       block_z t];
  symbols_plain : symbol s = Var;
  path_holds : forall n, holds L env (path s n);
  ghosts_right : forall wanted value, lookup (ghosts s) wanted = Some value ->
    eval L env value = ghosts_after (env peer) t (firstn i (events G)) wanted;
  written_means : env written <> 0 -> wrote_before i t (env watched_allocation) (env watched_offset);
  query_right : option_map (map_query (eval L env)) (query_of s) =
                asks k o L t (state_after k c L t (firstn i (events G)));
  deed_right : deed_describes env t (state_after k c L t (firstn i (events G))) (deed_of s) l }.

Definition noticeable (l : label) : Prop := match l with Accesses _ | Arrives _ _ | Returns => True | _ => False end.

Definition lawful_below (limit : nat) : Prop :=
  forall i t l,
    (i < limit)%nat -> occurs G i t l -> for_protocols (legal k c) t l (ghosts_after 0 t (firstn i (events G))).

Definition cover (all : list summary) (last : nat) : Prop :=
  forall i t l peer_lane allocation at_byte, (i <= last)%nat -> occurs G i t l -> noticeable l -> 0 <= peer_lane < 32 ->
  exists s env, In s all /\ describes s env i t l /\
                env peer = peer_lane /\ env watched_allocation = allocation /\ env watched_offset = at_byte.
End Ghost.

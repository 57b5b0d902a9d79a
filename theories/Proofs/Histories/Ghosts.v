(** * Ghosts, in terms of a thread's meetings and loads
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia Setoid Morphisms.
From Cuq Require Export Ghost Meetings.
Import ListNotations.

Definition at_level (l : level) (m : meeting) : bool := level_beq l (group_level (group_of m)).

(** The meetings of a level that order memory. *)
Definition ticks (l : level) : meeting -> bool :=
  match l with OfBlock => at_level OfBlock | OfWarp => fun m => at_level OfWarp m && orders_memory m end.

Lemma ticks_order (l : level) (m : meeting) : ticks l m = true -> orders_memory m = true.
Proof. now destruct l, m as [name kind [|mask]]. Qed.

Lemma ticks_at_level (l : level) (m : meeting) : ticks l m = true -> at_level l m = true.
Proof. now destruct l, m as [name kind [|mask]]. Qed.

Section Ghosts.
Context {run : clean_run}.
Variable o : proof_outline.

Definition ghost (peer_lane : Z) (t : thread) (i : nat) : slot -> Z :=
  ghosts_after k c o L peer_lane t (firstn i (events G)).

Lemma ghost_step (p : Z) {i : nat} {t : thread} {reply : Z} {l : label} :
  nth_error (events G) i = Some (Event t reply l) ->
  let e := Event t reply l in
  ghost p t (S i) = marking k o L (state_at t i) e (track k o L p (state_at t i) e (ghost p t i)).
Proof.
  intros found. unfold ghost, ghosts_after, state_at. fold (past t (S i)) (past t i).
  rewrite (past_event found), fold_left_app. cbn [fold_left advance_ghosts snd].
  generalize (start k), (fun _ : slot => 0%Z).
  induction (past t i) as [|e rest IH]; intros s known; [reflexivity|apply IH].
Qed.

Lemma ghost_event (p : Z) {i : nat} {t : thread} {reply : Z} {l : label} :
  nth_error (events G) i = Some (Event t reply l) ->
  forall s, is_mark s = false -> ghost p t (S i) s = track k o L p (state_at t i) (Event t reply l) (ghost p t i) s.
Proof. intros found s unmarked. rewrite (ghost_step p found). now apply marking_only. Qed.

Lemma ghost_idle (p : Z) {i j : nat} {t : thread} : past t j = past t i -> ghost p t j = ghost p t i.
Proof. unfold ghost, ghosts_after, past. now intros ->. Qed.

(** With this lane as the peer, the ghosts of level [l] follow the meetings of [t] with [u]. *)
Definition tracks (l : level) (p : Z) (t u : thread) : Prop :=
  same_block t u = true /\ (l = OfWarp -> p = lane L u /\ warp L t = warp L u).

Lemma tracks_block (p : Z) {t u : thread} : same_block t u = true -> tracks OfBlock p t u.
Proof. easy. Qed.

Lemma tracks_counts {l : level} {p : Z} {t u : thread} (m : meeting) :
  tracks l p t u -> level_beq l (group_level (group_of m)) && names_lane (group_of m) p = concerns t u m &&
  at_level l m.
Proof.
  unfold concerns, at_level, member. intros [-> in_warp].
  destruct l, (group_of m); cbn [group_level level_beq names_lane andb]; rewrite ?andb_false_r; try reflexivity.
  destruct (in_warp eq_refl) as [-> ->]. now rewrite Z.eqb_refl, andb_true_r.
Qed.

Lemma ghost_count {l : level} {p : Z} {t u : thread} (i : nat) :
  tracks l p t u -> ghost p t i (Count l) = Z.of_nat (met (at_level l) t u i).
Proof.
  intros tracking. induction i as [|i IH]; [reflexivity|].
  destruct (past_cases t i) as [(reply & what & found)|idle]; [|now rewrite (ghost_idle p idle), (met_idle _ _ _ idle)].
  rewrite (ghost_event p found), (met_event _ _ _ (ex_intro _ reply found)) by reflexivity.
  unfold track, observe. cbn [label_of].
  destruct what as [| | | |m source answer| |]; cbn [Monitor.monitored]; try lia. rewrite (tracks_counts m tracking).
  destruct (_ && _); cbn [Nat.b2n]; lia.
Qed.

Lemma ghost_syncs {p : Z} {t u : thread} (i : nat) :
  tracks OfWarp p t u -> ghost p t i WarpSyncs = Z.of_nat (met (ticks OfWarp) t u i).
Proof.
  intros tracking. induction i as [|i IH]; [reflexivity|].
  destruct (past_cases t i) as [(reply & what & found)|idle]; [|now rewrite (ghost_idle p idle), (met_idle _ _ _ idle)].
  rewrite (ghost_event p found), (met_event _ _ _ (ex_intro _ reply found)) by reflexivity.
  unfold track, observe. cbn [label_of].
  destruct what as [| | | |m source answer| |]; cbn [Monitor.monitored]; try lia.
  rewrite (tracks_counts m tracking), <- andb_assoc.
  change (at_level OfWarp m && orders_memory m) with (ticks OfWarp m). destruct (_ && _); cbn [Nat.b2n]; lia.
Qed.

Lemma last_unchanged {l : level} {p : Z} {t u : thread} {i j : nat} (field : nat) :
  tracks l p t u -> i <= j -> met (at_level l) t u j = met (at_level l) t u i ->
  ghost p t j (Last l field) = ghost p t i (Last l field).
Proof.
  intros tracking. induction 1 as [|j earlier IH]; [reflexivity|].
  destruct (past_cases t j) as [(reply & what & found)|idle]; [|now rewrite (ghost_idle p idle), (met_idle _ _ _ idle)].
  pose proof (met_grows (at_level l) t u earlier) as grown.
  rewrite (ghost_event p found), (met_event _ _ _ (ex_intro _ reply found)) by reflexivity.
  unfold track, observe. cbn [label_of].
  destruct what as [| | | |m source answer| |]; cbn [Monitor.monitored]; try lia. rewrite (tracks_counts m tracking).
  destruct (_ && _); cbn [Nat.b2n]; lia.
Qed.

Definition published (t : thread) (i : nat) (m : meeting) : list Z := published_in o L t (state_at t i) (name_of m).

Lemma last_departure {l : level} {p : Z} {t u : thread} {i j : nat} {m : meeting} {source answer : Z} (field : nat) :
  tracks l p t u -> occurs G i t (Leaves m source answer) -> concerns t u m = true -> at_level l m = true -> i < j ->
  met (at_level l) t u j = S (met (at_level l) t u i) ->
  ghost p t j (Last l field) = nth field (Zpos (name_of m) :: source :: wrap U32 answer :: published t i m) 0%Z.
Proof.
  intros tracking leaves invited its_level earlier latest. rewrite (last_unchanged field tracking earlier).
  - destruct leaves as [reply found]. rewrite (ghost_event p found) by reflexivity. unfold track, observe.
    cbn [label_of actor Monitor.monitored].
    now rewrite (tracks_counts m tracking), invited, its_level.
  - rewrite (met_event _ _ _ leaves), invited, its_level, latest. symmetry. apply Nat.add_1_r.
Qed.

(** Event [i] is a load by [t] into the local [x], of [reply]. *)
Definition loads (i : nat) (t : thread) (x : positive) (a : access) (reply : Z) : Prop :=
  occurs G i t (Accesses a) /\ loading_into (state_at t i) = Some x /\
  size a = size_of (type_of k x) /\ loaded a = Some (bytes_of (type_of k x) reply).

Lemma last_load (p : Z) (t : thread) (j : nat) (x : positive) :
  (forall field, ghost p t j (Loaded x field) = 0%Z) \/
  exists i a reply, i < j /\ loads i t x a reply /\ forall field,
    ghost p t j (Loaded x field) = nth field [ghost p t i (Count OfBlock) + 1; target a; offset a;
                                              wrap (type_of k x) reply]%Z 0%Z.
Proof.
  induction j as [|j IH]; [now left|].
  assert (step : (forall field, ghost p t (S j) (Loaded x field) = ghost p t j (Loaded x field)) \/
                 exists a reply, nth_error (events G) j = Some (Event t reply (Accesses a)) /\
                   loading_into (state_at t j) = Some x).
  { destruct (past_cases t j) as [(reply & what & found)|idle]; [|left; now rewrite (ghost_idle p idle)].
    setoid_rewrite (fun field => ghost_event p found (Loaded x field) eq_refl). unfold track, observe. cbn [label_of].
    destruct what; cbn [Monitor.monitored]; auto.
    destruct loading_into as [y|]; auto. destruct (Pos.eqb_spec x y) as [->|_]; eauto. }
  destruct step as [unchanged|(a & reply & found & into)].
  - destruct IH as [never|(i & a & reply & earlier & loading & fields)];
      [left|right; exists i, a, reply; split; [lia|split; [easy|]]];
      intros field; now rewrite unchanged.
  - right. exists j, a, reply. split; [lia|]. split.
    + split; [now exists reply|]. split; [exact into|]. unfold loading_into in into.
      destruct (instructions (code (state_at t j))) as [|[] rest] eqn:next_instruction; try discriminate.
      injection into as ->.
      exact (step_load _ _ _ _ _ _ _ _ _ _ _ _ next_instruction (event_steps found)).
    + intros field. rewrite (ghost_event p found) by reflexivity. unfold track, observe.
      cbn [label_of reply_of Monitor.monitored]. now rewrite into, Pos.eqb_refl.
Qed.
End Ghosts.

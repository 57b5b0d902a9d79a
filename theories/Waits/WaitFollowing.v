(** * The ghost program of a wait follows a thread
    Not trusted. So whatever it asserts is true of every thread of a fair run. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Unsigned Following Constants.
From Cuq Require Import Alone.
From Cuq Require Export WaitGhosts.
Import ListNotations.
Local Open Scope Z_scope.

Section Snapshots.
Context {endless : fair_run}.

Definition local_value (beyond : Z) (f : term) (t : thread) (i : nat) : Z :=
  eval L (fun x => if is_own k x then read t (values (state_of t i)) x else beyond) f.

Context {case : waiter_case}.

Definition is_the_waiter (t : thread) (i : nat) : bool :=
  same_thread t waiter_id && (local_value 0 (cell_at w) t i =? cell_offset) &&
    (local_value 0 (level w) t i =? wait_level) &&
  (local_value 0 (key w) t i =? wait_key).

Definition snapshot_at (o : prophecy) (t : thread) (v : wait) (m : snapshot) (i : nat) : Z :=
  match m with
  | Settled => Z.b2z (settled_at o i)
  | Progress => local_value 0 (progress v) t i
  | Changed => limited_by t i
  | Passed => phase t i
  | IsWaiter => Z.b2z (is_the_waiter t i)
  | Major => local_value (final o) (major v) t i
  | Minor => local_value (final o) (minor v) t i
  end.

Definition is_right (o : prophecy) : Prop :=
  forall since r, settled_at o since = true -> (since <= r)%nat -> gets cell r = true ->
    view (value_got cell r) = final o /\ alters cell view r = false.

(** Event [i] leaves the watched buffers alone. *)
Definition is_elsewhere (i : nat) : Prop :=
  loaded (access_at i) = None /\ stored (access_at i) = None \/
  Forall (fun buffer => target (access_at i) <> buffer) (watched w).

Lemma watched_apart {other : Z} :
  Forall (fun buffer => other <> buffer) (watched w) ->
  other <> cell_in w /\ other <> dispenser_in w /\ other <> word_in (relay w) /\ other <> word_in (tile_counter w).
Proof. unfold watched. rewrite !Forall_cons_iff. tauto. Qed.

Lemma elsewhere_relays {i : nat} (t : thread) : is_elsewhere i -> learns_at i = false /\ relays_at t i.
Proof.
  unfold relays_at, learns_at, whole_at, hears_at, sends_at, takes_at, at_word.
  intros [[-> ->]|(_ & _ & relayed & counted)%watched_apart].
  - cbn [is_some]. rewrite !andb_false_r. now destruct (is_tiled w).
  - rewrite (proj2 (Z.eqb_neq _ _) relayed), (proj2 (Z.eqb_neq _ _) counted). cbn [andb]. rewrite andb_false_r.
    now destruct (is_tiled w).
Qed.

Lemma elsewhere_quiet {i : nat} (buffer place : Z) :
  is_elsewhere i -> buffer = cell_in w \/ buffer = dispenser_in w ->
  gets (history_in buffer place) i = false /\ puts (history_in buffer place) i = false /\
  (forall f, alters (history_in buffer place) f i = false) /\ well_written buffer place i.
Proof.
  unfold alters, well_written, written_whole. cbn [history_in late_history gets puts]. 
  intros [[-> ->]|(? & ? & _)%watched_apart] listed.
  - cbn [is_some]. now rewrite andb_false_r.
  - unfold late_hit, hit, reaches_copy. now rewrite (proj2 (Z.eqb_neq (target _) buffer)) by lia.
Qed.

Definition as_demanded (side : role) : thread -> nat -> Prop :=
  match side with AsWaiter => relays_at | AsSignaller => conforms_at end.

Lemma elsewhere_kept {i : nat} (side : role) (t : thread) : is_elsewhere i -> as_demanded side t i.
Proof.
  intros away. destruct side; [now apply elsewhere_relays|].
  destruct (elsewhere_quiet _ cell_offset away (or_introl eq_refl)) as (_ & no_put & unaltered & whole).
  destruct (elsewhere_quiet _ dispenser_offset away (or_intror eq_refl)) as (_ & _ & undrawn & dispensed).
  split; [exact whole|]. unfold serves_at, steps, cell, dispenser. rewrite no_put, unaltered, undrawn.
  now destruct (obligation_of w).
Qed.

Lemma history_stays {i : nat} (last : Z) (t : thread) (a : history_variable) :
  is_elsewhere i \/ actor_at i <> t -> history_at last t (S i) a = history_at last t i a.
Proof.
  intros idle. unfold history_at, changes_by, blocked_by, freed_by, seen_by, relayed_by, draws_by, drawn_by.
  cbn [tally latest].
  unfold by_thread. destruct (same_thread_spec (actor_at i) t); [|reflexivity]. destruct idle as [away|]; [|easy].
  destruct (elsewhere_quiet _ cell_offset away (or_introl eq_refl)) as (no_get & no_put & unaltered & _).
  destruct (elsewhere_quiet _ dispenser_offset away (or_intror eq_refl)) as (_ & _ & undrawn & _).
  unfold frees_at, wraps_at, steps, cell, dispenser. 
  now rewrite no_get, no_put, unaltered, undrawn, (proj1 (elsewhere_relays t away)).
Qed.

Lemma no_access {i : nat} {t : thread} {l : label} :
  happens R i t l -> match l with Accesses _ => False | _ => True end -> is_elsewhere i.
Proof. intros [reply found] other. left. unfold access_at. rewrite found. now destruct l. Qed.

Lemma not_acting {i : nat} {t : thread} : (forall l, ~ happens R i t l) -> is_elsewhere i \/ actor_at i <> t.
Proof.
  unfold is_elsewhere, access_at, actor_at, happens. destruct (event_at R i) as [[u reply l]|]; [|auto]. intros idle.
  right.
  cbn [actor]. intros ->. apply (idle l). now exists reply.
Qed.
End Snapshots.

Section Following.
Context {endless : fair_run} {case : waiter_case}.
Variables (all : list wait) (side : role) (t : thread) (o : prophecy).
Local Notation gets_to := (gets_to all side t).

(** The accounts at time [i], and the snapshots of the iterations that start before time [upto]. *)
Definition ghosts_at (i upto : nat) (n : ghost) : Z :=
  match n with
  | Fixed p => parameter_in o p
  | Phase => phase t i
  | History a => history_at (final o) t i a
  | Snapshot b m => match site_at all b with Some v => latest (enters t b) (snapshot_at o t v m) upto | None => 0 end
  end.

Lemma ghosts_fixed {held : PositiveMap.t Z} {i upto : nat} {env : valuation} :
  mirrors t held (ghosts_at i upto) env -> forall p, eval L env (fixed k p) = parameter_in o p.
Proof. intros same p. apply same. Qed.

Lemma ghosts_recorded {held : PositiveMap.t Z} {i upto : nat} {env : valuation} :
  mirrors t held (ghosts_at i upto) env -> forall a, eval L env (recorded k a) = history_at (final o) t i a.
Proof. intros same a. apply same. Qed.

Definition true_then (i upto : nat) (f : term) : Prop :=
  exists env, mirrors t (values (state_of t i)) (ghosts_at i upto) env /\ means L env f.

Record followed : Prop := {
  exists_t : launched L t;
  exists_waiter : launched L waiter_id;
  is_scoped : scoped k = true;
  is_numeric : numeric (cell_type w) = true;
  passes : panic_free (ghost_program k c policy all w side) c;
  sees_right : is_right o;
  is_given : side = AsSignaller -> hinted (given w) [] <> 0;
  hears_right : side = AsSignaller -> forall i, heard_right (actor_at i) i }.

Hypothesis setting : followed.
Let here : launched L t := exists_t setting.
Let asserted {todo last held f ghosts} := @past_assert _ _ all side t here (passes setting) todo last held f ghosts.

Section Snapshots.
Context {i : nat} {ghosts : ghost -> Z} {env : valuation}.
Hypothesis same : mirrors t (values (state_of t i)) ghosts env.
Hypothesis fixing : forall p, eval L env (fixed k p) = parameter_in o p.

Lemma means_waiter : means L env (is_waiter k w) <-> is_the_waiter t i = true.
Proof.
  unfold is_waiter, is_the_waiter. spell.
  rewrite (means_is_me (mirrors_position t same)), (waiter_thread fixing), !(eval_over_locals t same), !fixing,
    !andb_true_iff, !Z.eqb_eq, <- (reflect_iff _ _ (same_thread_spec _ _)). unfold local_value.
    cbn [eval zero parameter_in]. tauto.
Qed.

Lemma eval_snapshot (v : wait) (m : snapshot) :
  m <> Settled -> ghosts (History (limited w)) = history_at (final o) t i (limited w) -> ghosts Phase = phase t i ->
    eval L env (snapshot_value k w v m) = snapshot_at o t v m i.
Proof.
  intros computed counted phased.
  destruct m; cbn [snapshot_value snapshot_at]; rewrite ?(eval_over_locals t same), ?fixing;
    try easy.
  - rewrite <- (limited_history (final o)), <- counted. apply same.
  - rewrite <- phased. apply same.
  - pose proof means_waiter as meaning. rewrite means_holds in meaning. unfold holds, is_waiter in *.
    cbn [All And eval compute] in *. destruct (_ && _), (is_the_waiter t i); cbn [Z.b2z] in *; intuition congruence.
Qed.
End Snapshots.

Lemma past_entry {b i : nat} {todo : list instruction} {last : terminator} :
  gets_to (on_entry k all w b ++ todo) last (values (state_of t i)) (ghosts_at i i) ->
  (forall other, enters t other i = (other =? b)%nat) -> gets_to todo last (values (state_of t i)) (ghosts_at i (S i)).
Proof.
  intros there entering.
  assert (taken : forall a m, ghosts_at i (S i) (Snapshot a m) =
                    if (a =? b)%nat then match site_at all b with Some v => snapshot_at o t v m i | None =>
                      ghosts_at i i (Snapshot a m) end
                    else ghosts_at i i (Snapshot a m)).
  { intros a m. cbn [ghosts_at latest]. rewrite entering. destruct (Nat.eqb_spec a b) as [->|]; now destruct site_at. }
  unfold on_entry in there. destruct (site_at all b) as [v|].
  2: { apply (same_ghosts _ _ _ there). intros [| | |a m]; try reflexivity. rewrite taken. now destruct (a =? b)%nat. }
  apply (past_guess _ _ _ here (Z.b2z (settled_at o i))) in there.
  apply (past_row _ _ _ here (Snapshot b) (snapshot_value k w v) noted_snapshots _ there).
  - repeat constructor; cbn [map In]; intuition discriminate.
  - intros n outside. destruct ghost_eq_dec as [->|other]; [now rewrite taken, Nat.eqb_refl|].
    destruct n as [| | |a m]; try reflexivity. rewrite taken. destruct (Nat.eqb_spec a b) as [->|]; [|reflexivity].
    cbn [noted_snapshots map In] in outside. destruct m; tauto.
  - intros m now env listed same _ unchanged. rewrite taken, Nat.eqb_refl.
    assert (kept : forall n, match n with Snapshot _ _ => False | _ => True end -> now n = ghosts_at i i n).
    { intros n plain. rewrite unchanged by (intros (? & <- & _)%in_map_iff; easy). now destruct ghost_eq_dec as [->|]. }
    apply (eval_snapshot same); [|intros ->; cbn [noted_snapshots In] in listed;
      intuition discriminate|now apply kept..].
    intros p. unfold fixed. now rewrite (mirrors_ghosts _ _ _ _ same), kept.
Qed.

Lemma ghosts_stay {i : nat} (n : ghost) :
  is_elsewhere i \/ actor_at i <> t -> (n = Phase -> phase t (S i) = phase t i) ->
  ghosts_at (S i) (S i) n = ghosts_at i (S i) n.
Proof. intros idle same. destruct n; auto. now apply history_stays. Qed.

Lemma phase_stays {i : nat} {l : label} : happens R i t l -> Past.not_leaving l -> phase t (S i) = phase t i.
Proof. intros ->%phase_event. destruct l; easy || lia. Qed.

Lemma snapshots_stay {i : nat} (n : ghost) :
  jump_at t i = None -> ghosts_at (S i) (S (S i)) n = ghosts_at (S i) (S i) n.
Proof. intros stays. destruct n; try reflexivity. cbn [ghosts_at latest enters]. now rewrite stays. Qed.

Definition gets_past_event (todo : list instruction) (last : terminator) (held : PositiveMap.t Z) (i : nat) : Prop :=
  gets_to todo last held (ghosts_at (S i) (S i)) /\ as_demanded side t i.

Section Event.
Context {i : nat} {todo : list instruction} {last : terminator}.

Lemma past_elsewhere {held : PositiveMap.t Z} :
  gets_to todo last held (ghosts_at i (S i)) -> is_elsewhere i -> phase t (S i) = phase t i ->
  gets_past_event todo last held i.
Proof.
  intros there away same. split; [apply (same_ghosts _ _ _ there); auto using ghosts_stay|auto using elsewhere_kept].
Qed.

Lemma past_observation {s : observation} {held : PositiveMap.t Z} :
  gets_to (on_observation k all w side s ++ todo) last held (ghosts_at i (S i)) -> phase t (S i) = phase t i ->
  (forall ghosts env, mirrors t held ghosts env -> ghosts Phase = phase t i -> @shows _ _ t env s i) ->
  gets_past_event todo last held i.
Proof.
  intros there same_phase showing. pose proof (is_numeric setting) as number.
  apply (past_suppose _ _ _ here), (past_suppose _ _ _ here), asserted in there as [there (env & same & claim)].
  2: { intros env same. pose proof (hears_right setting) as heard. pose proof (showing _ _ same eq_refl) as shown.
       revert heard. generalize side. intros [] heard; [easy|].
       apply (means_heard number (mirrors_position t same) (ghosts_fixed same) shown (ghosts_recorded same Relayed)).
       rewrite <- (shows_actor _ _ shown). now apply heard. }
  2: { intros env same. apply means_holds, holds_All, Forall_map, Forall_forall. intros v _. apply means_holds.
       pose proof (ghosts_fixed same) as fixing. pose proof (showing _ _ same eq_refl) as shown.
       intros [is_settled getting%(means_reads number (mirrors_position t same) fixing shown)]. spell.
       rewrite (eval_viewed fixing), (shows_got _ _ shown), (fixing Final),
         (means_changes_cell number (mirrors_position t same) fixing shown), not_true_iff_false.
       change (eval L env (the k (Snapshot (head v) Settled)) <> 0) in is_settled.
       rewrite (mirrors_ghosts _ _ _ _ same) in is_settled. cbn [ghosts_at] in is_settled.
       destruct site_at as [u|]; [|easy].
       destruct (latest_cases (enters t (head v)) (snapshot_at o t u Settled) (S i))
         as [[]|(since & early & _ & value & _)]; [easy|].
       rewrite value in is_settled. apply (sees_right setting since); [|lia|exact getting].
       cbn [snapshot_at] in is_settled. now destruct (settled_at o since). }
  split.
  - apply (past_row _ _ _ here History (next_history k w s) all_history _ there);
      [repeat constructor; cbn [map In]; intuition discriminate| |].
    + intros [| |[]|]; cbn [all_history map In]; auto; tauto.
    + intros a now other _ alike itself unchanged.
      assert (kept : forall n, match n with History _ => False | _ => True end -> now n = ghosts_at i (S i) n).
      { intros n plain. apply unchanged. now intros (? & <- & _)%in_map_iff. }
      refine (eval_next_history number (mirrors_position t alike) _ (showing _ _ alike (kept Phase I)) a _);
        unfold fixed, recorded; intros; rewrite (mirrors_ghosts _ _ _ _ alike); [now apply kept|exact itself].
  - pose proof (showing _ _ same eq_refl) as shown. pose proof (mirrors_position t same) as placed. revert claim.
    generalize side. intros [].
    + exact (means_relays number placed (ghosts_fixed same) shown (ghosts_recorded same Relayed)).
    + exact (means_kept number placed (ghosts_fixed same) shown (ghosts_recorded same)).
Qed.

Lemma past_access {ty : type} {a : address} {into : option positive} {condition value : term} {held : PositiveMap.t Z}
    {m : mode} {put : option Z} (reply : Z)
    (after := match into with Some x => write k x reply held | None => held end) :
  gets_to (on_access k all w side ty a into condition value ++ todo) last held (ghosts_at i (S i)) ->
  happens R i t (Accesses (Access (value_in L t held (at_allocation a)) (value_in L t held (at_offset a)) (size_of ty) m
                             (option_map (fun _ => bytes_of ty reply) into) (option_map (bytes_of ty) put))) ->
  is_some put = truthy (value_in L t after condition) ->
  (forall v, put = Some v -> numeric ty = true ->
    v mod 256 ^ size_of ty = value_in L t after value mod 256 ^ size_of ty) ->
  (forall x, into = Some x -> is_own k x = true /\ ty = type_of k x) ->
  Forall (fun f => all_vars (is_own k) f = true) [at_allocation a; at_offset a; condition; value] ->
  Forall (fun r => holds L (read t held) (snd r)) (access_requirements k a ty) ->
  gets_past_event todo last after i.
Proof.
  intros there happening storing stored_value loading owned required.
  destruct (access_is happening) as [its_actor its_access]. pose proof (phase_stays happening I) as same_phase.
  rewrite !Forall_cons_iff in owned. destruct owned as (own_buffer & own_offset & own_condition & own_value & _).
  assert (load : forall rest,
    gets_to (match into with Some x => [Choose x] | None => [] end ++ rest) last held (ghosts_at i (S i)) ->
                              gets_to rest last after (ghosts_at i (S i))).
  { intros rest onward. subst after. destruct into as [x|]; [|exact onward].
    now apply (past_choose _ _ _ here), loading. }
  assert (placed : forall ghosts env, mirrors t after ghosts env -> is_apart into a = true ->
                                      eval L env (at_offset a) = value_in L t held (at_offset a)).
  { intros ghosts env same apart. rewrite (eval_own t same own_offset). subst after.
    destruct into as [x|]; [|reflexivity].
    apply (eval_agree _ _ _ _ _ apart). intros y other%negb_true_iff.
    now rewrite Following.read_after_write, other, andb_false_r. }
  assert (loaded_into : forall ghosts env x, mirrors t after ghosts env -> into = Some x -> numeric ty = true ->
                                             env x = wrap ty reply).
  { intros ghosts env x same -> number. destruct (loading x eq_refl) as [own_x ->].
    rewrite (mirrors_locals _ _ _ _ same _ own_x). subst after. rewrite Following.read_after_write, Pos.eqb_refl.
    unfold type_of in number. destruct (Pos.ltb_spec x 7) as [|local%Pos.leb_le]; [easy|]. now rewrite local. }
  assert (constant : forall env, mirrors t after (ghosts_at i (S i)) env -> means L env (as_launched k ty a into)).
  { intros env same. unfold as_launched. destruct (at_allocation a) as [buffer| | |]; try easy.
    destruct into as [x|]; [|easy].
    destruct (_ && _) eqn:known; [|easy]. apply andb_prop in known as [[unwritten number]%andb_prop apart].
    change (env x = compute (contents L) (OpInitial buffer ty) (eval L env (at_offset a)) 0 0).
    rewrite (loaded_into _ _ x same eq_refl number), (placed _ _ same apart). symmetry.
    apply (Constants.constant_load buffer unwritten ty reply happening); try reflexivity. now destruct ty. }
  unfold on_access in there. set (elsewhere := assert _ :: _) in there.
  assert (away : gets_to (elsewhere ++ todo) last held (ghosts_at i (S i)) -> gets_past_event todo last after i).
  { intros [onward (env & same & other)]%asserted. fold (@app instruction) in onward. rewrite <- app_assoc in onward.
    apply (past_elsewhere (past_suppose _ _ _ here (load _ onward) constant)); [right|exact same_phase].
    rewrite its_access. cbn [target]. rewrite <- (eval_own t same own_buffer). destruct other as (? & ? & ? & ?).
    now repeat constructor. }
  assert (bounded : forall env, mirrors t held (ghosts_at i (S i)) env -> means L env (in_bounds k ty a)).
  { intros env same. apply means_holds, holds_All, Forall_forall. intros f [(r & <- & listed)%in_map_iff own]%filter_In.
    unfold holds. rewrite (eval_own t same own). exact (proj1 (Forall_forall _ _) required r listed). }
  destruct (at_allocation a) as [buffer| | |]; try exact (away there).
  destruct (_ && _) eqn:known in there; [clear away|exact (away there)].
  apply andb_prop in known as [[_ number]%andb_prop apart].
  apply (past_suppose _ _ _ here) in there; [|exact bounded].
  fold (@app instruction) in there. rewrite <- app_assoc in there.
  apply (past_observation (load _ there) same_phase). intros ghosts env same phased.
  split; cbn [in_buffer at_byte width loads got stores gave cell history_in late_history history_of value_got
    value_put];
    rewrite ?its_access; cbn [target offset size loaded stored]; try easy.
  - now rewrite (mirrors_ghosts _ _ _ _ same).
  - exact (placed _ _ same apart).
  - now destruct into.
  - rewrite means_holds, holds_truthy, (eval_own t same own_condition), <- storing. now destruct put.
  - destruct into as [x|]; [|reflexivity]. cbn [option_map unsigned size]. rewrite Unsigned.bytes_unsigned.
    apply Unsigned.eval_as_unsigned; [exact number|exact (loaded_into _ _ x same eq_refl number)].
  - destruct put as [v|]; [intros _|easy]. cbn [option_map unsigned size Mod eval compute].
    now rewrite Unsigned.bytes_unsigned, (stored_value v), (eval_own t same own_value).
Qed.

Lemma past_instruction {next : instruction} {held : PositiveMap.t Z} (reply : Z) :
  gets_to (observed k all w side next ++ todo) last held (ghosts_at i (S i)) -> scoped_instruction k next = true ->
  happens R i t (fst (effect k L t next held reply)) ->
  match next with
  | Meet _ _ _ _ _ _ => True
  | _ => Forall (fun r => holds L (read t held) (snd r)) (requirements k c next)
  end -> gets_past_event todo last (snd (effect k L t next held reply)) i.
Proof.
  intros there scoped happening required.
  destruct next as [x f|x|x first count index|first count index f|p f|x a m|ty a m f|x a success failure s condition f|
                    order s|x name kind mask vote source];
    try (apply past_elsewhere; [|exact (no_access happening I)|exact (phase_stays happening I)]);
    try (now apply (past_local _ _ _ here)); cbn [scoped_instruction] in scoped; rewrite ?andb_true_iff in scoped.
  - now apply (past_choose _ _ _ here).
  - apply (past_require _ _ _ here there). intros env same. unfold holds. rewrite (eval_own t same scoped).
    exact (Forall_inv required).
  - apply (past_access (put :=
      None) reply there happening); [easy|easy|now intros ? [= <-]|now repeat constructor|exact required].
  - apply (past_access (put := Some _) reply there happening); [easy| |easy|now repeat constructor|exact required].
    intros v [= <-]. apply Unsigned.wrap_unsigned.
  - cbn [effect fst snd] in *. destruct truthy eqn:succeeds in happening;
      [apply (past_access (put := Some _) reply there happening)|apply (past_access (put :=
        None) reply there happening)];
      try easy; try (now repeat constructor); now intros ? [= <-].
  - exact there.
  - apply asserted in there as [there _]. apply (past_choose _ _ _ here reply) in there; [|exact scoped].
    pose proof (no_access happening I) as away. split; [|auto using elsewhere_kept].
    apply (past_set _ _ _ here (phase t (S i))) in there.
    + apply (same_ghosts _ _ _ there). intros n. destruct ghost_eq_dec as [->|]; [reflexivity|apply ghosts_stay; tauto].
    + intros env same. cbn [Add eval compute]. rewrite (mirrors_ghosts _ _ _ _ same), (phase_event happening).
      now destruct mask.
Qed.
End Event.

Definition keeps_up (i : nat) : Prop :=
  let s := state_of t i in
  gets_to (observed_code k all w side (block_of t i) (code s)) (shifted (ending (code s))) (values s)
    (ghosts_at i (S i)) /\
  scoped_block k (code s) = true /\
  match status_of s, instructions (code s) with
  | Running, _ | Waiting, Meet _ _ _ _ _ _ :: _ => True
  | Stopped, [] => ending (code s) = Return
  | _, _ => False
  end.

Lemma block_scoped {b : nat} : is_block k b = true -> scoped_block k (block_at k b) = true.
Proof.
  intros exists_b%Nat.ltb_lt. destruct (andb_prop _ _ (is_scoped setting)) as [_ each].
  now apply (proj1 (forallb_forall _ _) each), nth_In.
Qed.

Lemma at_the_start : keeps_up 0 /\ true_then 0 0 (of_signaller side (obligations_suffice k c policy w)).
Proof.
  assert (there : gets_to (prologue k c policy w side) (Goto 1) (PositiveMap.empty Z) (fun _ => 0)).
  { exists (PositiveMap.empty Z). split; [split; [reflexivity|]|apply arrives_at_start]. intros n.
    pose proof (ghost_local_at n). pose proof (ghost_natural n). unfold first_ghost in *. cbn [the eval].
    destruct (ghost_local k n) as [[[]|[]|]|[[]|[]|]|]; reflexivity || lia. }
  apply (past_guesses _ _ _ here all_parameters (later := ghosts_at 0 0)) in there.
  2: { intros [[]| |[]|b m] outside; try reflexivity; try (destruct outside; cbn; tauto). cbn. now destruct site_at. }
  apply (past_suppose _ _ _ here), (past_suppose _ _ _ here), asserted in there as [there claim].
  - split; [|exact claim]. destruct (past_jump _ _ _ here (last := Goto 0) (b := O) there) as [exists_b onward];
      [apply (andb_prop _ _ (is_scoped setting))|reflexivity|].
    split; [now apply (past_entry (i := O) onward)|]. split; [exact (block_scoped exists_b)|exact I].
  - intros env same. pose proof (is_given setting) as known. revert known. generalize side. intros [] known; [easy|].
    now apply (means_hint (ghosts_fixed same)), known.
  - intros env same. apply means_launched. rewrite (waiter_thread (ghosts_fixed same)).
    apply setting.
Qed.

Lemma at_a_jump {i b : nat} {l : label} {reply : Z} :
  keeps_up i -> happens R i t l -> step k c L t (state_of t i) reply = Some (l, state_of t (S i)) ->
  next_block L t (state_of t i) = Some b -> jump_at t i = Some b ->
  keeps_up (S i) /\ is_elsewhere i /\ true_then (S i) (S i) (on_edge k all w side (block_of t i) b).
Proof.
  unfold keeps_up, true_then. cbn [block_of]. intros (there & scoped & shape) happening steps leads jumping.
  rewrite jumping.
  pose proof (fun todo last => past_entry (b := b) (i := S i) (todo := todo) (last := last)) as entering.
  destruct (state_of t i) as [[[|] last] held status]; [|discriminate].
  cbn [code instructions ending values status_of] in *.
  assert (lands : l = Silent /\ state_of t (S i) = State (block_at k b) held Running).
  { destruct status; [|easy|now subst last].
    destruct last; try discriminate; injection leads as <-; now injection steps. }
  destruct lands as [-> landed]. rewrite landed in *. cbn [code values status_of] in *.
  pose proof (no_access happening I) as away. pose proof (phase_stays happening I) as same_phase.
  apply (same_ghosts _ _ _ (later := ghosts_at (S i) (S i))), asserted in there as [there (env & same & claim)];
    [|auto using ghosts_stay].
  destruct (past_jump _ _ _ here there scoped leads) as [exists_b onward]. split; [|split; [exact away|]].
  - split; [|split; [exact (block_scoped exists_b)|exact I]]. apply (entering _ _ onward). intros other. cbn [enters].
    now rewrite jumping.
  - exists env. split; [exact same|].
    destruct last as [to|condition yes no| |]; try discriminate; injection leads as <-;
      [exact claim|]. apply andb_prop in scoped as [_ [[own_condition _]%andb_prop _]%andb_prop].
    destruct claim as [if_yes if_no%means_Or]. rewrite <- (eval_own t same own_condition).
    pose proof (iff_trans (means_holds (L := L) env condition) (holds_truthy _ _ _)) as tested.
    destruct (truthy (eval L env condition)); [now apply if_yes, tested|]. now destruct if_no as [?%tested|].
Qed.

Lemma onwards {i : nat} :
  keeps_up i -> keeps_up (S i) /\ (actor_at i = t -> as_demanded side t i).
Proof.
  intros so_far. destruct (state_next t i) as
    [(reply & l & happening & steps & jumping)|(resting & same & stays)].
  2: { pose proof (not_acting resting) as idle. pose proof (phase_idle resting) as same_phase.
       split; [|intros mine; destruct idle; [now apply elsewhere_kept|easy]]. unfold keeps_up in *. cbn [block_of].
       rewrite same, stays. split; [|apply so_far]. apply (same_ghosts _ _ _ (proj1 so_far)). intros n.
       now rewrite snapshots_stay, ghosts_stay. }
  destruct (next_block L t (state_of t i)) as [b|] eqn:leads.
  { destruct (at_a_jump so_far happening steps leads jumping) as (up & away & _). auto using elsewhere_kept. }
  unfold keeps_up in *. cbn [block_of]. rewrite jumping. destruct so_far as (there & scoped & shape).
  enough (let s := state_of t (S i) in
          gets_past_event (observed_code k all w side (block_of t i) (code s)) (shifted (ending (code s)))
            (values s) i /\
          scoped_block k (code s) = true /\
          match status_of s, instructions (code s) with
          | Running, _ | Waiting, Meet _ _ _ _ _ _ :: _ => True
          | Stopped, [] => ending (code s) = Return
          | _, _ => False
          end) as ([onward kept] & rest).
  { split; [split; [|exact rest]|auto]. apply (same_ghosts _ _ _ onward). intros n. now apply snapshots_stay. }
  destruct (state_of t i) as [[[|next todo] last] held status]; unfold step in steps;
    cbn [code instructions ending values status_of] in *.
  { destruct status; try easy.
    destruct last; try discriminate; injection steps as <- <-; [|now apply never_faults in happening].
    split; [|easy]. exact (past_elsewhere there (no_access happening I) (phase_stays happening I)). }
  assert (finished : match next with
                     | Meet _ _ _ _ _ _ => True
                     | _ => Forall (fun r => holds L (read t held) (snd r)) (requirements k c next)
                     end -> happens R i t (fst (effect k L t next held reply)) ->
                     gets_past_event (observed_code k all w side (block_of t i) (Block todo last)) (shifted last)
                       (snd (effect k L t next held reply)) i /\ scoped_block k (Block todo last) = true /\ True).
  { unfold scoped_block, observed_code in *. cbn [instructions ending forallb flat_map] in *.
    rewrite <- app_assoc in there.
    rewrite <- andb_assoc in scoped. apply andb_prop in scoped as [scoped_next scoped_rest].
    auto using past_instruction. }
  unfold run_instruction, finish in steps. cbn [code ending values] in steps.
  destruct (effect k L t next held reply) as [label after]. destruct status; [|destruct next; try easy|easy].
  2: { injection steps as <- <-. now apply finished. }
  destruct find as [[p unmet]|] eqn:found; [injection steps as <- _; now apply never_faults in happening|].
  assert (required : Forall (fun r => holds L (read t held) (snd r)) (requirements k c next)).
  { apply Forall_forall. intros r listed. apply holds_truthy, negb_false_iff, (find_none _ _ found r listed). }
  destruct next; injection steps as <- <-; try (now apply finished). split; [|easy].
  exact (past_elsewhere there (no_access happening I) (phase_stays happening I)).
Qed.

Lemma always_keeps_up (i : nat) : keeps_up i.
Proof. induction i as [|i IH]; [apply at_the_start|now apply onwards]. Qed.

Theorem they_suffice : side = AsSignaller -> sufficient (final o) (some_member o).
Proof.
  intros signaller. destruct (proj2 at_the_start) as (env & same & claim). rewrite signaller in claim.
  exact (means_cover (is_numeric setting) (ghosts_fixed same) claim).
Qed.

Theorem meets_demands (i : nat) : actor_at i = t -> as_demanded side t i.
Proof. apply onwards, always_keeps_up. Qed.

Theorem claims_at_iteration {i : nat} {v : wait} :
  site_at all (head v) = Some v -> jump_at t i = Some (head v) -> In (block_of t i) (latches v) ->
  true_then (S i) (S i) (iteration_claim k w side v).
Proof.
  intros site jumping latch.
  destruct (state_next t i) as [(reply & l & happening & steps & leads)|(_ & _ & ?)]; [|congruence].
  rewrite jumping in leads.
  destruct (at_a_jump (always_keeps_up i) happening steps (eq_sym leads) jumping) as (_ & _ & claim).
  unfold on_edge in claim. rewrite site, (proj2 (existsb_exists _ _)) in claim; [exact claim|].
  eauto using Nat.eqb_refl.
Qed.

Theorem claims_at_rest (i : nat) :
  match status_of (state_of t i) with
  | Running => True
  | Waiting => true_then i (S i) (of_signaller side (at_meeting k w))
  | Stopped => true_then i (S i) (of_signaller side (fulfilled k w))
  end.
Proof.
  destruct (always_keeps_up i) as (there & _ & shape). unfold observed_code in there.
  destruct status_of, instructions as [|[]]; try easy; [|rewrite shape in there]; now apply asserted in there.
Qed.
End Following.

Arguments ghosts_fixed {endless case all t o held i upto env}.
Arguments ghosts_recorded {endless case all t o held i upto env}.

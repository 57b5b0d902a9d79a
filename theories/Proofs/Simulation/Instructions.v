(** * A symbolic step follows a thread's step
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Export Watching Transfers Foreseeing.
From Cuq Require Monitor.
Import ListNotations.
Local Open Scope Z_scope.

Section Instructions.
Context {view : viewpoint}.
Variable all : list summary.

(** What the rest of an execution guarantees of a step from [s]. Replies.v derives it. *)
Definition plausible (s : state) (l : label) : Prop :=
  match l with
  | Accesses a =>
      (stored a <> None -> target a = watched_in -> offset a <= watched_at < offset a + size a -> wrote = true) /\
      (forall ty reply, is_frozen o (target a) = true -> is_shared k (target a) = false ->
         0 < size_of ty -> size a = size_of ty -> loaded a = Some (bytes_of ty reply) ->
         compute (contents L) (OpInitial (target a) ty) (offset a) 0 0 = wrap ty reply)
  | Leaves (Meeting _ ((Ballot | Match) as polls) (Lanes _)) from answer =>
      forall x name kind mask vote source rest, instructions (code s) = Meet x name kind mask vote source :: rest ->
      Z.testbit answer (lane L me) = votes polls from (value_in L me (values s) vote)
  | _ => True
  end.

Definition summarised (s : state) (ghost : slot -> Z) (l : label) : Prop :=
  exists x asked d env, In (summary_in x asked d) all /\ fits env x (todo x) (values s) ghost /\
    option_map (map_query (eval L env)) asked = asks k o L me s /\ deed_describes o L env me s d l.

Definition accounted (s : state) (ghost : slot -> Z) (l : label) : Prop :=
  match l with
  | Accesses a => summarised s ghost l /\ (stored a <> None -> is_frozen o (target a) = false)
  | Arrives _ _ | Returns => summarised s ghost l
  | Faults p => claimed p = false
  | _ => True
  end.

(** The next [n] steps from [s] are accounted for. *)
Fixpoint safe (n : nat) (s : state) (ghost : slot -> Z) : Prop :=
  match n with
  | O => True
  | S m => forall reply l next, step k c L me s reply = Some (l, next) ->
           accounted s ghost l /\
           (plausible s l -> receives k c o L me l ->
            (sends k o L me l /\ for_protocols o L (Monitor.legal k c) me l ghost) /\
            (for_protocols o L (Monitor.guarantee k) me l ghost -> foretold k o L s (Event me reply l) ->
             safe m next (marking k o L s (Event me reply l) (track k o L peer_lane s (Event me reply l) ghost))))
  end.

Lemma stopped_safe (n : nat) (rest : block) (held : PositiveMap.t Z) (ghost : slot -> Z) :
  safe n (State rest held Stopped) ghost.
Proof. now destruct n. Qed.

Lemma summarised_by {env : valuation} {x : context} {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z}
    {asked : option (query term)} {d : deed} {s : state} (l : label) :
  values s = held -> fits env x rest held ghost -> incl [summary_in x asked d] all ->
  option_map (map_query (eval L env)) asked = asks k o L me s -> deed_describes o L env me s d l ->
  summarised s ghost l.
Proof.
  intros <- fitting listed asking describing. exists x, asked, d, env. rewrite (fits_todo fitting). auto using in_eq.
Qed.

Definition is_meeting (i : instruction) : bool := match i with Meet _ _ _ _ _ _ => true | _ => false end.

Section Perform.
Context {frame : valuation -> Prop} {x : context} {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z}.
Hypothesis knowing : knows frame x rest held ghost.

(** From [s], the thread does what [effect] says of [i], and [y] is then right about it. *)
Definition follows (y : context) (s : state) (i : instruction) (reply : Z) : Prop :=
  let (l, after) := effect k L me i held reply in
  accounted s ghost l /\
  (plausible s l -> knows frame y rest after (observe k o L peer_lane s (Event me reply l) ghost)).

Lemma silently_right {y : context} {new : list summary} {outcome : option context} {P : Prop}
    {after : PositiveMap.t Z} :
  option_map (fun z => (z, [])) outcome = Some (y, new) -> (outcome = Some y -> knows frame y rest after ghost) ->
  True /\ (P -> knows frame y rest after ghost).
Proof. destruct outcome; [intros [= -> _]; auto|discriminate]. Qed.

Lemma unobserved (s : state) (reply : Z) (a : access) (wanted : slot) :
  loading_into s = None -> observe k o L peer_lane s (Event me reply (Accesses a)) ghost wanted = ghost wanted.
Proof. unfold observe. intros ->. now destruct wanted. Qed.

Lemma load_right {into : positive} {a : address} {m : mode} {focus : option (Z * evidence)} {how : result}
                 {y : context} {new : list summary} (s : state) (reply : Z) :
  perform k c o (Load into a m) focus how x = Some (y, new) -> incl new all -> values s = held ->
  loading_into s = Some into ->
  follows y s (Load into a m) reply.
Proof.
  intros ran listed its_values loading. destruct (knows_witness knowing) as (env & _ & fitting). cbn [perform] in ran.
  succeeds ran as [allocation|] fixed. succeeds ran as [at_byte|] known. succeeds ran as [z|] was_set.
  injection ran as <- <-. apply (constant_right fitting) in fixed. subst allocation. split.
  - split; [|easy]. apply (summarised_by _ its_values fitting listed).
    { unfold asks, loading_into in *. now destruct (instructions (code s)) as [|[]]. }
    cbn.
    now rewrite (operand_right fitting _ _ known).
  - intros [_ from_launch].
    assert (local : (7 <=? into)%positive = true) by (unfold set_local in was_set; now destruct (7 <=? into)%positive).
    eapply knows_reframe; [apply (set_local_right (knows_remember knowing) reply was_set)|reflexivity|].
    + intros other t fits_other value. unfold launch_value in value. succeeds value as [|] constant.
      injection value as <-.
      apply andb_prop in constant as [[frozen global%negb_true_iff]%andb_prop sized%Z.ltb_lt].
      split; [apply wrap_has_type|]. rewrite <- (from_launch _ _ frozen global sized eq_refl eq_refl).
      cbn [Initial eval]. rewrite (operand_right fits_other _ _ known). apply wrap_typed, wrap_has_type.
    + intros other [framed before] after. split; [exact framed|].
      apply (note_load_right after s into (Access _ _ _ _ _ _) _ _ loading);
        [exact (operand_right before _ _ known)|now apply read_written].
Qed.

Lemma perform_right {i : instruction} {later : list instruction} {focus : option (Z * evidence)} {how : result}
                    {y : context} {new : list summary} (s : state) (reply : Z) :
  perform k c o i focus how x = Some (y, new) -> incl new all -> is_meeting i = false ->
  unmet held (requirements k c i) = None ->
  values s = held -> instructions (code s) = i :: later -> follows y s i reply.
Proof.
  intros ran listed alone met its_values its_code. destruct (knows_witness knowing) as (env & _ & fitting).
  assert (loading : loading_into s = match i with Load into _ _ => Some into | _ => None end)
    by (unfold loading_into; now rewrite its_code).
  destruct i as [into value|into|into first count index|first count index value|
                 |into a m|ty a m value|into a success failure range condition value| |];
    [| | | | |exact (load_right s reply ran listed its_values loading)| | | |discriminate]; cbn [perform] in ran.
  - apply (silently_right ran), (set_operand_right knowing).
  - apply (silently_right ran), (set_unknown_right knowing).
  - apply (silently_right ran).
    destruct (constant c focus x index) as [n|] eqn:fixed; [|apply (set_unknown_right knowing)].
    rewrite (constant_right fitting fixed). intros was_set. apply (set_local_right knowing _ was_set).
    intros other t fits_other known. rewrite (local_term_right fits_other _ _ known).
    split; [apply fitting|reflexivity].
  - apply (silently_right ran). destruct (constant c focus x index) as [n|] eqn:fixed.
    + rewrite (constant_right fitting fixed). apply (set_operand_right knowing).
    + intros [= <-]. apply (forget_array_right knowing). now apply unmet_none, holds_Within in met.
  - injection ran as <- _. now split.
  - succeeds ran as [allocation|] fixed. succeeds ran as [at_byte|] known. succeeds ran as [|] writable.
    injection ran as <- <-. apply (constant_right fitting) in fixed. apply negb_true_iff in writable. subst allocation.
    split.
    + split; [|easy]. apply (summarised_by _ its_values fitting listed); [unfold asks; now rewrite its_code|]. cbn.
      now rewrite (operand_right fitting _ _ known).
    + intros [noticed _]. apply (knows_next knowing); [unfold note_store; now destruct is_shared|].
      intros other _ fits_other.
      apply note_store_right; [apply (fits_same_ghosts fits_other); auto using unobserved|].
      rewrite (operand_right fits_other _ _ known). now apply noticed.
  - succeeds ran as [allocation|] fixed. succeeds ran as [at_byte|] known. succeeds ran as [|] writable.
    succeeds ran as [z|] was_set. succeeds ran as [asked|] asking.
    injection ran as -> <-. apply (constant_right fitting) in fixed. apply negb_true_iff in writable. subst allocation.
    unfold follows. cbn [effect]. split.
    + destruct truthy; (split; [|easy]); apply (summarised_by _ its_values fitting listed);
        try exact (query_at_right fitting its_values its_code asking); cbn;
          now rewrite (operand_right fitting _ _ known).
    + intros _. apply (knows_next (set_unknown_right knowing reply was_set)); [reflexivity|]. intros other _ fits_other.
      apply (fits_same_ghosts fits_other). destruct truthy; auto using unobserved.
  - injection ran as <- _. now split.
Qed.

Lemma meet_right {into name : positive} {kind : collective} {mask : option term} {vote source : term} {how : result}
                 {y : context} {new : list summary} :
  meet k c o into name kind mask vote source how x = Some (y, new) -> incl new all ->
  forall s, values s = held ->
  (forall later value, instructions (code s) = Meet into name kind mask vote source :: later ->
                       summarised s ghost (Arrives (meeting_in L me held name kind mask) value)) /\
  (forall later reply, instructions (code s) = Meet into name kind mask vote source :: later ->
                       follows y s (Meet into name kind mask vote source) reply).
Proof.
  unfold meet. intros ran listed s its_values. succeeds ran as [lanes|] masked. succeeds ran as [published|] publishing.
  succeeds ran as [z|] was_set. succeeds ran as [asked|] asking.
  injection ran as <- <-.
  assert (same_group : forall env, fits env x rest held ghost ->
                       meeting_in L me held name kind mask = Meeting name kind (group_in env lanes)).
  { intros env fitting. destruct mask as [m|]; [|now injection masked as <-].
    destruct (operand c x m) eqn:known; [|discriminate]. injection masked as <-. cbn [group_in].
    now rewrite (operand_right fitting _ _ known). }
  split.
  { intros later value its_code. destruct (knows_witness knowing) as (env & _ & fitting).
    apply (summarised_by _ its_values fitting listed (query_at_right fitting its_values its_code asking)).
    split; [now apply same_group|]. unfold published_in. rewrite its_values.
    exact (operands_right fitting _ _ publishing). }
  intros later reply its_code. split; [exact I|]. intros own_bit.
  assert (local : (7 <=? into)%positive = true) by (unfold set_local in was_set; now destruct (7 <=? into)%positive).
  set (answer := if type_beq _ _ then _ else _). set (own := match vote_of _ _ _ with Some _ => _ | None => _ end).
  apply (knows_reframe (set_unknown_right (knows_remember knowing) reply was_set)).
  { unfold note_ballot. now destruct lanes, own, answer. }
  intros env [framed before] after. split; [exact framed|]. rewrite (same_group env before) in *.
  assert (answered : denotes env answer (wrap U32 reply)).
  { subst answer. destruct type_beq eqn:word; [|discriminate]. apply internal_type_dec_bl in word.
    rewrite <- word, <- (read_written held) by exact local. exact (lookup_right (fits_slots after) (Local into)). }
  refine (note_ballot_right (note_meeting_right after _ _ _ _ _ _ _ _) _ _ _ _ answered _).
  - constructor; [now intros t [= <-]|]. constructor; [apply (operand_right before)|]. constructor; [exact answered|].
    unfold published_in. rewrite its_values, <- (operands_right before _ _ publishing). clear.
    induction published; constructor; [now intros t [= <-]|assumption].
  - intros v known of_warp. destruct lanes; [|easy]. subst own.
    destruct kind; try discriminate known;
      rewrite (own_bit _ _ _ _ _ _ _ its_code), its_values, (operand_right before _ _ known); [reflexivity|].
    symmetry. apply truthy_b2z.
Qed.
End Perform.

Lemma perform_sets_local {i : instruction} {focus : option (Z * evidence)} {how : result} {x y : context}
    {new : list summary} :
  perform k c o i focus how x = Some (y, new) -> sets_local i.
Proof.
  destruct i as [| | | | |into a m| |into a success failure range condition value| |]; try easy;
    cbn [perform sets_local];
    unfold set_local; (destruct (7 <=? into)%positive; [reflexivity|]);
    destruct constant, (operand c x (at_offset a)); try discriminate. now destruct negb.
Qed.

(** A thread that [x] is right about is safe for [n] steps. *)
Definition secures (frame : valuation -> Prop) (x : context) (n : nat) : Prop :=
  forall rest held ghost, knows frame x rest held ghost -> safe n (State rest held Running) ghost.

Theorem run_step_right {frame : valuation -> Prop} {focus : option (Z * evidence)} {checks : list (option evidence)}
    {how : result}
                       {x y : context} {new : list summary} (n : nat) :
  run_step k c o claimed focus checks how x = Some (y, new) -> incl new all ->
  (forall m, (m < n)%nat -> secures frame y m) -> secures frame x n.
Proof.
  unfold run_step. intros ran listed onward rest held ghost knowing. destruct n as [|n]; [exact I|].
  destruct (knows_witness knowing) as (env & _ & [_ its_code _ _ _ _]). rewrite its_code in ran.
  destruct rest as [[|i later] last]; [discriminate|]. cbn [instructions ending] in ran. succeeds ran as [z|] passed.
  succeeds ran as [[v found]|] performed. succeeds ran as [w|] transferred.
  succeeds ran as [last_context|] watched. succeeds ran as [told|] foreseen. injection ran as -> ->.
  pose proof (pass_right passed knowing) as outcome. intros reply l next.
  cbn [step status_of code instructions]. unfold run_instruction. cbn [values]. fold (unmet held).
  destruct (unmet held _) as [[p condition]|] eqn:met;
    [intros [= <- <-]; repeat split; auto using stopped_safe; discriminate|].
  assert (ready : knows frame (with_todo (Block later last) None z) (Block later last) held ghost).
  { apply (knows_next outcome); [reflexivity|]. intros other _ fitting. now apply (fits_with_todo fitting). }
  pose proof (perform_sets_local performed) as local.
  destruct (is_meeting i) eqn:kind.
  - destruct i; try discriminate. assert (w = last_context) as -> by (destruct (protocols o); now injection watched).
    pose proof (meet_right (knows_remember ready) performed listed) as meets. intros [= <- <-].
    split; [now eapply meets|]. intros _ _. split; [split; [exact (arrival_sends transferred ready)|discriminate]|].
    intros _ _. destruct n as [|n]; [exact I|]. intros answer l next [= <- <-]. split; [exact I|].
    intros believable received. split; [split; [exact I|discriminate]|]. intros _ comes_true. apply onward; [lia|].
    pose proof (proj2 (meets (State (Block (_ :: later) last) held Waiting) eq_refl) _ answer eq_refl) as [_ leaves].
    destruct (transfer_right answer transferred (leaves believable) received) as [_ informed].
    pose proof (foresee_right (State (Block (_ :: later) last) held Waiting) foreseen eq_refl eq_refl
                  (fun q asking => comes_true q _ (f_equal (option_map _) asking)) informed) as knows_more.
    apply (knows_next knows_more); [reflexivity|]. intros other _ fitting. apply (fits_same_ghosts fitting).
    intros wanted. symmetry. apply marked_observe.
  - set (s := State _ held Running).
    set (both := fun env => frame env /\ fits env (with_todo (Block later last) None z) (Block later last) held ghost).
    pose proof (perform_right (knows_remember (knows_remember ready)) s reply performed listed kind met eq_refl
        eq_refl) as following.
    pose proof (watch_right (frame := both) (rest := Block later last) (held := held) (ghost := ghost) s reply watched
                            local) as watching.
    pose proof (fun after => transfer_right (frame := both) (rest := Block later last) (held := held) (ghost := ghost)
                                            (later := after) reply transferred) as transferring.
    intros [= steps].
    assert (finishes : finish k L me i later s reply = (l, next)) by (destruct i; exact steps || discriminate kind).
    revert finishes. unfold follows in following. unfold finish. cbn [s values code ending].
    pose proof (silent_or_asks s reply eq_refl kind) as asking.
    pose proof (fun g => foresee_right (frame := frame) (rest := Block later last) (ghost := ghost) (later := g)
                                       (reply := reply) s foreseen eq_refl eq_refl) as foreseeing.
    cbn [s values] in asking, foreseeing. destruct effect as [what after]. intros [= <- <-].
    split; [apply following|]. intros believable received.
    destruct (transferring _ (proj2 following believable) received) as [sent informed].
    destruct (watching informed) as [lawful noting].
    split; [now split|]. intros kept comes_true. apply onward; [lia|]. destruct asking as [same_marks same_results].
    rewrite same_marks. exact (foreseeing _ (same_results comes_true) (noting kept)).
Qed.
End Instructions.

(** * A script follows a thread that never stops
    Not trusted. Simulation shows that nothing bad happens within any number of steps. This file reads the
    same moves forwards: a thread that one context is right about comes to the next. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Export Scripts Ranking.
From Cuq Require Monitor Runs.
Import ListNotations.

(** The states and the ghosts, over time, of a thread that always takes another step. *)
Class endless {view : viewpoint} : Type := {
  state_at : nat -> state;
  ghost_at : nat -> slot -> Z;
  untold : foretells_nothing o = true;
  goes_on : forall i, ~ ~ exists j reply l,
    i < j /\ (forall m, i <= m < j -> state_at m = state_at i) /\
    step k c L me (state_at i) reply = Some (l, state_at j) /\ plausible (state_at i) l /\ receives k c o L me l /\
    for_protocols o L (Monitor.guarantee k) me l (ghost_at i) /\
    ghost_at j = track k o L peer_lane (state_at i) (Event me reply l) (ghost_at i) }.

Section Onward.
Context {view : viewpoint} {trace : endless}.

Definition reached (frame : valuation -> Prop) (x : context) (i : nat) : Prop :=
  exists rest held, state_at i = State rest held Running /\ knows frame x rest held (ghost_at i).

(** At time [exit], which is not before [i], the thread is about to leave the loop. *)
Definition yet_to_leave (within : option loop) (exit i : nat) : Prop :=
  forall blocks, within = Some blocks ->
  i <= exit /\ exists b, Runs.next_block L me (state_at exit) = Some b /\ has_block b blocks = false.

Lemma reached_by {frame wider : valuation -> Prop} {x y : context} {i : nat} :
  reached frame x i -> (forall rest held ghost, knows frame x rest held ghost -> knows wider y rest held ghost) ->
  reached wider y i.
Proof. intros (rest & held & is_at & knowing) implied. exists rest, held. auto. Qed.

Lemma never_stops (i : nat) : status_of (state_at i) <> Stopped.
Proof.
  intros stopped. apply (goes_on i). intros (j & reply & l & _ & _ & steps & _). unfold step in steps.
  now rewrite stopped in steps.
Qed.

Lemma leaves_later {within : option loop} {exit i j : nat} :
  yet_to_leave within exit i -> (forall m, i <= m < j -> state_at m = state_at i) ->
  (forall blocks b, within = Some blocks -> Runs.next_block L me (state_at i) = Some b -> has_block b blocks = true) ->
  yet_to_leave within exit j.
Proof.
  intros pending same inside blocks is_in. destruct (pending _ is_in) as (early & b & jumps & outside).
  split; [|eauto]. apply Nat.nlt_ge. intros late. rewrite (same exit) in jumps by lia.
  now rewrite (inside _ _ is_in jumps) in outside.
Qed.

Lemma still_in_some {within : option loop} {target : option nat} {blocks : loop} :
  still_in within target = Some blocks ->
  within = Some blocks /\ exists b, target = Some b /\ has_block b blocks = true.
Proof.
  destruct within as [all|], target as [b|]; try discriminate. cbn [still_in].
  destruct (has_block b all) eqn:member; [intros [= <-]; eauto|discriminate].
Qed.

(** The thread comes to [y] by a jump to [target]. *)
Definition jumps_to (frame : valuation -> Prop) (y : context) (within : option loop) (exit i : nat) : Prop :=
  exists j, i < j /\ reached frame y j /\ yet_to_leave (still_in within (entered y)) exit j.

Lemma jump_onward {frame : valuation -> Prop} {y : context} {within : option loop} {exit i b : nat}
    {rest : block} {held : PositiveMap.t Z} :
  state_at i = State rest held Running -> Runs.next_block L me (state_at i) = Some b -> entered y = Some b ->
  knows frame y (block_at k b) held (ghost_at i) -> yet_to_leave within exit i -> ~ ~ jumps_to frame y within exit i.
Proof.
  intros is_at jumps lands knowing pending none. apply (goes_on i).
  intros (j & reply & l & later & same & steps & _ & _ & _ & tracked). apply none. exists j.
  split; [exact later|]. split.
  - exists (block_at k b), held. rewrite tracked. rewrite is_at in *. unfold Runs.next_block in jumps.
    destruct rest as [[|] []]; try discriminate; injection jumps as <-; injection steps as <- <-; now split.
  - intros blocks (is_in & target & is_target & member)%still_in_some.
    apply (leaves_later pending same); [|exact is_in].
    congruence.
Qed.

Lemma step_onward {frame : valuation -> Prop} {focus : option (Z * evidence)} {checks : list (option evidence)}
    {how : result} {x y : context} {new : list summary} {within : option loop} {exit i : nat} :
  run_step k c o claimed focus checks how x = Some (y, new) -> reached frame x i -> yet_to_leave within exit i ->
  ~ ~ exists j, i <= j /\ reached frame y j /\ yet_to_leave within exit j.
Proof.
  unfold run_step. intros ran (rest & held & is_at & knowing) pending none.
  destruct (knows_witness knowing) as (env & _ & fitting). rewrite (fits_todo fitting) in ran. clear env fitting.
  destruct rest as [[|first later] last]; [discriminate|]. cbn [instructions ending] in ran.
  succeeds ran as [z|] passed. succeeds ran as [[v found]|] performed. succeeds ran as [w|] transferred.
  succeeds ran as [last_context|] watched. unfold foresee, query_at in ran. rewrite (no_query k o untold) in ran.
  injection ran as -> ->. pose proof (pass_right passed knowing) as outcome.
  apply (goes_on i). intros (j & reply & l & after & same & steps & believable & received & kept & tracked).
  assert (still : yet_to_leave within exit j) by (apply (leaves_later pending same); now rewrite is_at).
  rewrite is_at in steps, believable, tracked. revert steps.
  cbn [step status_of code instructions]. unfold run_instruction. cbn [values]. fold (unmet held).
  destruct (unmet held _) as [[p condition]|] eqn:met;
    [intros [= _ stopped]; apply (never_stops j); now rewrite <- stopped|].
  assert (ready : knows frame (with_todo (Block later last) None z) (Block later last) held (ghost_at i)).
  { apply (knows_next outcome); [reflexivity|]. intros other _ fitting. now apply (fits_with_todo fitting). }
  destruct (is_meeting first) eqn:kind.
  - destruct first; try discriminate. assert (w = y) as -> by (destruct (protocols o); now injection watched).
    intros [= <- waits]. apply (goes_on j).
    intros (m & answer & l & after' & same' & steps & believable' & received' & _ & tracked').
    apply none. exists m. split; [lia|]. split; [|apply (leaves_later still same'); now rewrite <- waits].
    rewrite <- waits in steps, believable', tracked'. injection steps as <- left.
    do 2 eexists. split; [now rewrite <- left|].
    rewrite tracked', tracked.
    pose proof (meet_right new (knows_remember ready) performed (incl_refl _)) as meets.
    destruct (transfer_right answer transferred
                (proj2 (proj2 (meets (State (Block (_ :: later) last) held Waiting) eq_refl) _ answer eq_refl)
                       believable') received') as [_ informed].
    apply (knows_reframe informed); [reflexivity|]. now intros other [framed _] fitting.
  - set (s := State _ held Running) in *.
    pose proof (perform_right new (knows_remember ready) s reply performed (incl_refl _) kind met eq_refl eq_refl)
      as following.
    pose proof (watch_right (frame := frame) (rest := Block later last) (held := held) (ghost := ghost_at i) s reply
                            watched (perform_sets_local performed)) as watching.
    pose proof (fun after => transfer_right (frame := frame) (rest := Block later last) (held := held)
                                            (ghost := ghost_at i) (later := after) reply transferred) as transferring.
    intros [= steps].
    assert (finishes : finish k L me first later s reply = (l, state_at j))
      by (destruct first; exact steps || discriminate kind).
    revert finishes. unfold follows in following. unfold finish. cbn [s values code ending].
    destruct effect as [what values]. intros [= -> next]. apply none. exists j. split; [lia|]. split; [|exact still].
    do 2 eexists. split; [now rewrite <- next|]. rewrite tracked.
    exact (proj2 (watching (proj2 (transferring _ (proj2 following believable) received))) kept).
Qed.

Lemma reached_terminator {frame : valuation -> Prop} {x : context} {last : terminator} {i : nat} :
  terminator_of x = Some last -> reached frame x i ->
  exists held, state_at i = State (Block [] last) held Running /\ knows frame x (Block [] last) held (ghost_at i).
Proof.
  unfold terminator_of. intros at_end (rest & held & is_at & knowing).
  destruct (knows_witness knowing) as (env & _ & fitting). rewrite (fits_todo fitting) in at_end.
  destruct rest as [[|] ?]; [|discriminate]. injection at_end as <-. eauto.
Qed.

Lemma plain_jump_onward {frame : valuation -> Prop} {x y : context} {within : option loop} {exit i : nat} :
  jump k c x = Some y -> reached frame x i -> yet_to_leave within exit i -> ~ ~ jumps_to frame y within exit i.
Proof.
  unfold jump. intros ran here. succeeds ran as [last|] at_end.
  destruct (reached_terminator at_end here) as (held & is_at & knowing).
  destruct (knows_witness knowing) as (env & _ & fitting).
  destruct last as [index|condition yes no| |]; try discriminate;
    [|succeeds ran as [t|] known; destruct t; try discriminate]; injection ran as <-;
    (eapply (jump_onward is_at);
     [|reflexivity|apply (knows_next knowing); [reflexivity|]; intros other _; apply fits_go_to]);
    rewrite is_at; [reflexivity|].
  cbn [Runs.next_block code instructions ending values]. now rewrite <- (operand_right fitting _ _ known).
Qed.

Lemma fork_onward {frame : valuation -> Prop} {x : context} {condition t : term} {yes no : nat} {within : option loop}
    {exit i : nat} :
  terminator_of x = Some (Branch condition yes no) -> operand c x condition = Some t -> reached frame x i ->
  yet_to_leave within exit i ->
  exists taken : bool,
    ~ ~ jumps_to frame (assume (if taken then t else simplify (Not t)) (go_to k (if taken then yes else no) x))
                 within exit i.
Proof.
  intros at_end known here pending. destruct (reached_terminator at_end here) as (held & is_at & knowing).
  exists (truthy (value_in L me held condition)).
  eapply (jump_onward is_at); [|reflexivity| |exact pending]; [now rewrite is_at|].
  apply (knows_next knowing); [reflexivity|]. intros env _ fitting. rewrite <- (operand_right fitting _ _ known).
  exact (fits_test t (fits_go_to _ fitting)).
Qed.

Lemma reached_assuming {frame : valuation -> Prop} {x : context} {fact : term} {i : nat} :
  reached frame x i -> (forall env rest held ghost, fits env x rest held ghost -> holds L env fact) ->
  reached frame (assume fact x) i.
Proof.
  intros here true_fact. apply (reached_by here). intros rest held ghost knowing.
  apply (knows_next knowing); [reflexivity|]. eauto using fits_assume.
Qed.

Lemma move_onward {frame : valuation -> Prop} {next : move} {x y : context} {new : list summary}
    {within : option loop} {exit i : nat} :
  run_move k c o claimed next x = Some (y, new) -> reached frame x i -> yet_to_leave within exit i ->
  ~ ~ exists j, remain (is_jump next) i j /\ reached frame y j /\
                yet_to_leave (if is_jump next then still_in within (entered y) else within) exit j.
Proof.
  intros ran here pending.
  destruct next as [checks how|focus why checks how| |fact why|into fresh|into|s value why|fresh value];
    cbn [run_move is_jump remain] in *.
  1, 2: exact (step_onward ran here pending).
  { succeeds ran as [z|] jumped. injection ran as -> _. exact (plain_jump_onward jumped here pending). }
  all: intros none; apply none; exists i; split; [apply le_n|]; split; [clear none|exact pending].
  - succeeds ran as [|] proved. injection ran as <- _. apply andb_prop in proved as [_ proved].
    apply (reached_assuming here). intros env rest held ghost fitting. exact (justified_holds fitting proved).
  - succeeds ran as [|] local. succeeds ran as [z|] named. injection ran as -> _.
    apply (reached_by here). intros rest held ghost knowing. destruct (knows_witness knowing) as (env & _ & fitting).
    now apply (name_local_right knowing held named (fits_typed fitting)).
  - succeeds ran as [t|] known. injection ran as <- _.
    apply (reached_assuming here). intros env rest held ghost fitting.
    apply holds_simplify, holds_Fits. rewrite (local_term_right fitting _ _ known). apply fitting.
  - succeeds ran as [t|] known. succeeds ran as [|] proved. injection ran as <- _.
    apply andb_prop in proved as [_ proved].
    apply (reached_by here). intros rest held ghost knowing. apply (knows_next knowing); [reflexivity|].
    intros env _ fitting. apply (fits_with_slots fitting); [apply fitting|].
    apply (update_right (fits_slots fitting) s (Some value)); [reflexivity|].
    intros u [= <-]. apply (justified_holds fitting), holds_Equal in proved as <-.
    exact (lookup_right (fits_slots fitting) _ _ known).
  - succeeds ran as [|] scoped. succeeds ran as [z|] declared. injection ran as <- _.
    apply (reached_by here). intros rest held ghost knowing.
    destruct (knows_value knowing value scoped) as [number valued].
    apply (knows_reframe (knows_declare valued number declared)); [reflexivity|].
    intros env [[framed <-] named] fitting. split; [exact framed|]. now apply fits_assume, holds_Equal.
Qed.
End Onward.

(** * The ghost program of a wait, one instruction at a time
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require GoalProof Following.
From Cuq Require Import Alone.
From Cuq Require Export WaitMeaning.
Import ListNotations.
Local Open Scope Z_scope.

Lemma ghost_eq_dec (m n : ghost) : {m = n} + {m <> n}.
Proof. repeat decide equality. Qed.

Lemma ghost_natural (n : ghost) : 0 <= ghost_number n.
Proof. destruct n as [[]| |[]|b []]; cbn [ghost_number]; lia. Qed.

Lemma ghost_number_injective (m n : ghost) : ghost_number m = ghost_number n -> m = n.
Proof.
  destruct m as [[]| |[]|a []], n as [[]| |[]|b []]; cbn [ghost_number]; intros same; try reflexivity;
    try discriminate same;
    try (exfalso; lia); f_equal; lia.
Qed.

Section Ghosts.
Context {endless : fair_run} {case : waiter_case}.
Variables (all : list wait) (side : role) (t : thread).
Local Notation k' := (ghost_program k c policy all w side).

Lemma ghost_local_at (n : ghost) : Zpos (ghost_local k n) = first_ghost k + ghost_number n.
Proof. pose proof (ghost_natural n). unfold ghost_local, first_ghost. rewrite Z2Pos.id; lia. Qed.

Record mirrors (held : PositiveMap.t Z) (ghosts : ghost -> Z) (env : valuation) : Prop := {
  mirrors_locals : forall x, is_own k x = true -> env x = read t held x;
  mirrors_ghosts : forall n, eval L env (the k n) = ghosts n }.

(** The ghost program gets to this code with these values. *)
Definition gets_to (todo : list instruction) (last : terminator) (held : PositiveMap.t Z) (ghosts : ghost -> Z) :
    Prop :=
  
  
  
  exists own, mirrors held ghosts (read t own) /\ arrives_at k' c L t (State (Block todo last) own Running).

Section Mirrors.
Context {held : PositiveMap.t Z} {ghosts : ghost -> Z} {env : valuation}.
Hypothesis same : mirrors held ghosts env.

Lemma mirrors_position : map env [1; 2; 3; 4; 5; 6]%positive = coordinates t.
Proof. cbn [map]. rewrite !(mirrors_locals _ _ _ same) by (apply Z.ltb_lt; unfold first_ghost; lia). reflexivity. Qed.

Lemma eval_own {f : term} : all_vars (is_own k) f = true -> eval L env f = value_in L t held f.
Proof. intros own. apply (eval_agree _ _ _ _ _ own), same. Qed.

Lemma eval_over_locals (beyond f : term) :
  eval L env (over_locals k beyond f) = eval L (fun x => if is_own k x then read t held x else eval L env beyond) f.
Proof.
  unfold over_locals. rewrite eval_substitute by reflexivity. apply eval_pointwise. intros x.
  destruct (is_own k x) eqn:own; [now apply same|reflexivity].
Qed.
End Mirrors.

Lemma mirrors_write {held own : PositiveMap.t Z} {ghosts : ghost -> Z} {x : positive} (n : Z) :
  mirrors held ghosts (read t own) -> is_own k x = true -> mirrors (write k x n held) ghosts (read t (write k x n own)).
Proof.
  intros same below%Z.ltb_lt. split; intros y; cbn [the eval]; rewrite !Following.read_after_write.
  - intros inside. now rewrite (mirrors_locals _ _ _ same _ inside).
  - pose proof (ghost_local_at y). pose proof (ghost_natural y). destruct (Pos.eqb_spec (ghost_local k y) x); [lia|].
    rewrite andb_false_r. apply same.
Qed.

Lemma mirrors_ghost {held own : PositiveMap.t Z} {ghosts : ghost -> Z} (n : ghost) (value : Z) :
  mirrors held ghosts (read t own) ->
  mirrors held (fun m => if ghost_eq_dec m n then value else ghosts m) (read t (write k (ghost_local k n) value own)).
Proof.
  intros same. pose proof (ghost_local_at n) as place. pose proof (ghost_natural n).
  split; intros y; cbn [the eval]; rewrite Following.read_after_write.
  - intros inside. destruct (Pos.eqb_spec y (ghost_local k n)); [apply Z.ltb_lt in inside; lia|].
    rewrite andb_false_r. now apply same.
  - pose proof (ghost_local_at y). unfold first_ghost in *.
    destruct (ghost_eq_dec y n) as [->|other].
    + rewrite Pos.eqb_refl, (proj2 (Pos.leb_le _ _)) by lia. unfold type_of. rewrite nth_overflow by lia.
      now destruct (_ <? 7)%positive.
    + destruct (Pos.eqb_spec (ghost_local k y) (ghost_local k n)); [destruct other; apply ghost_number_injective; lia|].
      rewrite andb_false_r. apply same.
Qed.

Lemma same_ghosts {todo : list instruction} {last : terminator} {held : PositiveMap.t Z} {ghosts later : ghost -> Z} :
  gets_to todo last held ghosts -> (forall n, later n = ghosts n) -> gets_to todo last held later.
Proof. intros (own & [locals ghostly] & there) same. exists own. split; [split|]; auto. intros n. now rewrite same. Qed.

Hypothesis exists_t : launched L t.
Hypothesis passes : panic_free k' c.

Section Code.
Context {todo : list instruction} {last : terminator} {held : PositiveMap.t Z}.

Lemma gets_past {i : instruction} {ghosts later : ghost -> Z} {after : PositiveMap.t Z} (reply : Z) :
  gets_to (i :: todo) last held ghosts ->
  (forall own, mirrors held ghosts (read t own) -> exists next,
     run_instruction k' c L t i todo (State (Block (i :: todo) last) own Running) reply =
       (Silent, State (Block todo last) next Running) /\ mirrors after later (read t next)) ->
  gets_to todo last after later.
Proof.
  intros (own & same & there) onward. destruct (onward own same) as (next & steps & still). exists next.
  split; [exact still|]. apply (arrives_at_next _ _ _ _ exists_t reply there). exact (f_equal Some steps).
Qed.

Lemma past_require {p : property} {f : term} {ghosts : ghost -> Z} :
  gets_to (Require p f :: todo) last held ghosts -> (forall env, mirrors held ghosts env -> holds L env f) ->
  gets_to todo last held ghosts.
Proof.
  intros there true_f. apply (gets_past 0 there). intros own same. exists own. split; [|exact same].
  unfold run_instruction. cbn [requirements find snd values]. unfold value_in.
  now rewrite (proj1 (holds_truthy _ _ _) (true_f _ same)).
Qed.

Lemma past_suppose {f : term} {ghosts : ghost -> Z} :
  gets_to (suppose f :: todo) last held ghosts -> (forall env, mirrors held ghosts env -> means L env f) ->
  gets_to todo last held ghosts.
Proof.
  intros there true_f. apply (past_require there). intros env same.
  now apply GoalProof.holds_simplify, means_holds, true_f.
Qed.

Lemma past_assert {f : term} {ghosts : ghost -> Z} :
  gets_to (assert f :: todo) last held ghosts ->
  gets_to todo last held ghosts /\ exists env, mirrors held ghosts env /\ means L env f.
Proof.
  intros (own & same & there).
  pose proof (fun next => never_panics _ _ _ _ exists_t (next := next) 0 passes is_allowed there) as settled_at.
  pose proof (fun next => arrives_at_next _ _ _ _ exists_t (next := next) 0 there) as onward.
  unfold step, run_instruction in settled_at, onward.
  cbn [status_of code instructions assert requirements find snd values] in settled_at, onward.
  destruct (truthy (value_in L t own (simplify f))) eqn:true_f; [|now edestruct settled_at].
  split; [exists own; auto|]. exists (read t own). split; [exact same|].
  now apply means_holds, GoalProof.holds_simplify, holds_truthy.
Qed.

Lemma past_choose {x : positive} {ghosts : ghost -> Z} (reply : Z) :
  gets_to (Choose x :: todo) last held ghosts -> is_own k x = true -> gets_to todo last (write k x reply held) ghosts.
Proof.
  intros there own_x. apply (gets_past reply there). intros own same. eexists.
  split; [reflexivity|now apply mirrors_write].
Qed.

Lemma past_guess {n : ghost} {ghosts : ghost -> Z} (value : Z) :
  gets_to (Choose (ghost_local k n) :: todo) last held ghosts ->
  gets_to todo last held (fun m => if ghost_eq_dec m n then value else ghosts m).
Proof.
  intros there. apply (gets_past value there). intros own same. eexists. split; [reflexivity|now apply mirrors_ghost].
Qed.

Lemma past_set {n : ghost} {f : term} {ghosts : ghost -> Z} (value : Z) :
  gets_to (set_ghost k n f :: todo) last held ghosts -> (forall env, mirrors held ghosts env -> eval L env f = value) ->
  gets_to todo last held (fun m => if ghost_eq_dec m n then value else ghosts m).
Proof.
  intros there valued. apply (gets_past 0 there). intros own same. eexists. split; [reflexivity|].
  unfold value_in. cbn [values]. rewrite eval_simplify, (valued _ same). now apply mirrors_ghost.
Qed.

(** An instruction that the ghost program has as it stands. *)
Lemma past_local {i : instruction} {ghosts : ghost -> Z} (reply : Z) :
  match i with Assign _ _ | Pick _ _ _ _ | Put _ _ _ _ => True | _ => False end ->
  gets_to (i :: todo) last held ghosts -> scoped_instruction k i = true ->
  Forall (fun r => holds L (read t held) (snd r)) (requirements k c i) ->
  gets_to todo last (snd (effect k L t i held reply)) ghosts.
Proof.
  intros local there scoped required. apply (gets_past 0 there). intros own same.
  assert (value : forall f, all_vars (is_own k) f = true -> value_in L t own f = value_in L t held f)
    by (intros f; apply (eval_own same)).
  assert (inside : forall first count index, all_vars (is_own k) index = true ->
    (Zpos first + count <=? first_ghost k) = true ->
                     holds L (read t held) (Within zero index (Const count)) ->
                     truthy (value_in L t own (Within zero index (Const count))) = true /\
                     is_own k (element first (value_in L t held index)) = true).
  { intros first count index own_index fits%Z.leb_le within%holds_Within. split.
    - apply holds_truthy, holds_Within. now rewrite (eval_own same own_index).
    - apply Z.ltb_lt. unfold element, value_in. cbn [eval zero] in within. rewrite Z2Pos.id; lia. }
  destruct i as [x f| |x first count index|first count index f| | | | | |]; try easy; unfold run_instruction, finish;
    cbn [requirements find snd values effect code ending scoped_instruction] in *.
  - apply andb_prop in scoped as [own_x own_f]. rewrite (value f own_f). eexists.
    split; [reflexivity|now apply mirrors_write].
  - apply andb_prop in scoped as [[own_x fits]%andb_prop own_index].
    destruct (inside _ _ _ own_index fits (Forall_inv required)) as [-> own_element].
    rewrite (value _ own_index), (mirrors_locals _ _ _ same _ own_element). eexists.
    split; [reflexivity|now apply mirrors_write].
  - apply andb_prop in scoped as [[fits own_index]%andb_prop own_f].
    destruct (inside _ _ _ own_index fits (Forall_inv required)) as [-> own_element].
    rewrite (value _ own_index), (value _ own_f). eexists. split; [reflexivity|now apply mirrors_write].
Qed.
End Code.

(** A row of ghosts, each set from itself and from ghosts outside the row. *)
Lemma past_row {A : Type} (name : A -> ghost) (f : A -> term) (row : list A) (later : ghost -> Z)
    {todo : list instruction} {last : terminator} {held : PositiveMap.t Z} {ghosts : ghost -> Z} :
  gets_to (map (fun a => set_ghost k (name a) (f a)) row ++ todo) last held ghosts -> NoDup (map name row) ->
  (forall n, ~ In n (map name row) -> later n = ghosts n) ->
  (forall a now env, In a row -> mirrors held now env -> now (name a) = ghosts (name a) ->
                     (forall n, ~ In n (map name row) -> now n = ghosts n) -> eval L env (f a) = later (name a)) ->
  gets_to todo last held later.
Proof.
  revert ghosts. induction row as [|a rest IH]; intros ghosts there distinct others each.
  { apply (same_ghosts there). auto. }
  cbn [map app In] in *. apply NoDup_cons_iff in distinct as [fresh distinct].
  apply (past_set (later (name a))) in there; [|intros env same; apply (each a ghosts); auto].
  apply (IH _ there distinct).
  - intros n outside. destruct (ghost_eq_dec n (name a)) as [->|]; [reflexivity|apply others; intuition congruence].
  - intros b now env listed same itself unchanged. apply (each b now); auto.
    + rewrite itself. destruct ghost_eq_dec as [equal|]; [|reflexivity]. destruct fresh. rewrite <- equal.
      now apply in_map.
    + intros n outside. rewrite unchanged by tauto. destruct (ghost_eq_dec n (name a)) as [->|]; tauto.
Qed.

Lemma past_guesses (row : list parameter) {todo : list instruction} {last : terminator}
    {held : PositiveMap.t Z} {ghosts later : ghost -> Z} :
  gets_to (map (fun p => Choose (ghost_local k (Fixed p))) row ++ todo) last held ghosts ->
  (forall n, ~ In n (map Fixed row) -> later n = ghosts n) -> gets_to todo last held later.
Proof.
  revert ghosts. induction row as [|p rest IH]; intros ghosts there others; [apply (same_ghosts there); auto|].
  apply (IH _ (past_guess (later (Fixed p)) there)). intros n outside.
  destruct ghost_eq_dec as [->|]; [reflexivity|apply others; cbn [map In]; intuition congruence].
Qed.

Lemma past_jump {last : terminator} {held : PositiveMap.t Z} {ghosts : ghost -> Z} {b : nat} :
  gets_to [] (shifted last) held ghosts -> scoped_block k (Block [] last) = true ->
  next_block L t (State (Block [] last) held Running) = Some b ->
  is_block k b = true /\
  gets_to (on_entry k all w b ++
    observed_code k all w side b (block_at k b)) (shifted (ending (block_at k b))) held ghosts.
Proof.
  intros (own & same & there) scoped jumps.
  assert (lands : is_block k b = true /\
                  run_terminator k' L t (State (Block [] (shifted last)) own Running) =
                  (Silent, State (block_at k' (S b)) own Running)).
  { destruct last as [to|condition yes no| |]; try discriminate; injection jumps as <-; [easy|].
    apply andb_prop in scoped as [_ [[own_condition ?]%andb_prop ?]%andb_prop].
    cbn [run_terminator shifted code ending values]. unfold value_in at 2. rewrite (eval_own same own_condition).
    now destruct truthy. }
  destruct lands as [exists_b steps]. split; [exact exists_b|]. exists own. split; [exact same|].
  apply (arrives_at_next _ _ _ _ exists_t 0 there). unfold step. cbn [status_of code instructions]. rewrite steps.
  do 3 f_equal. apply Nat.ltb_lt in exists_b. unfold block_at at 1. cbn [ghost_program blocks nth].
  apply nth_error_nth. erewrite map_nth_error by (apply nth_error_nth' with (d := O); now rewrite seq_length).
  now rewrite seq_nth.
Qed.
End Ghosts.

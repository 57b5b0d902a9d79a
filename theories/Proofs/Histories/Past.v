(** * The past of one thread
    Not trusted. A thread arrives at a meeting and leaves that meeting in turns, and does nothing
    after it has returned. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Lists Steps.
Import ListNotations.

(** The setting of the whole reduction: an execution that has no fault before its [horizon]. *)
Class clean_run : Type := {
  k : kernel; c : contract; L : launch; G : execution; horizon : nat;
  is_consistent : consistent k c L G;
  is_clean : clean_before k c L G horizon }.

Section Past.
Context {run : clean_run}.

Definition past (t : thread) (i : nat) : list event := history t (firstn i (events G)).

Definition state_at (t : thread) (i : nat) : state := fold_left (advance k c L) (past t i) (start k).

Definition arrived (t : thread) (i : nat) : list meeting :=
  flat_map (fun e => match label_of e with Arrives m _ => [m] | _ => [] end) (past t i).

Definition departed (t : thread) (i : nat) : list meeting :=
  flat_map (fun e => match label_of e with Leaves m _ _ => [m] | _ => [] end) (past t i).

Lemma occurs_unique {i : nat} {t u : thread} {l m : label} : occurs G i t l -> occurs G i u m -> t = u /\ l = m.
Proof. intros [reply first] [other second]. split; congruence. Qed.

Lemma occurs_launched {i : nat} {t : thread} {l : label} : occurs G i t l -> launched L t.
Proof. intros [reply found]. apply (follows_program _ _ _ _ is_consistent _ _ found). Qed.

Lemma past_event {i : nat} {t : thread} {reply : Z} {l : label} :
  nth_error (events G) i = Some (Event t reply l) -> past t (S i) = past t i ++ [Event t reply l].
Proof.
  intros found. unfold past, history. rewrite firstn_succ, found, filter_app. cbn [filter actor].
  now destruct (same_thread_spec t t).
Qed.

Lemma past_cases (t : thread) (i : nat) :
  (exists reply l, nth_error (events G) i = Some (Event t reply l)) \/ past t (S i) = past t i.
Proof.
  unfold past, history. rewrite firstn_succ, filter_app.
  destruct (nth_error (events G) i) as [[u reply l]|]; cbn [filter actor]; [|auto using app_nil_r].
  destruct (same_thread_spec u t) as [->|_]; eauto using app_nil_r.
Qed.

Lemma past_grows (t : thread) {i j : nat} : i <= j -> exists more, past t j = past t i ++ more.
Proof.
  induction 1 as [|j _ [more grown]]; [exists []; now rewrite app_nil_r|].
  destruct (past_cases t j) as [(reply & l & found)| ->]; [|eauto].
  rewrite (past_event found), grown, <- app_assoc. eauto.
Qed.

Lemma arrived_event {i : nat} {t : thread} {l : label} :
  occurs G i t l -> arrived t (S i) = arrived t i ++ match l with Arrives m _ => [m] | _ => [] end.
Proof. intros [reply found]. unfold arrived. rewrite (past_event found), flat_map_app. now destruct l. Qed.

Lemma departed_event {i : nat} {t : thread} {l : label} :
  occurs G i t l -> departed t (S i) = departed t i ++ match l with Leaves m _ _ => [m] | _ => [] end.
Proof. intros [reply found]. unfold departed. rewrite (past_event found), flat_map_app. now destruct l. Qed.

Lemma event_steps {i : nat} {t : thread} {reply : Z} {l : label} :
  nth_error (events G) i = Some (Event t reply l) -> step k c L t (state_at t i) reply = Some (l, state_at t (S i)).
Proof.
  intros found. destruct (follows_program _ _ _ _ is_consistent _ _ found) as (_ & next & steps).
  change (step k c L t (state_at t i) reply = Some (l, next)) in steps.
  unfold state_at at 2. rewrite (past_event found), fold_left_app. fold (state_at t i).
  cbn [fold_left]. unfold advance. cbn [actor reply_of]. now rewrite steps.
Qed.

(** Before event [j], the last step of [t] was to arrive at [m]. *)
Definition waits_at (t : thread) (j : nat) (m : meeting) : Prop :=
  arrived t j = departed t j ++ [m] /\
  exists i value, i < j /\ occurs G i t (Arrives m value) /\
                  departed t i = departed t j /\ values (state_at t i) = values (state_at t j).

Lemma alternation (t : thread) (i : nat) :
  (status_of (state_at t i) <> Waiting /\ arrived t i = departed t i) \/
  exists m source, waits_at t i m /\ well_masked c L t m source /\ about_to_leave k c L t (state_at t i) m source.
Proof.
  induction i as [|i IH]; [now left|]. destruct (past_cases t i) as [(reply & l & found)|idle].
  - assert (happens : occurs G i t l) by now exists reply. pose proof (event_steps found) as steps.
    unfold waits_at. rewrite (arrived_event happens), (departed_event happens).
    destruct IH as [[running ->]|(m & source & [-> _] & _ & leaving)].
    + apply (step_not_waiting _ _ _ _ _ _ _ _ running) in steps.
      destruct l as [| | |m value| | |]; try (left; split; [congruence|reflexivity]); [right|easy].
      destruct steps as (_ & same_values & source & masked & leaving). rewrite app_nil_r.
      exists m, source. repeat split; try assumption. exists i, value. auto.
    + destruct (leaving reply) as (next & leaves & running). rewrite leaves in steps. injection steps as <- <-.
      left. split; [congruence|apply app_nil_r].
  - unfold waits_at, arrived, departed, state_at in *. rewrite idle.
    destruct IH as [resting|(m & source & (pending & a & value & earlier & rest) & masked)]; [now left|right].
    exists m, source. split; [split; [exact pending|]|exact masked]. exists a, value. auto.
Qed.

Definition not_leaving (l : label) : Prop := match l with Leaves _ _ _ => False | _ => True end.

Lemma not_waiting {i : nat} {t : thread} {l : label} :
  occurs G i t l -> not_leaving l -> status_of (state_at t i) <> Waiting /\ arrived t i = departed t i.
Proof.
  intros [reply steps%event_steps] stays.
  destruct (alternation t i) as [resting|(m & source & _ & _ & leaving)]; [easy|].
  destruct (leaving reply) as (next & leaves & _). rewrite leaves in steps. now injection steps as <- _.
Qed.

Lemma departure_waits {j : nat} {t : thread} {m : meeting} {source answer : Z} :
  occurs G j t (Leaves m source answer) -> waits_at t j m /\ well_masked c L t m source.
Proof.
  intros [reply steps%event_steps]. destruct (alternation t j) as [[running _]|(n & from & waiting & masked & leaving)].
  - now apply step_not_waiting in steps.
  - destruct (leaving reply) as (next & leaves & _). rewrite leaves in steps. now injection steps as <- <- _ _.
Qed.

Lemma arrived_at {i : nat} {t : thread} {m : meeting} {value : Z} :
  occurs G i t (Arrives m value) -> arrived t (S i) = departed t i ++ [m].
Proof. intros arrives. rewrite (arrived_event arrives). now destruct (not_waiting arrives I) as [_ ->]. Qed.

Lemma arrives_as_member {i : nat} {t : thread} {m : meeting} {value : Z} :
  occurs G i t (Arrives m value) -> member L (group_of m) t t = true.
Proof.
  intros arrives. destruct (not_waiting arrives I) as [running _]. destruct arrives as [reply steps%event_steps].
  apply (step_not_waiting _ _ _ _ _ _ _ _ running) in steps as (_ & _ & source & masked & _).
  apply member_iff. split; [apply same_block_refl|]. unfold well_masked in masked. destruct (group_of m); tauto.
Qed.

Lemma return_is_last {e i : nat} {t : thread} {l : label} : occurs G e t Returns -> occurs G i t l -> i <= e.
Proof.
  intros returns happens.
  assert (silent : forall j reply m, status_of (state_at t j) = Stopped ->
           nth_error (events G) j <> Some (Event t reply m)).
  { intros j reply m stopped steps%event_steps. unfold step in steps. now rewrite stopped in steps. }
  assert (stopped : forall j, e < j -> status_of (state_at t j) = Stopped).
  { induction 1 as [|j _ IH].
    - destruct (not_waiting returns I) as [running _]. destruct returns as [reply steps%event_steps].
      exact (step_not_waiting _ _ _ _ _ _ _ _ running steps).
    - destruct (past_cases t j) as [(reply & m & found)|idle]; [now apply silent in found|].
      unfold state_at. now rewrite idle. }
  apply Nat.nlt_ge. intros later%stopped. destruct happens as [reply found]. now apply silent in found.
Qed.

Lemma hb_po {i j : nat} {t : thread} {l m : label} : occurs G i t l -> occurs G j t m -> i < j -> hb k L G i j.
Proof. intros first second earlier. apply Relation_Operators.t_step. left. split; eauto. Qed.

Lemma hb_trans {i j n : nat} : hb k L G i j -> hb k L G j n -> hb k L G i n.
Proof. apply Relation_Operators.t_trans. Qed.
End Past.

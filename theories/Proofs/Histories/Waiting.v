(** * Threads that wait for each other
    Not trusted. Until two threads diverge, one that waits for the other is not expected by it. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Meetings.
Import ListNotations.

Lemma comparable_prefix {A : Type} (xs ys : list A) :
  comparable xs ys -> length xs <= length ys -> exists rest, ys = xs ++ rest.
Proof.
  revert ys. induction xs as [|x xs IH]; intros ys alike shorter; [now exists ys|].
  destruct ys as [|y ys]; cbn [length] in shorter; [lia|]. apply comparable_cons in alike as [-> alike].
  destruct (IH ys alike) as [rest ->]; [lia|]. now exists rest.
Qed.

Lemma comparable_sym {A : Type} (xs ys : list A) : comparable xs ys -> comparable ys xs.
Proof. intros alike n y x at_y at_x. symmetry. eauto. Qed.

Lemma how_many_all {A : Type} (xs : list A) : how_many (fun _ => true) xs = length xs.
Proof. induction xs as [|x xs IH]; [reflexivity|]. now rewrite how_many_cons, IH. Qed.

Section Waiting.
Context {run : clean_run}.

Lemma waiting_waits_at {n : nat} {t : thread} {m : meeting} {source : Z} :
  waiting k c L G n t = Some (m, source) -> waits_at t n m.
Proof.
  change (waiting_in k c L t (state_at t n) = Some (m, source) -> waits_at t n m). unfold waiting_in.
  destruct (alternation t n) as [[running _]|(r & from & waits & _ & leaving)].
  - destruct step as [[l next]|] eqn:steps; [|easy]. apply step_not_waiting in steps; [|exact running]. now destruct l.
  - destruct (leaving 0%Z) as (next & -> & _). now intros [= <- _].
Qed.

Lemma idle_after_return {e n : nat} {t : thread} : occurs G e t Returns -> e < n -> past t n = past t (S e).
Proof.
  intros returns. induction 1 as [|n later IH]; [reflexivity|].
  destruct (past_cases t n) as [(reply & l & found)|idle]; [|congruence].
  pose proof (return_is_last returns (ex_intro _ reply found)). lia.
Qed.

Lemma waits_active {n : nat} {t : thread} {m : meeting} : waits_at t n m -> n <= horizon -> active t n.
Proof.
  intros [pending _] early. split; [exact early|]. intros e earlier returns. unfold arrived, departed in pending.
  rewrite (idle_after_return returns earlier) in pending. fold (arrived t (S e)) (departed t (S e)) in pending.
  rewrite (arrived_event returns), (departed_event returns), (proj2 (not_waiting returns I)) in pending.
  apply (f_equal (@length _)) in pending. rewrite !app_length in pending. cbn in pending. lia.
Qed.

(** The meetings with [u] at which [t] has arrived. *)
Definition attended (t u : thread) (n : nat) : list meeting := filter (concerns t u) (arrived t n).

Lemma attended_waiting (u : thread) {n : nat} {t : thread} {m : meeting} :
  waits_at t n m -> attended t u n = common t u n ++ if concerns t u m then [m] else [].
Proof. intros [pending _]. unfold attended. now rewrite pending, filter_app. Qed.

Lemma arrivals_attended {t u : thread} {g : group} (n : nat) :
  member L g t u = true -> arrivals_before G n t g = how_many (in_group g) (attended t u n).
Proof.
  intros invited. rewrite arrivals_counted. symmetry. apply how_many_filter. now intros m <-%group_eqb_eq.
Qed.

(** A thread that has not returned has come to each meeting that another has left. *)
Lemma left_attended (test : meeting -> bool) (t : thread) {u : thread} {n : nat} :
  launched L u -> active u n -> met test t u n <= how_many test (attended u t n).
Proof.
  intros exists_u [early alive]. apply Nat.nlt_ge.
  intros (d & m & source & answer & earlier & leaves & invited & passes & number)%met_reached.
  destruct (partner test leaves ltac:(lia) exists_u invited passes)
    as [(i & before & [value arrives] & _ & back & in_step)|(_ & e & before & returns & _)];
    [|apply (alive e); [lia|exact returns]].
  destruct (@past_grows _ u (S i) n) as [more grown]; [lia|]. unfold attended, arrived in number.
  rewrite grown, flat_map_app in number. fold (arrived u (S i)) in number.
  rewrite (arrived_at arrives), !filter_app, !how_many_app in number. fold (common u t i) in number.
  cbn [filter] in number. rewrite back, how_many_cons, passes, in_step in number. unfold met in number. lia.
Qed.

Lemma waits_launched {n : nat} {t : thread} {m : meeting} : waits_at t n m -> launched L t.
Proof. intros (_ & i & value & _ & arrives & _). exact (occurs_launched arrives). Qed.

Lemma waits_back {n : nat} {t u : thread} {m : meeting} :
  waits_at t n m -> concerns t u m = true -> concerns u t m = true.
Proof. intros (_ & i & value & _ & arrives & _). exact (concerns_back arrives). Qed.

(** [t] waits at [m] for [u], which has not returned. *)
Definition held (n : nat) (t : thread) (m : meeting) (u : thread) : Prop :=
  waits_at t n m /\ concerns t u m = true /\ launched L u /\ active u n /\
  arrivals_before G n u (group_of m) < arrivals_before G n t (group_of m).

Lemma held_behind {n : nat} {t u : thread} {m : meeting} : held n t m u -> attended u t n = common t u n.
Proof.
  intros (waits & invited & exists_u & active_u & behind).
  pose proof (arrivals_comparable (concerns_block invited) (waits_active waits (proj1 active_u)) active_u) as alike.
  fold (attended t u n) (attended u t n) in alike.
  rewrite (arrivals_attended n invited), (arrivals_attended n (waits_back waits invited)) in behind.
  pose proof (left_attended (fun _ => true) t exists_u active_u) as caught_up. unfold met in caught_up.
  rewrite !how_many_all in caught_up.
  destruct (le_lt_dec (length (attended t u n)) (length (attended u t n))) as [ahead|shorter].
  { destruct (comparable_prefix _ _ alike ahead) as [rest same]. rewrite same, how_many_app in behind. lia. }
  rewrite (attended_waiting u waits), invited in alike, shorter. rewrite app_length in shorter. cbn [length] in shorter.
  apply comparable_equal; [|lia]. intros p x y at_x at_y. symmetry. eauto using nth_error_extend.
Qed.

Theorem held_apart {n : nat} {t u v : thread} {m r : meeting} :
  held n t m u -> held n u r v -> concerns u t r = false /\ common t u n = common u t n.
Proof.
  intros same%held_behind (waits & invites_v & exists_v & active_v & behind).
  pose proof (attended_waiting t waits) as pending. destruct (concerns u t r) eqn:invites_t.
  2: { rewrite app_nil_r in pending. split; congruence. }
  exfalso. pose proof (left_attended (in_group (group_of r)) t exists_v active_v) as caught_up.
  rewrite (met_in_group n (member_shared _ _ _ _ _ invites_t invites_v)),
    <- (met_in_group n (waits_back waits invites_t)),
    <- (arrivals_attended n (member_shared _ _ _ _ _ invites_v invites_t)) in caught_up.
  unfold met in caught_up. rewrite <- same, <- (arrivals_attended n invites_t) in caught_up. lia.
Qed.

(** ** Where a waiting thread's source comes from *)

Lemma code_of_kernel (t : thread) (n : nat) :
  incl (instructions (code (state_at t n))) (flat_map instructions (blocks k)).
Proof.
  assert (blocks_are : forall index, incl (instructions (block_at k index)) (flat_map instructions (blocks k))).
  { intros index i. unfold block_at. destruct (nth_in_or_default index (blocks k) (Block [] (Abort Memory)))
      as [listed| ->]; [|easy]. intros inside. apply in_flat_map. eauto. }
  unfold state_at. induction (past t n) as [|e earlier IH] using rev_ind; [apply blocks_are|].
  rewrite fold_left_app. cbn [fold_left]. set (s := fold_left _ _ _) in *.
  unfold advance, step, run_terminator, run_instruction, finish, stop.
  destruct (instructions (code s)) as [|i rest] eqn:its_code.
  - destruct (status_of s), (ending (code s)); cbn [code]; rewrite ?its_code; auto.
  - pose proof (proj2 (incl_cons_inv IH)) as later. destruct effect.
    destruct (status_of s); [destruct find as [[]|]; [|destruct i]|..]; cbn [code instructions]; now rewrite ?its_code.
Qed.

Lemma waiting_code {n : nat} {t : thread} {m : meeting} {from : Z} :
  waiting k c L G n t = Some (m, from) ->
  exists x mask vote source, In (Meet x (name_of m) (kind_of m) mask vote source) (flat_map instructions (blocks k)) /\
                             from = value_in L t (values (state_at t n)) source.
Proof.
  change (waiting k c L G n t) with (waiting_in k c L t (state_at t n)). pose proof (code_of_kernel t n) as listed.
  unfold waiting_in. destruct step as [[l next]|] eqn:steps; [|easy].
  destruct l as [| | | |r source answer| |]; try easy.
  intros [= -> ->]. destruct (status_of (state_at t n)) eqn:status;
    try (apply step_not_waiting in steps; [easy|congruence]).
  unfold step, run_terminator, finish in steps. rewrite status in steps.
  destruct (instructions (code (state_at t n))) as [|i rest]; [now destruct ending|].
  specialize (listed i (in_eq _ _)). destruct i; cbn [effect] in steps; try destruct (truthy _); try discriminate.
  injection steps as <- <- _ _. do 4 eexists. split; [exact listed|reflexivity].
Qed.
End Waiting.

(** * A meeting gives the same answer to the same question
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia Permutation.
From Cuq Require Export Meetings.
Import ListNotations.

Lemma filter_permutation {A : Type} (test : A -> bool) (xs ys : list A) :
  Permutation xs ys -> Permutation (filter test xs) (filter test ys).
Proof.
  induction 1 as [|x|x y|]; cbn [filter]; try destruct (test x); try destruct (test y); eauto using Permutation.
Qed.

Lemma answers_unique (kind : collective) (given shuffled : list (Z * Z)) (source answer other : Z) :
  Permutation given shuffled -> (kind = Shuffle -> exists value, In (source, value) given) ->
  answers kind given source answer -> answers kind shuffled source other -> answer = other.
Proof.
  intros same present.
  pose proof (filter_permutation (fun entry => votes kind source (snd entry)) _ _ same) as same_voters.
  destruct kind; cbn [answers].
  3, 5: intros -> ->; induction same_voters as [| |x y|]; cbn [fold_right]; try congruence;
    now rewrite !Z.lor_assoc, (Z.lor_comm (2 ^ fst x)).
  - congruence.
  - intros -> ->. now rewrite (Permutation_length same_voters).
  - destruct (present eq_refl) as [value gave]. intros first second.
    now rewrite (first _ gave), (second _ (Permutation_in _ same gave)).
Qed.

(** Only then does [mask_requirements] ensure that the lane which a shuffle reads exists. *)
Definition shuffles_lanes (m : meeting) : Prop :=
  kind_of m = Shuffle -> exists mask, group_of m = Lanes mask /\ (0 <= mask)%Z.

Section Answers.
Context {run : clean_run}.
Hypothesis strict : early_exit c = false.

Lemma member_awaited {t u : thread} {j : nat} {m : meeting} {source answer : Z} :
  occurs G j t (Leaves m source answer) -> launched L u -> concerns t u m = true ->
  exists i value, awaited L G j i u value.
Proof.
  intros leaves exists_u invited.
  destruct (waits_for_group _ _ _ _ is_consistent _ _ _ _ _ _ leaves exists_u invited) as [waited|[lenient _]];
    [exact waited|congruence].
Qed.

Lemma arrivals_increase {u : thread} {i j : nat} {m n : meeting} {value other : Z} {g : group} :
  occurs G i u (Arrives m value) -> occurs G j u (Arrives n other) -> group_of m = g -> i < j ->
  arrivals_before G i u g < arrivals_before G j u g.
Proof.
  intros first second <- earlier. pose proof (arrives_as_member first) as own.
  rewrite (arrivals_at_arrival first own), (arrivals_at_arrival second own).
  exact (met_after_arrival _ _ _ first own (in_own_group m) second I earlier).
Qed.

Lemma awaited_by_both {t u w : thread} {i j a : nat} {m : meeting} {source answer from got value : Z} :
  occurs G i t (Leaves m source answer) -> occurs G j u (Leaves m from got) ->
  concerns t u m = true -> concerns u t m = true -> common t u i = common u t j ->
  awaited L G i a w value -> awaited L G j a w value.
Proof.
  intros t_leaves u_leaves invites_u invites_t in_step
    (n & arrives & _ & same_group & invites_w & number)%(awaited_by t_leaves).
  destruct (member_awaited u_leaves (occurs_launched arrives) (member_shared _ _ _ _ _ invites_u invites_w))
    as (b & other & waited).
  destruct (awaited_by u_leaves waited) as (r & again & _ & that_group & _ & that_number).
  rewrite (arrivals_at_departure t_leaves invites_u) in number.
  rewrite (arrivals_at_departure u_leaves invites_t) in that_number. unfold met in *. rewrite in_step in number.
  pose proof (arrivals_increase arrives again same_group) as not_before.
  pose proof (arrivals_increase again arrives that_group) as not_after.
  assert (a = b) as <- by lia. now destruct (occurs_unique arrives again) as [_ [= _ ->]].
Qed.

Lemma named_lane_exists {t : thread} {j : nat} {m : meeting} {from answer mask source : Z} :
  occurs G j t (Leaves m from answer) -> group_of m = Lanes mask -> (0 <= mask)%Z -> (0 <= source < 32)%Z ->
  Z.testbit mask source = true -> exists u, launched L u /\ concerns t u m = true /\ lane L u = source.
Proof.
  intros leaves its_group natural in_warp named.
  destruct (departure_waits leaves) as [_ masked]. unfold well_masked, concerns in *. rewrite its_group in *.
  destruct masked as (_ & _ & in_block).
  assert (0 < mask)%Z as positive_mask by (destruct mask; [now rewrite Z.bits_0 in named|lia..]).
  assert (source <= Z.log2 mask)%Z as low.
  { apply Z.nlt_ge. intros high. now rewrite Z.bits_above_log2 in named. }
  pose proof (occurs_launched leaves) as exists_t.
  assert (0 <= warp L t)%Z as natural_warp.
  { destruct exists_t as (in_x & in_y & in_z & _). apply Z.div_pos; [|easy]. unfold rank.
    repeat (apply Z.add_nonneg_nonneg || apply Z.mul_nonneg_nonneg); lia. }
  specialize (in_block strict positive_mask).
  destruct (thread_of_rank L t (32 * warp L t + source) exists_t) as (u & exists_u & together & its_rank); [lia|].
  assert (lane L u = source) as its_lane by (symmetry; apply (Z.mod_unique_pos _ _ _ _ in_warp its_rank)).
  exists u. split; [exact exists_u|]. split; [|exact its_lane]. apply member_iff. rewrite its_lane.
  repeat split; auto. apply (Z.div_unique_pos _ _ _ _ in_warp its_rank).
Qed.

Lemma source_exists {t : thread} {j : nat} {m : meeting} {source answer : Z} :
  occurs G j t (Leaves m source answer) -> shuffles_lanes m -> kind_of m = Shuffle ->
  exists u, launched L u /\ concerns t u m = true /\ lane L u = source.
Proof.
  intros leaves lanes shuffle. destruct (lanes shuffle) as (mask & its_group & natural).
  destruct (departure_waits leaves) as [_ masked]. unfold well_masked in masked. rewrite its_group in masked.
  now apply (named_lane_exists leaves its_group natural); apply masked.
Qed.

Theorem same_answer {t u : thread} {i j : nat} {m : meeting} {source answer other : Z} :
  occurs G i t (Leaves m source answer) -> occurs G j u (Leaves m source other) -> shuffles_lanes m ->
  concerns t u m = true -> concerns u t m = true -> common t u i = common u t j -> answer = other.
Proof.
  intros t_leaves u_leaves lanes invites_u invites_t in_step.
  destruct (answers_group _ _ _ _ is_consistent _ _ _ _ _ t_leaves) as (given & unique & complete & answered).
  destruct (answers_group _ _ _ _ is_consistent _ _ _ _ _ u_leaves) as (given' & unique' & complete' & answered').
  refine (answers_unique _ _ _ _ _ _ _ _ answered answered').
  - apply Permutation_map, NoDup_Permutation; [exact unique|exact unique'|]. intros [w value].
    rewrite complete, complete'. split; intros [a waited]; exists a.
    + exact (awaited_by_both t_leaves u_leaves invites_u invites_t in_step waited).
    + exact (awaited_by_both u_leaves t_leaves invites_t invites_u (eq_sym in_step) waited).
  - intros shuffle. destruct (source_exists t_leaves lanes shuffle) as (w & exists_w & invites_w & <-).
    destruct (member_awaited t_leaves exists_w invites_w) as (a & value & waited).
    exists value. apply in_map_iff. exists (w, value). split; [reflexivity|]. apply complete. now exists a.
Qed.
End Answers.

(** * What a meeting orders
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export SyncSequences.
Import ListNotations.

Section Meetings.
Context {run : clean_run}.

Definition in_group (g : group) (m : meeting) : bool := group_eqb (group_of m) g.

Lemma in_own_group (m : meeting) : in_group (group_of m) m = true.
Proof. now apply group_eqb_eq. Qed.

Lemma arrivals_counted (i : nat) (t : thread) (g : group) :
  arrivals_before G i t g = how_many (in_group g) (arrived t i).
Proof.
  unfold arrivals_before, arrived. fold (past t i). induction (past t i) as [|e rest IH]; [reflexivity|].
  cbn [filter flat_map]. rewrite how_many_app, <- IH. unfold arrives_in at 1. destruct (label_of e); try reflexivity.
  rewrite how_many_cons. unfold in_group. now destruct group_eqb.
Qed.

Lemma met_in_group {t u : thread} {g : group} (i : nat) :
  member L g t u = true -> met (in_group g) t u i = how_many (in_group g) (departed t i).
Proof. intros invited. apply how_many_filter. now intros m <-%group_eqb_eq. Qed.

Lemma arrivals_at_arrival {i : nat} {t u : thread} {m : meeting} {value : Z} {g : group} :
  occurs G i t (Arrives m value) -> member L g t u = true -> arrivals_before G i t g = met (in_group g) t u i.
Proof.
  intros arrives invited. rewrite arrivals_counted, met_in_group by exact invited.
  now destruct (not_waiting arrives I) as [_ ->].
Qed.

Lemma arrivals_at_departure {j : nat} {t u : thread} {m : meeting} {source answer : Z} :
  occurs G j t (Leaves m source answer) -> concerns t u m = true ->
  arrivals_before G j t (group_of m) = S (met (in_group (group_of m)) t u j).
Proof.
  intros [[pending _] _]%departure_waits invited.
  rewrite arrivals_counted, pending, how_many_app, how_many_cons, in_own_group, met_in_group by exact invited.
  apply Nat.add_1_r.
Qed.

Lemma arrival_of {j : nat} {t : thread} {m : meeting} {source answer : Z} :
  occurs G j t (Leaves m source answer) ->
  exists i value, i < j /\ occurs G i t (Arrives m value) /\
                  (forall u, common t u i = common t u j) /\ values (state_at t i) = values (state_at t j).
Proof.
  intros [(_ & i & value & earlier & arrives & same_past & same_values) _]%departure_waits.
  exists i, value. unfold common. now rewrite same_past.
Qed.

Lemma same_departure (test : meeting -> bool) {t u : thread} {i j : nat} {m n : meeting} {source answer from got : Z} :
  occurs G i t (Leaves m source answer) -> occurs G j u (Leaves n from got) -> i <= horizon -> j <= horizon ->
  concerns t u m = true -> concerns u t n = true -> test m = true -> test n = true -> met test t u i = met test u t j ->
  m = n /\ common t u i = common u t j.
Proof.
  intros (a & value & a_earlier & t_arrives & same_t & _)%arrival_of
    (b & other & b_earlier & u_arrives & same_u & _)%arrival_of
         i_early j_early.
  unfold met. rewrite <- same_t, <- same_u. apply (same_meeting test t_arrives u_arrives); lia.
Qed.

(** Event [i] is the arrival of [u] at the meeting [m] that [t] leaves at [j]. *)
Definition joins (u : thread) (i : nat) (m : meeting) (t : thread) (j : nat) : Prop :=
  i < j /\ (exists value, occurs G i u (Arrives m value)) /\ concerns t u m = true /\ concerns u t m = true /\
  common u t i = common t u j.

Lemma joins_hb {t u : thread} {i j : nat} {m : meeting} {source answer : Z} :
  occurs G j t (Leaves m source answer) -> joins u i m t j -> orders_memory m = true -> hb k L G i j.
Proof.
  intros leaves (earlier & [value arrives] & invites_u & invites_t & same_past) ordering.
  apply Relation_Operators.t_step. right. right. exists u, value, t, m, source, answer. split; [|easy].
  exists t, m, source, answer, m. repeat split; try assumption.
  rewrite (arrivals_at_arrival arrives invites_t), (arrivals_at_departure leaves invites_u). unfold met.
  now rewrite same_past.
Qed.

Lemma awaited_by {t u : thread} {i j : nat} {m : meeting} {source answer value : Z} :
  occurs G j t (Leaves m source answer) -> awaited L G j i u value ->
  exists n, occurs G i u (Arrives n value) /\ i < j /\ group_of n = group_of m /\ concerns t u m = true /\
            S (arrivals_before G i u (group_of m)) = arrivals_before G j t (group_of m).
Proof.
  intros leaves (t' & m' & source' & answer' & n & same_event & rest).
  destruct (occurs_unique leaves same_event) as [<- [= <- <- <-]]. now exists n.
Qed.

Lemma awaited_joins {t u : thread} {i j : nat} {m : meeting} {source answer value : Z} :
  occurs G j t (Leaves m source answer) -> j <= horizon -> awaited L G j i u value -> joins u i m t j.
Proof.
  intros leaves early (n & u_arrives & earlier & same_group & invites_u & same_number)%(awaited_by leaves).
  destruct (arrival_of leaves) as (a & own & a_earlier & t_arrives & same_past & _).
  pose proof (concerns_back t_arrives invites_u) as invites_t.
  rewrite (arrivals_at_arrival u_arrives invites_t), (arrivals_at_departure leaves invites_u) in same_number.
  destruct (same_meeting (in_group (group_of m)) t_arrives u_arrives) as [<- in_step]; auto using in_own_group; try lia.
  - unfold concerns. now rewrite same_group.
  - now apply group_eqb_eq.
  - unfold met in *. rewrite same_past. congruence.
  - repeat split; eauto. now rewrite <- same_past.
Qed.

(** Each member has joined a meeting that ends, unless it returned before getting that far. *)
Lemma partner (test : meeting -> bool) {t u : thread} {j : nat} {m : meeting} {source answer : Z} :
  occurs G j t (Leaves m source answer) -> j <= horizon -> launched L u -> concerns t u m = true -> test m = true ->
  (exists i, joins u i m t j) \/
  (early_exit c = true /\ exists e, e < j /\ occurs G e u Returns /\ met test u t e <= met test t u j).
Proof.
  intros leaves early exists_u invites_u passes.
  destruct (waits_for_group _ _ _ _ is_consistent _ _ _ _ _ _ leaves exists_u invites_u)
    as [(i & value & waited)|(lenient & e & earlier & returns)]; [eauto using awaited_joins|].
  destruct (le_lt_dec (met test u t e) (met test t u j)) as [behind|ahead]; [eauto 6|left].
  apply met_reached in ahead as (d & n & from & got & before_return & u_leaves & invites_t & n_passes & same_number).
  destruct (same_departure test u_leaves leaves) as [-> in_step]; auto; try lia.
  destruct (arrival_of u_leaves) as (i & value & before_leaving & u_arrives & same_past & _).
  exists i. repeat split; eauto; [lia|now rewrite same_past].
Qed.

(** A thread that has left fewer ordering meetings comes first, unless it returns without another. *)
Lemma behind_happens_before (test : meeting -> bool) {t u : thread} {i j : nat} {l l' : label} :
  (forall m, test m = true -> orders_memory m = true) ->
  occurs G i t l -> not_leaving l -> occurs G j u l' -> j <= horizon -> met test t u i < met test u t j ->
  i < j /\ (hb k L G i j \/ early_exit c = true /\
             exists e, occurs G e t Returns /\ met test t u e = met test t u i /\ e < j).
Proof.
  intros ordering at_i stays at_j early
    (d & m & source & answer & before_j & leaves & invites_t & passes & same_number)%met_reached.
  destruct (partner test leaves ltac:(lia) (occurs_launched at_i) invites_t passes)
    as [[a joined]|(lenient & e & before_d & returns & behind)].
  - pose proof (hb_trans (joins_hb leaves joined (ordering _ passes)) (hb_po leaves at_j before_j)) as onward.
    destruct joined as (before_d & [value arrives] & _ & invites_u & in_step).
    destruct (lt_eq_lt_dec i a) as [[before_a| ->]|after_a].
    + split; [lia|left]. exact (hb_trans (hb_po at_i arrives before_a) onward).
    + split; [lia|now left].
    + apply (met_after_arrival test t u arrives invites_u passes at_i stays) in after_a.
      unfold met in *. rewrite in_step in after_a. lia.
  - pose proof (return_is_last returns at_i) as before_e. pose proof (met_grows test t u before_e).
    split; [lia|right]. split; [exact lenient|]. exists e. split; [exact returns|lia].
Qed.
End Meetings.

(** * The meetings that two threads have with each other
    Not trusted. Until two threads diverge, both have the same list of them. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Past.
Import ListNotations.

Section SyncSequences.
Context {run : clean_run}.

Definition concerns (t u : thread) (m : meeting) : bool := member L (group_of m) t u.

(** The meetings with [u] that [t] has left before event [i], and how many of them pass a test. *)
Definition common (t u : thread) (i : nat) : list meeting := filter (concerns t u) (departed t i).
Definition met (test : meeting -> bool) (t u : thread) (i : nat) : nat := how_many test (common t u i).

Lemma concerns_block {t u : thread} {m : meeting} : concerns t u m = true -> same_block t u = true.
Proof. now intros [together _]%member_iff. Qed.

Lemma concerns_back {i : nat} {t u : thread} {m : meeting} {value : Z} :
  occurs G i t (Arrives m value) -> concerns t u m = true -> concerns u t m = true.
Proof. intros own%arrives_as_member invited. exact (member_shared _ _ _ _ _ invited own). Qed.

(** ** Counting *)

Section Counting.
Variables (test : meeting -> bool) (t u : thread).

Lemma met_event {i : nat} {l : label} :
  occurs G i t l ->
  met test t u (S i) = met test t u i + match l with Leaves m _ _ => Nat.b2n (concerns t u m && test m) | _ => 0 end.
Proof.
  intros happens. unfold met, common. rewrite (departed_event happens), filter_app, how_many_app. f_equal.
  destruct l as [| | | |m source answer| |]; try reflexivity. cbn [filter].
  destruct (concerns t u m); [|reflexivity]. rewrite how_many_cons. now destruct (test m).
Qed.

Lemma met_idle {i j : nat} : past t j = past t i -> met test t u j = met test t u i.
Proof. unfold met, common, departed. now intros ->. Qed.

Lemma met_grows {i j : nat} : i <= j -> met test t u i <= met test t u j.
Proof.
  intros [more grown]%(past_grows t). unfold met, common, departed.
  rewrite grown, flat_map_app, filter_app, how_many_app. lia.
Qed.

Lemma met_after_departure {i j : nat} {m : meeting} {source answer : Z} :
  occurs G i t (Leaves m source answer) -> concerns t u m = true -> test m = true -> i < j ->
  met test t u i < met test t u j.
Proof.
  intros leaves invited passes later%met_grows. rewrite (met_event leaves), invited, passes in later. cbn in later. lia.
Qed.

Lemma met_after_arrival {i j : nat} {m : meeting} {value : Z} {l : label} :
  occurs G i t (Arrives m value) -> concerns t u m = true -> test m = true -> occurs G j t l -> not_leaving l ->
  i < j ->
  met test t u i < met test t u j.
Proof.
  intros arrives invited passes happens stays [more grown]%(past_grows t). unfold met, common.
  destruct (not_waiting happens stays) as [_ <-]. unfold arrived. rewrite grown, flat_map_app. fold (arrived t (S i)).
  rewrite (arrived_at arrives), !filter_app, !how_many_app. cbn [filter]. rewrite invited, how_many_cons, passes. lia.
Qed.

Lemma met_reached {n j : nat} :
  n < met test t u j ->
  exists i m source answer,
    i < j /\ occurs G i t (Leaves m source answer) /\ concerns t u m = true /\ test m = true /\ met test t u i = n.
Proof.
  induction j as [|j IH]; intros passed; [now apply Nat.nlt_0_r in passed|].
  destruct (le_lt_dec (met test t u j) n) as [not_yet|already].
  2: { destruct (IH already) as (i & m & source & answer & earlier & rest). exists i, m, source, answer. auto. }
  destruct (past_cases t j) as [(reply & l & found)|idle%met_idle]; [|lia].
  assert (happens : occurs G j t l) by now exists reply. rewrite (met_event happens) in passed.
  destruct l as [| | | |m source answer| |]; try lia. exists j, m, source, answer.
  destruct (concerns t u m), (test m); cbn [andb Nat.b2n] in passed; repeat split; auto; lia.
Qed.
End Counting.

(** ** Synchronisation points *)

Definition booked (t u : thread) (i : nat) : list (option meeting) := flat_map (sync_point c L u) (past t i).

Lemma booked_event (u : thread) {i : nat} {t : thread} {l : label} :
  occurs G i t l -> booked t u (S i) = booked t u i ++ sync_point c L u (Event t 0 l).
Proof.
  intros [reply found]. unfold booked. rewrite (past_event found), flat_map_app. cbn [flat_map]. now rewrite app_nil_r.
Qed.

Lemma booked_arrivals (t u : thread) (j : nat) :
  (forall e, e < j -> ~ occurs G e t Returns) -> booked t u j = map Some (filter (concerns t u) (arrived t j)).
Proof.
  induction j as [|j IH]; intros alive; [reflexivity|]. specialize (IH (fun e earlier => alive e (le_S _ _ earlier))).
  destruct (past_cases t j) as [(reply & l & found)|idle]; [|unfold booked, arrived; now rewrite idle].
  assert (happens : occurs G j t l) by now exists reply.
  rewrite (booked_event u happens), (arrived_event happens), filter_app, map_app, IH. f_equal.
  destruct l as [| | |m value| | |]; try reflexivity; [|destruct (alive j); auto].
  unfold sync_point, concerns. cbn [label_of actor filter]. now destruct member.
Qed.

(** Thread [t] has not returned before event [j], and there has been no fault. *)
Definition active (t : thread) (j : nat) : Prop := j <= horizon /\ forall e, e < j -> ~ occurs G e t Returns.

Lemma active_at {j : nat} {t : thread} {l : label} : occurs G j t l -> j <= horizon -> active t j.
Proof.
  intros happens early. split; [exact early|]. intros e earlier returns. pose proof (return_is_last returns happens).
  lia.
Qed.

Lemma arrivals_comparable {t u : thread} {i j : nat} :
  same_block t u = true -> active t i -> active u j ->
  comparable (filter (concerns t u) (arrived t i)) (filter (concerns u t) (arrived u j)).
Proof.
  intros together active_t active_u n here there at_here at_there.
  assert (still : forall v w p m, active v p -> nth_error (filter (concerns v w) (arrived v p)) n = Some m ->
                                  nth_error (booked v w horizon) n = Some (Some m)).
  { intros v w p m [[more grown]%(past_grows v) alive] found. unfold booked. rewrite grown, flat_map_app.
    apply nth_error_extend. fold (booked v w p). rewrite (booked_arrivals _ _ _ alive). now apply map_nth_error. }
  apply (still _ _ _ _ active_t) in at_here. apply (still _ _ _ _ active_u) in at_there.
  destruct (meeting_eq_dec here there) as [equal|different]; [exact equal|exfalso].
  pose proof is_clean as clean. destruct horizon as [|last]; [now destruct n|].
  apply (clean Barrier last (le_n _)). right. exists t, u, n, (Some here), (Some there). repeat split; auto. congruence.
Qed.

(** Two threads that wait at their n-th meeting of some sort with each other wait at the same one. *)
Lemma same_meeting (test : meeting -> bool) {t u : thread} {i j : nat} {m n : meeting} {value other : Z} :
  occurs G i t (Arrives m value) -> occurs G j u (Arrives n other) -> i < horizon -> j < horizon ->
  concerns t u m = true -> concerns u t n = true -> test m = true -> test n = true -> met test t u i = met test u t j ->
  m = n /\ common t u i = common u t j.
Proof.
  intros t_arrives u_arrives i_early j_early invites_u invites_t. apply comparable_ends.
  assert (waiting : forall p v r w, occurs G p v (Arrives r w) -> p < horizon -> active v (S p)).
  { intros p v r w arrives early. split; [exact early|]. intros e earlier returns.
    pose proof (return_is_last returns arrives). replace e with p in returns by lia.
    now destruct (occurs_unique returns arrives). }
  pose proof (arrivals_comparable (concerns_block invites_u) (waiting _ _ _ _ t_arrives i_early)
                                  (waiting _ _ _ _ u_arrives j_early)) as alike.
  rewrite (arrived_at t_arrives), (arrived_at u_arrives), !filter_app in alike. cbn [filter] in alike.
  now rewrite invites_u, invites_t in alike.
Qed.

(** The event at which a thread reaches its n-th synchronisation point. *)
Lemma sync_point_made {t u : thread} {j n : nat} {place : option meeting} :
  nth_error (booked t u j) n = Some place ->
  exists i l, i < j /\ occurs G i t l /\ sync_point c L u (Event t 0 l) = [place] /\ length (booked t u i) = n.
Proof.
  induction j as [|j IH]; intros made; [now destruct n|].
  assert (before : nth_error (booked t u j) n = Some place -> exists i l,
    i < S j /\ occurs G i t l /\ sync_point c L u (Event t 0 l) = [place] /\ length (booked t u i) = n).
  { intros (i & l & earlier & rest)%IH. exists i, l. auto. }
  destruct (past_cases t j) as [(reply & l & found)|idle]; [|apply before; unfold booked; now rewrite <- idle].
  assert (happens : occurs G j t l) by now exists reply. rewrite (booked_event u happens) in made.
  destruct (le_lt_dec (length (booked t u j)) n) as [new|old]; [|apply before; now rewrite nth_error_app1 in made].
  rewrite nth_error_app2 in made by exact new. exists j, l.
  assert (short : length (sync_point c L u (Event t 0 l)) <= 1).
  { unfold sync_point.
    destruct l; cbn [label_of]; [..|destruct (member _ _ _ _)| |destruct (early_exit c)|]; cbn [length]; lia. }
  destruct (sync_point c L u (Event t 0 l)) as [|only [|second more]], (n - length (booked t u j)) as [|[|further]]
    eqn:beyond;
    try discriminate; cbn in short, made; try lia.
  repeat split; auto; [congruence|lia].
Qed.
End SyncSequences.

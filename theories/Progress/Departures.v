(** * Something to answer
    Not trusted. The arrivals that a departure waits for can be listed, and they have an answer. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Past Replies Extension.
Import ListNotations.

(** How often [t] has arrived at a meeting of the group [g]. *)
Definition arrivals (G : execution) (t : thread) (g : group) : nat := arrivals_before G (length (events G)) t g.

Lemma answer_exists (kind : collective) (given : list (Z * Z)) (source : Z) :
  (kind = Shuffle -> forall value other, In (source, value) given -> In (source, other) given -> value = other) ->
  exists answer, answers kind given source answer.
Proof.
  intros unique. destruct kind; cbn [answers]; eauto.
  destruct (find (fun entry => fst entry =? source)%Z given) as [[from value]|] eqn:found.
  - apply find_some in found as [gave same%Z.eqb_eq]. cbn in same. subst from. exists value. auto.
  - exists 0%Z. intros value absent%(find_none _ _ found). cbn in absent. now rewrite Z.eqb_refl in absent.
Qed.

Section Departures.
Context {run : clean_run}.

Lemma arrivals_next (i : nat) (u : thread) (g : group) :
  (exists m value, occurs G i u (Arrives m value) /\ group_of m = g) /\
  arrivals_before G (S i) u g = S (arrivals_before G i u g) \/
  (forall m value, occurs G i u (Arrives m value) -> group_of m <> g) /\
  arrivals_before G (S i) u g = arrivals_before G i u g.
Proof.
  unfold arrivals_before, history, occurs. rewrite firstn_succ, !filter_app, app_length.
  destruct (nth_error (events G) i) as [[t reply l]|]; cbn [filter actor];
    [|right; split; [now intros m value []|easy]].
  destruct (same_thread_spec t u) as [->|other]; cbn [filter]; [|right; split; [intros m value []; congruence|easy]].
  destruct (arrives_in g (Event u reply l)) eqn:counted; [left|right]; (split; [|cbn [length]; lia]).
  - destruct l; try discriminate. apply group_eqb_eq in counted. eauto.
  - intros m value [? [= _ ->]] same%group_eqb_eq. cbn in counted. congruence.
Qed.

Lemma arrival_counts {i j : nat} {u : thread} {m : meeting} {value : Z} :
  occurs G i u (Arrives m value) -> i < j -> arrivals_before G i u (group_of m) < arrivals_before G j u (group_of m).
Proof.
  intros arrives. induction 1 as [|j _ IH].
  - destruct (arrivals_next i u (group_of m)) as [[_ more]|[none _]]; [lia|now destruct (none _ _ arrives)].
  - destruct (arrivals_next j u (group_of m)) as [[_ more]|[_ same]]; lia.
Qed.

Lemma nth_arrival (u : thread) (g : group) (count j : nat) : count < arrivals_before G j u g ->
  exists i m value, occurs G i u (Arrives m value) /\ group_of m = g /\ arrivals_before G i u g = count.
Proof.
  induction j as [|j IH]; [easy|].
  destruct (arrivals_next j u g) as [[(m & value & arrives & same) ->]|[_ ->]]; [|exact IH].
  intros within. destruct (Nat.eq_dec (arrivals_before G j u g) count); [eauto 6|apply IH; lia].
Qed.

Lemma waiting_has_arrived {t : thread} {m : meeting} :
  waits_at t (length (events G)) m -> 0 < arrivals G t (group_of m).
Proof.
  intros (_ & i & value & earlier & arrives & _). pose proof (arrival_counts arrives earlier). unfold arrivals. lia.
Qed.

Variables (t : thread) (m : meeting).
Local Notation g := (group_of m).

(** [awaited], before the departure has happened. *)
Definition attends (i : nat) (u : thread) (value : Z) : Prop :=
  exists n, occurs G i u (Arrives n value) /\ group_of n = g /\ member L g t u = true /\
    S (arrivals_before G i u g) = arrivals G t g.

Definition contribution (i : nat) : list (thread * Z) :=
  match nth_error (events G) i with
  | Some (Event u _ (Arrives n value)) =>
      if group_eqb (group_of n) g && (member L g t u && (S (arrivals_before G i u g) =? arrivals G t g))
      then [(u, value)] else []
  | _ => []
  end.

Lemma contribution_iff (i : nat) (u : thread) (value : Z) : In (u, value) (contribution i) <-> attends i u value.
Proof.
  unfold contribution, attends, occurs. split.
  - destruct (nth_error (events G) i) as [[v reply [| | |n sent| | |]]|]; try easy. destruct andb eqn:tests; [|easy].
    rewrite !andb_true_iff, group_eqb_eq, Nat.eqb_eq in tests. intros [[= <- <-]|[]]. eauto.
  - intros (n & [reply ->] & ->%group_eqb_eq & -> & ->%Nat.eqb_eq). now left.
Qed.

Lemma attendance : exists given, NoDup given /\ forall u value, In (u, value) given <-> exists i, attends i u value.
Proof.
  assert (entry_eq_dec : forall a b : thread * Z, {a = b} + {a <> b}) by repeat decide equality.
  exists (nodup entry_eq_dec (flat_map contribution (seq 0 (length (events G))))). split; [apply NoDup_nodup|].
  intros u value. rewrite nodup_In, in_flat_map. split; intros [i present]; exists i; [now apply contribution_iff|].
  split; [|now apply contribution_iff]. destruct present as (n & within%occurs_within & _). apply in_seq. lia.
Qed.

Lemma one_value_per_lane {i j : nat} {u v : thread} {value other : Z} :
  g <> WholeBlock -> attends i u value -> attends j v other -> lane L u = lane L v -> value = other.
Proof.
  intros masked (n & first & group_n & u_invited & u_count) (n' & second & group_n' & v_invited & v_count) in_lane.
  assert (v = u) as ->.
  { destruct g as [|mask]; [easy|].
    apply (same_lane L mask u v (occurs_launched first) (occurs_launched second)); eauto using member_shared. }
  destruct (lt_eq_lt_dec i j) as [[earlier| ->]|later].
  - apply (arrival_counts first) in earlier. rewrite group_n in earlier. lia.
  - now destruct (occurs_unique first second) as [_ [= _ ->]].
  - apply (arrival_counts second) in later. rewrite group_n' in later. lia.
Qed.

Lemma awaited_attends (sources : Z -> option nat) (reply source answer : Z) (i : nat) (u : thread) (value : Z) :
  awaited L (extension G (Event t reply (Leaves m source answer)) sources) (length (events G)) i u value <->
  attends i u value.
Proof.
  unfold awaited, occurs at 1. rewrite new_event, (old_arrivals _ _ _ (length _)) by reflexivity. split.
  - intros (t' & m' & source' & answer' & n & [? [= <- _ <- _ _]] & arrives & old & rest).
    rewrite old_occurs in arrives by exact old. rewrite old_arrivals in rest by lia. now exists n.
  - intros (n & arrives & rest). pose proof (occurs_within arrives) as old. exists t, m, source, answer, n.
    rewrite old_occurs, old_arrivals by lia. eauto.
Qed.

Lemma departure_possible (source : Z) :
  waits_at t (length (events G)) m -> well_masked c L t m source ->
  (forall u, launched L u -> member L g t u = true ->
     arrivals G t g <= arrivals G u g \/ early_exit c = true /\ exists i, occurs G i u Returns) ->
  exists answer, forall sources, may_depart c L G (Event t answer (Leaves m source answer)) sources.
Proof.
  intros has_arrived%waiting_has_arrived masked all_there. destruct attendance as (given & distinct & exactly).
  destruct (answer_exists (kind_of m) (map (fun entry => (lane L (fst entry), snd entry)) given) source)
    as [answer right_answer].
  { intros shuffles value other ([u ?] & [= lane_u <-] & [i first]%exactly)%in_map_iff
      ([v ?] & [= lane_v <-] & [j second]%exactly)%in_map_iff.
    refine (one_value_per_lane _ first second _); [|congruence]. intros whole. unfold well_masked in masked.
    now rewrite whole in masked. }
  exists answer. intros sources m' source' answer' [= <- <- <-]. split.
  - intros u exists_u invited. destruct (all_there u exists_u invited) as [there|gone]; [left|now right].
    destruct (nth_arrival u g (pred (arrivals G t g)) (length (events G))) as (i & n & value & arrives & same & count);
      [fold (arrivals G u g); lia|].
    exists i, value. apply awaited_attends. exists n. repeat split; try assumption. lia.
  - exists given. split; [exact distinct|]. split; [|exact right_answer]. intros u value. rewrite exactly.
    split; intros [i present]; exists i; [now apply awaited_attends|now apply awaited_attends in present].
Qed.
End Departures.

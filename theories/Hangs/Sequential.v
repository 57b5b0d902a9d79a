(** * Histories in which each load reads the latest store
    Not trusted. Whether an event may come next depends on the events before it alone, so such a
    history can grow for ever, and each of its prefixes is a consistent execution. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Import Lists Threads Interleaving.
Import ListNotations.

Lemma history_snoc (past : list event) (e : event) (t : thread) :
  history t (past ++ [e]) = history t past ++ if same_thread (actor e) t then [e] else [].
Proof. apply filter_app. Qed.

Lemma nth_error_snoc {A : Type} (all : list A) (last x : A) (n : nat) :
  nth_error (all ++ [last]) n = Some x <-> nth_error all n = Some x \/ n = length all /\ x = last.
Proof.
  revert n. induction all as [|first rest IH]; intros [|n]; cbn; rewrite ?IH; try destruct n; cbn; intuition congruence.
Qed.

Lemma nth_error_prefix {A : Type} (all : list A) (n i : nat) (x : A) :
  nth_error (firstn n all) i = Some x <-> i < n /\ nth_error all i = Some x.
Proof. revert n i. induction all as [|first rest IH]; intros [|n] [|i]; cbn; rewrite ?IH; intuition (easy || lia). Qed.

(** The values with which a thread has arrived at the meetings of a group. *)
Definition offered (g : group) (l : label) : list Z :=
  match l with Arrives m value => if group_eqb (group_of m) g then [value] else [] | _ => [] end.

Definition offers (past : list event) (t : thread) (g : group) : list Z :=
  flat_map (fun e => offered g (label_of e)) (history t past).

Definition has_returned (past : list event) (t : thread) : Prop := exists reply, In (Event t reply Returns) past.

Lemma offers_snoc (past : list event) (e : event) (t : thread) (g : group) :
  offers (past ++ [e]) t g = offers past t g ++ if same_thread (actor e) t then offered g (label_of e) else [].
Proof. unfold offers. rewrite history_snoc, flat_map_app. destruct same_thread; cbn; now rewrite ?app_nil_r. Qed.

Lemma has_returned_snoc (past : list event) (e : event) (t : thread) :
  has_returned (past ++ [e]) t <-> has_returned past t \/ actor e = t /\ label_of e = Returns.
Proof.
  unfold has_returned. setoid_rewrite in_app_iff. split.
  - intros [reply [old|[->|[]]]]; eauto.
  - intros [[reply old]|[<- <-]]; [eauto|]. exists (reply_of e). right. left. now destruct e.
Qed.

Lemma has_returned_before (G : execution) (j : nat) (t : thread) :
  has_returned (firstn j (events G)) t <-> exists i, i < j /\ occurs G i t Returns.
Proof.
  split.
  - intros [reply [i [before found]%nth_error_prefix]%In_nth_error]. exists i. split; [easy|]. now exists reply.
  - intros (i & before & reply & found). exists reply. now apply (nth_error_In _ i), nth_error_prefix.
Qed.

Lemma offers_length (G : execution) (j : nat) (t : thread) (g : group) :
  length (offers (firstn j (events G)) t g) = arrivals_before G j t g.
Proof.
  unfold offers, arrivals_before. induction history as [|e rest IH]; [easy|]. cbn [flat_map filter].
  rewrite app_length, IH. unfold arrives_in. destruct (label_of e); cbn; try destruct group_eqb; easy.
Qed.

Lemma offers_nth (G : execution) (j round : nat) (t : thread) (g : group) (value : Z) :
  nth_error (offers (firstn j (events G)) t g) round = Some value <->
  exists i m, i < j /\ occurs G i t (Arrives m value) /\ group_of m = g /\ arrivals_before G i t g = round.
Proof.
  induction j as [|j IH]; [split; [now destruct round|now intros (i & m & impossible & _)]|].
  transitivity (nth_error (offers (firstn j (events G)) t g) round = Some value \/
                exists m, occurs G j t (Arrives m value) /\ group_of m = g /\ arrivals_before G j t g = round).
  - rewrite firstn_succ, <- offers_length. unfold occurs.
    destruct (nth_error (events G) j) as [[u reply l]|];
      [|rewrite app_nil_r; split; [tauto|now intros [old|(m & [reply [=]] & _)]]].
    rewrite offers_snoc. cbn [actor label_of]. split.
    + destruct (same_thread_spec u t) as [->|_]; [destruct l as [| | |m v| | |]|]; cbn [offered];
        try destruct group_eqb eqn:same; rewrite ?app_nil_r; auto.
      apply group_eqb_eq in same. intros [old|[-> ->]]%nth_error_snoc; eauto 6.
    + intros [old|(m & [other [= -> _ ->]] & same%group_eqb_eq & <-)]; [now apply nth_error_extend|].
      destruct (same_thread_spec t t); [|easy]. cbn [offered]. rewrite same. apply nth_error_snoc. now right.
  - rewrite IH. split; [intros [(i & m & before & rest)|[m rest]]; [exists i|exists j]; exists m; (split; [lia|easy])|].
    intros (i & m & before & rest). destruct (Nat.eq_dec i j) as [->|other]; [eauto|]. left. exists i, m.
    split; [lia|easy].
Qed.

Section Sequential.
Variables (k : kernel) (c : contract) (L : launch).

Definition overwritten (x : location) (old : Z) (e : event) : Z :=
  match label_of e with
  | Accesses (Access _ _ _ _ _ (Some value) as a) =>
      if in_dec location_eq_dec x (footprint k (actor e) a) then byte_of a value x else old
  | _ => old
  end.

Definition byte_after (past : list event) (x : location) : Z :=
  fold_left (overwritten x) past (contents L (in_allocation x) (byte x) mod 256)%Z.

Definition excused (past : list event) (t : thread) : Prop := early_exit c = true /\ has_returned past t.

(** The meeting of [t]'s group with this number is complete, and [given] is who gave what. *)
Record attendance (past : list event) (t : thread) (g : group) (round : nat) (given : list (thread * Z)) : Prop := {
  each_once : NoDup given;
  who_gave : forall u value,
    In (u, value) given <-> member L g t u = true /\ nth_error (offers past u g) round = Some value;
  none_missing : forall u, launched L u -> member L g t u = true ->
    round < length (offers past u g) \/ excused past u }.

Definition by_lane : list (thread * Z) -> list (Z * Z) := map (fun entry => (lane L (fst entry), snd entry)).

Definition gets_reply (past : list event) (t : thread) (l : label) : Prop :=
  match l with
  | Accesses a => forall value x, loaded a = Some value -> covers k t a x -> byte_of a value x = byte_after past x
  | Leaves m source answer =>
      exists round given, length (offers past t (group_of m)) = S round /\ attendance past t (group_of m) round given /\
        answers (kind_of m) (by_lane given) source answer
  | _ => True
  end.

Definition may_follow (past : list event) (e : event) : Prop :=
  launched L (actor e) /\
  (exists next, step k c L (actor e) (state_after k c L (actor e) past) (reply_of e) = Some (label_of e, next)) /\
  gets_reply past (actor e) (label_of e).

Definition sequential (all : list event) : Prop := forall i e, nth_error all i = Some e -> may_follow (firstn i all) e.

Lemma state_after_snoc (past : list event) (e : event) (t : thread) :
  state_after k c L t (past ++ [e]) =
  if same_thread (actor e) t then advance k c L (state_after k c L t past) e else state_after k c L t past.
Proof. unfold state_after. rewrite history_snoc, fold_left_app. now destruct same_thread. Qed.

Lemma byte_after_snoc (past : list event) (e : event) (x : location) :
  byte_after (past ++ [e]) x = overwritten x (byte_after past x) e.
Proof. apply fold_left_app. Qed.

Lemma byte_after_is_byte (past : list event) (x : location) : (byte_after past x mod 256 = byte_after past x)%Z.
Proof.
  induction past as [|e past IH] using rev_ind; [now apply Z.mod_mod|]. rewrite byte_after_snoc. unfold overwritten.
  destruct (label_of e) as [|[? ? ? ? ? [value|]]| | | | |]; try easy. destruct in_dec; [now apply Z.mod_mod|easy].
Qed.

Lemma sequential_snoc (past : list event) (e : event) :
  sequential past -> may_follow past e -> sequential (past ++ [e]).
Proof.
  intros earlier last i other [old|[-> ->]]%nth_error_snoc; rewrite firstn_app.
  - assert (inside : i < length past) by (apply nth_error_Some; congruence).
    replace (i - length past) with 0 by lia. rewrite app_nil_r. auto.
  - now rewrite Nat.sub_diag, firstn_all, app_nil_r.
Qed.

Lemma sequential_prefix (all : list event) (n : nat) : sequential all -> sequential (firstn n all).
Proof. intros whole i e [before found]%nth_error_prefix. rewrite firstn_firstn, Nat.min_l by lia. auto. Qed.

Lemma byte_after_latest (all : list event) (x : location) (n : nat) :
  match latest k all x n with
  | Some w => writes k (interleaving k all) w x (byte_after (firstn n all) x)
  | None => byte_after (firstn n all) x = (contents L (in_allocation x) (byte x) mod 256)%Z
  end.
Proof.
  induction n as [|n IH]; [reflexivity|]. cbn [latest]. rewrite firstn_succ. unfold stores_to.
  destruct (nth_error all n) as [[t reply l]|] eqn:found; [|now rewrite app_nil_r].
  rewrite byte_after_snoc. unfold overwritten. cbn [actor label_of].
  destruct l as [|[number first count m got [value|]]| | | | |]; cbn [touched_by is_store];
    destruct in_dec as [inside|_]; try exact IH.
  eexists t, _, value. split; [exists reply; exact found|]. now apply covers_iff in inside.
Qed.

Lemma awaited_offer {G : execution} {j round : nat} {t : thread} {m : meeting} {source answer : Z} (u : thread)
    (v : Z) :
  occurs G j t (Leaves m source answer) -> arrivals_before G j t (group_of m) = S round ->
  (exists i, awaited L G j i u v) <->
  member L (group_of m) t u = true /\ nth_error (offers (firstn j (events G)) u (group_of m)) round = Some v.
Proof.
  intros leaves counted. rewrite offers_nth. split.
  - intros (i & t' & m' & source' & answer' & n & again & arrives & before & same & invited & count).
    destruct (occurs_unique leaves again) as [<- [= <- _ _]]. split; [easy|]. exists i, n. repeat split; auto. lia.
  - intros (invited & i & n & before & arrives & same & count). exists i, t, m, source, answer, n.
    repeat split; auto. lia.
Qed.

Theorem sequential_consistent (all : list event) : sequential all -> consistent k c L (interleaving k all).
Proof.
  intros legal. apply interleaving_consistent. intros i e found.
  destruct (legal i e found) as (inside & steps & replied).
  assert (same : forall t l, occurs (interleaving k all) i t l -> gets_reply (firstn i all) t l).
  { intros t l [reply again]. cbn in again. rewrite found in again. now injection again as ->. }
  split; [now split|split].
  - intros x b (t & a & value & here%same & covering & got & ->). rewrite (here value x got covering).
    apply byte_after_latest.
  - intros t m source answer leaves.
    destruct (same _ _ leaves) as (round & given & counted & [once gave all_there] & right).
    change all with (events (interleaving k all)) in counted. rewrite offers_length in counted.
    pose proof (fun u v => awaited_offer u v leaves counted) as waits. split.
    + intros u exists_u invited. destruct (all_there u exists_u invited) as [came|[lenient gone]].
      * left. apply nth_error_Some in came. destruct (nth_error _ round) as [value|] eqn:offer in came; [|easy].
        destruct (proj2 (waits u value) (conj invited offer)). eauto.
      * right. split; [easy|]. now apply (has_returned_before (interleaving k all)).
    + exists given. split; [easy|]. split; [|easy]. intros u value. now rewrite waits.
Qed.

(** ** Threads that have a step *)

Definition unblocked (past : list event) (t : thread) : Prop :=
  exists reply l next, step k c L t (state_after k c L t past) reply = Some (l, next) /\
    forall m source answer u, l = Leaves m source answer -> launched L u -> member L (group_of m) t u = true ->
      length (offers past t (group_of m)) <= length (offers past u (group_of m)) \/ excused past u.

Lemma last_unblocked (G : execution) (past : list event) (e : event) :
  consistent k c L G -> events G = past ++ [e] -> unblocked past (actor e).
Proof.
  intros legal listed. assert (found : nth_error (events G) (length past) = Some e)
    by (rewrite listed; apply nth_error_snoc; now right).
  assert (before : past = firstn (length past) (events G))
    by now rewrite listed, firstn_app, Nat.sub_diag, firstn_all, app_nil_r.
  destruct (follows_program _ _ _ _ legal _ _ found) as (_ & next & steps). rewrite before.
  exists (reply_of e), (label_of e), next. split; [exact steps|]. destruct e as [t reply l]. cbn [actor label_of].
  intros m source answer u -> exists_u invited. pose proof (ex_intro _ reply found : occurs G _ _ _) as leaves.
  destruct (waits_for_group _ _ _ _ legal _ _ _ _ _ _ leaves exists_u invited) as [(i & value & waited)|[lenient gone]].
  - left. rewrite (offers_length G _ t). destruct (arrivals_before G _ t _) as [|round] eqn:counted; [lia|].
    destruct (proj1 (awaited_offer u value leaves counted)) as [_ offer]; [now exists i|].
    apply nth_error_Some. congruence.
  - right. split; [easy|]. now apply has_returned_before.
Qed.

Lemma stays_unblocked (past more : list event) (t : thread) :
  unblocked past t -> In t (map actor more) \/ unblocked (past ++ more) t.
Proof.
  intros free. induction more as [|e more IH] using rev_ind; [right; now rewrite app_nil_r|].
  rewrite map_app, in_app_iff, app_assoc. destruct IH as [moved|(reply & l & next & steps & ready)]; [tauto|].
  destruct (same_thread (actor e) t) eqn:other; [left; right; left; now destruct (same_thread_spec (actor e) t)|].
  right. exists reply, l, next. rewrite state_after_snoc, other. split; [exact steps|].
  intros m source answer u leaves exists_u invited. unfold excused.
  rewrite !offers_snoc, other, app_nil_r, app_length, has_returned_snoc.
  destruct (ready _ _ _ u leaves exists_u invited) as [came|[lenient gone]]; [left; lia|tauto].
Qed.
End Sequential.

(** * What the terms of Pairs.v say about the events that summaries show
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Views.
Import ListNotations.

Section Vocabulary.
Context {run : clean_run} {covered : covered_run}.

Lemma holds_one (E : valuation) : holds L E one.
Proof. discriminate. Qed.

Lemma holds_overlapping (E : valuation) (x y : term) (size_x size_y : Z) :
  holds L E (overlapping x size_x y size_y) <->
  (eval L E x < eval L E y + size_y /\ eval L E y < eval L E x + size_x)%Z.
Proof. unfold overlapping. now rewrite holds_And, !holds_Less. Qed.

Lemma holds_pairwise_equal (E : valuation) (xs ys : list term) :
  length xs = length ys -> holds L E (pairwise_equal xs ys) <-> map (eval L E) xs = map (eval L E) ys.
Proof.
  unfold pairwise_equal. rewrite holds_All. revert ys.
  induction xs as [|x xs IH]; intros [|y ys] [=]; [split; constructor|].
  cbn [combine map fst snd]. rewrite Forall_cons_iff, holds_Equal, IH by assumption.
  split; [now intros [-> ->]|now intros [=]].
Qed.

Lemma ghost_clock {l : level} {p : Z} {t u : thread} (i : nat) :
  tracks l p t u -> ghost o p t i (clock l) = Z.of_nat (met (ticks l) t u i).
Proof. destruct l; [apply ghost_count|apply ghost_syncs]. Qed.

Lemma tracks_both (l : level) {t u : thread} :
  same_block t u = true -> (l = OfWarp -> warp L t = warp L u) -> tracks l (lane L u) t u /\ tracks l (lane L t) u t.
Proof. intros together in_warp. repeat split; auto using same_block_sym, eq_sym. Qed.

(** If the label is an arrival, it is at a meeting with [u]. *)
Definition expects (t u : thread) (l : label) : Prop :=
  match l with Arrives m _ => concerns t u m = true | _ => True end.

Section One.
Context {E : valuation} {a : summary} {p : Z} {i : nat} {t : thread} {l : label}.
Hypothesis shown : shows E a p i t l.

Lemma rank_shown : eval L (fun x => eval L E (symbol a x)) own_rank = rank L t.
Proof.
  injection (shown_position shown) as at_x at_y at_z _ _ _. unfold rank. now rewrite <- at_x, <- at_y, <- at_z.
Qed.

Lemma lane_shown : eval L E (lane_of a) = lane L t.
Proof. unfold lane_of, lane. now rewrite eval_substitute, <- rank_shown. Qed.

Lemma warp_shown : eval L E (warp_of a) = warp L t.
Proof. unfold warp_of, warp. now rewrite eval_substitute, <- rank_shown. Qed.

Lemma mask_shown {u : thread} {lanes : term} :
  expects t u l -> mask_of a = Some lanes -> warp L t = warp L u /\ Z.testbit (eval L E lanes) (lane L u) = true.
Proof.
  pose proof (shown_deed shown) as does. unfold mask_of. destruct (deed_of a), l; try easy.
  destruct does as [-> _]. intros invited ->. now apply member_iff in invited.
Qed.
End One.

Section Two.
Context {E : valuation} {a b : summary} {p q : Z} {i j : nat} {t u : thread} {l m : label}.
Hypotheses (shown_a : shows E a p i t l) (shown_b : shows E b q j u m).

Lemma holds_same_warp : holds L E (same_warp a b) <-> warp L t = warp L u.
Proof. unfold same_warp. now rewrite holds_Equal, (warp_shown shown_a), (warp_shown shown_b). Qed.

Lemma holds_invites : expects t u l -> holds L E (invites a b).
Proof.
  intros expected. unfold invites. destruct (mask_of a) as [lanes|] eqn:masked; [|apply holds_one].
  unfold holds. cbn [Bit Mod Div Pow2 eval compute]. rewrite (lane_shown shown_b).
  apply bit_testbit; [apply lane_range|apply (mask_shown shown_a expected masked)].
Qed.

Lemma holds_distinct_threads : same_block t u = true -> t <> u -> holds L E (distinct_threads a b).
Proof.
  intros (same_x & same_y & same_z)%same_block_iff different. apply holds_Not. rewrite holds_All. cbn [map].
  rewrite !Forall_cons_iff, !holds_Equal. injection (shown_position shown_a) as -> -> -> _ _ _.
  injection (shown_position shown_b) as -> -> -> _ _ _. intros (at_x & at_y & at_z & _). apply different.
  destruct t, u. cbn in *. congruence.
Qed.

Lemma holds_distinct_blocks : same_block t u = false -> holds L E (distinct_blocks a b).
Proof.
  rewrite <- not_true_iff_false, same_block_iff. intros apart. apply holds_Not. rewrite holds_All. cbn [map].
  rewrite !Forall_cons_iff, !holds_Equal. injection (shown_position shown_a) as _ _ _ -> -> ->.
  injection (shown_position shown_b) as _ _ _ -> -> ->. tauto.
Qed.

Lemma holds_relate (relation : term -> term -> term) (s : slot) :
  (forall x y, eval L E x = ghost o p t i s -> eval L E y = ghost o q u j s -> holds L E (relation x y)) ->
  holds L E (relate one relation s a b).
Proof.
  intros related. unfold relate. destruct (lookup (ghosts a) s) as [x|] eqn:in_a; [|apply holds_one].
  destruct (lookup (ghosts b) s) as [y|] eqn:in_b; [|apply holds_one].
  exact (related x y (shown_ghost shown_a in_a) (shown_ghost shown_b in_b)).
Qed.

Lemma relate_known (relation : term -> term -> term) (s : slot) :
  holds L E (relate zero relation s a b) ->
  exists x y, holds L E (relation x y) /\ eval L E x = ghost o p t i s /\ eval L E y = ghost o q u j s.
Proof.
  unfold relate. destruct (lookup (ghosts a) s) as [x|] eqn:in_a; [|now intros []].
  destruct (lookup (ghosts b) s) as [y|] eqn:in_b; [|now intros []].
  exists x, y. auto using (shown_ghost shown_a in_a), (shown_ghost shown_b in_b).
Qed.

Lemma holds_agree (s : slot) : ghost o p t i s = ghost o q u j s -> holds L E (agree s a b).
Proof. intros equal. apply holds_relate. intros x y at_x at_y. apply holds_Equal. congruence. Qed.

Lemma holds_fewer (s : slot) : (ghost o p t i s < ghost o q u j s)%Z -> holds L E (relate one Less s a b).
Proof. intros fewer. apply holds_relate. intros x y at_x at_y. apply holds_Less. congruence. Qed.

Lemma known_equal_ghosts (s : slot) : holds L E (known_equal s a b) -> ghost o p t i s = ghost o q u j s.
Proof. intros (x & y & equal%holds_Equal & at_x & at_y)%relate_known. congruence. Qed.

Lemma never_all (linked : bool) (third : positive -> term) (conditions : list term) :
  valid L (never c o linked a b third conditions) -> (forall n, holds L E (third n)) ->
  (linked = true -> forall n, holds L E (link c o a b n)) -> ~ Forall (holds L E) conditions.
Proof.
  intros proved on_third links. rewrite <- holds_All, <- holds_Not, <- (holds_pin is_allowed). apply proved.
  intros [n|n|n|n given|n]; cbn [never premise]; auto using holds_one, (shown_path shown_a), (shown_path shown_b).
  destruct linked; [|apply holds_one]. now apply (holds_pin is_allowed), links.
Qed.

Lemma never_unlinked (conditions : list term) :
  valid L (never c o false a b (fun _ => one) conditions) -> ~ Forall (holds L E) conditions.
Proof. intros proved. now apply (never_all _ _ _ proved). Qed.

Lemma strangers_cannot (conditions : list term) :
  valid L (strangers_never c o a b conditions) -> same_block t u = false -> ~ Forall (holds L E) conditions.
Proof. intros proved apart all_hold. apply (never_unlinked _ proved), Forall_app. auto using holds_distinct_blocks. Qed.
End Two.

(** The links hold for any two events before position [n]. *)
Definition links_below (n : nat) : Prop :=
  forall E a b i j t u l m, shows E a (lane L u) i t l -> shows E b (lane L t) j u m -> same_block t u = true ->
  i < n -> j < n -> forall number, holds L E (link c o a b number).

Section Neighbours.
Context {E : valuation} {a b : summary} {i j : nat} {t u : thread} {l m : label}.
Hypotheses (shown_a : shows E a (lane L u) i t l) (shown_b : shows E b (lane L t) j u m) (in_block : same_block t u =
    true).

Lemma neighbours_cannot {n : nat} {conditions : list term} :
  links_below n -> valid L (neighbours_never c o a b conditions) -> i < n -> j < n -> ~ Forall (holds L E) conditions.
Proof. intros links proved i_below j_below. apply (never_all shown_a shown_b _ _ _ proved); eauto using holds_one. Qed.

Lemma holds_same_count (v : level) :
  (v = OfWarp -> warp L t = warp L u) -> met (at_level v) t u i = met (at_level v) u t j ->
  holds L E (agree (Count v) a b).
Proof.
  intros [track_t track_u]%(tracks_both v in_block) equal. apply (holds_agree shown_a shown_b).
  now rewrite (ghost_count o i track_t), (ghost_count o j track_u), equal.
Qed.

Lemma holds_together :
  t <> u -> expects t u l -> expects u t m -> common t u i = common u t j -> Forall (holds L E) (together a b).
Proof.
  intros different expects_u expects_t in_step.
  assert (counts : forall v, (v = OfWarp -> warp L t = warp L u) -> holds L E (agree (Count v) a b)).
  { intros v near. apply (holds_same_count v near). unfold met. now rewrite in_step. }
  assert (in_warp : warp L t = warp L u ->
                    Forall (holds L E) [agree (Count OfWarp) a b; same_warp a b; invites a b; invites b a]).
  { intros near. repeat apply Forall_cons; auto.
    - now apply (holds_same_warp shown_a shown_b).
    - now apply (holds_invites shown_a shown_b).
    - now apply (holds_invites shown_b shown_a). }
  apply Forall_cons; [now apply counts|]. apply Forall_app.
  split; [|auto using (holds_distinct_threads shown_a shown_b)].
  destruct (mask_of a) eqn:mask_a; [apply in_warp, (mask_shown shown_a expects_u mask_a)|].
  destruct (mask_of b) eqn:mask_b; [apply in_warp, eq_sym, (mask_shown shown_b expects_t mask_b)|].
  apply Forall_cons; [|constructor]. apply holds_Implies. rewrite (holds_same_warp shown_a shown_b). auto.
Qed.
End Neighbours.
End Vocabulary.

(** * The links hold until the first fault
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Agreement.
Import ListNotations.

Section Links.
Context {run : clean_run} {covered : covered_run}.
Hypotheses (agreed : Forall (valid L) (agreement_goals k c o summaries)) (allowed_steady : steady_allowed k c o = true).

Section Step.
Context {n : nat} {E : valuation} {a b : summary} {i j : nat} {t u : thread} {l l' : label}.
Hypotheses (links : links_below n) (early : n <= horizon) (i_below : i <= n) (j_below : j <= n).
Hypotheses (shown_a : shows E a (lane L u) i t l) (shown_b : shows E b (lane L t) j u l') (in_block : same_block t u =
    true).

Let of_t : slot -> Z := ghost o (lane L u) t i.
Let of_u : slot -> Z := ghost o (lane L t) u j.

Lemma same_round_counts (v : level) :
  holds L E (same_round v a b) -> (v = OfWarp -> warp L t = warp L u) /\ of_t (Count v) = of_u (Count v).
Proof.
  destruct v; cbn [same_round]; [|rewrite holds_And, (holds_same_warp shown_a shown_b)].
  - now intros equal%(known_equal_ghosts shown_a shown_b).
  - now intros [equal%(known_equal_ghosts shown_a shown_b) near].
Qed.

Lemma last_meetings_alike (v : level) :
  holds L E (same_round v a b) ->
  (forall field, field <> 1 -> field <> 2 -> of_t (Last v field) = of_u (Last v field)) /\
  (early_exit c = false -> of_t (Last v 1) = of_u (Last v 1) -> of_t (Last v 2) = of_u (Last v 2)).
Proof.
  intros [[track_t track_u]%(tracks_both v in_block) same_count]%same_round_counts. subst of_t of_u.
  rewrite (ghost_count o i track_t), (ghost_count o j track_u) in same_count. apply Nat2Z.inj in same_count.
  destruct (met (at_level v) u t j) as [|before] eqn:count_u.
  { split; intros;
      now rewrite (last_unchanged o _ track_t (Nat.le_0_l i)), (last_unchanged o _ track_u (Nat.le_0_l j)). }
  destruct (@met_reached _ (at_level v) t u before i)
    as (d & m & source & answer & d_earlier & t_leaves & invites_u & level_m & at_d); [lia|].
  destruct (@met_reached _ (at_level v) u t before j)
    as (e & r & from & got & e_earlier & u_leaves & invites_t & level_r & at_e); [lia|].
  destruct (same_departure (at_level v) t_leaves u_leaves) as [<- in_step]; try (assumption || lia).
  pose proof (fun field => last_departure o field track_t t_leaves invites_u level_m d_earlier ltac:(lia)) as last_t.
  pose proof (fun field => last_departure o field track_u u_leaves invites_t level_m e_earlier ltac:(lia)) as last_u.
  split.
  - intros field not_source not_answer. rewrite last_t, last_u. destruct field as [|[|[|field]]]; try easy. cbn [nth].
    f_equal.
    destruct (arrival_of u_leaves) as (s & value & s_earlier & u_arrives & same_past & same_values).
    rewrite <- same_past in in_step.
    rewrite (departure_publishes_alike agreed n links ltac:(lia) t_leaves u_arrives) by (assumption || lia).
    unfold published, published_in. now rewrite same_values.
  - rewrite !last_t, !last_u. cbn [nth]. intros strict <-. f_equal.
    exact (same_answer strict t_leaves u_leaves (shuffle_bounded (j :=
        d) agreed strict ltac:(lia) t_leaves) invites_u invites_t in_step).
Qed.

Lemma last_loads_alike (x : positive) :
  In x (steady o) -> of_t (Loaded x 0) = of_u (Loaded x 0) -> of_t (Loaded x 1) = of_u (Loaded x 1) ->
  of_t (Loaded x 2) = of_u (Loaded x 2) -> of_t (Loaded x 3) = of_u (Loaded x 3).
Proof.
  intros is_steady. subst of_t of_u.
  destruct (last_load o (lane L u) t i x) as [last_t|(r & first & reply & r_earlier & t_loads & last_t)],
           (last_load o (lane L t) u j x) as [last_u|(s & second & other & s_earlier & u_loads & last_u)];
    rewrite !last_t, !last_u; cbn [nth];
    rewrite ?(ghost_count o _ (tracks_block _ (same_block_refl _))); try lia.
  intros same_round.
  apply (steady_loads_alike agreed n links (le_S _ _ early) early allowed_steady x is_steady t_loads u_loads in_block);
    unfold round; lia.
Qed.

Lemma published_link (v : level) :
  holds L E (Implies (same_round v a b) (All (map (fun f => agree (Last v f) a b) (0 :: seq 3 (width o - 3))))).
Proof.
  apply holds_Implies. intros [alike _]%last_meetings_alike. apply holds_All, Forall_map, Forall_forall.
  intros field [<-|beyond%in_seq]; apply (holds_agree shown_a shown_b), alike; lia.
Qed.

Lemma answered_link (v : level) :
  holds L E (if early_exit c then one
             else Implies (And (same_round v a b) (known_equal (Last v 1) a b)) (agree (Last v 2) a b)).
Proof.
  destruct (early_exit c) eqn:strict; [apply holds_one|]. apply holds_Implies.
  intros [[_ alike]%last_meetings_alike same_source%(known_equal_ghosts shown_a shown_b)]%holds_And.
  apply (holds_agree shown_a shown_b). auto.
Qed.

Lemma every_link (number : nat) : holds L E (link c o a b number).
Proof.
  destruct number as [|[|[|[|[|number]]]]];
    [|apply published_link|apply published_link|apply answered_link|apply answered_link|]; unfold link.
  - now rewrite holds_And, !holds_Equal, (shown_peer shown_a), (shown_peer shown_b), (lane_shown shown_a),
      (lane_shown shown_b).
  - destruct nth_error as [x|] eqn:listed; [|apply holds_one]. apply holds_Implies. rewrite holds_All. cbn [map].
    rewrite !Forall_cons_iff. intros (same_round & same_target & same_offset & _).
    apply (holds_agree shown_a shown_b), (last_loads_alike x (nth_error_In _ _ listed));
      now apply (known_equal_ghosts shown_a shown_b).
Qed.
End Step.

Theorem links_hold : links_below (S horizon).
Proof.
  enough (below : forall n, n <= S horizon -> links_below n) by auto.
  induction n as [|n IH]; intros early E a b i j t u l m shown_a shown_b in_block i_below j_below; [lia|].
  eapply (every_link (IH ltac:(lia))); try eassumption; lia.
Qed.
End Links.

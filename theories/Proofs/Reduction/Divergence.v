(** * The first fault is not a divergence
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Vocabulary.
Import ListNotations.

Section Divergence.
Context {run : clean_run} {covered : covered_run}.
Hypothesis links : links_below (S horizon).

Lemma sync_point_cases {t u : thread} {l : label} {place : option meeting} :
  sync_point c L u (Event t 0 l) = [place] ->
  (exists m value, l = Arrives m value /\ place = Some m /\ concerns t u m = true) \/
  (l = Returns /\ place = None /\ early_exit c = false).
Proof.
  unfold sync_point, concerns. destruct l as [| | |m value| | |]; try discriminate; cbn [label_of actor].
  - destruct member eqn:invited; intros [= <-]. left. now exists m, value.
  - destruct early_exit; intros [= <-]. now right.
Qed.

Lemma sync_point_seen {t u : thread} {l : label} {place : option meeting} :
  sync_point c L u (Event t 0 l) = [place] -> noticeable l /\ not_leaving l /\ expects t u l.
Proof. now intros [(m & value & -> & _ & invited)|[-> _]]%sync_point_cases. Qed.

Lemma mismatch_holds {E : valuation} {a b : summary} {p q : Z} {i j : nat} {t u : thread} {l l' : label}
    {here there : option meeting} :
  shows E a p i t l -> shows E b q j u l' ->
  sync_point c L u (Event t 0 l) = [here] -> sync_point c L t (Event u 0 l') = [there] -> here <> there ->
  exists differing, mismatch c a b = Some differing /\ holds L E differing.
Proof.
  intros does_a%shown_deed does_b%shown_deed
         [(m & value & -> & -> & _)|(-> & -> & strict)]%sync_point_cases
         [(n & other & -> & -> & _)|(-> & -> & strict')]%sync_point_cases different; [..|easy];
    unfold mismatch; destruct (deed_of a) as [|name kind mask xs|]; try easy;
      destruct (deed_of b) as [|name' kind' mask' ys|]; try easy;
    [|rewrite strict'; eauto using holds_one|rewrite strict; eauto using holds_one].
  destruct does_a as [-> _], does_b as [-> _]. destruct (_ && _) eqn:alike; [|eauto using holds_one].
  apply andb_prop in alike as [<-%Pos.eqb_eq <-%internal_collective_dec_bl].
  destruct mask, mask'; eauto using holds_one; [|easy].
  eexists. split; [reflexivity|]. rewrite holds_Not, holds_Equal. congruence.
Qed.

Lemma divergence_faced {t u : thread} {i j : nat} {l l' : label} {here there : option meeting} :
  face (divergence c o) i t l j u l' -> same_block t u = true -> t <> u -> i <= horizon -> j <= horizon ->
  sync_point c L u (Event t 0 l) = [here] -> sync_point c L t (Event u 0 l') = [there] -> here <> there ->
  common t u i <> common u t j.
Proof.
  intros (E & a & b & shown_a & shown_b & proved) in_block distinct i_early j_early goes_here goes_there different
    in_step.
  destruct (mismatch_holds shown_a shown_b goes_here goes_there different) as (differing & found & differs).
  unfold divergence in proved. rewrite found in proved.
  apply (neighbours_cannot shown_a shown_b in_block links (Forall_inv proved)); try lia.
  apply Forall_cons; [exact differs|]. apply (holds_together shown_a shown_b in_block distinct); [..|exact in_step].
  - apply (sync_point_seen goes_here).
  - apply (sync_point_seen goes_there).
Qed.

Theorem no_divergence : Forall (valid L) (barrier_goals c o summaries) -> ~ diverged c L G horizon.
Proof.
  intros proved (t & u & n & here & there & in_block & different & at_here & at_there).
  assert (distinct : t <> u) by congruence.
  apply sync_point_made in at_here as (i & l & i_early%le_S_n & at_i & goes_here & number_i).
  apply sync_point_made in at_there as (j & l' & j_early%le_S_n & at_j & goes_there & number_j).
  destruct (sync_point_seen goes_here) as (seen_i & stays_i & _), (sync_point_seen goes_there)
    as (seen_j & stays_j & _).
  pose proof (active_at at_i i_early) as active_t. pose proof (active_at at_j j_early) as active_u.
  assert (in_step : common t u i = common u t j).
  { unfold common. destruct (not_waiting at_i stays_i) as [_ <-], (not_waiting at_j stays_j) as [_ <-].
    apply comparable_equal; [now apply arrivals_comparable|].
    rewrite booked_arrivals, map_length in number_i by apply active_t.
    rewrite booked_arrivals, map_length in number_j by apply active_u. congruence. }
  destruct (triangle_faced (divergence c o) at_i at_j seen_i seen_j i_early j_early) as [faced|faced].
  - unfold copy_for. now rewrite in_block.
  - now apply (divergence_faced faced in_block distinct i_early j_early goes_here goes_there).
  - apply (divergence_faced faced (same_block_sym _ _ in_block)
            (not_eq_sym distinct) j_early i_early goes_there goes_here); auto.
Qed.
End Divergence.

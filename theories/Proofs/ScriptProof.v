(** * The summaries of a script that checks cover every execution up to its first fault
    Not trusted. The folder Simulation holds the steps of the proof. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Import Past Ghosts Replies Deliveries Scripts.
From Cuq Require Monitor Unsigned Protection.
From Cuq Require Export Ghost Script.
Import ListNotations.

Section Soundness.
Variables (k : kernel) (c : contract) (o : proof_outline) (claimed : property ->
                                                            bool) (all : list summary) (L : launch) (G : execution).
Hypothesis checked : summarise k c o claimed = Some all.
Hypothesis allowed_L : allowed c L.
Hypothesis consistent_G : consistent k c L G.
Variable last : nat.
Hypothesis clean : clean_before k c L G last.
Hypothesis come_true : foretold_below k c o L G last.

Let run : clean_run := Build_clean_run k c L G last consistent_G clean.
Local Existing Instance run.

Definition stores_to (allocation at_byte : Z) (e : event) : bool :=
  match label_of e with
  | Accesses a =>
    if stored a then ((target a =? allocation) && (offset a <=? at_byte) && (at_byte <? offset a + size a))%Z else false
  | _ => false
  end.

Lemma stores_to_spec (i : nat) (t : thread) (allocation at_byte : Z) :
  existsb (stores_to allocation at_byte) (past t i) = true <-> wrote_before G i t allocation at_byte.
Proof.
  induction i as [|i IH]; [split; [discriminate|now intros (w & _ & early & _)]|].
  assert (unrolled : wrote_before G (S i) t allocation at_byte <->
                     wrote_before G i t allocation at_byte \/
                     exists reply l, nth_error (events G) i = Some (Event t reply l) /\
                       stores_to allocation at_byte (Event t reply l) = true).
  { unfold stores_to. cbn [label_of]. split.
    - intros (w & a & [earlier| ->]%Nat.lt_succ_r%Nat.lt_eq_cases & [reply found] & hits);
        [left; exists w, a; unfold occurs; eauto|right].
      exists reply, (Accesses a). destruct (stored a); [|easy].
      now rewrite !andb_true_iff, Z.eqb_eq, Z.leb_le, Z.ltb_lt.
    - intros [(w & a & earlier & hits)|(reply & [|a| | | | |] & found & hits)]; try discriminate;
        [exists w, a; auto|exists i, a].
      destruct (stored a); [|discriminate]. rewrite !andb_true_iff, Z.eqb_eq, Z.leb_le, Z.ltb_lt in hits.
      repeat split; try easy; [auto|now exists reply]. }
  rewrite unrolled, <- IH. destruct (past_cases t i) as [(reply & l & found)|idle].
  - rewrite (past_event (run := run) found), existsb_app. cbn [existsb]. rewrite orb_false_r, orb_true_iff.
    apply or_iff_compat_l.
    split; [eauto|]. intros (other & m & again & hits).
    change (nth_error (events G) i = Some (Event t reply l)) in found. congruence.
  - split; [rewrite idle; auto|]. intros [earlier|(reply & l & found & hits)]; [now rewrite idle|].
    rewrite (past_event (run := run) found), existsb_app. cbn [existsb]. rewrite hits. apply orb_true_r.
Qed.

Definition frozen_before (i : nat) : Prop :=
  forall w t a, w < i -> occurs G w t (Accesses a) -> stored a <> None -> is_frozen o (target a) = false.

(** Before event [i], every thread has kept to the protocols and to the channels. *)
Definition orderly_below (i : nat) : Prop := lawful_below k c o L G i /\ sent_below k o L G i.

Lemma orderly_sooner {i : nat} : orderly_below (S i) -> orderly_below i.
Proof. intros [lawful sent]. split; intros j t l before; [apply lawful|apply sent]; lia. Qed.

Lemma promises_kept {j : nat} {t : thread} {l : label} (peer_lane : Z) :
  j < last -> lawful_below k c o L G (S j) -> occurs G j t l ->
  for_protocols o L (Monitor.guarantee k) t l (ghost o peer_lane t j).
Proof.
  intros early lawful happens watched number P listed.
  set (setting := Tracking.Build_lawful_run run o number P (S j) early listed lawful).
  pose proof (Protection.guarantee_kept (Tracking.occurs_acts (lawful := setting) happens (le_n _) watched))
    as kept%Meaning.means_holds.
  unfold Tracking.seen in kept. destruct (Tracking.who_what (run := run) happens) as [its_thread its_label].
  rewrite its_thread, its_label in kept.
  unfold holds. erewrite eval_pointwise; [exact kept|]. destruct (Tracking.any_peer peer_lane t j) as [round notes].
  apply (Unsigned.arrange_related eq); [reflexivity| |exact notes]. now intros [].
Qed.

Section Event.
Variables (i : nat) (t : thread) (peer_lane allocation at_byte : Z).
Hypothesis exists_t : launched L t.
Hypothesis in_warp : (0 <= peer_lane < 32)%Z.
Hypothesis unwritten : frozen_before i.
Hypothesis early : i <= last.

Definition view_at : viewpoint :=
  Build_viewpoint k c o claimed L t peer_lane allocation at_byte
    (existsb (stores_to allocation at_byte) (past t i)) allowed_L in_warp.
Local Existing Instance view_at.

Lemma earlier_plausible (j : nat) (m : label) : j < i -> occurs G j t m -> plausible (state_at t j) m.
Proof.
  intros earlier did. destruct m as [|a| | |[name [] [|lanes]] source answer| |]; try exact I.
  - split.
    + intros puts its_target within. apply stores_to_spec. now exists j, a.
    + intros ty reply frozen. apply (unwritten_load (run := run) ty reply did).
      intros w u b before writing puts same_target.
      rewrite <- same_target in frozen.
      apply eq_true_false_abs with (1 := frozen), (unwritten w u b); [lia|assumption..].
  - intros x called kind mask vote from rest its_code.
    exact (own_vote (run := run) did its_code (or_introl eq_refl) eq_refl).
  - intros x called kind mask vote from rest its_code.
    exact (own_vote (run := run) did its_code (or_intror eq_refl) eq_refl).
Qed.

Lemma safe_so_far (j : nat) : j <= i -> orderly_below j -> forall n, safe all n (state_at t j) (ghost o peer_lane t j).
Proof.
  induction j as [|j IH]; intros earlier orderly n;
    [exact (summarise_safe (view := view_at) all checked exists_t n)|].
  specialize (IH (Nat.lt_le_incl _ _ earlier) (orderly_sooner orderly)).
  destruct (past_cases t j) as [(reply & m & found)|idle];
    [|unfold state_at; rewrite (ghost_idle o peer_lane idle), idle; apply IH].
  assert (did : occurs G j t m) by now exists reply. rewrite (ghost_step o peer_lane found).
  assert (soon : j < last) by lia.
  apply (proj2 (IH (S n) _ _ _ (event_steps (run := run) found)) (earlier_plausible j m earlier did)
           (delivered (run := run) o did soon (proj2 (orderly_sooner orderly)))).
  - exact (promises_kept peer_lane soon (proj1 orderly) did).
  - exact (come_true j _ soon found).
Qed.

Lemma earlier_orderly {j : nat} {m : label} :
  j < i -> orderly_below j -> occurs G j t m ->
  sends k o L t m /\ for_protocols o L (Monitor.legal k c) t m (ghost o peer_lane t j).
Proof.
  intros earlier orderly did. pose proof did as [reply found]. assert (soon : j < last) by lia.
  apply (proj2 (safe_so_far j (Nat.lt_le_incl _ _ earlier) orderly 1 _ _ _ (event_steps (run := run) found))
          (earlier_plausible j m earlier did) (delivered (run := run) o did soon (proj2 orderly))).
Qed.

Variable l : label.
Hypotheses (happens : occurs G i t l) (lawful : orderly_below i).

Lemma event_accounted : accounted all (state_at t i) (ghost o peer_lane t i) l.
Proof.
  destruct happens as [reply found]. apply (safe_so_far i (le_n i) lawful 1 _ _ _ (event_steps (run := run) found)).
Qed.

Lemma event_described :
  noticeable l ->
  exists s env, In s all /\ describes k c o L G s env i t l /\
                env peer = peer_lane /\ env watched_allocation = allocation /\ env watched_offset = at_byte.
Proof.
  intros noticed.
  assert (summarised all (state_at t i) (ghost o peer_lane t i) l)
    as (x & asked & d & env & listed & fitting & asking & describing).
  { pose proof event_accounted as accounting. destruct l; try contradiction; apply accounting. }
  destruct (fits_placed fitting) as [position its_peer its_allocation its_offset its_flag].
  exists (summary_in x asked d), env. split; [exact listed|]. split; [split|easy].
  - cbn [map]. now rewrite !(position (PositiveMap.empty Z)).
  - reflexivity.
  - apply fitting.
  - intros wanted value [known not_local]%lookup_in%filter_In. rewrite its_peer. apply (fits_slots fitting) in known.
    now destruct wanted.
  - rewrite its_flag, its_allocation, its_offset. intros flagged. apply stores_to_spec. cbn [wrote view_at] in flagged.
    now destruct existsb.
  - exact asking.
  - exact describing.
Qed.
End Event.

Let first_lane : (0 <= 0 < 32)%Z := conj (Z.le_refl 0) eq_refl.

Lemma always_orderly (i : nat) : i <= last -> frozen_before i /\ orderly_below i.
Proof.
  induction i as [|i IH]; intros early; [now repeat split|]. pose proof (Nat.lt_le_incl _ _ early) as sooner.
  destruct (IH sooner) as [frozen lawful].
  assert (still : frozen_before (S i)).
  { intros w t a [earlier| ->]%Nat.lt_succ_r%Nat.lt_eq_cases happens; [exact (frozen w t a earlier happens)|].
    apply (event_accounted i t 0 0 0
            (occurs_launched (run := run) happens) first_lane frozen sooner _ happens lawful). }
  split; [exact still|].
  pose proof (fun t l (happens : occurs G i t l) =>
    earlier_orderly (S i) t 0 0 0 (occurs_launched (run := run) happens) first_lane still early (le_n _) lawful happens)
    as now_too.
  split; intros j t l [earlier| ->]%Nat.lt_succ_r%Nat.lt_eq_cases happens; try apply (now_too t l happens).
  - exact (proj1 lawful j t l earlier happens).
  - exact (proj2 lawful j t l earlier happens).
Qed.

Theorem summarise_sound :
  cover k c o L G all last /\ lawful_below k c o L G last /\
  forall t p, occurs G last t (Faults p) -> claimed p = false.
Proof.
  destruct (always_orderly last (le_n _)) as [frozen lawful]. split; [|split; [apply lawful|]].
  - intros i t l peer_lane allocation at_byte early happens noticed in_warp. destruct (always_orderly i early).
    apply event_described; try assumption. exact (occurs_launched (run := run) happens).
  - intros t p happens.
    exact (event_accounted last t 0 0 0 (occurs_launched (run := run) happens) first_lane frozen
            (le_n _) _ happens lawful).
Qed.
End Soundness.

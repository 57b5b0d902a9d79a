(** * The summaries of a script that checks cover every execution
    Not trusted. The folder Simulation holds the steps of the proof. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Import Past Ghosts Replies Scripts.
From Cuq Require Export Ghost Script.
Import ListNotations.

Section Soundness.
Variables (k : kernel) (c : contract) (o : proof_outline) (claimed : property -> bool) (all : list summary) (L : launch) (G : execution).
Hypothesis checked : summarise k c o claimed = Some all.
Hypothesis allowed_L : allowed c L.
Hypothesis consistent_G : consistent k c L G.

(** Nothing here needs the execution to be free of faults. *)
Let run : clean_run := Build_clean_run k c L G 0 consistent_G (fun _ earlier before _ => Nat.nlt_0_r earlier before).
Local Existing Instance run.

Definition stores_to (allocation at_byte : Z) (e : event) : bool :=
  match label_of e with
  | Accesses a => if stored a then ((target a =? allocation) && (offset a <=? at_byte) && (at_byte <? offset a + size a))%Z else false
  | _ => false
  end.

Lemma stores_to_spec (i : nat) (t : thread) (allocation at_byte : Z) :
  existsb (stores_to allocation at_byte) (past t i) = true <-> wrote_before G i t allocation at_byte.
Proof.
  induction i as [|i IH]; [split; [discriminate|now intros (w & _ & early & _)]|].
  assert (unrolled : wrote_before G (S i) t allocation at_byte <->
                     wrote_before G i t allocation at_byte \/
                     exists reply l, nth_error (events G) i = Some (Event t reply l) /\ stores_to allocation at_byte (Event t reply l) = true).
  { unfold stores_to. cbn [label_of]. split.
    - intros (w & a & [earlier| ->]%Nat.lt_succ_r%Nat.lt_eq_cases & [reply found] & hits); [left; exists w, a; unfold occurs; eauto|right].
      exists reply, (Accesses a). destruct (stored a); [|easy]. now rewrite !andb_true_iff, Z.eqb_eq, Z.leb_le, Z.ltb_lt.
    - intros [(w & a & earlier & hits)|(reply & [|a| | | | |] & found & hits)]; try discriminate; [exists w, a; auto|exists i, a].
      destruct (stored a); [|discriminate]. rewrite !andb_true_iff, Z.eqb_eq, Z.leb_le, Z.ltb_lt in hits.
      repeat split; try easy; [auto|now exists reply]. }
  rewrite unrolled, <- IH. destruct (past_cases t i) as [(reply & l & found)|idle].
  - rewrite (past_event (run := run) found), existsb_app. cbn [existsb]. rewrite orb_false_r, orb_true_iff. apply or_iff_compat_l.
    split; [eauto|]. intros (other & m & again & hits). change (nth_error (events G) i = Some (Event t reply l)) in found. congruence.
  - split; [rewrite idle; auto|]. intros [earlier|(reply & l & found & hits)]; [now rewrite idle|].
    rewrite (past_event (run := run) found), existsb_app. cbn [existsb]. rewrite hits. apply orb_true_r.
Qed.

Definition frozen_before (i : nat) : Prop :=
  forall w t a, w < i -> occurs G w t (Accesses a) -> stored a <> None -> is_frozen o (target a) = false.

Section Event.
Variables (i : nat) (t : thread) (l : label) (peer_lane allocation at_byte : Z).
Hypothesis happens : occurs G i t l.
Hypothesis in_warp : (0 <= peer_lane < 32)%Z.
Hypothesis unwritten : frozen_before i.

Definition view_at : viewpoint :=
  Build_viewpoint k c o claimed L t peer_lane allocation at_byte (existsb (stores_to allocation at_byte) (past t i)) allowed_L in_warp.
Local Existing Instance view_at.

Lemma earlier_plausible (j : nat) (m : label) : j < i -> occurs G j t m -> plausible (state_at t j) m.
Proof.
  intros earlier did. destruct m as [|a| | |[name [] [|lanes]] source answer| |]; try exact I.
  - split.
    + intros puts its_target within. apply stores_to_spec. now exists j, a.
    + intros ty reply frozen. apply (unwritten_load (run := run) ty reply did). intros w u b before writing puts same_target.
      rewrite <- same_target in frozen. apply eq_true_false_abs with (1 := frozen), (unwritten w u b); [lia|assumption..].
  - intros x called kind mask vote from rest its_code. exact (own_vote (run := run) did its_code eq_refl eq_refl).
Qed.

Lemma event_accounted : accounted all (state_at t i) (ghost o peer_lane t i) l.
Proof.
  assert (safety : forall j, j <= i -> forall n, safe all n (state_at t j) (ghost o peer_lane t j)).
  { induction j as [|j IH]; intros earlier n; [exact (summarise_safe (view := view_at) all checked (occurs_launched (run := run) happens) n)|].
    specialize (IH (Nat.lt_le_incl _ _ earlier)). destruct (past_cases t j) as [(reply & m & found)|idle].
    - rewrite (ghost_event o peer_lane found). apply (IH (S n) _ _ _ (event_steps (run := run) found)), (earlier_plausible j m earlier). now exists reply.
    - unfold state_at. rewrite (ghost_idle o peer_lane idle), idle. apply IH. }
  destruct happens as [reply found]. apply (safety i (le_n i) 1 _ _ _ (event_steps (run := run) found)).
Qed.

Lemma event_described :
  noticeable l ->
  exists s env, In s all /\ describes k c o L G s env i t l /\
                env peer = peer_lane /\ env watched_allocation = allocation /\ env watched_offset = at_byte.
Proof.
  intros noticed. assert (summarised all (state_at t i) (ghost o peer_lane t i) l) as (x & d & env & listed & fitting & describing).
  { pose proof event_accounted as accounting. destruct l; try contradiction; apply accounting. }
  destruct (fits_placed fitting) as [position its_peer its_allocation its_offset its_flag].
  exists (summary_in x d), env. split; [exact listed|]. split; [split|easy].
  - cbn [map]. now rewrite !(position (PositiveMap.empty Z)).
  - reflexivity.
  - apply fitting.
  - intros wanted value [known not_local]%lookup_in%filter_In. rewrite its_peer. apply (fits_slots fitting) in known. now destruct wanted.
  - rewrite its_flag, its_allocation, its_offset. intros flagged. apply stores_to_spec. cbn [wrote view_at] in flagged. now destruct existsb.
  - exact describing.
Qed.
End Event.

Let first_lane : (0 <= 0 < 32)%Z := conj (Z.le_refl 0) eq_refl.

Lemma always_frozen (i : nat) : frozen_before i.
Proof.
  induction i as [|i IH]; [easy|]. intros w t a [earlier| ->]%Nat.lt_succ_r%Nat.lt_eq_cases happens; [exact (IH w t a earlier happens)|].
  apply (event_accounted i t _ 0 0 0 happens first_lane IH).
Qed.

Theorem summarise_sound : cover k c o L G all /\ forall i t p, occurs G i t (Faults p) -> claimed p = false.
Proof.
  split.
  - intros i t l peer_lane allocation at_byte happens noticed in_warp. now apply event_described; try apply always_frozen.
  - intros i t p happens. exact (event_accounted i t _ 0 0 0 happens first_lane (always_frozen i)).
Qed.
End Soundness.

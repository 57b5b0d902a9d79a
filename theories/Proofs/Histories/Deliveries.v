(** * What is true of every value sent is true of every value received
    Not trusted. A shuffle hands over one lane's value, and a cell that is only ever written whole is read whole. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators FMapPositive.
From Cuq Require Export Channel.
From Cuq Require Import Answers Reads Replies.
Import ListNotations.
Local Open Scope Z_scope.

Section Meaning.
Variables (k : kernel) (c : contract) (o : proof_outline) (L : launch).

Definition keeps_channel (t : thread) (m : medium) (ch : channel) (value place : Z) : Prop :=
  holds L (channel_variables k m (wrap (channel_type ch) value) place (read t (PositiveMap.empty Z)) 0)
    (channel_invariant ch).

Definition whole_cell (ch : channel) (a : access) : Prop :=
  size a = size_of (channel_type ch) /\ offset a mod size_of (channel_type ch) = 0.

Definition sends (t : thread) (l : label) : Prop :=
  match l with
  | Arrives m value =>
      forall ch, channel_in o (InShuffle (name_of m)) = Some ch ->
      keeps_channel t (InShuffle (name_of m)) ch value (rank L t)
  | Accesses a =>
      forall ch, channel_in o (InMemory (target a)) = Some ch -> stored a <> None ->
      whole_cell ch a /\
      exists n, stored a = Some (bytes_of (channel_type ch) n) /\ keeps_channel t (InMemory (target a)) ch n (offset a)
  | _ => True
  end.

Definition receives (t : thread) (l : label) : Prop :=
  match l with
  | Leaves (Meeting name Shuffle (Lanes mask)) source answer =>
      forall ch, channel_in o (InShuffle name) = Some ch -> early_exit c = false -> 0 <= mask ->
      keeps_channel t (InShuffle name) ch answer (32 * warp L t + source)
  | Accesses a =>
      forall ch n, channel_in o (InMemory (target a)) = Some ch -> 0 < size_of (channel_type ch) -> whole_cell ch a ->
      loaded a = Some (bytes_of (channel_type ch) n) ->
      keeps_channel t (InMemory (target a)) ch n (offset a) \/
      is_shared k (target a) = false /\
      compute (contents L) (OpInitial (target a) (channel_type ch)) (offset a) 0 0 = wrap (channel_type ch) n
  | _ => True
  end.

Definition sent_below (G : execution) (limit : nat) : Prop :=
  forall i t l, (i < limit)%nat -> occurs G i t l -> sends t l.

Lemma keeps_channel_across (t u : thread) (m : medium) (ch : channel) (value other place : Z) :
  (within_block k m = true -> same_block t u = true) -> wrap (channel_type ch) value = wrap (channel_type ch) other ->
  keeps_channel u m ch other place -> keeps_channel t m ch value place.
Proof.
  unfold keeps_channel, holds. intros near ->. erewrite eval_pointwise; [exact (fun kept => kept)|].
  unfold channel_variables. destruct (within_block k m); [|now intros [[[]|[]|]|[[]|[]|]|]].
  destruct (proj1 (same_block_iff _ _) (near eq_refl)) as (same_x & same_y & same_z).
  intros [[[]|[]|]|[[]|[]|]|]; cbn [read]; congruence.
Qed.
End Meaning.

Lemma same_cell (size first second at_byte : Z) :
  first mod size = 0 -> second mod size = 0 -> first <= at_byte < first + size -> second <= at_byte < second + size ->
  first = second.
Proof.
  intros first_aligned second_aligned in_first in_second.
  apply Z.mod_divide in first_aligned as [p ->], second_aligned as [q ->]; try lia. f_equal. nia.
Qed.

Section Deliveries.
Context {run : clean_run}.
Variable o : proof_outline.

Section Cell.
Context {r : nat} {t : thread} {a : access} {ch : channel} {got : Z}.
Hypotheses (happens : occurs G r t (Accesses a)) (early : (r < horizon)%nat) (sent : sent_below k o L G r).
Hypotheses (listed : channel_in o (InMemory (target a)) = Some ch) (whole : whole_cell ch a).
Hypothesis loading : loaded a = Some got.

Lemma cell_reads {x : location} : covers k t a x -> reads k G r x (byte_of a got x).
Proof. intros covering. now exists t, a, got. Qed.

Lemma source_fills {x : location} {w : nat} :
  covers k t a x -> source_of G r (byte x) = Some w ->
  (w < r)%nat /\
  exists u b n, occurs G w u (Accesses b) /\ stored b = Some (bytes_of (channel_type ch) n) /\ offset b = offset a /\
    (forall y, covers k t a y -> covers k u b y) /\ (is_shared k (target a) = true -> same_block t u = true) /\
    keeps_channel k L u (InMemory (target a)) ch n (offset a).
Proof using All.
  intros covering source. pose proof (reads_written _ _ _ _ is_consistent _ _ _ (cell_reads covering)) as origin.
  rewrite source in origin. destruct origin as (earlier & u & b & v & writing & also & puts & _).
  split; [exact earlier|].
  destruct (covers_overlap covering also) as (same_target & _ & near).
  pose proof (sent _ _ _ earlier writing ch) as kept.
  rewrite <- same_target in kept. destruct (kept listed) as ([size_b aligned_b] & n & its_value & good); [congruence|].
  destruct whole as [size_a aligned_a].
  destruct covering as (in_a & within_a & copy_a), also as (in_b & within_b & copy_b).
  assert (same_offset : offset b = offset a) by (apply (same_cell (size_of (channel_type ch)) _ _ (byte x)); lia).
  rewrite same_offset in good. exists u, b, n. repeat (split; [assumption|]). split; [|now split].
  intros y (in_y & within_y & copy_y). split; [congruence|]. split; [lia|congruence].
Qed.

Lemma source_writes {x y : location} {w : nat} :
  covers k t a x -> covers k t a y -> source_of G r (byte x) = Some w -> is_write k G w y.
Proof.
  intros in_x in_y (_ & u & b & n & writing & puts & _ & fills & _)%(source_fills in_x). eexists. exists u, b. eauto 6.
Qed.

(** No byte is older than the write from which another comes. *)
Lemma not_torn {x y : location} {w : nat} :
  covers k t a x -> covers k t a y -> source_of G r (byte x) = Some w ->
  ~ match source_of G r (byte y) with Some v => co G v w | None => True end.
Proof.
  intros in_x in_y source stale. pose proof (source_writes in_x in_y source) as writes_y.
  destruct (source_fills in_x source) as (earlier & u & b & _ & writing & _ & _ & fills & _).
  pose proof (ex_intro _ _ (cell_reads in_y) : is_read k G r y) as reads_y.
  apply (is_clean Race r early). right. exists w. split; [exact earlier|]. split; [|split].
  - exists y. split; [exists u, b; auto|]. split; [now exists t, a|now left].
  - intros strong. apply (no_tearing _ _ _ _ is_consistent w r x y strong).
    + split; [exact (ex_intro _ _ (cell_reads in_x))|exact source].
    + split; [exact reads_y|]. split; [exact writes_y|]. split; [lia|exact stale].
  - intros ordered. exact (not_stale reads_y writes_y (conj earlier ordered) stale).
Qed.

Lemma one_source {x y : location} : covers k t a x -> covers k t a y -> source_of G r (byte x) = source_of G r (byte y).
Proof.
  intros in_x in_y. pose proof (fun w => not_torn (w := w) in_x in_y) as y_fresh.
  pose proof (fun w => not_torn (w := w) in_y in_x) as x_fresh.
  destruct (source_of G r (byte x)) as [w|] eqn:from_x, (source_of G r (byte y)) as [v|] eqn:from_y;
    [|now destruct (y_fresh w)|now destruct (x_fresh v)|reflexivity].
  specialize (y_fresh w eq_refl). specialize (x_fresh v eq_refl).
  pose proof (source_writes in_x in_x from_x) as w_writes. pose proof (source_writes in_y in_x from_y) as v_writes.
  destruct (source_fills in_x from_x) as [w_earlier _], (source_fills in_y from_y) as [v_earlier _].
  destruct (lt_eq_lt_dec v w) as [[earlier| ->]|later]; [exfalso|reflexivity|exfalso].
  - apply (writes_ordered v_writes w_writes); [lia|tauto].
  - apply (writes_ordered w_writes v_writes); [lia|tauto].
Qed.
End Cell.

Lemma cell_delivered {r : nat} {t : thread} {a : access} :
  occurs G r t (Accesses a) -> (r < horizon)%nat -> sent_below k o L G r -> receives k c o L t (Accesses a).
Proof.
  intros happens early sent ch n listed sized whole loading.
  set (place i := Location (target a) (if is_shared k (target a) then Some (block_x t, block_y t, block_z t) else None)
                    (offset a + i)).
  assert (covering : forall i, 0 <= i < size_of (channel_type ch) -> covers k t a (place i)).
  { intros i inside. destruct whole as [its_size _]. repeat split; cbn [byte place]; lia. }
  assert (first : covers k t a (place 0)) by (apply covering; lia).
  pose proof (fun y => one_source (y := y) happens early sent listed whole loading first) as alike.
  destruct (source_of G r (byte (place 0))) as [w|] eqn:source.
  - left. destruct (source_fills happens early sent listed whole loading first source)
      as (_ & u & b & m & writing & puts & same_offset & fills & near & good).
    revert good. apply keeps_channel_across; [exact near|]. apply (wrap_of_bytes _ _ _ sized). intros i inside%covering.
    pose proof (reads_written _ _ _ _ is_consistent _ _ _ (cell_reads happens loading inside)) as origin.
    rewrite <- (alike _ inside) in origin.
    assert (same_byte : byte_of a (bytes_of (channel_type ch) n) (place i) =
                        byte_of b (bytes_of (channel_type ch) m) (place i)).
    { apply (writes_unique (proj2 origin)). exists u, b. eauto 6. }
    unfold byte_of in same_byte. cbn [byte place] in same_byte. now rewrite same_offset, Z.add_simpl_l in same_byte.
  - right. assert (global : is_shared k (target a) = false).
    { apply not_true_iff_false. intros shared. apply (is_clean Memory r early). right. exists (place 0).
      split; [exact (ex_intro _ _ (cell_reads happens loading first))|]. split; [|exact source].
      cbn [copy place]. now rewrite shared. }
    split; [exact global|]. apply (launch_load _ _ happens); [|easy|easy|apply whole|easy].
    intros x value (t' & a' & _ & again & inside & _). destruct (occurs_unique happens again) as [<- [= <-]].
    symmetry. now apply alike.
Qed.

Lemma shuffle_delivered {j : nat} {t : thread} {m : meeting} {source answer : Z} :
  occurs G j t (Leaves m source answer) -> (j < horizon)%nat -> sent_below k o L G j ->
  receives k c o L t (Leaves m source answer).
Proof.
  intros leaves early sent. destruct m as [name [] [|mask]]; try exact I. intros ch listed strict natural.
  destruct (source_exists strict leaves) as (u & exists_u & invited & its_lane); [now exists mask|reflexivity|].
  destruct (member_awaited strict leaves exists_u invited) as (i & value & waited).
  destruct (answers_group _ _ _ _ is_consistent _ _ _ _ _ leaves) as (given & _ & complete & answered).
  rewrite (answered value)
    by (apply in_map_iff; exists (u, value); split; [now rewrite <- its_lane|apply complete; now exists i]).
  destruct (awaited_by leaves waited) as (n & arrives & _).
  destruct (awaited_joins leaves (Nat.lt_le_incl _ _ early) waited) as (earlier & [other again] & _).
  destruct (occurs_unique arrives again) as [_ [= -> <-]]. apply member_iff in invited as (near & same_warp & _).
  replace (32 * warp L t + source) with (rank L u) by (rewrite same_warp, <- its_lane; now apply Z.div_mod).
  now apply (keeps_channel_across k L t u _ _ value value), (sent _ _ _ earlier arrives).
Qed.

Theorem delivered {j : nat} {t : thread} {l : label} :
  occurs G j t l -> (j < horizon)%nat -> sent_below k o L G j -> receives k c o L t l.
Proof. destruct l; try (intros; exact I); [apply cell_delivered|apply shuffle_delivered]. Qed.
End Deliveries.

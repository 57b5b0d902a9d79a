(** * What a read sees of the writes that happen before it
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Export Past.
Local Open Scope Z_scope.

Lemma wrap_modulo (ty : type) (n least count : Z) :
  range_of ty = Some (least, count) -> wrap ty n = (n - least) mod count + least.
Proof.
  unfold wrap. intros ->. destruct (Z.leb_spec least n), (Z.ltb_spec n (least + count)); try reflexivity.
  cbn [andb]. rewrite Z.mod_small; lia.
Qed.

Lemma wrap_of_bits (ty : type) (m n : Z) :
  0 < size_of ty -> (forall b, 0 <= b < 8 * size_of ty -> Z.testbit m b = Z.testbit n b) -> wrap ty m = wrap ty n.
Proof.
  intros sized same_bits.
  assert (exists least width, range_of ty = Some (least, 2 ^ width) /\ 0 <= width <= 8 * size_of ty)
    as (least & width & range & narrow).
  { destruct ty; [easy|now exists 0, 1|..]; eexists; match goal with |- context [size_of ?ty] =>
      now exists (8 * size_of ty) end. }
  rewrite !(wrap_modulo _ _ _ _ range), <- (Zminus_mod_idemp_l m), <- (Zminus_mod_idemp_l n). do 3 f_equal.
  apply Z.bits_inj'. intros b natural. rewrite !Z.testbit_mod_pow2 by lia.
  destruct (Z.ltb_spec b width); [apply same_bits; lia|reflexivity].
Qed.

Lemma wrap_of_bytes (ty : type) (m n : Z) :
  0 < size_of ty ->
  (forall i, 0 <= i < size_of ty -> (bytes_of ty m / 256 ^ i) mod 256 = (bytes_of ty n / 256 ^ i) mod 256) ->
  wrap ty m = wrap ty n.
Proof.
  intros sized same_bytes. apply (wrap_of_bits _ _ _ sized). intros b in_range.
  pose proof (Z.div_mod b 8 ltac:(easy)) as split_b. pose proof (Z.mod_pos_bound b 8 eq_refl) as in_byte.
  assert (in_its_byte : forall v, Z.testbit v b = Z.testbit ((bytes_of ty v / 256 ^ (b / 8)) mod 256) (b mod 8)).
  { intros v. change 256 with (2 ^ 8). rewrite <- Z.pow_mul_r, Z.mod_pow2_bits_low, Z.div_pow2_bits by lia.
    unfold bytes_of. rewrite Z.land_spec, Z.ones_spec_low, andb_true_r by lia. f_equal. lia. }
  rewrite !in_its_byte, same_bytes by lia. reflexivity.
Qed.

Section Reads.
Context {run : clean_run}.

Lemma covers_overlap {t u : thread} {a b : access} {x : location} :
  covers k t a x -> covers k u b x ->
  target a = target b /\ (offset a < offset b + size b /\ offset b < offset a + size a) /\
  (is_shared k (target a) = true -> same_block t u = true).
Proof.
  intros (in_a & within_a & copy_a) (in_b & within_b & copy_b). split; [congruence|]. split; [lia|].
  intros shared. rewrite <- in_b, in_a, shared in copy_b. rewrite shared in copy_a. apply same_block_iff.
  repeat split; congruence.
Qed.

Lemma writes_unique {w : nat} {x : location} {b b' : Z} : writes k G w x b -> writes k G w x b' -> b = b'.
Proof.
  intros (t & a & v & first & _ & puts & ->) (u & a' & v' & second & _ & puts' & ->).
  destruct (occurs_unique first second) as [_ [= <-]]. congruence.
Qed.

(** Write [w] comes before [r] in the list, and happens before it. *)
Definition precedes (w r : nat) : Prop := (w < r)%nat /\ hb k L G w r.

Lemma not_stale {w r : nat} {x : location} :
  is_read k G r x -> is_write k G w x -> precedes w r ->
  ~ match source_of G r (byte x) with Some v => co G v w | None => True end.
Proof.
  intros reading writing [earlier ordered] stale. apply (coherence _ _ _ _ is_consistent _ _ x ordered), t_step.
  right. right. repeat split; auto. lia.
Qed.

Lemma writes_ordered {v w : nat} {x : location} :
  is_write k G v x -> is_write k G w x -> (v < w < horizon)%nat -> ~ ~ (co G v w \/ co G w v).
Proof.
  intros first second [earlier early] unordered. apply (is_clean Race w early). right. exists v.
  assert (touching : forall i, is_write k G i x -> touches k G i x).
  { intros i (b & t & a & value & happens & covering & _). now exists t, a. }
  pose proof (co_total _ _ _ _ is_consistent v w x first second ltac:(lia)) as total.
  split; [exact earlier|]. split; [exists x; auto|tauto].
Qed.

(** Two reads agree if every write before either happens before the other. *)
Lemma same_byte {r s : nat} {x : location} {b b' : Z} :
  reads k G r x b -> reads k G s x b' -> (r < horizon)%nat -> (s < horizon)%nat ->
  (forall w, is_write k G w x -> (w < r)%nat -> precedes w s) ->
  (forall w, is_write k G w x -> (w < s)%nat -> precedes w r) ->
  b = b'.
Proof.
  intros r_reads s_reads r_early s_early before_s before_r.
  pose proof (reads_written _ _ _ _ is_consistent _ _ _ r_reads) as from_r.
  pose proof (reads_written _ _ _ _ is_consistent _ _ _ s_reads) as from_s.
  pose proof (fun w writing earlier => not_stale (ex_intro _ b r_reads) writing (before_r w writing earlier))
    as fresh_r.
  pose proof (fun w writing earlier => not_stale (ex_intro _ b' s_reads) writing (before_s w writing earlier))
    as fresh_s.
  destruct (source_of G r (byte x)) as [v|] eqn:source_r, (source_of G s (byte x)) as [w|].
  - destruct from_r as [v_earlier v_writes], from_s as [w_earlier w_writes].
    pose proof (ex_intro _ b v_writes : is_write k G v x) as v_writing.
    pose proof (ex_intro _ b' w_writes : is_write k G w x) as w_writing.
    specialize (fresh_r w w_writing w_earlier). specialize (fresh_s v v_writing v_earlier).
    destruct (lt_eq_lt_dec v w) as [[earlier| ->]|later]; [exfalso|exact (writes_unique v_writes w_writes)|exfalso].
    + apply (writes_ordered v_writing w_writing); [lia|tauto].
    + apply (writes_ordered w_writing v_writing); [lia|tauto].
  - destruct from_r as [earlier writing]. now destruct (fresh_s v (ex_intro _ b writing) earlier).
  - destruct from_s as [earlier writing]. now destruct (fresh_r w (ex_intro _ b' writing) earlier).
  - destruct (copy x) eqn:owned; [|now rewrite from_r, from_s].
    destruct (is_clean Memory r r_early). right. exists x. split; [now exists b|]. split; congruence.
Qed.
End Reads.

(** * What the source's relations between events say of their images
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Export Mapping Threads.

(** The setting of the whole proof. [trace] is a prefix of the trace whose image is [X]. *)
Class mapped_run : Type := {
  k : kernel; L : launch; trace : list event; X : Ptx.execution;
  long_enough : 3 * length trace <= Ptx.count X;
  is_mapped : forall i t l, occurs (mapped_back trace X) i t l -> maps_event k L trace X i t l;
  ptx_holds : Ptx.consistent X;
  is_listed : reads_come_later X }.

Notation G := (mapped_back trace X).

Arguments core_of : simpl never.

Ltac positions := unfold first_of, core_of, last_of in *; lia.

Section Images.
Context {run : mapped_run}.

Definition part_of (i p : nat) : Prop := first_of i <= p <= last_of i.

Lemma core_part (i : nat) : part_of i (core_of i).
Proof. unfold part_of. positions. Qed.

Lemma occurs_unique {i : nat} {t u : thread} {l m : label} : occurs G i t l -> occurs G i u m -> t = u /\ l = m.
Proof. intros [reply first] [other second]. split; congruence. Qed.

Lemma occurs_within {i : nat} {t : thread} {l : label} : occurs G i t l -> i < length trace.
Proof. intros [reply found]. apply nth_error_Some. cbn in found. congruence. Qed.

(** ** Threads *)

Section Pair.
Context {i j p q : nat} {t u : thread} {l m : label}.
Hypotheses (first : occurs G i t l) (second : occurs G j u m) (of_first : part_of i p) (of_second : part_of j q).

Lemma issuers :
  Ptx.same_device X p q = true /\ Ptx.same_cta X p q = same_block t u /\ Ptx.same_issuer X p q = same_thread t u.
Proof.
  unfold Ptx.same_cta, Ptx.same_issuer, Ptx.same_device.
  destruct (proj2 (is_mapped _ _ _ first) p of_first) as [-> ->], (proj2 (is_mapped _ _ _ second) q of_second)
    as [-> ->]. easy.
Qed.

Lemma po_parts : t = u -> p < q -> Ptx.po X p q = true.
Proof.
  intros same earlier. unfold Ptx.po. destruct issuers as (_ & _ & ->). pose proof (occurs_within second).
  pose proof long_enough.
  rewrite !andb_true_iff, !Nat.ltb_lt. unfold part_of in *. split; [positions|]. now destruct (same_thread_spec t u).
Qed.

Lemma provides_includes {test : ordering -> bool} {s : scope} :
  provides test s (Ptx.act X p) = true -> reaches s t u = true -> Ptx.includes X p q = true.
Proof.
  unfold provides, Ptx.includes. destruct issuers as (-> & -> & _).
  destruct (Ptx.mode_in _) as [|o []], s; now rewrite ?andb_false_r.
Qed.
End Pair.

Lemma provides_ordered {test : ordering -> bool} {s : scope} {p : nat} :
  provides test s (Ptx.act X p) = true -> Ptx.ordered_as X test p = true.
Proof. unfold provides, Ptx.ordered_as. destruct (Ptx.mode_in _); [easy|]. now intros [ordered _]%andb_prop. Qed.

Lemma provides_fence {test : ordering -> bool} {s : scope} {p : nat} :
  fence_or_nothing (Ptx.act X p) = true -> provides test s (Ptx.act X p) = true ->
  Ptx.is_fence X p = true /\ Ptx.is_access X p = false.
Proof. unfold Ptx.is_fence, Ptx.is_access. now destruct (Ptx.act X p). Qed.

Lemma strong_parts {i j p q : nat} {t u : thread} {l m : label} {one other : ordering -> bool} {s r : scope} :
  occurs G i t l -> occurs G j u m -> part_of i p -> part_of j q -> p <> q ->
  provides one s (Ptx.act X p) = true -> provides other r (Ptx.act X q) = true -> reaches s t u = true ->
  reaches r u t = true ->
  (Ptx.is_access X p = true -> Ptx.is_access X q = true -> Ptx.same_bytes X p q = true) ->
  Ptx.morally_strong X p q = true.
Proof.
  intros first second of_first of_second distinct strong_p strong_q forth back same. unfold Ptx.morally_strong.
  rewrite (provides_includes first second of_first of_second strong_p forth),
    (provides_includes second first of_second of_first strong_q back), orb_true_r, (proj2 (Nat.eqb_neq p q) distinct).
  destruct (Ptx.is_access X p), (Ptx.is_access X q); cbn; auto.
Qed.

(** ** Accesses *)

Lemma access_image {i : nat} {t : thread} {a : access} :
  occurs G i t (Accesses a) -> exists m, Ptx.act X (core_of i) = Ptx.Move (space_in k a) (with_mode a m).
Proof. intros [(_ & _ & moves & _) _]%is_mapped. eauto. Qed.

Lemma atomic_image {i : nat} {t : thread} {a : access} {o : ordering} {s : scope} :
  occurs G i t (Accesses a) -> mode_of a = Atomic o s ->
  provides any_ordering s (Ptx.act X (core_of i)) = true /\
  (is_release o && is_some (stored a) = true ->
   provides is_release s (Ptx.act X (core_of i)) || provides is_release s (Ptx.act X (first_of i)) = true) /\
  (is_acquire o && is_some (loaded a) = true ->
   provides is_acquire s (Ptx.act X (core_of i)) || provides is_acquire s (Ptx.act X (last_of i)) = true) /\
  (Ptx.is_sc o = true -> provides Ptx.is_sc s (Ptx.act X (first_of i)) = true).
Proof.
  intros [(_ & _ & _ & strong) _]%is_mapped atomic. unfold strong_enough in strong. rewrite atomic in strong.
  apply andb_prop in strong as [[[plain releases]%andb_prop acquires]%andb_prop leads].
  rewrite implb_true_iff in releases, acquires, leads. auto.
Qed.

Lemma fence_image {i : nat} {t : thread} {o : ordering} {s : scope} (test : ordering -> bool) :
  occurs G i t (Fences o s) -> (forall have, at_least o have = true -> test have = true) ->
  provides test s (Ptx.act X (core_of i)) = true /\ fence_or_nothing (Ptx.act X (core_of i)) = true.
Proof.
  intros [(_ & _ & [fence strong]%andb_prop) _]%is_mapped implied. split; [|exact fence]. revert strong.
  unfold provides. cbn [core image_at].
  destruct (Ptx.mode_in _); [easy|]. now intros [->%implied ->]%andb_prop.
Qed.

Lemma write_touches {i : nat} {x : location} : is_write k G i x -> touches k G i x.
Proof. intros (b & t & a & v & happens & covered & _). now exists t, a. Qed.

Lemma read_touches {i : nat} {x : location} : is_read k G i x -> touches k G i x.
Proof. intros (b & t & a & v & happens & covered & _). now exists t, a. Qed.

Lemma touches_within {i : nat} {x : location} : touches k G i x -> i < length trace.
Proof. now intros (t & a & happens%occurs_within & _). Qed.

Lemma write_image {i : nat} {x : location} : is_write k G i x <-> touches k G i x /\ Ptx.is_write X (core_of i) = true.
Proof.
  unfold Ptx.is_write, Ptx.stores. split.
  - intros writing. split; [now apply write_touches|].
    destruct writing as (b & t & a & v & [m ->]%access_image & _ & value & _).
    cbn. now rewrite value.
  - intros [(t & a & happens & covered) writing]. destruct (access_image happens) as [m image].
    rewrite image in writing. cbn in writing.
    destruct (stored a) as [v|] eqn:value; [|easy]. now exists (byte_of a v x), t, a, v.
Qed.

Lemma read_image {i : nat} {x : location} : is_read k G i x <-> touches k G i x /\ Ptx.is_read X (core_of i) = true.
Proof.
  unfold Ptx.is_read, Ptx.loads. split.
  - intros reading. split; [now apply read_touches|].
    destruct reading as (b & t & a & v & [m ->]%access_image & _ & value & _).
    cbn. now rewrite value.
  - intros [(t & a & happens & covered) reading]. destruct (access_image happens) as [m image].
    rewrite image in reading. cbn in reading.
    destruct (loaded a) as [v|] eqn:value; [|easy]. now exists (byte_of a v x), t, a, v.
Qed.

Lemma touched_byte {i : nat} {x : location} : touches k G i x -> In (byte x) (Ptx.bytes X (core_of i)).
Proof.
  intros (t & a & [m image]%access_image & _ & inside & _). unfold Ptx.bytes. rewrite image. cbn. apply in_map_iff.
  exists (Z.to_nat (byte x - offset a)). rewrite in_seq. lia.
Qed.

Lemma one_variable {i j : nat} {t u : thread} {a b : access} {x : location} (test : access -> access -> bool) :
  occurs G i t (Accesses a) -> occurs G j u (Accesses b) -> covers k t a x ->
  (forall m n, test (with_mode a m) (with_mode b n) = test a b) ->
  Ptx.in_one_variable X test (core_of i) (core_of j) = true <->
  test a b = true /\ in_allocation x = target b /\
  copy x = if is_shared k (target b) then Some (block_x u, block_y u, block_z u) else None.
Proof.
  intros first second (-> & _ & ->) ignores_mode. unfold Ptx.in_one_variable.
  destruct (issuers first second (core_part i) (core_part j)) as (_ & -> & _), (access_image first) as [m ->],
    (access_image second) as [n ->].
  cbn [Ptx.access_in target with_mode]. rewrite ignores_mode. unfold space_in.
  destruct (is_shared k (target a)), (is_shared k (target b)); rewrite ?andb_true_iff, ?same_block_iff, ?Z.eqb_eq;
    intuition congruence.
Qed.

Lemma share_image {i j : nat} {u : thread} {b : access} {x : location} : touches k G i x -> occurs G j u (Accesses b) ->
  Ptx.share_byte X (byte x) (core_of i) (core_of j) = true <-> covers k u b x.
Proof.
  intros (t & a & first & covered) second. unfold Ptx.share_byte. rewrite (one_variable _ first second covered) by easy.
  unfold Ptx.within, covers in *. rewrite !andb_true_iff, !Z.leb_le, !Z.ltb_lt. tauto.
Qed.

Lemma both_touch {i j : nat} {x : location} :
  touches k G i x -> touches k G j x -> Ptx.share_byte X (byte x) (core_of i) (core_of j) = true.
Proof. intros first (u & b & second & covered). now apply (share_image first second). Qed.

(** Both touch some byte, and have one offset and size. *)
Definition aligned (i j : nat) : Prop :=
  exists t a u b x, occurs G i t (Accesses a) /\ occurs G j u (Accesses b) /\ covers k t a x /\ covers k u b x /\
                    offset a = offset b /\ size a = size b.

Lemma aligned_touches {i j : nat} : aligned i j -> forall x, touches k G i x <-> touches k G j x.
Proof.
  intros (t & a & u & b & y & first & second & (a_target & _ & a_copy) &
           (b_target & _ & b_copy) & same_offset & same_size) x.
  assert (same : covers k t a x <-> covers k u b x).
  { unfold covers. now rewrite <- a_copy, <- b_copy, <- a_target, <- b_target, same_offset, same_size. }
  split; intros (v & d & happens & covered).
  - destruct (occurs_unique first happens) as [<- [= <-]]. exists u, b. tauto.
  - destruct (occurs_unique second happens) as [<- [= <-]]. exists t, a. tauto.
Qed.

Lemma aligned_trans {i m j : nat} : aligned i m -> aligned m j -> aligned i j.
Proof.
  intros (t & a & u & b & x & first & middle & left & shared & ? & ?) onward.
  destruct (proj1 (aligned_touches onward x)) as (w & e & last & right); [now exists u, b|].
  destruct onward as (u' & b' & v & d & _ & again & second & _ & _ & ? & ?).
  destruct (occurs_unique middle again) as [<- [= <-]], (occurs_unique second last) as [<- [= <-]].
  exists t, a, v, d, x. intuition congruence.
Qed.

Lemma aligned_image {i j : nat} : aligned i j -> Ptx.same_bytes X (core_of i) (core_of j) = true.
Proof.
  intros (t & a & u & b & x & first & second & covered & (same_target & _ & same_copy) & same_offset & same_size).
  apply (one_variable _ first second covered); [easy|]. now rewrite same_offset, same_size, !Z.eqb_refl.
Qed.

Lemma strong_aligned {i j : nat} {x : location} :
  morally_strong G i j -> touches k G i x -> touches k G j x -> aligned i j.
Proof.
  intros (_ & t & a & u & b & first & second & same) (t' & a' & first' & left) (u' & b' & second' & right).
  destruct (occurs_unique first first') as [<- [= <-]], (occurs_unique second second') as [<- [= <-]].
  now exists t, a, u, b, x.
Qed.

Lemma inclusive_sym {i j : nat} : inclusive G i j -> inclusive G j i.
Proof. intros (t & l & o & s & u & m & p & r & facts). exists u, m, p, r, t, l, o, s. tauto. Qed.

Lemma strong_sym {i j : nat} : morally_strong G i j -> morally_strong G j i.
Proof. intros (both%inclusive_sym & t & a & u & b & facts). split; [exact both|]. exists u, b, t, a. intuition. Qed.

Lemma strong_core {i j : nat} : morally_strong G i j -> Ptx.is_strong X (core_of i) = true.
Proof.
  intros ((t & l & o & s & _ & _ & _ & _ & first & atomic & _) & t' & a & _ & _ & again & _).
  destruct (occurs_unique first again) as [<- ->]. exact (provides_ordered (proj1 (atomic_image again atomic))).
Qed.

Lemma strong_image {i j : nat} {x : location} : morally_strong G i j -> touches k G i x -> touches k G j x -> i <> j ->
  Ptx.morally_strong X (core_of i) (core_of j) = true.
Proof.
  intros strong left right distinct. pose proof (aligned_image (strong_aligned strong left right)) as same.
  destruct strong
    as ((t & l & o & s & u & m & p & r & first & one & second & other & forth & back) & t' & a & u' & b & first' &
         second' & _).
  destruct (occurs_unique first first') as [<- ->], (occurs_unique second second') as [<- ->].
  refine (strong_parts first second (core_part i) (core_part j) _
            (proj1 (atomic_image first one)) (proj1 (atomic_image second other)) forth back (fun _ _ => same)).
            positions.
Qed.

(** ** Communication *)

Lemma write_origin {p : nat} : Ptx.is_write X p = true -> p < 3 * length trace ->
  exists w t a, p = core_of w /\ occurs G w t (Accesses a).
Proof.
  intros writing inside. pose proof (Nat.div_mod p 3) as parts. pose proof (Nat.mod_upper_bound p 3) as remainder.
  destruct (nth_error trace (p / 3)) as [[t reply l]|] eqn:found; [|apply nth_error_None in found; lia].
  assert (happens : occurs G (p / 3) t l) by now exists reply.
  destruct (is_mapped _ _ _ happens) as [(lead & trail & middle) _].
  cbn [leading trailing core image_at] in *. unfold Ptx.is_write, Ptx.stores in writing.
  assert (p = first_of (p / 3) \/ p = core_of (p / 3) \/ p = last_of (p / 3)) as [here|[here|here]] by positions;
    rewrite <- here in *.
  - now destruct (Ptx.act X p).
  - destruct l; eauto; try destruct (orders_memory _); now destruct (Ptx.act X p).
  - now destruct (Ptx.act X p).
Qed.

Lemma source_image {r : nat} {x : location} : is_read k G r x ->
  Ptx.reads_its_source X (core_of r) (byte x) = true /\
  Ptx.source X (core_of r) (byte x) = option_map core_of (source_of G r (byte x)) /\
  forall w, source_of G r (byte x) = Some w -> w < r /\ is_write k G w x /\ Ptx.rf X (core_of w) (core_of r) = true.
Proof.
  intros [touching reading]%read_image. pose proof (Ptx.reads_written X ptx_holds _ reading) as sourced.
  rewrite forallb_forall in sourced. specialize (sourced _ (touched_byte touching)). split; [exact sourced|].
  unfold Ptx.reads_its_source in sourced. cbn [source_of mapped_back].
  destruct (Ptx.source X (core_of r) (byte x)) as [p|] eqn:from; [|easy].
  apply andb_prop in sourced as [[writing sharing]%andb_prop _]. assert (edge : Ptx.rf X p (core_of r) = true).
  { unfold Ptx.rf. rewrite writing, reading. apply existsb_exists. exists (byte x). rewrite from, Nat.eqb_refl.
    auto using touched_byte. }
  pose proof (is_listed _ _ edge) as earlier. pose proof (touches_within touching).
  destruct (write_origin writing) as (w & t & a & -> & happens); [positions|]. cbn [option_map].
  replace (core_of w / 3) with w by (apply Nat.div_unique with 1; positions). split; [easy|]. intros ? [= <-].
  split; [positions|]. split; [|exact edge]. apply write_image. split; [|exact writing].
  exists t, a. split; [exact happens|]. now apply (share_image touching happens).
Qed.

Lemma rf_image {x : location} {w r : nat} :
  rf_at k G x w r -> w < r /\ is_write k G w x /\ Ptx.rf X (core_of w) (core_of r) = true.
Proof. intros [reading from]. now apply (source_image reading). Qed.

Lemma rb_image {x : location} {r w : nat} : rb_at k G x r w -> Ptx.fr X (core_of r) (core_of w) = true.
Proof.
  intros (reading & [written writing]%write_image & distinct & stale).
  destruct (source_image reading) as (_ & from & _).
  apply read_image in reading as [touching reading]. unfold Ptx.fr.
  rewrite reading, writing, (proj2 (Nat.eqb_neq _ _)) by positions.
  apply existsb_exists. exists (byte x). rewrite (both_touch touching written), from. split; [now apply touched_byte|].
  now destruct (source_of G r (byte x)).
Qed.

Lemma link_image {x : location} {w r : nat} : morally_strong G w r -> rf_at k G x w r ->
  aligned w r /\ Ptx.observation X (core_of w) (core_of r).
Proof.
  intros strong link. destruct (rf_image link) as (earlier & written%write_touches & edge).
  destruct link as [read%read_touches _].
  split; [exact (strong_aligned strong written read)|]. apply t_step. rewrite edge.
  apply (strong_image strong written read). lia.
Qed.

Lemma observes_image {w r : nat} : observes k G w r ->
  w < r /\ aligned w r /\ Ptx.observation X (core_of w) (core_of r) /\
  (Ptx.is_write X (core_of w) = true /\ Ptx.is_strong X (core_of w) = true) /\
  Ptx.is_read X (core_of r) = true /\ Ptx.is_strong X (core_of r) = true.
Proof.
  induction 1 as [w r (strong & x & link)|w m r _ (? & left & first & ? & _) _ (? & right & second & _ & ?)].
  - destruct (link_image strong link), (rf_image link) as (? & [_ ?]%write_image & _), link as [[_ ?]%read_image _].
    auto 8 using (strong_core strong), (strong_core (strong_sym strong)).
  - split; [lia|]. split; [exact (aligned_trans left right)|]. split; [exact (t_trans _ _ _ _ _ first second)|easy].
Qed.
End Images.

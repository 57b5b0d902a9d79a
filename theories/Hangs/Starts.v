(** * Starting blocks
    Not trusted. The first part of a hang starts blocks one after another, each when there is room
    for it, and lets their threads take some steps in between. A block is named by any of its threads. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Tables BarrierInstances Threads Termination Sequential Machine MachineProof.
Import ListNotations.

Section Blocks.
Variable L : launch.
Local Notation index := (block_index L).

Definition has_begun (begun : list thread) (b : Z) : bool := existsb (fun t => (index t =? b)%Z) begun.

Definition may_run (begun : list thread) (t : thread) : bool := is_launched L t &&& has_begun begun (index t).

Lemma has_begun_iff (begun : list thread) (b : Z) : has_begun begun b = true <-> In b (map index begun).
Proof. unfold has_begun. rewrite existsb_exists, in_map_iff. setoid_rewrite Z.eqb_eq. firstorder. Qed.

Lemma may_run_iff (begun : list thread) (t : thread) :
  may_run begun t = true <-> launched L t /\ In (index t) (map index begun).
Proof. unfold may_run. now rewrite both_true, is_launched_iff, has_begun_iff. Qed.

Lemma index_range {t : thread} : launched L t -> (0 <= index t < input L 4 * (input L 5 * input L 6))%Z.
Proof.
  intros (_ & _ & _ & x & y & z). unfold block_index.
  assert (row : (0 <= block_y t + input L 5 * block_z t < input L 5 * input L 6)%Z) by (clear x; nia).
  revert row. generalize (block_y t + input L 5 * block_z t)%Z (input L 5 * input L 6)%Z. clear - x. nia.
Qed.

Lemma same_index {t u : thread} : launched L t -> launched L u -> index t = index u -> In u (block_of (positions L) t).
Proof.
  intros first second same. apply in_block_of; [easy|]. split; [easy|]. apply same_block_iff.
  destruct first as (_ & _ & _ & t_x & t_y & _), second as (_ & _ & _ & u_x & u_y & _).
  unfold block_index in same. rewrite !(Z.add_comm (block_x _)) in same.
  apply Z.div_mod_unique in same as [same_row same_x]; [|now left..]. rewrite !(Z.add_comm (block_y _)) in same_row.
  now apply Z.div_mod_unique in same_row as [same_z same_y]; [|now left..].
Qed.
End Blocks.

Section Starts.
Variables (k : kernel) (c : contract) (policy : scheduling) (L : launch).
Local Notation index := (block_index L).
Local Notation shape := (positions L).

Definition unfinished (all : list (Z * Z * Z)) (m : machine) (begun : list thread) : list thread :=
  filter (fun t => negb (every (fun u => is_returned (slot_of k m u)) (block_of all t))) begun.

Definition may_start (all : list (Z * Z * Z)) (m : machine) (begun : list thread) (t : thread) : bool :=
  is_launched L t &&& negb (has_begun L begun (index t)) &&&
  (Z.of_nat (length (unfinished all m begun)) <? room policy L)%Z &&&
  (negb (ordered_blocks policy) ||| (index t =? 0)%Z ||| has_begun L begun (index t - 1)).

Fixpoint run_stem (all : list (Z * Z * Z)) (m : machine) (begun : list thread) (stem : list (thread * list thread)) :
    option (machine * list thread) :=
  match stem with
  | [] => Some (m, begun)
  | (t, schedule) :: rest =>
      if may_start all m begun t &&& every (may_run L (t :: begun)) schedule
      then run_stem all (follow k c L all m schedule) (t :: begun) rest else None
  end.

(** What [fair] asks of the times at which blocks start, as far as a history goes. *)
Record scheduled (past : list event) (start : Z -> option nat) : Prop := {
  not_later : forall b time, start b = Some time -> time <= length past;
  before_events : forall i e, nth_error past i = Some e ->
    exists time, start (index (actor e)) = Some time /\ time <= i;
  never_crowded : forall n all, of_different_blocks L all ->
    (forall t, In t all -> launched L t /\ ~ has_returned (firstn n past) t /\
                           exists time, start (index t) = Some time /\ time <= n) ->
    (Z.of_nat (length all) <= room policy L)%Z;
  lower_first : ordered_blocks policy = true -> forall a b time, (0 <= a <= b)%Z -> start b = Some time ->
    exists earlier, start a = Some earlier /\ earlier <= time }.

Record reached (past : list event) (start : Z -> option nat) (m : machine) (begun : list thread) : Prop := {
  is_mirrored : mirrors k c L past m;
  is_scheduled : scheduled past start;
  begun_launched : Forall (launched L) begun;
  begun_iff : forall b, start b <> None <-> In b (map index begun);
  from_launch : exists schedule, m = follow k c L shape at_launch schedule }.

Lemma reached_at_launch : reached [] (fun _ => None) at_launch [].
Proof.
  split; [apply mirrors_at_launch|split; try easy|easy|easy|now exists []]; [now intros []|].
  intros n [|t rest] _ each; [unfold room; cbn [length]; lia|].
  destruct (each t (in_eq _ _)) as (_ & _ & time & [=] & _).
Qed.

Lemma reached_follow (past : list event) (start : Z -> option nat) (m : machine) (begun schedule : list thread) :
  reached past start m begun -> (forall t, In t schedule -> may_run L begun t = true) ->
  reached (past ++ events_of k c L shape m schedule) start (follow k c L shape m schedule) begun.
Proof.
  intros [valid [early first roomy ordered] real listed [so_far ->]] allowed.
  destruct (follow_sound k c L schedule) with (2 := valid) as (later & only & _);
    [apply Forall_forall; now intros t [inside _]%allowed%may_run_iff|].
  split; [exact later|split|easy|easy|eexists; now rewrite <- follow_app]; [..|easy].
  - intros b time before%early. rewrite app_length. lia.
  - intros i e found. destruct (Nat.lt_ge_cases i (length past)) as [old|new]; [rewrite nth_error_app1 in found; auto|].
    rewrite nth_error_app2 in found by easy.
    apply nth_error_In, (in_map actor), only, allowed, may_run_iff in found as [_ known%listed].
    destruct (start _) as [time|] eqn:when in known |- *; [|easy]. exists time. apply early in when. split; [easy|lia].
  - intros n all different each. apply (roomy n all different). intros t (inside & alive & since)%each.
    split; [easy|]. split; [|easy]. intros [reply gone]. apply alive. exists reply. rewrite firstn_app.
    auto using in_or_app.
Qed.

Lemma reached_start (past : list event) (start : Z -> option nat) (m : machine) (begun : list thread) (t : thread) :
  reached past start m begun -> may_start shape m begun t = true ->
  reached past (fun b => if (b =? index t)%Z then Some (length past) else start b) m (t :: begun).
Proof.
  intros [valid [early first roomy ordered] real listed so_far].
  intros [[[inside%is_launched_iff fresh]%both_true free%Z.ltb_lt]%both_true next]%both_true.
  rewrite negb_true_iff, <- not_true_iff_false, has_begun_iff, <- listed in fresh.
  assert (kept : forall b time, start b = Some time -> (b =? index t)%Z = false)
    by (intros b time when; apply Z.eqb_neq; intros ->; apply fresh; congruence).
  split; [easy|split|now constructor| |easy].
  - intros b time. destruct (b =? _)%Z; [now intros [= <-]|apply early].
  - intros i e (time & when & before)%first. rewrite (kept _ _ when). eauto.
  - intros n all different each. destruct (Nat.lt_ge_cases n (length past)) as [old|new].
    + apply (roomy n all different). intros u (exists_u & alive & time & when & before)%each.
      destruct (index u =? _)%Z; [injection when; lia|eauto].
    + apply (NoDup_incl_length (l' := map index (t :: unfinished shape m begun))) in different;
        [rewrite !map_length in different; cbn [length] in different; lia|].
      intros b (u & <- & (exists_u & alive & time & when & _)%each)%in_map_iff.
      destruct (Z.eqb_spec (index u) (index t)); [now left|right].
      assert (known : In (index u) (map index begun)) by (apply listed; congruence).
      apply in_map_iff in known as (v & same & known). rewrite <- same. apply in_map, filter_In. split; [easy|].
      rewrite negb_true_iff, <- not_true_iff_false, every_iff. intros ended. rewrite firstn_all2 in alive by easy.
      apply alive, (same_returns _ _ _ _ _ valid), ended, same_index; [|easy..].
      now apply (proj1 (Forall_forall _ _) real).
  - intros in_order a b time below. rewrite in_order in next. destruct (Z.eqb_spec b (index t)) as [->|_].
    + intros [= <-]. destruct (Z.eqb_spec a (index t)) as [_|other]; [eauto|].
      apply either_true in next as [lowest%Z.eqb_eq|previous%has_begun_iff%listed]; [lia|].
      destruct (start (index t - 1)%Z) as [time|] eqn:when; [|easy].
      destruct (ordered in_order a (index t - 1)%Z time) as (earlier & found & _); [lia|easy|eauto].
    + intros (earlier & when & before)%(ordered in_order _ _ _ below). rewrite (kept _ _ when). eauto.
  - intros b. cbn [map In]. rewrite <- listed. destruct (Z.eqb_spec b (index t)); intuition congruence.
Qed.

Theorem run_stem_sound (stem : list (thread * list thread)) (last : machine) (all : list thread) :
  run_stem shape at_launch [] stem = Some (last, all) -> exists past start, reached past start last all.
Proof.
  generalize reached_at_launch. generalize (@nil event) (fun _ : Z => @None nat) at_launch (@nil thread).
  induction stem as [|[t schedule] rest IH]; cbn [run_stem]; intros past start m begun before;
    [intros [= <- <-]; eauto|].
  destruct may_start eqn:starts; [|easy]. destruct every eqn:runs; [|easy]. rewrite every_iff in runs.
  eapply IH, reached_follow; eauto using reached_start.
Qed.
End Starts.

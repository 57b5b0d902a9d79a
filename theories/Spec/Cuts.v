(** * Running a finished execution again, in another order
    Not trusted. A cut is a set of events that holds whatever happens before any of them. Without races, a load that
    comes next after a cut reads the cut's last store, wherever the other events stand in the list. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Export Rounds.
Import ListNotations.
Local Open Scope Z_scope.

Definition block_threads (L : launch) : Z := input L 1 * (input L 2 * input L 3).

(** The thread of a rank in the block of [home]. *)
Definition thread_at (L : launch) (home : thread) (r : Z) : thread :=
  Thread (r mod input L 1) ((r / input L 1) mod input L 2) (r / input L 1 / input L 2)
         (block_x home) (block_y home) (block_z home).

Lemma thread_at_rank {L : launch} {home u : thread} :
  launched L u -> same_block home u = true -> thread_at L home (rank L u) = u /\ 0 <= rank L u < block_threads L.
Proof.
  intros (in_x & in_y & in_z & _) (x & y & z)%same_block_iff. unfold thread_at, rank, block_threads. split.
  - rewrite x, y, z, (Z.mul_comm (input L 1)), Z.mod_add, Z.div_add, (Z.div_small (thread_x u)), Z.add_0_l by lia.
    rewrite (Z.mul_comm (input L 2)), Z.mod_add, Z.div_add, Z.div_small, !Z.mod_small by lia. now destruct u.
  - clear x y z. assert (0 <= thread_y u + input L 2 * thread_z u < input L 2 * input L 3) by nia. nia.
Qed.

Lemma rank_thread_at {L : launch} {home : thread} {r : Z} :
  launched L home -> 0 <= r < block_threads L ->
  launched L (thread_at L home r) /\ same_block home (thread_at L home r) = true /\ rank L (thread_at L home r) = r.
Proof.
  intros exists_home inside. destruct (thread_of_rank L home r exists_home inside) as (u & exists_u & together & <-).
  now rewrite (proj1 (thread_at_rank exists_u together)).
Qed.

Lemma at_terms_alike (M : launch) (these those : valuation) (vars : positive -> term) (t : term) :
  holds M these (at_terms vars t) -> (forall x, eval M those (vars x) = eval M these (vars x)) ->
  holds M those (at_terms vars t).
Proof.
  unfold holds. intros true_here same. rewrite (eval_at_terms _ _ _ _ _ same).
  now rewrite <- (eval_at_terms M these _ vars t (fun _ => eq_refl)).
Qed.

Section Cuts.
Context {run : clean_run} {quiet : calm_run}.

Definition cut : Type := nat -> Prop.
Definition with_event (D : cut) (n : nat) : cut := fun i => D i \/ i = n.

Record is_cut (D : cut) : Prop := {
  cut_decided : forall i, D i \/ ~ D i;
  cut_closed : forall i j, po G i j \/ sw k G i j \/ barrier_edge L G i j -> D j -> D i }.

Lemma cut_hb {D : cut} {i j : nat} : is_cut D -> hb k L G i j -> D j -> D i.
Proof. intros valid. induction 1; [now apply (cut_closed _ valid)|auto]. Qed.

(** The cut has just the events of [t] before [n], which is its next. *)
Definition is_next (D : cut) (t : thread) (n : nat) : Prop :=
  (exists l, occurs G n t l) /\ forall i l, occurs G i t l -> D i <-> (i < n)%nat.

Definition never_acquires (l : label) : Prop := forall o s, synchronisation l = Atomic o s -> is_acquire o = false.

Lemma cut_grows {D : cut} {t : thread} {n : nat} {l : label} :
  is_cut D -> is_next D t n -> occurs G n t l -> never_acquires l -> (forall i u v, awaited L G n i u v -> D i) ->
  is_cut (with_event D n).
Proof.
  intros valid [_ own] happens relaxed met. split.
  { intros i. pose proof (cut_decided _ valid i). pose proof (Nat.eq_dec i n). unfold with_event. tauto. }
  intros i j edge [old| ->]; left; [exact (cut_closed _ valid _ _ edge old)|].
  destruct edge as [(before & u & m & o & previous & again)|[(_ & (u & m & o & s & again & atomic & strong) & _)|edge]].
  - destruct (occurs_unique happens again) as [<- _]. now apply (own _ _ previous).
  - destruct (occurs_unique happens again) as [_ <-]. now rewrite (relaxed _ _ atomic) in strong.
  - destruct edge as (u & v & _ & _ & _ & _ & waited & _). exact (met _ _ _ waited).
Qed.

Lemma event_from {t : thread} {from e : nat} {l : label} :
  occurs G e t l -> (from <= e)%nat ->
  exists n, (from <= n)%nat /\ (exists m, occurs G n t m) /\ past t n = past t from /\
            forall i m, occurs G i t m -> (i < n -> i < from)%nat.
Proof.
  intros happens early. remember (e - from)%nat as gap eqn:apart. revert from early apart.
  induction gap as [|gap IH]; intros from early apart.
  { exists from. replace from with e by lia. eauto. }
  destruct (past_cases t from) as [(reply & m & found)|idle].
  { exists from. repeat split; auto. now exists m, reply. }
  destruct (IH (S from)) as (n & later & next & same & none); [lia..|]. exists n. split; [lia|]. split; [exact next|].
  split; [congruence|]. intros i m also before. specialize (none i m also before). enough (i <> from) by lia.
  intros ->. destruct also as [reply found]. rewrite (past_event found) in idle. apply (f_equal (@length _)) in idle.
  rewrite app_length in idle. cbn in idle. lia.
Qed.

(** Two accesses to one plain element, of which one stores. *)
Lemma element_ordered {i j : nat} {t u : thread} {a b : access} :
  (i < j)%nat -> occurs G i t (Accesses a) -> occurs G j u (Accesses b) -> same_block t u = true ->
  is_contended k (target a) = false -> target a = target b -> offset a = offset b ->
  stored a <> None \/ stored b <> None -> ~ ~ hb k L G i j.
Proof.
  intros before first second together plain same_target same_offset writing unordered.
  destruct (all_calm _ _ _ first) as [_ size_a], (all_calm _ _ _ second) as [_ size_b].
  set (x := byte_at (Cell t (target a) (offset a) (size a)) 0).
  assert (in_a : covers k t a x) by (apply covers_cell; cbn; auto using same_block_refl with zarith).
  assert (in_b : covers k u b x) by (apply covers_cell; cbn; auto with zarith).
  assert (touching : touches k G i x) by now exists t, a.
  apply (is_clean Race j (all_early _ _ _ second)). right. exists i. split; [exact before|].
  split; [|split; [exact (never_strong (x := x) plain touching)|exact unordered]].
  exists x. split; [exact touching|]. split; [now exists u, b|].
  destruct writing as [puts|puts]; [left; destruct (stored a) as [v|] eqn:value|right; destruct (stored b)
    as [v|] eqn:value];
    try easy; [now eexists _, t, a, v|now eexists _, u, b, v].
Qed.

Lemma in_cut_iff_before {D : cut} {t u : thread} {n w : nat} {a b : access} :
  is_cut D -> is_cut (with_event D n) -> ~ D n -> w <> n -> occurs G n t (Accesses a) -> occurs G w u (Accesses b) ->
  same_block t u = true -> is_contended k (target a) = false -> target b = target a -> offset b = offset a ->
  stored b <> None -> D w <-> (w < n)%nat.
Proof.
  intros valid grown fresh other happens writing together plain same_target same_offset puts. split.
  - intros done. apply Nat.nle_gt. intros late.
    apply (element_ordered (i := n) (j := w) ltac:(lia) happens writing); auto.
    intros ordered. exact (fresh (cut_hb valid ordered done)).
  - intros before. destruct (cut_decided _ valid w) as [|missing]; [easy|exfalso].
    apply (element_ordered before writing happens); auto using same_block_sym; [congruence|].
    intros ordered. now destruct (cut_hb grown ordered (or_intror eq_refl)).
Qed.

(** ** What the cut has left in some shared allocations of one block *)

Variables (home : thread) (followed : Z -> bool) (width : Z).
Hypothesis followed_plain : forall a, followed a = true -> is_shared k a = true /\ is_contended k a = false.

Definition stores_in (D : cut) (w : nat) (a : access) : Prop :=
  D w /\ (exists u, occurs G w u (Accesses a)) /\ stored a <> None /\ followed (target a) = true.

Record leaves (D : cut) (says : Z -> Z -> Z -> Prop) : Prop := {
  leaves_cut :> is_cut D;
  leaves_whole : forall w u a, stores_in D w a -> occurs G w u (Accesses a) ->
    same_block home u = true /\ size a = width /\ offset a mod width = 0;
  leaves_last : forall w a v, stores_in D w a -> stored a = Some v ->
    (forall x b, stores_in D x b -> target b = target a -> offset b = offset a -> (x <= w)%nat) ->
    exists raw, same_bytes width raw v /\ says (target a) (offset a) raw }.

Lemma leaves_weaker {D : cut} {says other : Z -> Z -> Z -> Prop} :
  leaves D says -> (forall a p v, says a p v -> other a p v) -> leaves D other.
Proof.
  intros [valid whole last] weaker. split; [easy..|]. intros w a v storing puts latest.
  destruct (last w a v storing puts latest) as (raw & bytes & said). eauto.
Qed.

Lemma leaves_unchanged {D : cut} {says : Z -> Z -> Z -> Prop} {n : nat} {t : thread} {l : label} :
  leaves D says -> is_cut (with_event D n) -> occurs G n t l ->
  (forall a, l = Accesses a -> stored a <> None -> followed (target a) = false) -> leaves (with_event D n) says.
Proof.
  intros [_ whole last] grown happens elsewhere.
  assert (same : forall w a, stores_in (with_event D n) w a <-> stores_in D w a).
  { intros w a. split; [|unfold stores_in, with_event; tauto]. intros ([old| ->] & rest); [easy|].
    destruct rest as ([u again] & puts & inside). destruct (occurs_unique happens again) as [_ ->].
    now rewrite elsewhere in inside. }
  split; [exact grown|intros w u a storing%same; now apply whole|].
  intros w a v storing%same puts latest. apply (last w a v storing puts). intros x b also%same. now apply latest.
Qed.

Lemma leaves_stored {D : cut} {says other : Z -> Z -> Z -> Prop} {n : nat} {t : thread} {a : access} {raw v : Z} :
  leaves D says -> is_cut (with_event D n) -> ~ D n -> occurs G n t (Accesses a) -> same_block home t = true ->
  followed (target a) = true -> size a = width -> offset a mod width = 0 -> stored a = Some v ->
  same_bytes width raw v -> other (target a) (offset a) raw ->
  (forall b p value, ~ (b = target a /\ p = offset a) -> says b p value -> other b p value) ->
  leaves (with_event D n) other.
Proof.
  intros [valid whole last] grown fresh happens together inside sized aligned puts bytes said others.
  assert (cases : forall w b, stores_in (with_event D n) w b -> stores_in D w b \/ w = n /\ b = a).
  { intros w b ([old| ->] & rest); [now left|right]. destruct rest as [[u again] _].
    now destruct (occurs_unique happens again) as [_ [= <-]]. }
  split; [exact grown| |].
  - intros w u b [old|[-> ->]]%cases again; [now apply (whole w)|].
    now destruct (occurs_unique happens again) as [<- _].
  - intros w b value [old|[-> ->]]%cases gives latest; [|exists raw; now replace value with v by congruence].
    destruct (last w b value old gives) as (found & same & before).
    { intros x e also. apply latest. unfold stores_in, with_event in *. tauto. }
    exists found. split; [exact same|]. apply others; [|exact before]. intros [same_target same_offset].
    pose proof old as (done & [u writing] & storing & _). destruct (whole _ _ _ old writing) as [near _].
    assert (w < n)%nat.
    { apply (in_cut_iff_before valid grown fresh (w := w) ltac:(now intros ->) happens writing);
        eauto using same_block_trans, same_block_sym. now apply followed_plain. }
    enough (n <= w)%nat by lia. apply (latest n a); [|easy..]. repeat split; [now right|eauto|congruence|easy].
Qed.

Lemma leaves_loaded {D : cut} {says : Z -> Z -> Z -> Prop} {n : nat} {t : thread} {a : access} {v : Z} (ty : type) :
  leaves D says -> is_cut (with_event D n) -> ~ D n -> occurs G n t (Accesses a) -> same_block home t = true ->
  followed (target a) = true -> size a = width -> offset a mod width = 0 -> loaded a = Some v -> size_of ty = width ->
  exists raw, wrap ty v = wrap ty raw /\ says (target a) (offset a) raw.
Proof.
  intros [valid whole last] grown fresh happens together inside sized aligned gets its_size.
  destruct (followed_plain _ inside) as [shared plain]. destruct (all_calm _ _ _ happens) as [_ positive].
  set (e := Cell t (target a) (offset a) (size a)).
  pose proof (load_holds happens gets (fun i b _ => plain_held (x := byte_at e i) plain)) as held. fold e in held.
  destruct (last_strike e n) as [clear|(w & u & b & early & writing & struck & clear)].
  { destruct (held 0) as [(w & before & writing & _)|(_ & global & _)]; [cbn; lia| |cbn in global; now rewrite shared in
      global].
    destruct (write_strikes (w := w) (i := 0) clear); [lia|cbn; lia|]. eexists. exact writing. }
  pose proof struck as (puts & (same_target & overlap) & near). cbn in same_target, overlap, near.
  assert (done : D w).
  { destruct (cut_decided _ valid w) as [|missing]; [easy|exfalso]. destruct (all_calm _ _ _ writing) as [_ size_b].
    set (x := byte_at e (Z.max 0 (offset b - offset a))).
    assert (in_b : covers k u b x) by (apply covers_cell; cbn; repeat split; auto; lia).
    assert (in_a : covers k t a x) by (apply covers_cell; cbn; repeat split; auto using same_block_refl; lia).
    apply (conflict_ordered (x := x) (i := w) (j := n) plain early); [now exists u, b|now exists t, a|..].
    { destruct (stored b) as [value|] eqn:gives; [|easy]. now eexists _, u, b, value. }
    intros ordered. destruct (cut_hb grown ordered (or_intror eq_refl)); easy || lia. }
  assert (storing : stores_in D w b) by (repeat split; eauto; congruence).
  destruct (whole _ _ _ storing writing) as (_ & size_b & aligned_b).
  assert (same_offset : offset b = offset a).
  { apply Z.mod_divide in aligned as [p ?], aligned_b as [q ?]; [|lia..]. enough (p = q) by congruence. nia. }
  destruct (stored b) as [value|] eqn:gives; [|easy]. destruct (last w b value storing gives) as (raw & bytes & said).
  - intros x o also that_target that_offset. pose proof also as (old & [s again] & stores & _).
    destruct (whole _ _ _ also again) as (close & size_o & _).
    assert (same_block t s = true) by eauto using same_block_trans, same_block_sym.
    apply (in_cut_iff_before valid grown fresh (w := x) ltac:(now intros ->) happens again) in old; try congruence.
    apply Nat.nlt_ge. intros later. apply (clear x s o); [lia|exact again|]. repeat split; cbn; auto; congruence || lia.
  - exists raw. split; [|congruence]. rewrite (bytes ty) by lia.
    apply (value_of_store ty held early writing struck clear); cbn; congruence.
Qed.
End Cuts.

(** * The iterations of a waiting loop
    Not trusted. A thread that stays in a waiting loop comes to take idle iterations for ever. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export WaitFollowing.
Import ListNotations.

Section Iterations.
Context {endless : fair_run}.
Variables (t : thread) (v : wait).

(** [t] enters the head at time [a], and next at time [b], from a latch. *)
Definition iteration (a b : nat) : Prop :=
  exists i, b = S i /\ a <= i /\ enters t (head v) a = true /\ jump_at t i = Some (head v) /\
            In (block_of t i) (latches v) /\ forall m, a < m < b -> enters t (head v) m = false.

Definition progress_at : nat -> Z := local_value 0 (progress v) t.
Definition level_at : nat -> Z := local_value 0 (level v) t.

Definition idle_iteration (a b : nat) : Prop := iteration a b /\ progress_at b = progress_at a /\ (0 <= level_at b)%Z.

Definition idles (a : nat) : Prop :=
  exists times : nat -> Prop, times a /\ forall x, times x -> ~ ~ exists y, idle_iteration x y /\ times y.

Lemma iteration_forward {a b : nat} : iteration a b -> a < b.
Proof. intros (i & -> & later & _). lia. Qed.

Lemma iteration_launched {a b : nat} : iteration a b -> exists n, started L R n t.
Proof.
  intros (i & _ & _ & _ & jumping & _).
  destruct (state_next t i) as [(_ & l & happening & _)|(_ & _ & ?)]; [|congruence].
  exists i. exact (starts_first _ _ _ _ _ is_fair _ _ _ happening).
Qed.

Lemma idles_on {a : nat} : idles a -> ~ ~ exists b, idle_iteration a b /\ idles b.
Proof.
  intros (times & now & onward) none. apply (onward a now). intros (b & idle & later). apply none. exists b.
  split; [exact idle|now exists times].
Qed.

(** What idle iterations keep is true of iterations that start arbitrarily late. *)
Lemma idles_far (P : nat -> Prop) {a : nat} (n : nat) :
  idles a -> P a -> (forall x y, idle_iteration x y -> P x -> P y) ->
  ~ ~ exists x y, n <= x /\ P x /\ idle_iteration x y /\ idles y.
Proof.
  intros idling first kept. induction n as [|n IH]; intros none.
  - apply (idles_on idling). intros (b & idle & later). apply none. exists a, b. auto with arith.
  - apply IH. intros (x & y & late & so_far & idle & still). apply (idles_on still). intros (z & next & later).
    apply none. exists y, z. pose proof (iteration_forward (proj1 idle)). split; [lia|eauto].
Qed.

Lemma next_iteration {n a : nat} :
  spins t (head v) (latches v) n -> n <= a -> enters t (head v) a = true -> ~ ~ exists b, iteration a b.
Proof.
  intros [again from_latch] late entering none. apply (again a).
  induction i as [i IH] using lt_wf_ind. intros later jumping. apply none. exists (S i), i.
  repeat split; try assumption; [apply from_latch; [lia|exact jumping]|]. intros [|m] between; [lia|].
  apply not_true_is_false. rewrite enters_next. apply IH; lia.
Qed.

Lemma comes_to_idle {n : nat} :
  spins t (head v) (latches v) n ->
  (forall a b, iteration a b -> (0 <= progress_at b < progress_at a)%Z \/ idle_iteration a b) -> ~ ~ exists a, idles a.
Proof.
  intros spinning each none.
  enough (stops : forall size a, n <= a -> enters t (head v) a = true -> Z.to_nat (progress_at a) <> size).
  { apply (proj1 spinning n). intros i late jumping%enters_next. exact (stops _ (S i) (le_S _ _ late) jumping eq_refl).
    }
  induction size as [size IH] using lt_wf_ind. intros a late entering sized. apply none.
  exists a, (fun x => n <= x /\ enters t (head v) x = true /\ Z.to_nat (progress_at x) = size). split; [easy|].
  intros x (x_late & x_enters & x_sized) stops. apply (next_iteration spinning x_late x_enters). intros [y iterating].
  pose proof (iteration_forward iterating).
  assert (y_enters : enters t (head v) y = true) by (destruct iterating as (i & -> & ?); now apply enters_next).
  destruct (each x y iterating) as [falls|idle]; [apply (IH (Z.to_nat (progress_at y))) with y; easy || lia|].
  apply stops. exists y. split; [exact idle|]. destruct idle as (_ & -> & _). repeat split; easy || lia.
Qed.
End Iterations.

(** A thread that stays in a loop whose cycles are iterations spins at one of their heads. *)
Lemma comes_to_spin {endless : fair_run} (all : list wait) (t : thread) (loop : list nat) :
  busy R t -> only_iterations_repeat k all loop = true ->
  (forall v n, site_at all (head v) = Some v -> ~ spins t (head v) (latches v) n) ->
  forall n, ~ forall i b, n <= i -> jump_at t i = Some b -> In b loop.
Proof.
  intros active checked never. induction loop as [|b onwards IH]; intros n staying.
  { apply (keeps_jumping t n active). intros i late. destruct (jump_at t i) eqn:jumping; [|easy].
    destruct (staying _ _ late jumping). }
  apply andb_prop in checked as [latched checked]. rewrite forallb_forall in latched.
  assert (again : forall m, ~ forall i, m <= i -> jump_at t i <> Some b).
  { intros m left. apply (IH checked (n + m)). intros i other late jumping.
    destruct (staying i other ltac:(lia) jumping) as [<-|]; [destruct (left i); [lia|easy]|easy]. }
  apply (again n). intros first late lands.
  assert (inside : forall i, S first <= i -> In (block_of t i) (b :: onwards)).
  { induction 1 as [|i later so_far]; cbn [block_of]; [rewrite lands; now left|].
    destruct (jump_at t i) eqn:jumping; [apply (staying i); [lia|easy]|easy]. }
  assert (from_latch : forall i, S first <= i -> jump_at t i = Some b ->
                                 exists v, site_at all b = Some v /\ In (block_of t i) (latches v)).
  { intros i later jumping. pose proof (latched _ (inside i later)) as latch. rewrite <- ending_of in latch.
    replace (may_jump _ b) with true in latch.
    - destruct site_at as [v|]; [|discriminate]. apply existsb_exists in latch as (from & listed & ->%Nat.eqb_eq).
      eauto.
    - destruct (state_next t i) as [(_ & _ & _ & _ & leads)|(_ & _ & ?)]; [|congruence]. rewrite jumping in leads.
      unfold next_block in leads.
      destruct instructions, ending; try discriminate; injection leads as ->; cbn [may_jump];
        [|destruct truthy]; now rewrite Nat.eqb_refl, ?orb_true_r. }
  apply (again (S first)). intros second later jumping. destruct (from_latch second later jumping) as (v & site & _).
  destruct (find_some _ _ site) as [_ <-%Nat.eqb_eq]. apply (never v (S first) site). split; [exact again|].
  intros i after jumps. destruct (from_latch i after jumps) as (same & ? & ?). congruence.
Qed.

(** ** What the ghost programs say of a iteration *)

Section Claims.
Context {endless : fair_run} {case : waiter_case}.
Variables (all : list wait) (t : thread) (o : prophecy).
Local Open Scope Z_scope.

Lemma iteration_snapshots {side : role} {v : wait} {a b : nat} :
  followed all side t o -> site_at all (head v) = Some v -> iteration t v a b ->
  exists env, means L env (iteration_claim k w side v) /\
    mirrors t (values (state_of t b)) (ghosts_at all t o b b) env /\
              (forall m, eval L env (the k (Snapshot (head v) m)) = snapshot_at o t v m a) /\
              forall m, m <> Settled -> eval L env (snapshot_value k w v m) = snapshot_at o t v m b.
Proof.
  intros setting site (i & -> & later & entering & jumping & latch & between).
  destruct (claims_at_iteration _ _ _ _ setting site jumping latch) as (env & same & claim). exists env.
  do 2 (split; [assumption|]). split; intros m.
  - rewrite (mirrors_ghosts _ _ _ _ same). cbn [ghosts_at]. rewrite site.
    rewrite (proj2 (idle_between _ (snapshot_at o t v m) (le_n_S _ _ later) between)). cbn [latest].
    now rewrite entering.
  - intros computed. now apply (eval_snapshot t o same (ghosts_fixed same)).
Qed.

Definition sinks (m : snapshot) (a b : nat) : Prop := 0 <= snapshot_at o t w m b < snapshot_at o t w m a.

Theorem waiter_iterations {a b : nat} :
  followed all AsWaiter t o -> site_at all (head w) = Some w -> iteration t w a b ->
  sinks Progress a b \/
  idle_iteration t w a b /\
  (is_the_waiter t a = true ->
   is_the_waiter t b = true /\ hinted (given w) [] <> 0 /\
   (settled_at o a = true -> hinted (stuck w) [final o] <> 0 \/ sinks Major a b \/
                       snapshot_at o t w Major b = snapshot_at o t w Major a /\ sinks Minor a b)).
Proof.
  intros setting site iterating.
  destruct (iteration_snapshots setting site iterating) as (env & claim & same & before & now).
  pose proof (ghosts_fixed same) as fixing.
  assert (falling : forall m, m <> Settled -> means L env (falls k w w m) -> sinks m a b).
  { intros m computed. unfold falls. spell. now rewrite before, now. }
  assert (flag : forall m test, snapshot_at o t w m a = Z.b2z test -> test = true ->
    means L env (the k (Snapshot (head w) m))).
  { intros m test value ->. rewrite means_holds. unfold holds. now rewrite before, value. }
  unfold iteration_claim in claim. rewrite Nat.eqb_refl in claim.
  apply means_Or in claim as [claim|(stays & natural & claim)]; [left; now apply falling|right].
  unfold unmoved in stays. spell in stays. spell in natural. rewrite before, now in stays by easy.
  rewrite (eval_over_locals t same) in natural. split; [now split|].
  intros (still%(means_waiter t o same fixing) & known%(means_hint fixing) & ranked)%(flag IsWaiter _ eq_refl)%claim.
  do 2 (split; [assumption|]). intros [blocked|[lower|[level lower]]%means_Or]%(flag Settled _ eq_refl)%ranked%means_Or.
  - left. now apply (means_stuck fixing).
  - right. left. now apply falling.
  - right. right. unfold unmoved in level. spell in level. rewrite before, now in level by easy.
    split; [exact level|now apply falling].
Qed.

Definition has_key (last : Z) (a b : nat) : Prop :=
  match obligation_of w with
  | Turns _ | Tickets _ _ _ => ticketed t b /\ ticket_at t b = wait_key
  | Draining _ => hinted (stuck w) [last] <> 0 -> phase t a < phase t b
  | Tiles _ tile _ => hinted tile [] + 1 < relayed_by t b
  | _ => True
  end.

Theorem signaller_iterations {v : wait} {a b : nat} :
  followed all AsSignaller t o -> site_at all (head v) = Some v -> idle_iteration t v a b ->
  limited_by t b = limited_by t a /\ (head v = head w -> is_the_waiter t b = true -> has_key (final o) a b) /\
  (settled_at o a = true -> wait_level <= level_at t v b -> hinted (spinner w) (phase t b :: coordinates t) <> 0 /\
    has_fulfilled (final o) t b).
Proof.
  intros setting site (iterating & idle & _).
  destruct (iteration_snapshots setting site iterating) as (env & claim & same & before & now).
  pose proof (ghosts_fixed same) as fixing.
  pose proof (ghosts_recorded same) as recording.
  pose proof (mirrors_position t same) as placed. pose proof (is_numeric _ _ _ _ setting) as number.
  cbn [iteration_claim] in claim. unfold signaller_iteration, unmoved in claim. spell in claim.
  rewrite !before, !now, (eval_over_locals t same) in claim by easy.
  destruct (claim idle) as (unchanged & keyed & resting).
  split; [exact unchanged|]. split.
  - intros focus%Nat.eqb_eq matching%(means_waiter t o same fixing). unfold holds_key, has_key in *.
    rewrite focus in keyed. specialize (keyed (conj (proj2 (means_Truth _ _) eq_refl) matching)).
    destruct (obligation_of w); try exact I; spell in keyed.
    1-2: now rewrite (means_ticketed placed fixing recording), (eval_my_ticket number placed fixing recording),
           (fixing Key) in keyed.
    + now rewrite (means_stuck fixing), before, (mirrors_ghosts _ _ _ _ same) in keyed.
    + now rewrite (eval_hint fixing), recording in keyed.
  - intros is_settled high. destruct resting as [spinning%(means_hint fixing) done].
    + split; [rewrite means_holds; unfold holds; rewrite before; cbn [snapshot_at]; now rewrite is_settled|].
      now rewrite (fixing Level).
    + rewrite map_cons, (own_coordinates placed), (mirrors_ghosts _ _ _ _ same) in spinning.
      exact (conj spinning (means_fulfilled number placed fixing recording done)).
Qed.
End Claims.

(** * Interleavings
    Not trusted. If each read takes the latest write, every relation follows the list of events, so
    the memory model has no objection. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Import Consistency Tables.
Import ListNotations.

Section Events.
Variables (k : kernel) (G : execution).

Definition acts (i : nat) (t : thread) : Prop := exists l, occurs G i t l.

Lemma occurs_unique {i : nat} {t u : thread} {l m : label} : occurs G i t l -> occurs G i u m -> t = u /\ l = m.
Proof. intros [r first] [s second]. split; congruence. Qed.

Lemma acts_unique {i : nat} {t u : thread} : acts i t -> acts i u -> t = u.
Proof. intros [l first] [m second]. apply (occurs_unique first second). Qed.

Lemma po_iff (i j : nat) (t : thread) : acts j t -> po G i j <-> i < j /\ acts i t.
Proof.
  intros [m at_j]. split.
  - intros (before & u & l & n & at_i & again). destruct (occurs_unique at_j again) as [-> _]. split; [|exists l]; easy.
  - intros [before [l at_i]]. split; [|exists t, l, m]; easy.
Qed.

Definition place (t : thread) (allocation position : Z) : location :=
  Location allocation (if is_shared k allocation then Some (block_x t, block_y t, block_z t) else None) position.

Definition footprint (t : thread) (a : access) : list location := map (place t (target a)) (span (offset a) (size a)).

Lemma covers_iff (t : thread) (a : access) (x : location) : covers k t a x <-> In x (footprint t a).
Proof.
  unfold footprint. rewrite in_map_iff. setoid_rewrite in_span. split.
  - destruct x as [number owner position]. intros (same & inside & owned). cbn in *. subst. now exists position.
  - now intros (position & <- & inside).
Qed.

Definition location_eq_dec (x y : location) : {x = y} + {x <> y}.
Proof. repeat decide equality. Defined.

Definition touched_by (t : thread) (l : label) : list location :=
  match l with Accesses a => footprint t a | _ => [] end.

Definition is_store (l : label) : bool := match l with Accesses (Access _ _ _ _ _ (Some _)) => true | _ => false end.
Definition is_load (l : label) : bool := match l with Accesses (Access _ _ _ _ (Some _) _) => true | _ => false end.

Lemma touches_iff {i : nat} {t : thread} {l : label} (x : location) :
  occurs G i t l -> touches k G i x <-> In x (touched_by t l).
Proof.
  intros here. split.
  - intros (u & a & again & inside). destruct (occurs_unique here again) as [-> ->]. now apply covers_iff.
  - destruct l as [|a| | | | |]; try easy. intros inside%covers_iff. now exists t, a.
Qed.

Lemma is_write_iff {i : nat} {t : thread} {l : label} (x : location) :
  occurs G i t l -> is_write k G i x <-> In x (touched_by t l) /\ is_store l = true.
Proof.
  intros here. split.
  - intros (b & u & a & v & again & inside%covers_iff & value & _). destruct (occurs_unique here again) as [-> ->].
    split; [exact inside|]. destruct a; cbn in value. now subst.
  - destruct l as [|[number first count m got [v|]]| | | | |]; try easy. intros [inside%covers_iff _].
    eexists _, t, _, v. now split; [exact here|].
Qed.

Lemma is_read_iff {i : nat} {t : thread} {l : label} (x : location) :
  occurs G i t l -> is_read k G i x <-> In x (touched_by t l) /\ is_load l = true.
Proof.
  intros here. split.
  - intros (b & u & a & v & again & inside%covers_iff & value & _). destruct (occurs_unique here again) as [-> ->].
    split; [exact inside|]. destruct a; cbn in value. now subst.
  - destruct l as [|[number first count m [v|] sent]| | | | |]; try easy. intros [inside%covers_iff _].
    eexists _, t, _, v. now split; [exact here|].
Qed.

Lemma write_touches (i : nat) (x : location) : is_write k G i x -> touches k G i x.
Proof. intros (b & t & a & v & here & inside & _). now exists t, a. Qed.

Lemma history_next {n : nat} {t : thread} {reply : Z} {l : label} (u : thread) :
  nth_error (events G) n = Some (Event t reply l) ->
  history u (firstn (S n) (events G)) =
  history u (firstn n (events G)) ++ if same_thread t u then [Event t reply l] else [].
Proof. intros here. unfold history. now rewrite (firstn_next _ _ _ here), filter_app. Qed.
End Events.

Arguments occurs_unique {G i t u l m}.
Arguments acts_unique {G i t u}.
Arguments touches_iff k {G i t l}.
Arguments is_write_iff k {G i t l}.
Arguments is_read_iff k {G i t l}.
Arguments history_next {G n t reply l}.

Section Interleaving.
Variables (k : kernel) (c : contract) (L : launch) (all : list event).

Definition stores_to (x : location) (n : nat) : bool :=
  match nth_error all n with
  | Some (Event t _ l) => if in_dec location_eq_dec x (touched_by k t l) then is_store l else false
  | None => false
  end.

Fixpoint latest (x : location) (limit : nat) : option nat :=
  match limit with O => None | S n => if stores_to x n then Some n else latest x n end.

Definition latest_source (r : nat) (position : Z) : option nat :=
  match nth_error all r with
  | Some (Event t _ (Accesses a)) => latest (place k t (target a) position) r
  | _ => None
  end.

Definition interleaving : execution := Execution all latest_source lt.
Local Notation G := interleaving.

Lemma stores_to_spec (x : location) (n : nat) : reflect (is_write k G n x) (stores_to x n).
Proof.
  apply iff_reflect. unfold stores_to. destruct (nth_error all n) as [[t reply l]|] eqn:here.
  - rewrite (@is_write_iff k G n t l x (ex_intro _ reply here)). destruct in_dec; [tauto|now split].
  - split; [|easy]. intros (b & t & a & v & [reply again] & _). cbn in again. congruence.
Qed.

Lemma latest_spec (x : location) (n : nat) :
  match latest x n with
  | Some w => w < n /\ is_write k G w x /\ forall v, w < v < n -> ~ is_write k G v x
  | None => forall v, v < n -> ~ is_write k G v x
  end.
Proof.
  induction n as [|n IH]; cbn [latest]; [lia|]. destruct (stores_to_spec x n) as [written|unwritten].
  - repeat split; [lia|exact written|lia].
  - destruct (latest x n) as [w|]; [destruct IH as (before & written & IH); repeat split; [lia|exact written|]|];
      intros v between; (destruct (Nat.eq_dec v n) as [->|other]; [exact unwritten|apply IH; lia]).
Qed.

Lemma source_latest (r : nat) (x : location) : is_read k G r x -> source_of G r (byte x) = latest x r.
Proof.
  intros (b & t & a & v & [reply here] & inside%covers_iff & _). cbn in *. unfold latest_source. rewrite here.
  now apply in_map_iff in inside as (position & <- & _).
Qed.

Lemma rf_forward (x : location) (w r : nat) : rf_at k G x w r -> w < r.
Proof.
  intros [reading source]. rewrite (source_latest _ _ reading) in source.
  pose proof (latest_spec x r) as spec. now rewrite source in spec.
Qed.

Lemma rb_forward (x : location) (r w : nat) : rb_at k G x r w -> r < w.
Proof.
  intros (reading & writing & other & overwritten). rewrite (source_latest _ _ reading) in overwritten.
  pose proof (latest_spec x r) as spec. destruct (Nat.lt_ge_cases w r) as [before|after]; [exfalso|lia].
  destruct (latest x r) as [v|]; [destruct spec as (_ & _ & spec)|]; apply (spec w); auto.
Qed.

Lemma closure_forward (R : nat -> nat -> Prop) :
  (forall i j, R i j -> i < j) -> forall i j, clos_trans nat R i j -> i < j.
Proof. intros forward i j path. induction path; [auto|lia]. Qed.

Lemma eco_forward (x : location) (i j : nat) : eco_at k G x i j -> i < j.
Proof. apply closure_forward. intros a b [edge%rf_forward|[(_ & _ & edge)|edge%rb_forward]]; exact edge. Qed.

Lemma observes_forward (w r : nat) : observes k G w r -> w < r.
Proof. apply closure_forward. now intros a b [_ [x edge%rf_forward]]. Qed.

Lemma hb_forward (i j : nat) : hb k L G i j -> i < j.
Proof.
  apply closure_forward. intros a b [[edge _]|[edge|edge]]; [exact edge|..].
  - destruct edge as (_ & _ & _ & w & r & [->|[_ [first _]]] & middle%observes_forward & [->|[_ [last _]]]); lia.
  - now destruct edge as (u & value & _ & _ & _ & _ & (t & m & source & answer & n & _ & _ & edge & _) & _).
Qed.

Lemma sc_before_forward (i j : nat) : sc_before k L G i j -> i < j.
Proof.
  intros [[edge _]|[(a & b & [[first _] _] & middle%hb_forward & [[last _] _])|[[edge%hb_forward _]|edge]]]; try lia.
  destruct edge as [x [(_ & _ & edge)|edge%rb_forward]]; exact edge.
Qed.

Lemma psc_forward (i j : nat) : psc k L G i j -> i < j.
Proof.
  intros (_ & _ & _ & [(a & b & first & middle%sc_before_forward & last)|(_ & _ & [edge%hb_forward|path])]); [|lia|].
  - destruct first as [->|[_ first%hb_forward]], last as [->|[_ last%hb_forward]]; lia.
  - destruct path as (a & b & x & first%hb_forward & middle%eco_forward & last%hb_forward). lia.
Qed.

(** What is left to check of each event. *)

Definition reads_latest (r : nat) : Prop :=
  forall x b, reads k G r x b ->
    match latest x r with
    | Some w => writes k G w x b
    | None => b = (contents L (in_allocation x) (byte x) mod 256)%Z
    end.

Definition may_leave (j : nat) : Prop :=
  forall t m source answer, occurs G j t (Leaves m source answer) ->
    (forall u, launched L u -> member L (group_of m) t u = true ->
       (exists i value, awaited L G j i u value) \/ (early_exit c = true /\ exists i, i < j /\ occurs G i u Returns)) /\
    exists given : list (thread * Z),
      NoDup given /\ (forall u value, In (u, value) given <-> exists i, awaited L G j i u value) /\
      answers (kind_of m) (map (fun entry => (lane L (fst entry), snd entry)) given) source answer.

Definition is_next_step (i : nat) (e : event) : Prop :=
  launched L (actor e) /\
  exists next, step k c L (actor e) (state_after k c L (actor e) (firstn i all)) (reply_of e) = Some (label_of e, next).

Theorem interleaving_consistent :
  (forall i e, nth_error all i = Some e -> is_next_step i e /\ reads_latest i /\ may_leave i) -> consistent k c L G.
Proof.
  intros checked. split; cbn [co interleaving]; try lia.
  - intros i e here. apply (checked i e here).
  - intros r x b reading. rewrite source_latest by now exists b.
    pose proof reading as (t & a & v & [reply here] & _). apply checked in here as (_ & value & _).
    specialize (value x b reading). pose proof (latest_spec x r) as spec. destruct (latest x r); tauto.
  - intros j t m source answer u leaving. pose proof leaving as [reply (_ & _ & ready)%checked].
    apply (ready _ _ _ _ leaving).
  - intros j t m source answer leaving. pose proof leaving as [reply (_ & _ & ready)%checked].
    apply (ready _ _ _ _ leaving).
  - intros i j x first%hb_forward second%eco_forward. lia.
  - intros w u x edge%rf_forward. lia.
  - intros u w x _ _ edge%rb_forward. lia.
  - intros w r x y _ first%rf_forward second%rb_forward. lia.
  - intros i cycle%(closure_forward _ psc_forward). lia.
Qed.
End Interleaving.

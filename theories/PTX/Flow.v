(** * Happens-before becomes causality
    Not trusted. Happens-before is not part of base causality order: a relaxed access with a fence
    beside it starts or ends no pattern itself. Observation order bridges those two ends. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators Operators_Properties.
From Cuq Require Export Images.

Definition or_equal (R : nat -> nat -> Prop) (i j : nat) : Prop := i = j \/ R i j.

Section Flow.
Context {run : mapped_run}.
Local Notation base := (Ptx.base X).
Local Notation hb := (hb k L G).
Local Notation sw := (sw k G).
Local Notation observes := (observes k G).

Lemma base_trans {p q r : nat} : base p q -> base q r -> base p r.
Proof. apply t_trans. Qed.

Lemma base_after {p q r : nat} : or_equal base p q -> base q r -> base p r.
Proof. intros [->|first]; [easy|now apply base_trans]. Qed.

Lemma base_before {p q r : nat} : base p q -> or_equal base q r -> base p r.
Proof. intros first [<-|second]; [easy|exact (base_trans first second)]. Qed.

Lemma hb_after {i m j : nat} : or_equal hb i m -> hb m j -> hb i j.
Proof. intros [->|first]; [easy|now apply t_trans]. Qed.

Lemma hb_before {i m j : nat} : hb i m -> or_equal hb m j -> hb i j.
Proof. intros first [<-|second]; [easy|exact (t_trans _ _ _ _ _ first second)]. Qed.

Lemma po_hb {i j : nat} : po G i j -> hb i j.
Proof. intros edge. apply t_step. now left. Qed.

Lemma po_base {i j p q : nat} : po G i j -> part_of i p -> part_of j q -> base p q.
Proof.
  intros (earlier & t & l & m & first & second) of_first of_second. apply t_step. left.
  apply (po_parts first second of_first of_second eq_refl). unfold part_of in *. positions.
Qed.

Lemma part_base {i p q : nat} {t : thread} {l : label} :
  occurs G i t l -> part_of i p -> part_of i q -> p < q -> base p q.
Proof.
  intros happens of_p of_q earlier. apply t_step. left. exact (po_parts happens happens of_p of_q eq_refl earlier).
Qed.

Definition accessing (i : nat) : bool :=
  match nth_error trace i with Some (Event _ _ (Accesses _)) => true | _ => false end.

Lemma accessing_label {i : nat} {t : thread} {l : label} :
  occurs G i t l -> accessing i = match l with Accesses _ => true | _ => false end.
Proof. intros [reply found]. unfold accessing. cbn in found. now rewrite found. Qed.

Lemma accessing_occurs {i : nat} : accessing i = true -> exists t a, occurs G i t (Accesses a).
Proof. unfold accessing, occurs. cbn. destruct (nth_error trace i) as [[t reply []]|]; try easy. eauto. Qed.

Lemma touches_accessing {i : nat} {x : location} : touches k G i x -> accessing i = true.
Proof. intros (t & a & happens & _). exact (accessing_label happens). Qed.

Lemma fence_accessing {i : nat} : is_fence G i -> accessing i = false.
Proof. intros (t & o & s & happens). exact (accessing_label happens). Qed.

Lemma observes_accessing {w r : nat} : observes w r -> accessing w = true /\ accessing r = true.
Proof.
  intros (_ & (t & a & u & b & _ & first & second & _) & _)%observes_image.
  now rewrite (accessing_label first), (accessing_label second).
Qed.

(** Whatever comes before this operation comes before all that the event does. *)
Definition gate (i : nat) : nat := if accessing i then first_of i else core_of i.

Lemma gate_part (i : nat) : part_of i (gate i).
Proof. unfold gate, part_of. destruct (accessing i); positions. Qed.

Lemma gate_base {i : nat} : accessing i = true -> base (gate i) (core_of i).
Proof.
  intros access. destruct (accessing_occurs access) as (t & a & happens).
  apply (part_base happens (gate_part i) (core_part i)).
  unfold gate. rewrite access. positions.
Qed.

(** ** One synchronisation *)

(** The operation [p] gives the event [i] its ordering. It is the core, or else the fence [beside] an access. *)
Definition carries (test : ordering -> bool) (beside : nat -> nat) (i p : nat) : Prop :=
  exists t l o s, occurs G i t l /\ synchronisation l = Atomic o s /\ provides test s (Ptx.act X p) = true /\
                  (p = core_of i \/ p = beside i /\ accessing i = true).
Definition releaser : nat -> nat -> Prop := carries is_release first_of.
Definition acquirer : nat -> nat -> Prop := carries is_acquire last_of.

Lemma releaser_part {i p : nat} : releaser i p -> part_of i p /\ or_equal base (gate i) p.
Proof.
  intros (t & l & _ & _ & happens & _ & _ & place). assert (inside : part_of i p) by (unfold part_of; positions).
  split; [exact inside|].
  destruct (accessing i) eqn:access, place as [->|[-> ?]]; try easy;
    [right; now apply gate_base|left; unfold gate; now rewrite access..].
Qed.

Lemma acquirer_part {j q : nat} : acquirer j q -> part_of j q /\ (accessing j = false -> q = gate j).
Proof.
  intros (_ & _ & _ & _ & _ & _ & _ & place). split; [unfold part_of; positions|]. unfold gate. intros plain.
  rewrite plain in *. now destruct place.
Qed.

Lemma stores_some {i : nat} {t : thread} {a : access} : occurs G i t (Accesses a) ->
  Ptx.is_write X (core_of i) = is_some (stored a) /\ Ptx.is_read X (core_of i) = is_some (loaded a).
Proof. unfold Ptx.is_write, Ptx.is_read, Ptx.stores, Ptx.loads. now intros [m ->]%access_image. Qed.

Lemma sw_ends {i j : nat} : sw i j ->
  exists w r, observes w r /\ (if accessing i then i = w else po G i w) /\ (if accessing j then r = j else po G r j).
Proof.
  intros (_ & _ & _ & w & r & head & chain & tail). exists w, r. split; [exact chain|].
  destruct (observes_accessing chain) as [writes reads].
  split; [destruct head as [->|[->%fence_accessing ?]]|destruct tail as [<-|[->%fence_accessing ?]]];
    now rewrite ?writes, ?reads.
Qed.

Lemma sw_stores {i j : nat} {t : thread} {a : access} :
  sw i j -> occurs G i t (Accesses a) -> is_some (stored a) = true.
Proof.
  intros (w & r & (_ & _ & _ & [writing _] & _)%observes_image & head & _)%sw_ends happens.
  rewrite (accessing_label happens) in head. subst w.
  now rewrite <- (proj1 (stores_some happens)).
Qed.

Lemma sw_loads {i j : nat} {t : thread} {a : access} : sw i j -> occurs G j t (Accesses a) -> is_some (loaded a) = true.
Proof.
  intros (w & r & (_ & _ & _ & _ & reading & _)%observes_image & _ & tail)%sw_ends happens.
  rewrite (accessing_label happens) in tail. subst r.
  now rewrite <- (proj2 (stores_some happens)).
Qed.

Lemma sw_releaser {i j : nat} : sw i j -> exists p, releaser i p.
Proof.
  intros edge. pose proof edge as ((t & l & o & s & happens & atomic & releases) & _). unfold releaser, carries.
  destruct l; try easy.
  - destruct (atomic_image happens atomic) as (_ & carried & _). rewrite releases, (sw_stores edge happens) in carried.
    pose proof (accessing_label happens). destruct (orb_prop _ _ (carried eq_refl)); eauto 11.
  - injection atomic as -> ->. destruct (fence_image is_release happens) as [strong _]; [intros []; now destruct o|].
    now exists (core_of i), t, (Fences o s), o, s; auto.
Qed.

Lemma sw_acquirer {i j : nat} : sw i j -> exists q, acquirer j q.
Proof.
  intros edge. pose proof edge as (_ & (t & l & o & s & happens & atomic & acquires) & _). unfold acquirer, carries.
  destruct l; try easy.
  - destruct (atomic_image happens atomic) as (_ & _ & carried & _).
    rewrite acquires, (sw_loads edge happens) in carried.
    pose proof (accessing_label happens). destruct (orb_prop _ _ (carried eq_refl)); eauto 11.
  - injection atomic as -> ->. destruct (fence_image is_acquire happens) as [strong _]; [intros []; now destruct o|].
    now exists (core_of j), t, (Fences o s), o, s; auto.
Qed.

(** A carrier is the access itself, or a fence. *)
Lemma carrier_kind {test : ordering -> bool} {beside : nat -> nat} {i p : nat} :
  beside i = first_of i \/ beside i = last_of i -> carries test beside i p ->
  (accessing i = true /\ p = core_of i) \/
  (Ptx.is_fence X p = true /\ Ptx.is_access X p = false) /\ (accessing i = true -> p = beside i).
Proof.
  intros side (t & l & o & s & happens & atomic & strong & [->|[-> access]]).
  - rewrite (accessing_label happens). destruct l; try easy; [now left|right]. split; [|easy].
    exact (provides_fence (proj2 (fence_image any_ordering happens (fun _ _ => eq_refl))) strong).
  - right. split; [|easy]. destruct (is_mapped _ _ _ happens) as [(lead & trail & _) _].
    refine (provides_fence _ strong). now destruct side as [-> | ->].
Qed.

Lemma sw_forward {i j : nat} : sw i j -> i < j.
Proof.
  intros (w & r & (earlier & _)%observes_image & head & tail)%sw_ends. unfold po in *.
  destruct (accessing i), (accessing j); lia.
Qed.

Lemma sw_base {i j p q : nat} : sw i j -> releaser i p -> acquirer j q -> base p q.
Proof.
  intros edge releases acquires. pose proof (sw_forward edge) as earlier.
  destruct (sw_ends edge) as (w & r & chain & head & tail).
  destruct (observes_image chain)
    as (_ & same%aligned_image & observed & [writing strong_write] & reading & strong_read).
  destruct (releaser_part releases) as [of_i _], (acquirer_part acquires) as [of_j _].
  pose proof (carrier_kind (or_introl eq_refl) releases) as start.
  pose proof (carrier_kind (or_intror eq_refl) acquires) as finish.
  destruct edge as (_ & _ & (t & l & o & s & u & m & o' & s' & first & one & second & other & forth & back) & _).
  destruct releases as (t' & l' & ? & ? & first' & one' & strong_p & _),
    acquires as (u' & m' & ? & ? & second' & other' & strong_q & _).
  destruct (occurs_unique first first') as [<- <-], (occurs_unique second second') as [<- <-].
  rewrite one in one'. rewrite other in other'. injection one' as <- <-. injection other' as <- <-.
  apply t_step. do 3 right. split; [|exists (core_of w), (core_of r); split; [|split; [exact observed|]]].
  - apply (strong_parts first second of_i of_j) with (2 := strong_p) (3 := strong_q);
      [unfold part_of in *; positions|easy..|].
    destruct start as [[access_i ->]|[[_ ->] _]], finish as [[access_j ->]|[[_ ->] _]]; try easy.
    rewrite access_i in head. rewrite access_j in tail. now subst.
  - unfold Ptx.release_pattern. rewrite (provides_ordered strong_p), writing, strong_write.
    destruct start as [[access ->]|[[-> _] place]]; [rewrite access in head; subst w; now rewrite Nat.eqb_refl|].
    replace (Ptx.po X p (core_of w)) with true; [apply orb_true_r|symmetry]. destruct (accessing i).
    + subst w. apply (po_parts first first of_i (core_part i) eq_refl). rewrite place by easy. positions.
    + destruct head as (? & v & ? & ? & here & there). apply (po_parts here there of_i (core_part w) eq_refl).
      unfold part_of in *. positions.
  - assert (returns : Ptx.is_red X (core_of r) = false).
    { destruct (accessing_occurs (proj2 (observes_accessing chain))) as (? & ? & [? image]%access_image).
      unfold Ptx.is_red. now rewrite image. }
    unfold Ptx.acquire_pattern. rewrite (provides_ordered strong_q), reading, strong_read, returns.
    destruct finish as [[access ->]|[[fence _] place]];
      [rewrite access in tail; subst r; now rewrite returns, Nat.eqb_refl|].
    replace (Ptx.is_red X q) with false by (unfold Ptx.is_fence, Ptx.is_red in *; now destruct (Ptx.act X q)).
    rewrite fence.
    replace (Ptx.po X (core_of r) q) with true; [apply orb_true_r|symmetry]. destruct (accessing j).
    + subst r. apply (po_parts second second (core_part j) of_j eq_refl). rewrite place by easy. positions.
    + destruct tail as (? & v & ? & ? & here & there). apply (po_parts here there (core_part r) of_j eq_refl).
      unfold part_of in *. positions.
Qed.

Lemma barrier_base {i j : nat} : barrier_edge L G i j -> i < j /\ accessing i = false /\ base (gate i) (gate j).
Proof.
  intros (u & value & t & m & source & answer &
           (t' & m' & ? & ? & n & again & arrives & earlier & group & inside & round) & leaves & orders).
  destruct (occurs_unique leaves again) as [<- [= <- _ _]]. unfold gate.
  rewrite (accessing_label arrives), (accessing_label leaves).
  do 2 (split; [easy|]). apply t_step. do 2 right. left. unfold Ptx.meets.
  destruct (issuers arrives leaves (core_part i) (core_part j)) as (_ & -> & _).
  destruct (is_mapped _ _ _ arrives) as [(_ & _ & arrival) _], (is_mapped _ _ _ leaves) as [(_ & _ & wait) _].
  cbn [core image_at] in *.
  apply member_iff in inside as [block%same_block_sym lanes].
  rewrite arrival, wait, orders, group, <- round, block, Nat.eqb_refl.
  destruct (group_of m); [easy|]. destruct lanes as [same_warp _]. cbn. now rewrite same_warp, !Z.eqb_refl.
Qed.

Lemma hb_forward {i j : nat} : hb i j -> i < j < length trace.
Proof.
  induction 1 as [i j [(? & _ & _ & _ & _ & ?%occurs_within)|[edge|edge]]|]; [lia| | |lia].
  - pose proof (sw_forward edge). now destruct edge as (_ & (_ & _ & _ & _ & ?%occurs_within & _) & _).
  - destruct (barrier_base edge) as [? _]. now destruct edge as (_ & _ & _ & _ & _ & _ & _ & ?%occurs_within & _).
Qed.

(** ** Chains of synchronisations through updates *)

Hypothesis chains : keeps_chains trace X.

Lemma wide_inclusive {test one other : ordering -> bool} {i j : nat} : device_wide trace X test ->
  (forall o, one o = true -> test o = true) -> (forall o, other o = true -> test o = true) ->
  ordered_as G one i -> ordered_as G other j -> inclusive G i j.
Proof.
  intros wide implied_one implied_other (t & l & o & s & first & left & ?%implied_one)
    (u & m & p & r & second & right & ?%implied_other).
  exists t, l, o, s, u, m, p, r. do 4 (split; [easy|]).
  split; [destruct s; [now destruct (wide _ _ _ o first)|easy..]|destruct r;
          [now destruct (wide _ _ _ p second)|easy..]].
Qed.

Definition linked (m j : nat) : Prop :=
  (device_wide trace X any_ordering -> sw m j) /\
  (exists u p, sw u j /\ releaser u p /\ or_equal base (gate m) p) /\
  (accessing j = true -> exists w, or_equal (po G) m w /\ observes w j).

Lemma sw_linked {m j : nat} : sw m j -> linked m j.
Proof.
  intros edge. split; [easy|]. destruct (sw_releaser edge) as [p releases].
  split; [exists m, p; now destruct (releaser_part releases)|].
  destruct (sw_ends edge) as (w & r & chain & head & tail). intros access. rewrite access in tail. subst r.
  exists w. split; [|exact chain]. destruct (accessing m); [now left|now right].
Qed.

Lemma linked_base {m j : nat} : linked m j -> exists q, acquirer j q /\ base (gate m) q.
Proof.
  intros (_ & (u & p & edge & releases & reach) & _). destruct (sw_acquirer edge) as [q acquires].
  exists q. split; [exact acquires|]. exact (base_after reach (sw_base edge releases acquires)).
Qed.

Lemma linked_on {m u j : nat} : linked m u -> accessing u = true -> sw u j -> linked m j.
Proof.
  intros (direct & (v & p & into & releases & reach) & chained) access onward.
  destruct (chained access) as (w & head & chain).
  assert (joined : device_wide trace X any_ordering -> sw m j).
  { intros wide.
    destruct (direct wide) as (releasing & _ & _ & w' & r & start & first & [->|[fence%fence_accessing _]]);
      [|congruence].
    destruct onward as (_ & acquiring & _ & u' & r & [<-|[fence%fence_accessing _]] & second & finish); [|congruence].
    do 2 (split; [easy|]). split; [now apply (wide_inclusive wide) with (3 := releasing) (4 := acquiring)|].
    exists w', r. split; [easy|]. split; [exact (t_trans _ _ _ _ _ first second)|easy]. }
  destruct chains as [wide|whole]; [now apply sw_linked, joined|]. split; [exact joined|]. split.
  - destruct (accessing_occurs access) as (t & a & happens).
    pose proof into as (_ & (t1 & l1 & o & s & again1 & atomic & acquiring) & _).
    destruct (occurs_unique happens again1) as [<- <-].
    pose proof onward as ((t2 & l2 & o2 & s2 & again2 & atomic2 & releasing) & _).
    destruct (occurs_unique happens again2) as [<- <-].
    rewrite atomic in atomic2. injection atomic2 as <- <-.
    destruct (whole u t a o s happens atomic);
      [now rewrite acquiring, (sw_loads into happens)|now rewrite releasing, (sw_stores onward happens)|].
    exists u, (core_of u). split; [exact onward|]. split; [exists t, (Accesses a), o, s; auto|right].
    apply (base_after reach), (sw_base into releases). exists t, (Accesses a), o, s. auto.
  - intros ends. destruct (sw_ends onward) as (u' & r & second & start & finish). rewrite access in start.
    rewrite ends in finish. subst u' r.
    exists w. split; [exact head|exact (t_trans _ _ _ _ _ chain second)].
Qed.

(** ** Paths *)

Definition flows (f j : nat) : Prop :=
  base (gate f) (gate j) \/ accessing j = true /\ exists m, or_equal base (gate f) (gate m) /\ linked m j.

Lemma flows_po {f j n : nat} : or_equal flows f j -> po G j n -> base (gate f) (gate n).
Proof.
  intros [->|[reach|(_ & m & reach & (q & [of_j _]%acquirer_part & into)%linked_base)]] edge.
  - exact (po_base edge (gate_part j) (gate_part n)).
  - exact (base_trans reach (po_base edge (gate_part j) (gate_part n))).
  - exact (base_after reach (base_trans into (po_base edge of_j (gate_part n)))).
Qed.

Lemma flows_on {f j n : nat} : or_equal flows f j -> po G j n \/ sw j n \/ barrier_edge L G j n -> flows f n.
Proof.
  intros so_far [edge|[edge|(_ & plain & edge)%barrier_base]]; [left; exact (flows_po so_far edge)| |left].
  - assert (exists m, or_equal base (gate f) (gate m) /\ linked m n) as (m & reach & link).
    { destruct so_far as [->|[reach|(access & m & reach & link)]];
        [exists j; split; [now left|]|exists j; split; [now right|]|];
        eauto using sw_linked, linked_on. }
    destruct (accessing n) eqn:access; [right; eauto|left].
    destruct (linked_base link) as (q & [_ place]%acquirer_part & into). rewrite <- (place access).
    exact (base_after reach into).
  - destruct so_far as [->|[reach|[access _]]]; [easy|exact (base_trans reach edge)|congruence].
Qed.

Lemma hb_flows {f j : nat} : or_equal hb f j -> or_equal flows f j.
Proof.
  intros [same|path%clos_trans_tn1]; [now left|right].
  induction path as [j edge|j n edge _ IH];
    [exact (flows_on (or_introl eq_refl) edge)|exact (flows_on (or_intror IH) edge)].
Qed.

(** [a] happens before [g] starts, and not through what [g] reads. *)
Definition settled (a g : nat) : Prop := hb a g /\ accessing g = false \/ exists b, or_equal hb a b /\ po G b g.

Lemma settled_hb {a g : nat} : settled a g -> hb a g.
Proof. intros [[path _]|(b & path & edge%po_hb)]; [exact path|exact (hb_after path edge)]. Qed.

Lemma settled_after {f a g : nat} : or_equal hb f a -> settled a g -> settled f g.
Proof.
  intros first [[path plain]|(b & path & edge)]; [left; split; [exact (hb_after first path)|exact plain]|right].
  exists b. split; [|exact edge]. destruct path as [<-|path]; [exact first|right; exact (hb_after first path)].
Qed.

Lemma settled_base {f g : nat} : settled f g -> base (gate f) (gate g).
Proof.
  intros [[path plain]|(b & path%hb_flows & edge)]; [|exact (flows_po path edge)].
  destruct (hb_flows (or_intror path)) as [same|[reach|[access _]]];
    [apply hb_forward in path; lia|exact reach|congruence].
Qed.

Lemma flows_into {f b : nat} :
  or_equal hb f b -> accessing b = true -> exists w, or_equal observes w b /\ base (gate f) (core_of w).
Proof.
  intros [->|[reach|(_ & m & reach & _ & _ & chained)]]%hb_flows access.
  - exists b. split; [now left|now apply gate_base].
  - exists b. split; [now left|]. exact (base_trans reach (gate_base access)).
  - destruct (chained access) as (w & head & chain). exists w. split; [now right|]. apply (base_after reach).
    destruct head as [->|edge];
      [apply gate_base, (observes_accessing chain)|exact (po_base edge (gate_part m) (core_part w))].
Qed.

Lemma flows_from {a j : nat} : hb a j -> accessing a = true ->
  observes a j \/ exists r m, or_equal observes a r /\ r < m /\ base (core_of r) (gate m) /\ or_equal hb m j.
Proof.
  assert (first_edge : forall a m, po G a m \/ sw a m \/ barrier_edge L G a m -> accessing a = true ->
                                   observes a m \/ exists r, or_equal observes a r /\ po G r m).
  { clear a j.
    intros a m [edge|[(w & r & chain & head & tail)%sw_ends|(_ & plain & _)%barrier_base]] access; [| |congruence].
    - right. exists a. split; [now left|exact edge].
    - rewrite access in head. subst w. destruct (accessing m); [left; now subst|right]. exists r.
      split; [now right|exact tail]. }
  intros path%clos_trans_t1n. induction path as [a j edge|a m j edge rest IH]; intros access.
  - destruct (first_edge _ _ edge access) as [chain|(r & chain & next)]; [now left|right]. exists r, j.
    pose proof (po_base next (core_part r) (gate_part j)). pose proof (proj1 next). unfold or_equal in *. auto 6.
  - destruct (first_edge _ _ edge access) as [chain|(r & chain & next)].
    + destruct (IH (proj2 (observes_accessing chain))) as [more|(r & n & more & facts)];
        [left; exact (t_trans _ _ _ _ _ chain more)|right].
      exists r, n. split; [right|exact facts].
      destruct more as [<-|more]; [exact chain|exact (t_trans _ _ _ _ _ chain more)].
    + right. exists r, m. apply clos_t1n_trans in rest. pose proof (po_base next (core_part r) (gate_part m)).
      pose proof (proj1 next).
      do 3 (split; [easy|]). now right.
Qed.

(** Only the last event of the prefix may race. *)
Definition early (i : nat) : Prop := S i < length trace.

Lemma settled_from {a g : nat} : settled a g -> accessing a = true ->
  exists r, or_equal observes a r /\ early r /\ base (core_of r) (gate g).
Proof.
  intros before access. pose proof (hb_forward (settled_hb before)) as inside. unfold early.
  destruct before as [[path plain]|(b & path & edge)].
  - destruct (flows_from path access) as [[_ ?]%observes_accessing|(r & m & chain & earlier & reach & rest)];
      [congruence|].
    exists r. split; [exact chain|]. destruct rest as [->|rest]; [split; [lia|exact reach]|].
    pose proof (hb_forward rest).
    split; [lia|]. apply (base_trans reach), settled_base. now left.
  - pose proof (proj1 edge). pose proof (po_base edge (core_part b) (gate_part g)) as last. destruct path as [->|path].
    { exists b. split; [now left|]. split; [lia|exact last]. }
    destruct (flows_from path access) as [chain|(r & m & chain & earlier & reach & rest)].
    { exists b. split; [now right|]. split; [lia|exact last]. }
    exists r. split; [exact chain|]. split; [destruct rest as [->|?%hb_forward]; lia|].
    apply (base_trans reach), settled_base. right. eauto.
Qed.

Definition visible (a b : nat) : Prop :=
  exists r w, or_equal observes a r /\ early r /\ base (core_of r) (core_of w) /\ or_equal observes w b.

Lemma hb_visible {a b : nat} : hb a b -> accessing a = true -> accessing b = true -> observes a b \/ visible a b.
Proof.
  intros path first last.
  destruct (flows_from path first) as [chain|(r & m & chain & earlier & reach & rest)]; [now left|right].
  destruct (flows_into rest last) as (w & tail & into).
  exists r, w. split; [exact chain|]. split; [|split; [exact (base_trans reach into)|exact tail]].
  apply hb_forward in path. unfold early. destruct rest as [->|?%hb_forward]; lia.
Qed.

Lemma fenced_visible {a g f b : nat} : settled a g -> or_equal base (gate g) (gate f) -> or_equal hb f b ->
  accessing a = true -> accessing b = true -> visible a b.
Proof.
  intros before fences after first last. destruct (settled_from before first) as (r & chain & is_early & reach).
  destruct (flows_into after last) as (w & tail & into). exists r, w. eauto 6 using base_trans, base_after.
Qed.
End Flow.

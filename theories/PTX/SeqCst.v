(** * The order of SeqCst events has no cycle
    Not trusted. Between two fences, an edge is one of Fence-SC order. An access comes after its
    [fence.sc], so an edge into it orders only what follows it; the proof tracks the fences that
    must come before all that follows. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Export Coherence.

(** A relation has no cycle if a set shrinks along each edge, and strictly or else forwards. *)
Lemma shrinking_acyclic (R : nat -> nat -> Prop) (has : nat -> nat -> Prop) :
  (forall i j, R i j -> (forall w, has j w -> has i w) /\ (i < j \/ exists w, has i w /\ ~ has j w)) ->
  forall i, ~ clos_trans nat R i i.
Proof.
  intros edge.
  assert (path : forall i j, clos_trans nat R i j -> (forall w, has j w -> has i w) /\
           (i < j \/ exists w, has i w /\ ~ has j w)).
  { induction 1 as [|i m j _ [first [?|(w & ? & ?)]] _ [second [?|(v & ? & ?)]]]; [auto|..]; (split; [auto|]); [lia|..];
      eauto 7. }
  intros i [_ [?|(w & ? & ?)]]%path; [lia|easy].
Qed.

Section SeqCst.
Context {run : mapped_run}.
Hypothesis chains : keeps_chains trace X.
Hypothesis orderly : Ptx.co_follows_reads X.
Hypothesis calm : forall i j, early j -> ~ races k L G i j.
Hypothesis moves_data : forall i x, touches k G i x -> is_write k G i x \/ is_read k G i x.
Hypothesis uniform : seq_cst_is_uniform k trace X.

Local Notation hb := (hb k L G).
Local Notation psc := (psc k L G).
Local Notation is_seq_cst := (is_seq_cst G).

Definition sc (i j : nat) : Prop := is_seq_cst i /\ is_seq_cst j /\ Ptx.sc X (gate i) (gate j) = true.

Lemma sc_irrefl (i : nat) : ~ sc i i.
Proof. intros (_ & _ & loop). now apply (Ptx.sc_acyclic X ptx_holds (gate i)), t_step. Qed.

Lemma sc_base {i j : nat} : sc i j -> Ptx.base X (gate i) (gate j).
Proof. intros (_ & _ & edge). apply t_step. right. now left. Qed.

Lemma gate_is_sc {i : nat} {t : thread} {l : label} {o : ordering} {s : scope} :
  is_seq_cst i -> occurs G i t l -> synchronisation l = Atomic o s ->
  provides Ptx.is_sc s (Ptx.act X (gate i)) = true /\ fence_or_nothing (Ptx.act X (gate i)) = true.
Proof.
  intros (t' & l' & o' & s' & again & same & sequential) happens atomic.
  destruct (occurs_unique happens again) as [<- <-].
  rewrite atomic in same. injection same as <- <-. destruct o; try easy. unfold gate. rewrite (accessing_label happens).
  destruct l; try easy.
  - split; [now apply (atomic_image happens atomic)|apply (is_mapped _ _ _ happens)].
  - injection atomic as -> ->. apply (fence_image _ happens). now intros [].
Qed.

Lemma gates_are_strong {i j : nat} : is_seq_cst i -> is_seq_cst j -> inclusive G i j -> i <> j ->
  Ptx.is_sc_fence X (gate i) && Ptx.is_sc_fence X (gate j) && Ptx.morally_strong X (gate i) (gate j) = true.
Proof.
  intros left right (t & l & o & s & u & m & p & r & first & one & second & other & forth & back) distinct.
  destruct (gate_is_sc left first one) as [strong_i fence_i], (gate_is_sc right second other) as [strong_j fence_j].
  destruct (provides_fence fence_i strong_i) as [i_fences no_access], (provides_fence fence_j strong_j) as [j_fences _].
  unfold Ptx.is_sc_fence. rewrite i_fences, j_fences, (provides_ordered strong_i), (provides_ordered strong_j).
  refine (strong_parts first second (gate_part i) (gate_part j) _ strong_i strong_j forth back _); [|congruence].
  generalize (gate_part i) (gate_part j). unfold part_of. positions.
Qed.

Lemma base_sc {i j : nat} :
  is_seq_cst i -> is_seq_cst j -> inclusive G i j -> i <> j -> Ptx.base X (gate i) (gate j) -> sc i j.
Proof.
  intros left right both distinct reach. do 2 (split; [easy|]).
  exact (Ptx.fence_sc X ptx_holds _ _ (or_introl reach) (gates_are_strong left right both distinct)).
Qed.

Lemma settled_sc {f g : nat} : is_seq_cst f -> is_seq_cst g -> inclusive G f g -> settled f g -> sc f g.
Proof.
  intros left right both before. apply base_sc; [easy..| |exact (settled_base chains before)].
  apply settled_hb, hb_forward in before. lia.
Qed.

Lemma precedes_sc {f g a b : nat} {x : location} : is_seq_cst f -> is_seq_cst g -> inclusive G f g ->
  or_equal hb f a -> precedes x a b -> settled b g -> sc f g.
Proof.
  intros left right both after ordered before. assert (not_reversed : ~ or_equal (Ptx.base X) (gate g) (gate f)).
  { intros reversed. apply (precedes_not_past ordered). intros v. apply (visible_past chains orderly calm).
    destruct (precedes_touches ordered) as [?%touches_accessing ?%touches_accessing].
    now apply (fenced_visible chains before reversed). }
  assert (distinct : f <> g) by (intros ->; apply not_reversed; now left).
  destruct (orb_prop _ _ (Ptx.sc_total X ptx_holds _ _ (gates_are_strong left right both distinct))); [easy|].
  destruct not_reversed. right. now apply sc_base.
Qed.

Lemma sc_before_cases {a b : nat} : sc_before k L G a b ->
  settled a b \/ hb a b /\ overlap k G a b \/ exists x, behind x a b /\ a <> b.
Proof.
  intros [edge|[(m & n & [first%po_hb _] & middle & [last _])|[?|(x & ?%edge_behind)]]]; [left; right..|auto|eauto].
  - exists a. split; [now left|exact edge].
  - exists n. split; [right; exact (hb_before first (or_intror middle))|exact last].
Qed.

Lemma behind_accessing {x : location} {a b : nat} : behind x a b -> accessing a = true /\ accessing b = true.
Proof. now intros [?%touches_accessing ?%touches_accessing]%behind_precedes%precedes_touches. Qed.

Lemma psc_into_fence {i j : nat} : psc i j -> accessing j = false -> sc i j.
Proof.
  intros (left & right & both & edge) plain.
  assert (direct : hb i j -> sc i j) by (intros path; apply settled_sc; [easy..|now left]).
  destruct edge
    as [(a & b & head & middle%sc_before_cases & tail)|(_ & _ & [path|(a & b & x & first & middle & last)])]; [|auto|].
  - assert (start : or_equal hb i a) by (unfold or_equal; tauto).
    assert (finish : or_equal hb b j) by (unfold or_equal; tauto).
    destruct middle as [path%settled_hb|[[path _]|(x & stale & _)]];
      try exact (direct (hb_after start (hb_before path finish))).
    apply (precedes_sc left right both start (behind_precedes stale)). left. split; [|exact plain].
    destruct finish as [->|]; [|easy]. apply behind_accessing in stale as [_ ?]. congruence.
  - apply (precedes_sc left right both (or_intror first) (eco_precedes chains orderly calm middle)). now left.
Qed.

(** ** With SeqCst accesses *)

Section Accesses.
Hypothesis wide : device_wide trace X Ptx.is_sc.

Lemma all_inclusive {i j : nat} : is_seq_cst i -> is_seq_cst j -> inclusive G i j.
Proof. now apply (wide_inclusive wide). Qed.

Lemma sc_trans {f m g : nat} : or_equal sc f m -> sc m g -> sc f g.
Proof.
  intros [->|first] second; [easy|]. pose proof (base_trans (sc_base first) (sc_base second)) as reach.
  destruct first as (left & _ & first), second as (_ & right & second). apply base_sc; auto using all_inclusive.
  intros <-. apply (Ptx.sc_acyclic X ptx_holds (gate f)), t_trans with (gate m); now apply t_step.
Qed.

Lemma sc_aligned {m j : nat} {x : location} : is_seq_cst m -> touches k G m x -> touches k G j x -> aligned m j.
Proof.
  intros (t & l & o & s & happens & atomic & sequential) left right. assert (shared : overlap k G m j) by now exists x.
  destruct left as (t' & a & first & ?), right as (u & b & second & ?), (occurs_unique happens first) as [<- ->], o;
    try easy.
  destruct (proj2 (uniform _ _ _ _ first atomic) j t a u b shared first second). now exists t, a, u, b, x.
Qed.

Definition ahead (j w : nat) : Prop := exists x, behind x j w.

(** An edge between two accesses of the same bytes. *)
Definition nearby (j m : nat) : Prop := hb j m /\ overlap k G j m \/ exists x, behind x j m /\ j <> m.

Lemma nearby_ahead {j m w : nat} : is_seq_cst m -> nearby j m -> ahead m w -> ahead j w.
Proof.
  intros sequential edge [x stale]. pose proof (behind_touches stale) as at_x.
  assert (spread : forall e y z, touches k G m y -> touches k G m z -> is_write k G e y -> is_write k G e z).
  { intros e y z here there [touching writing]%write_image. apply write_image. split; [|exact writing].
    now apply (aligned_touches (sc_aligned sequential here touching)). }
  destruct edge as [[path (y & here & at_y)]|(y & (middle & first) & _)].
  - exists x. refine (hb_behind chains orderly calm path _ stale).
    now apply moves_data, (aligned_touches (sc_aligned sequential at_y here)).
  - pose proof (write_touches middle) as at_y. exists y. split; [exact (spread w x y at_x at_y (proj1 stale))|].
    assert (onward : forall v, is_write k G v y -> co G v m -> co G v w).
    { intros v written before.
      exact (co_behind chains orderly calm (spread v y x at_y at_x written)
              (spread m y x at_y at_x middle) before stale). }
    destruct first as [[writing before]|[reading before]]; [auto|right]. split; [exact reading|].
    destruct (source_of G j (byte y)) as [s|] eqn:from; [|easy].
    exact (onward s (proj2 (source_early (conj reading from))) before).
Qed.

Lemma nearby_not_back {j m : nat} : is_seq_cst j -> is_seq_cst m -> nearby j m -> ~ ahead m j.
Proof.
  intros left right [[path _]|(y & forth & distinct)] [x back].
  - apply (precedes_not_past (behind_precedes back)). intros v. now apply (hb_past chains orderly calm).
  - pose proof (sc_aligned left (write_touches (proj1 back)) (behind_touches back))
      as (t & a & u & b & _ & first & second & _ & _ & same).
    assert (strong : morally_strong G j m) by (split; [now apply all_inclusive|now exists t, a, u, b]).
    assert (written : is_write k G m x)
      by (apply write_image; split; [exact (behind_touches back)|exact (proj2 (proj1 write_image (proj1 forth)))]).
    destruct (strong_total (proj1 back) written distinct strong) as [before|before];
      [exact (behind_not_co orderly back before)|exact (behind_not_co orderly forth before)].
Qed.

Definition among_accesses (j m : nat) : Prop := is_seq_cst j /\ is_seq_cst m /\ nearby j m.

Lemma accesses_acyclic (i : nat) : ~ clos_trans nat among_accesses i i.
Proof.
  apply shrinking_acyclic with (has := fun j w => ahead j w /\ j <> w). intros j m (left & right & edge). split.
  - intros w [stale _]. split; [exact (nearby_ahead right edge stale)|]. intros <-.
    exact (nearby_not_back left right edge stale).
  - destruct edge as [[?%hb_forward _]|(x & stale & distinct)]; [lia|right]. exists m.
    split; [split; [now exists x|easy]|tauto].
Qed.

(** The fence of [f] comes before that of anything that is settled after [j], or after a write that [j] is behind. *)
Definition leads (f j : nat) : Prop := forall b g, is_seq_cst g -> or_equal ahead j b -> settled b g -> sc f g.

Lemma hb_leads {f a : nat} : is_seq_cst f -> or_equal hb f a -> leads f a.
Proof.
  intros left after b g right [<-|[x stale]] before.
  - exact (settled_sc left right (all_inclusive left right) (settled_after after before)).
  - exact (precedes_sc left right (all_inclusive left right) after (behind_precedes stale) before).
Qed.

Lemma nearby_leads {f j m : nat} : is_seq_cst m -> nearby j m -> leads f j -> leads f m.
Proof.
  intros sequential edge so_far b g right [<-|stale] before;
    [|exact (so_far b g right (or_intror (nearby_ahead sequential edge stale)) before)].
  destruct edge as [[path _]|(x & stale & _)];
    [exact (so_far j g right (or_introl eq_refl) (settled_after (or_intror path) before))|].
  apply (so_far m g right); [right; now exists x|exact before].
Qed.

Definition passed (f j : nat) : Prop := leads f j /\ (accessing j = false -> or_equal sc f j).
Definition rises (i j : nat) : Prop := forall f, passed f i -> passed f j.
Definition gains (i j : nat) : Prop := exists f, passed f j /\ ~ passed f i.

Lemma rises_and_gains {i j : nat} : is_seq_cst j -> (forall f, passed f i -> sc f j) -> rises i j /\ gains i j.
Proof.
  intros sequential ordered. pose proof (hb_leads sequential (or_introl eq_refl)) as own. split.
  - intros f before%ordered. split; [|now right]. intros b g right stale after.
    exact (sc_trans (or_intror before) (own b g right stale after)).
  - exists j. split; [split; [exact own|now left]|]. now intros ?%ordered%sc_irrefl.
Qed.

Lemma nearby_accessing {j m : nat} : nearby j m -> accessing m = true.
Proof. now intros [[_ (x & _ & ?%touches_accessing)]|(x & ?%behind_accessing & _)]. Qed.

Definition progresses (R : nat -> nat -> Prop) (i j : nat) : Prop :=
  rises i j /\ (gains i j \/ accessing j = true /\ (accessing i = false \/ R i j)).

Lemma psc_from_fence {i j : nat} : psc i j -> accessing i = false -> progresses among_accesses i j.
Proof.
  intros edge plain. pose proof edge as (left & right & _ & kind). destruct (accessing j) eqn:access.
  - split; [|auto]. assert (own : leads i j).
    { destruct kind
        as [(a & b & head & middle%sc_before_cases & [->|[?%fence_accessing _]])|(_ & ?%fence_accessing & _)];
          try congruence.
      assert (start : or_equal hb i a) by (unfold or_equal; tauto). destruct middle as [path%settled_hb|near].
      - exact (hb_leads left (or_intror (hb_after start path))).
      - exact (nearby_leads right near (hb_leads left start)). }
    intros f [_ before]. split; [|congruence]. intros b g ? stale after. now apply (sc_trans (before plain)), (own b g).
  - destruct (@rises_and_gains i j right); [|split; auto]. intros f [_ before].
    exact (sc_trans (before plain) (psc_into_fence edge access)).
Qed.

Lemma psc_from_access {i j : nat} : psc i j -> accessing i = true -> progresses among_accesses i j.
Proof.
  intros (left & right & _ &
           [(a & b & [<-|[?%fence_accessing _]] & middle%sc_before_cases & tail)|(?%fence_accessing & _)]) access;
             try congruence.
  assert (through : forall b, or_equal ahead i b -> settled b j -> progresses among_accesses i j).
  { intros m stale before. destruct (@rises_and_gains i j right); [|split; auto]. intros f [so_far _].
    exact (so_far m j right stale before). }
  destruct tail as [->|[plain%fence_accessing last]].
  - destruct middle as [before|near]; [exact (through i (or_introl eq_refl) before)|].
    pose proof (nearby_accessing near).
    split; [|unfold among_accesses; auto 7]. intros f [so_far _].
    split; [exact (nearby_leads right near so_far)|congruence].
  - destruct middle as [path%settled_hb|[[path _]|(x & stale & _)]];
      try exact (through i (or_introl eq_refl) (or_introl (conj (hb_before path (or_intror last)) plain))).
    apply (through b); [right; now exists x|now left].
Qed.

Lemma wide_acyclic (i : nat) : ~ clos_trans nat psc i i.
Proof.
  assert (path : forall i j, clos_trans nat psc i j -> progresses (clos_trans nat among_accesses) i j).
  { clear i. induction 1 as [i j edge|i m j _ [first one] _ [second other]].
    - assert (step : progresses among_accesses i j) by (destruct (accessing i) eqn:kind;
                                                         auto using psc_from_fence, psc_from_access).
      unfold progresses in *. intuition auto using t_step.
    - split; [unfold rises in *; auto|]. destruct one as [(f & ? & ?)|[middle one]]; [left; exists f; auto|].
      destruct other as [(f & ? & ?)|[? [?|onward]]]; [left; exists f; auto|congruence|right].
      split; [easy|]. destruct one as [|so_far]; [now left|right; exact (t_trans _ _ _ _ _ so_far onward)]. }
  intros [_ [(f & ? & ?)|[? [?|?%accesses_acyclic]]]]%path; congruence || easy.
Qed.
End Accesses.

Theorem psc_acyclic (i : nat) : ~ clos_trans nat psc i i.
Proof.
  intros cycle. assert (only_fences : forall j, is_seq_cst j -> accessing j = false).
  { intros j (t & l & o & s & happens & atomic & sequential). rewrite (accessing_label happens).
    destruct l, o; try easy.
    destruct (wide_acyclic (proj1 (uniform _ _ _ _ happens atomic)) i cycle). }
  apply (Ptx.sc_acyclic X ptx_holds (gate i)). revert cycle. generalize i at 1 3. intros first path.
  induction path as [a b edge|]; [|eauto using t_trans]. apply t_step, (psc_into_fence edge), only_fences, edge.
Qed.
End SeqCst.

(** * The source's conditions on one byte
    Not trusted. They hold of a prefix in which only the last event may race. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators Operators_Properties.
From Cuq Require Export Flow.

Section Coherence.
Context {run : mapped_run}.
Hypothesis chains : keeps_chains trace X.
Hypothesis orderly : Ptx.co_follows_reads X.
Hypothesis calm : forall i j, early j -> ~ races k L G i j.

Local Notation base := (Ptx.base X).
Local Notation hb := (hb k L G).
Local Notation observes := (observes k G).
Local Notation co := (co G).
Local Notation is_write := (is_write k G).
Local Notation is_read := (is_read k G).
Local Notation touches := (touches k G).
Local Notation rf_at := (rf_at k G).
Local Notation rb_at := (rb_at k G).

Lemma co_irrefl (w : nat) : ~ co w w.
Proof. cbn. now rewrite (Ptx.co_irreflexive X ptx_holds). Qed.

Lemma co_trans {u v w : nat} : co u v -> co v w -> co u w.
Proof. apply (Ptx.co_transitive X ptx_holds). Qed.

Lemma co_after {u v w : nat} : or_equal co u v -> co v w -> co u w.
Proof. intros [->|first]; [easy|now apply co_trans]. Qed.

Lemma co_decided (v w : nat) : co v w \/ ~ co v w.
Proof. cbn. destruct (Ptx.co X _ _); auto. Qed.

Lemma rf_not_co {x : location} {w u : nat} : rf_at x w u -> ~ co u w.
Proof.
  intros (_ & _ & edge)%rf_image before. generalize (orderly (core_of u) (core_of w)). cbn in before.
  now rewrite edge, before.
Qed.

Lemma rb_not_co {x : location} {u w : nat} : rb_at x u w -> ~ co w u.
Proof.
  intros edge%rb_image before. generalize (orderly (core_of u) (core_of w)). cbn in before.
  now rewrite edge, before, orb_true_r.
Qed.

Lemma strong_total {x : location} {v w : nat} :
  is_write v x -> is_write w x -> v <> w -> morally_strong G v w -> co v w \/ co w v.
Proof.
  intros [left first]%write_image [right second]%write_image distinct strong.
  apply orb_prop, (Ptx.co_total X ptx_holds).
  now rewrite first, second, (strong_image strong left right).
Qed.

Lemma not_torn {x y : location} {w r : nat} : morally_strong G w r -> rf_at x w r -> ~ rb_at y r w.
Proof.
  intros strong%strong_sym (_ & _ & edge)%rf_image stale.
  generalize (Ptx.atomicity X ptx_holds (core_of r) (core_of w)).
  rewrite (rb_image stale), edge. destruct stale as (read%read_touches & written%write_touches & distinct & _).
  rewrite (strong_image strong read written distinct). now intros absurd%(fun implied => implied eq_refl).
Qed.

Lemma cause_co {x : location} {v w : nat} :
  Ptx.cause X (core_of v) (core_of w) -> is_write v x -> is_write w x -> co v w.
Proof.
  intros causes [left first]%write_image [right second]%write_image. apply (Ptx.coherence X ptx_holds _ _ causes).
  rewrite first, second.
  apply existsb_exists. exists (byte x). auto using touched_byte, both_touch.
Qed.

Lemma observes_write {x : location} {w r : nat} :
  observes w r -> touches w x \/ touches r x -> is_write w x /\ is_read r x.
Proof.
  intros (_ & same & _ & [writing _] & reading & _)%observes_image.
  rewrite write_image, read_image, (aligned_touches same). tauto.
Qed.

Lemma observes_co {x : location} {v w : nat} : observes v w -> is_write w x -> co v w.
Proof.
  induction 1 as [v w link|v m w _ first second IH]; intros writing.
  - destruct (observes_write (t_step _ _ _ _ link) (or_intror (write_touches writing))) as [written _],
      link as (strong & y & edge).
    destruct (strong_total written writing) as [|later]; [apply rf_image in edge; lia|easy..|].
    now apply rf_not_co in edge.
  - destruct (observes_write second (or_intror (write_touches writing))) as [middle _].
    exact (co_trans (first middle) (IH writing)).
Qed.

Lemma cause_from {v r : nat} {p : nat} : or_equal observes v r -> base (core_of r) p -> Ptx.cause X (core_of v) p.
Proof. intros [->|(_ & _ & observed & _)%observes_image] reach; [now left|right; eauto]. Qed.

Lemma hb_co {x : location} {v w : nat} : hb v w -> is_write v x -> is_write w x -> co v w.
Proof.
  intros path first second. pose proof (write_touches second) as touching.
  destruct (hb_visible chains path (touches_accessing (write_touches first)) (touches_accessing touching))
    as [chain|(r & u & head & _ & reach & [->|tail])].
  - exact (observes_co chain second).
  - exact (cause_co (cause_from head reach) first second).
  - exact (co_trans (cause_co (cause_from head reach) first (proj1 (observes_write tail (or_intror touching))))
            (observes_co tail second)).
Qed.

Lemma comparable {x : location} {v w : nat} :
  is_write v x -> is_write w x -> early v -> early w -> or_equal co v w \/ co w v.
Proof.
  assert (ordered : forall v w, is_write v x -> is_write w x -> v < w -> early w -> ~ co v w -> ~ co w v -> False).
  { clear v w. intros v w first second earlier is_early forth back. apply (calm v w is_early). split; [exact earlier|].
    split; [exists x; auto using write_touches|]. split; [|intros path; exact (forth (hb_co path first second))].
    intros strong. destruct (strong_total first second); easy || lia. }
  intros first second ? ?. unfold or_equal. destruct (co_decided v w), (co_decided w v); auto.
  destruct (Nat.lt_trichotomy v w) as [|[|]]; [|now auto|]; exfalso; eauto.
Qed.

Lemma source_early {x : location} {w r : nat} : rf_at x w r -> early w /\ is_write w x.
Proof.
  intros edge. destruct (rf_image edge) as (? & ? & _), edge as [?%read_touches%touches_within _].
  split; [unfold early; lia|easy].
Qed.

(** ** What an access sees *)

(** At [x], the access [b] overwrites the write [v], or reads it or a later one. *)
Definition past (x : location) (v b : nat) : Prop :=
  (is_write b x -> co v b) /\ (is_read b x -> exists s, source_of G b (byte x) = Some s /\ or_equal co v s).

Lemma past_stable {x : location} {v b : nat} : ~ ~ past x v b -> past x v b.
Proof.
  intros holds. split; intros touching.
  - destruct (co_decided v b); [easy|]. destruct holds. intros [? _]. tauto.
  - destruct (source_of G b (byte x)) as [s|] eqn:from.
    + exists s. split; [easy|]. unfold or_equal. destruct (Nat.eq_dec v s), (co_decided v s); auto.
      destruct holds. intros [_ sourced]. destruct (sourced touching) as (? & ? & [|]); congruence.
    + destruct holds. intros [_ sourced]. destruct (sourced touching) as (? & ? & _). congruence.
Qed.

Lemma past_after {x : location} {u v b : nat} : or_equal co u v -> past x v b -> past x u b.
Proof.
  intros [->|first] [writing reading]; [easy|]. split; [eauto using co_trans|].
  intros (s & from & [<-|second])%reading; eexists; (split; [exact from|right]); eauto using co_trans.
Qed.

Lemma fresh_source {x : location} {v b : nat} : is_write v x -> early v -> b <> v -> ~ rb_at x b v -> is_read b x ->
  exists s, source_of G b (byte x) = Some s /\ or_equal co v s.
Proof.
  intros written is_early distinct fresh reading. unfold Execution.rb_at in fresh.
  destruct (source_of G b (byte x)) as [s|] eqn:from; [|tauto].
  exists s. split; [easy|]. destruct (source_early (conj reading from)) as [? source].
  destruct (comparable written source); tauto.
Qed.

Lemma cause_past {x : location} {v b : nat} :
  Ptx.cause X (core_of v) (core_of b) -> is_write v x -> early v -> past x v b.
Proof.
  intros causes written is_early. split; [now apply cause_co|]. apply (fresh_source written is_early).
  - intros ->. exact (co_irrefl v (cause_co causes written written)).
  - intros stale%rb_image. now rewrite (Ptx.causality_of_writes X ptx_holds _ _ causes) in stale.
Qed.

Lemma observes_past {x : location} {w r : nat} : observes w r -> touches r x -> past x w r.
Proof.
  induction 1 as [w r link|w m r first _ second IH]; intros touching.
  - pose proof (t_step _ _ _ _ link : observes w r) as chain. split; [now apply observes_co|].
    destruct link as (strong & y & edge).
    apply fresh_source; [apply (observes_write chain); auto|apply (source_early edge)|apply rf_image in edge;
                         lia|exact (not_torn strong edge)].
  - exact (past_after (or_intror (observes_co first (proj1 (observes_write second (or_intror touching)))))
            (IH touching)).
Qed.

Lemma past_observed {x : location} {v w b : nat} :
  or_equal observes w b -> touches b x -> (touches w x -> past x v w) -> past x v b.
Proof.
  intros [->|chain] touching so_far; [auto|]. destruct (observes_write chain (or_intror touching)) as [written _].
  exact (past_after (or_intror (proj1 (so_far (write_touches written)) written)) (observes_past chain touching)).
Qed.

(** [v] is the write [a], or the write that [a] reads. *)
Definition sees (x : location) (a v : nat) : Prop := a = v /\ is_write v x \/ rf_at x v a.

Lemma sees_facts {x : location} {a v : nat} : sees x a v -> touches a x /\ is_write v x /\ (early a -> early v).
Proof.
  intros [[-> written]|edge]; [auto using write_touches|]. destruct (source_early edge), edge as [?%read_touches _].
  auto.
Qed.

Lemma sees_write {x : location} {a v : nat} : sees x a v -> is_write a x -> early a -> or_equal co v a.
Proof.
  intros [[-> _]|edge] writing is_early; [now left|]. destruct (source_early edge) as [? written].
  destruct (comparable written writing) as [|later]; try easy. now apply rf_not_co in edge.
Qed.

(** A read that does not race passes on its source, as a write passes on itself. *)
Lemma source_past {x : location} {v a b : nat} : rf_at x v a -> early a -> base (core_of a) (core_of b) -> past x v b.
Proof.
  intros edge is_early reach. destruct (source_early edge) as [source_is_early written].
  pose proof (read_touches (proj1 edge)) as touching.
  assert (observed : forall w, observes w a -> past x w b).
  { intros w chain. apply (cause_past (cause_from (or_intror chain) reach)); [apply (observes_write chain); auto|].
    apply observes_image in chain. unfold early in *. lia. }
  apply past_stable. intros stale. apply (calm v a is_early). split; [apply (rf_image edge)|].
  split; [exists x; auto using write_touches|]. split; [intros strong; apply stale, observed, t_step; eauto|].
  intros path. apply stale.
  destruct (hb_visible chains path (touches_accessing (write_touches written)) (touches_accessing touching))
    as [chain|(r & w & head & _ & into & [->|tail])]; [auto| |].
  - exact (cause_past (cause_from head (base_trans into reach)) written source_is_early).
  - exact (past_after
            (or_intror (cause_co (cause_from head into) written (proj1 (observes_write tail (or_intror touching)))))
              (observed w tail)).
Qed.

Lemma visible_past {x : location} {a v b : nat} : visible a b -> sees x a v -> touches b x -> past x v b.
Proof.
  intros (r & w & head & is_early & reach & tail) seen touching. apply (past_observed tail touching). intros _.
  destruct (sees_facts seen) as (start & _). destruct head as [<-|chain].
  - destruct seen as [[-> written]|edge];
      [exact (cause_past (or_introl reach) written is_early)|exact (source_past edge is_early reach)].
  - destruct (observes_write chain (or_introl start)) as [written _].
    assert (starts_early : early a) by (apply observes_image in chain; unfold early in *; lia).
    exact (past_after (sees_write seen written starts_early)
            (cause_past (cause_from (or_intror chain) reach) written starts_early)).
Qed.

Lemma hb_early {a b : nat} : hb a b -> early a.
Proof. intros ?%hb_forward. unfold early. lia. Qed.

Lemma hb_past {x : location} {a v b : nat} : hb a b -> sees x a v -> touches b x -> past x v b.
Proof.
  intros path seen touching. destruct (sees_facts seen) as (start & _).
  destruct (hb_visible chains path (touches_accessing start) (touches_accessing touching)) as [chain|open];
    [|exact (visible_past open seen touching)].
  exact (past_after (sees_write seen (proj1 (observes_write chain (or_introl start))) (hb_early path))
          (observes_past chain touching)).
Qed.

(** ** Extended coherence order has a normal form *)

(** The write [w] comes after what [a] writes or reads. *)
Definition behind (x : location) (a w : nat) : Prop :=
  is_write w x /\
  (is_write a x /\ co a w \/ is_read a x /\ match source_of G a (byte x) with Some s => co s w | None => True end).

Lemma behind_touches {x : location} {a w : nat} : behind x a w -> touches a x.
Proof. intros (_ & [[?%write_touches _]|[?%read_touches _]]); easy. Qed.

Lemma edge_behind {x : location} {a w : nat} : co_at k G x a w \/ rb_at x a w -> behind x a w /\ a <> w.
Proof.
  unfold behind. intros [(? & ? & before)|(? & ? & ? & ?)]; (split; [auto|]); [|easy]. intros ->.
  exact (co_irrefl _ before).
Qed.

Lemma past_behind {x : location} {v m w : nat} : past x v m -> behind x m w -> co v w.
Proof.
  intros [writing reading] (_ & [[first%writing second]|[(s & -> & first)%reading second]]);
    [exact (co_trans first second)|exact (co_after first second)].
Qed.

Lemma behind_not_co {x : location} {m w : nat} : behind x m w -> ~ co w m.
Proof.
  intros (written & [[_ before]|[reading stale]]) after; [exact (co_irrefl _ (co_trans before after))|].
  refine (@rb_not_co x m w _ after). repeat split; try easy. intros ->. exact (co_irrefl _ after).
Qed.

Lemma one_is_early {x : location} {v w : nat} : is_write v x -> is_write w x -> early v \/ v = w \/ early w.
Proof. intros ?%write_touches%touches_within ?%write_touches%touches_within. unfold early. lia. Qed.

Lemma co_behind {x : location} {v m w : nat} : is_write v x -> is_write m x -> co v m -> behind x m w -> co v w.
Proof.
  intros first middle before stale. pose proof (proj1 stale) as last. pose proof (behind_not_co stale) as not_after.
  assert (distinct : m <> v) by (intros ->; exact (co_irrefl _ before)).
  assert (early v \/ early m /\ early w) as [is_early|[? ?]].
  { destruct (one_is_early first middle) as [|[|]], (one_is_early first last) as [|[|]]; subst; tauto. }
  - refine (past_behind (conj (fun _ => before) (fresh_source first is_early distinct _)) stale).
    now intros ?%rb_not_co.
  - destruct (comparable middle last) as [[<-|second]|]; try easy. exact (co_trans before second).
Qed.

Lemma rf_behind {x : location} {v m w : nat} : rf_at x v m -> behind x m w -> co v w.
Proof.
  intros edge (last & [[middle before]|[_ stale]]); [|now rewrite (proj2 edge) in stale].
  destruct (source_early edge) as [is_early first].
  destruct (one_is_early middle last) as [middle_early|[->|last_early]].
  - exact (co_after (sees_write (or_intror edge) middle middle_early) before).
  - now apply co_irrefl in before.
  - destruct (comparable first last is_early last_early) as [[->|]|after]; [|easy|]; destruct (rf_not_co edge);
      eauto using co_trans.
Qed.

Lemma behind_co {x : location} {a v w : nat} :
  or_equal (behind x) a v -> is_write v x -> is_write w x -> co v w -> behind x a w.
Proof.
  intros [->|(_ & [[writing first]|[reading stale]])] written last before; (split; [exact last|]);
    [auto|eauto using co_trans|right].
  split; [exact reading|]. destruct (source_of G a (byte x)); eauto using co_trans.
Qed.

Lemma behind_trans {x : location} {a m w : nat} : behind x a m -> behind x m w -> behind x a w.
Proof.
  intros (middle & [[writing before]|[reading stale]]) onward; (split; [apply onward|]).
  - left. split; [exact writing|exact (co_behind writing middle before onward)].
  - right. split; [exact reading|]. destruct (source_of G a (byte x)) as [s|] eqn:from; [|easy].
    exact (co_behind (proj2 (source_early (conj reading from))) middle stale onward).
Qed.

Definition precedes (x : location) (a b : nat) : Prop := exists w, or_equal (behind x) a w /\ sees x b w.

Lemma behind_precedes {x : location} {a w : nat} : behind x a w -> precedes x a w.
Proof. intros stale. exists w. split; [now right|left]. split; [easy|apply stale]. Qed.

Lemma eco_precedes {x : location} {a b : nat} : eco_at k G x a b -> precedes x a b.
Proof.
  intros path%clos_trans_tn1.
  induction path as [b [edge|[edge _]%edge_behind]|m b [edge|[edge _]%edge_behind] _ (v & so_far & seen)].
  - exists a. split; [now left|now right].
  - now apply behind_precedes.
  - exists m. split; [|now right]. destruct (source_early edge) as [is_early written].
    destruct (sees_write seen written is_early) as [<-|before]; [exact so_far|right].
    now apply (behind_co so_far); [apply (sees_facts seen)|..].
  - apply behind_precedes. destruct seen as [[-> _]|link].
    + destruct so_far as [->|so_far]; [exact edge|exact (behind_trans so_far edge)].
    + exact (behind_co so_far (proj2 (source_early link)) (proj1 edge) (rf_behind link edge)).
Qed.

Lemma precedes_touches {x : location} {a b : nat} : precedes x a b -> touches a x /\ touches b x.
Proof. intros (w & [->|?%behind_touches] & (? & ?%write_touches & _)%sees_facts); easy. Qed.

Lemma precedes_not_past {x : location} {a b : nat} :
  precedes x a b -> ~ forall v, sees x b v -> touches a x -> past x v a.
Proof.
  intros ordered all. destruct (precedes_touches ordered) as [touching _], ordered as (w & so_far & seen).
  specialize (all w seen touching). apply (co_irrefl w).
  destruct so_far as [->|stale]; [apply all, (sees_facts seen)|exact (past_behind all stale)].
Qed.

Lemma hb_coherent {x : location} {i j : nat} : hb i j -> ~ eco_at k G x j i.
Proof. intros path ordered%eco_precedes. apply (precedes_not_past ordered). intros v. now apply hb_past. Qed.

Lemma hb_behind {x : location} {j m w : nat} : hb j m -> is_write j x \/ is_read j x -> behind x m w -> behind x j w.
Proof.
  intros path kind stale. split; [apply stale|]. pose proof (behind_touches stale) as touching.
  destruct kind as [writing|reading].
  - left. split; [exact writing|]. exact (past_behind (hb_past path (or_introl (conj eq_refl writing)) touching) stale).
  - right. split; [exact reading|]. destruct (source_of G j (byte x)) as [s|] eqn:from; [|easy].
    exact (past_behind (hb_past path (or_intror (conj reading from)) touching) stale).
Qed.
End Coherence.

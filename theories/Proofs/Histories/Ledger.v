(** * A counter whose draws have places of their own
    Not trusted. Each draw reads what the one before wrote. Each adds no more than it has places below the supply,
    so the counter stays below that, and does not wrap. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Queries Reads Replies.
Import ListNotations.
Local Open Scope Z_scope.

Lemma NoDup_both {A : Type} (xs ys : list A) :
  NoDup xs -> NoDup ys -> (forall x, In x xs -> ~ In x ys) -> NoDup (xs ++ ys).
Proof.
  induction 1 as [|x xs new _ IH]; intros distinct apart; [exact distinct|]. cbn [app]. constructor.
  - intros [again|again]%in_app_or; [easy|]. exact (apart x (in_eq _ _) again).
  - apply IH; auto using in_cons.
Qed.

Section Ledger.
Context {run : clean_run}.
Variables (allocation at_byte : Z) (ty : type) (supply : Z) (limit : nat).
Variables (draws : nat -> bool) (key amount ticket : nat -> Z).

Definition counter_byte (i : Z) : location := Location allocation None (at_byte + i).
Definition counter_start : Z := compute (contents L) (OpInitial allocation ty) at_byte 0 0.

Definition is_drawn (j : nat) : Prop := (j < limit)%nat /\ draws j = true.

Hypotheses (sized : 0 < size_of ty) (global : is_shared k allocation = false).
Hypothesis updates : forall j, is_drawn j ->
  exists t a reply, occurs G j t (Accesses a) /\ is_draw_from allocation at_byte ty reply (amount j) a /\
                    ticket j = wrap ty reply.
Hypothesis only_draws : forall j i, (j < limit)%nat -> 0 <= i < size_of ty -> is_write k G j (counter_byte i) ->
  draws j = true.
Hypothesis in_supply : forall j, is_drawn j -> 0 <= key j /\ 0 <= amount j /\
  (amount j = 0 \/ key j + amount j <= supply).
Hypothesis apart : forall i j, is_drawn i -> is_drawn j -> (i < j)%nat ->
  key i + amount i <= key j \/ key j + amount j <= key i.
Hypotheses (natural_supply : 0 <= supply)
  (roomy : forall n, 0 <= n <= supply -> wrap ty (counter_start + n) = counter_start + n).

(** ** The sum of the amounts *)

Fixpoint total (j : nat) : Z := match j with O => 0 | S i => total i + if draws i then amount i else 0 end.

Lemma total_grows {i j : nat} : (i <= j)%nat -> (j <= limit)%nat -> total i <= total j.
Proof using in_supply.
  induction 1 as [|j _ IH]; intros early; [lia|]. specialize (IH ltac:(lia)). cbn [total].
  destruct (draws j) eqn:drawing; [|lia]. pose proof (in_supply j (conj early drawing)). lia.
Qed.

Lemma places_taken {j : nat} :
  (j <= limit)%nat -> exists taken : list nat, Z.of_nat (length taken) = total j /\ NoDup taken /\
    forall n, In n taken -> exists i, is_drawn i /\ (i < j)%nat /\ key i <= Z.of_nat n < key i + amount i.
Proof using in_supply apart.
  induction j as [|j IH]; intros early; [exists []; now repeat constructor|].
  destruct (IH ltac:(lia)) as (taken & counted & distinct & owned). cbn [total].
  assert (still : forall n, In n taken -> exists i, is_drawn i /\ (i < S j)%nat /\
    key i <= Z.of_nat n < key i + amount i).
  { intros n (i & ? & ? & ?)%owned. exists i. auto. }
  destruct (draws j) eqn:drawing; [|exists taken; now rewrite Z.add_0_r].
  pose proof (conj early drawing : is_drawn j) as drawn. destruct (in_supply j drawn) as (? & ? & _).
  exists (taken ++ seq (Z.to_nat (key j)) (Z.to_nat (amount j))). rewrite app_length, seq_length. split; [lia|]. split.
  - apply NoDup_both; [exact distinct|apply seq_NoDup|]. intros n (i & before & earlier & ?)%owned ?%in_seq.
    pose proof (apart i j before drawn earlier). lia.
  - intros n [?%still|?%in_seq]%in_app_or; [assumption|]. exists j. split; [exact drawn|lia].
Qed.

Lemma total_in_supply {j : nat} : (j <= limit)%nat -> 0 <= total j <= supply.
Proof using in_supply apart natural_supply.
  intros (taken & <- & distinct & owned)%places_taken.
  enough (few : (length taken <= length (seq 0 (Z.to_nat supply)))%nat) by (rewrite seq_length in few; lia).
  apply (NoDup_incl_length distinct). intros n (i & ?%in_supply & _ & ?)%owned. apply in_seq. lia.
Qed.

(** ** Each draw reads the one before *)

Fixpoint latest (j : nat) : option nat := match j with O => None | S i => if draws i then Some i else latest i end.

Definition is_before (j : nat) (source : option nat) : Prop :=
  match source with Some v => (v < j)%nat /\ draws v = true | None => True end.

Lemma latest_total (j : nat) :
  is_before j (latest j) /\ total j = match latest j with Some v => total v + amount v | None => 0 end.
Proof using.
  induction j as [|j [before counted]]; [easy|]. cbn [latest total]. destruct (draws j) eqn:drawing; [cbn; auto|].
  split; [|now rewrite Z.add_0_r]. destruct (latest j); [|exact I]. destruct before. split; auto.
Qed.

Lemma has_successor (j : nat) (source : option nat) :
  is_before j source -> latest j = source \/ exists u, (u < j)%nat /\ draws u = true /\ latest u = source.
Proof using.
  induction j as [|j IH]; intros before; [left; now destruct source as [v|]; [destruct before; lia|]|].
  assert (source = Some j /\ draws j = true \/ is_before j source) as [[-> drawing]|[same|(u & ? & ? & ?)]%IH].
  { destruct source as [v|]; [|now right].
    destruct before, (Nat.eq_dec v j) as [->|]; [now left|right; split; [lia|easy]]. }
  - left. cbn [latest]. now rewrite drawing.
  - cbn [latest]. destruct (draws j) eqn:drawing; [right; exists j|left]; auto.
  - right. exists u. auto.
Qed.

Lemma draw_bytes {j : nat} :
  is_drawn j -> exists reply, ticket j = wrap ty reply /\ forall i, 0 <= i < size_of ty ->
    reads k G j (counter_byte i) ((bytes_of ty reply / 256 ^ i) mod 256) /\
    writes k G j (counter_byte i) ((bytes_of ty (ticket j + amount j) / 256 ^ i) mod 256).
Proof using updates global.
  intros (t & a & reply & happens & (order & range & _ & its_access) & its_ticket)%updates. exists reply.
  split; [exact its_ticket|]. intros i inside. rewrite its_ticket.
  assert (covers k t a (counter_byte i)) by (subst a; unfold covers; cbn; rewrite global; repeat split; lia).
  split; exists t, a; eexists; do 2 (split; [assumption|]); subst a; (split; [reflexivity|]); unfold byte_of;
    cbn [byte counter_byte offset]; now rewrite Z.add_simpl_l.
Qed.

Lemma draws_strong {i j : nat} : is_drawn i -> is_drawn j -> morally_strong G i j.
Proof using updates.
  intros (t & a & ? & at_i & (p & s & wide_s & ->) & _)%updates (u & b & ? & at_j & (q & r & wide_r & ->) & _)%updates.
  split; [|now do 4 eexists; eauto]. eexists t, _, p, s, u, _, q, r.
  do 2 (split; [eassumption|split; [reflexivity|]]). now destruct s, r.
Qed.

Section Byte.
Variable i : Z.
Hypothesis inside : 0 <= i < size_of ty.
Let x : location := counter_byte i.

Lemma draw_updates {j : nat} : is_drawn j -> is_read k G j x /\ is_write k G j x.
Proof using All. intros (reply & _ & each)%draw_bytes. destruct (each i inside). split; eexists; eassumption. Qed.

Lemma source_before {j : nat} : is_drawn j -> is_before j (source_of G j (byte x)).
Proof using All.
  intros drawn. destruct (draw_updates drawn) as [[b origin%(reads_written _ _ _ _ is_consistent)] _], drawn.
  destruct source_of as [v|]; [|exact I]. destruct origin as [earlier writing]. split; [exact earlier|].
  apply (only_draws v i); [lia|exact inside|now exists b].
Qed.

Lemma rival_not_first {u w : nat} :
  is_drawn u -> is_drawn w -> u <> w -> source_of G u (byte x) = source_of G w (byte x) -> ~ co G u w.
Proof using All.
  intros first second other same. destruct (draw_updates first) as [u_reads u_writes], (draw_updates second).
  apply (atomicity _ _ _ _ is_consistent w u x); [assumption|now apply draws_strong|].
  do 2 (split; [assumption|]). split; [auto|]. rewrite <- same. pose proof (source_before first) as before.
  destruct (source_of G u (byte x)) as [v|] eqn:source; [|exact I].
  assert (drawn : is_drawn v) by (destruct before, first; split; [lia|assumption]).
  destruct (co_total _ _ _ _ is_consistent v u x (proj2 (draw_updates drawn)) u_writes) as [ordered|reversed];
    [destruct before; lia|right; now apply draws_strong|exact ordered|].
  now destruct (update_follows _ _ _ _ is_consistent v u x (conj u_reads source) u_writes).
Qed.

Lemma reads_latest (w : nat) : is_drawn w -> source_of G w (byte x) = latest w.
Proof using All.
  induction w as [w IH] using lt_wf_ind. intros drawn.
  destruct (has_successor w _ (source_before drawn)) as [same|(u & earlier & drawing & same)]; [easy|exfalso].
  assert (rival : is_drawn u) by (destruct drawn; split; [lia|assumption]). rewrite <- (IH u earlier rival) in same.
  destruct (co_total _ _ _ _ is_consistent u w x (proj2 (draw_updates rival)) (proj2 (draw_updates drawn)))
    as [ordered|ordered]; [lia|right; now apply draws_strong|..]; revert ordered; apply rival_not_first; auto; lia.
Qed.
End Byte.

Theorem ticket_is_total (w : nat) : is_drawn w -> ticket w = counter_start + total w.
Proof using All.
  induction w as [w IH] using lt_wf_ind. intros drawn. destruct (latest_total w) as [before counted].
  pose proof (fun i inside => reads_latest i inside w drawn) as source. destruct (latest w) as [v|].
  - destruct before as [earlier drawing]. assert (previous : is_drawn v) by (destruct drawn; split; [lia|assumption]).
    rewrite <- roomy by (apply total_in_supply; destruct drawn; lia).
    rewrite counted, Z.add_assoc, <- (IH v earlier previous).
    destruct (draw_bytes drawn) as (reply & -> & now_bytes), (draw_bytes previous) as (other & _ & old_bytes).
    apply (wrap_of_bytes _ _ _ sized). intros i inside.
    pose proof (reads_written _ _ _ _ is_consistent _ _ _ (proj1 (now_bytes i inside))) as origin.
    rewrite (source i inside) in origin. exact (writes_unique (proj2 origin) (proj2 (old_bytes i inside))).
  - destruct (updates w drawn) as (t & a & reply & happens & (order & range & _ & ->) & ->).
    rewrite counted, Z.add_0_r. symmetry. apply (launch_load ty reply happens); try easy.
    intros x b (u & again & _ & same & (_ & within & _) & _). destruct (occurs_unique happens same) as [_ [= <-]].
    cbn [offset size] in within. rewrite <- (source (byte x - at_byte)) by lia. f_equal. cbn [byte counter_byte]. lia.
Qed.
End Ledger.

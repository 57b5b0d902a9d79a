(** * An execution, as one protocol sees it
    Not trusted. This folder proves what follows if every access and fence of an execution is legal. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Export Ghosts Reads Meaning.
Import ListNotations.

(** The events below [limit] keep to the protocol [P]. *)
Class lawful_run {run : clean_run} : Type := {
  plan : proof_outline; number : nat; P : protocol; limit : nat;
  limit_early : limit <= horizon;
  is_listed : nth_error (protocols plan) number = Some P;
  is_lawful : lawful_below k c plan L G limit }.

Lemma hb_forward {run : clean_run} {i j : nat} : hb k L G i j -> i < j.
Proof.
  induction 1 as [i j [[earlier _]|[synchronises|waits]]|]; try lia.
  - destruct synchronises as (_ & _ & _ & w & r & releases & observed & acquires). unfold po in *.
    enough (w < r) by lia. clear - observed.
    induction observed as [w r (_ & x & [b reading%(reads_written _ _ _ _ is_consistent)] & source)|]; [|lia].
    now rewrite source in reading.
  - now destruct waits as (u & value & _ & _ & _ & _ & (t & m & source & answer & n & _ & _ & earlier & _) & _).
Qed.

Section Tracking.
Context {run : clean_run} {lawful : lawful_run}.

Definition who (i : nat) : thread :=
  match nth_error (events G) i with Some e => actor e | None => Thread 0 0 0 0 0 0 end.
Definition what (i : nat) : label := match nth_error (events G) i with Some e => label_of e | None => Silent end.

Definition notes (t : thread) (i : nat) (n : note) : Z := ghost plan 0 t i (Noted number n).
Definition barriers_left (t : thread) (i : nat) : Z := ghost plan 0 t i (Count OfBlock).

Definition seen (i : nat) : valuation :=
  sight (who i) (barriers_left (who i) i) (label_signal P (what i)) (notes (who i) i).

(** The part of that which a summary tells. *)
Definition glimpsed (i : nat) (t : thread) (a : access) : valuation :=
  sight t (barriers_left t i) (place_signal P (fun n => n) (target a) (offset a) (fun _ => 0%Z)) (notes t i).

Definition acts (i : nat) : Prop := i < limit /\ occurs G i (who i) (what i) /\ monitored (what i) = true.
End Tracking.

Notation shown i s := (eval L (seen i) (sensed s)).
Notation true_at i t := (means L (seen i) t).

Section Facts.
Context {run : clean_run} {lawful : lawful_run}.

Lemma who_what {i : nat} {t : thread} {l : label} : occurs G i t l -> who i = t /\ what i = l.
Proof. unfold who, what. now intros [reply ->]. Qed.

Lemma occurs_acts {i : nat} {t : thread} {l : label} : occurs G i t l -> i < limit -> monitored l = true -> acts i.
Proof. intros happens early watched. unfold acts. now destruct (who_what happens) as [-> ->]. Qed.

Lemma acts_early {i : nat} : acts i -> i < limit.
Proof. now intros []. Qed.

Lemma acts_legal {i : nat} : acts i -> true_at i (legal k c P).
Proof.
  intros (early & happens & watched). apply means_holds. exact (is_lawful i _ _ early happens watched _ _ is_listed).
Qed.

Lemma eval_noted (i : nat) (n : note) : eval L (seen i) (noted n) = notes (who i) i n.
Proof. apply eval_arranged_note. Qed.

Lemma note_cases (t : thread) {i : nat} :
  i < limit ->
  (acts i /\ who i = t /\ forall n, notes t (S i) n = eval L (seen i) (next_note k P n)) \/
  (~ (acts i /\ who i = t) /\ forall n, notes t (S i) n = notes t i n).
Proof.
  intros early. destruct (past_cases t i) as [(reply & l & found)|idle].
  - assert (happens : occurs G i t l) by now exists reply. destruct (who_what happens) as [its_thread its_label].
    unfold seen, notes at 1 3. setoid_rewrite (fun n => ghost_event plan 0 found (Noted number n) eq_refl).
    rewrite its_thread, its_label. unfold track. cbn [label_of actor].
    destruct (monitored l) eqn:watched; [left|right].
    + rewrite is_listed. eauto using occurs_acts.
    + split; [intros [(_ & _ & contrary) _]; congruence|]. now destruct l.
  - right. split; [|intros n; unfold notes; now rewrite (ghost_idle plan 0 idle)].
    intros [(_ & [reply found] & _) <-]. rewrite (past_event found) in idle. apply (f_equal (@length _)) in idle.
    rewrite app_length in idle. cbn [length] in idle. lia.
Qed.

Lemma any_peer (p : Z) (t : thread) (i : nat) :
  ghost plan p t i (Count OfBlock) = barriers_left t i /\ forall n, ghost plan p t i (Noted number n) = notes t i n.
Proof.
  assert (counts : forall j, ghost plan p t j (Count OfBlock) = barriers_left t j).
  { intros j. unfold barriers_left. now rewrite !(ghost_count plan j (tracks_block _ (same_block_refl t))). }
  split; [apply counts|]. unfold notes. induction i as [|i IH]; [reflexivity|]. intros n.
  destruct (past_cases t i) as [(reply & l & found)|idle]; [|now rewrite !(ghost_idle plan _ idle)].
  rewrite !(ghost_event plan _ found) by reflexivity. unfold track. cbn [label_of actor].
  destruct (monitored l) eqn:watched; [|destruct l; try discriminate; apply IH].
  rewrite is_listed. apply eval_pointwise. unfold seen_by, sight. rewrite counts. intros x.
  do 5 (destruct x as [x|x|]; try reflexivity; try apply IH).
Qed.

Definition leads (i j : nat) : Prop := i = j \/ hb k L G i j.

Lemma leads_trans {i j n : nat} : leads i j -> leads j n -> leads i n.
Proof. intros [->|first] [<-|second]; [now left|now right..|right; exact (hb_trans first second)]. Qed.

Lemma leads_hb {i j n : nat} : leads i j -> hb k L G j n -> hb k L G i n.
Proof. intros [->|first]; [easy|now apply hb_trans]. Qed.

Lemma acts_before {i j : nat} {l : label} : acts i -> occurs G j (who i) l -> i < j -> hb k L G i j.
Proof. intros (_ & happens & _). now apply (hb_po happens). Qed.

Lemma acts_in_order {i j : nat} : acts i -> acts j -> who i = who j -> i <= j -> leads i j.
Proof.
  intros first (_ & second & _) same [earlier| ->]%Nat.lt_eq_cases; [right|now left]. rewrite <- same in second.
  exact (acts_before first second earlier).
Qed.

Lemma earlier_round {i j : nat} {t : thread} {a : access} :
  early_exit c = false -> occurs G i t (Accesses a) -> acts j -> same_block t (who j) = true ->
  (barriers_left t i < barriers_left (who j) j)%Z -> hb k L G i j.
Proof.
  intros strict at_i (early & at_j & _) together. unfold barriers_left. pose proof limit_early.
  rewrite (ghost_count plan i (tracks_block _ together)),
    (ghost_count plan j (tracks_block _ (same_block_sym _ _ together))).
  intros behind.
  destruct (behind_happens_before (ticks OfBlock) (ticks_order _) at_i I at_j) as [_ [ordered|[lenient _]]];
    cbn [ticks]; lia || congruence.
Qed.

(** Event [i] is the access [a], all of which the protocol sees. *)
Definition in_full (i : nat) (a : access) : Prop :=
  occurs G i (who i) (Accesses a) /\
  forall s, shown i s = in_round (barriers_left (who i) i) (place_signal P (fun n =>
      n) (target a) (offset a) (access_signal P a)) s.

Lemma access_in_full {i : nat} {t : thread} {a : access} :
  occurs G i t (Accesses a) -> involves P (target a) = true -> in_full i a.
Proof.
  intros happens involved. unfold in_full, seen. destruct (who_what happens) as [-> ->]. split; [exact happens|].
  cbn [label_signal]. rewrite involved. now intros [].
Qed.

Lemma reached {i : nat} {allocation : Z} :
  acts i -> true_at i (reaches_into allocation) -> involves P allocation = true ->
  exists a, in_full i a /\ target a = allocation.
Proof.
  intros (_ & happens & watched) [accessing its_target] involved. unfold seen in *.
  destruct (what i) as [|a| | | | |]; try discriminate; [|now destruct accessing].
  change (target a = allocation) in its_target.
  subst allocation. eauto using access_in_full.
Qed.

Lemma true_signal (i : nat) (s : signal) : true_at i (sensed s) <-> shown i s <> 0%Z.
Proof. reflexivity. Qed.

Lemma in_full_loads {i : nat} {a : access} :
  in_full i a -> true_at i (sensed Loads) -> exists v, loaded a = Some v /\ shown i Got = (v mod 256 ^ size a)%Z.
Proof. intros [_ signals]. rewrite true_signal, !signals. cbn. destruct (loaded a); [eauto|easy]. Qed.

Lemma in_full_stores {i : nat} {a : access} :
  in_full i a -> true_at i (sensed Stores) -> exists v, stored a = Some v.
Proof. intros [_ signals]. rewrite true_signal, !signals. cbn. destruct (stored a); [eauto|easy]. Qed.

Lemma in_full_stored {i : nat} {a : access} {v : Z} :
  in_full i a -> stored a = Some v -> true_at i (sensed Stores) /\ shown i Gave = (v mod 256 ^ size a)%Z.
Proof. intros [_ signals] puts. rewrite true_signal, !signals. cbn. now rewrite puts. Qed.

Lemma in_full_place {i : nat} {a : access} :
  in_full i a -> true_at i (reaches_into (target a)) /\ shown i Offset = offset a /\ shown i Size = size a.
Proof. intros [_ signals]. unfold reaches_into. spell. now rewrite true_signal, !signals. Qed.

(** ** Scopes *)

Definition ordered_wide (test : ordering -> bool) (i : nat) : Prop :=
  acts i /\ mode_is P test (synchronisation (what i)) = true.

Lemma signals_mode {i : nat} :
  acts i -> (true_at i (sensed Strong) -> ordered_wide (fun _ => true) i) /\
            (true_at i (sensed Acquires) -> ordered_wide is_acquire i) /\
            (true_at i (sensed Releases) -> ordered_wide is_release i).
Proof.
  intros acting. unfold ordered_wide, seen. destruct (what i) as [|a|order range| | | |]; try (repeat split; easy);
    cbn [label_signal synchronisation]; [destruct involves; [|repeat split; easy]|];
    (split; [|split]); intros signalled; (split; [exact acting|]); apply not_false_is_true; intros unmet;
      apply signalled;
    exact (f_equal Z.b2z unmet).
Qed.

Lemma wide_ordered {test : ordering -> bool} {i : nat} : ordered_wide test i -> ordered_as G test i.
Proof.
  intros [(_ & happens & _) passes]. destruct synchronisation as [|order range] eqn:its_mode; [discriminate|].
  apply andb_prop in passes as [passes _]. now exists (who i), (what i), order, range.
Qed.

Lemma wide_inclusive {test other : ordering -> bool} {i j : nat} :
  ordered_wide test i -> ordered_wide other j -> (confined P = true -> same_block (who i) (who j) = true) ->
  inclusive G i j.
Proof.
  intros [(_ & at_i & _) first] [(_ & at_j & _) second] near.
  destruct (synchronisation (what i)) as [|p s] eqn:mode_i, (synchronisation (what j)) as [|q r] eqn:mode_j;
    try discriminate.
  apply andb_prop in first as [_ first], second as [_ second]. exists (who i), (what i), p, s, (who j), (what j), q, r.
  repeat split; try assumption; [destruct s|destruct r]; cbn [reaches]; auto using same_block_sym.
Qed.

Lemma acts_as_fence {i : nat} : acts i -> ~ true_at i (sensed Accessing) -> is_fence G i.
Proof.
  intros (_ & happens & watched). unfold seen. destruct (what i) as [|a|order range| | | |]; try discriminate.
  - intros []. discriminate.
  - now exists (who i), order, range.
Qed.

(** ** Naming a thread by terms *)

Definition in_place (thread_terms : list term) (key cell : Z) (t : thread) : Prop :=
  let named n := value_at L (nth n thread_terms zero) [key; cell] in
  thread_x t = named 0 /\ thread_y t = named 1 /\ thread_z t = named 2.

Definition in_named_block (thread_terms : list term) (key cell : Z) (t : thread) : Prop :=
  let named n := value_at L (nth n thread_terms zero) [key; cell] in
  block_x t = named 3 /\ block_y t = named 4 /\ block_z t = named 5.

Definition is_named (C : cells) (thread_terms : list term) (key : Z) (i : nat) : Prop :=
  in_place thread_terms key (shown i Offset) (who i) /\
  (in_shared k C = false -> in_named_block thread_terms key (shown i Offset) (who i)).

Lemma means_is_thread {C : cells} {thread_terms : list term} {key : term} {i : nat} :
  true_at i (is_thread k C thread_terms key (sensed Offset)) -> is_named C thread_terms (eval L (seen i) key) i.
Proof.
  unfold is_thread, in_block_of, is_at. intros [place block].
  split; [spell in place; now rewrite !eval_applied in place|].
  intros global. rewrite global in block. spell in block. now rewrite !eval_applied in block.
Qed.

Lemma named_block {C : cells} {thread_terms : list term} {key : Z} {i : nat} {t : thread} :
  is_named C thread_terms key i ->
  (if in_shared k C then same_block t (who i) = true else in_named_block thread_terms key (shown i Offset) t) ->
  same_block t (who i) = true /\ (in_place thread_terms key (shown i Offset) t -> t = who i).
Proof.
  intros [place block] near. assert (together : same_block t (who i) = true).
  { destruct in_shared; [exact near|]. specialize (block eq_refl). unfold in_named_block in *. apply same_block_iff.
    lia. }
  split; [exact together|]. apply same_block_iff in together. unfold in_place in *. intros placed.
  destruct t as [x y z bx by_ bz], (who i) as [x1 y1 z1 bx1 by1 bz1].
  cbn [thread_x thread_y thread_z block_x block_y block_z] in *. f_equal; lia.
Qed.
End Facts.

(** * Happens-before as vector clocks
    Not trusted. The clocks are exact, since a witness needs both directions: its last access is
    unordered, and all earlier ones are ordered. *)
From Coq Require Import ZArith List Bool Lia FMapPositive Relation_Operators Operators_Properties.
From Cuq Require Import Consistency Tables Interleaving.
Import ListNotations.

(** For each thread, a bound on the positions of its known events. *)
Definition clock : Type := table N.

Definition bound (t : thread) (known : clock) : N := get 0%N (thread_key t) known.
Definition knows (known : clock) (time : N) (t : thread) : bool := (time <? bound t known)%N.

Fixpoint join (first second : clock) : clock :=
  match first, second with
  | PositiveMap.Leaf _, other | other, PositiveMap.Leaf _ => other
  | PositiveMap.Node l a r, PositiveMap.Node m b s =>
      let both := match a, b with Some x, Some y => Some (N.max x y) | None, other | other, None => other end in
      PositiveMap.Node (join l m) both (join r s)
  end.

(** What a thread has learned from others. Whoever knows the event [anchor] knows all of it, which
    spares a barrier a join for each of its threads. *)
Record view : Type := View { anchor : option (N * thread); clock_of : clock }.

Definition no_view : view := View None blank.

Definition subsumes (known : clock) (v : view) : bool :=
  match anchor v with Some (time, t) => knows known time t | None => true end.

(** An event that later ones may have to look at. *)
Record note : Type := Note { time_of : N; author : thread; action : label; view_of : view }.

Definition absorb (known : clock) (nt : note) : clock :=
  if knows known (time_of nt) (author nt) then known else
  let wider := if subsumes known (view_of nt) then known else join (clock_of (view_of nt)) known in
  put (thread_key (author nt)) (N.max (N.succ (time_of nt)) (bound (author nt) wider)) wider.

Definition learn (now : N) (t : thread) (sources : list note) (v : view) : view :=
  match sources with [] => v | _ => View (Some (now, t)) (fold_left absorb sources (clock_of v)) end.

Definition adopt (now : N) (t : thread) (shared v : view) : view :=
  if subsumes (clock_of shared) v then shared else View (Some (now, t)) (join (clock_of v) (clock_of shared)).

Definition precedes (earlier later : note) : bool :=
  knows (clock_of (view_of later)) (time_of earlier) (author earlier) ||| same_thread (author earlier) (author later).

Lemma get_join (key : positive) (first second : clock) :
  get 0%N key (join first second) = N.max (get 0%N key first) (get 0%N key second).
Proof.
  revert key second. unfold get. induction first as [|l IHl a r IHr]; intros key [|m b s]; cbn [join];
    rewrite ?PositiveMap.gleaf; try lia.
  destruct key; cbn [PositiveMap.find]; auto. destruct a, b; lia.
Qed.

Section Clocks.
Variables (k : kernel) (L : launch) (G : execution).

Definition edge (i j : nat) : Prop := sw k G i j \/ barrier_edge L G i j.
Definition up_to (i j : nat) : Prop := i = j \/ hb k L G i j.
Definition behind (sources : nat -> Prop) (i : nat) : Prop := exists a, sources a /\ up_to i a.

(** [i] reaches [t] through some synchronisation before position [n]. *)
Definition learned (t : thread) (n : nat) : nat -> Prop :=
  behind (fun a => exists b, edge a b /\ b < n /\ acts G b t).

Lemma up_to_hb (i a j : nat) : up_to i a -> hb k L G a j -> hb k L G i j.
Proof. intros [->|first] second; [exact second|exact (t_trans _ _ _ _ _ first second)]. Qed.

Lemma behind_closed (sources : nat -> Prop) (i j : nat) : up_to i j -> behind sources j -> behind sources i.
Proof.
  intros first (a & source & [->|second]); exists a; (split; [exact source|]); [exact first|].
  right. eapply up_to_hb; eassumption.
Qed.

Lemma hb_iff (i j : nat) (t : thread) : acts G j t -> hb k L G i j <-> (i < j /\ acts G i t) \/ learned t (S j) i.
Proof.
  intros at_j. split.
  - intros path%clos_trans_tn1. induction path as [j [order|link]|y j [order|link] path IH].
    + left. now apply po_iff.
    + right. exists i. split; [exists j; auto|now left].
    + apply (po_iff _ _ _ _ at_j) in order as [before at_y].
      destruct (IH at_y) as [[earlier at_i]|(a & (b & link & earlier & at_b) & reach)]; [left; split; [lia|easy]|].
      right. exists a. split; [exists b; repeat split; [easy|lia|easy]|exact reach].
    + right. exists y. split; [exists j; auto|right; now apply clos_tn1_trans].
  - intros [order%(po_iff _ _ _ _ at_j)|(a & (b & link & earlier & at_b) & reach)]; [now apply t_step; left|].
    assert (to_b : hb k L G i b) by (apply (up_to_hb _ _ _ reach), t_step; now right).
    destruct (Nat.eq_dec b j) as [<-|other]; [exact to_b|].
    apply (t_trans _ _ _ _ _ to_b), t_step. left. apply (po_iff _ _ _ _ at_j). split; [lia|easy].
Qed.

Definition has (known : clock) (i : nat) : Prop := exists t, acts G i t /\ i < N.to_nat (bound t known).
Definition closed (known : clock) : Prop := forall i j, up_to i j -> has known j -> has known i.

Definition anchored (v : view) : Prop :=
  forall known i, closed known -> subsumes known v = true -> has (clock_of v) i -> has known i.

(** [v] holds just the sources and what happens before them. *)
Definition shows (v : view) (sources : nat -> Prop) : Prop :=
  anchored v /\ forall i, has (clock_of v) i <-> behind sources i.

Definition is_view (t : thread) (n : nat) (v : view) : Prop :=
  shows v (fun a => exists b, edge a b /\ b < n /\ acts G b t).

Definition index (nt : note) : nat := N.to_nat (time_of nt).

Definition genuine (nt : note) : Prop :=
  occurs G (index nt) (author nt) (action nt) /\ is_view (author nt) (S (index nt)) (view_of nt).

(** [notes] are just the events that satisfy [P]. *)
Definition lists (notes : list note) (P : nat -> Prop) : Prop :=
  (forall nt, In nt notes -> genuine nt /\ P (index nt)) /\ forall i, P i -> exists nt, In nt notes /\ index nt = i.

Lemma lists_iff {notes : list note} {P Q : nat -> Prop} : lists notes P -> (forall i, P i <-> Q i) -> lists notes Q.
Proof. intros [sound complete] same. split; [intros nt; rewrite <- same; auto|intros i; rewrite <- same; auto]. Qed.

Lemma lists_nil (P : nat -> Prop) : (forall i, ~ P i) -> lists [] P.
Proof. intros none. split; [easy|]. now intros i []%none. Qed.

Lemma lists_app {first second : list note} {P Q : nat -> Prop} :
  lists first P -> lists second Q -> lists (first ++ second) (fun i => P i \/ Q i).
Proof.
  intros [sound_P complete_P] [sound_Q complete_Q]. split.
  - intros nt [found%sound_P|found%sound_Q]%in_app_or; tauto.
  - intros i [(nt & found & same)%complete_P|(nt & found & same)%complete_Q]; exists nt; auto using in_or_app.
Qed.

Lemma lists_if {notes : list note} {P : nat -> Prop} (test : bool) :
  lists notes P -> lists (if test then notes else []) (fun i => test = true /\ P i).
Proof. intros listed. destruct test; [apply (lists_iff listed); tauto|now apply lists_nil]. Qed.

Lemma lists_one {nt : note} : genuine nt -> lists [nt] (fun i => i = index nt).
Proof. intros real. split; [now intros other [<-|[]]|intros i ->; eauto using in_eq]. Qed.

Lemma lists_filter {notes : list note} {P : nat -> Prop} (test : note -> bool) (Q : nat -> Prop) :
  lists notes P -> (forall nt, genuine nt -> test nt = true <-> Q (index nt)) ->
  lists (filter test notes) (fun i => P i /\ Q i).
Proof.
  intros [sound complete] decides. split.
  - intros nt [[real wanted]%sound passes]%filter_In. apply (decides _ real) in passes. auto.
  - intros i [(nt & found & <-)%complete wanted]. exists nt. rewrite filter_In, decides by now apply sound. auto.
Qed.

Lemma lists_extend {nt : note} {notes : list note} {P : nat -> Prop} :
  genuine nt -> lists notes (fun i => i < index nt /\ P i) -> P (index nt) ->
  lists (nt :: notes) (fun i => i < S (index nt) /\ P i).
Proof.
  intros real earlier wanted. apply (lists_iff (lists_app (lists_one real) earlier)). intros i.
  rewrite Nat.lt_succ_r, Nat.lt_eq_cases. split; [intros [->|old]|]; tauto.
Qed.

Lemma before_next (n : nat) (P : nat -> Prop) : ~ P n -> forall i, i < n /\ P i <-> i < S n /\ P i.
Proof. intros unwanted i. rewrite Nat.lt_succ_r, Nat.lt_eq_cases. split; [|intros [[before| ->] wanted]]; tauto. Qed.

Lemma lists_skip (n : nat) (notes : list note) (P : nat -> Prop) :
  lists notes (fun i => i < n /\ P i) -> ~ P n -> lists notes (fun i => i < S n /\ P i).
Proof. intros earlier unwanted. exact (lists_iff earlier (before_next n P unwanted)). Qed.

Lemma lists_rev {notes : list note} {P : nat -> Prop} : lists notes P -> lists (rev_append notes []) P.
Proof. unfold lists. rewrite <- rev_alt. now setoid_rewrite <- in_rev. Qed.

Lemma knows_iff (known : clock) (time : N) (t : thread) :
  acts G (N.to_nat time) t -> knows known time t = true <-> has known (N.to_nat time).
Proof.
  intros here. unfold knows. rewrite N.ltb_lt. split; [exists t; split; [easy|lia]|].
  intros (u & again & below). rewrite (acts_unique here again). lia.
Qed.

Lemma has_join (first second : clock) (i : nat) : has (join first second) i <-> has first i \/ has second i.
Proof.
  unfold has, bound. setoid_rewrite get_join. setoid_rewrite Nnat.N2Nat.inj_max. setoid_rewrite Nat.max_lt_iff.
  split; [intros (t & here & [below|below]); eauto|intros [(t & here & below)|(t & here & below)]; eauto].
Qed.

Lemma has_put (known : clock) (time : N) (t : thread) (i : nat) :
  has (put (thread_key t) (N.max (N.succ time) (bound t known)) known) i <->
  has known i \/ (i <= N.to_nat time /\ acts G i t).
Proof.
  unfold has, bound. setoid_rewrite get_put_thread. split.
  - intros (u & here & below). destruct (same_thread_spec t u) as [->|other]; [|eauto].
    destruct (Nat.le_gt_cases i (N.to_nat time)); [auto|]. left. exists u. split; [easy|lia].
  - intros [(u & here & below)|[below here]]; [exists u; destruct (same_thread_spec t u) as [->|other]|exists t];
      rewrite ?(proj2 (same_thread_iff t t)); split; easy || lia.
Qed.

Lemma genuine_acts {nt : note} : genuine nt -> acts G (index nt) (author nt).
Proof. intros [here _]. now exists (action nt). Qed.

Lemma has_absorb (known : clock) (nt : note) (i : nat) :
  closed known -> genuine nt -> has (absorb known nt) i <-> has known i \/ up_to i (index nt).
Proof.
  intros downward real. pose proof (genuine_acts real) as here. destruct real as [_ [anchor exact]].
  unfold absorb. destruct knows eqn:old.
  - apply (knows_iff _ _ _ here) in old. split; [auto|]. intros [known_i|reach]; eauto.
  - rewrite has_put. unfold up_to. rewrite (hb_iff _ _ _ here). unfold learned. rewrite <- exact. fold (index nt).
    assert (own : i <= index nt /\ acts G i (author nt) <-> i = index nt \/ i < index nt /\ acts G i (author nt)).
    { rewrite Nat.lt_eq_cases. split; [tauto|]. intros [->|earlier]; tauto. }
    rewrite own. specialize (anchor known i downward). destruct subsumes; rewrite ?has_join; tauto.
Qed.

Lemma has_absorb_all (notes : list note) (known : clock) (i : nat) :
  closed known -> (forall nt, In nt notes -> genuine nt) ->
  has (fold_left absorb notes known) i <-> has known i \/ exists nt, In nt notes /\ up_to i (index nt).
Proof.
  revert known. induction notes as [|nt rest IH]; intros known downward real; cbn [fold_left].
  - split; [auto|]. now intros [old|(nt & [] & _)].
  - rewrite IH, has_absorb; auto using in_eq, in_cons.
    + split; [intros [[old|reach]|(other & found & reach)]|intros [old|(other & [<-|found] & reach)]];
        eauto using in_eq, in_cons.
    + intros a b first. rewrite !has_absorb by auto using in_eq. intros [old|[<-|second]]; eauto.
      right. right. eapply up_to_hb; eassumption.
Qed.

Lemma shows_closed {v : view} {P : nat -> Prop} : shows v P -> closed (clock_of v).
Proof. intros [_ exact] i j. rewrite !exact. apply behind_closed. Qed.

Lemma shows_iff {v : view} {P Q : nat -> Prop} : shows v P -> (forall i, P i <-> Q i) -> shows v Q.
Proof. intros [anchor exact] same. split; [easy|]. intros i. rewrite exact. unfold behind. now setoid_rewrite same. Qed.

Lemma shows_nothing (P : nat -> Prop) : (forall i, ~ P i) -> shows no_view P.
Proof.
  assert (empty : forall i, ~ has blank i) by (intros i (t & _ & below); unfold bound in below;
                                                now rewrite get_blank in below).
  intros none. split; [now intros known i _ _ []%empty|]. split; [intros []%empty|intros (a & []%none & _)].
Qed.

Lemma behind_or (P Q : nat -> Prop) (i : nat) : behind (fun a => P a \/ Q a) i <-> behind P i \/ behind Q i.
Proof.
  unfold behind.
  split; [intros (a & [source|source] & reach)|intros [(a & source & reach)|(a & source & reach)]]; eauto.
Qed.

(** A view may be anchored at any event that all its sources happen before. *)
Lemma shows_at (now : N) (t : thread) (known : clock) (P : nat -> Prop) :
  acts G (N.to_nat now) t -> (forall a, P a -> hb k L G a (N.to_nat now)) ->
  (forall i, has known i <-> behind P i) -> shows (View (Some (now, t)) known) P.
Proof.
  intros here before exact. split; [|exact exact]. intros other i downward known_now%(knows_iff _ _ _ here).
  intros (a & source & reach)%exact. apply (downward i (N.to_nat now)); [right; eauto using up_to_hb|easy].
Qed.

Lemma shows_learn (now : N) (t : thread) {notes : list note} {v : view} {P Q : nat -> Prop} :
  acts G (N.to_nat now) t -> shows v P -> lists notes Q -> (forall a, P a \/ Q a -> hb k L G a (N.to_nat now)) ->
  shows (learn now t notes v) (fun a => P a \/ Q a).
Proof.
  intros here old [sound complete] before. destruct notes as [|first rest].
  - apply (shows_iff old). split; [auto|]. now intros [source|(nt & [] & _)%complete].
  - apply shows_at; [easy..|]. intros i.
    rewrite has_absorb_all, behind_or, (proj2 old); [|exact (shows_closed old)|apply sound].
    apply or_iff_compat_l. split.
    + intros (nt & [_ source]%sound & reach). now exists (index nt).
    + intros (a & (nt & found & <-)%complete & reach). eauto.
Qed.

Lemma shows_adopt (now : N) (t : thread) {shared v : view} {P Q : nat -> Prop} :
  acts G (N.to_nat now) t -> shows v P -> shows shared Q -> (forall a, P a \/ Q a -> hb k L G a (N.to_nat now)) ->
  shows (adopt now t shared v) (fun a => P a \/ Q a).
Proof.
  intros here [anchor old] new before. unfold adopt. destruct subsumes eqn:inside.
  - split; [apply new|]. intros i. rewrite behind_or, <- old, <- (proj2 new).
    pose proof (anchor _ i (shows_closed new) inside). tauto.
  - apply shows_at; [easy..|]. intros i. now rewrite has_join, behind_or, old, (proj2 new).
Qed.

Lemma sources_next (t u : thread) (n a : nat) :
  acts G n t ->
  (exists b, edge a b /\ b < S n /\ acts G b u) <-> (exists b, edge a b /\ b < n /\ acts G b u) \/ (t = u /\ edge a n).
Proof.
  intros here. split.
  - intros (b & link & earlier & at_b). destruct (Nat.eq_dec b n) as [->|other].
    + right. split; [exact (acts_unique here at_b)|easy].
    + left. exists b. repeat split; [easy|lia|easy].
  - intros [(b & link & earlier & at_b)|[<- link]]; [exists b|exists n]; auto.
Qed.

Lemma is_view_other (t u : thread) (n : nat) (v : view) : acts G n t -> t <> u -> is_view u n v -> is_view u (S n) v.
Proof. intros here other old. apply (shows_iff old). intros a. rewrite (sources_next _ _ _ _ here). tauto. Qed.

Lemma sources_before (t : thread) (n a : nat) :
  acts G n t -> (exists b, edge a b /\ b < n /\ acts G b t) \/ edge a n -> hb k L G a n.
Proof.
  intros here source. apply (hb_iff _ _ _ here). right. exists a. split; [|now left].
  apply (sources_next _ _ _ _ here). tauto.
Qed.

Lemma is_view_learn (now : N) (t : thread) (notes : list note) (v : view) (n := N.to_nat now) :
  acts G n t -> is_view t n v -> lists notes (fun a => edge a n) -> is_view t (S n) (learn now t notes v).
Proof.
  intros here old listed. apply (shows_iff (shows_learn now t here old listed (fun a => sources_before _ _ a here))).
  intros a. rewrite (sources_next _ _ _ _ here). tauto.
Qed.

Lemma is_view_adopt (now : N) (t : thread) (shared v : view) (n := N.to_nat now) :
  acts G n t -> is_view t n v -> shows shared (fun a => edge a n) -> is_view t (S n) (adopt now t shared v).
Proof.
  intros here old new. apply (shows_iff (shows_adopt now t here old new (fun a => sources_before _ _ a here))).
  intros a. rewrite (sources_next _ _ _ _ here). tauto.
Qed.

Lemma precedes_iff (earlier later : note) :
  genuine earlier -> genuine later -> index earlier < index later ->
  precedes earlier later = true <-> hb k L G (index earlier) (index later).
Proof.
  intros first%genuine_acts real before. unfold precedes.
  rewrite either_true, (knows_iff _ _ _ first), same_thread_iff, (hb_iff _ _ _ (genuine_acts real)).
  destruct real as [_ [_ exact]]. rewrite exact. split; [intros [known|<-]; auto|].
  intros [[_ again]|known]; [right; exact (acts_unique first again)|now left].
Qed.
End Clocks.

Arguments lists_iff {k L G notes P Q}.
Arguments lists_app {k L G first second P Q}.
Arguments lists_if {k L G notes P}.
Arguments lists_one {k L G nt}.
Arguments lists_filter {k L G notes P}.
Arguments lists_extend {k L G nt notes P}.
Arguments lists_rev {k L G notes P}.
Arguments shows_iff {k L G v P Q}.

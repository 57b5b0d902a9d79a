(** * What a thread's ghosts say of its past
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Rounds Meanings.
Import ListNotations.
Local Open Scope Z_scope.

Section Recollection.
Context {run : clean_run}.
Variables (d : duty) (M : launch) (t : thread).

Definition stores (w : nat) (a : access) : Prop := occurs G w t (Accesses a) /\ stored a <> None /\ mode_of a = Plain.
Definition exact (a : access) : Prop := is_exact d M (target a) (offset a) (size a) = true.

Record tracks_stores (n : nat) (g : notes) : Prop := {
  tracks_round : g Round = Z.of_nat (round t n);
  tracks_dirty : forall w a, (w < n)%nat -> stores w a -> round t w = round t n -> 0 < target a -> g Dirty = target a \/
    g Dirty = -1;
  tracks_watched :
    g When = 0 /\ (forall w a, (w < n)%nat -> stores w a -> ~ exact a) \/
    exists w a v, (w < n)%nat /\ occurs G w t (Accesses a) /\ stored a = Some v /\ exact a /\
      g When = Z.of_nat (round t w) + 1 /\
                  (0 < size a -> g Current = wrap (watched_type d) v) /\
                  forall later b, (w < later < n)%nat -> stores later b -> ~ exact b }.

(** What event [n] does to the watched element, if it is an update by [t]. *)
Definition change_at (n : nat) : option (Z * Z) :=
  match nth_error (events G) n with Some (Event u _ l) => if same_thread u t then change_by d M l
    else None | None => None end.

Fixpoint ledger (which : account) (n : nat) : Z :=
  match n with O => 0 | S m => booked d M (change_at m) which (ledger which m) end.

Record tracks (n : nat) (g : notes) : Prop := {
  tracks_its_stores :> tracks_stores n g;
  tracks_synced : g Synced = 0 -> aloof t n;
  tracks_accounts : forall which, g (Account which) = ledger which n }.

Lemma tracks_start : tracks 0 (fun _ => 0).
Proof. split; [|easy..]. split; [reflexivity|lia|left; split; [easy|lia]]. Qed.

Lemma exact_iff (a : access) :
  exact a <-> size a = size_of (watched_type d) /\ target a = watched_buffer d /\ offset a = watched_start d M.
Proof. unfold exact, is_exact. now rewrite !andb_true_iff, !Z.eqb_eq. Qed.

Lemma watched_unchanged {n : nat} {g after : notes} :
  tracks_stores n g -> (forall a, stores n a -> ~ exact a) -> after When = g When -> after Current = g Current ->
  after When = 0 /\ (forall w a, (w < S n)%nat -> stores w a -> ~ exact a) \/
  exists w a v, (w < S n)%nat /\ occurs G w t (Accesses a) /\ stored a = Some v /\ exact a /\
    after When = Z.of_nat (round t w) + 1 /\
                (0 < size a -> after Current = wrap (watched_type d) v) /\
                forall later b, (w < later < S n)%nat -> stores later b -> ~ exact b.
Proof.
  intros tracked elsewhere -> ->.
  destruct (tracks_watched _ _ tracked)
    as [[never none]|(w & a & v & before & happens & puts & hit & at_round & value & last)].
  - left. split; [easy|]. intros w a [earlier| ->]%Nat.lt_succ_r%Nat.lt_eq_cases; [now apply none|apply elsewhere].
  - right. exists w, a, v. repeat apply conj; auto. intros later b between.
    destruct (Nat.eq_dec later n) as [->|other]; [apply elsewhere|apply last; lia].
Qed.

Lemma tracks_unchanged {n : nat} {g after : notes} :
  tracks_stores n g -> (forall a, ~ stores n a) -> round t (S n) = round t n ->
  (forall wanted, is_about_stores wanted -> after wanted = g wanted) -> tracks_stores (S n) after.
Proof.
  intros tracked idle same_round same.
  split; [| |apply (watched_unchanged tracked); [now intros a []%idle|now apply same..]];
    rewrite !same, same_round by easy.
  - apply tracked.
  - intros w a [earlier| ->]%Nat.lt_succ_r%Nat.lt_eq_cases; [now apply tracked|now intros []%idle].
Qed.

Lemma stores_tracked {n : nat} {l : label} {g after : notes} :
  tracks_stores n g -> occurs G n t l -> follows_stores d M l g after -> tracks_stores (S n) after.
Proof.
  intros tracked happens (raw & bytes & changed). pose proof (round_event happens) as counted.
  assert (only : forall a, stores n a -> l = Accesses a /\ stored a <> None /\ mode_of a = Plain).
  { intros a [again puts]. now destruct (occurs_unique happens again). }
  destruct l as [|[buffer position count [|order range] got [v|]]| | |[name kind [|lanes]] source answer| |];
    try (apply (tracks_unchanged tracked);
          [intros a [same puts]%only; try discriminate; now injection same as <-|lia|intros []; apply changed]).
  - rewrite Nat.add_0_r in counted. set (a := Access _ _ _ _ _ _) in *. split.
    + rewrite changed, counted by easy. apply tracked.
    + rewrite changed, counted by easy. cbn [after_store target a].
      intros w b [earlier| ->]%Nat.lt_succ_r%Nat.lt_eq_cases storing this_round real.
      * pose proof (tracks_dirty _ _ tracked w b earlier storing this_round real).
        destruct (Z.eqb_spec (g Dirty) 0), (Z.eqb_spec (g Dirty) buffer); cbn [orb]; lia.
      * apply only in storing as [[= <-] _]. destruct (_ || _); auto.
    + destruct (is_exact d M buffer position count) eqn:hit.
      * right. exists n, a, v. rewrite !changed by easy. cbn [after_store target offset size a].
        rewrite hit, (tracks_round _ _ tracked).
        repeat apply conj; auto; [|lia]. apply (exact_iff a) in hit as [same_size _]. cbn [size a] in same_size.
        intros sized. apply bytes; lia.
      * apply (watched_unchanged tracked); [intros b [[= <-] _]%only; unfold exact; cbn; congruence|..];
          rewrite changed by easy; cbn [after_store target offset size a]; now rewrite hit.
  - split; [| |apply (watched_unchanged tracked); [now intros a []%only|now apply changed..]];
      rewrite changed by easy.
    + rewrite (tracks_round _ _ tracked). lia.
    + intros w a before _ this_round. pose proof (round_grows t (proj1 (Nat.lt_succ_r _ _) before)). lia.
Qed.

Lemma tracks_event {n : nat} {l : label} {g after : notes} :
  tracks n g -> occurs G n t l -> follows k d M l g after -> tracks (S n) after.
Proof.
  intros tracked happens (changed & synced & accounts). split; [exact (stores_tracked tracked happens changed)| |].
  - intros [before%(tracks_synced _ _ tracked) latest]%synced i m [earlier| ->]%Nat.lt_succ_r%Nat.lt_eq_cases also;
      [exact (before i m earlier also)|].
    now destruct (occurs_unique happens also) as [_ <-].
  - intros which. destruct happens as [reply found]. cbn [ledger]. unfold change_at.
    rewrite accounts, found, (tracks_accounts _ _ tracked). now destruct (same_thread_spec t t).
Qed.

Lemma tracks_idle {n : nat} {g : notes} : tracks n g -> past t (S n) = past t n -> tracks (S n) g.
Proof.
  intros tracked idle. assert (absent : forall l, ~ occurs G n t l).
  { intros l [reply found]. rewrite (past_event found) in idle. apply (f_equal (@length _)) in idle.
    rewrite app_length in idle. cbn in idle. lia. }
  split.
  - apply (tracks_unchanged tracked); [now intros a [[]%absent _]|unfold round, departed; now rewrite idle|easy].
  - intros before%(tracks_synced _ _ tracked) i m [earlier| ->]%Nat.lt_succ_r%Nat.lt_eq_cases also;
      [exact (before i m earlier also)|now apply absent in also].
  - intros which. rewrite (tracks_accounts _ _ tracked). cbn [ledger]. unfold change_at.
    destruct nth_error as [[u reply l]|] eqn:found; [|easy].
    destruct (same_thread_spec u t) as [->|_]; [destruct (absent l); now exists reply|easy].
Qed.
End Recollection.

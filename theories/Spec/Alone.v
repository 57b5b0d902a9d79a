(** * A thread that runs alone
    Not trusted. If a kernel is free of panics, a thread that takes silent steps reaches none. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Interleaving.
From Cuq Require Export Threads.
Import ListNotations.

Section Alone.
Variables (k : kernel) (c : contract) (L : launch) (me : thread).

Definition lawful (all : list event) : Prop := forall i e, nth_error all i = Some e -> is_next_step k c L all i e.

Definition arrives_at (s : state) : Prop :=
  exists all, Forall (fun e => label_of e = Silent) all /\ lawful all /\ state_after k c L me all = s.

Lemma arrives_at_start : arrives_at (start k).
Proof. exists []. repeat apply conj; [constructor|now intros []|reflexivity]. Qed.

Hypothesis exists_me : launched L me.

Lemma lawful_next {all : list event} {reply : Z} {l : label} {next : state} :
  lawful all -> step k c L me (state_after k c L me all) reply = Some (l, next) -> lawful (all ++ [Event me reply l]).
Proof.
  intros before steps i e found. unfold is_next_step. rewrite firstn_app.
  destruct (le_lt_dec (length all) i) as [new|old].
  - rewrite nth_error_app2 in found by exact new. destruct (i - length all) as [|[|]]; try discriminate.
    injection found as <-. rewrite firstn_all2, app_nil_r by exact new. eauto.
  - rewrite nth_error_app1 in found by exact old. replace (i - length all) with 0 by lia. rewrite app_nil_r.
    now apply before.
Qed.

Lemma arrives_at_next {s next : state} (reply : Z) :
  arrives_at s -> step k c L me s reply = Some (Silent, next) -> arrives_at next.
Proof.
  intros (all & silent & before & <-) steps. exists (all ++ [Event me reply Silent]).
  repeat apply conj; [apply Forall_app; auto|exact (lawful_next before steps)|].
  unfold state_after, history in *. rewrite filter_app, fold_left_app. cbn [filter actor].
  destruct (same_thread_spec me me); [|easy].
  cbn [fold_left]. unfold advance at 1. cbn [actor reply_of]. now rewrite steps.
Qed.

Lemma never_panics {s next : state} (reply : Z) :
  panic_free k c -> allowed c L -> arrives_at s -> step k c L me s reply <> Some (Faults Panic, next).
Proof.
  intros free within (past & silent & before & <-) steps. set (all := past ++ [Event me reply (Faults Panic)]).
  assert (labels : forall i t l, occurs (interleaving k all) i t l -> l = Silent \/ l = Faults Panic /\
           length past <= i).
  { intros i t l [r found]. cbn in found. unfold all in found. destruct (le_lt_dec (length past) i) as [new|old].
    - rewrite nth_error_app2 in found by exact new. destruct (i - length past) as [|[|]]; try discriminate.
      injection found as _ _ <-. auto.
    - rewrite nth_error_app1 in found by exact old. left.
      exact (proj1 (Forall_forall _ _) silent _ (nth_error_In _ _ found)). }
  apply (free L (interleaving k all) (length past) within); [apply interleaving_consistent|split].
  - intros i e found. split; [exact (lawful_next before steps i e found)|]. split.
    + now intros x b (t & a & v & [|[]]%labels & _).
    + now intros t m source answer [|[]]%labels.
  - do 2 left. exists me, reply. cbn. unfold all. now rewrite nth_error_app2, Nat.sub_diag.
  - intros p i earlier [[t [|[]]%labels]|faulty]; [easy|lia|]. destruct p; [| | |easy].
    + now destruct faulty as (j & _ & (x & (t & a & [|[]]%labels & _) & _) & _).
    + destruct faulty as (t & u & n & here & there & _ & _ & found%nth_error_In & _).
      apply in_flat_map in found as ([v r l] & [listed _]%filter_In & made).
      assert (In (Event v r l) all) as [j found]%In_nth_error by (rewrite <- (firstn_skipn (S i) all); apply in_or_app;
          now left).
      now destruct (labels j v l (ex_intro _ r found)) as [->|[-> _]].
    + now destruct faulty as (x & (b & t & a & v & [|[]]%labels & _) & _).
Qed.
End Alone.

(** * What a ring's notes say of a thread's past
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export RingTerms.
Import ListNotations.
Local Open Scope Z_scope.

Section Notes.
Context {run : clean_run} {lawful : lawful_run} {listed : listed_ring}.
Local Notation dues := (shares_of R).

Lemma ring_note_cases (t : thread) {i : nat} :
  (i < limit)%nat ->
  (acts i /\ who i = t /\ forall n, note_of t (S i) n = eval L (seen i) (next_of k ring_number R n)) \/
  (~ (acts i /\ who i = t) /\ forall n, note_of t (S i) n = note_of t i n).
Proof.
  unfold note_of. intros [(acting & same & next)|[idle next]]%(note_cases t); [left|right; auto].
  do 2 (split; [assumption|]). intros n. rewrite next. cbn [next_note]. unfold next_ring_note. now rewrite ring_listed.
Qed.

Lemma eval_own (i : nat) (n : ring_note) : eval L (seen i) (noted (OfRing ring_number n)) = note_of (who i) i n.
Proof. apply eval_noted. Qed.

Lemma blank_notes (t : thread) (n : ring_note) : note_of t 0 n = 0.
Proof. reflexivity. Qed.

(** ** Waits *)

Lemma sighted_steps (t : thread) {i : nat} :
  (i <= limit)%nat ->
  0 <= note_of t i Unacquired /\
  forall step, - lead <= step < note_of t i Sighted - lead ->
  exists r, (r < i)%nat /\ sighting r /\ who r = t /\ sought_step r = step /\
            (step < note_of t i Sighted - lead - note_of t i Unacquired -> exists f, (f < i)%nat /\ acquired r f).
Proof.
  induction i as [|i IH]; intros early; [rewrite !blank_notes; split; intros; lia|].
  destruct IH as [natural IH]; [lia|].
  assert (changes : 0 <= note_of t (S i) Unacquired /\
    (note_of t (S i) Sighted = note_of t i Sighted \/
     note_of t (S i) Sighted = note_of t i Sighted + 1 /\ sighting i /\ who i = t /\
     (note_of t (S i) Unacquired = 0 -> acquired i i)) /\
    (note_of t (S i) Sighted - note_of t (S i) Unacquired <= note_of t i Sighted - note_of t i Unacquired \/
     note_of t i Unacquired = 0 \/ forall r, who r = t -> (r < i)%nat -> acquired r i)).
  { assert (unfenced : by_fences R = false -> note_of t i Unacquired = 0).
    { intros direct. clear - direct early. induction i as [|i IH]; [reflexivity|].
      destruct (ring_note_cases t (i := i)) as [(_ & _ & ->)|[_ ->]]; [lia| |apply IH; lia]. cbn. now rewrite direct. }
    destruct (ring_note_cases t early) as [(acting & <- & next)|[_ next]]; rewrite !next; [|lia]. cbn [next_of].
    assert (itself : true_at i (sensed Acquires) -> acquired i i) by (unfold acquired; auto).
    destruct (ring_legal acting) as (_ & _ & _ & _ & seeing).
    destruct (by_fences R) eqn:fenced.
    - destruct (means_or_not (L := L) (seen i) (sees k ring_number R)) as [saw|missed].
      + rewrite (if_true _ _ _ _ saw). assert (sighting i) by now split. branch late prompt.
        * spell. rewrite !eval_own. split; [lia|]. split; [right|lia]. repeat (split; [easy|]). lia.
        * assert (true_at i (sensed Acquires) /\ note_of (who i) i Unacquired = 0) as [acquiring ->].
          { rewrite <- eval_own. destruct (means_or_not (L := L) (seen i)
              (And (sensed Acquires) (Equal (noted (OfRing ring_number Unacquired)) zero))) as [|other]; [easy|].
            now destruct prompt. }
          branch fencing other; [destruct (proj1 fencing); apply saw|]. spell. rewrite !eval_own.
          split; [lia|]. split; [right|]; auto.
      + rewrite (if_false _ _ _ _ missed), if_false by now intros []. branch fencing other; rewrite !eval_own; [|lia].
        split; [easy|]. split; [now left|]. right. right. intros r same earlier. destruct fencing.
        unfold acquired. auto 7.
    - rewrite unfenced by reflexivity. split; [easy|]. split; [|auto]. branch saw missed; spell; rewrite eval_own; auto.
      right. do 3 (split; [easy|]). intros _. apply itself. destruct (seeing saw) as (_ & direct & _).
      now rewrite fenced in direct. }
  destruct changes as (still_natural & count & fences). split; [exact still_natural|]. intros step inside.
  destruct (Z_lt_le_dec step (note_of t i Sighted - lead)) as [old|new].
  - destruct (IH step) as (r & earlier & saw & same & its_step & acquiring); [lia|]. exists r.
    do 4 (split; [assumption || lia|]). intros counted.
    destruct fences as [kept|[kept|fence]]; [| |exists i; auto]; (destruct acquiring as (f & ? & ?); [lia|]);
      exists f; auto.
  - destruct count as [|(more & saw & same & acquiring)]; [lia|]. exists i. do 3 (split; [assumption || lia|]).
    split; [unfold sought_step; rewrite same; lia|]. intros counted. exists i. split; [lia|]. apply acquiring. lia.
Qed.

(** ** Releases *)

Lemma fenced_means (t : thread) {i : nat} :
  (i <= limit)%nat -> note_of t i Fenced <> 0 ->
  exists f, (f < i)%nat /\ acts f /\ who f = t /\ true_at f (fence_that Releases) /\
            note_of t i Fenced = barriers_left t f + 1 /\ forall e, (f < e < i)%nat -> ~ (acts e /\ who e = t).
Proof.
  induction i as [|i IH]; intros early; [now intros []|]. specialize (IH ltac:(lia)).
  destruct (ring_note_cases t early) as [(acting & <- & next)|[idle next]]; rewrite next.
  - cbn [next_of]. destruct (by_fences R); [|easy]. branch fencing other; [intros _|easy]. exists i.
    do 5 (split; [easy || lia|]). lia.
  - intros (f & earlier & f_acts & same & fencing & round & since)%IH. exists f. split; [lia|].
    do 4 (split; [assumption|]). intros e between. destruct (Nat.eq_dec e i) as [->|]; [exact idle|apply since; lia].
Qed.

(** [f] releases, through [w], all that the thread has done before. *)
Definition releases_all (f w : nat) : Prop :=
  released f w /\ barriers_left (who w) f = barriers_left (who w) w /\ (by_fences R = false -> f = w) /\
  forall e, (e < w)%nat -> acts e -> who e = who w -> leads e f.

Lemma finisher_releases {w : nat} : acts w -> true_at w (may_finish P ring_number R) -> exists f, releases_all f w.
Proof.
  intros acting [[releasing|sealed]%means_Or _].
  - exists w. split; [unfold released; auto|]. do 2 (split; [easy|]). intros e earlier e_acts same.
    apply acts_in_order; auto. lia.
  - unfold releases_all. destruct (by_fences R); [|now destruct sealed]. spell in sealed. rewrite eval_own in sealed.
    change (shown w Round) with (barriers_left (who w) w) in sealed. pose proof (acts_early acting).
    destruct (fenced_means (who w) (i := w)) as (f & earlier & f_acts & same & [fencing releasing] & round & since);
      [lia| |].
    { rewrite sealed. unfold barriers_left. rewrite (ghost_count plan w (tracks_block _ (same_block_refl _))). lia. }
    exists f. split; [unfold released; auto 7|]. split; [lia|]. split; [easy|]. intros e before e_acts its_thread.
    apply acts_in_order; [assumption..|congruence|]. apply Nat.nlt_ge. intros later. now apply (since e).
Qed.

(** ** Contributions *)

Definition adds (b : thread) (n step : Z) (i : nat) : Prop :=
  giving i /\ near (who i) b /\ key (who i) = n /\ given_step i = step.

Definition is_adding (b : thread) (n step : Z) (i : nat) : bool :=
  (i <? limit)%nat && truthy (eval L (seen i) (gives k R)) && implb (confined P) (same_block (who i) b) &&
  (key (who i) =? n) && (given_step i =? step).

Lemma is_adding_spec (b : thread) (n step : Z) (i : nat) : reflect (adds b n step i) (is_adding b n step i).
Proof.
  apply iff_reflect. unfold adds, is_adding, giving, near.
  rewrite !andb_true_iff, Nat.ltb_lt, <- holds_truthy, <- means_holds, implb_true_iff, !Z.eqb_eq.
  enough (true_at i (gives k R) -> acts i <-> (i < limit)%nat) by tauto.
  intros (_ & (((accessing & _) & _) & _) & _). split; [apply acts_early|]. intros early. split; [exact early|].
  revert accessing. unfold seen, what, who, occurs. destruct nth_error as [[t reply l]|]; [|now intros []].
  cbn [label_of actor]. intros accessing. split; [eauto|]. destruct l; reflexivity || now destruct accessing.
Qed.

(** What the giver with the key [n] has added to a step before a time, in the cells that [b] uses. *)
Fixpoint given (b : thread) (n step : Z) (time : nat) : Z :=
  match time with O => 0 | S i => if is_adding b n step i then new_given i else given b n step i end.

Definition tally (b : thread) (step : Z) (time : nat) : Z := sum_of (fun n => given b n step time) (Z.to_nat keys).

Definition complete (b : thread) (step : Z) (time : nat) : Prop :=
  0 <= step -> forall n, 0 <= n < keys -> given b n step time = share n.

Lemma given_near {b t : thread} (n step : Z) (time : nat) : near b t -> given b n step time = given t n step time.
Proof.
  intros close. pose proof (near_sym close). induction time as [|i IH]; [reflexivity|]. cbn [given]. rewrite IH.
  destruct (is_adding_spec b n step i) as [(? & ? & ?)|no], (is_adding_spec t n step i) as [(? & ? & ?)|other];
    try reflexivity; [destruct other|destruct no]; unfold adds; eauto using near_trans.
Qed.

Lemma complete_near {b t : thread} {step : Z} {time : nat} : near b t -> complete b step time -> complete t step time.
Proof. intros close all natural n keyed. rewrite <- (given_near _ _ _ close). auto. Qed.

Lemma giving_cases (t : thread) {i : nat} :
  (i < limit)%nat ->
  let next := note_of t (S i) in
  let now := note_of t i in
  (giving i /\ who i = t /\
   (share (key t) - slack dues <= new_given i /\ next Finished = now Finished + 1 /\ next Given = 0 \/
    new_given i < share (key t) - slack dues /\ next Finished = now Finished /\ next Given = new_given i)) \/
  (~ (giving i /\ who i = t) /\ next Finished = now Finished /\ next Given = now Given).
Proof.
  intros [(acting & <- & next)|[idle next]]%(ring_note_cases t); cbv zeta; rewrite !next.
  2: { right. split; [|easy]. intros [[] ?]. auto. }
  cbn [next_of]. destruct (giving_or_not i acting) as [adding|other]; [left|right].
  - do 2 (split; [easy|]). rewrite (if_true _ _ _ _ (proj2 adding)). pose proof (means_is_enough i) as enough.
    destruct (means_or_not (L := L) (seen i) (is_enough ring_number R)) as [yes|no]; [left|right].
    + rewrite !if_true by (assumption || now destruct adding). spell. rewrite eval_own. tauto.
    + rewrite !if_false by (assumption || now intros []). rewrite eval_own. rewrite enough in no. now split; [lia|].
  - rewrite !if_false, !eval_own by (assumption || now intros []). now split; [intros [[]]|].
Qed.

Lemma finished_grows (t : thread) {i j : nat} : (i <= j <= limit)%nat -> note_of t i Finished <= note_of t j Finished.
Proof.
  intros [earlier early]. induction earlier as [|j _ IH]; [lia|]. specialize (IH ltac:(lia)).
  destruct (giving_cases t early) as [(_ & _ & ?)|[_ ?]]; lia.
Qed.

Lemma adds_own {t : thread} {step : Z} {i : nat} :
  giver t -> adds t (key t) step i <-> giving i /\ who i = t /\ note_of t i Finished = step.
Proof.
  intros is_giver. unfold adds, given_step. split.
  - intros (adding & close & same & its_step).
    now destruct (giver_unique (proj1 (giving_legal adding)) is_giver close same).
  - intros (adding & <- & its_step). auto using near_refl.
Qed.

Hypothesis is_sane : sane.

Lemma given_noted {t : thread} {i : nat} :
  giver t -> (i <= limit)%nat ->
  note_of t i Given < share (key t) - slack dues /\ given t (key t) (note_of t i Finished) i = note_of t i Given /\
  forall step, note_of t i Finished < step -> given t (key t) step i = 0.
Proof.
  intros is_giver. pose proof (slack_small is_sane (key t)).
  induction i as [|i IH]; intros early; [rewrite !blank_notes; repeat split; lia|].
  destruct IH as (short & current & later); [lia|].
  assert (next : forall step, given t (key t) step (S i) = given t (key t) step i /\
                              ~ (giving i /\ who i = t /\ note_of t i Finished = step) \/
                              given t (key t) step (S i) = new_given i /\
                              giving i /\ who i = t /\ note_of t i Finished = step).
  { intros step. rewrite <- (adds_own is_giver). cbn [given]. destruct (is_adding_spec t (key t) step i); auto. }
  destruct (giving_cases t early) as [(adding & same & [(? & -> & ->)|(? & -> & ->)])|(idle & -> & ->)];
    (split; [lia|]); (split; [|intros step beyond]);
    match goal with |- given _ _ ?step _ = _ => destruct (next step) as [[-> ?]|(-> & ? & ? & ?)] end;
    try tauto; try lia; apply later; lia.
Qed.

Lemma unfinished {t : thread} {step : Z} {i : nat} :
  giver t -> (i <= limit)%nat -> note_of t i Finished <= step -> given t (key t) step i < share (key t).
Proof.
  intros is_giver early. destruct (given_noted is_giver early) as (short & current & later).
  pose proof (slack_small is_sane (key t)). intros [->%later| <-]%Z.lt_eq_cases; lia.
Qed.

Lemma share_stays {b : thread} {n step : Z} {i j : nat} :
  (i <= j)%nat -> given b n step i = share n -> given b n step j = share n.
Proof.
  intros earlier full. induction earlier as [|j _ IH]; [exact full|]. cbn [given].
  destruct (is_adding_spec b n step j) as [(adding & close & <- & <-)|_]; [|exact IH].
  rewrite <- (given_near _ _ _ close) in IH. pose proof (acts_early (proj1 adding)).
  pose proof (unfinished (i := j) (proj1 (giving_legal adding)) ltac:(lia) (Z.le_refl _)). unfold given_step in IH. lia.
Qed.

Lemma complete_stays {b : thread} {step : Z} {i j : nat} : (i <= j)%nat -> complete b step i -> complete b step j.
Proof. intros earlier all natural n keyed. apply (share_stays earlier). auto. Qed.

Lemma share_added {b : thread} {n step : Z} {i : nat} :
  given b n step i = share n -> exists w, (w < i)%nat /\ adds b n step w /\ new_given w = share n.
Proof.
  pose proof (slack_small is_sane n). induction i as [|i IH]; cbn [given]; [lia|].
  destruct (is_adding_spec b n step i); [now exists i; auto|]. intros (w & earlier & rest)%IH. exists w. auto.
Qed.

Lemma given_settled {t : thread} {step : Z} {i j : nat} :
  giver t -> step < note_of t i Finished -> (i <= j <= limit)%nat -> given t (key t) step j = given t (key t) step i.
Proof.
  intros is_giver past [earlier early]. induction earlier as [|j earlier IH]; [reflexivity|]. cbn [given].
  destruct (is_adding_spec t (key t) step j) as [(_ & _ & same)%(adds_own is_giver)|_]; [|apply IH; lia].
  pose proof (finished_grows t (i := i) (j := j)). lia.
Qed.

Lemma withheld_open {t : thread} {i j : nat} :
  (i <= limit)%nat -> (j <= limit)%nat -> 0 < note_of t i Withheld -> ~ complete t (note_of t i Withheld - 1) j.
Proof.
  intros early soon. induction i as [|i IH]; [easy|]. specialize (IH ltac:(lia)).
  destruct (ring_note_cases t early) as [(acting & <- & ->)|[_ ->]]; [|exact IH]. cbn [next_of].
  destruct (slack dues =? 0); [easy|]. branch holding other; [|now rewrite eval_own]. spell. rewrite eval_own.
  destruct holding as (adding%(conj acting) & enough%means_is_enough & short). spell in short.
  rewrite (eval_own_share (seen_placed i)) in short. fold (new_given i) in short. rewrite Z.add_simpl_r.
  destruct (giving_legal adding) as [is_giver _]. intros positive all%(complete_stays soon).
  specialize (all ltac:(lia) _ (proj1 (proj1 is_giver))). rewrite (given_settled (i := S i) is_giver) in all; [| |lia].
  - cbn [given] in all. destruct (is_adding_spec (who i) (key (who i)) (note_of (who i) i Finished) i)
      as [_|[]]; [lia|].
    now apply adds_own.
  - destruct (giving_cases (who i) early) as [(_ & _ & ?)|[[] _]]; [lia|easy].
Qed.
End Notes.

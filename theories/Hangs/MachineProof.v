(** * The machine keeps to the model
    Not trusted. Each move extends a sequential history, and a thread that the model lets go on can move. *)
From Coq Require Import ZArith List Bool Lia FinFun.
From Cuq Require Import Tables Interleaving BarrierInstances Lists Steps Replies Loads Sequential Machine.
Import ListNotations.

Lemma NoDup_span (first count : Z) : NoDup (span first count).
Proof.
  unfold span. revert first. induction (Z.to_nat count) as [|n IH]; intros first; constructor; [|apply IH].
  rewrite <- (Nat2Z.id n). intros inside%in_span. lia.
Qed.

Lemma NoDup_pairs {A B : Type} (xs : list A) (ys : list B) : NoDup xs -> NoDup ys -> NoDup (list_prod xs ys).
Proof.
  intros first second. induction first as [|x xs fresh _ IH]; [constructor|]. cbn [list_prod].
  assert (apart : forall y, ~ In (x, y) (list_prod xs ys)) by now intros y [again _]%in_prod_iff.
  revert IH apart. generalize (list_prod xs ys). intros later unique apart.
  induction second as [|y rest new _ IH]; [easy|]. constructor; [|exact IH].
  intros [(z & [= ->] & again)%in_map_iff|[]%apart]%in_app_iff. auto.
Qed.

Lemma in_block_of (L : launch) (t u : thread) :
  launched L t -> In u (block_of (positions L) t) <-> launched L u /\ same_block t u = true.
Proof.
  intros inside. unfold block_of, positions, launched in *. rewrite in_map_iff, same_block_iff. split.
  - intros ([[x y] z] & <- & [[in_x%in_span in_y%in_span]%in_prod_iff in_z%in_span]%in_prod_iff). cbn. lia.
  - intros [there (-> & -> & ->)]. exists (thread_x u, thread_y u, thread_z u). split; [now destruct u|].
    rewrite !in_prod_iff, !in_span. lia.
Qed.

Lemma NoDup_block_of (L : launch) (t : thread) : NoDup (block_of (positions L) t).
Proof.
  apply Injective_map_NoDup; [intros [[x y] z] [[x' y'] z']; congruence|]. repeat apply NoDup_pairs; apply NoDup_span.
Qed.

Section MachineProof.
Variables (k : kernel) (c : contract) (L : launch).
Local Notation shape := (positions L).
Local Notation slot_of := (slot_of k).

(** What a thread's phase says of its history. *)
Definition explains (past : list event) (t : thread) (s : slot) : Prop :=
  let at_meeting m := exists source, well_masked c L t m source /\ about_to_leave k c L t (state_in s) m source in
  match phase_of s with
  | Active => status_of (state_in s) <> Waiting
  | Arrived g value => exists m earlier, at_meeting m /\ group_of m = g /\ offers past t g = earlier ++ [value]
  | Released answered =>
      exists m round given, at_meeting m /\ length (offers past t (group_of m)) = S round /\
        attendance c L past t (group_of m) round given /\ answered = by_lane L given
  | Returned => status_of (state_in s) = Stopped
  end.

(** [in_step] says that the members of a group have completed equally many meetings. *)
Record mirrors (past : list event) (m : machine) : Prop := {
  is_sequential : sequential k c L past;
  same_states : forall t, state_in (slot_of m t) = state_after k c L t past;
  same_bytes : forall x, byte_at L (bytes m) x = byte_after k L past x;
  same_returns : forall t, is_returned (slot_of m t) = true <-> has_returned past t;
  explained : forall t, explains past t (slot_of m t);
  only_members : forall t g, offers past t g <> [] -> launched L t /\ member L g t t = true;
  in_step : forall g t u, member L g t t = true -> launched L u -> member L g t u = true ->
    length (offers past t g) + Nat.b2n (waits_in g (slot_of m u)) <=
    length (offers past u g) + Nat.b2n (waits_in g (slot_of m t)) \/ excused c past u }.

Lemma mirrors_at_launch : mirrors [] at_launch.
Proof.
  assert (fresh : forall t, slot_of at_launch t = Slot (start k) Active) by (intros t; apply get_blank).
  split; try (intros; rewrite ?fresh; now auto); [now intros []| |].
  - intros x. unfold byte_at, stored_in. cbn [bytes at_launch]. now rewrite !get_blank.
  - intros t. rewrite fresh. split; [easy|now intros []].
Qed.

Section Mirrored.
Variables (past : list event) (m : machine).
Hypothesis valid : mirrors past m.

Lemma waits_in_facts {t : thread} {g : group} : waits_in g (slot_of m t) = true ->
  launched L t /\ member L g t t = true /\ ~ excused c past t /\
  exists earlier, offers past t g = earlier ++ [brought (slot_of m t)].
Proof.
  pose proof (explained _ _ valid t) as why. pose proof (same_returns _ _ valid t) as returns.
  unfold waits_in, explains, brought, is_returned, excused in *. destruct phase_of; try easy. intros ->%group_eqb_eq.
  destruct why as (_ & earlier & _ & _ & offered).
  destruct (only_members _ _ valid t g) as [inside own]; [rewrite offered; now destruct earlier|].
  split; [easy|]. split; [easy|]. split; [now intros [_ [=]%returns]|eauto].
Qed.

(** ** Completing a meeting *)

Section Meeting.
Variables (t : thread) (g : group).
Hypothesis waiting : waits_in g (slot_of m t) = true.

Lemma in_guests (u : thread) :
  In u (guests k L shape m t g) <-> member L g t u = true /\ waits_in g (slot_of m u) = true.
Proof.
  unfold guests. rewrite filter_In, both_true, in_block_of by apply (waits_in_facts waiting). split; [tauto|].
  intros [invited also]. pose proof (waits_in_facts also). pose proof (proj1 (member_iff _ _ _ _) invited). tauto.
Qed.

Lemma is_complete_iff : is_complete k c L shape m t g = true <->
  forall u, launched L u -> member L g t u = true -> waits_in g (slot_of m u) = true \/ excused c past u.
Proof.
  unfold is_complete, excused. rewrite every_iff. split; intros all u; specialize (all u); revert all;
    rewrite (in_block_of L t u (proj1 (waits_in_facts waiting))), !either_true, both_true, (same_returns _ _ valid);
    pose proof (proj1 (member_iff L g t u)); destruct (member L g t u); cbn [negb]; intuition.
Qed.

Lemma not_ahead (u : thread) : member L g t u = true ->
  length (offers past u g) + 1 <= length (offers past t g) + Nat.b2n (waits_in g (slot_of m u)).
Proof.
  intros invited. destruct (waits_in_facts waiting) as (inside & own & present & _).
  destruct (in_step _ _ valid g u t) as [counts|gone]; eauto using member_shared; [|easy].
  now rewrite waiting in counts.
Qed.

Lemma same_round (u : thread) : In u (guests k L shape m t g) -> length (offers past u g) = length (offers past t g).
Proof.
  intros [invited also]%in_guests. pose proof (not_ahead u invited) as behind.
  destruct (waits_in_facts also) as (inside & _ & present & _).
  destruct (in_step _ _ valid g t u) as [counts|gone]; try easy; [apply (waits_in_facts waiting)|].
  rewrite waiting, also in *. cbn [Nat.b2n] in *. lia.
Qed.

Hypothesis complete : is_complete k c L shape m t g = true.

Lemma guests_attend (u : thread) (round : nat) : member L g t u = true -> length (offers past t g) = S round ->
  attendance c L past u g round (map (fun v => (v, brought (slot_of m v))) (guests k L shape m t g)).
Proof.
  intros invited counted. destruct (waits_in_facts waiting) as (_ & own & _).
  assert (same_group : forall v, member L g u v = true <-> member L g t v = true)
    by (split; eauto using member_shared).
  assert (last : forall v, In v (guests k L shape m t g) ->
            nth_error (offers past v g) round = Some (brought (slot_of m v))).
  { intros v guest. pose proof (same_round v guest) as long. apply in_guests in guest as [_ also].
    destruct (waits_in_facts also) as (_ & _ & _ & earlier & offered). rewrite offered, last_length in *.
    apply nth_error_snoc. right. split; [lia|easy]. }
  split.
  - apply Injective_map_NoDup; [intros a b; congruence|apply NoDup_filter, NoDup_block_of].
  - intros v value. rewrite in_map_iff, same_group. split.
    + intros (w & [= -> <-] & guest). split; [now apply in_guests|auto].
    + intros [near offer]. assert (guest : In v (guests k L shape m t g)).
      { apply in_guests. split; [easy|]. pose proof (not_ahead v near) as behind.
        assert (round < length (offers past v g)) by (apply nth_error_Some; congruence).
        destruct (waits_in g (slot_of m v)); [easy|cbn in behind; lia]. }
      exists v. rewrite (last v guest) in offer. split; [congruence|easy].
  - intros v inside near%same_group.
    destruct (proj1 is_complete_iff complete v inside near) as [also|gone]; [|now right].
    left. rewrite same_round by now apply in_guests. lia.
Qed.

Lemma mirrors_release : mirrors past (release k L m (guests k L shape m t g)).
Proof.
  pose proof (slot_of_release k L m (guests k L shape m t g)) as changed. split; try apply valid.
  - intros u. rewrite state_in_release. apply valid.
  - intros u. rewrite <- (same_returns _ _ valid). destruct (changed u) as [[[_ also]%in_guests ->]|[_ ->]]; [|easy].
    unfold waits_in, is_returned in *. now destruct (phase_of (slot_of m u)).
  - intros u. pose proof (explained _ _ valid u) as why. destruct (changed u) as [[guest ->]|[_ ->]]; [|easy].
    pose proof (same_round u guest) as long. apply in_guests in guest as [invited also].
    unfold explains in *. unfold waits_in in also. cbn [phase_of state_in]. destruct (phase_of (slot_of m u)); try easy.
    apply group_eqb_eq in also as ->. destruct why as (meeting & earlier & there & same & offered).
    exists meeting, (length earlier), (map (fun v => (v, brought (slot_of m v))) (guests k L shape m t g)).
    rewrite same. rewrite offered, last_length in *. split; [easy|]. split; [easy|].
    split; [now apply guests_attend|]. unfold by_lane. now rewrite map_map.
  - intros h a b own inside invited.
    destruct (in_step _ _ valid h a b own inside invited) as [counts|gone]; [|now right].
    destruct (changed a) as [[[near also]%in_guests ->]|[_ ->]], (changed b) as [[_ ->]|[absent ->]];
      change (waits_in h (Slot _ (Released _))) with false; cbn [Nat.b2n]; try (left; lia).
    all: destruct (waits_in h (slot_of m a)) eqn:here; [|left; cbn in counts; lia].
    all: assert (h = g) as -> by (unfold waits_in in here, also; destruct (phase_of (slot_of m a)); try easy;
                                  apply group_eqb_eq in here, also; congruence).
    all: assert (also_near : member L g t b = true)
           by (destruct (waits_in_facts waiting) as (_ & mine & _); eauto using member_shared).
    all: destruct (proj1 is_complete_iff complete b inside also_near) as [there|gone]; [|now right].
    + left. rewrite there in counts. cbn in counts. lia.
    + destruct absent. now apply in_guests.
Qed.
End Meeting.

(** ** One step *)

Lemma attendance_lasts (e : event) (t : thread) (g : group) (round : nat) (given : list (thread * Z)) :
  launched L (actor e) -> ~ has_returned past (actor e) ->
  attendance c L past t g round given -> attendance c L (past ++ [e]) t g round given.
Proof.
  intros inside alive [once gave all_there]. split; [easy|..].
  - intros u value. rewrite gave, offers_snoc.
    destruct (same_thread_spec (actor e) u) as [<-|_]; [|now rewrite app_nil_r].
    split; intros [invited offer]; destruct (all_there _ inside invited) as [came|[_ []%alive]];
      now rewrite nth_error_app1 in *.
  - intros u exists_u invited. unfold excused. rewrite offers_snoc, app_length, has_returned_snoc.
    destruct (all_there u exists_u invited) as [came|[lenient gone]]; [left; lia|tauto].
Qed.

Lemma loads_latest (t : thread) (s : slot) (a : access) (next : state) :
  step k c L t (state_in s) (reply_to k L (bytes m) t s) = Some (Accesses a, next) ->
  gets_reply k c L past t (Accesses a).
Proof.
  assert (current : forall allocation first ty mode put x,
            let a := Access allocation first (size_of ty) mode (Some 0%Z) put in covers k t a x ->
            byte_of a (bytes_of ty (load k L (bytes m) t allocation first ty)) x = byte_after k L past x).
  { intros allocation first ty mode put [number owner i] b (same & inside & owned). unfold byte_of, load.
    cbn [b in_allocation byte copy target offset size] in *. subst number owner.
    rewrite bytes_of_byte, little_endian_byte, Zplus_minus, (same_bytes _ _ valid) by lia. apply byte_after_is_byte. }
  unfold step, reply_to, run_terminator, run_instruction, finish.
  destruct (instructions (code (state_in s))) as [|i rest];
    [destruct (status_of (state_in s)), (ending (code (state_in s))); discriminate|].
  destruct status_of; [destruct find as [[]|]; [easy|]| |easy];
    destruct i; cbn [effect]; try destruct (truthy _); try discriminate; intros [= <- _] got y [= <-];
    exact (current _ _ _ Plain None y).
Qed.

Lemma answers_right (t : thread) (s : slot) (given : list (thread * Z)) (meeting : meeting) (source : Z) (round : nat) :
  phase_of s = Released (by_lane L given) -> well_masked c L t meeting source ->
  about_to_leave k c L t (state_in s) meeting source -> attendance c L past t (group_of meeting) round given ->
  answers (kind_of meeting) (by_lane L given) source (reply_to k L (bytes m) t s).
Proof.
  intros released masked leaving [_ gave _].
  replace (reply_to k L (bytes m) t s) with (answer_to (kind_of meeting) (by_lane L given) source).
  2: { destruct (leaving 0%Z) as (next & steps & _). revert steps.
       unfold step, reply_to, run_terminator, run_instruction, finish. rewrite released.
       destruct (instructions (code (state_in s))) as [|i rest];
         [destruct (status_of (state_in s)), (ending (code (state_in s))); discriminate|].
       destruct status_of; [destruct find as [[]|]; [easy|]| |easy];
         destruct i; cbn [effect]; try destruct (truthy _); try easy; now intros [= <- <- _]. }
  unfold well_masked in masked. destruct (kind_of meeting); try reflexivity.
  destruct (group_of meeting) as [|mask]; [easy|]. intros value offered. cbn [answer_to].
  destruct find as [[from other]|] eqn:found; [|apply (find_none _ _ found) in offered; cbn in offered; lia].
  apply find_some in found as [([u ?] & [= <- <-] & [near_u offer_u]%gave)%in_map_iff same%Z.eqb_eq].
  apply in_map_iff in offered as ([v ?] & [= <- <-] & [near_v offer_v]%gave). cbn [fst snd] in *.
  assert (real : forall w z, nth_error (offers past w (Lanes mask)) round = Some z -> launched L w).
  { intros w z' offer. apply (only_members _ _ valid w (Lanes mask)). intros none. rewrite none in offer.
    now destruct round. }
  assert (u = v) by (apply (same_lane L mask); eauto using member_shared). congruence.
Qed.

Lemma mirrors_next (t : thread) (reply : Z) (l : label) (next : state) (e := Event t reply l) :
  launched L t -> step k c L t (state_in (slot_of m t)) reply = Some (l, next) -> gets_reply k c L past t l ->
  (forall g, waits_in g (slot_of m t) = false) -> explains (past ++ [e]) t (Slot next (phase_after l)) ->
  (forall meeting value, l = Arrives meeting value -> member L (group_of meeting) t t = true) ->
  mirrors (past ++ [e]) (Machine (put (thread_key t) (Slot next (phase_after l)) (slots_of m)) (store k t l (bytes m))).
Proof.
  intros inside steps replied free why own. assert (alive : ~ has_returned past t).
  { rewrite <- (same_returns _ _ valid). pose proof (explained _ _ valid t) as stopped.
    unfold explains, is_returned in *.
    destruct (phase_of (slot_of m t)); try easy. unfold step in steps. now rewrite stopped in steps. }
  rewrite (same_states _ _ valid) in steps. split.
  - apply sequential_snoc; [apply valid|]. split; [easy|]. split; [now exists next|easy].
  - intros u. rewrite slot_of_put, state_after_snoc. cbn [actor e].
    destruct (same_thread_spec t u) as [<-|_]; [|apply valid].
    unfold advance. cbn [actor reply_of e]. now rewrite steps.
  - intros x. cbn [bytes]. now rewrite byte_at_store, byte_after_snoc, (same_bytes _ _ valid).
  - intros u. rewrite slot_of_put, has_returned_snoc. cbn [actor label_of e].
    destruct (same_thread_spec t u) as [<-|other]; [destruct l; cbn; intuition discriminate|].
    rewrite (same_returns _ _ valid). tauto.
  - intros u. rewrite slot_of_put. destruct (same_thread t u) eqn:other; [now apply same_thread_iff in other as <-|].
    assert (same : forall g, offers (past ++ [e]) u g = offers past u g)
      by (intros g; rewrite offers_snoc; cbn [actor e]; now rewrite other, app_nil_r).
    pose proof (explained _ _ valid u) as old. unfold explains in old |- *.
    destruct (phase_of (slot_of m u)); rewrite ?same; try exact old.
    destruct old as (meeting & round & all & there & counted & attended & listed). exists meeting, round, all.
    rewrite same. auto using attendance_lasts.
  - intros u g. rewrite offers_snoc. cbn [actor label_of e]. pose proof (only_members _ _ valid u g) as old.
    destruct (same_thread_spec t u) as [<-|_]; [destruct l; cbn [offered]|]; try destruct group_eqb eqn:same;
      rewrite ?app_nil_r; try exact old.
    apply group_eqb_eq in same as <-. eauto.
  - intros g a b own_a exists_b invited. unfold excused. rewrite has_returned_snoc.
    destruct (in_step _ _ valid g a b own_a exists_b invited) as [counts|[lenient gone]]; [left|tauto].
    assert (owed : length (offered g l) = Nat.b2n (waits_in g (Slot next (phase_after l))))
      by (destruct l; cbn; try destruct group_eqb; easy).
    rewrite !slot_of_put, !offers_snoc, !app_length. cbn [actor label_of e].
    destruct (same_thread_spec t a) as [<-|_], (same_thread_spec t b) as [<-|_]; rewrite ?free in counts;
      cbn [length Nat.b2n] in *; lia.
Qed.

Lemma take_step_sound (t : thread) (e : event) (after : machine) :
  launched L t -> (forall g, waits_in g (slot_of m t) = false) -> take_step k c L m t = Some (e, after) ->
  actor e = t /\ mirrors (past ++ [e]) after.
Proof.
  intros inside free. unfold take_step. destruct step as [[l next]|] eqn:steps; [|easy]. intros [= <- <-].
  split; [easy|]. pose proof (explained _ _ valid t) as why. unfold explains in why.
  destruct (phase_of (slot_of m t)) as [|g value|answered|] eqn:phase.
  - pose proof (step_not_waiting _ _ _ _ _ _ _ _ why steps) as shown. apply mirrors_next; try assumption.
    + destruct l; try easy. exact (loads_latest _ _ _ _ steps).
    + destruct l as [| | |meeting value| | |]; try easy. destruct shown as (_ & _ & there).
      exists meeting, (offers past t (group_of meeting)). rewrite offers_snoc. cbn [actor label_of offered].
      destruct (same_thread_spec t t); [|easy]. now rewrite (proj2 (group_eqb_eq _ _) eq_refl).
    + intros meeting value ->. destruct shown as (_ & _ & source & masked & _). apply member_iff.
      split; [apply same_block_refl|]. unfold well_masked in masked. destruct (group_of meeting); tauto.
  - specialize (free g). unfold waits_in in free. now rewrite phase, (proj2 (group_eqb_eq g g)) in free.
  - destruct why as (meeting & round & given & (source & masked & leaving) & counted & attended & ->).
    destruct (leaving (reply_to k L (bytes m) t (slot_of m t))) as (same & again & running).
    rewrite steps in again. injection again as -> <-. apply mirrors_next; try easy; [|cbn; congruence].
    exists round, given. eauto using answers_right.
  - unfold step in steps. now rewrite why in steps.
Qed.
End Mirrored.

Theorem move_sound (past : list event) (m after : machine) (t : thread) (e : event) :
  mirrors past m -> launched L t -> move k c L shape m t = Some (e, after) ->
  actor e = t /\ mirrors (past ++ [e]) after.
Proof.
  intros valid inside. unfold move. destruct (phase_of (slot_of m t)) as [|g value| |] eqn:phase;
    try (apply take_step_sound; try assumption; unfold waits_in; now rewrite phase).
  assert (waiting : waits_in g (slot_of m t) = true) by (unfold waits_in; rewrite phase; now apply group_eqb_eq).
  destruct is_complete eqn:complete; [|easy]. apply take_step_sound; [now apply mirrors_release|easy|].
  destruct (slot_of_release k L m (guests k L shape m t g) t) as [[_ ->]|[[] _]]; [easy|].
  apply (in_guests _ _ valid); [easy|]. split; [apply (waits_in_facts _ _ valid waiting)|easy].
Qed.

Lemma take_step_none (m : machine) (t : thread) :
  take_step k c L m t = None <-> status_of (state_in (slot_of m t)) = Stopped.
Proof.
  unfold take_step, step. destruct status_of; [..|easy]; destruct instructions;
    [destruct run_terminator|destruct run_instruction|destruct run_terminator|destruct finish]; easy.
Qed.

Theorem move_complete (past : list event) (m : machine) (t : thread) :
  mirrors past m -> unblocked k c L past t -> move k c L shape m t <> None.
Proof.
  intros valid (reply & l & next & steps & ready). rewrite <- (same_states _ _ valid) in steps.
  assert (alive : status_of (state_in (slot_of m t)) <> Stopped)
    by (intros stopped; unfold step in steps; now rewrite stopped in steps).
  unfold move. destruct (phase_of (slot_of m t)) as [|g value| |] eqn:phase; try now rewrite take_step_none.
  assert (waiting : waits_in g (slot_of m t) = true) by (unfold waits_in; rewrite phase; now apply group_eqb_eq).
  rewrite (proj2 (is_complete_iff _ _ valid t g waiting)); [now rewrite take_step_none, state_in_release|].
  pose proof (explained _ _ valid t) as why. unfold explains in why. rewrite phase in why.
  destruct why as (meeting & _ & (source & _ & leaving) & <- & _). destruct (leaving reply) as (same & again & _).
  rewrite steps in again. injection again as -> _. intros u inside invited.
  destruct (ready _ _ _ u eq_refl inside invited) as [came|gone]; [left|now right].
  pose proof (not_ahead _ _ valid t _ waiting u invited) as behind.
  destruct (waits_in _ (slot_of m u)); [easy|cbn in behind; lia].
Qed.

(** ** Schedules *)

Lemma follow_sound (schedule : list thread) : Forall (launched L) schedule -> forall past m, mirrors past m ->
  mirrors (past ++ events_of k c L shape m schedule) (follow k c L shape m schedule) /\
  incl (map actor (events_of k c L shape m schedule)) schedule /\
  forall t, In t schedule -> unblocked k c L past t -> In t (map actor (events_of k c L shape m schedule)).
Proof.
  induction 1 as [|u rest inside _ IH]; intros past m valid; cbn [follow events_of]; [now rewrite app_nil_r|].
  destruct move as [[e next]|] eqn:moved.
  - destruct (move_sound _ _ _ _ _ valid inside moved) as [<- later]. destruct (IH _ _ later) as (last & only & each).
    rewrite <- app_assoc in last. split; [exact last|]. split; [cbn [map]; auto using incl_cons, in_eq, incl_tl|].
    intros t [own|listed] [[now_moved|[]]|free]%(stays_unblocked _ _ _ _ [e]); cbn [map In]; auto.
  - destruct (IH _ _ valid) as (last & only & each). split; [exact last|]. split; [now apply incl_tl|].
    intros t [->|listed] free; [now destruct (move_complete _ _ _ valid free)|auto].
Qed.
End MachineProof.

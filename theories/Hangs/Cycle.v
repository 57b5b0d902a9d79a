(** * A lap that comes back to its start
    Not trusted. The machine need not come back in every respect: a count of attempts or a running
    sum may differ, as long as nothing else that the lap computes depends on it. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Import Substitution Tables Interleaving Cells Threads Machine MachineProof.
Import ListNotations.

(** What may differ from lap to lap: some locals, some allocations, and maybe the values that meetings pass on. *)
Record drift : Set := Drift { drifting_locals : list positive; drifting_allocations : list Z; drifting_answers : bool }.

Definition control_eq_dec (a b : block * status * phase) : {a = b} + {a <> b}.
Proof.
  assert (term_eq_dec : forall s t : term, {s = t} + {s <> t}).
  { decide equality; auto using Z.eq_dec, Pos.eq_dec.
    decide equality; auto using Z.eq_dec, list_eq_dec, type_eq_dec, format_eq_dec, float_op_eq_dec. }
  repeat (apply term_eq_dec || apply Z.eq_dec || apply Pos.eq_dec || apply type_eq_dec || decide equality).
Defined.

Definition tables_agree {A : Type} (default : A) (same : positive -> A -> A -> bool) (a b : table A) : bool :=
  every (fun entry => same (fst entry) (snd entry) (get default (fst entry) b)) (PositiveMap.elements a) &&&
  every (fun entry => PositiveMap.mem (fst entry) a ||| same (fst entry) default (snd entry)) (PositiveMap.elements b).

Lemma tables_agree_sound {A : Type} {default : A} {same : positive -> A -> A -> bool} {a b : table A} (key : positive) :
  tables_agree default same a b = true ->
  same key (get default key a) (get default key b) = true \/ get default key a = get default key b.
Proof.
  unfold tables_agree. rewrite both_true, !every_iff. intros [first second]. unfold get at 1 3.
  destruct (PositiveMap.find key a) eqn:in_a; [left; exact (first _ (PositiveMap.elements_correct _ _ in_a))|].
  unfold get. destruct (PositiveMap.find key b) eqn:in_b; [left|now right].
  specialize (second _ (PositiveMap.elements_correct _ _ in_b)). cbn [fst snd] in second.
  now rewrite PositiveMap.mem_find, in_a in second.
Qed.

Lemma read_cases (t : thread) (stored : table Z) (x : positive) :
  read t stored x = if (x <? 7)%positive then read t blank x else get 0%Z x stored.
Proof. now destruct x as [[[]|[]|]|[[]|[]|]|]. Qed.

Section Cycle.
Variables (k : kernel) (c : contract) (L : launch) (shape : list (Z * Z * Z)) (d : drift).

Definition steady (x : positive) : bool := negb (existsb (Pos.eqb x) (drifting_locals d)).
Definition steady_key (key : positive) : bool := negb (existsb (Pos.eqb key) (map number_key (drifting_allocations d))).
Definition steady_allocation (a : Z) : bool := steady_key (number_key a).
Local Notation settled := (all_vars steady).

(** Nothing that drifts goes into an address, a branch, a requirement or something steady. *)
Definition is_tame (value : term -> Z) (i : instruction) : bool :=
  let placed a := settled (at_allocation a) && settled (at_offset a) in
  let kept a := steady_allocation (value (at_allocation a)) in
  match i with
  | Assign x v => implb (steady x) (settled v)
  | Choose _ | Require _ _ | Fence _ _ => true
  | Pick x first _ index => settled index && implb (steady x) (steady (element first (value index)))
  | Put first _ index v => settled index && implb (steady (element first (value index))) (settled v)
  | Load x a _ => placed a && implb (steady x) (kept a)
  | Store _ a _ v => placed a && implb (kept a) (settled v)
  | Update x a _ _ _ condition v => placed a && if kept a then settled condition && settled v else negb (steady x)
  | Meet x _ kind mask v source =>
      match mask with Some lanes => settled lanes | None => true end &&
      if drifting_answers d then negb (steady x)
      else settled v && match kind with Shuffle | Match => settled source | _ => true end
  end.

Definition steps_tamely (t : thread) (s : state) : bool :=
  match instructions (code s), ending (code s) with
  | i :: _, _ => every (fun r => settled (snd r)) (requirements k c i) &&& is_tame (value_in L t (values s)) i
  | [], Branch condition _ _ => settled condition
  | [], _ => true
  end.

Fixpoint follow_tamely (m : machine) (schedule : list thread) : option machine :=
  match schedule with
  | [] => Some m
  | t :: rest =>
      match move k c L shape m t with
      | Some (_, next) => if steps_tamely t (state_in (slot_of k m t)) then follow_tamely next rest else None
      | None => follow_tamely m rest
      end
  end.

(** The part of a phase that has to come back. *)
Definition outline_of (p : phase) : phase :=
  match drifting_answers d, p with true, Arrived g _ => Arrived g 0 | true, Released _ => Released [] | _, _ => p end.

Definition same_control (s r : slot) : bool :=
  let control e := (code (state_in e), status_of (state_in e), outline_of (phase_of e)) in
  if control_eq_dec (control s) (control r) then true else false.

Definition same_slot (s r : slot) : bool :=
  same_control s r &&&
  tables_agree 0%Z (fun x a b => (a =? b)%Z ||| negb (steady x)) (values (state_in s)) (values (state_in r)).

Definition same_byte (a b : option Z) : bool := match a, b with Some x, Some y => (x =? y)%Z | _, _ => false end.

Definition comes_back (m : machine) (lap : list thread) : bool :=
  match follow_tamely m lap with
  | Some last =>
      tables_agree (Slot (start k) Active) (fun _ => same_slot) (slots_of m) (slots_of last) &&&
      tables_agree blank (fun key a b => negb (steady_key key) ||| tables_agree None (fun _ => same_byte) a b)
                   (bytes m) (bytes last)
  | None => false
  end.

(** ** Soundness *)

Definition alike_values (v w : table Z) : Prop := forall x, steady x = true -> get 0%Z x v = get 0%Z x w.

Definition alike_bytes (a b : table (table (option Z))) : Prop :=
  forall x, steady_allocation (in_allocation x) = true -> byte_at L a x = byte_at L b x.

Definition alike_slots (s r : slot) : Prop :=
  code (state_in s) = code (state_in r) /\ status_of (state_in s) = status_of (state_in r) /\
  outline_of (phase_of s) = outline_of (phase_of r) /\ alike_values (values (state_in s)) (values (state_in r)).

Definition alike (m n : machine) : Prop :=
  (forall t, alike_slots (slot_of k m t) (slot_of k n t)) /\ alike_bytes (bytes m) (bytes n).

Lemma alike_trans (m n o : machine) : alike m n -> alike n o -> alike m o.
Proof.
  intros [first here] [second there]. split; [|intros x kept; rewrite here; auto]. intros t.
  destruct (first t) as (? & ? & ? & same), (second t) as (? & ? & ? & also). repeat split; try congruence.
  intros x kept. rewrite same; auto.
Qed.

Lemma alike_value (t : thread) {v w : table Z} (e : term) :
  alike_values v w -> settled e = true -> value_in L t v e = value_in L t w e.
Proof.
  intros same closed. apply (eval_agree _ _ _ _ _ closed). intros x kept.
  now rewrite (read_cases t v), (read_cases t w), same.
Qed.

Lemma alike_write (x : positive) (a b : Z) (v w : table Z) :
  alike_values v w -> (steady x = true -> a = b) -> alike_values (write k x a v) (write k x b w).
Proof.
  intros same equal y kept. unfold write. fold (@put Z). destruct (Pos.eq_dec y x) as [->|other].
  - now rewrite !get_put_same, equal.
  - rewrite !get_put_other; auto.
Qed.

Lemma alike_load (t : thread) {a b : table (table (option Z))} (allocation offset : Z) (ty : type) :
  alike_bytes a b -> steady_allocation allocation = true ->
  load k L a t allocation offset ty = load k L b t allocation offset ty.
Proof.
  intros same kept. unfold load. revert offset. induction (Z.to_nat _) as [|n IH]; intros offset; [easy|].
  cbn [little_endian]. now rewrite IH, same.
Qed.

Lemma alike_store (t : thread) (a b : table (table (option Z))) (allocation offset size : Z) (m n : mode)
    (got other put also : option Z) :
  alike_bytes a b -> (steady_allocation allocation = true -> put = also) ->
  alike_bytes (store k t (Accesses (Access allocation offset size m got put)) a)
              (store k t (Accesses (Access allocation offset size n other also)) b).
Proof.
  intros same equal x kept. rewrite !byte_at_store, (same x kept). unfold footprint, byte_of.
  cbn [target Event.offset Event.size].
  destruct in_dec as [(position & <- & _)%in_map_iff|_]; [now rewrite equal|now destruct put, also].
Qed.

Lemma alike_effect (t : thread) (i : instruction) (rest : list instruction) (s r : slot)
    (a b : table (table (option Z))) :
  alike_slots s r -> alike_bytes a b -> instructions (code (state_in s)) = i :: rest ->
  is_tame (value_in L t (values (state_in s))) i = true ->
  let first := effect k L t i (values (state_in s)) (reply_to k L a t s) in
  let second := effect k L t i (values (state_in r)) (reply_to k L b t r) in
  phase_after (fst first) = phase_after (fst second) /\ alike_values (snd first) (snd second) /\
  alike_bytes (store k t (fst first) a) (store k t (fst second) b).
Proof.
  intros (same_code & _ & same_phase & same) stored next. unfold reply_to. rewrite <- same_code, next.
  set (v := values (state_in s)) in *. set (w := values (state_in r)) in *.
  pose proof (fun e closed => eq_sym (alike_value t e same closed)) as equal.
  destruct i as [x e|x|x first count index|first count index e|p e|x place m|ty place m e|
                 x place o f sc condition e|o sc|x name kind mask e source]; cbn [is_tame effect fst snd phase_after];
    rewrite ?andb_true_iff, ?implb_true_iff; try easy.
  - intros tame. repeat split; [|easy]. apply alike_write; [easy|]. symmetry. auto.
  - intros _. repeat split; [|easy]. now apply alike_write.
  - intros [->%equal tame]. repeat split; [|easy]. apply alike_write; [easy|].
    intros kept%tame. now apply (alike_value t (Var _)).
  - intros [->%equal tame]. repeat split; [|easy]. apply alike_write; [easy|]. symmetry. auto.
  - intros [[->%equal ->%equal] tame]. repeat split; [|easy]. apply alike_write; auto using alike_load.
  - intros [[->%equal ->%equal] tame]. repeat split; [easy|]. apply alike_store; [easy|].
    intros kept%tame. now rewrite (equal e).
  - intros [[->%equal ->%equal] tame]. destruct steady_allocation eqn:kept.
    + apply andb_prop in tame as [first second]. rewrite (alike_load t _ _ _ stored kept).
      set (got := load _ _ _ _ _ _ _). pose proof (alike_write x got got v w same (fun _ => eq_refl)) as after.
      rewrite (alike_value t _ after first), (alike_value t _ after second).
      repeat split; [easy|]. destruct truthy; now apply alike_store.
    + apply negb_true_iff in tame. split; [now do 2 destruct truthy|].
      split; [apply alike_write; [easy|congruence]|]. do 2 destruct truthy; apply alike_store; (easy || congruence).
  - intros [_ tame]. repeat split; [|easy]. apply alike_write; [easy|]. unfold outline_of in same_phase.
    destruct (drifting_answers d); [apply negb_true_iff in tame; congruence|].
    rewrite same_phase. destruct kind; try easy; now apply andb_prop in tame as [_ ->%equal].
Qed.

Lemma alike_step (t : thread) (s r : slot) (a b : table (table (option Z))) (l : label) (next : state) :
  alike_slots s r -> alike_bytes a b -> steps_tamely t (state_in s) = true ->
  step k c L t (state_in s) (reply_to k L a t s) = Some (l, next) ->
  exists l' next', step k c L t (state_in r) (reply_to k L b t r) = Some (l', next') /\
    alike_slots (Slot next (phase_after l)) (Slot next' (phase_after l')) /\
    alike_bytes (store k t l a) (store k t l' b).
Proof.
  intros similar stored. pose proof similar as (same_code & same_status & _ & same).
  unfold steps_tamely, step, run_terminator, run_instruction, stop. rewrite <- same_code, <- same_status.
  destruct (instructions (code (state_in s))) as [|i rest] eqn:listed.
  { destruct ending; intros tame; try rewrite (alike_value t _ same tame);
      destruct (status_of (state_in s)); intros [= <- <-]; now do 2 eexists. }
  intros [required tame]%both_true. pose proof (alike_effect t i rest s r a b similar stored listed tame) as effects.
  assert (finishes : Some (finish k L t i rest (state_in s) (reply_to k L a t s)) = Some (l, next) ->
            exists l' next', Some (finish k L t i rest (state_in r) (reply_to k L b t r)) = Some (l', next') /\
              alike_slots (Slot next (phase_after l)) (Slot next' (phase_after l')) /\
              alike_bytes (store k t l a) (store k t l' b)).
  { unfold finish. rewrite <- same_code. do 2 destruct effect. destruct effects as (phases & after & written).
    intros [= <- <-]. do 2 eexists. repeat split; [cbn in *; congruence|easy..]. }
  clear effects. destruct (status_of (state_in s)); [|exact finishes|easy].
  replace (find _ _) with (find (fun q => negb (truthy (value_in L t (values (state_in r)) (snd q))))
      (requirements k c i)) at 1.
  2: { induction requirements as [|q others IH]; [easy|]. apply both_true in required as [first later].
       cbn [find]. now rewrite (alike_value t _ same first), IH. }
  destruct find as [[p condition]|]; [intros [= <- <-]; now do 2 eexists|].
  destruct i as [| | | | | | | | |x name kind mask e source]; try exact finishes. clear finishes. intros [= <- <-].
  do 2 eexists. repeat split; try easy. apply andb_prop in tame as [masked given]. unfold outline_of.
  cbn [phase_of phase_after meeting_in group_of]. destruct mask; try rewrite (alike_value t _ same masked);
    (destruct (drifting_answers d); [easy|]); apply andb_prop in given as [given _];
    now rewrite (alike_value t _ same given).
Qed.

Lemma alike_phases {m n : machine} (t : thread) : alike m n ->
  is_returned (slot_of k m t) = is_returned (slot_of k n t) /\
  (forall g, waits_in g (slot_of k m t) = waits_in g (slot_of k n t)) /\
  (drifting_answers d = false -> brought (slot_of k m t) = brought (slot_of k n t)).
Proof.
  intros [same _]. destruct (same t) as (_ & _ & phases & _). revert phases.
  unfold outline_of, is_returned, waits_in, brought.
  destruct (drifting_answers d); [|now intros ->]. do 2 destruct phase_of; try easy. now intros [= ->].
Qed.

Lemma alike_meeting {m n : machine} (t : thread) (g : group) : alike m n ->
  is_complete k c L shape m t g = is_complete k c L shape n t g /\
  alike (release k L m (guests k L shape m t g)) (release k L n (guests k L shape n t g)).
Proof.
  intros similar. pose proof (fun u => alike_phases u similar) as phases. split.
  - unfold is_complete. induction block_of as [|u rest IH]; [easy|]. cbn [every].
    destruct (phases u) as (-> & -> & _). now rewrite IH.
  - replace (guests k L shape n t g) with (guests k L shape m t g)
      by (apply filter_ext; intros u; now destruct (phases u) as (_ & -> & _)).
    generalize (guests k L shape m t g). intros all. split; [|apply similar]. intros u.
    destruct (slot_of_release k L m all u) as [[? ->]|[? ->]], (slot_of_release k L n all u) as [[? ->]|[? ->]];
      try easy; [|apply similar].
    repeat split; try apply similar. unfold outline_of. cbn [phase_of]. destruct (drifting_answers d) eqn:kept; [easy|].
    f_equal. apply map_ext. intros v. f_equal. now apply phases.
Qed.

Lemma alike_take_step {m n : machine} (t : thread) : alike m n ->
  match take_step k c L m t with
  | Some (_, next) => steps_tamely t (state_in (slot_of k m t)) = true ->
                      exists e other, take_step k c L n t = Some (e, other) /\ alike next other
  | None => take_step k c L n t = None
  end.
Proof.
  intros [similar stored]. destruct (take_step k c L m t) as [[e next]|] eqn:stepped.
  2: { rewrite take_step_none in *. now destruct (similar t) as (_ & <- & _). }
  intros tame. unfold take_step in *. destruct step as [[l after]|] eqn:steps in stepped; [|easy].
  destruct (alike_step _ _ _ _ _ _ _ (similar t) stored tame steps) as (l' & after' & -> & later & written).
  injection stepped as <- <-. do 2 eexists. split; [easy|]. split; [|exact written].
  intros u. rewrite !slot_of_put. now destruct same_thread.
Qed.

Lemma alike_follow (schedule : list thread) :
  forall m n last, alike m n -> follow_tamely m schedule = Some last -> alike last (follow k c L shape n schedule).
Proof.
  induction schedule as [|t rest IH]; intros m n last similar; cbn [follow_tamely follow]; [now intros [= <-]|].
  assert (moves : match move k c L shape m t with
                  | Some (_, next) => steps_tamely t (state_in (slot_of k m t)) = true ->
                                      exists e other, move k c L shape n t = Some (e, other) /\ alike next other
                  | None => move k c L shape n t = None
                  end).
  { destruct (proj1 similar t) as (_ & _ & phases & _). unfold move, outline_of in *.
    destruct (phase_of (slot_of k m t)) as [|g ?| |], (phase_of (slot_of k n t)) as [|h ?| |];
      try exact (alike_take_step t similar); try now destruct (drifting_answers d).
    replace h with g by (destruct (drifting_answers d); congruence).
    destruct (alike_meeting t g similar) as [<- released].
    destruct is_complete; [|easy]. rewrite <- (state_in_release k L m (guests k L shape m t g)).
    exact (alike_take_step t released). }
  destruct (move k c L shape m t) as [[e next]|]; [|rewrite moves; eauto]. destruct steps_tamely; [|easy].
  destruct (moves eq_refl) as (e' & other & -> & later). eauto.
Qed.

Theorem comes_back_sound (m : machine) (lap : list thread) (n : nat) (t : thread) : comes_back m lap = true ->
  is_returned (slot_of k (Nat.iter n (fun last => follow k c L shape last lap) m) t) = is_returned (slot_of k m t).
Proof.
  unfold comes_back. destruct follow_tamely as [last|] eqn:ran; [|easy]. intros [threads memory]%both_true.
  assert (back : alike m last).
  { split.
    - intros u. unfold slot_of. destruct (tables_agree_sound (thread_key u) threads) as [same| ->]; [|easy].
      apply both_true in same as [control locals]. unfold same_control in control.
      destruct control_eq_dec as [[= same_code same_status same_phase]|]; [|easy].
      repeat split; try assumption. intros x kept. destruct (tables_agree_sound x locals) as [same|same]; [|easy].
      rewrite kept in same. now apply either_true in same as [same%Z.eqb_eq|[=]].
    - intros x kept. unfold byte_at, stored_in.
      destruct (tables_agree_sound (number_key (in_allocation x)) memory) as [same| ->]; [|easy].
      unfold steady_allocation in kept. rewrite kept in same.
      destruct (tables_agree_sound (location_key x) same) as [equal| ->]; [|easy].
      do 2 destruct (get None _ _); try easy. now apply Z.eqb_eq. }
  symmetry. apply alike_phases. induction n as [|n IH]; [easy|].
  exact (alike_trans _ _ _ back (alike_follow _ _ _ _ IH ran)).
Qed.
End Cycle.

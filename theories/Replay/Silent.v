(** * Steps that only change a thread's locals
    Not trusted. They are most of a long replay, so they bypass the world, and use a faster evaluator. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Import Properties Tables Clocks Signals Cells Traces World.
Import ListNotations.
Local Open Scope Z_scope.

(** Shrinking leaves most floats zero. *)
Definition quick_float (op : float_op) (f : format) (a b c : Z) : Z :=
  match a, b, c, op with 0, 0, 0, (FAdd | FSub | FMul | FFma) => 0 | _, _, _, _ => float_compute op f a b c end.

Fixpoint quick_eval (L : launch) (t : thread) (stored : PositiveMap.t Z) (e : term) : Z :=
  match e with
  | Const n => n
  | Var x => read t stored x
  | Input i => input L i
  | Apply op a b c =>
      let first := quick_eval L t stored a in
      match op with
      | OpAdd => first + quick_eval L t stored b
      | OpMul => first * quick_eval L t stored b
      | OpIf => if truthy first then quick_eval L t stored b else quick_eval L t stored c
      | OpFloat op f => quick_float op f first (quick_eval L t stored b) (quick_eval L t stored c)
      | _ => compute (contents L) op first (quick_eval L t stored b) (quick_eval L t stored c)
      end
  end.

Lemma quick_float_right (op : float_op) (f : format) (a b c : Z) : quick_float op f a b c = float_compute op f a b c.
Proof. destruct a; [|easy..]. destruct b; [|easy..]. destruct c; [|easy..]. now destruct op, f. Qed.

Lemma quick_eval_right (L : launch) (t : thread) (stored : PositiveMap.t Z) (e : term) :
  quick_eval L t stored e = value_in L t stored e.
Proof.
  unfold value_in. induction e as [| | |op a IHa b IHb c IHc]; [easy..|]. cbn [quick_eval eval].
  rewrite IHa, IHb, IHc. destruct op; try reflexivity. apply quick_float_right.
Qed.

(** [type_of] walks a list, which is long in a kernel with register tiles. *)
Fixpoint types_from (first : positive) (all : list type) : table type :=
  match all with [] => blank | ty :: rest => put first ty (types_from (Pos.succ first) rest) end.

Definition type_table (k : kernel) : table type := types_from 7 (locals k).

Definition lists_types (k : kernel) (types : table type) : Prop :=
  forall x ty, PositiveMap.find x types = Some ty -> ty = type_of k x.

Lemma types_from_right (all : list type) (first x : positive) (ty : type) :
  PositiveMap.find x (types_from first all) = Some ty ->
  (first <= x)%positive /\ ty = nth (Z.to_nat (Zpos x - Zpos first)) all Integer.
Proof.
  revert first. induction all as [|own rest IH]; intros first; cbn [types_from]; [now destruct x|]. unfold put.
  destruct (Pos.eq_dec x first) as [->|differs].
  - rewrite PositiveMap.gss, Z.sub_diag. intros [= ->]. split; [lia|easy].
  - rewrite PositiveMap.gso by easy. intros [later ->]%IH. split; [lia|].
    now replace (Z.to_nat (Zpos x - Zpos first)) with (S (Z.to_nat (Zpos x - Zpos (Pos.succ first)))) by lia.
Qed.

Lemma type_table_right (k : kernel) : lists_types k (type_table k).
Proof. intros x ty [later ->]%types_from_right. unfold type_of. now destruct (Pos.ltb_spec x 7); [lia|]. Qed.

Section Silent.
Variables (k : kernel) (c : contract) (L : launch) (types : table type).

Definition set_local (x : positive) (n : Z) (rest : block) (stored : PositiveMap.t Z) : option state :=
  match PositiveMap.find x types with
  | Some ty => Some (State rest (PositiveMap.add x (wrap ty n) stored) Running)
  | None => None
  end.

(** The next state, if the step is silent and needs no reply. *)
Definition silent_step (t : thread) (s : state) : option state :=
  match s with
  | State (Block (i :: later) last) stored Running =>
      match i with
      | Assign x v => set_local x (quick_eval L t stored v) (Block later last) stored
      | Pick x first count index =>
          let n := quick_eval L t stored index in
          if (0 <=? n) &&& (n <? count) then set_local x (read t stored (element first n)) (Block later last) stored
          else None
      | Put first count index v =>
          let n := quick_eval L t stored index in
          if (0 <=? n) &&& (n <? count)
          then set_local (element first n) (quick_eval L t stored v) (Block later last) stored else None
      | Require _ condition =>
          if truthy (quick_eval L t stored condition) then Some (State (Block later last) stored Running) else None
      | _ => None
      end
  | State (Block [] (Goto target)) stored Running => Some (State (block_at k target) stored Running)
  | State (Block [] (Branch condition yes no)) stored Running =>
      Some (State (block_at k (if truthy (quick_eval L t stored condition) then yes else no)) stored Running)
  | _ => None
  end.

Lemma silent_step_right (t : thread) (s next : state) :
  lists_types k types -> silent_step t s = Some next -> step k c L t s 0 = Some (Silent, next).
Proof.
  intros typed.
  assert (sets : forall x n rest stored, set_local x n rest stored = Some next ->
                   Some (Silent, State rest (write k x n stored) Running) = Some (Silent, next)).
  { unfold set_local, write. intros x n rest stored. destruct PositiveMap.find eqn:found; [|easy].
    apply typed in found as ->. congruence. }
  assert (inside : forall stored index count (n := value_in L t stored index), (0 <=? n) &&& (n <? count) = true ->
                     truthy (value_in L t stored (Within zero index (Const count))) = true).
  { intros stored index count n [low high]%both_true. subst n. unfold value_in in *. cbn. now rewrite low, high. }
  destruct s as [[[|i later] last] stored [| |]]; try (destruct last; discriminate).
  - destruct last; try easy; cbn; rewrite ?quick_eval_right; now intros [= <-].
  - destruct i; try easy; unfold step, run_instruction;
      cbn [silent_step status_of instructions code values requirements find snd]; rewrite !quick_eval_right.
    + apply sets.
    + destruct (_ &&& _) eqn:bounded; [|easy]. rewrite (inside _ _ _ bounded). apply sets.
    + destruct (_ &&& _) eqn:bounded; [|easy]. rewrite (inside _ _ _ bounded). apply sets.
    + destruct truthy; [|easy]. now intros [= <-].
Qed.

(** The world once the thread with this key has run silently to the state [s], at the time [time]. *)
Definition resume (w : world) (key : positive) (s : state) (time : N) : world :=
  World time (put key s (states w)) (views w) (signals_of w) (memory_of w) (traces_of w) (instances_of w).

Lemma get_put_back {A : Type} (default : A) (key other : positive) (m : table A) :
  get default other (put key (get default key m) m) = get default other m.
Proof. destruct (Pos.eq_dec other key) as [->|]; auto using get_put_same, get_put_other. Qed.

Lemma resume_at_once (all : list event) (n : nat) (w : world) (key : positive) :
  is_world k c L all n w -> is_world k c L all n (resume w key (state_of k w key) (now w)).
Proof.
  intros [timed placed]. split; try assumption. intros t. unfold state_of. cbn [states resume]. rewrite get_put_back.
  apply placed.
Qed.

Lemma resume_later (w : world) (t : thread) (s next : state) (time : N) :
  launched L t -> step k c L t s 0 = Some (Silent, next) ->
  exists e, extends k c L (resume w (thread_key t) s time) e [] (resume w (thread_key t) next (N.succ time)).
Proof.
  intros inside stepped. set (key := thread_key t). set (before := resume w key s time).
  edestruct (perform_sound k c L before) as [e extended]; [exact inside| |].
  { unfold perform. fold key. replace (state_of k before key) with s by (symmetry; apply get_put_same).
    rewrite stepped. reflexivity. }
  exists e. intros all n valid found. destruct (extended all n valid found) as [[timed placed viewed signalled] rest].
  split; [|exact rest]. split; try assumption; intros u.
  - rewrite <- placed. unfold state_of, before, key. cbn [states resume]. rewrite !get_put_thread.
    now destruct same_thread.
  - specialize (viewed u). cbn in viewed. now rewrite get_put_back in viewed.
  - specialize (signalled u). cbn in signalled. unfold keep_signals in signalled. cbn in signalled.
    assert (whole : forall own, Signals (fenced own) (pending own) = own) by now intros [].
    now rewrite whole, get_put_back in signalled.
Qed.
End Silent.

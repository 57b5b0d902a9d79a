(** * What an observer's terms say
    Not trusted. A thread's ghosts follow from its labels. Here is what an observer assumes and asserts
    of them, as propositions. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Knowledge Reads.
From Cuq Require Export Observer.
Import ListNotations.
Local Open Scope Z_scope.

Definition notes : Set := ghost -> Z.

Definition position_of (t : thread) : valuation := read t (FMapPositive.PositiveMap.empty Z).

Definition promise_values (t : thread) (round index value : Z) : valuation :=
  fun x => match x with 1 => round | 2 => index | 3 => value | 4 | 5 | 6 => position_of t x | _ => 0%Z end%positive.

Definition in_charge (M : launch) (t : thread) (count : nat) (position : list Z) : Prop :=
  let along x := nth (pred (Pos.to_nat x)) position 0 in
  Forall (fun x => position_of t x = along x) (axes count) \/ ~ Forall (fun x => 0 <= along x < input M x) (axes count).

Lemma wrap_bytes (ty other : type) (n : Z) : 0 < size_of ty -> size_of other = size_of ty -> wrap ty (bytes_of other n) = wrap ty n.
Proof.
  intros sized same. apply (wrap_of_bits _ _ _ sized). intros b in_range. unfold bytes_of.
  now rewrite Z.land_spec, Z.ones_spec_low, andb_true_r by lia.
Qed.

Section Notes.
Variables (k : kernel) (s : setting) (d : duty) (M : launch) (me : thread).

Definition fixed (t : term) : Z := eval M (fun _ => 0) t.
Definition watched_start : Z := fixed (watched_position d).
Definition at_launch (allocation : Z) (ty : type) (position : Z) : Z := compute (contents M) (OpInitial allocation ty) position 0 0.

Definition is_exact (allocation position bytes : Z) : bool :=
  (bytes =? size_of (watched_type d)) && ((allocation =? watched_buffer d) && (position =? watched_start)).

Definition overlaps (a : access) (allocation position bytes : Z) : Prop :=
  target a = allocation /\ offset a < position + bytes /\ position < offset a + size a.

(** [raw] is the stored value before it became bytes. *)
Definition after_store (a : access) (raw : Z) (g : notes) : notes := fun wanted =>
  let exact := is_exact (target a) (offset a) (size a) in
  match wanted with
  | When => if exact then g Round + 1 else g When
  | Current => if exact then wrap (watched_type d) raw else g Current
  | Dirty => if (g Dirty =? 0) || (g Dirty =? target a) then target a else -1
  | LastOffset => offset a | LastSize => size a | LastValue => raw
  | _ => g wanted
  end.

Definition same_bytes (bytes raw v : Z) : Prop := forall ty, 0 < size_of ty -> size_of ty = bytes -> wrap ty raw = wrap ty v.

Definition follows (l : label) (g after : notes) : Prop :=
  exists raw, match l with Accesses (Access _ _ bytes _ _ (Some v)) => same_bytes bytes raw v | _ => True end /\
  forall wanted, wanted <> Offset ->
    after wanted = match l, wanted with
                   | Accesses (Access _ _ _ _ _ (Some _) as a), _ => after_store a raw g wanted
                   | Leaves (Meeting _ _ WholeBlock) _ _, Round => g Round + 1
                   | Leaves (Meeting _ _ WholeBlock) _ _, Dirty => 0
                   | _, _ => g wanted
                   end.

Definition own (g : notes) : Z := if g When =? 0 then at_launch (watched_buffer d) (watched_type d) watched_start else g Current.

Definition obliged (g : notes) (l : label) : Prop :=
  match l, d with
  | Accesses a, _ =>
      stored a <> None ->
      ~ In (target a) (read_only s) /\
      (overlaps a (watched_buffer d) watched_start (size_of (watched_type d)) -> is_exact (target a) (offset a) (size a) = true)
  | Arrives (Meeting _ _ WholeBlock) _, AtBarriers p index =>
      let here value := eval M (promise_values me (g Round + 1) (fixed index) value) in
      let mine := in_charge M me 3 (map (here 0) (writer p)) in
      (mine -> here 0 (since p) < g When) /\ (mine \/ 0 < g When /\ here 0 (since p) < g When -> here (own g) (says p) <> 0)
  | Returns, AtReturn allocation ty _ owner claim =>
      in_charge M me 6 (map fixed owner) \/ 0 < g When -> own g = at_launch (- allocation) ty watched_start -> fixed claim <> 0
  | _, _ => True
  end.

Definition watches_load (allocation : Z) (ty : type) (position : Z) : Prop :=
  ty = watched_type d /\ allocation = watched_buffer d /\ position = watched_start.

Definition untouched (g : notes) (allocation : Z) (ty : type) (position : Z) : Prop :=
  g Dirty <> allocation /\ g Dirty <> -1 \/ watches_load allocation ty position /\ g When <> g Round + 1.

Record known (g : notes) (allocation : Z) (ty : type) (position value : Z) : Prop := {
  known_read_only : In allocation (read_only s) -> value = at_launch allocation ty position;
  known_watched : watches_load allocation ty position -> g When = g Round + 1 -> value = g Current;
  known_initial : is_shared k allocation = false -> untouched g allocation ty position -> g Round = 0 ->
                  value = at_launch allocation ty position;
  known_recent : g Dirty = allocation -> g LastOffset = position -> g LastSize = size_of ty -> value = wrap ty (g LastValue);
  known_promised : forall p, In p (promises s) -> buffer p = allocation -> element_type p = ty ->
    untouched g allocation ty position -> 0 < g Round -> position mod size_of ty = 0 ->
    holds M (promise_values me (g Round) (position / size_of ty) value) (says p) }.

Definition expected (f : frontier) (g : notes) (l : label) : Prop :=
  match l with
  | Accesses a => forall v ty, loaded a = Some v -> size a = size_of ty -> 0 < target a < free_allocation f ->
                  known g (target a) ty (offset a) (wrap ty v)
  | _ => True
  end.

(** ** The terms *)

Section Terms.
Context {env : valuation} {g : notes}.
Hypothesis placed : forall x, (x < 7)%positive -> env x = position_of me x.
Hypothesis noted : forall wanted, env (ghost_local k wanted) = g wanted.

Lemma eval_the (wanted : ghost) : eval M env (the k wanted) = g wanted.
Proof. apply noted. Qed.

Lemma eval_closed (t : term) : eval M env (closed t) = fixed t.
Proof. now apply eval_at_terms. Qed.

Lemma eval_watched : eval M env (watched_position d) = watched_start.
Proof. unfold watched_start, fixed, watched_position, closed. now rewrite !(eval_at_terms _ _ (fun _ => 0)). Qed.

Lemma eval_promised (round index value t : term) :
  eval M env (promised_at round index value t) = eval M (promise_values me (eval M env round) (eval M env index) (eval M env value)) t.
Proof. apply eval_at_terms. intros [[[]|[]|]|[[]|[]|]|]; try reflexivity; now apply placed. Qed.

Lemma eval_next_round : eval M env (next_round k) = g Round + 1.
Proof. cbn. now rewrite noted. Qed.

Lemma eval_is_watched (allocation position : term) (bytes : Z) :
  truthy (eval M env (is_watched d allocation position bytes)) = is_exact (eval M env allocation) (eval M env position) bytes.
Proof. unfold is_watched, truth. cbn [All And Equal eval compute]. now rewrite !truthy_b2z, eval_watched. Qed.

Lemma eval_own : eval M env (own_value k d) = own g.
Proof. unfold own_value, own. cbn [If Equal Initial eval]. rewrite eval_watched, !eval_the. cbn [compute]. now rewrite truthy_b2z. Qed.

Lemma holds_truth (b : bool) : holds M env (truth b) <-> b = true.
Proof. now destruct b. Qed.

Lemma holds_responsible (count : nat) (position : list term) :
  in_charge M me count (map (eval M env) position) -> holds M env (responsible count position).
Proof.
  assert (along : forall n, nth n (map (eval M env) position) 0 = eval M env (nth n position zero)) by (intros n; exact (map_nth (eval M env) position zero n)).
  unfold responsible, in_charge. rewrite holds_Or, holds_Not, !holds_All, !Forall_map, !Forall_forall. intros [mine|nobody]; [left|right].
  - intros x listed. apply holds_Equal. rewrite <- along, <- (mine x listed). apply placed.
    assert (all : In x [1; 2; 3; 4; 5; 6]%positive) by (rewrite <- (firstn_skipn count); apply in_or_app; now left). cbn in all. lia.
  - intros valid. apply nobody. intros x inside%valid%holds_Within. now rewrite along.
Qed.

Lemma load_facts_hold (allocation : Z) (ty : type) (value : term) :
  known g allocation ty (g Offset) (eval M env value) -> Forall (holds M env) (load_facts k s d allocation ty value).
Proof.
  intros knows. unfold load_facts. set (watched := And (truth _) _). set (clean := Or _ _).
  assert (is_it : holds M env watched -> watches_load allocation ty (g Offset)).
  { intros [same%holds_truth%internal_type_dec_bl exact%holds_truthy]%holds_And. rewrite eval_is_watched, eval_the in exact.
    unfold is_exact in exact. rewrite !andb_true_iff, !Z.eqb_eq in exact. now split. }
  assert (is_clean : holds M env clean -> untouched g allocation ty (g Offset)).
  { unfold clean, untouched. rewrite holds_Or, !(holds_And _ _ (Not _)), (holds_And _ _ watched), !holds_Not, !holds_Equal, eval_next_round, !eval_the.
    cbn [eval]. tauto. }
  clearbody watched clean. repeat apply Forall_cons; [| | |apply Forall_map, Forall_forall; intros p [listed covering]%filter_In];
    cbn [All]; rewrite holds_Implies, !holds_And, ?holds_truth, ?holds_Less, !holds_Equal, ?eval_next_round, ?eval_Wrap, !eval_the.
  - intros [same recent]. apply (known_watched _ _ _ _ _ knows); auto.
  - intros (global%negb_true_iff & fresh & first). cbn [Initial eval]. rewrite eval_the. apply (known_initial _ _ _ _ _ knows); auto.
  - intros (_ & dirty & same_offset & same_size). now apply (known_recent _ _ _ _ _ knows).
  - apply andb_prop in covering as [same_buffer%Z.eqb_eq same_type%internal_type_dec_bl]. unfold holds at 2. rewrite eval_promised.
    cbn [Mod Div eval compute]. rewrite !eval_the. intros (fresh & later & aligned). apply (known_promised _ _ _ _ _ knows); auto.
Qed.
End Terms.
End Notes.

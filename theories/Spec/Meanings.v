(** * What a ghost program's terms say
    Not trusted. A thread's ghosts follow from its labels. Here is what a ghost program assumes and asserts
    of them, as propositions. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Knowledge Reads.
From Cuq Require Export GhostProgram.
Import ListNotations.
Local Open Scope Z_scope.

Definition notes : Set := ghost -> Z.

Definition position_of (t : thread) : valuation := read t (FMapPositive.PositiveMap.empty Z).

Definition invariant_values (t : thread) (round index value : Z) : valuation :=
  fun x => match x with 1 => round | 2 => index | 3 => value | 4 | 5 | 6 => position_of t x | _ => 0%Z end%positive.

Definition placed_at (t : thread) (count : nat) (position : list Z) : Prop :=
  Forall (fun x => position_of t x = nth (pred (Pos.to_nat x)) position 0) (axes count).

Definition in_charge (M : launch) (t : thread) (count : nat) (position : list Z) : Prop :=
  placed_at t count position \/ ~ Forall (fun x => 0 <= nth (pred (Pos.to_nat x)) position 0 < input M x) (axes count).

Definition account_values (t : thread) (accounts : account -> Z) : valuation :=
  fun x => match x with 1 | 2 | 3 | 4 | 5 | 6 => position_of t x | 7 => accounts Given | 8 => accounts Peak
    | 9 => accounts Latest | _ => 0%Z end%positive.

Definition towards (way : trend) (from to : Z) : bool :=
  match way with Rises => from <=? to | Falls => to <=? from | Wanders => true end.

Lemma eval_Towards (M : launch) (env : valuation) (way : trend) (from to : term) :
  truthy (eval M env (Towards way from to)) = towards way (eval M env from) (eval M env to).
Proof. destruct way; [apply truthy_b2z..|reflexivity]. Qed.

(** A sync of a warp counts from its arrival on. *)
Definition acquires (k : kernel) (l : label) : bool :=
  match l with
  | Accesses a => mode_acquires (mode_of a)
  | Fences o _ => fence_acquires k o
  | Arrives (Meeting _ Sync (Lanes _)) _ => true
  | _ => false
  end.

Lemma wrap_bytes (ty other : type) (n : Z) :
  0 < size_of ty -> size_of other = size_of ty -> wrap ty (bytes_of other n) = wrap ty n.
Proof.
  intros sized same. apply (wrap_of_bits _ _ _ sized). intros b in_range. unfold bytes_of.
  now rewrite Z.land_spec, Z.ones_spec_low, andb_true_r by lia.
Qed.

Section Notes.
Variables (k : kernel) (s : setting) (d : duty) (M : launch) (me : thread).

Definition fixed (t : term) : Z := eval M (fun _ => 0) t.
Definition watched_start : Z := fixed (watched_position d).
Definition at_launch (allocation : Z) (ty : type) (position : Z) : Z :=
  compute (contents M) (OpInitial allocation ty) position 0 0.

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
  | _ => g wanted
  end.

Definition same_bytes (bytes raw v : Z) : Prop :=
  forall ty, 0 < size_of ty -> size_of ty = bytes -> wrap ty raw = wrap ty v.

Definition at_first : Z := at_launch (watched_buffer d) (watched_type d) watched_start.

(** What an update of the watched element loads and stores. *)
Definition change_by (l : label) : option (Z * Z) :=
  match l with
  | Accesses (Access allocation position bytes _ (Some got) (Some put)) =>
      if is_exact allocation position bytes then Some (wrap (watched_type d) got, wrap (watched_type d) put) else None
  | _ => None
  end.

Definition booked (change : option (Z * Z)) (which : account) (so_far : Z) : Z :=
  match change, which with
  | None, _ => so_far
  | Some (got, put), Given => wrap (watched_type d) (so_far + (put - got))
  | Some (got, put), Peak => if towards (watched_trend d) (at_first + so_far) put then put - at_first else so_far
  | Some (got, put), Latest => if negb (put =? got) then put - at_first else so_far
  end.

Definition is_about_stores (wanted : ghost) : Prop :=
  match wanted with Offset | Synced | Account _ => False | _ => True end.

Definition follows_stores (l : label) (g after : notes) : Prop :=
  exists raw, match l with Accesses (Access _ _ bytes Plain _ (Some v)) => same_bytes bytes raw v | _ => True end /\
  forall wanted, is_about_stores wanted ->
    after wanted = match l, wanted with
                   | Accesses (Access _ _ _ Plain _ (Some _) as a), _ => after_store a raw g wanted
                   | Leaves (Meeting _ _ WholeBlock) _ _, Round => g Round + 1
                   | Leaves (Meeting _ _ WholeBlock) _ _, Dirty => 0
                   | _, _ => g wanted
                   end.

Definition follows (l : label) (g after : notes) : Prop :=
  follows_stores l g after /\ (after Synced = 0 -> g Synced = 0 /\ acquires k l = false) /\
  forall which, after (Account which) = booked (change_by l) which (g (Account which)).

Definition own (g : notes) : Z := if g When =? 0 then at_first else g Current.

Definition is_sole_writer : Prop :=
  match d with AtReturn _ _ _ owner _ => exclusive s = true /\ placed_at me 6 (map fixed owner) | _ => False end.

Definition is_storer : Prop :=
  match d with AtBarriers _ _ => True | AtReturn _ _ _ _ _ => exclusive s = true ->
    is_sole_writer | AtUpdates _ _ _ _ _ => window (remarked s) <> None end.

Definition is_in_time (g : notes) (a : access) : Prop :=
  match window (remarked s), loaded a with
  | None, _ => True
  | Some (first, _), None => g Round < first /\ stored a = Some 0
  | Some (first, limit), Some _ => first <= g Round < limit
  end.

Definition may_write (a : access) : Prop :=
  ~ In (target a) (read_only s) /\
  (overlaps a (watched_buffer d) watched_start (size_of (watched_type d)) ->
    is_exact (target a) (offset a) (size a) = true).

Definition obliged (g : notes) (l : label) : Prop :=
  match l, d with
  | Accesses a, _ =>
      stored a <> None ->
      may_write a /\ (is_exact (target a) (offset a) (size a) = true ->
                      match change_by l with Some (got, put) => towards (watched_trend d) got put = true
                        | None => is_storer end /\ is_in_time g a)
  | Arrives (Meeting _ _ WholeBlock) _, AtBarriers p index =>
      let here value := eval M (invariant_values me (g Round + 1) (fixed index) value) in
      let mine := in_charge M me 3 (map (here 0) (writer p)) in
      (mine -> here 0 (since p) < g When) /\
      (mine \/ 0 < g When /\ here 0 (since p) < g When -> here (own g) (says p) <> 0)
  | Returns, AtReturn allocation ty _ owner claim =>
      in_charge M me 6 (map fixed owner) \/ 0 < g When -> own g = at_launch (- allocation) ty watched_start ->
      fixed claim <> 0
  | Returns, AtUpdates _ _ _ _ claim => holds M (account_values me (fun which => g (Account which))) claim
  | _, _ => True
  end.

Definition watches_load (allocation : Z) (ty : type) (position : Z) : Prop :=
  ty = watched_type d /\ allocation = watched_buffer d /\ position = watched_start.

Definition untouched (g : notes) (allocation : Z) (ty : type) (position : Z) : Prop :=
  g Dirty <> allocation /\ g Dirty <> -1 \/ watches_load allocation ty position /\ g When <> g Round + 1.

Record known (g : notes) (allocation : Z) (ty : type) (position value : Z) : Prop := {
  known_watched : watches_load allocation ty position -> g When = g Round + 1 -> value = g Current;
  known_initial : is_shared k allocation = false -> untouched g allocation ty position -> g Round = 0 ->
                  value = at_launch allocation ty position;
  known_invariant : forall p, In p (barrier_invariants s) -> buffer p = allocation -> element_type p = ty ->
    untouched g allocation ty position -> 0 < g Round -> position mod size_of ty = 0 ->
    holds M (invariant_values me (g Round) (position / size_of ty) value) (says p) }.

Definition foreseen (g : notes) (allocation : Z) (ty : type) (position value : Z) : Prop :=
  (In allocation (read_only s) -> value = at_launch allocation ty position) /\
  (is_contended k allocation = false ->
   (is_sole_writer -> watches_load allocation ty position -> value = own g) /\
   (g Synced = 0 -> known g allocation ty position value)) /\
  forall fact, In (allocation, ty, fact) (readings (remarked s)) ->
    holds M (invariant_values me (g Round) position value) fact.

Definition expected (f : frontier) (g : notes) (l : label) : Prop :=
  match l with
  | Accesses a => forall v ty, loaded a = Some v -> stored a = None -> size a = size_of ty ->
                  0 < target a < free_allocation f -> foreseen g (target a) ty (offset a) (wrap ty v)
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

Lemma eval_invariant (round index value t : term) :
  eval M env (invariant_at round index value t) =
    eval M (invariant_values me (eval M env round) (eval M env index) (eval M env value)) t.
Proof. apply eval_at_terms. intros [[[]|[]|]|[[]|[]|]|]; try reflexivity; now apply placed. Qed.

Lemma eval_next_round : eval M env (next_round k) = g Round + 1.
Proof. cbn. now rewrite noted. Qed.

Lemma eval_is_watched (allocation position : term) (bytes : Z) :
  truthy (eval M env (is_watched d allocation position bytes)) =
    is_exact (eval M env allocation) (eval M env position) bytes.
Proof. unfold is_watched, truth. cbn [All And Equal eval compute]. now rewrite !truthy_b2z, eval_watched. Qed.

Lemma eval_initial : eval M env (initial_value d) = at_first.
Proof. cbn [initial_value Initial eval]. now rewrite eval_watched. Qed.

Lemma eval_own : eval M env (own_value k d) = own g.
Proof.
  unfold own_value, own. cbn [If Equal eval]. rewrite eval_initial, !eval_the. cbn [compute]. now rewrite truthy_b2z.
Qed.

Lemma eval_with_accounts (t : term) :
  eval M env (with_accounts k t) = eval M (account_values me (fun which => g (Account which))) t.
Proof.
  apply eval_at_terms. intros x. do 4 (try destruct x as [x|x|]); try reflexivity; now (apply eval_the || apply placed).
Qed.

Lemma holds_truth (b : bool) : holds M env (truth b) <-> b = true.
Proof. now destruct b. Qed.

Lemma eval_along (position : list term) (n : nat) :
  nth n (map (eval M env) position) 0 = eval M env (nth n position zero).
Proof. exact (map_nth (eval M env) position zero n). Qed.

Lemma holds_is_at (count : nat) (position : list term) :
  holds M env (is_at count position) <-> placed_at me count (map (eval M env) position).
Proof.
  assert (own_axis : forall x, In x (axes count) -> env x = position_of me x).
  { intros x listed. apply placed.
    assert (all : In x [1; 2; 3; 4; 5; 6]%positive) by (rewrite <- (firstn_skipn count); apply in_or_app; now left).
    cbn in all. lia. }
  unfold is_at, placed_at. rewrite holds_All, Forall_map, !Forall_forall.
  split; intros same x listed; specialize (same x listed); rewrite holds_Equal, eval_along, <- (own_axis x listed) in *;
    exact same.
Qed.

Lemma holds_responsible (count : nat) (position : list term) :
  in_charge M me count (map (eval M env) position) -> holds M env (responsible count position).
Proof.
  unfold responsible, in_charge, is_launched.
  rewrite holds_Or, holds_Not, holds_is_at, holds_All, Forall_map, !Forall_forall.
  intros [mine|nobody]; [now left|right]. intros valid. apply nobody. intros x inside%valid%holds_Within.
  now rewrite eval_along.
Qed.

Lemma holds_sole_writer : holds M env (sole_writer s d) <-> is_sole_writer.
Proof.
  unfold sole_writer, is_sole_writer.
  case d; [now split; [|intros []]; unfold holds| |now split; [|intros []]; unfold holds].
  intros _ _ _ owner _. now rewrite holds_And, holds_truth, holds_is_at, map_map, (map_ext _ _ eval_closed).
Qed.

Lemma holds_may_store : holds M env (may_store s d) -> is_storer.
Proof.
  unfold may_store, is_storer. generalize holds_sole_writer. generalize is_sole_writer, (sole_writer s d).
  intros alone t sole.
  case d; [easy| |intros _ _ _ _ _ timed%holds_truth; now destruct window].
  intros _ _ _ _ _ [shared%holds_truth|mine%sole]%holds_Or only; [now rewrite only in shared|exact mine].
Qed.

Lemma holds_in_time (stored : option term) (permitted : term) :
  holds M env (in_time k s stored permitted) ->
  holds M env permitted /\
  match window (remarked s), stored with
  | None, _ => True
  | Some (first, _), Some value => g Round < first /\ eval M env value = 0
  | Some (first, limit), None => first <= g Round < limit
  end.
Proof.
  unfold in_time. destruct window as [[first limit]|], stored; try easy; intros [allowed timed]%holds_And.
  - apply holds_And in timed as [early%holds_Less zeroed%holds_Equal]. now rewrite eval_the in early.
  - apply holds_Within in timed. now rewrite eval_the in timed.
Qed.

Lemma holds_watched_load (allocation : Z) (ty : type) :
  holds M env (is_watched_load k d allocation ty) -> watches_load allocation ty (g Offset).
Proof.
  intros [same%holds_truth%internal_type_dec_bl exact%holds_truthy]%holds_And.
  rewrite eval_is_watched, eval_the in exact.
  unfold is_exact in exact. rewrite !andb_true_iff, !Z.eqb_eq in exact. now split.
Qed.

Lemma barrier_facts_hold (allocation : Z) (ty : type) (value : term) :
  known g allocation ty (g Offset) (eval M env value) -> Forall (holds M env) (barrier_facts k s d allocation ty value).
Proof.
  intros knows. unfold barrier_facts. pose proof (holds_watched_load allocation ty) as is_it.
  set (watched := is_watched_load _ _ _ _) in *. set (clean := Or _ _).
  assert (is_clean : holds M env clean -> untouched g allocation ty (g Offset)).
  { unfold clean, untouched.
    rewrite holds_Or, !(holds_And _ _ (Not _)), (holds_And _ _ watched), !holds_Not, !holds_Equal, eval_next_round,
      !eval_the.
    cbn [eval]. tauto. }
  clearbody watched clean.
  repeat apply Forall_cons; [| |apply Forall_map, Forall_forall; intros p [listed covering]%filter_In];
    cbn [All]; rewrite holds_Implies, !holds_And, ?holds_truth, ?holds_Less, !holds_Equal, ?eval_next_round,
      !eval_the.
  - intros [same recent]. apply (known_watched _ _ _ _ _ knows); auto.
  - intros (global%negb_true_iff & fresh & first). cbn [Initial eval]. rewrite eval_the.
    apply (known_initial _ _ _ _ _ knows); auto.
  - apply andb_prop in covering as [same_buffer%Z.eqb_eq same_type%internal_type_dec_bl]. unfold holds at 2.
    rewrite eval_invariant.
    cbn [Mod Div eval compute]. rewrite !eval_the. intros (fresh & later & aligned).
    apply (known_invariant _ _ _ _ _ knows); auto.
Qed.

Lemma load_facts_hold (allocation : Z) (ty : type) (value : term) :
  foreseen g allocation ty (g Offset) (eval M env value) -> Forall (holds M env) (load_facts k s d allocation ty value).
Proof.
  intros (_ & knows & read). apply Forall_app. split.
  { apply Forall_map, Forall_forall. intros [[other width] fact] [listed same]%filter_In. cbn [fst snd] in *.
    apply andb_prop in same as [->%Z.eqb_eq ->%internal_type_dec_bl]. unfold holds.
    rewrite eval_invariant, !eval_the. exact (read _ listed). }
  destruct is_contended; [constructor|]. destruct (knows eq_refl) as [alone aloof].
  constructor.
  - rewrite holds_Implies, holds_And, holds_Equal, holds_sole_writer, eval_own.
    intros [sole watches%holds_watched_load]. auto.
  - apply Forall_map, Forall_forall. intros fact listed. rewrite holds_Implies, holds_Equal, eval_the.
    intros plain%aloof%barrier_facts_hold.
    exact (proj1 (Forall_forall _ _) plain _ listed).
Qed.
End Terms.
End Notes.

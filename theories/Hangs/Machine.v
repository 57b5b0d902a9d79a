(** * A machine that forgets its past
    Not trusted. Its state is each thread's state and the bytes of memory, with no clock and no count
    of meetings, so it can come back to where it has been. Every [Choose] gets zero. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Import Properties Tables Interleaving Cells BarrierInstances.
Import ListNotations.

(** A thread is [Released] from when its meeting is complete until it leaves. [given] has each lane's value. *)
Inductive phase : Set := Active | Arrived (g : group) (value : Z) | Released (given : list (Z * Z)) | Returned.

Record slot : Type := Slot { state_in : state; phase_of : phase }.

(** [bytes] has a table for each allocation, of what has been stored in it. *)
Record machine : Type := Machine { slots_of : table slot; bytes : table (table (option Z)) }.

Definition at_launch : machine := Machine blank blank.

Fixpoint every {A : Type} (test : A -> bool) (all : list A) : bool :=
  match all with [] => true | first :: rest => test first &&& every test rest end.

Lemma every_iff {A : Type} (test : A -> bool) (all : list A) :
  every test all = true <-> forall x, In x all -> test x = true.
Proof. rewrite <- forallb_forall. induction all as [|first rest IH]; [easy|]. cbn. now destruct (test first). Qed.

Definition positions (L : launch) : list (Z * Z * Z) :=
  list_prod (list_prod (span 0 (input L 1)) (span 0 (input L 2))) (span 0 (input L 3)).

Definition is_returned (s : slot) : bool := match phase_of s with Returned => true | _ => false end.

Definition waits_in (g : group) (s : slot) : bool :=
  match phase_of s with Arrived h _ => group_eqb h g | _ => false end.

Definition brought (s : slot) : Z := match phase_of s with Arrived _ value => value | _ => 0%Z end.

Definition phase_after (l : label) : phase :=
  match l with Arrives m value => Arrived (group_of m) value | Returns => Returned | _ => Active end.

Definition stored_in (memory : table (table (option Z))) (allocation : Z) : table (option Z) :=
  get blank (number_key allocation) memory.

Definition set_byte (x : location) (b : Z) (memory : table (table (option Z))) : table (table (option Z)) :=
  put (number_key (in_allocation x)) (put (location_key x) (Some b) (stored_in memory (in_allocation x))) memory.

Section Machine.
(** [shape] is [positions L], which is too slow to compute at each step. *)
Variables (k : kernel) (c : contract) (L : launch) (shape : list (Z * Z * Z)).

Definition block_of (t : thread) : list thread :=
  map (fun '(x, y, z) => Thread x y z (block_x t) (block_y t) (block_z t)) shape.

Definition slot_of (m : machine) (t : thread) : slot := get (Slot (start k) Active) (thread_key t) (slots_of m).

Definition byte_at (memory : table (table (option Z))) (x : location) : Z :=
  match get None (location_key x) (stored_in memory (in_allocation x)) with
  | Some b => b
  | None => (contents L (in_allocation x) (byte x) mod 256)%Z
  end.

Definition store (t : thread) (l : label) (memory : table (table (option Z))) : table (table (option Z)) :=
  match l with
  | Accesses (Access _ _ _ _ _ (Some value) as a) =>
      fold_right (fun x => set_byte x (byte_in a value x)) memory (footprint k t a)
  | _ => memory
  end.

Definition load (memory : table (table (option Z))) (t : thread) (allocation offset : Z) (ty : type) : Z :=
  little_endian (fun position => byte_at memory (place k t allocation position)) offset (Z.to_nat (size_of ty)).

Definition reply_to (memory : table (table (option Z))) (t : thread) (s : slot) : Z :=
  let value := value_in L t (values (state_in s)) in
  match instructions (code (state_in s)) with
  | (Load x a _ | Update x a _ _ _ _ _) :: _ =>
      load memory t (value (at_allocation a)) (value (at_offset a)) (type_of k x)
  | Meet _ _ kind _ _ source :: _ =>
      match phase_of s with Released given => answer_to kind given (value source) | _ => 0%Z end
  | _ => 0%Z
  end.

Definition take_step (m : machine) (t : thread) : option (event * machine) :=
  let s := slot_of m t in
  let reply := reply_to (bytes m) t s in
  match step k c L t (state_in s) reply with
  | Some (l, next) =>
      Some (Event t reply l,
            Machine (put (thread_key t) (Slot next (phase_after l)) (slots_of m)) (store t l (bytes m)))
  | None => None
  end.

(** ** Meetings *)

Definition is_complete (m : machine) (t : thread) (g : group) : bool :=
  every (fun u => negb (member L g t u) ||| waits_in g (slot_of m u) ||| early_exit c &&& is_returned (slot_of m u))
        (block_of t).

Definition guests (m : machine) (t : thread) (g : group) : list thread :=
  filter (fun u => member L g t u &&& waits_in g (slot_of m u)) (block_of t).

Definition release (m : machine) (all : list thread) : machine :=
  let given := map (fun u => (lane L u, brought (slot_of m u))) all in
  Machine (fold_right (fun u => put (thread_key u) (Slot (state_in (slot_of m u)) (Released given))) (slots_of m) all)
          (bytes m).

(** The next step of a thread, unless it has stopped or waits for somebody. *)
Definition move (m : machine) (t : thread) : option (event * machine) :=
  match phase_of (slot_of m t) with
  | Arrived g _ => if is_complete m t g then take_step (release m (guests m t g)) t else None
  | _ => take_step m t
  end.

(** A schedule offers one step to each of its threads in turn. *)
Fixpoint follow (m : machine) (schedule : list thread) : machine :=
  match schedule with
  | [] => m
  | t :: rest => match move m t with Some (_, next) => follow next rest | None => follow m rest end
  end.

Fixpoint events_of (m : machine) (schedule : list thread) : list event :=
  match schedule with
  | [] => []
  | t :: rest => match move m t with Some (e, next) => e :: events_of next rest | None => events_of m rest end
  end.

(** ** What each operation changes *)

Lemma slot_of_put (m : machine) (memory : table (table (option Z))) (t u : thread) (s : slot) :
  slot_of (Machine (put (thread_key t) s (slots_of m)) memory) u = if same_thread t u then s else slot_of m u.
Proof. apply get_put_thread. Qed.

Lemma slot_of_release (m : machine) (all : list thread) (u : thread) :
  In u all /\ slot_of (release m all) u =
              Slot (state_in (slot_of m u)) (Released (map (fun v => (lane L v, brought (slot_of m v))) all)) \/
  ~ In u all /\ slot_of (release m all) u = slot_of m u.
Proof.
  unfold release. generalize (map (fun v => (lane L v, brought (slot_of m v))) all). intros given.
  unfold slot_of at 1 4. cbn [slots_of]. induction all as [|v rest IH]; cbn [fold_right In]; [now right|].
  rewrite get_put_thread. destruct (same_thread_spec v u) as [->|other]; tauto.
Qed.

Lemma state_in_release (m : machine) (all : list thread) (u : thread) :
  state_in (slot_of (release m all) u) = state_in (slot_of m u).
Proof. now destruct (slot_of_release m all u) as [[_ ->]|[_ ->]]. Qed.

Lemma byte_at_set (memory : table (table (option Z))) (x y : location) (b : Z) :
  byte_at (set_byte y b memory) x = if location_eq_dec y x then b else byte_at memory x.
Proof.
  unfold byte_at, set_byte, stored_in. destruct location_eq_dec as [->|other]; [now rewrite !get_put_same|].
  destruct (Z.eq_dec (in_allocation x) (in_allocation y)) as [same|apart].
  - rewrite same, get_put_same, get_put_other; [easy|]. intros equal%location_key_injective. congruence.
  - rewrite get_put_other; [easy|]. now intros equal%number_key_injective.
Qed.

Lemma byte_at_store (memory : table (table (option Z))) (t : thread) (l : label) (x : location) :
  byte_at (store t l memory) x =
  match l with
  | Accesses (Access _ _ _ _ _ (Some value) as a) =>
      if in_dec location_eq_dec x (footprint k t a) then byte_of a value x else byte_at memory x
  | _ => byte_at memory x
  end.
Proof.
  destruct l as [|[number first count m got [value|]]| | | | |]; try reflexivity. cbn [store].
  set (a := Access _ _ _ _ _ _). destruct in_dec as [inside|outside].
  - rewrite <- (byte_in_of k t) by now apply covers_iff. induction footprint as [|y rest IH]; [easy|].
    cbn [fold_right]. rewrite byte_at_set. destruct location_eq_dec as [->|other]; [easy|]. destruct inside; tauto.
  - induction footprint as [|y rest IH]; [easy|]. cbn [fold_right In] in *. rewrite byte_at_set.
    destruct location_eq_dec; tauto.
Qed.

Lemma follow_app (m : machine) (first second : list thread) :
  follow m (first ++ second) = follow (follow m first) second.
Proof. revert m. induction first as [|t rest IH]; intros m; [easy|]. cbn [follow app]. now destruct move as [[]|]. Qed.

Lemma follow_idle (m : machine) (schedule : list thread) : events_of m schedule = [] -> follow m schedule = m.
Proof. induction schedule as [|t rest IH]; [easy|]. cbn [follow events_of]. now destruct move as [[]|]. Qed.

Lemma follow_keeps (P : machine -> Prop) :
  (forall m all, P m -> P (release m all)) -> (forall m t e next, P m -> take_step m t = Some (e, next) -> P next) ->
  forall schedule m, P m -> P (follow m schedule).
Proof.
  intros released stepped. induction schedule as [|t rest IH]; intros m before; [easy|]. cbn [follow].
  destruct move as [[e next]|] eqn:moved; apply IH; [|easy]. unfold move in moved.
  destruct phase_of; [|destruct is_complete; [|easy]|..]; eauto.
Qed.
End Machine.

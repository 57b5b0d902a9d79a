(** * Memory in a replay
    Not trusted. Each byte that has been touched keeps its latest write and its past accesses. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Properties Tables Interleaving Clocks Signals.
Import ListNotations.

(** [last_write] comes with the releases that it carries. [visitors] includes [writers]. *)
Record cell : Type := Cell { last_write : option (note * list note); writers : list note; visitors : list note }.

Definition location_key (x : location) : positive :=
  tag (in_allocation x)
      match copy x with
      | None => (number_key (byte x))~0
      | Some (bx, by', bz) => (tag bz (tag by' (tag bx (number_key (byte x)))))~1
      end%positive.

Definition cell_at (memory : table cell) (x : location) : cell := get (Cell None [] []) (location_key x) memory.

Definition look_up (memory : table cell) (bytes : list location) : list (location * cell) :=
  map (fun x => (x, cell_at memory x)) bytes.

Definition byte_in (a : access) (value : Z) (x : location) : Z :=
  Z.land (Z.shiftr value (8 * (byte x - offset a))) 255.

Definition current_byte (L : launch) (x : location) (old : cell) : Z :=
  match last_write old with
  | Some (Note _ _ (Accesses a) _, _) => match stored a with Some value => byte_in a value x | None => 0 end
  | _ => Z.land (contents L (in_allocation x) (byte x)) 255
  end.

Definition loads_current (L : launch) (l : label) (cells : list (location * cell)) : bool :=
  match l with
  | Accesses (Access _ _ _ _ (Some value) _ as a) =>
      forallb (fun '(x, old) => (byte_in a value x =? current_byte L x old)%Z) cells
  | _ => true
  end.

Definition loads_nothing (l : label) (cells : list (location * cell)) : bool :=
  is_load l &&& existsb (fun '(x, old) =>
                          match copy x, last_write old with Some _, None => true | _, _ => false end) cells.

Definition is_racing (nt : note) (cells : list (location * cell)) : bool :=
  let rivals := if is_store (action nt) then visitors else writers in
  let unordered earlier := negb (strong (author nt) (action nt) earlier ||| precedes earlier nt) in
  existsb (fun '(_, old) => existsb unordered (rivals old)) cells.

(** The bytes of an atomic share their source, which must count once: a chain of updates would
    otherwise multiply its releases at each link. *)
Definition received_by (t : thread) (l : label) (cells : list (location * cell)) : list note :=
  let source '(_, old) := match last_write old with Some w => if strong t l (fst w) then [w] else [] | None => [] end in
  let same_write v w := (time_of (fst v) =? time_of (fst w))%N in
  if is_load l then flat_map snd (distinct same_write (flat_map source cells)) else [].

Definition visit (nt : note) (releases : list note) (old : cell) : cell :=
  if is_store (action nt) then Cell (Some (nt, releases)) (nt :: writers old) (nt :: visitors old)
  else Cell (last_write old) (writers old) (nt :: visitors old).

Definition record_access (nt : note) (releases : list note) (cells : list (location * cell)) (memory : table cell) :
    table cell :=
  fold_right (fun '(x, old) => put (location_key x) (visit nt releases old)) memory cells.

Lemma location_key_injective (x y : location) : location_key x = location_key y -> x = y.
Proof.
  destruct x as [a [[[ax ay] az]|] i], y as [b [[[bx by'] bz]|] j]; unfold location_key; cbn [in_allocation copy byte];
    intros [-> [= equal]]%tag_injective.
  - now apply tag_injective in equal as [-> [-> [-> ->%number_key_injective]%tag_injective]%tag_injective].
  - now apply number_key_injective in equal as ->.
Qed.

Lemma cell_at_record (nt : note) (releases : list note) (memory : table cell) (bytes : list location) (x : location) :
  cell_at (record_access nt releases (look_up memory bytes) memory) x =
  if in_dec location_eq_dec x bytes then visit nt releases (cell_at memory x) else cell_at memory x.
Proof.
  induction bytes as [|y rest IH]; [reflexivity|]. cbn [look_up map record_access fold_right in_dec list_rec list_rect].
  unfold cell_at at 1. destruct (location_eq_dec y x) as [->|other]; [apply get_put_same|].
  rewrite get_put_other by (intros equal%location_key_injective; congruence).
  etransitivity; [exact IH|]. unfold in_dec. now destruct list_rec.
Qed.

Lemma in_look_up (memory : table cell) (bytes : list location) (x : location) (old : cell) :
  In (x, old) (look_up memory bytes) <-> In x bytes /\ old = cell_at memory x.
Proof.
  unfold look_up. rewrite in_map_iff. split; [now intros (y & [= -> <-] & inside)|intros [inside ->]; eauto].
Qed.

Lemma byte_in_of (k : kernel) (t : thread) (a : access) (value : Z) (x : location) :
  covers k t a x -> byte_in a value x = byte_of a value x.
Proof.
  intros (_ & inside & _). unfold byte_in, byte_of.
  now rewrite (Z.land_ones _ 8), Z.shiftr_div_pow2, Z.pow_mul_r by lia.
Qed.

Section Memory.
Variables (k : kernel) (L : launch) (all : list event).
Local Notation G := (interleaving k all).

Definition is_cell (n : nat) (x : location) (old : cell) : Prop :=
  lists k L G (writers old) (fun i => i < n /\ is_write k G i x) /\
  lists k L G (visitors old) (fun i => i < n /\ touches k G i x) /\
  match last_write old with
  | Some (nt, releases) =>
      latest k all x n = Some (index nt) /\ genuine k L G nt /\ lists k L G releases (carries k G (index nt))
  | None => latest k all x n = None
  end.

Definition is_memory (n : nat) (memory : table cell) : Prop := forall x, is_cell n x (cell_at memory x).

Lemma is_memory_start : is_memory 0 blank.
Proof. intros x. unfold cell_at. rewrite get_blank. split; [|split]; [apply lists_nil; lia..|reflexivity]. Qed.

Section Event.
Variables (n : nat) (t : thread) (l : label) (memory : table cell).
Hypotheses (here : occurs G n t l) (valid : is_memory n memory).
Local Notation cells := (look_up memory (touched_by k t l)).

Lemma loads_current_sound : loads_current L l cells = true -> reads_latest k L all n.
Proof.
  intros checked x b (u & a & v & again & inside & value & ->). destruct (occurs_unique here again) as [<- ->].
  rewrite <- (byte_in_of _ _ _ _ _ inside). apply covers_iff in inside.
  assert (current : byte_in a v x = current_byte L x (cell_at memory x)).
  { destruct a; cbn in value; subst. cbn [loads_current] in checked. rewrite forallb_forall in checked.
    now apply Z.eqb_eq, (checked (x, cell_at memory x)), in_look_up. }
  rewrite current. unfold current_byte. destruct (valid x) as (_ & _ & last).
  pose proof (latest_spec k all x n) as spec.
  destruct last_write as [[nt releases]|]; [|rewrite last; now apply (Z.land_ones _ 8)].
  destruct last as (source & [there _] & _). rewrite source in *.
  destruct spec as (_ & (b & w & d & sent & writing & covered & put & _) & _).
  destruct (occurs_unique there writing) as [_ same], nt. cbn in same. subst.
  rewrite put, (byte_in_of _ _ _ _ _ covered).
  now exists w, d, sent.
Qed.

Lemma loads_nothing_iff : loads_nothing l cells = true <-> reads_uninitialised k G n.
Proof.
  unfold loads_nothing. rewrite both_true, existsb_exists. split.
  - intros (loading & [x old] & [inside ->]%in_look_up & unwritten). destruct (valid x) as (_ & _ & last).
    assert (reading : is_read k G n x) by now apply (is_read_iff _ _ here).
    exists x. rewrite source_latest by easy. now destruct (copy x), last_write.
  - intros (x & reading & shared & unwritten). rewrite source_latest in unwritten by easy.
    apply (is_read_iff _ _ here) in reading as [inside loading]. split; [easy|]. exists (x, cell_at memory x).
    split; [now apply in_look_up|]. destruct (valid x) as (_ & _ & last).
    destruct (copy x); [|easy]. destruct last_write as [[nt releases]|]; [destruct last; congruence|easy].
Qed.

Lemma link_iff (w : nat) :
  link k G w n <->
  is_load l = true /\
  exists x nt releases, In x (touched_by k t l) /\ last_write (cell_at memory x) = Some (nt, releases) /\
                                            index nt = w /\ strong t l nt = true.
Proof.
  split.
  - intros (pair & x & reading & source). rewrite source_latest in source by easy.
    apply (is_read_iff _ _ here) in reading as [inside loading]. split; [easy|]. exists x.
    destruct (valid x) as (_ & _ & last). destruct last_write as [[nt releases]|]; [|congruence].
    destruct last as (same & real & _). exists nt, releases. rewrite (strong_iff _ _ _ _ _ _ here _ real).
    now replace (index nt) with w by congruence.
  - intros (loading & x & nt & releases & inside & found & <- & pair). destruct (valid x) as (_ & _ & last).
    rewrite found in last. destruct last as (source & real & _).
    assert (reading : is_read k G n x) by now apply (is_read_iff _ _ here).
    split; [now apply (strong_iff _ _ _ _ _ _ here _ real)|]. exists x. split; [|rewrite source_latest]; easy.
Qed.

Lemma received_lists : lists k L G (received_by t l cells) (receives k G n).
Proof.
  unfold received_by. destruct (is_load l) eqn:loading;
    [|apply lists_nil; intros i (w & [impossible _]%link_iff & _)%receives_iff; congruence].
  set (sources := flat_map _ cells). set (same_write := fun v w : note * list note => _).
  assert (sound : forall w, In w sources -> link k G (index (fst w)) n /\
           lists k L G (snd w) (carries k G (index (fst w)))).
  { intros w ([x old] & [inside ->]%in_look_up & found)%in_flat_map. destruct (valid x) as (_ & _ & last).
    destruct last_write as [[nt releases]|] eqn:source; [|easy]. destruct strong eqn:pair; [|easy].
    destruct found as [<-|[]].
    split; [|apply last]. apply link_iff. split; [easy|]. now exists x, nt, releases. }
  split.
  - intros nt (w & [linked [listed _]]%distinct_incl%sound & [real carrying]%listed)%in_flat_map.
    split; [easy|]. apply receives_iff. eauto.
  - intros i (w & (_ & x & nt & releases & inside & found & <- & pair)%link_iff & carrying)%receives_iff.
    destruct (distinct_represents same_write (fun w => index (fst w)) sources (nt, releases)) as (w & kept & same).
    + intros y z equal%N.eqb_eq. unfold index. now rewrite equal.
    + apply in_flat_map. exists (x, cell_at memory x). split; [now apply in_look_up|]. rewrite found. cbn [fst].
      rewrite pair. now left.
    + cbn [fst] in same. rewrite same in carrying. destruct (sound w (distinct_incl _ _ _ kept)) as [_ [_ complete]].
      destruct (complete i carrying) as (release & listed & named). exists release. rewrite in_flat_map. eauto.
Qed.
End Event.

Section Note.
Variables (nt : note) (memory : table cell).
Hypotheses (real : genuine k L G nt) (valid : is_memory (index nt) memory).
Local Notation cells := (look_up memory (touched_by k (author nt) (action nt))).

Lemma rivals_lists (x : location) :
  touches k G (index nt) x ->
  lists k L G ((if is_store (action nt) then visitors else writers) (cell_at memory x))
        (fun i => i < index nt /\ touches k G i x /\ (is_write k G i x \/ is_write k G (index nt) x)).
Proof.
  intros inside%(touches_iff _ _ (proj1 real)). destruct (valid x) as (written & visited & _).
  pose proof (is_write_iff k x (proj1 real)) as writing.
  destruct is_store; [apply (lists_iff visited)|apply (lists_iff written)]; intros i; rewrite writing; [tauto|].
  pose proof (write_touches k G i x). assert (false <> true) by easy. tauto.
Qed.

Lemma is_racing_iff : is_racing nt cells = true <-> exists earlier, races k L G earlier (index nt).
Proof.
  assert (unordered : forall other, genuine k L G other -> index other < index nt ->
            negb (strong (author nt) (action nt) other ||| precedes other nt) = true <->
            ~ morally_strong G (index other) (index nt) /\ ~ hb k L G (index other) (index nt)).
  { intros other also before. rewrite negb_true_iff, <- not_true_iff_false, either_true.
    rewrite (strong_iff _ _ _ _ _ _ (proj1 real) _ also), (precedes_iff _ _ _ _ _ also real before). tauto. }
  unfold is_racing. rewrite existsb_exists. split.
  - intros ([x old] & [inside%(touches_iff _ _ (proj1 real)) ->]%in_look_up & (other & rival & loose)%existsb_exists).
    apply (rivals_lists _ inside) in rival as (also & before & touching & writing).
    apply unordered in loose; [|easy..]. exists (index other). split; [easy|]. split; [now exists x|easy].
  - intros (i & before & (x & touching & inside & writing) & loose).
    destruct (proj2 (rivals_lists _ inside) i) as (other & rival & <-); [easy|]. exists (x, cell_at memory x).
    split; [apply in_look_up; now rewrite <- (touches_iff _ _ (proj1 real))|].
    apply existsb_exists. exists other. split; [easy|]. apply unordered; [now apply (rivals_lists _ inside)|easy..].
Qed.

Lemma is_memory_next (releases : list note) :
  lists k L G releases (carries k G (index nt)) -> is_memory (S (index nt)) (record_access nt releases cells memory).
Proof.
  intros carrying x. rewrite cell_at_record. destruct (valid x) as (written & visited & last).
  pose proof (is_write_iff k x (proj1 real)) as writing. pose proof (touches_iff k x (proj1 real)) as touching.
  unfold is_cell, visit. cbn [latest]. assert (false <> true) by easy.
  destruct in_dec as [inside|outside]; [destruct is_store|]; cbn [writers visitors last_write];
    (destruct (stores_to_spec k all x (index nt)) as [stores|keeps]; [|]; try tauto);
    (split; [|split]; [| |easy]);
    first [apply (lists_extend real)|apply lists_skip]; tauto.
Qed.
End Note.
End Memory.

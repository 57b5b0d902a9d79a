(** * Memory that barriers order
    Not trusted. Without faults, a read of plain memory takes the latest write in the list of events.
    Until a thread acquires, it shares a written byte with another only across a barrier. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators Operators_Properties.
From Cuq Require Export Meetings Reads Meanings.
From Cuq Require Digits Tracking.
Import ListNotations.

Definition calm (k : kernel) (l : label) : Prop :=
  match l with
  | Accesses a => (is_contended k (target a) = false -> mode_of a = Plain /\ (loaded a = None \/ stored a = None)) /\
    (0 < size a)%Z
  | _ => True
  end.

Lemma tame_block_at (k : kernel) (f : frontier) (index : nat) :
  tame k f = true -> tame_block k f (block_at k index) = true.
Proof.
  intros all. unfold block_at.
  destruct (nth_in_or_default index (blocks k) (Block [] (Abort Memory))) as [listed| ->]; [|reflexivity].
  exact (proj1 (forallb_forall _ _) all _ listed).
Qed.

Lemma tame_step {k : kernel} {f : frontier} {c : contract} {L : launch} {t : thread} {s next : state} {reply : Z}
    {l : label} :
  tame k f = true -> tame_block k f (code s) = true -> step k c L t s reply = Some (l, next) ->
  (calm k l /\ (acquires k l = true -> synchronises k = true)) /\ tame_block k f (code next) = true.
Proof.
  intros all here. unfold step, run_terminator, run_instruction.
  destruct (instructions (code s)) as [|i rest] eqn:its_code.
  { destruct (status_of s), (ending (code s)); try discriminate; intros [= <- <-]; cbn [code calm]; (split; [easy|]);
      auto using tame_block_at. }
  pose proof here as parts. unfold tame_block in parts. rewrite its_code in parts.
  apply andb_prop in parts as [[[first marked]%andb_prop others]%andb_prop last].
  assert (declared : may_acquire k i = true -> synchronises k = true) by (intros may; now rewrite may in marked).
  clear marked.
  assert (named : forall ty a m got put, tame_access k f ty a m = true -> (m = Plain -> got = None \/ put = None) ->
                  calm k (Accesses (Access (value_in L t (values s) (at_allocation a))
                                     (value_in L t (values s) (at_offset a)) (size_of ty) m got put))).
  { unfold tame_access. intros ty a m got put. rewrite !andb_true_iff, Z.ltb_lt.
    intros [[[[listed sized] _] _] _] single. split; [|exact sized].
    destruct m; [auto|]. destruct (at_allocation a); try discriminate. cbn [target value_in eval]. congruence. }
  assert (finished : Some (finish k L t i rest s reply) = Some (l, next) ->
                     (calm k l /\ (acquires k l = true -> synchronises k = true)) /\ tame_block k f (code next) = true).
  { unfold finish. destruct effect as [what after] eqn:done. intros [= <- <-]. split; [|now apply andb_true_intro].
    destruct i as [| | | | |x a m|ty a m v|x a success failure range condition v| |]; injection done as <- _; try easy;
      cbn [tame_instruction] in first; apply andb_prop in first as [_ first].
    1, 2: split; [apply named; auto|exact declared].
    cbn [may_acquire] in declared. rewrite orb_true_iff in declared. destruct truthy; (split; [now apply named|auto]). }
  destruct (status_of s); [|exact finished|discriminate]. destruct find as [[]|]; [now intros [= <- <-]|].
  destruct i as [| | | | | | | | |x name kind mask vote source]; try exact finished. intros [= <- <-].
  now destruct kind, mask.
Qed.

Lemma last_or_none (test : nat -> bool) (n : nat) :
  (forall w, w < n -> test w = false) \/ exists w, w < n /\ test w = true /\ forall v, w < v < n -> test v = false.
Proof.
  induction n as [|n IH]; [left; lia|]. destruct (test n) eqn:here; [right; exists n; repeat split; auto; lia|].
  destruct IH as [none|(w & before & found & last)]; [left|right; exists w; repeat split; auto]; intros v between;
    (destruct (Nat.eq_dec v n) as [->|other]; [exact here|]); [apply none|apply last]; lia.
Qed.

Class calm_run {run : clean_run} : Prop := {
  all_early : forall i t l, occurs G i t l -> i < horizon;
  all_calm : forall i t l, occurs G i t l -> calm k l;
  all_declared : forall i t l, occurs G i t l -> acquires k l = true -> synchronises k = true }.

Section Rounds.
Context {run : clean_run} {quiet : calm_run}.

Definition round (t : thread) (i : nat) : nat := how_many (in_group WholeBlock) (departed t i).

Lemma met_round {t u : thread} (i : nat) : same_block t u = true -> met (in_group WholeBlock) t u i = round t i.
Proof. intros together. apply met_in_group. now apply member_iff. Qed.

Lemma round_grows (t : thread) {i j : nat} : i <= j -> round t i <= round t j.
Proof. rewrite <- !(met_round _ (same_block_refl t)). apply met_grows. Qed.

Lemma round_event {i : nat} {t : thread} {l : label} :
  occurs G i t l -> round t (S i) = round t i + match l with Leaves (Meeting _ _ WholeBlock) _ _ => 1 | _ => 0 end.
Proof.
  intros happens. unfold round. rewrite (departed_event happens), how_many_app. now destruct l as [| | | |[? ? []]| |].
Qed.

Lemma whole_block {m : meeting} : in_group WholeBlock m = true -> group_of m = WholeBlock.
Proof. apply group_eqb_eq. Qed.

Lemma earlier_round {i j : nat} {t u : thread} {m l : label} :
  occurs G i t m -> not_leaving m -> occurs G j u l -> same_block t u = true -> round t i < round u j -> i < j.
Proof.
  intros first stays second together behind.
  rewrite <- (met_round i together), <- (met_round j (same_block_sym _ _ together)) in behind.
  refine (proj1 (behind_happens_before _ _ first stays second (Nat.lt_le_incl _ _ (all_early _ _ _ second)) behind)).
  intros n whole%whole_block. unfold orders_memory. now rewrite whole.
Qed.

Definition is_plain (x : location) : Prop := is_contended k (in_allocation x) = false.

Lemma never_strong {i j : nat} {x : location} : is_plain x -> touches k G i x -> ~ morally_strong G i j.
Proof.
  intros plain (v & a & again & same_buffer & _) [(t & l & o & s & u & m & p & r & here & atomic & _) _].
  unfold is_plain in plain. rewrite same_buffer in plain.
  destruct (occurs_unique here again) as [_ ->]. destruct (proj1 (all_calm _ _ _ again) plain) as [its_mode _].
  cbn in atomic. congruence.
Qed.

Lemma strong_contended {i j : nat} : morally_strong G i j -> contended k <> [].
Proof.
  intros [(t & l & o & s & u & m & p & r & here & atomic & _) (v & a & _ & _ & again & _)] none.
  destruct (occurs_unique here again) as [_ ->].
  destruct (proj1 (all_calm _ _ _ again)) as [its_mode _];
    [unfold is_contended; now rewrite none|cbn in atomic; congruence].
Qed.

(** Before event [n], only barriers have ordered [t] after other threads. *)
Definition aloof (t : thread) (n : nat) : Prop := forall i l, i < n -> occurs G i t l -> acquires k l = false.

(** Event [i] of [u] comes before round [r] of the block of [t]. *)
Record before_round (i : nat) (u t : thread) (r : nat) : Prop := {
  not_first : 0 < r;
  listed_before : forall j v l, occurs G j v l -> same_block t v = true -> r <= round v j -> i < j;
  within_block : synchronises k = false -> same_block u t = true }.

Lemma hb_rounds {i j : nat} {u : thread} {first : label} :
  occurs G i u first -> hb k L G i j ->
  forall t l, occurs G j t l -> aloof t (S j) -> u = t \/ before_round i u t (round t (S j)).
Proof.
  intros starts ordered%clos_trans_tn1.
  set (reaches j := forall t l, occurs G j t l -> aloof t (S j) -> u = t \/ before_round i u t (round t (S j))).
  enough (onward : forall m j, i <= m -> reaches m -> po G m j \/ sw k G m j \/ barrier_edge L G m j -> reaches j).
  { induction ordered as [j edge|m j edge so_far IH].
    - apply (onward i j (le_n _)); [|exact edge]. intros t l again _. left. now destruct (occurs_unique starts again).
    - exact (onward m j (Nat.lt_le_incl _ _ (Tracking.hb_forward (clos_tn1_trans _ _ _ _ so_far))) IH edge). }
  clear j ordered.
  intros m j later IH
    [(before & v & n & o & previous & again)|[(_ & acquiring & _ & w & r & _ & seen & _)|edge]] t l happens apart.
  - destruct (occurs_unique happens again) as [<- _].
    destruct (IH t n previous) as [same|[begun earlier near]]; [intros e ? ?; apply apart; lia|now left|right].
    pose proof (round_grows t (le_n_S _ _ (Nat.lt_le_incl _ _ before))). split; [lia| |exact near].
    intros e v what also together beyond. apply (earlier e v what also together). lia.
  - exfalso. destruct acquiring as (v & n & o & range & again & atomic & strong).
    destruct (occurs_unique happens again) as [<- <-].
    assert (busy : contended k <> []) by (clear - seen quiet; induction seen as [w r [strong _]|];
                                           [exact (strong_contended strong)|assumption]).
    specialize (apart j l (le_n _) happens).
    destruct l; try discriminate; cbn [synchronisation acquires] in *;
      [rewrite atomic in apart; cbn in apart; congruence|].
    unfold fence_acquires in apart. destruct (contended k); congruence.
  - destruct edge as (v & value & t' & meet & source & answer & waited & leaves & ordering).
    destruct (occurs_unique happens leaves) as [<- ->].
    assert (whole : group_of meet = WholeBlock).
    { destruct (departure_waits leaves) as [(_ & e & vote & before & arrives & _) _].
      specialize (apart e _ (Nat.lt_lt_succ_r _ _ before) arrives). now destruct meet as [? [] []]. }
    destruct (awaited_by leaves waited) as (n & arrives & _ & _ & invited & number).
    pose proof (concerns_block invited) as together. pose proof (same_block_sym _ _ together) as back.
    rewrite (arrivals_at_departure leaves invited), whole, (arrivals_at_arrival (u := t) arrives), !met_round in number
      by (easy || now apply member_iff).
    assert (behind : round v m < round t (S j)) by (rewrite (round_event leaves); destruct meet as [? ? []];
                                                     [lia|discriminate]). right. split; [lia| |].
    + intros e w what also near beyond. enough (m < e) by lia.
      apply (earlier_round arrives I also); [eauto using same_block_trans|lia].
    + intros silent. destruct (IH v _ arrives) as [->|[_ _ near]]; [|exact back|eauto using same_block_trans].
      intros e what _ also. pose proof (all_declared _ _ _ also) as declared.
      destruct (acquires k what); [now rewrite declared in silent|easy].
Qed.

Lemma conflict_ordered {i j : nat} {x : location} :
  is_plain x -> i < j -> touches k G i x -> touches k G j x -> is_write k G i x -> ~ ~ hb k L G i j.
Proof.
  intros plain before first second writing unordered. pose proof second as (u & b & happens & _).
  apply (is_clean Race j (all_early _ _ _ happens)). right. exists i. repeat apply conj; eauto using never_strong.
  exists x. auto.
Qed.

Lemma written_touched {w : nat} {x : location} : is_write k G w x -> touches k G w x.
Proof. intros (b & t & a & value & happens & covering & _). now exists t, a. Qed.

Lemma writes_follow_list {v w : nat} {x : location} :
  is_plain x -> is_write k G v x -> is_write k G w x -> v < w -> ~ ~ co G v w.
Proof.
  intros plain first second before denied. apply (conflict_ordered plain before); auto using written_touched.
  intros ordered.
  destruct (co_total _ _ _ _ is_consistent v w x first second) as [forward|backward]; [lia|auto|auto|].
  apply (coherence _ _ _ _ is_consistent _ _ x ordered), t_step. right. now left.
Qed.

(** Byte [x] is [b] once the events before [n] have happened. *)
Definition holds_byte (n : nat) (x : location) (b : Z) : Prop :=
  (exists w, w < n /\ writes k G w x b /\ forall v, w < v < n -> ~ is_write k G v x) \/
  (forall v, v < n -> ~ is_write k G v x) /\ copy x = None /\ b = (contents L (in_allocation x) (byte x) mod 256)%Z.

(** At [x], coherence order is the order of the list. *)
Definition in_order (x : location) : Prop := forall v w, is_write k G v x -> is_write k G w x -> v < w -> ~ ~ co G v w.

Lemma plain_in_order {x : location} : is_plain x -> in_order x.
Proof. intros plain v w. now apply writes_follow_list. Qed.

Lemma reads_held {r : nat} {x : location} {b : Z} :
  in_order x ->
  (forall w, is_write k G w x -> w < r -> ~ match source_of G r (byte x) with Some v => co G v w | None => True end) ->
  reads k G r x b -> holds_byte r x b.
Proof.
  intros orderly fresh reading. pose proof (reads_written _ _ _ _ is_consistent _ _ _ reading) as source.
  pose proof reading as (t & a & value & happens & covering & _).
  destruct (source_of G r (byte x)) as [w|] eqn:from; [left; exists w|right].
  - split; [easy|]. split; [easy|]. intros v between writing.
    apply (orderly _ _ (ex_intro _ b (proj2 source)) writing); [lia|]. now apply fresh.
  - split; [intros v before writing; now apply (fresh v)|]. destruct (copy x) eqn:owned; [|auto].
    destruct (is_clean Memory r (all_early _ _ _ happens)). right. exists x. split; [now exists b|]. split; congruence.
Qed.

Lemma left_held {memory : Z -> Z -> Z} (allocation position : Z) :
  in_order (Location allocation None position) -> leaves_behind k L G memory ->
  holds_byte horizon (Location allocation None position) (memory allocation position).
Proof.
  intros orderly behind.
  destruct (behind allocation position) as [(w & writing & last)|[unwritten initial]]; [left; exists w|right; auto].
  split; [destruct writing as (t & a & v & happens%all_early & _); easy|]. split; [exact writing|].
  intros v between later.
  apply (orderly _ _ (ex_intro _ _ writing) later); [lia|]. intros ordered. apply (last v). repeat apply conj; auto.
  eexists. exact writing.
Qed.

(** Each thread of the block has arrived at the barrier that another has left. *)
Lemma arrival_before {n q : nat} {t u : thread} {l : label} :
  early_exit c = false -> occurs G n t l -> round t n = S q -> launched L u -> same_block t u = true ->
  exists i name kind value, i < n /\ occurs G i u (Arrives (Meeting name kind WholeBlock) value) /\ round u i = q /\
                            forall w a, occurs G w u (Accesses a) -> round u w <= q -> w < i.
Proof.
  intros strict happens number exists_u together. pose proof (same_block_sym _ _ together) as back.
  rewrite <- (met_round n together) in number.
  destruct (met_reached (in_group WholeBlock) t u (n := q) (j := n))
    as (j & m & source & answer & before & leaves & invited & whole & count); [lia|].
  destruct (partner _ leaves (Nat.lt_le_incl _ _ (all_early _ _ _ leaves)) exists_u invited whole)
    as [(i & earlier & [value arrives] & _ & invites_t & same_past)|[lenient _]]; [|congruence].
  assert (its_round : round u i = q) by (rewrite <- (met_round i back), <- count; unfold met; now rewrite same_past).
  destruct m as [name kind []]; [|discriminate]. exists i, name, kind, value. repeat apply conj; [lia|easy..|].
  intros w a accessing early.
  destruct (lt_eq_lt_dec w i) as [[first| ->]|later]; [easy|now destruct (occurs_unique arrives accessing)|].
  apply (met_after_arrival _ u t arrives invites_t whole accessing I) in later. rewrite !met_round in later by easy.
  lia.
Qed.

(** ** Elements *)

Local Open Scope Z_scope.

(** [bytes] bytes from [position], as the block of [viewer] sees them. *)
Record cell : Set := Cell { viewer : thread; cell_buffer : Z; cell_start : Z; cell_size : Z }.

Definition byte_at (e : cell) (i : Z) : location :=
  Location (cell_buffer e) (if is_shared k (cell_buffer e)
                             then Some (block_x (viewer e), block_y (viewer e), block_z (viewer e)) else None)
           (cell_start e + i).

Definition holds_value (n : nat) (e : cell) (value : Z) : Prop :=
  forall i, 0 <= i < cell_size e -> holds_byte n (byte_at e i) ((value / 256 ^ i) mod 256).

Definition strikes (e : cell) (u : thread) (a : access) : Prop :=
  stored a <> None /\
  (target a = cell_buffer e /\ offset a < cell_start e + cell_size e /\ cell_start e < offset a + size a) /\
  (is_shared k (cell_buffer e) = true -> same_block (viewer e) u = true).

Definition spared (e : cell) (from n : nat) : Prop :=
  forall w u a, (from <= w < n)%nat -> occurs G w u (Accesses a) -> ~ strikes e u a.

Lemma last_strike (e : cell) (n : nat) :
  spared e 0 n \/ exists w u a, (w < n)%nat /\ occurs G w u (Accesses a) /\ strikes e u a /\ spared e (S w) n.
Proof.
  set (test u a := (if stored a then true else false) &&
                   ((target a =? cell_buffer e) &&
                     ((offset a <? cell_start e + cell_size e) && (cell_start e <? offset a + size a))) &&
                   implb (is_shared k (cell_buffer e)) (same_block (viewer e) u)).
  assert (tested : forall u a, test u a = true <-> strikes e u a).
  { intros u a. unfold test, strikes. rewrite !andb_true_iff, Z.eqb_eq, !Z.ltb_lt, implb_true_iff.
    destruct (stored a); intuition congruence. }
  destruct (last_or_none (fun w => match nth_error (events G) w with Some (Event u _ (Accesses a)) => test u a
                           | _ => false end) n)
    as [none|(w & before & found & last)]; [left|right].
  - intros w u a between [reply happens] struck%tested. specialize (none w (proj2 between)). rewrite happens in none.
    congruence.
  - destruct (nth_error (events G) w) as [[u reply [|a| | | | |]]|] eqn:happens; try discriminate. exists w, u, a.
    split; [easy|]. split; [now exists reply|]. split; [now apply tested|].
    intros v t b between [given again] struck%tested. specialize (last v between). rewrite again in last. congruence.
Qed.

Lemma covers_cell (e : cell) (u : thread) (a : access) (i : Z) :
  covers k u a (byte_at e i) <->
  target a = cell_buffer e /\ offset a <= cell_start e + i < offset a + size a /\
  (is_shared k (cell_buffer e) = true -> same_block (viewer e) u = true).
Proof.
  unfold covers. cbn [byte_at in_allocation byte copy]. rewrite same_block_iff. split.
  - intros (<- & inside & same_copy). do 2 (split; [easy|]). intros shared. rewrite shared in same_copy.
    repeat split; congruence.
  - intros (-> & inside & together). do 2 (split; [easy|]). destruct is_shared; [|easy].
    now destruct together as (-> & -> & ->).
Qed.

Lemma write_strikes {e : cell} {from n w : nat} {i : Z} :
  spared e from n -> (from <= w < n)%nat -> 0 <= i < cell_size e -> ~ is_write k G w (byte_at e i).
Proof.
  intros clear between inside (b & u & a & v & happens & (same_buffer & within & together)%covers_cell & puts & _).
  apply (clear w u a between happens). repeat split; auto; congruence || lia.
Qed.

Lemma value_of_store {e : cell} {n w : nat} {u : thread} {a : access} {value v : Z} (ty : type) :
  holds_value n e value -> (w < n)%nat -> occurs G w u (Accesses a) -> strikes e u a -> spared e (S w) n ->
  offset a = cell_start e -> size a = cell_size e -> stored a = Some v -> size_of ty = cell_size e ->
  wrap ty value = wrap ty v.
Proof.
  intros held before happens (_ & [same_buffer _] & together) clear same_start same_size puts its_size.
  destruct (all_calm _ _ _ happens) as [_ sized]. apply wrap_of_bits; [lia|]. intros b in_range.
  pose proof (Z.div_mod b 8 ltac:(easy)) as split_b. pose proof (Z.mod_pos_bound b 8 eq_refl) as in_byte.
  assert (in_its_byte : forall x, Z.testbit x b = Z.testbit ((x / 256 ^ (b / 8)) mod 256) (b mod 8)).
  { intros x. change 256 with (2 ^ 8). rewrite <- Z.pow_mul_r, Z.mod_pow2_bits_low, Z.div_pow2_bits by lia. f_equal.
    lia. }
  rewrite (in_its_byte value), (in_its_byte v). f_equal. assert (inside : 0 <= b / 8 < cell_size e) by lia.
  assert (writing : writes k G w (byte_at e (b / 8)) ((v / 256 ^ (b / 8)) mod 256)).
  { exists u, a, v. split; [easy|]. split; [apply covers_cell; repeat split; auto; lia|]. split; [easy|].
    unfold byte_of. cbn [byte_at byte]. now rewrite same_start, Z.add_simpl_l. }
  destruct (held _ inside) as [(other & early & source & last)|[none _]];
    [|destruct (none w before); eexists; exact writing].
  destruct (lt_eq_lt_dec other w) as [[older| ->]|newer];
    [destruct (last w); [lia|eexists; exact writing]|exact (writes_unique source writing)|].
  destruct (write_strikes (w := other) clear ltac:(lia) inside). eexists. exact source.
Qed.

Lemma bytes_of_spared {e : cell} {n : nat} {value i : Z} :
  holds_value n e value -> spared e 0 n -> 0 <= i < cell_size e ->
  (value / 256 ^ i) mod 256 = contents L (cell_buffer e) (cell_start e + i) mod 256.
Proof.
  intros held clear inside.
  destruct (held i inside) as [(w & before & writing & _)|(_ & _ & initial)]; [|exact initial].
  destruct (write_strikes (w := w) clear ltac:(lia) inside). eexists. exact writing.
Qed.

Lemma load_holds {n : nat} {t : thread} {a : access} {v : Z} (e := Cell t (target a) (offset a) (size a)) :
  occurs G n t (Accesses a) -> loaded a = Some v ->
  (forall i b, 0 <= i < size a -> reads k G n (byte_at e i) b -> holds_byte n (byte_at e i) b) ->
  holds_value n e v.
Proof.
  intros happens gets held i inside. cbn [e cell_size] in inside. apply (held i _ inside). exists t, a, v.
  split; [easy|].
  split; [apply covers_cell; cbn; auto using same_block_refl with zarith|]. split; [easy|]. unfold byte_of.
  cbn [e byte_at byte cell_start]. now rewrite Z.add_simpl_l.
Qed.

Lemma final_holds {memory : Z -> Z -> Z} (behind : leaves_behind k L G memory) (t : thread) (allocation position : Z)
    (ty : type) :
  is_shared k allocation = false ->
  (forall i, 0 <= i < size_of ty -> in_order (Location allocation None (position + i))) ->
  holds_value horizon (Cell t allocation position (size_of ty))
    (little_endian (memory allocation) position (Z.to_nat (size_of ty))).
Proof.
  intros global orderly i inside. unfold byte_at. cbn [cell_buffer cell_start cell_size] in *. rewrite global.
  fold (Digits.digit (little_endian (memory allocation) position (Z.to_nat (size_of ty))) i).
  rewrite Digits.digit_little_endian by lia.
  pose proof (left_held allocation (position + i) (orderly i inside) behind) as held.
  rewrite Z.mod_small; [exact held|].
  destruct held as [(w & _ & (u & a & v & _ & _ & _ & ->) & _)|(_ & _ & ->)]; now apply Z.mod_pos_bound.
Qed.

Lemma plain_held {r : nat} {x : location} {b : Z} : is_plain x -> reads k G r x b -> holds_byte r x b.
Proof.
  intros plain reading. apply (reads_held (plain_in_order plain)); [|exact reading]. intros w writing before stale.
  apply (conflict_ordered plain before); auto using written_touched;
    [destruct reading as (t & a & v & happens & covering & _); now exists t, a|].
  intros ordered. exact (not_stale (ex_intro _ b reading) writing (conj before ordered) stale).
Qed.

Lemma unwritten_held {r : nat} {x : location} {b : Z} :
  (forall w, (w < r)%nat -> ~ is_write k G w x) -> reads k G r x b -> holds_byte r x b.
Proof.
  intros none reading. pose proof (reads_written _ _ _ _ is_consistent _ _ _ reading) as source.
  pose proof reading as (t & a & value & happens & _).
  destruct (source_of G r (byte x)) as [w|] eqn:from; [destruct (none w (proj1 source)); now exists b|right].
  split; [exact none|].
  destruct (copy x) eqn:owned; [|auto]. destruct (is_clean Memory r (all_early _ _ _ happens)). right. exists x.
  split; [now exists b|]. split; congruence.
Qed.

(** A store that strikes what a later access touches is the same thread's, or comes before a barrier. *)
Lemma strike_rounds {w n : nat} {u t : thread} {a b : access} :
  is_contended k (target b) = false -> aloof t n ->
  occurs G w u (Accesses a) -> occurs G n t (Accesses b) -> (w < n)%nat ->
  strikes (Cell t (target b) (offset b) (size b)) u a ->
  u = t \/ before_round w u t (round t n).
Proof.
  intros plain apart first second before (puts & overlap & together). cbn in overlap.
  destruct (all_calm _ _ _ first) as [_ size_a], (all_calm _ _ _ second) as [its_mode size_b].
  set (x := byte_at (Cell t (target b) (offset b) (size b)) (Z.max 0 (offset a - offset b))).
  assert (in_a : covers k u a x) by (apply covers_cell; cbn; repeat split; auto; lia).
  assert (in_b : covers k t b x) by (apply covers_cell; cbn; repeat split; auto using same_block_refl; lia).
  destruct (same_thread_spec u t) as [same|other]; [now left|right].
  assert (surely : ~ ~ before_round w u t (round t n)).
  { intros denied. apply (conflict_ordered (x := x) plain before); [now exists u, a|now exists t, b|..].
    { destruct (stored a) as [v|] eqn:value; [|easy]. now eexists _, u, a, v. }
    intros ordered.
    destruct (hb_rounds first ordered t _ second) as [same|earlier];
      [|easy|now rewrite (round_event second), Nat.add_0_r in earlier].
    intros i l [sooner| ->]%Nat.lt_succ_r%Nat.lt_eq_cases also; [exact (apart i l sooner also)|].
    destruct (occurs_unique second also) as [_ <-].
    cbn [acquires]. now rewrite (proj1 (its_mode plain)). }
  split.
  - apply Nat.nle_gt. intros wrong. apply surely. intros []. lia.
  - intros j v l happens near beyond. apply Nat.nle_gt. intros wrong. apply surely. intros [_ listed _].
    specialize (listed j v l happens near beyond). lia.
  - intros silent. apply not_false_is_true. intros far. apply surely. intros [_ _ near]. now rewrite near in far.
Qed.
End Rounds.

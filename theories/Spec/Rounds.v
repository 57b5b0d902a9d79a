(** * Memory that only barriers order
    Not trusted. Without atomics and without faults, a read takes the latest write in the list of
    events, and two threads share a written byte only within a block and across a barrier. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Export Meetings Reads Observer.
Import ListNotations.

Definition calm (l : label) : Prop :=
  match l with
  | Accesses a => mode_of a = Plain /\ (0 < size a)%Z
  | Leaves m _ _ => orders_memory m = true -> group_of m = WholeBlock
  | _ => True
  end.

Lemma tame_block_at (k : kernel) (f : frontier) (index : nat) : tame k f = true -> tame_block k f (block_at k index) = true.
Proof.
  intros all. unfold block_at. destruct (nth_in_or_default index (blocks k) (Block [] (Abort Memory))) as [listed| ->]; [|reflexivity].
  exact (proj1 (forallb_forall _ _) all _ listed).
Qed.

Lemma tame_step {k : kernel} {f : frontier} {c : contract} {L : launch} {t : thread} {s next : state} {reply : Z} {l : label} :
  tame k f = true -> tame_block k f (code s) = true -> step k c L t s reply = Some (l, next) -> calm l /\ tame_block k f (code next) = true.
Proof.
  intros all here. unfold step, run_terminator, run_instruction. destruct (instructions (code s)) as [|i rest] eqn:its_code.
  { destruct (status_of s), (ending (code s)); try discriminate; intros [= <- <-]; cbn [code calm]; auto using tame_block_at. }
  assert (finished : Some (finish k L t i rest s reply) = Some (l, next) -> calm l /\ tame_block k f (code next) = true).
  { unfold tame_block in here. rewrite its_code in here. apply andb_prop in here as [[first others]%andb_prop last].
    unfold finish. destruct effect as [what after] eqn:done. intros [= <- <-]. split; [|now apply andb_true_intro].
    destruct i as [| | | | |x a m|ty a m v| | |x name kind mask vote source]; try discriminate; injection done as <- _; try exact I;
      cbn [tame_instruction] in first; unfold tame_access in first; rewrite ?andb_true_iff, ?Z.ltb_lt in first.
    1, 2: now destruct m. now destruct mask, kind. }
  destruct (status_of s); [|exact finished|discriminate]. destruct find as [[]|]; [now intros [= <- <-]|].
  destruct i; try exact finished. now intros [= <- <-].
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
  all_calm : forall i t l, occurs G i t l -> calm l }.

Section Rounds.
Context {run : clean_run} {quiet : calm_run}.

Definition round (t : thread) (i : nat) : nat := how_many (in_group WholeBlock) (departed t i).

Lemma met_round {t u : thread} (i : nat) : same_block t u = true -> met (in_group WholeBlock) t u i = round t i.
Proof. intros together. apply met_in_group. now apply member_iff. Qed.

Lemma round_grows (t : thread) {i j : nat} : i <= j -> round t i <= round t j.
Proof. rewrite <- !(met_round _ (same_block_refl t)). apply met_grows. Qed.

Lemma round_event {i : nat} {t : thread} {l : label} :
  occurs G i t l -> round t (S i) = round t i + match l with Leaves (Meeting _ _ WholeBlock) _ _ => 1 | _ => 0 end.
Proof. intros happens. unfold round. rewrite (departed_event happens), how_many_app. now destruct l as [| | | |[? ? []]| |]. Qed.

Lemma whole_block {m : meeting} : in_group WholeBlock m = true -> group_of m = WholeBlock.
Proof. apply group_eqb_eq. Qed.

Lemma earlier_round {i j : nat} {t u : thread} {a : access} {l : label} :
  occurs G i t (Accesses a) -> occurs G j u l -> same_block t u = true -> round t i < round u j -> i < j.
Proof.
  intros first second together behind. rewrite <- (met_round i together), <- (met_round j (same_block_sym _ _ together)) in behind.
  refine (proj1 (behind_happens_before _ _ first I second (Nat.lt_le_incl _ _ (all_early _ _ _ second)) behind)).
  intros m whole%whole_block. unfold orders_memory. now rewrite whole.
Qed.

Lemma never_strong (i j : nat) : ~ morally_strong G i j.
Proof.
  intros [(t & l & o & s & u & m & p & r & here & atomic & _) (v & a & _ & _ & again & _)].
  destruct (occurs_unique here again) as [_ ->]. apply all_calm in again as [plain _]. cbn in atomic. congruence.
Qed.

Lemma hb_rounds {i j : nat} :
  hb k L G i j -> exists t l u m, occurs G i t l /\ occurs G j u m /\ (t = u /\ i < j \/ same_block t u = true /\ round t i < round u (S j)).
Proof.
  induction 1 as [i j [(before & t & l & m & first & second)|[(_ & _ & _ & w & r & _ & seen & _)|edge]]|i middle j _ early _ late].
  - exists t, l, t, m. auto.
  - exfalso. clear - seen quiet. induction seen as [w r [strong _]|]; [exact (never_strong _ _ strong)|assumption].
  - destruct edge as (u & value & t & m & source & answer & waited & leaves & ordering).
    pose proof (all_calm _ _ _ leaves ordering) as whole. destruct (awaited_by leaves waited) as (n & arrives & _ & _ & invited & number).
    pose proof (concerns_block invited) as together. pose proof (same_block_sym _ _ together) as back.
    rewrite (arrivals_at_departure leaves invited), whole, (arrivals_at_arrival (u := t) arrives), !met_round in number by (easy || now apply member_iff).
    do 4 eexists. split; [exact arrives|]. split; [exact leaves|]. right. split; [exact back|]. rewrite (round_event leaves).
    destruct m as [? ? []]; [lia|discriminate].
  - destruct early as (t & l & v & n & first & between & early), late as (v' & n' & u & m & again & second & late).
    destruct (occurs_unique between again) as [<- <-]. exists t, l, u, m. do 2 (split; [assumption|]).
    assert (round v (S middle) <= S (round v middle)) by (rewrite (round_event between); destruct n as [| | | |[? ? []]| |]; lia).
    destruct early as [[-> before]|[near fewer]], late as [[-> after]|[close more]]; [left; split; [easy|lia]|right..].
    + pose proof (round_grows v (Nat.lt_le_incl _ _ before)). split; [easy|lia].
    + pose proof (round_grows u (le_n_S _ _ (Nat.lt_le_incl _ _ after))). split; [easy|lia].
    + split; [eauto using same_block_trans|lia].
Qed.

Lemma conflict_ordered {i j : nat} : i < j -> conflict k G i j -> ~ ~ hb k L G i j.
Proof.
  intros before conflicting unordered. pose proof conflicting as (x & _ & (u & b & second & _) & _).
  apply (is_clean Race j (all_early _ _ _ second)). right. exists i. repeat apply conj; auto using never_strong.
Qed.

Lemma conflict_rounds {i j : nat} {t u : thread} {a b : access} :
  occurs G i t (Accesses a) -> occurs G j u (Accesses b) -> i < j -> conflict k G i j -> t = u \/ same_block t u = true /\ round t i < round u j.
Proof.
  intros first second before conflicting. destruct (same_thread_spec t u) as [same|other]; [now left|right].
  assert (~ ~ (same_block t u = true /\ round t i < round u j)) as ordered.
  { intros denied. apply (conflict_ordered before conflicting). intros (t' & l & u' & m & one & two & related)%hb_rounds.
    destruct (occurs_unique first one) as [<- _], (occurs_unique second two) as [<- _]. rewrite (round_event second), Nat.add_0_r in related. tauto. }
  destruct (same_block t u); [split; [easy|]; destruct (le_lt_dec (round u j) (round t i)); [|easy]|]; exfalso; apply ordered; intros []; easy || lia.
Qed.

Lemma written_touched {w : nat} {x : location} : is_write k G w x -> touches k G w x.
Proof. intros (b & t & a & value & happens & covering & _). now exists t, a. Qed.

Lemma writes_follow_list {v w : nat} {x : location} : is_write k G v x -> is_write k G w x -> v < w -> ~ ~ co G v w.
Proof.
  intros first second before denied. apply (conflict_ordered before); [exists x; auto using written_touched|]. intros ordered.
  destruct (co_total _ _ _ _ is_consistent v w x first second) as [forward|backward]; [lia|auto|auto|].
  apply (coherence _ _ _ _ is_consistent _ _ x ordered), t_step. right. now left.
Qed.

(** Byte [x] is [b] once the events before [n] have happened. *)
Definition holds_byte (n : nat) (x : location) (b : Z) : Prop :=
  (exists w, w < n /\ writes k G w x b /\ forall v, w < v < n -> ~ is_write k G v x) \/
  (forall v, v < n -> ~ is_write k G v x) /\ copy x = None /\ b = (contents L (in_allocation x) (byte x) mod 256)%Z.

Lemma reads_held {r : nat} {x : location} {b : Z} : reads k G r x b -> holds_byte r x b.
Proof.
  intros reading. pose proof (reads_written _ _ _ _ is_consistent _ _ _ reading) as source. pose proof reading as (t & a & value & happens & covering & _).
  assert (fresh : forall w, is_write k G w x -> w < r -> ~ match source_of G r (byte x) with Some v => co G v w | None => True end).
  { intros w writing before stale. apply (conflict_ordered before); [exists x; split; [|split; [exists t, a|]]; auto using written_touched|].
    intros ordered. exact (not_stale (ex_intro _ b reading) writing (conj before ordered) stale). }
  destruct (source_of G r (byte x)) as [w|] eqn:from; [left; exists w|right].
  - split; [easy|]. split; [easy|]. intros v between writing. apply (writes_follow_list (ex_intro _ b (proj2 source)) writing); [lia|]. now apply fresh.
  - split; [intros v before writing; now apply (fresh v)|]. destruct (copy x) eqn:owned; [|auto].
    destruct (is_clean Memory r (all_early _ _ _ happens)). right. exists x. split; [now exists b|]. split; congruence.
Qed.

Lemma left_held {memory : Z -> Z -> Z} (allocation position : Z) :
  leaves_behind k L G memory -> holds_byte horizon (Location allocation None position) (memory allocation position).
Proof.
  intros behind. destruct (behind allocation position) as [(w & writing & last)|[unwritten initial]]; [left; exists w|right; auto].
  split; [destruct writing as (t & a & v & happens%all_early & _); easy|]. split; [exact writing|]. intros v between later.
  apply (writes_follow_list (ex_intro _ _ writing) later); [lia|]. intros ordered. apply (last v). repeat apply conj; auto. eexists. exact writing.
Qed.

(** Each thread of the block has arrived at the barrier that another has left. *)
Lemma arrival_before {n q : nat} {t u : thread} {l : label} :
  early_exit c = false -> occurs G n t l -> round t n = S q -> launched L u -> same_block t u = true ->
  exists i name kind value, i < n /\ occurs G i u (Arrives (Meeting name kind WholeBlock) value) /\ round u i = q /\
                            forall w a, occurs G w u (Accesses a) -> round u w <= q -> w < i.
Proof.
  intros strict happens number exists_u together. pose proof (same_block_sym _ _ together) as back. rewrite <- (met_round n together) in number.
  destruct (met_reached (in_group WholeBlock) t u (n := q) (j := n)) as (j & m & source & answer & before & leaves & invited & whole & count); [lia|].
  destruct (partner _ leaves (Nat.lt_le_incl _ _ (all_early _ _ _ leaves)) exists_u invited whole)
    as [(i & earlier & [value arrives] & _ & invites_t & same_past)|[lenient _]]; [|congruence].
  assert (its_round : round u i = q) by (rewrite <- (met_round i back), <- count; unfold met; now rewrite same_past).
  destruct m as [name kind []]; [|discriminate]. exists i, name, kind, value. repeat apply conj; [lia|easy..|].
  intros w a accessing early. destruct (lt_eq_lt_dec w i) as [[first| ->]|later]; [easy|now destruct (occurs_unique arrives accessing)|].
  apply (met_after_arrival _ u t arrives invites_t whole accessing I) in later. rewrite !met_round in later by easy. lia.
Qed.

(** ** Elements *)

Local Open Scope Z_scope.

(** [bytes] bytes from [position], as the block of [viewer] sees them. *)
Record cell : Set := Cell { viewer : thread; cell_buffer : Z; cell_start : Z; cell_size : Z }.

Definition byte_at (e : cell) (i : Z) : location :=
  Location (cell_buffer e) (if is_shared k (cell_buffer e) then Some (block_x (viewer e), block_y (viewer e), block_z (viewer e)) else None)
           (cell_start e + i).

Definition holds_value (n : nat) (e : cell) (value : Z) : Prop :=
  forall i, 0 <= i < cell_size e -> holds_byte n (byte_at e i) ((value / 256 ^ i) mod 256).

Definition strikes (e : cell) (u : thread) (a : access) : Prop :=
  stored a <> None /\ (target a = cell_buffer e /\ offset a < cell_start e + cell_size e /\ cell_start e < offset a + size a) /\
  (is_shared k (cell_buffer e) = true -> same_block (viewer e) u = true).

Definition spared (e : cell) (from n : nat) : Prop := forall w u a, (from <= w < n)%nat -> occurs G w u (Accesses a) -> ~ strikes e u a.

Lemma last_strike (e : cell) (n : nat) :
  spared e 0 n \/ exists w u a, (w < n)%nat /\ occurs G w u (Accesses a) /\ strikes e u a /\ spared e (S w) n.
Proof.
  set (test u a := (if stored a then true else false) &&
                   ((target a =? cell_buffer e) && ((offset a <? cell_start e + cell_size e) && (cell_start e <? offset a + size a))) &&
                   implb (is_shared k (cell_buffer e)) (same_block (viewer e) u)).
  assert (tested : forall u a, test u a = true <-> strikes e u a).
  { intros u a. unfold test, strikes. rewrite !andb_true_iff, Z.eqb_eq, !Z.ltb_lt, implb_true_iff. destruct (stored a); intuition congruence. }
  destruct (last_or_none (fun w => match nth_error (events G) w with Some (Event u _ (Accesses a)) => test u a | _ => false end) n)
    as [none|(w & before & found & last)]; [left|right].
  - intros w u a between [reply happens] struck%tested. specialize (none w (proj2 between)). rewrite happens in none. congruence.
  - destruct (nth_error (events G) w) as [[u reply [|a| | | | |]]|] eqn:happens; try discriminate. exists w, u, a.
    split; [easy|]. split; [now exists reply|]. split; [now apply tested|].
    intros v t b between [given again] struck%tested. specialize (last v between). rewrite again in last. congruence.
Qed.

Lemma covers_cell (e : cell) (u : thread) (a : access) (i : Z) :
  covers k u a (byte_at e i) <->
  target a = cell_buffer e /\ offset a <= cell_start e + i < offset a + size a /\ (is_shared k (cell_buffer e) = true -> same_block (viewer e) u = true).
Proof.
  unfold covers. cbn [byte_at in_allocation byte copy]. rewrite same_block_iff. split.
  - intros (<- & inside & same_copy). do 2 (split; [easy|]). intros shared. rewrite shared in same_copy. repeat split; congruence.
  - intros (-> & inside & together). do 2 (split; [easy|]). destruct is_shared; [|easy]. now destruct together as (-> & -> & ->).
Qed.

Lemma write_strikes {e : cell} {from n w : nat} {i : Z} :
  spared e from n -> (from <= w < n)%nat -> 0 <= i < cell_size e -> ~ is_write k G w (byte_at e i).
Proof.
  intros clear between inside (b & u & a & v & happens & (same_buffer & within & together)%covers_cell & puts & _).
  apply (clear w u a between happens). repeat split; auto; congruence || lia.
Qed.

Lemma value_of_store {e : cell} {n w : nat} {u : thread} {a : access} {value v : Z} (ty : type) :
  holds_value n e value -> (w < n)%nat -> occurs G w u (Accesses a) -> strikes e u a -> spared e (S w) n ->
  offset a = cell_start e -> size a = cell_size e -> stored a = Some v -> size_of ty = cell_size e -> wrap ty value = wrap ty v.
Proof.
  intros held before happens (_ & [same_buffer _] & together) clear same_start same_size puts its_size.
  destruct (all_calm _ _ _ happens) as [_ sized]. apply wrap_of_bits; [lia|]. intros b in_range.
  pose proof (Z.div_mod b 8 ltac:(easy)) as split_b. pose proof (Z.mod_pos_bound b 8 eq_refl) as in_byte.
  assert (in_its_byte : forall x, Z.testbit x b = Z.testbit ((x / 256 ^ (b / 8)) mod 256) (b mod 8)).
  { intros x. change 256 with (2 ^ 8). rewrite <- Z.pow_mul_r, Z.mod_pow2_bits_low, Z.div_pow2_bits by lia. f_equal. lia. }
  rewrite (in_its_byte value), (in_its_byte v). f_equal. assert (inside : 0 <= b / 8 < cell_size e) by lia.
  assert (writing : writes k G w (byte_at e (b / 8)) ((v / 256 ^ (b / 8)) mod 256)).
  { exists u, a, v. split; [easy|]. split; [apply covers_cell; repeat split; auto; lia|]. split; [easy|].
    unfold byte_of. cbn [byte_at byte]. now rewrite same_start, Z.add_simpl_l. }
  destruct (held _ inside) as [(other & early & source & last)|[none _]]; [|destruct (none w before); eexists; exact writing].
  destruct (lt_eq_lt_dec other w) as [[older| ->]|newer]; [destruct (last w); [lia|eexists; exact writing]|exact (writes_unique source writing)|].
  destruct (write_strikes (w := other) clear ltac:(lia) inside). eexists. exact source.
Qed.

Lemma bytes_of_spared {e : cell} {n : nat} {value i : Z} :
  holds_value n e value -> spared e 0 n -> 0 <= i < cell_size e -> (value / 256 ^ i) mod 256 = contents L (cell_buffer e) (cell_start e + i) mod 256.
Proof.
  intros held clear inside. destruct (held i inside) as [(w & before & writing & _)|(_ & _ & initial)]; [|exact initial].
  destruct (write_strikes (w := w) clear ltac:(lia) inside). eexists. exact writing.
Qed.

Lemma load_holds {n : nat} {t : thread} {a : access} {v : Z} :
  occurs G n t (Accesses a) -> loaded a = Some v -> holds_value n (Cell t (target a) (offset a) (size a)) v.
Proof.
  intros happens gets i inside. cbn [cell_size] in inside. apply reads_held. exists t, a, v. split; [easy|].
  split; [apply covers_cell; cbn; auto using same_block_refl with zarith|]. split; [easy|]. unfold byte_of. cbn [byte_at byte cell_start]. now rewrite Z.add_simpl_l.
Qed.

(** A store that strikes what a later access touches is the same thread's, or in an earlier round of its block. *)
Lemma strike_rounds {w n : nat} {u t : thread} {a b : access} :
  occurs G w u (Accesses a) -> occurs G n t (Accesses b) -> (w < n)%nat -> strikes (Cell t (target b) (offset b) (size b)) u a ->
  u = t \/ same_block u t = true /\ (round u w < round t n)%nat.
Proof.
  intros first second before (puts & overlap & together). apply (conflict_rounds first second before). cbn in overlap.
  destruct (all_calm _ _ _ first) as [_ size_a], (all_calm _ _ _ second) as [_ size_b].
  set (x := byte_at (Cell t (target b) (offset b) (size b)) (Z.max 0 (offset a - offset b))).
  assert (in_a : covers k u a x) by (apply covers_cell; cbn; repeat split; auto; lia).
  assert (in_b : covers k t b x) by (apply covers_cell; cbn; repeat split; auto using same_block_refl; lia).
  exists x. split; [now exists u, a|]. split; [now exists t, b|left]. destruct (stored a) as [v|] eqn:value; [|easy]. now eexists _, u, a, v.
Qed.
End Rounds.

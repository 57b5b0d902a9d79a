(** * The history of a cell in a fair run
    Not trusted. The model speaks of bytes. Without races, a cell that is only written whole is read whole. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Export Timeline CellHistory.
From Cuq Require Import Digits.
Local Open Scope Z_scope.

Section Accesses.
Context {endless : fair_run}.

Definition access_at (i : nat) : access :=
  match event_at R i with Some (Event _ _ (Accesses a)) => a | _ => Access 0 0 0 Plain None None end.

Definition is_some (value : option Z) : bool := if value then true else false.
Definition unsigned (a : access) (value : option Z) : Z :=
  match value with Some v => v mod 256 ^ size a | None => 0 end.

Lemma access_is {i : nat} {t : thread} {a : access} : happens R i t (Accesses a) -> actor_at i = t /\ access_at i = a.
Proof. unfold actor_at, access_at. now intros [reply ->]. Qed.

Lemma access_happens {i : nat} :
  is_some (loaded (access_at i)) = true \/ is_some (stored (access_at i)) = true ->
  happens R i (actor_at i) (Accesses (access_at i)).
Proof.
  unfold happens, actor_at, access_at. destruct (event_at R i) as [[t reply []]|]; try (now intros []).
  now exists reply.
Qed.

Lemma strong_both_ways {G : execution} {i j : nat} : morally_strong G i j -> morally_strong G j i.
Proof.
  intros [(t & l & o & s & u & m & p & r & ?) (t' & a & u' & b & ? & ? & ? & ?)].
  split; [exists u, m, p, r, t, l, o, s; tauto|exists u', b, t', a; auto].
Qed.

Lemma no_race {n i j : nat} {x : location} :
  is_write k (until R n) i x -> is_read k (until R n) j x \/ is_write k (until R n) j x -> i <> j ->
  ~ ~ (morally_strong (until R n) i j \/ hb k L (until R n) i j \/ hb k L (until R n) j i).
Proof.
  intros writing accessing distinct unordered.
  assert (first : touches k (until R n) i x) by (destruct writing as (b & t & a & v & ? & ? & _); now exists t, a).
  assert (second : touches k (until R n) j x).
  { destruct accessing as [(b & t & a & v & ? & ? & _)|(b & t & a & v & ? & ? & _)]; now exists t, a. }
  pose proof (@strong_both_ways (until R n) j i).
  destruct (Nat.lt_ge_cases i j); [apply (is_faultless n Race j); right; exists i|
                                   apply (is_faultless n Race i); right; exists j];
    (split; [lia|split; [exists x|]; tauto]).
Qed.

Section Cell.
(** [bytes] bytes from [place]. In shared memory, they are those of the block of [user]. *)
Variables (buffer place bytes : Z) (user : thread) (first : Z).

Definition reaches_copy (i : nat) : bool :=
  (target (access_at i) =? buffer) && (if is_shared k buffer then same_block user (actor_at i) else true).

Definition hit (i : nat) : bool := reaches_copy i && (size (access_at i) =? bytes) && (offset (access_at i) =? place).

Definition history_of : cell_history :=
  CellHistory actor_at (fun i => hit i && is_some (loaded (access_at i))) (fun i => hit i &&
    is_some (stored (access_at i)))
    (fun i => unsigned (access_at i) (loaded (access_at i))) (fun i => unsigned (access_at i) (stored (access_at i)))
    (fun i => run_source R i place) (run_co R) first.
Local Notation H := history_of.

Definition written_whole (i : nat) : Prop :=
  reaches_copy i = true -> is_some (stored (access_at i)) = true ->
  offset (access_at i) < place + bytes -> place < offset (access_at i) + size (access_at i) -> hit i = true.

Hypothesis sized : 0 < bytes.
Hypothesis whole : forall i, written_whole i.
Hypothesis starts : is_shared k buffer = false ->
  first = little_endian (contents L buffer) place (Z.to_nat bytes) mod 256 ^ bytes.

Let spot (d : Z) : location :=
  Location buffer (if is_shared k buffer then Some (block_x user, block_y user, block_z user) else None) (place + d).
Let model (n : nat) : consistent k c L (until R n) := always_consistent _ _ _ _ _ is_fair n.
Let low : 0 <= 0 < bytes := conj (Z.le_refl 0) sized.

Lemma hit_covers {i : nat} {d : Z} :
  hit i = true -> 0 <= d < bytes ->
  covers k (actor_at i) (access_at i) (spot d) /\ size (access_at i) = bytes /\
  forall v, byte_of (access_at i) v (spot d) = digit (v mod 256 ^ size (access_at i)) d.
Proof.
  intros [[[its_target%Z.eqb_eq near]%andb_prop its_size%Z.eqb_eq]%andb_prop its_offset%Z.eqb_eq]%andb_prop inside.
  unfold covers, byte_of. cbn [spot in_allocation byte copy]. rewrite its_target, its_size, its_offset.
  repeat split; try lia.
  - destruct is_shared; [|reflexivity]. now apply same_block_iff in near as (-> & -> & ->).
  - intros v. now rewrite Z.add_simpl_l, digit_low.
Qed.

Lemma gets_reads {n r : nat} {d : Z} :
  gets H r = true -> (r < n)%nat -> 0 <= d < bytes -> reads k (until R n) r (spot d) (digit (value_got H r) d).
Proof.
  intros [hitting loading]%andb_prop early inside. destruct (hit_covers hitting inside) as (covering & _ & digits).
  pose proof (access_happens (or_introl loading)). cbn [value_got history_of].
  destruct loaded as [v|] eqn:value; [|easy].
  exists (actor_at r), (access_at r), v. rewrite occurs_until, digits. auto.
Qed.

Lemma puts_write {n w : nat} {d : Z} :
  puts H w = true -> (w < n)%nat -> 0 <= d < bytes -> is_write k (until R n) w (spot d).
Proof.
  intros [hitting storing]%andb_prop early inside. destruct (hit_covers hitting inside) as (covering & _).
  pose proof (access_happens (or_intror storing)). destruct stored as [v|] eqn:value; [|easy].
  eexists. exists (actor_at w), (access_at w), v. rewrite occurs_until. auto.
Qed.

Lemma gets_read {n r : nat} {d : Z} :
  gets H r = true -> (r < n)%nat -> 0 <= d < bytes -> is_read k (until R n) r (spot d).
Proof. intros. eexists. now apply gets_reads. Qed.

Lemma byte_origin {r : nat} {d : Z} :
  gets H r = true -> 0 <= d < bytes ->
  match run_source R r (place + d) with
  | Some w => (w < r)%nat /\ puts H w = true /\ digit (value_got H r) d = digit (value_put H w) d
  | None => is_shared k buffer = false /\ digit (value_got H r) d = digit first d
  end.
Proof.
  intros getting inside. pose proof (gets_reads getting (le_n (S r)) inside) as reading.
  pose proof (reads_written _ _ _ _ (model (S r)) _ _ _ reading) as from. cbn [source_of until spot byte] in from.
  destruct (run_source R r (place + d)) as [w|] eqn:source.
  - destruct from as (earlier & t & a & v & [_ [<- <-]%access_is]%occurs_until & (its_target & covered & its_copy) &
      value & ->).
    cbn [spot in_allocation byte copy] in its_target, covered, its_copy. rewrite <- its_target in its_copy.
    assert (hitting : hit w = true).
    { apply whole; [|now rewrite value|lia..]. unfold reaches_copy. rewrite <- its_target, Z.eqb_refl.
      destruct (is_shared k buffer); [|reflexivity]. apply same_block_iff. repeat split; congruence. }
    cbn [puts value_put history_of]. rewrite hitting, value. repeat split; [exact earlier|]. now apply hit_covers.
  - assert (global : is_shared k buffer = false).
    { apply not_true_is_false. intros shared. apply (is_faultless (S r) Memory r). right. exists (spot d).
      split; [eexists; exact reading|]. split; [cbn [spot copy]; now rewrite shared|exact source]. }
    split; [exact global|]. rewrite (starts global), (digit_low _ bytes), digit_little_endian by lia. apply from.
    cbn [spot copy]. now rewrite global.
Qed.

Lemma writes_ordered (v w : nat) : puts H v = true -> puts H w = true -> v <> w -> ~ run_co R v w -> ~ ~ run_co R w v.
Proof.
  intros v_puts w_puts distinct forward backward. set (n := S (v + w)).
  assert (v_writes : is_write k (until R n) v (spot 0)) by (apply puts_write; auto; lia).
  assert (w_writes : is_write k (until R n) w (spot 0)) by (apply puts_write; auto; lia).
  pose proof (co_total _ _ _ _ (model n) v w _ v_writes w_writes distinct).
  pose proof (co_total _ _ _ _ (model n) w v _ w_writes v_writes (not_eq_sym distinct)).
  apply (no_race v_writes (or_intror w_writes) distinct). cbn [co until] in *. tauto.
Qed.

Lemma reads_before {n r w : nat} {d : Z} :
  gets H r = true -> puts H w = true -> (r < n)%nat -> (w < n)%nat -> r <> w -> 0 <= d < bytes ->
  match run_source R r (place + d) with Some v => run_co R v w | None => True end -> rb_at k (until R n) (spot d) r w.
Proof. intros. repeat split; auto using gets_read, puts_write. Qed.

Lemma untorn {r w : nat} {d e : Z} :
  gets H r = true -> 0 <= d < bytes -> 0 <= e < bytes -> run_source R r (place + d) = Some w ->
  ~ match run_source R r (place + e) with Some v => run_co R v w | None => True end.
Proof.
  intros getting in_d in_e source stale. pose proof (byte_origin getting in_d) as from. rewrite source in from.
  destruct from as (earlier & putting & _). pose proof (gets_read getting (le_n (S r)) in_d) as reading.
  apply (reads_before (n := S r) getting putting) in stale; try lia.
  refine (no_race (puts_write (n := S r) putting _ in_d) (or_introl reading) _ _); try lia.
  intros [strong|[ordered|ordered]].
  - exact (no_tearing _ _ _ _ (model (S r)) _ _ (spot d) _ strong (conj reading source) stale).
  - apply (coherence _ _ _ _ (model (S r)) _ _ (spot e) ordered), t_step. auto.
  - apply (coherence _ _ _ _ (model (S r)) _ _ (spot d) ordered), t_step. left. now split.
Qed.

Lemma one_origin {r : nat} {d : Z} : gets H r = true -> 0 <= d < bytes -> run_source R r (place + d) = origin H r.
Proof.
  intros getting inside. cbn [origin history_of]. rewrite <- (Z.add_0_r place) at 2.
  pose proof (fun w => untorn (w := w) getting inside low) as first_fresh.
  pose proof (fun w => untorn (w := w) getting low inside) as other_fresh.
  pose proof (byte_origin getting inside) as from_other. pose proof (byte_origin getting low) as from_first.
  destruct (run_source R r (place + d)) as [v|], (run_source R r (place + 0)) as [w|];
    [|now destruct (first_fresh v)|now destruct (other_fresh w)|reflexivity].
  destruct (Nat.eq_dec v w) as [->|distinct]; [reflexivity|].
  destruct (writes_ordered v w); [apply from_other|apply from_first|auto..].
Qed.

Lemma values_small {i : nat} (value : option Z) :
  hit i = true -> unsigned (access_at i) value mod 256 ^ bytes = unsigned (access_at i) value.
Proof.
  intros hitting. destruct (hit_covers hitting low) as (_ & <- & _). destruct value; [apply Zmod_mod|reflexivity].
Qed.

Lemma in_program_order {n i j : nat} :
  gets H i = true \/ puts H i = true -> gets H j = true \/ puts H j = true -> actor_at i = actor_at j ->
    (i < j < n)%nat ->
  hb k L (until R n) i j.
Proof.
  intros accessing next same earlier. apply t_step. left. split; [lia|].
  exists (actor_at j), (Accesses (access_at i)), (Accesses (access_at j)).
  split; apply occurs_until; (split; [lia|]); [rewrite <- same|]; apply access_happens;
    [destruct accessing as [[]%andb_prop|[]%andb_prop]|destruct next as [[]%andb_prop|[]%andb_prop]]; auto.
Qed.

Theorem history_coherent : coherent H.
Proof.
  split.
  - intros r getting. pose proof (fun d => byte_origin (d := d) getting) as from.
    assert (digits : forall v, v mod 256 ^ bytes = v ->
      (forall d, 0 <= d < bytes -> digit (value_got H r) d = digit v d) ->
                               value_got H r = v).
    { intros v <- same. rewrite <- (same_digits (value_got H r)) by (lia || intros; rewrite same, digit_low by easy;
        easy).
      symmetry. now apply values_small, (andb_prop _ _ getting). }
    pose proof (from 0 low) as lowest. rewrite (one_origin getting low) in lowest.
    destruct (origin H r) as [w|] eqn:source; [destruct lowest as (earlier & putting & _); repeat split; try easy|];
      (apply digits; [|intros d inside; specialize (from d inside); rewrite (one_origin getting inside), source in from;
        easy]).
    + now apply values_small, (andb_prop _ _ putting).
    + cbn [first_held history_of]. rewrite (starts (proj1 lowest)). apply Zmod_mod.
  - exact (co_irreflexive _ _ _ _ (model 0)).
  - exact (co_transitive _ _ _ _ (model 0)).
  - exact writes_ordered.
  - intros u w getting u_puts w_puts distinct stale backward. set (n := S (u + w)).
    assert (u_writes : is_write k (until R n) u (spot 0)) by (apply puts_write; auto; lia).
    assert (w_writes : is_write k (until R n) w (spot 0)) by (apply puts_write; auto; lia).
    assert (missed : rb_at k (until R n) (spot 0) u w) by (apply reads_before; rewrite ?Z.add_0_r; auto; lia).
    apply (no_race u_writes (or_intror w_writes) distinct). intros [strong|[ordered|ordered]].
    + exact (atomicity _ _ _ _ (model n) _ _ _ u_writes strong missed backward).
    + apply (coherence _ _ _ _ (model n) _ _ (spot 0) ordered), t_step. right. now left.
    + apply (coherence _ _ _ _ (model n) _ _ (spot 0) ordered), t_step. auto.
  - intros v w v_puts w_puts same earlier backward.
    apply (coherence _ _ _ _ (model (S w)) v w (spot 0)); [apply in_program_order; auto|]. apply t_step. right. left.
    repeat split; auto using puts_write.
  - intros r w s getting putting same sooner source backward. rewrite <- (one_origin getting low) in source.
    pose proof (byte_origin getting low) as from. rewrite source in from. destruct from as (earlier & s_puts & _).
    assert (taken : rf_at k (until R (S w)) (spot 0) s r) by (split; [apply gets_read; auto; lia|exact source]).
    destruct (Nat.eq_dec r w) as [->|distinct].
    { exact (update_follows _ _ _ _ (model (S w)) _ _ _ taken (puts_write putting (le_n _) low) backward). }
    apply (coherence _ _ _ _ (model (S w)) r w (spot 0)); [apply in_program_order; auto; lia|].
    apply t_trans with s; apply t_step; [right; left|now left]. repeat split; try apply puts_write; auto; lia.
  - intros w putting. destruct (seen_in_the_end _ _ _ _ _ is_fair w) as [time seen]. exists (time + S w)%nat.
    intros r late getting stale. apply (proj2 (seen (S r) r (spot 0) ltac:(lia))).
    apply reads_before; rewrite ?Z.add_0_r; auto; lia.
Qed.

(** A read of shared memory has a source, which is no write that the reader has overwritten. *)
Theorem shared_source {r : nat} :
  is_shared k buffer = true -> gets H r = true ->
  exists w, (w < r)%nat /\ puts H w = true /\ value_got H r = value_put H w /\
            forall v, (w < v < r)%nat -> puts H v = true -> actor_at w = actor_at v -> actor_at v <> actor_at r.
Proof.
  intros shared getting. pose proof (origin_puts _ history_coherent r getting) as from.
  pose proof (byte_origin getting low) as lowest. pose proof (one_origin getting low) as source.
  rewrite source in lowest.
  destruct (origin H r) as [w|]; [|destruct lowest; congruence]. destruct from as (earlier & putting & same). exists w.
  repeat split; try assumption. intros v between other rewritten own.
  apply (writes_ordered v w other putting); [lia|apply (own_writes_ordered _ history_coherent w v); easy|].
  intros after.
  apply (coherence _ _ _ _ (model (S r)) v r (spot 0)); [apply in_program_order; auto; lia|]. apply t_step. do 2 right.
  apply reads_before; auto; try lia. now rewrite source.
Qed.

(** ** Without the accesses that set the cell up *)

Variable late : nat -> bool.

Definition late_hit (i : nat) : bool := hit i && late i.

Definition late_history : cell_history :=
  CellHistory actor_at (fun i => late_hit i && is_some (loaded (access_at i)))
    (fun i => late_hit i && is_some (stored (access_at i))) (value_got H) (value_put H)
    (fun i => match origin H i with Some s => if late s then Some s else None | None => None end) (run_co R) first.

Hypothesis set_up : forall s, puts H s = true -> late s = false ->
  value_put H s = first /\ forall w, puts H w = true -> late w = true -> hb k L (until R (S (s + w))) s w.

Lemma late_access (i : nat) (test : bool) : late_hit i && test = true <-> hit i && test = true /\ late i = true.
Proof. unfold late_hit. rewrite !andb_true_iff. tauto. Qed.

Lemma misses_early {r w : nat} :
  gets H r = true -> puts late_history w = true -> misses late_history r w -> ~ ~ misses H r w.
Proof.
  intros from%(origin_puts _ history_coherent) [putting after]%late_access. unfold misses. cbn [origin late_history].
  destruct (origin H r) as [s|]; [|tauto]. destruct from as (_ & s_puts & _). destruct (late s) eqn:early; [tauto|].
  intros _. apply (writes_ordered w s putting s_puts); [congruence|]. intros backward.
  apply (coherence _ _ _ _ (model _) s w (spot 0) (proj2 (set_up s s_puts early) w putting after)), t_step.
  right. left. repeat split; try apply puts_write; auto; lia.
Qed.

Theorem late_history_coherent : coherent late_history.
Proof.
  pose proof history_coherent as all. split; try apply all.
  - intros r [from%(origin_puts _ all) _]%late_access. cbn [origin late_history].
    destruct (origin H r) as [s|]; [|exact from]. destruct from as (earlier & putting & same).
    destruct (late s) eqn:early; [|exact (eq_trans same (proj1 (set_up s putting early)))].
    repeat split; try assumption. now apply late_access.
  - intros v w [? _]%late_access [? _]%late_access. now apply all.
  - intros u w [getting _]%late_access [u_puts _]%late_access w_puts distinct stale backward.
    apply (misses_early getting w_puts stale). intros missed. apply late_access in w_puts as [w_puts _].
    exact (no_write_between _ all u w getting u_puts w_puts distinct missed backward).
  - intros v w [? _]%late_access [? _]%late_access. now apply (own_writes_ordered _ all).
  - intros r w s [getting _]%late_access [putting _]%late_access same sooner source.
    apply (own_reads_ordered _ all r w s getting putting same sooner). cbn [origin late_history] in source.
    destruct (origin H r) as [other|]; [now destruct (late other)|easy].
  - intros w putting. destruct (seen_at_last _ all w (proj1 (proj1 (late_access _ _) putting))) as [n fresh]. exists n.
    intros r after [getting _]%late_access stale. exact (misses_early getting putting stale (fresh r after getting)).
Qed.
End Cell.
End Accesses.

(** * What the operations on a cell read
    Not trusted. The model speaks of bytes. Since all writes to a cell are morally strong or come
    before a barrier, an operation reads one whole write or the start value, and no two updates read the same. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Export Tracking.
From Cuq Require Import Digits Unsigned.
Import ListNotations.
Local Open Scope Z_scope.

Lemma overlaps_cell (gap cell first bytes at_byte : Z) :
  0 < gap -> cell mod gap = 0 -> first <= at_byte < first + bytes -> 0 <= at_byte - cell < gap ->
  first mod gap + bytes <= gap -> first mod gap = first - cell.
Proof.
  intros apart aligned covered inside fits. pose proof (Z.div_mod cell gap). pose proof (Z.div_mod first gap).
  pose proof (Z.mod_pos_bound first gap apart). enough (cell / gap = first / gap) by nia. nia.
Qed.

Section Cells.
Context {run : clean_run} {lawful : lawful_run}.
Variable C : cells.

Definition kept : Prop := involves P (cells_in C) = true /\ forall i, acts i -> true_at i (keeps_cells k c P C).

Definition operates (i : nat) : Prop := acts i /\ true_at i (operation k C).
Definition puts (i : nat) : Prop := operates i /\ true_at i (sensed Stores).
Definition gets (i : nat) : Prop := operates i /\ true_at i (sensed Loads).

Definition same_cell (i j : nat) : Prop :=
  shown i Offset = shown j Offset /\ (in_shared k C = true -> same_block (who i) (who j) = true).

Lemma same_cell_refl (i : nat) : same_cell i i.
Proof. split; auto using same_block_refl. Qed.

Lemma same_cell_sym {i j : nat} : same_cell i j -> same_cell j i.
Proof. intros []. split; auto using same_block_sym. Qed.

Lemma same_cell_trans {i j n : nat} : same_cell i j -> same_cell j n -> same_cell i n.
Proof. intros [] []. split; [congruence|eauto using same_block_trans]. Qed.

Lemma same_name {thread_terms : list term} {key : Z} {i j : nat} :
  same_cell i j -> is_named C thread_terms key i -> is_named C thread_terms key j -> who i = who j.
Proof.
  intros [same_offset near] [place block] named. rewrite same_offset in *. apply (named_block named); [|exact place].
  destruct in_shared; auto.
Qed.

Definition spot (i : nat) (d : Z) : location :=
  Location (cells_in C) (if in_shared k C then Some (block_x (who i), block_y (who i), block_z (who i))
                          else None) (shown i Offset + d).

Lemma same_spot {i j : nat} (d : Z) : same_cell i j -> spot i d = spot j d.
Proof.
  unfold spot. intros [-> near]. destruct in_shared; [|reflexivity].
  now destruct (proj1 (same_block_iff _ _) (near eq_refl)) as (-> & -> & ->).
Qed.

Definition at_first (i : nat) : Z := value_at L (start_value C) [shown i Offset].

Lemma eval_start (i : nat) : eval L (seen i) (start_of C) = at_first i.
Proof. apply eval_applied. Qed.

Definition is_unclosed (i : nat) : Prop :=
  forall rounds, closing C = Some rounds -> in_shared k C = true -> barriers_left (who i) i < value_at L rounds [].

Lemma means_opened (i : nat) :
  true_at i (opened k C) <-> is_unclosed i /\ (in_shared k C = true -> opening C <= barriers_left (who i) i).
Proof.
  unfold opened, unless_closed, is_unclosed. destruct (closing C) as [rounds|], (in_shared k C); try (now split).
  - spell. rewrite eval_applied. split; [intros [early late]; split; [now intros ? [= <-]|easy]|].
    intros [early late]. split; [now apply early|now apply late].
  - split; [easy|now intros [_ late]; apply late].
Qed.

Lemma means_unless_closed {i : nat} {t : term} :
  is_unclosed i -> true_at i (unless_closed k C Implies t) -> true_at i t.
Proof.
  unfold unless_closed, is_unclosed. destruct (closing C) as [rounds|], (in_shared k C); auto.
  spell. rewrite eval_applied. intros early implied. now apply implied, early.
Qed.

Let bytes : Z := size_of (cell_type C).
Hypothesis is_kept : kept.

Lemma well_spaced {i : nat} : acts i -> numeric (cell_type C) = true /\ 0 < bytes <= spacing C.
Proof.
  intros [[number fits%Z.leb_le]%means_Truth%andb_prop _]%is_kept. repeat split; try assumption. subst bytes.
  now destruct (cell_type C).
Qed.

Lemma operation_access {i : nat} :
  operates i -> exists a, in_full i a /\ target a = cells_in C /\ offset a = shown i Offset /\ size a = bytes /\
                          true_at i (starts_right k c P C) /\ forall d, 0 <= d < bytes -> covers k (who i) a (spot i d).
Proof.
  intros (acting & placed & _ & strong).
  destruct (reached acting (proj1 placed) (proj1 is_kept)) as (a & full & its_target).
  destruct (proj2 is_kept i acting) as (_ & sized & _).
  destruct sized as [its_size starts]; [split; [exact placed|apply means_Or; now left]|].
  destruct (in_full_place full) as (_ & its_offset & same_size). change (shown i Size = bytes) in its_size.
  exists a. do 5 (split; [easy || congruence|]). intros d inside. unfold covers. cbn [spot in_allocation byte copy].
  rewrite its_target.
  repeat split; lia.
Qed.

Lemma puts_writes {w : nat} {d : Z} : puts w -> 0 <= d < bytes -> is_write k G w (spot w d).
Proof.
  intros [(a & full & _ & _ & _ & _ & covering)%operation_access storing] inside.
  destruct (in_full_stores full storing) as [v value].
  eexists. exists (who w), a, v. split; [apply full|auto].
Qed.

Lemma gets_reads {r : nat} {d : Z} : gets r -> 0 <= d < bytes -> reads k G r (spot r d) (digit (shown r Got) d).
Proof.
  intros [(a & full & _ & its_offset & its_size & _ & covering)%operation_access loading] inside.
  destruct (in_full_loads full loading) as (v & value & ->). exists (who r), a, v. split; [apply full|].
  do 2 (split; [auto|]).
  unfold byte_of. cbn [spot byte]. rewrite its_offset, Z.add_simpl_l. apply digit_low. lia.
Qed.

Lemma cell_near {i j : nat} :
  operates i -> operates j -> same_cell i j -> confined P = true -> same_block (who i) (who j) = true.
Proof.
  intros (a & _ & _ & _ & _ & first & _)%operation_access (b & _ & _ & _ & _ & second & _)%operation_access
    [same_offset near] narrow.
  unfold starts_right in *. destruct in_shared; [auto|]. rewrite narrow in *.
  destruct first as [_ first], second as [_ second].
  unfold is_at in first, second. spell in first. spell in second. rewrite !eval_applied in first, second.
  cbn [map] in first, second.
  rewrite same_offset in first. apply same_block_iff. destruct first as (x & y & z), second as (x' & y' & z').
  exact (conj (eq_trans x (eq_sym x')) (conj (eq_trans y (eq_sym y')) (eq_trans z (eq_sym z')))).
Qed.

Lemma operations_strong {i j : nat} : operates i -> operates j -> same_cell i j -> morally_strong G i j.
Proof.
  intros first second same. split.
  - refine (wide_inclusive (proj1 (signals_mode (proj1 first)) _) (proj1 (signals_mode (proj1 second)) _)
             (cell_near first second same));
      [apply first|apply second].
  - destruct (operation_access first) as (a & [at_i _] & _ & ? & ? & _),
      (operation_access second) as (b & [at_j _] & _ & ? & ? & _), same.
    exists (who i), a, (who j), b. repeat split; congruence.
Qed.

Lemma puts_ordered {v w : nat} : puts v -> puts w -> same_cell v w -> v <> w -> co G v w \/ co G w v.
Proof.
  intros first second same distinct. destruct (well_spaced (proj1 (proj1 first))) as [_ sized].
  apply (co_total _ _ _ _ is_consistent v w (spot w 0)); [rewrite <- (same_spot 0 same)| |exact distinct|right];
    try (apply puts_writes; [assumption|lia]). apply operations_strong; [apply first|apply second|exact same].
Qed.

(** Any write to a byte of the cell writes all of it. *)
Lemma cell_write {r w : nat} {d b : Z} :
  operates r -> 0 <= d < bytes -> (w < r)%nat -> writes k G w (spot r d) b ->
  same_cell w r /\ b = digit (shown w Gave) d /\ shown w Gave mod 256 ^ bytes = shown w Gave /\
  (puts w \/ shown w Gave = at_first r /\ forall v, operates v -> same_cell v r -> hb k L G w v).
Proof.
  intros operating. destruct (operation_access operating) as (read & [at_r _] & _).
  destruct operating as (acting & [_ aligned] & [r_unclosed _]%means_opened & _). intros inside earlier
    (t & a & v & happens & (its_target & covered & its_copy) & value & ->).
  cbn [spot in_allocation byte copy] in *. pose proof (acts_early acting) as early.
  destruct (well_spaced acting) as [_ sized].
  assert (writing : acts w) by (apply (occurs_acts happens); [lia|reflexivity]). destruct (who_what happens) as [<- _].
  assert (full : in_full w a) by (apply (access_in_full happens); rewrite <- its_target; apply is_kept).
  destruct (in_full_place full) as (reaching & its_offset & its_size), (in_full_stored full value) as [storing gave].
  rewrite <- its_target in reaching, its_copy. destruct (proj2 is_kept w writing) as (_ & shaped & placed).
  specialize (placed (conj reaching storing)). unfold past_cell in aligned. spell in aligned.
  assert (remainder : (offset a - first_cell C) mod spacing C + size a <= spacing C ->
                      (offset a - first_cell C) mod spacing C =
                        offset a - first_cell C - (shown r Offset - first_cell C)).
  { apply (overlaps_cell _ _ _ _ (shown r Offset + d - first_cell C)); lia. }
  apply means_If in placed as [[at_cell placed]|[_ clear]];
    [|unfold past_cell in clear; spell in clear; fold bytes in clear;
                                                              rewrite its_offset, its_size in clear; lia].
  destruct shaped as [same_size starts]; [split; [now split|apply means_Or; now right]|].
  change (shown w Size = bytes) in same_size.
  assert (same : same_cell w r).
  { unfold past_cell in at_cell. spell in at_cell. rewrite its_offset in at_cell. split; [lia|]. intros shared.
    fold (in_shared k C) in its_copy. rewrite shared in its_copy. apply same_block_iff. repeat split; congruence. }
  split; [exact same|]. split; [|split].
  { unfold byte_of. cbn [spot byte]. rewrite gave, digit_low by lia. unfold digit. do 3 f_equal. destruct same. lia. }
  { rewrite gave, <- its_size, same_size. apply Zmod_mod. }
  apply means_If in placed as [[open strong]|[closed start]]; [left; now repeat (split; try assumption)|right].
  assert (strict : in_shared k C = true -> early_exit c = false).
  { intros shared. unfold starts_right in starts. rewrite shared in starts.
    now apply negb_true_iff, (means_Truth (L := L) (seen w)). }
  assert (unclosed : is_unclosed w).
  { intros rounds closes shared. specialize (r_unclosed rounds closes shared). apply Z.nle_gt. intros late.
    enough (r < w)%nat by lia. apply hb_forward, (earlier_round (strict shared) at_r writing); [|lia].
    now apply same_block_sym, same. }
  apply (means_unless_closed unclosed) in start. rewrite means_opened in closed.
  split; [unfold at_first; rewrite <- (proj1 same); fold (at_first w); now rewrite <- eval_start|].
  intros other (other_acts & _ & [_ other_open]%means_opened & _) [_ near]. destruct same as [_ close].
  destruct (in_shared k C); [|now destruct closed].
  apply (earlier_round (strict eq_refl) happens other_acts); [eauto using same_block_trans, same_block_sym|].
  specialize (other_open eq_refl). apply Z.nle_gt. intros late. apply closed. split; [exact unclosed|lia].
Qed.

Definition reads_at (d : Z) (r : nat) (source : option nat) : Prop :=
  match source with
  | Some w => (w < r)%nat /\ puts w /\ same_cell w r /\ source_of G r (byte (spot r d)) = Some w
  | None => forall w, puts w -> same_cell w r -> match source_of G r (byte (spot r d)) with Some v => co G v w
  | None => True end
  end.

Definition offered (r : nat) (source : option nat) : Z :=
  match source with Some w => shown w Gave | None => at_first r end.

Lemma byte_source {r : nat} {d : Z} :
  gets r -> 0 <= d < bytes ->
  exists source, reads_at d r source /\ digit (shown r Got) d = digit (offered r source) d /\
    offered r source mod 256 ^ bytes = offered r source.
Proof.
  intros getting inside. pose proof (gets_reads getting inside) as reading. destruct getting as [operating _].
  pose proof (reads_written _ _ _ _ is_consistent _ _ _ reading) as origin. unfold reads_at.
  destruct source_of as [w|] eqn:source.
  - destruct origin as [earlier writing].
    destruct (cell_write operating inside earlier writing) as (same & value & small & [putting|[start first]]);
      [now exists (Some w)|].
    exists None. cbn [offered]. rewrite <- start. split; [|easy]. intros v putting near.
    specialize (first v (proj1 putting) near).
    pose proof (puts_writes putting inside) as v_writes. rewrite (same_spot d near) in v_writes.
    pose proof (ex_intro _ _ writing : is_write k G w (spot r d)) as w_writes. pose proof (hb_forward first).
    destruct (co_total _ _ _ _ is_consistent w v _ w_writes v_writes) as [ordered|backward];
      [lia|now left|exact ordered|].
    destruct (coherence _ _ _ _ is_consistent _ _ (spot r d) first). apply t_step. right. now left.
  - exists None. split; [easy|]. destruct (operation_access operating) as (a & _ & _ & _ & _ & starts & _).
    unfold starts_right in starts. destruct (in_shared k C) eqn:shared.
    + pose proof (acts_early (proj1 operating)). pose proof limit_early. destruct (is_clean Memory r); [lia|]. right.
      exists (spot r d). split; [eexists; exact reading|]. split; [|exact source]. cbn [spot copy]. now rewrite shared.
    + destruct starts as [starts _]. spell in starts. rewrite eval_start in starts. cbn [offered].
      rewrite (eval_as_unsigned _ _ _ _ (little_endian (contents L (cells_in C)) (shown r Offset) (Z.to_nat bytes)))
        in starts;
        [|apply (well_spaced (proj1 operating))|reflexivity].
      rewrite <- starts. split; [|apply Zmod_mod]. rewrite (digit_low _ bytes), digit_little_endian by lia.
      apply origin. cbn [spot copy]. now rewrite shared.
Qed.

Lemma reads_before {r w : nat} {d : Z} {source : option nat} :
  gets r -> 0 <= d < bytes -> reads_at d r source -> puts w -> same_cell w r -> r <> w ->
  match source with Some v => co G v w | None => True end -> rb_at k G (spot r d) r w.
Proof.
  intros getting inside origin putting same distinct later. split; [eexists; now apply gets_reads|].
  split; [rewrite <- (same_spot d same); now apply puts_writes|]. split; [exact distinct|].
  destruct source; [now destruct origin as (_ & _ & _ & ->)|now apply origin].
Qed.

Lemma reads_at_rf {r w : nat} {d : Z} :
  gets r -> 0 <= d < bytes -> reads_at d r (Some w) -> morally_strong G w r /\ rf_at k G (spot r d) w r.
Proof.
  intros getting inside (_ & putting & same & source).
  split; [apply operations_strong; [apply putting|apply getting|exact same]|].
  split; [eexists; now apply gets_reads|exact source].
Qed.

Definition reads_from (r : nat) (source : option nat) : Prop :=
  gets r /\ reads_at 0 r source /\ shown r Got = offered r source.

Theorem whole_source {r : nat} : gets r -> exists source, reads_from r source.
Proof.
  intros getting. destruct (well_spaced (proj1 (proj1 getting))) as [_ sized]. assert (first : 0 <= 0 < bytes) by lia.
  destruct (byte_source getting first) as (source & origin & _ & small). exists source. do 2 (split; [assumption|]).
  assert (untorn : forall d e w other, 0 <= d < bytes -> 0 <= e < bytes -> reads_at d r (Some w) ->
           reads_at e r other ->
                                       ~ match other with Some v => co G v w | None => True end).
  { intros d e w other in_d in_e from_w from_other later. destruct (reads_at_rf getting in_d from_w) as [strong taken].
    destruct from_w as (earlier & putting & same & _).
    apply (no_tearing _ _ _ _ is_consistent _ _ _ (spot r e) strong taken).
    apply (reads_before getting in_e from_other); auto. lia. }
  rewrite <- small. replace (shown r Got) with (shown r Got mod 256 ^ bytes).
  2: { destruct (operation_access (proj1 getting)) as (a & full & _ & _ & <- & _).
       destruct (in_full_loads full (proj2 getting)) as (v & _ & ->). apply Zmod_mod. }
  apply same_digits; [lia|]. intros d inside. destruct (byte_source getting inside) as (other & from_other & -> & _).
  do 2 f_equal.
  destruct other as [v|], source as [w|];
    [|now destruct (untorn d 0 v None)|now destruct (untorn 0 d w None)|reflexivity].
  destruct (Nat.eq_dec v w) as [->|distinct]; [reflexivity|]. pose proof origin as (_ & w_puts & w_near & _).
  pose proof from_other as (_ & v_puts & v_near & _).
  destruct (puts_ordered v_puts w_puts (same_cell_trans v_near (same_cell_sym w_near)) distinct);
    [now destruct (untorn 0 d w (Some v))|now destruct (untorn d 0 v (Some w))].
Qed.

Lemma reads_from_observes {r w : nat} : reads_from r (Some w) -> observes k G w r.
Proof.
  intros (getting & origin & _). destruct (well_spaced (proj1 (proj1 getting))) as [_ sized].
  destruct (reads_at_rf (d := 0) getting ltac:(lia) origin). apply t_step. eauto.
Qed.

Theorem one_successor {u v : nat} {source : option nat} :
  puts u -> puts v -> same_cell u v -> reads_from u source -> reads_from v source -> u = v.
Proof.
  assert (unordered : forall u v, puts u -> puts v -> same_cell u v -> reads_from u source -> reads_from v source ->
           u <> v -> ~ co G v u).
  { clear u v. intros u v u_puts v_puts same (u_gets & u_from & _) (v_gets & v_from & _) distinct.
    destruct (well_spaced (proj1 (proj1 u_puts))) as [_ sized]. assert (first : 0 <= 0 < bytes) by lia.
    apply (atomicity _ _ _ _ is_consistent u v _ (puts_writes u_puts first)
            (operations_strong (proj1 u_puts) (proj1 v_puts) same)).
    apply (reads_before u_gets first u_from v_puts (same_cell_sym same) distinct). destruct source as [w|]; [|exact I].
    pose proof v_from as (earlier & w_puts & near & _).
    destruct (puts_ordered w_puts v_puts near) as [|backward]; [lia|assumption|].
    now destruct (update_follows _ _ _ _ is_consistent _ _ _ (proj2 (reads_at_rf v_gets first v_from))
                   (puts_writes v_puts first)). }
  intros u_puts v_puts same u_from v_from. destruct (Nat.eq_dec u v) as [|distinct]; [assumption|].
  destruct (puts_ordered u_puts v_puts same distinct); [destruct (unordered v u)|destruct (unordered u v)];
    auto using same_cell_sym.
Qed.
End Cells.

Arguments same_cell_sym {run lawful C i j}.
Arguments same_cell_trans {run lawful C i j n}.

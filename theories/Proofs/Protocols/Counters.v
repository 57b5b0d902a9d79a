(** * Counters
    Not trusted. Each draw past the allowance uses up a number below the supply, so there are too few for the counter to
    wrap, and each reads what the one before wrote. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Export Operations.
From Cuq Require Import Succession.
Import ListNotations.
Local Open Scope Z_scope.

Section Counters.
Context {run : clean_run} {lawful : lawful_run} {C : cells} {q : quota}.
Hypothesis counts : counter_of P = Some (C, q).

Let total : Z := value_at L (supply q) [].
Let width : Z := value_at L (keys q) [].
Let base : Z := value_at L (allowance q) [].
Definition final_ticket : Z := value_at L (allowance q) [] + greatest_step q * (value_at L (supply q) [] - 1).

Lemma eval_last_ticket (env : valuation) : eval L env (last_ticket q) = final_ticket.
Proof. unfold last_ticket. spell. now rewrite !eval_applied. Qed.

Lemma counter_legal {i : nat} : acts i -> true_at i (keeps_cells k c P C) /\ true_at i (keeps_quota k C q).
Proof. intros (_ & counted & _)%acts_legal. now rewrite counts in counted. Qed.

Lemma counter_kept : kept C.
Proof.
  split; [unfold involves; now rewrite counts, Z.eqb_refl, orb_true_r|]. intros i acting. apply (counter_legal acting).
Qed.

Definition is_draw (i : nat) : Prop := puts C i /\ true_at i (sensed Loads).

Lemma is_draw_iff (i : nat) : is_draw i <-> acts i /\ true_at i (draws k C).
Proof. unfold is_draw, puts, operates, draws, sets. spell. tauto. Qed.

Lemma draw_acts {i : nat} : is_draw i -> acts i.
Proof. now intros []%is_draw_iff. Qed.

Definition upward (n : Z) : Z := if descending q then 0 - n else n.
Definition from_count (i : nat) : Z := eval L (seen i) (count_before q).
Definition to_count (i : nat) : Z := eval L (seen i) (count_after q).

Lemma eval_rising (env : valuation) (t : term) : eval L env (rising q t) = upward (eval L env t).
Proof. unfold rising, upward. now destruct descending. Qed.

Lemma count_read {r : nat} {source : option nat} :
  reads_from C r source -> from_count r = match source with Some w => to_count w | None => upward (at_first C r) end.
Proof.
  intros (_ & _ & value). unfold from_count, to_count, count_before, count_after. rewrite eval_rising, value.
  destruct source; now rewrite ?eval_rising.
Qed.

Definition key_at (d : nat) : Z := eval L (seen d) (key_of q).
Definition serial (d : nat) : Z := key_at d + notes (who d) d Spent * width.

Lemma quota_sane {i : nat} : acts i -> 0 <= least_step q /\ 0 < greatest_step q /\ upward (at_first C i) <= base.
Proof.
  intros (_ & [[least%Z.leb_le most%Z.ltb_lt]%means_Truth%andb_prop allowed] & _)%counter_legal. spell in allowed.
  now rewrite eval_rising, eval_start, eval_applied in allowed.
Qed.

Lemma draw_legal {d : nat} :
  is_draw d ->
  gets C d /\ is_named C (drawer q) (key_at d) d /\ 0 <= key_at d < width /\ serial d < total /\ 0 <= least_step q /\
  0 < greatest_step q /\
  (from_count d < final_ticket -> from_count d + least_step q <= to_count d <= from_count d + greatest_step q).
Proof.
  intros putting. pose proof putting as [acting drawing]%is_draw_iff.
  destruct (counter_legal acting) as (_ & _ & rules & _), (quota_sane acting) as (least & most & _).
  destruct (rules drawing) as (keyed & named%means_is_thread & within & stepping). spell in keyed. spell in within.
  spell in stepping.
  rewrite !eval_applied, eval_noted in within. rewrite eval_applied in keyed. rewrite eval_last_ticket in stepping.
  split; [split; apply putting|]. now repeat (split; [assumption|]).
Qed.

Definition last_draw (t : thread) (i d : nat) : Prop :=
  is_draw d /\ who d = t /\ notes t i Draws = notes t d Draws + 1 /\
  notes t i Drawn = shown d Offset /\ notes t i DrawnFrom = from_count d /\ notes t i DrawnTo = to_count d /\
  (d < i)%nat.

Lemma draws_mean (t : thread) {i : nat} :
  (i <= limit)%nat ->
  0 <= notes t i Draws /\ (forall d, (d < i)%nat -> is_draw d -> who d = t -> notes t d Draws < notes t i Draws) /\
  (0 < notes t i Draws -> exists d, last_draw t i d).
Proof.
  induction i as [|i IH]; intros early; [split; [easy|split; [lia|easy]]|].
  destruct (IH ltac:(lia)) as (natural & grown & latest).
  assert (unchanged : ~ (is_draw i /\ who i = t) -> forall d, (d < S i)%nat -> is_draw d -> who d = t ->
           notes t d Draws < notes t i Draws).
  { intros other d earlier. destruct (Nat.eq_dec d i) as [->|]; [tauto|apply grown; lia]. }
  assert (still : 0 < notes t i Draws -> exists d, last_draw t i d /\ (d < S i)%nat).
  { intros [d last]%latest. exists d. split; [exact last|apply Nat.lt_lt_succ_r, last]. }
  rewrite is_draw_iff in unchanged. unfold last_draw in *.
  destruct (note_cases t early) as [(acting & <- & next)|[idle next]]; rewrite !next;
    [|split; [|split; [apply unchanged|intros [d ?]%still; exists d]]; tauto].
  cbn [next_note]. rewrite counts. branch drawing other.
  - spell. rewrite eval_noted. split; [lia|]. split.
    + intros d earlier putting same. destruct (Nat.eq_dec d i) as [->|]; [lia|].
      specialize (grown d ltac:(lia) putting same). lia.
    + intros _. exists i. split; [now apply is_draw_iff|repeat split; lia].
  - rewrite !eval_noted. split; [|split; [apply unchanged|intros [d ?]%still; exists d]]; tauto.
Qed.

Lemma draws_natural {d : nat} : is_draw d -> 0 <= notes (who d) d Draws.
Proof. intros early%draw_acts%acts_early. apply draws_mean. lia. Qed.

Lemma means_drew_last {i : nat} {cell : term} :
  acts i -> true_at i (drew_last q cell) ->
  exists d, is_draw d /\ (d < i)%nat /\ who d = who i /\ shown d Offset = eval L (seen i) cell /\
    final_ticket <= from_count d.
Proof.
  intros early%acts_early last. unfold drew_last in last. spell in last. rewrite !eval_noted, eval_last_ticket in last.
  destruct (draws_mean (who i) (i := i)) as (_ & _ & [d (? & ? & ?)]); [lia..|]. exists d.
  repeat (split; [assumption || lia|]). lia.
Qed.

(** A write that is no draw comes after the last one. *)
Lemma draw_or_reset {w : nat} :
  puts C w -> is_draw w \/ to_count w <= final_ticket /\
  exists d, is_draw d /\ (d < w)%nat /\ same_cell C d w /\ final_ticket <= from_count d.
Proof.
  intros putting. destruct (means_or_not (L := L) (seen w) (sensed Loads)) as [loading|resetting]; [now left|right].
  destruct putting as [[acting operating] storing], (counter_legal acting) as (_ & _ & _ & allowed).
  destruct (allowed (conj (conj operating storing) resetting))
    as [(d & drawing & earlier & same & cell & last)%(means_drew_last acting) low].
  spell in low. rewrite eval_last_ticket in low. split; [exact low|]. exists d. do 2 (split; [assumption|]).
  split; [|exact last].
  split; [exact cell|]. rewrite same. auto using same_block_refl.
Qed.

Definition charged (d : nat) : Prop := base < from_count d + greatest_step q.

Lemma spent_means (t : thread) {i : nat} :
  (i <= limit)%nat ->
  0 <= notes t i Spent /\
  forall d, (d < i)%nat -> is_draw d -> charged d -> who d = t -> notes t d Spent < notes t i Spent.
Proof.
  induction i as [|i IH]; intros early; [split; [easy|lia]|]. destruct (IH ltac:(lia)) as [natural grown].
  enough (notes t i Spent <= notes t (S i) Spent /\
           (is_draw i -> charged i -> who i = t -> notes t i Spent < notes t (S i) Spent)) as [kept more].
  { split; [lia|]. intros d earlier putting paid same. destruct (Nat.eq_dec d i) as [->|]; [auto|].
    specialize (grown d ltac:(lia) putting paid same). lia. }
  rewrite is_draw_iff.
  destruct (note_cases t early) as [(acting & <- & next)|[idle next]]; rewrite next; [|split; [lia|tauto]].
  cbn [next_note]. rewrite counts. branch paying free; spell; rewrite eval_noted; (split; [lia|]); [lia|].
  intros [_ drawing] paid. destruct free. split; [exact drawing|]. unfold is_charged. spell. now rewrite eval_applied.
Qed.

Lemma serial_key {d : nat} (key count : Z) :
  is_draw d -> 0 <= key < width -> serial d = key + count * width -> notes (who d) d Spent = count /\ key_at d = key.
Proof.
  intros (_ & _ & keyed & _)%draw_legal small same. unfold serial in same. apply (Z.div_mod_unique width); lia.
Qed.

Lemma serials_differ {d e : nat} :
  is_draw d -> charged d -> is_draw e -> same_cell C d e -> (d < e)%nat -> serial d <> serial e.
Proof.
  intros first paid second same earlier equal.
  destruct (draw_legal first) as (_ & d_named & _), (draw_legal second) as (_ & e_named & keyed & _).
  destruct (serial_key _ _ first keyed equal) as [same_count same_key]. rewrite same_key in d_named.
  pose proof (same_name C same d_named e_named) as one_thread. rewrite one_thread in same_count.
  destruct (spent_means (who e) (Nat.lt_le_incl _ _ (acts_early (draw_acts second)))) as [_ grown].
  specialize (grown d earlier first paid one_thread). lia.
Qed.

(** Some draws from the cell of [w], the latest first: [w], and earlier ones that are not free. *)
Inductive earlier_draws : nat -> list nat -> Prop :=
| only_draw (w : nat) : is_draw w -> earlier_draws w [w]
| later_draw (v w : nat) (all : list nat) :
    earlier_draws v all -> charged v -> is_draw w -> same_cell C v w -> (v < w)%nat -> earlier_draws w (w :: all).

Let serials (all : list nat) : list nat := map (fun d => Z.to_nat (serial d)) all.

Lemma serial_range {d : nat} : is_draw d -> 0 <= serial d < total.
Proof.
  intros putting. pose proof (acts_early (draw_acts putting)).
  destruct (spent_means (who d) (i := d)) as [? _], (draw_legal putting) as (_ & _ & ? & ? & _); unfold serial in *;
    nia.
Qed.

Lemma earlier_serials {w : nat} {all : list nat} :
  earlier_draws w all ->
  (forall d, In d all -> is_draw d /\ same_cell C d w /\ (d = w \/ (d < w)%nat /\ charged d)) /\ NoDup (serials all).
Proof.
  induction 1 as [w putting|v w all _ [members distinct] paid putting same earlier].
  { split; [intros d [<-|[]]; auto using same_cell_refl|repeat constructor; easy]. }
  assert (others : forall d, In d all -> is_draw d /\ same_cell C d w /\ (d < w)%nat /\ charged d).
  { intros d (drawing & near & early)%members. split; [easy|]. split; [exact (same_cell_trans near same)|].
    destruct early as [->|[]]; split; (assumption || lia). }
  split; [intros d [<-|?%others]; [auto using same_cell_refl|tauto]|].
  constructor; [|exact distinct]. intros (d & equal & (drawing & near & early & d_paid)%others)%in_map_iff.
  pose proof (serial_range drawing). pose proof (serial_range putting).
  pose proof (serials_differ drawing d_paid putting near early). lia.
Qed.

Lemma serials_in_supply {w : nat} {all : list nat} : earlier_draws w all -> incl (serials all) (seq 0 (Z.to_nat total)).
Proof. intros [members _]%earlier_serials n (d & <- & [?%serial_range _]%members)%in_map_iff. apply in_seq. lia. Qed.

Lemma few_draws {w : nat} {all : list nat} : earlier_draws w all -> 0 < Z.of_nat (length all) <= total.
Proof.
  intros listed. pose proof (NoDup_incl_length (proj2 (earlier_serials listed)) (serials_in_supply listed)) as few.
  unfold serials in few. rewrite map_length, seq_length in few. destruct listed; cbn [length] in *; lia.
Qed.

Lemma has_room {v w : nat} {all : list nat} :
  earlier_draws v all -> from_count v <= base + greatest_step q * (Z.of_nat (length all) - 1) ->
  is_draw w -> same_cell C v w -> (v < w)%nat -> from_count v < final_ticket.
Proof.
  intros listed bound putting same earlier. destruct (quota_sane (draw_acts putting)) as (_ & most & _).
  unfold final_ticket. fold total base.
  destruct (Z.lt_ge_cases base (from_count v + greatest_step q)) as [paid|free]; [|apply few_draws in listed; nia].
  pose proof (few_draws (later_draw v w all listed paid putting same earlier)) as few. cbn [length] in few. nia.
Qed.

Lemma ticket_bound {w : nat} :
  is_draw w -> exists all, earlier_draws w all /\ from_count w <= base + greatest_step q * (Z.of_nat (length all) - 1).
Proof.
  induction w as [w IH] using lt_wf_ind. intros putting. destruct (draw_legal putting) as [getting _].
  destruct (whole_source C counter_kept getting) as [[v|] origin]; rewrite (count_read origin).
  2: { exists [w]. pose proof (quota_sane (draw_acts putting)). split; [now constructor|cbn [length]; lia]. }
  destruct origin as (_ & (earlier & [v_puts|(_ & d & drawing & sooner & near & last)]%draw_or_reset & same & _) & _).
  2: { assert (before : (d < w)%nat) by lia. destruct (IH d before drawing) as (all & listed & bound).
       pose proof (has_room listed bound putting (same_cell_trans near same) before). lia. }
  destruct (IH v earlier v_puts) as (all & listed & bound).
  destruct (draw_legal v_puts) as (_ & _ & _ & _ & _ & _ & stepping).
  specialize (stepping (has_room listed bound putting same earlier)).
  destruct (Z.lt_ge_cases base (from_count v + greatest_step q)) as [paid|free]; [exists (w :: all)|exists [w]];
    (split; [econstructor; eassumption|cbn [length]; lia]).
Qed.

Lemma source_draws {v w : nat} : is_draw w -> reads_from C w (Some v) -> is_draw v.
Proof.
  intros putting (_ & (earlier & [v_draws|(_ & d & drawing & sooner & near & last)]%draw_or_reset & same & _) & _);
    [exact v_draws|].
  destruct (ticket_bound drawing) as (all & listed & bound).
  pose proof (has_room listed bound putting (same_cell_trans near same)). lia.
Qed.

Theorem ticket_in_supply {w : nat} : is_draw w -> from_count w <= final_ticket.
Proof.
  intros putting.
  destruct (ticket_bound putting) as (all & few%few_draws & bound),
    (draw_legal putting) as (_ & _ & _ & _ & _ & most & _).
  unfold final_ticket. fold total base. nia.
Qed.

Theorem draws_in_order {d w : nat} :
  is_draw d -> is_draw w -> same_cell C d w -> (d < w)%nat ->
  observes k G d w /\ from_count d < final_ticket /\ from_count d + least_step q <= to_count d <= from_count w.
Proof.
  intros d_puts w_puts same earlier. destruct (draw_legal d_puts) as (_ & _ & _ & _ & least & most & _).
  set (member := fun r => is_draw r /\ same_cell C r w).
  assert (line : clos_trans nat (fun p r => member r /\ reads_from C r (Some p)) d w).
  { apply in_line; [| | |easy|now split; [|apply same_cell_refl]|exact earlier].
    - intros r [[getting _]%draw_legal _]. exact (whole_source C counter_kept getting).
    - intros r p [r_draws near] origin. pose proof (source_draws r_draws origin).
      destruct origin as (_ & (before & _ & close & _) & _).
      split; [split; [easy|exact (same_cell_trans close near)]|easy].
    - intros r s before [r_puts r_near] [s_puts s_near].
      exact (one_successor C counter_kept (proj1 r_puts) (proj1 s_puts)
              (same_cell_trans r_near (same_cell_sym s_near))). }
  assert (drawing : forall r, member r -> is_draw r) by now intros r []. clearbody member.
  clear d_puts w_puts same earlier.
  induction line as [p r [r_puts%drawing origin]|p s r _ [first ?] _ [second ?]];
    [|split; [exact (t_trans _ _ _ _ _ first second)|lia]].
  split; [exact (reads_from_observes C counter_kept origin)|]. rewrite (count_read origin).
  pose proof (source_draws r_puts origin) as p_puts. destruct origin as (_ & (earlier & _ & same & _) & _).
  destruct (ticket_bound p_puts) as (all & listed & bound), (draw_legal p_puts) as (_ & _ & _ & _ & _ & _ & stepping).
  pose proof (has_room listed bound r_puts same earlier). lia.
Qed.

(** Once the supply has run out, every key has drawn. *)
Theorem all_drew {w : nat} (key : Z) :
  is_draw w -> final_ticket <= from_count w \/ final_ticket < to_count w -> 0 <= key < width -> key < total ->
  exists d, is_draw d /\ same_cell C d w /\ key_at d = key /\ (d = w \/ observes k G d w).
Proof.
  intros putting exhausted keyed supplied. destruct (ticket_bound putting) as (all & listed & bound).
  destruct (draw_legal putting) as (_ & _ & _ & _ & _ & most & stepping),
    (earlier_serials listed) as [members distinct].
  assert (complete : total <= Z.of_nat (length all)) by (unfold final_ticket in *;
                                                          fold total base in stepping, exhausted; nia).
  assert (In (Z.to_nat key) (serials all)) as (d & equal & (drawing & same & early)%members)%in_map_iff.
  { apply (NoDup_length_incl distinct (l' := seq 0 (Z.to_nat total)));
      [|exact (serials_in_supply listed)|apply in_seq; lia].
    unfold serials. rewrite seq_length, map_length. lia. }
  exists d. do 2 (split; [assumption|]). pose proof (serial_range drawing).
  split; [apply (serial_key key 0 drawing keyed); lia|].
  destruct early as [|[earlier _]]; [now left|right]. now apply draws_in_order.
Qed.
End Counters.

Arguments final_ticket {run} q.
Arguments key_at {run lawful} q d.
Arguments last_draw {run lawful} C q t i d.
Arguments is_draw {run lawful} C i.
Arguments from_count {run lawful} q i.
Arguments to_count {run lawful} q i.

(** * Counters
    Not trusted. Each draw uses up a number below the supply, so there are too few for the counter to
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
Definition final_ticket : Z := start_value C + greatest_step q * (value_at L (supply q) [] - 1).

Lemma eval_last_ticket (env : valuation) : eval L env (last_ticket C q) = final_ticket.
Proof. unfold last_ticket. spell. now rewrite eval_applied. Qed.

Lemma counter_legal {i : nat} : acts i -> true_at i (keeps_cells k c P C) /\ true_at i (keeps_quota k C q).
Proof. intros (_ & counted & _)%acts_legal. now rewrite counts in counted. Qed.

Lemma counter_kept : kept C.
Proof. split; [unfold involves; now rewrite counts, Z.eqb_refl, orb_true_r|]. intros i acting. apply (counter_legal acting). Qed.

Lemma puts_draws (i : nat) : puts C i <-> acts i /\ true_at i (draws k C).
Proof. unfold puts, operates, draws. spell. tauto. Qed.

Definition key_at (d : nat) : Z := eval L (seen d) (key_of q).
Definition serial (d : nat) : Z := key_at d + notes (who d) d Draws * width.

Lemma draw_legal {d : nat} :
  puts C d ->
  gets C d /\ is_named C (drawer q) (key_at d) d /\ 0 <= key_at d < width /\ serial d < total /\ 0 <= least_step q /\ 0 < greatest_step q /\
  (shown d Got < final_ticket -> shown d Got + least_step q <= shown d Gave <= shown d Got + greatest_step q).
Proof.
  intros putting. pose proof putting as [acting drawing]%puts_draws.
  destruct (counter_legal acting) as (_ & [least%Z.leb_le most%Z.ltb_lt]%means_Truth%andb_prop & rules).
  destruct (rules drawing) as (loading & keyed & named%means_is_thread & within & stepping). spell in keyed. spell in within. spell in stepping.
  rewrite !eval_applied, eval_noted in within. rewrite eval_applied in keyed. rewrite eval_last_ticket in stepping.
  split; [split; [apply putting|exact loading]|]. now repeat (split; [assumption|]).
Qed.

Definition last_draw (t : thread) (i d : nat) : Prop :=
  puts C d /\ who d = t /\ notes t i Draws = notes t d Draws + 1 /\
  notes t i Drawn = shown d Offset /\ notes t i DrawnFrom = shown d Got /\ notes t i DrawnTo = shown d Gave.

Lemma draws_mean (t : thread) {i : nat} :
  (i <= limit)%nat ->
  0 <= notes t i Draws /\ (forall d, (d < i)%nat -> puts C d -> who d = t -> notes t d Draws < notes t i Draws) /\
  (0 < notes t i Draws -> exists d, last_draw t i d).
Proof.
  induction i as [|i IH]; intros early; [split; [easy|split; [lia|easy]]|]. destruct (IH ltac:(lia)) as (natural & grown & latest).
  assert (unchanged : ~ (puts C i /\ who i = t) -> forall d, (d < S i)%nat -> puts C d -> who d = t -> notes t d Draws < notes t i Draws).
  { intros other d earlier. destruct (Nat.eq_dec d i) as [->|]; [tauto|apply grown; lia]. }
  rewrite puts_draws in unchanged. unfold last_draw in *.
  destruct (note_cases t early) as [(acting & <- & next)|[idle next]]; rewrite !next; [|split; [|split; [apply unchanged|]]; tauto].
  cbn [next_note]. rewrite counts. branch drawing other.
  - spell. rewrite eval_noted. split; [lia|]. split.
    + intros d earlier putting same. destruct (Nat.eq_dec d i) as [->|]; [lia|]. specialize (grown d ltac:(lia) putting same). lia.
    + intros _. exists i. split; [now apply puts_draws|easy].
  - rewrite !eval_noted. split; [|split; [apply unchanged|]]; tauto.
Qed.

Lemma draws_natural {d : nat} : puts C d -> 0 <= notes (who d) d Draws.
Proof. intros [[early%acts_early _] _]. apply draws_mean. lia. Qed.

Lemma serial_key {d : nat} (key count : Z) :
  puts C d -> 0 <= key < width -> serial d = key + count * width -> notes (who d) d Draws = count /\ key_at d = key.
Proof. intros (_ & _ & keyed & _)%draw_legal small same. unfold serial in same. apply (Z.div_mod_unique width); lia. Qed.

Lemma serials_differ {d e : nat} : puts C d -> puts C e -> same_cell C d e -> serial d = serial e -> d = e.
Proof.
  intros first second same equal. destruct (draw_legal first) as (_ & d_named & _), (draw_legal second) as (_ & e_named & keyed & _).
  destruct (serial_key _ _ first keyed equal) as [same_count same_key]. rewrite same_key in d_named.
  pose proof (same_name C same d_named e_named) as one_thread. rewrite one_thread in same_count.
  pose proof (acts_early (proj1 (proj1 first))). pose proof (acts_early (proj1 (proj1 second))).
  destruct (draws_mean (who e) (i := d)) as (_ & before_d & _), (draws_mean (who e) (i := e)) as (_ & before_e & _); try lia.
  destruct (lt_eq_lt_dec d e) as [[earlier|]|later]; [specialize (before_e d earlier first one_thread)| |specialize (before_d e later second eq_refl)]; lia.
Qed.

(** Some draws from the cell of [w], the latest first, and none after [w]. *)
Inductive earlier_draws : nat -> list nat -> Prop :=
| only_draw (w : nat) : puts C w -> earlier_draws w [w]
| later_draw (v w : nat) (all : list nat) :
    earlier_draws v all -> puts C w -> same_cell C v w -> (v < w)%nat -> earlier_draws w (w :: all).

Let serials (all : list nat) : list nat := map (fun d => Z.to_nat (serial d)) all.

Lemma serial_range {d : nat} : puts C d -> 0 <= serial d < total.
Proof. intros putting. pose proof (draws_natural putting). destruct (draw_legal putting) as (_ & _ & ? & ? & _). unfold serial in *. nia. Qed.

Lemma earlier_serials {w : nat} {all : list nat} :
  earlier_draws w all -> (forall d, In d all -> puts C d /\ same_cell C d w /\ (d <= w)%nat) /\ NoDup (serials all).
Proof.
  induction 1 as [w putting|v w all _ [members distinct] putting same earlier].
  - split; [intros d [<-|[]]; auto using same_cell_refl|repeat constructor; easy].
  - split.
    + intros d [<-|(drawing & near & early)%members]; [auto using same_cell_refl|]. split; [easy|]. split; [exact (same_cell_trans near same)|lia].
    + constructor; [|exact distinct]. intros (d & equal & (drawing & near & early)%members)%in_map_iff.
      pose proof (serial_range drawing). pose proof (serial_range putting).
      pose proof (serials_differ drawing putting (same_cell_trans near same)). lia.
Qed.

Lemma serials_in_supply {w : nat} {all : list nat} : earlier_draws w all -> incl (serials all) (seq 0 (Z.to_nat total)).
Proof. intros [members _]%earlier_serials n (d & <- & [?%serial_range _]%members)%in_map_iff. apply in_seq. lia. Qed.

Lemma few_draws {w : nat} {all : list nat} : earlier_draws w all -> 0 < Z.of_nat (length all) <= total.
Proof.
  intros listed. pose proof (NoDup_incl_length (proj2 (earlier_serials listed)) (serials_in_supply listed)) as few.
  unfold serials in few. rewrite map_length, seq_length in few. destruct listed; cbn [length] in *; lia.
Qed.

Lemma ticket_bound {w : nat} :
  puts C w -> exists all, earlier_draws w all /\ shown w Got <= start_value C + greatest_step q * (Z.of_nat (length all) - 1).
Proof.
  induction w as [w IH] using lt_wf_ind. intros putting. destruct (draw_legal putting) as [getting _].
  destruct (whole_source C counter_kept getting) as ([v|] & _ & source & ->); cbn [offered].
  2: { exists [w]. split; [now constructor|cbn [length]; lia]. }
  destruct source as (earlier & v_puts & same & _). destruct (IH v earlier v_puts) as (all & listed & bound).
  pose proof (later_draw v w all listed putting same earlier) as longer. exists (w :: all). split; [exact longer|].
  apply few_draws in longer. destruct (draw_legal v_puts) as (_ & _ & _ & _ & _ & most & stepping). unfold final_ticket in stepping.
  fold total in stepping. cbn [length] in *. rewrite Nat2Z.inj_succ in *. nia.
Qed.

Theorem ticket_in_supply {w : nat} : puts C w -> shown w Got <= final_ticket.
Proof.
  intros putting. destruct (ticket_bound putting) as (all & few%few_draws & bound), (draw_legal putting) as (_ & _ & _ & _ & _ & most & _).
  unfold final_ticket. fold total. nia.
Qed.

Theorem draws_in_order {d w : nat} :
  puts C d -> puts C w -> same_cell C d w -> (d < w)%nat ->
  observes k G d w /\ shown d Got < final_ticket /\ shown d Got + least_step q <= shown d Gave <= shown w Got.
Proof.
  intros d_puts w_puts same earlier. destruct (draw_legal d_puts) as (_ & _ & _ & _ & least & most & _).
  set (member := fun r => puts C r /\ same_cell C r w).
  assert (line : clos_trans nat (fun p r => member r /\ reads_from C r (Some p)) d w).
  { apply in_line; [| | |easy|now split; [|apply same_cell_refl]|exact earlier].
    - intros r [[getting _]%draw_legal _]. exact (whole_source C counter_kept getting).
    - intros r p [_ near] (_ & (before & putting & close & _) & _). split; [split; [easy|exact (same_cell_trans close near)]|easy].
    - intros r s before [r_puts r_near] [s_puts s_near].
      exact (one_successor C counter_kept r_puts s_puts (same_cell_trans r_near (same_cell_sym s_near))). }
  assert (drawing : forall r, member r -> puts C r) by now intros r []. clearbody member. clear d_puts w_puts same earlier.
  induction line as [p r [r_puts%drawing origin]|p s r _ [first ?] _ [second ?]]; [|split; [exact (t_trans _ _ _ _ _ first second)|lia]].
  split; [exact (reads_from_observes C counter_kept origin)|]. destruct origin as (_ & (earlier & p_puts & same & _) & ->). cbn [offered].
  destruct (ticket_bound p_puts) as (all & listed & bound), (draw_legal p_puts) as (_ & _ & _ & _ & _ & _ & stepping).
  pose proof (few_draws (later_draw p r all listed r_puts same earlier)) as few. cbn [length] in few.
  assert (shown p Got < final_ticket) by (unfold final_ticket; fold total; nia). lia.
Qed.

(** Once the supply has run out, every key has drawn. *)
Theorem all_drew {w : nat} (key : Z) :
  puts C w -> final_ticket <= shown w Got \/ final_ticket < shown w Gave -> 0 <= key < width -> key < total ->
  exists d, puts C d /\ same_cell C d w /\ key_at d = key /\ (d = w \/ observes k G d w).
Proof.
  intros putting exhausted keyed supplied. destruct (ticket_bound putting) as (all & listed & bound).
  destruct (draw_legal putting) as (_ & _ & _ & _ & _ & most & stepping), (earlier_serials listed) as [members distinct].
  assert (complete : total <= Z.of_nat (length all)) by (unfold final_ticket in *; fold total in stepping, exhausted; nia).
  assert (In (Z.to_nat key) (serials all)) as (d & equal & (drawing & same & early)%members)%in_map_iff.
  { apply (NoDup_length_incl distinct (l' := seq 0 (Z.to_nat total))); [|exact (serials_in_supply listed)|apply in_seq; lia].
    unfold serials. rewrite seq_length, map_length. lia. }
  exists d. do 2 (split; [assumption|]). pose proof (serial_range drawing). split; [apply (serial_key key 0 drawing keyed); lia|].
  apply Nat.lt_eq_cases in early as [earlier|]; [right|now left]. now apply draws_in_order.
Qed.
End Counters.

Arguments final_ticket {run} C q.
Arguments key_at {run lawful} q d.
Arguments last_draw {run lawful} C t i d.

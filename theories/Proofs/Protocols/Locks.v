(** * Locks
    Not trusted. No two takes of a lock read the same unlock, so its holders form a line, and each
    releases to the next. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Export Handover Counters.
From Cuq Require Import Succession.
Import ListNotations.

Section Locks.
Context {run : clean_run} {lawful : lawful_run}.
Local Notation C := (cells_of P).

Definition is_lock : Prop := match rule P with SpinLock _ | Claim _ | Turns _ | TicketLock _ _ => True | _ => False end.
Hypothesis locking : is_lock.

Let taken (r : nat) : Prop := acts r /\ true_at r (takes k P).

Lemma source_unlocks {r g : nat} : taken r -> reads_from C r (Some g) -> true_at g (unlocks k P).
Proof.
  intros (_ & _ & _ & taking) (_ & (_ & [[_ operating] storing] & _) & value). split; [now split|].
  unfold is_lock in locking.
  destruct (rule P); try easy; destruct taking as (_ & is_free%means_applied & _); apply means_applied; cbn [map] in *;
    now rewrite value in is_free.
Qed.

Lemma take_marks {r s : nat} :
  taken r -> taken s -> marks k P = takes k P -> who r = who s -> eval L (seen r) (mark P) = eval L (seen s) (mark P) ->
  (notes (who r) r Marked < eval L (seen r) (mark P))%Z -> (notes (who s) s Marked < eval L (seen s) (mark P))%Z ->
  r = s.
Proof.
  intros [r_acts r_takes] [s_acts s_takes] marking same equal r_fresh s_fresh. rewrite <- marking in *.
  pose proof (mark_means (i := s) r_acts r_takes) as first. pose proof (mark_means (i := r) s_acts s_takes) as second.
  apply acts_early in r_acts, s_acts. rewrite same in *. lia.
Qed.

Lemma one_taker {r s : nat} {source : option nat} :
  taken r -> taken s -> same_cell C r s -> reads_from C r source -> reads_from C s source -> r = s.
Proof.
  intros r_taken s_taken same r_from s_from. pose proof (take_marks r_taken s_taken) as marked.
  unfold marks, mark, is_lock in *.
  assert (equal : shown r Got = shown s Got).
  { destruct r_from as (_ & _ & ->), s_from as (_ & _ & ->). unfold offered, at_first. now rewrite (proj1 same). }
  destruct r_taken as (r_acts & r_operates & _ & r_takes), s_taken as (s_acts & s_operates & _ & s_takes).
  destruct (acts_legal r_acts) as (_ & _ & _ & ruled). unfold keeps_rule in ruled.
  destruct (rule P) as [|free|free|taker|tickets q| | |] eqn:its_rule; try easy.
  1, 2: apply (one_successor C cells_kept (source := source)); try assumption; (split; [now split|]);
    [apply r_takes|apply s_takes].
  - destruct r_takes as (_ & r_fresh & r_named%means_is_thread), s_takes as (_ & s_fresh & s_named%means_is_thread).
    rewrite equal in r_named. spell in r_fresh. spell in s_fresh. rewrite eval_noted in r_fresh, s_fresh.
    apply (marked eq_refl (same_name C same r_named s_named)); spell; lia.
  - assert (counts : counter_of P = Some (tickets, q)) by (unfold counter_of; now rewrite its_rule).
    apply means_Truth, andb_prop in ruled as [steps%Z.ltb_lt spaces].
    destruct r_takes as [_ r_takes], s_takes as [_ s_takes].
    assert (same_count : from_count q r = from_count q s) by (unfold from_count, count_before;
        now rewrite !eval_rising, equal).
    spell in r_takes. spell in s_takes. fold (from_count q r) in r_takes. fold (from_count q s) in s_takes.
    rewrite !eval_noted in *. apply acts_early in r_acts, s_acts.
    destruct (draws_mean counts (who r) (i := r))
      as (_ & _ & [d (d_puts & d_thread & d_count & d_cell & d_ticket & _)]); [lia..|].
    destruct (draws_mean counts (who s) (i := s))
      as (_ & _ & [e (e_puts & e_thread & e_count & e_cell & e_ticket & _)]); [lia..|].
    assert (near : same_cell tickets d e).
    { destruct same as [same close]. split; [lia|]. intros shared. rewrite shared in spaces. rewrite d_thread, e_thread.
      auto. }
    pose proof (fun earlier => proj2 (draws_in_order counts d_puts e_puts near earlier)).
    pose proof (fun later => proj2 (draws_in_order counts e_puts d_puts (same_cell_sym near) later)).
    assert (d = e) as <- by lia. apply (marked eq_refl); [congruence|congruence|lia..].
Qed.

(** The unlock [g] ends what the take [p] began. *)
Definition ends (g p : nat) : Prop := acts g /\ true_at g (unlocks k P) /\ holds_since (who g) g p.

Lemma unlock_ends {g : nat} :
  acts g -> true_at g (unlocks k P) ->
  exists p f, ends g p /\ same_cell C p g /\ acquired p f /\ sent f g /\
              forall e, e < g -> acts e -> who e = who g -> true_at e (unseals k P) -> sent e g.
Proof.
  intros acting unlocking. pose proof (unlock_legal acting) as allowed.
  destruct (allowed unlocking) as [[stage cell] releasing].
  spell in stage. spell in cell. rewrite eval_noted in stage, cell. pose proof (acts_early acting).
  destruct (stage_acquired (who g) (i := g)) as (p & f & holding & its_cell & earlier & acquiring & unsealing);
    [lia|exact stage|].
  destruct (release_of acting releasing) as (release & its_release & _ & sealed).
  pose proof holding as (_ & _ & one_thread & _).
  exists p, f. split; [easy|]. split; [split; [congruence|rewrite one_thread; auto using same_block_refl]|].
  split; [exact acquiring|].
  destruct acquiring as (f_acts & same & _).
  split; [|intros]; exists release; (split; [exact its_release|apply sealed]); congruence || assumption.
Qed.

Lemma same_session {t : thread} {i p q : nat} : holds_since t i p -> holds_since t i q -> p = q.
Proof.
  intros (? & p_acts & p_thread & p_takes & since_p) (? & q_acts & q_thread & q_takes & since_q).
  destruct (lt_eq_lt_dec p q) as [[earlier|]|later]; [now destruct (since_p q)|easy|now destruct (since_q p)].
Qed.

Lemma before_unlock {t : thread} {i g p : nat} : holds_since t i p -> ends g p -> who g = t /\ i <= g.
Proof.
  intros (_ & _ & <- & _ & since) (acting & unlocking & earlier & _ & same & _). split; [easy|]. apply Nat.nlt_ge.
  intros later.
  now destruct (since g).
Qed.

Let follows (r : nat) (before : option nat) : Prop :=
  match before with Some p => exists g, reads_from C r (Some g) /\ ends g p | None => reads_from C r None end.

Lemma takes_in_line {p r : nat} :
  taken p -> taken r -> same_cell C p r -> p < r ->
  clos_trans nat (fun p s => (taken s /\ same_cell C s r) /\ follows s (Some p)) p r.
Proof.
  intros p_taken r_taken same earlier.
  apply (in_line (fun s => taken s /\ same_cell C s r) follows);
    [| | |easy|now split; [|apply same_cell_refl]|exact earlier].
  - intros s [s_taken _].
    destruct (whole_source C cells_kept (takes_gets (proj1 s_taken) (proj2 s_taken))) as [[g|] origin];
      [|now exists None].
    pose proof origin as (_ & (_ & [[acting _] _] & _) & _).
    destruct (unlock_ends acting (source_unlocks s_taken origin)) as (before & _ & ending & _).
    now exists (Some before), g.
  - intros s before [_ near] (g & (_ & (sooner & _ & close & _) & _) & acting & unlocking & holding).
    destruct (unlock_ends acting unlocking) as (other & _ & (_ & _ & again) & its_cell & _).
    rewrite (same_session again holding) in its_cell.
    destruct holding as (? & ? & _ & ? & _).
    split; [split; [easy|exact (same_cell_trans its_cell (same_cell_trans close near))]|lia].
  - intros s other before [s_taken s_near] [other_taken other_near].
    pose proof (same_cell_trans s_near (same_cell_sym other_near)) as near.
    destruct before as [before|]; [|now apply one_taker]. intros (g & s_from & g_ends) (h & other_from & h_ends).
    destruct (before_unlock (proj2 (proj2 g_ends)) h_ends), (before_unlock (proj2 (proj2 h_ends)) g_ends).
    replace h with g in * by lia.
    exact (one_taker s_taken other_taken near s_from other_from).
Qed.

Lemma handed_on {p r : nat} :
  taken p -> taken r -> same_cell C p r -> p < r ->
  exists g, ends g p /\ forall e f, sent e g -> acquired r f -> leads e f.
Proof.
  intros p_taken r_taken same earlier. pose proof (takes_in_line p_taken r_taken same earlier) as line. clear - line.
  revert line. generalize r at 1 as cell. intros cell.
  induction 1
    as [p r (_ & g & origin & ending)|p s r _ (g & ending & first) _ (h & (acting & unlocking & holding) & second)];
    exists g; (split; [exact ending|]); intros e f sending acquiring.
  - pose proof origin as ([r_operates _] & (_ & [g_operates _] & same & _) & _).
    exact (received sending g_operates r_operates same (or_intror (reads_from_observes C cells_kept origin)) acquiring).
  - destruct (unlock_ends acting unlocking)
      as (other & middle & (_ & _ & again) & _ & middle_acquires & middle_sent & _).
    rewrite (same_session again holding) in middle_acquires.
    exact (leads_trans (first _ _ sending middle_acquires) (second _ _ middle_sent acquiring)).
Qed.

(** Event [i] comes after the take [p] is acquired, and before it is released. *)
Definition in_section (i p : nat) : Prop :=
  taken p /\ (exists f, acquired p f /\ hb k L G f i) /\ forall g, ends g p -> sent i g.

Theorem sections_in_order {i j p r : nat} :
  in_section i p -> in_section j r -> same_cell C p r -> p < r -> hb k L G i j.
Proof.
  intros (p_taken & _ & sending) (r_taken & (f & acquiring & before) & _) same earlier.
  destruct (handed_on p_taken r_taken same earlier) as (g & ending & onward).
  exact (leads_hb (onward _ _ (sending g ending) acquiring) before).
Qed.

Lemma own_section {i : nat} {t : thread} {a : access} :
  i <= limit -> exposed i t a -> notes t i Stage = 2%Z ->
  exists p, in_section i p /\ who p = t /\ shown p Offset = notes t i Taken.
Proof.
  intros early exposing stage.
  destruct (stage_acquired t early stage) as (p & f & holding & cell & before & acquiring & _).
  exists p. split; [|split; [apply holding|easy]]. split; [split; apply holding|].
  split; [exists f; split; [exact acquiring|exact (acquired_before holding acquiring before (proj1 exposing))]|].
  intros g ending.
  destruct (before_unlock holding ending) as [its_thread in_time], ending as (acting & unlocking & _).
  destruct (unlock_ends acting unlocking) as (_ & _ & _ & _ & _ & _ & sending).
  destruct (exposed_unseals exposing (conj acting (proj1 (proj1 unlocking))) in_time) as (? & ? & ? & ?).
  apply sending; congruence || assumption.
Qed.

(** The thread [v] holds the lock at [m] for its block. *)
Lemma block_section {i m : nat} {t v : thread} {a : access} {l : label} :
  early_exit c = false -> occurs G i t (Accesses a) -> (barriers_left t i < Z.of_nat (held_until P))%Z ->
  occurs G m v l -> m <= limit -> hb k L G m i -> same_block v t = true -> notes v m Stage = 2%Z ->
  exists p, in_section i p /\ who p = v /\ shown p Offset = notes v m Taken.
Proof.
  intros strict at_i behind at_m early ordered together stage.
  destruct (stage_acquired v early stage) as (p & f & holding & cell & before & acquiring & _).
  exists p. split; [|split; [apply holding|easy]]. split; [split; apply holding|].
  split; [exists f; split; [exact acquiring|exact (hb_trans (acquired_before holding acquiring before at_m) ordered)]|].
  intros g ending.
  destruct (before_unlock holding ending) as [its_thread _], ending as (acting & unlocking & _).
  destruct (release_of acting (proj2 (unlock_legal acting unlocking))) as (release & its_release & late & _).
  exists release.
  split; [exact its_release|right].
  destruct its_release as (releasing & same & _). apply (earlier_round strict at_i releasing); [|lia].
  rewrite same, its_thread. now apply same_block_sym.
Qed.

Theorem one_claimant {free : term} {i j : nat} {t u : thread} :
  rule P = Claim free -> i <= limit -> j <= limit -> notes t i Stage <> 0%Z -> notes u j Stage <> 0%Z ->
  notes t i Taken = notes u j Taken ->
  (in_shared k C = true -> same_block t u = true) -> t = u.
Proof.
  intros its_rule i_early j_early t_stage u_stage same near.
  assert (first : forall p r, taken p -> taken r -> same_cell C p r -> ~ p < r).
  { intros p r p_taken r_taken one_cell (g & (acting & unlocking & _) & _)%(handed_on p_taken r_taken one_cell).
    destruct (acts_legal acting) as (_ & _ & _ & ruled). unfold keeps_rule in ruled. rewrite its_rule in ruled.
    exact (ruled unlocking). }
  destruct (stage_means t i_early t_stage) as (p & (_ & p_acts & <- & p_takes & _) & t_cell & _).
  destruct (stage_means u j_early u_stage) as (r & (_ & r_acts & <- & r_takes & _) & u_cell & _).
  assert (one_cell : same_cell C p r) by (split; [congruence|exact near]).
  pose proof (first p r (conj p_acts p_takes) (conj r_acts r_takes) one_cell).
  pose proof (first r p (conj r_acts r_takes) (conj p_acts p_takes) (same_cell_sym one_cell)). f_equal. lia.
Qed.
End Locks.

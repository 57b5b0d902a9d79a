(** * What a cell holds in the end
    Not trusted. A history is what an endless run shows of one cell that is only ever written whole. *)
From Coq Require Import ZArith Bool Lia.
From Cuq Require Export Timeline Tallies.
Local Open Scope Z_scope.

Record cell_history : Type := CellHistory {
  author : nat -> thread; gets : nat -> bool; puts : nat -> bool; value_got : nat -> Z; value_put : nat -> Z;
  origin : nat -> option nat; overwritten : nat -> nat -> Prop; first_held : Z }.

Section History.
Variable H : cell_history.
Local Notation co := (overwritten H).

Definition misses (r w : nat) : Prop := match origin H r with Some s => co s w | None => True end.

Record coherent : Prop := {
  origin_puts : forall r, gets H r = true ->
    match origin H r with
    | Some w => (w < r)%nat /\ puts H w = true /\ value_got H r = value_put H w
    | None => value_got H r = first_held H
    end;
  never_itself : forall w, ~ co w w;
  co_chains : forall u v w, co u v -> co v w -> co u w;
  co_orders : forall v w, puts H v = true -> puts H w = true -> v <> w -> ~ co v w -> ~ ~ co w v;
  no_write_between : forall u w, gets H u = true -> puts H u = true -> puts H w = true -> u <> w -> misses u w ->
    ~ co w u;
  own_writes_ordered : forall v w, puts H v = true -> puts H w = true -> author H v = author H w -> (v < w)%nat ->
    ~ co w v;
  own_reads_ordered : forall r w s, gets H r = true -> puts H w = true -> author H r = author H w -> (r <= w)%nat ->
    origin H r = Some s -> ~ co w s;
  seen_at_last : forall w, puts H w = true -> exists n, forall r, (n <= r)%nat -> gets H r = true -> ~ misses r w }.

Definition alters (view : Z -> Z) (w : nat) : bool :=
  puts H w && negb (gets H w && (view (value_got H w) =? view (value_put H w))).

Definition ends_as (view : Z -> Z) (final : Z) : Prop :=
  (exists e, alters view e = true /\ view (value_put H e) = final /\ forall w, alters view w = true -> ~ co e w) \/
  (view (first_held H) = final /\ forall w, alters view w = false).

Hypothesis is_coherent : coherent.

Lemma alters_puts {view : Z -> Z} {w : nat} : alters view w = true -> puts H w = true.
Proof. now intros []%andb_prop. Qed.

Lemma passes_on {view : Z -> Z} {w : nat} :
  puts H w = true -> alters view w = false -> gets H w = true /\ view (value_got H w) = view (value_put H w).
Proof. unfold alters. now intros -> [? ?%Z.eqb_eq]%negb_false_iff%andb_prop. Qed.

Lemma never_altered {view : Z -> Z} :
  (forall w, alters view w = false) ->
  forall i, (gets H i = true -> view (value_got H i) = view (first_held H)) /\
            (puts H i = true -> view (value_put H i) = view (first_held H)).
Proof.
  intros never. induction i as [i IH] using lt_wf_ind.
  assert (reading : gets H i = true -> view (value_got H i) = view (first_held H)).
  { intros from%(origin_puts is_coherent). destruct origin; [|now rewrite from].
    destruct from as (earlier & putting & ->). now apply IH. }
  split; [exact reading|]. intros putting. destruct (passes_on putting (never i)) as [getting <-]. auto.
Qed.

Section Settling.
Variable view : Z -> Z.

Lemma last_alteration (n : nat) :
  ~ ~ ((forall w, (w < n)%nat -> alters view w = false) \/
       exists e, alters view e = true /\ forall w, (w < n)%nat -> alters view w = true -> ~ co e w).
Proof.
  induction n as [|n IH]; intros none; [apply none; left; lia|]. apply IH. intros earlier.
  assert (split : forall w, (w < S n)%nat -> (w < n)%nat \/ w = n) by lia.
  destruct (alters view n) eqn:altering.
  2: { apply none. destruct earlier as [never|(e & last & top)]; [left|right; exists e; split; [exact last|]];
         intros w [| ->]%split; auto; congruence. }
  destruct earlier as [never|(e & last & top)]; [|apply (by_cases (co e n)); intros order]; apply none; right.
  - exists n. split; [exact altering|]. intros w [->%never| ->]%split; [easy|intros _; apply is_coherent].
  - exists n. split; [exact altering|]. intros w [sooner| ->]%split other; [|apply is_coherent].
    intros beyond. exact (top w sooner other (co_chains is_coherent _ _ _ order beyond)).
  - exists e. split; [exact last|]. intros w [| ->]%split; auto.
Qed.

Lemma since_last {e : nat} :
  alters view e = true -> (forall w, alters view w = true -> ~ co e w) ->
  forall r, gets H r = true -> ~ misses r e -> view (value_got H r) = view (value_put H e).
Proof.
  intros last top. induction r as [r IH] using lt_wf_ind. intros from%(origin_puts is_coherent) fresh.
  unfold misses in fresh. destruct (origin H r) as [s|]; [|easy]. destruct from as (earlier & putting & ->).
  destruct (Nat.eq_dec s e) as [->|other]; [reflexivity|].
  pose proof (co_orders is_coherent s e putting (alters_puts last) other fresh) as after.
  destruct (alters view s) eqn:altering; [now destruct (after (top s altering))|].
  destruct (passes_on putting altering) as [getting <-]. apply (IH s earlier getting). intros stale.
  exact (after (no_write_between is_coherent s e getting putting (alters_puts last) other stale)).
Qed.

Theorem settles (n : nat) :
  (forall w, alters view w = true -> (w < n)%nat) ->
  ~ ~ exists final calm, ends_as view final /\
                         forall r, (calm <= r)%nat -> gets H r = true -> view (value_got H r) = final.
Proof.
  intros few none. apply (last_alteration n). intros [never|(e & last & top)]; apply none.
  - assert (at_all : forall w, alters view w = false).
    { intros w. destruct (alters view w) eqn:altering; [|reflexivity]. now rewrite <- altering, never by auto. }
    exists (view (first_held H)), O. split; [now right|]. intros r _. apply (never_altered at_all).
  - destruct (seen_at_last is_coherent e (alters_puts last)) as [calm fresh].
    exists (view (value_put H e)), calm. split; [left; exists e; auto|]. intros r late getting. apply since_last; auto.
Qed.
End Settling.

(** ** Cells that count *)

Definition steps : nat -> bool := alters (fun value => value).
Definition read_at (r : nat) : nat := match origin H r with Some s => S s | None => O end.

(** The write [w] comes after all earlier ones, and leaves the value that is due after so many steps. *)
Definition in_sequence (due : Z -> Z) (w : nat) : Prop :=
  value_put H w = due (tally steps (S w)) /\ forall v, (v < w)%nat -> puts H v = true -> ~ co w v.

Section Sequence.
Variable due : Z -> Z.
Hypothesis starts : first_held H = due 0.

Lemma reads_in_sequence {r : nat} :
  (forall w, (w < r)%nat -> puts H w = true -> in_sequence due w) -> gets H r = true ->
  (read_at r <= r)%nat /\ value_got H r = due (tally steps (read_at r)) /\
  forall v, (read_at r <= v < r)%nat -> puts H v = true -> ~ ~ misses r v.
Proof.
  intros so_far from%(origin_puts is_coherent). unfold read_at, misses. destruct (origin H r) as [s|].
  2: { split; [lia|]. split; [now rewrite from|tauto]. }
  destruct from as (earlier & putting & ->). split; [lia|]. split; [now apply so_far|]. intros v between other.
  apply (co_orders is_coherent v s other putting); [lia|]. apply so_far; lia || assumption.
Qed.

Lemma ends_in_sequence {final : Z} {n : nat} :
  (forall w, puts H w = true -> in_sequence due w) -> ends_as (fun value => value) final ->
  (forall w, steps w = true -> (w < n)%nat) -> final = due (tally steps n).
Proof.
  intros always [(e & last & <- & top)|[<- never]] few.
  - rewrite (proj1 (always e (alters_puts last))). f_equal. symmetry.
    apply (idle_between steps (fun _ => 0) (few e last)). intros w between. apply not_true_is_false. intros stepping.
    apply (co_orders is_coherent e w (alters_puts last) (alters_puts stepping)); [lia|auto|].
    apply (always w (alters_puts stepping)); [lia|exact (alters_puts last)].
  - rewrite starts. f_equal. symmetry. apply (idle_between steps (fun _ => 0) (Nat.le_0_l n)). intros w _. apply never.
Qed.
End Sequence.

(** An earlier write, if [w] comes after what [r] read. *)
Lemma after_origin {due : Z -> Z} {r w v : nat} :
  (forall u, (u < w)%nat -> puts H u = true -> in_sequence due u) -> gets H r = true -> puts H w = true ->
  author H r = author H w -> (r <= w)%nat -> (v < read_at r)%nat -> puts H v = true -> ~ co w v.
Proof.
  intros so_far getting putting same sooner before other backward. unfold read_at in before.
  pose proof (origin_puts is_coherent r getting) as from. destruct (origin H r) as [s|] eqn:source; [|lia].
  pose proof (own_reads_ordered is_coherent r w s getting putting same sooner source) as forward.
  destruct (Nat.eq_dec v s) as [->|distinct]; [easy|]. destruct from as (earlier & s_puts & _).
  apply (co_orders is_coherent s v s_puts other); [lia|apply so_far; lia || assumption|].
  intros onward. exact (forward (co_chains is_coherent _ _ _ backward onward)).
Qed.

Section Counter.
Variables (step modulus : Z).
Let due (n : Z) : Z := (first_held H + step * n) mod modulus.
Hypothesis starts : first_held H mod modulus = first_held H.
Hypothesis adding : forall w, steps w = true -> gets H w = true /\ value_put H w = (value_got H w + step) mod modulus.

Lemma counter_starts : first_held H = due 0.
Proof. unfold due. now rewrite Z.mul_0_r, Z.add_0_r. Qed.

Lemma all_update {w : nat} : puts H w = true -> gets H w = true.
Proof. intros putting. destruct (steps w) eqn:stepping; [now apply adding|apply (passes_on putting stepping)]. Qed.

Theorem counter_in_sequence (w : nat) :
  puts H w = true ->
  in_sequence due w /\ value_got H w = due (tally steps w) /\ forall v, (read_at w <= v < w)%nat -> puts H v = false.
Proof.
  induction w as [w IH] using lt_wf_ind. intros putting. pose proof (all_update putting) as getting.
  assert (so_far : forall u, (u < w)%nat -> puts H u = true -> in_sequence due u) by (intros; now apply IH).
  destruct (reads_in_sequence due counter_starts so_far getting) as (sooner & value & stale).
  assert (gapless : forall v, (read_at w <= v < w)%nat -> puts H v = false).
  { induction v as [v earlier_none] using lt_wf_ind. intros between. apply not_true_is_false. intros other.
    pose proof (all_update other) as v_gets. apply (stale v between other). intros w_misses.
    assert (same : origin H v = origin H w).
    { destruct (IH v ltac:(lia) other) as (_ & _ & own_gap). unfold read_at in *.
      pose proof (origin_puts is_coherent v v_gets) as from_v. pose proof (origin_puts is_coherent w getting) as from_w.
      destruct (origin H v) as [a|], (origin H w) as [b|]; [|rewrite earlier_none in from_v by lia; easy|
                                                             rewrite own_gap in from_w by lia; easy|reflexivity].
      destruct (lt_eq_lt_dec a b) as [[| ->]|]; [rewrite own_gap in from_w by lia|reflexivity|
                                                 rewrite earlier_none in from_v by lia]; easy. }
    apply (co_orders is_coherent v w other putting); [lia|apply (no_write_between is_coherent); auto; lia|].
    intros backward. assert (v_stale : ~ misses v w).
    { intros missed. refine (no_write_between is_coherent v w v_gets other putting _ missed backward). lia. }
    unfold misses in v_stale. rewrite same in v_stale. pose proof (origin_puts is_coherent w getting) as from.
    destruct (origin H w) as [s|] eqn:source; [|easy].
    apply (co_orders is_coherent s w (proj1 (proj2 from)) putting); [lia|exact v_stale|].
    exact (own_reads_ordered is_coherent w w s getting putting eq_refl (le_n w) source). }
  rewrite <- (proj1 (idle_between steps (fun _ => 0) sooner
                       (fun v between => f_equal (fun b => b && _) (gapless v between)))) in value.
  repeat split; try assumption.
  - cbn [tally]. destruct (steps w) eqn:stepping; [|now rewrite <- (proj2 (passes_on putting stepping))].
    rewrite (proj2 (adding w stepping)), value. unfold due. rewrite Zplus_mod_idemp_l. f_equal. lia.
  - intros v earlier other. apply (after_origin so_far getting putting eq_refl (le_n w)); [|exact other].
    apply Nat.nle_gt. intros late. now rewrite gapless in other.
Qed.
End Counter.

(** Each write is made on a ticket of its own, which its author has read from the cell. *)
Section Serving.
Variables (ticket : nat -> Z) (modulus : Z).
Let due (n : Z) : Z := first_held H + n.
Hypothesis serving : forall w, puts H w = true ->
  steps w = true /\ 0 <= ticket w + 1 < modulus /\
  (exists r, (r < w)%nat /\ gets H r = true /\ author H r = author H w /\ value_got H r = ticket w) /\
  (value_put H w = (ticket w + 1) mod modulus \/ gets H w = true /\ value_put H w = (value_got H w + 1) mod modulus).
Hypothesis used_once : forall v w, puts H v = true -> puts H w = true -> (v < w)%nat -> ticket v <> ticket w.

Theorem served_in_sequence (w : nat) : puts H w = true -> in_sequence due w /\ ticket w = due (tally steps w).
Proof.
  induction w as [w IH] using lt_wf_ind. intros putting.
  assert (starts : first_held H = due 0) by (unfold due; lia).
  assert (so_far : forall u, (u < w)%nat -> puts H u = true -> in_sequence due u) by (intros; now apply IH).
  destruct (serving w putting) as (stepping & small & (r & earlier & getting & same & saw) & gives).
  destruct (reads_in_sequence due starts (r := r)) as (sooner & value & _); [intros; apply so_far; [lia|easy]|easy|].
  assert (current : tally steps (read_at r) = tally steps w).
  { apply Z.le_antisymm; [apply tally_grows; lia|]. apply Z.nlt_ge. intros behind.
    destruct (tally_reaches steps _ (conj (tally_natural _ _) behind)) as (v & before & other%alters_puts & place).
    apply (used_once v w other putting before). now rewrite (proj2 (IH v before other)), place, <- value. }
  assert (last : forall v, (v < w)%nat -> puts H v = true -> ~ co w v).
  { intros v before other. apply (after_origin so_far getting putting same); [lia| |exact other].
    apply Nat.nle_gt. intros late%(tally_grows steps). pose proof (tally_counts steps (proj1 (serving v other)) before).
    lia. }
  rewrite current, saw in value. split; [split; [|exact last]|exact value].
  cbn [tally]. rewrite stepping. enough (value_put H w = (ticket w + 1) mod modulus) as ->.
  { rewrite Z.mod_small, value by exact small. unfold due. lia. }
  destruct gives as [|[updating ->]]; [assumption|].
  destruct (reads_in_sequence due starts so_far updating) as (before & -> & stale). rewrite value. do 3 f_equal.
  symmetry.
  apply (idle_between steps (fun _ => 0) before). intros v between. apply not_true_is_false. intros other%alters_puts.
  apply (stale v between other). intros missed.
  apply (co_orders is_coherent w v putting other); [lia|apply last; [lia|easy]|].
  apply (no_write_between is_coherent); auto. lia.
Qed.
End Serving.
End History.

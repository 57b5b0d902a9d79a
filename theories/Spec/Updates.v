(** * An element that only atomic updates write
    Not trusted. By coherence and atomicity, each update reads the one before it in the list of events.
    So the threads' accounts tell the element's final value. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators Operators_Properties.
From Cuq Require Import Knowledge Succession.
From Cuq Require Export Values Totals.
From Cuq Require Races.
Import ListNotations.
Local Open Scope Z_scope.

Section Line.
Context {run : clean_run} {quiet : calm_run}.
Variable x : location.
Hypothesis only_updates : forall w, is_write k G w x -> is_read k G w x.

Lemma write_early {w : nat} : is_write k G w x -> (w < horizon)%nat.
Proof. now intros (b & t & a & v & happens%all_early & _). Qed.

Lemma source_before {u w : nat} :
  is_write k G u x -> source_of G u (byte x) = Some w -> is_write k G w x /\ (w < u)%nat /\ ~ ~ co G w u.
Proof.
  intros writing from. destruct (only_updates u writing) as [b source%(reads_written _ _ _ _ is_consistent)].
  rewrite from in source.
  destruct source as [before written]. split; [now exists b|]. split; [exact before|].
  pose proof (update_follows _ _ _ _ is_consistent w u x (conj (only_updates u writing) from) writing).
  pose proof (writes_ordered (ex_intro _ b written) writing (conj before (write_early writing))). tauto.
Qed.

Lemma sources_differ {w u : nat} :
  is_write k G w x -> is_write k G u x -> (w < u)%nat -> source_of G w (byte x) <> source_of G u (byte x).
Proof.
  intros first second before same.
  assert (follows : forall v, is_write k G v x -> ~ ~ match source_of G v (byte x) with Some p => co G p v
           | None => True end).
  { intros v writing. destruct (source_of G v (byte x)) eqn:from; [now apply (source_before writing)|auto]. }
  apply (follows w first). intros w_follows. apply (follows u second). intros u_follows. rewrite same in w_follows.
  rewrite <- same in u_follows.
  apply (is_clean Race u (write_early second)). right. exists w. split; [exact before|].
  split; [exists x; auto using written_touched|]. split.
  - intros strong. apply (writes_ordered first second (conj before (write_early second))). intros [forward|backward].
    + apply (atomicity _ _ _ _ is_consistent u w x second (Races.morally_strong_sym _ _ strong));
        [repeat apply conj; auto; lia|exact forward].
    + apply (atomicity _ _ _ _ is_consistent w u x first strong); [repeat apply conj; auto; lia|exact backward].
  - intros ordered. exact (not_stale (only_updates u second) first (conj before ordered) w_follows).
Qed.

Lemma reads_the_line {w u : nat} :
  is_write k G w x -> is_write k G u x -> (w < u)%nat ->
  exists p, source_of G u (byte x) = Some p /\ (p = w \/ ~ ~ co G w p).
Proof.
  intros first second before. set (next p r := is_write k G r x /\ source_of G r (byte x) = Some p).
  assert (line : clos_trans nat next w u).
  { apply (in_line (fun r => is_write k G r x) (fun r p => source_of G r (byte x) = p)); eauto.
    - intros r p writing from. now destruct (source_before writing from).
    - intros r q p r_writes q_writes <- same. destruct (lt_eq_lt_dec r q) as [[early|equal]|late]; [|exact equal|];
        [destruct (sources_differ r_writes q_writes early)|destruct (sources_differ q_writes r_writes late)];
          congruence. }
  clear second before. apply clos_trans_tn1 in line.
  induction line as [u [_ from]|p u [_ from] so_far (q & earlier & IH)]; [eauto|].
  exists p. split; [exact from|right].
  assert (writing : is_write k G p x) by (destruct so_far as [p []|? p []]; assumption).
  destruct (source_before writing earlier) as (_ & _ & step). pose proof (co_transitive _ _ _ _ is_consistent w q p).
  destruct IH as [->|]; tauto.
Qed.

Lemma updates_in_order : in_order x.
Proof.
  intros w u first second before. destruct (reads_the_line first second before) as (p & from & earlier).
  destruct (source_before second from) as (_ & _ & step). pose proof (co_transitive _ _ _ _ is_consistent w p u).
  destruct earlier as [->|]; tauto.
Qed.

Lemma update_held {u : nat} {b : Z} : is_write k G u x -> reads k G u x b -> holds_byte u x b.
Proof.
  intros second. apply (reads_held updates_in_order). intros w first before.
  destruct (reads_the_line first second before) as (p & -> & earlier).
  pose proof (co_transitive _ _ _ _ is_consistent w p w). pose proof (co_irreflexive _ _ _ _ is_consistent w).
  destruct earlier as [->|]; tauto.
Qed.
End Line.

Lemma given_alike {run : clean_run} (d : duty) (M N : launch) (t : thread) (n : nat) :
  watched_start d M = watched_start d N -> ledger d M t Given n = ledger d N t Given n.
Proof.
  intros same. induction n as [|n IH]; [reflexivity|]. cbn [ledger]. unfold change_at, change_by, is_exact.
  now rewrite IH, same.
Qed.

Lemma thread_eq_dec (t u : thread) : {t = u} + {t <> u}.
Proof. destruct (same_thread_spec t u); auto. Qed.

Definition actors (G : execution) : list thread := nodup thread_eq_dec (map actor (events G)).

Lemma in_actors {run : clean_run} (t : thread) : complete L G -> In t (actors G) <-> launched L t.
Proof.
  intros ended. unfold actors. rewrite nodup_In, in_map_iff. split.
  - intros (e & <- & [i found]%In_nth_error). apply (follows_program _ _ _ _ is_consistent _ _ found).
  - intros (i & reply & found%nth_error_In)%ended. now exists (Event t reply Returns).
Qed.

Theorem claimed_at_end {run : clean_run} {quiet : calm_run} {s : setting} {M : launch} {allocation : Z} {ty : type}
    {position claim : term} {way : trend} (d := AtUpdates allocation ty position way claim) :
  dutiful s d M horizon -> complete L G ->
  forall t, launched L t -> holds M (account_values t (fun which => ledger d M t which horizon)) claim.
Proof.
  intros done ended t [j returns]%ended. pose proof (all_early _ _ _ returns) as early.
  destruct (done j t _ early returns) as (g & tracked & kept).
  assert (closed_then : forall which n, (j <= n)%nat -> ledger d M t which n = g (Account which)).
  { induction 1 as [|n later IH]; [symmetry; apply tracked|]. cbn [ledger]. unfold change_at.
    destruct nth_error as [[u reply l]|] eqn:found; [|exact IH].
    destruct (same_thread_spec u t) as [->|_]; [|exact IH].
    pose proof (ex_intro _ reply found : occurs G n t l) as happens.
    replace n with j in happens by (pose proof (return_is_last returns happens); lia).
    now destruct (occurs_unique returns happens) as [_ <-]. }
  unfold account_values. now rewrite !closed_then by lia.
Qed.

Section Updates.
(* Otherwise a theorem takes whichever hypotheses lia has looked at. *)
Local Set Default Proof Using "All".
Context {run : clean_run} {quiet : calm_run}.
Context {s : setting} {beyond : frontier} {base : launch} {allocation : Z} {ty : type} {position claim : term} {way :
    trend}.
Local Notation d := (AtUpdates allocation ty position way claim).
Local Notation M := (watching beyond base 0).
Hypothesis done : dutiful s d M horizon.
Hypothesis ended : complete L G.
Hypothesis unstored : window (remarked s) = None.
Context {f : frontier}.
Variables (memory : Z -> Z -> Z) (viewer : thread).
Hypothesis extends_L : forall index, alike (Some 0) f L (watching beyond base index).
Hypothesis behind : leaves_behind k L G memory.
Hypothesis exists_viewer : launched L viewer.
Hypothesis global : is_shared k allocation = false.
Hypothesis real : 0 < allocation < free_allocation f.
Hypothesis sized : 0 < size_of ty.
Hypothesis final : contents base (- allocation) = memory allocation.

Local Notation e := (Cell viewer allocation (watched_start d M) (size_of ty)).
Local Notation first_value := (at_first d M).
Local Notation last_value := (at_launch M (- allocation) ty (watched_start d M)).

Definition change (n : nat) : option (Z * Z) :=
  match nth_error (events G) n with Some what => change_by d M (label_of what) | None => None end.

(** The element's value before event [n]. *)
Fixpoint value_before (n : nat) : Z :=
  match n with O => first_value | S m => match change m with Some (_, put) => put | None => value_before m end end.

Definition updates (n : nat) (u : thread) (a : access) (got put : Z) : Prop :=
  occurs G n u (Accesses a) /\ exact d M a /\ loaded a = Some got /\ stored a = Some put.

Lemma strike_updates {n : nat} {u : thread} {a : access} :
  occurs G n u (Accesses a) -> strikes e u a ->
  exists got put, updates n u a got put /\ change n = Some (wrap ty got, wrap ty put) /\
    towards way (wrap ty got) (wrap ty put) = true.
Proof.
  intros happens (puts & overlap & _). destruct (done n u _ (all_early _ _ _ happens) happens) as (g & _ & kept).
  destruct (kept puts) as [[_ hit] moves]. specialize (hit overlap). destruct (moves hit) as [moved _]. clear moves.
  unfold change.
  pose proof happens as [reply ->].
  destruct a as [buffer start bytes m [got|] [put|]]; try easy. exists got, put.
  cbn [label_of change_by target offset size] in *. now rewrite hit in *.
Qed.

Lemma change_strikes {n : nat} {both : Z * Z} :
  change n = Some both -> exists u a, occurs G n u (Accesses a) /\ strikes e u a.
Proof.
  unfold change. destruct nth_error as [[u reply [|[buffer start bytes m [got|] [put|]]| | | | |]]|] eqn:found;
    try discriminate. cbn [label_of change_by].
  destruct is_exact eqn:hit; [intros _|discriminate].
  apply (exact_iff d M (Access buffer start bytes m None None)) in hit. cbn in hit.
  eexists u, _. split; [exists reply; exact found|]. repeat split; cbn; easy || congruence || lia.
Qed.

Lemma value_spared {from n : nat} : (from <= n)%nat -> spared e from n -> value_before n = value_before from.
Proof.
  induction 1 as [|n later IH]; [reflexivity|]. intros clear. cbn [value_before]. destruct (change n) eqn:changes.
  - destruct (change_strikes changes) as (u & a & happens & struck). destruct (clear n u a); easy || lia.
  - apply IH. intros w u a between. apply clear. lia.
Qed.

Lemma value_held {n : nat} {value : Z} : holds_value n e value -> wrap ty value = value_before n.
Proof.
  intros held. destruct (last_strike e n) as [clear|(w & u & a & before & happens & struck & clear)].
  - rewrite (value_spared (Nat.le_0_l n) clear).
    apply (value_at_launch f beyond base extends_L (index := 0) ty held clear); cbn; easy || lia.
  - rewrite (value_spared before clear). cbn [value_before].
    destruct (strike_updates happens struck) as (got & put & (_ & hit%exact_iff & _ & puts) & -> & _).
    now apply (value_of_store ty held before happens struck clear).
Qed.

Lemma only_updates (i : Z) :
  0 <= i < size_of ty -> forall w, is_write k G w (byte_at e i) -> is_read k G w (byte_at e i).
Proof.
  intros inside w (b & u & a & v & happens & covering & puts & _).
  pose proof covering as (same_buffer & within & together)%covers_cell.
  destruct (strike_updates happens) as (got & _ & (_ & _ & gets & _) & _);
    [repeat split; cbn [cell_buffer cell_start cell_size] in *; auto; congruence || lia|]. now eexists _, u, a, got.
Qed.

Lemma change_continues {n : nat} {got put : Z} :
  change n = Some (got, put) -> got = value_before n /\ towards way got put = true /\ wrap ty put = put.
Proof.
  intros changes. destruct (change_strikes changes) as (u & a & happens & struck).
  destruct (strike_updates happens struck)
    as (old & new & (_ & (its_size & its_buffer & its_start)%exact_iff & gets & puts) & again & moves).
  rewrite again in changes. injection changes as <- <-. split; [|split; [exact moves|apply wrap_typed, wrap_has_type]].
  apply value_held. intros i inside.
  cbn [watched_type watched_buffer cell_size] in inside, its_size, its_buffer.
  assert (covering : covers k u a (byte_at e i)) by (apply covers_cell; cbn [cell_buffer cell_start]; repeat split;
                                                      congruence || lia).
  apply (update_held _ (only_updates i inside)); [now eexists _, u, a, new|]. exists u, a, old. do 3 (split; [easy|]).
  unfold byte_of. cbn [byte_at byte cell_start]. now rewrite its_start, Z.add_simpl_l.
Qed.

Lemma ends_as_traced : last_value = value_before horizon.
Proof.
  unfold at_launch. cbn [compute watching with_input contents]. rewrite final.
  apply value_held, (final_holds behind); [exact global|].
  intros i inside. pose proof (updates_in_order _ (only_updates i inside)) as orderly. unfold byte_at in orderly.
  cbn [cell_buffer] in orderly. now rewrite global in orderly.
Qed.

Lemma change_cases (n : nat) :
  change n = None /\ (forall t, change_at d M t n = None) \/
  exists u put, launched L u /\ change n = Some (value_before n, put) /\ towards way (value_before n) put = true /\
    wrap ty put = put /\
                forall t, change_at d M t n = if same_thread u t then Some (value_before n, put) else None.
Proof.
  destruct (change n) as [[got put]|] eqn:changes;
    [right; destruct (change_continues changes) as (-> & moves & typed)|left; split; [easy|]];
    unfold change in changes; unfold change_at; destruct nth_error as [[u reply l]|] eqn:found; try easy;
      cbn [label_of] in changes; rewrite changes.
  - exists u, put. split; [apply (follows_program _ _ _ _ is_consistent _ _ found)|easy].
  - intros t. now destruct same_thread.
Qed.

Theorem ends_beyond_peaks (t : thread) :
  towards way first_value last_value = true /\ towards way (first_value + ledger d M t Peak horizon) last_value = true.
Proof.
  rewrite ends_as_traced. generalize horizon. intros n. induction n as [|n IH]; cbn [value_before ledger].
  { destruct way; cbn [towards]; rewrite ?Z.leb_le; lia. }
  destruct (change_cases n) as [[-> ->]|(u & put & _ & -> & moves & _ & ->)]; [exact IH|]. revert IH moves.
  generalize (value_before n), (ledger d M t Peak n).
  intros got peak. destruct same_thread; cbn [booked watched_trend]; [destruct (towards way (_ + peak) put)|];
    generalize first_value; case way; cbn [towards]; intros old; rewrite ?Z.leb_le; lia.
Qed.

Theorem ends_as_a_latest : exists t, launched L t /\ first_value + ledger d M t Latest horizon = last_value.
Proof.
  rewrite ends_as_traced. generalize horizon. intros n.
  induction n as [|n (t & exists_t & IH)]; cbn [value_before ledger]; [exists viewer; split; [easy|lia]|].
  destruct (change_cases n) as [[-> none]|(u & put & exists_u & -> & _ & _ & changes)]; [exists t; now rewrite none|].
  destruct (Z.eqb_spec put (value_before n)) as [->|other]; [exists t|exists u]; (split; [easy|]); rewrite changes.
  - destruct same_thread; cbn [booked]; now rewrite ?Z.eqb_refl.
  - destruct (same_thread_spec u u); [|easy]. cbn [booked]. rewrite (proj2 (Z.eqb_neq _ _) other). cbn [negb]. lia.
Qed.

Theorem ends_as_total : last_value = wrap ty (first_value + total (fun t => ledger d M t Given horizon) (actors G)).
Proof.
  rewrite ends_as_traced. generalize horizon. intros n. induction n as [|n IH]; cbn [value_before ledger].
  { rewrite total_zero, Z.add_0_r by easy. symmetry. apply wrap_typed, wrap_has_type. }
  destruct (change_cases n) as [[-> none]|(u & put & exists_u%(in_actors u ended) & -> & _ & typed & changes)].
  { rewrite IH. do 2 f_equal. apply total_same. intros t _. now rewrite none. }
  rewrite (total_but_one (fun t => ledger d M t Given n) _ _ u (NoDup_nodup _ _) exists_u);
    [|intros t _ other; rewrite changes; destruct (same_thread_spec u t); [congruence|easy]].
  rewrite changes. destruct (same_thread_spec u u); [|easy]. cbn [booked watched_type]. fold (actors G).
  set (mine := ledger d M u Given n).
  rewrite Z.add_assoc, <- wrap_add_left, <- IH, Z.add_sub_assoc, Z.add_sub_swap, wrap_add_right, <- typed at 1. f_equal.
  lia.
Qed.
End Updates.

(** * Refuting a postcondition
    Not trusted. The witness is a schedule that takes every thread to its end without a fault, and
    the values of the binders at which a postcondition then fails. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Tables Interleaving Clocks Cells Traces BarrierInstances World Silent.
From Cuq Require Preconditions.
From Cuq Require Export Witness Postcondition.
Import ListNotations.

Record counterexample : Set := Counterexample { whole_run : witness; broken : nat; broken_at : list Z }.

Fixpoint fails_at (L : launch) (vars : valuation) (p : postcondition) (indices : list Z) : bool :=
  match p, indices with
  | Claim condition, _ => (evaluate L vars condition =? 0)%Z
  | Every x low limit body, n :: rest =>
      (eval L vars low <=? n)%Z &&& (n <? eval L vars limit)%Z &&& fails_at L (assign vars x n) body rest
  | _, [] => false
  end.

Lemma fails_at_sound (L : launch) (p : postcondition) :
  forall vars indices, fails_at L vars p indices = true -> ~ meets L vars p.
Proof.
  induction p as [condition|x low limit body IH]; intros vars indices; cbn [fails_at meets]; [rewrite Z.eqb_eq; tauto|].
  destruct indices as [|n rest]; [easy|]. intros [[above%Z.leb_le below%Z.ltb_lt]%both_true failing]%both_true met.
  exact (IH _ _ failing (met n (conj above below))).
Qed.

Section Ending.
Variables (k : kernel) (c : contract) (L : launch).

Fixpoint run_cleanly (types : table type) (schedule : list turn) (w : world) : option world :=
  match schedule with
  | [] => Some w
  | Turn t count choices :: rest =>
      match clean_turn k c L types t count choices w with
      | Some after => run_cleanly types rest after
      | None => None
      end
  end.

Definition all_stopped (w : world) : bool :=
  let each axis test := forallb test (span 0 (input L axis)) in
  (each 1 (fun x => each 2 (fun y => each 3 (fun z => each 4 (fun bx => each 5 (fun by' => each 6 (fun bz =>
     match status_of (state_of k w (thread_key (Thread x y z bx by' bz))) with Stopped => true
       | _ => false end)))))))%positive.

Definition memory_in (w : world) (allocation position : Z) : Z :=
  let x := Location allocation None position in current_byte L x (cell_at (memory_of w) x).

Lemma run_cleanly_sound (schedule : list turn) :
  forall w after, reachable k c L w -> run_cleanly (type_table k) schedule w = Some after -> reachable k c L after.
Proof.
  induction schedule as [|[t count choices] rest IH]; cbn [run_cleanly]; intros w after before; [now intros [= <-]|].
  destruct clean_turn as [next|] eqn:ran; [|easy]. apply IH.
  apply (clean_turn_sound _ _ _ _ (type_table_right k) _ _ _ _ _ before ran).
Qed.

Lemma step_to_stopped {t : thread} {s next : state} {reply : Z} {l : label} :
  step k c L t s reply = Some (l, next) -> status_of next = Stopped -> l = Returns \/ exists p, l = Faults p.
Proof.
  unfold step, run_terminator, run_instruction, finish. destruct (instructions (code s)) as [|i rest].
  { destruct (status_of s), (ending (code s)); try discriminate; intros [= <- <-]; try discriminate; eauto. }
  destruct effect. destruct (status_of s); [|now intros [= <- <-]|discriminate].
  destruct find as [[]|]; [intros [= <- <-]; eauto|]. now destruct i; intros [= <- <-].
Qed.

Lemma stopped_by (G : execution) (t : thread) (n : nat) :
  consistent k c L G -> n <= length (events G) -> status_of (state_after k c L t (firstn n (events G))) = Stopped ->
  exists i, occurs G i t Returns \/ exists p, occurs G i t (Faults p).
Proof.
  intros legal. induction n as [|n IH]; [easy|]. intros inside.
  destruct (nth_error (events G) n) as [[u reply l]|] eqn:found; [|apply nth_error_None in found; lia].
  unfold state_after. rewrite (history_next t found), fold_left_app.
  destruct (same_thread_spec u t) as [->|_]; [|apply IH; lia].
  destruct (follows_program _ _ _ _ legal _ _ found) as (_ & next & steps). cbn [fold_left]. unfold advance at 1.
  unfold state_after in steps. cbn [actor reply_of label_of] in *. rewrite steps. intros stopped. exists n.
  destruct (step_to_stopped steps stopped) as [->|[p ->]]; [left|right; exists p]; now exists reply.
Qed.

Lemma memory_in_sound (all : list event) (w : world) :
  is_memory k L all (length all) (memory_of w) -> leaves_behind k L (interleaving k all) (memory_in w).
Proof.
  intros valid allocation position x. destruct (valid x) as (_ & _ & last).
  pose proof (latest_spec k all x (length all)) as spec.
  assert (listed : forall v, is_write k (interleaving k all) v x -> v < length all).
  { intros v (b & t & a & value & [reply found] & _). apply nth_error_Some. cbn in found. congruence. }
  unfold memory_in, current_byte. fold x. destruct last_write as [[nt releases]|].
  - destruct last as (found & [here _] & _). rewrite found in spec.
    destruct spec as (_ & (b & t & a & v & again & covering & puts & _) & newest).
    left. exists (index nt). split; [|intros u (_ & writing & later); apply (newest u); auto].
    destruct (occurs_unique here again) as [_ same]. destruct nt. cbn in same. subst. rewrite puts.
    exists t, a, v. now rewrite (byte_in_of _ _ _ _ _ covering).
  - rewrite last in spec. right. split; [intros v writing; apply (spec v); auto|]. now apply (Z.land_ones _ 8).
Qed.

Lemma ending_sound (w : world) :
  reachable k c L w -> all_agree c L (traces_of w) = true -> all_stopped w = true ->
  exists G, consistent k c L G /\ complete L G /\ (forall i p, ~ fault k c L G p i) /\
    leaves_behind k L G (memory_in w).
Proof.
  intros [past before] agreed stopped. destruct (before []) as [valid earlier]. rewrite app_nil_r in *.
  assert (inside : forall i e, nth_error past i = Some e -> i < length past) by (intros; apply nth_error_Some;
      congruence).
  assert (legal : consistent k c L (interleaving k past)).
  { apply interleaving_consistent. intros i e found. now apply earlier; eauto. }
  assert (clean : forall i p, ~ fault k c L (interleaving k past) p i).
  { intros i p [own|[_ apart]]%fault_iff.
    - assert (exists t l, occurs (interleaving k past) i t l) as (t & l & reply & found).
      { destruct own
          as [[t here]|[(_ & j & _ & (x & _ & (t & a & here & _) & _) & _)|(_ & x & (b & t & a & v & here & _) & _)]];
            eauto. }
      now apply (earlier i _ (inside _ _ found) found) in own.
    - pose proof (fun j => all_agree_sound _ _ _ _ _ (world_traces _ _ _ _ _ _ valid) j agreed) as never.
      destruct (le_lt_dec (length past) i) as [beyond|below]; [|exact (never i below apart)].
      unfold diverged in apart, never. cbn [events interleaving] in apart, never. rewrite firstn_all2 in apart by lia.
      destruct past as [|e rest]; [now destruct apart as (t & u & [|n] & here & there & _ & _ & none & _)|].
      apply (never (length rest) (le_n _)). now rewrite firstn_all2. }
  exists (interleaving k past). repeat apply conj; [exact legal| |exact clean|apply memory_in_sound, valid].
  intros t exists_t. destruct (stopped_by _ t (length past) legal (le_n _)) as (i & [returns|[p fails]]);
    [|eauto|destruct (clean i p); left; eauto].
  cbn [events interleaving]. rewrite <- (world_states _ _ _ _ _ _ valid). destruct t as [x y z bx by' bz].
  destruct exists_t as (in_x & in_y & in_z & in_bx & in_by & in_bz). unfold all_stopped in stopped.
  assert (each : forall limit n test, (0 <= n < limit)%Z -> forallb test (span 0 limit) = true -> test n = true).
  { intros limit n test in_range all. now apply (proj1 (forallb_forall _ _) all), in_span. }
  apply (each _ _ _ in_x), (each _ _ _ in_y), (each _ _ _ in_z), (each _ _ _ in_bx), (each _ _ _ in_by),
    (each _ _ _ in_bz) in stopped.
  cbn [thread_x thread_y thread_z block_x block_y block_z] in stopped. now destruct status_of.
Qed.
End Ending.

Definition check_counterexample (k : kernel) (c : contract) (all : list postcondition) (e : counterexample) : bool :=
  let L := launch_of (witness_launch (whole_run e)) in
  check_launch c (witness_launch (whole_run e)) &&&
  match run_cleanly k c L (type_table k) (flat_map one_by_one (witness_schedule (whole_run e))) initial_world,
    nth_error all (broken e) with
  | Some w, Some p =>
      all_agree c L (traces_of w) &&& all_stopped k L w &&&
        fails_at (afterwards L (memory_in L w)) (fun _ => 0%Z) p (broken_at e)
  | _, _ => false
  end.

Theorem check_counterexample_sound (k : kernel) (c : contract) (all : list postcondition) (e : counterexample) :
  check_counterexample k c all e = true -> ~ ensures k c all.
Proof.
  intros [within%Preconditions.check_launch_allowed replayed]%both_true ensured.
  destruct run_cleanly as [w|] eqn:ran; [|easy]. destruct nth_error as [p|] eqn:found; [|easy].
  apply both_true in replayed as [[agreed stopped]%both_true failing].
  apply run_cleanly_sound in ran; [|apply reachable_start].
  destruct (ending_sound _ _ _ _ ran agreed stopped) as (G & legal & ended & clean & left).
  apply (fails_at_sound _ _ _ _ failing), (proj1 (Forall_forall _ _) (ensured _ _ _ within legal ended clean left)),
    (nth_error_In _ _ found).
Qed.

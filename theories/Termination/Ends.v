(** * The checker of termination, and its soundness
    Not trusted. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Busy Checker.
From Cuq Require Goals LemmasProof.
Import ListNotations.

(** [own_outline] is for ranks that need another script than the safety properties do. *)
Record argument : Set := Argument { own_outline : option proof_outline; ranks : list (positive * term) }.

Lemma fair_with_clauses {k : kernel} {c : contract} {policy : scheduling} {L : launch} {R : run} (all : list clause) :
  fair k c policy L R -> fair k (Contract all (early_exit c)) policy L R.
Proof.
  intros is_fair. split; try apply is_fair.
  - intros n. now destruct (always_consistent _ _ _ _ _ is_fair n); split.
  - intros n u running (G & e & legal & longer). apply (keeps_running _ _ _ _ _ is_fair n u running).
    exists G, e. split; [now destruct legal; split|exact longer].
Qed.

Section Check.
Variables (k : kernel) (c : contract) (o : proof_outline) (claimed : list property).

(** The [waiting] loops need no rank. *)
Definition check_loops (waiting : list loop) (a : argument) : bool :=
  match own_outline a with
  | Some own =>
      let richer := with_lemmas c (lemmas own) in
      forallb (lemma_checked c) (lemmas own) &&
      if summarise k richer own (fun _ => false)
      then check_ranks k richer own (fun _ => false) (ranks a) waiting else false
  | None => check_ranks k (with_lemmas c (lemmas o)) o (fun p => existsb (property_beq p) claimed) (ranks a) waiting
  end.

Definition check_termination (policy : scheduling) : argument -> bool := check_loops [].

Hypothesis outline_checked : check k c o claimed = true.
Hypothesis no_deadlock : free_of Barrier k c.

Lemma some_script_is_ranked (waiting : list loop) (a : argument) : check_loops waiting a = true ->
  exists script checks all, let richer := with_lemmas c (lemmas script) in
    forallb (lemma_checked c) (lemmas script) = true /\
    summarise k richer script checks = Some all /\ check_ranks k richer script checks (ranks a) waiting = true.
Proof.
  apply andb_prop in outline_checked as [implied outlined]. unfold check_loops, check_outline in *.
  destruct (own_outline a) as [own|].
  - intros [own_implied ranked]%andb_prop. destruct (summarise k _ own _) eqn:summarised; [eauto 6|discriminate].
  - intros ranked. rewrite (without_prophecies _ o (proj1 (andb_prop _ _ ranked))) in outlined.
    destruct (summarise k _ o _) eqn:summarised; [eauto 6|discriminate].
Qed.

Theorem terminates_unless_waiting (policy : scheduling) (waiting : list loop) (a : argument) :
  check_loops waiting a = true ->
  (forall L R, allowed c L -> fair k c policy L R -> faultless k c L R ->
     (forall t, busy R t -> ~ forall blocks n, In blocks waiting -> ~ stays k c L R t blocks n) ->
     forall t, ~ busy R t) ->
  terminates k c policy.
Proof.
  intros (script & checks & all & implied & summarised & ranked)%some_script_is_ranked waits_end
    L R t allowed_L is_fair clean exists_t never.
  destruct (some_started_thread_hangs is_fair exists_t never) as (n & u & running & hangs).
  apply (some_thread_is_busy allowed_L is_fair clean no_deadlock running hangs). intros v _ _.
  apply (waits_end L R allowed_L is_fair clean). intros w active.
  exact (busy_threads_wait (LemmasProof.with_lemmas_allowed L c allowed_L _ implied) (fair_with_clauses _ is_fair)
                           clean summarised active (proj1 (andb_prop _ _ ranked)) ranked).
Qed.

Theorem check_termination_sound (policy : scheduling) (a : argument) :
  check_termination policy a = true -> terminates k c policy.
Proof.
  intros checked. apply (terminates_unless_waiting policy _ _ checked). intros L R _ _ _ waits t active.
  now apply (waits t active).
Qed.
End Check.

(** ** With goals that a person proves *)

Lemma free_with_goals (p : property) (k : kernel) (c : contract) (goals : list Goals.open_goal) :
  free_of p k c -> free_of p k (Goals.with_goals c goals).
Proof.
  intros free L G i within legal. apply (free L G i); [|now destruct legal; split].
  unfold allowed, clauses in *. cbn [Goals.with_goals requires] in within. rewrite app_assoc in within.
  now apply Forall_app in within.
Qed.

Theorem check_termination_from_goals (k : kernel) (c : contract) (goals : list Goals.open_goal) (o : proof_outline)
    (claimed : list property) (policy : scheduling) (a : argument) :
  check k (Goals.with_goals c goals) o claimed = true ->
  check_termination k (Goals.with_goals c goals) o claimed policy a = true ->
  Forall Goals.is_true_goal goals -> free_of Barrier k c -> terminates k c policy.
Proof.
  intros outlined checked true_goals meets L R t within is_fair.
  apply (check_termination_sound _ _ _ _ outlined (free_with_goals _ _ _ _ meets) _ _ checked).
  - now apply Goals.allowed_with_goals.
  - now apply fair_with_clauses.
Qed.

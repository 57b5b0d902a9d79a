(** * Total correctness
    Not trusted. With the four safety properties and [terminates], every fair run comes to an end at which
    the postconditions hold. The double negation stands in for a classical axiom. *)
From Coq Require Import ZArith List Lia.
From Cuq Require Import Postcondition Runs.

Theorem total_correctness (k : kernel) (c : contract) (policy : scheduling) (all : list postcondition) :
  (forall p, free_of p k c) -> terminates k c policy -> ensures k c all ->
  forall L R, allowed c L -> fair k c policy L R ->
  ~ ~ exists n, complete L (until R n) /\
        forall memory, leaves_behind k L (until R n) memory -> Forall (meets (afterwards L memory) (fun _ => 0%Z)) all.
Proof.
  intros free ends ensured L R within is_fair none. pose proof (always_consistent _ _ _ _ _ is_fair) as legal.
  apply (all_eventually L (fun t n => exists i, i < n /\ happens R i t Returns)).
  - intros t n m later (i & early & returns). exists i. split; [lia|exact returns].
  - intros t exists_t never. apply (ends L R t within is_fair); [|exact exists_t|].
    + intros n p i. exact (no_fault k c free L _ within (legal n) i p).
    + intros i returns. apply never. exists (S i), i. auto.
  - intros [n returned]. assert (ended : complete L (until R n)).
    { intros t [i returns]%returned. exists i. now apply (until_occurs is_fair). }
    apply none. exists n. split; [exact ended|]. intros memory.
    exact (ensures_always k c all free ensured L _ memory within (legal n) ended).
Qed.

(** * From two threads to any number
    Not trusted. If summaries cover an execution and the goals about their pairs hold, then its first
    fault is of no claimed kind. *)
From Coq Require Import List Bool.
From Cuq Require Import Links Races Divergence NoStall Initialisation Checker Timetable.

Theorem pairs_suffice (k : kernel) (c : contract) (o : proof_outline) (all : list summary) (L : launch) (G : execution)
    (p : property) (i : nat) :
  allowed c L -> consistent k c L G -> cover k c o L G all i -> lawful_below k c o L G i ->
  (forall t, ~ occurs G i t (Faults p)) ->
  steady_allowed k c o = true ->
  discharged c (agreement_goals k c o all ++ timetable_goals k c o all) (for_agreement o) = true ->
  property_checked k c o all p = true ->
  ~ first_fault k c L G p i.
Proof.
  intros allowed_L consistent_G covering lawful unfailing allowed_steady agreed checked [faulty clean].
  set (run := Build_clean_run k c L G i consistent_G clean).
  set (covered := Build_covered_run run o all allowed_L covering).
  pose proof (fun goals whys proved => proj2 (Forall_forall _ _) (discharged_sound allowed_L goals whys proved))
    as all_valid.
  apply all_valid, Forall_app in agreed as [agreed timely].
  pose proof (@links_hold run covered agreed allowed_steady) as links.
  destruct faulty as [[[t fails]|faulty]|[-> stalled]]; [exact (unfailing t fails)| |].
  2: { apply andb_prop in checked as [numbered [_ ranked]%all_valid%Forall_app]. destruct stalled as [ring|apart].
       - exact (no_ring links ranked ring).
       - exact (in_turn links agreed numbered apart). }
  destruct p; [|apply andb_prop in checked as [_ checked]| |exact faulty]; apply all_valid in checked.
  - destruct faulty as [earlier racing]. apply Forall_app in checked as [leader_first checked].
    exact (no_race links lawful leader_first timely checked earlier racing).
  - apply Forall_app in checked as [checked _]. exact (no_divergence links checked faulty).
  - exact (@no_uninitialised_read run covered agreed links lawful timely checked faulty).
Qed.

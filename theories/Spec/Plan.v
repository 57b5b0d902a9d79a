(** * The checker of proofs of postconditions
    Not trusted. A plan names the element that a postcondition is about, how it gets its value,
    and what memory holds at barriers. That leaves some ghost programs, and each needs an outline. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Values.
From Cuq Require Export GhostProgram Preparation Sharing Tally.
From Cuq Require Checker CheckerProof NetworkProof.
Import ListNotations.
Local Open Scope Z_scope.

(** An outline that rules out a ghost program's panics. *)
Definition ghost_proof : Set := Outline.proof_outline.

Inductive method : Set :=
(** Plain stores write the element. The last thread to do so, or else [owner], shows the claim. *)
| Stored (owner : list term)
(** Updates move it one way. [owner] shows the claim from that; or, [by_latest], the thread that changes it last, if any
    does. *)
| Moved (way : trend) (by_latest : bool) (owner : list term)
(** Updates add each thread's share to it. The outlines are for [total_goals]. *)
| Added (shares : sharing) (outlines : list Outline.proof_outline).

(** How a block's threads fold what each has. One more ghost program shows what that is. *)
Inductive cooperation : Set :=
| Apart
| ByNetwork (net : Network.network) (proof : ghost_proof)
| ByTally (y : tally) (proof : ghost_proof).

Record plan : Set := Plan {
  first_free : frontier; assumed : setting; terms_layout : layout; together : cooperation;
  result_buffer : Z; result_type : type; result_position : term; result_method : method;
  (** For the return, and then for each barrier invariant. *)
  ghost_proofs : list ghost_proof }.

Fixpoint ghost_programs_checked (k : kernel) (c : contract) (s : setting) (duties : list duty)
    (proofs : list ghost_proof) : bool :=
  match duties, proofs with
  | [], _ => true
  | d :: rest, o :: others =>
    if Checker.check (ghost_program k s d) c o [Panic] then ghost_programs_checked k c s rest others else false
  | _, [] => false
  end.

Fixpoint goals_checked (c : contract) (goals : list (term * term)) (outlines : list Outline.proof_outline) : bool :=
  match goals, outlines with
  | [], _ => true
  | goal :: rest, o :: others =>
    if Checker.check (implication goal) c o [Panic] then goals_checked c rest others else false
  | _, [] => false
  end.

Definition with_clauses (c : contract) (more : list clause) : contract := Contract (requires c ++ more) (early_exit c).

Definition feeding_in (s : setting) (r : remarks) : setting := Setting (read_only s) [] false r.
Definition no_duty : duty := AtUpdates 0 U8 zero Wanders one.

Definition cooperation_checked (k : kernel) (c : contract) (f : frontier) (s : setting) (how : cooperation) : bool :=
  match how with
  | Apart => true
  | ByNetwork net proof =>
      NetworkProof.is_tame_network k f net && Network.check_network k c f net &&
      ghost_programs_checked k c (feeding_in s (NetworkProof.claiming k net)) [no_duty] [proof]
  | ByTally y proof =>
      negb (early_exit c) && is_shared k (bin_buffer y) && (opens y <=? closes y) && (0 <? size_of (bin_type y)) &&
      ghost_programs_checked k c (feeding_in s (tallying y)) [tally_duty y] [proof]
  end.

Definition informed (k : kernel) (s : setting) (how : cooperation) : setting :=
  Setting (read_only s) (barrier_invariants s) (exclusive s)
          match how with
          | Apart => no_remarks | ByNetwork net _ => NetworkProof.giving k net | ByTally y _ => tallied y
          end.

Definition duty_checked (k : kernel) (c : contract) (f : frontier) (s : setting) (how : cooperation) (beyond : frontier)
    (d : duty) (proofs : list ghost_proof) : bool :=
  cooperation_checked k c f s how && forallb (may_have_invariant k c beyond) (barrier_invariants s) &&
  ghost_programs_checked k c (informed k s how) (d :: map (duty_of beyond) (barrier_invariants s)) proofs.

Section Element.
Variables (allocation : Z) (ty : type) (position claim : term).

Definition old_value : term := Initial allocation ty (closed position).
Definition new_value : term := Final allocation ty (closed position).

Definition moved_claim (way : trend) (by_latest : bool) (owner : list term) : term :=
  let owns := responsible 6 (map closed owner) in
  Implies (if by_latest then If (Equal new_value old_value) owns (Equal (Add old_value (Var 9)) new_value) else owns)
          (Implies (And (Towards way old_value new_value) (Towards way (Add old_value (Var 8)) new_value))
            (closed claim)).

Variables (sh : sharing) (beyond : frontier).

Definition total_goals : list (term * term) :=
  [steps_add_items sh; totals_run ty sh; all_taken sh; taken_once sh;
    (Equal new_value (Wrap ty (Add old_value (GrandTotal sh))), closed claim)].

(** The ghost program of a total follows the thread that six more inputs name. A table holds that thread's partial
    sums. *)
Definition giver : list term := let i := free_input beyond in map Input [i; i + 1; i + 2; i + 3; i + 4; i + 5]%positive.
Definition past_giver : frontier := Frontier (free_input beyond + 6) (free_allocation beyond).
Definition giver_steps : term := Call (step_count sh) giver.
Definition giver_next : term := Add (Var 1) (Call (step_value sh) (giver ++ [Var 2])).

Definition share_laws (terms : layout) : list clause :=
  fold_laws terms past_giver (fun _ => zero) (free_allocation beyond) 1 2 ty zero giver_steps giver_next.

Definition share_claim : term :=
  Implies (is_at 6 giver)
    (Equal (Var 7) (If (Call (gives sh) giver) (Entry (free_allocation beyond) ty giver_steps) zero)).

Definition sharing_stays (terms : layout) : bool :=
  forallb (stays None beyond) [closed position; gives sh; step_count sh; step_value sh] &&
  readable past_giver giver_steps && readable past_giver giver_next && readable past_giver (measure terms).
End Element.

Definition check_method (k : kernel) (c : contract) (beyond : frontier) (claim : term) (p : plan) : bool :=
  let 'Plan f s terms team allocation ty position how proofs := p in
  match how with
  | Stored owner => negb (is_contended k allocation) &&
    duty_checked k c f s team beyond (AtReturn allocation ty position owner claim) proofs
  | Moved way by_latest owner =>
      duty_checked k c f s team beyond
        (AtUpdates allocation ty position way (moved_claim allocation ty position claim way by_latest owner)) proofs
  | Added sh outlines =>
      sharing_stays position sh beyond terms &&
      goals_checked c (total_goals allocation ty position claim sh) outlines &&
      duty_checked k (with_clauses c (share_laws ty sh beyond terms)) f s team (past_tables (past_giver beyond))
                   (AtUpdates allocation ty position Wanders (share_claim ty sh beyond)) proofs
  end.

Definition check_plan (k : kernel) (c : contract) (post : postcondition) (p : plan) : bool :=
  let 'Plan f s terms _ allocation ty _ how _ := p in
  match prepare (read_only s) match how with Added _ _ => Undivided | _ => terms end f (fun _ => zero) f post with
  | Some (Prepared more claim beyond) =>
      tame k f && (7 <=? free_input f)%positive && forallb (clause_stays f) (clauses c) &&
      negb (is_shared k allocation) && (0 <? allocation) && (allocation <? free_allocation f) && (0 <? size_of ty) &&
      check_method k (with_clauses c more) beyond claim p
  | None => false
  end.

Fixpoint check_plans (k : kernel) (c : contract) (all : list postcondition) (plans : list plan) : bool :=
  match all, plans with
  | [], _ => true
  | post :: rest, p :: others => if check_plan k c post p then check_plans k c rest others else false
  | _, [] => false
  end.

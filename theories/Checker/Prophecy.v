(** * Prophecies
    Not trusted. What a warp's meeting answers, or which ticket a counter gives, is not a function of a thread's
    position. But in one execution it is a function of a key that names the meeting or the draw. A script reads that
    function from a table: an allocation with a negative number, which no kernel can see and which the proof
    fills from the execution. ProphecyGoals.v says what the threads owe in return. search/outline mirrors this file. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Execution Context.
Import ListNotations.
Local Open Scope Z_scope.
Local Open Scope option_scope.

Definition prophecy_at (o : proof_outline) : nat -> option prophecy := nth_error (prophecies (foresight_of o)).

Definition foretells_nothing (o : proof_outline) : bool :=
  match prophecies (foresight_of o) with [] => true | _ => false end.

Definition stride_at (o : proof_outline) (number : nat) : Z :=
  match prophecy_at o number with Some (Tickets _ _ _ stride _) => Zpos stride | _ => 1 end.

(** ** Tables. The second says how much each draw adds. Where a key is never used, both have zero. *)

Definition result_table (number : nat) : Z := Zneg (Pos.of_succ_nat number)~0.
Definition amount_table (number : nat) : Z := Zneg (Pos.of_succ_nat number)~1.

Definition in_table (table : Z) (ty : type) (index : term) : term := Initial table ty (Mul (Const 16) index).

Definition of_launch : term -> term := substitute (fun _ => zero) Input.

Definition ceiling (allocation at_byte : Z) (ty : type) (supply : term) : term :=
  Add (Initial allocation ty (Const at_byte)) (of_launch supply).

(** Tickets end below the ceiling, and those of two keys do not overlap. *)
Definition clauses_on (number : nat) (P : prophecy) : list clause :=
  match P with
  | Answers _ _ => []
  | Tickets allocation at_byte ty _ supply =>
      let first x := in_table (result_table number) ty (Var x) in
      let amount x := in_table (amount_table number) ty (Var x) in
      let limit x := Add (first x) (amount x) in
      let each x := ForAll x zero (Const (2 ^ 128)) in
      [ each 1 (Holds (And (AtMost zero (first 1))
                           (Or (Equal (amount 1) zero) (AtMost (limit 1) (ceiling allocation at_byte ty supply)))));
        each 1 (each 2 (Holds (Or (Equal (Var 1) (Var 2))
                                  (Or (AtMost (limit 1) (first 2)) (AtMost (limit 2) (first 1)))))) ]%positive
  end.

Definition numbered_prophecies (o : proof_outline) : list (nat * prophecy) :=
  let all := prophecies (foresight_of o) in combine (seq 0 (length all)) all.

Definition with_prophecies (c : contract) (o : proof_outline) : contract :=
  Contract (requires c ++ flat_map (fun entry => clauses_on (fst entry) (snd entry)) (numbered_prophecies o))
           (early_exit c).

Lemma without_prophecies (c : contract) (o : proof_outline) : foretells_nothing o = true -> with_prophecies c o = c.
Proof.
  unfold foretells_nothing, with_prophecies, numbered_prophecies. destruct prophecies; [|discriminate].
  destruct c. cbn. now rewrite app_nil_r.
Qed.

(** ** Sites *)

Definition promise_variables {A : Type} (value lane key nothing : A) (x : positive) : A :=
  match x with 1 => value | 2 => lane | 3 => key | _ => nothing end%positive.

Definition promised (promise value lane key : term) : term :=
  substitute (promise_variables value lane key zero) Input promise.

Definition query_terms (q : query term) : list term :=
  [query_key q; query_index q; query_given q; query_source q; query_mask q].

Section Sites.
Variables (k : kernel) (c : contract) (o : proof_outline).

Definition site_at (x : positive) : option (prophecy_site * prophecy) :=
  let? s := find (fun s => Pos.eqb (site_target s) x) (prophecy_sites (foresight_of o)) in
  let? P := prophecy_at o (site_in s) in
  check? (7 <=? x)%positive in Some (s, P).

Definition query_for (i : instruction) : option (query term) :=
  match i with
  | Meet x _ kind (Some mask) value source =>
      match site_at x with
      | Some (s, Answers _ _) =>
          check? type_beq (type_of k x) U32 in
          Some (Query (site_in s) x kind (site_key s) (site_detail s) value source mask)
      | _ => None
      end
  | Update x a _ _ (Gpu | Sys) condition value =>
      match site_at x with
      | Some (s, Tickets allocation at_byte ty _ _) =>
          check? type_beq (type_of k x) ty && (0 <? size_of ty) && negb (is_shared k allocation) &&
                 term_eqb (at_allocation a) (Const allocation) && term_eqb (at_offset a) (Const at_byte) &&
                 term_eqb condition one && term_eqb value (Add (Var x) (site_detail s)) &&
                 all_vars (fun y => negb (Pos.eqb y x)) (site_detail s) in
          Some (Query (site_in s) x Sync (site_key s) (site_key s) (site_detail s) zero zero)
      | _ => None
      end
  | _ => None
  end.

Lemma no_query : foretells_nothing o = true -> forall i, query_for i = None.
Proof.
  intros untold i. assert (none : forall x, site_at x = None).
  { intros x. unfold site_at, prophecy_at, foretells_nothing in *. destruct prophecies; [|discriminate].
    destruct find as [s|]; [now destruct (site_in s)|reflexivity]. }
  destruct i as [| | | | | | |? ? ? ? []| |? ? ? []]; cbn [query_for]; now rewrite ?none.
Qed.

(** The same over symbols. It fails if an operand is not known. *)
Definition query_at (known : store) (i : instruction) : option (option (query term)) :=
  match query_for i with
  | None => Some None
  | Some q =>
      check? forallb (fun t => if symbolic c known t then true else false) (query_terms q) in
      Some (Some (map_query (fun t => match symbolic c known t with Some value => value | None => zero end) q))
  end.

Definition clamped (count : term) : term := If (Less count zero) zero (If (Less count (Const 32)) count (Const 32)).

(** If the lanes of a whole warp vote on whether they are below some count, the answer is known. *)
Definition first_lanes (promise : term) (q : query term) (answer : term) : list term :=
  let count := match promise with Apply _ _ (Apply _ _ limit _) _ => limit | _ => zero end in
  if term_eqb promise (Equal (Var 1) (Less (Var 2) count)) && all_vars (Pos.eqb 3) count &&
     term_eqb (query_mask q) (Const (Z.ones 32))
  then [Equal answer (Sub (Pow2 (clamped (promised count zero zero (query_key q)))) one)] else [].

(** Of a ballot, a script learns the promises of the highest lane that voted, and of the peer. *)
Definition heard (promise : term) (q : query term) (answer : term) : list term :=
  let voted lane := promised promise one lane (query_key q) in
  match query_kind q with
  | Shuffle => [promised promise answer (query_source q) (query_key q)]
  | Ballot => [ Implies (Less zero answer) (voted (Sub (BitLength answer) one));
                Implies (Bit answer (Var peer)) (And (Bit (query_mask q) (Var peer)) (voted (Var peer))) ] ++
              first_lanes promise q answer
  | _ => []
  end.

Definition foreseen (q : query term) (result : term) : list term :=
  let is_in table ty value := Equal value (in_table (table (query_in q)) ty (query_index q)) in
  match prophecy_at o (query_in q) with
  | Some (Answers tabled promise) => (if tabled then [is_in result_table U32 result] else []) ++ heard promise q result
  | Some (Tickets _ _ ty _ _) => [is_in result_table ty result; is_in amount_table ty (query_given q)]
  | None => []
  end.

Definition foresee (i : instruction) (before after : context) : option context :=
  let? asked := query_at (slots before) i in
  match asked with
  | None => Some after
  | Some q =>
      let next := simplify (Add (query_key q) (Const (stride_at o (query_in q)))) in
      let facts := match lookup (slots after) (Local (query_target q)) with Some t => foreseen q t | None => [] end in
      Some (assume_all (map (pin c) facts) (with_slots (update (Mark (query_in q)) (Some next) (slots after)) after))
  end.

(** ** Nothing that decides an execution, or that fills a table, reads a table *)

Fixpoint tableless (t : term) : bool :=
  match t with
  | Apply op a b c =>
      match op with OpInitial allocation _ => 0 <=? allocation | _ => true end &&
      tableless a && tableless b && tableless c
  | _ => true
  end.

Fixpoint tableless_clause (cl : clause) : bool :=
  match cl with
  | Holds condition => tableless condition
  | ForAll _ low limit body => tableless low && tableless limit && tableless_clause body
  end.

Definition terms_of (i : instruction) : list term :=
  match i with
  | Assign _ t | Pick _ _ _ t | Require _ t => [t]
  | Put _ _ index value => [index; value]
  | Load _ a _ => [at_allocation a; at_offset a]
  | Store _ a _ value => [at_allocation a; at_offset a; value]
  | Update _ a _ _ _ condition value => [at_allocation a; at_offset a; condition; value]
  | Meet _ _ _ mask value source => [match mask with Some lanes => lanes | None => zero end; value; source]
  | Choose _ | Fence _ _ => []
  end.

Definition tableless_instruction (i : instruction) : bool :=
  forallb tableless (terms_of i) && forallb (fun r => tableless (snd r)) (requirements k c i) &&
  match query_for i with Some q => forallb tableless (query_terms q) | None => true end.

Definition tableless_block (b : block) : bool :=
  forallb tableless_instruction (instructions b) &&
  match ending b with Branch condition _ _ => tableless condition | _ => true end.

Definition tableless_prophecy (P : prophecy) : bool :=
  match P with
  | Tickets allocation at_byte ty _ supply => (0 <? size_of ty) && tableless (ceiling allocation at_byte ty supply)
  | Answers _ _ => true
  end.

Definition prophecies_allowed : bool :=
  if foretells_nothing o then true
  else negb (early_exit c) && forallb tableless_block (blocks k) && forallb tableless_clause (clauses c) &&
       forallb tableless_prophecy (prophecies (foresight_of o)).
End Sites.

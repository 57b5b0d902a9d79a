(** * What a prophecy says of an execution
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Export Consistency Prophecy.
Import ListNotations.
Local Open Scope Z_scope.

Definition is_mark (s : slot) : bool := match s with Mark _ => true | _ => false end.

Lemma in_numbered_prophecies (o : proof_outline) (number : nat) (P : prophecy) :
  In (number, P) (numbered_prophecies o) <-> prophecy_at o number = Some P.
Proof.
  unfold numbered_prophecies, prophecy_at. change number with (0 + number)%nat at 1. generalize O. revert number.
  induction (prophecies (foresight_of o)) as [|first rest IH]; intros number start; [now destruct number|].
  cbn [length seq combine In]. destruct number as [|number]; cbn [nth_error].
  - rewrite Nat.add_0_r. split; [|intros [= ->]; now left]. intros [[= ->]|?%in_combine_l%in_seq]; [reflexivity|lia].
  - rewrite <- (IH number (S start)), Nat.add_succ_comm. split; [|now right]. intros [[=]|later]; [lia|exact later].
Qed.

Section Queries.
Variables (k : kernel) (c : contract) (o : proof_outline) (L : launch).

(** The query of a thread that stands, or waits, at a site. *)
Definition asks (t : thread) (s : state) : option (query Z) :=
  match instructions (code s) with
  | i :: _ => option_map (map_query (value_in L t (values s))) (query_for k o i)
  | [] => None
  end.

Definition marked (asked : option (query Z)) (ghost : slot -> Z) : slot -> Z :=
  match asked with
  | Some q => fun s => if slot_eqb (Mark (query_in q)) s then query_key q + stride_at o (query_in q) else ghost s
  | None => ghost
  end.

Definition marking (s : state) (e : event) (ghost : slot -> Z) : slot -> Z :=
  match label_of e with Accesses _ | Arrives _ _ => marked (asks (actor e) s) ghost | _ => ghost end.

Lemma marking_only (s : state) (e : event) (ghost : slot -> Z) (wanted : slot) :
  is_mark wanted = false -> marking s e ghost wanted = ghost wanted.
Proof. unfold marking, marked. destruct (label_of e), (asks (actor e) s); try reflexivity; now destruct wanted. Qed.

Definition with_result (reply : Z) (q : query Z) : query Z * Z := (q, wrap (type_of k (query_target q)) reply).

(** The query that an event from the state [s] settles, with its result. *)
Definition settles (s : state) (e : event) : option (query Z * Z) :=
  match label_of e with
  | Accesses _ | Leaves _ _ _ => option_map (with_result (reply_of e)) (asks (actor e) s)
  | _ => None
  end.

Definition table_value (table : Z) (ty : type) (index : Z) : Z :=
  compute (contents L) (OpInitial table ty) (16 * index) 0 0.

Definition is_as_tabled (q : query Z) (result : Z) : Prop :=
  match prophecy_at o (query_in q) with
  | Some (Answers true _) => result = table_value (result_table (query_in q)) U32 (query_index q)
  | Some (Tickets _ _ ty _ _) =>
      result = table_value (result_table (query_in q)) ty (query_index q) /\
      query_given q = table_value (amount_table (query_in q)) ty (query_index q)
  | _ => True
  end.

Definition keeps_promise (promise : term) (value lane key : Z) : Prop :=
  holds L (promise_variables value lane key 0) promise.

Lemma holds_promised (env : valuation) (promise value lane key : term) :
  holds L env (promised promise value lane key) <->
  keeps_promise promise (eval L env value) (eval L env lane) (eval L env key).
Proof.
  unfold keeps_promise, holds, promised. rewrite eval_substitute by reflexivity.
  erewrite eval_pointwise; [reflexivity|]. now intros [[]|[]|].
Qed.

Definition is_as_promised (q : query Z) (result : Z) : Prop :=
  forall tabled promise, prophecy_at o (query_in q) = Some (Answers tabled promise) ->
  match query_kind q with
  | Shuffle => keeps_promise promise result (query_source q) (query_key q)
  | Ballot => forall lane, 0 <= lane ->
      if Z.testbit result lane then Z.testbit (query_mask q) lane = true /\ keeps_promise promise 1 lane (query_key q)
      else query_mask q = Z.ones 32 -> lane < 32 -> keeps_promise promise 0 lane (query_key q)
  | _ => True
  end.

Definition comes_true (q : query Z) (result : Z) : Prop := is_as_tabled q result /\ is_as_promised q result.

Definition foretold (s : state) (e : event) : Prop :=
  forall q result, settles s e = Some (q, result) -> comes_true q result.

Definition foretold_below (G : execution) (limit : nat) : Prop :=
  forall j e, (j < limit)%nat -> nth_error (events G) j = Some e ->
  foretold (state_after k c L (actor e) (firstn j (events G))) e.

Definition settled_at (G : execution) (j : nat) : option (query Z * Z) :=
  match nth_error (events G) j with
  | Some e => settles (state_after k c L (actor e) (firstn j (events G))) e
  | None => None
  end.

(** What it takes to put the results of the events [i] and [j] into one table. *)
Definition compatible (i j : nat) (q r : query Z) (result other : Z) : Prop :=
  match prophecy_at o (query_in q) with
  | Some (Answers true _) => wrap U32 result = result /\ (query_index q = query_index r -> result = other)
  | Some (Tickets allocation at_byte ty _ supply) =>
      wrap ty result = result /\ wrap ty (query_given q) = query_given q /\ 0 <= result /\ 0 <= query_given q /\
      result + query_given q <= eval L (fun _ => 0) (ceiling allocation at_byte ty supply) /\
      ((i < j)%nat -> query_index q <> query_index r /\ result + query_given q <= other)
  | _ => True
  end.

Definition compatible_below (G : execution) (limit : nat) : Prop :=
  forall i j q r result other, (i < limit)%nat -> (j < limit)%nat ->
  settled_at G i = Some (q, result) -> settled_at G j = Some (r, other) -> query_in q = query_in r ->
  compatible i j q r result other.

Lemma eval_of_launch (env : valuation) (t : term) : eval L env (of_launch t) = eval L (fun _ => 0) t.
Proof. now apply eval_substitute. Qed.

Lemma eval_ceiling (env : valuation) (allocation at_byte : Z) (ty : type) (supply : term) :
  eval L env (ceiling allocation at_byte ty supply) =
  compute (contents L) (OpInitial allocation ty) at_byte 0 0 + eval L (fun _ => 0) supply.
Proof. now rewrite <- (eval_of_launch env). Qed.

Section Untold.
Hypothesis untold : foretells_nothing o = true.

Lemma nothing_asked (t : thread) (s : state) : asks t s = None.
Proof. unfold asks. destruct instructions; [reflexivity|]. now rewrite no_query. Qed.

Lemma nothing_marked (s : state) (e : event) (ghost : slot -> Z) : marking s e ghost = ghost.
Proof. unfold marking. rewrite nothing_asked. now destruct (label_of e). Qed.

Lemma nothing_foretold (s : state) (e : event) : foretold s e.
Proof. unfold foretold, settles. rewrite nothing_asked. now destruct (label_of e). Qed.
End Untold.

(** ** The labels of a site's steps *)

Definition is_draw_from (allocation at_byte : Z) (ty : type) (reply amount : Z) (a : access) : Prop :=
  exists order range, range <> Cta /\
    a = Access allocation at_byte (size_of ty) (Atomic order range) (Some (bytes_of ty reply))
               (Some (bytes_of ty (wrap ty reply + amount))).

Definition suits (q : query Z) (reply : Z) (l : label) : Prop :=
  let is_meeting m := kind_of m = query_kind q /\ group_of m = Lanes (query_mask q) in
  match prophecy_at o (query_in q), l with
  | _, Faults _ => True
  | Some (Answers _ _), Arrives m value => is_meeting m /\ value = query_given q
  | Some (Answers _ _), Leaves m source answer =>
      is_meeting m /\ source = query_source q /\ answer = reply /\ type_of k (query_target q) = U32
  | Some (Tickets allocation at_byte ty _ _), Accesses a =>
      is_draw_from allocation at_byte ty reply (query_given q) a /\ type_of k (query_target q) = ty /\
      0 < size_of ty /\ is_shared k allocation = false /\ query_index q = query_key q
  | _, _ => False
  end.

Lemma site_found {x : positive} {s : prophecy_site} {P : prophecy} :
  site_at o x = Some (s, P) -> prophecy_at o (site_in s) = Some P /\ (7 <= x)%positive.
Proof.
  unfold site_at. destruct find as [found|]; [|discriminate]. destruct prophecy_at eqn:listed; [|discriminate].
  destruct (Pos.leb_spec 7 x); [|discriminate]. now intros [= <- <-].
Qed.

Lemma read_after_write (t : thread) (held : PositiveMap.t Z) (x y : positive) (n : Z) :
  (7 <= x)%positive -> read t (write k x n held) y = if Pos.eqb y x then wrap (type_of k x) n else read t held y.
Proof.
  intros local. unfold write. destruct (Pos.eqb_spec y x) as [->|other].
  - destruct x as [[[]|[]|]|[[]|[]|]|]; try (now contradiction local); unfold read; now rewrite PositiveMap.gss.
  - unfold read. now rewrite PositiveMap.gso.
Qed.

Lemma effect_suits {t : thread} {held : PositiveMap.t Z} {i : instruction} {q : query term} (reply : Z) :
  query_for k o i = Some q ->
  let asked := map_query (value_in L t held) q in
  suits asked reply (fst (effect k L t i held reply)) /\
  read t (snd (effect k L t i held reply)) (query_target q) = wrap (type_of k (query_target q)) reply /\
  forall x name kind mask value source, i = Meet x name kind mask value source ->
    suits asked reply (Arrives (meeting_in L t held name kind mask) (value_in L t held value)).
Proof.
  unfold suits. destruct i as [| | | | | | |x a success failure range condition value| |x name kind [mask|] value
      source];
    try discriminate; cbn [query_for].
  - intros found. assert (wide : range <> Cta) by now intros ->.
    destruct (site_at o x) as [[s [|allocation at_byte ty stride supply]]|] eqn:at_site; try now destruct range.
    destruct (_ && _) eqn:checked; [|now destruct range]. apply site_found in at_site as [listed local].
    replace q with (Query (site_in s) x Sync (site_key s) (site_key s) (site_detail s) zero zero)
      by (destruct range; congruence).
    rewrite !andb_true_iff, negb_true_iff, Z.ltb_lt in checked.
    destruct checked as (((((((typed%internal_type_dec_bl & sized) & global) & its_allocation%term_eqb_eq) &
                              its_offset%term_eqb_eq) & ->%term_eqb_eq) & ->%term_eqb_eq) & apart).
    cbn [effect fst snd map_query query_in query_target query_given query_index query_key].
    rewrite listed, its_allocation, its_offset, read_after_write, Pos.eqb_refl by exact local.
    split; [|now split]. split; [|easy]. exists success, range. split; [exact wide|].
    unfold value_in. cbn [Add eval compute option_map]. rewrite read_after_write, Pos.eqb_refl, typed by exact local.
    do 4 f_equal. apply (eval_agree _ _ _ _ _ apart). intros y other%negb_true_iff.
    now rewrite read_after_write, other.
  - destruct (site_at o x) as [[s []]|] eqn:at_site; try discriminate. destruct type_beq eqn:typed; [|discriminate].
    intros [= <-]. apply site_found in at_site as [listed local]. apply internal_type_dec_bl in typed.
    cbn [effect fst snd map_query query_in query_target]. rewrite listed, read_after_write, Pos.eqb_refl by exact local.
    split; [easy|]. split; [reflexivity|]. now intros ? ? ? ? ? ? [= <- <- <- <- <- <-].
Qed.

Lemma step_suits {t : thread} {s next : state} {reply : Z} {l : label} {q : query Z} :
  step k c L t s reply = Some (l, next) -> asks t s = Some q -> suits q reply l.
Proof.
  unfold asks, step, run_instruction, finish. destruct (instructions (code s)) as [|i rest]; [discriminate|].
  destruct (query_for k o i) as [asked|] eqn:found; [|discriminate]. intros steps [= <-].
  destruct (effect_suits (t := t) (held := values s) reply found) as (done & _ & arrives). destruct effect.
  destruct (status_of s); [|now injection steps as <- _|discriminate].
  destruct find as [[]|]; [injection steps as <- _; unfold suits; now destruct prophecy_at as [[]|]|].
  destruct i; injection steps as <- _; try exact done. now eapply arrives.
Qed.
End Queries.

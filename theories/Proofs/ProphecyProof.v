(** * Prophecies come true
    Not trusted. If the results before an event are compatible, some launch has them in its tables, and the script is
    right about that launch up to the event. Its goals then show that one more result is compatible. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Checker Properties Reads Replies Tableless Links Foresight HullsProof ScriptProof.
Import ListNotations.
Local Open Scope Z_scope.

Section Tables.
Variables (k : kernel) (c : contract) (o : proof_outline) (L : launch) (G : execution) (limit : nat).

Definition is_filed_under (number : nat) (index : Z) (j : nat) : bool :=
  match settled_at k c o L G j with
  | Some (q, _) => Nat.eqb (query_in q) number && (query_index q =? index)
  | None => false
  end.

Definition filed (part : query Z -> Z -> Z) (number : nat) (index : Z) : Z :=
  match find (is_filed_under number index) (seq 0 limit) with
  | Some j => match settled_at k c o L G j with Some (q, result) => part q result | None => 0 end
  | None => 0
  end.

Definition table_entry (table index : Z) : Z :=
  match table with
  | Zneg n~0 => filed (fun _ result => result) (pred (Pos.to_nat n)) index
  | Zneg n~1 => filed (fun q _ => query_given q) (pred (Pos.to_nat n)) index
  | _ => 0
  end.

Definition with_tables (allocation at_byte : Z) : Z :=
  if allocation <? 0 then table_entry allocation (at_byte / 16) / 256 ^ (at_byte mod 16)
  else contents L allocation at_byte.

Let filled : launch := Launch (input L) with_tables.

Lemma tables_only (allocation at_byte : Z) : 0 <= allocation ->
  with_tables allocation at_byte = contents L allocation at_byte.
Proof. unfold with_tables. now intros ->%Z.ltb_ge. Qed.

Lemma table_read (table : positive) (ty : type) (index : Z) :
  0 < size_of ty -> table_value filled (Zneg table) ty index = wrap ty (table_entry (Zneg table) index).
Proof.
  intros sized. assert (size_of ty <= 16) by now destruct ty. unfold table_value. cbn [compute contents filled].
  rewrite (little_endian_mod _ _ _ (table_entry (Zneg table) index)); rewrite Z2Nat.id by lia.
  - apply (wrap_of_bits _ _ _ sized). intros b in_range. change 256 with (2 ^ 8).
    now rewrite <- Z.pow_mul_r, Z.mod_pow2_bits_low by lia.
  - intros i inside. unfold with_tables. change (Zneg table <? 0) with true. cbv iota.
    now rewrite <- (Z.div_unique_pos (16 * index + i) 16 index i), <- (Z.mod_unique_pos (16 * index + i) 16 index i)
      by lia.
Qed.

Lemma tables_hold (number : nat) (ty : type) (index : Z) :
  let result := table_value filled (result_table number) ty index in
  let amount := table_value filled (amount_table number) ty index in
  0 < size_of ty ->
  (result = 0 /\ amount = 0 /\ forall j, (j < limit)%nat -> is_filed_under number index j = false) \/
  exists j q got, (j < limit)%nat /\ settled_at k c o L G j = Some (q, got) /\ query_in q = number /\
    query_index q = index /\ result = wrap ty got /\ amount = wrap ty (query_given q).
Proof.
  intros result amount sized. subst result amount. unfold result_table, amount_table.
  rewrite !table_read by exact sized.
  cbn [table_entry]. rewrite SuccNat2Pos.pred_id. unfold filed. destruct find as [j|] eqn:found; [right|left].
  - apply find_some in found as [early%in_seq same]. unfold is_filed_under in same.
    destruct (settled_at k c o L G j) as [[q got]|] eqn:settled; [|discriminate].
    apply andb_prop in same as [?%Nat.eqb_eq ?%Z.eqb_eq]. now exists j, q, got.
  - do 2 (split; [now destruct ty|]). intros j early. apply (find_none _ _ found), in_seq. lia.
Qed.

Hypothesis in_harmony : compatible_below k c o L G limit.
Hypothesis free_ceilings : forall number P, prophecy_at o number = Some P -> tableless_prophecy P = true.
Hypothesis sized_tickets : forall number allocation at_byte ty stride supply,
  prophecy_at o number = Some (Tickets allocation at_byte ty stride supply) -> 0 < size_of ty.

Lemma results_tabled {j : nat} {q : query Z} {result : Z} :
  (j < limit)%nat -> settled_at k c o L G j = Some (q, result) -> is_as_tabled o filled q result.
Proof.
  intros early settled. unfold is_as_tabled.
  assert (found : forall ty, 0 < size_of ty -> exists i r got,
            compatible o L i j r q got result /\ compatible o L j i q r result got /\ (i = j -> r = q /\
              got = result) /\
            query_in r = query_in q /\ query_index r = query_index q /\
            table_value filled (result_table (query_in q)) ty (query_index q) = wrap ty got /\
            table_value filled (amount_table (query_in q)) ty (query_index q) = wrap ty (query_given r)).
  { intros ty [(_ & _ & none)|(i & r & got & ? & ? & ? & ?)]%(tables_hold (query_in q) ty (query_index q)).
    - specialize (none j early). unfold is_filed_under in none. now rewrite settled, Nat.eqb_refl, Z.eqb_refl in none.
    - exists i, r, got. do 2 (split; [now apply in_harmony|]). split; [intros ->; split; congruence|tauto]. }
  unfold compatible in found. destruct (prophecy_at o (query_in q)) as [[[]|? ? ty]|] eqn:listed; try exact I.
  - destruct (found U32 eq_refl) as (i & r & got & _ & [typed same] & _ & _ & index & -> & _). now rewrite <- same.
  - destruct (found ty (sized_tickets _ _ _ _ _ _ listed))
      as (i & r & got & first & second & one_event & same & ? & -> & ->).
    rewrite same, listed in first. destruct one_event as [-> ->]; [lia|easy].
Qed.

Lemma clauses_tabled {number : nat} {P : prophecy} :
  prophecy_at o number = Some P -> Forall (satisfies filled (fun _ => 0)) (clauses_on number P).
Proof.
  intros listed. destruct P as [|allocation at_byte ty stride supply]; [constructor|].
  pose proof (fun index => tables_hold number ty index (sized_tickets _ _ _ _ _ _ listed)) as cases. cbv zeta in cases.
  assert (pair : forall i j q r got other, (i < limit)%nat -> (j < limit)%nat ->
    settled_at k c o L G i = Some (q, got) ->
            settled_at k c o L G j = Some (r, other) -> query_in q = number -> query_in r = number ->
            compatible o L i j q r got other) by (intros; apply in_harmony; congruence).
  unfold compatible in pair. repeat constructor; cbn [satisfies].
  - intros x _. rewrite holds_And, holds_Or, holds_Equal, !holds_AtMost.
    rewrite (eval_tableless L _ tables_only _ _ (proj2 (andb_prop _ _ (free_ceilings _ _ listed)))),
      eval_ceiling, <- (eval_ceiling L (fun _ => 0)).
    set (top := eval L _ _). set (first := table_value filled (result_table number) ty x).
    set (amount := table_value filled (amount_table number) ty x).
    change (0 <= first /\ (amount = 0 \/ first + amount <= top)). subst first amount top.
    destruct (cases x) as [(-> & -> & _)|(i & q & got & early & settled & same & _ & -> & ->)]; [lia|].
    specialize (pair _ _ _ _ _ _ early early settled settled same same). rewrite same, listed in pair. lia.
  - intros x _ y _. rewrite !holds_Or, holds_Equal, !holds_AtMost.
    set (first := table_value filled (result_table number) ty).
    set (amount := table_value filled (amount_table number) ty).
    change (x = y \/ first x + amount x <= first y \/ first y + amount y <= first x). subst first amount.
    destruct (cases x) as [(-> & -> & _)|(i & q & got & i_early & at_i & in_q & <- & -> & ->)],
             (cases y) as [(-> & -> & _)|(j & r & other & j_early & at_j & in_r & <- & -> & ->)]; [lia|..].
    + specialize (pair _ _ _ _ _ _ j_early j_early at_j at_j in_r in_r). rewrite in_r, listed in pair. lia.
    + specialize (pair _ _ _ _ _ _ i_early i_early at_i at_i in_q in_q). rewrite in_q, listed in pair. lia.
    + pose proof (pair _ _ _ _ _ _ i_early j_early at_i at_j in_q in_r) as forth. rewrite in_q, listed in forth.
      pose proof (pair _ _ _ _ _ _ j_early i_early at_j at_i in_r in_q) as back. rewrite in_r, listed in back.
      destruct (Nat.eq_dec i j) as [->|other_event]; [left; congruence|lia].
Qed.
End Tables.

Section ComeTrue.
Context {k : kernel} {c : contract} {o : proof_outline} {claims : property -> bool} {claimed : list property}.
Context {summaries : list summary} {L : launch} {G : execution}.
Let richer : contract := with_prophecies c o.
Hypotheses (summarised : summarise k richer o claims = Some summaries)
  (checked : check_pairs k c o claimed summaries = true).
Hypotheses (allowed_L : allowed c L) (consistent_G : consistent k c L G).

Section Told.
Hypothesis some : foretells_nothing o = false.

Lemma one_more {filled : launch} {n : nat} :
  allowed richer filled -> consistent k richer filled G -> clean_before k richer filled G n ->
  foretold_below k richer o filled G n ->
  compatible_below k richer o filled G (S n) /\
  forall q result, settled_at k richer o filled G n = Some (q, result) -> is_as_promised o filled q result.
Proof.
  intros within legal clean come_true. unfold check_pairs, prophecies_allowed, foundations_checked in checked.
  destruct enclose as [all|] eqn:enclosed; [|discriminate]. rewrite some, !andb_true_iff, negb_true_iff in checked.
  destruct checked as [[[[[strict _] _] _] [[steady agreed] proved]] _].
  destruct (summarise_sound _ _ _ _ _ _ _ summarised within legal n clean come_true)
    as [covering%(enclose_covers _ _ _ _ _ _ _ _ enclosed) _].
  set (run := Build_clean_run k richer filled G n legal clean).
  set (covered := Build_covered_run run o all within covering).
  pose proof (fun goals whys proved => proj2 (Forall_forall _ _) (discharged_sound within goals whys proved))
    as all_valid.
  apply all_valid in agreed, proved. apply Forall_app, proj1 in agreed.
  pose proof (@links_hold run covered agreed steady) as links.
  exact (conj (@results_compatible run covered agreed links strict some proved)
              (@promises_are_kept run covered agreed links strict some proved)).
Qed.

Lemma conditions :
  forallb (tableless_block k richer o) (blocks k) = true /\ forallb tableless_clause (clauses c) = true /\
  forall number P, prophecy_at o number = Some P -> tableless_prophecy P = true.
Proof.
  unfold check_pairs, prophecies_allowed in checked. destruct enclose; [|discriminate].
  rewrite some, !andb_true_iff in checked. destruct checked as [[[[[_ of_blocks] of_clauses] of_prophecies] _] _].
  split; [exact of_blocks|]. split; [exact of_clauses|]. intros number P listed%nth_error_In.
  exact (proj1 (forallb_forall _ _) of_prophecies P listed).
Qed.

Lemma sized_tickets (number : nat) (allocation at_byte : Z) (ty : type) (stride : positive) (supply : term) :
  prophecy_at o number = Some (Tickets allocation at_byte ty stride supply) -> 0 < size_of ty.
Proof. now intros [sized%Z.ltb_lt _]%(proj2 (proj2 conditions))%andb_prop. Qed.

Lemma tables_come_true {n : nat} :
  clean_before k c L G n -> compatible_below k richer o L G n ->
  let filled := Launch (input L) (with_tables k richer o L G n) in
  allowed richer filled /\ consistent k richer filled G /\ foretold_below k richer o filled G n.
Proof.
  intros clean in_harmony filled. destruct conditions as (of_blocks & of_clauses & of_prophecies).
  pose proof (tables_only k richer o L G n) as same_memory. assert (within : allowed richer filled).
  { unfold allowed, clauses. cbn [richer with_prophecies requires]. rewrite app_assoc. apply Forall_app. split.
    - apply Forall_forall. intros cl listed.
      apply (satisfies_tableless L _ same_memory _ (proj1 (forallb_forall _ _) of_clauses _ listed)).
      exact (proj1 (Forall_forall _ _) allowed_L _ listed).
    - apply Forall_flat_map, Forall_forall. intros [number P] listed%in_numbered_prophecies.
      exact (clauses_tabled k richer o L G n in_harmony of_prophecies sized_tickets listed). }
  assert (legal : consistent k richer filled G).
  { apply (still_consistent k richer o L _ same_memory of_blocks). now destruct consistent_G; split. }
  do 2 (split; [assumption|]).
  enough (each : forall m, (m <= n)%nat -> foretold_below k richer o filled G m) by auto.
  induction m as [|m IH]; intros early j e before found; [lia|]. specialize (IH ltac:(lia)).
  destruct (Nat.eq_dec j m) as [->|?]; [|apply IH; [lia|exact found]]. intros q result settling.
  assert (settled : settled_at k richer o filled G m = Some (q, result)) by (unfold settled_at; now rewrite found).
  split.
  - unfold filled in settled. rewrite (still_settled k richer o L _ same_memory of_blocks) in settled.
    exact (results_tabled k richer o L G n in_harmony sized_tickets early settled).
  - refine (proj2 (one_more within legal _ IH) _ _ settled). intros p i earlier. apply (clean p i). lia.
Qed.

Lemma always_compatible (n : nat) : clean_before k c L G n -> compatible_below k richer o L G n.
Proof.
  induction n as [|n IH]; intros clean; [intros i j q r result other; lia|].
  assert (sooner : clean_before k c L G n) by (intros p i earlier; apply clean; lia).
  destruct (tables_come_true sooner (IH sooner)) as (within & legal & come_true), conditions as (of_blocks & _ & free).
  intros i j q r result other i_early j_early at_i at_j same.
  rewrite <- (still_settled k richer o L _ (tables_only k richer o L G n) of_blocks) in at_i, at_j.
  generalize (proj1 (one_more within legal sooner come_true) _ _ _ _ _ _ i_early j_early at_i at_j same).
  unfold compatible. destruct prophecy_at as [[]|] eqn:listed; try easy.
  now rewrite (eval_tableless L _ (tables_only k richer o L G n) _ _ (proj2 (andb_prop _ _ (free _ _ listed)))).
Qed.
End Told.

Theorem prophecies_come_true {n : nat} :
  clean_before k c L G n -> exists memory, let filled := Launch (input L) memory in
    allowed richer filled /\ consistent k richer filled G /\ foretold_below k richer o filled G n /\
    (stalls k c L G n -> stalls k richer filled G n).
Proof.
  intros clean. destruct (foretells_nothing o) eqn:untold.
  - exists (contents L). replace (Launch (input L) (contents L)) with L by now destruct L.
    unfold richer. rewrite (without_prophecies c o untold). do 2 (split; [assumption|]). split; [|easy].
    intros j e _ _. now apply nothing_foretold.
  - exists (with_tables k richer o L G n).
    destruct (tables_come_true untold clean (always_compatible untold n clean)) as (? & ? & ?).
    do 3 (split; [assumption|]).
    exact (still_stalls k richer o L _ (tables_only k richer o L G n) (proj1 (conditions untold)) G n).
Qed.
End ComeTrue.

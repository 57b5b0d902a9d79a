(** * A kernel does not see what the tables hold
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Queries Past.
Import ListNotations.
Local Open Scope Z_scope.

Lemma no_such_allocation (L : launch) (env : valuation) (number : term) (all : list allocation) :
  forall first, eval L env number < first -> eval L env (by_allocation extent (Const (-1)) number first all) = -1.
Proof.
  induction all as [|a rest IH]; intros first low; [reflexivity|]. cbn [by_allocation If Equal eval compute].
  rewrite (proj2 (Z.eqb_neq _ _)) by lia. apply IH. lia.
Qed.

Lemma access_allocated {run : clean_run} {i : nat} {t : thread} {a : access} :
  occurs G i t (Accesses a) -> 0 < size a -> 0 <= target a.
Proof.
  intros happens. destruct (not_waiting happens I) as [running _], happens as [reply steps%event_steps].
  assert (allocated : forall at_ ty,
            find (fun r => negb (truthy (value_in L t (values (state_at t i)) (snd r)))) (access_requirements k at_ ty)
              = None -> 0 < size_of ty -> 0 <= value_in L t (values (state_at t i)) (at_allocation at_)).
  { intros at_ ty met sized. pose proof (find_none _ _ met _ (or_introl eq_refl)) as within.
    apply negb_false_iff, holds_truthy, holds_And in within as [low%holds_AtMost high%holds_AtMost].
    apply Z.nlt_ge. intros negative. unfold value_in in negative. rewrite no_such_allocation in high by lia.
    cbn [Add eval compute zero] in low, high. lia. }
  revert steps. unfold step, run_terminator, run_instruction, finish. destruct (status_of _); [|easy..].
  destruct (instructions _) as [|next rest]; [now destruct (ending _)|].
  destruct find as [[]|] eqn:met; [discriminate|].
  destruct next; try discriminate; cbn [effect]; try destruct (truthy (value_in L t (write _ _ _ _) _));
    intros [= <- _]; exact (allocated _ _ met).
Qed.

Section Tableless.
Variables (k : kernel) (c : contract) (o : proof_outline) (L : launch) (memory : Z -> Z -> Z).
Hypothesis same_memory : forall allocation at_byte, 0 <= allocation ->
  memory allocation at_byte = contents L allocation at_byte.

Let filled : launch := Launch (input L) memory.

Lemma eval_tableless (env : valuation) (t : term) : tableless t = true -> eval filled env t = eval L env t.
Proof.
  induction t as [| | |op a IHa b IHb d IHd]; try reflexivity. cbn [tableless eval]. rewrite !andb_true_iff.
  intros (((real & ->%IHa) & ->%IHb) & ->%IHd). destruct op; try reflexivity. apply Z.leb_le in real.
  cbn [compute contents filled]. f_equal. generalize (eval L env a).
  induction (Z.to_nat (size_of ty)) as [|count IH]; intros first; cbn [little_endian]; now rewrite ?IH, ?same_memory.
Qed.

Lemma satisfies_tableless (cl : clause) :
  tableless_clause cl = true -> forall env, satisfies L env cl -> satisfies filled env cl.
Proof.
  induction cl as [condition|x low limit body IH]; cbn [tableless_clause satisfies].
  - intros free env. unfold holds. now rewrite eval_tableless.
  - intros [[of_low of_limit]%andb_prop of_body]%andb_prop env each n. rewrite !eval_tableless by assumption. auto.
Qed.

Hypothesis kernel_tableless : forallb (tableless_block k c o) (blocks k) = true.

Definition is_tableless (s : state) : Prop := tableless_block k c o (code s) = true.

Lemma block_tableless (index : nat) : tableless_block k c o (block_at k index) = true.
Proof.
  unfold block_at. destruct (nth_in_or_default index (blocks k) (Block [] (Abort Memory)))
    as [listed| ->]; [|reflexivity].
  exact (proj1 (forallb_forall _ _) kernel_tableless _ listed).
Qed.

Lemma effect_tableless (t : thread) (i : instruction) (s : state) (reply : Z) :
  forallb tableless (terms_of i) = true ->
  effect k filled t i (values s) reply = effect k L t i (values s) reply.
Proof.
  rewrite forallb_forall. intros free.
  destruct i as [| | | | | | | | |x name kind [mask|] value source]; unfold effect, meeting_in, value_in;
    now rewrite ?eval_tableless by (apply free; cbn [terms_of In]; auto).
Qed.

Lemma step_tableless (t : thread) (s : state) (reply : Z) :
  is_tableless s ->
  step k c filled t s reply = step k c L t s reply /\
  forall l next, step k c L t s reply = Some (l, next) -> is_tableless next.
Proof.
  intros whole. pose proof (andb_prop _ _ whole) as [each last]. unfold step, run_terminator, run_instruction, finish.
  destruct (instructions (code s)) as [|i rest].
  { unfold value_in. destruct (ending (code s)); rewrite ?(eval_tableless _ _ last); (split; [reflexivity|]);
      destruct (status_of s); intros l next [= _ <-]; exact whole || apply block_tableless. }
  apply andb_prop in each as [[[operands required]%andb_prop _]%andb_prop later]. split.
  - rewrite (effect_tableless _ _ _ _ operands).
    replace (find (fun r => negb (truthy (value_in filled t (values s) (snd r)))) (requirements k c i))
      with (find (fun r => negb (truthy (value_in L t (values s) (snd r)))) (requirements k c i)).
    + rewrite forallb_forall in operands. destruct i as [| | | | | | | | |x name kind [mask|] value source];
        try reflexivity; unfold meeting_in, value_in; now rewrite ?eval_tableless by (apply operands; cbn; auto).
    + induction requirements as [|r others IH]; [reflexivity|]. apply andb_prop in required as [first ?].
      cbn [find]. rewrite IH by assumption. unfold value_in. now rewrite (eval_tableless _ _ first).
  - pose proof (andb_true_intro (conj later last)) as onward. destruct effect.
    destruct (status_of s); [destruct find
      as [[]|]; [|destruct i]|..]; intros ? ? [= _ <-]; exact whole || exact onward.
Qed.

Lemma state_tableless (t : thread) (all : list event) :
  state_after k c filled t all = state_after k c L t all /\ is_tableless (state_after k c L t all).
Proof.
  unfold state_after. pose proof (block_tableless 0 : is_tableless (start k)) as free. revert free.
  generalize (start k).
  induction (history t all) as [|e rest IH]; intros s free; [easy|]. cbn [fold_left]. unfold advance at 2 4 6.
  destruct (step_tableless (actor e) s (reply_of e) free) as [-> onward]. destruct step as [[]|]; eauto.
Qed.

Lemma step_after (t u : thread) (all : list event) (reply : Z) :
  step k c filled u (state_after k c filled t all) reply = step k c L u (state_after k c L t all) reply.
Proof. destruct (state_tableless t all) as [-> free]. now apply step_tableless. Qed.

Theorem still_consistent (G : execution) : consistent k c L G -> consistent k c filled G.
Proof.
  intros legal. split; try exact (co_irreflexive _ _ _ _ legal) || exact (co_transitive _ _ _ _ legal).
  - intros i e found. rewrite step_after. exact (follows_program _ _ _ _ legal i e found).
  - intros r x b reading. pose proof (reads_written _ _ _ _ legal r x b reading) as origin.
    destruct source_of; [exact origin|]. cbn [contents filled]. rewrite same_memory; [exact origin|].
    destruct reading as (t & a & _ & happens & (-> & ? & _) & _).
    assert (clean : clean_before k c L G 0) by (intros p earlier; lia).
    apply (access_allocated (run := Build_clean_run k c L G 0 legal clean) happens). lia.
  - exact (waits_for_group _ _ _ _ legal).
  - exact (answers_group _ _ _ _ legal).
  - exact (co_total _ _ _ _ legal).
  - exact (coherence _ _ _ _ legal).
  - exact (update_follows _ _ _ _ legal).
  - exact (atomicity _ _ _ _ legal).
  - exact (no_tearing _ _ _ _ legal).
  - exact (sequential_consistency _ _ _ _ legal).
Qed.

Theorem still_stalls (G : execution) (n : nat) : stalls k c L G n -> stalls k c filled G n.
Proof.
  assert (same : forall t, waiting k c filled G n t = waiting k c L G n t).
  { intros t. unfold waiting, waiting_in. now rewrite step_after. }
  intros [(stuck & inhabited & closed)|(t & u & m & here & there & apart)]; [left|right].
  - exists stuck. split; [exact inhabited|]. intros t (u & listed & waits)%closed. exists u. split; [exact listed|].
    unfold waits_for. now rewrite same.
  - exists t, u, m, here, there. now rewrite !same.
Qed.

Theorem still_settled (G : execution) (j : nat) : settled_at k c o filled G j = settled_at k c o L G j.
Proof.
  unfold settled_at, settles. destruct nth_error as [e|]; [|reflexivity].
  destruct (state_tableless (actor e) (firstn j (events G))) as [-> [free _]%andb_prop].
  enough (asks k o filled (actor e) (state_after k c L (actor e) (firstn j (events G))) =
          asks k o L (actor e) (state_after k c L (actor e) (firstn j (events G)))) as -> by reflexivity.
  unfold asks. destruct instructions as [|i rest]; [reflexivity|]. apply andb_prop in free as [[_ free]%andb_prop _].
  destruct query_for as [q|]; [|reflexivity]. rewrite forallb_forall in free. cbn [option_map].
  unfold map_query, value_in.
  now rewrite !eval_tableless by (apply free; cbn [query_terms In]; auto 6).
Qed.
End Tableless.

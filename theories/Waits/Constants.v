(** * Buffers that no instruction writes
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Replies.
From Cuq Require Export Phases WaitCheck.
Local Open Scope Z_scope.

Section Constants.
Context {endless : fair_run}.
Variable buffer : Z.
Hypothesis constant : is_constant k buffer = true.

Lemma block_spares (b : nat) : forallb (spares buffer) (instructions (block_at k b)) = true.
Proof.
  destruct (andb_prop _ _ constant) as [_ each]. rewrite forallb_forall in each. unfold block_at.
  destruct (nth_in_or_default b (blocks k) (Block nil (Abort Memory))) as [listed| ->]; auto.
Qed.

Lemma code_spares (t : thread) (n : nat) : forallb (spares buffer) (instructions (code (state_of t n))) = true.
Proof.
  induction n as [|i IH]; [apply block_spares|].
  destruct (state_next t i) as [(reply & l & _ & steps & _)|(_ & -> & _)]; [|exact IH].
  unfold step, run_terminator, run_instruction, finish in steps.
  destruct (instructions (code (state_of t i))) as [|next rest] eqn:todo.
  - destruct status_of, ending; try discriminate; injection steps as _ <-; cbn [code]; now rewrite ?block_spares, ?todo.
  - pose proof (proj2 (andb_prop _ _ IH)). destruct (effect k L t next _ reply), status_of; try discriminate;
      [destruct find as [[]|]; [|destruct next]|]; injection steps as _ <-; cbn [code instructions]; now rewrite ?todo.
Qed.

Lemma never_written {i : nat} {t : thread} {a : access} :
  happens R i t (Accesses a) -> stored a <> None -> target a <> buffer.
Proof.
  intros [reply steps%(run_steps is_fair)]. fold state_of in steps. pose proof (code_spares t i) as spared.
  unfold step, run_terminator, run_instruction, finish in steps. destruct (instructions _) as [|next rest].
  { destruct status_of, ending; discriminate. }
  apply andb_prop in spared as [spared _].
  assert (made : fst (effect k L t next (values (state_of t i)) reply) = Accesses a).
  { destruct effect, status_of; try discriminate; [destruct find as [[]|]; [discriminate|destruct next]|];
      now inversion steps. }
  clear steps. destruct next as [| | | | | |ty at_ m v|x at_ success failure s condition v| |]; try discriminate;
    cbn [effect fst spares] in *; [|destruct (at_allocation at_); try discriminate..]; try destruct truthy;
    injection made as <-; try easy; intros _; now apply Z.eqb_neq, negb_true_iff.
Qed.

Theorem constant_load {r : nat} {t : thread} {a : access} (ty : type) (reply : Z) :
  happens R r t (Accesses a) -> target a = buffer -> 0 < size_of ty -> size a = size_of ty ->
  loaded a = Some (bytes_of ty reply) -> compute (contents L) (OpInitial buffer ty) (offset a) 0 0 = wrap ty reply.
Proof.
  intros happening its_target. rewrite <- its_target.
  apply (Replies.unwritten_load (run := prefix (S r)) (r := r) (t := t)); rewrite ?its_target.
  - apply occurs_until. auto.
  - intros v u b _ [_ writing]%occurs_until. exact (never_written writing).
  - apply negb_true_iff, (andb_prop _ _ constant).
Qed.
End Constants.

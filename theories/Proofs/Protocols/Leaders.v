(** * A block's first thread acquires for all
    Not trusted. What it holds on arriving at a barrier happens before whatever follows that barrier. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Tracking.
Import ListNotations.

Section Leaders.
Context {run : clean_run} {lawful : lawful_run}.

Definition no_access : access := Access 0 0 0 Plain None None.

Definition leaders_acquire : Prop :=
  forall i t m value, i <= limit -> occurs G i t (Arrives m value) -> group_of m = WholeBlock ->
  holds L (glimpsed i t no_access) (leader_holds P).

Definition of_block (f : term) (t : thread) : Z := value_at L f [block_x t; block_y t; block_z t].

Lemma eval_by_block (f : term) (i : nat) (t : thread) (a : access) :
  eval L (glimpsed i t a) (by_block f) = of_block f t.
Proof. apply eval_applied. Qed.

Theorem leader_acquired {b : leader_acquire} {j : nat} {u : thread} {a : access} :
  leaders_acquire -> leader_of P = Some b -> j <= limit -> occurs G j u (Accesses a) ->
  means L (glimpsed j u a) (follows_leader c b) ->
  early_exit c = false /\
  exists i t l, occurs G i t l /\ i <= limit /\ hb k L G i j /\ same_block t u = true /\
                notes t i Stage = 2%Z /\ notes t i Taken = of_block (leader_cell b) u.
Proof.
  intros kept its_leader early happens (strict%means_Truth%negb_true_iff & passed & concerned). split; [exact strict|].
  set (t := Thread 0 0 0 (block_x u) (block_y u) (block_z u)).
  assert (together : same_block u t = true) by now apply same_block_iff.
  assert (exists_t : launched L t) by (pose proof (occurs_launched happens); unfold launched in *; cbn; lia).
  change (Z.of_nat (acquire_round b) < barriers_left u j)%Z in passed. unfold barriers_left in passed.
  pose proof limit_early.
  rewrite (ghost_count plan j (tracks_block _ together)) in passed. apply Nat2Z.inj_lt, met_reached in passed.
  destruct passed as (d & m & source & answer & earlier & leaves & invites & whole & its_number).
  destruct (partner (ticks OfBlock) leaves ltac:(lia) exists_t invites whole) as [[i joined]|[lenient _]];
    [|congruence].
  pose proof joined as (before & [value arrives] & _ & _ & in_step). exists i, t, (Arrives m value).
  split; [exact arrives|]. split; [lia|].
  split; [exact (hb_trans (joins_hb leaves joined (ticks_order OfBlock _ whole)) (hb_po leaves happens earlier))|].
  split; [now apply same_block_sym|].
  assert (of_all : group_of m = WholeBlock) by (unfold at_level in whole; now destruct (group_of m)).
  pose proof (kept i t m value ltac:(lia) arrives of_all) as acquired%means_holds. unfold leader_holds in acquired.
  rewrite its_leader in acquired.
  destruct acquired as [stage cell].
  - do 3 (split; [reflexivity|]). split; [|apply means_applied; now apply means_applied in concerned].
    change (barriers_left t i = Z.of_nat (acquire_round b)). unfold barriers_left.
    rewrite (ghost_count plan i (tracks_block _ (same_block_sym _ _ together))), <- its_number. unfold met.
    now rewrite in_step.
  - split; [exact stage|]. spell in cell. now rewrite eval_by_block in cell.
Qed.
End Leaders.

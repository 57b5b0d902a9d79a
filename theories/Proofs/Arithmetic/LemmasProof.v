(** * A lemma that checks follows from the contract
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Lemmas.
From Cuq Require Import GoalProof FloatOrderProof EndBitsProof.
Import ListNotations Enumeration Induction.
Local Open Scope Z_scope.

Section Lemmas.
Variable L : launch.

Lemma eval_assign_above (vars : valuation) (bound x : positive) (n : Z) (t : term) :
  below bound t = true -> (bound <= x)%positive -> eval L (assign vars x n) t = eval L vars t.
Proof.
  intros scoped above. apply (eval_agree _ _ _ _ _ scoped). intros y low%Pos.ltb_lt. unfold assign.
  destruct (Pos.eqb_spec y x); [lia|reflexivity].
Qed.

Lemma closed_operands {next : positive} {op : operator} {a b c : term} :
  closed next (Apply op a b c) = true -> closed next a = true /\ closed next b = true /\ closed next c = true.
Proof. destruct op; try discriminate; now intros [[first second]%andb_prop third]%andb_prop. Qed.

Lemma closed_below {next : positive} {t : term} : closed next t = true -> below next t = true.
Proof.
  unfold below. induction t as [| | |op a IHa b IHb c IHc]; try easy. intros (first & second & third)%closed_operands.
  cbn [all_vars]. now rewrite IHa, IHb, IHc.
Qed.

Lemma value_eval {next : positive} {t : term} (vars : valuation) : closed next t = true -> value vars t = eval L vars t.
Proof.
  induction t as [| | |op a IHa b IHb c IHc]; try easy. intros whole.
  destruct (closed_operands whole) as (first & second & third). cbn [eval].
  rewrite <- IHa, <- IHb, <- IHc by assumption.
  destruct op; try reflexivity; try discriminate whole; cbn [value compute]; now destruct (truthy (value vars a)).
Qed.

Lemma each_from_each (test : Z -> bool) (count : nat) :
  forall first n, each_from test first count = true -> first <= n < first + Z.of_nat count -> test n = true.
Proof.
  induction count as [|rest IH]; intros first n; cbn [each_from]; [lia|].
  destruct (test first) eqn:passes; [|discriminate]. intros later inside.
  destruct (Z.eq_dec n first) as [->|further]; [exact passes|apply (IH _ _ later); lia].
Qed.

(** The conditions so far have the same values, whatever the variables from [next] on are. *)
Definition settled_before (next : positive) (conditions : list term) : Prop :=
  forall t vars x n, In t conditions -> (next <= x)%positive -> eval L (assign vars x n) t = eval L vars t.

Lemma impossible_holds (stages : list loop_stage) :
  forall next conditions vars, all_closed next stages = true -> settled_before next conditions ->
  (Forall (holds L vars) conditions -> none_passes stages next vars = true) ->
  satisfies L vars (impossible stages next conditions).
Proof.
  assert (older : forall next conditions vars n, settled_before next conditions ->
            settled_before (Pos.succ next) conditions /\
            (Forall (holds L (assign vars next n)) conditions -> Forall (holds L vars) conditions)).
  { intros next conditions vars n settled. split; [intros t other x m listed above; apply settled; [easy|lia]|].
    rewrite !Forall_forall. intros all_hold t listed. unfold holds.
    rewrite <- (settled t vars next n listed) by lia. now apply all_hold. }
  induction stages as [|[low limit|t|t] rest IH]; intros next conditions vars scoped settled computed;
    cbn [impossible satisfies all_closed none_passes] in *.
  - apply holds_Not. intros all_hold%holds_All%Forall_rev. rewrite rev_involutive in all_hold.
    now apply computed in all_hold.
  - apply andb_prop in scoped as [[of_low of_limit]%andb_prop scoped]. intros n inside.
    destruct (older _ _ vars n settled) as [still before]. apply (IH _ _ _ scoped still). intros each%before%computed.
    rewrite (value_eval _ of_low), (value_eval _ of_limit) in each. apply (each_from_each _ _ _ n each). lia.
  - apply andb_prop in scoped as [of_t scoped]. intros n inside. cbn [Add eval compute one] in inside.
    destruct (older _ _ vars n settled) as [still before]. apply (IH _ _ _ scoped still).
    intros rest_fails%before%computed.
    rewrite (value_eval _ of_t) in rest_fails. now replace n with (eval L vars t) by lia.
  - apply andb_prop in scoped as [of_t scoped]. apply (IH _ _ _ scoped).
    + intros u other x n [<-|listed]; [apply eval_assign_above, closed_below, of_t|now apply settled].
    + intros [true_t%holds_truthy others%computed]%Forall_cons_iff. now rewrite (value_eval _ of_t), true_t in others.
Qed.

Variable c : contract.
Hypothesis is_allowed : allowed c L.

Lemma induction_holds (low limit start finish statement : term) (why : evidence) (vars : valuation) :
  lemma_checked c (ByInduction low limit start finish statement why) = true ->
  satisfies L vars (ForAll 1 low limit (ForAll 2 start finish (Holds statement))).
Proof.
  intros [[[[of_low of_limit]%andb_prop of_start]%andb_prop of_finish]%andb_prop proved]%andb_prop i outer j.
  set (at_i := assign vars 1 i). intros [from_start before_finish]. revert before_finish. cbn [satisfies].
  pattern j. apply (Zlt_lower_bound_ind _ (eval L at_i start)); [clear j from_start|exact from_start].
  intros j IH from_start before_finish. apply (holds_pin is_allowed), (justified_sound is_allowed _ _ proved).
  assert (same : forall t, below 2 t = true -> eval L (assign at_i 2 j) t = eval L at_i t)
    by (intros t scoped; now apply (eval_assign_above _ 2)).
  intros [[[|n|]|[|n|]|]| | | |]; try easy; cbn [premise step_goal]; apply (holds_pin is_allowed).
  - rewrite holds_Or, holds_Equal, (same _ of_start). change (eval L (assign at_i 2 j) (Var 2)) with j.
    destruct (Z.eq_dec j (eval L at_i start)) as [first|later]; [now left|right].
    unfold holds, previous. rewrite eval_substitute, (eval_pointwise _ _ (assign at_i 2 (j - 1)));
      [apply IH; lia| |easy].
    intros x. unfold assign at 2. destruct (Pos.eqb x 2) eqn:same_x; [reflexivity|].
    cbn [eval]. unfold assign. now rewrite same_x.
  - apply holds_Within. now rewrite (same _ of_start), (same _ of_finish).
  - apply holds_Within. unfold at_i.
    now rewrite !(eval_assign_above _ 1 _ _ low), !(eval_assign_above _ 1 _ _ limit).
Qed.

Theorem with_lemmas_allowed (all : list lemma) : forallb (lemma_checked c) all = true -> allowed (with_lemmas c all) L.
Proof.
  rewrite forallb_forall. intros checked. unfold allowed, clauses. cbn [with_lemmas requires]. rewrite app_assoc.
  apply Forall_app. split; [exact is_allowed|]. apply Forall_map, Forall_forall. intros l listed%checked.
  destruct l as [stages|low limit start finish statement why|f|];
    [|now apply (induction_holds _ _ _ _ _ why)|intros a fits_a b fits_b; now apply float_order_holds|
     exact (end_bits_hold L _)].
  apply andb_prop in listed as [scoped computed]. now apply impossible_holds.
Qed.
End Lemmas.

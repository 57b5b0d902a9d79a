(** * From a postcondition to one term
    Not trusted. Each binder becomes an input, and each fold a table. Their laws join the contract.
    search/spec mirrors this file. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Knowledge.
From Cuq Require Export Sums.
Import ListNotations.
Local Open Scope Z_scope.

Record prepared : Set := Prepared { laws : list clause; remaining : term; reached : frontier }.

Section Preparation.
(** [strides] lists the levels of a tree that adds halves, each half of the one before. *)
Variables (read_only : list Z) (strides : list term) (start : frontier).

(** What nobody writes ends as it starts. *)
Fixpoint thawed (t : term) : term :=
  match t with
  | Apply op a b c =>
      Apply match op with
            | OpInitial n ty => if (n <? 0) && existsb (Z.eqb (- n)) read_only then OpInitial (- n) ty else op
            | _ => op
            end (thawed a) (thawed b) (thawed c)
  | _ => t
  end.

Fixpoint thawed_expression (e : expression) : expression :=
  match e with
  | Value t => Value (thawed t)
  | Fold total index ty low limit next rest =>
    Fold total index ty (thawed low) (thawed limit) (thawed_expression next) (thawed_expression rest)
  end.

Definition readable : term -> bool := stays None start.
Definition binding (vars : positive -> term) (x : positive) (t : term) : positive -> term :=
  fun y => if Pos.eqb y x then t else vars y.

Definition summand (total index : positive) (next : term) : option term :=
  match next with
  | Apply OpAdd (Var x) body _ =>
      if Pos.eqb x total && negb (Pos.eqb total index) && all_vars (fun y => negb (Pos.eqb y total)) body &&
        readable body then Some body else None
  | _ => None
  end.

(** What a fold looks for, if it says whether any index has it. *)
Definition sought (total index : positive) (ty : type) (next : term) : option term :=
  match ty, next with Bool, Apply OpOr a body c => summand total index (Apply OpAdd a body c) | _, _ => None end.

Definition running_laws (table : Z) (ty : type) (low limit next : term) : list clause :=
  [ Holds (Equal (Entry table ty low) zero);
    Holds (Implies (Less limit low) (Equal (Entry table ty limit) zero));
    ForAll 1 low limit (Holds (Equal (Entry table ty (Add (Var 1) one)) (Wrap ty next))) ].

(** [term] is the summand at [low + Var 1]. *)
Definition level_laws (table : Z) (ty : type) (low limit term : term) (stride : nat -> Term.term) (level : nat) :
    list clause :=
  let entry n := Entry (table + Z.of_nat (S n)) ty in
  let everywhere t := ForAll 1 zero (stride level) (Holds t) in
  everywhere (Implies (AtMost (Sub limit low) (stride level))
                      (Equal (entry level (Var 1)) (If (Less (Var 1) (Sub limit low)) (Wrap ty term) zero))) ::
  Holds (Implies (Equal (stride level) one) (Equal (entry level zero) (Entry table ty limit))) ::
  match level with
  | O => []
  | S wider => [everywhere (Implies (Equal (stride wider) (Mul (Const 2) (stride level)))
                                    (Equal (entry level (Var 1))
                                      (Wrap ty (Add (entry wider (Var 1))
                                                 (entry wider (Add (Var 1) (stride level)))))))]
  end.

(** The last table has the partial sums that lead to the widest level, for threads that each add many terms first. *)
Definition lane_laws (table : Z) (ty : type) (count term stride : term) : list clause :=
  let entry := Entry (table + Z.of_nat (S (length strides))) ty in
  [ ForAll 1 zero stride (Holds (Equal (entry (Var 1)) zero));
    ForAll 1 zero count
      (Holds (Implies (Less zero stride) (Equal (entry (Add (Var 1) stride)) (Wrap ty (Add (entry (Var 1)) term)))));
    ForAll 1 count (Add count stride)
      (Holds (Equal (entry (Var 1)) (Entry (table + Z.of_nat 1) ty (Mod (Var 1) stride)))) ].

Definition fold_laws (vars : positive -> term) (table : Z) (total index : positive) (ty : type)
    (low limit next : term) : list clause :=
  let (low, limit) := (at_terms vars low, at_terms vars limit) in
  running_laws table ty low limit
    (at_terms (binding (binding vars total (Entry table ty (Var 1))) index (Var 1)) next) ++
  match sought total index ty next with
  | Some body =>
    [ForAll 1 low limit (Holds (Implies (at_terms (binding vars index (Var 1)) body) (Entry table ty limit)))]
  | None => []
  end ++
  match summand total index next with
  | Some body =>
      let (term, stride) :=
        (at_terms (binding vars index (Add low (Var 1))) body, fun n => at_terms vars (nth n strides zero)) in
      flat_map (level_laws table ty low limit term stride) (seq 0 (length strides)) ++
      if (0 <? length strides)%nat then lane_laws table ty (Sub limit low) term (stride 0%nat) else []
  | None => []
  end.

Definition with_laws (more : list clause) (rest : option prepared) : option prepared :=
  option_map (fun p => Prepared (more ++ laws p) (remaining p) (reached p)) rest.

Definition past_tables (f : frontier) : frontier :=
  Frontier (free_input f) (free_allocation f + Z.of_nat (S (S (length strides)))).

Fixpoint prepare_expression (vars : positive -> term) (f : frontier) (e : expression) : option prepared :=
  match e with
  | Value t => if readable t then Some (Prepared [] (at_terms vars t) f) else None
  | Fold total index ty low limit (Value next) rest =>
      if (0 <? size_of ty) && readable low && readable limit && readable next && forallb readable strides
      then with_laws (fold_laws vars (free_allocation f) total index ty low limit next)
                     (prepare_expression (binding vars total (Entry (free_allocation f) ty (at_terms vars limit)))
                       (past_tables f) rest)
      else None
  | _ => None
  end.

Fixpoint prepare (vars : positive -> term) (f : frontier) (p : postcondition) : option prepared :=
  match p with
  | Claim e => prepare_expression vars f (thawed_expression e)
  | Every x low limit body =>
      let chosen := Input (free_input f) in
      if readable low && readable limit
      then with_laws [Holds (AtMost (at_terms vars low) chosen); Holds (Less chosen (at_terms vars limit))]
                     (prepare (binding vars x chosen) (Frontier (Pos.succ (free_input f)) (free_allocation f)) body)
      else None
  end.

(** ** Soundness *)

Variable A : launch.

Definition unwritten : Prop :=
  forall a position, 0 < a -> In a read_only -> contents A (- a) position = contents A a position mod 256.

Lemma eval_thawed (kept : unwritten) (env : valuation) (t : term) : eval A env (thawed t) = eval A env t.
Proof.
  induction t as [| | |op a IHa b IHb c IHc]; try reflexivity. cbn [thawed eval]. rewrite IHa, IHb, IHc.
  destruct op as [| | | | | | | | | | | | | | | | | | | | |n ty|]; try reflexivity.
  destruct (_ && _) eqn:frozen; [|reflexivity].
  apply andb_prop in frozen as [negative%Z.ltb_lt (other & listed & <-%Z.eqb_eq)%existsb_exists].
  cbn [compute]. f_equal. generalize (eval A env a).
  induction (Z.to_nat _) as [|count IH]; intros first; [reflexivity|]. cbn [little_endian].
  rewrite IH. rewrite <- (Z.opp_involutive n) at 3. now rewrite (kept (- n)), Z.mod_mod by (easy || lia).
Qed.

Lemma evaluate_thawed (kept : unwritten) (e : expression) :
  forall env, evaluate A env (thawed_expression e) = evaluate A env e.
Proof.
  induction e as [t|total index ty low limit next IHnext rest IHrest]; intros env; cbn [thawed_expression evaluate];
    rewrite !(eval_thawed kept); [reflexivity|].
  rewrite IHrest. do 2 f_equal. apply fold_up_same. intros i n. now rewrite IHnext.
Qed.

Lemma eval_reading {M : launch} {vars : positive -> term} {t : term} (e env : valuation) :
  alike None start A M -> readable t = true -> (forall x, eval M e (vars x) = env x) ->
  eval M e (at_terms vars t) = eval A env t.
Proof. intros same inside denoted. now rewrite (eval_at_terms _ _ _ _ _ denoted), (eval_alike same inside). Qed.

Lemma eval_binding {M : launch} {vars : positive -> term} {e env : valuation} {t : term} {n : Z} (x : positive) :
  (forall y, eval M e (vars y) = env y) -> eval M e t = n -> forall y, eval M e (binding vars x t y) = assign env x n y.
Proof. intros denoted value y. unfold binding, assign. now destruct Pos.eqb. Qed.

Lemma summand_apart {total index : positive} {a b c body : term} :
  summand total index (Apply OpAdd a b c) = Some body ->
  readable body = true /\ forall env i n (inner := assign (assign env total n) index i),
    eval A inner a = n /\ eval A inner b = eval A (assign env index i) body.
Proof.
  destruct a as [|x| |]; try discriminate. cbn [summand]. destruct (_ && _) eqn:checks; [|discriminate]. intros [= ->].
  rewrite !andb_true_iff, negb_true_iff, Pos.eqb_eq in checks. destruct checks as [[[-> distinct] free] inside].
  split; [easy|]. intros env i n.
  split; [cbn [eval]; unfold assign; now rewrite distinct, Pos.eqb_refl|]. apply (eval_agree _ _ _ _ _ free).
  intros y other%negb_true_iff. unfold assign. now rewrite other.
Qed.

Section Fold.
Variables (env : valuation) (total index : positive) (ty : type) (low limit next : term).

Definition partial (i : Z) : Z :=
  fold_up (fun i n => wrap ty (eval A (assign (assign env total n) index i) next)) (eval A env low)
    (Z.to_nat (i - eval A env low)).

Definition table_entries (level : nat) : Z -> Z :=
  match level, summand total index next with
  | S n, Some body =>
      let (term, count) :=
        (fun i => eval A (assign env index (eval A env low + i)) body, eval A env limit - eval A env low) in
      if (n <? length strides)%nat then fun p => strided term (eval A env (nth n strides zero)) p (Z.to_nat count)
      else strided_before term (eval A env (nth 0 strides zero)) count
  | _, _ => partial
  end.

Variables (M : launch) (vars : positive -> term) (table : Z).
Hypothesis extends_A : alike None start A M.
Hypothesis denoted : forall e x, eval M e (vars x) = env x.
Hypothesis tabled :
  forall level,
    (level <= S (length strides))%nat -> contents M (table + Z.of_nat level) = table_bytes (table_entries level).
Hypothesis sized : 0 < size_of ty.

Lemma eval_running (e : valuation) (i : term) : eval M e (Entry table ty i) = partial (eval M e i).
Proof.
  pose proof (tabled 0 (Nat.le_0_l _)) as first. rewrite Z.add_0_r in first. rewrite (eval_Entry e i first sized).
  apply fold_up_wrapped.
Qed.

Lemma fold_laws_hold :
  readable low = true -> readable limit = true -> readable next = true -> forallb readable strides = true ->
  Forall (satisfies M (fun _ => 0)) (fold_laws vars table total index ty low limit next).
Proof.
  intros low_ok limit_ok next_ok strides_ok.
  pose proof (fun t inside e => @eval_reading M vars t e env extends_A inside (denoted e)) as read.
  pose proof (read _ low_ok) as its_low. pose proof (read _ limit_ok) as its_limit.
  unfold fold_laws. rewrite !Forall_app. repeat apply conj.
  - repeat apply Forall_cons; [..|constructor]; cbn [satisfies]; intros;
      rewrite ?holds_Implies, ?holds_Less, holds_Equal, eval_running, ?its_low, ?its_limit in *; unfold partial.
    + now rewrite Z.sub_diag.
    + intros empty. now replace (Z.to_nat _) with 0%nat by lia.
    + rewrite eval_Wrap,
        (eval_reading _ _ extends_A next_ok
          (eval_binding index (eval_binding total (denoted _) (eval_running _ _)) eq_refl)).
      change (eval M (assign _ 1 n) (Var 1)) with n. change (eval M _ (Add (Var 1) one)) with (n + 1).
      replace (Z.to_nat (n + 1 - _)) with (S (Z.to_nat (n - eval A env low))) by lia. cbn [fold_up]. do 3 f_equal. lia.
  - destruct sought as [body|] eqn:seeks; repeat constructor. cbn [satisfies]. intros i.
    rewrite its_low, its_limit, holds_Implies. unfold holds.
    rewrite eval_running, its_limit. unfold partial. destruct ty; try discriminate.
    destruct next as [| | |[] a b c]; try discriminate.
    destruct (summand_apart seeks) as [body_ok parts].
    rewrite (eval_reading _ _ extends_A body_ok (eval_binding index (denoted _) eq_refl)).
    change (eval M (assign _ 1 i) (Var 1)) with i. intros within found. apply (fold_up_finds _ _ _ i); [lia|].
    intros j n. cbn [eval compute].
    destruct (parts env j n) as [-> ->]. intros [-> |earlier]; [destruct (eval A _ body)|]; now destruct n.
  - assert (entries : forall n e i, (n <= length strides)%nat ->
             eval M e (Entry (table + Z.of_nat (S n)) ty i) = wrap ty (table_entries (S n) (eval M e i)))
      by (intros n e i inside; apply eval_Entry; auto using le_n_S).
    unfold table_entries in entries. destruct summand as [body|] eqn:adds; [|constructor].
    pose proof (fun n e i inside => eq_trans (entries n e i (Nat.lt_le_incl _ _ inside))
                                             (f_equal (fun b : bool => wrap ty ((if b then _ else _) (eval M e i)))
                                               (proj2 (Nat.ltb_lt _ _) inside))) as levels.
    cbv beta iota in levels. pose proof (fun e i => entries _ e i (le_n _)) as lanes. rewrite Nat.ltb_irrefl in lanes.
    clear entries.
    assert (readable body = true /\ forall i n, eval A (assign (assign env total n) index i) next = n +
             eval A (assign env index i) body) as [body_ok adding].
    { destruct next as [| | |[] a b c]; try discriminate. destruct (summand_apart adds) as [inside parts].
      split; [easy|]. intros i n.
      cbn [eval compute]. now destruct (parts env i n) as [-> ->]. }
    assert (its_stride : forall n e, (n < length strides)%nat ->
             eval M e (at_terms vars (nth n strides zero)) = eval A env (nth n strides zero))
      by (intros n e inside; apply read, (proj1 (forallb_forall _ _) strides_ok), nth_In, inside).
    apply Forall_app, and_comm, conj.
    { destruct (Nat.ltb_spec 0 (length strides)) as [some|_]; repeat constructor; cbn [satisfies]; intros m;
        rewrite ?holds_Implies, ?holds_Less, holds_Equal, ?eval_Wrap; cbn [Add Sub eval compute zero];
          rewrite !lanes, ?levels by easy;
        cbn [Add Mod eval compute]; rewrite !its_stride, ?its_low, ?its_limit by easy;
          change (assign _ 1 m 1%positive) with m; intros within.
      - unfold strided_before. rewrite Z.mod_small, strided_leaf, (proj2 (Z.ltb_ge _ _)) by lia. apply wrap_zero.
      - intros wide. rewrite strided_next, wrap_add_left by lia. do 2 f_equal. symmetry.
        apply (eval_reading _ _ extends_A body_ok), eval_binding; [apply denoted|].
        cbn [Add eval compute]. now rewrite its_low.
      - unfold strided_before. now rewrite Z.min_r by lia. }
    apply Forall_flat_map, Forall_forall. intros level [_ inside]%in_seq. cbn [Nat.add] in inside. unfold level_laws.
    apply Forall_cons; [|apply Forall_cons; [|destruct level as [|wider]; repeat constructor]]; cbn [satisfies].
    + intros p. rewrite holds_Implies, holds_AtMost, holds_Equal, levels by easy. cbn [If Less Sub eval compute zero].
      rewrite truthy_b2z, eval_Wrap, !its_stride, its_low, its_limit by easy. change (assign _ 1 p 1%positive) with p.
      intros within short.
      rewrite (eval_reading _ (assign env index (eval A env low + p)) extends_A body_ok), strided_leaf; try lia.
      * repeat match goal with |- context [?a <? ?b] => destruct (Z.ltb_spec a b) end; auto using wrap_zero; lia.
      * apply eval_binding; [apply denoted|]. cbn [Add eval compute]. now rewrite its_low.
    + rewrite holds_Implies, !holds_Equal, levels, eval_running, its_stride, its_limit by easy. intros ->.
      rewrite (strided_root ty (fun i => eval A (assign env index i) body)). apply fold_up_same. intros i n.
      now rewrite adding.
    + intros p. rewrite holds_Implies, !holds_Equal, eval_Wrap. cbn [Add Mul eval compute zero]. rewrite !levels by lia.
      cbn [Add eval compute].
      rewrite !its_stride, wrap_add by lia. change (assign _ 1 p 1%positive) with p. intros within ->. f_equal.
      now apply strided_halves.
Qed.
End Fold.

(** [M] and all that extend it beyond [f] give the variables these values. *)
Definition denote (M : launch) (f : frontier) (vars : positive -> term) (env : valuation) : Prop :=
  further start f /\ forall N, alike None f M N -> alike None start A N /\ forall e x, eval N e (vars x) = env x.

(** Whatever extends [M] so that the laws hold satisfies what remains. *)
Definition settles (M : launch) (f : frontier) (p : prepared) : Prop :=
  forall base, alike None f M base -> further f (reached p) ->
  (forall N, alike None (reached p) base N -> Forall (satisfies N (fun _ => 0)) (laws p)) ->
  unwritten /\ exists N, alike None (reached p) base N /\ holds N (fun _ => 0) (remaining p).

Lemma settles_rest {M N : launch} {f g : frontier} {more : list clause} {p : prepared} :
  settles M f (Prepared (more ++ laws p) (remaining p) (reached p)) -> alike None f M N -> further f g ->
  (forall later, alike None g N later -> Forall (satisfies later (fun _ => 0)) more) -> settles N g p.
Proof.
  intros settled grown wider lawful base same beyond rest.
  apply (settled base (alike_trans grown wider same)); cbn [reached laws].
  - unfold further in *. lia.
  - intros later still. apply Forall_app. split; [apply lawful, (alike_trans same beyond still)|auto].
Qed.

Lemma tables_added (M : launch) (f : frontier) (entries : nat -> Z -> Z) :
  exists N, alike None f M N /\ forall later, alike None (past_tables f) N later ->
    forall level, (level <= S (length strides))%nat ->
                                contents later (free_allocation f + Z.of_nat level) = table_bytes (entries level).
Proof.
  exists (Launch (input M) (fun a => if a <? free_allocation f then contents M a
                             else table_bytes (entries (Z.to_nat (a - free_allocation f))))).
  split; [split; [easy|]; intros a old%Z.ltb_lt _; cbn; now rewrite old|].
  intros later [_ same] level inside. rewrite same by (cbn [past_tables free_allocation]; easy || lia). cbn [contents].
  now rewrite (proj2 (Z.ltb_ge _ _)), Z.add_simpl_l, Nat2Z.id by lia.
Qed.

Lemma prepare_expression_sound (e : expression) :
  forall vars f p M env, prepare_expression vars f e = Some p -> denote M f vars env -> settles M f p ->
    unwritten /\ evaluate A env e <> 0.
Proof.
  induction e as [t|total index ty low limit next _ rest IH]; intros vars f p M env; cbn [prepare_expression].
  { destruct readable eqn:inside; [|easy]. intros [= <-] [_ denoted] settled.
    destruct (settled M) as (kept & N & [same values]%denoted & claimed); [apply alike_refl|now split|constructor|].
    cbn [evaluate]. now rewrite <- (eval_reading _ _ same inside (values (fun _ => 0))). }
  destruct next as [next|]; [|easy]. destruct (_ && _) eqn:checks; [|easy]. rewrite !andb_true_iff, Z.ltb_lt in checks.
  destruct checks as [[[[sized low_ok] limit_ok] next_ok] strides_ok].
  destruct prepare_expression as [q|] eqn:rest_done; [|easy].
  intros [= <-] [started denoted] settled.
  destruct (tables_added M f (table_entries env total index ty low limit next)) as (N & grown & tabled).
  assert (wider : further f (past_tables f)) by (split; cbn [past_tables free_input free_allocation]; lia).
  apply (IH _ _ _ N _ rest_done).
  - split; [unfold further in *; lia|]. intros later still.
    destruct (denoted later (alike_trans grown wider still)) as [same values].
    split; [exact same|]. intros e. apply eval_binding; [apply values|].
    now rewrite (eval_running _ _ _ _ _ _ _ _ _ (tabled _ still) sized), (eval_reading _ _ same limit_ok (values e)).
  - apply (settles_rest (more := fold_laws _ _ _ _ _ _ _ _) settled grown wider). intros later still.
    destruct (denoted later (alike_trans grown wider still)) as [same values].
    now apply (fold_laws_hold env); auto.
Qed.

Theorem prepare_sound (post : postcondition) :
  forall vars f p M env, prepare vars f post = Some p -> denote M f vars env -> settles M f p -> meets A env post.
Proof.
  induction post as [e|x low limit body IH]; intros vars f p M env; cbn [prepare].
  { intros done denoted settled. destruct (prepare_expression_sound _ _ _ _ _ _ done denoted settled) as [kept claimed].
    now rewrite evaluate_thawed in claimed. }
  destruct (_ && _) eqn:checks; [|easy]. apply andb_prop in checks as [low_ok limit_ok]. set (g := Frontier _ _).
  destruct prepare as [q|] eqn:rest_done; [|easy]. intros [= <-] [started denoted] settled n within.
  pose proof (with_input_alike f M n) as grown. assert (wider : further f g) by (split; cbn; lia).
  assert (chosen : forall later, alike None g (with_input M (free_input f) n) later -> input later (free_input f) = n).
  { intros later [same _]. rewrite same by (cbn; lia). cbn. unfold assign. now rewrite Pos.eqb_refl. }
  apply (IH _ _ _ (with_input M (free_input f) n) _ rest_done).
  - split; [unfold further in *; lia|]. intros later still.
    destruct (denoted later (alike_trans grown wider still)) as [same values].
    split; [exact same|]. intros e. apply eval_binding; [apply values|now apply chosen].
  - apply (settles_rest (more := [_; _]) settled grown wider). intros later still.
    destruct (denoted later (alike_trans grown wider still)) as [same values].
    repeat constructor; [apply holds_AtMost|apply holds_Less]; rewrite (eval_reading _ env same) by auto; cbn [eval];
      now rewrite chosen.
Qed.
End Preparation.

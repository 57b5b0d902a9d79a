(** * From a postcondition to one term
    Not trusted. Each binder becomes an input, and each fold a table. Their laws join the contract.
    search/spec mirrors this file. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Knowledge.
From Cuq Require Export Sums.
Import ListNotations.
Local Open Scope Z_scope.

Record prepared : Set := Prepared { laws : list clause; remaining : term; reached : frontier }.

(** How a block's threads hold a sum's terms. A further table then has the sum before each mark. *)
Inductive layout : Set :=
| Undivided
(** A mark counts terms, of which those from [bound] on are left out. *)
| InRuns (bound : term)
(** A mark counts lanes, and a lane has each term at a multiple of [stride] from its own. *)
| InLanes (stride : term).

Definition measure (how : layout) : term := match how with Undivided => zero | InRuns t | InLanes t => t end.

Section Preparation.
Variables (read_only : list Z) (how : layout) (start : frontier).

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

Definition farthest_mark : Z := Eval vm_compute in 2 ^ 70.

Section Layout.
(** [term] is the summand at [Var 1] from the first. *)
Variables (table : Z) (ty : type) (count term whole : term).
Local Notation mark := (Entry (table + 1) ty).
Local Notation next_mark := (Wrap ty (Sub (mark (Add (Var 1) one)) (mark (Var 1)))).

Definition run_laws (bound : Term.term) : list clause :=
  let below limit t := ForAll 1 (Const (- farthest_mark)) limit (Holds t) in
  [ below (Const farthest_mark) (Equal next_mark (If (Within zero (Var 1) bound) (Wrap ty term) zero));
    below one (Equal (mark (Var 1)) zero);
    below (Const farthest_mark)
      (Implies (Or (And (Equal (Var 1) count) (AtMost count bound)) (And (AtMost count (Var 1)) (Equal bound count)))
               (Equal (mark (Var 1)) whole)) ].

(** The other tables have each lane's sum, and its part before each term. *)
Definition lane_laws (stride : Term.term) : list clause :=
  let (lane, part) := (Entry (table + 2) ty, Entry (table + 3) ty) in
  [ ForAll 1 zero stride (Holds (Equal (part (Var 1)) zero));
    ForAll 1 zero count
      (Holds (Implies (Less zero stride) (Equal (part (Add (Var 1) stride)) (Wrap ty (Add (part (Var 1)) term)))));
    ForAll 1 count (Add count stride) (Holds (Equal (part (Var 1)) (lane (Mod (Var 1) stride))));
    ForAll 1 zero stride (Holds (Implies (AtMost count (Var 1)) (Equal (lane (Var 1)) zero)));
    ForAll 1 zero stride (Holds (Equal next_mark (lane (Var 1))));
    Holds (Implies (Less zero stride) (Equal (Wrap ty (Sub (mark stride) (mark zero))) whole)) ].
End Layout.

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
      match how with Undivided => fun _ _ _ _ _ _ => [] | InRuns _ => run_laws | InLanes _ => lane_laws end
        table ty (Sub limit low) (at_terms (binding vars index (Add low (Var 1))) body) (Entry table ty limit)
        (at_terms vars (measure how))
  | None => []
  end.

Definition with_laws (more : list clause) (rest : option prepared) : option prepared :=
  option_map (fun p => Prepared (more ++ laws p) (remaining p) (reached p)) rest.

Definition past_tables (f : frontier) : frontier := Frontier (free_input f) (free_allocation f + 4).

Fixpoint prepare_expression (vars : positive -> term) (f : frontier) (e : expression) : option prepared :=
  match e with
  | Value t => if readable t then Some (Prepared [] (at_terms vars t) f) else None
  | Fold total index ty low limit (Value next) rest =>
      if (0 <? size_of ty) && readable low && readable limit && readable next && readable (measure how)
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
      let width := eval A env (measure how) in
      match how, n with
      | InRuns _, _ => fun mark => strided term 1 0 (Z.to_nat (Z.min mark width))
      | _, 0%nat => fun mark => strided_below term width mark (Z.to_nat count)
      | _, 1%nat => fun lane => strided term width lane (Z.to_nat count)
      | _, _ => strided_before term width count
      end
  | _, _ => partial
  end.

Variables (M : launch) (vars : positive -> term) (table : Z).
Hypothesis extends_A : alike None start A M.
Hypothesis denoted : forall e x, eval M e (vars x) = env x.
Hypothesis tabled :
  forall level,
    (level <= 3)%nat -> contents M (table + Z.of_nat level) = table_bytes (table_entries level).
Hypothesis sized : 0 < size_of ty.

Lemma eval_running (e : valuation) (i : term) : eval M e (Entry table ty i) = partial (eval M e i).
Proof.
  pose proof (tabled 0 (Nat.le_0_l _)) as first. rewrite Z.add_0_r in first. rewrite (eval_Entry e i first sized).
  apply fold_up_wrapped.
Qed.

Lemma fold_laws_hold :
  readable low = true -> readable limit = true -> readable next = true -> readable (measure how) = true ->
  Forall (satisfies M (fun _ => 0)) (fold_laws vars table total index ty low limit next).
Proof.
  intros low_ok limit_ok next_ok measure_ok.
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
  - pose proof (fun n inside e i => eval_Entry e i (tabled n inside) sized) as entries.
    pose proof (entries 1%nat ltac:(lia)) as marks. pose proof (entries 2%nat ltac:(lia)) as lanes.
    pose proof (entries 3%nat ltac:(lia)) as parts. pose proof (read _ measure_ok) as its_measure.
    pose proof eval_running as running. clear entries tabled measure_ok. unfold table_entries in marks, lanes, parts.
    cbn [Z.of_nat Pos.of_succ_nat Pos.succ] in marks, lanes, parts.
    destruct summand as [body|] eqn:adds; [|constructor].
    set (term i := eval A (assign env index (eval A env low + i)) body) in *.
    assert (readable body = true /\ forall i n, eval A (assign (assign env total n) index i) next = n +
             eval A (assign env index i) body) as [body_ok adding].
    { destruct next as [| | |[] a b c]; try discriminate. destruct (summand_apart adds) as [inside sides].
      split; [easy|]. intros i n. cbn [eval compute]. now destruct (sides env i n) as [-> ->]. }
    assert (its_term : forall e, eval M e (at_terms (binding vars index (Add (at_terms vars low) (Var 1))) body) =
                                 term (e 1%positive)).
    { intros e. apply (eval_reading _ _ extends_A body_ok), eval_binding; [apply denoted|].
      cbn [Add eval compute]. now rewrite its_low. }
    assert (root : forall e, eval M e (Entry table ty (at_terms vars limit)) =
                             wrap ty (strided term 1 0 (Z.to_nat (eval A env limit - eval A env low)))).
    { intros e. unfold term. rewrite running, its_limit, (strided_root ty (fun i => eval A (assign env index i) body)).
      apply fold_up_same. intros i n. now rewrite adding. }
    clearbody term. set (width := eval A env (measure how)) in *. clearbody width.
    destruct how as [|bound|stride]; [apply Forall_nil| |].
    all: unfold run_laws, lane_laws; repeat apply Forall_cons; try apply Forall_nil;
      cbn [satisfies]; try lazymatch goal with |- forall _ : Z, _ => intros m end;
      rewrite ?holds_Implies, ?holds_Or, ?holds_And, ?holds_Less, ?holds_AtMost, !holds_Equal;
      cbn [If Within And AtMost Less eval compute]; rewrite ?eval_Wrap; cbn [Add Sub eval compute zero one];
      rewrite ?root, ?marks, ?parts, ?lanes; cbn [Add Mod eval compute zero one];
      rewrite ?its_term, ?its_measure, ?its_low, ?its_limit, ?truthy_b2z, ?wrap_sub;
      try change (assign _ 1 m 1%positive) with m; intros within.
    + destruct (Z.leb_spec 0 m), (Z.ltb_spec m width); cbn [andb];
        try (replace (Z.to_nat (Z.min (m + 1) width)) with (Z.to_nat (Z.min m width)) by lia;
             now rewrite Z.sub_diag, wrap_zero).
      replace (Z.to_nat (Z.min (m + 1) width)) with (S (Z.to_nat (Z.min m width))) by lia. cbn [strided].
      now rewrite Z.mod_1_r, Z.add_simpl_l, Z2Nat.id, Z.min_l by lia.
    + replace (Z.to_nat _) with 0%nat by lia. apply wrap_zero.
    + intros same. do 3 f_equal. lia.
    + unfold strided_before. rewrite Z.mod_small, strided_leaf, (proj2 (Z.ltb_ge _ _)) by lia. apply wrap_zero.
    + intros wide. now rewrite strided_next, wrap_add_left by lia.
    + unfold strided_before. now rewrite Z.min_r by lia.
    + intros short. rewrite strided_leaf, (proj2 (Z.ltb_ge _ _)) by lia. apply wrap_zero.
    + now rewrite strided_below_next.
    + now rewrite strided_below_all.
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
    forall level, (level <= 3)%nat ->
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
  destruct checks as [[[[sized low_ok] limit_ok] next_ok] measure_ok].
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

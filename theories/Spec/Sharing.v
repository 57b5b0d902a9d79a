(** * How threads share the terms of a total
    Not trusted. Each thread takes some items, one in each of its steps. If every item has one taker,
    the threads' own sums add up to the sum of all items. search/spec mirrors this file. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Import Alone Knowledge.
From Cuq Require Monitor Meaning.
From Cuq Require Export Totals Meanings.
Import ListNotations.
Local Open Scope Z_scope.

Record sharing : Set := Sharing {
  first_item : term; item_limit : term;
  (** Over variable 1, an item: what it adds, and the sum of those before it, plus any constant. *)
  item_value : term; running_total : term;
  (** Over a thread's position: whether it takes part, and in how many steps. *)
  gives : term; step_count : term;
  (** Over the position and variable 7, a step: its item, and what it adds. That is nothing, for a number that is no
      item. *)
  item_at : term; step_value : term;
  (** Over variable 1, an item: the position and the step that take it. *)
  taker : list term; taker_step : term }.

(** A term with these terms, or these numbers, for its first variables. *)
Notation Call := Sensing.applied.
Notation call := Meaning.value_at.
Notation eval_Call := Meaning.eval_applied.

Definition coordinates (t : thread) : list Z := [thread_x t; thread_y t; thread_z t; block_x t; block_y t; block_z t].

(** A kernel that is free of panics just if [given] implies [wanted], for each thread and each value of variable 7. *)
Definition implication (goal : term * term) : kernel :=
  Kernel [Integer] [] [Block [Choose 7; suppose (fst goal); assert (snd goal)] Return].

Definition with_number (t : thread) (n : Z) : valuation := read t (PositiveMap.add 7%positive n (PositiveMap.empty Z)).

Definition is_implied (M : launch) (goal : term * term) : Prop :=
  forall t n, launched M t -> holds M (with_number t n) (fst goal) -> holds M (with_number t n) (snd goal).

Lemma implication_sound (c : contract) (M : launch) (goal : term * term) :
  panic_free (implication goal) c -> allowed c M -> is_implied M goal.
Proof.
  intros free within t n exists_t given%holds_simplify%holds_truthy.
  set (held := PositiveMap.add 7%positive n (PositiveMap.empty Z)).
  assert (there : arrives_at (implication goal) c M t (State (Block [assert (snd goal)] Return) held Running)).
  { apply (arrives_at_next _ _ _ _ exists_t
            (s := State (Block [suppose (fst goal); assert (snd goal)] Return) held Running) 0).
    - now apply (arrives_at_next _ _ _ _ exists_t n (arrives_at_start _ _ _ _)).
    - cbn. unfold run_instruction. cbn. unfold value_in. cbn [snd]. change (read t _) with (with_number t n).
      now rewrite given. }
  pose proof (fun next => never_panics _ _ _ _ exists_t (next := next) 0 free within there) as calm. cbn in calm.
  unfold run_instruction in calm. cbn in calm.
  apply holds_simplify, holds_truthy. unfold value_in in calm. change (read t _) with (with_number t n) in calm.
  cbn [snd] in calm.
  destruct (truthy (eval M _ (simplify (snd goal)))); [reflexivity|now edestruct calm].
Qed.

Section Sharing.
Variables (ty : type) (sh : sharing).

Definition IsItem (i : term) : term := Within (Call (first_item sh) []) i (Call (item_limit sh) []).
Definition Takes (who : list term) (step : term) : term :=
  And (Call (gives sh) who) (Within zero step (Call (step_count sh) who)).
Definition ItemAt (who : list term) (step : term) : term := Call (item_at sh) (who ++ [step]).
Definition Taker (i : term) : list term := map (fun n => Call (nth n (taker sh) zero) [i]) (seq 0 6).

Definition Summand (who : list term) (step : term) : term :=
  If (IsItem (ItemAt who step)) (Call (item_value sh) [ItemAt who step]) zero.

Definition GrandTotal : term :=
  let (low, limit) := (Call (first_item sh) [], Call (item_limit sh) []) in
  If (Less limit low) zero (Sub (Call (running_total sh) [limit]) (Call (running_total sh) [low])).

Definition totals_run : term * term :=
  (IsItem (Var 7), Equal (Wrap ty (Add (Call (running_total sh) [Var 7]) (Call (item_value sh) [Var 7])))
    (Wrap ty (Call (running_total sh) [Add (Var 7) one]))).

Definition all_taken : term * term :=
  let (who, step) := (Taker (Var 7), Call (taker_step sh) [Var 7]) in
  (IsItem (Var 7), And (is_launched 6 who) (And (Takes who step) (Equal (ItemAt who step) (Var 7)))).

Definition taken_once : term * term :=
  let who := map Var (axes 6) in
  let i := ItemAt who (Var 7) in
  (And (Takes who (Var 7)) (IsItem i), And (is_at 6 (Taker i)) (Equal (Var 7) (Call (taker_step sh) [i]))).

Definition steps_add_items : term * term :=
  let who := map Var (axes 6) in
  (Takes who (Var 7), Equal (Call (step_value sh) (who ++ [Var 7])) (Summand who (Var 7))).

(** ** Soundness *)

Variable M : launch.
Local Notation low := (call M (first_item sh) []).
Local Notation limit := (call M (item_limit sh) []).
Local Notation item t step := (call M (item_at sh) (coordinates t ++ [step])).
Local Notation value i := (call M (item_value sh) [i]).
Local Notation running i := (call M (running_total sh) [i]).

Definition summand_below (bound : Z) (t : thread) (step : Z) : Z :=
  if (low <=? item t step) && (item t step <? bound) then value (item t step) else 0.

(** What a thread adds of the items below [bound]. *)
Definition share (bound : Z) (t : thread) : Z :=
  if truthy (call M (gives sh) (coordinates t))
  then total (fun step => summand_below bound t (Z.of_nat step))
    (seq 0 (Z.to_nat (call M (step_count sh) (coordinates t)))) else 0.

Definition own_sum (t : thread) : Z :=
  if truthy (call M (gives sh) (coordinates t))
  then total (fun step => call M (step_value sh) (coordinates t ++ [Z.of_nat step]))
    (seq 0 (Z.to_nat (call M (step_count sh) (coordinates t)))) else 0.

Definition takes (t : thread) (step : Z) : Prop :=
  call M (gives sh) (coordinates t) <> 0 /\ 0 <= step < call M (step_count sh) (coordinates t).

Definition taker_of (i : Z) : thread :=
  let along n := call M (nth n (taker sh) zero) [i] in
  Thread (along 0%nat) (along 1%nat) (along 2%nat) (along 3%nat) (along 4%nat) (along 5%nat).

Section Terms.
Context {env : valuation}.

Lemma holds_IsItem (i : term) : holds M env (IsItem i) <-> low <= eval M env i < limit.
Proof. unfold IsItem. now rewrite holds_Within, !eval_Call. Qed.

Lemma eval_Taker (i : term) : map (eval M env) (Taker i) = coordinates (taker_of (eval M env i)).
Proof. cbn [Taker seq map]. now rewrite !eval_Call. Qed.

Context {who : list term} {t : thread}.
Hypothesis is_who : map (eval M env) who = coordinates t.

Lemma eval_ItemAt (step : term) : eval M env (ItemAt who step) = item t (eval M env step).
Proof. unfold ItemAt. now rewrite eval_Call, map_app, is_who. Qed.

Lemma holds_Takes (step : term) : holds M env (Takes who step) <-> takes t (eval M env step).
Proof. unfold Takes. rewrite holds_And, holds_Within. unfold holds. now rewrite !eval_Call, is_who. Qed.

Lemma eval_Summand (step : term) : eval M env (Summand who step) = summand_below limit t (eval M env step).
Proof.
  cbn [Summand IsItem Within If And AtMost Less eval compute]. rewrite !truthy_b2z, eval_ItemAt, !eval_Call. cbn [map].
  now rewrite eval_ItemAt.
Qed.
End Terms.

Lemma own_sum_is_share (t : thread) : is_implied M steps_add_items -> launched M t -> own_sum t = share limit t.
Proof.
  intros implied exists_t. unfold own_sum, share. destruct truthy eqn:giving; [|reflexivity]. apply total_same.
  intros n inside%in_seq.
  specialize (implied t (Z.of_nat n) exists_t). cbn [steps_add_items fst snd] in implied.
  assert (own : map (eval M (with_number t (Z.of_nat n))) (map Var (axes 6)) = coordinates t) by reflexivity.
  rewrite (holds_Takes own), holds_Equal, (eval_Summand own), eval_Call, map_app, own in implied. apply implied.
  change (takes t (Z.of_nat n)). split; [intros idle; now rewrite idle in giving|lia].
Qed.

Variables (threads : list thread) (someone : thread).
Hypothesis distinct : NoDup threads.
Hypothesis listed : forall t, In t threads <-> launched M t.
Hypothesis exists_someone : launched M someone.
Hypothesis steps_right : is_implied M steps_add_items.
Hypothesis running_right : is_implied M totals_run.
Hypothesis each_taken : is_implied M all_taken.
Hypothesis none_twice : is_implied M taken_once.

Lemma one_taker (i : Z) :
  low <= i < limit -> exists t step, launched M t /\ takes t step /\ item t step = i /\ forall u other, launched M u ->
    takes u other -> item u other = i -> u = t /\ other = step.
Proof.
  intros within. exists (taker_of i), (call M (taker_step sh) [i]).
  pose proof (each_taken someone i exists_someone) as taken. cbn [all_taken fst snd] in taken.
  pose proof (eval_Taker (env := with_number someone i) (Var 7)) as who. change (eval M _ (Var 7)) with i in who.
  rewrite holds_IsItem, 2!holds_And, holds_Equal, (holds_Takes who), (eval_ItemAt who), eval_Call in taken.
  destruct (taken within) as (inside & taking & same).
  split; [|split; [exact taking|split; [exact same|]]].
  - unfold is_launched in inside. cbn [axes firstn map] in inside.
    rewrite holds_All, !Forall_cons_iff, !holds_Within, <- !eval_along, who in inside. cbn in inside.
    unfold launched. cbn. tauto.
  - intros u other exists_u also equal. pose proof (none_twice u other exists_u) as once.
    cbn [taken_once fst snd] in once.
    assert (own : map (eval M (with_number u other)) (map Var (axes 6)) = coordinates u) by reflexivity.
    rewrite holds_And, (holds_Takes own), holds_IsItem, holds_And, holds_Equal, eval_Call in once. unfold is_at in once.
    cbn [axes firstn map] in once.
    change [Var 1; Var 2; Var 3; Var 4; Var 5; Var 6] with (map Var (axes 6)) in once.
    rewrite holds_All, !Forall_cons_iff, !holds_Equal, <- !eval_along, eval_Taker, (eval_ItemAt own) in once.
    change (eval M _ (Var 7)) with other in once.
    rewrite equal in once. destruct (once (conj also within)) as [place step]. split; [|exact step].
    destruct place as (x & y & z & bx & by' & bz & _).
    destruct u. unfold taker_of. f_equal; [exact x|exact y|exact z|exact bx|exact by'|exact bz].
Qed.

Lemma one_more_item (i : Z) : low <= i < limit -> total (share (i + 1)) threads = total (share i) threads + value i.
Proof.
  intros within. destruct (one_taker i within) as (t & step & exists_t & [active counted] & its_item & only).
  assert (others : forall u n, launched M u -> truthy (call M (gives sh) (coordinates u)) = true ->
           In n (seq 0 (Z.to_nat (call M (step_count sh) (coordinates u)))) ->
                   ~ (u = t /\ Z.of_nat n = step) ->
                     summand_below (i + 1) u (Z.of_nat n) = summand_below i u (Z.of_nat n)).
  { intros u n exists_u giving inside%in_seq other. assert (item u (Z.of_nat n) <> i).
    { intros same. apply other, only; [easy| |easy]. split; [intros idle; now rewrite idle in giving|lia]. }
    unfold summand_below.
    destruct (Z.ltb_spec (item u (Z.of_nat n)) i), (Z.ltb_spec (item u (Z.of_nat n)) (i + 1)); reflexivity || lia. }
  rewrite (total_but_one (share i) _ _ t distinct (proj2 (listed t) exists_t)).
  - f_equal. unfold share. destruct truthy eqn:giving; [|now destruct (call M (gives sh) _)].
    rewrite (total_but_one (fun n => summand_below i t (Z.of_nat n)) _ _ (Z.to_nat step) (seq_NoDup _ _));
      [|apply in_seq; lia|intros n inside other; apply others; easy || lia].
    rewrite Z.add_simpl_l, Z2Nat.id by lia. unfold summand_below.
    rewrite its_item, Z.ltb_irrefl, (proj2 (Z.leb_le _ _)), (proj2 (Z.ltb_lt _ _)) by lia. cbn [andb]. lia.
  - intros u exists_u%listed other. unfold share. destruct truthy eqn:giving; [|reflexivity]. apply total_same.
    intros n inside. now apply others.
Qed.

Theorem shares_add_up (env : valuation) : wrap ty (total own_sum threads) = wrap ty (eval M env GrandTotal).
Proof.
  rewrite (total_same _ (share limit)) by (intros t exists_t%listed; now apply own_sum_is_share).
  assert (none : forall bound, bound <= low -> total (share bound) threads = 0).
  { intros bound empty. apply total_zero. intros t. unfold share. destruct truthy; [|reflexivity]. apply total_zero.
    intros n. unfold summand_below.
    destruct (_ && _) eqn:inside; [|reflexivity]. apply andb_prop in inside as [?%Z.leb_le ?%Z.ltb_lt]. lia. }
  cbn [GrandTotal If Less Sub eval compute zero]. rewrite truthy_b2z, !eval_Call. cbn [map]. rewrite !eval_Call.
  cbn [map].
  destruct (Z.ltb_spec limit low) as [empty|some]; [now rewrite none by lia|].
  enough (partly : forall i, low <= i -> i <= limit ->
           wrap ty (total (share i) threads) = wrap ty (running i - running low)) by now apply partly.
  apply (Z.le_ind (fun i => i <= limit -> _ = wrap ty (running i - running low)));
    [now intros ? ? ->|now rewrite none, Z.sub_diag|].
  intros i above IH below. pose proof (running_right someone i exists_someone) as step.
  cbn [totals_run fst snd] in step.
  rewrite holds_IsItem, holds_Equal, !eval_Wrap in step. cbn [Add eval compute] in step. rewrite !eval_Call in step.
  change (low <= i < limit -> wrap ty (running i + value i) = wrap ty (running (i + 1))) in step. unfold Z.succ in *.
  rewrite one_more_item, <- wrap_add_left, IH, wrap_add_left by lia. unfold Z.sub at 2.
  rewrite <- (wrap_add_left _ (running (i + 1))), <- step, wrap_add_left by lia. f_equal. lia.
Qed.
End Sharing.
